"""`WristMotion.csv`, in which the Sensor Logger app saves an Apple Watch. Laid out as a real file is.

Gravity and the rest of the acceleration have their own columns, and the gyroscope is in rad/s. The app's
CROSSPLATFORM.md says that standardising gives iOS the signs of Android. It makes no exception for the watch, but no
standardised file of one has been seen.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ambulo.core.study import ReadOptions
from ambulo.io.formats.table import from_text
from ambulo.io.raw import Raw
from ambulo.io.tabular.columns import Columns, plain
from ambulo.io.tabular.text import Layout, TextFile

NAME = "Sensor Logger's WristMotion"
PARTS = ("acceleration", "gravity", "rotationrate")
NEEDED = {"time", "secondselapsed", *(part + axis for part in PARTS for axis in "xyz")}
ACC, GYR = "watch_acc", "watch_gyr"


def _names(cells: list[str]) -> list[str]:
    return [plain(cell).replace("_", "") for cell in cells]


def _header(file: TextFile) -> Layout | None:
    if "gravity" not in "".join(file.lines[:8]).lower():
        return None
    # The headphones' file has these columns too, but its gravity and acceleration differ in unit.
    return file.find_header(lambda cells: (names := set(_names(cells))) >= NEEDED and "devicelocation" not in names)


def recognises(file: TextFile) -> bool:
    """By its columns."""
    return _header(file) is not None


def parse(file: TextFile, options: ReadOptions) -> Iterator[Raw]:
    """The sensor `watch`. It is in g with the signs of iOS, unless the app has standardised both, to m/s²."""
    layout = _header(file)
    assert layout is not None
    names, standardised = _names(layout.names), None
    at = {part: [names.index(part + axis) for axis in "xyz"] for part in PARTS}
    for raw in from_text(file, layout, Columns(at, {}, names.index("time"), "ns")):
        movement, gravity, turning = (raw.channels[part] for part in PARTS)
        if standardised is None:
            standardised = bool(np.median(np.linalg.norm(np.nan_to_num(gravity), axis=1)) > 3)
        acc, unit = (movement + gravity, "m/s2") if standardised else (-movement - gravity, "g")
        yield replace(raw, channels={ACC: acc, GYR: turning}, units={ACC: unit, GYR: "rad/s"})
