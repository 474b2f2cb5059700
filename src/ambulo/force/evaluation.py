"""Scores force methods, or a trained model, on people or trials that they have not seen."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Unpack

import numpy as np
import polars as pl

from ambulo.core.arguments import as_list
from ambulo.core.errors import InputError
from ambulo.core.study import Study
from ambulo.core.tables import Schema
from ambulo.force import measures, references
from ambulo.force.data import Walk, choose_channels, load_walks, with_tasks
from ambulo.force.estimator import estimate, usable
from ambulo.force.evaluation_report import evaluation_page, headline
from ambulo.force.evaluation_result import Comparisons, EvaluationResult, MethodResult, Paired
from ambulo.force.methods import METHODS, ForceMethod
from ambulo.force.parameters import Parameters
from ambulo.force.prediction import FORCE_COLUMNS, force_table
from ambulo.force.protocols import strata, trial_splits, within_groups
from ambulo.force.scores import PER_SEGMENT, Scores, by_person, places_by_group, position_scores
from ambulo.force.significance import GroupTest, compare_groups
from ambulo.force.training import Shared, run_split
from ambulo.io.file_errors import naming_file, unexpected_content
from ambulo.io.studies import StudyLike
from ambulo.models.methods import MethodsLike, settings_of
from ambulo.models.model import ModelLike, Setting
from ambulo.workflow.experiment import Common, Description, Experiment
from ambulo.workflow.loading import Ledger, survey
from ambulo.workflow.outcome import ORIGIN, Outcome
from ambulo.workflow.splits import Split, person_folds, rows_of

PREDICTIONS = Schema("predictions", "a sample, by one method", (*FORCE_COLUMNS, *ORIGIN))


def evaluate(
    path: StudyLike,
    out: Path | str | None = None,
    *,
    methods: MethodsLike | None = None,
    protocol: str = "subject",
    folds: int = 5,
    tasks: str | Sequence[str] | None = None,
    group: str | None = None,
    per_group: bool = False,
    also_train: StudyLike | Sequence[StudyLike] = (),
    model: ModelLike | None = None,
    start: ModelLike | None = None,
    against: Path | str | None = None,
    different_people: bool = False,
    **common: Unpack[Common],
) -> Outcome:
    """Cross-validates methods, or tests a trained model on a new cohort.

    Parameters
    ----------
    path : path or Study
        Recordings with measured force, and each person's mass.
    out : path, optional
        The folder for predictions.csv, metrics.json and report.html. Without it nothing is written.
    methods : str, estimator or class, or a list or a mapping of names to them, optional
        By default "dilated". The others are compared with the first.
        Also your own: `"file.py:Name"`, a class or a scikit-learn estimator, as in docs/your-method.md.
    protocol : {"subject", "intra"}
        Split by person, or by recording with everyone on both sides. "inter" is the paper's word for "subject".
    folds : int
        At most one for each person, or with "intra" for each recording.
    seed : int, default 0
        For the splits and the training.
    sites : str or list of str, optional
        The sensors to read; by default those that most recordings have.
    tasks : str or list of str, optional
        By default all that have measured force in walking.
    group : {"pd", "control"}, optional
        Use this group of the study alone. Otherwise each group is reported apart, beside everyone.
    per_group : bool
        Train each group apart, as the paper does.
    also_train : path, Study or a list of them
        Further cohorts, which are trained on and never tested.
    model : Model or path, optional
        A finished model to test, in place of training any.
    start : Model or path, optional
        A model that each fold fine-tunes.
    against : path, optional
        The folder of an earlier evaluation on the same sensors, whose people's scores are tested against these.
    different_people : bool
        Whether an id that the study shares with other training data is known to be someone else's.
    settings : dict, optional
        The method's own, by name.
    options : ReadOptions, optional
        What the files do not say themselves, such as units.
    compute : Compute, optional
        Where the work runs.

    Returns
    -------
    Outcome
        `predictions` has each method's held-out force at 100 Hz, in body weights. `metrics` is metrics.json.

    Raises
    ------
    InputError
        If the arguments conflict, too few recordings can be used, or a model has trained on the tested people.
    """
    paths = [path, *as_list(also_train)]
    run = Experiment(
        METHODS,
        paths,
        out,
        methods,
        common,
        model=model,
        start=start,
        different_people=different_people,
        comparing=True,
    )
    protocol = "subject" if protocol == "inter" else protocol
    run.check_protocol(protocol, ["subject", "intra"])
    study = with_tasks(run.study, tasks, group)
    if run.model:
        channels = usable(run.model).channels
    else:
        channels = choose_channels(survey(study), run.sites, run.start.channels if run.start else ())
    earlier = _earlier_scores(Path(against), channels, group) if against else {}
    tested, further, remounted = _load(run, study, channels)
    walks = tested + further
    people = [walk.person for walk in walks]
    if run.model:
        splits = [Split(0, (), tuple(range(len(tested))))]
    elif protocol == "intra":
        splits = trial_splits(walks, folds, run.seed, run.further)
    else:
        splits = rows_of(people, person_folds(strata(study, people), folds, run.seed), run.further)
    if per_group and not run.model:
        splits = within_groups(splits, [study.fact(walk.subject, "group") for walk in tested])

    estimates = {run.model.name: [estimate(run.model, walk.signals) for walk in tested]} if run.model else {}
    shared = Shared(walks, channels, replace(run.context, same_people=protocol == "intra"))
    for method in run.methods:
        work = [(method, split) for split in splits]
        by_fold = run.runner_for(method).map(run_split, shared, work, f"Folds of {method.name}")
        by_walk = {number: force_bw for fold in by_fold for number, force_bw in fold.items()}
        estimates[method.name] = [by_walk[number] for number in range(len(tested))]

    used = {method.name: settings_of(method) for method in run.methods}
    fold_of = {number: split.fold for split in splits for number in split.test}
    described = run.describe(protocol, len(set(fold_of.values())))
    result = judge_all(described, study, tested, estimates, used, earlier)._replace(
        channels=channels,
        group=group and group.casefold(),
        per_group=per_group,
        remounted=remounted,
        position=None if run.model else position_scores(walks, splits),
    )
    rows = pl.concat(
        force_table(walk.subject, walk.recording, walk.time_s, force_bw, method=name, repeat=0, fold=fold_of[number])
        for name, own in estimates.items()
        for number, (walk, force_bw) in enumerate(zip(tested, own))
    )
    tables = {PREDICTIONS.name: PREDICTIONS.conform(rows)}
    return run.finish(tables, result.metrics(), lambda _: evaluation_page(result), lambda _: headline(result))


def _load(
    run: Experiment[ForceMethod], study: Study, channels: Sequence[str]
) -> tuple[list[Walk], list[Walk], dict[str, str]]:
    """The walks to test and those of further cohorts, all mounted alike, and what that put right in the first."""
    axes = Parameters.of(run.model).axes if run.model else None
    tested = run.load_study(lambda _, ledger: load_walks(study, channels, ledger, axes))
    signatures = references.of_model(run.model) if run.model else references.of_most(tested, channels)
    tested, remounted = references.remounted(tested, channels, signatures, run.ledger)
    if not tested:
        raise run.ledger.nothing_usable(study)

    def load_remounted(other: Study, ledger: Ledger) -> list[Walk]:
        return references.remounted(load_walks(other, channels, ledger), channels, signatures, ledger)[0]

    return tested, list(chain(*run.load_further(load_remounted))), remounted


def judge_all(
    description: Description,
    study: Study,
    walks: Sequence[Walk],
    estimates: Mapping[str, Sequence[np.ndarray]],
    settings: Mapping[str, Mapping[str, Setting]] | None = None,
    earlier: dict[str, Scores] | None = None,
) -> EvaluationResult:
    """Score and compare methods. The result says nothing yet of how the estimates were made.

    Parameters
    ----------
    estimates : mapping to sequences of ndarray, shape (samples, 2)
        By method, one for each walk, in body weights.
    """
    found = {name: _judge(study, walks, own, (settings or {}).get(name)) for name, own in estimates.items()}
    scores, earlier = {name: own.scores for name, own in found.items()}, earlier or {}
    groups = next(iter(found.values())).groups
    return EvaluationResult(
        description=description,
        channels=(),
        methods=found,
        comparisons=_compare(scores, earlier),
        within_groups={name: _compare(_of_group(scores, name), _of_group(earlier, name)) for name in groups},
        group=None,
        per_group=False,
        remounted={},
        reference=measures.reference_checks(walks),
        position=None,
    )


def _judge(
    study: Study, walks: Sequence[Walk], estimates: Sequence[np.ndarray], settings: Mapping[str, Setting] | None
) -> MethodResult:
    people, steps = by_person(walks, estimates).people, measures.steps_by_walk(estimates)
    people = people.with_columns(group=pl.Series([study.fact(subject, "group") for subject in people["subject"]]))
    places = places_by_group([study.fact(walk.subject, "group") for walk in walks])
    groups, group_steps, group_cycles = {name: Scores(people).of_group(name) for name in places}, {}, {}
    for name, numbers in places.items():
        own_walks, own_estimates = [walks[n] for n in numbers], [estimates[n] for n in numbers]
        own_steps = measures.steps_by_walk(own_estimates)
        group_steps[name] = measures.step_errors(own_walks, own_steps)
        group_cycles[name] = measures.cycle_curves(own_walks, own_estimates, own_steps)
    return MethodResult(
        settings=settings,
        scores=Scores(people),
        groups=groups,
        between_groups=_tests(groups),
        steps=measures.step_errors(walks, steps),
        cycle=measures.cycle_curves(walks, estimates, steps),
        group_steps=group_steps,
        group_cycles=group_cycles,
        example=measures.typical_walk(walks, estimates),
    )


def _of_group(scores: Mapping[str, Scores], group: str) -> dict[str, Scores]:
    return {name: kept for name, own in scores.items() if (kept := own.of_group(group)).people.height}


def _compare(scores: Mapping[str, Scores], earlier: dict[str, Scores]) -> Comparisons:
    """The first method against each other one, and against the earlier evaluation."""
    first, *others = scores
    paired = [Paired(method=name, against=first, **scores[name].mae_above(scores[first])) for name in others]
    return Comparisons(_tests(scores), paired, earlier, _tests(earlier | {first: scores[first]}))


def _tests(groups: Mapping[str, Scores]) -> dict[str, GroupTest]:
    tests = {c.name: compare_groups({name: own.values(c.name) for name, own in groups.items()}) for c in PER_SEGMENT}
    return {measure: test for measure, test in tests.items() if test}


def _earlier_scores(folder: Path, channels: Sequence[str], group: str | None) -> dict[str, Scores]:
    """Those of the first method. If that evaluation pooled `group` with others, they are left out."""
    with naming_file(folder / "metrics.json"), unexpected_content():
        metrics = json.loads((folder / "metrics.json").read_bytes())
        if metrics["job"] != "force" or set(metrics["channels"]) != set(channels):
            raise InputError("it is no force evaluation on these same sensors. Run both with the same --sites.")
        name, scores = next(iter(metrics["methods"].items()))
        people = {c.name: np.array([person[c.name] for person in scores["people"]], float) for c in PER_SEGMENT}
        groups = pl.Series([person["group"] for person in scores["people"]], dtype=pl.String)
        found = Scores(pl.DataFrame(people).with_columns(group=groups))
        found = found.of_group(group.casefold()) if group and group.casefold() in groups else found
        how = filter(None, (metrics["study"], metrics["protocol"], metrics.get("group")))
        return {f"{name} on {', '.join(how)} (earlier)": found}
