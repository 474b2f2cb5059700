"""Chooses the sensors that time the steps, and lists each initial contact once."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.ndimage import median_filter

from ambulo.activity.contact_table import CONTACTS
from ambulo.activity.leg_steps import leg_contacts
from ambulo.activity.motion import LOWER_LEG, Motion
from ambulo.activity.other_steps import other_contacts
from ambulo.activity.strides import LONGEST_STRIDE_S
from ambulo.activity.trunk_steps import trunk_contacts
from ambulo.core.intervals import covered, durations, intersect, merged, subtract
from ambulo.core.recording import other_side

TRUNK = ("lower_back", "sternum")
SAME_CONTACT_S = 0.2
"""Two sensors time one contact closer than this, and the quickest steps are farther apart."""
SAME_LEG_S = 0.1
"""The same for two sensors on the lower leg, which agree better."""
LEAST_UNSEEN_S = 1.0
"""Less walking than this, such as where one sensor starts a little late, is not worth another sensor's time."""
EDGE_S = 0.6
"""A sensor may miss a contact this near to its signal's start or end, so a stand-in reaches that far."""
CONTEXT_S = 10.0
"""A sensor that stands in also reads this far on each side, where its delay can be measured."""
LONGEST_DELAY_S, DELAY_CONTACTS = 0.35, 9
"""A delay, of a method or of a sensor's clock, is the median over this many pairs of contacts."""
LEAST_PAIRS = 3
"""Fewer could be different steps on the two sides of a gap."""
USUAL_STEP_S = 0.6
"""How long before or after the seen foot's walk the other's contact is looked for."""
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
    ambulo's own design: the nearer a sensor is to the foot, the more sharply it feels the contact.
    """
    found, unseen = CONTACTS.frame(), {"l": walking, "r": walking}
    for source, motion in _best_first(motions):
        on_leg = source.segment in LOWER_LEG
        feet, span = motion.site[-1] if on_leg else "lr", np.array([[motion.start_s, motion.end_s]])
        wanted = _union([intersect(unseen[foot], span) for foot in feet])
        if not (durations(wanted) >= LEAST_UNSEEN_S).any():
            continue
        read = intersect(walking, widened(wanted, CONTEXT_S))
        own = _contacts_of(motion, source, read, height_m)
        seen = _seen(motion, wanted, _times_s(own))
        if found.height and own.height and not on_leg:
            own = _missing_feet(_without_delay(own, own, _times_s(found)), _times_s(found), unseen)
        elif found.height and own.height:
            if not source.by_gyroscope:
                own = _without_delay(own, _other_leg_by_acceleration(motion, motions, read), _times_s(found))
            own = own.filter(covered(_times_s(own), widened(wanted, EDGE_S)))
            is_new = np.abs(_offset_s(_times_s(own), _times_s(found))) > SAME_LEG_S
            if 2 * is_new.sum() < len(is_new):
                continue  # Whatever its name, it is on a leg that is seen already.
            own = own.filter(is_new)
        found = pl.concat([found, own]).sort("time_s") if found.height else own
        unseen |= {foot: subtract(unseen[foot], seen) for foot in feet}
    return found


def _times_s(contacts: pl.DataFrame) -> np.ndarray:
    return contacts["time_s"].to_numpy()


def _best_first(motions: Sequence[Motion]) -> list[tuple[Source, Motion]]:
    pairs = [(Source(own.segment, own.segment in LOWER_LEG and own.gyr_rad_s is not None), own) for own in motions]
    known = [(source, motion) for source, motion in pairs if source in BEST_FIRST]
    return sorted(known, key=lambda pair: (BEST_FIRST.index(pair[0]), pair[1].site))


def _contacts_of(motion: Motion, source: Source, walking: np.ndarray, height_m: float | None) -> pl.DataFrame:
    if source.by_gyroscope:
        return leg_contacts(motion, walking)
    return trunk_contacts(motion, walking, height_m) if source.segment in TRUNK else other_contacts(motion, walking)


def _union(several: Sequence[np.ndarray]) -> np.ndarray:
    spans = np.concatenate(several)
    return merged(spans[spans[:, 0].argsort()])


def widened(spans: np.ndarray, by_s: float) -> np.ndarray:
    """Spans that reach further at both ends, joined where they then meet.

    Parameters
    ----------
    spans : ndarray, shape (spans, 2)
        In seconds, sorted. The result has the same shape, or fewer rows.
    """
    return merged(spans + np.array([-by_s, by_s]))


def _seen(motion: Motion, wanted: np.ndarray, time_s: np.ndarray) -> np.ndarray:
    """The stretches of `wanted` that this sensor settles, if only by finding that there were no steps."""
    settled = np.diff(np.searchsorted(time_s, wanted))[:, 0] > 0
    if motion.segment in LOWER_LEG and motion.acc_m_s2 is not None:
        for place in np.flatnonzero(~settled):
            first, last = ((wanted[place] - motion.start_s) * motion.rate_hz).astype(int)
            settled[place] = last > first and np.ptp(motion.acc_m_s2[first:last], axis=0).max() > LYING_M_S2
    return wanted[settled]


def _missing_feet(own: pl.DataFrame, found_s: np.ndarray, unseen: Mapping[str, np.ndarray]) -> pl.DataFrame:
    """What a sensor that feels both feet adds. Where one foot is seen, it adds the times of the other's contacts."""
    own = own.filter(np.abs(_offset_s(_times_s(own), found_s)) > SAME_CONTACT_S)
    left, right = (covered(_times_s(own), widened(unseen[foot], EDGE_S)) for foot in "lr")
    one_seen = pl.Series(left != right)
    return own.with_columns(
        pl.when(one_seen).then(pl.Series(np.where(left, "l", "r"))).otherwise("side").alias("side"),
        pl.when(~one_seen).then(pl.col("toe_off_s", "stride_length_m")),
    ).filter((left & right) | ((left | right) & _takes_turns(_times_s(own), found_s)))


