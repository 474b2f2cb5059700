"""Writes simulated people in WearGait-PD's layout, to exercise its reader."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from ambulo.core.recording import FORCES, Recording
from ambulo.io.formats.weargait import KINDS, SENSORS
from ambulo.simulation.walker import Participant

GROUPS = {"pd": ("PD", "PD PARTICIPANTS"), "control": ("CONTROLS", "CONTROL PARTICIPANTS")}
UNUSED = (*(f"VelInc_{axis}" for axis in "XYZ"), *(f"OriInc_q{n}" for n in range(4)), "Roll", "Pitch", "Yaw")
NEWTONS_PER_LEVEL = 2.5
_Columns = dict[str, np.ndarray | Sequence[str | None]]


def subject_id(number: int, person: Participant) -> str:
    """An id whose prefix tells the centre and the group, as WearGait-PD's do."""
    prefixes = ("NLS", "HC") if person.centre == "A" else ("WPD", "WHC")
    return f"{prefixes[person.group == 'control']}{900 + number}"


def write_task(folder: Path, subject: str, group: str, task: str, recording: Recording) -> None:
    """Write one recording as WearGait-PD's CSV file. The columns that ambulo does not read hold noise."""
    rng, count = np.random.default_rng(0), len(recording)
    columns: _Columns = {
        "Time": [f"{time_s:.2f} sec" for time_s in recording.time_s],
        "GeneralEvent": ["EO_FeetTogether" if task == "Balance" else "Walk"] * count,
        "ClinicalEvent": np.where(recording.channels["fog"] > 0, "Freeze", "unlabeled"),
        **_walkway(recording),
    }
    for sensor, site in SENSORS.items():
        for kind, (word, axes, _) in KINDS.items():
            values = recording.channels.get(f"{site}_{kind}", rng.normal(size=(count, 3)))
            columns |= {f"{sensor}_{word}_{axis}": values[:, i] for i, axis in enumerate(axes)}
        columns |= {f"{sensor}_{name}": rng.normal(size=count) for name in UNUSED}
    for side in "LR":
        insole = [f"insole:{kind}_{axis}" for kind in ("Acc", "Gyr") for axis in "XYZ"]
        for name in (*(f"Pressure{n}" for n in range(1, 17)), *insole, "TotalForce", "CoP_X", "CoP_Y"):
            columns[f"{side}{name}"] = rng.normal(size=count)
    path = folder / GROUPS[group][1] / "CSV files" / f"{subject}_{task}.csv"
    path.parent.mkdir(parents=True, exist_ok=True)
    pl.DataFrame(columns).write_csv(path, float_precision=5)


def _walkway(recording: Recording) -> _Columns:
    """Each foot's force is shared among a number of cells that grows with it."""
    levels = dict(zip("LR", np.rint(recording.stack(FORCES).T / NEWTONS_PER_LEVEL).astype(int)))
    columns: _Columns = {f"{side} Foot Contact": (levels[side] > 0).astype(int) for side in "LR"}
    columns |= {f"{side} Foot Pressure": levels[side] for side in "LR"}
    rows: list[Sequence[str | None]] = []
    for totals in zip(*levels.values()):
        cells = [
            (cell, 10 + 20 * (side == "L"), (total + cell) // count, side)
            for side, total in zip("LR", totals)
            for count in [int(np.ceil(np.sqrt(total)))]
            for cell in range(count)
        ]
        rows.append(["|".join(map(str, values)) for values in zip(*cells)] or [None] * 4)
    return columns | dict(zip(("Walkway_X", "Walkway_Y", "WalkwayPressureLevel", "WalkwayFoot"), map(list, zip(*rows))))


def write_tables(folder: Path, people: Mapping[str, Participant]) -> None:
    """Write each group's table of participants, with its two header rows and its heights in inches."""
    for group, (name, _) in GROUPS.items():
        age = "Age (years)" if group == "pd" else "Age"
        lines = [
            "-,-,-,-,-,Part III,Part III,-",
            f"Subject ID,{age},Sex,Height (in),Weight (kg),MDSUPDRS_3-8-R,MDSUPDRS_3-8-L,Source",
        ]
        lines += [
            f"{subject},{person.age},{'Male' if person.sex == 'M' else 'Female'},{person.height_cm / 2.54:.1f},"
            f"{person.mass_kg},{'2,1' if group == 'pd' else '-,-'},simulated"
            for subject, person in people.items()
            if person.group == group
        ]
        table = folder / f"{name} - Demographic+Clinical - datasetV1.csv"
        table.write_text("\n".join(lines) + "\n", encoding="utf-8-sig", newline="\n")
