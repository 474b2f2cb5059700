"""C3D motion capture, as virtual sensors and forces. `c3d_layout` reads its bytes. Checked on real files."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ambulo.core.study import ReadOptions
from ambulo.io.file_errors import unexpected_content
from ambulo.io.formats import mocap
from ambulo.io.formats.c3d_layout import C3d
from ambulo.io.raw import Raw
from ambulo.io.tabular.text import TextFile

if TYPE_CHECKING:
    from ambulo.signal.plates import Plate

NAME = "C3D"


def recognises(file: TextFile) -> bool:
    """By the suffix."""
    return file.suffix == ".c3d"


def _plate(content: C3d, number: int, to_m: float) -> "Plate | str":
    """The plate, or why it cannot be used. Just the vertical force is taken, so its other parameters may be broken."""
    from ambulo.signal.plates import Plate

    kind = int(content.listed("FORCE_PLATFORM:TYPE")[number])
    if kind not in (1, 2, 3, 4):
        return f"it is of type {kind}, and just types 1 to 4 are read"
    rows = np.atleast_2d(content.get("FORCE_PLATFORM:CHANNEL")).astype(int)[number, : 8 if kind == 3 else 6] - 1
    rows = rows if kind == 4 else rows[4:] if kind == 3 else rows[2:3]
    if rows.min() < 0 or rows.max() >= content.analog_channels:
        return "its analog channels are not in the file"
    weights = np.ones(len(rows))
    if kind == 4:
        matrices = content.get("FORCE_PLATFORM:CAL_MATRIX")
        weights = matrices.reshape(-1, *matrices.shape[-2:])[number, :6, 2]
    vertical_n = weights @ content.analog(rows)
    # A frame's analog samples begin at that frame, so their mean is centred on it by half a frame's shift.
    per_frame = len(vertical_n) // len(content)
    padded = np.pad(vertical_n, (per_frame // 2, 0), "edge")[: len(vertical_n)]
    corners_m = content.get("FORCE_PLATFORM:CORNERS").reshape(-1, 4, 3)[number].astype(float) * to_m
    if not np.isfinite(padded).all():
        return "its force has empty samples"
    if not np.linalg.norm(corners_m[[1, 3]] - corners_m[0], axis=1).min() > 0:
        return "its corners are not stated"
    return Plate(padded.reshape(len(content), per_frame).mean(axis=1), corners_m)


def _plates(content: C3d, to_m: float) -> Iterator["Plate | str"]:
    for number in range(min(int(content.number("FORCE_PLATFORM:USED")), 255) if len(content) else 0):
        try:
            plate = _plate(content, number, to_m)
        except (ValueError, IndexError):
            plate = "its type, channels, corners or calibration are missing from FORCE_PLATFORM"
        yield f"plate {number + 1} is left out, as {plate}" if isinstance(plate, str) else plate


def _mass_kg(content: C3d) -> float:
    facts = dict(zip(content.listed("SUBJECT:LABELS"), content.listed("SUBJECT:VALUES")))
    return round(content.number("PROCESSING:BODYMASS") or float(facts.get("weight", 0)), 2)


def parse(file: TextFile, options: ReadOptions) -> Iterator[Raw]:
    """The whole trial as one block, with the person's mass where the file states a likely one."""
    mocap.check_size(file.path)
    with unexpected_content():
        content = C3d(file.path)
        to_m, rate_hz = mocap.metres_per(next(iter(content.listed("POINT:UNITS")), "") or "mm"), content.rate_hz
        markers_m = dict(zip(content.listed("POINT:LABELS").tolist(), content.markers() * to_m))
        plates, mass_kg = list(_plates(content, to_m)), _mass_kg(content)
    time_s = (max(content.first_frame - 1, 0) + np.arange(len(content))) / max(rate_hz, 1)
    raw = mocap.from_markers(time_s, markers_m, rate_hz, plates)
    if 10 <= mass_kg <= 400:
        raw.facts["mass_kg"] = mass_kg
    yield raw
