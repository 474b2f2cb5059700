"""Parquet files, with the column names of any table."""

from collections.abc import Iterator

import polars as pl

from ambulo.errors import InputError
from ambulo.io.columns import recognise, renamed
from ambulo.io.formats.table import from_frames
from ambulo.io.raw import BLOCK_ROWS, MAX_SAMPLES, Raw
from ambulo.io.text import MAX_COLUMNS, TextFile
from ambulo.study import ReadOptions

NAME = "Parquet"


def recognises(file: TextFile) -> bool:
    return file.path.suffix.lower() in (".parquet", ".pq")


def parse(file: TextFile, options: ReadOptions) -> Iterator[Raw]:
    table = pl.scan_parquet(file.path.absolute(), glob=False, hive_partitioning=False)
    names = table.collect_schema().names()
    if len(names) > MAX_COLUMNS:
        raise InputError(f"it has more than the limit of {MAX_COLUMNS} columns.")
    columns = recognise(renamed(names, options.columns))
    used = [at for at in (columns.time, *(p for axes in columns.channels.values() for p in axes)) if at is not None]
    return from_frames(_frames(table.select(pl.nth(used)), used), columns)


def _frames(table: pl.LazyFrame, positions: list[int]) -> Iterator[pl.DataFrame]:
    for start in range(0, MAX_SAMPLES, BLOCK_ROWS):
        frame = table.slice(start, BLOCK_ROWS).collect(engine="in-memory")
        frame.columns = list(map(str, positions))
        if start == 0 and frame.height == BLOCK_ROWS and table.select(pl.len()).collect().item() >= MAX_SAMPLES:
            raise InputError(f"it has more than the limit of {MAX_SAMPLES} rows. Split it.")
        if frame.height:
            yield frame
        if frame.height < BLOCK_ROWS:
            return
