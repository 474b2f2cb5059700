"""Finds the time in which a sensor was not worn."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from ambulo.activity.epochs import EPOCH_S, by_site
from ambulo.core.intervals import bounds, durations, merged, subtract

MOST_NOISE_M_S2, LEAST_S = 0.13, 480.0


def find_not_worn(epochs: pl.DataFrame) -> dict[str, np.ndarray]:
    """When each sensor was not worn: by site, bounds of shape (stretches, 2), in s. It takes an `EPOCHS` table."""
    found = {}
    for site, own in by_site(epochs).items():
        quiet_s = merged(bounds(own)[own["movement_m_s2"].to_numpy() < MOST_NOISE_M_S2], EPOCH_S / 2)
        found[site] = quiet_s[durations(quiet_s) >= LEAST_S]
    return found


def none_worn(epochs: pl.DataFrame, not_worn_s: Mapping[str, np.ndarray]) -> np.ndarray:
    """When the person wore none of the sensors that were recording.

    Parameters
    ----------
    epochs : DataFrame
        An `EPOCHS` table.
    not_worn_s : mapping of str to ndarray, shape (stretches, 2)
        From `find_not_worn`.

    Returns
    -------
    ndarray, shape (stretches, 2)
        In s.
    """
    off_s = np.concatenate([np.empty((0, 2)), *not_worn_s.values()])
    if len(off_s):
        off_s = merged(off_s[np.argsort(off_s[:, 0])])
        for site, own in by_site(epochs).items():
            off_s = subtract(off_s, subtract(merged(bounds(own)), not_worn_s[site]))
    return off_s
