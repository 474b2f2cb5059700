"""Lays a recording's findings over each other, so that each moment has one activity."""

import numpy as np
import polars as pl

from ambulo.activity.record import ACTIVITIES, NOT_WORN, TURNING, WALKING
from ambulo.core.intervals import as_table, bounds, covered

DIGITS = 3
"""Times are rounded to a millisecond, so that no stretch is a mere error of rounding."""


def lay_timeline(postures: pl.DataFrame, bouts_s: np.ndarray, turns_s: np.ndarray, off_s: np.ndarray) -> pl.DataFrame:
    """The table `TIMELINE`: not worn goes before turning, that before walking, and that before the posture.

    Parameters
    ----------
    postures : DataFrame
        As `find_postures` gives them. Time that they leave out is a gap, and stays one.
    bouts_s, turns_s, off_s : ndarray, shape (stretches, 2)
        When the person walked, turned, and wore no sensor. Each is sorted and disjoint.
    """
    postures_s, layers = bounds(postures), {WALKING: bouts_s, TURNING: turns_s, NOT_WORN: off_s}
    edges_s = np.unique(np.concatenate([postures_s, *layers.values()]).round(DIGITS))
    middles_s = (edges_s[:-1] + edges_s[1:]) / 2
    codes = postures["activity"].cast(pl.Enum(ACTIVITIES)).to_physical().to_numpy().astype(int)
    code = codes[np.searchsorted(postures_s[:, 0], middles_s, side="right") - 1]
    for activity, spans_s in layers.items():
        code[covered(middles_s, spans_s)] = ACTIVITIES.index(activity)
    gap = len(ACTIVITIES)
    code[~covered(middles_s, postures_s)] = gap
    first = np.flatnonzero(np.diff(code, prepend=-1))
    spans_s, code = np.column_stack([edges_s[first], np.r_[edges_s[first[1:]], edges_s[-1:]]]), code[first]
    return as_table(spans_s[code != gap], activity=pl.Series(ACTIVITIES).gather(code[code != gap]))
