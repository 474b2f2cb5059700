"""Recordings from arrays and data frames."""

import sys
from collections.abc import Hashable
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from ambulo.core.errors import InputError
from ambulo.core.recording import Recording, concatenate
from ambulo.core.study import ReadKeywords, ReadOptions
from ambulo.io.file_errors import naming_file
from ambulo.io.formats.headerless import AXES, NAMES
from ambulo.io.standard.standardise import on_one_clock
from ambulo.io.tabular.columns import recognise, renamed
from ambulo.io.tabular.long_tables import Table, first_cells, sensors_in

if TYPE_CHECKING:
    import pandas as pd


Data: TypeAlias = "ArrayLike | pl.DataFrame | pd.DataFrame"


def columns_of(data: Data) -> list[pl.Series]:
    """Those of a frame, with a pandas index that means something, or those of an array under their usual names."""
    if isinstance(data, pl.DataFrame):
        return data.get_columns()
    if (pandas := sys.modules.get("pandas")) and isinstance(data, pandas.DataFrame):  # It need not be installed.
        return [_from_pandas(name, column) for name, column in _with_index(data).items()]
    values = np.asarray(data)
    names = {**NAMES, 6: AXES}.get(values.shape[1] if values.ndim == 2 and values.dtype.kind in "fiu" else 0)
    if names is None:
        raise InputError(
            "an array needs a row of numbers for each sample: x, y, z; with a gyroscope, six; or a time first."
        )
    return [pl.Series(name, column) for name, column in zip(names, values.T)]


def _with_index(frame: "pd.DataFrame") -> "pd.DataFrame":
    """With its index among the columns, where that is a clock or has named levels such as sensor and time."""
    if clock := frame.index.name or ("time" if frame.index.dtype.kind in "Mmf" else None):
        return frame if clock in frame.columns else frame.rename_axis(clock).reset_index()
    return frame.reset_index([name for name in frame.index.names if name and name not in frame.columns])


def _from_pandas(name: Hashable, column: "pd.Series") -> pl.Series:
    """By way of NumPy, since Polars' own conversion needs pyarrow."""
    name = "_".join(map(str, name)) if isinstance(name, tuple) else str(name)
    if column.dtype.kind in "Mm":
        return pl.Series(name, column.to_numpy(f"{column.dtype.kind}8[ns]"))
    if column.dtype.kind in "fiub":
        return pl.Series(name, column.to_numpy(float, na_value=np.nan))
    return pl.Series(name, column.astype("string").fillna("").to_list())


def as_recording(data: Data, *, time_s: ArrayLike | None = None, **options: ReadKeywords) -> Recording:
    """A recording from an array or a data frame, checked and converted as a file would be.

    Parameters
    ----------
    data : array of shape (samples, columns), or a pandas or Polars frame
        An array holds acceleration as x, y and z, then perhaps a gyroscope's, and may have the time first. A frame's
        columns are named as in a file, and a pandas index may be the clock.
    time_s : array, shape (samples,), optional
        Without any times, give `rate_hz`.
    **options
        Those of `ReadOptions`: ``as_recording(values, rate_hz=100, site="lower_back")``.

    Returns
    -------
    Recording
        In SI units.

    Raises
    ------
    InputError
        If its columns, clock or units cannot be made out.
    """
    given = ReadOptions(**options)
    with naming_file("the data"):
        columns = [*([] if time_s is None else [pl.Series("time_s", np.asarray(time_s, float))]), *columns_of(data)]
        frame = pl.DataFrame([column.alias(str(position)) for position, column in enumerate(columns)])
        names = renamed([column.name for column in columns], given.columns)
        table = Table(
            names, recognise(names), lambda at: first_cells(columns[at]), lambda at: iter([frame[:, list(at)]])
        )
        return concatenate(list(on_one_clock(sensors_in(table, given), given)))
