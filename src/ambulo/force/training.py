"""Fits a force method."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Unpack

import numpy as np

from ambulo import stats
from ambulo.core.errors import InputError
from ambulo.core.recording import sensor_of
from ambulo.force import references
from ambulo.force.data import Walk, choose_channels, load_walks, with_tasks
from ambulo.force.estimator import estimate
from ambulo.force.methods import METHODS, ForceMethod
from ambulo.force.parameters import Parameters
from ambulo.force.scores import by_person
from ambulo.force.steps import RATE_HZ, SIDES
from ambulo.force.training_range import range_of
from ambulo.io.output import jsonable
from ambulo.io.studies import StudyLike
from ambulo.models.methods import Context, Method, settings_of
from ambulo.models.model import Model, ModelLike
from ambulo.workflow.experiment import Common, Experiment
from ambulo.workflow.loading import survey
from ambulo.workflow.splits import Split, folds_by_id, rows_of


class Shared(NamedTuple):
    """What the runner hands to every fold. A `Split[int]` names places in `walks`."""

    walks: Sequence[Walk]
    channels: tuple[str, ...]
    context: Context


def _usual_axes(walks: Sequence[Walk], channels: Sequence[str]) -> dict[str, str]:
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
    """Trains a method, and adds what later checks a recording's mounting and its likeness to these walks."""
    for foot, name in enumerate(SIDES):
        if not any(np.isfinite(walk.force_bw[:, foot]).any() for walk in walks):
            raise InputError(f"The training data has no measured force under the {name} foot. Add some.")
    axes, limits = _usual_axes(walks, channels), range_of(walks, channels)
    signatures = {site: own.stored() for site, own in references.of_walks(walks, channels).items()}
    fitted = method.module.fit(walks, channels, method.settings, context)
    parameters = Parameters(axes, limits, signatures, fitted.context).stored()
    return Model("force", method.name, settings_of(method), tuple(channels), RATE_HZ, parameters, files=fitted.files)


def run_split(shared: Shared, task: tuple[Method[ForceMethod], Split[int]]) -> dict[int, np.ndarray]:
    """Trains, and gives each tested walk's force by its number, of shape (samples, 2) in body weights."""
    (walks, channels, context), (method, split) = shared, task
    model = fit(method, [walks[number] for number in split.train], channels, context)
    return {number: estimate(model, walks[number].signals) for number in split.test}


def score_split(shared: Shared, task: tuple[Method[ForceMethod], Split[int]]) -> dict[str, float]:
    """Trains, and gives the mean of each measure over the tested people."""
    estimates = run_split(shared, task)
    return by_person([shared.walks[number] for number in estimates], list(estimates.values())).means()


def train(
    paths: StudyLike | Sequence[StudyLike],
    out: Path | str | None = None,
    *,
    method: str | None = None,
    tasks: str | Sequence[str] | None = None,
    start: ModelLike | None = None,
    folds: int = 0,
    **common: Unpack[Common],
) -> Model:
    """Trains a model on studies with measured force, or fine-tunes one.

    Parameters
    ----------
    paths : path, Study or a list of them
        Recordings with measured force, and each person's mass. The first study decides the sensors.
    out : path, optional
        The folder in which to save the model.
    method : str, optional
        By default "dilated", or that of `start`.
    sites : str or list of str, optional
        The sensors to read; by default those that most recordings have.
    tasks : str or list of str, optional
        By default all that have measured force in walking.
    start : Model or path, optional
        A model to fine-tune, on the sensors that it shares with the first study.
    folds : int
        Folds by person that give the model held-out scores; 0 skips them.
    seed : int, default 0
        For the splits and the training.
    settings : dict, optional
        The method's own, by name.
    options : ReadOptions, optional
        What the files do not say themselves, such as units.
    compute : Compute, optional
        Where the work runs.

    Returns
    -------
    Model
        Trained on everyone.

    Raises
    ------
    InputError
        If no recording can be used, a foot has no measured force, or `out` holds anything but a model.
    """
    run = Experiment(METHODS, paths, out, method and [method], common, training=True, start=start)
    found = survey(with_tasks(run.study, tasks))
    channels = choose_channels(found, run.sites, run.start.channels if run.start else ())
    walks = list(chain(*run.load(lambda study, ledger: load_walks(with_tasks(study, tasks), channels, ledger))))
    walks = references.mounted_alike(walks, channels, run.ledger)
    model = fit(run.methods[0], walks, channels, run.context)
    if folds:
        run.refuse_seen()
        people = [walk.person for walk in walks]
        splits = rows_of(people, folds_by_id(dict.fromkeys(people, 0), folds, run.seed))
        shared, work = Shared(walks, channels, run.context), [(run.methods[0], split) for split in splits]
        by_fold = run.runner.map(score_split, shared, work, "Folds")
        scores = {name: stats.mean([fold[name] for fold in by_fold]) for name in by_fold[0]}
        model = replace(model, scores=jsonable({f"{len(splits)} folds by person": scores}))
    return run.finish_training(model)
