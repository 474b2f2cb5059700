"""Writes the encoder's task tokens, and keeps them for later runs."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from ambulo.core.arguments import as_names
from ambulo.core.study import ReadOptions
from ambulo.core.tables import OCCASION, TASK, Column, Schema
from ambulo.display.figure import Figure
from ambulo.io.studies import StudyLike
from ambulo.models.model import Setting
from ambulo.report import charts
from ambulo.report.plots import Plots
from ambulo.run.runner import Compute
from ambulo.screen.data import common_tasks, load_inputs
from ambulo.screen.methods import METHODS
from ambulo.screen.training import source_for
from ambulo.workflow.experiment import Common, Experiment
from ambulo.workflow.outcome import Outcome

_MAP = "The tokens' first two principal components"


def tokens_schema(width: int) -> Schema:
    """The table of tokens with `width` values each. The encoder's have 512."""
    channels = Column("channels", str, "", "The channels that went into the token, joined by +.")
    values = (Column(f"e{n}", pl.Float32, "", "One value of the token, as a mean over windows.") for n in range(width))
    return Schema("tokens", "a token of one task and occasion", (*OCCASION, TASK, channels, *values))


def _map(tokens: pl.DataFrame) -> Figure:
    values = tokens.select(r"^e\d+$").to_numpy()
    centred = values - values.mean(axis=0)
    variances, directions = np.linalg.eigh(centred.T @ centred)
    places, shares = centred @ directions[:, [-1, -2]], variances[[-1, -2]] / (variances.sum() or 1)
    placed = tokens.select("subject", "task", x=pl.Series(places[:, 0]), y=pl.Series(places[:, 1]))
    traces = [
        charts.points(own["x"].to_list(), own["y"].to_list(), own["subject"].to_list(), own["task"][0])
        for own in placed.partition_by("task")
    ]
    across, up = (f"Component {number}, {share:.0%} of the variance" for number, share in enumerate(shares, 1))
    return charts.chart(_MAP, traces, across, up, "One dot for each token, coloured by its task.")


def _plots(tokens: pl.DataFrame) -> Plots:
    return {_MAP: partial(_map, tokens)}


def embed(
    path: StudyLike,
    out: Path | str,
    *,
    sites: str | Sequence[str] | None = None,
    tasks: str | Sequence[str] | None = None,
    settings: Mapping[str, Setting] | None = None,
    options: ReadOptions | None = None,
    compute: Compute | None = None,
) -> Outcome:
    """Write the encoder's token for each person, visit, condition and task.

    Parameters
    ----------
    path : path or Study
        Recordings with acceleration.
    out : path
        The folder for `tokens.csv`. A later `embed` or `evaluate` with the same one reuses each recording's embedding.
    sites : str or sequence of str, optional
        The sensors to use. By default, those that most recordings have.
    tasks : str or sequence of str, optional
        The tasks to use. By default, those that half of each group did.
    settings : mapping, optional
        Those of the tokens, such as `encoder` and `per_sensor`.
    options : ReadOptions, optional
        How the files are read.
    compute : Compute, optional
        Where the work runs.

    Returns
    -------
    Outcome
        With the table `tokens`.

    Raises
    ------
    InputError
        If the study has no acceleration, or the encoder's weights cannot be had.
    """
    settings = {"tokens": "encoder", **(settings or {})}
    common = Common(sites=sites, settings=settings, options=options, compute=compute)
    run = Experiment(METHODS, path, out, "logistic", common, outputs=["tokens.csv"])
    source, ledger = source_for(run.methods[0], run.study, run.survey, run.sites, run.context), run.ledger
    table = load_inputs(run.study, source, common_tasks(run.study, as_names(tasks)), run.runner, ledger)
    present = np.isfinite(table.tokens[..., 0])
    schema = tokens_schema(table.tokens.shape[-1])
    origins = pl.DataFrame(
        {**table.occasions[row]._asdict(), "task": table.tasks[task], "channels": "+".join(source.slots[slot])}
        for row, task, slot in np.argwhere(present)
    )
    values = pl.DataFrame(table.tokens[present], schema.types.names()[origins.width :], orient="row")
    tokens = schema.conform(origins.hstack(values))
    headline = [f"{tokens.height} tokens"]
    draw = partial(_plots, tokens)
    return Outcome({schema.name: tokens}, {}, ledger.failures, ledger.skipped, headline, draw).write(Path(out))
