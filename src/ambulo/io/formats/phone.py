"""The Sensor Logger app's files, and the folders that it and phyphox export. Written from descriptions.

Each kind of signal has a file of `time` in ns, `seconds_elapsed`, z, y and x. Only the file's name tells the kind.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from ambulo.core.errors import InputError
from ambulo.core.recording import SITES
from ambulo.core.study import Entry, Part, ReadOptions, Study
from ambulo.io.file_errors import naming_file
from ambulo.io.folders.names import in_order
from ambulo.io.formats.table import from_text
from ambulo.io.metadata.sheets import read_sheet
from ambulo.io.packed import unpacked
from ambulo.io.raw import UNNAMED, Raw
from ambulo.io.standard.sites import sites_of, typed_site
from ambulo.io.tabular.columns import Columns, plain
from ambulo.io.tabular.text import Layout, TextFile

NAME = "Sensor Logger"
KINDS = {"totalacceleration": ("acc", "m/s2"), "accelerometer": ("freeacc", "m/s2"), "gyroscope": ("gyr", "rad/s")}
_ACC = r"acc(el(eration|erometer)?)?"
# The names of a folder's files, the best first.
ACCELERATIONS = ("totalacceleration", rf"{_ACC}_?with_?g", "accelerometer", rf"(raw_?)?{_ACC}", "raw_?data")
ACCELERATIONS_WITHOUT_GRAVITY = (rf"linear_?{_ACC}", rf"{_ACC}_?without_?g")
GYROSCOPES = (r"gyr(o(scope)?)?", r"(gyroscope_)?rotation_?rate")
WATCH = "wristmotion"


def _header(file: TextFile) -> Layout | None:
    if "seconds_elapsed" not in "".join(file.lines[:8]).lower():
        return None
    return file.find_header(lambda cells: {"time", "seconds_elapsed", "x", "y", "z"} <= set(map(plain, cells)))


def recognises(file: TextFile) -> bool:
    """By those five columns."""
    return _header(file) is not None


def _files(folder: Path) -> dict[str, Path]:
    return {unpacked(p).stem.lower(): p for p in in_order(folder.iterdir()) if unpacked(p).suffix.lower() == ".csv"}


def companions(path: Path) -> list[Path]:
    """The files beside it that hold gravity, or say which platform recorded it."""
    return [other for name, other in sorted(_files(path.parent).items()) if "gravity" in name or name == "metadata"]


def _blocks(file: TextFile, kind: str, unit: str) -> Iterator[Raw]:
    with naming_file(file.path):
        if (layout := _header(file)) is None:
            raise InputError("it is not laid out as Sensor Logger's files are. Export it again.")
        names, channel = list(map(plain, layout.names)), f"{UNNAMED}_{kind}"
        columns = Columns({channel: [names.index(axis) for axis in "xyz"]}, {channel: unit}, names.index("time"), "ns")
        yield from from_text(file, layout, columns)


def _with_gravity(blocks: Iterator[Raw], gravity: Iterator[Raw]) -> Iterator[Raw]:
    """Adds the latest gravity at each sample."""
    time_ns, values = np.full(1, -np.inf), np.full((1, 3), np.nan, np.float32)
    for raw in blocks:
        assert raw.time is not None
        while time_ns[-1] < raw.time[-1] and (more := next(gravity, None)):
            time_ns, values = np.r_[time_ns, more.time], np.r_[values, more.channels[f"{UNNAMED}_acc"]]
        rows = (np.searchsorted(time_ns, raw.time + 1e3, side="right") - 1).clip(0)
        fresh = np.where(raw.time - time_ns[rows] < 1e8, 1, np.nan)[:, None]
        yield replace(raw, channels={name: own + values[rows] * fresh for name, own in raw.channels.items()})
        time_ns, values = time_ns[rows[-1] :], values[rows[-1] :]


def parse(file: TextFile, options: ReadOptions) -> Iterator[Raw]:
    """One kind of signal. Gravity is added back where it was recorded apart, and the signs of iOS are flipped."""
    named = [name for name in KINDS if name in file.unpacked.stem.lower()]
    if not named:
        raise InputError("only its name tells which sensor it holds. Keep TotalAcceleration or Gyroscope in the name.")
    (kind, unit), beside, sign = KINDS[named[0]], _files(file.path.parent), 1
    gravity = beside.get(file.unpacked.stem.lower().replace("accelerometer", "gravity")) if kind == "freeacc" else None
    if "uncalibrated" in file.unpacked.stem.lower() and kind == "freeacc":
        kind, unit, gravity = "acc", "", None
    blocks = _blocks(file, "acc" if gravity else kind, unit)
    for about in read_sheet(beside["metadata"], ["platform"])[:1] if "metadata" in beside else ():
        sign = -1 if about["platform"].lower() == "ios" and about.get("standardisation", "").lower() != "true" else 1
    for raw in _with_gravity(blocks, _blocks(TextFile(gravity), "acc", unit)) if gravity else blocks:
        yield raw if kind == "gyr" else replace(raw, channels={name: sign * own for name, own in raw.channels.items()})


def signal_files(folder: Path, options: ReadOptions) -> list[Path]:
    """An export's best file of acceleration, and that of the gyroscope. Any other folder has none.

    A watch's file takes their place where the site is a wrist, and is added to them where `site_map` places it.
    """
    files = _files(folder)
    names = []
    for patterns in ((*ACCELERATIONS, *ACCELERATIONS_WITHOUT_GRAVITY), GYROSCOPES):
        names += [name for pattern in patterns for name in files if re.fullmatch(pattern, plain(name))][:1]
    if WATCH in files:
        if not names or (options.site and typed_site(options.site).startswith("wrist")):
            names = [WATCH]
        elif sites_of(["watch"], replace(options, site=None)).get("watch") in SITES:
            names.append(WATCH)
    return [files[name] for name in names]


def open_study(folder: Path, options: ReadOptions) -> Study | None:
    """One recording, named after the folder."""
    name, parts = folder.resolve().name, tuple(Part(path, options) for path in signal_files(folder, options))
    return Study(folder, (Entry(name, parts, name),)) if parts else None
