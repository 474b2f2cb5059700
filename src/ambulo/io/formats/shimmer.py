"""The CSV of Shimmer's Consensys, as a real file has it: a row of names, a row of units, and two accelerometers."""

import re
from collections.abc import Iterator

import numpy as np

from ambulo.core.errors import InputError
from ambulo.core.study import ReadOptions
from ambulo.io.formats.table import from_text, with_units_row
from ambulo.io.raw import Raw
from ambulo.io.tabular.columns import recognise
from ambulo.io.tabular.text import TextFile

NAME = "Shimmer"
SIGNAL = re.compile(r"(.*?)_?(accel_wr|accel_ln|gyro|mag)_([xyz])_cal", re.IGNORECASE)


def recognises(file: TextFile) -> bool:
    """By the name of either accelerometer's column."""
    return any(re.search(r"accel_(wr|ln)_x_(un)?cal", line, re.IGNORECASE) for line in file.lines[:8])


def parse(file: TextFile, options: ReadOptions) -> Iterator[Raw]:
    """The calibrated signals, with the wide-range accelerometer where there are two."""
    layout = file.find_header(lambda cells: sum(bool(SIGNAL.fullmatch(cell)) for cell in cells))
    if layout is None:
        raise InputError("it has no calibrated signals. Export it from Consensys with calibration.")
    given, names = [name.lower() for name in layout.names], []
    for name in given:
        found = SIGNAL.fullmatch(name)
        if found and found[2] == "accel_ln" and name.replace("_ln_", "_wr_") in given:
            # The low-noise one clips at 2 g, which a heel strike passes. Their axes differ, so they are never mixed.
            layout.notes[:] = ["Of its two accelerometers, the wide-range one was read."]
            found = None
        timed = re.search(r"timestamp.*_cal", name) and "time" not in names
        names.append(f"{found[1]}_{found[2].partition('_')[0]}_{found[3]}" if found else "time" if timed else "")
    layout.names = names
    for raw in from_text(file, with_units_row(file, layout), recognise(layout.names)):
        if raw.time is not None and np.isfinite(raw.time).all():
            # Samples that came in one radio packet share its time. They were taken in turn before it.
            last = np.flatnonzero(np.diff(raw.time, append=np.inf))
            raw.time = np.interp(np.arange(len(raw)), last, raw.time[last])
        yield raw
