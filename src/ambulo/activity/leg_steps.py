"""Initial contacts and toe-offs from a gyroscope on the foot, ankle or shank, however it is turned."""

import numpy as np
import polars as pl
from scipy.ndimage import uniform_filter1d

from ambulo.activity.contact_table import CONTACTS, contact_table
from ambulo.activity.motion import Motion
from ambulo.core.intervals import covered, runs

LEAST_SWING_RAD, LEAST_SWING_S = np.radians(10), 0.15


def leg_contacts(motion: Motion, walking: np.ndarray) -> pl.DataFrame:
    """The initial contacts of the leg that wears the sensor.

    Parameters
    ----------
    motion : Motion
        Of a foot, ankle or shank. Without a gyroscope, nothing is found.
    walking : ndarray, shape (bouts, 2)
        In seconds.

    Returns
    -------
    DataFrame
        `CONTACTS`.
    """
    walks = covered(motion.start_s + np.arange(len(motion)) / motion.rate_hz, walking)
    if motion.gyr_rad_s is None or not walks.any():
        return CONTACTS.frame()
    gyr = motion.gyr_rad_s * walks[:, None]
    pitch = gyr @ np.linalg.eigh(gyr.T @ gyr)[1][:, -1]
    pitch *= np.sign(pitch @ uniform_filter1d(np.abs(pitch), motion.rate_hz // 2))
    start, end = runs(pitch > 0).T
    angle = np.r_[0, np.cumsum(pitch, dtype=float)] / motion.rate_hz
    swings = (angle[end] - angle[start] > LEAST_SWING_RAD) & (end - start > LEAST_SWING_S * motion.rate_hz)
    return contact_table(motion.start_s + end[swings] / motion.rate_hz, motion.side, motion.site)
