"""Samples on their way through a step that must see a little of the past, or wait for a little of the future."""

from typing import NamedTuple

import numpy as np

from ambulo.core.recording import MOTION, kind_of, unmeasured


class Rows(NamedTuple):
    time_s: np.ndarray
    channels: dict[str, np.ndarray]

    @property
    def motion(self) -> dict[str, np.ndarray]:
        return {name: values for name, values in self.channels.items() if kind_of(name) in MOTION}

    def take(self, rows: slice | np.ndarray) -> "Rows":
        return Rows(self.time_s[rows], {name: values[rows] for name, values in self.channels.items()})

    def followed_by(self, later: "Rows") -> "Rows":
        if not len(self.time_s):
            return later
        channels = {
            name: np.concatenate(
                [p.channels[name] if name in p.channels else unmeasured(name, len(p.time_s)) for p in (self, later)]
            )
            for name in self.channels | later.channels
        }
        return Rows(np.concatenate([self.time_s, later.time_s]), channels)


class Backlog:
    """The rows that a step keeps from one block for the next, as they came."""

    def __init__(self) -> None:
        self._rows, self._done = Rows(np.empty(0), {}), 0

    def add(self, new: Rows) -> tuple[Rows, int]:
        """The kept rows and the new, and how many of them were handed on before."""
        return self._rows.followed_by(new), self._done

    def keep(self, rows: Rows, first: int, done: int) -> None:
        channels = {name: values[first:].copy() for name, values in rows.channels.items()}
        self._rows, self._done = Rows(rows.time_s[first:].copy(), channels), done - first
