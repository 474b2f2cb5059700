"""Walking as the trunk, a thigh or a wrist feels it: the body bounces once with each step."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from ambulo.activity.bouts import LONGEST_BREAK_S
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
from ambulo.core.intervals import count_in, covered, merged, stretches


class Limits(NamedTuple):
    """What passes for walking at one site."""

    least_m_s2: float
    """The height of the softest step."""
    clear_m_s2: float
    """The height of a step that is evidence of walking in itself."""
    least_repetition: float
    most_tilt_deg: float
    """Within a second. More is sitting down, standing up, bending or reaching."""
    least_steps: int
    opening_s: float
    """How long before the first bounce walking starts."""
    closing_s: float
    """How long walking goes on after the last bounce: the step that brings the feet together makes none."""


TRUNK = Limits(0.15, 0.2, 0.35, 20, 4, 0.4, 0.7)
LIMITS = {"thigh": Limits(0.15, 0.3, 0.3, 20, 4, 0.6, 0.5), "wrist": Limits(0.25, 0.6, 0.35, 30, 6, 0.4, 0.4)}
"""A thigh feels the two feet differently, so it repeats only with each stride. An arm does much besides walking."""
SMOOTH_SD_S, DRIFT_S = 0.07, 0.8
ECHO_SHARE, ECHO_S = 0.15, 2.0
"""A peak under this share of the highest nearby is no step of its own."""
SHORTEST_STEP_S, LONGEST_STEP_S = 0.33, 1.5
"""Quicker than 3 Hz is trembling, and Mobilise-D's longest stride lasts 3 s."""
FEWEST_STEPS = 2
FLIGHT_M_S2, FLIGHT_SHARE = 3.0, 0.15
"""In running and jumping, the trunk is all but weightless for this share of the time."""
LEAST_SWAY_RAD_S, LEAST_SWAY_M_S2 = 0.08, 0.3
"""A walker's body sways and twists. That of a passenger bounces without."""
MOST_COUPLING, LEAST_COUPLED_M_S2, LEAST_STEADINESS = 0.55, 1.5, 0.88
"""See `_reaching`. A wrist that hardly swings, as in Parkinson's disease, is never taken to reach."""


