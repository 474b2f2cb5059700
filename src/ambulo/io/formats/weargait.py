"""WearGait-PD (Anderson, Kontson et al.). Written from descriptions of its signal files; its tables have been seen.

`<id>_<task>.csv` has one row of header and, at 100 Hz, 13 sensors, annotated events and a pressure walkway.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import polars as pl

from ambulo.core.errors import InputError
from ambulo.core.recording import FORCES, GRAVITY_M_S2
from ambulo.core.study import Entry, Part, ReadOptions, Study
from ambulo.io.file_errors import naming_file
from ambulo.io.folders.names import in_order
from ambulo.io.formats import walkway
from ambulo.io.metadata.participants import tidy_participants
from ambulo.io.metadata.sheets import ALIASES, number_in, read_sheet
from ambulo.io.raw import Raw
from ambulo.io.tabular.columns import Columns, plain
from ambulo.io.tabular.dates import DateReader
from ambulo.io.tabular.frames import to_raw
from ambulo.io.tabular.text import Layout, TextFile

NAME = "WearGait-PD"
LIMBS = {"Wrist": "wrist", "MidLatThigh": "thigh", "LatShank": "shank", "Ankle": "ankle", "DorsalFoot": "foot"}
SENSORS = {"LowerBack": "lower_back", "Xiphoid": "sternum", "Forehead": "forehead"} | {
    f"{side}_{theirs}": f"{ours}_{side.lower()}" for theirs, ours in LIMBS.items() for side in "RL"
}
KINDS = {"acc": ("Acc", "XYZ", "m/s2"), "freeacc": ("FreeAcc", "ENU", "m/s2"), "gyr": ("Gyr", "XYZ", "rad/s")}
KINDS["mag"] = ("Mag", "XYZ", "as recorded")
TASKS = (
    *("SelfPace", "HurriedPace", "SelfPace_mat", "HurriedPace_mat", "SelfPace_matTURN", "TandemGait", "TUG"),
    *("Balance", "SelfPace_doorpat", "FreeWalk"),
)
FILE_NAME = re.compile(r"((?:NLS|HC|WPD|WHC)\d+)(s\d+)?(?: *\([^)]*\))?_(.+)\.csv", re.IGNORECASE)
CENTRES = {"NLS": "NLS", "HC": "HC", "WPD": "WPD+WHC", "WHC": "WPD+WHC"}
FACTS = {"years_since_pd_diagnosis": "years_since_diagnosis", "modified_hoehn_yahr_score": "hoehn_yahr"}
SWAPPED = {"WHC026": ("MidLatThigh", "LatShank")}
"""Sensors that are reported to have been worn on the opposite side."""


def _header(file: TextFile) -> Layout | None:
    if not any("generalevent" in line.lower() or "_freeacc_e" in line.lower() for line in file.lines[:5]):
        return None
    return file.find_header(lambda cells: "time" in (cell.lower() for cell in cells))


def recognises(file: TextFile) -> bool:
    """By a `GeneralEvent` column, or one of acceleration towards the east."""
    return _header(file) is not None


def _columns(at: dict[str, int]) -> Columns:
    channels, units = {}, {}
    for sensor in SENSORS:
        for kind, (word, axes, unit) in KINDS.items():
            names = [f"{sensor}_{word}_{axis}".lower() for axis in axes]
            if all(name in at for name in names):
                channels[f"{sensor}_{kind}"], units[f"{sensor}_{kind}"] = [at[name] for name in names], unit
    return Columns(channels, units, at["time"], "s")


def _positions(layout: Layout) -> dict[str, int]:
    return {name.lower(): position for position, name in enumerate(layout.names)}


def _walkway_dtypes(at: dict[str, int], names: Sequence[str]) -> dict[int, type[pl.DataType]]:
    return {at[name]: pl.String if name in walkway.CELLS else pl.Float32 for name in names}


@lru_cache(maxsize=8)
def _standing(path: Path, changed_ns: int, names: tuple[str, ...]) -> walkway.Calibration | None:
    """None if the file lacks these columns."""
    file = TextFile(path)
    with naming_file(path):
        if (layout := _header(file)) is None or not set(names) <= set(at := _positions(layout)):
            return None
        frames = list(file.blocks(layout, _walkway_dtypes(at, names)))
    loads = [walkway.levels({name: frame[str(at[name])] for name in names}) for frame in frames]
    return walkway.calibrate(np.concatenate([np.empty((0, 2)), *loads]))


def _calibration(
    at: dict[str, int], options: ReadOptions, notes: list[str]
) -> tuple[tuple[str, ...], walkway.Calibration | None]:
    """The walkway's columns that this file shares with the standing trial, and what that trial gives for them."""
    present = [names for names in (walkway.CELLS, walkway.TOTALS) if set(names) <= set(at)]
    standing, reason = options.standing_trial, "its person's weight or Balance trial is not known"
    try:
        for names in present if standing and options.mass_kg else ():
            assert standing
            if calibration := _standing(standing, standing.stat().st_mtime_ns, names):
                return (*names, *(walkway.CONTACTS if set(walkway.CONTACTS) <= set(at) else ())), calibration
            reason = "its person's Balance trial has no walkway columns"
    except InputError:
        reason = "its person's Balance trial cannot be read"
    if present:
        notes.append(f"The walkway gives no force, as {reason}.")
    return (), None


