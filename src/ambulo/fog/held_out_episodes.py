"""The episodes that `evaluate` finds in held-out recordings, and how their time frozen agrees with the labels."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from ambulo import stats
from ambulo.core.intervals import as_table, bounds, covered, intersect, overlap, runs, stretches
from ambulo.core.tables import RECORDING, SUBJECT, Column, Schema
from ambulo.fog.data import STEP_S, Example
from ambulo.fog.episodes import episodes_of
from ambulo.fog.measuring import measurer
from ambulo.fog.measuring.measurer import Measurer
from ambulo.fog.protocols import measuring_examples
from ambulo.fog.ticks import HeldOut
from ambulo.workflow.splits import TEST, Split

EPISODES = Schema(
    "episodes",
    "an episode of freezing in held-out time",
    (
        SUBJECT,
        RECORDING,
        Column("start_s", float, "s", "Its start, on the recording's own clock."),
        Column("end_s", float, "s", "Its end."),
        Column("duration_s", float, "s", "Its length."),
        Column("fold", pl.Int32, "", "The fold that held it out, from 0."),
    ),
)
Found = dict[int, pl.DataFrame]
"""For each tested example, by its place, an interval table of episodes with the column `fold`."""


class TimeFrozen(stats.Agreement):
    """Each person's percent time frozen, as `analyze` would report it and as labelled, and how the two agree."""

    mae_points: float
    """The mean absolute error of a person's percentage."""
    f1: float
    """Of the moments in episodes against those labelled frozen, with everyone's time together."""
    false_episodes_per_h: float
    """Those that lie in labelled time and touch no freeze, over the time that is labelled not frozen."""
    people: list[str]
    reported: list[float]
    labelled: list[float]


def measure(model: Measurer, examples: Sequence[Example], split: Split[int]) -> Found:
    """The episodes in the tested time. The model sees each whole recording, as it would in use."""
    found = {}
    for number in split.test:
        example, spans_s = examples[number], np.empty((0, 2))
        if example.measuring:
            features = example.measuring.features
            spans_s = episodes_of(features.time_s, model.chance(features), model.threshold)
        if number in split.roles:
            spans_s = intersect(spans_s, example.spans_s(split.roles[number] == TEST))
        found[number] = as_table(spans_s, fold=np.full(len(spans_s), split.fold))
    return found


def measure_fold(shared: tuple[Sequence[Example], int], split: Split[int]) -> Found:
    """Fit the measuring model on the training side, and `measure`: one task for the runner, given examples and seed."""
    examples, seed = shared
    return measure(Measurer(measurer.fit(measuring_examples(examples, split), seed)), examples, split)


def gathered(folds: Iterable[Found]) -> Found:
    """Each example's episodes from all folds, in the order of time."""
    parts: dict[int, list[pl.DataFrame]] = {}
    for fold in folds:
        for number, episodes in fold.items():
            parts.setdefault(number, []).append(episodes)
    return {number: pl.concat(parts[number]).sort("start_s") for number in sorted(parts)}


def by_cueing_network(made: HeldOut) -> pl.DataFrame:
    """The episodes of a model that has no measuring part."""
    rows = intersect(runs(made.in_episode), stretches(made.time_s, 1.5 * STEP_S)).astype(int)
    return as_table(made.time_s[rows - [0, 1]] - [STEP_S, 0], fold=made.fold[rows[:, 0]])


def time_frozen(tested: Iterable[tuple[Example, pl.DataFrame]]) -> TimeFrozen:
    """Compare episodes with labels, over all labelled time. Where the signal is missing, nothing counts as found."""
    moments, false_episodes = dict[str, list[np.ndarray]](), 0
    for example, episodes in tested:
        judged, freezes = example.labels.judged, example.labels.freezes
        time_s = np.concatenate([np.arange(start_s + STEP_S / 2, end_s, STEP_S) for start_s, end_s in bounds(judged)])
        moments.setdefault(example.subject, []).append(np.array([covered(time_s, own) for own in (episodes, freezes)]))
        false_episodes += np.sum((overlap(episodes, judged) > 0) & (overlap(episodes, freezes) == 0))
    people = [np.hstack(own) for own in moments.values()]
    reported, labelled = ([100 * stats.mean(own[side]) for own in people] for side in (0, 1))
    found, frozen = np.hstack(people)
    normal_h = np.sum(~frozen) * STEP_S / 3600
    return {
        **stats.agreement(reported, labelled),
        "mae_points": stats.mean(np.abs(np.subtract(reported, labelled))),
        "f1": float(2 * np.sum(found & frozen) / (found.sum() + frozen.sum())) if frozen.any() else np.nan,
        "false_episodes_per_h": float(false_episodes / normal_h) if normal_h else np.nan,
        "people": list(moments),
        "reported": reported,
        "labelled": labelled,
    }


def episodes_table(tested: Iterable[tuple[Example, pl.DataFrame]]) -> pl.DataFrame:
    """The rows of `episodes.csv`."""
    tables = [EPISODES.frame()]
    for example, episodes in tested:
        names = {"subject": pl.lit(example.subject), "recording": pl.lit(example.name)}
        tables.append(EPISODES.conform(episodes.with_columns(**names, duration_s=pl.col("end_s") - pl.col("start_s"))))
    return pl.concat(tables)
