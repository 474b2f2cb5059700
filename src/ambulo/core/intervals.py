"""Half-open intervals, as arrays of start and end."""

import numpy as np


def runs(flags: np.ndarray) -> np.ndarray:
    """The start and end of each run of true values."""
    padded = np.zeros(len(flags) + 2, bool)
    padded[1:-1] = flags
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2)


def stretches(time_s: np.ndarray, gap_s: float) -> np.ndarray:
    """The start and end row of each run of times with no step longer than `gap_s`."""
    if not len(time_s):
        return np.empty((0, 2), int)
    edges = np.r_[0, np.flatnonzero(np.diff(time_s) > gap_s + 1e-9) + 1, len(time_s)]
    return np.column_stack([edges[:-1], edges[1:]])


def merged(intervals: np.ndarray, gap: float) -> np.ndarray:
    """Joins sorted intervals that are no more than `gap` apart."""
    if not len(intervals):
        return intervals
    reached = np.maximum.accumulate(intervals[:, 1])
    apart = intervals[1:, 0] - reached[:-1] > gap
    return np.column_stack([intervals[np.r_[True, apart], 0], reached[np.r_[apart, True]]])


def count_in(flags: np.ndarray, intervals: np.ndarray) -> np.ndarray:
    """How many flags are true in each interval of rows."""
    total = np.r_[0, np.cumsum(flags)]
    return total[intervals[:, 1]] - total[intervals[:, 0]]


def covered(points: np.ndarray, intervals: np.ndarray) -> np.ndarray:
    """Whether each point lies in one of the sorted, disjoint intervals."""
    return np.searchsorted(intervals.ravel(), points, side="right") % 2 == 1


def inside(intervals: np.ndarray, rows: int) -> np.ndarray:
    """A flag for each row that lies in one of the sorted, disjoint intervals."""
    lengths = np.diff(np.r_[0, intervals.ravel(), rows])
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)
