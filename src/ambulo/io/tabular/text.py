"""Delimited text and spreadsheets, as people save them."""

import codecs
import csv
import io
import math
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO

import charset_normalizer
import polars as pl

from ambulo.core.errors import InputError
from ambulo.io.packed import MAX_UNPACKED_BYTES, check_unpacked, is_packed, opened, seekable, unpacked
from ambulo.io.tabular.archives import MAX_ARCHIVE_BYTES, check_workbook
from ambulo.io.tabular.numbers import MISSING, decimal_marks, to_numbers

HEAD_BYTES = 1 << 16
HEAD_LINES = 128
MAX_COLUMNS = 5000
MAX_LINE_BYTES = 1 << 20
MAX_WHOLE_BYTES = 1 << 27
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
SEPARATORS = "\t;,| "
NUMBER_OR_DATE = re.compile(r"[-+−]?\d[-+\d.,:eET ]*|nan", re.IGNORECASE)


def decode(data: bytes) -> charset_normalizer.CharsetMatch:
    """In the first of the encodings that fits. A short text is too little to judge which of them reads best."""
    fits = charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    match = min(fits, key=lambda fit: ENCODINGS.index(fit.encoding), default=None)
    if match is None:
        raise InputError("it is neither text nor in a known format. Export it as CSV in UTF-8.")
    return match


def split(line: str, separator: str) -> list[str]:
    """One line's cells, without their quotes and the spaces around them."""
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])]


@dataclass
class Layout:
    """Where a table's rows start, and how they are split."""

    separator: str
    names: list[str]
    first_line: int
    """The number of lines above the first row."""
    notes: list[str] = field(default_factory=list)
    """Added to while the rows are read."""


