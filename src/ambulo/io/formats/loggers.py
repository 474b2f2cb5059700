"""Axivity's .cwa and ActiGraph's .gt3x files, through actfast. Checked on real files, but for 16-bit ActiGraph logs.

That library reads a whole file at once, and these span weeks, so it is handed one small piece after another. Nothing
but samples is taken: an ActiGraph file can hold a name and a birth date.
"""

import os
import re
import struct
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np

from ambulo.core.errors import InputError, require
from ambulo.core.study import ReadOptions
from ambulo.io.file_errors import unexpected_content
from ambulo.io.packed import seekable
from ambulo.io.raw import UNNAMED, Raw
from ambulo.io.tabular.archives import check_archive
from ambulo.io.tabular.text import TextFile

if TYPE_CHECKING:
    from actfast import ActfastResult, TimeseriesData

NAME = "Axivity or ActiGraph logger"
PIECE_BYTES = 1 << 20
CWA_HEADER_BYTES, SECTOR_BYTES = 1024, 512
MAX_LOG_BYTES, MAX_INFO_BYTES = 1 << 34, 1 << 20
RECORD_HEAD = struct.Struct("<BBIH")
PACKED_SAMPLES, PARAMETERS, WIDE_SAMPLES = 0x00, 0x15, 0x1A
ONE_SECOND = "Sample Rate: 100\nStart Date: 0\nLast Sample Time: 10000000\n"
"""The library takes just the room to reserve from an info.txt, and reserves 4 GB where that is not stated."""
ACC, GYR = f"{UNNAMED}_acc", f"{UNNAMED}_gyr"


def recognises(file: TextFile) -> bool:
    """By the suffix."""
    return file.suffix in (".cwa", ".gt3x")


def _read(path: Path, notes: list[str]) -> "ActfastResult":
    actfast = require("actfast", "devices")
    try:
        content = actfast.read(path, lenient=True)
    except BaseException as error:  # A panic in Rust is no Exception.
        if not isinstance(error, ValueError | OSError) and type(error).__name__ != "PanicException":
            raise
        raise InputError("it is damaged, or not what its suffix says. Download it from the device again.") from error
    if content["warnings"] and not notes:
        notes.append("Damaged parts of the file were left out.")
    return content


def _raw(series: "TimeseriesData", rows: slice, notes: list[str], rate_hz: float | None = None) -> Raw:
    signals = {ACC: series.get("acceleration"), GYR: series.get("gyroscope")}
    channels = {name: values[rows] for name, values in signals.items() if values is not None}
    time_s = series["datetime"][rows] / 1e9
    return Raw(channels, {ACC: "g", GYR: "deg/s"}, time_s, "date", rate_hz, notes, exact_units=True)


