"""OpenSim's TRC markers, with the forces of a MOT file of the same name, or of that name and `_grf` or `_forces`.

Both are text, and are read as real files have them. A TRC's header gives its rate, its unit and the markers' names.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from ambulo.core.errors import InputError
from ambulo.core.study import ReadOptions
from ambulo.io.file_errors import naming_file, unexpected_content
from ambulo.io.formats import mocap
from ambulo.io.packed import unpacked
from ambulo.io.raw import Raw
from ambulo.io.tabular.text import Layout, TextFile, split

if TYPE_CHECKING:
    from ambulo.signal.plates import Plate

NAME = "OpenSim TRC"
FORCE_COLUMN = re.compile(r"(.*(?:force|grf).*?)([vp][xyz])((?:[_.]\w+|\d+)?)")
"""The plate's name may stand before, within or after it: l_ground_force_vx, ground_force_1_vx, ground_force_vx_2."""
ENDINGS = ("_grf.mot", "_GRF.mot", "_forces.mot", ".mot", "_grf.MOT", "_GRF.MOT", ".MOT")


def recognises(file: TextFile) -> bool:
    """By the suffix."""
    return file.suffix == ".trc"


def companions(path: Path) -> list[Path]:
    """The MOT files that may hold its forces. The first is read."""
    names = [unpacked(path).stem + ending + gz for ending in ENDINGS for gz in ("", ".gz")]
    return [mot for name in names if (mot := path.with_name(name)).is_file()]


def _numbers(file: TextFile, layout: Layout) -> np.ndarray:
    mocap.check_size(file.path)
    frames = list(file.blocks(layout, dict.fromkeys(range(len(layout.names)), pl.Float64)))
    if not frames:
        raise InputError("it has no rows of data.")
    return pl.concat(frames).to_numpy()


def _vectors(names: Sequence[str]) -> dict[tuple[str, int], dict[str, int]]:
    """For each plate, the columns of its vx to vz and px to pz. Two plates may have the same names."""
    plates, seen = dict[tuple[str, int], dict[str, int]](), Counter[str]()
    for column, name in enumerate(name.strip().lower() for name in names):
        if found := FORCE_COLUMN.fullmatch(name):
            plates.setdefault((found[1] + "*" + found[3], seen[name]), {})[found[2]] = column
            seen[name] += 1
    return plates


def _plates(path: Path, time_s: np.ndarray) -> Iterator["Plate | str"]:
    """Each plate, or why it cannot be used."""
    from ambulo.signal.plates import Plate

    file = TextFile(path)
    layout = file.find_header(lambda cells: sum(map(len, _vectors(cells).values())) if len(cells) > 3 else 0)
    if layout is None:
        if file.unpacked.stem.lower().endswith(("_grf", "_forces")):  # Joint angles go by the same suffix.
            yield f"{path.name} has no columns such as ground_force_vx"
        return
    values = _numbers(file, layout)
    own_s = values[:, next((at for at, name in enumerate(layout.names) if name.strip().lower() == "time"), 0)]
    if not own_s[0] - 0.02 <= time_s[0] <= time_s[-1] <= own_s[-1] + 0.02:
        raise InputError("its times do not cover those of the markers. Export both from one trial.")
    for (name, _), columns in _vectors(layout.names).items():
        if missing := [kind + axis for kind in "vp" for axis in "xyz" if kind + axis not in columns]:
            yield f"{name} is left out, as it has no {name.replace('*', missing[0])}"
            continue
        force_n, centre_m = (
            np.column_stack([np.interp(time_s, own_s, values[:, columns[kind + axis]]) for axis in "xyz"])
            for kind in "vp"
        )
        if np.isfinite(force_n).all():
            yield Plate(force_n[:, abs(force_n).mean(axis=0).argmax()], pressure_centre_m=centre_m)
        else:
            yield f"{name} is left out, as its force has empty samples"


def parse(file: TextFile, options: ReadOptions) -> Iterator[Raw]:
    """The whole trial as one block. A MOT file that cannot be read costs just the forces."""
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
    plates: list[Plate | str] = []
    for path in companions(file.path)[:1]:
        try:
            with naming_file(path.name):
                plates = list(_plates(path, time_s))
        except InputError as error:  # The markers still serve the jobs that need no force.
            plates = [str(error).replace(str(path), path.name).rstrip(".")]
    yield mocap.from_markers(time_s, markers_m, rate_hz, plates)
