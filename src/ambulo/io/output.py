"""Writes outputs whole or not at all, and never over an input or a file of the user's."""

import json
import math
import os
import shutil
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias, overload

import numpy as np
import polars as pl
import polars.selectors as cs

from ambulo.core.errors import InputError
from ambulo.core.study import Entry
from ambulo.io.folders.names import unique_name
from ambulo.io.folders.ownership import FOR_CORRECTING, RECORD, OutputFolder, check_closed, write_record
from ambulo.io.folders.scratch import clear_abandoned, scratch_in

Json: TypeAlias = bool | int | float | str | Sequence["Json"] | Mapping[str, "Json"] | None
"""JSON whose keys are open-ended. Where they are known, a TypedDict says more."""
JsonObject: TypeAlias = dict[str, Json]

CSV_ROWS = 1 << 15
"""Written at a time, so that no large table is copied whole."""


def check_outputs(folder: Path, names: Iterable[str], inputs: Iterable[Path]) -> None:
    """Refuse, before any work is done, outputs that cannot or must not be written."""
    if not (blocker := next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))).is_dir():
        raise InputError(f"{blocker} is a file, but a folder is needed there. Choose another --out.")
    output, names = OutputFolder(folder), set(names)
    present = {_identity(folder / name): name for name in (*names, *output.digests) if (folder / name).exists()}
    read = {present[key]: path for path in inputs if present and path.exists() and (key := _identity(path)) in present}
    for name, path in read.items():
        if name in names and not name.startswith(FOR_CORRECTING):
            raise InputError(f"{path} is an input and would be overwritten. Choose another --out.")
    check_closed(folder / name for name in names if not name.startswith(FOR_CORRECTING))
    output.give_up(read)


def _identity(path: Path) -> tuple[int, int] | Path:
    status = path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()  # Some of Windows' disks number no file.


def check_new_folder(folder: Path, allowed: Collection[str] = ()) -> None:
    """Raises InputError if the folder holds anything but the `allowed` names."""
    check_outputs(folder, (), ())
    clear_abandoned(folder)
    if other := next((path.name for path in sorted(folder.glob("*")) if path.name not in (RECORD, *allowed)), None):
        raise InputError(f"{folder} is not empty (it holds {other}), and nothing is overwritten. Choose a new --out.")


def check_model_folder(folder: Path) -> None:
    """A model may replace an earlier model, but nothing else: not even our own tables."""
    listed = [name for name in OutputFolder(folder).digests if not name.endswith(".csv")]
    kept = [path.name for path in folder.glob("*.kept*")]
    check_new_folder(folder, (*listed, *kept) if "model.json" in listed else ())


@contextmanager
def staged_files(folder: Path, stale: Sequence[str] = (), *, recorded: bool = True) -> Iterator[Path]:
    """A place to write files that move into `folder` once all are complete. A user's file in the way is kept beside.

    `stale` names outputs of an earlier run that must not stay beside the new ones. A name in a subfolder stands for
    all our files there. Files that are not `recorded` are the user's from the start.
    """
    with scratch_in(folder, folder) as staged:
        yield staged
        output = OutputFolder(folder)
        roots = {name.partition("/")[0] for name in stale}
        output.take_in(staged, [name for name in output.digests if name.partition("/")[0] in roots], recorded)


@contextmanager
def staged_folder(folder: Path, *, recorded: bool = False) -> Iterator[Path]:
    """A place to write a folder that becomes `folder` once it is complete. Whatever a user has put there stays.

    A `recorded` folder can be replaced by a later one.
    """
    folder = folder.resolve()
    fixed = folder.exists() and _must_stay(folder)
    with scratch_in(folder if fixed else folder.parent, folder) as staged:
        yield staged
        if fixed or any(folder.glob("*")):
            output = OutputFolder(folder)
            output.take_in(staged, list(output.digests) if recorded else (), recorded)
            return
        if recorded:
            write_record(staged)
        with suppress(FileNotFoundError):
            shutil.copymode(folder, staged)  # A folder that was made private stays so.
            folder.rmdir()
        staged.rename(folder)


def _must_stay(folder: Path) -> bool:
    """Whether another folder cannot take its place. On Windows, that would lose the list of who may open it."""
    return sys.platform == "win32" or folder.is_mount() or folder.samefile(".") or not os.access(folder.parent, os.W_OK)


def safe_name(entry: Entry, taken: set[str]) -> str:
    """`person/recording`, for the files of an entry. It is added to `taken`, and differs from all that were there."""
    return unique_name(entry.subject, entry.name, taken)


def as_table(rows: Sequence[Mapping[str, object]], columns: Sequence[str] | None = None) -> pl.DataFrame:
    """A table whose columns are not known beforehand: those of all the rows, or just the given ones."""
    names = columns or list(dict.fromkeys(name for row in rows for name in row))
    return pl.DataFrame({name: [jsonable(row.get(name)) for row in rows] for name in names}, strict=False)


def spreadsheet_safe(table: pl.DataFrame) -> pl.DataFrame:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, and NaN becomes empty."""
    text, p_values = pl.col(pl.String), cs.float() & cs.by_name("p", "p_holm", require_all=False)
    is_number = text.str.contains(r"^[-+]\d+\.?\d*$")
    return table.with_columns(
        pl.when(is_number).then(text).otherwise(text.str.replace(r"^([=+\-@\t\r])", "'$1")).replace("", None),
        (cs.float() - p_values).fill_nan(None).round(6),
        p_values.fill_nan(None).round_sig_figs(6),  # A small p must not be written as 0.
    )


def write_csv(table: pl.DataFrame, path: Path) -> None:
    """Writes a table so that it is safe to open in a spreadsheet."""
    with path.open("wb") as file:
        for start in range(0, table.height or 1, CSV_ROWS):
            spreadsheet_safe(table.slice(start, CSV_ROWS)).write_csv(file, include_header=not start)


@overload
def jsonable(value: Mapping[str, object]) -> JsonObject:
    """A mapping or TypedDict stays a dictionary."""


@overload
def jsonable(value: object) -> Json:
    """Anything else."""


def jsonable(value: object) -> object:
    """Plain Python values in place of NumPy's and of tuples, with None for what could not be measured."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    return value


def write_json(value: object, path: Path) -> None:
    """Writes anything that `jsonable` takes, in UTF-8."""
    path.write_text(json.dumps(jsonable(value), indent=1, ensure_ascii=False) + "\n", encoding="utf-8", newline="\n")
