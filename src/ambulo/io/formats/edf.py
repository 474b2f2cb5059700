"""EDF, EDF+ and their 24-bit form BDF, through edfio. Checked on files that edfio and MNE wrote, and on no device's.

A header is followed by records of one duration, each with every channel's samples at its own rate. The library is
handed a few records at a time. The header's fields on the patient are never looked at.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import IO, TYPE_CHECKING

import numpy as np

from ambulo.core.errors import InputError, require
from ambulo.core.study import ReadOptions
from ambulo.io.file_errors import unexpected_content
from ambulo.io.packed import check_unpacked, opened
from ambulo.io.raw import BLOCK_ROWS, Raw
from ambulo.io.tabular.channels import MARKS_NOT_READ, Channel, motion_columns, no_motion
from ambulo.io.tabular.text import TextFile

if TYPE_CHECKING:
    from edfio import EdfSignal

NAME = "EDF"
PIECE_BYTES = 1 << 24
FIELD_BYTES, BEFORE_COUNTS_BYTES = 256, 216  # Of the file's own fields and of each channel's.
START, SIZE, VARIANT, RECORDS, DURATION, CHANNELS = map(
    slice, (168, 184, 192, 236, 244, 252), (184, 192, 236, 244, 252, 256)
)
NO_DATE = "01.01.85"
ONSET = re.compile(rb"([+-]\d{1,12}(?:\.\d*)?)\x14\x14")
WORDS = re.compile(rb"\x14[^\x14\0]+\x14")  # An annotation's, which the time of a record lacks.
DAMAGED_HEADER = "its header is damaged, or not that of an EDF file. Export it again."


def recognises(file: TextFile) -> bool:
    """By the suffix."""
    return file.suffix in (".edf", ".bdf")


def sensors(file: TextFile, options: ReadOptions) -> list[Iterator[Raw]]:
    """The motion channels of each rate. Other channels, and annotations, are left out."""
    with opened(file.path) as stream:
        header = _Header(stream)
    with unexpected_content():
        signals = header.signals(bytes(header.record_bytes))
        channels = [Channel(s.label.strip(), s.physical_dimension.strip(), s.transducer_type) for s in signals]
        if (columns := motion_columns(channels, options.columns)) is None:
            labels = [channel.label for channel in channels]
            raise no_motion("channels", labels, labels)
        by_rate: dict[int, dict[str, Sequence[int]]] = {}
        for name, positions in columns.channels.items():
            axes = [signals[position] for position in positions]
            if len({axis.samples_per_data_record for axis in axes}) > 1:
                raise InputError(f"the axes of {name} have different rates. Export them at one.")
            if not all(a.digital_min < a.digital_max and 0 < abs(a.physical_max - a.physical_min) < 1e12 for a in axes):
                raise InputError(f"the header gives {name} no scale. Export it again.")
            by_rate.setdefault(axes[0].samples_per_data_record, {})[name] = positions
    return [_blocks(file, header, own, columns.units, per_record) for per_record, own in by_rate.items()]


class _Header:
    """Where the records lie and when each starts, which the library does not tell. Raises InputError if damaged."""

    def __init__(self, stream: IO[bytes]) -> None:
        own = stream.read(FIELD_BYTES)
        self._is_bdf = own.startswith(b"\xffBIOSEMI")
        try:
            count, self.records, self.record_s = int(own[CHANNELS]), int(own[RECORDS]), float(own[DURATION])
            fields = stream.read(FIELD_BYTES * max(count, 0))
            samples = [int(fields[BEFORE_COUNTS_BYTES * count + 8 * n :][:8]) for n in range(count)]
            self.bytes = own + fields
            sound = int(own[SIZE]) == len(self.bytes) and min(samples) > 0 and 0 < self.record_s < 1e6
        except ValueError:  # Its words could quote the patient's fields.
            raise InputError(DAMAGED_HEADER) from None
        edges = np.cumsum([0, *samples]) * (3 if self._is_bdf else 2)
        self.record_bytes = int(edges[-1])
        annotations = [n for n in range(count) if fields[16 * n + 1 :].startswith(b"DF Annotations")]
        self._annotations = [(int(edges[n]), int(edges[n + 1])) for n in annotations]
        if not sound or (own[VARIANT][3:5] == b"+D" and not annotations):
            raise InputError(DAMAGED_HEADER)
        if self.record_bytes > PIECE_BYTES:
            raise InputError(f"its records are over the limit of {PIECE_BYTES >> 20} MB. Export it with shorter ones.")
        self.start_s = 0.0
        if not (start := own[START].decode("latin-1")).startswith(NO_DATE):
            with suppress(ValueError):
                self.start_s = datetime.strptime(start, "%d.%m.%y%H.%M.%S").replace(tzinfo=UTC).timestamp()

    def signals(self, records: bytes) -> Sequence["EdfSignal"]:
        """The channels of some whole records."""
        edfio, header = require("edfio", "devices"), bytearray(self.bytes)
        header[RECORDS] = b"%-8d" % (len(records) // self.record_bytes)
        read = edfio.read_bdf if self._is_bdf else edfio.read_edf
        return read(bytes(header) + records, header_encoding="latin-1").signals

    def onsets_s(self, records: bytes, before: int) -> np.ndarray:
        """In EDF+, each record states its own, so that a pause shows. NaN where that is damaged."""
        starts = range(0, len(records), self.record_bytes)
        if not self._annotations:
            return (before + np.arange(len(starts))) * self.record_s
        found = (ONSET.match(records, start + self._annotations[0][0]) for start in starts)
        return np.array([float(onset[1]) if onset else np.nan for onset in found])

    def has_annotations(self, records: bytes) -> bool:
        """Whether any of these records holds one."""
        starts = range(0, len(records), self.record_bytes)
        return any(WORDS.search(records, at + first, at + end) for first, end in self._annotations for at in starts)


def _blocks(
    file: TextFile, header: _Header, channels: Mapping[str, Sequence[int]], units: Mapping[str, str], per_record: int
) -> Iterator[Raw]:
    at_once, done = max(min(PIECE_BYTES // header.record_bytes, BLOCK_ROWS // per_record), 1), 0
    rate_hz, notes = per_record / header.record_s, list[str]()
    with opened(file.path) as stream:
        stream.read(len(header.bytes))
        while records := stream.read(at_once * header.record_bytes):
            check_unpacked(file.path, stream.tell())
            if not (count := len(records) // header.record_bytes):
                break
            records = records[: count * header.record_bytes]
            with unexpected_content():
                signals = header.signals(records)
                values = {name: np.column_stack([signals[at].data for at in axes]) for name, axes in channels.items()}
            time_s = header.start_s + header.onsets_s(records, done)[:, None] + np.arange(per_record) / rate_hz
            if not notes and header.has_annotations(records):
                notes.append(MARKS_NOT_READ.format("annotations"))
            time_unit = "date" if header.start_s else "s"
            yield Raw(values, dict(units), time_s.ravel(), time_unit, rate_hz, notes, synchronised=True)
            done += count
    if header.records not in (done, -1):  # A recorder leaves -1 until it closes the file.
        raise InputError(
            f"it is cut short or damaged: it holds {done} records, and states {header.records}. Copy it again."
        )
