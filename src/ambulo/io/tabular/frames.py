"""From blocks of a table's rows to a parser's raw blocks."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from ambulo.core.recording import SCALARS
from ambulo.io.raw import Raw
from ambulo.io.tabular.columns import Columns
from ambulo.io.tabular.dates import DateReader
from ambulo.io.tabular.numbers import to_numbers


def from_frames(frames: Iterable[pl.DataFrame], columns: Columns, rate_hz: float | None = None) -> Iterator[Raw]:
    """A raw block for each frame. The frames' columns are named by their position in the table."""
    dates = DateReader()
    for frame in frames:
        yield to_raw(frame, columns, dates, rate_hz)


def to_raw(frame: pl.DataFrame, columns: Columns, dates: DateReader, rate_hz: float | None = None) -> Raw:
    """One block. All blocks of a table share `dates`, which remembers how its times are written."""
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
            if columns.tick_s:
                raw.time, raw.time_unit = raw.time * columns.tick_s, "s"
            elif columns.time_unit is None and (seconds := dates.of_days(raw.time)) is not None:
                raw.time, raw.time_unit = seconds, "date"
    return raw


def _numbers(cells: pl.Series, name: str) -> pl.Series:
    if cells.dtype == pl.String:
        return to_numbers(cells, name, 2)
    return cells if cells.dtype == pl.Float32 else cells.cast(pl.Float64)
