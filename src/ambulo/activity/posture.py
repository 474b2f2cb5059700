"""Tells lying, stillness and other movement apart."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from ambulo.activity.epochs import EPOCH_S, MEAN, by_site
from ambulo.activity.heading import TRUNK
from ambulo.activity.wear import find_not_worn
from ambulo.core.intervals import as_table, bounds, covered, durations, merged, overlap, subtract

LYING_DEG = 70.0
"""A trunk that leans further than this from upright is lying. A belt can lean 60° in a deep chair."""
UPSIDE_DOWN_DEG = 145.0
"""Beyond this, the sensor was turned over."""
LEAST_LYING_S = 8.0
"""Bending down takes less."""
STILL_M_S2, STILL_RAD_S = 0.35, 0.2
"""The sway, or without an accelerometer the rotation, under which a sensor is still."""


def find_postures(
    epochs: pl.DataFrame, walking: np.ndarray, not_worn_s: Mapping[str, np.ndarray] | None = None
) -> pl.DataFrame:
    """Call all the time that the epochs cover `lying`, `still` or `other`.

    Walking, turning and time not worn are for the caller to lay over that.

    Parameters
    ----------
    epochs : DataFrame
        An `EPOCHS` table of the whole recording.
    walking : ndarray, shape (bouts, 2)
        In s, sorted and disjoint.
    not_worn_s : mapping of str to ndarray, shape (stretches, 2)
        From `find_not_worn`, which is called if this is left out.

    Returns
    -------
    DataFrame
        An interval table with `activity`, sorted and disjoint.

    Notes
    -----
    1. Upright is the direction of gravity in a trunk sensor during the nearest walking since it was put on and
       before it was taken off. Without such walking or a trunk sensor, nothing is called lying.
    2. The person is lying while the trunk leans more than `LYING_DEG` from there, for `LEAST_LYING_S` or longer.
    3. Otherwise the person is still while every sensor is. Only movement under about 2.5 Hz counts, so that tremor
       does not.

    References
    ----------
    Upright is taken from walking as in Vähä-Ypyä et al. 2018, doi:10.1111/sms.13017.
    """
    sites, not_worn_s = by_site(epochs), not_worn_s or find_not_worn(epochs)
    lying_s = np.empty((0, 2))
    for site in reversed([site for site in TRUNK if site in sites]):  # The better sensor overrules the other.
        judged_s, own_s = _lying(sites[site], walking, not_worn_s[site])
        lying_s = merged(np.sort(np.r_[subtract(lying_s, judged_s), own_s], axis=0))
    in_order = epochs.sort("start_s")
    sway_m_s2, rotation_rad_s = in_order.select("sway_m_s2", "rotation_rad_s").to_numpy().T
    moves = np.where(np.isnan(sway_m_s2), rotation_rad_s > STILL_RAD_S, sway_m_s2 > STILL_M_S2)
    spans_s = bounds(in_order)
    upright_s, moving_s = subtract(merged(spans_s), lying_s), merged(spans_s[moves])
    found = {"lying": lying_s, "still": subtract(upright_s, moving_s), "other": subtract(moving_s, lying_s)}
    spans_s, names = np.concatenate(list(found.values())), np.repeat(list(found), [len(own) for own in found.values()])
    order = np.argsort(spans_s[:, 0])
    return as_table(spans_s[order], activity=pl.Series(names[order], dtype=pl.String))


def _lying(epochs: pl.DataFrame, walking: np.ndarray, not_worn_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The time that one trunk sensor can judge, and the lying in it."""
    spans_s, up = bounds(epochs), epochs.select(MEAN).to_numpy()
    middle_s = spans_s.mean(axis=1)
    usable = np.isfinite(up[:, 0]) & ~covered(middle_s, not_worn_s)
    walks = np.flatnonzero(usable & (overlap(spans_s, walking) > EPOCH_S / 2))
    if not len(walks):
        return np.empty((0, 2)), np.empty((0, 2))
    # Epochs of another wearing are put out of reach, by a clock that leaps whenever the sensor is taken off.
    leap_s = 2 * spans_s[-1, 1] - 2 * spans_s[0, 0]
    clock_s = middle_s + leap_s * np.searchsorted(not_worn_s[:, 0], middle_s)
    nearest = np.searchsorted((clock_s[walks[1:]] + clock_s[walks[:-1]]) / 2, clock_s)
    usable &= abs(clock_s[walks][nearest] - clock_s) < leap_s / 2
    bout = np.searchsorted(walking[:, 0], middle_s[walks], side="right")
    upright = np.column_stack([np.bincount(bout, axis) for axis in up[walks].T]).astype(np.float32)[bout[nearest]]
    cosine = (up * upright).sum(axis=1) / (np.linalg.norm(up, axis=1) * np.linalg.norm(upright, axis=1) + 1e-9)
    lean_deg = np.degrees(np.arccos(cosine.clip(-1, 1)))
    lying_s = merged(spans_s[usable & (lean_deg > LYING_DEG) & (lean_deg < UPSIDE_DOWN_DEG)])
    return merged(spans_s[usable]), lying_s[durations(lying_s) >= LEAST_LYING_S]
