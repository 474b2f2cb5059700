"""Reads a table of predictions that another tool made, from a file or a data frame."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import polars as pl

from ambulo.core.errors import InputError
from ambulo.io.file_errors import naming_file
from ambulo.io.formats import parquet
from ambulo.io.memory_tables import columns_of
from ambulo.io.metadata.sheets import ALIASES, as_typed, is_missing, our_names
from ambulo.io.metadata.spelling import unify
from ambulo.io.tabular.numbers import decimal_marks, to_numbers
from ambulo.io.tabular.text import TextFile

if TYPE_CHECKING:
    import pandas as pd

TableLike: TypeAlias = "Path | str | pl.DataFrame | pd.DataFrame"
_ALIASES = {name: ALIASES[name] for name in ("subject", "start_s", "end_s")} | {
    "recording": ("file", *ALIASES["file"]),
    "time_s": ("time", "t", "t_s", "time_sec", "seconds", "timestamp"),
    "predicted": ("prediction", "decision", "y_pred"),
}
_IN_MS = {"time_s": "time_ms", "start_s": "start_ms", "end_s": "end_ms"}
_ORIGIN = ("subject", "visit", "condition", "task", "recording", "method", "repeat", "fold")


class Wanted(NamedTuple):
    """The columns that a job reads, beside those that say whose a row is and what made it.

    Attributes
    ----------
    numbers, words : sequence of str
        A table needs one of them at least.
    needs : str
        What a table must have, in words for one that lacks it.
    """

    numbers: Sequence[str]
    words: Sequence[str]
    needs: str


def is_file(given: object) -> bool:
    """Whether a table is given by its path, and not as a frame."""
    return isinstance(given, str | os.PathLike)


def path_of(given: TableLike) -> Path:
    """What messages call the table: its file, or `predictions` for a frame."""
    return Path(str(given) if is_file(given) else "predictions")


def read_predictions(given: TableLike, wanted: Wanted) -> pl.DataFrame:
    """Those of the wanted columns that the table has, under our names and with times in seconds.

    An empty cell is null, and an empty row is left out. Raises InputError for a table with none of the columns.
    """
    path = path_of(given)
    with naming_file(path):
        if not is_file(given):
            table = _typed(_from_frame(given, wanted), wanted, 2)
        elif path.is_dir():
            raise InputError("it is a folder. Give the table of predictions first, and the study after it.")
        elif parquet.recognises(file := TextFile(path)):
            with parquet.scanned(path) as rows:
                table = _typed(_from_frame(rows.collect(), wanted), wanted, 2)
        else:
            table = pl.concat(_from_text(file, wanted))
    named = (_one_spelling(table[name]) for name in ("method", "repeat", "fold") if name in table.columns)
    return table.with_columns(*named).filter(~pl.all_horizontal(pl.all().is_null()))


def _one_spelling(cells: pl.Series) -> pl.Series:
    words = cells.drop_nulls().unique(maintain_order=True).to_list()
    unify(rows := [{cells.name: word} for word in words], cells.name)
    return cells.replace({word: row[cells.name] for word, row in zip(words, rows)})


def _places(header: Sequence[str], wanted: Wanted) -> dict[str, int]:
    """Where each column that is read lies. Empty if none is the job's own."""
    names = our_names(header, _ALIASES)
    own = [_IN_MS[name] if _IN_MS.get(name) in names and name not in names else name for name in wanted.numbers]
    own = [name for name in (*own, *wanted.words) if name in names]
    return {name: names.index(name) for name in (*_ORIGIN, *own) if own and name in names}


def _checked_places(header: Sequence[str], wanted: Wanted) -> dict[str, int]:
    if not (places := _places(header, wanted)):
        raise InputError(f"it needs a header with {wanted.needs}.")
    names = our_names(header, _ALIASES)
    if twice := next((name for name in places if names.count(name) > 1), None):
        raise InputError(f"it has two columns named {twice}. Remove one.")
    return places


def _from_frame(frame: TableLike, wanted: Wanted) -> dict[str, pl.Series]:
    columns = columns_of(frame)
    return {name: columns[at] for name, at in _checked_places([own.name for own in columns], wanted).items()}


def _from_text(file: TextFile, wanted: Wanted) -> Iterator[pl.DataFrame]:
    # A title may hold a column's name, but hardly two.
    layout = file.find_header(lambda cells: max(len(_places(cells, wanted)) - 1, 0))
    places = _checked_places(layout.names if layout else [], wanted)
    assert layout
    line, first = layout.first_line + 1, min(places.values())
    yield _typed({name: pl.Series(dtype=pl.String) for name in places}, wanted, line)
    for block in file.blocks(layout, dict.fromkeys(places.values(), pl.String)):
        is_row = pl.col(str(first)).str.strip_chars().ne_missing(layout.names[first])  # Joined files repeat headers.
        block = block.select(pl.when(is_row).then(pl.all()).name.keep())
        yield _typed({name: block[str(at)] for name, at in places.items()}, wanted, line)
        line += block.height
    if layout.notes:
        raise InputError("its last line is cut short. Copy or export it again.")


def _typed(columns: Mapping[str, pl.Series], wanted: Wanted, first_line: int) -> pl.DataFrame:
    typed, in_seconds = {}, {ms: name for name, ms in _IN_MS.items()}
    numbers = (cells for name, cells in columns.items() if name in (*wanted.numbers, *in_seconds))
    marks = decimal_marks(cells for cells in numbers if cells.dtype == pl.String)
    for name, cells in columns.items():
        if name in in_seconds:
            typed[in_seconds[name]] = _numbers(cells, name, first_line, marks) / 1000
        else:
            typed[name] = _numbers(cells, name, first_line, marks) if name in wanted.numbers else _words(cells, name)
    return pl.DataFrame(typed)


def _numbers(cells: pl.Series, name: str, first_line: int, marks: str) -> pl.Series:
    if cells.dtype == pl.Duration:
        return cells.dt.total_microseconds() / 1e6
    if cells.dtype.is_temporal():
        raise InputError(f"{name} holds dates or times of day. Give seconds on each recording's own clock.")
    numbers = to_numbers(cells, name, first_line, marks) if cells.dtype == pl.String else cells.cast(pl.Float64)
    if numbers.is_infinite().any():
        raise InputError(f"{name} has an infinite value. Correct or empty it.")
    return numbers.fill_nan(None)


def _words(cells: pl.Series, name: str) -> pl.Series:
    if cells.dtype.is_float():  # As whole numbers come from pandas.
        cells = cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    cells = cells.cast(pl.String)
    words = {cell: as_typed(cell, name) for cell in cells.drop_nulls().unique()}
    kept = {cell: word for cell, word in words.items() if word and (name == "subject" or not is_missing(word, name))}
    return cells.replace_strict(kept, default=None, return_dtype=pl.String)
