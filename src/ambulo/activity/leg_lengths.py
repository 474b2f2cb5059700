"""Stride length from a sensor on the foot, ankle or shank, by integrating its acceleration from stance to stance."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from ambulo.activity.attitude import attitudes, rotated
from ambulo.activity.motion import Motion

FOOT_FLAT = np.linspace(0.1, 0.6, 20)
"""The shares of the stance at which the foot is taken to lie flat."""
LONGEST_STANCE_S, REST_S = 1.0, 0.1
"""Of a longer stance, the start ends one stride and the end starts the next, which keeps the integration short."""
MOST_LEVER_M, LEVER_S = 0.45, 15.0
"""The lever is fitted to the stances within `LEVER_S`."""
IMPACT_ERROR_S, REST_ERROR_M_S2 = 0.006, 0.15
"""The usual errors: of the velocity after an impact, for each m/s² of its jolt; and of gravity as measured at rest."""
GRAVITY_M_S2, MOST_GRAVITY_ERROR_M_S2 = 9.81, 1.0
LEAST_RANGE_M_S2, LEAST_RANGE_RAD_S, MOST_CLIPPED_ROWS = 15.0, 4.0, 2
"""A value over these that repeats exactly is the end of the sensor's range: the narrowest are 2 g and 250 degrees/s."""
LEAST_FOOT_HZ = 40
"""A slower sensor misses too much of the foot's push-off and landing."""
MOST_REST_RAD_S, MOST_ERROR_M_S, MOST_DRIFT_M, MOST_RISE_M, MOST_LENGTH_M = 2.0, 1.0, 0.5, 0.5, 2.6
"""Beyond any of these, a stride gets no length. Two stairs rise less than `MOST_RISE_M`."""


