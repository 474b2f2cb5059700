"""APDM's HDF5 files. Written from descriptions: no real file has been seen.

The newer layout has `/Sensors/<id>/Accelerometer`, and the older `/<case>/Calibrated/Accelerometers`. In both, each
sensor has a `Time` in µs since 1970.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from ambulo.core.errors import InputError, require
from ambulo.core.study import ReadOptions
from ambulo.io.file_errors import naming_file, unexpected_content
from ambulo.io.packed import seekable
from ambulo.io.raw import BLOCK_ROWS, MAX_SAMPLES, Raw
from ambulo.io.tabular.columns import MAX_CHANNELS, plain
from ambulo.io.tabular.text import TextFile

NAME = "APDM HDF5"
KINDS = {"acc": ("Accelerometer", "m/s2"), "gyr": ("Gyroscope", "rad/s")}
MAX_CHUNK_VALUES = 1 << 27


def recognises(file: TextFile) -> bool:
    """By the suffix: no other HDF5 is read."""
    return file.suffix in (".h5", ".hdf5")


def _text(attribute: ArrayLike) -> str:
    value = np.ravel(attribute)[0]
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def sensors(file: TextFile, options: ReadOptions) -> list[Iterator[Raw]]:
    """Each sensor's blocks, under the label that it was configured with."""
    h5py = require("h5py", "devices")
    with seekable(file.path) as stream, unexpected_content(), h5py.File(stream, "r") as root:
        if "Sensors" in root:
            groups = root["Sensors"].items()
            labels = {
                f"Sensors/{n}": g["Configuration"].attrs.get("Label 0", n) if "Configuration" in g else n
                for n, g in groups
            }
            inner = "{}"
        elif "CaseIdList" in root.attrs:
            cases, names = (np.ravel(root.attrs[name]) for name in ("CaseIdList", "MonitorLabelList"))
            labels, inner = dict(zip(map(_text, cases), names)), "Calibrated/{}s"
        else:
            labels = {}
        if not 0 < len(labels) <= MAX_CHANNELS // 2:
            raise InputError("it is HDF5, but not as APDM lays it out. Export it as CSV.")
        return [_blocks(file, place, plain(_text(label)) or plain(place), inner) for place, label in labels.items()]


def _blocks(file: TextFile, place: str, sensor: str, inner: str) -> Iterator[Raw]:
    h5py = require("h5py", "devices")
    with naming_file(file.path), seekable(file.path) as stream, unexpected_content(), h5py.File(stream, "r") as root:
        paths = {kind: inner.format(name) for kind, (name, _) in KINDS.items()}
        series = {f"{sensor}_{kind}": root[place][path] for kind, path in paths.items() if path in root[place]}
        if not (series := {name: own for name, own in series.items() if own.size}):
            yield Raw.without_samples([f"{sensor}_acc"])
            return
        time = root[place]["Time"]
        if time.size != len(time) or any(own.shape != (len(time), 3) for own in series.values()):
            raise InputError(f"sensor {sensor} has no three axes for each time. Export it again.")
        for own in (time, *series.values()):
            if own.external or own.is_virtual or own.file != root:
                raise InputError("it points to data in other files, which is not read. Export it as one file.")
            if (
                len(own) > MAX_SAMPLES
                or own.nbytes > 1000 * own.id.get_storage_size()
                or np.prod(own.chunks or 1) > MAX_CHUNK_VALUES
            ):
                raise InputError("it declares far more samples than it stores. Export it again.")
        units = {name: KINDS[name[-3:]][1] for name in series}
        for start in range(0, len(time), BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            channels = {name: own[rows].astype(np.float32) for name, own in series.items()}
            yield Raw(channels, units, time[rows].ravel().astype(float), "us")
