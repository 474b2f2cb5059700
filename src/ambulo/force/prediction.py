"""Applies a force model to recordings."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from ambulo.core.errors import UnusableError
from ambulo.core.intervals import gaps
from ambulo.core.recording import GAP_S, GRAVITY_M_S2
from ambulo.core.study import Entry, ReadOptions
from ambulo.core.tables import RECORDING, SUBJECT, Cell, Column, Schema
from ambulo.display.figure import Figure, colour
from ambulo.display.panels import Envelope, Panel, over_time
from ambulo.force import shipped
from ambulo.force.data import known_mass_kg
from ambulo.force.estimator import Estimator, Piece, usable
from ambulo.force.marks import MARKED, in_words
from ambulo.force.shipped_estimator import ShippedEstimator
from ambulo.force.steps import LEFT, RIGHT
from ambulo.io.read import read_blocks
from ambulo.io.studies import StudyLike, read_study
from ambulo.models.model import Model, ModelLike
from ambulo.run.runner import Compute
from ambulo.workflow.outcome import Outcome
from ambulo.workflow.per_recording import Prediction, by_recording, map_recordings

FORCE_COLUMNS = (
    SUBJECT,
    RECORDING,
    Column("time_s", float, "s", "On the recording's own clock, at 100 Hz."),
    Column("vgrf_l_bw", pl.Float32, "BW", "The estimated vertical force under the left foot."),
    Column("vgrf_r_bw", pl.Float32, "BW", "The estimated vertical force under the right foot."),
)
PREDICTIONS = Schema(
    "predictions",
    "a sample",
    (
        *FORCE_COLUMNS,
        MARKED,
        Column("vgrf_l_n", pl.Float32, "N", "The left force in newtons, where the person's mass is known."),
        Column("vgrf_r_n", pl.Float32, "N", "The right force in newtons, likewise."),
        Column("force_model", str, "", "The model that estimated force."),
    ),
)


class Predicted(NamedTuple):
    """One recording's force: the cores of its `Piece`s, joined, and the `Estimator`'s notes, model and mass."""

    time_s: np.ndarray
    force_bw: np.ndarray
    marks: np.ndarray
    notes: str
    model: str
    mass_kg: float | None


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


def _predict_one(model: Model | None, entry: Entry) -> Predicted:
    estimator, cores = model and Estimator(model, entry), list[tuple[np.ndarray, ...]]()

    def keep(pieces: Iterable[Piece]) -> None:
        cores.extend((own.time_s[own.core], own.force_bw[own.core], own.marks[own.core]) for own in pieces)

    for block in read_blocks(entry):
        if not estimator and (choice := shipped.choose(block)):
            estimator = ShippedEstimator(choice, entry)
        if estimator:
            keep(estimator.push(block))
    if not estimator:
        raise UnusableError(shipped.NO_SENSORS)
    keep(estimator.finish())
    time_s, force_bw, marks = map(np.concatenate, zip(*cores))
    return Predicted(time_s, force_bw, marks, estimator.notes, estimator.model.name, estimator.mass_kg)


def _figure(recording: str, rows: pl.DataFrame) -> Figure:
    time_s = rows["time_s"].to_numpy()
    drawn = Envelope(time_s, gaps(time_s, GAP_S), 3)
    left, right = rows["vgrf_l_bw"].to_numpy(), rows["vgrf_r_bw"].to_numpy()
    feet = [drawn.line("Left", left, colour(LEFT)), drawn.line("Right", right, colour(RIGHT))]
    marked = drawn.switch("Marked", rows["marked"].is_not_null().to_numpy(), colour(7))
    caption = f"Estimated. Where it is marked, it cannot be trusted: the column marked says why. {drawn.caption}"
    return over_time(recording, [Panel("Vertical force, body weights", feet, 280), marked], caption)


def predict(
    path: StudyLike,
    out: Path | str | None = None,
    *,
    model: ModelLike | None = None,
    options: ReadOptions | None = None,
    compute: Compute | None = None,
) -> Outcome:
    """Estimates both feet's vertical force at 100 Hz, in body weights and, where the mass is known, in newtons.

    Parameters
    ----------
    path : path, Study or Recording
        A recording or a study.
    out : path, optional
        The folder for predictions.csv. Without it nothing is written.
    model : Model or path, optional
        A force model, from `train`. By default, each recording gets the shipped model for its sensors, which may be
        turned any way, and only straight walking on level ground gets a force.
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
    study, model = read_study(path, options), None if model is None else usable(model)
    run, tables, notes = Prediction(study, out, compute), [], []
    results = map_recordings(run.runner, _predict_one, model, study, run.ledger, "Predicting")
    for entry, result in zip(study.entries, results):
        if isinstance(result, Predicted):
            rows = force_table(entry.subject, entry.name, result.time_s, result.force_bw, force_model=result.model)
            mass_kg = pl.lit(known_mass_kg(study, entry, result.mass_kg), pl.Float32)
            newtons = {f"vgrf_{side}_n": pl.col(f"vgrf_{side}_bw") * mass_kg * GRAVITY_M_S2 for side in "lr"}
            tables.append(PREDICTIONS.conform(rows.with_columns(in_words(result.marks), **newtons)))
            notes += [f"{entry.name}: {result.notes}"] if result.notes else []
    rows = pl.concat(tables)
    marked = rows["marked"].count() / rows.height
    names = ", ".join(rows["force_model"].unique(maintain_order=True))
    unsure = "are marked as unsure" if model else "have no force, and the column marked says why"
    headline = [f"{rows.height} samples by {names}; {marked:.0%} {unsure}", *(notes if model else ())]
    return run.finish(rows, headline, partial(by_recording, rows, _figure))
