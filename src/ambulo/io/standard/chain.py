"""Files that hold the same sensors one after another, as a logger writes when it starts a new file."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from ambulo.core.errors import InputError
from ambulo.core.recording import Recording
from ambulo.core.study import Part
from ambulo.io.standard.join import with_findings

Reader = Callable[[Part], Iterator[Recording]]
MAX_REPEATED_S = 1.0  # Some loggers start a file with the last samples of the one before.


class _Piece(NamedTuple):
    origin_s: float
    first_s: float
    part: Part


def chained(parts: Sequence[Part], read: Reader) -> list[Iterator[Recording]]:
    """The blocks of each set of sensors, from its files in the order of their clock."""
    if len(parts) == 1:
        return [read(parts[0])]
    pieces: dict[frozenset[str], list[_Piece]] = defaultdict(list)
    opened: dict[frozenset[str], Iterator[Recording]] = {}
    for part in parts:
        first = next(blocks := read(part))
        held = frozenset((*first.channels, *first.withheld))
        held = held - {"fog"} or held  # Some of a sensor's files may have labels, and others none.
        pieces[held].append(_Piece(first.origin_s, first.time_s[0], part))
        # A sensor's only file stays open. Of several, one is open at a time, which bounds the memory.
        opened[held] = chain([first], blocks) if len(pieces[held]) == 1 else _in_turn(pieces[held], read)
    return list(opened.values())


def _in_turn(pieces: Sequence[_Piece], read: Reader) -> Iterator[Recording]:
    pieces = sorted(pieces, key=lambda piece: piece.origin_s + piece.first_s)
    origin_s, done_s = pieces[0].origin_s, -np.inf
    before: Recording | None = None
    for piece in pieces:
        offset_s = piece.origin_s - origin_s
        if piece.first_s + offset_s < done_s - MAX_REPEATED_S:
            raise InputError(
                f"{piece.part.path.name} holds the same sensor at the same time as another of its files. "
                "Give each file its site in recordings.csv, or a recording of its own."
            )
        for block in read(piece.part):
            block = replace(block, time_s=block.time_s + offset_s, origin_s=origin_s)
            if before:
                block = with_findings(block.between(done_s + 0.25 / block.rate_hz), [before, block])
            if len(block):
                yield block
        if len(block):
            before, done_s = block, block.time_s[-1]
