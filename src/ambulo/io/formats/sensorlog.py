"""The CSV of SensorLog for iOS. Written from descriptions: no real file has been seen.

Each row holds the latest sample of every sensor, in g and rad/s, so a row may repeat the one above.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ambulo.core.errors import InputError
from ambulo.core.study import ReadOptions
from ambulo.io.formats.table import from_text
from ambulo.io.raw import UNNAMED, Raw
from ambulo.io.tabular.columns import Columns
from ambulo.io.tabular.text import TextFile

NAME = "SensorLog"
# Each clock, with the columns that add up to its acceleration.
SOURCES = {
    "accelerometertimestamp_sincereboot": ("accelerometeracceleration",),
    "motiontimestamp_sincereboot": ("motionuseracceleration", "motiongravity"),
}
GYROSCOPES = ("gyrorotation", "motionrotationrate")
ACC, GYR = f"{UNNAMED}_acc", f"{UNNAMED}_gyr"


def recognises(file: TextFile) -> bool:
    """By the name of either clock."""
    return any(clock in line.lower() for line in file.lines[:8] for clock in SOURCES)


def _stem(name: str) -> str:
    return name.partition("(")[0].strip().lower()


def parse(file: TextFile, options: ReadOptions) -> Iterator[Raw]:
    """The accelerometer, or else the motion's two parts added up, and a gyroscope. Repeated rows count once."""
    layout = file.find_header(lambda cells: len(cells) if SOURCES.keys() & map(_stem, cells) else 0)
    at = {_stem(name): position for position, name in enumerate(layout.names)} if layout else {}
    found = {
        name: [at[name + axis] for axis in "xyz"]
        for name in (*(name for names in SOURCES.values() for name in names), *GYROSCOPES)
        if all(name + axis in at for axis in "xyz")
    }
    clock = next((clock for clock, names in SOURCES.items() if clock in at and set(names) <= set(found)), None)
    if layout is None or clock is None:
        raise InputError("it has no acceleration. Turn on the accelerometer in SensorLog.")
    gyroscope = [name for name in GYROSCOPES if name in found][:1]
    columns = Columns({name: found[name] for name in (*SOURCES[clock], *gyroscope)}, {}, at[clock], "s")
    last_s = np.nan
    for raw in from_text(file, layout, columns):
        assert raw.time is not None
        fresh, last_s = np.diff(raw.time, prepend=last_s) != 0, raw.time[-1]
        # iOS gives acceleration the opposite sign to everyone else's.
        channels = {ACC: -np.sum([raw.channels[name][fresh] for name in SOURCES[clock]], axis=0)}
        if gyroscope:
            channels[GYR] = raw.channels[gyroscope[0]][fresh]
        if fresh.any():
            yield replace(raw, channels=channels, units={ACC: "g", GYR: "rad/s"}, time=raw.time[fresh])
