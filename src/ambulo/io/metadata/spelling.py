"""When two cells name the same person, visit, condition or task."""

import re
from collections.abc import Iterable


def without_decimals(text: str) -> str:
    """`7.0` is how a table program writes 7 in a column that has an empty cell. `007` stays as it is."""
    return re.sub(r"^(-?\d+)[.,]0*$", r"\1", text)


def unpadded(text: str) -> str:
    """Without the leading zeros of each number in it: `S007` is `S7`."""
    return re.sub(r"(?<![\d.,])0+(?=\d)", "", text)


def meaning(column: str, text: str) -> str:
    """Equal for `1`, `1.0` and `01`, and for `V1` and `v01`. A subject's zeros are part of their id."""
    text = without_decimals(" ".join(text.casefold().split()))
    if column == "subject":
        return text
    # A dose of 0.50 is 0.5, but items and visits are numbered 3.1 to 3.10.
    numbered = column == "task" or (column != "condition" and re.fullmatch(r"\d+[.,]10", text))
    if re.fullmatch(r"-?\d+[.,]\d+", text) and not numbered:
        text = text.replace(",", ".").rstrip("0")
    return unpadded(text)


def unify(rows: Iterable[dict[str, str]], column: str) -> None:
    """Gives cells of one meaning the shortest of their spellings."""
    rows = [row for row in rows if column in row]
    meanings = {text: meaning(column, text) for text in dict.fromkeys(row[column] for row in rows)}
    spelling: dict[str, str] = {}
    for text in sorted(meanings, key=len):
        spelling.setdefault(meanings[text], text)
    for row in rows:
        row[column] = spelling[meanings[row[column]]]
