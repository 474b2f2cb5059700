"""Keeps a long recording's features in a temporary file, even while they are read: a week's take 130 MB."""

import mmap
import sys
import weakref
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile

import numpy as np

from ambulo.fog.column_log import MOST_BYTES, ROWS_AT_ONCE

LEAST_MAPPED_BYTES = 1 << 24
"""Less is simply read, since each mapping holds a file open."""


class RowFile:
    """Rows of `width` values, in half precision."""

    def __init__(self, width: int) -> None:
        self._width, self._file = width, SpooledTemporaryFile(MOST_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def add(self, rows: np.ndarray) -> None:
        """Take the next rows.

        Parameters
        ----------
        rows : ndarray, shape (rows, width)
        """
        self._file.write(rows.astype(np.float16).tobytes())

    def take(self, wanted: np.ndarray) -> np.ndarray:
        """The wanted rows, once. Many are mapped from the file: go through them with `blocks_of` or `let_go`.

        Parameters
        ----------
        wanted : ndarray of bool, shape (rows,)
        """
        with self._file as file:
            file.flush()
            many = file.tell() >= LEAST_MAPPED_BYTES
            file.seek(0)
            buffer = mmap.mmap(file.fileno(), 0) if many else bytearray(file.read())
        rows, done = np.ndarray((len(wanted), self._width), np.float16, buffer), 0
        for block in blocks_of(rows):
            kept = rows[block][wanted[block]]
            rows[done : done + len(kept)] = kept
            done += len(kept)
        return rows[:done]


def blocks_of(rows: np.ndarray) -> Iterator[slice]:
    """Slices that go through the rows, with one block in memory at a time.

    Parameters
    ----------
    rows : ndarray, shape (rows, width)
    """
    for first in range(0, len(rows), ROWS_AT_ONCE):
        yield slice(first, first + ROWS_AT_ONCE)
        let_go(rows)


def let_go(rows: np.ndarray) -> None:
    """Drop mapped rows from memory. They come back from the file when they are next read.

    Parameters
    ----------
    rows : ndarray, shape (rows, width)
    """
    owner: object = rows
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if sys.platform != "win32" and isinstance(owner, mmap.mmap):
        owner.madvise(mmap.MADV_DONTNEED)
