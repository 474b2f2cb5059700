"""ActiGraph's .gt3x files: an archive of info.txt and log.bin or, up to firmware 2.5, activity.bin.

The 12-bit log is checked on a real file. The rest follows ActiGraph's GT3X-File-Format and NHANES-GT3X-File-Format.
"""

import io
import math
import re
import struct
import zipfile
from collections.abc import Iterator, Sequence
from itertools import compress, count, islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

import numpy as np

from ambulo.core.errors import InputError
from ambulo.core.study import ReadOptions
from ambulo.io.formats import loggers
from ambulo.io.packed import MAX_UNPACKED_BYTES, seekable
from ambulo.io.raw import CUT_SHORT, DAMAGED, Raw
from ambulo.io.tabular.archives import check_archive
from ambulo.io.tabular.text import TextFile

if TYPE_CHECKING:
    from actfast import TimeseriesData

NAME = "ActiGraph GT3X"
MAX_INFO_BYTES, USUAL_RECORD_BYTES = 1 << 20, 512
SEPARATOR, FILLING, RECORD_HEAD = 0x1E, b"\0\xff", struct.Struct("<BBIH")
PACKED_SAMPLES, PARAMETERS, WIDE_SAMPLES = 0x00, 0x15, 0x1A
RATE_KEY, SCALE_KEY = (1, 10), (0, 55)
COUNTS_PER_G = {"NEO": "341", "MRA": "341", "CLE": "341", "MOS": "256"}
"""By the start of the serial number, for firmware that states no scale."""
YEAR_1_TO_1970_S, TICKS_PER_S = 62_135_596_800, 10**7
ONE_SECOND = "Sample Rate: 100\nStart Date: 0\nLast Sample Time: 10000000\n"
"""The library takes just the room to reserve from an info.txt, and reserves 4 GB where that is not stated."""


def recognises(file: TextFile) -> bool:
    """By the suffix."""
    return file.suffix == ".gt3x"


