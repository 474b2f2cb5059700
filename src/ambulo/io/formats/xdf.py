"""XDF, as Lab Streaming Layer's recorder writes it, through pyxdf. No real file with a motion stream has been seen.

A file is a row of chunks, each with its length, its kind and its stream. The library holds all that it is given in
memory, and guesses its way past damage. So it is given the whole chunks of the motion streams, and nothing else.
"""

import io
import logging
import struct
from collections.abc import Iterator, Mapping
from typing import IO, NamedTuple
from xml.etree import ElementTree

import numpy as np

from ambulo.core.errors import InputError, require
from ambulo.core.recording import kind_of, sensor_of
from ambulo.core.study import ReadOptions
from ambulo.io.file_errors import unexpected_content
from ambulo.io.packed import seekable
from ambulo.io.raw import BLOCK_ROWS, CUT_SHORT, UNNAMED, Raw
from ambulo.io.standard.units import spelled_unit
from ambulo.io.tabular.channels import MARKS_NOT_READ, Channel, motion_columns, no_motion, split_kind
from ambulo.io.tabular.columns import Columns, plain, site_named
from ambulo.io.tabular.text import MAX_COLUMNS, TextFile

NAME = "XDF"
OPENING = b"XDF:"
STREAM_HEADER, SAMPLES, CLOCK_OFFSET, STREAM_FOOTER = 2, 3, 4, 6
MAX_MOTION_BYTES, MAX_HEADER_BYTES = 1 << 28, 1 << 22
VALUE_BYTES = {"int8": 1, "int16": 2, "int32": 4, "int64": 8, "float32": 4, "double64": 8}
QUIET = logging.NullHandler()
BROKEN = "it is damaged, or no XDF file. Copy it again."


class _Stream(NamedTuple):
    name: str
    columns: Columns | None
    """None if it holds no motion."""
    rate_hz: float | None = None
    sample_bytes: int = 0
    labels: tuple[str, ...] = ()
    """Those of its channels. A stream of markers has none."""


def recognises(file: TextFile) -> bool:
    """By the suffix."""
    return file.suffix == ".xdf"


def sensors(file: TextFile, options: ReadOptions) -> list[Iterator[Raw]]:
    """Each motion stream, on the recorder's clock. Markers and all other streams are left out."""
    notes: list[str] = []
    with seekable(file.path) as source, unexpected_content():
        streams, kept = _motion_alone(source, options.columns, notes)
    moving = {number: stream for number, stream in streams.items() if stream.columns}
    if not moving:
        labels = [label for stream in streams.values() for label in stream.labels]
        raise no_motion("streams", [stream.name for stream in streams.values()], labels)
    if not all(stream.labels for stream in streams.values()):
        notes.append(MARKS_NOT_READ.format("marker streams"))
    names = _sensor_names(moving, options)
    return [_blocks(moving[number], names[number], *loaded, notes) for number, loaded in _loaded(kept).items()]


def _sensor_names(streams: Mapping[int, _Stream], options: ReadOptions) -> dict[int, str]:
    """A stream's name counts where it is a site or must tell it apart. `Muse ACC` and `Muse GYRO` are one sensor."""
    mapped = set(map(plain, options.site_map))
    names = {n: plain(s.name) if plain(s.name) in mapped else split_kind(s.name)[1] for n, s in streams.items()}
    several = len(set(names.values())) > 1
    counts = {name for name in names.values() if name and (several or name in mapped or site_named(name))}
    return {number: name if name in counts else UNNAMED for number, name in names.items()}


def _length(source: IO[bytes]) -> int:
    """A number that follows a byte with its own size."""
    if (size := source.read(1)) not in (b"\1", b"\4", b"\10"):
        raise InputError(BROKEN)
    return int.from_bytes(source.read(size[0]), "little")


