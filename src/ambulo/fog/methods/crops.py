"""Draws varied training crops, with every person and episode given a fair share."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from ambulo.core.intervals import runs
from ambulo.core.person import Person
from ambulo.fog.data import HOP, PRE_FOG_S, RATE_HZ, STEP_S, Stretch
from ambulo.workflow.splits import person_folds

CROP_HOPS = 64
HINDSIGHT_S = 2.0
BLOCK_S = 15.0
TARGETS = 4
"""Frozen, about to freeze, frozen HINDSIGHT_S ago, and nearness to an onset, which only shapes what is learned."""
WEIGHT, PART = TARGETS, TARGETS + 1
QUIET_SHARE = 0.08
SETTLING_HOPS = 12


def targets(stretch: Stretch, part: np.ndarray) -> np.ndarray:
    """For each decision: the targets, NaN where unknown; a weight; and the part of the training data that it is in."""
    frozen, lag = stretch.frozen, round(HINDSIGHT_S / STEP_S)
    soon = (stretch.to_onset_s <= PRE_FOG_S) * (1 - frozen)
    earlier = np.r_[np.full(lag, np.nan), frozen][: len(frozen)]
    nearness = np.maximum(frozen, np.exp(-stretch.to_onset_s / 1.5))
    weight = np.ones(len(frozen))
    judged = np.flatnonzero(stretch.judged)
    for start, end in runs(frozen[judged] == 1):  # A minute's freeze must not outweigh a dozen short ones.
        rows = judged[start:end]
        weight[rows] = np.clip(np.sqrt(5 / ((rows[-1] - rows[0] + 1) * STEP_S)), 0.3, 3)
    return np.column_stack([frozen, soon, earlier, nearness, weight, part]).astype(np.float32)


def inner_parts(stretches: Sequence[Stretch], count: int, seed: int) -> tuple[list[np.ndarray], bool]:
    """For each decision, the one part of `count` that it is held out in, and whether the parts are people."""
    frozen = Counter[Person]()
    for stretch in stretches:
        frozen[stretch.person] += int(np.nansum(stretch.frozen))
    if len(frozen) >= count:
        part_of = {person: fold.fold for fold in person_folds(frozen, count, seed) for person in fold.test}
        return [np.full(len(stretch.time_s), part_of[stretch.person]) for stretch in stretches], True
    lengths = [len(stretch.time_s) for stretch in stretches]
    seen = np.cumsum(np.concatenate([stretch.judged for stretch in stretches]))
    block = 1 if stretches[0].shuffled else max(1, min(round(BLOCK_S / STEP_S), seen[-1] // (2 * count)))
    return np.split(seen // block % count, np.cumsum(lengths)[:-1]), False


def person_weights(stretches: Sequence[Stretch], balance: float) -> np.ndarray:
    """The weight of one decision in each stretch. With a balance of 1, every person counts the same."""
    totals = Counter[Person]()
    for stretch in stretches:
        totals[stretch.person] += int(stretch.judged.sum())
    return np.array([totals[stretch.person] ** -balance for stretch in stretches])


def draw_crops(
    stretches: Sequence[Stretch],
    wanted: Sequence[np.ndarray],
    weights: np.ndarray,
    count: int,
    history: int,
    rng: np.random.Generator,
    variation: float,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Samples, beginning with `history`, and targets; sped up or slowed down, and made larger or smaller."""
    judged = [np.flatnonzero(stretch.judged) for stretch in stretches]
    chances = weights * [len(rows) for rows in judged]
    for number in rng.choice(len(stretches), count, p=chances / chances.sum()):
        samples, hops = stretches[number].samples, len(wanted[number])
        speed, size = np.exp(rng.uniform(-1, 1, 2) * [0.15 * variation, 0.3 * variation])
        start = np.clip(rng.choice(judged[number]) - rng.uniform(0, CROP_HOPS), 0, max(0, hops - CROP_HOPS * speed))
        place = np.clip(start * HOP + np.arange(-history, CROP_HOPS * HOP) * speed, 0, len(samples) - 1.001)
        before = place.astype(int)
        between = (place - before).astype(np.float32)[:, None]
        crop = samples.take(before, 0) * (1 - between) + samples.take(before + 1, 0) * between
        crop += (crop - crop.mean(axis=0)) * np.float32(size - 1)
        rows = np.rint(start + np.arange(1, CROP_HOPS + 1) * speed - 1).astype(int)
        crop_targets = wanted[number][np.clip(rows, 0, hops - 1)]
        crop_targets[rows >= hops, :TARGETS] = np.nan
        if rng.random() < QUIET_SHARE:
            _come_to_rest(crop, crop_targets, history, rng)
        yield crop, crop_targets


def _come_to_rest(crop: np.ndarray, crop_targets: np.ndarray, history: int, rng: np.random.Generator) -> None:
    """Ends the crop in made-up rest: noise, sway and sometimes tremor. Walking tests hold little real rest."""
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
    crop_targets[hop:, :TARGETS], crop_targets[hop:, WEIGHT] = 0, 1
    crop_targets[hop : hop + SETTLING_HOPS * (hop > 0), :TARGETS] = np.nan
