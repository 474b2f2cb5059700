"""The table of participants, with its words made uniform."""

import re
from collections.abc import Iterable
from pathlib import Path

from ambulo.core.errors import InputError
from ambulo.io.file_errors import naming_file
from ambulo.io.metadata.sheets import MEASURED_FACTS, number_in, read_sheet
from ambulo.io.metadata.spelling import unify
from ambulo.io.tabular.columns import plain

WORDS = {
    "group": {
        "pd": r"pd|pwp|pwpd|patients?|parkinson(_?s)?(_disease)?",
        "control": r"hc|ctrl|ctl|healthy|(healthy_)?controls?",
    },
    "sex": {"F": r"f|female|woman|w", "M": r"m|male|man"},
}


def tidy_participants(rows: Iterable[dict[str, str]]) -> dict[str, dict[str, str]]:
    """Subject -> column -> text, with `group` as `pd` or `control` and `sex` as `F` or `M` where they mean that.

    Any other group keeps its own word, and is never counted as either.
    """
    people: dict[str, dict[str, str]] = {}
    rows = [dict(row) for row in rows]
    for column in ("group", "centre"):
        unify(rows, column)
    for row in rows:
        facts = {column: _decimal_point(cell) for column, cell in row.items() if column != "subject"}
        for column, words in WORDS.items():
            if column in facts:
                typed = plain(facts[column])
                facts[column] = next((w for w, known in words.items() if re.fullmatch(known, typed)), facts[column])
        with naming_file(f"subject {row['subject']}"):
            for column in MEASURED_FACTS:
                number_in(facts, column)
            if people.setdefault(row["subject"], facts) != facts:
                raise InputError("it is listed twice, with different facts. Keep one row a person.")
    return people


def _decimal_point(cell: str) -> str:
    return cell.replace(",", ".") if re.fullmatch(r"-?\d+,\d+", cell) else cell


def read_participants(path: Path) -> dict[str, dict[str, str]]:
    """Subject -> column -> text, from a table with a row for each person."""
    with naming_file(path):
        return tidy_participants(read_sheet(path, ["subject"]))
