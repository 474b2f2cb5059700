"""What the formats of Axivity, ActiGraph and GENEActiv share: they are decoded by actfast.

That library reads a whole file at once, and these span weeks, so it is handed one small piece after another. Nothing
but samples is taken: a file can hold a name and a birth date.
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ambulo.core.errors import InputError, require
from ambulo.io.raw import DAMAGED, UNNAMED, Raw

if TYPE_CHECKING:
    from actfast import ActfastResult, TimeseriesData

PIECE_BYTES = 1 << 20
ACC, GYR = f"{UNNAMED}_acc", f"{UNNAMED}_gyr"


def decoded(path: Path, notes: list[str]) -> "ActfastResult":
    """What a piece holds. Adds to the notes if some of it is damaged."""
    actfast = require("actfast", "devices")
    try:
        content = actfast.read(path, lenient=True)
    except BaseException as error:  # A panic in Rust is no Exception.
        if not isinstance(error, ValueError | OSError) and type(error).__name__ != "PanicException":
            raise
        raise InputError("it is damaged, or not what its suffix says. Download it from the device again.") from error
    if content["warnings"] and not notes:
        notes.append(DAMAGED)
    return content


def to_raw(series: "TimeseriesData", rows: slice, notes: list[str], rate_hz: float | None = None) -> Raw:
    """Some rows of a decoded piece, as a block."""
    signals = {ACC: series.get("acceleration"), GYR: series.get("gyroscope")}
    channels = {name: values[rows] for name, values in signals.items() if values is not None}
    time_s = series["datetime"][rows] / 1e9
    return Raw(channels, {ACC: "g", GYR: "deg/s"}, time_s, "date", rate_hz, notes, exact_units=True)


@contextmanager
def private_file() -> Iterator[Path]:
    """The library reads only from a path. Linux has paths for memory, which no kill can leave on a disk."""
    if sys.platform == "linux" and hasattr(os, "memfd_create"):
        with os.fdopen(os.memfd_create("piece"), "rb") as memory:
            yield Path(f"/proc/self/fd/{memory.fileno()}")
    else:
        with tempfile.TemporaryDirectory() as scratch:
            (piece := Path(scratch) / "piece").touch(0o600)
            yield piece