class TextFile:
    """A text file, plain or packed, or the first sheet of a workbook seen as one."""

    def __init__(self, path: Path, head_lines: int = HEAD_LINES) -> None:
        self._head_lines = head_lines
        self.path, self.unpacked = path, unpacked(path)
        self.suffix = self.unpacked.suffix.lower()

    @cached_property
    def _sheet(self) -> bytes | None:
        if self.suffix != ".xlsx":
            return None
        with seekable(self.path, MAX_ARCHIVE_BYTES) as workbook:
            check_workbook(workbook)
            workbook.seek(0)
            cells = pl.read_excel(workbook.read(), has_header=False, infer_schema_length=0, drop_empty_rows=False)
        return cells.write_csv(include_header=False).encode()

    def _open(self) -> AbstractContextManager[IO[bytes]]:
        return opened(self.path) if self._sheet is None else io.BytesIO(self._sheet)

    @cached_property
    def _head(self) -> charset_normalizer.CharsetMatch:
        with self._open() as file:
            head = file.read(HEAD_BYTES) + file.readline(MAX_LINE_BYTES)
            if not head.strip():
                raise InputError("it is empty.")
            return decode(head + file.read(len(head) % 2 if head.startswith(codecs.BOM_UTF16_LE) else 0))

    @cached_property
    def lines(self) -> list[str]:
        """The first lines."""
        text = str(self._head).replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")
        return text.split("\n", self._head_lines)[: self._head_lines]

    def whole(self) -> str:
        """All the text. For small files alone: samples are read with `blocks`."""
        with self._open() as file:
            data = file.read(MAX_WHOLE_BYTES + 1 if is_packed(self.path) else -1)
            check_unpacked(self.path, len(data), MAX_WHOLE_BYTES)
            return str(decode(data))

    def find_header(self, score: Callable[[list[str]], int]) -> Layout | None:
        """The first line whose cells score above 0, split the way that scores best."""
        for number, line in enumerate(self.lines):
            splits = [(separator, split(line, separator)) for separator in SEPARATORS if separator in line]
            if any(len(cells) > MAX_COLUMNS for separator, cells in splits if separator != " "):
                raise InputError(f"it has more than the limit of {MAX_COLUMNS} columns. Each sample needs its own row.")
            scores = [score(cells[:MAX_COLUMNS]) for _, cells in splits]
            if any(scores):
                # Words in a title or a name are split by spaces too, so spaces count only if the rows agree.
                real = [0 if sep == " " else points for (sep, _), points in zip(splits, scores)]
                separator, cells = splits[(real if any(real) else scores).index(max(real) or max(scores))]
                below = next((row for row in self.lines[number + 1 :] if row.strip()), "")
                if separator != " " or re.fullmatch(r"[-+\d.: eENa]*", below):
                    return Layout(separator, cells, number + 1)
        return None

    def without_header(self, columns: Collection[int]) -> Layout | None:
        """The layout of a table of numbers with one of these widths, each over 1. Titles above it must be narrower."""
        lines = self.lines[:12]
        for separator in (each for each in SEPARATORS if any(each in line for line in lines)):
            widest = 0
            for number, line in enumerate(lines):
                cells = split(line.rstrip(separator + " "), separator)
                if len(cells) in columns and len(cells) > widest and all(map(NUMBER_OR_DATE.fullmatch, cells)):
                    return Layout(separator, [str(position) for position in range(len(cells))], number)
                widest = max(widest, len(cells))
                if widest > max(columns):
                    break
        return None

    def blocks(self, layout: Layout, dtypes: dict[int, type[pl.DataType]]) -> Iterator[pl.DataFrame]:
        """The columns at these positions, a block of rows at a time. Each column is named by its position."""
        rows = [(n, line) for n, line in enumerate(self.lines[:-1], 1) if n > layout.first_line]
        for number, line in rows[:: 1 + len(layout.names) // 20]:
            if any(split(line, layout.separator)[len(layout.names) :]):
                raise InputError(
                    f"line {number} has more cells than the header. "
                    "If its numbers have decimal commas, save it with semicolons between the cells."
                )
        line_number = layout.first_line + 1
        for chunk in self._chunks(layout):
            frame = _parse(chunk, layout, dtypes, line_number)
            line_number += frame.height
            if all(frame.null_count().row(0)):
                frame = frame.filter(~pl.all_horizontal(pl.all().is_null()))
            if frame.height:
                yield frame

    def _chunks(self, layout: Layout) -> Iterator[bytes]:
        """The rows as UTF-8, in pieces that end with a line. A last line that is cut short is left out, with a note."""
        encoding = self._head.encoding
        # Above 32 MB, the allocator would fetch fresh pages for every chunk, which is slow.
        chunk_bytes = min(max(len(layout.names) << 19, 1 << 23), 24 << 20)
        line_end = b"\n" if "\n" in str(self._head) else b"\r"
        with self._open() as raw:
            file = raw if encoding in ("ascii", "utf_8") else codecs.EncodedFile(raw, "utf_8", encoding, "replace")
            whole, rest, skip = b"", b"", layout.first_line
            # Plain chunks are read in whole lines, and never copied.
            plain = file is raw and line_end == b"\n" and not is_packed(self.path)
            while skip and plain:
                raw.readline(MAX_LINE_BYTES)
                skip -= 1
            while data := file.read(_to_line_end(raw, chunk_bytes) if plain else chunk_bytes):
                check_unpacked(self.path, raw.tell(), MAX_UNPACKED_BYTES)
                if whole:
                    yield whole
                if line_end != b"\n":
                    data = data.replace(line_end, b"\n")
                start = len(codecs.BOM_UTF8) if data.startswith(codecs.BOM_UTF8) else 0
                for _ in range(skip):
                    start = data.find(b"\n", start) + 1 or len(data)
                end = max(data.rfind(b"\n") + 1, start)
                whole, rest = (rest + data[start:end], b"") if end > start else (b"", rest)
                rest, skip = rest + data[end:], 0
                if len(rest) > MAX_LINE_BYTES:
                    raise InputError(f"it has a line longer than the limit of {MAX_LINE_BYTES >> 20} MB.")
        cells = split(rest.decode(errors="replace").strip("\0\r"), layout.separator)
        if len(cells) >= len(layout.names) and cells[-1] not in ("-", "+"):
            whole += rest
        elif any(cells):
            layout.notes.append("The last line is cut short and was left out.")
        if whole:
            yield whole


def _to_line_end(file: IO[bytes], least_bytes: int) -> int:
    """How many bytes to read so as to get at least `least_bytes` and end with a line."""
    start = file.tell()
    file.seek(min(start + least_bytes, file.seek(0, io.SEEK_END)))
    end = file.tell() + len(file.readline(MAX_LINE_BYTES))
    return end - file.seek(start)


def _parse(chunk: bytes, layout: Layout, dtypes: dict[int, type[pl.DataType]], line_number: int) -> pl.DataFrame:
    """Quickly where the numbers are plain, and otherwise through text, which also finds the cell that is wrong."""

    def read(types: dict[int, type[pl.DataType]], missing: Sequence[str] | None = None) -> pl.DataFrame:
        return pl.read_csv(
            chunk,
            has_header=False,
            separator=layout.separator,
            schema={str(position): types.get(position, pl.String) for position in range(len(layout.names))},
            columns=sorted(dtypes),
            null_values=missing,
            quote_char='"' if b'"' in chunk else None,
            encoding="utf8-lossy",
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
            raise_if_empty=False,
        )

    try:
        return read(dtypes)
    except pl.exceptions.ComputeError:
        cells = read({}, MISSING)
    marks = decimal_marks(cells[str(position)] for position, dtype in dtypes.items() if dtype != pl.String)
    return pl.DataFrame(
        cells[str(position)]
        if dtype == pl.String
        else to_numbers(cells[str(position)], layout.names[position], line_number, marks).cast(dtype)
        for position, dtype in dtypes.items()
    )
