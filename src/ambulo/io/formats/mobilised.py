"""Mobilise-D's `data.mat`, each trial of which is a recording. Checked on one real file from a laboratory.

`data.TimeMeasure1.Test5.Trial1.SU.LowerBack` has `Acc` in g, `Gyr` in deg/s, `Fs` and `Timestamp`. At home,
`Recording4` stands in place of test and trial. `infoForAlgo.mat`, beside it, has the person's height and weight.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np

from ambulo.core.errors import InputError
from ambulo.core.study import Entry, Part, ReadOptions, Study
from ambulo.io.file_errors import naming_file, unexpected_content
from ambulo.io.folders.names import in_order
from ambulo.io.formats import mobilised_mat as mat
from ambulo.io.formats.folder import people_in
from ambulo.io.raw import BLOCK_ROWS, Raw
from ambulo.io.tabular.columns import plain
from ambulo.io.tabular.text import TextFile

NAME = "Mobilise-D"
DATA, ABOUT = "data.mat", "infoForAlgo.mat"
KINDS = {"Acc": ("acc", "g"), "Gyr": ("gyr", "deg/s")}
GROUPS = {"HA": "control", "PD": "PD", "MS": "MS", "COPD": "COPD", "CHF": "CHF", "PFF": "PFF"}
SETTINGS = ("Laboratory", "Free-living")
FACTS = {"Height": ("height_cm", 50, 250), "Weight": ("mass_kg", 10, 400)}


def recognises(file: TextFile) -> bool:
    """By the suffix: no other MATLAB file is read."""
    return file.suffix == ".mat"


def trial_of(path: Path, options: ReadOptions) -> mat.Struct:
    """The one that the options name, or the file's only one."""
    trials = mat.trials(path)
    fitting = [name for name in trials if options.mat_trial in (None, name, _as_named(name))]
    if len(fitting) != 1:
        example = f"{path.name}/{_as_named(min(trials))}"
        raise InputError(f"it holds {len(trials)} trials. Name one of them, as in {example}.")
    return trials[fitting[0]]


def _as_named(trial: str) -> str:
    return trial.replace("/", "_")  # Output files are named after what follows the last slash.


def sensors(file: TextFile, options: ReadOptions) -> list[Iterator[Raw]]:
    """The sensors of one trial. Those of the reference system are left out."""
    trial = trial_of(file.path, options)
    return [_blocks(plain(site), sensor, _utc_offset_s(trial)) for site, sensor in trial["SU"].items()]


def _utc_offset_s(trial: mat.Struct) -> float:
    """Timestamps are in UTC, but a day of wear is a local one."""
    with suppress(ValueError):
        if offset := datetime.fromisoformat(str(trial.get("StartDateTime"))).utcoffset():
            return offset.total_seconds()
    return 0.0


def _blocks(site: str, sensor: mat.Struct, utc_offset_s: float) -> Iterator[Raw]:
    with unexpected_content():
        held = [theirs for theirs in KINDS if isinstance(sensor, dict) and np.size(sensor.get(theirs, ()))]
        if not held:
            yield Raw.without_samples([f"{site}_acc"])
            return
        series = {f"{site}_{KINDS[theirs][0]}": np.asarray(sensor[theirs], float) for theirs in held}
        units = dict(zip(series, (KINDS[theirs][1] for theirs in held)))
        count, rate_hz = len(sensor[held[0]]), float(sensor["Fs"][held[0]])
        stamps_s = np.asarray(sensor.get("Timestamp", ()), float)
    if any(own.shape != (count, 3) for own in series.values()) or stamps_s.shape not in ((0,), (count,)):
        raise InputError(f"sensor {site} has no three axes for each time. Export it again.")
    if not rate_hz > 0:
        raise InputError(f"sensor {site} states no rate. Export it again.")
    for start in range(0, count, BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        time_s = stamps_s[rows] + utc_offset_s if len(stamps_s) else None
        yield Raw({name: own[rows] for name, own in series.items()}, units, time_s, "date", rate_hz)


def open_file(path: Path, subject: str, options: ReadOptions) -> Study:
    """A recording for each trial. Its TimeMeasure is the visit, and its Test the task."""
    with naming_file(path):
        entries = _entries(Entry(path.name, (Part(path, options),), subject))
    about = _about(path)
    return Study(path, entries, {subject: _facts(about[0])} if about else {}, about)


def open_study(folder: Path, options: ReadOptions) -> Study | None:
    """Files at `[cohort/]person/[Laboratory or Free-living/]data.mat`. The folder may be the person's own."""
    entries, tables, people = list[Entry](), list[Path](), dict[str, dict[str, str]]()
    for path in in_order(path for depth in range(4) for path in folder.glob("*/" * depth + DATA)):
        names = list(path.relative_to(folder).parts[:-1])
        setting = names.pop() if names and names[-1] in SETTINGS else ""
        cohort = names.pop(0) if len(names) > 1 and names[0] in GROUPS else ""
        subject = cohort + (names[0] if names else folder.resolve().name)
        whole = Entry(path.relative_to(folder).as_posix(), (Part(path, options),), subject, condition=setting)
        try:
            with naming_file(path):
                entries += _entries(whole)
        except InputError:  # It fails again as it is read, and is then listed among the failures.
            entries.append(whole)
            continue
        if len(names) > 1:  # One person under two names would leak across a split.
            raise InputError(f"{path}: its folders do not say whose it is. Lay them out as cohort/person/{DATA}.")
        tables += (about := _about(path))
        people.setdefault(subject, {"group": GROUPS[cohort]} if cohort else {}).update(_facts(*about) if about else {})
    if not any(entry.parts[0].options.mat_trial for entry in entries):
        return None
    listed, listings = people_in(folder, options)
    people = {subject: people.get(subject, {}) | listed.get(subject, {}) for subject in (*people, *listed)}
    return Study(folder, tuple(entries), people, (*tables, *listings))


def _entries(whole: Entry) -> tuple[Entry, ...]:
    (path, options), entries = whole.parts[0], []
    for name in mat.trials(path):
        visit, task, *_ = *name.split("/"), ""
        parts = (Part(path, replace(options, mat_trial=name)),)
        entries.append(replace(whole, name=f"{whole.name}/{_as_named(name)}", parts=parts, task=task, visit=visit))
    return tuple(entries)


def _about(path: Path) -> tuple[Path, ...]:
    return (about,) if (about := path.with_name(ABOUT)).is_file() else ()


def _facts(about: Path) -> dict[str, str]:
    """Those of the first visit, where they are likely."""
    with naming_file(about), unexpected_content():
        first: mat.Struct = next(iter(mat.variable(about, "infoForAlgo").values()), {})
        stated = {theirs: first.get(theirs) for theirs in FACTS}
    return {
        ours: f"{value:g}"
        for theirs, (ours, low, high) in FACTS.items()
        if isinstance(value := stated[theirs], int | float) and low <= value <= high
    }
