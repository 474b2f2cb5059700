"""Force from WearGait-PD's pressure walkway.

The paper takes force as pressure times contact area, and area as proportional to the number of active cells. Force is
then proportional to the sum of a foot's pressure levels, and standing, where it equals body weight, gives the factor.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from ambulo.core.errors import UnusableError
from ambulo.core.intervals import runs

CELLS = ("walkwaypressurelevel", "walkwayfoot")
TOTALS = ("l foot pressure", "r foot pressure")
CONTACTS = ("l foot contact", "r foot contact")
SETTLING_FRAMES = 100


class Calibration(NamedTuple):
    """What quiet standing gave."""

    body_weight: float
    """In pressure levels."""
    cv: float
    """The coefficient of variation of the total pressure."""


def levels(columns: Mapping[str, pl.Series]) -> np.ndarray:
    """The summed pressure under the left and right foot, of shape (frames, 2): from the cells, or else as listed."""
    if CELLS[0] not in columns:
        return np.column_stack([columns[name].fill_nan(0).fill_null(0).to_numpy() for name in TOTALS])
    cells = pl.DataFrame({name: columns[name].str.split("|") for name in CELLS}).with_row_index().drop_nulls()
    cells = cells.filter(pl.col(CELLS[0]).list.len() == pl.col(CELLS[1]).list.len()).explode(CELLS)
    level, rows = cells[CELLS[0]].cast(pl.Float64, strict=False).fill_nan(0).fill_null(0), cells["index"].to_numpy()
    feet = [(level * (cells[CELLS[1]].str.strip_chars() == side)).to_numpy() for side in "LR"]
    return np.column_stack([np.bincount(rows, foot, len(columns[CELLS[0]])) for foot in feet])


def calibrate(standing: np.ndarray) -> Calibration:
    """The median total pressure while both feet stand, leaving out 1 s at each end of each stand.

    Parameters
    ----------
    standing : ndarray, shape (frames, 2)
        The `levels` of the Balance trial, at 100 Hz.
    """
    quiet = [
        standing[a + SETTLING_FRAMES : b - SETTLING_FRAMES]
        for a, b in runs(standing.min(axis=1) > 0)
        if b - a > 2 * SETTLING_FRAMES
    ]
    total = np.concatenate([np.empty((0, 2)), *quiet]).sum(axis=1)
    if len(total) < SETTLING_FRAMES:
        raise UnusableError("its person's Balance trial has under 3 s with both feet on the walkway")
    return Calibration(float(np.median(total)), float(total.std() / total.mean()))


def in_sequences(load: np.ndarray, contact: np.ndarray) -> np.ndarray:
    """The load within gait sequences, which last while a foot is in contact.

    Before its first contact in a sequence and after its last, a foot is unmeasured: it stands beside the walkway.

    Parameters
    ----------
    load : ndarray, shape (frames, 2)
        Of the left and the right foot, in any unit.
    contact : ndarray of bool, shape (frames, 2)

    Returns
    -------
    ndarray, shape (frames, 2)
        0 in swing, and NaN where not measured.
    """
    kept = np.full(load.shape, np.nan, np.float32)
    for start, end in runs(contact[:, 0] | contact[:, 1]):
        for foot in (0, 1):
            if len(touching := start + np.flatnonzero(contact[start:end, foot])):
                rows = slice(touching[0], touching[-1] + 1)
                kept[rows, foot] = load[rows, foot] * contact[rows, foot]
    return kept
