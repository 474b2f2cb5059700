"""Gives force-plate contacts to feet. A contact that is shared, or partly off the plate, measures neither foot."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from ambulo.core.intervals import merged, runs
from ambulo.signal.markers import Landmarks, unit

LOADED_N, LEAST_PEAK_N = 20.0, 120.0
SWING_M_S = 0.1
"""A foot that gains on the pelvis faster than this is in the air, on a treadmill as on the floor."""
EVENT_SLACK_S = 0.06
"""How far markers may misplace a heel strike or toe-off."""
TOES_BEYOND_MARKER = 0.2
OVERHANG_M = 0.02
MAX_OFFSET_N = 100.0


class Plate(NamedTuple):
    """One force plate, at the markers' frames and in their axes.

    Attributes
    ----------
    vertical_n : ndarray, shape (frames,)
        Of either sign, and not yet zeroed.
    corners_m : ndarray, shape (4, 3), optional
        In order around the plate.
    pressure_centre_m : ndarray, shape (frames, 3), optional
        Serves where the corners are not known.
    """

    vertical_n: np.ndarray
    corners_m: np.ndarray | None = None
    pressure_centre_m: np.ndarray | None = None


def _zeroed(vertical_n: np.ndarray, rate_hz: float) -> np.ndarray:
    """Positive under load, and without the level that the plate reads when it is empty."""
    vertical_n = vertical_n * (1 if vertical_n.max() > -vertical_n.min() else -1)
    smooth = uniform_filter1d(vertical_n, max(1, round(0.05 * rate_hz)))
    empty = smooth <= smooth.min() + 2 * LOADED_N
    offset_n = np.median(vertical_n[empty])
    return vertical_n - offset_n if abs(offset_n) < MAX_OFFSET_N else vertical_n


def _depth_m(points: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """How far inside the plate's outline each point lies; negative outside."""
    sides = corners[[1, 3]] - corners[0]
    along = (points - corners[0]) @ unit(sides).T
    return np.minimum(along, np.linalg.norm(sides, axis=1) - along).min(axis=-1)


def _owner(plate: Plate, rows: slice, soles: np.ndarray, standing: np.ndarray) -> int | str:
    """The foot, if just one stands on the plate during a contact and the whole of it does. Or else, why none."""
    on, whole = list[bool](), list[bool]()
    for sole, planted in zip(soles[:, :, rows], standing[:, rows]):
        if plate.corners_m is not None:
            depth_m = _depth_m(sole[:, planted], plate.corners_m)
            # The heel lifts, and leans out over the edge, well before the toes leave.
            flat = np.nanmedian(depth_m, axis=1) if np.isfinite(depth_m).any(axis=1).all() else np.full(2, np.nan)
            on.append(bool(np.count_nonzero(depth_m.max(axis=0) > OVERHANG_M) > 0.05 * len(planted)))
            whole.append(flat.min() > -OVERHANG_M)
        elif plate.pressure_centre_m is not None:
            apart_m = np.linalg.norm(sole.mean(axis=0) - plate.pressure_centre_m[rows], axis=1)
            on.append(np.isfinite(apart_m).any() and np.nanmedian(apart_m) < 0.16)
            whole.append(True)
    if sum(on) != 1:
        return "with both feet on one plate" if any(on) else "where the markers put no foot on the plate"
    return on.index(True) if whole[on.index(True)] else "with the foot partly off the plate"


def feet_forces(body: Landmarks, plates: Sequence[Plate]) -> tuple[np.ndarray, Counter[str]]:
    """The vertical force under each foot, from the contacts that one whole foot made with one plate.

    Returns
    -------
    force_n : ndarray, shape (frames, 2)
        Left and right, NaN where not measured.
    unused : Counter of str
        The contacts that measure no foot, by reason.

    Notes
    -----
    1. A foot swings while its heel and its toe both gain on the pelvis faster than `SWING_M_S`.
    2. Zero each plate. A contact is a run above `LOADED_N` that reaches `LEAST_PEAK_N`.
    3. Give it to the only foot that stands on the plate, if the whole of that foot does.
    4. Keep it only if that foot swings just before and just after it, or the trial is cut there.
    5. It brings half of the swing on either side with it, as 0 N. Counting every swing would flatter any score.
    6. Frames in which two contacts claim one foot are not measured.

    References
    ----------
    ambulo's own design: a plate knows nothing of feet, and a wrong reference is worse than none.
    """
    soles, swinging, slack = [], [], round(EVENT_SLACK_S * body.rate_hz)
    for side in "lr":
        heel, toe = body[f"heel_{side}"], body[f"toe_{side}"]
        soles.append([heel, toe + TOES_BEYOND_MARKER * (toe - heel)])
        gaining = [(body.rate_of(point - body["sacrum"]) * body.facing).sum(axis=1) for point in (heel, toe)]
        swinging.append(np.minimum(*gaining) > SWING_M_S)
    standing = np.array([uniform_filter1d(own.astype(float), 2 * slack + 1) < 1e-6 for own in swinging])
    frames, near = standing.shape[1], 2.5 * slack
    force_n, claims = np.full((frames, 2), np.nan), np.zeros((frames, 2))
    unused, both_soles, swings = Counter[str](), np.array(soles), [runs(own) for own in swinging]
    for plate in plates:
        vertical_n = _zeroed(plate.vertical_n, body.rate_hz)
        for start, end in merged(runs(vertical_n > LOADED_N), 0.03 * body.rate_hz):
            if vertical_n[start:end].max() < LEAST_PEAK_N:
                continue
            if isinstance(foot := _owner(plate, slice(start, end), both_soles, standing), str):
                unused[foot] += 1
                continue
            own, first, last = swings[foot], start, end
            for swing_start, swing_end in own[(own[:, 1] >= start - near) & (own[:, 0] <= end + near)]:
                first = (swing_start + swing_end) // 2 if abs(swing_end - start) <= near else first
                last = (swing_start + swing_end) // 2 if abs(swing_start - end) <= near else last
            # Without a swing at each end, the foot bore weight elsewhere too, unless the trial is cut there.
            if (first < start or start <= near) and (last > end or end >= frames - near):
                force_n[first:last, foot] = 0
                force_n[start:end, foot] = vertical_n[start:end].clip(0)
                claims[start:end, foot] += 1
            else:
                unused["in which the foot also bore weight off the plate"] += 1
    return np.where(claims > 1, np.nan, force_n), unused
