"""Fits a force method."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Unpack

import numpy as np

from ambulo import stats
from ambulo.core.errors import InputError
from ambulo.core.person import Person
from ambulo.core.recording import sensor_of
from ambulo.force import references
from ambulo.force.data import Walk, choose_channels, load_walks, with_tasks
from ambulo.force.estimator import estimate
from ambulo.force.methods import METHODS, ForceMethod
from ambulo.force.parameters import Parameters
from ambulo.force.scores import by_person, places_by_group
from ambulo.force.steps import RATE_HZ, SIDES
from ambulo.force.training_range import range_of
from ambulo.io.output import jsonable
from ambulo.io.studies import StudyLike
from ambulo.models.methods import Context, Method, settings_of
from ambulo.models.model import Model, ModelLike
from ambulo.models.own.unstored import holding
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
    model = Model("force", method.name, settings_of(method), tuple(channels), RATE_HZ, parameters)
    return holding(replace(model, files=fitted.files), fitted.in_memory)


def run_split(shared: Shared, task: tuple[Method[ForceMethod], Split[int]]) -> dict[int, np.ndarray]:
    """Trains, and gives each tested walk's force by its number, of shape (samples, 2) in body weights."""
    (walks, channels, context), (method, split) = shared, task
    model = fit(method, [walks[number] for number in split.train], channels, context)
    return {number: estimate(model, walks[number].signals) for number in split.test}


def mean_scores(walks: Sequence[Walk], estimates: Mapping[int, np.ndarray]) -> dict[str, float]:
    """The mean of each measure over the tested people.

    Parameters
    ----------
    estimates : mapping of ndarray, shape (samples, 2)
        In body weights, by the number of the walk.
    """
    return by_person([walks[number] for number in estimates], list(estimates.values())).means()


def means_by_group(
    walks: Sequence[Walk], estimates: Mapping[int, np.ndarray], groups: Mapping[Person, str]
) -> dict[str, dict[str, float]]:
    """`mean_scores` for each group, if the tested people are of several.

    Parameters
    ----------
    estimates : mapping of ndarray, shape (samples, 2)
        In body weights, by the number of the walk.
    """
    numbers = list(estimates)
    return {
        name: mean_scores(walks, {numbers[place]: estimates[numbers[place]] for place in places})
        for name, places in places_by_group([groups.get(walks[number].person, "") for number in numbers]).items()
    }


def _held_out_scores(run: Experiment[ForceMethod], shared: Shared, folds: int) -> dict[str, dict[str, float]]:
    """Of everyone, as the mean over folds by person, and then of each group."""
    run.refuse_seen()
    people, studies = [walk.person for walk in shared.walks], [run.study, *run.others]
    splits = rows_of(people, folds_by_id(dict.fromkeys(people, 0), folds, run.seed))
    by_fold = run.runner.map(run_split, shared, [(run.methods[0], split) for split in splits], "Folds")
    means, title = [mean_scores(shared.walks, own) for own in by_fold], f"{len(splits)} folds by person"
    groups = {person: studies[person.cohort].fact(person.subject, "group") for person in people}
    by_group = means_by_group(shared.walks, {n: force_bw for own in by_fold for n, force_bw in own.items()}, groups)
    everyone = {name: stats.mean([own[name] for own in means]) for name in means[0]}
    return {title: everyone} | {f"{title}, {name}": own for name, own in by_group.items()}


def train(
    paths: StudyLike | Sequence[StudyLike],
    out: Path | str | None = None,
    *,
    method: str | None = None,
    tasks: str | Sequence[str] | None = None,
    group: str | None = None,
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
    group : {"pd", "control"}, optional
        Train on this group alone, in every study.
    start : Model or path, optional
        A model to fine-tune, on the sensors that it shares with the first study.
    folds : int
        Folds by person that give the model held-out scores, of everyone and of each group; 0 skips them.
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
    run = Experiment(METHODS, paths, out, method, common, training=True, start=start)
    found = survey(with_tasks(run.study, tasks, group))
    channels = choose_channels(found, run.sites, run.start.channels if run.start else ())
    loaded = run.load(lambda study, ledger: load_walks(with_tasks(study, tasks, group), channels, ledger))
    walks = references.mounted_alike(list(chain(*loaded)), channels, run.ledger)
    model = fit(run.methods[0], walks, channels, run.context)
    if folds:
        model = replace(model, scores=jsonable(_held_out_scores(run, Shared(walks, channels, run.context), folds)))
    return run.finish_training(model)