def _takes_turns(time_s: np.ndarray, found_s: np.ndarray) -> np.ndarray:
    """Flags the likeliest contact within each of the seen foot's strides, and at each end of its walks."""
    pauses = np.diff(np.r_[-np.inf, found_s, np.inf]) > LONGEST_STRIDE_S
    middles_s = (found_s[1:] + found_s[:-1])[~pauses[1:-1]] / 2
    due_s = np.sort(np.r_[found_s[pauses[:-1]] - USUAL_STEP_S, middles_s, found_s[pauses[1:]] + USUAL_STEP_S])
    nearest = _nearest(time_s, due_s)
    apart_s = np.abs(time_s - due_s[nearest])
    least_s = np.full(len(due_s), USUAL_STEP_S)
    np.minimum.at(least_s, nearest, apart_s)
    return apart_s == least_s[nearest]


def _other_leg_by_acceleration(motion: Motion, motions: Sequence[Motion], walking: np.ndarray) -> pl.DataFrame:
    """What the other leg's sensor would find if it too had no gyroscope."""
    others = [own for own in motions if own.site == other_side(motion.site) and own.gyr_rad_s is not None]
    return pl.concat([CONTACTS.frame(), *(other_contacts(own, walking) for own in others)])


def _without_delay(own: pl.DataFrame, sample: pl.DataFrame, found_s: np.ndarray) -> pl.DataFrame:
    """`own`, moved by the delay that its method shows nearby, where `sample` holds contacts that were found before."""
    time_s, sample_s = _times_s(own), _times_s(sample)
    offset_s = -_offset_s(found_s, sample_s) if len(sample_s) else np.full(len(found_s), np.inf)
    paired = np.abs(offset_s) <= LONGEST_DELAY_S
    if paired.sum() < LEAST_PAIRS:
        return own
    delay_s = np.interp(time_s, found_s[paired], median_filter(offset_s[paired], DELAY_CONTACTS))
    delay_s[np.abs(_offset_s(time_s, found_s[paired])) > CONTEXT_S] = 0
    return own.with_columns(pl.col("time_s", "toe_off_s") - pl.Series(delay_s))


def _nearest(time_s: np.ndarray, rising_s: np.ndarray) -> np.ndarray:
    return np.searchsorted((rising_s[1:] + rising_s[:-1]) / 2, time_s)


def _offset_s(time_s: np.ndarray, rising_s: np.ndarray) -> np.ndarray:
    """How long after the nearest of `rising_s` each time lies."""
    return time_s - rising_s[_nearest(time_s, rising_s)]
