"""What the motion-capture formats share: virtual sensors from markers, and plates given to feet."""

import re
from collections.abc import Mapping, Sequence
from io import SEEK_END
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ambulo.core.errors import InputError
from ambulo.core.intervals import runs
from ambulo.core.recording import FORCES, GRAVITY_M_S2, kind_of
from ambulo.core.study import Entry, Part, ReadOptions, Study, holds_markers
from ambulo.io.folders.names import in_order
from ambulo.io.formats.folder import people_in
from ambulo.io.packed import seekable, unpacked
from ambulo.io.raw import Raw

if TYPE_CHECKING:
    from ambulo.signal.plates import Plate

METRES = {"mm": 1e-3, "cm": 1e-2, "m": 1.0, "meters": 1.0, "metres": 1.0}
MAX_FILE_BYTES = 1 << 30
WEIGHING_S = 10.0
NO_LOAD = "its plates show no step: nobody trod on them, or their force is not in N"


def check_size(path: Path) -> None:
    """Motion capture is read whole, so this raises InputError for a file too large for that."""
    with seekable(path, MAX_FILE_BYTES) as file:
        size_bytes = file.seek(0, SEEK_END)
    if size_bytes > MAX_FILE_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_FILE_BYTES >> 20} MB for motion capture.")


def metres_per(unit: str) -> float:
    """The factor from a file's unit of length to metres. Raises InputError for an unknown one."""
    if unit.strip().lower() not in METRES:
        raise InputError(f"its markers are in '{unit}', which is no known unit. Export them in mm or m.")
    return METRES[unit.strip().lower()]


def from_markers(
    time_s: np.ndarray, markers_m: Mapping[str, np.ndarray], rate_hz: float, plates: Sequence["Plate | str"]
) -> Raw:
    """A trial's virtual sensors and, where plates measured it, each foot's vertical force.

    Parameters
    ----------
    time_s : ndarray, shape (frames,)
    markers_m : mapping of str to ndarray, shape (frames, 3)
        By the file's names, in the laboratory's axes. NaN where a marker was not seen.
    rate_hz : float
    plates : sequence of Plate or str
        A string says why a plate could not be read.
    """
    from ambulo.signal.markers import Landmarks
    from ambulo.signal.plates import feet_forces
    from ambulo.signal.virtual import virtual_sensors

    if len(time_s) < rate_hz / 2:
        raise InputError("it has under half a second of markers.")
    body = Landmarks(markers_m, rate_hz)
    channels = virtual_sensors(body)
    raw = Raw(channels, {name: "rad/s" if kind_of(name) == "gyr" else "m/s2" for name in channels}, time_s, "s")
    raw.notes.append("Its sensors are virtual: computed from markers, with axes forward, left and up.")
    raw.exact_units = True
    reasons = [plate for plate in plates if isinstance(plate, str)]
    if working := [plate for plate in plates if not isinstance(plate, str)]:
        force_n, unused = feet_forces(body, working)
        why = ", ".join(f"{count} {reason}" for reason, count in unused.most_common())
        if np.isnan(force_n).all():
            reasons.append(f"none of its plate contacts can be used: {why}" if why else NO_LOAD)
        elif why:
            raw.notes.append(f"Some plate contacts are not used: {why}.")
        channels |= dict(zip(FORCES, force_n.T))
        total_n = force_n.sum(axis=1)
        long_runs = [total_n[a:b] for a, b in runs(np.isfinite(total_n)) if b - a >= WEIGHING_S * rate_hz]
        if long_runs:  # Over many steps, the ground carries exactly the body's weight.
            raw.facts["mass_kg"] = round(float(np.concatenate(long_runs).mean()) / GRAVITY_M_S2, 2)
            raw.notes.append(f"The plates weigh the person at {raw.facts['mass_kg']} kg, used if no mass is given.")
    if reasons:
        raw.faults |= dict.fromkeys(FORCES, "; ".join(reasons))
    return raw


def open_study(folder: Path, options: ReadOptions) -> Study | None:
    """Walking trials in a folder or up to two levels below it. A file's name starts with its person's id."""
    paths = in_order(p for depth in ("*", "*/*", "*/*/*") for p in folder.glob(depth) if holds_markers(p))
    entries = []
    for path in paths:
        if not re.search(r"static|_st$|^\.", unpacked(path).stem, re.IGNORECASE):
            if not (subject := re.match(r"[A-Za-z]*\d+", path.stem)):
                raise InputError(f"{path}: its name starts with no id such as S01. List the files with `ambulo index`.")
            condition = re.search(r"_(on|off)_", path.stem.lower())
            name, parts = path.relative_to(folder).as_posix(), (Part(path, options),)
            entries.append(Entry(name, parts, subject[0], "walk", condition=condition[1] if condition else ""))
    return Study(folder, tuple(entries), *people_in(folder, options)) if entries else None
