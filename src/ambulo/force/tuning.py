"""Searches a force method's settings."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ambulo.core.study import ReadOptions
from ambulo.force.data import choose_channels, load_walks
from ambulo.force.evaluation import strata
from ambulo.force.methods import METHODS
from ambulo.force.references import mounted_alike
from ambulo.force.training import score_split
from ambulo.io.studies import StudyLike
from ambulo.run.runner import Compute
from ambulo.workflow.experiment import Experiment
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
    seed: int = 0,
    sites: str | Sequence[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    options: ReadOptions | None = None,
    compute: Compute | None = None,
) -> Outcome:
    """Minimise MAE on four fifths of the people, and test the winner on the rest. Given `settings` stay fixed."""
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
    channels = choose_channels(run.survey, run.sites)
    walks, _ = mounted_alike(
        run.load_study(lambda study, ledger: load_walks(study, channels, ledger)), channels, run.ledger
    )
    people = [walk.person for walk in walks]
    inner, final = nested_folds(strata(run.study, people), folds, seed)
    splits = rows_of(people, inner), rows_of(people, [final])
    objective = Objective(score_split, (walks, channels, run.context), *splits, "mae_pct_bw", maximise=False)
    return search(run, objective, trials, list(settings or ()))
