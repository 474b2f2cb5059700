"""Applies a screening model to people."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from ambulo.core.study import Occasion, ReadOptions
from ambulo.core.tables import OCCASION, Column, Schema
from ambulo.io.file_errors import naming_file, unexpected_content
from ambulo.io.studies import StudyLike, read_study
from ambulo.models.model import Model, ModelLike, load_model
from ambulo.report.plots import drawn_from
from ambulo.run.runner import Compute
from ambulo.screen.data import load_inputs
from ambulo.screen.inputs import InputTable
from ambulo.screen.methods import METHODS, Scores
from ambulo.screen.parameters import Parameters
from ambulo.screen.prediction_report import DRIVERS, PAGE_FILE, drivers_table, prediction_page, scores_section
from ambulo.screen.sources import ENCODER_FILE, Source
from ambulo.workflow.outcome import Outcome
from ambulo.workflow.per_recording import Prediction

P_PD = Column("p_pd", float, "", "From 0 to 1, how much the movement resembles that of the model's PD group.")
PREDICTED = Column("predicted", str, "", "pd from the model's threshold on, and control below it.")
PREDICTIONS = Schema("predictions", "a person, visit and condition", (*OCCASION, P_PD, PREDICTED))


def source_of(model: Model) -> Source:
    """What a model takes from each recording. Raises InputError if its parameters are damaged."""
    parameters, encoder = Parameters.of(model), model.files.get(ENCODER_FILE, b"")
    legs, per_sensor = model.settings.get("legs", "unimts"), model.settings.get("per_sensor", False)
    source = Source(parameters.source, model.channels, legs, per_sensor, encoder)
    return replace(source, mounting=tuple(parameters.axes.items()), named=parameters.named)


def scores_of(model: Model, table: InputTable) -> Scores:
    """A model's scores, with damaged settings or weights reported as InputError."""
    with naming_file(model.name), unexpected_content():
        return METHODS.module(model.method).predict(model, table)


def prediction_table(occasions: list[Occasion], p_pd: np.ndarray, threshold: float | np.ndarray) -> pl.DataFrame:
    """A table of `PREDICTIONS`.

    Parameters
    ----------
    p_pd : ndarray, shape (occasions,)
        NaN where there is no score, which leaves both columns empty.
    threshold : float, or ndarray of shape (occasions,)
    """
    subject, visit, condition = map(list, zip(*occasions))
    predicted = pl.Series(np.select([p_pd >= threshold, p_pd < threshold], ["pd", "control"], "")).replace("", None)
    return PREDICTIONS.frame(subject=subject, visit=visit, condition=condition, p_pd=p_pd, predicted=predicted)


def without_unused(table: pl.DataFrame) -> pl.DataFrame:
    """Visit and condition appear only where the study has them."""
    return table.drop(name for name in ("visit", "condition") if (table[name] == "").all())


def predict(
    path: StudyLike,
    out: Path | str | None = None,
    *,
    model: ModelLike,
    options: ReadOptions | None = None,
    compute: Compute | None = None,
) -> Outcome:
    """Give each person, visit and condition a research score.

    Parameters
    ----------
    path : path or Study
        The recordings, with the tasks that the model was trained on. They need no groups.
    out : path, optional
        The folder for `predictions.csv`, `drivers.csv` and `screening.html`.
    model : path or Model
        From `train`.
    options : ReadOptions, optional
        How the files are read.
    compute : Compute, optional
        Where the work runs.

    Returns
    -------
    Outcome
        Its `predictions` have `p_pd` and `predicted`. Both are empty for someone with under half of the model's tasks
        and sensors, and `skipped` says why. The table `drivers` says what drove each score.

    Raises
    ------
    InputError
        If the model is damaged or of another job, or nobody can be scored.
    """
    study, model = read_study(path, options), load_model(model, "screen")
    run, parameters = Prediction(study, out, compute, [f"{DRIVERS.name}.csv", PAGE_FILE]), Parameters.of(model)
    table = load_inputs(study, source_of(model), parameters.tasks, run.runner, run.ledger)
    scores = scores_of(model, table)
    scored = dict(zip(table.occasions, scores.p_pd))
    occasions = sorted({entry.occasion for entry in study.entries})
    rows = prediction_table(occasions, np.array([scored.get(o, np.nan) for o in occasions]), parameters.threshold)
    headline = [f"{len(scored)} of {len(occasions)} scored by {model.name}. These are research scores, not diagnoses."]
    rows, drivers = without_unused(rows), without_unused(drivers_table(table.occasions, scores))
    section = scores_section(model, rows, drivers, scores)
    texts = {PAGE_FILE: prediction_page(model, section, run.ledger, study.simulated)} if out else {}
    return run.finish(rows, headline, drawn_from([section], study.simulated), {DRIVERS.name: drivers}, texts)
