"""A dictionary of sensors, channels or columns as tables."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from ambulo.core.errors import InputError
from ambulo.core.recording import SCALARS, kind_of, sensor_of
from ambulo.core.study import ReadOptions
from ambulo.io.memory_tables import as_array, columns_of, table_of
from ambulo.io.tabular.columns import plain, signal_named, site_named
from ambulo.io.tabular.long_tables import Table, with_channels


def sensor_tables(data: Mapping[str, Any], clock: list[pl.Series], options: ReadOptions) -> list[Table]:
    """A table for each sensor, and one for all that is given by channel. `clock` is the column of `time_s`, or none.

    Raises InputError where it is not certain which samples belong together.
    """
    sensors, shared = dict[str, list[pl.Series]](), list[pl.Series]()
    for key, values in data.items():
        if isinstance(values, Mapping):
            raise InputError(
                f"'{key}' holds a dictionary, but must hold an array or a frame. Give one trial at a time."
            )
        if len(shape := _shape(key, values)) == 1:
            shared.append(pl.Series(key, as_array(values)))
        elif not _names_channel(key):
            sensors[key] = _of_key(key, values)
        elif shape[1:] == (3,) and not hasattr(values, "columns"):
            shared += [column.alias(f"{key}_{axis}") for axis, column in zip("xyz", _of_key(key, values))]
        else:
            raise InputError(f"'{key}' names one channel, so it must be an array of shape (samples, 3).")
    if not sensors:
        return [table_of([*clock, *shared], options)]
    tables = []
    if any(signal_named(column.name) for column in shared):
        tables, shared = [table_of([*clock, *shared], options)], []
    for key, columns in sensors.items():
        tables.append(_named(key, table_of([*clock, *columns, *shared], options)))
        shared = []  # Labels and forces go with the first.
    _check_clocks(tables)
    return tables


def _shape(key: str, values: Any) -> tuple[int, ...]:
    try:
        return np.shape(values)
    except ValueError as error:
        raise InputError(f"the rows of '{key}' differ in length.") from error


def _names_channel(key: str) -> bool:
    """In a column's name a lone letter stands for a kind, but `sensor_a` is a sensor."""
    return len(kind_of(plain(key))) > 1 and signal_named(f"{key}_x") is not None


def _of_key(key: str, values: Any) -> list[pl.Series]:
    try:
        return columns_of(values)
    except InputError as error:
        raise InputError(f"in '{key}', {error}") from error


def _named(key: str, table: Table) -> Table:
    """The table's one sensor under the name `key`. Units stay as its columns state them."""
    columns, name = table.columns, plain(key)
    theirs = {sensor_of(channel) for channel in columns.channels if channel not in SCALARS}
    if len(theirs) > 1 or site_named(min(theirs)) not in (None, site_named(key)):
        raise InputError(f"the columns of '{key}' are those of {' and '.join(sorted(theirs))}. Give the frame alone.")
    ours = {own: own if own in SCALARS else f"{name}_{kind_of(own)}" for own in columns.channels}
    return replace(table, columns=with_channels(columns, {new: old for old, new in ours.items()}))


def _check_clocks(tables: list[Table]) -> None:
    timed = [table.columns.time is not None for table in tables]
    if any(timed) != all(timed):
        raise InputError("some of its sensors have times and some have none. Give each its times, or give time_s.")
    lengths = [next(table.frames([0])).height for table in tables]
    if not any(timed) and len(set(lengths)) > 1:
        raise InputError(
            f"its sensors have from {min(lengths)} to {max(lengths)} samples and no times, so they cannot be lined up. "
            "Give each its times, or cut them to the same stretch."
        )
