"""The bytes of a file, whether it is plain, packed as `.gz`, or inside a ZIP file."""

import gzip
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from ambulo.io.tabular.archives import PIECE_BYTES, check_size, check_swelling
from ambulo.io.zip_paths import ZipPath

MAX_UNPACKED_BYTES = 1 << 34


def unpacked(path: Path) -> Path:
    """The path without `.gz`."""
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def is_packed(path: Path) -> bool:
    """Whether its bytes must be unpacked, and so can be read only from start to end."""
    return unpacked(path) != path or (isinstance(path, ZipPath) and path.in_zip)


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """The unpacked bytes as a stream. Whoever reads it to its end calls `check_unpacked` on the way."""
    with path.open("rb") as file:
        if unpacked(path) == path:
            yield file
        else:
            with gzip.open(file) as stream:
                yield cast(IO[bytes], stream)


def check_unpacked(path: Path, read_bytes: int, limit_bytes: int = MAX_UNPACKED_BYTES) -> None:
    """Raises InputError once a packed file has given more than the limit, or than any real file of its size."""
    if is_packed(path):
        check_size(read_bytes, limit_bytes)
        check_swelling(read_bytes, path.stat().st_size)


@contextmanager
def seekable(path: Path, limit_bytes: int = MAX_UNPACKED_BYTES) -> Iterator[IO[bytes]]:
    """The unpacked bytes as a real file, for readers that jump about in it. The limit is on what is unpacked.

    A packed file is copied to one that only this user can read, and that the system removes however the process ends.
    """
    with opened(path) as stream:
        if not is_packed(path):
            yield stream
            return
        with tempfile.TemporaryFile() as copy:
            while piece := stream.read(PIECE_BYTES):
                check_unpacked(path, copy.tell() + len(piece), limit_bytes)
                copy.write(piece)
            copy.seek(0)
            yield copy
