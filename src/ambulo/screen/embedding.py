"""Writes the encoder's task tokens, and keeps them for later runs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ambulo.core.arguments import as_names
from ambulo.core.study import ReadOptions
from ambulo.io.studies import StudyLike
from ambulo.run.runner import Compute
from ambulo.screen.data import common_tasks, load_cohort
from ambulo.screen.methods import METHODS
from ambulo.screen.training import source_for
from ambulo.workflow.experiment import Experiment
from ambulo.workflow.outcome import Outcome


def embed(
    path: StudyLike,
    out: Path | str,
    *,
    sites: str | Sequence[str] | None = None,
    tasks: str | Sequence[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    options: ReadOptions | None = None,
    compute: Compute | None = None,
) -> Outcome:
    """Write `tokens.csv`. A later `embed` or `evaluate` with the same `out` reuses each recording's embedding."""
    settings = {"tokens": "encoder", **(settings or {})}
    run = Experiment(
        METHODS,
        path,
        out,
        outputs=["tokens.csv"],
        methods="logistic",
        settings=settings,
        sites=sites,
        options=options,
        compute=compute,
    )
    source, ledger = source_for(run.methods[0], run.study, run.survey, run.sites, run.context), run.ledger
    cohort = load_cohort(run.study, source, common_tasks(run.study, as_names(tasks)), run.runner, ledger)
    present = np.isfinite(cohort.tokens[..., 0])
    names = [
        (*cohort.occasions[row], cohort.tasks[task], "+".join(source.slots[slot]))
        for row, task, slot in np.argwhere(present)
    ]
    table = pl.DataFrame(names, schema=["subject", "visit", "condition", "task", "channels"], orient="row").hstack(
        pl.DataFrame(cohort.tokens[present], schema=[f"e{n}" for n in range(cohort.tokens.shape[-1])], orient="row")
    )
    return Outcome({"tokens": table}, {}, ledger.failures, ledger.skipped, [f"{table.height} tokens"]).write(Path(out))
