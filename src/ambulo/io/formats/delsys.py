"""The CSV exports of Delsys Trigno, from EMGworks and from Trigno Discover. Laid out as real files are.

Each channel has its own rate, so a row is no instant, and the columns of motion end long before those of EMG, which is
not read. EMGworks puts a time before every column. Discover states rates under the names, and may add times too.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from ambulo.core.errors import InputError
from ambulo.core.study import ReadOptions
from ambulo.io.formats.table import filled_from_left
from ambulo.io.raw import UNNAMED, Raw
from ambulo.io.standard.sites import sites_of
from ambulo.io.tabular.columns import MAX_CHANNELS, Columns, plain
from ambulo.io.tabular.frames import from_frames
from ambulo.io.tabular.text import Layout, TextFile, split

NAME = "Delsys Trigno"
UNITS = {"acc": "g", "gyr": "deg/s"}
# As in "Left thigh: Acc 1.X (IM) [g]", "Avanti sensor 2: GYRO.X 2" and "ACC X (G)".
SIGNAL = re.compile(
    r"(?:(?P<sensor>[^:]+): *)?(?P<kind>acc|gyr)o?[ .](?:\d+\.)?(?P<axis>[xyz])(?: \d+)?(?: \(IM\))?"
    r"(?: *[(\[](?P<unit>[^()\[\]]+)[)\]])?",
    re.IGNORECASE,
)
TIME = re.compile(r"x ?\[s\](\.\d+)?|.* time series ?\(s\)", re.IGNORECASE)
RATE = re.compile(r"(\d+(?:[.,]\d+)?)\s?hz", re.IGNORECASE)
MARK = re.compile(r"trigno discover|sensor mode:|x ?\[s\]\W+[^:]{1,80}: |label: .* sampling frequency: ", re.IGNORECASE)
HEAD_LINES = 512  # EMGworks may describe each channel in a line above the names.


class _Clock(NamedTuple):
    """A rate, or the column of times. Channels with equal clocks are read in one pass."""

    rate_hz: float | None
    time: int | None


def recognises(file: TextFile) -> bool:
    """By Discover's preamble, or by EMGworks' `X[s]` before a sensor's channel."""
    return any(MARK.search(line[:200]) for line in file.lines)


def sensors(file: TextFile, options: ReadOptions) -> list[Iterator[Raw]]:
    """The accelerometers and gyroscopes on each clock, under the sensors' names without their serial numbers."""
    file = TextFile(file.path, HEAD_LINES)
    layout = file.find_header(lambda cells: sum(SIGNAL.fullmatch(cell) is not None for cell in cells))
    if layout is None:
        raise InputError("it has no ACC or GYRO channel. Record in a sensor mode that has them, and export them too.")
    owners, rates_hz = _owners(file, layout), _take_rates(file, layout)
    axes, units = defaultdict[str, dict[str, int]](dict), {}
    for position, name in enumerate(layout.names):
        if found := SIGNAL.fullmatch(name):
            sensor, kind = plain(found["sensor"] or owners[position]) or UNNAMED, found["kind"].lower()
            if not sites_of([sensor], options):
                continue
            if axes[f"{sensor}_{kind}"].setdefault(found["axis"].lower(), position) != position:
                raise InputError(f"two of its sensors are called '{sensor}'. Give each its own name.")
            units[f"{sensor}_{kind}"] = found["unit"] or UNITS[kind]
    if not 0 < len(axes) <= MAX_CHANNELS:
        raise InputError(f"it has {len(axes)} motion channels to read. Keep from 1 to {MAX_CHANNELS}.")
    clocks = defaultdict[_Clock, dict[str, list[int]]](dict)
    for channel, at in axes.items():
        if len(at) < 3:
            raise InputError(f"{channel} lacks an axis. Export all three, or leave its sensor out with --site-map.")
        clocks[_clock_of(file, layout, at["x"], rates_hz)][channel] = [at[axis] for axis in "xyz"]
    return [_blocks(file, layout, Columns(own, units, time, "s"), rate_hz) for (rate_hz, time), own in clocks.items()]


def _owners(file: TextFile, layout: Layout) -> list[str]:
    """Discover names a sensor above its first column, and above the row of modes."""
    above = [line for line in file.lines[: layout.first_line - 1] if any(map(str.isalnum, line))]
    named = (line for line, below in pairwise(above) if "sensor mode" in below.lower())
    line = next(named, above[-1] if above else "")
    cells = [re.sub(r" *\(\d+\)$", "", cell) for cell in split(line, layout.separator)] + [""] * len(layout.names)
    return filled_from_left(cells)


def _take_rates(file: TextFile, layout: Layout) -> dict[int, float]:
    """Moves the layout past the rows of rates and of periods, and gives each column's rate."""
    rates_hz: dict[int, float] = {}
    for number, line in enumerate(file.lines[layout.first_line :], layout.first_line + 1):
        if re.search(r"\d\s?(hz|s)\b", line, re.IGNORECASE):
            layout.first_line, cells = number, enumerate(split(line, layout.separator))
            rates_hz |= {at: float(found[1].replace(",", ".")) for at, cell in cells if (found := RATE.fullmatch(cell))}
        elif any(map(str.isalnum, line)):
            break
    return {at: rate_hz for at, rate_hz in rates_hz.items() if rate_hz > 0}


def _clock_of(file: TextFile, layout: Layout, position: int, rates_hz: dict[int, float]) -> _Clock:
    """Of columns of times that begin alike, the first serves for all."""
    rows = [split(line, layout.separator) for line in file.lines[layout.first_line : -1][:8]]
    times = [at for at, name in enumerate(layout.names) if TIME.fullmatch(name)]
    if position - 1 not in times:
        return _Clock(rates_hz.get(position), None)
    own = [row[position - 1 : position] for row in rows]
    return _Clock(None, next(at for at in times if [row[at : at + 1] for row in rows] == own))


def _blocks(file: TextFile, layout: Layout, columns: Columns, rate_hz: float | None) -> Iterator[Raw]:
    frames = file.blocks(layout, {at: pl.Float64 if at == columns.time else pl.Float32 for at in columns.positions})
    if columns.time is not None:  # Columns that have ended may be filled up with zeros.
        frames = (kept for frame in frames if len(kept := frame.filter(pl.any_horizontal(pl.all() != 0))))
    return (replace(raw, notes=layout.notes) for raw in from_frames(frames, columns, rate_hz))
