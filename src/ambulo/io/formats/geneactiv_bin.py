"""GENEActiv's .bin files: a header, then pages of 300 samples in hexadecimal. Checked on a real file.

The library finds things by their line, and falls back on defaults. So it is handed whole pages alone, under a header
that holds nothing but the calibration. That also keeps out all that the header says of the wearer.
"""

import re
from collections.abc import Iterator
from typing import IO

from ambulo.core.errors import InputError
from ambulo.core.study import ReadOptions
from ambulo.io.formats import loggers
from ambulo.io.packed import opened, seekable
from ambulo.io.raw import CUT_SHORT, DAMAGED, Raw
from ambulo.io.tabular.text import TextFile

NAME = "GENEActiv BIN"
OPENING, PAGE_OPENING = b"Device Identity", b"Recorded Data"
HEADER_LINES, MAX_HEADER_BYTES, MAX_PAGE_BYTES = 59, 1 << 16, 1 << 13
PAGE = re.compile(rb"((?:[ -~]*\r?\n){8}Measurement Frequency: *[1-9]\d*)(?:[.,](\d+))?[ Hz]*\r?\n([0-9A-F]{3600})\s*")
"""What follows a page's opening. The PC that wrote the file may have put a decimal comma into the rate."""


def recognises(file: TextFile) -> bool:
    """By the suffix and the first words."""
    if file.suffix != ".bin":
        return False
    with opened(file.path) as source:
        return source.read(len(OPENING)) == OPENING


def parse(file: TextFile, options: ReadOptions) -> Iterator[Raw]:
    """A block for each piece of about 1 MB. Damaged pages are left out, with a note."""
    notes, pages_met = list[str](), 0
    with seekable(file.path) as source, loggers.private_file() as piece:
        header = source.read(MAX_HEADER_BYTES).partition(PAGE_OPENING)[0]
        calibration = _calibration_alone(header)
        source.seek(len(header) + len(PAGE_OPENING))
        for pages in _pages(source):
            pages_met += len(pages)
            whole = [b"%s%s.%s\n%s\n" % (PAGE_OPENING, *m.groups(b"0")) for m in map(PAGE.fullmatch, pages) if m]
            if len(whole) < len(pages) and DAMAGED not in notes:
                notes.append(DAMAGED)
            if whole:
                piece.write_bytes(calibration + b"".join(whole))
                series = loggers.decoded(piece, notes)["timeseries"].get("high_frequency")
                if series and len(series["datetime"]):
                    yield loggers.to_raw(series, slice(None), notes)
    if (stated := re.search(rb"Number of Pages: *(\d{1,9})", header)) and pages_met < int(stated[1]):
        notes.append(CUT_SHORT)


def _calibration_alone(header: bytes) -> bytes:
    lines = [OPENING, b"Calibration Data"]
    for axis in (b"x", b"y", b"z"):
        for name, number in ((b"gain", rb"[1-9]\d{3,5}"), (b"offset", rb"-?\d{1,6}")):
            if not (found := re.search(rb"\n(%s %s:) *(%s) *\r?\n" % (axis, name, number), header)):
                raise InputError("the calibration in its header is damaged. Extract it from the device again.")
            lines.append(found[1] + found[2])
    return b"\n".join(lines) + b"\n" * (HEADER_LINES - len(lines) + 1)


def _pages(source: IO[bytes]) -> Iterator[list[bytes]]:
    """What lies between the openings of pages, a piece at a time."""
    last = b""
    while more := source.read(loggers.PIECE_BYTES):
        *pages, last = (last[-MAX_PAGE_BYTES:] + more).split(PAGE_OPENING)
        yield pages
    yield [last]
