"""A table that the phyphox app exported, with units in its header. Written from descriptions.

Its clock stands still during a pause, which only `meta/time.csv` tells. Without that file, it is read as any table.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from ambulo.core.recording import GAP_S
from ambulo.core.study import ReadOptions
from ambulo.io.file_errors import naming_file
from ambulo.io.formats import table
from ambulo.io.metadata.sheets import number_in, read_sheet
from ambulo.io.raw import Raw
from ambulo.io.tabular.text import TextFile

NAME = "phyphox"


def companions(path: Path) -> list[Path]:
    """The table of starts and pauses, if it is there."""
    return [events for name in ("time.csv", "time.csv.gz") if (events := path.parent / "meta" / name).is_file()]


def recognises(file: TextFile) -> bool:
    """By that table, and a column in seconds."""
    return bool(companions(file.path)) and "(s)" in "".join(file.lines[:8])


def _starts(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The experiment time of each start, and how long it had been paused by then."""
    columns = ["experiment_time", "system_time"]
    rows = [row for row in read_sheet(path, ["event", *columns]) if row["event"].upper() == "START"]
    with naming_file(path):
        start_s, wall_s = (np.array([number_in(row, column) for row in rows] or [0.0]) for column in columns)
    # A pause is a gap even if the phone's clock was set back meanwhile.
    return start_s, np.r_[0, np.cumsum(np.maximum(np.diff(wall_s) - np.diff(start_s), 2 * GAP_S))]


def sensors(file: TextFile, options: ReadOptions) -> list[Iterator[Raw]]:
    """As for any table, with each pause put back as a gap."""
    start_s, paused_s = _starts(companions(file.path)[0])

    def with_pauses(raw: Raw) -> Raw:
        if raw.time is None:
            return raw
        return replace(raw, time=raw.time + paused_s[np.searchsorted(start_s[1:], raw.time, side="right")])

    return [map(with_pauses, raws) for raws in table.sensors(file, options)]
