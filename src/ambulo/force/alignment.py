"""Finds a sensor's forward, left and up from the walking itself, however it is turned."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from ambulo.activity.attitude import rotated
from ambulo.activity.leg_pitch import pitch_rate
from ambulo.activity.motion import Motion
from ambulo.activity.turning import stride_means

OFFSETS_DEG = {"shank": (-4.6, 14.3, 11.3), "foot": (-6.4, 0.7, 6.6), "lower_back": (0.0, 6.4, 0.0)}
"""The rotation vector from the frame that walking shows to that of a left virtual sensor: see `frame_of`."""
TAPER_S = 1.0
"""The ends of a walk count less, so that half a stride does not tilt a mean."""
FLAT_RAD_S, FLAT_S = 0.5, 0.1


def frame_of(motion: Motion, straight: np.ndarray) -> np.ndarray:
    """The rotation that turns one walk's signals to forward, left and up, as `values @ frame`.

    Parameters
    ----------
    motion : Motion
        Of a shank, a foot or the lower back, at 100 Hz, with acceleration and angular velocity.
    straight : ndarray of bool, shape (samples,)
        Where the person walks straight on. Only these samples count.

    Returns
    -------
    ndarray, shape (3, 3)
        It turns with the sensor, so the turned signals are the same for every mounting.

    Notes
    -----
    1. Up is the mean acceleration; on a foot, that of the moments when it lies flat.
    2. On a leg, left is the main axis of rotation, with the sign that the swing gives it.
    3. The trunk speeds up while it falls and brakes while it rises, as an inverted pendulum does. So forward is the
       level acceleration that goes with falling. The sideways sway, at half the step rate, cancels from that.
    4. Add `OFFSETS_DEG`, the median difference from the segments' own frames in Schreiber and Moissenet's walks.

    References
    ----------
    ambulo's own design, after Seel et al. 2014, doi:10.3390/s140406891, and Zijlstra and Hof 2003,
    doi:10.1016/S0966-6362(02)00190-X.
    """
    acc_m_s2, gyr_rad_s = motion.acc_m_s2, motion.gyr_rad_s
    assert acc_m_s2 is not None and gyr_rad_s is not None
    weights = straight * uniform_filter1d(straight.astype(float), round(TAPER_S * motion.rate_hz), mode="constant") ** 3
    up = _unit((weights * (_flatness(gyr_rad_s, motion.rate_hz) if motion.segment == "foot" else 1)) @ acc_m_s2)
    if motion.segment == "lower_back":
        moving_m_s2 = acc_m_s2 - stride_means(acc_m_s2)
        left = _unit(np.cross(up, -(weights * rise_m_s(moving_m_s2 @ up, motion.rate_hz)) @ moving_m_s2))
    else:
        left = _unit(-(weights * pitch_rate(motion, gyr_rad_s.T, straight)) @ gyr_rad_s)
    forward = _unit(np.cross(left, up))
    offset_deg = np.multiply(OFFSETS_DEG[motion.segment], (-1, 1, -1) if motion.side == "r" else 1)
    half_angle_rad = np.radians(np.linalg.norm(offset_deg)) / 2
    offset = rotated(np.eye(3), np.cos(half_angle_rad), np.sin(half_angle_rad) * _unit(offset_deg)[:, None])
    return (np.column_stack([forward, np.cross(up, forward), up]) @ offset).astype(np.float32)


def _flatness(gyr_rad_s: np.ndarray, rate_hz: int) -> np.ndarray:
    """A weight for each sample: 1 where a foot rests."""
    power = uniform_filter1d((gyr_rad_s.astype(float) ** 2).sum(axis=1), round(FLAT_S * rate_hz) | 1)
    return 1 / (1 + (power / FLAT_RAD_S**2) ** 2)


def rise_m_s(upward_m_s2: np.ndarray, rate_hz: int) -> np.ndarray:
    """The upward speed about its mean over the strides nearby, of shape (samples,).

    Parameters
    ----------
    upward_m_s2 : ndarray, shape (samples,)
        Without gravity.
    """
    speed_m_s = (np.cumsum(upward_m_s2, dtype=float) - upward_m_s2 / 2)[:, None] / rate_hz
    return (speed_m_s - stride_means(speed_m_s))[:, 0]


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / (np.linalg.norm(vector) + 1e-12)