def parse(file: TextFile, options: ReadOptions) -> Iterator[Raw]:
    """The sensors; force, where the person's mass and Balance trial are known; and labels, given `--fog-word`."""
    layout = _header(file)
    assert layout is not None
    at = _positions(layout)
    columns, words = _columns(at), set[str]()
    texts = [at[name] for name in ("time", "clinicalevent") if name in at]
    dtypes: dict[int, type[pl.DataType]] = {p: pl.Float32 for axes in columns.channels.values() for p in axes}
    dtypes |= dict.fromkeys(texts, pl.String)
    pressures, calibration = _calibration(at, options, layout.notes)
    dtypes |= _walkway_dtypes(at, pressures)
    for frame in file.blocks(layout, dtypes):
        raw = to_raw(frame, columns, DateReader())
        raw.notes = layout.notes
        if calibration and options.mass_kg:
            found = {name: frame[str(at[name])] for name in pressures}
            load = walkway.levels(found)
            flags = [found[name].to_numpy() for name in walkway.CONTACTS if name in found]
            contact = (np.column_stack(flags) if flags else load) > 0
            force_n = walkway.in_sequences(load, contact) * (options.mass_kg * GRAVITY_M_S2 / calibration.body_weight)
            raw.channels |= dict(zip(FORCES, force_n.T))
            raw.facts["calibration_cv"] = calibration.cv
        if "clinicalevent" in at:
            events = frame[str(at["clinicalevent"])]
            if new := set(events.drop_nulls().unique()) - words - {"unlabeled"}:
                words |= new
                layout.notes.append(f"ClinicalEvent holds {', '.join(sorted(new))}; --fog-word says which is a freeze.")
            if options.fog_word:
                frozen = events.str.strip_chars().str.to_lowercase().is_in(options.fog_word.lower().split(","))
                raw.channels["fog"] = frozen.fill_null(False).to_numpy().astype(np.float32)
        yield raw


def _participants(path: Path) -> Iterator[dict[str, str]]:
    """Leaves out the free text, such as medication, which no job uses."""
    for row in read_sheet(
        path, ["subject"], {"subject": ("subject_id",), "age": ALIASES["age"], "mass_kg": ("weight_kg",)}
    ):
        facts = {name: row[name] for name in row if name in ("age", "sex", "mass_kg") or name.startswith("mdsupdrs_3")}
        facts |= {ours: row[theirs] for theirs, ours in FACTS.items() if theirs in row}
        with naming_file(path):
            if height_in := number_in(row, "height_in"):
                facts["height_cm"] = f"{height_in * 2.54:.1f}"
        group = "pd" if path.name.upper().startswith("PD") else "control"
        if row.get("source") == "simulated":
            facts["source"] = "simulated"
        yield {"subject": row["subject"].upper(), "group": group, **facts}


def open_study(folder: Path, options: ReadOptions) -> Study | None:
    """Each task's file at any depth, with the clinical tables. An id's prefix gives the centre, not the group."""
    tables = in_order(p for p in folder.iterdir() if re.match(r"(pd|controls)_demographic.*_csv$", plain(p.name)))
    if not tables and not any(plain(p.name) in ("pd_participants", "control_participants") for p in folder.iterdir()):
        return None
    people = tidy_participants(row for table in tables for row in _participants(table))
    entries, tasks = [], {task.lower(): task for task in TASKS}
    for path in in_order(folder.rglob("*")):
        if match := FILE_NAME.fullmatch(path.name):
            name, subject = path.relative_to(folder).as_posix(), match[1].upper()
            swaps = {
                f"{side}_{limb}": SENSORS[f"{other}_{limb}"]
                for limb in SWAPPED.get(subject, ())
                for side, other in ("LR", "RL")
            }
            part = Part(path, replace(options, site_map={**swaps, **options.site_map}))
            task, visit = tasks.get(match[3].lower(), match[3]), (match[2] or "").lower()
            entries.append(Entry(name, (part,), subject, task, visit))
            for group in ("pd", "control"):
                if f"{group}_participants" in plain(name):
                    people.setdefault(subject, {}).setdefault("group", group)
    for subject, facts in people.items():
        if centre := CENTRES.get(subject.rstrip("0123456789")):
            facts["centre"] = centre
    study = Study(folder, tuple(entries), people, tuple(tables))
    standing = {entry.occasion: entry.parts[0].path.absolute() for entry in entries if entry.task == "Balance"}
    return replace(study, entries=tuple(_with_walkway(study, e, standing.get(e.occasion)) for e in entries))


def _with_walkway(study: Study, entry: Entry, standing: Path | None) -> Entry:
    (path, options), mass_kg = entry.parts[0], study.number(entry.subject, "mass_kg")
    options = replace(options, standing_trial=standing, mass_kg=mass_kg if 10 <= mass_kg <= 400 else options.mass_kg)
    return replace(entry, parts=(Part(path, options),))
