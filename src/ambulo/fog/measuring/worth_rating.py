"""Names the few recordings whose labels would teach a calibration most."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ambulo.core.study import Study
from ambulo.fog.measuring.features import TICK_S, Features
from ambulo.fog.sites import either_side
from ambulo.report.page import Columns, Section, Text, table

ENOUGH_PEOPLE = 5
STYLE = ("acc_slow", "acc_fast", "freeze_index", "centroid_hz", "purity")
"""The features by which two recordings count as alike."""
LIKELY_S = 3.0
"""With so much time frozen by the model, a recording is likely to hold a freeze."""
MOST_COMPARED = 500
_COLUMNS: Columns = {
    "recording": "Recording",
    "subject": "Person",
    "minutes": ("Measured, min", ".1f"),
    "frozen_s": ("Likely frozen, s", ".0f"),
    "doubtful_s": ("In doubt, s", ".0f"),
}


class Profile(NamedTuple):
    """The little that is kept of each recording to choose by."""

    site: str
    measured_s: float
    frozen_s: float
    """At or above the model's threshold."""
    doubtful_s: float
    """Each tick counts fully at a chance of a half, and not at all at 0 or 1."""
    style: list[float]
    """The mean of each of STYLE, over the time that looks like freezing."""


def profile_of(features: Features, chance: np.ndarray, threshold: float) -> Profile:
    """What the model made of one recording.

    Parameters
    ----------
    chance : ndarray, shape (ticks,)
    """
    weights = chance / max(float(chance.sum()), 1e-9)
    frozen, doubtful = float((chance >= threshold).sum()), float(4 * chance @ (1 - chance))
    style = [float(np.nansum(weights * features.column(name))) for name in STYLE]
    return Profile(either_side(features.site), len(chance) * TICK_S, frozen * TICK_S, doubtful * TICK_S, style)


def choose(subjects: Sequence[str], profiles: Sequence[Profile | None], rated: Sequence[bool]) -> list[int]:
    """The places of the recordings to rate next, best first, to bring each site to ENOUGH_PEOPLE.

    Notes
    -----
    1. Two recordings are alike by their style and by their share of time frozen, which counts double.
    2. Give each person a weight of 1, shared among their recordings by the time that the model is unsure of.
    3. Take the recording that adds most to the weighted likeness of all recordings to their nearest rated one. One
       with no likely freeze adds half. Drop that person's other recordings, and go on.

    Taking just the most doubtful recordings can do worse than chance: they hold more freezing than is usual in the
    study, and a fit to them finds too much.

    References
    ----------
    Greedy facility location, as in Wei, Iyer and Bilmes (2015), Submodularity in data subset selection and active
    learning, PMLR 37.
    """
    chosen = list[int]()
    for site in dict.fromkeys(own.site for own in profiles if own):
        here = {number: own for number, own in enumerate(profiles) if own and own.site == site}
        people = np.unique([subjects[number] for number in here], return_inverse=True)[1]
        taken = np.array([rated[number] for number in here])
        if not len(set(people[taken])) < ENOUGH_PEOPLE < len(set(people)):
            continue
        compared = slice(None, None, len(here) // MOST_COMPARED + 1)
        doubtful_s = np.array([own.doubtful_s for own in here.values()]) + 1e-6
        weights = (doubtful_s / np.bincount(people, doubtful_s)[people])[compared]
        likeness = _likeness(list(here.values()), compared)
        while len(set(people[taken])) < ENOUGH_PEOPLE:
            gain = np.maximum(likeness - likeness[taken].max(axis=0, initial=0), 0) @ weights
            best = int(np.argmax(np.where(np.isin(people, people[taken]), -1, gain)))
            taken[best] = True
            chosen.append(list(here)[best])
    return chosen


def _likeness(profiles: Sequence[Profile], compared: slice) -> np.ndarray:
    """How well each recording can stand for each of those `compared`, from 0 to 1."""
    style = np.array([[*own.style, own.frozen_s / max(own.measured_s, TICK_S)] for own in profiles])
    style = style / (style.std(axis=0) + 1e-6) * np.r_[np.ones(len(STYLE)), 2]
    apart = sum(np.subtract.outer(column, column[compared]) ** 2 for column in style.T)
    likely = np.array([(1 + min(own.frozen_s / LIKELY_S, 1)) / 2 for own in profiles])
    return likely[:, None] * np.exp(-apart / (style.var(axis=0).sum() + 1e-6))


def section(study: Study, profiles: Sequence[Profile | None], rated: Sequence[bool]) -> Section:
    """From a profile, or None, for each entry. It is empty for a handful of people, and once enough are rated."""
    rows = [
        {**study.entries[number].identity, **own._asdict(), "minutes": own.measured_s / 60}
        for number in choose([entry.subject for entry in study.entries], profiles, rated)
        if (own := profiles[number])
    ]
    advice = (
        "A few ratings fit the model to this study's task and device. These recordings are of different people, and "
        "between them stand best for the time that the model is unsure of. Mark their freezes against video, starting "
        "from their files in `elan/`, and run again with `--labels` and `--calibrate`."
    )
    return Section("Recordings worth rating", [Text(advice), table("Best first", rows, _COLUMNS)] if rows else [])
