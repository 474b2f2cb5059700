"""Small typed tables: participants, recordings, labels."""

import csv
import io
import re
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

from ambulo.core.errors import InputError
from ambulo.io.file_errors import naming_file
from ambulo.io.metadata.spelling import without_decimals
from ambulo.io.tabular.columns import plain
from ambulo.io.tabular.numbers import MISSING
from ambulo.io.tabular.text import TextFile

MAX_SHEET_BYTES = 1 << 27
FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # As East Asian keyboards type ASCII.
MEASURED_FACTS = ("age", "mass_kg", "height_cm")
NOT_GIVEN = ("nc", "nd", "nk", "n.a.", "n.d.", "unk", "unknown", "missing", ".")
"""Words for a number that nobody wrote down. In another column they may be names."""
ALIASES = {
    "subject": ("subject_id", "participant", "participant_id", "patient", "patient_id", "id"),
    "file": ("filename", "file_name", "path"),
    "group": ("diagnosis", "cohort"),
    "sex": ("gender",),
    "age": ("age_years", "age_y", "age_yrs"),
    "mass_kg": ("weight_kg", "body_mass_kg"),
    "centre": ("center",),
    "start_s": ("start", "begin", "onset", "start_time", "start_time_s", "onset_s"),
    "end_s": ("end", "stop", "offset", "end_time", "end_time_s", "offset_s"),
}
TextRow = dict[str, str]
"""The filled cells of one row, by column."""


def our_names(cells: Sequence[str], aliases: Mapping[str, Sequence[str]]) -> list[str]:
    """A header's cells as plain names, with ours in place of the `aliases` that stand for them."""
    names = [plain(cell) for cell in cells]
    for ours, theirs in aliases.items():
        if ours not in names and (found := next((name for name in theirs if name in names), None)):
            names[names.index(found)] = ours
    return names


def sheet_text(path: Path) -> str:
    """All the text of a small table or workbook. Raises InputError over `MAX_SHEET_BYTES`."""
    if (size := path.stat().st_size) > MAX_SHEET_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_SHEET_BYTES >> 20} MB for such a table.")
    return TextFile(path).whole() if size else ""


def read_sheet(
    path: Path,
    required: Sequence[str],
    aliases: Mapping[str, Sequence[str]] = ALIASES,
    may_be_empty: bool = False,
    verbatim: bool = False,
) -> list[TextRow]:
    """The rows of a small table as text, under plain column names. Empty cells and empty rows are left out.

    Parameters
    ----------
    path : Path
    required : sequence of str
        The header is the first line that has these columns.
    aliases : mapping
        For each of our names, others that stand for it.
    may_be_empty : bool
        Whether a row may leave a required column empty.
    verbatim : bool
        Keep cells such as `NA` and `?`, which otherwise count as empty.
    """
    return list(read_lines(path, required, aliases, may_be_empty, verbatim)[1].values())


def read_lines(
    path: Path,
    required: Sequence[str],
    aliases: Mapping[str, Sequence[str]] = ALIASES,
    may_be_empty: bool = False,
    verbatim: bool = False,
) -> tuple[list[str], dict[int, TextRow]]:
    """The names in the header, and the rows of `read_sheet` by the number of their line."""
    with naming_file(path):
        text = sheet_text(path)
        tables = [_below_header(text, separator, required, aliases) for separator in ",;\t|"]
        names, lines = max(tables, key=lambda table: len(table[0]))
        if not names:
            raise InputError(f"it needs a header with the columns {', '.join(required)}.")
        if twice := next((name for name in names if name and names.count(name) > 1 and name in aliases), None):
            raise InputError(f"it has two columns named {twice}. Remove one.")
        rows, needed = {}, () if may_be_empty else required
        for number, cells in lines:
            if any(cell.strip() for cell in cells[len(names) :]):
                raise InputError(f"line {number} has more cells than the header. Quote cells that hold the separator.")
            row = {name: as_typed(cell, name) for name, cell in zip(names, cells) if name and cell.strip()}
            row = {name: cell for name, cell in row.items() if verbatim or name in needed or not is_missing(cell, name)}
            if row and (empty := next((name for name in needed if name not in row), None)):
                raise InputError(f"line {number} has no {empty}. Fill it in, or delete the line.")
            if row and not _is_header(cells, names, aliases):
                rows[number] = row
        _check_thousands(list(rows.values()))
        return names, rows


def _is_header(cells: Sequence[str], names: Sequence[str], aliases: Mapping[str, Sequence[str]]) -> bool:
    may_be = all(plain(cell) == name or name in aliases for cell, name in zip(cells, names))  # Quick to fail.
    return may_be and our_names(cells, aliases) == names


def _check_thousands(rows: Sequence[Mapping[str, str]]) -> None:
    """`1,200` beside `10.5` is no decimal, and nor is `1.200` beside `10,5`."""
    cells = {row[name] for row in rows for name in ("start_s", "end_s", "rate_hz") if name in row}
    marks = {match[1] for cell in cells if (match := re.fullmatch(r"\d+([.,])\d+", cell))}
    if len(marks) > 1 and (grouped := sorted(c for c in cells if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", c))):
        raise InputError(
            f"the mark in '{grouped[0]}' may be for decimals or thousands. "
            "Save it with one decimal mark and without thousands separators."
        )


def is_missing(cell: str, column: str) -> bool:
    """Whether a cell says that it has no value. As a condition, `None` is a level: no cue, or no medication."""
    if column in MEASURED_FACTS and cell.casefold() in NOT_GIVEN:
        return True
    return cell in MISSING and (column, cell) != ("condition", "None")


def _below_header(
    text: str, separator: str, required: Sequence[str], aliases: Mapping[str, Sequence[str]]
) -> tuple[list[str], list[tuple[int, list[str]]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    for cells in reader:
        if set(required) <= set(names := our_names(cells, aliases)):
            return names, [(reader.line_num, row) for row in reader]
        if reader.line_num > 100:
            break
    return [], []


def as_typed(cell: str, column: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running the text, and with accents spelled one way."""
    if not (column == "file" or cell.isascii()):
        cell = unicodedata.normalize("NFC", cell).translate(FULL_WIDTH)
    if (cell := cell.strip()).startswith("'"):
        cell = re.sub(r"^'(?=[=+\-@\d])", "", cell)
    return without_decimals(cell) if column in ("subject", "visit") else cell


def number_in(row: Mapping[str, str], column: str) -> float | None:
    """A cell as a number, with either decimal mark, or None if it is empty. Raises InputError for other text."""
    if column not in row:
        return None
    if not re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?", row[column]):
        raise InputError(f"{column} is '{row[column]}', which is not a plain number. Correct or empty it.")
    return float(row[column].replace(",", "."))
