"""C3D motion capture."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ambulo.errors import InputError, require
from ambulo.io.formats import mocap
from ambulo.io.guard import unexpected_content
from ambulo.io.raw import Raw
from ambulo.io.text import TextFile
from ambulo.study import ReadOptions

NAME = "C3D"


def recognises(file: TextFile) -> bool:
    return file.path.suffix.lower() == ".c3d"


def _plates(content: Any, frames: int, to_m: float) -> Iterator[Any]:
    """Just the vertical force is taken, so a plate whose other parameters are broken still serves."""
    from ambulo.signal.plates import Plate

    group, analog = content["parameters"].get("FORCE_PLATFORM"), content["data"]["analogs"][0]
    for number in range(int(np.ravel(group["USED"]["value"])[0]) if group and analog.size else 0):
        kind = int(np.ravel(group["TYPE"]["value"])[number])
        rows = np.asarray(group["CHANNEL"]["value"], int)[: 8 if kind == 3 else 6, number] - 1
        if kind not in (1, 2, 3, 4) or rows.min() < 0 or rows.max() >= len(analog):
            continue
        if kind == 4:
            vertical_n = np.asarray(group["CAL_MATRIX"]["value"])[2, :, number] @ analog[rows]
        else:
            vertical_n = analog[rows[4:] if kind == 3 else rows[2:3]].sum(axis=0)
        # A frame's analog samples begin at that frame, so their mean is centred on it by half a frame's shift.
        per_frame = len(vertical_n) // frames
        padded = np.pad(vertical_n, (per_frame // 2, 0), "edge")[: frames * per_frame]
        if np.isfinite(padded).all():
            corners_m = np.asarray(group["CORNERS"]["value"]).T[number] * to_m
            yield Plate(padded.reshape(frames, per_frame).mean(axis=1), corners_m)


def parse(file: TextFile, options: ReadOptions) -> Iterator[Raw]:
    ezc3d = require("ezc3d", "devices")
    mocap.check_size(file.path)
    with file.path.open("rb") as opened:
        if opened.read(2)[1:] != b"P" or file.path.stat().st_size < 1536:
            raise InputError("it is not a C3D file. Export it again.")
    with unexpected_content():
        content = ezc3d.c3d(str(file.path))
        point, header = content["parameters"]["POINT"], content["header"]["points"]
        to_m, rate_hz = mocap.metres_per((point["UNITS"]["value"] or ["mm"])[0]), float(header["frame_rate"])
        markers_m = dict(zip(point["LABELS"]["value"], content["data"]["points"][:3].transpose(1, 2, 0) * to_m))
        frames = content["data"]["points"].shape[2]
        plates = list(_plates(content, frames, to_m)) if frames else []
        subject = content["parameters"].get("SUBJECT", {})
        facts = dict(zip(*(subject.get(key, {}).get("value", ()) for key in ("LABELS", "VALUES"))))
        stored = content["parameters"].get("PROCESSING", {}).get("Bodymass", {}).get("value", [facts.get("weight", 0)])
        mass_kg = round(float(np.ravel(stored)[0]), 2)
    raw = mocap.from_markers((header["first_frame"] + np.arange(frames)) / max(rate_hz, 1), markers_m, rate_hz, plates)
    if 10 <= mass_kg <= 400:
        raw.facts["mass_kg"] = mass_kg
    yield raw
