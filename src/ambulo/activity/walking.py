"""When the person walks, by the best of the sensors at hand, however they are turned."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ambulo.activity.bounces import bouncing
from ambulo.activity.motion import LOWER_LEG, Motion
from ambulo.activity.rhythm import COARSE_HZ, averaged, coarse, power
from ambulo.activity.swings import swinging
from ambulo.core.intervals import as_table, durations, merged, runs, subtract

BEST_FIRST = (LOWER_LEG, ("lower_back", "sternum"), ("thigh",), ("wrist",))
STILL_SIZE, STILL_S = 0.3, 3.0
"""In m/s², or in rad/s for a gyroscope alone: far less than any step gives."""
LEAST_S = 1.0

SAMPLES_PER_SIZE, SIZE_RATE_HZ = 8, 8
GRID_HZ = 4
"""Bouts start and end on quarter seconds."""
WINDOW, LAGS = 32, range(3, 15)
"""In sizes: 4 s are judged, for a repeat after 0.4 to 1.75 s."""
LEAST_SD_M_S2, LEAST_REPEAT, LEAST_BOUT_S = 0.2, 0.4, 2.0
CHUNK, MARGIN = 1 << 17, 4 * WINDOW


def find_walking(motions: Sequence[Motion]) -> np.ndarray:
    """When the person walks, with the first and last steps inside.

    Parameters
    ----------
    motions : sequence of Motion
        All sensors over the same time.

    Returns
    -------
    ndarray, shape (stretches, 2)
        In seconds, sorted and disjoint.

    Notes
    -----
    1. The lower legs decide wherever one of them moves, since they tell steps from pedalling and trembling best.
    2. Elsewhere the trunk decides, and then a thigh. So a sensor that lies on a table hides no walking.
    3. A wrist decides only where no other sensor recorded, since arms also move in rhythm on a person who sits.

    References
    ----------
    ambulo's own design: it needs no training and no known mounting.
    """
    motions = [motion for motion in motions if shows_walking(motion)]
    found, decided = [], np.empty((0, 2))
    for segments in BEST_FIRST:
        own = [motion for motion in motions if motion.segment in segments]
        found += [subtract(_walking(motion), decided) for motion in own]
        if own and (motions := [motion for motion in motions if motion.segment not in segments]):
            only_wrists_left = all(motion.segment == "wrist" for motion in motions)
            decided = _union([decided, *map(_span if only_wrists_left else _moving, own)])
    walking = merged(_union(found), 1e-6)
    return walking[durations(walking) >= LEAST_S]


def shows_walking(motion: Motion) -> bool:
    """Whether a sensor can tell walking: any kind on a leg, and acceleration with gravity on the trunk or a wrist."""
    return motion.segment in (*LOWER_LEG, "thigh") or (motion.acc_m_s2 is not None and motion.segment != "forehead")


def _walking(motion: Motion) -> np.ndarray:
    found_s = swinging(motion) if motion.segment in LOWER_LEG or motion.acc_m_s2 is None else bouncing(motion)
    return found_s.clip(motion.start_s, motion.end_s)


def _span(motion: Motion) -> np.ndarray:
    return np.array([[motion.start_s, motion.end_s]])


def _moving(motion: Motion) -> np.ndarray:
    """When a sensor moves at all, and `STILL_S` on each side."""
    values = next(own for own in (motion.acc_m_s2, motion.freeacc_m_s2, motion.gyr_rad_s) if own is not None)
    means, first_s = coarse(values, motion.start_s, motion.rate_hz)
    moving_s = first_s + runs(power(means - averaged(means, 1.0)) > STILL_SIZE**2) / COARSE_HZ
    return merged(moving_s + np.array([-STILL_S, STILL_S])).clip(motion.start_s, motion.end_s)


def _union(several: Sequence[np.ndarray]) -> np.ndarray:
    spans = np.concatenate([np.empty((0, 2)), *several])
    return merged(spans[spans[:, 0].argsort()])


def sizes(acc_m_s2: np.ndarray) -> np.ndarray:
    """The size of the acceleration at 8 Hz: all that `bouts` needs, and small enough to keep for a week.

    Parameters
    ----------
    acc_m_s2 : ndarray, shape (8 * sizes, 3)
        At 64 Hz.

    Returns
    -------
    ndarray of float16, shape (sizes,)
        In m/s².
    """
    size = np.sqrt(acc_m_s2**2 @ np.ones(3, np.float32)).clip(0, 200)
    return (size.reshape(-1, SAMPLES_PER_SIZE) @ np.full(SAMPLES_PER_SIZE, 1 / SAMPLES_PER_SIZE)).astype(np.float16)


def bouts(size_m_s2: np.ndarray) -> pl.DataFrame:
    """The bouts of walking in an unbroken signal. Other rhythmic movement can pass for walking.

    Parameters
    ----------
    size_m_s2 : ndarray, shape (sizes,)
        As `sizes` gives it.

    Returns
    -------
    DataFrame
        An interval table, in seconds from the start of the signal.

    Notes
    -----
    1. Take the moving mean over 4 s from the size of the acceleration.
    2. Over the same 4 s, find its variance, and its largest autocovariance at a lag of one step or stride.
    3. A moment is rhythmic if the SD is over `LEAST_SD_M_S2`, and that covariance over `LEAST_REPEAT` of the variance.
    4. A bout is a run of rhythmic moments that lasts `LEAST_BOUT_S` or more.

    References
    ----------
    ambulo's own design: it needs no training, no known mounting and no gyroscope.
    """
    chunks = []
    for start in range(0, len(size_m_s2), CHUNK):
        before = min(start, MARGIN)
        chunks.append(_rhythmic(size_m_s2[start - before : start + CHUNK + MARGIN])[before : before + CHUNK])
    found_s = runs(np.concatenate(chunks)[:: SIZE_RATE_HZ // GRID_HZ]) / GRID_HZ
    return as_table(found_s[durations(found_s) >= LEAST_BOUT_S])


def _moving_mean(values: np.ndarray) -> np.ndarray:
    total = np.cumsum(np.pad(values, (WINDOW // 2 + 1, WINDOW // 2 - 1), "edge"), dtype=float)
    return (total[WINDOW:] - total[:-WINDOW]) / WINDOW


def _rhythmic(size: np.ndarray) -> np.ndarray:
    swing = size - _moving_mean(size)
    variance, padded = _moving_mean(swing**2), np.pad(swing, max(LAGS))
    shifted = ((padded[max(LAGS) - lag // 2 :], padded[max(LAGS) + lag - lag // 2 :]) for lag in LAGS)
    repeat = np.max([_moving_mean(before[: len(size)] * after[: len(size)]) for before, after in shifted], axis=0)
    return (variance > LEAST_SD_M_S2**2) & (repeat > LEAST_REPEAT * variance)
