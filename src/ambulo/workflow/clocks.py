"""The times that a recording covers, against which another tool's times are checked."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ambulo.core.recording import Recording
from ambulo.core.study import Entry

EARLY_S, LATE_S = 0.25, 5.0
"""How far outside its recording a time may lie. A tool may pad its last window, by a quarter of the whole at most."""


class Clock(NamedTuple):
    """When a recording's first and last samples were taken, and how many it has."""

    start_s: float
    end_s: float
    samples: int

    @classmethod
    def of(cls, entry: Entry, blocks: Iterable[Recording]) -> "Clock":
        """Where the study takes a stretch of a file, the rest has no known end."""
        spans = [(own.time_s[0], own.time_s[-1], len(own)) for own in blocks]
        start_s = -np.inf if np.isfinite(entry.start_s) else spans[0][0]
        end_s = np.inf if np.isfinite(entry.end_s) else spans[-1][1]
        return cls(start_s, end_s, sum(samples for *_, samples in spans))

    def holds(self, first_s: float, last_s: float) -> bool:
        """Whether times from `first_s` to `last_s` can be on it."""
        late_s = np.clip((self.end_s - self.start_s) / 4, EARLY_S, LATE_S)
        return bool(self.start_s - EARLY_S <= first_s and last_s <= self.end_s + late_s)
