"""Fits a force method."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from ambulo.core.errors import InputError
from ambulo.core.recording import sensor_of
from ambulo.core.study import ReadOptions
from ambulo.force import measures, references
from ambulo.force.data import Walk, choose_channels, load_walks, with_tasks
from ambulo.force.estimator import estimate
from ambulo.force.methods import METHODS, ForceMethod
from ambulo.force.steps import RATE_HZ
from ambulo.force.training_range import range_of
from ambulo.io.output import jsonable
from ambulo.io.studies import StudyLike
from ambulo.models.methods import Context, Method, settings_of
from ambulo.models.model import Model, ModelLike
from ambulo.run.runner import Compute, Result
from ambulo.workflow.experiment import Experiment
from ambulo.workflow.loading import survey
from ambulo.workflow.splits import Split, folds_by_id, rows_of

Shared = tuple[Sequence[Walk], tuple[str, ...], Context]


def usual_axes(walks: Sequence[Walk], channels: Sequence[str]) -> dict[str, str]:
    """For each site whose mounting is stated, the commonest one. It is tried first where none is stated."""
    usual = {}
    for channel, stated in zip(channels, zip(*(walk.axes for walk in walks))):
        if any(stated) and not all(stated):
            raise InputError(
                f"Some recordings state the axes of {sensor_of(channel)} and others do not. Fill in the axes column."
            )
        if all(stated):
            usual[sensor_of(channel)] = Counter(stated).most_common(1)[0][0]
    return usual


def fit(method: Method[ForceMethod], walks: Sequence[Walk], channels: Sequence[str], context: Context) -> Model:
    for foot, name in enumerate(("left", "right")):
        if not any(np.isfinite(walk.force_bw[:, foot]).any() for walk in walks):
            raise InputError(f"The training data has no measured force under the {name} foot. Add some.")
    parameters: dict[str, Any] = {"axes": usual_axes(walks, channels), "familiar": range_of(walks, channels)}
    signatures = references.of_walks(walks, channels)
    parameters["signatures"] = {site: own.stored() for site, own in signatures.items()}
    files, parameters["context"] = method.module.fit(walks, channels, method.settings, context)
    return Model("force", method.name, settings_of(method), tuple(channels), RATE_HZ, parameters, files=files)


def run_split(shared: Shared, task: tuple[Method[ForceMethod], Split[int]], chosen: Sequence[str] = ()) -> Result:
    """Trains, on the `chosen` channels if there are any, and gives the estimates for the tested walks by number."""
    (walks, channels, context), (method, split) = shared, task
    if chosen:
        walks = [walk.with_channels(chosen, channels) for walk in walks]
    model = fit(method, [walks[number] for number in split.train], chosen or channels, context)
    return {str(number): estimate(model, walks[number].signals) for number in split.test}


def score_split(shared: Shared, task: tuple[Method[ForceMethod], Split[int]]) -> Result:
    estimates = run_split(shared, task)
    return measures.mean_scores(measures.by_person([shared[0][int(n)] for n in estimates], list(estimates.values())))


def train(
    paths: StudyLike | Sequence[StudyLike],
    out: Path | str | None = None,
    *,
    method: str | None = None,
    sites: str | Sequence[str] | None = None,
    tasks: str | Sequence[str] | None = None,
    start: ModelLike | None = None,
    settings: Mapping[str, Any] | None = None,
    folds: int = 0,
    seed: int = 0,
    options: ReadOptions | None = None,
    compute: Compute | None = None,
) -> Model:
    """Train on studies with measured force, and save the model to `out`. `folds` give it held-out scores.

    With `start`, that model is fine-tuned, on the sensors that it shares with the first study.
    """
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
    found = survey(with_tasks(run.study, tasks))
    channels = choose_channels(found, run.sites, run.start.channels if run.start else ())
    walks = list(chain(*run.load(lambda study, ledger: load_walks(with_tasks(study, tasks), channels, ledger))))
    walks, _ = references.mounted_alike(walks, channels, run.ledger)
    model = fit(run.methods[0], walks, channels, run.context)
    if folds:
        run.refuse_seen()
        people = [walk.person for walk in walks]
        splits = rows_of(people, folds_by_id(dict.fromkeys(people, 0), folds, seed))
        shared, work = (walks, channels, run.context), [(run.methods[0], split) for split in splits]
        scores = measures.mean_scores(run.runner.map(score_split, shared, work, "Folds"))
        model = replace(model, scores=jsonable({f"{len(splits)} folds by person": scores}))
    return run.finish_training(model)
