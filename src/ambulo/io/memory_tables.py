"""An array or a data frame as a table, to be read as that of a file is."""

import sys
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from ambulo.core.errors import InputError
from ambulo.core.study import ReadOptions
from ambulo.io.formats.headerless import AXES, NAMES
from ambulo.io.tabular.columns import recognise, renamed
from ambulo.io.tabular.long_tables import Table, first_cells

if TYPE_CHECKING:
    import pandas as pd

Samples: TypeAlias = "ArrayLike | pl.DataFrame | pd.DataFrame"


def columns_of(data: Samples) -> list[pl.Series]:
    """Those of a frame, with a pandas index that means something, or those of an array under their usual names."""
    if isinstance(data, pl.DataFrame):
        return data.get_columns()
    if (pandas := sys.modules.get("pandas")) and isinstance(data, pandas.DataFrame):  # Whoever has one has imported it.
        return [_from_pandas(name, column) for name, column in _with_index(data).items()]
    values = as_array(data)
    names = {**NAMES, 6: AXES}.get(values.shape[1] if values.ndim == 2 and values.dtype.kind in "fiu" else 0)
    if names is None:
        raise InputError(
            "an array needs a row of numbers for each sample: x, y, z; with a gyroscope, six; or a time first."
        )
    return [pl.Series(name, column) for name, column in zip(names, values.T)]


def as_array(values: ArrayLike) -> np.ndarray:
    """A plain array. What NumPy has masked was not measured, and so becomes NaN.

    Parameters
    ----------
    values : array, shape (samples,) or (samples, columns)
    """
    return np.ma.filled(values.astype(float), np.nan) if isinstance(values, np.ma.MaskedArray) else np.asarray(values)


def _with_index(frame: "pd.DataFrame") -> "pd.DataFrame":
    """With its index among the columns, where that is a clock or has named levels such as sensor and time."""
    if clock := frame.index.name or ("time" if frame.index.dtype.kind in "Mmf" else None):
        return frame if clock in frame.columns else frame.rename_axis(clock).reset_index()
    return frame.reset_index([name for name in frame.index.names if name and name not in frame.columns])


def _from_pandas(name: Hashable, column: "pd.Series") -> pl.Series:
    """As times, numbers or text. Polars' own conversion would refuse a column that mixes those."""
    name = "_".join(map(str, name)) if isinstance(name, tuple) else str(name)
    if column.dtype.kind in "Mm":
        return pl.Series(name, column.to_numpy(f"{column.dtype.kind}8[ns]"))
    if column.dtype.kind in "fiub":
        return pl.Series(name, column.to_numpy(float, na_value=np.nan))
    return pl.Series(name, column.astype("string").fillna("").to_list())


def table_of(columns: Sequence[pl.Series], options: ReadOptions) -> Table:
    """Raises InputError if the columns differ in length, or hold no signal."""
    if odd := [column for column in columns if len(column) != len(columns[0])]:
        raise InputError(
            f"{columns[0].name} has {len(columns[0])} samples, but {odd[0].name} has {len(odd[0])}. "
            "On one clock, they must be of one length."
        )
    frame = pl.DataFrame([column.alias(str(position)) for position, column in enumerate(columns)])
    names = renamed([column.name for column in columns], options.columns)
    return Table(names, recognise(names), lambda at: first_cells(columns[at]), lambda at: iter([frame[:, list(at)]]))
