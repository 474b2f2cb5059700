"""Half-open intervals: episodes, bouts, turns, gaps and labels, and the one set of operations on them.

Intervals come in two forms, and an operation gives back the form that it was given.

- An *interval table* is a Polars frame with `start_s`, `end_s` and any further columns. Results travel so.
- *Bounds* are an array of shape (intervals, 2), in seconds or in sample numbers. Loops over blocks use these.

`as_table` and `bounds` go from one to the other. An interval holds its start and not its end, so two that touch are
disjoint.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, TypeVar

import numpy as np

if TYPE_CHECKING:
    import polars as pl


class Interval(NamedTuple):
    """One stretch of time, from `start_s` up to, but without, `end_s`."""

    start_s: float
    end_s: float


Intervals: TypeAlias = "np.ndarray | pl.DataFrame | Sequence[Interval]"
Form = TypeVar("Form", np.ndarray, "pl.DataFrame")


def bounds(intervals: Intervals) -> np.ndarray:
    """The start and end of each interval, as an array of shape (intervals, 2). An array is not copied."""
    if isinstance(intervals, np.ndarray):
        return intervals
    if isinstance(intervals, Sequence):
        return np.array(intervals, float).reshape(-1, 2)
    return np.column_stack([intervals.get_column(name).to_numpy() for name in ("start_s", "end_s")])


def as_table(intervals_s: Intervals, **columns: "np.ndarray | pl.Series") -> "pl.DataFrame":
    """An interval table from bounds in seconds, and any further `columns` with one value for each interval."""
    import polars as pl

    start_s, end_s = bounds(intervals_s).T.astype(float)
    return pl.DataFrame({"start_s": start_s, "end_s": end_s, **columns})


def runs(flags: np.ndarray) -> np.ndarray:
    """The runs of true values. `inside` is the way back.

    Parameters
    ----------
    flags : ndarray of bool, shape (rows,)

    Returns
    -------
    ndarray of int, shape (runs, 2)
        The first row of each run, and the row after its last.
    """
    padded = np.zeros(len(flags) + 2, bool)
    padded[1:-1] = flags
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2)


def inside(intervals: np.ndarray, rows: int) -> np.ndarray:
    """A flag for each row that lies in an interval.

    Parameters
    ----------
    intervals : ndarray of int, shape (intervals, 2)
        In row numbers from 0 to `rows`, sorted and disjoint.

    Returns
    -------
    ndarray of bool, shape (rows,)
    """
    lengths = np.diff(np.concatenate([[0], intervals.ravel(), [rows]]))
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)


def count_in(flags: np.ndarray, intervals: np.ndarray) -> np.ndarray:
    """How many flags are true in each interval.

    Parameters
    ----------
    flags : ndarray of bool, shape (rows,)
    intervals : ndarray of int, shape (intervals, 2)
        In row numbers. They may overlap.

    Returns
    -------
    ndarray of int, shape (intervals,)
    """
    total = np.concatenate([[0], np.cumsum(flags)])
    return total[intervals[:, 1]] - total[intervals[:, 0]]


def stretches(time_s: np.ndarray, gap_s: float) -> np.ndarray:
    """The runs of a clock with no step longer than `gap_s`.

    Parameters
    ----------
    time_s : ndarray, shape (rows,)
        Rising.

    Returns
    -------
    ndarray of int, shape (stretches, 2)
        In row numbers. Every row lies in one.
    """
    if not len(time_s):
        return np.empty((0, 2), int)
    edges = np.concatenate([[0], np.flatnonzero(np.diff(time_s) > gap_s + 1e-9) + 1, [len(time_s)]])
    return np.column_stack([edges[:-1], edges[1:]])


def gaps(time_s: np.ndarray, gap_s: float) -> np.ndarray:
    """The last time before, and the first time after, each step that is longer than `gap_s`: shape (gaps, 2).

    Parameters
    ----------
    time_s : ndarray, shape (samples,)
    """
    starts = range(0, len(time_s) + 1, step := 1 << 18)  # A week's steps at once would take half a gigabyte.
    before = np.concatenate([at + np.flatnonzero(np.diff(time_s[at : at + step + 1]) > gap_s) for at in starts])
    return np.column_stack([time_s[before], time_s[before + 1]])


def covered(points: np.ndarray, intervals: Intervals) -> np.ndarray:
    """Whether each point lies in an interval.

    Parameters
    ----------
    points : ndarray, shape (points,)
        In the unit of the intervals.
    intervals : interval table or bounds
        Sorted and disjoint.

    Returns
    -------
    ndarray of bool, shape (points,)
    """
    return np.searchsorted(bounds(intervals).ravel(), points, side="right") % 2 == 1


def merged(intervals: Form, gap: float = 0) -> Form:
    """Join intervals, sorted by their start, that overlap or are no more than `gap` apart.

    A table loses its further columns, since only their owner knows how to pool them.
    """
    spans = bounds(intervals)
    if len(spans):
        reached = np.maximum.accumulate(spans[:, 1])
        apart = np.concatenate([[True], spans[1:, 0] - reached[:-1] > gap, [True]])
        spans = np.column_stack([spans[apart[:-1], 0], reached[apart[1:]]])
    return spans if isinstance(intervals, np.ndarray) else as_table(spans)


def _common_pieces(spans: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The bounds of each piece that a span shares with one of the sorted, disjoint others, and the row of that span."""
    if not len(spans) or not len(others):
        return np.empty((0, 2), np.result_type(spans, others)), np.empty(0, int)
    first = np.searchsorted(others[:, 1], spans[:, 0], side="right")
    counts = (np.searchsorted(others[:, 0], spans[:, 1]) - first).clip(0)
    rows = np.repeat(np.arange(len(spans)), counts)
    nth_of_row = np.arange(len(rows)) - np.searchsorted(rows, rows)
    own, met = spans.take(rows, axis=0), others.take(first[rows] + nth_of_row, axis=0)
    starts, ends = np.maximum(own[:, 0], met[:, 0]), np.minimum(own[:, 1], met[:, 1])
    return np.column_stack([starts, ends])[starts < ends], rows[starts < ends]


def intersect(intervals: Form, others: Intervals) -> Form:
    """The pieces of the intervals that lie in the sorted, disjoint `others`. Each keeps its row's further columns."""
    pieces, rows = _common_pieces(bounds(intervals), bounds(others))
    return pieces if isinstance(intervals, np.ndarray) else intervals[rows].with_columns(as_table(pieces))


def subtract(intervals: Form, others: Intervals) -> Form:
    """The pieces of the intervals that lie outside the sorted, disjoint `others`. Each keeps its further columns."""
    edges = bounds(others).ravel()
    reach = np.r_[0, edges, bounds(intervals).ravel()]
    return intersect(intervals, np.r_[reach.min(), edges, reach.max()].reshape(-1, 2))


def overlap(intervals: Intervals, others: Intervals) -> np.ndarray:
    """How much of each interval lies in the sorted, disjoint `others`: shape (intervals,), in their unit."""
    pieces, rows = _common_pieces(bounds(intervals), bounds(others))
    return np.bincount(rows, durations(pieces), minlength=len(intervals))


def durations(intervals: Intervals) -> np.ndarray:
    """The length of each interval: shape (intervals,), in their unit."""
    starts, ends = bounds(intervals).T
    return ends - starts


def total_duration(intervals: Intervals) -> float:
    """The sum of their lengths. Time that two share counts twice: `merged` first where they may overlap."""
    return float(durations(intervals).sum())
