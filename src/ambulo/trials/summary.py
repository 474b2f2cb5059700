"""A table with a row for each person, visit and condition, as `analyze` wrote it or as someone typed it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from ambulo.core.errors import InputError
from ambulo.core.study import natural_order
from ambulo.io.file_errors import naming_file
from ambulo.io.metadata.sheets import ALIASES, NOT_GIVEN, TextRow, read_lines
from ambulo.io.metadata.spelling import meaning, unify, unpadded
from ambulo.io.tabular.columns import plain
from ambulo.io.tabular.numbers import MISSING, decimal_marks, to_numbers

KEYS = ("subject", "visit", "condition")
_ALIASES = {"subject": (*ALIASES["subject"], "usubjid", "subjid"), "visit": ("timepoint", "time_point", "session")}
_NO_TEXT = set(MISSING) - {"None"}
"""None may be an arm or a condition: no cue, or no medication."""
_TOTALS = ("total", "totals", "grand_total", "sum", "mean", "average", "median")
_NUMBER = r"^[-+−]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?\s*%?$"


def in_order(texts: Iterable[str]) -> list[str]:
    """The distinct texts but the empty one, with V2 before V10."""
    return sorted(sorted(set(texts) - {""}), key=natural_order)


def person_key(subject: str) -> str:
    """The same for an id in a table that a spreadsheet has saved, without its leading zeros, and in one it has not."""
    return unpadded(meaning("subject", subject))


@dataclass(frozen=True)
class Sheet:
    """A table as text, under plain column names."""

    path: Path
    names: Sequence[str]
    rows: Sequence[TextRow]
    lines: Sequence[int]
    """Each row's line in the file."""

    @classmethod
    def read(cls, path: Path) -> "Sheet":
        """Any table with a column of subjects. Raises InputError if it cannot be read."""
        names, rows = read_lines(path, ["subject"], _ALIASES, verbatim=True)
        if twice := next((name for name in names if name and names.count(name) > 1), None):
            raise InputError(f"{path}: it has two columns named {twice}. Rename or remove one.")
        return cls(path, [name for name in names if name], list(rows.values()), list(rows))

    @cached_property
    def subjects(self) -> list[str]:
        """Everyone, once and in order."""
        return in_order(row["subject"] for row in self.rows)

    def texts(self, name: str) -> list[str]:
        """A column's cells. One that says it has no value is empty, as are all where there is no such column."""
        cells = [row.get(name, "") for row in self.rows]
        return cells if name == "subject" else ["" if cell in _NO_TEXT else cell for cell in cells]

    def labels(self, name: str) -> list[str]:
        """The same, with cells that differ only in their spelling made alike."""
        rows = [{name: text} for text in self.texts(name)]
        unify(rows, name)
        return [row[name] for row in rows]

    def _cells(self, name: str) -> pl.Series:
        cells = pl.Series([row.get(name) for row in self.rows], dtype=pl.String)
        return cells.set((cells.is_in(MISSING) | cells.str.to_lowercase().is_in(NOT_GIVEN)).fill_null(False), None)

    @cached_property
    def _marks(self) -> str:
        return decimal_marks(self._cells(name) for name in self.names if name not in KEYS)

    def is_numeric(self, name: str) -> bool:
        """Whether most of a column's values are numbers. The others are then mistakes, and not categories."""
        cells = self._cells(name).drop_nulls()
        return 2 * cells.str.contains(_NUMBER).sum() > len(cells)

    def numbers(self, name: str) -> np.ndarray:
        """A column's values, of shape (rows,), with NaN for none. Raises InputError for a cell that is no number."""
        cells = self._cells(name).str.strip_suffix("%")
        by_line = pl.Series([None] * (max(self.lines, default=0) + 1), dtype=pl.String).scatter(self.lines, cells)
        with naming_file(self.path):
            values = to_numbers(by_line, name, 0, self._marks).to_numpy()[list(self.lines)]
        return np.where(np.isfinite(values), values, np.nan)

    def column(self, typed: str, option: str) -> str:
        """The name of the column that an option means. Raises InputError, which names those that there are."""
        ours = (name for name, theirs in (ALIASES | _ALIASES).items() if plain(typed) in theirs)
        if found := next((name for name in (plain(typed), *ours) if name in self.names), None):
            return found
        hint = "".join(f" Is it {name}?" for name in get_close_matches(plain(typed), self.names, 1))
        raise InputError(f"{self.path}: {option} {typed} is no column of it.{hint} It has: {', '.join(self.names)}.")

    def visit(self, typed: str, option: str) -> str:
        """The visit that an option means. Raises InputError, which names those that there are."""
        visits = in_order(self.texts("visit"))
        if found := next((own for own in visits if meaning("visit", own) == meaning("visit", typed)), None):
            return found
        there = f"Its visits are: {', '.join(visits)}" if visits else "It needs a column named visit, filled in"
        raise InputError(f"{self.path}: {option} {typed} is no visit of it. {there}.")


def read_summary(path: Path, compared: Sequence[str]) -> tuple[Sheet, list[str]]:
    """The summary with one row for each person, visit and condition, and cautions about it.

    Where it has no conditions, a column that is `compared`, such as `medication`, stands for them.
    """
    sheet = Sheet.read(path)
    if not sheet.rows:
        raise InputError(f"{path}: it has no rows below its header.")
    if total := next((line for line, row in zip(sheet.lines, sheet.rows) if plain(row["subject"]) in _TOTALS), None):
        raise InputError(f"{path}: line {total} sums up other rows, and would count as a person. Delete it.")
    sources = dict(zip(KEYS, KEYS))
    if own := [name for name in map(plain, compared) if name in sheet.names and name not in KEYS]:
        if len(own) > 1 or len(set(sheet.labels("condition"))) > 1:
            raise InputError(f"{path}: --compare {own[-1]} cannot stand beside other conditions. Make them one column.")
        sources["condition"] = own[0]
    keys = {name: sheet.labels(source) for name, source in sources.items()}
    _check_zeros(path, keys["subject"])
    kept: dict[tuple[str, ...], tuple[int, TextRow]] = {}
    repeated = []
    for line, row, key in zip(sheet.lines, sheet.rows, zip(*keys.values())):
        row = row | dict(zip(KEYS, key))
        first_line, first = kept.setdefault(key, (line, row))
        if differing := [name for name in sheet.names if first.get(name) != row.get(name)]:
            whose = ", ".join(f"{name} {text}" for name, text in zip(KEYS, key) if text)
            raise InputError(
                f"{path}: lines {first_line} and {line} are both of {whose}, and differ in {', '.join(differing[:4])}. "
                "Keep one row for each, or tell them apart in a column named visit or condition."
            )
        if line != first_line:
            repeated.append(str(line))
    names = list(dict.fromkeys([*KEYS, *sheet.names]))
    cautions = [f"Rows that repeat an earlier one count once: line {', '.join(repeated)}."] if repeated else []
    return Sheet(path, names, [row for _, row in kept.values()], [line for line, _ in kept.values()]), cautions


def _check_zeros(path: Path, subjects: Sequence[str]) -> None:
    spelling: dict[str, str] = {}
    for subject in dict.fromkeys(subjects):
        if (other := spelling.setdefault(person_key(subject), subject)) != subject:
            raise InputError(
                f"{path}: subjects {subject} and {other} differ only in leading zeros, which spreadsheets drop. "
                "Spell each person one way."
            )
