"""The contents of Mobilise-D's MATLAB files, through SciPy, which reads a variable whole or not at all."""

import warnings
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from ambulo.core.errors import InputError
from ambulo.io.file_errors import unexpected_content
from ambulo.io.formats import mat_layout
from ambulo.io.packed import seekable

Struct = dict[str, Any]
"""A MATLAB struct: fields of numbers, text, arrays, further structs and lists of them."""
MAX_BYTES = 1 << 31


def variable(path: Path, name: str) -> Struct:
    """One struct of a file. Raises InputError if the file has none of that name, is damaged or is too large."""
    from scipy.io import loadmat

    with seekable(path, MAX_BYTES) as source, unexpected_content():
        mat_layout.check(source, MAX_BYTES)
        source.seek(0)
        with warnings.catch_warnings(action="ignore"):
            try:
                found = loadmat(source, variable_names=[name], simplify_cells=True).get(name)
            except (MemoryError, UnboundLocalError) as error:  # SciPy believes the size and class that an array claims.
                raise InputError("it is damaged, or too large for this machine's memory. Copy it again.") from error
    if not isinstance(found, dict):
        raise InputError(f"it has no struct called {name}. Of MATLAB files, just Mobilise-D's are read: export CSV.")
    return found


def trials(path: Path) -> dict[str, Struct]:
    """Those with a sensor, by a name such as `TimeMeasure1/Test5/Trial1`."""
    status = path.stat()
    return _trials(path.absolute(), status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=1)  # A file's trials are read one after another.
def _trials(path: Path, *state: int) -> dict[str, Struct]:
    if not (found := dict(_below(variable(path, "data"), ()))):
        raise InputError("it has no trial with a sensor under SU, as Mobilise-D's files have. Export it as CSV.")
    return found


def _below(struct: Struct, names: tuple[str, ...]) -> Iterator[tuple[str, Struct]]:
    if isinstance(struct.get("SU"), dict) and names:
        yield "/".join(names), struct
    elif len(names) < 3:
        for name, inner in struct.items():
            if isinstance(inner, dict):
                yield from _below(inner, (*names, name))
