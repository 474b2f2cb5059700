"""Axivity's .cwa files. Checked on real files."""

from collections.abc import Iterator

import numpy as np

from ambulo.core.study import ReadOptions
from ambulo.io.formats import loggers
from ambulo.io.packed import seekable
from ambulo.io.raw import Raw
from ambulo.io.tabular.text import TextFile

NAME = "Axivity CWA"
HEADER_BYTES, SECTOR_BYTES = 1024, 512


def recognises(file: TextFile) -> bool:
    """By the suffix."""
    return file.suffix == ".cwa"


def _evenly(time_ns: np.ndarray, sectors: int) -> np.ndarray:
    """The library steps through a sector at the nominal rate. The true one shows between sectors' starts."""
    if sectors < 2 or len(time_ns) % sectors or len(time_ns) < 2 * sectors:
        return time_ns
    starts_ns, size, nominal_ns = time_ns[:: len(time_ns) // sectors], len(time_ns) // sectors, time_ns[1] - time_ns[0]
    steps_ns = np.diff(starts_ns) / size
    steps_ns = np.where(abs(steps_ns - nominal_ns) < 0.2 * nominal_ns, steps_ns, nominal_ns)
    return (starts_ns[:, None] + (np.r_[steps_ns, steps_ns[-1]][:, None] * np.arange(size)).astype(np.int64)).ravel()


def parse(file: TextFile, options: ReadOptions) -> Iterator[Raw]:
    """A block for each piece of about 1 MB. Damaged parts are left out, with a note."""
    notes: list[str] = []
    with seekable(file.path) as source, loggers.private_file() as piece:
        header, body = source.read(HEADER_BYTES), source.read(loggers.PIECE_BYTES)
        while body:
            following = source.read(loggers.PIECE_BYTES)
            ahead = following[:SECTOR_BYTES] if following.startswith(b"AX") and len(following) >= SECTOR_BYTES else b""
            piece.write_bytes(header + body + ahead)
            content = loggers.decoded(piece, notes)
            if (series := content["timeseries"].get("high_frequency")) and (count := len(series["datetime"])):
                sectors = len(content["timeseries"]["low_frequency"]["datetime"])
                series["datetime"] = _evenly(series["datetime"], sectors)
                rate_hz = float(content["metadata"]["configuration"]["sample_rate_hz"])
                if kept := count - count // sectors * bool(ahead):  # The sector ahead just times the one before it.
                    yield loggers.to_raw(series, slice(kept), notes, rate_hz)
            body = following
