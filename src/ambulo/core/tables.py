"""Tables that say what they hold: each column's type, unit and meaning are declared once."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from ambulo.core.errors import InputError

Cell = str | float | int | bool | None
Row = Mapping[str, Cell]
"""One row of a table, by column name."""
_POLARS_TYPES = {str: pl.String, float: pl.Float64, int: pl.Int64, bool: pl.Boolean}


@dataclass(frozen=True)
class Column:
    """One column of a table.

    Attributes
    ----------
    name : str
        As in the CSV file. It ends in its unit.
    dtype : type
        `str`, `float`, `int` or `bool`, or a Polars type such as `pl.Float32`.
    unit : str
        Empty for names, counts and flags.
    definition : str
        One sentence for the column dictionary.
    heading, format : str
        How a page shows it. A column with no heading stays off the page.
    """

    name: str
    dtype: type
    unit: str
    definition: str
    heading: str = ""
    format: str = ""

    @property
    def polars_type(self) -> type[pl.DataType]:
        """`dtype`, as Polars names it."""
        return _POLARS_TYPES.get(self.dtype, self.dtype)


@dataclass(frozen=True)
class Schema:
    """What a table holds.

    Attributes
    ----------
    name : str
        The table is written as `<name>.csv`.
    row : str
        What one row stands for, such as "an episode of freezing".
    columns : tuple of Column
    """

    name: str
    row: str
    columns: tuple[Column, ...]

    @property
    def types(self) -> pl.Schema:
        """Each column's Polars type, by name and in order."""
        return pl.Schema({column.name: column.polars_type for column in self.columns})

    def frame(self, **columns: np.ndarray | pl.Series | Iterable[Cell] | Cell) -> pl.DataFrame:
        """Build the table from its columns. With none, it is empty.

        Parameters
        ----------
        **columns : array-like, shape (rows,), or one value for all rows
            Exactly the declared columns, in any order.
        """
        if not columns:
            return pl.DataFrame(schema=self.types)
        if wrong := columns.keys() ^ self.types.keys():
            raise KeyError(f"The table {self.name} and its schema differ in: {', '.join(sorted(wrong))}.")
        return self.conform(pl.DataFrame(columns, strict=False))

    def from_rows(self, rows: Iterable[Mapping[str, object]]) -> pl.DataFrame:
        """Build the table from rows. A value that a row lacks is empty, and an undeclared one is dropped."""
        return pl.DataFrame(list(rows), self.types, orient="row").fill_nan(None)

    def conform(self, table: pl.DataFrame) -> pl.DataFrame:
        """The declared columns of `table`, in order and with their types. NaN, not measured, becomes empty."""
        return without_nan(table.select(self.types.names()).cast(self.types))


def without_nan(table: pl.DataFrame) -> pl.DataFrame:
    """As `fill_nan(None)`, but a column that has no NaN is not copied."""
    floats = (table[name] for name, kind in table.schema.items() if kind.is_float())
    with_nan = [own.fill_nan(None) for own in floats if own.is_nan().any()]
    return table.with_columns(with_nan) if with_nan else table


def rounded(table: pl.DataFrame) -> pl.DataFrame:
    """A job's own table as users get it: times to the millisecond. Measures are pooled before that."""
    filled = [name for name, kind in table.schema.items() if kind == pl.Float64 and table[name].count()]
    return table.with_columns(pl.col(filled).round(3))


def headings(columns: Iterable[Column]) -> dict[str, tuple[str, str]]:
    """The heading and format of each column that pages show, as `report.page.table` takes them."""
    return {column.name: (column.heading, column.format) for column in columns if column.heading}


SUBJECT = Column("subject", str, "", "The person's id.", "Person")
VISIT = Column("visit", str, "", "The visit, as the study names it.", "Visit")
CONDITION = Column("condition", str, "", "The condition, such as on or off medication.", "Condition")
TASK = Column("task", str, "", "What the person was asked to do.", "Task")
RECORDING = Column("recording", str, "", "The file's path within the study.", "Recording")
OCCASION = (SUBJECT, VISIT, CONDITION)
"""The columns of `Entry.occasion`."""
IDENTITY = (*OCCASION, TASK, RECORDING)
"""The columns of `Entry.identity`."""


def table_named(tables: Mapping[str, pl.DataFrame], name: str | None) -> pl.DataFrame:
    """The table that a user asks for, or with no name the first. Raises InputError if there is none such."""
    if name not in (None, *tables):
        raise InputError(f"table must be one of {', '.join(tables)}, not {name!r}.")
    return tables[name or next(iter(tables))]
