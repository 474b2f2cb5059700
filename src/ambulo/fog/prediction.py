"""Applies a model to recordings."""

from pathlib import Path

import numpy as np
import polars as pl

from ambulo.errors import InputError, UnusableError
from ambulo.evaluation.loading import survey
from ambulo.evaluation.outcome import Outcome
from ambulo.evaluation.per_recording import predict_recordings
from ambulo.evaluation.runner import Compute, Result
from ambulo.fog.detector import Decisions, Detector
from ambulo.fog.sites import serving
from ambulo.io.read import read_blocks
from ambulo.io.studies import StudyLike, read_study
from ambulo.learning.model import Model, ModelLike
from ambulo.recording import sensor_of
from ambulo.study import Entry, ReadOptions


def decision_table(subject: str, recording: str, decided: np.ndarray, **constants: str | int) -> pl.DataFrame:
    """`decided` has the columns time_s, p_fog, p_prefog and cue."""
    numbers = pl.DataFrame(decided[:, :4], schema=["time_s", "p_fog", "p_prefog", "cue"], orient="row")
    more = {name: pl.lit(value) for name, value in constants.items()}
    ids = pl.lit(subject).alias("subject"), pl.lit(recording).alias("recording")
    return numbers.cast({"cue": pl.Int8}).select(*ids, pl.all(), **more)


def _predict_one(shared: tuple[Model, tuple[str, ...], float | None], entry: Entry) -> Result:
    model, channels, false_cues_per_h = shared
    detector = Detector(model, channels=channels, false_cues_per_h=false_cues_per_h)
    decisions = Decisions.joining(detector.decide(h) for block in read_blocks(entry) for h in detector.hops_in(block))
    detector.check_enough()
    return {"decided": np.column_stack(decisions[:4])}


def predict(
    path: StudyLike,
    out: Path | str | None = None,
    *,
    model: ModelLike | None = None,
    false_cues_per_h: float | None = None,
    options: ReadOptions | None = None,
    compute: Compute | None = None,
) -> Outcome:
    """Four causal decisions a second for every recording, as `predictions.csv`. By default a shipped model decides."""
    study = read_study(path, options)
    try:
        model, channels = serving(survey(study), model, options.site if options else None)
    except UnusableError as error:
        raise InputError(f"{study.path}: {error}.") from error
    Detector(model, false_cues_per_h=false_cues_per_h)  # A bad model or option is no fault of each recording.
    site = "+".join(dict.fromkeys(map(sensor_of, channels)))
    stamp = {"model": model.name, "site": site}
    return predict_recordings(
        study,
        out,
        compute,
        _predict_one,
        (model, channels, false_cues_per_h),
        lambda entry, result: decision_table(entry.subject, entry.name, result["decided"], **stamp),
        lambda rows: f"{rows.height} decisions by {stamp['model']} on {site}",
    )
