"""Scores freezing methods, or a trained model, on data that they have not seen."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ambulo import stats
from ambulo.core.arguments import as_list
from ambulo.core.intervals import inside
from ambulo.core.study import ReadOptions, Study
from ambulo.fog import measures, protocols, window_scores
from ambulo.fog.cue import trade_off
from ambulo.fog.data import PRE_FOG_S, Example, frozen_s_by_person
from ambulo.fog.detector import Decisions, Detector
from ambulo.fog.episodes import EpisodeRules, find_episodes
from ambulo.fog.evaluation_report import CLOCK, evaluation_page, headline
from ambulo.fog.horizon import horizon_curve
from ambulo.fog.methods import METHODS, FogMethod
from ambulo.fog.parameters import parameters_of
from ambulo.fog.prediction import decision_table
from ambulo.fog.sites import channels_in
from ambulo.fog.training import fit, label_lag_s, load_all, method_channels
from ambulo.io.studies import StudyLike
from ambulo.models.methods import Context, Method, settings_of
from ambulo.models.model import Model, ModelLike
from ambulo.run.runner import Compute, Result
from ambulo.signal.resample import Hops
from ambulo.workflow.experiment import Experiment
from ambulo.workflow.outcome import Outcome
from ambulo.workflow.splits import Further, Split, person_folds

CLOCK_EDGES_S = np.r_[np.arange(2, 20, 2), np.geomspace(20, 600, 16)]


Shared = tuple[Sequence[Example], tuple[str, ...], Context]
Decided = dict[int, np.ndarray]
"""For each example by number: time_s, p_fog, p_prefog, cue, the predicted class, the fold, and whether `analyze`
would report an episode there."""


class Tested(NamedTuple):
    """One method's held-out decisions."""

    settings: Mapping[str, Any]
    channels: tuple[str, ...]
    examples: Sequence[Example]
    decided: Decided

    @property
    def pairs(self) -> tuple[list[Example], list[np.ndarray]]:
        return [self.examples[number] for number in self.decided], list(self.decided.values())

    def scores(self, study: Study, step: int) -> dict[str, Any]:
        windows = window_scores.windows_by_person(*self.pairs, step)
        return {"settings": self.settings, "channels": self.channels, **_score(*self.pairs)} | {
            "windows": window_scores.scores(windows),
            "horizon": horizon_curve(study, windows),
            "percent_time_frozen": _time_frozen(*self.pairs),
        }


def _time_frozen(examples: Sequence[Example], decided: Sequence[np.ndarray]) -> dict[str, Any]:
    """The agreement of each person's reported percent time frozen with their labels."""
    pairs: dict[str, list[np.ndarray]] = {}
    for example, made in zip(examples, decided):
        both = np.column_stack([made[:, 6], example.labels.at(made[:, 0])[0]])
        pairs.setdefault(example.subject, []).append(both[np.isfinite(both[:, 1])])
    reported, labelled = np.array([[100 * stats.mean(c) for c in np.concatenate(own).T] for own in pairs.values()]).T
    return stats.agreement(reported, labelled) | {"people": list(pairs), "reported": reported, "labelled": labelled}


def decide(model: Model, examples: Sequence[Example], holdout: Split[int]) -> Result:
    result = {}
    for number in holdout.test:
        detector = Detector(model)
        made = Decisions.joining(detector.decide(Hops(True, *part)) for part in examples[number].signal)
        classes = window_scores.predicted_classes(made.p_fog, made.p_prefog, model.parameters.get("class_weights", 1))
        reported = inside(find_episodes(made, parameters_of(model), EpisodeRules()).episodes, len(classes))
        columns = *made[:4], classes, np.full(len(classes), holdout.fold), reported
        result[str(number)] = np.column_stack(columns)[holdout.tested(number)]
    return result


def fit_holdout(shared: Shared, task: tuple[Method[FogMethod], Split[int]]) -> Model:
    (examples, channels, context), (method, holdout) = shared, task
    return fit(method, protocols.training_stretches(examples, holdout, label_lag_s(method)), channels, context)


def _run_holdout(shared: Shared, task: tuple[Method[FogMethod], Split[int]]) -> Result:
    return decide(fit_holdout(shared, task), shared[0], task[1])


