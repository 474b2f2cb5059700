"""Fits a force method."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ambulo.core.errors import InputError
from ambulo.core.recording import sensor_of
from ambulo.core.study import ReadOptions
from ambulo.force import measures, references
from ambulo.force.data import Walk, choose_channels, load_walks, with_tasks
from ambulo.force.estimator import estimate
from ambulo.force.methods import METHODS
from ambulo.force.steps import RATE_HZ
from ambulo.force.training_range import range_of
from ambulo.io.output import jsonable
from ambulo.io.studies import StudyLike
from ambulo.models.methods import Context, Method, settings_of
from ambulo.models.model import Model, ModelLike
from ambulo.run.runner import Compute, Result, Runner
from ambulo.workflow.experiment import asked_sites
from ambulo.workflow.loading import survey
from ambulo.workflow.splits import Split, folds_by_id, splits_of
from ambulo.workflow.training import Training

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


def fit(method: Method, walks: Sequence[Walk], channels: Sequence[str], context: Context) -> Model:
    for foot, name in enumerate(("left", "right")):
        if not any(np.isfinite(walk.force_bw[:, foot]).any() for walk in walks):
            raise InputError(f"The training data has no measured force under the {name} foot. Add some.")
    parameters: dict[str, Any] = {"axes": usual_axes(walks, channels), "familiar": range_of(walks, channels)}
    signatures = references.of_walks(walks, channels)
    parameters["signatures"] = {site: own.stored() for site, own in signatures.items()}
    files, parameters["context"] = method.module.fit(walks, channels, method.settings, context)
    return Model("force", method.name, settings_of(method), tuple(channels), RATE_HZ, parameters, files=files)


def run_split(shared: Shared, task: tuple[Method, Split], chosen: Sequence[str] = ()) -> Result:
    """Trains, on the `chosen` channels if there are any, and gives the estimates for the tested walks by number."""
    (walks, channels, context), (method, split) = shared, task
    if chosen:
        walks = [walk.with_channels(chosen, channels) for walk in walks]
    model = fit(method, [walks[number] for number in split.train], chosen or channels, context)
    return {str(number): estimate(model, walks[number].signals) for number in split.test}


def score_split(shared: Shared, task: tuple[Method, Split]) -> Result:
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
    run = Training(METHODS, paths, out, method, start, settings, seed, options, compute)
    studies, earlier = [with_tasks(study, tasks) for study in run.studies], run.context.start
    channels = choose_channels(survey(studies[0]), asked_sites(sites, options), earlier.channels if earlier else ())
    walks = [walk for study in studies for walk in load_walks(study, channels, run.ledger)]
    run.ledger.roster.refuse_duplicates()
    walks, _ = references.mounted_alike(walks, channels, run.ledger)
    model = fit(run.method, walks, channels, run.context)
    if folds:
        if earlier:
            run.ledger.roster.refuse_seen(earlier.training, earlier.name, different_people=False)
        subjects = [walk.subject for walk in walks]
        splits = splits_of(subjects, folds_by_id(dict.fromkeys(subjects, 0), folds, seed))
        shared, work = (walks, channels, run.context), [(run.method, split) for split in splits]
        scores = measures.mean_scores(Runner(None, compute).map(score_split, shared, work, "Folds"))
        model = replace(model, scores=jsonable({f"{len(splits)} folds by person": scores}))
    return run.finish(model)
