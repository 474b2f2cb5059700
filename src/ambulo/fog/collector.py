"""Measures freezing in one recording, block by block, with each sensor that a model can read."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from ambulo import stats
from ambulo.activity.record import Activity, SeriesActivity
from ambulo.core.errors import UnusableError
from ambulo.core.intervals import as_table, durations, inside, runs
from ambulo.core.recording import Recording
from ambulo.fog import daily, timeline
from ambulo.fog.data import STEP_S, TOO_SHORT
from ambulo.fog.decision_log import DecisionLog, rows_in
from ambulo.fog.detector import Detector
from ambulo.fog.episodes import EpisodeRules, find_episodes
from ambulo.fog.parameters import parameters_of
from ambulo.fog.sites import Sensor, Sensors
from ambulo.report.timeline import Layer
from ambulo.workflow.consecutive_files import SeriesBlock
from ambulo.workflow.job import NoValue

NOT_WORN = "the sensor was not worn"


class Times(NamedTuple):
    """What the endpoints of one file are pooled from."""

    measured_s: float
    frozen_s: float
    judged_s: float
    """Measured, and with a label."""
    labelled_s: float
    """Judged, and frozen by the label."""
    found_s: float
    """Judged, and in an episode."""
    episodes: int


class Reading(NamedTuple):
    """What one sensor says of one file, on that file's own clock."""

    site: str
    model: str
    times: Times
    unmeasured_s: float
    """In gaps, or with a faulty signal."""
    not_worn_s: float
    faults: list[str]
    episodes: pl.DataFrame
    """An interval table of those that start in this file, each at its full length."""
    frozen_spans_s: np.ndarray
    """Shape (spans, 2): the time frozen, cut at the file's ends."""
    layer: Layer
    hours: pl.DataFrame | None = None
    """Of a long recording. Where that lies in several files, the first has them all."""
    doubt: str = ""


@dataclass(frozen=True)
class NoReading(NoValue):
    """Why a sensor gave no value."""

    site: str
    model: str


class Readings(NamedTuple):
    """Those of one file's sensors, best first. At least one has a value."""

    sensors: list[Reading | NoReading]


class FogCollector:
    """Both a `Collector` and a `SeriesCollector`. The number of `recordings` sets a timeline's share of the page."""

    def __init__(self, sensors: Sensors, rules: EpisodeRules, recordings: int) -> None:
        self._sensors, self._rules, self._recordings = sensors, rules, recordings
        self._readers: list[_SensorReader] = []

    def add(self, block: Recording) -> None:
        """Take the next block of a recording that lies in one file."""
        self.add_part(SeriesBlock(0, 0.0, block))

    def add_part(self, part: SeriesBlock) -> None:
        """Take the next block. Raises UnusableError if no model can read any of its sensors."""
        if not self._readers:
            self._readers = [_SensorReader(s, self._rules, self._recordings) for s in self._sensors.worn_in(part.block)]
        for reader in self._readers:
            reader.add(part)

    def result(self, activity: Activity) -> Readings | NoReading:
        """That of the only file."""
        return self.results(SeriesActivity(activity, {0: activity}))[0]

    def results(self, activity: SeriesActivity) -> dict[int, Readings | NoReading]:
        """One for each file. Where no sensor has a value, the first stands for them, with all their reasons."""
        by_sensor, results = (
            [reader.readings(activity.whole) for reader in self._readers],
            dict[int, Readings | NoReading](),
        )
        for file in by_sensor[0]:
            readings = [own[file] for own in by_sensor]
            failed = [reading for reading in readings if isinstance(reading, NoReading)]
            reason = "; ".join(dict.fromkeys(reading.reason for reading in failed))
            results[file] = Readings(readings) if len(failed) < len(readings) else replace(failed[0], reason=reason)
        return results


@dataclass
class _File:
    start_s: float
    end_s: float
    shift_s: float
    decisions: int = 0
    faults: list[str] = field(default_factory=list)


class _Judged(NamedTuple):
    """Each has shape (decisions,). `label` is NaN where there is none."""

    time_s: np.ndarray
    fresh: np.ndarray
    counted: np.ndarray
    not_worn: np.ndarray
    frozen: np.ndarray
    label: np.ndarray
    chance: np.ndarray


