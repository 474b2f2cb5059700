"""Records a stream's signals and events from a thread of its own, so that no disk can hold up a cue."""

import errno
import json
import os
import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from time import monotonic
from typing import BinaryIO, NamedTuple

import polars as pl

from ambulo.core.errors import InputError
from ambulo.core.recording import Recording, concatenate, unmeasured
from ambulo.fog.events import Event, Note
from ambulo.fog.session_folder import SessionFolder
from ambulo.io.convert import to_frame

SAVE_EVERY_S = 0.25
SLOW_S = 2.0
MOST_WAITING_BYTES, ITEM_BYTES = 64 << 20, 2048
"""What may wait for a slow disk, and about what an item takes beside its samples."""
CLOSING_S = 30.0
LAST_COLUMN = "line_end"
"""It is always empty. A line that was cut inside its last number then lacks a cell, and is left out on reading."""


class _Item(NamedTuple):
    content: Recording | Event
    came_at: float
    bytes_until: int
    """Of all items so far, this one included."""


class Recorder:
    """Appends to one new session of a folder. It waits for the disk only as its `with` block ends."""

    def __init__(self, folder: SessionFolder) -> None:
        self._folder, self._waiting, self._closing = folder, deque[_Item](), threading.Event()
        self._channels: tuple[str, ...] = ()
        self._bytes, self._time_s = 0, 0.0
        self._failure: Exception | None = None
        self._told, self._unrecorded = "", set[str]()
        self._writer = threading.Thread(target=self._write, daemon=True)

    def add_block(self, block: Recording) -> None:
        """Take the next samples. Raises InputError if the first have a channel that could not be kept."""
        if not self._channels:
            if block.withheld:
                raise InputError(f"--record keeps every channel, but {next(iter(block.withheld.values()))}.")
            self._channels = tuple(block.channels)
            self._writer.start()
        self._time_s = float(block.time_s[-1])
        self._unrecorded |= {*block.channels, *block.withheld}.difference(self._channels)
        self._put(block, block.time_s.nbytes + sum(values.nbytes for values in block.channels.values()))

    def add_event(self, event: Event) -> None:
        """Take the next event."""
        self._put(event.copy(), 0)

    def new_faults(self) -> list[Event]:
        """An event if the recording has just fallen behind, failed or begun to miss a channel."""
        oldest, text = self._oldest(), ""
        if self._failure:
            text = f"Recording has stopped: {_cause(self._failure)}. Cueing goes on."
        elif oldest and monotonic() - oldest.came_at > SLOW_S:
            text = f"The disk is over {SLOW_S:g} s behind. What waits for it would be lost in a power cut."
        elif self._unrecorded:
            text = f"Not recorded, as it was not readable from the start: {', '.join(sorted(self._unrecorded))}."
        is_new, self._told = text and text != self._told, text
        return [Note(event="record_fault", time_s=self._time_s, text=text)] if is_new else []

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """Save what still waits. Raises OSError if not all was saved, unless another error is under way."""
        self._closing.set()
        if self._writer.is_alive():
            self._writer.join(CLOSING_S)
        if self._writer.is_alive():
            self._failure = self._failure or OSError("the disk does not answer")
        if self._failure and not (kind and issubclass(kind, Exception)):
            raise OSError(errno.EIO, f"the recording is incomplete: {_cause(self._failure)}", str(self._folder.path))

    def _oldest(self) -> _Item | None:
        try:
            return self._waiting[0]
        except IndexError:  # The writer may take the last at any moment.
            return None

    def _put(self, content: Recording | Event, size_bytes: int) -> None:
        if (oldest := self._oldest()) and self._bytes - oldest.bytes_until > MOST_WAITING_BYTES:
            self._failure = self._failure or OSError("the disk is too slow")
        if not self._failure:
            self._bytes += size_bytes + ITEM_BYTES
            self._waiting.append(_Item(content, monotonic(), self._bytes))

    def _write(self) -> None:
        try:
            session, listed, last = self._folder.new_session(), False, False
            with session.signals.open("ab") as signals, session.events.open("xb") as events:
                while not last:
                    last = self._closing.is_set()
                    items = [item.content for item in self._waiting.copy()]
                    blocks = [own for own in items if isinstance(own, Recording)]
                    _save(signals, self._lines(blocks, with_header=not signals.tell()) if blocks else "")
                    _save(events, "".join(f"{json.dumps(own)}\n" for own in items if isinstance(own, dict)))
                    if signals.tell() and not listed:
                        try:
                            self._folder.add_to_listing(session)
                            listed = True
                        except PermissionError:  # Excel has opened the listing, and may yet close it.
                            if last:
                                raise
                    for _ in items:
                        self._waiting.popleft()
                    self._closing.wait(SAVE_EVERY_S if signals.tell() else 0.01)
        except Exception as error:  # Whatever it is, the cue goes on and the user is told.
            self._failure = error

    def _lines(self, blocks: Sequence[Recording], with_header: bool) -> str:
        block = concatenate(blocks).as_measured()  # A replayed file's dropouts were filled.
        channels = {name: block.channels.get(name, unmeasured(name, len(block))) for name in self._channels}
        frame = to_frame(replace(block, channels=channels))
        frame = frame.with_columns(pl.col("time_s").round(9), pl.lit(None, pl.Int8).alias(LAST_COLUMN))
        return frame.write_csv(include_header=with_header)


def _save(file: BinaryIO, text: str) -> None:
    if text:
        file.write(text.encode())
        file.flush()
        os.fsync(file.fileno())


def _cause(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)
