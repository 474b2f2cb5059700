"""Body landmarks from the marker sets of motion-capture laboratories."""

import re
from collections.abc import Mapping

import numpy as np
from scipy import interpolate, signal

from ambulo.core.errors import InputError
from ambulo.core.intervals import runs

LOW_PASS_HZ = 15.0
LONGEST_GAP_S, SHORTEST_RUN_S = 0.1, 0.3
OUTER_TOE_OFFSET = 0.31  # From the fifth metatarsal to the middle of the foot, in its distances from the heel.
# Names in lower case without punctuation; those of PAIRED follow an l or an r. Of several, the first found serves.
CENTRAL = {"sacrum": "vsacral sacr sacrum", "chest": "sxs strn sternum", "neck": "sjn clav c7 cv7"}
PAIRED = {
    "asis": "asis asi ias",
    "psis": "psis psi ips",
    "hip": "gtr ftc hip thighupper",
    "knee": "knee kne fle lep",
    "ankle": "ankle ank fal lml",
    "heel": "heel hee fcc cal calc",
    "toe": "toe fm2 mt2 toetip",
    "inner_toe": "mt1 fm1",
    "outer_toe": "mt5 fm5 5th",
    "shoulder": "sho sae acromium acromion",
    "elbow": "el elb elbow hle",
    "wrist": "wl wra rsp wristlat",
    **{f"{limb}_{place}": f"{limb}{place}" for limb in ("thigh", "shank") for place in ("upper", "front", "rear")},
}


