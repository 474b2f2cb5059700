"""OpenSim's TRC markers, with the forces of a MOT file of the same name, or of that name and `_grf`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ambulo.errors import InputError
from ambulo.io.formats import mocap
from ambulo.io.guard import blaming, unexpected_content
from ambulo.io.raw import Raw
from ambulo.io.text import Layout, TextFile, split
from ambulo.study import ReadOptions

NAME = "OpenSim TRC"


def recognises(file: TextFile) -> bool:
    return file.path.suffix.lower() == ".trc"


def companions(path: Path) -> list[Path]:
    return [mot for ending in ("_grf.mot", ".mot") if (mot := path.with_name(path.stem + ending)).is_file()]


def _numbers(file: TextFile, layout: Layout) -> np.ndarray:
    mocap.check_size(file.path)
    frames = list(file.blocks(layout, dict.fromkeys(range(len(layout.names)), pl.Float64)))
    if not frames:
        raise InputError("it has no rows of data.")
    return pl.concat(frames).to_numpy()


def _plates(path: Path, time_s: np.ndarray) -> Iterator[Any]:
    from ambulo.signal.plates import Plate

    file = TextFile(path)
    layout = file.find_header(lambda cells: sum(bool(re.search(r"force\d*_?v[xyz]$", cell)) for cell in cells))
    if layout is None:
        return  # Joint angles go by the same suffix.
    columns = dict(zip(layout.names, _numbers(file, layout).T))
    own_s = columns[layout.names[0]]
    if not own_s[0] - 0.02 <= time_s[0] <= time_s[-1] <= own_s[-1] + 0.02:
        raise InputError("its times do not cover those of the markers. Export both from one trial.")
    for stem in [name[:-2] for name in columns if name.endswith("vx")]:
        with unexpected_content():
            force_n, centre_m = (
                np.column_stack([np.interp(time_s, own_s, columns[stem + kind + axis]) for axis in "xyz"])
                for kind in "vp"
            )
        if np.isfinite(force_n).all():
            yield Plate(force_n[:, abs(force_n).mean(axis=0).argmax()], pressure_centre_m=centre_m)


def parse(file: TextFile, options: ReadOptions) -> Iterator[Raw]:
    with unexpected_content():
        first = next((n for n, line in enumerate(file.lines) if line.lower().startswith("datarate")), len(file.lines))
        about = dict(zip(file.lines[first].lower().split(), file.lines[first + 1].split()))
        rate_hz, to_m = float(about["datarate"].replace(",", ".")), mocap.metres_per(about["units"])
        names = [name for name in split(file.lines[first + 2], "\t")[2:] if name]
    values = _numbers(file, Layout("\t", ["Frame", "Time", *(f"{n} {a}" for n in names for a in "xyz")], first + 4))
    if not (np.diff(values[:, 0]) == 1).all() or not rate_hz > 0:
        raise InputError("its frames are not numbered one by one. Export it again.")
    time_s = values[0, 1] + np.arange(len(values)) / rate_hz  # The times in the file are rounded.
    positions = values[:, 2:].reshape(len(values), -1, 3).transpose(1, 0, 2) * to_m
    markers_m = dict(zip(names, np.where(positions.any(axis=2, keepdims=True), positions, np.nan)))
    plates = []
    for path in companions(file.path)[:1]:
        with blaming(path):
            plates = list(_plates(path, time_s))
    yield mocap.from_markers(time_s, markers_m, rate_hz, plates)
