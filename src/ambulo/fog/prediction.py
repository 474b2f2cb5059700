"""Applies a model to recordings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from ambulo.core.errors import InputError, UnusableError
from ambulo.core.study import Entry, ReadOptions
from ambulo.fog.detector import Decisions, Detector
from ambulo.fog.sites import Sensor, Sensors, measured_samples, most_complete
from ambulo.io.output import check_outputs
from ambulo.io.studies import StudyLike, read_study
from ambulo.models.model import ModelLike
from ambulo.run.runner import Compute, Result, Runner
from ambulo.workflow.consecutive_files import Span, as_wholes, series_blocks
from ambulo.workflow.loading import Ledger
from ambulo.workflow.outcome import Outcome
from ambulo.workflow.per_recording import map_recordings


def decision_table(subject: str, recording: str, decided: np.ndarray, **constants: str | int) -> pl.DataFrame:
    """`decided` has the columns time_s, p_fog, p_prefog and cue."""
    numbers = pl.DataFrame(decided[:, :4], schema=["time_s", "p_fog", "p_prefog", "cue"], orient="row")
    more = {name: pl.lit(value) for name, value in constants.items()}
    ids = pl.lit(subject).alias("subject"), pl.lit(recording).alias("recording")
    return numbers.cast({"cue": pl.Int8}).select(*ids, pl.all(), **more)


@dataclass(frozen=True)
class _Predictor:
    sensors: Sensors
    false_cues_per_h: float | None
    max_cue_s: float | None

    def detector(self, sensor: Sensor) -> Detector:
        return Detector(
            sensor.model, channels=sensor.channels, false_cues_per_h=self.false_cues_per_h, max_cue_s=self.max_cue_s
        )


def _predict_series(predictor: _Predictor, entries: Sequence[Entry], site: str | None = None) -> list[Result]:
    """The decisions of each file of one recording.

    The sensor that is best in the first block decides. If another proves more complete, that one starts over.
    """
    detector, span, samples = None, None, Counter[str]()
    parts = [[np.empty((0, 4))] for _ in entries]
    for file, shift_s, block, _ in series_blocks(entries):
        worn = {sensor.site: sensor for sensor in predictor.sensors.worn_in(block)}
        samples.update({name: measured_samples(block, sensor.channels) for name, sensor in worn.items()})
        site = site or most_complete(samples, predictor.sensors.asked)
        detector, span = detector or predictor.detector(worn[site]), Span.extended(span, block)
        made = Decisions.joining(map(detector.decide, detector.hops_in(block)))
        parts[file].append(np.column_stack([made.time_s - shift_s, made.p_fog, made.p_prefog, made.cue]))
    if (best := most_complete(samples, predictor.sensors.asked)) != site:
        return _predict_series(predictor, entries, best)
    assert detector
    verdict: Result = {"model": detector.model.name, "site": site, "span": span}
    try:
        detector.check_enough()
    except UnusableError as error:
        verdict["reason"] = str(error)
    return [verdict | {"decided": np.concatenate(own)} for own in parts]


def _predict_one(predictor: _Predictor, entry: Entry) -> Result:
    return _predict_series(predictor, [entry])[0]


def predict(
    path: StudyLike,
    out: Path | str | None = None,
    *,
    model: ModelLike | None = None,
    false_cues_per_h: float | None = None,
    max_cue_s: float | None = None,
    options: ReadOptions | None = None,
    compute: Compute | None = None,
) -> Outcome:
    """Four causal decisions a second for every recording, as `predictions.csv`. By default a shipped model decides."""
    study, folder = read_study(path, options), Path(out) if out else None
    try:
        predictor = _Predictor(Sensors.of(model, options.site if options else None), false_cues_per_h, max_cue_s)
    except UnusableError as error:
        raise InputError(f"{study.path}: {error}.") from error
    predictor.detector(predictor.sensors.choices[0])  # A bad model or option is no fault of each recording.
    if folder:
        check_outputs(folder, ["predictions.csv"], study.files)
    runner, ledger = Runner(folder, compute), Ledger()
    results = map_recordings(runner, _predict_one, predictor, study, ledger, "Predicting")
    spans = [Span(*result["span"]) if "span" in result else None for result in results]
    wholes, tables = as_wholes(runner, _predict_series, predictor, study, spans), []
    for number, entry in enumerate(study.entries):
        result = wholes.get(number, results[number])
        if "reason" in result:
            ledger.note(entry.name, result["reason"], was_read=True)
        elif "error" not in result:
            stamp = {"model": result["model"], "site": result["site"]}
            tables.append(decision_table(entry.subject, entry.name, result["decided"], **stamp))
    if not tables:
        runner.forget()
        raise ledger.nothing_usable(study)
    rows = pl.concat(tables)
    models, sites = (", ".join(rows[column].unique().sort()) for column in ("model", "site"))
    headline = [f"{rows.height} decisions by {models} on {sites}"]
    outcome = Outcome({"predictions": rows}, {}, ledger.failures, ledger.skipped, headline)
    if folder:
        outcome.write(folder)
        runner.forget()
    return outcome
