"""Which way a sensor faces and how it tilts, from its gyroscope and gravity, however it is mounted."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from ambulo.activity.attitude import attitudes, rotated
from ambulo.activity.motion import UP_S, Motion

TRUNK = ("lower_back", "sternum")
TRUNK_RATE_HZ, LIMB_RATE_HZ = 10, 25
GRAVITY_S = 2.5
"""Over this long the gyroscope hardly drifts, and the body's own accelerations cancel."""
REST_RAD_S, MOST_BIAS_RAD_S, BIAS_S = 0.02, 0.2, 40.0
"""A gyroscope whose SD and mean are under these is at rest. Its bias is its mean at rest, over `BIAS_S`."""


class Heading(NamedTuple):
    """A sensor's attitude, on a grid that is coarser than its `Motion`'s. Vectors are in the sensor's axes.

    Attributes
    ----------
    time_s : ndarray, shape (samples,)
    rate_hz : int
    turning_rad_s : ndarray, shape (samples,)
        How fast the heading changes, positive to the left.
    up, mean_up : ndarray, shape (3, samples)
        Unit vectors: where up lies now, and on average over the strides around.
    gyr_rad_s : ndarray, shape (3, samples)
        Without its bias.
    vertical_m_s2 : ndarray, shape (samples,)
        The acceleration along `up`, with gravity.
    """

    time_s: np.ndarray
    rate_hz: int
    turning_rad_s: np.ndarray
    up: np.ndarray
    mean_up: np.ndarray
    gyr_rad_s: np.ndarray
    vertical_m_s2: np.ndarray


def smoothed(values: np.ndarray, width_s: float, rate_hz: float) -> np.ndarray:
    """Two moving means in a row, which cancel any rhythm with a period near `width_s` or under it.

    Parameters
    ----------
    values : ndarray, shape (..., samples)

    Returns
    -------
    ndarray, shape (..., samples)
    """
    width = round(width_s * rate_hz) | 1
    return uniform_filter1d(uniform_filter1d(values, width), width)


def track_heading(motion: Motion) -> Heading | None:
    """Follow a sensor's attitude. None unless it has both a gyroscope and acceleration with gravity.

    Notes
    -----
    1. Take the gyroscope's bias from the moments of rest nearby.
    2. Chain its rotations, which gives a frame that stands still in the room but for a slow drift.
    3. The mean acceleration in that frame is up. Turn it back into the sensor's axes.
    4. Split the attitude into a tilt away from the mean `up` and a twist about the vertical. The twist is the heading:
       unlike the integral of the vertical angular velocity, it comes back to its start after each swing of a limb.

    References
    ----------
    Gravity is filtered in the gyroscope's frame as in Laidig and Seel 2023, doi:10.1016/j.inffus.2022.10.014.
    """
    if motion.acc_m_s2 is None or motion.gyr_rad_s is None:
        return None
    rate_hz = TRUNK_RATE_HZ if motion.segment in TRUNK else LIMB_RATE_HZ
    step = motion.rate_hz // rate_hz
    first = -round(motion.start_s * motion.rate_hz) % step  # Any part of a recording then gives the same cells.
    acc_m_s2, gyr_rad_s = (_cell_means(own[first:], step) for own in (motion.acc_m_s2, motion.gyr_rad_s))
    time_s = motion.start_s + (first + (step - 1) / 2 + step * np.arange(acc_m_s2.shape[1])) / motion.rate_hz
    gyr_rad_s -= _bias(gyr_rad_s, rate_hz)
    scalar, vector = attitudes(gyr_rad_s / rate_hz)
    gravity_m_s2 = smoothed(rotated(acc_m_s2, scalar, vector), GRAVITY_S, rate_hz)
    up = _unit(rotated(gravity_m_s2, scalar, -vector))
    mean_up = _unit(smoothed(up, UP_S, rate_hz))
    turning_rad_s = (gyr_rad_s * (up + mean_up)).sum(axis=0) / (1 + (up * mean_up).sum(axis=0)).clip(0.5)
    return Heading(time_s, rate_hz, turning_rad_s, up, mean_up, gyr_rad_s, (acc_m_s2 * up).sum(axis=0))


def _cell_means(values: np.ndarray, step: int) -> np.ndarray:
    """From shape (samples, 3) to (3, samples // step)."""
    cells = values[: len(values) // step * step].reshape(-1, 3 * step)
    return np.tile(np.eye(3, dtype=np.float32) / step, step) @ cells.T


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.sqrt((vectors * vectors).sum(axis=0)) + 1e-9)


def _bias(gyr_rad_s: np.ndarray, rate_hz: int) -> np.ndarray:
    """Zero where there is no rest nearby."""
    seconds = gyr_rad_s.shape[1] // rate_hz
    by_second = gyr_rad_s[:, : seconds * rate_hz].reshape(3, seconds, rate_hz)
    mean = by_second @ np.full(rate_hz, 1 / rate_hz, np.float32)
    size = (mean * mean).sum(axis=0)
    variance = np.einsum("ijk,ijk->j", by_second, by_second) / rate_hz - size
    rests = ((variance < REST_RAD_S**2) & (size < MOST_BIAS_RAD_S**2)).astype(np.float32)
    total, share = (uniform_filter1d(own, int(BIAS_S) | 1, mode="constant") for own in (mean * rests, rests))
    bias = total / share.clip(2 / BIAS_S)
    return np.repeat(np.c_[bias, bias[:, -1]], rate_hz, axis=1)[:, : gyr_rad_s.shape[1]]
