"""Finds people whose force was recorded on a clock that is offset from their sensors'.

A heel strike jolts the leg as the force begins. An offset of 40 ms moves that jolt, and costs more than any choice of
network. Only the force of people who train or choose is ever moved; reported scores use it as recorded.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from ambulo.force.steps import CONTACT_BW

REACH = 10
"""Samples searched on either side of a contact."""
LEAST_OFFSET = 2.0
MIN_CONTACTS, MIN_PEOPLE = 10, 3


def jolts(leg_acc: np.ndarray, force_bw: np.ndarray) -> np.ndarray:
    """For each measured contact, how the legs' squared jerk is spread over the samples around it."""
    jerk = np.nan_to_num(np.diff(leg_acc, axis=0, prepend=leg_acc[:1]) ** 2).sum(axis=1)
    onsets = np.nonzero((force_bw[1:] > CONTACT_BW) & (force_bw[:-1] <= CONTACT_BW))[0] + 1
    around = jerk[onsets[(onsets >= REACH) & (onsets < len(jerk) - REACH), None] + np.arange(-REACH, REACH + 1)]
    around = around[around.sum(axis=1) > 0]
    return around / around.sum(axis=1, keepdims=True)


def _peak(profiles: np.ndarray) -> float:
    smooth = np.convolve(profiles.mean(axis=0), [1, 2, 3, 2, 1], "same")
    top = int(np.clip(smooth.argmax(), 1, 2 * REACH - 1))
    before, at, after = smooth[top - 1 : top + 2]
    return top + float(np.clip((before - after) / (2 * (before - 2 * at + after) - 1e-12), -0.5, 0.5))


def offsets(profiles: Mapping[str, Sequence[np.ndarray]]) -> dict[str, float]:
    """In samples, for those whose jolt is clearly, and in both halves of their contacts, off the cohort's."""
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
