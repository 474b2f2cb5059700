"""Fits a screening method."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Unpack

import numpy as np

from ambulo.core.arguments import as_names
from ambulo.core.errors import InputError
from ambulo.core.person import Person
from ambulo.core.recording import check_sites
from ambulo.core.study import Study
from ambulo.io.studies import StudyLike
from ambulo.models.methods import Context, Method, settings_of
from ambulo.models.model import Model, ModelLike
from ambulo.models.own.unstored import holding
from ambulo.screen.data import common_tasks, labelled, load_inputs
from ambulo.screen.features import RATE_HZ
from ambulo.screen.inputs import InputTable
from ambulo.screen.measures import HeldOut, fold_performance, mean_performance
from ambulo.screen.methods import METHODS, ScreenMethod
from ambulo.screen.mounting import usual_mounting
from ambulo.screen.parameters import Parameters
from ambulo.screen.prediction import source_of
from ambulo.screen.protocols import MIN_PER_GROUP, smaller_group
from ambulo.screen.sources import ENCODER_FILE, Source
from ambulo.workflow.experiment import Common, Experiment
from ambulo.workflow.loading import Survey, survey
from ambulo.workflow.splits import Split, folds_by_id

Trial = tuple[Method[ScreenMethod], InputTable, Context]


def fit(method: Method[ScreenMethod], table: InputTable, context: Context) -> Model:
    """A model from all rows of the table. Raises InputError if a group has too few people."""
    controls, with_pd = np.bincount(np.array(list(table.groups.values()), int), minlength=2).tolist()
    if min(controls, with_pd) < MIN_PER_GROUP:
        raise InputError(
            f"Training needs at least {MIN_PER_GROUP} people in each group, but has {with_pd} with PD and "
            f"{controls} controls. Add people."
        )
    fitted = method.module.fit(table, method.settings, context)
    share_pd = with_pd / (controls + with_pd)
    parameters = Parameters(table.kind, list(table.tasks), fitted.threshold, share_pd, named=fitted.named)
    settings = settings_of(method)
    if settings.get("encoder"):
        settings["encoder"] = Path(str(settings["encoder"])).name
    model = Model("screen", method.name, settings, table.channels, RATE_HZ, parameters._asdict())
    return holding(replace(model, files=fitted.files), fitted.in_memory)


def run_fold(trial: Trial, fold: Split[Person]) -> HeldOut:
    """Train on the fold's training people, and predict its test people."""
    method, table, context = trial
    tested = table.among(fold.test)
    seed = (context.seed + 1000 * fold.repeat) % 2**31
    model = fit(method, table.of(fold.train), replace(context, seed=seed))
    scores = method.module.predict(model, table.rows(tested))
    return HeldOut(np.flatnonzero(tested), scores.p_pd, Parameters.of(model).threshold, scores.by_task)


def source_for(
    method: Method[ScreenMethod], study: Study, found: Survey, sites: Sequence[str] | None, context: Context
) -> Source:
    """What the method takes from this study's recordings. A model that is carried on keeps its own source."""
    if context.start:
        return source_of(context.start)
    source = method.module.source(found, check_sites(sites) if sites else None, method.settings, context)
    if not source.channels:
        raise InputError("No sensor is present in most recordings. Choose recordings that share their sensors.")
    return replace(source, mounting=usual_mounting(study, source.channels))


def load_all_inputs(run: Experiment[ScreenMethod], source: Source, tasks: Sequence[str]) -> InputTable:
    """Everyone who has a group, from the study at hand and from any further cohort."""
    parts = run.load(lambda study, ledger: load_inputs(labelled(study, ledger), source, tasks, run.runner, ledger))
    return reduce(InputTable.plus, parts)


def train(
    paths: StudyLike | Sequence[StudyLike],
    out: Path | str | None = None,
    *,
    method: str | None = None,
    tasks: str | Sequence[str] | None = None,
    start: ModelLike | None = None,
    folds: int = 5,
    **common: Unpack[Common],
) -> Model:
    """Train a screening model on studies with both groups.

    Parameters
    ----------
    paths : path or Study, or a sequence of them
        The first decides the default sites and tasks.
    out : path, optional
        The folder to save the model in.
    method : str, optional
        One of those in docs/screen.md. By default `spectral`.
    sites : str or sequence of str, optional
        The sensors to use. By default, those that most recordings have.
    tasks : str or sequence of str, optional
        The tasks to use. By default, those that half of each group did.
    start : path or Model, optional
        A Transformer to carry on from. It keeps its sites and tasks.
    settings : mapping, optional
        Settings of the method, by name.
    folds : int
        For the held-out scores that the model carries. There are none with 0, with `start`, or with too few people.
    seed : int, default 0
        For the folds and the fits.
    options : ReadOptions, optional
        How the files are read.
    compute : Compute, optional
        Where the work runs.

    Returns
    -------
    Model
        Trained on everyone.

    Raises
    ------
    InputError
        If a group has under two usable people, or a recording comes twice.
    """
    run = Experiment(METHODS, paths, out, method, common, training=True, start=start)
    own = labelled(run.study, run.ledger)
    source = source_for(run.methods[0], own, survey(own), run.sites, run.context)
    names = Parameters.of(run.start).tasks if run.start else common_tasks(own, as_names(tasks))
    table = load_all_inputs(run, source, names)
    model = fit(run.methods[0], table, run.context)
    model = replace(model, parameters=Parameters.of(model)._replace(axes=dict(source.mounting))._asdict())
    if folds and smaller_group(table.groups) >= max(folds, 2 * MIN_PER_GROUP) and not run.start:
        trial, splits = (run.methods[0], table, run.context), folds_by_id(table.groups, folds, run.seed)
        results = run.runner.map(run_fold, trial, splits, "Folds", quick=True)
        held_out = mean_performance(fold_performance(table, result) for result in results)
        model = replace(model, scores={f"{folds} folds by person": held_out._asdict()})
    if source.accelerated:
        from ambulo.screen.encoder.export import encoder_graph, plain_encoder

        source = replace(source, encoder=encoder_graph(plain_encoder(source.encoder)))
    encoder = {ENCODER_FILE: source.encoder} if source.encoder else {}
    return run.finish_training(replace(model, files={**model.files, **encoder}))