def _motion_alone(source: IO[bytes], renames: Mapping[str, str], notes: list[str]) -> tuple[dict[int, _Stream], bytes]:
    """All streams by their number, and a file of those with motion. A recorder that crashed leaves half a chunk."""
    streams, kept, size = dict[int, _Stream](), bytearray(OPENING), source.seek(0, io.SEEK_END)
    source.seek(0)
    if source.read(len(OPENING)) != OPENING:
        raise InputError(BROKEN)
    while source.tell() < size:
        length = _length(source)
        if (end := source.tell() + length) > size or source.tell() == size:
            notes.append(CUT_SHORT)
            break
        head = source.read(6)
        kind, number = int.from_bytes(head[:2], "little"), int.from_bytes(head[2:], "little")
        of_stream = kind in (STREAM_HEADER, SAMPLES, CLOCK_OFFSET, STREAM_FOOTER)
        if length < (6 if of_stream else 2) or (of_stream and (number in streams) == (kind == STREAM_HEADER)):
            raise InputError(BROKEN)
        if kind == STREAM_HEADER:
            streams[number] = _described(source.read(min(length - 6, MAX_HEADER_BYTES)), renames)
            source.seek(end - length + 6)
        if of_stream and streams[number].columns:
            if len(kept) + length > MAX_MOTION_BYTES:
                raise InputError(f"its motion is over the limit of {MAX_MOTION_BYTES >> 20} MB. Export it as CSV.")
            content = source.read(length - 6)
            if kind == SAMPLES:
                _check_samples(content, streams[number].sample_bytes)
            kept += struct.pack("<BI", 4, length) + head + content
        source.seek(end)
    return streams, bytes(kept)


def _check_samples(content: bytes, sample_bytes: int) -> None:
    """Their count, then for each a byte of 0 or 8, a timestamp of that size, and its values, must fill the chunk."""
    samples = io.BytesIO(content)
    left, at = _length(samples), samples.tell()
    while left and at < len(content) and content[at] in (0, 8):
        left, at = left - 1, at + 1 + content[at] + sample_bytes
    if left or at != len(content):
        raise InputError(BROKEN)


def _described(header: bytes, renames: Mapping[str, str]) -> _Stream:
    """Channels with no label are x, y and z if they are three of a known kind, and else go by their number."""
    try:
        info = ElementTree.fromstring(header.decode(errors="replace"))
    except ElementTree.ParseError as error:
        raise InputError(BROKEN) from error
    name, count = info.findtext("name", "").strip(), int(info.findtext("channel_count", ""))
    value_bytes = VALUE_BYTES.get(info.findtext("channel_format", ""))
    if value_bytes is None or info.findtext("type", "").lower() == "markers" or not 0 < count <= MAX_COLUMNS:
        return _Stream(name, None)
    listed, channels = info.findall("desc/channels/channel"), []
    for at in range(count):
        own = listed[at] if at < len(listed) else ElementTree.Element("channel")
        label, unit, kind = (own.findtext(tag, "").strip() for tag in ("label", "unit", "type"))
        kind = next((words for words in (kind or info.findtext("type", ""), name) if split_kind(words)[0]), "")
        is_axis = count == 3 and (kind or spelled_unit(unit))
        channels.append(Channel(label or ("xyz"[at] if is_axis else f"{name} {at + 1}"), unit, kind))
    rate_hz = float(info.findtext("nominal_srate", ""))
    columns, labels = motion_columns(channels, renames), tuple(channel.label for channel in channels)
    return _Stream(name, columns, rate_hz if rate_hz > 0 else None, count * value_bytes, labels)


def _loaded(content: bytes) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """Each stream's times, with its clock offsets applied, and its values.

    The library's smoothing of times is off: it would spread a dropout of up to 500 samples over the whole stream.
    """
    pyxdf = require("pyxdf", "devices")
    logging.getLogger("pyxdf").addHandler(QUIET)
    try:
        with unexpected_content(), np.errstate(all="ignore"):
            streams, _ = pyxdf.load_xdf(io.BytesIO(content), dejitter_timestamps=False)
    except (struct.error, ArithmeticError) as error:
        raise InputError(BROKEN) from error
    return {own["info"]["stream_id"]: (own["time_stamps"], own["time_series"]) for own in streams}


def _blocks(stream: _Stream, sensor: str, time_s: np.ndarray, values: np.ndarray, notes: list[str]) -> Iterator[Raw]:
    """A sensor that its channels do not name is called `sensor`."""
    assert stream.columns
    names = {own: f"{sensor}_{kind_of(own)}" if sensor_of(own) == UNNAMED else own for own in stream.columns.channels}
    units = {names[theirs]: unit for theirs, unit in stream.columns.units.items()}
    if len(time_s) < 2:
        yield Raw.without_samples(names.values())
        return
    for start in range(0, len(time_s), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        channels = {names[theirs]: values[rows, axes] for theirs, axes in stream.columns.channels.items()}
        yield Raw(channels, units, time_s[rows], "s", stream.rate_hz, notes, synchronised=True)
