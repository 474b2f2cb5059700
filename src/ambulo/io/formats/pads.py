"""The Parkinson's Disease Smartwatch data set (Varghese et al. 2024). Its JSON has been seen, its signal files not.

Each task has a file for each wrist, with no header: the time in s, acceleration without gravity in g, and rad/s.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from ambulo.core.errors import InputError
from ambulo.core.recording import GAP_S
from ambulo.core.study import Entry, Part, ReadOptions, Study
from ambulo.io.file_errors import naming_file, unexpected_content
from ambulo.io.folders.names import in_order
from ambulo.io.metadata.participants import tidy_participants
from ambulo.io.packed import unpacked
from ambulo.io.raw import Raw
from ambulo.io.tabular.columns import recognise
from ambulo.io.tabular.frames import from_frames
from ambulo.io.tabular.text import TextFile

NAME = "PADS"
FILE_NAME = re.compile(r"(\d+)_\w+_(LeftWrist|RightWrist)\.txt")
RATE_HZ = 100
NAMES = ["time_s", *(f"freeacc_{axis} (g)" for axis in "xyz"), *(f"gyr_{axis} (rad/s)" for axis in "xyz")]
FACTS = {"condition": "group", "age": "age", "gender": "sex", "weight": "mass_kg", "height": "height_cm"}


def recognises(file: TextFile) -> bool:
    """By a name such as 001_Relaxed_LeftWrist.txt, and no header."""
    return FILE_NAME.fullmatch(file.unpacked.name) is not None and file.without_header([4, 7]) is not None


def companions(path: Path) -> list[Path]:
    """The person's observation file, which names the columns. It need not exist."""
    return [path.parent.parent / f"observation_{path.name.partition('_')[0]}.json"]


def _names(path: Path) -> list[str]:
    """As the observation file has them, where it is there. The watch's acceleration has no gravity."""
    (observation,) = companions(path)
    with naming_file(observation), unexpected_content():
        for session in json.loads(observation.read_bytes())["session"] if observation.exists() else ():
            for record in session["records"]:
                if Path(record["file_name"]).name == unpacked(path).name:
                    named = zip(record["channels"], record["units"])
                    return [f"{name.replace('Accelerometer', 'freeacc')} ({unit})" for name, unit in named]
    return NAMES


def parse(file: TextFile, options: ReadOptions) -> Iterator[Raw]:
    """One wrist as one block, on an even grid of 100 Hz from 0."""
    match, layout = FILE_NAME.fullmatch(file.unpacked.name), file.without_header([4, 7])
    assert match and layout
    names = _names(file.path)
    if len(names) != len(layout.names):
        raise InputError(f"it has {len(layout.names)} columns, but PADS describes {len(names)}.")
    frame = pl.concat(file.blocks(layout, dict.fromkeys(range(len(names)), pl.Float64)))
    (raw,) = from_frames([frame], recognise(names))
    if raw.time is None or not np.all(np.diff(raw.time) >= 0) or raw.time[-1] - raw.time[0] > len(raw):
        raise InputError("its times do not run as those of a PADS task do. Download it again.")
    # Each watch has its own jittering clock. An even grid from each start lets the two be joined without further error.
    own_s = raw.time - raw.time[0]
    grid_s = np.arange(int(own_s[-1] * RATE_HZ) + 1) / RATE_HZ
    grid_s = grid_s[np.r_[np.diff(own_s), 0][np.searchsorted(own_s, grid_s, side="right") - 1] <= GAP_S]
    ours = {name: name.replace("sensor", match[2]) for name in raw.channels}
    channels = {
        ours[n]: np.column_stack([np.interp(grid_s, own_s, axis) for axis in v.T]) for n, v in raw.channels.items()
    }
    yield Raw(channels, {ours[name]: unit for name, unit in raw.units.items()}, grid_s, "s", notes=layout.notes)


def open_study(folder: Path, options: ReadOptions) -> Study | None:
    """A recording for each task in `movement/observation_*.json`, and the people of `patients/patient_*.json`."""
    observations = in_order(folder.glob("movement/observation_*.json"))
    patients = in_order(folder.glob("patients/patient_*.json"))
    if not observations:
        return None
    entries, people = [], []
    for path in observations:
        with naming_file(path), unexpected_content():
            observation = json.loads(path.read_bytes())
            for session in observation["session"]:
                subject, task = str(observation["subject_id"]), str(session["record_name"])
                parts = tuple(Part(path.parent / record["file_name"], options) for record in session["records"])
                if not parts:
                    raise InputError(f"its task {task} lists no files. Download it again.")
                entries.append(Entry(f"movement/timeseries/{subject}_{task}", parts, subject, task))
    for path in patients:
        with naming_file(path), unexpected_content():
            patient = json.loads(path.read_bytes())
            facts = {ours: str(patient[theirs]) for theirs, ours in FACTS.items() if patient.get(theirs) is not None}
            people.append({"subject": str(patient["id"]), **facts})
    return Study(folder, tuple(entries), tidy_participants(people), (*observations, *patients))
