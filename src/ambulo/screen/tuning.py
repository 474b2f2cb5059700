"""Searches a screening method's settings."""

from pathlib import Path
from typing import Unpack

from ambulo.core.person import Person
from ambulo.io.studies import StudyLike
from ambulo.models.methods import Context, Method
from ambulo.screen.cross_validation import CrossValidation
from ambulo.screen.inputs import InputTable
from ambulo.screen.measures import fold_performance
from ambulo.screen.methods import METHODS, ScreenMethod
from ambulo.screen.training import run_fold, source_for
from ambulo.workflow.experiment import Common, Experiment
from ambulo.workflow.outcome import Outcome
from ambulo.workflow.splits import Split, nested_folds
from ambulo.workflow.tuning import TUNING_FILES, Objective, search


def _score(shared: tuple[InputTable, Context], task: tuple[Method[ScreenMethod], Split[Person]]) -> dict[str, float]:
    (table, context), (method, fold) = shared, task
    return fold_performance(table, run_fold((method, table, context), fold))._asdict()


def tune(
    path: StudyLike,
    out: Path | str | None = None,
    *,
    method: str | None = None,
    trials: int = 30,
    folds: int = 5,
    **common: Unpack[Common],
) -> Outcome:
    """Maximise AUROC on four fifths of the people, and test the winner on the rest.

    Parameters
    ----------
    path : path or Study
        A study with both groups.
    out : path, optional
        The folder for `best.toml`, the trials and the report.
    method : str, optional
        One of those in docs/screen.md. By default `spectral`.
    trials : int
        How many settings are tried.
    folds : int
        By person, within the four fifths.
    seed : int, default 0
        For the folds and the fits.
    sites : str or sequence of str, optional
        The sensors to use. By default, those that most recordings have.
    settings : mapping, optional
        Settings that stay fixed.
    options : ReadOptions, optional
        How the files are read.
    compute : Compute, optional
        Where the work runs.

    Returns
    -------
    Outcome
        With the winning settings in `metrics["best"]`.

    Raises
    ------
    InputError
        If a group has too few usable people, or no setting is left to search.
    """
    run = Experiment(METHODS, path, out, method, common, outputs=TUNING_FILES)
    table = CrossValidation(run, None).load(source_for(run.methods[0], run.study, run.survey, run.sites, run.context))
    inner, final = nested_folds(table.groups, folds, run.seed)
    return search(run, Objective(_score, (table, run.context), inner, [final], "auroc"), trials)
