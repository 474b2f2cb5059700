"""Parquet files, with the column names of any table."""

from collections.abc import Iterator

import polars as pl

from ambulo.errors import InputError
from ambulo.io.columns import recognise, renamed
from ambulo.io.formats.table import from_frames
from ambulo.io.raw import BLOCK_ROWS, Raw
from ambulo.io.text import MAX_COLUMNS, TextFile
from ambulo.study import ReadOptions

NAME = "Parquet"


def recognises(file: TextFile) -> bool:
    return file.path.suffix.lower() in (".parquet", ".pq")


def parse(file: TextFile, options: ReadOptions) -> Iterator[Raw]:
    table = pl.scan_parquet(file.path.absolute(), glob=False, hive_partitioning=False)
    first = table.head(BLOCK_ROWS).collect(engine="in-memory")
    if first.width > MAX_COLUMNS:
        raise InputError(f"it has more than the limit of {MAX_COLUMNS} columns.")
    return from_frames(_frames(table, first), recognise(renamed(first.columns, options.columns)))


def _frames(table: pl.LazyFrame, frame: pl.DataFrame) -> Iterator[pl.DataFrame]:
    rows = 0
    while frame.height:
        frame.columns = [str(position) for position in range(frame.width)]
        yield frame
        rows += frame.height
        if frame.height < BLOCK_ROWS:
            return
        frame = table.slice(rows, BLOCK_ROWS).collect(engine="in-memory")
