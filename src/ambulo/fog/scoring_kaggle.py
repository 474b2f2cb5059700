"""Reads a submission to Kaggle's freezing competition as decisions."""

from pathlib import Path

import polars as pl

from ambulo.core.errors import InputError
from ambulo.core.study import Study
from ambulo.workflow import submission

KINDS = ("starthesitation", "turn", "walking")
_ID = "subject"
"""What a column `Id` is read as. Here it holds a recording's name and a sample's number, as in 003f117e14_0."""


def is_kaggle(table: pl.DataFrame) -> bool:
    """Whether it has a submission's columns, and no times of its own."""
    return {_ID, *KINDS} <= set(table.columns) and not {"time_s", "start_s"} & set(table.columns)


def from_kaggle(table: pl.DataFrame, study: Study, path: Path) -> pl.DataFrame:
    """With `recording`, `time_s`, and as `p_fog` the chances of the three kinds of freeze together, at most 1."""
    submission.check_probabilities(table, *KINDS)
    parts = table[_ID].str.extract_groups(r"^(?<recording>.+)_(?<sample>\d+)$").struct.unnest()
    if parts["sample"].has_nulls():
        raise InputError("in Kaggle's layout, each Id needs a recording and a sample's number, as in 003f117e14_0.")
    p_fog = pl.sum_horizontal(KINDS, ignore_nulls=False).clip(0, 1)
    table = table.with_columns(parts["recording"], parts["sample"].cast(pl.Float64), p_fog=p_fog).drop(_ID, *KINDS)
    clocks = submission.clocks_of(study.entries)
    table = submission.with_recordings(table, study, path).filter(pl.col("recording").is_in(list(clocks)))
    rows = [(name, own.start_s, (own.end_s - own.start_s) / max(own.samples - 1, 1)) for name, own in clocks.items()]
    grids = pl.DataFrame(rows, {"recording": str, "first_s": float, "step_s": float}, orient="row")
    timed = table.join(grids, "recording").with_columns(time_s=pl.col("first_s") + pl.col("sample") * pl.col("step_s"))
    if not timed["time_s"].is_finite().all():
        raise InputError("the study takes just a stretch of some files, so sample numbers do not do. Give time_s.")
    return timed.drop("sample", "first_s", "step_s")
