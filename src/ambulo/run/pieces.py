"""One finished result on disk: an .npz of its arrays, bytes and tables, with JSON that says how they fit together.

Nothing is unpickled or imported. A file can only name a record that the caller's own declared types lead to.
"""

import inspect
import io
import json
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any, get_args, get_origin

import numpy as np
import polars as pl

from ambulo.io.folders.scratch import naming_full_disk

Records = Mapping[str, type]
"""The dataclasses and NamedTuples that a result may hold, by name."""
COLLECTIONS = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
LAYOUT = "layout"
MANY_ROWS = 50_000
"""A longer table is written column by column, since writing one makes two passing copies of it."""


@dataclass(frozen=True)
class _Table:
    """A table that turns into bytes only while it is written, so that a large result is never held twice."""

    frame: pl.DataFrame

    def __array__(self, dtype: None = None, copy: bool | None = None) -> np.ndarray:
        return np.frombuffer(self.frame.write_ipc_stream(None).getvalue(), np.uint8)


def records_in(declared: Iterable[object]) -> Records:
    """Every record that these types lead to, through unions, containers and the records' own fields."""
    found, waiting = dict[str, type](), list(declared)
    while waiting:
        hint = waiting.pop()
        waiting += get_args(hint)
        kind = get_origin(hint) or hint
        if isinstance(kind, type) and _name(kind) not in found and _field_names(kind) is not None:
            found[_name(kind)] = kind
            waiting += [own for base in kind.__mro__ for own in inspect.get_annotations(base, eval_str=True).values()]
    return found


def keep(result: object, records: Records, path: Path | None) -> Any:
    """Write the result, if there is a path, and give it back as a resumed run would read it."""
    arrays: dict[str, Any] = {}
    layout = _pack(result, records, arrays)
    if path:
        arrays[LAYOUT] = np.frombuffer(json.dumps(layout).encode(), np.uint8)
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        try:
            partial.touch(0o600)
            with naming_full_disk(path.parents[1]), partial.open("wb") as file:
                np.savez(file, **arrays)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    return _unpack(layout, records, arrays)


def load(path: Path, records: Records) -> Any:
    """The result that `keep` wrote. None if it is not there yet, or was damaged by a power cut."""
    try:
        with np.load(path, allow_pickle=False) as arrays:
            return _unpack(json.loads(arrays[LAYOUT].tobytes()), records, arrays)
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
        return None


def _name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def _field_names(kind: type) -> Iterable[str] | None:
    """None for what is neither a dataclass nor a NamedTuple."""
    return (
        [field.name for field in fields(kind) if field.init] if is_dataclass(kind) else getattr(kind, "_fields", None)
    )


def _pack(value: Any, records: Records, arrays: dict[str, Any]) -> Any:
    """A number, a text or None as it is, and anything else as `[kind, content]`. Bulk goes into `arrays`."""

    def stored(kind: str, array: np.ndarray | _Table) -> list[str]:
        arrays[key := str(len(arrays))] = array
        return [kind, key]

    def each(values: Iterable[object]) -> list[object]:
        return [_pack(part, records, arrays) for part in values]

    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray):
        return stored("array", value)
    if isinstance(value, bytes):
        return stored("bytes", np.frombuffer(value, np.uint8))
    if isinstance(value, pl.DataFrame) and value.height > MANY_ROWS and value.width > 1:
        return ["columns", each(column.to_frame() for column in value)]
    if isinstance(value, pl.DataFrame):
        return stored("table", _Table(value))
    if isinstance(value, Mapping):
        return ["dict", [each(value.keys()), each(value.values())]]
    if type(value) in COLLECTIONS.values():
        return [type(value).__name__, each(value)]
    if (name := _name(type(value))) not in records:
        raise TypeError(f"A {name} cannot be kept. If it is a record, declare it in the function's return type.")
    return [name, {field: _pack(getattr(value, field), records, arrays) for field in _field_names(type(value)) or ()}]


def _unpack(layout: Any, records: Records, arrays: Mapping[str, Any]) -> Any:
    def each(parts: Iterable[object]) -> list[object]:
        return [_unpack(part, records, arrays) for part in parts]

    if not isinstance(layout, list):
        return layout
    kind, content = layout
    if kind == "array":
        return arrays[content]
    if kind == "bytes":
        return arrays[content].tobytes()
    if kind == "table":
        table = arrays[content]
        return table.frame if isinstance(table, _Table) else pl.read_ipc_stream(io.BytesIO(table.tobytes()))
    if kind == "columns":
        return pl.DataFrame([_unpack(part, records, arrays).to_series() for part in content])
    if kind == "dict":
        return dict(zip(*map(each, content)))
    if kind in COLLECTIONS:
        return COLLECTIONS[kind](each(content))
    return records[kind](**dict(zip(content, each(content.values()))))
