"""Writes outputs whole or not at all, and never over an input."""

import json
import math
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ambulo.errors import InputError
from ambulo.study import Entry

PARTIAL = ".partial-"


def check_outputs(folder: Path, names: Iterable[str], inputs: Iterable[Path]) -> None:
    """Refuse, before any work is done, outputs that cannot or must not be written."""
    if (blocker := next(path for path in (folder, *folder.absolute().parents) if path.exists())).is_file():
        raise InputError(f"{blocker} is a file, but a folder is needed there. Choose another --out.")
    present = {(s.st_dev, s.st_ino) for name in names if (folder / name).exists() and (s := (folder / name).stat())}
    for path in inputs if present else ():
        if path.exists() and (path.stat().st_dev, path.stat().st_ino) in present:
            raise InputError(f"{path} is an input and would be overwritten. Choose another --out.")


def check_new_folder(folder: Path) -> None:
    check_outputs(folder, (), ())
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty, and nothing is overwritten. Choose a new --out.")


@contextmanager
def _scratch(parent: Path, kind: str = "") -> Iterator[Path]:
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=PARTIAL + kind, dir=parent) as scratch:
        yield Path(scratch)


@contextmanager
def staged_files(folder: Path, stale: Sequence[str] = ()) -> Iterator[Path]:
    """A place to write files that move into `folder` once all are complete.

    `stale` names outputs of an earlier run that must not stay beside the new ones.
    """
    for left_behind in folder.glob(f"{PARTIAL}files-*"):  # By a run that was killed.
        shutil.rmtree(left_behind, ignore_errors=True)
    with _scratch(folder, "files-") as scratch:
        yield scratch
        for name in stale:
            if not (scratch / name).exists():
                (folder / name).unlink(missing_ok=True)
        for path in [path for path in scratch.rglob("*") if path.is_file()]:
            target = folder / path.relative_to(scratch)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.replace(target)


@contextmanager
def staged_folder(folder: Path) -> Iterator[Path]:
    """A place to write a folder that takes the place of `folder` once it is complete."""
    folder = folder.resolve()
    with _scratch(folder.parent) as scratch:
        (scratch / "new").mkdir()
        yield scratch / "new"
        if folder.exists() and os.path.samefile(folder, Path.cwd()):  # noqa: PTH121
            shutil.copytree(scratch / "new", folder, dirs_exist_ok=True)
            return
        if folder.exists():
            folder.replace(scratch / "old")
        (scratch / "new").replace(folder)


def safe_name(entry: Entry, taken: set[str]) -> str:
    """`person/recording` in letters of our own choosing, so that no text from a table can lead outside a folder."""
    subject, stem = (
        re.sub(r"[^\w-]+", "_", text)[:60].strip("-") or "_" for text in (entry.subject, Path(entry.name).stem)
    )
    name, copy = f"{subject}/{stem}", 1
    while name.lower() in taken:
        copy += 1
        name = f"{subject}/{stem}_{copy}"
    taken.add(name.lower())
    return name


def as_table(rows: Sequence[Mapping[str, Any]], columns: Sequence[str] | None = None) -> pl.DataFrame:
    names = columns or list(dict.fromkeys(name for row in rows for name in row))
    return pl.DataFrame({name: [jsonable(row.get(name)) for row in rows] for name in names}, strict=False)


def spreadsheet_safe(table: pl.DataFrame) -> pl.DataFrame:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, and NaN becomes empty."""
    text = pl.col(pl.String)
    is_number = text.str.contains(r"^[-+]\d+\.?\d*$")
    return table.with_columns(
        pl.when(is_number).then(text).otherwise(text.str.replace(r"^([=+\-@\t\r])", "'$1")).replace("", None),
        pl.col(pl.Float32, pl.Float64).fill_nan(None).round(6),
    )


def write_csv(table: pl.DataFrame, path: Path) -> None:
    with path.open("wb") as file:
        spreadsheet_safe(table).write_csv(file)


def jsonable(value: Any) -> Any:
    """Plain Python values, with None for what could not be measured."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    return value


def write_json(value: Any, path: Path) -> None:
    path.write_text(json.dumps(jsonable(value), indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
