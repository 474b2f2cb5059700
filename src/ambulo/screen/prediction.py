"""Applies a screening model to people."""

from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np
import polars as pl

from ambulo.core.study import Occasion, ReadOptions
from ambulo.io.file_errors import naming_file, unexpected_content
from ambulo.io.output import check_outputs
from ambulo.io.studies import StudyLike, read_study
from ambulo.models.model import Model, ModelLike, load_model
from ambulo.run.runner import Compute, Runner
from ambulo.screen.data import Cohort, load_cohort
from ambulo.screen.methods import METHODS, Scores
from ambulo.screen.sources import ENCODER_FILE, Source
from ambulo.workflow.loading import Ledger
from ambulo.workflow.outcome import Outcome


def module_of(model: Model) -> ModuleType:
    return import_module(METHODS.module_name(model.method))


def source_of(model: Model) -> Source:
    with naming_file(model.name), unexpected_content():
        tasks, threshold = model.parameters["tasks"], model.parameters["threshold"]
        if not (all(isinstance(task, str) for task in tasks) and 0 <= threshold <= 1):
            raise ValueError("tasks or threshold")
        legs, per_sensor = model.settings.get("legs", "unimts"), model.settings.get("per_sensor", False)
        encoder, mounting = model.files.get(ENCODER_FILE, b""), tuple(dict(model.parameters.get("axes", {})).items())
        return Source(model.parameters["source"], model.channels, legs, per_sensor, encoder, mounting=mounting)


def scores_of(model: Model, cohort: Cohort) -> Scores:
    with naming_file(model.name), unexpected_content():
        return module_of(model).predict(model, cohort)


def prediction_table(occasions: list[Occasion], p_pd: np.ndarray, threshold: float | np.ndarray) -> pl.DataFrame:
    return pl.DataFrame(occasions, schema=["subject", "visit", "condition"], orient="row").with_columns(
        p_pd=pl.Series(p_pd, dtype=pl.Float64, nan_to_null=True),
        predicted=pl.Series(np.select([p_pd >= threshold, p_pd < threshold], ["pd", "control"], "")).replace("", None),
    )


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
    """A research score for each person, visit and condition. It is empty where the model cannot be used."""
    study, model, folder = read_study(path, options), load_model(model, "screen"), Path(out) if out else None
    if folder:
        check_outputs(folder, ["predictions.csv"], study.files)
    runner, ledger = Runner(folder, compute), Ledger()
    cohort = load_cohort(study, source_of(model), model.parameters["tasks"], runner, ledger)
    scored = dict(zip(cohort.occasions, scores_of(model, cohort).p_pd))
    occasions = sorted({entry.occasion for entry in study.entries})
    table = prediction_table(
        occasions, np.array([scored.get(o, np.nan) for o in occasions]), model.parameters["threshold"]
    )
    headline = [f"{len(scored)} of {len(occasions)} scored by {model.name}. These are research scores, not diagnoses."]
    outcome = Outcome({"predictions": without_unused(table)}, {}, ledger.failures, ledger.skipped, headline)
    if folder:
        outcome.write(folder)
        runner.forget()
    return outcome
