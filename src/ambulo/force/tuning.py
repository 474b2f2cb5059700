"""Searches a force method's settings."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Unpack

from ambulo.core.person import Person
from ambulo.force.data import choose_channels, load_walks, with_tasks
from ambulo.force.methods import METHODS, ForceMethod
from ambulo.force.protocols import strata
from ambulo.force.references import mounted_alike
from ambulo.force.scores import MAE
from ambulo.force.training import Shared, mean_scores, means_by_group, run_split
from ambulo.io.studies import StudyLike
from ambulo.models.methods import Method
from ambulo.workflow.experiment import Common, Experiment
from ambulo.workflow.loading import survey
from ambulo.workflow.outcome import Outcome
from ambulo.workflow.splits import Split, nested_folds, rows_of
from ambulo.workflow.tuning import TUNING_FILES, Objective, search


def _score(
    given: tuple[Shared, Mapping[Person, str]], task: tuple[Method[ForceMethod], Split[int]]
) -> dict[str, float]:
    """Trains, and gives each measure's mean over the tested people, and the MAE in each of their given groups."""
    shared, groups = given
    estimates = run_split(shared, task)
    by_group = means_by_group(shared.walks, estimates, groups)
    return mean_scores(shared.walks, estimates) | {
        f"{MAE.name}_{name}": own[MAE.name] for name, own in by_group.items()
    }


def tune(
    path: StudyLike,
    out: Path | str | None = None,
    *,
    method: str | None = None,
    trials: int = 30,
    folds: int = 5,
    tasks: str | Sequence[str] | None = None,
    group: str | None = None,
    **common: Unpack[Common],
) -> Outcome:
    """Minimises MAE on four fifths of the people, and tests the winning settings on the rest.

    Parameters
    ----------
    path : path or Study
        Recordings with measured force, and each person's mass.
    out : path, optional
        The folder for trials.csv, best.toml, metrics.json and report.html. Without it nothing is written.
    method : str, optional
        By default "dilated".
    trials : int
        How many settings are tried. The first is the method as it stands.
    folds : int
        By person, for scoring each trial.
    seed : int, default 0
        For the splits and the training.
    sites : str or list of str, optional
        The sensors to read; by default those that most recordings have.
    tasks : str or list of str, optional
        By default all that have measured force in walking.
    group : {"pd", "control"}, optional
        Use this group alone.
    settings : dict, optional
        The method's own, by name. Those given stay fixed.
    options : ReadOptions, optional
        What the files do not say themselves, such as units.
    compute : Compute, optional
        Where the work runs.

    Returns
    -------
    Outcome
        Its `metrics` have the `best` settings, and under `held_out` the scores to quote, with each group's MAE.

    Raises
    ------
    InputError
        If too few recordings can be used, or no setting is left to search.
    """
    run = Experiment(METHODS, path, out, method, common, outputs=TUNING_FILES)
    study = with_tasks(run.study, tasks, group)
    channels = choose_channels(survey(study), run.sites)
    walks = run.load_study(lambda _, ledger: load_walks(study, channels, ledger))
    walks = mounted_alike(walks, channels, run.ledger)
    people = [walk.person for walk in walks]
    inner, final = nested_folds(strata(study, people), folds, run.seed)
    splits = rows_of(people, inner), rows_of(people, [final])
    groups = {person: study.fact(person.subject, "group") for person in final.test}
    shared = Shared(walks, channels, run.context), groups
    objective = Objective(_score, shared, *splits, MAE.name, maximise=False)
    return search(run, objective, trials)
