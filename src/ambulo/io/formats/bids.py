"""BIDS-Motion. Written from its specification and its examples' tables: no real signals have been seen.

`*_motion.tsv` has no header. `*_channels.tsv` names its columns, and `*_motion.json` gives the rate. Each tracking
system has its own file, and `*_scans.tsv` says when each began.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath

import numpy as np

from ambulo.core.errors import InputError
from ambulo.core.study import Entry, Part, ReadOptions, Study
from ambulo.io.file_errors import naming_file, unexpected_content
from ambulo.io.folders.names import in_order
from ambulo.io.formats.folder import people_in
from ambulo.io.formats.table import from_text
from ambulo.io.metadata.sheets import read_sheet
from ambulo.io.packed import unpacked
from ambulo.io.raw import Raw
from ambulo.io.tabular.columns import plain, recognise
from ambulo.io.tabular.text import Layout, TextFile

NAME = "BIDS-Motion"
ENDING = "_motion.tsv"
SYSTEM = re.compile(r"_tracksys-[^_]+")
KINDS = {"ACCEL": "acc", "GYRO": "gyr", "MAGN": "mag"}


def recognises(file: TextFile) -> bool:
    """By the name's ending, where a table of channels applies to it."""
    return file.unpacked.name.endswith(ENDING) and _sidecar(file.path, "_channels.tsv") is not None


def _sidecar(path: Path, ending: str) -> Path | None:
    """The nearest one whose name has no part that the recording's lacks, as BIDS inherits them."""
    parts = set(path.name.split("_")[:-1])
    for folder in list(path.absolute().parents)[:4]:
        fitting = [other for other in folder.glob(f"*{ending}") if set(other.name.split("_")[:-1]) <= parts]
        if fitting:
            return max(fitting, key=lambda other: len(other.name))
    return None


def companions(path: Path) -> list[Path]:
    """The table of channels, the JSON and the table of scans that apply to the file."""
    endings = ("_channels.tsv", "_motion.json", "_scans.tsv")
    return [found for ending in endings if (found := _sidecar(path, ending))]


def _names(channels: Path) -> list[str]:
    """A name that `recognise` knows for each column, which is empty for those that are not read."""
    names = []
    for row in read_sheet(channels, ["name", "type"], {}):
        kind, unit = KINDS.get(row["type"].upper()), f" ({row['units']})" if "units" in row else ""
        timed = row["type"].upper() == "LATENCY" and "time_s" not in names
        signal = f"{row.get('tracked_point', '')} {kind}_{row.get('component')}{unit}"
        names.append(signal if kind else "time_s" if timed else "")
    return names


def _signals(path: Path) -> set[str] | None:
    """The inertial columns of a file. None where that cannot be told, which reading it will report."""
    with suppress(InputError):
        if channels := _sidecar(path, "_channels.tsv"):
            return {plain(name.partition("(")[0]) for name in _names(channels) if name not in ("", "time_s")}
    return None


def _started_s(path: Path) -> float | None:
    """Its `acq_time` in the table of scans. A time with no zone is taken as it stands."""
    with suppress(InputError, ValueError):  # Without it, each file is a recording of its own.
        for row in read_sheet(scans, ["filename"], {}) if (scans := _sidecar(path, "_scans.tsv")) else ():
            if PurePosixPath(row["filename"]).name in (path.name, unpacked(path).name):
                start = datetime.fromisoformat(row.get("acq_time", ""))
                return start.replace(tzinfo=start.tzinfo or UTC).timestamp()
    return None


def _systems(path: Path) -> dict[Path, float]:
    """The inertial files of its run with their starts, if there are several that have starts and differ in sensors."""
    others = in_order(path.parent.glob(SYSTEM.sub("_tracksys-*", unpacked(path).name) + "*"))
    run = SYSTEM.sub("", unpacked(path).name)
    files = [other for other in others if SYSTEM.sub("", unpacked(other).name) == run]
    signals = {file: own for file in files if len(files) > 1 and (own := _signals(file))}
    distinct = sum(map(len, signals.values())) == len(set().union(*signals.values()))
    if len(signals) < 2 or not distinct or path not in signals:
        return {}
    starts_s = {file: start_s for file in signals if (start_s := _started_s(file)) is not None}
    return starts_s if len(starts_s) == len(signals) else {}


def parse(file: TextFile, options: ReadOptions) -> Iterator[Raw]:
    """The ACCEL, GYRO and MAGN channels, timed by the first LATENCY channel or else by the rate."""
    channels, about = _sidecar(file.path, "_channels.tsv"), _sidecar(file.path, "_motion.json")
    assert channels
    names, rate_hz = _names(channels), None
    if about:
        with naming_file(about), unexpected_content():
            facts = json.loads(about.read_bytes())
            rates = [facts.get(key) for key in ("SamplingFrequencyEffective", "SamplingFrequency")]
            rate_hz = next((float(rate) for rate in rates if isinstance(rate, int | float) and 0 < rate < 1e9), None)
    if len(file.lines[0].split("\t")) != len(names):
        raise InputError(f"it does not have the {len(names)} columns that {channels.name} lists.")
    raws = from_text(file, Layout("\t", names, 0), recognise(names), rate_hz)
    start_s = _systems(file.path).get(file.path)
    return raws if start_s is None else _dated(raws, start_s, options.rate_hz or rate_hz)


def _dated(raws: Iterator[Raw], start_s: float, rate_hz: float | None) -> Iterator[Raw]:
    """On the calendar, which is the one clock that tracking systems share."""
    samples = 0
    for raw in raws:
        if raw.time is None and rate_hz:
            raw.time = np.arange(samples, samples + len(raw)) / rate_hz
        samples += len(raw)
        if raw.time is not None:
            raw.time, raw.time_unit = start_s + raw.time, "date"
        if samples == len(raw):
            raw.notes.append("Its tracking systems are lined up by acq_time, and only as exactly as that is.")
        yield raw


def open_study(folder: Path, options: ReadOptions) -> Study | None:
    """The files under `sub-*`. Their names give the person, the task and, as the visit, the session.

    The tracking systems of one run are one recording, without `tracksys` in its name. Optical ones are left out.
    """
    entries: dict[str, Entry] = {}
    paths = in_order(p for gz in ("", ".gz") for p in folder.glob(f"sub-*/**/sub-*{ENDING}{gz}"))
    for path in (path for path in paths if _signals(path) != set()):
        about, systems = dict(re.findall(r"([a-z]+)-([^_]+)", path.name)), _systems(path)
        named = path.with_name(SYSTEM.sub("", unpacked(path).name)) if systems else path
        name, parts = named.relative_to(folder).as_posix(), tuple(Part(own, options) for own in systems or [path])
        entries[name] = Entry(name, parts, f"sub-{about.get('sub', '')}", about.get("task", ""), about.get("ses", ""))
    if paths and not entries:
        raise InputError(
            f"{folder}: none of its tracking systems has an ACCEL or GYRO channel, and no others are read."
        )
    return Study(folder, tuple(entries.values()), *people_in(folder, options)) if entries else None
