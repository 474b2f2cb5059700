"""Initial contacts and toe-offs from a gyroscope on the foot, ankle or shank, however it is turned."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from ambulo.activity.contact_table import CONTACTS, contact_table
from ambulo.activity.leg_lengths import stride_lengths
from ambulo.activity.leg_pitch import BLOCK_S, pitch_rate
from ambulo.activity.motion import Motion
from ambulo.core.intervals import bounds, count_in, inside, merged, runs

SWINGING_RAD_S, LEAST_SWING_RAD, LEAST_SWING_S = 0.2, np.radians(8), 0.15
"""A forward rotation that is faster, larger and longer than these is a swing. Trembling reverses sooner."""
REBOUND_SHARE, REBOUND_S = 0.2, 0.6
"""A rotation under this share of another, and this near to it, is only its rebound."""
MOVING_RAD_S, MOVING_SHARE = 0.5, 0.2
"""The segment moves while it rotates faster than this, and than this share of its fastest within the second."""
LEAST_SWEEP_RAD, SWEEP_S = np.radians(12), 0.25
"""A movement with no swing is a step if it rotates this far in this time, over which trembling cancels."""
LEANING_SHARE = 0.7
"""With more of its rotation backward, a movement only lifts the heel or leans the shank over the foot."""
LEAST_STANCE_S = 0.2
LANDING_S = (-0.03, 0.35)
"""When the foot may land, from the end of its forward rotation."""
HOVER_S = 0.2
"""A foot that rests has landed, but a slow shank may pause this long in the air."""
LANDED_S = 0.05
"""A step that ends nearer than this to the end of the signal may not have landed."""
IMPACT_SHARE = 0.5
PUSH_OFF_S, TOE_OFF_SHARE = 0.3, 0.85
"""The toes leave when the backward rotation has slowed to this share of its fastest in the `PUSH_OFF_S` before."""
PITCH_SMOOTHING_S, SPEED_SMOOTHING_S = 0.05, 0.15
CONTEXT_S = 8
"""Signal further than this from all walking is skipped. Twice this outlasts what the axis and the lever rest on."""


class _Steps(NamedTuple):
    """One leg's steps in order, in fractional rows. `lift` is the toe-off or, without one, the movement's start."""

    lift: np.ndarray
    toe_off: np.ndarray
    contact: np.ndarray
    jolt: np.ndarray


def leg_contacts(motion: Motion, walking: np.ndarray) -> pl.DataFrame:
    """The initial contacts of the leg that wears the sensor, each with its toe-off and its stride's length.

    Parameters
    ----------
    motion : Motion
        Of a foot, ankle or shank. Without a gyroscope nothing is found, and without acceleration no length.
    walking : ndarray, shape (bouts, 2)
        In seconds.

    Returns
    -------
    DataFrame
        `CONTACTS`. A step with no forward swing has no toe-off.

    Notes
    -----
    1. Find the rate of rotation in the sagittal plane. Each forward rotation that is large enough is a swing.
    2. Add the movements that hold no swing: steps that turn on the spot, go sideways or drag the foot.
    3. The contact is the start of the impact that ends the step.
    4. The toe-off is where the backward rotation before a swing has just passed its fastest.

    References
    ----------
    Events from the sagittal angular velocity follow Salarian et al. 2004, doi:10.1109/TBME.2004.827933.
    """
    rate_hz = motion.rate_hz
    bouts = np.ceil((bounds(walking) - motion.start_s) * rate_hz - 1e-6).clip(0, len(motion)).astype(int)
    walks = inside(bouts, len(motion))
    if motion.gyr_rad_s is None or not walks.any():
        return CONTACTS.frame()
    rows = _near_walking(motion, bouts[bouts[:, 1] > bouts[:, 0]])
    if len(rows) < len(motion):
        acc_m_s2 = None if motion.acc_m_s2 is None else motion.acc_m_s2.take(rows, axis=0)
        part = replace(motion, acc_m_s2=acc_m_s2, gyr_rad_s=motion.gyr_rad_s.take(rows, axis=0), freeacc_m_s2=None)
        motion = replace(part, start_s=motion.start_s + rows[0] / rate_hz)
    assert motion.gyr_rad_s is not None
    steps = _steps(motion, np.ascontiguousarray(motion.gyr_rad_s.T), walks[rows])
    whole = steps.contact.astype(int)
    shift_s = motion.start_s + (rows[whole] - rows[0] - whole) / rate_hz
    length_m = stride_lengths(motion, steps.lift, steps.contact, steps.jolt)
    return contact_table(
        shift_s + steps.contact / rate_hz, motion.side, motion.site, shift_s + steps.toe_off / rate_hz, length_m
    )


def _near_walking(motion: Motion, bouts: np.ndarray) -> np.ndarray:
    """The rows within `CONTEXT_S` of a bout. Whole blocks are left out, so that the rest keep their place in theirs."""
    block, context = BLOCK_S * motion.rate_hz, CONTEXT_S * motion.rate_hz
    near = bouts + np.array([-context, context + block])
    near -= (near + round(motion.start_s * motion.rate_hz)) % block
    return np.flatnonzero(inside(merged(near.clip(0, len(motion))).astype(int), len(motion)))


def _steps(motion: Motion, gyr_rad_s: np.ndarray, walks: np.ndarray) -> _Steps:
    rate_hz = motion.rate_hz
    pitch_rad_s = _mean(pitch_rate(motion, gyr_rad_s, walks), PITCH_SMOOTHING_S, rate_hz)
    speed_rad_s = _mean(_size(gyr_rad_s), SPEED_SMOOTHING_S, rate_hz)
    moving = speed_rad_s > np.maximum(MOVING_RAD_S, MOVING_SHARE * maximum_filter1d(speed_rad_s, rate_hz | 1))
    swings = _swings(pitch_rad_s, rate_hz)
    others = _steps_without_swing(gyr_rad_s, pitch_rad_s, moving, swings, rate_hz)
    start, end = np.r_[swings, others].T

    early, late = (round(own * rate_hz) for own in LANDING_S)
    rests = np.r_[np.flatnonzero(~moving), len(motion)]
    rest = rests[np.searchsorted(rests, swings[:, 1])]
    if motion.segment != "foot":
        rest = np.maximum(rest, swings[:, 1] + round(HOVER_S * rate_hz))
    after_swings = np.c_[swings[:, 1] + early, np.minimum(swings[:, 1] + late, rest)]
    after_others = np.c_[np.maximum(others.sum(axis=1) // 2, others[:, 1] - late), others[:, 1]]
    shaken = gyr_rad_s if motion.acc_m_s2 is None else motion.acc_m_s2.T
    contact, jolt = _impacts(shaken, np.r_[after_swings, after_others], late - early)
    toe_off = np.r_[_toe_offs(pitch_rad_s, swings[:, 0], rate_hz), np.full(len(others), np.nan)]

    kept = np.flatnonzero((end < len(motion) - LANDED_S * rate_hz) & walks[contact.astype(int)])
    kept = kept[np.argsort(contact[kept])]
    contact, toe_off = contact[kept], toe_off[kept]
    toe_off[toe_off <= np.r_[-1, contact][:-1]] = np.nan
    return _Steps(np.fmin(toe_off, start[kept]), toe_off, contact, jolt[kept])


def _mean(values: np.ndarray, width_s: float, rate_hz: int) -> np.ndarray:
    return uniform_filter1d(values, round(width_s * rate_hz) | 1)


def _size(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt((vectors * vectors).sum(axis=0))


def _swings(pitch_rad_s: np.ndarray, rate_hz: int) -> np.ndarray:
    """The rows of each forward swing, shape (swings, 2)."""
    forward = runs(pitch_rad_s > SWINGING_RAD_S)
    forward = forward[forward[:, 1] - forward[:, 0] >= LEAST_SWING_S * rate_hz]
    size_rad = _sums(pitch_rad_s, forward) / rate_hz
    near = np.diff(forward[:, 1]) < REBOUND_S * rate_hz
    beside_rad = np.maximum(np.r_[0, size_rad[:-1] * near], np.r_[size_rad[1:] * near, 0])
    large = size_rad > np.maximum(LEAST_SWING_RAD, REBOUND_SHARE * beside_rad)
    return merged(forward[large], LEAST_STANCE_S * rate_hz).astype(int)


def _steps_without_swing(
    gyr_rad_s: np.ndarray, pitch_rad_s: np.ndarray, moving: np.ndarray, swings: np.ndarray, rate_hz: int
) -> np.ndarray:
    """The rows of each movement that is a step though no swing is in or beside it, shape (steps, 2)."""
    movements, stance = runs(moving), round(LEAST_STANCE_S * rate_hz)
    sweep_rad_s = _size(_mean(gyr_rad_s, SWEEP_S, rate_hz))
    movements = merged(movements[count_in(sweep_rad_s > LEAST_SWEEP_RAD / SWEEP_S, movements) > 0], stance / 2).astype(
        int
    )
    around = (movements + np.array([-stance, stance])).clip(0, len(moving))
    beside_swing = count_in(inside(swings, len(moving)), around) > 0
    leaning = _sums(-pitch_rad_s, movements) > LEANING_SHARE * _sums(sweep_rad_s, movements)
    return movements[~beside_swing & ~leaning]


def _sums(values: np.ndarray, spans: np.ndarray) -> np.ndarray:
    return np.add.reduceat(np.append(values, np.float32(0)), spans.ravel())[::2]


def _impacts(shaken: np.ndarray, landings: np.ndarray, longest: int) -> tuple[np.ndarray, np.ndarray]:
    """The fractional row in each landing at which the jerk first reaches `IMPACT_SHARE` of its peak; and that peak."""
    rows = np.minimum(landings[:, :1] + np.arange(longest), landings[:, 1:]).clip(1, shaken.shape[1] - 1)
    jerk = _size(shaken[:, rows] - shaken[:, rows - 1])
    first = (jerk >= IMPACT_SHARE * jerk.max(axis=1, keepdims=True)).argmax(axis=1)
    return rows[np.arange(len(rows)), first] - 0.5, jerk.max(axis=1)


def _toe_offs(pitch_rad_s: np.ndarray, starts: np.ndarray, rate_hz: int) -> np.ndarray:
    """The fractional row of the toe-off before each swing's start. NaN where no push-off is seen."""
    back = pitch_rad_s[(starts[:, None] - np.arange(round(PUSH_OFF_S * rate_hz))).clip(0)]
    level = TOE_OFF_SHARE * back.min(axis=1)
    before = (back <= level[:, None]).argmax(axis=1)
    seen = (level < -SWINGING_RAD_S) & (starts - back.argmin(axis=1) > 0)
    return np.where(seen, starts - before + 0.5, np.nan)
