"""WearGait-PD (Anderson, Kontson et al.). Written from descriptions of its signal files; its tables have been seen."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from ambulo.io.columns import Columns, plain
from ambulo.io.dates import DateReader
from ambulo.io.formats.table import to_raw
from ambulo.io.guard import blaming
from ambulo.io.participants import tidy_participants
from ambulo.io.raw import Raw
from ambulo.io.sheets import ALIASES, number_in, read_sheet
from ambulo.io.text import Layout, TextFile
from ambulo.study import Entry, Part, ReadOptions, Study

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


def header(file: TextFile) -> Layout | None:
    if not any("generalevent" in line.lower() or "_freeacc_e" in line.lower() for line in file.lines[:5]):
        return None
    return file.find_header(lambda cells: "time" in (cell.lower() for cell in cells))


def recognises(file: TextFile) -> bool:
    return header(file) is not None


def _columns(at: dict[str, int]) -> Columns:
    channels, units = {}, {}
    for sensor in SENSORS:
        for kind, (word, axes, unit) in KINDS.items():
            names = [f"{sensor}_{word}_{axis}".lower() for axis in axes]
            if all(name in at for name in names):
                channels[f"{sensor}_{kind}"], units[f"{sensor}_{kind}"] = [at[name] for name in names], unit
    return Columns(channels, units, at["time"], "s")


def parse(file: TextFile, options: ReadOptions) -> Iterator[Raw]:
    layout = header(file)
    assert layout is not None
    at = {name.lower(): position for position, name in enumerate(layout.names)}
    columns, words = _columns(at), set[str]()
    texts = [at[name] for name in ("time", "clinicalevent") if name in at]
    dtypes: dict[int, type[pl.DataType]] = {p: pl.Float32 for axes in columns.channels.values() for p in axes}
    for frame in file.blocks(layout, dtypes | dict.fromkeys(texts, pl.String)):
        raw = to_raw(frame, columns, DateReader())
        raw.notes = layout.notes
        if "clinicalevent" in at:
            events = frame[str(at["clinicalevent"])]
            if new := set(events.drop_nulls().unique()) - words - {"unlabeled"}:
                words |= new
                layout.notes.append(f"ClinicalEvent holds {', '.join(sorted(new))}; --fog-word says which is a freeze.")
            if options.fog_word:
                frozen = events.str.strip_chars().str.to_lowercase() == options.fog_word.lower()
                raw.channels["fog"] = frozen.fill_null(False).to_numpy().astype(np.float32)
        yield raw


def _participants(path: Path) -> Iterator[dict[str, str]]:
    """Leaves out the free text, such as medication, which no job uses."""
    for row in read_sheet(
        path, ["subject"], {"subject": ("subject_id",), "age": ALIASES["age"], "mass_kg": ("weight_kg",)}
    ):
        facts = {name: row[name] for name in row if name in ("age", "sex", "mass_kg") or name.startswith("mdsupdrs_3")}
        facts |= {ours: row[theirs] for theirs, ours in FACTS.items() if theirs in row}
        with blaming(path):
            if height_in := number_in(row, "height_in"):
                facts["height_cm"] = f"{height_in * 2.54:.1f}"
        group = "pd" if path.name.upper().startswith("PD") else "control"
        yield {
            "subject": row["subject"].upper(),
            "group": group,
            **facts,
            **({"source": "simulated"} if row.get("source") == "simulated" else {}),
        }


def open_study(folder: Path, options: ReadOptions) -> Study | None:
    tables = sorted(p for p in folder.iterdir() if re.match(r"(pd|controls)_demographic.*_csv$", plain(p.name)))
    if not tables and not any(plain(p.name) in ("pd_participants", "control_participants") for p in folder.iterdir()):
        return None
    people = tidy_participants(row for table in tables for row in _participants(table))
    entries, tasks = [], {task.lower(): task for task in TASKS}
    for path in sorted(folder.rglob("*")):
        if match := FILE_NAME.fullmatch(path.name):
            name, subject = path.relative_to(folder).as_posix(), match[1].upper()
            swaps = {
                f"{side}_{limb}": SENSORS[f"{other}_{limb}"]
                for limb in SWAPPED.get(subject, ())
                for side, other in ("LR", "RL")
            }
            part = Part(path, replace(options, site_map={**swaps, **options.site_map}))
            entries.append(
                Entry(name, (part,), subject, tasks.get(match[3].lower(), match[3]), (match[2] or "").lower())
            )
            for group in ("pd", "control"):
                if f"{group}_participants" in plain(name):
                    people.setdefault(subject, {}).setdefault("group", group)
    for subject, facts in people.items():
        if centre := CENTRES.get(subject.rstrip("0123456789")):
            facts["centre"] = centre
    return Study(folder, tuple(entries), people, tuple(tables))