class _Track(NamedTuple):
    """A sensor's signal, in arrays of shape (3, samples). All but the gyroscope's are in a frame that stands still."""

    rate_hz: int
    gyr_rad_s: np.ndarray
    attitude: tuple[np.ndarray, np.ndarray]
    acc_m_s2: np.ndarray
    integral_m_s: np.ndarray

    def swept_m_s(self, arm_m: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The velocity of the end of each stride's arm as it turns about the pivot, shape (3, strides, rows)."""
        scalar, vector = self.attitude
        return rotated(np.cross(self.gyr_rad_s[:, rows], arm_m[:, :, None], axis=0), scalar[rows], vector[:, rows])


def stride_lengths(motion: Motion, lift: np.ndarray, contact: np.ndarray, jolt_m_s2: np.ndarray) -> np.ndarray:
    """The horizontal length of the stride that ends at each contact of one leg.

    Parameters
    ----------
    motion : Motion
    lift, contact : ndarray, shape (steps,)
        The fractional rows at which the foot leaves the ground and lands, in order.
    jolt_m_s2 : ndarray, shape (steps,)
        The largest change of the acceleration between two samples of each landing.

    Returns
    -------
    ndarray, shape (steps,)
        In metres. NaN without acceleration or a gyroscope, at the first contact, and where it cannot be trusted.

    Notes
    -----
    1. Turn the acceleration into a frame that the gyroscope holds still, and integrate it twice.
    2. While the foot lies flat, the sensor turns about a still point under it. Fit its height over that point, the
       lever, to the stances nearby. That gives its velocity at the calmest moment of each stance.
    3. Between two such moments, gravity is the mean acceleration that the change of velocity does not explain.
    4. Allow for the frame's drift, which shows in how gravity differs between the two moments.
    5. On the foot, an impact is too brief for the samples. The harder it is, the more of the error is laid on it.
    6. Give no length where the sensor clipped, the leg never calmed, or a result is not physical.

    References
    ----------
    Zero-velocity updates: Rampp et al. 2015, doi:10.1109/TBME.2014.2368211. The shank as an inverted pendulum:
    Mao et al. 2021, doi:10.1038/s41598-021-81009-w.
    """
    if motion.acc_m_s2 is None or motion.gyr_rad_s is None or len(contact) < 2:
        return np.full(len(contact), np.nan)
    rate_hz, gyr_rad_s = motion.rate_hz, np.ascontiguousarray(motion.gyr_rad_s.T)
    attitude = attitudes(gyr_rad_s / rate_hz)
    acc_m_s2 = rotated(np.ascontiguousarray(motion.acc_m_s2.T), *attitude)
    track = _Track(rate_hz, gyr_rad_s, attitude, acc_m_s2, _integral(acc_m_s2, rate_hz))

    reach = round(REST_S * rate_hz / 2)
    stance = np.minimum(lift[1:] - contact[:-1], LONGEST_STANCE_S * rate_hz)
    flat = _foot_flat(lift[1:] - stance, stance), _foot_flat(contact[1:], np.r_[stance[1:], stance[-1]])
    sound = flat[1][:, len(FOOT_FLAT) // 3] < len(motion) - reach
    leaving, landing = (rows.clip(reach, len(motion) - 1 - reach) for rows in flat)
    unrest_rad_s = uniform_filter1d(_size(gyr_rad_s), 2 * reach + 1)
    start, end = (rows[np.arange(len(rows)), unrest_rad_s[rows].argmin(axis=1)] for rows in (leaving, landing))
    duration_s = (end - start).clip(1) / rate_hz

    up = motion.acc_m_s2[leaving].mean(axis=1).T
    up /= _size(up) + 1e-9
    arm_m = up * _lever_m(track, up, leaving, (track.integral_m_s[:, end] - track.integral_m_s[:, start]) / duration_s)
    (offset_0, gravity_0), (offset_1, gravity_1) = (_at_rest(track, arm_m, rows, reach) for rows in (start, end))
    gravity_m_s2 = (offset_0 - offset_1) / duration_s
    drift_m = (gravity_1 - gravity_0) * duration_s**2 / 12
    moved_m = (
        _integral_between(track.integral_m_s, start, end) / rate_hz + (offset_0 + offset_1) / 2 * duration_s + drift_m
    )
    if motion.segment == "foot":
        error_m_s = (gravity_m_s2 - (gravity_0 + gravity_1) / 2) * duration_s
        by_impact, by_rest = (IMPACT_ERROR_S * jolt_m_s2[1:]) ** 2, (REST_ERROR_M_S2 * duration_s) ** 2
        moved_m += error_m_s * by_impact / (by_impact + by_rest) * (contact[1:] - (start + end) / 2) / rate_hz
        sound &= (_size(error_m_s) < MOST_ERROR_M_S) & (motion.source_hz >= LEAST_FOOT_HZ)
        sound &= ~_clipped(motion.acc_m_s2.T, LEAST_RANGE_M_S2, start, end)

    rise_m = (moved_m * gravity_m_s2).sum(axis=0) / (_size(gravity_m_s2) + 1e-9)
    length_m = np.sqrt((_size(moved_m) ** 2 - rise_m**2).clip(0))
    trusted = (
        sound
        & ~_clipped(gyr_rad_s, LEAST_RANGE_RAD_S, start, end)
        & (np.abs(_size(gravity_m_s2) - GRAVITY_M_S2) < MOST_GRAVITY_ERROR_M_S2)
        & (np.maximum(unrest_rad_s[start], unrest_rad_s[end]) < MOST_REST_RAD_S)
        & (_size(drift_m) < MOST_DRIFT_M)
        & (np.abs(rise_m) < MOST_RISE_M)
        & (length_m < MOST_LENGTH_M)
    )
    return np.r_[np.nan, np.where(trusted, length_m, np.nan)]


def _size(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt((vectors * vectors).sum(axis=0))


def _integral(values: np.ndarray, rate_hz: int) -> np.ndarray:
    """By the trapezoid rule, up to a constant."""
    return (np.cumsum(values, axis=1, dtype=float) - values / 2) / rate_hz


def _integral_between(values: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """By the trapezoid rule, in rows, from each start to its end."""
    return np.add.reduceat(values, np.c_[start, end].ravel(), axis=1)[:, ::2] + (values[:, end] - values[:, start]) / 2


def _clipped(values: np.ndarray, least_range: float, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    repeats = (np.flatnonzero((axis[1:] == axis[:-1]) & (np.abs(axis[1:]) > least_range)) for axis in values)
    rows = np.sort(np.concatenate(list(repeats)))
    return np.searchsorted(rows, end) - np.searchsorted(rows, start) > MOST_CLIPPED_ROWS


def _foot_flat(start: np.ndarray, stance: np.ndarray) -> np.ndarray:
    return np.floor(start[:, None] + stance[:, None] * FOOT_FLAT + 0.501).astype(int)


def _lever_m(track: _Track, up: np.ndarray, flat: np.ndarray, gravity_m_s2: np.ndarray) -> np.ndarray:
    """For each stance, by least squares on how the sensor's velocity changes over the `flat` rows of those nearby."""
    since_s = (flat - flat[:, :1]) / track.rate_hz
    velocity_m_s = track.integral_m_s[:, flat] - gravity_m_s2[:, :, None] * since_s
    velocity_m_s, swept_m_s = (
        own - own.mean(axis=2, keepdims=True) for own in (velocity_m_s, track.swept_m_s(up, flat))
    )
    row, reach = flat[:, 0], LEVER_S * track.rate_hz
    first, last = np.searchsorted(row, [row - reach, row + reach])
    joint, alone = (
        np.r_[0, (swept_m_s * own).sum(axis=(0, 2), dtype=float).cumsum()] for own in (velocity_m_s, swept_m_s)
    )
    return ((joint[last] - joint[first]) / (alone[last] - alone[first] + 1e-9)).clip(0, MOST_LEVER_M)


def _at_rest(track: _Track, arm_m: np.ndarray, middle: np.ndarray, reach: int) -> tuple[np.ndarray, np.ndarray]:
    """Around each `middle` row: what to add to the integral to get the sensor's velocity, and gravity as measured."""
    rows = middle[:, None] + np.arange(-reach, reach + 1)
    velocity_m_s = track.swept_m_s(arm_m, rows)
    own_m_s2 = (velocity_m_s[:, :, -1] - velocity_m_s[:, :, 0]) * track.rate_hz / (2 * reach)
    return (velocity_m_s - track.integral_m_s[:, rows]).mean(axis=2), track.acc_m_s2[:, rows].mean(axis=2) - own_m_s2