def parse(file: TextFile, options: ReadOptions) -> Iterator[Raw]:
    """A block for each piece of about 1 MB. Records that fail their checksum are left out, with a note."""
    notes, parameters = list[str](), b""
    with seekable(file.path) as source, zipfile.ZipFile(source) as archive, loggers.private_file() as piece:
        check_archive(source, MAX_UNPACKED_BYTES)
        members = set(archive.namelist())
        name = "log.bin" if "log.bin" in members else "activity.bin"
        if not {name, "info.txt"} <= members:
            raise InputError("it has no info.txt, or no samples. Download it from the device again.")
        with archive.open("info.txt") as info, archive.open(name) as log:
            about = _About(info.read(MAX_INFO_BYTES).decode("latin-1"))
            records = _records(log, notes) if name == "log.bin" else _as_records(log, about)
            while some := list(islice(records, loggers.PIECE_BYTES // USUAL_RECORD_BYTES)):
                some = _sound(some, notes)
                parameters = next((record for record in some if record[1] == PARAMETERS), parameters)
                if wide := [record for record in some if record[1] == WIDE_SAMPLES]:
                    series = _wide_samples(wide, about)
                elif packed := [record for record in some if record[1] == PACKED_SAMPLES]:
                    series = _packed_samples([parameters or about.as_parameters(), *packed], piece, notes)
                if (wide or packed) and len(series["datetime"]):
                    yield loggers.to_raw(series, slice(None), notes)


class _About:
    """What info.txt says of the samples. Each fact raises InputError only when it is needed and cannot be used."""

    def __init__(self, text: str) -> None:
        self._facts = dict(re.findall(r"(Serial Number|Sample Rate|Acceleration Scale|Start Date): *(\S+)", text))
        self._facts.setdefault("Acceleration Scale", COUNTS_PER_G.get(self._facts.get("Serial Number", "")[:3], ""))

    def _number(self, name: str, low: float, high: float) -> float:
        text = self._facts.get(name, "").replace(",", ".")
        if not (re.fullmatch(r"[0-9]+(\.[0-9]*)?", text) and low <= float(text) <= high):
            raise InputError(f"its info.txt has no usable {name}. Download it from the device again.")
        return float(text)

    @property
    def rate_hz(self) -> int:
        return round(self._number("Sample Rate", 1, 10_000))

    @property
    def counts_per_g(self) -> float:
        return self._number("Acceleration Scale", 2, 1 << 15)

    @property
    def start_s(self) -> int:
        first, last = ((YEAR_1_TO_1970_S + at_s) * TICKS_PER_S for at_s in (0, 4e9))
        return round(self._number("Start Date", first, last) / TICKS_PER_S) - YEAR_1_TO_1970_S

    def as_parameters(self) -> bytes:
        """The record that older firmware lacks, without which the library would assume a rate and a scale."""
        fraction, exponent = math.frexp(self.counts_per_g)
        scale = exponent << 24 | int(fraction * (1 << 23))
        return _record(PARAMETERS, 0, struct.pack("<HHIHHI", *RATE_KEY, self.rate_hz, *SCALE_KEY, scale))


def _record(kind: int, second: int, payload: bytes) -> bytes:
    """A record is a head with its kind, its second and its payload's size; the payload; and a checksum."""
    body = RECORD_HEAD.pack(SEPARATOR, kind, second, len(payload)) + payload
    return body + (~np.bitwise_xor.reduce(np.frombuffer(body, "u1"))).tobytes()


def _records(log: IO[bytes], notes: list[str]) -> Iterator[bytes]:
    """Zeros may stand between records, and unused memory after them."""
    buffer = io.BufferedReader(cast(io.RawIOBase, log))
    while first := buffer.read(1):
        if first in FILLING:
            ahead = buffer.peek()
            buffer.read(len(ahead) - len(ahead.lstrip(FILLING)))
            continue
        head = first + buffer.read(RECORD_HEAD.size - 1)
        size = int.from_bytes(head[-2:], "little") + 1
        if head[0] != SEPARATOR or len(rest := buffer.read(size)) < size:
            notes.append(CUT_SHORT)
            return
        yield head + rest


def _as_records(activity: IO[bytes], about: _About) -> Iterator[bytes]:
    """activity.bin is one run of 36-bit samples, packed as those of a log are."""
    if about.rate_hz % 2:
        raise InputError(f"its info.txt states {about.rate_hz} Hz, which no such device has. Download it again.")
    size = about.rate_hz * 36 // 8
    for second, payload in zip(count(about.start_s), iter(lambda: activity.read(size), b"")):
        yield _record(PACKED_SAMPLES, second, payload)


def _sound(records: list[bytes], notes: list[str]) -> list[bytes]:
    """Those whose checksum holds, which the library does not look at. With it, all bytes XOR to 0xFF."""
    starts = np.cumsum([0, *map(len, records[:-1])])
    holds = np.bitwise_xor.reduceat(np.frombuffer(b"".join(records), "u1"), starts) == 0xFF
    if not holds.all() and DAMAGED not in notes:
        notes.append(DAMAGED)
    return list(compress(records, holds))


def _packed_samples(records: Sequence[bytes], piece: Path, notes: list[str]) -> "TimeseriesData":
    with zipfile.ZipFile(piece, "w") as smaller:
        smaller.writestr("log.bin", b"".join(records))
        smaller.writestr("info.txt", ONE_SECOND)
    return loggers.decoded(piece, notes)["timeseries"]["acceleration"]


def _wide_samples(records: Sequence[bytes], about: _About) -> "TimeseriesData":
    """Newer devices store 16-bit samples, in records that the library skips."""
    rate_hz = about.rate_hz
    parts = [np.frombuffer(r, "<i2", (len(r) - RECORD_HEAD.size - 1) // 6 * 3, RECORD_HEAD.size) for r in records]
    times_s = [RECORD_HEAD.unpack_from(r)[2] + np.arange(len(part) // 3) / rate_hz for r, part in zip(records, parts)]
    acceleration = np.concatenate(parts).reshape(-1, 3) / np.float32(about.counts_per_g)
    return {"acceleration": acceleration, "datetime": np.concatenate(times_s) * 1e9}