def _evenly(time_ns: np.ndarray, sectors: int) -> np.ndarray:
    """The library steps through a sector at the nominal rate. The true one shows between sectors' starts."""
    if sectors < 2 or len(time_ns) % sectors or len(time_ns) < 2 * sectors:
        return time_ns
    starts_ns, size, nominal_ns = time_ns[:: len(time_ns) // sectors], len(time_ns) // sectors, time_ns[1] - time_ns[0]
    steps_ns = np.diff(starts_ns) / size
    steps_ns = np.where(abs(steps_ns - nominal_ns) < 0.2 * nominal_ns, steps_ns, nominal_ns)
    return (starts_ns[:, None] + (np.r_[steps_ns, steps_ns[-1]][:, None] * np.arange(size)).astype(np.int64)).ravel()


def _cwa(file: IO[bytes], piece: Path) -> Iterator[Raw]:
    notes: list[str] = []
    header, body = file.read(CWA_HEADER_BYTES), file.read(PIECE_BYTES)
    while body:
        following = file.read(PIECE_BYTES)
        ahead = following[:SECTOR_BYTES] if following.startswith(b"AX") and len(following) >= SECTOR_BYTES else b""
        piece.write_bytes(header + body + ahead)
        content = _read(piece, notes)
        if (series := content["timeseries"].get("high_frequency")) and (count := len(series["datetime"])):
            sectors = len(content["timeseries"]["low_frequency"]["datetime"])
            series["datetime"] = _evenly(series["datetime"], sectors)
            rate_hz = float(content["metadata"]["configuration"]["sample_rate_hz"])
            if kept := count - count // sectors * bool(ahead):  # The sector ahead just times the one before it.
                yield _raw(series, slice(kept), notes, rate_hz)
        body = following


def _records(log: IO[bytes], notes: list[str]) -> Iterator[bytes]:
    """A record is a head with its kind, its second and its payload's size; the payload; and a checksum."""
    while (head := log.read(RECORD_HEAD.size))[:1] == b"\x1e" and len(head) == RECORD_HEAD.size:
        size = RECORD_HEAD.unpack(head)[-1] + 1
        if len(rest := log.read(size)) < size:
            break
        yield head + rest
    if head.strip(b"\0\xff"):
        notes.append("The file is damaged or cut short, and was read up to that point.")


def _wide_samples(records: Sequence[bytes], about: Mapping[str, str]) -> "TimeseriesData":
    """Newer devices store 16-bit samples, in records that the library skips."""
    with unexpected_content():
        rate_hz, counts_per_g = int(about["Sample Rate"]), float(about["Acceleration Scale"].replace(",", "."))
    if not (rate_hz > 0 and counts_per_g > 1):
        raise InputError("its info.txt has no usable rate or scale. Download it from the device again.")
    parts = [np.frombuffer(r, "<i2", (len(r) - RECORD_HEAD.size - 1) // 6 * 3, RECORD_HEAD.size) for r in records]
    times_s = [RECORD_HEAD.unpack_from(r)[2] + np.arange(len(part) // 3) / rate_hz for r, part in zip(records, parts)]
    acceleration = np.concatenate(parts).reshape(-1, 3) / np.float32(counts_per_g)
    return {"acceleration": acceleration, "datetime": np.concatenate(times_s) * 1e9}


def _gt3x(file: IO[bytes], piece: Path) -> Iterator[Raw]:
    check_archive(file, MAX_LOG_BYTES)
    notes, parameters = list[str](), b""
    with zipfile.ZipFile(file) as archive:
        if not {"log.bin", "info.txt"} <= set(archive.namelist()):
            raise InputError("it has no log.bin, as files of older devices do. Export it from ActiLife as raw CSV.")
        with archive.open("info.txt") as info, archive.open("log.bin") as log:
            about = dict(
                re.findall(r"(Sample Rate|Acceleration Scale): *(\S+)", info.read(MAX_INFO_BYTES).decode("latin-1"))
            )
            records = _records(log, notes)
            while some := list(islice(records, PIECE_BYTES // SECTOR_BYTES)):
                parameters = next((record for record in some if record[1] == PARAMETERS), parameters)
                if wide := [record for record in some if record[1] == WIDE_SAMPLES]:
                    series = _wide_samples(wide, about)
                elif packed := [record for record in some if record[1] == PACKED_SAMPLES]:
                    if not parameters:  # Without them the library would assume a rate and a scale.
                        raise InputError("its log does not state its rate. Export it from ActiLife as raw CSV.")
                    with zipfile.ZipFile(piece, "w") as smaller:
                        smaller.writestr("log.bin", parameters + b"".join(packed))
                        smaller.writestr("info.txt", ONE_SECOND)
                    series = _read(piece, notes)["timeseries"]["acceleration"]
                if (wide or packed) and len(series["datetime"]):
                    yield _raw(series, slice(None), notes)


@contextmanager
def _private_file() -> Iterator[Path]:
    """The library reads only from a path. Linux has paths for memory, which no kill can leave on a disk."""
    if sys.platform == "linux" and hasattr(os, "memfd_create"):
        with os.fdopen(os.memfd_create("piece"), "rb") as memory:
            yield Path(f"/proc/self/fd/{memory.fileno()}")
    else:
        with tempfile.TemporaryDirectory() as scratch:
            (piece := Path(scratch) / "piece").touch(0o600)
            yield piece


def parse(file: TextFile, options: ReadOptions) -> Iterator[Raw]:
    """A block for each piece of about 1 MB. Damaged parts are left out, with a note."""
    with _private_file() as piece, seekable(file.path) as stream:
        yield from (_cwa if file.suffix == ".cwa" else _gt3x)(stream, piece)
