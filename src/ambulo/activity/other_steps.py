"""Initial contacts from a thigh, a wrist, or a lower leg with no gyroscope."""

import numpy as np
import polars as pl
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, uniform_filter1d

from ambulo.activity.contact_table import CONTACTS, contact_table
from ambulo.activity.motion import LOWER_LEG, Motion
from ambulo.core.intervals import covered


def other_contacts(motion: Motion, walking: np.ndarray, height_m: float | None) -> pl.DataFrame:
    """The `CONTACTS` that a sensor feels: both feet's on a thigh or wrist, and its own foot's on a lower leg.

    Parameters
    ----------
    walking : ndarray, shape (stretches, 2)
        In seconds, sorted and disjoint.
    """
    if motion.acc_m_s2 is None or not len(walking):
        return CONTACTS.frame()
    rate_hz, own_foot = motion.rate_hz, motion.segment in LOWER_LEG
    size = np.linalg.norm(motion.acc_m_s2, axis=1)
    smooth = gaussian_filter1d(size - uniform_filter1d(size, 2 * rate_hz), 0.08 * rate_hz)
    rows = np.flatnonzero(
        (smooth == maximum_filter1d(smooth, round((1.4 if own_foot else 0.6) * rate_hz))) & (smooth > 0.2)
    )
    time_s = motion.start_s + rows / rate_hz
    return contact_table(time_s[covered(time_s, walking)], motion.side if own_foot else None, motion.site)
