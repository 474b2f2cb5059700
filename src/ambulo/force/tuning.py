"""Searches a force method's settings."""

from pathlib import Path
from typing import Unpack

from ambulo.force.data import choose_channels, load_walks
from ambulo.force.methods import METHODS
from ambulo.force.protocols import strata
from ambulo.force.references import mounted_alike
from ambulo.force.scores import MAE
from ambulo.force.training import Shared, score_split
from ambulo.io.studies import StudyLike
from ambulo.workflow.experiment import Common, Experiment
from ambulo.workflow.outcome import Outcome
from ambulo.workflow.splits import nested_folds, rows_of
from ambulo.workflow.tuning import TUNING_FILES, Objective, search


def tune(
    path: StudyLike,
    out: Path | str | None = None,
    *,
    method: str | None = None,
    trials: int = 30,
    folds: int = 5,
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
    settings : dict, optional
        The method's own, by name. Those given stay fixed.
    options : ReadOptions, optional
        What the files do not say themselves, such as units.
    compute : Compute, optional
        Where the work runs.

    Returns
    -------
    Outcome
        Its `metrics` have the `best` settings, and under `held_out` the scores to quote.

    Raises
    ------
    InputError
        If too few recordings can be used, or no setting is left to search.
    """
    run = Experiment(METHODS, path, out, method and [method], common, outputs=TUNING_FILES)
    channels = choose_channels(run.survey, run.sites)
    walks = run.load_study(lambda study, ledger: load_walks(study, channels, ledger))
    walks = mounted_alike(walks, channels, run.ledger)
    people = [walk.person for walk in walks]
    inner, final = nested_folds(strata(run.study, people), folds, run.seed)
    splits = rows_of(people, inner), rows_of(people, [final])
    objective = Objective(score_split, Shared(walks, channels, run.context), *splits, MAE.name, maximise=False)
    return search(run, objective, trials)
