"""Parquet files, with the column names of any table."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import IO

import polars as pl

from ambulo.core.errors import InputError
from ambulo.core.study import ReadOptions
from ambulo.core.tables import Cell
from ambulo.io.packed import is_packed, seekable
from ambulo.io.raw import BLOCK_ROWS, MAX_SAMPLES, Raw
from ambulo.io.tabular.columns import named_by_file, recognise, renamed
from ambulo.io.tabular.long_tables import HEAD_ROWS, Table, first_cells, sensors_in
from ambulo.io.tabular.text import MAX_COLUMNS, TextFile

NAME = "Parquet"
MAX_WHOLE_BYTES = 1 << 25
"""Polars holds a whole row group, which may be the whole file. Larger files are worth the import of pyarrow."""
BUFFER_BYTES = 1 << 16
PARTS = 4
"""Units and the clock are judged on a whole first block. Later ones come in parts, which take far less memory."""


def recognises(file: TextFile) -> bool:
    """By the suffix."""
    return file.suffix in (".parquet", ".pq")


@contextmanager
def scanned(path: Path) -> Iterator[pl.LazyFrame]:
    """The file as a lazy table. That of a packed file serves only inside the `with`."""
    with seekable(path) as file:
        yield _scan(path, file)


def _scan(path: Path, unpacked: IO[bytes] | bytes) -> pl.LazyFrame:
    return pl.scan_parquet(unpacked if is_packed(path) else path.absolute(), glob=False, hive_partitioning=False)


def sensors(file: TextFile, options: ReadOptions) -> list[Iterator[Raw]]:
    """The blocks of a wide table, or those of each sensor in a long one."""
    with seekable(file.path) as opened:
        small = os.fstat(opened.fileno()).st_size <= MAX_WHOLE_BYTES
        table = _scan(file.path, opened.read() if small and is_packed(file.path) else opened)
        names, rows = table.collect_schema().names(), table.select(pl.len()).collect().item()
    if len(names) > MAX_COLUMNS:
        raise InputError(f"it has more than the limit of {MAX_COLUMNS} columns.")
    names = renamed(names, options.columns)
    columns = recognise(named_by_file(names, file.unpacked.stem))
    if rows >= MAX_SAMPLES:
        raise InputError(f"it has more than the limit of {MAX_SAMPLES} rows. Split it.")
    read = partial(_sliced, table) if small else partial(_streamed, file.path)
    head = cache(lambda: next(read(range(len(names)), HEAD_ROWS), None))

    def first(position: int) -> list[Cell]:
        return [] if (frame := head()) is None else first_cells(frame[:, position])

    return sensors_in(Table(names, columns, first, lambda positions: read(positions, BLOCK_ROWS)), options)


def _sliced(table: pl.LazyFrame, positions: Sequence[int], rows: int) -> Iterator[pl.DataFrame]:
    table = table.select(pl.nth(positions))
    for start in range(0, MAX_SAMPLES, rows):
        frame = table.slice(start, rows).collect(engine="in-memory")
        frame.columns = list(map(str, positions))
        if frame.height:
            yield frame
        if frame.height < rows:
            return


def _streamed(path: Path, positions: Sequence[int], rows: int) -> Iterator[pl.DataFrame]:
    """A page at a time, however the writer grouped the rows."""
    import pyarrow
    from pyarrow import parquet

    try:
        with seekable(path) as opened:
            file = parquet.ParquetFile(opened, buffer_size=BUFFER_BYTES, pre_buffer=False)
            in_file = file.schema_arrow.names
            names = [in_file[position] for position in positions]
            batches = file.iter_batches(-(-rows // PARTS), columns=names, use_threads=False)
            frames = (pl.DataFrame(batch.select(names).rename_columns(list(map(str, positions)))) for batch in batches)
            if first := list(islice(frames, PARTS)):
                yield pl.concat(first)
                first.clear()
            yield from frames
    except pyarrow.ArrowException as error:
        raise OSError(str(error)) from error
    finally:
        pyarrow.default_memory_pool().release_unused()
