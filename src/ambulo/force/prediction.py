"""Applies a force model to recordings."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from ambulo.core.study import Entry, ReadOptions
from ambulo.core.tables import RECORDING, SUBJECT, Cell, Column, Schema
from ambulo.force.estimator import Estimator, Piece, usable
from ambulo.force.marks import MARKED, in_words
from ambulo.force.steps import LEFT, RIGHT
from ambulo.io.read import read_blocks
from ambulo.io.studies import StudyLike, read_study
from ambulo.models.model import Model, ModelLike
from ambulo.run.runner import Compute
from ambulo.workflow.outcome import Outcome
from ambulo.workflow.per_recording import Prediction, map_recordings

FORCE_COLUMNS = (
    SUBJECT,
    RECORDING,
    Column("time_s", float, "s", "On the recording's own clock, at 100 Hz."),
    Column("vgrf_l_bw", pl.Float32, "BW", "The estimated vertical force under the left foot."),
    Column("vgrf_r_bw", pl.Float32, "BW", "The estimated vertical force under the right foot."),
)
PREDICTIONS = Schema("predictions", "a sample", (*FORCE_COLUMNS, MARKED))


class Predicted(NamedTuple):
    """One recording's force: the cores of its `Piece`s, joined, and the `Estimator`'s notes."""

    time_s: np.ndarray
    force_bw: np.ndarray
    marks: np.ndarray
    notes: str


def force_table(subject: str, recording: str, time_s: np.ndarray, force_bw: np.ndarray, **more: Cell) -> pl.DataFrame:
    """The `FORCE_COLUMNS` of one recording, and `more` columns of one value each. A schema puts them in order.

    Parameters
    ----------
    time_s : ndarray, shape (samples,)
    force_bw : ndarray, shape (samples, 2)
    """
    forces = {"time_s": time_s, "vgrf_l_bw": force_bw[:, LEFT], "vgrf_r_bw": force_bw[:, RIGHT]}
    constants = {"subject": subject, "recording": recording, **more}
    return pl.DataFrame(forces).with_columns(pl.lit(value).alias(name) for name, value in constants.items())


def _pieces(estimator: Estimator, entry: Entry) -> Iterator[Piece]:
    for block in read_blocks(entry):
        yield from estimator.push(block)
    yield from estimator.finish()


def _predict_one(model: Model, entry: Entry) -> Predicted:
    estimator = Estimator(model, entry)
    cores = [(p.time_s[p.core], p.force_bw[p.core], p.marks[p.core]) for p in _pieces(estimator, entry)]
    time_s, force_bw, marks = map(np.concatenate, zip(*cores))
    return Predicted(time_s, force_bw, marks, estimator.notes)


def predict(
    path: StudyLike,
    out: Path | str | None = None,
    *,
    model: ModelLike,
    options: ReadOptions | None = None,
    compute: Compute | None = None,
) -> Outcome:
    """Estimates both feet's vertical force at 100 Hz, in body weights.

    Parameters
    ----------
    path : path, Study or Recording
        A recording or a study.
    out : path, optional
        The folder for predictions.csv. Without it nothing is written.
    model : Model or path
        A force model, from `train`.
    options : ReadOptions, optional
        What the files do not say themselves, such as units.
    compute : Compute, optional
        Where the work runs.

    Returns
    -------
    Outcome
        Its `predictions` have a row for each sample. `marked` says where the force cannot be trusted, and why.

    Raises
    ------
    InputError
        If the model is damaged or of another job, or no recording can be used.
    """
    study, model = read_study(path, options), usable(model)
    run, tables, notes = Prediction(study, out, compute), [], []
    results = map_recordings(run.runner, _predict_one, model, study, run.ledger, "Predicting")
    for entry, result in zip(study.entries, results):
        if isinstance(result, Predicted):
            rows = force_table(entry.subject, entry.name, result.time_s, result.force_bw)
            tables.append(PREDICTIONS.conform(rows.with_columns(in_words(result.marks))))
            notes += [f"{entry.name}: {result.notes}"] if result.notes else []
    rows = pl.concat(tables)
    marked = rows["marked"].count() / rows.height
    return run.finish(rows, [f"{rows.height} samples by {model.name}; {marked:.0%} are marked as unsure", *notes])
