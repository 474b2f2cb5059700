"""Chooses the sensors that time the steps, and lists each initial contact once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.ndimage import median_filter

from ambulo.activity.contact_table import CONTACTS
from ambulo.activity.leg_steps import leg_contacts
from ambulo.activity.motion import LOWER_LEG, Motion
from ambulo.activity.other_steps import other_contacts
from ambulo.activity.trunk_steps import trunk_contacts
from ambulo.core.intervals import covered, durations, intersect, merged, subtract

TRUNK = ("lower_back", "sternum")
SAME_CONTACT_S = 0.2
"""Two sensors time one contact closer than this, and the quickest steps are farther apart."""
LEAST_UNSEEN_S = 1.0
"""Less walking than this, such as where one sensor starts a little late, is not worth another sensor's time."""
CONTEXT_S = 10.0
"""A sensor that stands in also reads this far on each side, where its delay can be measured."""
DELAY_CONTACTS = 15
LYING_M_S2 = 0.5
"""A sensor whose acceleration ranges less than this through a walk is not on the walker."""


class Source(NamedTuple):
    """The sensors of one segment, left and right, that one stage reads."""

    segment: str
    by_gyroscope: bool = False
    """Whether it is a lower leg whose swings a gyroscope shows."""


BEST_FIRST = (
    *(Source(segment, by_gyroscope=True) for segment in ("foot", "ankle", "shank")),
    *(Source(segment) for segment in (*TRUNK, "foot", "ankle", "shank", "thigh", "wrist")),
)


def find_contacts(motions: Sequence[Motion], walking: np.ndarray, height_m: float | None) -> pl.DataFrame:
    """Each initial contact once, from the best sensors that saw it, as a table of `CONTACTS`.

    Parameters
    ----------
    motions : sequence of Motion
        All sensors over the same time.
    walking : ndarray, shape (stretches, 2)
        In seconds, sorted and disjoint.
    height_m : float or None
        The person's.

    Notes
    -----
    1. Go through the sensors from best to worst. Read one only where a foot that it can see is still unseen.
    2. Pair its contacts with those already found, by time alone, since sides may be swapped or unknown.
    3. Take its median delay at the nearby pairs off its other contacts, so that it adds no false asymmetry.
    4. Add those that fall where a foot is unseen. Beside a better sensor on one leg, they are the other foot's, and
       only their times are taken: lengths and phases from two methods would differ between the sides.

    References
    ----------
    The order follows the errors that each site gives here against force plates and motion capture.
    """
    found, unseen = CONTACTS.frame(), {"l": walking, "r": walking}
    for source in BEST_FIRST:
        for motion in sorted((own for own in motions if _serves(own, source)), key=lambda own: own.site):
            feet = motion.side if motion.side and source.segment in LOWER_LEG else "lr"
            span = np.array([[motion.start_s, motion.end_s]])
            wanted = _union([intersect(unseen[foot], span) for foot in feet])
            if not (durations(wanted) >= LEAST_UNSEEN_S).any():
                continue
            read = intersect(walking, merged(wanted + np.array([-CONTEXT_S, CONTEXT_S])))
            own = _contacts_of(motion, source, read, height_m)
            found = _joined(found, own, unseen, wanted)
            seen = _seen(motion, wanted, own["time_s"].to_numpy())
            unseen |= {foot: subtract(unseen[foot], seen) for foot in feet}
    return found


def _serves(motion: Motion, source: Source) -> bool:
    if motion.segment != source.segment:
        return False
    if source.segment in LOWER_LEG:
        return source.by_gyroscope == (motion.gyr_rad_s is not None)
    return True


def _contacts_of(motion: Motion, source: Source, walking: np.ndarray, height_m: float | None) -> pl.DataFrame:
    if source.by_gyroscope:
        return leg_contacts(motion, walking)
    return (trunk_contacts if source.segment in TRUNK else other_contacts)(motion, walking, height_m)


def _union(several: Sequence[np.ndarray]) -> np.ndarray:
    spans = np.concatenate(several)
    return merged(spans[spans[:, 0].argsort()])


def _seen(motion: Motion, wanted: np.ndarray, time_s: np.ndarray) -> np.ndarray:
    """The stretches of `wanted` that this sensor settles, if only by finding that there were no steps."""
    settled = np.diff(np.searchsorted(time_s, wanted))[:, 0] > 0
    if motion.segment in LOWER_LEG and motion.acc_m_s2 is not None:
        for place in np.flatnonzero(~settled):
            first, last = ((wanted[place] - motion.start_s) * motion.rate_hz).astype(int)
            settled[place] = last > first and np.ptp(motion.acc_m_s2[first:last], axis=0).max() > LYING_M_S2
    return wanted[settled]


def _joined(found: pl.DataFrame, own: pl.DataFrame, unseen: dict[str, np.ndarray], wanted: np.ndarray) -> pl.DataFrame:
    """`found` with those of one more sensor's contacts that it lacks."""
    if found.is_empty() or own.is_empty():
        return own if found.is_empty() else found
    found_s, time_s = found["time_s"].to_numpy(), own["time_s"].to_numpy()
    site = own["site"][0]
    sees_both = not site.startswith(LOWER_LEG)
    delay_s = _delay_s(time_s, found_s) if sees_both else np.zeros(len(time_s))
    time_s = time_s - delay_s
    new = covered(time_s, wanted) & (np.abs(_offset_s(time_s, found_s)) > (SAME_CONTACT_S if sees_both else 0.1))
    own = own.with_columns(time_s=time_s, toe_off_s=pl.col("toe_off_s") - pl.Series(delay_s))
    if sees_both:
        left, right = covered(time_s, unseen["l"]), covered(time_s, unseen["r"])
        beside_leg = pl.Series(left != right)
        own = own.with_columns(
            pl.when(beside_leg).then(pl.Series(np.where(left, "l", "r"))).otherwise("side").alias("side"),
            pl.when(~beside_leg).then(pl.col("toe_off_s", "stride_length_m")),
        )
    return pl.concat([found, own.filter(new)]).sort("time_s")


def _offset_s(time_s: np.ndarray, found_s: np.ndarray) -> np.ndarray:
    """How long after the nearest of `found_s` each time lies."""
    return time_s - found_s[np.searchsorted((found_s[1:] + found_s[:-1]) / 2, time_s)]


def _delay_s(time_s: np.ndarray, found_s: np.ndarray) -> np.ndarray:
    """How late a sensor is at each of its contacts, by those nearby that a better one also saw. 0 if there is none."""
    offset_s = _offset_s(time_s, found_s)
    paired = np.abs(offset_s) <= SAME_CONTACT_S
    if not paired.any():
        return np.zeros(len(time_s))
    delay_s = np.interp(time_s, time_s[paired], median_filter(offset_s[paired], DELAY_CONTACTS, mode="reflect"))
    return np.where(np.abs(_offset_s(time_s, time_s[paired])) <= CONTEXT_S, delay_s, 0)
