"""Searches a screening method's settings."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ambulo.core.person import Person
from ambulo.core.study import ReadOptions
from ambulo.io.studies import StudyLike
from ambulo.models.methods import Context, Method
from ambulo.run.runner import Compute, Result
from ambulo.screen.data import Cohort
from ambulo.screen.evaluation import Screening
from ambulo.screen.measures import fold_scores
from ambulo.screen.methods import METHODS, ScreenMethod
from ambulo.screen.training import run_fold, source_for
from ambulo.workflow.experiment import Experiment
from ambulo.workflow.outcome import Outcome
from ambulo.workflow.splits import Split, nested_folds
from ambulo.workflow.tuning import TUNING_FILES, Objective, search


def _score(shared: tuple[Cohort, Context], task: tuple[Method[ScreenMethod], Split[Person]]) -> Result:
    (cohort, context), (method, fold) = shared, task
    return fold_scores(cohort, run_fold((method, cohort, context), fold))


def tune(
    path: StudyLike,
    out: Path | str | None = None,
    *,
    method: str | None = None,
    trials: int = 30,
    folds: int = 5,
    seed: int = 0,
    sites: str | Sequence[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    options: ReadOptions | None = None,
    compute: Compute | None = None,
) -> Outcome:
    """Maximise AUROC on four fifths of the people, and test the winner on the rest. Given `settings` stay fixed."""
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
    cohort, groups = Screening(run, None).load(
        source_for(run.methods[0], run.study, run.survey, run.sites, run.context)
    )
    inner, final = nested_folds(groups, folds, seed)
    return search(run, Objective(_score, (cohort, run.context), inner, [final], "auroc"), trials, list(settings or ()))
