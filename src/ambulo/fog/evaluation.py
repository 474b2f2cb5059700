"""Scores freezing methods, or a trained model, on people whom they have not seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ambulo.evaluation.outcome import Outcome
from ambulo.evaluation.run import Evaluation
from ambulo.evaluation.runner import Compute, Result
from ambulo.evaluation.splits import Split, person_folds, splits_of
from ambulo.fog import measures
from ambulo.fog.cue import trade_off
from ambulo.fog.data import PRE_FOG_S, Example, frozen_s_by_person, load_examples, stretches_of
from ambulo.fog.detector import Decisions, Detector
from ambulo.fog.evaluation_report import CLOCK, evaluation_page, headline
from ambulo.fog.methods import METHODS
from ambulo.fog.prediction import decision_table
from ambulo.fog.sites import channels_in
from ambulo.fog.training import fit, label_lag_s, load_cohorts, method_channels
from ambulo.io.read import StudyLike
from ambulo.learning.methods import Context, Method, settings_of
from ambulo.learning.model import Model, ModelLike
from ambulo.signal.resample import Hops
from ambulo.study import ReadOptions

CLOCK_EDGES_S = np.r_[np.arange(2, 20, 2), np.geomspace(20, 600, 16)]


@dataclass(frozen=True)
class Trial:
    """What the folds of one method share."""

    method: Method
    channels: tuple[str, ...]
    examples: Sequence[Example]
    context: Context


class Tested(NamedTuple):
    """One method's held-out decisions: for each example, its fold and what `decide` gave."""

    settings: Mapping[str, Any]
    channels: tuple[str, ...]
    decided: Sequence[tuple[Example, int, np.ndarray]]

    def scores(self) -> dict[str, Any]:
        examples, _, made = zip(*self.decided)
        return {"settings": self.settings, "channels": self.channels, **_score(examples, made)}


def decide(model: Model, example: Example) -> np.ndarray:
    """The columns time_s, p_fog, p_prefog and cue."""
    detector = Detector(model)
    return np.column_stack(Decisions.joining(detector.decide(Hops(True, *part)) for part in example.signal)[:4])


def _run_fold(trial: Trial, split: Split) -> Result:
    training = stretches_of([trial.examples[number] for number in split.train], label_lag_s(trial.method))
    model = fit(trial.method, training, trial.channels, trial.context)
    return {str(number): decide(model, trial.examples[number]) for number in split.test}


def _clock_only(examples: Sequence[Example], splits: Sequence[Split]) -> list[np.ndarray]:
    """What a model that sees no signal gains by learning when in a recording the training people froze."""
    bins, seen = [], []
    for example in examples:
        time_s = np.concatenate([time_s for time_s, _ in example.signal])
        bins.append((time_s, np.searchsorted(CLOCK_EDGES_S, time_s - example.start_s)))
        frozen, to_onset_s = example.labels.at(time_s)
        kinds = frozen == 1, np.isfinite(frozen), (frozen == 0) & (to_onset_s <= PRE_FOG_S), frozen == 0
        seen.append([np.bincount(bins[-1][1], kind, len(CLOCK_EDGES_S) + 1) for kind in kinds])
    decided = {}
    for split in splits:
        frozen, judged, soon, walking = np.sum([seen[number] for number in split.train], axis=0)
        for number in split.test:
            time_s, at = bins[number]
            chances = frozen[at] / (judged[at] + 1), soon[at] / (walking[at] + 1)
            decided[number] = np.column_stack([time_s, *chances, np.zeros(len(at))])
    return [decided[number] for number in sorted(decided)]


def person_splits(examples: Sequence[Example], folds: int, seed: int) -> list[Split]:
    own = [example for example in examples if example.cohort == 0]
    by_person = person_folds(frozen_s_by_person(own), folds, seed)
    return splits_of([example.subject for example in examples], by_person, len(own))


def _score(examples: Sequence[Example], decided: Sequence[np.ndarray]) -> dict[str, Any]:
    people = sorted({example.subject for example in examples})
    ticks = measures.ticks_on_labels(examples, decided, people)
    overall, each = measures.scores(ticks)
    by_person = [{"subject": people[number], **scores} for number, scores in each.items()]
    return {**overall, "trade_off": trade_off(ticks, 1.0), "people": by_person}


def evaluate(
    path: StudyLike,
    out: Path | str | None = None,
    *,
    methods: Sequence[str] | None = None,
    protocol: str = "subject",
    folds: int = 5,
    seed: int = 0,
    sites: Sequence[str] | None = None,
    also_train: Sequence[StudyLike] = (),
    model: ModelLike | None = None,
    different_people: bool = False,
    settings: Mapping[str, Any] | None = None,
    options: ReadOptions | None = None,
    compute: Compute | None = None,
) -> Outcome:
    """Cross-validate methods, or test a `model` on a new cohort. Writes predictions, metrics and a report."""
    run = Evaluation(METHODS, path, out, methods, settings, model, also_train, seed, options, compute)
    run.check_protocol(protocol, ["subject"])
    sites = sites or ([options.site] if options and options.site else None)

    @cache
    def load(channels: tuple[str, ...]) -> list[Example]:
        own = load_examples(run.study, channels, run.ledger)
        run.refuse_seen(different_people)
        return own + run.further(lambda studies, ledger: load_cohorts(studies, channels, ledger, 1))

    tested: dict[str, Tested] = {}
    if run.model:
        channels = channels_in(run.survey, run.model.channels, sites[0] if sites else None)
        decided = [(example, 0, decide(run.model, example)) for example in load(channels)]
        tested[run.model.name] = Tested(run.model.settings, channels, decided)
    for method in run.methods:
        channels = method_channels(method, run.survey, sites)
        trial = Trial(method, channels, load(channels), run.context)
        splits = person_splits(trial.examples, folds, seed)
        results = run.runner.map(_run_fold, trial, splits, f"Folds of {method.name}")
        made = {n: (split.fold, result[str(n)]) for split, result in zip(splits, results) for n in split.test}
        decided = [(trial.examples[n], *made[n]) for n in sorted(made)]
        tested[method.name] = Tested(settings_of(method), channels, decided)

    examples, fold_of, _ = zip(*decided)
    metrics = run.describe(protocol, len(set(fold_of))) | {"methods": {name: t.scores() for name, t in tested.items()}}
    if len({example.subject for example in examples}) > 1:
        clock = _score(examples, _clock_only(examples, person_splits(examples, folds, seed)))
        metrics[CLOCK] = {name: value for name, value in clock.items() if "auroc" in name or name == "detection_ap"}
    table = pl.concat(
        decision_table(example.subject, example.name, made, method=name, repeat=0, fold=fold)
        for name, result in tested.items()
        for example, fold, made in result.decided
    )
    return run.finish({"predictions": table}, metrics, evaluation_page, headline)
