"""Recordings from arrays, data frames, dictionaries of them, and MNE."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from ambulo.core.errors import InputError
from ambulo.core.recording import Recording, concatenate
from ambulo.core.study import ReadKeywords, ReadOptions
from ambulo.io.file_errors import naming_file
from ambulo.io.memory_mne import from_mne
from ambulo.io.memory_sensors import sensor_tables
from ambulo.io.memory_tables import as_array, columns_of, table_of
from ambulo.io.read import read_blocks
from ambulo.io.standard.standardise import on_one_clock
from ambulo.io.studies import read_study
from ambulo.io.tabular.long_tables import sensors_in

if TYPE_CHECKING:
    import pandas as pd
    from mne.io import BaseRaw


Data: TypeAlias = "ArrayLike | pl.DataFrame | pd.DataFrame | Mapping[str, Any] | BaseRaw"


def as_recording(data: Data, *, time_s: ArrayLike | None = None, **options: ReadKeywords) -> Recording:
    """A recording from samples in memory, checked and converted as a file would be.

    Parameters
    ----------
    data : array of shape (samples, columns), pandas or Polars frame, dict, or mne.io.Raw
        An array holds acceleration as x, y and z, then perhaps a gyroscope's, and may have the time first. A frame's
        columns are named as in a file, and a pandas index may be the clock.

        A dictionary has such an array or frame for each sensor, under its site or under a name that `site_map`
        places. It may also have channels such as `lower_back_acc`, and single columns such as `fog` and `time_s`.

        Of a `Raw`, the channels that are named as motion columns are read. Time starts at 0, as in its `times`.
        Channels in its `bads` and stretches annotated `BAD` are not measured. Annotated freezes become `fog`.
    time_s : array, shape (samples,), optional
        Without any times, give `rate_hz`.
    **options
        Those of `ReadOptions`: ``as_recording(values, rate_hz=100, site="lower_back")``. A recording does not keep
        `axes` or `participants`: give those in the `options` of the function that takes it.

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
        recording = _read(data, time_s, given)
    if not given.labels:
        return recording
    entry = read_study(recording, ReadOptions(labels=given.labels, fog_word=given.fog_word)).entries[0]
    return concatenate(list(read_blocks(entry, mend=False)))


def _read(data: Data, time_s: ArrayLike | None, options: ReadOptions) -> Recording:
    if (mne := sys.modules.get("mne.io")) and isinstance(data, mne.BaseRaw):  # Whoever has one has imported it.
        if time_s is not None:
            raise InputError("a Raw has its own clock. Leave out time_s.")
        return from_mne(data, replace(options, fog_word=None) if options.labels else options)
    if isinstance(data, Mapping):
        clock = _clock(data.get("time_s") if time_s is None else time_s)
        tables = sensor_tables({key: own for key, own in data.items() if key != "time_s"}, clock, options)
    else:
        tables = [table_of([*_clock(time_s), *columns_of(data)], options)]
    return concatenate(list(on_one_clock([own for table in tables for own in sensors_in(table, options)], options)))


def _clock(time_s: Any) -> list[pl.Series]:
    """Its column, or none."""
    if time_s is None:
        return []
    if np.ndim(time_s) != 1:
        raise InputError(f"time_s takes one time for each sample, not an array of shape {np.shape(time_s)}.")
    # pandas has dates with a time zone, which NumPy would make objects of.
    kind = getattr(getattr(time_s, "dtype", None), "kind", None) or np.asarray(time_s).dtype.kind
    if kind in "Mm":  # As numbers, they would be nanoseconds.
        return [pl.Series("time", np.asarray(time_s, f"{kind}8[ns]"))]
    return [pl.Series("time_s", as_array(time_s).astype(float))]
