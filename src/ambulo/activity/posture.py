"""Tells lying, stillness and other movement apart."""

import numpy as np
import polars as pl

from ambulo.activity.epochs import EPOCH_S, MEAN, by_site
from ambulo.activity.heading import TRUNK
from ambulo.core.intervals import as_table, bounds, durations, merged, overlap, subtract

LYING_DEG = 60.0
"""A trunk that leans further than this from upright is lying."""
LEAST_LYING_S = 4.0
"""Bending down takes less."""
STILL_M_S2, STILL_RAD_S = 0.35, 0.2
"""The sway, or without an accelerometer the rotation, under which a sensor is still."""


def find_postures(epochs: pl.DataFrame, walking: np.ndarray) -> pl.DataFrame:
    """Call all the time that the epochs cover `lying`, `still` or `other`.

    Walking, turning and time not worn are for the caller to lay over that.

    Parameters
    ----------
    epochs : DataFrame
        An `EPOCHS` table of the whole recording.
    walking : ndarray, shape (bouts, 2)
        In s, sorted and disjoint.

    Returns
    -------
    DataFrame
        An interval table with `activity`, sorted and disjoint.

    Notes
    -----
    1. Upright is the direction of gravity in a trunk sensor during the nearest walking, since a sensor may have been
       put on anew. Without walking or a trunk sensor, nothing is called lying.
    2. The person is lying while the trunk leans more than `LYING_DEG` from there, for `LEAST_LYING_S` or longer.
    3. Otherwise the person is still while every sensor is. Only movement under about 2.5 Hz counts, so that tremor
       does not.

    References
    ----------
    Upright is taken from walking as in Vähä-Ypyä et al. 2018, doi:10.1111/sms.13017.
    """
    sites = by_site(epochs)
    lying_s = np.empty((0, 2))
    if trunk := next((site for site in TRUNK if site in sites), None):
        lying_s = _lying(sites[trunk], walking)
    in_order = epochs.sort("start_s")
    sway_m_s2, rotation_rad_s = in_order.select("sway_m_s2", "rotation_rad_s").to_numpy().T
    moves = np.where(np.isnan(sway_m_s2), rotation_rad_s > STILL_RAD_S, sway_m_s2 > STILL_M_S2)
    spans_s = bounds(in_order)
    upright_s, moving_s = subtract(merged(spans_s), lying_s), merged(spans_s[moves])
    found = {"lying": lying_s, "still": subtract(upright_s, moving_s), "other": subtract(moving_s, lying_s)}
    spans_s, names = np.concatenate(list(found.values())), np.repeat(list(found), [len(own) for own in found.values()])
    order = np.argsort(spans_s[:, 0])
    return as_table(spans_s[order], activity=pl.Series(names[order], dtype=pl.String))


def _lying(epochs: pl.DataFrame, walking: np.ndarray) -> np.ndarray:
    spans_s, up = bounds(epochs), epochs.select(MEAN).to_numpy()
    walks = np.flatnonzero((overlap(spans_s, walking) > 0.75 * EPOCH_S) & np.isfinite(up[:, 0]))
    if not len(walks):
        return np.empty((0, 2))
    nearest = np.searchsorted((spans_s[walks[1:], 0] + spans_s[walks[:-1], 0]) / 2, spans_s[:, 0])
    upright = up[walks][nearest]
    sizes = np.linalg.norm(up, axis=1) * np.linalg.norm(upright, axis=1)
    lying_s = merged(spans_s[(up * upright).sum(axis=1) < np.cos(np.radians(LYING_DEG)) * sizes])
    return lying_s[durations(lying_s) >= LEAST_LYING_S]
