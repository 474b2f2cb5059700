"""Cuts a recording's blocks anew, at fixed places on its clock, so that no result depends on how it was read."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ambulo.core.intervals import Interval
from ambulo.core.recording import Recording, concatenate

CORE_S, MARGIN_S = 1200.0, 30.0


class Chunk(NamedTuple):
    """A stretch to be judged, with what lies around it."""

    core: Interval
    signal: Recording
    """The samples of the core, and those within `MARGIN_S` of it."""


class Chunker:
    """Holds no more than one chunk and one block. A core without samples is skipped, so gaps cost nothing."""

    def __init__(self) -> None:
        self._held: list[Recording] = []
        self._core: Interval | None = None

    def push(self, block: Recording) -> Iterator[Chunk]:
        """The chunks that this block completes."""
        self._held.append(block)
        self._core = self._core or _core_at(block.time_s[0])
        return self._until(block.time_s[-1] - MARGIN_S)

    def finish(self) -> Iterator[Chunk]:
        """The last chunks."""
        return self._until(np.inf)

    def _until(self, time_s: float) -> Iterator[Chunk]:
        while (core := self._core) and core.end_s <= time_s:
            held = concatenate(self._held)
            yield Chunk(core, held.between(core.start_s - MARGIN_S, core.end_s + MARGIN_S))
            following = np.searchsorted(held.time_s, core.end_s)
            self._core = _core_at(held.time_s[following]) if following < len(held) else None
            self._held = [held.between(core.end_s - MARGIN_S)] if self._core or time_s < np.inf else []


def _core_at(time_s: float) -> Interval:
    start_s = float(time_s // CORE_S * CORE_S)
    return Interval(start_s, start_s + CORE_S)
