"""Recordings from arrays and data frames."""

from typing import Any

import numpy as np
import polars as pl

from ambulo.errors import InputError
from ambulo.io.columns import recognise, renamed
from ambulo.io.formats.headerless import AXES, NAMES
from ambulo.io.formats.table import from_frames
from ambulo.io.guard import blaming
from ambulo.io.settle import settled
from ambulo.recording import Recording, concatenate
from ambulo.study import ReadOptions


def _series(data: Any) -> list[pl.Series]:
    if isinstance(data, pl.DataFrame):
        return data.get_columns()
    if hasattr(data, "reset_index"):  # pandas, whose index may be the clock.
        clock = data.index.name or ("time" if data.index.dtype.kind in "Mmf" else None)
        frame = data.rename_axis(clock).reset_index() if clock and clock not in data.columns else data
        return [pl.Series(str(name), _plain_values(column)) for name, column in frame.items()]
    values = np.asarray(data)
    names = {**NAMES, 6: AXES}.get(values.shape[1] if values.ndim == 2 and values.dtype.kind in "fiu" else 0)
    if names is None:
        raise InputError(
            "an array needs a row of numbers for each sample: x, y, z; with a gyroscope, six; or a time first."
        )
    return [pl.Series(name, column) for name, column in zip(names, values.T)]


def _plain_values(column: Any) -> Any:
    if column.dtype.kind in "Mm":
        return column.to_numpy(f"{column.dtype.kind}8[ns]")
    return column.to_numpy(float, na_value=np.nan) if column.dtype.kind in "fiub" else list(map(str, column.fillna("")))


def as_recording(data: Any, *, time_s: Any = None, **options: Any) -> Recording:
    """A recording from a NumPy array, or from a pandas or Polars frame whose columns are named as in a file.

    `options` are those of `ReadOptions`: `as_recording(values, rate_hz=100, site="lower_back")`.
    """
    given = ReadOptions(**options)
    with blaming("the data"):
        columns = [*([] if time_s is None else [pl.Series("time_s", np.asarray(time_s, float))]), *_series(data)]
        frame = pl.DataFrame([column.alias(str(position)) for position, column in enumerate(columns)])
        raws = from_frames([frame], recognise(renamed([column.name for column in columns], given.columns)))
        return concatenate(list(settled(raws, given)))
