"""BIDS-Motion. Written from its specification: no real data set has been seen.

`*_motion.tsv` has no header. `*_channels.tsv` names its columns, and `*_motion.json` gives the rate.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from ambulo.core.errors import InputError
from ambulo.core.study import Entry, Part, ReadOptions, Study
from ambulo.io.file_errors import naming_file, unexpected_content
from ambulo.io.formats.folder import people_in
from ambulo.io.formats.table import from_text
from ambulo.io.metadata.sheets import read_sheet
from ambulo.io.raw import Raw
from ambulo.io.tabular.columns import recognise
from ambulo.io.tabular.text import Layout, TextFile

NAME = "BIDS-Motion"
ENDING = "_motion.tsv"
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
    """The table of channels and the JSON that apply to the file."""
    return [found for ending in ("_channels.tsv", "_motion.json") if (found := _sidecar(path, ending))]


def parse(file: TextFile, options: ReadOptions) -> Iterator[Raw]:
    """The ACCEL, GYRO and MAGN channels, timed by the first LATENCY channel or else by the rate."""
    channels, about = _sidecar(file.path, "_channels.tsv"), _sidecar(file.path, "_motion.json")
    assert channels
    names, rate_hz = [], None
    for row in read_sheet(channels, ["name", "type"], {}):
        kind, unit = KINDS.get(row["type"].upper()), f" ({row['units']})" if "units" in row else ""
        timed = row["type"].upper() == "LATENCY" and "time_s" not in names
        signal = f"{row.get('tracked_point', '')} {kind}_{row.get('component')}{unit}"
        names.append(signal if kind else "time_s" if timed else "")
    if about:
        with naming_file(about), unexpected_content():
            facts = json.loads(about.read_bytes())
            rates = [facts.get(key) for key in ("SamplingFrequencyEffective", "SamplingFrequency")]
            rate_hz = next((float(rate) for rate in rates if isinstance(rate, int | float) and 0 < rate < 1e9), None)
    if len(file.lines[0].split("\t")) != len(names):
        raise InputError(f"it does not have the {len(names)} columns that {channels.name} lists.")
    return from_text(file, Layout("\t", names, 0), recognise(names), rate_hz)


def open_study(folder: Path, options: ReadOptions) -> Study | None:
    """The files under `sub-*`. Their names give the person, the task and, as the visit, the session."""
    entries = []
    for path in sorted(p for gz in ("", ".gz") for p in folder.glob(f"sub-*/**/sub-*{ENDING}{gz}")):
        about = dict(re.findall(r"([a-z]+)-([^_]+)", path.name))
        name, parts = path.relative_to(folder).as_posix(), (Part(path, options),)
        entries.append(Entry(name, parts, f"sub-{about.get('sub', '')}", about.get("task", ""), about.get("ses", "")))
    return Study(folder, tuple(entries), *people_in(folder, options)) if entries else None