class _SensorReader:
    def __init__(self, sensor: Sensor, rules: EpisodeRules, recordings: int) -> None:
        self._sensor, self._rules, self._recordings = sensor, rules, recordings
        self._detector = Detector(sensor.model, channels=sensor.channels)
        self._files: dict[int, _File] = {}
        self._log, self._refusal = DecisionLog(), ""

    def add(self, part: SeriesBlock) -> None:
        block = part.block
        if part.file not in self._files:
            self._files[part.file] = _File(block.time_s[0], block.time_s[-1], part.shift_s)
        file, label = self._files[part.file], block.channels.get("fog")
        file.end_s = block.time_s[-1]
        file.faults = [block.faults[name] for name in self._sensor.channels if name in block.faults]
        try:
            for hops in () if self._refusal else self._detector.hops_in(block):
                known = np.nan if label is None else label[np.searchsorted(block.time_s, hops.time_s)]
                self._log.add(self._detector.decide(hops), known)
                file.decisions += len(hops.time_s)
        except UnusableError as error:
            self._refusal = str(error)

    def readings(self, activity: Activity) -> dict[int, Reading | NoReading]:
        site, model = self._sensor.site, self._sensor.model
        try:
            if not self._refusal:
                self._detector.check_enough()
        except UnusableError as error:
            self._refusal = str(error)
        if self._refusal:
            return dict.fromkeys(self._files, NoReading(self._refusal, site, model.name))
        made, label = self._log.hand_over()
        # Taking the sensor off breaks the signal, as a gap does.
        not_worn = inside(rows_in(made.time_s, activity.off_body_s(self._sensor.channels)), len(label))
        made.fresh[1:] |= not_worn[1:] != not_worn[:-1]
        stretches, episodes, chance = find_episodes(made, parameters_of(model), self._rules)
        episodes, chance[not_worn] = episodes[~not_worn[episodes[:, 0]]], 0
        counted, hours, doubt = inside(stretches, len(label)) & ~not_worn, None, ""
        if counted.sum() * STEP_S > daily.LONG_S:
            episodes, doubt = daily.near_walking(made.time_s, episodes, activity)
            hours = daily.by_hour(made.time_s, counted, episodes, activity)
        whole = _Judged(made.time_s, made.fresh, counted, not_worn, inside(episodes, len(label)), label, chance)
        readings, first = dict[int, Reading | NoReading](), 0
        for number, file in self._files.items():
            rows = slice(first, first + file.decisions)
            if counted[rows].any():
                # An episode that runs on into the next file is listed once, with the file in which it starts.
                own = episodes[slice(*np.searchsorted(episodes[:, 0], [rows.start, rows.stop]))]
                listed = as_table(
                    timeline.spans_s(made.time_s, own) - file.shift_s,
                    duration_s=durations(own) * STEP_S,
                    mean_p_fog=np.array([stats.mean(chance[start:end]) for start, end in own]),
                )
                reading = self._reading(file, _Judged(*(column[rows] for column in whole)), listed)
                readings[number], hours = reading._replace(hours=hours, doubt=doubt), None
            else:
                reason = NOT_WORN if not_worn[rows].any() else "; ".join(file.faults) or TOO_SHORT
                readings[number] = NoReading(reason, site, model.name)
            first = rows.stop
        return readings

    def _reading(self, file: _File, own: _Judged, episodes: pl.DataFrame) -> Reading:
        time_s, fresh = own.time_s - file.shift_s if file.shift_s else own.time_s, np.r_[True, own.fresh[1:]]
        start_s, end_s = file.start_s - file.shift_s, file.end_s - file.shift_s
        judged = own.counted & np.isfinite(own.label)
        frozen_spans_s = timeline.spans_s(time_s, _unbroken_runs(own.frozen, fresh))
        measured_spans_s = timeline.spans_s(time_s, _unbroken_runs(own.counted, fresh))
        between_s = np.r_[start_s, measured_spans_s.ravel(), end_s].reshape(-1, 2)
        drawn = timeline.Drawn(
            frozen=frozen_spans_s,
            unmeasured=between_s[durations(between_s) > STEP_S + 0.05],
            labelled=timeline.spans_s(time_s, runs(own.label == 1)),
            unlabelled=timeline.spans_s(time_s, runs(np.isnan(own.label) & judged.any())),
        )
        threshold = parameters_of(self._sensor.model)["episode_threshold"]
        chance = timeline.chance_curve(time_s, own.chance, threshold, self._recordings)
        layer = timeline.layer(self._sensor.site, drawn, chance)
        times = Times(
            measured_s=_seconds(own.counted),
            frozen_s=_seconds(own.frozen),
            judged_s=_seconds(judged),
            labelled_s=_seconds(judged & (own.label == 1)),
            found_s=_seconds(judged & own.frozen),
            episodes=episodes.height,
        )
        site, model, not_worn_s = self._sensor.site, self._sensor.model.name, _seconds(own.not_worn)
        unmeasured_s = max(end_s - start_s - times.measured_s - not_worn_s, 0)
        spans_s = np.maximum(frozen_spans_s, start_s)
        return Reading(site, model, times, unmeasured_s, not_worn_s, file.faults, episodes, spans_s, layer)


def _seconds(flags: np.ndarray) -> float:
    return float(flags.sum() * STEP_S)


def _unbroken_runs(flags: np.ndarray, fresh: np.ndarray) -> np.ndarray:
    """The runs of flagged decisions, cut wherever the signal was broken."""
    cuts = np.flatnonzero(fresh[1:] & flags[1:] & flags[:-1]) + 1
    return np.sort(np.r_[runs(flags).ravel(), cuts, cuts]).reshape(-1, 2)
