"""A measure is declared once. Its column, its pooling over any group of recordings and its definition follow."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from ambulo.core.tables import Column, without_nan

ENTRY = "entry"
"""In a table of many recordings, the column with each row's place among the study's entries."""


@dataclass(frozen=True, eq=False)
class Pooling:
    """How the rows of one or more recordings become one value.

    Attributes
    ----------
    table : str
        The name of the table whose rows are pooled.
    value : polars.Expr
        An aggregation. A recording with no rows counts as one row of nulls: use `count()` of a column, not `len()`.
    words : str
        The same, for the column dictionary.
    """

    table: str
    value: pl.Expr
    words: str


@dataclass(frozen=True)
class Measure(Column):
    """A column of the summaries that is pooled from a job's tables."""

    pooling: Pooling = field(kw_only=True)

    @classmethod
    def of(cls, column: Column, pooling: Pooling) -> "Measure":
        """Declare a measure: what it is, and how it is pooled."""
        return cls(**vars(column), pooling=pooling)


def total(table: str, column: str) -> Pooling:
    """The sum of a column."""
    return Pooling(table, pl.col(column).sum(), "total")


def mean(table: str, column: str) -> Pooling:
    """The mean over all rows, so a recording weighs as much as it has rows."""
    return Pooling(table, pl.col(column).mean(), f"mean over all {table}")


def median(table: str, column: str) -> Pooling:
    """The median over all rows."""
    return Pooling(table, pl.col(column).median(), f"median over all {table}")


def largest(table: str, column: str) -> Pooling:
    """The largest value in any row."""
    return Pooling(table, pl.col(column).max(), f"largest of all {table}")


def ratio(table: str, part: str, whole: str, scale: float = 1) -> Pooling:
    """One column's sum over another's, times `scale`. It is empty where the second is 0."""
    value = pl.when(pl.col(whole).sum() > 0).then(scale * pl.col(part).sum() / pl.col(whole).sum())
    return Pooling(table, value, "ratio of totals")


def stack(recordings: Mapping[int, Mapping[str, pl.DataFrame]]) -> dict[str, pl.DataFrame]:
    """Join the recordings' tables of each name into one, with each recording's number in `ENTRY` and no NaN."""
    stacked = {}
    for name in dict.fromkeys(name for tables in recordings.values() for name in tables):
        parts = {number: tables[name] for number, tables in recordings.items() if name in tables}
        table = without_nan(pl.concat(parts.values(), how="vertical_relaxed", rechunk=True))
        if len(parts) == 1:  # It is left in its pieces, and a column in one piece would have it all copied.
            stacked[name] = table.with_columns(pl.lit(min(parts), pl.Int64).alias(ENTRY))
        else:
            numbers = np.repeat(list(parts), [part.height for part in parts.values()])
            stacked[name] = table.hstack([pl.Series(ENTRY, numbers, pl.Int64)])
    return stacked


def pool(
    measures: Iterable[Measure], tables: Mapping[str, pl.DataFrame], groups: Sequence[Sequence[int]]
) -> pl.DataFrame:
    """The measures of each group of recordings: of one, of an occasion, or of one side of a comparison.

    Parameters
    ----------
    measures : iterable of Measure
    tables : mapping of str to DataFrame
        As `stack` gives them.
    groups : sequence of sequence of int
        The numbers of each group's recordings. Groups may overlap.

    Returns
    -------
    DataFrame
        A row for each group, and a column for each measure. A group with no recording has no value, not 0.
    """
    measures = list(measures)
    # A lone recording is also its occasion, and a week's rows are too many to pool twice.
    distinct = {group: place for place, group in enumerate(dict.fromkeys(map(tuple, groups)))}
    places = [(place, number) for group, place in distinct.items() for number in group]
    members = pl.LazyFrame(places, {"_group": pl.Int64, ENTRY: pl.Int64}, orient="row")
    pooled = pl.LazyFrame({"_group": [distinct[tuple(group)] for group in groups]}, {"_group": pl.Int64})
    for name in dict.fromkeys(measure.pooling.table for measure in measures):
        rows = members.join(tables[name].lazy(), ENTRY, "left", maintain_order="left_right")
        values = {measure.name: measure.pooling.value for measure in measures if measure.pooling.table == name}
        pooled = pooled.join(rows.group_by("_group").agg(**values), "_group", "left", maintain_order="left")
    typed = pooled.select(pl.col(measure.name).cast(measure.polars_type) for measure in measures)
    # Unlike the streaming engine, this one sums in the same order on every run.
    return typed.fill_nan(None).collect(engine="in-memory")
