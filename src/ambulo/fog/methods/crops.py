"""Draws varied training crops, with every person and episode given a fair share."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ambulo.core.intervals import runs
from ambulo.core.person import Person
from ambulo.fog.data import HOP, RATE_HZ, STEP_S, Stretch, split_like
from ambulo.fog.labels import PRE_FOG_S
from ambulo.workflow.splits import person_folds

CROP_HOPS = 64
HINDSIGHT_S = 2.0
BLOCK_S = 15.0
"""The longest block that is held out in one piece, where there are too few people to hold out whole."""
TARGETS = ("frozen", "about_to_freeze", "frozen_in_hindsight", "near_onset")
"""A network's outputs. The first three become its `Probabilities`; the last only shapes what is learned."""
REST_SHARE = 0.08
STOPPING_HOPS = 12
"""After walking turns into made-up rest, so many decisions have no target."""


class Targets(NamedTuple):
    """What a network should learn at each decision. A batch of crops has one more axis, in front.

    Attributes
    ----------
    truth : ndarray, shape (decisions, len(TARGETS))
        From 0 to 1, and NaN where nobody judged.
    weight : ndarray, shape (decisions,)
    part : ndarray of int, shape (decisions,)
        The one of `inner_parts` that the decision is held out in.
    person : ndarray of int, shape (decisions,)
        A number for whose decision it is.
    """

    truth: np.ndarray
    weight: np.ndarray
    part: np.ndarray
    person: np.ndarray


def targets(stretch: Stretch, part: np.ndarray, person: int = 0) -> Targets:
    """The targets of a whole stretch.

    Parameters
    ----------
    part : ndarray of int, shape (decisions,)
        From `inner_parts`.
    """
    frozen, lag = stretch.frozen, round(HINDSIGHT_S / STEP_S)
    soon = (stretch.to_onset_s <= PRE_FOG_S) * (1 - frozen)
    earlier = np.r_[np.full(lag, np.nan), frozen][: len(frozen)]
    nearness = np.maximum(frozen, np.exp(-stretch.to_onset_s / 1.5))
    weight = np.ones(len(frozen), np.float32)
    judged = np.flatnonzero(stretch.judged)
    for start, end in runs(frozen[judged] == 1):  # A minute's freeze must not outweigh a dozen short ones.
        rows = judged[start:end]
        weight[rows] = np.clip(np.sqrt(5 / ((rows[-1] - rows[0] + 1) * STEP_S)), 0.3, 3)
    truth = np.column_stack([frozen, soon, earlier, nearness]).astype(np.float32)
    return Targets(truth, weight, part, np.full(len(frozen), person))


def inner_parts(stretches: Sequence[Stretch], count: int, seed: int) -> tuple[list[np.ndarray], bool]:
    """Deal the training data into `count` parts: of people or, if they are too few, of blocks of time.

    Returns
    -------
    parts : list of ndarray of int, shape (decisions,)
        For each stretch, the part that each decision is in.
    by_person : bool
        Whether the parts are people.
    """
    frozen = Counter[Person]()
    for stretch in stretches:
        frozen[stretch.person] += int(np.nansum(stretch.frozen))
    if len(frozen) >= count:
        part_of = {person: fold.fold for fold in person_folds(frozen, count, seed) for person in fold.test}
        return [np.full(len(stretch.time_s), part_of[stretch.person]) for stretch in stretches], True
    return time_parts(stretches, count), False


