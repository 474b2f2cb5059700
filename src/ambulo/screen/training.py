"""Fits a screening method."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from ambulo import stats
from ambulo.core.arguments import as_names
from ambulo.core.errors import InputError
from ambulo.core.person import Person
from ambulo.core.recording import check_sites
from ambulo.core.study import ReadOptions, Study
from ambulo.io.studies import StudyLike
from ambulo.models.methods import Context, Method, settings_of
from ambulo.models.model import Model, ModelLike
from ambulo.run.runner import Compute, Result
from ambulo.screen.data import Cohort, common_tasks, labelled, load_cohort
from ambulo.screen.features import RATE_HZ
from ambulo.screen.measures import fold_scores
from ambulo.screen.methods import METHODS, ScreenMethod
from ambulo.screen.mounting import usual_mounting
from ambulo.screen.prediction import source_of
from ambulo.screen.sources import ENCODER_FILE, Source
from ambulo.workflow.experiment import Experiment
from ambulo.workflow.loading import Survey, survey
from ambulo.workflow.splits import Split, folds_by_id

MIN_PER_GROUP = 2
Trial = tuple[Method[ScreenMethod], Cohort, Context]


def smaller_group(groups: Mapping[Person, float]) -> int:
    return min(sum(value == group for value in groups.values()) for group in (0, 1))


def fit(method: Method[ScreenMethod], cohort: Cohort, context: Context) -> Model:
    counts = np.bincount(np.array(list(cohort.groups.values()), int), minlength=2)
    if counts.min() < MIN_PER_GROUP:
        raise InputError(
            f"Training needs at least {MIN_PER_GROUP} people in each group, but has {counts[1]} with PD and "
            f"{counts[0]} controls. Add people."
        )
    fitted = method.module.fit(cohort, method.settings, context)
    parameters = {"source": cohort.kind, "tasks": list(cohort.tasks), "threshold": fitted.threshold}
    parameters["share_pd"] = float(counts[1] / counts.sum())
    settings = settings_of(method)
    if settings.get("encoder"):
        settings["encoder"] = Path(settings["encoder"]).name
    return Model("screen", method.name, settings, cohort.channels, RATE_HZ, parameters, files=fitted.files)


def run_fold(trial: Trial, fold: Split[Person]) -> Result:
    """Trains on everyone but the fold's test people, and predicts those."""
    method, cohort, context = trial
    tested = cohort.among(fold.test)
    seed = (context.seed + 1000 * fold.repeat) % 2**31
    model = fit(method, cohort.of(fold.train), replace(context, seed=seed))
    scores = method.module.predict(model, cohort.rows(tested))
    result = {"rows": np.flatnonzero(tested), "p_pd": scores.p_pd, "threshold": model.parameters["threshold"]}
    return result if scores.by_task is None else result | {"by_task": scores.by_task}


def mean_scores(cohort: Cohort, results: Sequence[Result]) -> dict[str, float]:
    scores = [fold_scores(cohort, result) for result in results]
    return {name: stats.mean([fold[name] for fold in scores]) for name in scores[0]}


def source_for(
    method: Method[ScreenMethod], study: Study, found: Survey, sites: Sequence[str] | None, context: Context
) -> Source:
    if context.start:
        return source_of(context.start)
    source = method.module.source(found, check_sites(sites) if sites else None, method.settings, context)
    if not source.channels:
        raise InputError("No sensor is present in most recordings. Choose recordings that share their sensors.")
    return replace(source, mounting=usual_mounting(study, source.channels))


def load_cohorts(run: Experiment[ScreenMethod], source: Source, tasks: Sequence[str]) -> Cohort:
    """Everyone who has a group, from the study at hand and from any further cohort."""
    parts = run.load(lambda study, ledger: load_cohort(labelled(study, ledger), source, tasks, run.runner, ledger))
    return reduce(Cohort.plus, parts)


def train(
    paths: StudyLike | Sequence[StudyLike],
    out: Path | str | None = None,
    *,
    method: str | None = None,
    sites: str | Sequence[str] | None = None,
    tasks: str | Sequence[str] | None = None,
    start: ModelLike | None = None,
    settings: Mapping[str, Any] | None = None,
    folds: int = 5,
    seed: int = 0,
    options: ReadOptions | None = None,
    compute: Compute | None = None,
) -> Model:
    """Train on studies with both groups, and save the model to `out`. `folds` give held-out scores; 0 skips them."""
    run = Experiment(
        METHODS,
        paths,
        out,
        training=True,
        methods=method and [method],
        start=start,
        settings=settings,
        sites=sites,
        seed=seed,
        options=options,
        compute=compute,
    )
    own = labelled(run.study, run.ledger)
    source = source_for(run.methods[0], own, survey(own), run.sites, run.context)
    names = run.start.parameters["tasks"] if run.start else common_tasks(own, as_names(tasks))
    cohort = load_cohorts(run, source, names)
    model = fit(run.methods[0], cohort, run.context)
    model = replace(model, parameters={**model.parameters, "axes": dict(source.mounting)})
    if folds and smaller_group(cohort.groups) >= max(folds, 2 * MIN_PER_GROUP) and not run.start:
        results = run.runner.map(
            run_fold,
            (run.methods[0], cohort, run.context),
            folds_by_id(cohort.groups, folds, seed),
            "Folds",
            quick=True,
        )
        model = replace(model, scores={f"{folds} folds by person": mean_scores(cohort, results)})
    if source.accelerated:
        from ambulo.screen.encoder.export import encoder_graph, plain_encoder

        source = replace(source, encoder=encoder_graph(plain_encoder(source.encoder)))
    return run.finish_training(
        replace(model, files={**model.files, **({ENCODER_FILE: source.encoder} if source.encoder else {})})
    )
