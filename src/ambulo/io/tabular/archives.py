"""Refuses archives and workbooks that would swell past any real size."""

import re
import zipfile
from pathlib import Path
from typing import IO

from ambulo.core.errors import InputError

MAX_ARCHIVE_BYTES = 1 << 30
MAX_CELLS = 50_000_000
PIECE_BYTES = 1 << 22
MAX_RATIO, ANY_RATIO_BYTES = 200, 1 << 27


def check_size(unpacked_bytes: int, limit_bytes: int) -> None:
    """Raises InputError beyond the limit."""
    if unpacked_bytes > limit_bytes:
        raise InputError(f"it unpacks to more than the limit of {limit_bytes >> 20} MB. Unpack it first.")


def check_swelling(unpacked_bytes: int, packed_bytes: int) -> None:
    """Raises InputError for much data that packs better than any signal does."""
    check_size(unpacked_bytes, max(ANY_RATIO_BYTES, MAX_RATIO * packed_bytes))


def check_archive(file: Path | IO[bytes], limit_bytes: int = MAX_ARCHIVE_BYTES) -> None:
    """Raises InputError for a ZIP file that is locked, or that declares more than `limit_bytes`."""
    with zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > limit_bytes:
            raise InputError(f"it unpacks to more than the limit of {limit_bytes >> 20} MB.")
        if any(member.flag_bits & 1 for member in archive.infolist()):
            raise InputError("it is locked with a password. Save it without one.")


def check_workbook(workbook: IO[bytes]) -> None:
    """A sheet is read as a full rectangle, so one cell in a far corner would take gigabytes.

    Reading every member here also proves the sizes that the archive declares.
    """
    check_archive(workbook)
    with zipfile.ZipFile(workbook) as archive:
        for member in archive.infolist():
            rows, columns, tail = 1, 26, b""
            with archive.open(member) as file:
                while piece := file.read(PIECE_BYTES):
                    text, tail = tail + piece, piece[-30:]
                    last = re.findall(rb' r="[A-Z]+(\d{1,12})"', text[-(1 << 16) :])
                    rows = max([rows, *map(int, last + re.findall(rb' r="[A-Z]+(\d{7,12})', text))])  # Or out of order.
                    for letters in set(re.findall(rb' r="([A-Z]{2,6})\d', text)):
                        columns = max(columns, sum(26**n * (c - 64) for n, c in enumerate(reversed(letters))))
            if "worksheets" in member.filename and rows * columns > MAX_CELLS:
                raise InputError(f"a sheet spans more than the limit of {MAX_CELLS} cells. Save it as CSV.")
