"""A delimited table or workbook with a header, and the steps that all tabular formats share."""

import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest

import numpy as np
import polars as pl

from ambulo.errors import InputError
from ambulo.io.columns import NO_SIGNAL, TIME_UNITS, Columns, recognise, renamed, signal_named
from ambulo.io.dates import DateReader
from ambulo.io.numbers import to_numbers
from ambulo.io.raw import Raw
from ambulo.io.text import Layout, TextFile, split
from ambulo.io.units import spelled_unit
from ambulo.recording import SCALARS
from ambulo.study import ReadOptions

NAME = "table"


def recognises(file: TextFile) -> bool:
    return True


def parse(file: TextFile, options: ReadOptions) -> Iterator[Raw]:
    layout = with_units_row(file, find_signal_header(file, options))
    return from_text(file, layout, recognise(layout.names))


def with_units_row(file: TextFile, layout: Layout) -> Layout:
    """Moves a row of units below the header into the names."""
    filled = [n for n, line in enumerate(file.lines) if n >= layout.first_line and any(map(str.isalnum, line))]
    below = split(file.lines[filled[0]], layout.separator) if filled else []
    if any(spelled_unit(cell) or cell.strip("[]()") in TIME_UNITS for cell in below):
        units = [re.sub(r"[][()]", "", unit) for unit in below]
        layout.names = [
            f"{name} ({unit})" if unit else name for name, unit in zip_longest(layout.names, units[: len(layout.names)])
        ]
        layout.first_line = filled[0] + 1
    return layout


def find_signal_header(file: TextFile, options: ReadOptions) -> Layout:
    def signals(cells: list[str]) -> int:
        count = sum(signal_named(name) is not None for name in renamed(cells, options.columns))
        return count if count > 1 else 0

    layout = file.find_header(signals)
    if layout is None:
        raise InputError(NO_SIGNAL)
    layout.names = renamed(layout.names, options.columns)
    return layout


def from_text(file: TextFile, layout: Layout, columns: Columns, rate_hz: float | None = None) -> Iterator[Raw]:
    for raw in from_frames(file.blocks(layout, dtypes_of(file, layout, columns)), columns, rate_hz):
        raw.notes = layout.notes
        yield raw


def dtypes_of(file: TextFile, layout: Layout, columns: Columns) -> dict[int, type[pl.DataType]]:
    dtypes: dict[int, type[pl.DataType]] = {p: pl.Float32 for axes in columns.channels.values() for p in axes}
    if columns.time is not None:
        rows = (split(line, layout.separator) for line in file.lines[layout.first_line :])
        stamp = next((cells[columns.time] for cells in rows if any(cells[columns.time : columns.time + 1])), "")
        # Nanoseconds since 1970 have more digits than a float keeps, but lose under a microsecond by it.
        dtypes[columns.time] = pl.String if re.search(r":|sec$", stamp) else pl.Float64
    return dtypes


def from_frames(frames: Iterable[pl.DataFrame], columns: Columns, rate_hz: float | None = None) -> Iterator[Raw]:
    """The frames' columns are named by their position in the table."""
    dates = DateReader()
    for frame in frames:
        yield to_raw(frame, columns, dates, rate_hz)


def to_raw(frame: pl.DataFrame, columns: Columns, dates: DateReader, rate_hz: float | None = None) -> Raw:
    channels, frame = {}, frame.rechunk()
    for name, positions in columns.channels.items():
        axes = [_numbers(frame.get_column(str(position)), name).to_numpy() for position in positions]
        stacked = np.array(axes, np.float32).T
        channels[name] = stacked[:, 0] if name in SCALARS else stacked
    raw = Raw(channels, dict(columns.units), time_unit=columns.time_unit, rate_hz=rate_hz)
    if columns.time is not None:
        stamps = frame[str(columns.time)]
        if stamps.dtype in (pl.Datetime, pl.Time):
            stamps = stamps.dt.to_string("iso")
        if stamps.dtype == pl.Duration:
            raw.time, raw.time_unit = stamps.dt.total_microseconds().to_numpy(), "us"
        elif stamps.dtype == pl.String and stamps.drop_nulls().head(1).str.contains(":").any():
            raw.time, raw.time_unit = dates.seconds(stamps), "date"
        else:
            stamps = stamps.str.strip_chars_end("sec ") if stamps.dtype == pl.String else stamps
            raw.time = _numbers(stamps, "time").to_numpy().astype(float, copy=False)
    return raw


def _numbers(cells: pl.Series, name: str) -> pl.Series:
    if cells.dtype == pl.Float32:
        return cells
    return to_numbers(cells, name, 2) if cells.dtype == pl.String else cells.cast(pl.Float64)
