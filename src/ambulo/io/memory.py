"""Recordings from arrays and data frames."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from ambulo.core.errors import InputError
from ambulo.core.recording import Recording, concatenate
from ambulo.core.study import ReadOptions
from ambulo.io.file_errors import naming_file
from ambulo.io.formats.headerless import AXES, NAMES
from ambulo.io.standard.join import joined
from ambulo.io.standard.standardise import standardised
from ambulo.io.tabular.columns import recognise, renamed
from ambulo.io.tabular.long_tables import Table, first_cells, sensors_in


def _series(data: Any) -> list[pl.Series]:
    if isinstance(data, pl.DataFrame):
        return data.get_columns()
    if hasattr(data, "reset_index"):  # pandas, whose index may be the clock.
        clock = data.index.name or ("time" if data.index.dtype.kind in "Mmf" else None)
        frame = data.rename_axis(clock).reset_index() if clock and clock not in data.columns else data
        if any(frame.index.names) and not clock:  # Levels such as sensor and time.
            frame = frame.reset_index([name for name in frame.index.names if name and name not in frame.columns])
        return [
            pl.Series("_".join(map(str, name)) if isinstance(name, tuple) else str(name), _plain_values(column))
            for name, column in frame.items()
        ]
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
    if column.dtype.kind in "fiub":
        return column.to_numpy(float, na_value=np.nan)
    return column.astype("string").fillna("").to_list()


def as_recording(data: Any, *, time_s: Any = None, **options: Any) -> Recording:
    """A recording from a NumPy array, or from a pandas or Polars frame whose columns are named as in a file.

    `options` are those of `ReadOptions`: `as_recording(values, rate_hz=100, site="lower_back")`.
    """
    given = ReadOptions(**options)
    with naming_file("the data"):
        columns = [*([] if time_s is None else [pl.Series("time_s", np.asarray(time_s, float))]), *_series(data)]
        frame = pl.DataFrame([column.alias(str(position)) for position, column in enumerate(columns)])
        names = renamed([column.name for column in columns], given.columns)
        table = Table(
            names, recognise(names), lambda at: first_cells(columns[at]), lambda at: iter([frame[:, list(at)]])
        )
        sensors = sensors_in(table, given)
        given = replace(given, site=None) if len(sensors) > 1 else given
        return concatenate(list(joined([standardised(raws, given) for raws in sensors])))
