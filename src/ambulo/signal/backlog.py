"""Samples on their way through a step that must see a little of the past, or wait for a little of the future."""

from typing import NamedTuple

import numpy as np

from ambulo.core.recording import MOTION, joined_channels, kind_of


class Rows(NamedTuple):
    """Samples with no checks and nothing known of them, which is all that a step of mending needs.

    Attributes
    ----------
    time_s : ndarray, shape (rows,)
    channels : dict of str to ndarray, shape (rows, 3) or (rows,)
        Named as in a `Recording`.
    """

    time_s: np.ndarray
    channels: dict[str, np.ndarray]

    @property
    def motion(self) -> dict[str, np.ndarray]:
        """The channels of accelerometers and gyroscopes, each of shape (rows, 3)."""
        return {name: values for name, values in self.channels.items() if kind_of(name) in MOTION}

    def take(self, rows: slice | np.ndarray) -> "Rows":
        """The same rows of the clock and of every channel.

        Parameters
        ----------
        rows : slice, or ndarray of shape (rows,) or (kept,)
        """
        return Rows(self.time_s[rows], {name: values[rows] for name, values in self.channels.items()})

    def followed_by(self, later: "Rows") -> "Rows":
        """These rows and then the later ones. A channel is NaN through the part that lacks it."""
        if not len(self.time_s):
            return later
        channels = joined_channels([self.channels, later.channels], [len(self.time_s), len(later.time_s)])
        return Rows(np.concatenate([self.time_s, later.time_s]), channels)


class Backlog:
    """The rows that a step keeps from one block for the next, as they came."""

    def __init__(self) -> None:
        self._rows, self._done = Rows(np.empty(0), {}), 0

    def add(self, new: Rows) -> tuple[Rows, int]:
        """The kept rows and the new, and how many of them were handed on before."""
        return self._rows.followed_by(new), self._done

    def keep(self, rows: Rows, first: int, done: int) -> None:
        """Keep a copy of `rows` from row `first` on. Those before row `done` have been handed on."""
        # Axes that lie one after another in memory stay so, which makes every later check faster.
        channels = {name: values[first:].copy("K") for name, values in rows.channels.items()}
        self._rows, self._done = Rows(rows.time_s[first:].copy(), channels), done - first
