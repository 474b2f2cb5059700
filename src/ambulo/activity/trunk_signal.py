"""A trunk sensor's signal during walking, split into its vertical and level parts."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from ambulo.activity.motion import Motion
from ambulo.core.intervals import inside, merged

MARGIN_S = 4.0
"""Signal kept on each side of a walk, so that no filter reaches from one walk to the next. Cuts fall on
whole seconds, so that a walk is read the same whichever others come with it."""
TREND_S = 0.9
LONGEST_STEP_S = 1.5


@dataclass(frozen=True, eq=False)
class Trunk:
    """The walks of one `Motion`, end to end. Vectors are in the sensor's own axes.

    Attributes
    ----------
    site : str
    time_s : ndarray, shape (samples,)
    rate_hz : int
    up : ndarray, shape (3, samples)
        Unit vectors.
    vertical_m_s2 : ndarray, shape (samples,)
        Upward, without gravity.
    level_m_s2 : ndarray, shape (3, samples)
        The rest of the acceleration.
    yaw_rad_s : ndarray or None, shape (samples,)
        Positive to the left.
    """

    site: str
    time_s: np.ndarray
    rate_hz: int
    up: np.ndarray
    vertical_m_s2: np.ndarray
    level_m_s2: np.ndarray
    yaw_rad_s: np.ndarray | None


def trunk_during(motion: Motion, walking: np.ndarray) -> Trunk | None:
    """None without walking, or without gravity to tell where up is.

    Parameters
    ----------
    walking : ndarray, shape (stretches, 2)
        In seconds, sorted and disjoint.
    """
    spans = np.rint((np.rint(walking) + np.array([-MARGIN_S, MARGIN_S]) - motion.start_s) * motion.rate_hz)
    rows = np.flatnonzero(inside(merged(spans.astype(int).clip(0, len(motion))), len(motion)))
    if len(rows) < motion.rate_hz or motion.acc_m_s2 is None or motion.up is None:
        return None
    acc_m_s2, up = motion.acc_m_s2.T.take(rows, axis=1), motion.up.T.take(rows, axis=1)
    upward_m_s2 = dot(acc_m_s2, up)
    return Trunk(
        site=motion.site,
        time_s=motion.start_s + rows / motion.rate_hz,
        rate_hz=motion.rate_hz,
        up=up,
        vertical_m_s2=detrended(upward_m_s2, motion.rate_hz),
        level_m_s2=acc_m_s2 - upward_m_s2 * up,
        yaw_rad_s=None if motion.gyr_rad_s is None else dot(motion.gyr_rad_s.T.take(rows, axis=1), up),
    )


def dot(vectors: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The scalar product of each pair, of shape (samples,).

    Parameters
    ----------
    vectors, others : ndarray, shape (axes, samples)
    """
    return np.einsum("in,in->n", vectors, others)


def detrended(values: np.ndarray, rate_hz: int) -> np.ndarray:
    """The values without what changes more slowly than steps do, in the same shape.

    Parameters
    ----------
    values : ndarray, shape (samples,)
    """
    width = round(TREND_S * rate_hz) | 1
    return values - uniform_filter1d(uniform_filter1d(values, width), width)