def joined(results: Sequence[Result]) -> Decided:
    parts: dict[int, list[np.ndarray]] = {}
    for result in results:
        for number, made in result.items():
            parts.setdefault(int(number), []).append(made)
    whole = {number: np.concatenate(parts[number]) for number in sorted(parts)}
    return {number: made[np.argsort(made[:, 0])] for number, made in whole.items()}


def _clock_only(examples: Sequence[Example], splits: Sequence[Split[int]]) -> list[np.ndarray]:
    """What a model that sees no signal gains by learning when in a recording the training people froze."""
    bins, seen = [], []
    for example in examples:
        time_s = example.time_s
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


def person_holdouts(examples: Sequence[Example], folds: int, seed: int, further: Further) -> list[Split[int]]:
    strata = frozen_s_by_person([example for example in examples if not example.person.cohort])
    return protocols.by_person(examples, person_folds(strata, folds, seed), further)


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
    methods: str | Sequence[str] | None = None,
    protocol: str = "subject",
    folds: int = 5,
    overlap: float = 0.5,
    seed: int = 0,
    sites: str | Sequence[str] | None = None,
    also_train: StudyLike | Sequence[StudyLike] = (),
    model: ModelLike | None = None,
    start: ModelLike | None = None,
    different_people: bool = False,
    settings: Mapping[str, Any] | None = None,
    options: ReadOptions | None = None,
    compute: Compute | None = None,
) -> Outcome:
    """Cross-validate methods, or test a `model` on a new cohort. Writes predictions, metrics and a report.

    `overlap` is that of the scored windows. With `start`, each fold adapts that model, which is scored beside it.
    Protocol `paper` leaks, so `personal` is always run too.
    """
    run = Experiment(
        METHODS,
        [path, *as_list(also_train)],
        out,
        methods=methods,
        model=model,
        start=start,
        different_people=different_people,
        settings=settings,
        sites=sites,
        seed=seed,
        options=options,
        compute=compute,
    )
    run.check_protocol(protocol, protocols.PROTOCOLS)
    sites, step = run.sites, protocols.window_step(overlap)
    given = run.model or run.start
    fixed = channels_in(run.survey, given.channels, sites[0] if sites else None) if given else None

    @cache
    def load(channels: tuple[str, ...]) -> list[Example]:
        return load_all(run, channels, given.channels if given and not sites else ())

    tested: dict[str, Tested] = {}
    for method in run.methods:
        channels = fixed or method_channels(method, run.survey, sites)
        examples = load(channels)
        for used in ["paper", "personal"] if protocol == "paper" else [protocol]:
            if used == "subject":
                holdouts = person_holdouts(examples, folds, seed, run.further)
            else:
                holdouts = protocols.within_patients(examples, used, folds, seed, step, run.ledger, further=run.further)
            name, work = method.name + " (personal)" * (used != protocol), [(method, holdout) for holdout in holdouts]
            results = run.runner.map(_run_holdout, (examples, channels, run.context), work, f"Folds of {name}")
            tested[name] = Tested(settings_of(method), channels, examples, joined(results))
    if given and fixed:
        numbers = next(iter(tested.values())).decided if tested else range(len(load(fixed)))
        decided = joined([decide(given, load(fixed), Split(0, (), tuple(numbers)))])
        tested[given.name + " (not adapted)" * bool(tested)] = Tested(given.settings, fixed, load(fixed), decided)

    examples, made = next(iter(tested.values())).pairs
    people = len({example.subject for example in examples})
    metrics: dict[str, Any] = {
        **run.describe(protocol, int(max(rows[:, 5].max() for rows in made)) + 1),
        "people": people,
    }
    metrics |= {"overlap": overlap, "methods": {name: own.scores(run.study, step) for name, own in tested.items()}}
    if people > 1:
        clock = _score(examples, _clock_only(examples, person_holdouts(examples, folds, seed, run.further)))
        metrics[CLOCK] = {name: value for name, value in clock.items() if "auroc" in name or name == "detection_ap"}
    table = pl.concat(
        decision_table(example.subject, example.name, rows, method=name, repeat=0).with_columns(
            fold=pl.Series(rows[:, 5]).cast(pl.Int32)
        )
        for name, result in tested.items()
        for example, rows in zip(*result.pairs)
    )
    return run.finish({"predictions": table}, metrics, evaluation_page, headline)
