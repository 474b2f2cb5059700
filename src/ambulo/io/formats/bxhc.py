"""The multimodal freezing data set of Beijing Xuanwu Hospital (Zhang et al. 2022). Just its motion sensors are read.

`task_N.txt` has no header: a row number, a clock, 30 columns of EEG and EMG, four sensors of seven columns each, and
the label. One real file of 1 s has been seen. The counts per unit are from descriptions.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ambulo.core.recording import kind_of
from ambulo.core.study import Entry, Part, ReadOptions, Study
from ambulo.io.folders.names import in_order
from ambulo.io.formats.table import from_text
from ambulo.io.raw import Raw
from ambulo.io.tabular.columns import Columns
from ambulo.io.tabular.text import TextFile

NAME = "BXHC"
WIDTH = 61
FIRST_COLUMNS = {"shank_l": 32, "shank_r": 39, "lower_back": 46, "arm": 53}
OFFSETS, UNITS, COUNTS_PER_UNIT = {"acc": 0, "gyr": 3}, {"acc": "g", "gyr": "deg/s"}, {"acc": 8192.0, "gyr": 16.4}
TASK_FILE = re.compile(r"(?:.*/)?(\d{3})/(?:OFF_(\d)/)?(task_\d+)\.txt", re.IGNORECASE)


def recognises(file: TextFile) -> bool:
    """By 61 columns and no header."""
    return file.without_header([WIDTH]) is not None


def parse(file: TextFile, options: ReadOptions) -> Iterator[Raw]:
    """The shanks and the waist, from counts to g and deg/s, with the label."""
    layout = file.without_header([WIDTH])
    assert layout is not None
    # The arm's side and place are not stated, so it is read only where the user names them.
    sensors = [name for name in FIRST_COLUMNS if name != "arm" or name in map(str.lower, options.site_map)]
    channels = {
        f"{sensor}_{kind}": [FIRST_COLUMNS[sensor] + offset + axis for axis in range(3)]
        for sensor in sensors
        for kind, offset in OFFSETS.items()
    }
    units = {name: UNITS[kind_of(name)] for name in channels}
    for raw in from_text(file, layout, Columns({**channels, "fog": [WIDTH - 1]}, units, time=1)):
        raw.channels |= {name: raw.channels[name] / np.float32(COUNTS_PER_UNIT[kind_of(name)]) for name in channels}
        yield raw


def open_study(folder: Path, options: ReadOptions) -> Study | None:
    """`<person>/task_N.txt`, perhaps under `Filtered Data`. One person's `OFF_1` and `OFF_2` are visits."""
    here = folder.resolve()
    root = next((path for path in here.iterdir() if path.name.lower() == "filtered data"), here)
    entries = tuple(
        Entry(path.relative_to(here).as_posix(), (Part(path, options),), match[1], match[3].lower(), match[2] or "")
        for depth in ("*.txt", "*/*.txt", "*/*/*.txt")
        for path in in_order(root.glob(depth))
        if (match := TASK_FILE.fullmatch(path.as_posix()))
    )
    return Study(folder, entries, {entry.subject: {"group": "pd"} for entry in entries}) if entries else None
