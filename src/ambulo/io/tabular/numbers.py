"""Numbers, as people and spreadsheets spell them."""

import polars as pl

from ambulo.core.errors import InputError

MISSING = ["", "-", "--", "NA", "N/A", "n/a", "na", "#N/A", "NaN", "nan", "NAN", "null", "NULL", "None", "?"]
WORDS = {"true": "1", "false": "0", "yes": "1", "no": "0"}


def to_numbers(cells: pl.Series, column: str, first_line: int) -> pl.Series:
    """Text as floats, with either decimal mark, and with null for a word in `MISSING`.

    Raises InputError for a cell that is no number or could be two different ones. `column` and `first_line`, the line
    of the first cell, are for that message.
    """
    if (numbers := cells.cast(pl.Float64, strict=False)).null_count() == cells.null_count():
        return numbers
    text = cells.str.strip_chars().str.replace("−", "-", literal=True)
    text = text.set(text.is_in(MISSING).fill_null(False), None).str.to_lowercase().replace(WORDS)
    has_comma = text.str.contains(",", literal=True)
    if has_comma.any():
        commas = text.filter(has_comma)
        grouped = commas.str.contains(r"^-?[1-9]\d{0,2}(,\d{3})+$").all() and text.str.contains(r"^-?\d{3}$").any()
        if grouped or text.str.contains(".", literal=True).any():
            row = has_comma.arg_max() or 0
            raise InputError(
                f"line {first_line + row}, column '{column}': the comma in '{cells[row]}' may mark decimals or "
                "thousands. Save the file with one decimal mark and without thousands separators."
            )
        text = text.str.replace(",", ".", literal=True)
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() > text.null_count():
        row = (numbers.is_null() & text.is_not_null()).arg_max() or 0
        raise InputError(
            f"line {first_line + row}, column '{column}': '{cells[row][:40]}' is not a number. Correct or empty it."
        )
    return numbers