class Landmarks:
    """Smoothed positions in m, by landmark: `body["heel_l"]` has shape (frames, 3), and is NaN where not seen.

    Parameters
    ----------
    markers_m : mapping of str to ndarray, shape (frames, 3)
        By the laboratory's own names, in its own axes.
    rate_hz : float

    Attributes
    ----------
    up : ndarray, shape (3,)
        The laboratory's axis that points up, with its sign.

    Raises
    ------
    InputError
        If the rate is too low, the pelvis, a heel or a toe is missing, or the unit cannot be metres.

    Notes
    -----
    1. Take, for each landmark, the first marker with a known name that is seen in over 30% of the frames.
    2. Fill gaps of up to `LONGEST_GAP_S` with a cubic spline, and low-pass each run at `LOW_PASS_HZ`, without delay.
    3. Prefer the midpoint of two markers for a toe and for the sacrum. A fifth metatarsal alone is moved inwards.
    4. Swap a heel and a toe that point against the pelvis.
    5. Up is the axis along which the pelvis lies farthest from the heels.

    References
    ----------
    ambulo's own design, so that any common marker set serves with no static trial and no model of the skeleton.
    """

    def __init__(self, markers_m: Mapping[str, np.ndarray], rate_hz: float) -> None:
        if not rate_hz > 2 * LOW_PASS_HZ:
            raise InputError(f"its markers have {rate_hz:g} frames a second, but over {2 * LOW_PASS_HZ:g} are needed.")
        self.rate_hz, self._found = rate_hz, dict[str, np.ndarray]()
        named = {re.sub(r"[\W_]", "", name.rpartition(":")[2].lower()): xyz for name, xyz in markers_m.items()}
        wanted = {name: words.split() for name, words in CENTRAL.items()}
        wanted |= {f"{n}_{side}": [side + w for w in words.split()] for n, words in PAIRED.items() for side in "lr"}
        for name, words in wanted.items():
            seen = [named[word] for word in words if word in named and np.isfinite(named[word]).mean() > 0.3]
            if seen:
                self._found[name] = _smoothed(seen[0], rate_hz)
        for side in "lr":
            if (toes := self.get(f"inner_toe_{side}", f"outer_toe_{side}")) is not None:
                self._found[f"toe_{side}"] = toes
            elif f"toe_{side}" not in self._found and (mid := self._inside_outer_toe(side)) is not None:
                self._found[f"toe_{side}"] = mid
        if (back := self.get("psis_l", "psis_r")) is not None:
            self._found["sacrum"] = back
        needed = ("sacrum", *(f"{name}_{side}" for name in ("asis", "heel", "toe") for side in "lr"))
        if missing := [name for name in needed if name not in self._found]:
            raise InputError(
                f"it has no {missing[0]} marker under a known name. Pelvis, heels and toes are needed, named as in "
                "LASI, LPSI, LHEE and LTOE."
            )
        if not np.isfinite(np.sum([self[name] for name in ("sacrum", "heel_l", "heel_r")], axis=(0, 2))).any():
            raise InputError("its pelvis and both heels are never seen at once. Fill the gaps in their markers.")
        for heel, toe in (("heel_l", "toe_l"), ("heel_r", "toe_r")):
            if np.nansum((self[toe] - self[heel]) * self.facing) < 0:  # A common slip in labelling.
                self._found[heel], self._found[toe] = self[toe], self[heel]
        rise = np.nanmean(self["sacrum"] - (self["heel_l"] + self["heel_r"]) / 2, axis=0)
        if not 0.3 < np.linalg.norm(rise) < 1.5:
            raise InputError(f"its pelvis is {np.linalg.norm(rise):.3g} m above the heels. Check the markers' unit.")
        self.up = np.sign(rise) * (abs(rise) == abs(rise).max())

    def _inside_outer_toe(self, side: str) -> np.ndarray | None:
        """Taken as the toe itself, the fifth metatarsal would turn the leg's sensors outwards by about 19°."""
        names = (f"outer_toe_{side}", f"heel_{side}", f"asis_{side}", f"asis_{'r' if side == 'l' else 'l'}")
        if self.get(*names) is None:
            return None
        outer, heel, near, far = (self[name] for name in names)
        return outer + OUTER_TOE_OFFSET * np.linalg.norm(outer - heel, axis=1, keepdims=True) * unit(far - near)

    def __getitem__(self, name: str) -> np.ndarray:
        return self._found[name]

    def get(self, *names: str) -> np.ndarray | None:
        """The midpoint of these landmarks in m, of shape (frames, 3), if all are there."""
        return np.mean([self._found[name] for name in names], axis=0) if set(names) <= set(self._found) else None

    def rate_of(self, values: np.ndarray) -> np.ndarray:
        """The change per second, by central differences.

        Parameters
        ----------
        values : ndarray, shape (frames, ...)

        Returns
        -------
        ndarray, shape (frames, ...)
        """
        return np.gradient(values, axis=0) * self.rate_hz

    @property
    def facing(self) -> np.ndarray:
        """Unit vectors from the back of the pelvis to its front: shape (frames, 3)."""
        return unit((self["asis_l"] + self["asis_r"]) / 2 - self["sacrum"])


def unit(vectors: np.ndarray) -> np.ndarray:
    """Vectors scaled to length 1. A zero vector stays zero.

    Parameters
    ----------
    vectors : ndarray, shape (..., 3)

    Returns
    -------
    ndarray, shape (..., 3)
    """
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12)


def _smoothed(xyz: np.ndarray, rate_hz: float) -> np.ndarray:
    """Short gaps are filled; each run between longer ones is filtered by itself, without delay."""
    seen, smooth = np.isfinite(xyz).all(axis=1), np.full(xyz.shape, np.nan)
    usable, sections = seen.copy(), signal.butter(2, LOW_PASS_HZ, fs=rate_hz, output="sos")
    for start, end in runs(~seen):
        usable[start:end] = start > 0 and end < len(seen) and end - start <= LONGEST_GAP_S * rate_hz
    for start, end in runs(usable):
        if end - start > max(SHORTEST_RUN_S * rate_hz, 10):
            rows = start + np.flatnonzero(seen[start:end])
            filled = interpolate.CubicSpline(rows, xyz[rows])(np.arange(start, end))
            smooth[start:end] = signal.sosfiltfilt(sections, filled, axis=0)
    return smooth
