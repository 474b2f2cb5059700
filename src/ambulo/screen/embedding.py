"""Writes the encoder's task tokens, and keeps them for later runs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ambulo.core.arguments import as_names
from ambulo.core.study import ReadOptions
from ambulo.io.output import check_outputs
from ambulo.io.studies import StudyLike, read_study
from ambulo.models.methods import Context
from ambulo.run.runner import Compute, Runner
from ambulo.screen.data import common_tasks, load_cohort
from ambulo.screen.methods import METHODS
from ambulo.screen.training import source_for
from ambulo.workflow.experiment import asked_sites
from ambulo.workflow.loading import Ledger, survey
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
    study, out, ledger = read_study(path, options), Path(out), Ledger()
    check_outputs(out, ["tokens.csv"], study.files)
    (method,) = METHODS.choose("logistic", {"tokens": "encoder", **(settings or {})})
    runner = Runner(out, compute)
    source = source_for(
        method, study, survey(study), asked_sites(sites, options), Context(device=runner.compute.device)
    )
    cohort = load_cohort(study, source, common_tasks(study, as_names(tasks)), runner, ledger)
    present = np.isfinite(cohort.tokens[..., 0])
    names = [
        (*cohort.occasions[row], cohort.tasks[task], "+".join(source.slots[slot]))
        for row, task, slot in np.argwhere(present)
    ]
    table = pl.DataFrame(names, schema=["subject", "visit", "condition", "task", "channels"], orient="row").hstack(
        pl.DataFrame(cohort.tokens[present], schema=[f"e{n}" for n in range(cohort.tokens.shape[-1])], orient="row")
    )
    return Outcome({"tokens": table}, {}, ledger.failures, ledger.skipped, [f"{table.height} tokens"]).write(out)
