"""Numbers, as people and spreadsheets spell them."""

from collections.abc import Iterable

import polars as pl

from ambulo.core.errors import InputError

MISSING = ["", "-", "--", "NA", "N/A", "n/a", "na", "#N/A", "NaN", "nan", "NAN", "null", "NULL", "None", "?"]
WORDS = {"true": "1", "false": "0", "yes": "1", "no": "0"}
ROWS_FOR_MARKS = 2000


def decimal_marks(columns: Iterable[pl.Series]) -> str:
    """Those of the point and the comma that stand within a number, in the first rows of these columns of text."""
    cells = pl.concat([pl.Series(dtype=pl.String), *(column.head(ROWS_FOR_MARKS) for column in columns)])
    return "".join(mark for mark in ".," if cells.str.contains(rf"^\s*-?\d+[{mark}]\d+\s*$").any())


def _may_be_thousands(cells: pl.Series, mark: str) -> bool:
    """Whether the mark occurs, and all the numbers could be whole ones that it groups."""
    numbers = cells.filter(cells.str.contains(r"\d"))
    whole = numbers.str.contains(rf"^\s*-?([1-9]\d{{0,2}}([{mark}]\d{{3}})+|\d{{1,3}})\s*$")
    return whole.all() and numbers.str.contains(mark, literal=True).any()


def _unclear_mark(cells: pl.Series, mark: str, column: str, first_line: int) -> InputError:
    row = cells.str.contains(mark, literal=True).arg_max() or 0
    return InputError(
        f"line {first_line + row}, column '{column}': the {'comma' if mark == ',' else 'point'} in '{cells[row]}' may "
        "mark decimals or thousands. Save the file with one decimal mark and without thousands separators."
    )


def to_numbers(cells: pl.Series, column: str, first_line: int, marks: str = "") -> pl.Series:
    """Text as floats, with either decimal mark, and with null for a word in `MISSING`.

    Raises InputError for a cell that is no number or could be two different ones. `column` and `first_line`, the line
    of the first cell, are for that message. `marks` are the whole table's `decimal_marks`: where it has both, a column
    of `1,200` and the like may be thousands.
    """
    for mark in marks if len(marks) > 1 else "":
        if _may_be_thousands(cells, mark):
            raise _unclear_mark(cells, mark, column, first_line)
    if (numbers := cells.cast(pl.Float64, strict=False)).null_count() == cells.null_count():
        return numbers
    text = cells.str.strip_chars().str.replace("−", "-", literal=True)
    text = text.set(text.is_in(MISSING).fill_null(False), None).str.to_lowercase().replace(WORDS)
    has_comma = text.str.contains(",", literal=True)
    if has_comma.any():
        commas = text.filter(has_comma)
        grouped = commas.str.contains(r"^-?[1-9]\d{0,2}(,\d{3})+$").all() and text.str.contains(r"^-?\d{3}$").any()
        if grouped or text.str.contains(".", literal=True).any():
            raise _unclear_mark(cells, ",", column, first_line)
        text = text.str.replace(",", ".", literal=True)
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() > text.null_count():
        row = (numbers.is_null() & text.is_not_null()).arg_max() or 0
        raise InputError(
            f"line {first_line + row}, column '{column}': '{cells[row][:40]}' is not a number. Correct or empty it."
        )
    return numbers
