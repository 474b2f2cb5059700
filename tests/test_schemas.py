import numpy as np
import polars as pl
import pytest

from ambulo.core.tables import SUBJECT, Column, Schema, headings

TURNS = Schema(
    "turns",
    "a turn",
    (SUBJECT, Column("angle_deg", float, "deg", "How far.", "Angle", ".0f"), Column("steps", int, "", "How many.")),
)
TYPES = {"subject": pl.String, "angle_deg": pl.Float64, "steps": pl.Int64}


def test_a_table_has_its_declared_columns_however_it_is_built():
    by_columns = TURNS.frame(steps=np.array([3.0, 4.0]), subject="a", angle_deg=np.array([90, np.nan], np.float32))
    by_rows = TURNS.from_rows([{"subject": "a", "angle_deg": 90, "steps": np.int64(3)}, {"subject": "a", "steps": 4}])
    assert by_columns.rows() == by_rows.rows() == [("a", 90.0, 3), ("a", None, 4)]
    empty = [TURNS.frame(), TURNS.from_rows([]), TURNS.frame(subject="a", angle_deg=np.empty(0), steps=[])]
    assert [table.height for table in empty] == [0, 0, 0]
    assert all(list(table.schema.items()) == list(TYPES.items()) for table in (by_columns, by_rows, *empty))
    assert headings(TURNS.columns) == {"subject": ("Person", ""), "angle_deg": ("Angle", ".0f")}


def test_a_misspelt_column_is_refused():
    with pytest.raises(KeyError, match="angle, angle_deg"):
        TURNS.frame(subject="a", angle=[1.0], steps=[1])
