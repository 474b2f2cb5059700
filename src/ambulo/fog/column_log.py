"""Keeps a long recording's rows out of memory until its end: a week has 2.4 million quarter seconds."""

import weakref
from tempfile import SpooledTemporaryFile

import numpy as np
import numpy.typing as npt

MOST_BYTES = 1 << 21
"""A larger column moves to a temporary file, which only its owner can read and which goes with the process."""
ROWS_AT_ONCE = 1 << 14


class ColumnLog:
    """Named columns of the given types. One whose rows have several values takes a type such as `(np.float16, 3)`."""

    def __init__(self, **types: npt.DTypeLike) -> None:
        self._types, self.rows = types, 0
        self._files = {name: SpooledTemporaryFile(MOST_BYTES) for name in types}  # noqa: SIM115
        for file in self._files.values():
            weakref.finalize(self, file.close)

    def add(self, **columns: np.ndarray) -> None:
        """Take the next rows of every column."""
        for name, dtype in self._types.items():
            self._files[name].write(columns[name].astype(np.dtype(dtype).base).tobytes())
        self.rows += len(next(iter(columns.values())))

    def take(self, name: str, wanted: np.ndarray | None = None) -> np.ndarray:
        """One column, which the log then forgets.

        Parameters
        ----------
        wanted : ndarray of bool, shape (rows,), optional
            The rows to give. The others never come into memory together.
        """
        dtype, wanted = np.dtype(self._types[name]), np.ones(self.rows, bool) if wanted is None else wanted
        column, done = np.empty(int(wanted.sum()), dtype), 0
        with self._files.pop(name) as file:
            file.seek(0)
            for first in range(0, self.rows, ROWS_AT_ONCE):
                part = np.frombuffer(file.read(ROWS_AT_ONCE * dtype.itemsize), dtype)
                part = part[wanted[first : first + ROWS_AT_ONCE]]
                column[done : done + len(part)], done = part, done + len(part)
        return column
