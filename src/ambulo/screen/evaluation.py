"""Scores screening methods, or a trained model, on people whom they have not seen, with the confounds beside them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Unpack

import numpy as np
import polars as pl

from ambulo.core.arguments import as_list, as_names
from ambulo.core.errors import InputError
from ambulo.core.tables import Schema
from ambulo.io.studies import StudyLike
from ambulo.models.methods import MethodsLike, as_methods, settings_of
from ambulo.models.model import Model, ModelLike
from ambulo.screen.cross_validation import CrossValidation
from ambulo.screen.evaluation_report import evaluation_page, headline
from ambulo.screen.inputs import InputTable
from ambulo.screen.measures import HeldOut
from ambulo.screen.methods import METHODS, SetsRepeats, readout_of
from ambulo.screen.parameters import Parameters
from ambulo.screen.prediction import PREDICTIONS, prediction_table, scores_of, source_of, without_unused
from ambulo.screen.protocols import centre_folds, smaller_group, subject_folds
from ambulo.screen.results import Entrant, Results
from ambulo.screen.tested import Tested
from ambulo.screen.training import source_for
from ambulo.workflow.experiment import Common, Experiment
from ambulo.workflow.outcome import ORIGIN, Outcome
from ambulo.workflow.splits import Split, person_folds

PAPER_TASKS = ("SelfPace", "TUG", "HurriedPace", "TandemGait", "Balance")
REPEATS = 5
HELD_OUT = Schema("predictions", "an occasion, as one method and repeat tested it", (*PREDICTIONS.columns, *ORIGIN))


def evaluate(
    path: StudyLike,
    out: Path | str | None = None,
    *,
    methods: MethodsLike | None = None,
    preset: str | None = None,
    protocol: str = "subject",
    folds: int = 5,
    repeats: int | None = None,
    tasks: str | Sequence[str] | None = None,
    drop: bool = False,
    also_train: StudyLike | Sequence[StudyLike] = (),
    model: ModelLike | None = None,
    different_people: bool = False,
    **common: Unpack[Common],
) -> Outcome:
    """Cross-validate methods, or test a `model` on a new cohort, always with an audit of confounds.

    Parameters
    ----------
    path : path or Study
        A study whose `participants.csv` has a `group` of pd or control.
    out : path, optional
        The folder for `predictions.csv`, `metrics.json` and `report.html`. A stopped run resumes from it.
    methods : str, estimator or class, or a list or a mapping of names to them, optional
        By default `spectral`. The first is compared with each of the others.
        Also your own: `"file.py:Name"`, a class or a scikit-learn estimator, as in docs/your-method.md.
    preset : {"paper"}, optional
        Run the paper's twelve models, on its tasks and with its mapping of the legs.
    protocol : {"subject", "centre"}
        Stratified folds by person, or each centre tested on the others.
    folds : int
        For the protocol "subject".
    repeats : int, optional
        Of those folds. By default 5, and 3 for the end-to-end methods.
    seed : int, default 0
        For the folds and the fits.
    sites : str or sequence of str, optional
        The sensors to use. By default, those that most recordings have.
    tasks : str or sequence of str, optional
        The tasks to use. By default, those that half of each group did.
    drop : bool
        Also retrain the first method without each task and sensor, and on each alone.
    also_train : path or Study, or a sequence of them
        Further cohorts, which are trained on and never tested.
    model : path or Model, optional
        A finished model, to test on everyone in place of `methods`.
    different_people : bool
        Vouch that an id which the study shares with `also_train`, or with the model's training data, is a coincidence.
    settings : mapping, optional
        By name, for every method that has the setting, or as `method.name` for one.
    options : ReadOptions, optional
        How the files are read.
    compute : Compute, optional
        Where the work runs.

    Returns
    -------
    Outcome
        The held-out `predictions`, and `metrics` as in `metrics.json`.

    Raises
    ------
    InputError
        If a group is too small for the folds, a recording comes twice, or the model has trained on someone tested.
    """
    tasks = as_names(tasks)
    if preset not in (None, "paper"):
        raise InputError(f"'{preset}' is not a preset. The one preset is paper.")
    if preset:
        methods, tasks = methods if as_methods(methods) else list(METHODS.listed)[1:], tasks or PAPER_TASKS
        common["settings"] = {"legs": "paper", **(common.get("settings") or {})}
    paths = [path, *as_list(also_train)]
    run = Experiment(
        METHODS, paths, out, methods, common, model=model, different_people=different_people, comparing=True
    )
    run.check_protocol(protocol, ["subject", "centre"])
    work = CrossValidation(run, tasks)
    sources = [source_for(method, run.study, run.survey, run.sites, run.context) for method in run.methods]
    table = work.load(source_of(run.model) if run.model else sources[0])
    groups, entrants = table.own_groups, {}
    if run.model:
        entrants[run.model.name] = _finished_model(run.model, table)
        usable = min(folds, smaller_group(groups))  # These folds serve the confounds alone.
        splits = person_folds(groups, usable, run.seed, REPEATS) if usable > 1 else []
    elif protocol == "centre":
        splits = centre_folds(work.study, groups)
    else:
        splits = subject_folds(groups, folds, run.seed, REPEATS if repeats is None else repeats)
    for method, source in zip(run.methods, sources):
        usual = module.REPEATS if isinstance(module := method.module, SetsRepeats) else REPEATS
        tested = work.test(method, work.load(source), [fold for fold in splits if fold.repeat < (repeats or usual)])
        entrants[method.name] = Entrant(settings_of(method), readout_of(method.key), tested)

    first = next(iter(entrants.values())).tested
    described = run.describe(protocol, first.folds[-1].fold + 1, first.folds[-1].repeat + 1)
    results = Results(work.study, table.of(groups), splits, entrants, described["protocol"])
    if drop and run.methods:
        results.reductions = list(work.reductions(run.methods[0], sources[0], first, protocol == "centre"))
    predictions = pl.concat(rows for name, entrant in entrants.items() for rows in _predictions(name, entrant.tested))
    tables, metrics = {HELD_OUT.name: without_unused(predictions)}, {**described, **results.as_json()}
    return run.finish(tables, metrics, lambda _: evaluation_page(results), lambda _: headline(results))


def _finished_model(model: Model, table: InputTable) -> Entrant:
    """One fold that tests everyone."""
    result = HeldOut(np.arange(len(table.occasions)), scores_of(model, table).p_pd, Parameters.of(model).threshold)
    tested = Tested(table, [Split(0, (), tuple(table.groups))], [result])
    return Entrant(model.settings, readout_of(model.method), tested)


def _predictions(method: str, tested: Tested) -> Iterator[pl.DataFrame]:
    for fold, result in zip(tested.folds, tested.results):
        rows = prediction_table([tested.table.occasions[row] for row in result.rows], result.p_pd, result.threshold)
        yield HELD_OUT.conform(rows.with_columns(method=pl.lit(method), repeat=fold.repeat, fold=fold.fold))
