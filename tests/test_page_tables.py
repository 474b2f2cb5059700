from dataclasses import make_dataclass
from typing import NamedTuple

import polars as pl
import pytest

from ambulo.core.tables import Column
from ambulo.report import page

ROWS = [{"who": "a", "share": 0.25, "p": 0.0001, "none": None}, {"who": "b", "share": None, "p": 0.5, "none": None}]
HEADINGS = {"who": "Person", "share": ("Frozen", ".0%"), "p": ("p", "p"), "none": "Never measured"}
AS_DATACLASS = make_dataclass("Row", list(ROWS[0]))


class AsTuple(NamedTuple):
    who: str
    share: float
    p: float
    none: None


@pytest.mark.parametrize(
    "rows", [ROWS, pl.DataFrame(ROWS), [AsTuple(**row) for row in ROWS], [AS_DATACLASS(**row) for row in ROWS]]
)
def test_every_kind_of_row_gives_the_same_cells(rows):
    table = page.table("", rows, HEADINGS)
    assert table.header == ["Person", "Frozen", "p"]
    assert table.rows == [("a", "25%", "<0.001"), ("b", "–", "0.500")]


def test_declared_columns_give_headings_and_formats():
    columns = [Column("share", float, "", "", "Frozen", ".0%"), Column("p", float, "", "")]
    assert page.table("", ROWS, columns) == page.Table("", ["Frozen"], [("25%",), ("–",)])


def test_a_long_frame_is_cut_and_says_so():
    table = page.table("", pl.DataFrame({"n": range(page.MAX_ROWS + 1)}), {"n": "Number"})
    assert len(table.rows) == page.MAX_ROWS and f"of {page.MAX_ROWS + 1} rows" in table.caption
