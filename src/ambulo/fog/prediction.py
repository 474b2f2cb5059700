"""Applies a model to recordings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

from ambulo.core.errors import InputError, UnusableError
from ambulo.core.study import Entry, ReadOptions
from ambulo.core.tables import RECORDING, SUBJECT, Column, Schema
from ambulo.display.figure import Figure
from ambulo.fog.decisions_figure import decisions_figure
from ambulo.fog.detector import Decisions, Detector
from ambulo.fog.sites import Sensor, Sensors, measured_samples, most_complete
from ambulo.io.studies import StudyLike, read_study
from ambulo.models.model import ModelLike
from ambulo.run.runner import Compute
from ambulo.workflow.consecutive_files import Span, as_wholes, series_blocks
from ambulo.workflow.outcome import ORIGIN, Outcome
from ambulo.workflow.per_recording import Failed, Prediction, by_recording, map_recordings

DECISION_COLUMNS = (
    Column("time_s", float, "s", "The time of the last sample that the decision used, on its file's clock."),
    Column("p_fog", float, "", "The chance that the person is frozen."),
    Column("p_prefog", float, "", "The chance that the person is not frozen, and that a freeze starts within 5 s."),
    Column("cue", pl.Int8, "", "1 while a device would cue, and else 0."),
)
MODEL = Column("model", str, "", "The model that decided.")
SITE = Column("site", str, "", "Where the sensor that it read was worn.")
PREDICTIONS = Schema("predictions", "a decision", (SUBJECT, RECORDING, *DECISION_COLUMNS, MODEL, SITE))
CLASS = Column("predicted_class", pl.Int8, "", "Of the 1 s window that ends here: 0 normal, 1 pre-freeze, 2 freeze.")
HELD_OUT = Schema("predictions", "a tested decision", (SUBJECT, RECORDING, *DECISION_COLUMNS, *ORIGIN, CLASS))
"""What `evaluate` writes."""


@dataclass(frozen=True)
class _Predictor:
    sensors: Sensors
    false_cues_per_h: float | None
    max_cue_s: float | None

    def detector(self, sensor: Sensor) -> Detector:
        return Detector(
            sensor.model, channels=sensor.channels, false_cues_per_h=self.false_cues_per_h, max_cue_s=self.max_cue_s
        )


class _Predicted(NamedTuple):
    """What one file gave."""

    decisions: Decisions
    model: str
    site: str
    span: Span | None
    why_unusable: str

    def table(self, entry: Entry) -> pl.DataFrame:
        made, names = self.decisions, {"subject": entry.subject, "recording": entry.name}
        numbers = {"time_s": made.time_s, "p_fog": made.p_fog, "p_prefog": made.p_prefog, "cue": made.cue}
        return PREDICTIONS.frame(**names, **numbers, model=self.model, site=self.site)


def _predict_series(predictor: _Predictor, entries: Sequence[Entry], site: str | None = None) -> list[_Predicted]:
    """The decisions of each file of one recording.

    The sensor that is best in the first block decides. If another proves more complete, that one starts over.
    """
    detector, span, samples = None, None, Counter[str]()
    parts: list[list[Decisions]] = [[] for _ in entries]
    for file, shift_s, block, _ in series_blocks(entries):
        worn = {sensor.site: sensor for sensor in predictor.sensors.worn_in(block)}
        samples.update({name: measured_samples(block, sensor.channels) for name, sensor in worn.items()})
        site = site or most_complete(samples, predictor.sensors.asked)
        detector, span = detector or predictor.detector(worn[site]), Span.extended(span, block)
        made = Decisions.joining(map(detector.decide, detector.hops_in(block)))
        parts[file].append(made._replace(time_s=made.time_s - shift_s))
    if (best := most_complete(samples, predictor.sensors.asked)) != site:
        return _predict_series(predictor, entries, best)
    assert detector
    why_unusable = ""
    try:
        detector.check_enough()
    except UnusableError as error:
        why_unusable = str(error)
    return [_Predicted(Decisions.joining(own), detector.model.name, best, span, why_unusable) for own in parts]


def _predict_one(predictor: _Predictor, entry: Entry) -> _Predicted:
    return _predict_series(predictor, [entry])[0]


def _figure(recording: str, rows: pl.DataFrame) -> Figure:
    return decisions_figure(recording, *(rows[column.name].to_numpy() for column in DECISION_COLUMNS))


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
    """Four decisions a second for every recording, as a `Stream` would have given them.

    No decision uses a later sample. But where one axis sticks, the file is left out from that moment, and a stream
    decides on until it notices.

    Parameters
    ----------
    path : Path, str, Study, Entry or Recording
        A file or a study. Files that continue one another are decided on as one recording.
    out : Path or str, optional
        A folder for `predictions.csv`. A run that was stopped resumes there.
    model : Model, Path or str, optional
        By default each recording gets the shipped model for its best sensor.
    false_cues_per_h : float, optional
        Take the threshold that gave at most this many false cues on the training people, in place of the model's own.
    max_cue_s : float, optional
        The longest cue. By default 30 s, or that of an exported model.
    options : ReadOptions, optional
        Units, sites and column names, where the files do not show them. Its `site` also chooses the sensor.
    compute : Compute, optional
        Where the work runs.

    Returns
    -------
    Outcome
        With the table `predictions`, whose columns `PREDICTIONS` defines, and the recordings that gave none.

    Raises
    ------
    InputError
        If the model or an option is wrong, or no recording can be used.
    """
    study = read_study(path, options)
    try:
        predictor = _Predictor(Sensors.of(model, options.site if options else None), false_cues_per_h, max_cue_s)
    except UnusableError as error:
        raise InputError(f"{study.path}: {error}.") from error
    predictor.detector(predictor.sensors.choices[0])  # A bad model or option is no fault of each recording.
    run = Prediction(study, out, compute)
    results = map_recordings(run.runner, _predict_one, predictor, study, run.ledger, "Predicting")
    spans = [None if isinstance(result, Failed) else result.span for result in results]
    wholes, tables = as_wholes(run.runner, _predict_series, predictor, study, spans), []
    for number, entry in enumerate(study.entries):
        result = wholes.get(number, results[number])
        if isinstance(result, Failed):
            continue
        if result.why_unusable:
            run.ledger.note(entry.name, result.why_unusable, was_read=True)
        else:
            tables.append(result.table(entry))
    if not tables:
        run.runner.forget()
        raise run.ledger.nothing_usable(study)
    rows = pl.concat(tables)
    models, sites = (", ".join(rows[column].unique().sort()) for column in ("model", "site"))
    return run.finish(rows, [f"{rows.height} decisions by {models} on {sites}"], partial(by_recording, rows, _figure))