def bouncing(motion: Motion) -> np.ndarray:
    """When a sensor above the knee shows walking: bounds in seconds, of shape (stretches, 2). It needs gravity.

    Notes
    -----
    1. Take the acceleration along gravity (on a limb, its size), from about 0.5 to 3 Hz, and find its peaks.
    2. Drop those that are too small or too quick, or that come while the sensor tilts, the body is in flight or
       the arm reaches.
    3. A peak is clear if it is high, the signal around it repeats itself, and the body sways.
    4. Walking is a chain of peaks, near clear ones and no more than a step apart, that holds two clear ones.
    5. On the trunk, a shorter chain counts too if it lies within a break of such a one.

    References
    ----------
    ambulo's own design, with no fitted part.
    """
    if motion.acc_m_s2 is None:
        return np.empty((0, 2))
    limits, on_trunk = LIMITS.get(motion.segment, TRUNK), motion.segment not in LIMITS
    acc_m_s2, first_s = coarse(motion.acc_m_s2, motion.start_s, motion.rate_hz)
    gravity = slow_part(acc_m_s2)
    if on_trunk:
        upward = np.einsum("ij,ij->j", acc_m_s2, gravity) / np.sqrt(power(gravity) + 1e-9)
    else:
        upward = np.sqrt(power(acc_m_s2))
    smooth = smoothed(upward, SMOOTH_SD_S)
    bounce = smooth - averaged(averaged(smooth, DRIFT_S), DRIFT_S)

    rows = _peaks(bounce, limits.least_m_s2)
    if len(rows) < limits.least_steps:
        return np.empty((0, 2))
    steady = ~_trembling(rows) & (tilt_deg(gravity, rows) < limits.most_tilt_deg)
    if on_trunk:
        steady &= averaged((upward < FLIGHT_M_S2).astype(np.float32), 2.0)[rows] < FLIGHT_SHARE
    if motion.segment == "wrist":
        steady &= ~_reaching(acc_m_s2, gravity)[rows]
    rows = rows[steady]
    clear = (bounce[rows] > limits.clear_m_s2) & _swaying(motion, acc_m_s2, gravity)[rows]
    clear[clear] = repetition(bounce[None], rows[clear]) > limits.least_repetition

    time_s = first_s + rows / COARSE_HZ
    kept = near(time_s, time_s[clear])
    rows, time_s, clear = rows[kept], time_s[kept], clear[kept]
    # The push that starts standing up comes before the tilt, and would pass for the first step.
    apart = (np.diff(rows) > LONGEST_STEP_S * COARSE_HZ) | (
        tilt_deg(gravity, (rows[:-1] + rows[1:]) // 2) > limits.most_tilt_deg
    )
    chains = stretches(np.r_[0, np.cumsum(apart)][: len(rows)], 0)
    steps = chains[:, 1] - chains[:, 0]
    sure = (steps >= limits.least_steps) & (count_in(clear, chains) >= 2)
    if on_trunk:
        # A few steps after a short break belong to the walk before it, though alone they would prove nothing.
        spans_s = time_s[chains - np.array([0, 1])]
        beside_s = merged(spans_s[sure] + np.array([-LONGEST_BREAK_S, LONGEST_BREAK_S]))
        sure |= (steps >= FEWEST_STEPS) & covered(spans_s, beside_s).any(axis=1)
    first, after = chains[sure].T
    return np.column_stack([time_s[first] - limits.opening_s, time_s[after - 1] + limits.closing_s])


def _peaks(bounce: np.ndarray, least_m_s2: float) -> np.ndarray:
    middle = bounce[1:-1]
    rows = np.flatnonzero((middle > bounce[:-2]) & (middle >= bounce[2:]) & (middle > least_m_s2)) + 1
    return rows[bounce[rows] > ECHO_SHARE * maximum_filter1d(bounce, round(ECHO_S * COARSE_HZ) | 1)[rows]]


def _trembling(rows: np.ndarray) -> np.ndarray:
    apart_s = np.pad(np.diff(rows), 1, "edge") / COARSE_HZ
    return (apart_s[:-1] + apart_s[1:]) / 2 < SHORTEST_STEP_S


def _upward_and_level(acc_m_s2: np.ndarray, gravity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The smooth movement along gravity, of shape (samples,), and across it, of shape (3, samples)."""
    up = gravity / np.sqrt(power(gravity) + 1e-9)
    moving = smoothed(acc_m_s2 - gravity, SMOOTH_SD_S)
    upward = np.einsum("ij,ij->j", moving, up)
    return upward, moving - up * upward


def _swaying(motion: Motion, acc_m_s2: np.ndarray, gravity: np.ndarray) -> np.ndarray:
    if motion.gyr_rad_s is None:
        return averaged(power(_upward_and_level(acc_m_s2, gravity)[1]), 2.0) > LEAST_SWAY_M_S2**2
    gyr_rad_s, _ = coarse(motion.gyr_rad_s, motion.start_s, motion.rate_hz)
    return averaged(power(gyr_rad_s - averaged(gyr_rad_s, 2.0)), 2.0) > LEAST_SWAY_RAD_S**2


def _reaching(acc_m_s2: np.ndarray, gravity: np.ndarray) -> np.ndarray:
    """Where an arm moves to and fro by its own doing, as flags of shape (samples,).

    A walker's wrist rises with each step but swings with each stride, so the two movements are uncorrelated. A hand
    that goes to and fro along a line couples them. One that turns far leaves a mean that is well short of gravity.
    """
    upward, level = _upward_and_level(acc_m_s2, gravity)
    level_power = averaged(power(level), 3.0)
    coupled = power(averaged(level * upward, 3.0)) > MOST_COUPLING**2 * level_power * averaged(upward**2, 3.0)
    turns_far = averaged(np.sqrt(power(gravity)) - LEAST_STEADINESS * np.sqrt(power(acc_m_s2)), 3.0) < 0
    return (coupled & (level_power > LEAST_COUPLED_M_S2**2)) | turns_far