def time_parts(stretches: Sequence[Stretch], count: int) -> list[np.ndarray]:
    """For each stretch, the part that each decision is in, of shape (decisions,), with time dealt out in blocks."""
    seen = np.cumsum(np.concatenate([stretch.judged for stretch in stretches]))
    block = 1 if stretches[0].shuffled else max(1, min(round(BLOCK_S / STEP_S), seen[-1] // (2 * count)))
    return split_like(seen // block % count, stretches)


def person_weights(stretches: Sequence[Stretch], balance: float) -> np.ndarray:
    """The weight of one decision in each stretch, shape (stretches,).

    With a `balance` of 0 every second counts the same, and with 1 every person.
    """
    totals = Counter[Person]()
    for stretch in stretches:
        totals[stretch.person] += int(stretch.judged.sum())
    return np.array([totals[stretch.person] ** -balance for stretch in stretches])


def draw_crops(
    stretches: Sequence[Stretch],
    wanted: Sequence[Targets],
    weights: np.ndarray,
    count: int,
    history: int,
    rng: np.random.Generator,
    variation: float,
) -> Iterator[tuple[np.ndarray, Targets]]:
    """Draw `count` crops of CROP_HOPS decisions each.

    Parameters
    ----------
    weights : ndarray, shape (stretches,)
        Of one decision in each stretch.
    history : int
        The samples that a network reads before its first hop.
    variation : float
        At 1, speed varies by up to about 15%, and size by up to 35%.

    Yields
    ------
    samples : ndarray, shape (history + CROP_HOPS * HOP, columns)
    targets : Targets

    Notes
    -----
    1. Draw a judged decision by its weight, and place the crop around it.
    2. Speed the signal and its targets up or down.
    3. Scale the movement about its mean, which leaves gravity as it is.
    4. Now and then, end the crop in made-up rest.

    References
    ----------
    ambulo's own design: people and cohorts differ in cadence and vigour more than a training set shows.
    """
    judged = [np.flatnonzero(stretch.judged) for stretch in stretches]
    chances = weights * [len(rows) for rows in judged]
    for number in rng.choice(len(stretches), count, p=chances / chances.sum()):
        samples, hops = stretches[number].samples, len(stretches[number].time_s)
        speed, size = np.exp(rng.uniform(-1, 1, 2) * [0.15 * variation, 0.3 * variation])
        start = np.clip(rng.choice(judged[number]) - rng.uniform(0, CROP_HOPS), 0, max(0, hops - CROP_HOPS * speed))
        place = np.clip(start * HOP + np.arange(-history, CROP_HOPS * HOP) * speed, 0, len(samples) - 1.001)
        before = place.astype(int)
        between = (place - before).astype(np.float32)[:, None]
        crop = samples.take(before, 0) * (1 - between) + samples.take(before + 1, 0) * between
        crop += (crop - crop.mean(axis=0)) * np.float32(size - 1)
        rows = np.rint(start + np.arange(1, CROP_HOPS + 1) * speed - 1).astype(int)
        crop_targets = Targets(*(field[rows.clip(0, hops - 1)] for field in wanted[number]))
        crop_targets.truth[rows >= hops] = np.nan
        if rng.random() < REST_SHARE:
            come_to_rest(crop, crop_targets, history, rng)
        yield crop, crop_targets


def come_to_rest(crop: np.ndarray, crop_targets: Targets, history: int, rng: np.random.Generator) -> None:
    """Ends the crop in made-up rest: noise, sway and sometimes tremor. Walking tests hold little real rest.

    Parameters
    ----------
    crop : ndarray, shape (history + CROP_HOPS * HOP, columns)
        Changed in place, as are its targets.
    """
    hop = int(rng.integers(1, CROP_HOPS // 2)) if rng.random() < 0.5 else 0
    first = history + hop * HOP if hop else 0
    time_s = np.arange(len(crop) - first)[:, None] / RATE_HZ

    def wave(low_hz: float, high_hz: float, least: float, most: float) -> np.ndarray:
        size = np.exp(rng.uniform(np.log(least), np.log(most))) * rng.normal(size=crop.shape[1])
        return size * np.sin(2 * np.pi * rng.uniform(low_hz, high_hz) * time_s + rng.uniform(0, 7, crop.shape[1]))

    noise = rng.normal(size=(len(time_s), crop.shape[1])) * np.exp(rng.uniform(np.log(0.001), np.log(0.1)))
    tremor = wave(3.5, 7, 0.02, 1) if hop == 0 and rng.random() < 0.4 else 0
    posture = crop[max(0, first - RATE_HZ) : max(first, RATE_HZ)].mean(axis=0)
    crop[first:] = posture + noise + wave(0.1, 0.5, 0.003, 0.15) + wave(0.3, 1.2, 0.001, 0.04) + tremor
    crop_targets.truth[hop:], crop_targets.weight[hop:] = 0, 1
    crop_targets.truth[hop : hop + STOPPING_HOPS * (hop > 0)] = np.nan
