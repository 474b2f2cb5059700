"""Each operation on intervals, against the same operation on a set of points."""

from itertools import pairwise

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from ambulo.core import intervals as iv

POINTS = np.arange(-12, 13)
edges = st.integers(-10, 10)
any_intervals = st.lists(st.lists(edges, min_size=2, max_size=2).map(sorted), max_size=6).map(
    lambda pairs: np.array(pairs, int).reshape(-1, 2)
)
# Edges may repeat, so some intervals touch and some are empty.
disjoint = any_intervals.map(lambda spans: np.sort(spans.ravel()).reshape(-1, 2))


def points_of(spans):
    return {point for start, end in iv.bounds(spans) for point in POINTS if start <= point < end}


@given(st.lists(st.booleans(), max_size=30), any_intervals)
def test_runs_describe_their_flags(flags, windows):
    flags = np.array(flags, bool)
    found, windows = iv.runs(flags), windows.clip(0, len(flags))
    assert (iv.inside(found, len(flags)) == flags).all()
    assert (np.diff(found.ravel()) > 0).all()
    assert list(iv.count_in(flags, windows)) == [flags[start:end].sum() for start, end in windows]


@given(st.sets(edges), st.integers(1, 3))
def test_stretches_part_a_clock_at_its_gaps(times, gap):
    time_s = np.array(sorted(times), float)
    parts = [time_s[start:end] for start, end in iv.stretches(time_s, gap)]
    assert [time for part in parts for time in part] == list(time_s)
    assert all((np.diff(part) <= gap).all() for part in parts)
    assert all(later[0] - earlier[-1] > gap for earlier, later in pairwise(parts))


@given(disjoint)
def test_covered_points_and_total_duration(spans):
    for form in (spans, iv.as_table(spans), [iv.Interval(*span) for span in spans]):
        assert set(POINTS[iv.covered(POINTS, form)]) == points_of(spans)
        assert iv.total_duration(form) == len(points_of(spans))


@given(any_intervals, st.integers(0, 3))
def test_merging_fills_just_the_short_gaps(spans, gap):
    spans = np.unique(spans[iv.durations(spans) > 0], axis=0)
    held, joined = points_of(spans), iv.merged(spans, gap)
    assert points_of(joined) == {p for a in held for b in held if b - a <= gap + 1 for p in range(a, b + 1)}
    assert (joined[1:, 0] - joined[:-1, 1] > gap).all()
    assert iv.merged(iv.as_table(spans), gap).equals(iv.as_table(joined))


@given(any_intervals, disjoint)
def test_each_row_is_cut_by_the_others_and_keeps_its_columns(spans, others):
    table, own = iv.as_table(spans, row=np.arange(len(spans))), [points_of(span[None]) for span in spans]
    assert list(iv.overlap(table, others)) == [len(points & points_of(others)) for points in own]
    for cut, expected in ((iv.intersect, set.intersection), (iv.subtract, set.difference)):
        pieces, as_array = cut(table, iv.as_table(others)), cut(spans, others)
        assert pieces.schema == table.schema and as_array.dtype == spans.dtype
        assert np.array_equal(iv.bounds(pieces), as_array) and (iv.durations(pieces) > 0).all()
        for row, points in enumerate(own):
            kept = pieces.filter(pl.col("row") == row)
            assert points_of(kept) == expected(points, points_of(others))
            assert iv.total_duration(kept) == len(points_of(kept))
