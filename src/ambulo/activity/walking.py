"""Finds walking in one accelerometer, however it is turned."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ambulo.activity.motion import Motion
from ambulo.core.intervals import as_table, durations, merged, runs

SAMPLES_PER_SIZE, SIZE_RATE_HZ = 8, 8
GRID_HZ = 4
"""Bouts start and end on quarter seconds."""
WINDOW, LAGS = 32, range(3, 15)
"""In sizes: 4 s are judged, for a repeat after 0.4 to 1.75 s."""
LEAST_SD_M_S2, LEAST_REPEAT, LEAST_BOUT_S = 0.2, 0.4, 2.0
CHUNK, MARGIN = 1 << 17, 4 * WINDOW


def find_walking(motions: Sequence[Motion]) -> np.ndarray:
    """When the person walks, with generous edges: sorted, disjoint bounds in seconds, of shape (stretches, 2)."""
    found = [np.empty((0, 2))]
    for motion in [own for own in motions if own.segment != "wrist"] or motions:
        values = next(own for own in (motion.acc_m_s2, motion.gyr_rad_s, motion.freeacc_m_s2) if own is not None)
        edges = np.arange(0, len(motion), motion.rate_hz / SIZE_RATE_HZ).astype(int)
        size = np.add.reduceat(np.linalg.norm(values, axis=1), edges) / np.diff(np.r_[edges, len(motion)])
        own_s = runs(_rhythmic(size)) / SIZE_RATE_HZ + motion.start_s
        found.append((own_s[durations(own_s) >= 1] + [-1, 1]).clip(motion.start_s, motion.end_s))
    found_s = np.concatenate(found)
    return merged(found_s[found_s[:, 0].argsort()])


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
