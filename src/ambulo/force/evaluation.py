"""Scores force methods, or a trained model, on people or trials that they have not seen."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ambulo import stats
from ambulo.core.arguments import as_list
from ambulo.core.errors import InputError
from ambulo.core.person import Person
from ambulo.core.study import ReadOptions, Study
from ambulo.force import measures, references
from ambulo.force.data import Walk, choose_channels, load_walks, with_tasks
from ambulo.force.estimator import estimate, usable
from ambulo.force.evaluation_report import POSITION, evaluation_page, headline
from ambulo.force.methods import METHODS
from ambulo.force.prediction import force_table
from ambulo.force.significance import compare_groups
from ambulo.force.training import run_split
from ambulo.io.file_errors import naming_file, unexpected_content
from ambulo.io.studies import StudyLike
from ambulo.models.methods import settings_of
from ambulo.models.model import ModelLike
from ambulo.run.runner import Compute
from ambulo.workflow.experiment import Experiment
from ambulo.workflow.loading import Ledger, survey
from ambulo.workflow.outcome import Outcome
from ambulo.workflow.splits import Further, Split, person_folds, rows_of

EXAMPLE_SAMPLES = 600


def strata(study: Study, people: Iterable[Person]) -> dict[Person, float]:
    """Whether each of the study's own people has PD, so that folds get their share of both groups."""
    return {person: study.fact(person.subject, "group") == "pd" for person in people if not person.cohort}


def trial_splits(walks: Sequence[Walk], folds: int, seed: int, further: Further) -> list[Split[int]]:
    """Each person's recordings are dealt over the folds, so that everyone is on both sides and no recording is."""
    if folds < 2:
        raise InputError("--folds must be at least 2.")
    own = {number: walk for number, walk in enumerate(walks) if not walk.person.cohort}
    people = sorted({walk.person for walk in own.values()})
    rng, fold_of = np.random.default_rng(seed), dict[str, int]()
    for person in people:
        for name in rng.permutation(sorted({walk.recording for walk in own.values() if walk.person == person})):
            fold_of[str(name)] = len(fold_of) % folds
    if len(fold_of) < 2:
        raise InputError("--protocol intra needs at least two recordings with measured force.")
    tested = [{n for n, walk in own.items() if fold_of[walk.recording] == fold} for fold in range(folds)]
    others = further.rows([walk.person for walk in walks], people)
    return [
        Split(fold, (*(n for n in own if n not in test), *others), tuple(sorted(test)))
        for fold, test in enumerate(tested)
        if test
    ]


def _within_groups(splits: Sequence[Split[int]], groups: Sequence[str]) -> list[Split[int]]:
    """Each split once for each group. Walks beyond `groups` are further training data, and serve all."""
    parts = [
        Split(
            split.fold,
            tuple(n for n in split.train if n >= len(groups) or groups[n] == group),
            tuple(n for n in split.test if groups[n] == group),
        )
        for group in sorted(set(groups))
        for split in splits
    ]
    if any(part.test and not part.train for part in parts):
        raise InputError("--per-group needs at least two people in each group.")
    return [part for part in parts if part.test]


