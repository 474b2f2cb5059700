"""Initial contacts, their side and stride length from one sensor on the lower back or sternum."""

import numpy as np
import polars as pl
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, uniform_filter1d

from ambulo.activity.contact_table import CONTACTS, contact_table
from ambulo.activity.motion import Motion
from ambulo.core.intervals import covered


def trunk_contacts(motion: Motion, walking: np.ndarray, height_m: float | None) -> pl.DataFrame:
    """The `CONTACTS` that a sensor on the trunk feels.

    Parameters
    ----------
    walking : ndarray, shape (stretches, 2)
        In seconds, sorted and disjoint.
    """
    if motion.acc_m_s2 is None or motion.up is None or not len(walking):
        return CONTACTS.frame()
    rate_hz, acc, up = motion.rate_hz, motion.acc_m_s2.T, motion.up.T

    def swing(values: np.ndarray) -> np.ndarray:
        return values - uniform_filter1d(uniform_filter1d(values, rate_hz | 1), rate_hz | 1)

    def integral(values: np.ndarray) -> np.ndarray:
        return swing(np.cumsum(swing(values), axis=-1) / rate_hz)

    vertical = (acc * up).sum(axis=0)
    smooth = gaussian_filter1d(swing(vertical), 0.08 * rate_hz)
    rows = np.flatnonzero((smooth == maximum_filter1d(smooth, rate_hz // 2)) & (smooth > 0.1))
    rows = rows[covered(motion.start_s + rows / rate_hz, walking)]
    if len(rows) < 3:
        return CONTACTS.frame()
    velocity = integral(acc - vertical * up)
    forward = uniform_filter1d(velocity * smooth, 8 * rate_hz)
    leftward = (np.cross(up[:, rows], forward[:, rows], axis=0) * velocity[:, rows]).sum(axis=0)
    rise_m = integral(integral(vertical))
    fall_m = (np.maximum.reduceat(rise_m, rows) - np.minimum.reduceat(rise_m, rows))[:-1].clip(0, 0.2)
    step_m = 2.5 * np.sqrt(2 * 0.56 * (height_m or 1.7) * fall_m - fall_m**2)
    stride_m = np.r_[np.nan, np.nan, np.where(rows[2:] - rows[:-2] < 3 * rate_hz, step_m[1:] + step_m[:-1], np.nan)]
    time_s = motion.start_s + rows / rate_hz - 0.08
    return contact_table(time_s, np.where(leftward > 0, "l", "r"), motion.site, None, stride_m)
