"""Walking as a leg feels it: it swings once with each stride, and lands with a jolt."""

import numpy as np

from ambulo.activity.motion import Motion
from ambulo.activity.rhythm import (
    COARSE_HZ,
    averaged,
    coarse,
    near,
    power,
    repetition,
    slow_part,
    smoothed,
    tilt_deg,
)
from ambulo.core.intervals import covered, durations, merged, runs

SMOOTH_SD_S = 0.1
"""Leaves four fifths of a swing at 1 Hz, and a sixth or less of trembling."""
LEAST_RAD_S, LEAST_M_S2 = 0.6, 0.8
JOLT_SD_S, JOLT_S, LEAST_JOLT_SHARE = 0.1, 4.0, 0.53
"""Landings make this much of a leg's acceleration quick. Pedalling, or swinging a leg on a chair, is smoother."""
RIDE_S, MOST_SMOOTH_SHARE = 30.0, 0.3
MOST_TILT_DEG = 35
LONGEST_STANCE_S, LEAST_S = 1.5, 1.8
LEAST_REPETITION, JUDGED_EVERY_S = 0.25, 1.0
MARGIN_S = 0.5
"""The foot lands after its swing has slowed."""


def swinging(motion: Motion) -> np.ndarray:
    """When a sensor on the leg shows walking: bounds in seconds, of shape (stretches, 2).

    Notes
    -----
    1. Take the angular velocity or, with no gyroscope, the acceleration without its slow part, below about 2 Hz.
    2. The leg swings where that is large, unless an accelerometer shows no landings, or a change of posture.
    3. Join swings that are no more than one stance apart.
    4. They are walking if they last `LEAST_S`, or most of a short signal, and the movement repeats itself nearby.

    References
    ----------
    ambulo's own design, with no fitted part.
    """
    swing, first_s, swings = _swings(motion)
    stance = LONGEST_STANCE_S * COARSE_HZ
    every = round(JUDGED_EVERY_S * COARSE_HZ)
    # Judged on whole seconds of the recording's clock, so that a part of it gives what the whole does.
    rows = np.arange(-int(np.floor(first_s * COARSE_HZ)) % every, swing.shape[1], every)
    rows = rows[covered(rows, merged(swings, stance))]
    if not len(rows):
        return np.empty((0, 2))
    clear = rows[repetition(swing - averaged(swing, LONGEST_STANCE_S), rows) > LEAST_REPETITION]
    chains = merged(swings[near(swings.mean(axis=1) / COARSE_HZ, clear / COARSE_HZ)], stance)
    repeats = np.diff(np.searchsorted(clear, chains))[:, 0] > 0
    lasts = durations(chains) >= min(LEAST_S * COARSE_HZ, 0.6 * swing.shape[1])
    return first_s + chains[repeats & lasts] / COARSE_HZ + np.array([-MARGIN_S, MARGIN_S])


def _swings(motion: Motion) -> tuple[np.ndarray, float, np.ndarray]:
    """The smooth movement, of shape (3, samples); the time of its first sample; and the bounds of swings in samples."""
    acc_m_s2 = motion.freeacc_m_s2 if motion.acc_m_s2 is None else motion.acc_m_s2
    if acc_m_s2 is not None:
        acc_m_s2, first_s = coarse(acc_m_s2, motion.start_s, motion.rate_hz)
        gravity = slow_part(acc_m_s2)
        moving = acc_m_s2 - gravity
    if motion.gyr_rad_s is None:
        swing, least = smoothed(moving, SMOOTH_SD_S), LEAST_M_S2
    else:
        gyr_rad_s, first_s = coarse(motion.gyr_rad_s, motion.start_s, motion.rate_hz)
        swing, least = smoothed(gyr_rad_s, SMOOTH_SD_S), LEAST_RAD_S
    flags = power(swing) > least**2
    if acc_m_s2 is not None and flags.any():
        flags &= _landing(moving, flags)
        if motion.acc_m_s2 is not None:
            flags[flags] = tilt_deg(gravity, np.flatnonzero(flags)) < MOST_TILT_DEG
    return swing, first_s, runs(flags)


def _landing(moving_m_s2: np.ndarray, swings: np.ndarray) -> np.ndarray:
    """Where the swings around end in jolts, as flags of shape (samples,). A cyclist's odd bump does not count."""
    jolts = power(moving_m_s2 - smoothed(moving_m_s2, JOLT_SD_S))
    smooth = averaged(jolts - LEAST_JOLT_SHARE**2 * power(moving_m_s2), JOLT_S) < 0
    return ~smooth & (averaged((smooth - np.float32(MOST_SMOOTH_SHARE)) * swings, RIDE_S) < 0)