def _scores(study: Study, walks: Sequence[Walk], estimates: Sequence[np.ndarray]) -> dict[str, Any]:
    people = [row | {"group": study.fact(row["subject"], "group")} for row in measures.by_person(walks, estimates)]
    groups = {name: [p for p in people if p["group"] == name] for name in sorted({p["group"] for p in people} - {""})}
    errors = [np.nanmean(abs(estimate - walk.force_bw)) for walk, estimate in zip(walks, estimates)]
    typical = int(np.argsort(errors)[len(errors) // 2])
    walk = walks[typical]
    first = int(np.clip(walk.measured.argmax() - EXAMPLE_SAMPLES // 2, 0, max(len(walk.time_s) - EXAMPLE_SAMPLES, 0)))
    rows = slice(first, first + EXAMPLE_SAMPLES)
    return measures.summary(people) | {
        "people": people,
        "groups": {name: measures.summary(own) for name, own in groups.items()} if len(groups) > 1 else {},
        "between_groups": _tests(groups),
        "steps": measures.step_errors(walks, estimates),
        "cycle": measures.cycle_curves(walks, estimates),
        "example": {
            "recording": walk.recording,
            "time_s": walk.time_s[rows].round(3),
            "measured": walk.force_bw[rows].T.astype(float).round(3),
            "estimated": estimates[typical][rows].T.astype(float).round(3),
        },
    }


def _tests(groups: Mapping[str, Sequence[Mapping[str, Any]]]) -> dict[str, Any]:
    tests = {
        measure: compare_groups({name: [person[measure] for person in people] for name, people in groups.items()})
        for measure in measures.SEGMENT_NAMES
    }
    return {measure: test for measure, test in tests.items() if test}


def _earlier_scores(folder: Path, channels: Sequence[str]) -> dict[str, list[dict[str, Any]]]:
    with naming_file(folder / "metrics.json"), unexpected_content():
        metrics = json.loads((folder / "metrics.json").read_bytes())
        if metrics["job"] != "force" or set(metrics["channels"]) != set(channels):
            raise InputError("it is no force evaluation on these same sensors. Run both with the same --sites.")
        name, scores = next(iter(metrics["methods"].items()))
        people = [
            {key: np.nan if person[key] is None else person[key] for key in measures.SEGMENT_NAMES}
            for person in scores["people"]
        ]
        return {f"{name} on {metrics['study']}, {metrics['protocol']} (earlier)": people}


def evaluate(
    path: StudyLike,
    out: Path | str | None = None,
    *,
    methods: str | Sequence[str] | None = None,
    protocol: str = "subject",
    folds: int = 5,
    seed: int = 0,
    sites: str | Sequence[str] | None = None,
    tasks: str | Sequence[str] | None = None,
    per_group: bool = False,
    also_train: StudyLike | Sequence[StudyLike] = (),
    model: ModelLike | None = None,
    start: ModelLike | None = None,
    against: Path | str | None = None,
    different_people: bool = False,
    settings: Mapping[str, Any] | None = None,
    options: ReadOptions | None = None,
    compute: Compute | None = None,
) -> Outcome:
    """Cross-validate methods, or test a `model` on a new cohort. With `start`, each fold fine-tunes that model.

    `per_group` trains each group apart, as the paper does. `against` is the folder of an earlier evaluation on the same
    sensors, whose people's scores are tested against these.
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
    protocol = "subject" if protocol == "inter" else protocol
    run.check_protocol(protocol, ["subject", "intra"])
    study, earlier = with_tasks(run.study, tasks), run.start
    channels = (
        usable(run.model).channels
        if run.model
        else choose_channels(survey(study), run.sites, earlier.channels if earlier else ())
    )
    other_scores = _earlier_scores(Path(against), channels) if against else {}
    axes = run.model.parameters["axes"] if run.model else None
    own = run.load_study(lambda _, ledger: load_walks(study, channels, ledger, axes))
    signatures = references.of_model(run.model) if run.model else references.of_most(own, channels)
    own, remounted = references.remounted(own, channels, signatures, run.ledger)
    if not own:
        raise run.ledger.nothing_usable(study)

    def load_remounted(other: Study, ledger: Ledger) -> list[Walk]:
        return references.remounted(load_walks(other, channels, ledger), channels, signatures, ledger)[0]

    walks = list(chain(own, *run.load_further(load_remounted)))
    people = [walk.person for walk in walks]
    if run.model:
        splits = [Split(0, (), tuple(range(len(own))))]
    elif protocol == "intra":
        splits = trial_splits(walks, folds, seed, run.further)
    else:
        splits = rows_of(people, person_folds(strata(study, people), folds, seed), run.further)
    if per_group and not run.model:
        splits = _within_groups(splits, [study.fact(walk.subject, "group") for walk in own])

    estimates = {run.model.name: [estimate(run.model, walk.signals) for walk in own]} if run.model else {}
    for method in run.methods:
        work = [(method, split) for split in splits]
        results = run.runner.map(run_split, (walks, channels, run.context), work, f"Folds of {method.name}")
        by_walk = {number: made for result in results for number, made in result.items()}
        estimates[method.name] = [by_walk[str(number)] for number in range(len(own))]
    about = {method.name: settings_of(method) for method in run.methods}
    scores = {name: {"settings": about.get(name), **_scores(study, own, made)} for name, made in estimates.items()}
    fold_of = {number: split.fold for split in splits for number in split.test}
    metrics: dict[str, Any] = {
        **run.describe(protocol, len(set(fold_of.values()))),
        "channels": channels,
        "methods": scores,
    }
    metrics |= _comparisons(scores, other_scores) | {
        "per_group": per_group,
        "remounted": remounted,
        "reference": measures.reference_checks(own),
    }
    if not run.model:
        metrics[POSITION] = measures.summary(position_scores(walks, splits))
    table = pl.concat(
        force_table(walk.subject, walk.recording, walk.time_s, made).with_columns(
            method=pl.lit(name), repeat=0, fold=fold_of[number]
        )
        for name, all_made in estimates.items()
        for number, (walk, made) in enumerate(zip(own, all_made))
    )
    return run.finish({"predictions": table}, metrics, evaluation_page, headline)


def position_scores(walks: Sequence[Walk], splits: Sequence[Split[int]]) -> list[dict[str, Any]]:
    sides = [([walks[n] for n in split.train], [walks[n] for n in split.test]) for split in splits]
    made = [estimate for side in sides for estimate in measures.position_only(*side)]
    return measures.by_person([walk for _, tested in sides for walk in tested], made)


def _comparisons(scores: Mapping[str, Any], earlier: Mapping[str, Any]) -> dict[str, Any]:
    first, *others = scores
    errors = {name: np.array([person["mae_pct_bw"] for person in own["people"]]) for name, own in scores.items()}
    return {
        "between_methods": _tests({name: own["people"] for name, own in scores.items()}),
        "paired": [
            {"method": o, "against": first, **stats.paired_difference(errors[o] - errors[first])} for o in others
        ],
        "earlier": {name: measures.mean_scores(people) | {"n": len(people)} for name, people in earlier.items()},
        "against_earlier": _tests({**earlier, first: scores[first]["people"]}),
    }
