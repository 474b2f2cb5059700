"""Searches a screening method's settings."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ambulo.core.person import Person
from ambulo.core.study import ReadOptions
from ambulo.io.studies import StudyLike
from ambulo.models.methods import Context, Method
from ambulo.models.model import Setting
from ambulo.run.runner import Compute
from ambulo.screen.cross_validation import CrossValidation
from ambulo.screen.inputs import InputTable
from ambulo.screen.measures import fold_performance
from ambulo.screen.methods import METHODS, ScreenMethod
from ambulo.screen.training import run_fold, source_for
from ambulo.workflow.experiment import Experiment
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
    seed: int = 0,
    sites: str | Sequence[str] | None = None,
    settings: Mapping[str, Setting] | None = None,
    options: ReadOptions | None = None,
    compute: Compute | None = None,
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
    seed : int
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
    run = Experiment(
        METHODS,
        path,
        out,
        outputs=TUNING_FILES,
        methods=method and [method],
        settings=settings,
        sites=sites,
        seed=seed,
        options=options,
        compute=compute,
    )
    table = CrossValidation(run, None).load(source_for(run.methods[0], run.study, run.survey, run.sites, run.context))
    inner, final = nested_folds(table.groups, folds, seed)
    return search(run, Objective(_score, (table, run.context), inner, [final], "auroc"), trials, list(settings or ()))
