"""A delimited table or workbook with a header, and the steps that all tabular formats share."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, zip_longest

import polars as pl

from ambulo.core.errors import InputError
from ambulo.core.recording import FORCES, KINDS
from ambulo.core.study import ReadOptions
from ambulo.io.raw import UNNAMED, Raw
from ambulo.io.standard.units import spelled_unit
from ambulo.io.tabular.columns import (
    NO_SIGNAL,
    TIME_UNITS,
    Columns,
    bare_axis,
    named_by_file,
    plain,
    recognise,
    renamed,
    signal_named,
    time_named,
)
from ambulo.io.tabular.frames import from_frames
from ambulo.io.tabular.long_tables import Table, sensors_in
from ambulo.io.tabular.numbers import MISSING
from ambulo.io.tabular.text import Layout, TextFile, split

NAME = "table"
MAX_ROWS_ABOVE = 8
UNNAMED_CHANNELS = {f"{UNNAMED}_{kind}" for kind in KINDS}


def recognises(file: TextFile) -> bool:
    """Always: this format is the last to be tried."""
    return True


def sensors(file: TextFile, options: ReadOptions) -> list[Iterator[Raw]]:
    """The blocks of a wide table, or those of each sensor in a long one. The header may take several rows."""
    layout = with_units_row(file, _with_rows_above(file, find_signal_header(file, options)))
    return sensors_in_text(file, layout, options)


def sensors_in_text(file: TextFile, layout: Layout, options: ReadOptions) -> list[Iterator[Raw]]:
    """`sensors`, for a text whose column names are settled."""
    columns = recognise(named_by_file(layout.names, file.unpacked.stem))
    dtypes = _dtypes_of(file, layout, columns)
    head = [split(line, layout.separator) for line in file.lines[layout.first_line : -1]]

    def frames(positions: Sequence[int]) -> Iterator[pl.DataFrame]:
        return file.blocks(layout, {position: dtypes.get(position, pl.String) for position in positions})

    table = Table(layout.names, columns, lambda at: [row[at] for row in head if at < len(row)], frames)
    return [(replace(raw, notes=layout.notes) for raw in raws) for raws in sensors_in(table, options)]


def _with_rows_above(file: TextFile, layout: Layout) -> Layout:
    """Moves sensors and kinds from the rows above the header into the names. A merged cell is saved in its first."""
    at = [position for position, name in enumerate(layout.names) if signal_named(name)]

    def signals(names: list[str]) -> set[tuple[str, str]]:
        return {signal[:2] for signal in map(signal_named, names) if signal}

    names, repeated = layout.names, len(signals(layout.names)) < len(at)
    if not at or (not repeated and not all(bare_axis(names[position]) for position in at)):
        return layout
    for line in reversed(file.lines[: layout.first_line - 1][-MAX_ROWS_ABOVE:]):
        cells = [*split(line, layout.separator), *[""] * len(names)]
        above = filled_from_left(cells)
        tops = [above[position] for position in at]
        # A title may name the wearer, so a row counts only if it names kinds, or tells sets of three axes apart.
        of_kinds = {channel for channel, _ in signals([_under(top, "x", "") for top in tops])} & UNNAMED_CHANNELS
        if any(tops) and tops[::3] == tops[1::3] == tops[2::3] and (of_kinds or len(set(tops)) > 1):
            names = [
                _under(above[n], name, "acc_") if n in at else name or (cells[n] if time_named(cells[n]) else "")
                for n, name in enumerate(names)
            ]
            if len(signals(names)) == len(at):
                layout.names = names
                break
    return layout


def filled_from_left(cells: list[str]) -> list[str]:
    """A row in which a name is written just once, above the first of its columns, with that name above each."""
    return list(accumulate(cells, _or_left))


def _or_left(left: str, cell: str) -> str:
    return cell or left


def _under(top: str, name: str, default_kind: str) -> str:
    """A column's name with the cell above it, which holds a sensor or a kind, and perhaps a unit."""
    words, unit = re.split(r"(?=[(\[]|$)", top, maxsplit=1)
    unit = unit if spelled_unit(unit) and not name.endswith((")", "]")) else ""
    joined = f"{words.strip()}_{name} {unit}".strip("_ ")
    if signal_named(joined) or not bare_axis(name):
        return joined
    return f"{words.strip()}_{default_kind}{name} {unit}".strip("_ ")


def with_units_row(file: TextFile, layout: Layout) -> Layout:
    """Moves a row of units below the header into the names, or one that names just the column of times."""
    filled = [n for n, line in enumerate(file.lines) if n >= layout.first_line and any(map(str.isalnum, line))]
    below = split(file.lines[filled[0]], layout.separator) if filled else []
    if below and not any(below[1:]) and time_named(below[0]):  # pandas names the index below a header of two rows.
        layout.names, layout.first_line = [below[0], *layout.names[1:]], filled[0] + 1
    elif any(spelled_unit(cell) or cell.strip("[]()") in TIME_UNITS for cell in below):
        units = [re.sub(r"[][()]", "", unit) for unit in below[: len(layout.names)]]
        layout.names = [
            f"{name} ({unit})" if unit not in MISSING and not name.endswith((")", "]")) else name
            for name, unit in zip_longest(layout.names, units, fillvalue="")
        ]
        layout.first_line = filled[0] + 1
    return layout


def find_signal_header(file: TextFile, options: ReadOptions) -> Layout:
    """The row that names signals or forces, with the user's `--columns` applied. Raises InputError if there is none."""

    def signals(cells: list[str]) -> int:
        names = renamed(cells, options.columns)
        count = sum(signal_named(name) is not None for name in names)
        return count if count > 1 else sum(plain(name) in FORCES for name in names)

    layout = file.find_header(signals)
    if layout is None:
        raise InputError(NO_SIGNAL)
    layout.names = renamed(layout.names, options.columns)
    return layout


def from_text(file: TextFile, layout: Layout, columns: Columns, rate_hz: float | None = None) -> Iterator[Raw]:
    """The blocks of a text whose columns are known and share one clock. Just those columns are parsed."""
    for raw in from_frames(file.blocks(layout, _dtypes_of(file, layout, columns)), columns, rate_hz):
        raw.notes = layout.notes
        yield raw


def _dtypes_of(file: TextFile, layout: Layout, columns: Columns) -> dict[int, type[pl.DataType]]:
    dtypes: dict[int, type[pl.DataType]] = {p: pl.Float32 for axes in columns.channels.values() for p in axes}
    if columns.time is not None:
        rows = (split(line, layout.separator) for line in file.lines[layout.first_line :])
        stamp = next((cells[columns.time] for cells in rows if any(cells[columns.time : columns.time + 1])), "")
        # Nanoseconds since 1970 have more digits than a float keeps, but lose under a microsecond by it.
        dtypes[columns.time] = pl.String if re.search(r":|sec$", stamp) else pl.Float64
    return dtypes
