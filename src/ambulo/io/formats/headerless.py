"""Numbers without a header: three axes of acceleration, perhaps after a time and before those of a gyroscope.

That is how real CSV files from Axivity are laid out. Other columns need `--columns`, which names them by number.
"""

import re
from collections.abc import Iterator
from itertools import chain

import numpy as np

from ambulo.core.recording import FORCES
from ambulo.core.study import ReadOptions
from ambulo.io.formats.table import sensors_in_text
from ambulo.io.raw import UNNAMED, Raw
from ambulo.io.standard.clock import EPOCH_S
from ambulo.io.tabular.columns import named_by_file, plain, renamed, signal_named
from ambulo.io.tabular.text import Layout, TextFile

NAME = "Axivity CSV, or a table without a header"
AXES = [f"{kind}_{axis}" for kind in ("acc", "gyr") for axis in "xyz"]
NAMES = {3: AXES[:3], 4: ["time", *AXES[:3]], 7: ["time", *AXES]}
ACC, GYR = f"{UNNAMED}_acc", f"{UNNAMED}_gyr"
MAX_BIAS_DEG_S = 10.0


def recognises(file: TextFile) -> bool:
    """By rows of 3 to 64 numbers with no signal named above them."""
    layout = file.without_header(range(3, 65))
    # A header that is narrower than its rows, as with decimal commas, is still a header.
    above = re.split(r"[,;\t| ]", " ".join(file.lines[: layout.first_line])) if layout else []
    return layout is not None and not any(signal_named(name) or plain(name) in FORCES for name in above)


def sensors(file: TextFile, options: ReadOptions) -> list[Iterator[Raw]]:
    """The columns as the user names them, or else by position, with a note that says how they were read."""
    layout = file.without_header(range(3, 65))
    assert layout is not None
    numbers = [str(position + 1) for position in range(len(layout.names))]
    if options.columns or len(numbers) not in NAMES:
        layout.names = renamed(numbers, options.columns)
        return sensors_in_text(file, layout, options)
    layout.names = NAMES[len(numbers)]
    if len(numbers) < 7:
        bare = [name.removeprefix("acc_") for name in layout.names]
        if (named := named_by_file(bare, file.unpacked.stem)) != bare:
            layout.names = [name.removesuffix(" ()") for name in named]
    return [_by_position(file, layout, options)]


def _by_position(file: TextFile, layout: Layout, options: ReadOptions) -> Iterator[Raw]:
    (raws,) = sensors_in_text(file, layout, options)
    if (first := next(raws, None)) is None:
        return
    acc, names = np.nan_to_num(first.channels.get(ACC, np.zeros((1, 3)))), layout.names
    other = len(names) == 7 and not _may_be_gyroscope(np.nan_to_num(first.channels[GYR]), acc)
    layout.notes.append(f"It has no header, so its columns were read as {', '.join(names[:4] if other else names)}.")
    if other:
        layout.notes.append("Its last three columns do not move as a gyroscope does, and were left out.")
    # Dates beside acceleration in g, in these places, are Axivity's layout.
    dated = first.time is not None and (first.time_unit == "date" or EPOCH_S < first.time[0] < 100 * EPOCH_S)
    axivity = dated and 0.6 < np.median(np.linalg.norm(acc, axis=1)) < 2
    for raw in chain([first], raws):
        if other:
            del raw.channels[GYR]
        if axivity:
            raw.units |= {ACC: "g", GYR: "deg/s"}
        yield raw


def _may_be_gyroscope(values: np.ndarray, acc: np.ndarray) -> bool:
    """Each axis of a gyroscope swings both ways while the sensor moves, and stays near zero while it does not.

    Light, a button, temperature, a magnetic field, angles and a second acceleration each fail on some axis.
    """
    size = np.linalg.norm(acc, axis=1)
    moving = abs(size - np.median(size)) > 0.1 * np.median(size)
    still = moving.sum() < 50
    spans = [np.percentile(part, [2, 98], axis=0) for part in ([values] if still else [values, values[moving]])]
    swings = np.any([(low < 0) & (high > 0) for low, high in spans], axis=0)
    rests = still & (abs(np.median(values, axis=0)) < MAX_BIAS_DEG_S) & (np.ptp(values, axis=0) > 0)
    if len(values) < 3 or not (swings | rests).all():
        return False
    likeness = np.corrcoef(np.diff(values, axis=0), np.diff(acc, axis=0), rowvar=False).diagonal(3)
    return not (abs(likeness) > 0.95).all()
