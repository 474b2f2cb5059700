"""A simulated stretch of daily life: walks, a chair, a bed, and the sensors left on a table."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle

import numpy as np
import polars as pl

from ambulo.core.intervals import Interval, as_table
from ambulo.core.recording import GRAVITY_M_S2, SCALARS, SITES, Recording
from ambulo.simulation.references import References
from ambulo.simulation.walker import ACC_NOISE_M_S2, GYR_NOISE_RAD_S, Walker

TASK = "Daily"
ROUTINE = ("TUG", "Sitting", "Lying", "SelfPace", "Balance", "Sitting")
PIECE_S, LONG_PIECE_S = 30.0, 120.0
LONG_S, OFF_BODY_SHARES = 1800.0, (0.3, 0.7)
"""From this length on, the sensors lie on a table between these shares of the time."""


def daily_life(walker: Walker, duration_s: float, rng: np.random.Generator) -> Iterator[tuple[Recording, References]]:
    """Consecutive blocks of one recording, each with what the person truly did, on one clock."""
    is_long = duration_s >= LONG_S
    pieces = max(round(duration_s / (LONG_PIECE_S if is_long else PIECE_S)), 1)
    piece_s = round(duration_s / pieces, 2)
    for number, task in zip(range(pieces), cycle(ROUTINE)):
        block, references = walker.perform_observed(task, piece_s, rng)
        if is_long and OFF_BODY_SHARES[0] < (number + 0.5) / pieces < OFF_BODY_SHARES[1]:
            block = _on_table(block, rng)
            references = {"activities": as_table([Interval(0, piece_s)], activity=pl.Series(["not worn"]))}
        later = pl.col("^(start|end|time)_s$") + number * piece_s
        block = replace(block, time_s=block.time_s + number * piece_s)
        yield block, {kind: table.with_columns(later) for kind, table in references.items() if kind != "tremor"}


def _on_table(worn: Recording, rng: np.random.Generator) -> Recording:
    """Noise is drawn for every site, as in `Walker`."""
    still = {name: np.zeros(len(worn)) for name in SCALARS}
    for site in SITES:
        acc, freeacc, gyr = rng.standard_normal((3, len(worn), 3), np.float32)
        still[f"{site}_acc"] = ACC_NOISE_M_S2 * acc + np.array([GRAVITY_M_S2, 0, 0])
        still[f"{site}_freeacc"], still[f"{site}_gyr"] = ACC_NOISE_M_S2 * freeacc, GYR_NOISE_RAD_S * gyr
    return replace(worn, channels={name: still[name] for name in worn.channels})
