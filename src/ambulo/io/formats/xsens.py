"""Text exports of Xsens MT Manager and of Movella DOT's PC SDK, as real files have them, and of its app.

Both have a file for each sensor, with a preamble that may state the rate. Xsens gives rad/s, and DOT's app deg/s.
No source says which of the two its PC SDK writes.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ambulo.core.study import ReadOptions
from ambulo.io.formats.table import find_signal_header, from_text
from ambulo.io.raw import Raw
from ambulo.io.tabular.columns import placed, plain, recognise
from ambulo.io.tabular.text import TextFile, split

NAME = "Xsens or Movella DOT"
RATE = re.compile(r"(?:sample|update|output) ?rate:?\W*(\d+(?:[.,]\d+)?)(?: ?hz|(?=[,;\t\"]+ ?[a-z]))", re.IGNORECASE)
DOT_RATE_HZ = 60.0  # Its default.
DOT_RANGE_RAD_S = 35.0  # 2000 deg/s.
SPIKE_SAMPLES = 15  # Five of each axis.
UNITS = {"acc": "m/s2", "freeacc": "m/s2", "gyr": "rad/s"}


def _is_dot(file: TextFile) -> bool:
    return any(re.match(r"\W*(devicetag|outputrate)", line, re.IGNORECASE) for line in file.lines[:20])


def recognises(file: TextFile) -> bool:
    """By DOT's preamble, or by `//` comments above an `Acc_X` column."""
    commented = any(line.lstrip('"').startswith("//") for line in file.lines[:5])
    return _is_dot(file) or (commented and any("acc_x" in line.lower() for line in file.lines[:40]))


def _dot_tick_us(ticks: np.ndarray, rate_hz: float | None) -> int:
    """The app writes the sensor's µs, and the PC SDK writes the same clock in steps of 100 µs."""
    steps = np.diff(ticks)
    return 100 if (steps > 0).any() and np.median(steps[steps > 0]) * (rate_hz or DOT_RATE_HZ) < 1e5 else 1


def _proven_units(raw: Raw) -> dict[str, str]:
    """Without that of a gyroscope, unless its values lie beyond the sensor's range in rad/s, and so are in deg/s."""
    return {
        name: unit
        for name, unit in raw.units.items()
        if unit != "deg/s" or np.count_nonzero(abs(raw.channels[name]) > DOT_RANGE_RAD_S) > SPIKE_SAMPLES
    }


def parse(file: TextFile, options: ReadOptions) -> Iterator[Raw]:
    """One sensor. `SampleTimeFine` times a DOT, and an Xsens that states no rate. It wraps, as the counter does."""
    layout, dot = find_signal_header(file, options), _is_dot(file)
    preamble, names = "\n".join(file.lines[: layout.first_line]), list(map(plain, layout.names))
    rate_hz = float(found[1].replace(",", ".")) if (found := RATE.search(preamble)) else None
    tag = re.search(r"devicetag:?[^\w\n]*([\w -]*)", preamble, re.IGNORECASE)
    columns = placed(recognise(layout.names), plain(tag[1]) if tag else "", UNITS | ({"gyr": "deg/s"} if dot else {}))
    first = dict(zip(names, split(next(filter(str.strip, file.lines[layout.first_line :]), ""), layout.separator)))
    timed = first.get("sampletimefine", "")[:1].isdigit() and (dot or not rate_hz)
    if timed:
        columns = replace(columns, time=names.index("sampletimefine"), time_unit="us")
    status = re.search(r"sync ?status\W*(?!unknown)(\b\w+)", preamble, re.IGNORECASE)
    tick_us = 0 if dot else 100
    for raw in from_text(file, layout, columns, rate_hz):
        if timed and raw.time is not None:
            tick_us = tick_us or _dot_tick_us(raw.time, rate_hz)
            raw.time, raw.wraps_at = raw.time * tick_us, (1 if dot else tick_us) << 32
            if dot and tick_us == 100:
                raw.units = _proven_units(raw)
            raw.synchronised = status[1].lower().startswith(("sync", "true", "yes")) if status else None
        elif columns.time_unit == "count":
            raw.wraps_at = 1 << 16
        yield raw
