"""The contents of Mobilise-D's MATLAB files, through SciPy, which reads a variable whole or not at all."""

import struct
import warnings
import zlib
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from ambulo.core.errors import InputError
from ambulo.io.file_errors import unexpected_content
from ambulo.io.packed import seekable

Struct = dict[str, Any]
"""A MATLAB struct: fields of numbers, text, arrays, further structs and lists of them."""
MAX_BYTES, PIECE_BYTES = 1 << 31, 1 << 16
HEADER_BYTES, VERSION_5, COMPRESSED = 128, b"\0\1IM", 15


def variable(path: Path, name: str) -> Struct:
    """One struct of a file. Raises InputError if the file has none of that name, is damaged or is too large."""
    from scipy.io import loadmat

    with seekable(path, MAX_BYTES) as source:
        _check(source)
        source.seek(0)
        with unexpected_content(), warnings.catch_warnings(action="ignore"):
            try:
                found = loadmat(source, variable_names=[name], simplify_cells=True).get(name)
            except (MemoryError, UnboundLocalError) as error:  # SciPy believes the size and class that an array claims.
                raise InputError("it is damaged, or too large for this machine's memory. Copy it again.") from error
    if not isinstance(found, dict):
        raise InputError(f"it has no struct called {name}. Of MATLAB files, just Mobilise-D's are read: export CSV.")
    return found


def _check(source: IO[bytes]) -> None:
    """SciPy parses packed data before it has met their checksum, and may crash on them. So they are tried first."""
    if source.read(HEADER_BYTES)[-len(VERSION_5) :] != VERSION_5:
        raise InputError("it is no MATLAB file of version 7 or earlier. Save it again with -v7.")
    total = 0
    while len(tag := source.read(8)) == 8:
        kind, left = struct.unpack("<II", tag)
        packed = zlib.decompressobj() if kind == COMPRESSED else None
        while left and (piece := source.read(min(left, PIECE_BYTES))):
            left, total = left - len(piece), total + len(packed.decompress(piece) if packed else piece)
            if total > MAX_BYTES:
                raise InputError(f"it unpacks to more than the limit of {MAX_BYTES >> 30} GB. Save fewer trials in it.")
        if left or (packed and not packed.eof):
            raise InputError("it is cut short or damaged. Copy it again.")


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
