"""What a sensor on each segment would have measured, from markers. Its axes point forward, left and up."""

from collections.abc import Iterator

import numpy as np

from ambulo.core.recording import GRAVITY_M_S2
from ambulo.signal.markers import Landmarks, unit

EDGE_S = 0.02
"""At the ends of a marker's track, the filter bends the second derivative to zero."""


def _frame(up: np.ndarray, leftward: np.ndarray) -> np.ndarray:
    """Rows of forward, left and up in the laboratory's axes. `leftward` need only be near."""
    forward = unit(np.cross(leftward, up))
    return np.stack([forward, np.cross(unit(up), forward), unit(up)], axis=1)


def _segments(body: Landmarks) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """The site, place and frame of each sensor whose markers are there."""
    hips = body["asis_l"] - body["asis_r"]
    yield "lower_back", body["sacrum"], _frame(np.cross(body.facing, hips), hips)
    left, right, chest = body.get("shoulder_l"), body.get("shoulder_r"), body.get("chest")
    shoulders = hips if left is None or right is None else left - right
    if left is not None and right is not None and chest is not None:
        yield "sternum", chest, _frame((left + right) / 2 - body["sacrum"] - 0.08 * body.facing, shoulders)
    for side in "lr":
        hip, knee, ankle, elbow, wrist = (body.get(f"{n}_{side}") for n in ("hip", "knee", "ankle", "elbow", "wrist"))
        if elbow is not None and wrist is not None:
            yield f"wrist_{side}", wrist, _frame(elbow - wrist, shoulders)
        ends = {"thigh": (hip, knee), "shank": (knee, ankle)}
        for limb, (top, bottom) in ends.items():
            if top is None or bottom is None:  # A cluster on the segment serves in place of its joints.
                ends[limb] = body.get(f"{limb}_upper_{side}"), body.get(f"{limb}_front_{side}", f"{limb}_rear_{side}")
        (top, bottom), sole = ends["shank"], body[f"toe_{side}"] - body[f"heel_{side}"]
        # Knee and ankle are taken as hinges, so that no medial marker and no static trial is needed.
        hinge = hips if top is None or bottom is None else np.cross(top - bottom, sole)
        for limb, (top, bottom) in ends.items():
            if top is not None and bottom is not None:
                yield f"{limb}_{side}", (top + bottom) / 2, _frame(top - bottom, hinge)
        if knee is not None and ankle is not None:
            yield f"ankle_{side}", 0.9 * ankle + 0.1 * knee, _frame(knee - ankle, hinge)
        yield f"foot_{side}", body[f"heel_{side}"] + 0.6 * sole, _frame(np.cross(sole, hinge), hinge)


def virtual_sensors(body: Landmarks) -> dict[str, np.ndarray]:
    """The signals of a sensor at each site whose markers are there.

    Returns
    -------
    dict of str to ndarray, shape (frames, 3)
        `<site>_acc` in m/s², with gravity, and `<site>_gyr` in rad/s.

    Notes
    -----
    1. Give each sensor a place on its segment, and a frame from the segment's long axis and a leftward direction.
    2. Its acceleration is the second difference of the place, with gravity added, turned into that frame.
    3. Its angular velocity is the skew-symmetric part of the frame times its own rate of change.

    References
    ----------
    The kinematics of a rigid body. The places and frames are ambulo's own design, to need no medial marker.
    """
    channels, edge = {}, round(EDGE_S * body.rate_hz)
    for site, place, frame in _segments(body):
        acceleration = np.full(place.shape, np.nan)
        acceleration[1 + edge : -1 - edge] = np.diff(place, 2, axis=0)[edge : len(place) - 2 - edge] * body.rate_hz**2
        channels[f"{site}_acc"] = np.einsum("nij,nj->ni", frame, acceleration + GRAVITY_M_S2 * body.up)
        spin = np.einsum("nik,njk->nij", frame, body.rate_of(frame))
        channels[f"{site}_gyr"] = (spin - spin.transpose(0, 2, 1))[:, [2, 0, 1], [1, 2, 0]] / 2
    return channels
