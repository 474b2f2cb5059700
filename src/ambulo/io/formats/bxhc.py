"""The multimodal freezing data set of Beijing Xuanwu Hospital (Zhang et al. 2022). Just its motion sensors are read."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ambulo.core.study import Entry, Part, ReadOptions, Study
from ambulo.io.formats.table import from_text
from ambulo.io.raw import Raw
from ambulo.io.tabular.columns import Columns
from ambulo.io.tabular.text import TextFile

NAME = "BXHC"
WIDTH = 61
FIRST_COLUMNS = {"shank_l": 32, "shank_r": 39, "lower_back": 46, "arm": 53}
KINDS = {"acc": (0, 8192.0, "g"), "gyr": (3, 16.4, "deg/s")}
"""Each kind's first column within a sensor, its counts to the unit, and that unit."""
TASK_FILE = re.compile(r"(?:.*/)?(\d{3})/(?:OFF_(\d)/)?(task_\d+)\.txt", re.IGNORECASE)


def recognises(file: TextFile) -> bool:
    return file.without_header([WIDTH]) is not None


def parse(file: TextFile, options: ReadOptions) -> Iterator[Raw]:
    layout = file.without_header([WIDTH])
    assert layout is not None
    # The arm's side and place are not stated, so it is read only where the user names them.
    sensors = [name for name in FIRST_COLUMNS if name != "arm" or name in map(str.lower, options.site_map)]
    channels = {
        f"{sensor}_{kind}": [FIRST_COLUMNS[sensor] + first + axis for axis in range(3)]
        for sensor in sensors
        for kind, (first, _, _) in KINDS.items()
    }
    units = {name: KINDS[name[-3:]][2] for name in channels}
    for raw in from_text(file, layout, Columns({**channels, "fog": [WIDTH - 1]}, units, time=1)):
        raw.channels |= {name: raw.channels[name] / np.float32(KINDS[name[-3:]][1]) for name in channels}
        yield raw


def open_study(folder: Path, options: ReadOptions) -> Study | None:
    here = folder.resolve()
    root = next((path for path in here.iterdir() if path.name.lower() == "filtered data"), here)
    entries = tuple(
        Entry(path.relative_to(here).as_posix(), (Part(path, options),), match[1], match[3].lower(), match[2] or "")
        for depth in ("*.txt", "*/*.txt", "*/*/*.txt")
        for path in sorted(root.glob(depth))
        if (match := TASK_FILE.fullmatch(path.as_posix()))
    )
    return Study(folder, entries, {entry.subject: {"group": "pd"} for entry in entries}) if entries else None
