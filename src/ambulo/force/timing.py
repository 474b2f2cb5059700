"""Finds people whose force was recorded on a clock that is offset from their sensors'.

A heel strike jolts the leg as the force begins. An offset of 40 ms moves that jolt, and costs more than any choice of
network. Only the force of people who train or choose is ever moved; reported scores use it as recorded.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from ambulo.core.person import Person
from ambulo.force.steps import onsets

REACH = 10
"""Samples searched on either side of a contact."""
LEAST_OFFSET = 2.0
"""In samples."""
MIN_CONTACTS, MIN_PEOPLE = 10, 3


def jolts(leg_acc: np.ndarray, force_bw: np.ndarray) -> np.ndarray:
    """For each measured contact, how the legs' squared jerk is spread over the samples around it.

    Parameters
    ----------
    leg_acc : ndarray, shape (samples, axes)
        Of any sensors below the knee, at 100 Hz, in m/s².
    force_bw : ndarray, shape (samples, 2)

    Returns
    -------
    ndarray, shape (contacts, 2 * REACH + 1)
        Each row sums to 1.
    """
    jerk = np.nan_to_num(np.diff(leg_acc, axis=0, prepend=leg_acc[:1]) ** 2).sum(axis=1)
    contacts = onsets(force_bw) + 1
    around = jerk[contacts[(contacts >= REACH) & (contacts < len(jerk) - REACH), None] + np.arange(-REACH, REACH + 1)]
    around = around[around.sum(axis=1) > 0]
    return around / around.sum(axis=1, keepdims=True)


def _peak(profiles: np.ndarray) -> float:
    """Where the smoothed mean profile peaks, between samples, by a parabola through its three highest points."""
    smooth = np.convolve(profiles.mean(axis=0), [1, 2, 3, 2, 1], "same")
    top = int(np.clip(smooth.argmax(), 1, 2 * REACH - 1))
    before, at, after = smooth[top - 1 : top + 2]
    return top + float(np.clip((before - after) / (2 * (before - 2 * at + after) - 1e-12), -0.5, 0.5))


def offsets(profiles: Mapping[Person, Sequence[np.ndarray]]) -> dict[Person, float]:
    """By how many samples the jolt comes later than the cohort's, for the people in whom it clearly differs.

    Parameters
    ----------
    profiles : mapping to sequences of ndarray, shape (contacts, 2 * REACH + 1)
        For each person, the `jolts` of each walk.

    Notes
    -----
    1. Find the peak of each person's mean profile.
    2. Keep people with `MIN_CONTACTS` whose odd and even contacts agree on it.
    3. Give those whose peak lies `LEAST_OFFSET` or more from the median. Under `MIN_PEOPLE`, give nobody.

    References
    ----------
    ambulo's own design: the paper takes sensors and force to be synchronous.
    """
    people = {person: np.concatenate(parts) for person, parts in profiles.items()}
    peaks = {
        person: _peak(own)
        for person, own in people.items()
        if len(own) >= MIN_CONTACTS and abs(_peak(own[::2]) - _peak(own[1::2])) < LEAST_OFFSET
    }
    if len(peaks) < MIN_PEOPLE:
        return {}
    usual = float(np.median(list(peaks.values())))
    return {person: peak - usual for person, peak in peaks.items() if abs(peak - usual) >= LEAST_OFFSET}
