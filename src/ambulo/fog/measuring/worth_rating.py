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
ENOUGH_S = 60.0
"""More doubtful time than this makes a recording no better to rate, only longer."""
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
    1. A recording's worth grows with the time that the model calls frozen, and the time that it is unsure of.
    2. Multiply that by its distance in style from the nearest recording that is rated or already chosen.
    3. Take the best, drop that person's other recordings, and go on.

    References
    ----------
    Uncertainty sampling with diversity, as in Settles (2009), Active Learning Literature Survey.
    """
    chosen = list[int]()
    for site in dict.fromkeys(own.site for own in profiles if own):
        here = {number: own for number, own in enumerate(profiles) if own and own.site == site}
        people, taken = np.array([subjects[number] for number in here]), np.array([rated[number] for number in here])
        if len(set(people)) <= ENOUGH_PEOPLE:
            continue
        worth = np.array([min(own.frozen_s, ENOUGH_S) + min(own.doubtful_s, ENOUGH_S) for own in here.values()])
        style = np.array([own.style for own in here.values()])
        style /= style.std(axis=0) + 1e-6
        while len(set(people[taken])) < ENOUGH_PEOPLE:
            apart = np.linalg.norm(style[:, None] - style[taken], axis=2).min(axis=1, initial=np.sqrt(len(STYLE)))
            best = int(np.argmax(np.where(np.isin(people, people[taken]), -1, worth * apart)))
            taken[best] = True
            chosen.append(list(here)[best])
    return chosen


def section(study: Study, profiles: Sequence[Profile | None], rated: Sequence[bool]) -> Section:
    """From a profile, or None, for each entry. It is empty for a handful of people, and once enough are rated."""
    rows = [
        {**study.entries[number].identity, **own._asdict(), "minutes": own.measured_s / 60}
        for number in choose([entry.subject for entry in study.entries], profiles, rated)
        if (own := profiles[number])
    ]
    advice = (
        "A few ratings fit the model to this study's task and device. These recordings would teach it most: they are "
        "of different people, unlike each other, and likely to hold freezes that the model is unsure of. Mark their "
        "freezes against video, starting from their files in `elan/`, and run again with `--labels` and `--calibrate`."
    )
    return Section("Recordings worth rating", [Text(advice), table("Best first", rows, _COLUMNS)] if rows else [])
