"""Parquet files, with the column names of any table."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

import polars as pl

from ambulo.core.errors import InputError
from ambulo.core.study import ReadOptions
from ambulo.io.raw import BLOCK_ROWS, MAX_SAMPLES, Raw
from ambulo.io.tabular.columns import named_by_file, recognise, renamed
from ambulo.io.tabular.long_tables import HEAD_ROWS, Table, first_cells, sensors_in
from ambulo.io.tabular.text import MAX_COLUMNS, TextFile

NAME = "Parquet"


def recognises(file: TextFile) -> bool:
    """By the suffix."""
    return file.path.suffix.lower() in (".parquet", ".pq")


def sensors(file: TextFile, options: ReadOptions) -> list[Iterator[Raw]]:
    """The blocks of a wide table, or those of each sensor in a long one."""
    table = pl.scan_parquet(file.path.absolute(), glob=False, hive_partitioning=False)
    names = table.collect_schema().names()
    if len(names) > MAX_COLUMNS:
        raise InputError(f"it has more than the limit of {MAX_COLUMNS} columns.")
    names = renamed(names, options.columns)
    columns = recognise(named_by_file(names, file.path.stem))
    head = cache(lambda: table.head(HEAD_ROWS).collect())
    return sensors_in(Table(names, columns, lambda at: first_cells(head()[:, at]), partial(_frames, table)), options)


def _frames(table: pl.LazyFrame, positions: Sequence[int]) -> Iterator[pl.DataFrame]:
    table = table.select(pl.nth(positions))
    for start in range(0, MAX_SAMPLES, BLOCK_ROWS):
        frame = table.slice(start, BLOCK_ROWS).collect(engine="in-memory")
        frame.columns = list(map(str, positions))
        if start == 0 and frame.height == BLOCK_ROWS and table.select(pl.len()).collect().item() >= MAX_SAMPLES:
            raise InputError(f"it has more than the limit of {MAX_SAMPLES} rows. Split it.")
        if frame.height:
            yield frame
        if frame.height < BLOCK_ROWS:
            return
