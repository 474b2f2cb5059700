"""The tdcsfog and defog sets of Kaggle's TLVMC freezing-of-gait competition (Salomon et al. 2024).

As the real files have it: a sample number, the lower back's `AccV`, `AccML` and `AccAP`, and a flag for each of three
kinds of freeze. tdcsfog is in m/s², and defog in g.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from ambulo.core.errors import InputError
from ambulo.core.recording import GRAVITY_M_S2
from ambulo.core.study import Entry, Part, ReadOptions, Study
from ambulo.io.folders.names import in_order
from ambulo.io.metadata.participants import tidy_participants
from ambulo.io.metadata.sheets import read_sheet
from ambulo.io.metadata.spelling import without_decimals
from ambulo.io.raw import Raw
from ambulo.io.tabular.columns import plain
from ambulo.io.tabular.text import Layout, TextFile

NAME = "Kaggle TLVMC"
AXES, FLAGS, VALID = ("accv", "accml", "accap"), ("starthesitation", "turn", "walking"), ("valid", "task")
RATES_HZ = {"tdcsfog": 128.0, "defog": 100.0}
FACTS = {"yearssincedx": "years_since_diagnosis", "updrsiii_on": "updrs3_on", "updrsiii_off": "updrs3_off"}


def _header(file: TextFile) -> Layout | None:
    if "accml" not in "".join(file.lines[:20]).lower():
        return None
    return file.find_header(lambda cells: set(AXES) <= set(map(plain, cells)))


def recognises(file: TextFile) -> bool:
    """By the names of the three axes."""
    return _header(file) is not None


def parse(file: TextFile, options: ReadOptions) -> Iterator[Raw]:
    """Any of the flags is a freeze. In defog the label is known only where `Valid` and `Task` are both true."""
    layout = _header(file)
    assert layout is not None
    at = {name: p for p, cell in enumerate(layout.names) if (name := plain(cell)) in ("time", *AXES, *FLAGS, *VALID)}
    rate_hz = None
    for frame in file.blocks(layout, {p: pl.Float64 if name == "time" else pl.Float32 for name, p in at.items()}):
        column = {name: frame[str(position)].to_numpy() for name, position in at.items()}
        acc = np.column_stack([column[name] for name in AXES])
        channels = {"lower_back_acc": acc}
        if flags := [column[name] for name in FLAGS if name in at]:
            judged = np.all([column[name] == 1 for name in VALID if name in at], axis=0)
            channels["fog"] = np.where(judged, np.max(flags, axis=0), np.nan)
        rate_hz = rate_hz or RATES_HZ[_set_of(file.path, "valid" in at, acc)]
        yield Raw(channels, time=column.get("time"), time_unit="count", rate_hz=rate_hz, notes=layout.notes)


def _set_of(path: Path, has_valid: bool, acc: np.ndarray) -> str:
    """Away from its folder, a file shows its set by its columns or by being in g."""
    if path.parent.name in RATES_HZ:
        return path.parent.name
    return "defog" if has_valid or np.nanmean(np.linalg.norm(acc, axis=1)) < GRAVITY_M_S2 / 2 else "tdcsfog"


def open_study(folder: Path, options: ReadOptions) -> Study | None:
    """The competition's folder, or one below it. Its metadata tables give person, visit and medication."""
    # The folder of one set, such as train/tdcsfog, finds its tables further up.
    here = folder.resolve()
    inside = [here.parent] if here.name in ("train", "test") else here.parents[1:2] if here.name in RATES_HZ else []
    root = next((top for top in (here, *inside) if any((top / f"{s}_metadata.csv").exists() for s in RATES_HZ)), None)
    if root is None:
        return None
    entries, tables = [], []
    for name in RATES_HZ:
        paths = in_order(root.glob(f"t[re]*/{name}/[!.]*.csv"))
        if paths := [path for path in paths if path.is_relative_to(here)]:
            tables.append(root / f"{name}_metadata.csv")
            rows = {row["id"]: row for row in read_sheet(tables[-1], ["id", "subject"], {})}
            for path in paths:
                if path.stem not in rows:
                    raise InputError(f"{tables[-1]}: it does not list {path.name}. Add its row, or move the file away.")
                row, parts = rows[path.stem], (Part(path, options),)
                task = f"course_{without_decimals(row['test'])}" if "test" in row else name
                occasion = row.get("visit", ""), row.get("medication", "").lower()
                entries.append(Entry(path.relative_to(here).as_posix(), parts, row["subject"], task, *occasion))
    people = {entry.subject: {"subject": entry.subject, "group": "pd"} for entry in entries}
    if (root / "subjects.csv").exists():
        tables.append(root / "subjects.csv")
        for row in reversed(read_sheet(tables[-1], ["subject"])):  # The first visit's facts stand.
            people.get(row["subject"], {}).update({FACTS.get(k, k): v for k, v in row.items() if k != "visit"})
    return Study(folder, tuple(entries), tidy_participants(people.values()), tuple(tables))
