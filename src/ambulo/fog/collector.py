"""Measures freezing in one recording, block by block, with each sensor that a model can read."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ambulo.activity.record import Activity, SeriesActivity
from ambulo.core.errors import UnusableError
from ambulo.core.intervals import bounds, inside
from ambulo.core.recording import Recording, sensor_of
from ambulo.fog.attempts import attempts_s
from ambulo.fog.chances import Chances, chances_by
from ambulo.fog.column_log import ColumnLog
from ambulo.fog.data import STEP_S, TOO_SHORT
from ambulo.fog.episodes import EpisodeRules, long_stretches
from ambulo.fog.judging import File, Judge, Judgement, Times, rows_of
from ambulo.fog.measuring.familiarity import Assessment, assess
from ambulo.fog.measuring.placement import PlacementCheck
from ambulo.fog.measuring.worth_rating import Profile, profile_of
from ambulo.fog.observation import Observation
from ambulo.fog.rejudging import Kept
from ambulo.fog.review_signal import Closeup, WaveformLog
from ambulo.fog.sites import Sensor, Sensors
from ambulo.fog.steps import Steps, rows_in
from ambulo.run.memory import LONG_S, release_freed_memory
from ambulo.workflow.consecutive_files import SeriesBlock
from ambulo.workflow.job import NoValue

NOT_WORN = "the sensor was not worn"


class Reading(NamedTuple):
    """What one sensor says of one file."""

    site: str
    model: str
    judgement: Judgement
    faults: list[str]
    place_shown: bool
    """Whether the person stepped enough for a sensor on another part of the body to have shown."""
    first_file: str
    """The name of the first of the files in which its recording lies."""
    assessment: Assessment | None = None
    profile: Profile | None = None
    """These two are for its interval, and for choosing what to rate. Just a measuring model gives them."""
    kept: Kept | None = None
    """Only for calibration."""
    closeup: Closeup | None = None
    """Its signal, for a rater."""

    @property
    def times(self) -> Times:
        """Those of its judgement."""
        return self.judgement.times


@dataclass(frozen=True)
class NoReading(NoValue):
    """Why a sensor gave no value."""

    site: str
    model: str
    misplaced: bool = False
    """Whether the reason is that it moves like another part of the body."""
    of: tuple["NoReading", ...] = ()
    """The sensors that it stands for, if it is a whole file's result."""


class Readings(NamedTuple):
    """Those of one file's sensors, best first. At least one has a value."""

    sensors: list[Reading | NoReading]


def of_sensors(readings: list[Reading | NoReading]) -> Readings | NoReading:
    """One file's result. Where no sensor has a value, the first stands for them, with all their reasons."""
    failed = [reading for reading in readings if isinstance(reading, NoReading)]
    if len(failed) < len(readings):
        return Readings(readings)
    return replace(failed[0], reason="; ".join(dict.fromkeys(reading.reason for reading in failed)), of=tuple(failed))


class Plan(NamedTuple):
    """How every recording of a study is measured."""

    sensors: Sensors
    rules: EpisodeRules
    recordings: int
    """How many share the page."""
    calibrate: bool


class FogCollector:
    """Both a `Collector` and a `SeriesCollector`, for the recording whose first file has this `name`."""

    def __init__(self, plan: Plan, name: str) -> None:
        self._plan, self._name = plan, name
        self._readers: list[_SensorReader] = []

    def add(self, block: Recording) -> None:
        """Take the next block of a recording that lies in one file."""
        self.add_part(SeriesBlock(0, 0.0, block))

    def add_part(self, part: SeriesBlock) -> None:
        """Take the next block. Raises UnusableError if no model can read any of its sensors."""
        if not self._readers:
            worn = self._plan.sensors.worn_in(part.block)
            self._readers = [_SensorReader(sensor, part.block, self._plan, self._name) for sensor in worn]
        for reader in self._readers:
            reader.add(part)

    def result(self, activity: Activity) -> Readings | NoReading:
        """That of the only file."""
        return self.results(SeriesActivity(activity, {0: activity}))[0]

    def results(self, activity: SeriesActivity) -> dict[int, Readings | NoReading]:
        """One for each file."""
        by_sensor = [reader.readings(activity) for reader in self._readers]
        return {file: of_sensors([own[file] for own in by_sensor]) for file in by_sensor[0]}


class _SensorReader:
    def __init__(self, sensor: Sensor, first: Recording, plan: Plan, name: str) -> None:
        self._sensor, self._plan, self._name = sensor, plan, name
        self._source = chances_by(sensor, first.sites)
        self._places = [PlacementCheck(site) for site in dict.fromkeys(map(sensor_of, self._source.channels))]
        self._files: dict[int, File] = {}
        self._waveform = WaveformLog(self._source.channels[0])
        self._log, self._refusal = ColumnLog(time_s=np.float64, fresh=np.bool_, label=np.float16), ""

    def add(self, part: SeriesBlock) -> None:
        block = part.block
        if part.file not in self._files:
            self._files[part.file] = File(block.time_s[0], block.time_s[-1], part.shift_s)
        file, label = self._files[part.file], block.channels.get("fog")
        file.end_s = block.time_s[-1]
        file.faults = [block.faults[name] for name in self._source.channels if name in block.faults]
        self._waveform.add(block, part.file, part.shift_s)
        for place in self._places:
            place.add(block)
        try:
            for hops in () if self._refusal else self._source.add(block):
                time_s, fresh = hops.time_s, np.zeros(len(hops.time_s), bool)
                known = np.full(len(time_s), np.nan) if label is None else label[np.searchsorted(block.time_s, time_s)]
                fresh[0] = hops.fresh
                self._log.add(time_s=time_s, fresh=fresh, label=known)
                file.steps += len(time_s)
        except UnusableError as error:
            self._refusal = str(error)

    def readings(self, activity: SeriesActivity) -> dict[int, Reading | NoReading]:
        site, model = self._sensor.site, self._sensor.model.name
        wrong_place = "; ".join(filter(None, (place.wrong_place() for place in self._places)))
        if refusal := self._refusal or wrong_place:
            return dict.fromkeys(self._files, NoReading(refusal, site, model, misplaced=not self._refusal))
        try:
            return self._readings(activity)
        except UnusableError as error:
            return dict.fromkeys(self._files, NoReading(str(error), site, model))

    def _readings(self, activity: SeriesActivity) -> dict[int, Reading | NoReading]:
        site, model, whole, files = self._sensor.site, self._sensor.model, activity.whole, list(self._files.values())
        steps = self._steps(whole)
        chances = self._source.result(steps, whole)
        if len(steps.time_s) * STEP_S > LONG_S:
            release_freed_memory()
        judge = Judge(site, self._plan.rules, self._plan.recordings, whole.origin_s, "walking" not in whole.lacking)
        judgements = judge.judge(files, steps, chances.chance, chances.threshold)
        wanted = {number: own.doubts.tiles for number, own in zip(self._files, judgements) if own and own.doubts}
        closeups, readings = self._waveform.closeups(wanted, activity.files), dict[int, Reading | NoReading]()
        for number, file, rows, judgement in zip(self._files, files, rows_of(files), judgements):
            own = steps.cut(rows)
            if judgement is None:
                reason = NOT_WORN if own.not_worn.any() else "; ".join(file.faults) or TOO_SHORT
                readings[number] = NoReading(reason, site, model.name)
                continue
            reading = Reading(site, model.name, judgement, file.faults, self._places[0].judged, self._name)
            readings[number] = reading = reading._replace(closeup=closeups[number])
            if seen := _observation(chances, own, file, judgement.times):
                readings[number] = reading._replace(
                    assessment=assess(seen.features, seen.chance, device=self._places[0].device()),
                    profile=profile_of(seen.features, seen.chance, seen.threshold),
                    kept=Kept(seen, number, judge, file, own) if self._plan.calibrate else None,
                )
        return readings

    def _steps(self, activity: Activity) -> Steps:
        time_s, fresh, label = map(self._log.take, ("time_s", "fresh", "label"))
        not_worn = inside(rows_in(time_s, activity.off_body_s(self._source.channels)), len(time_s))
        fresh[1:] |= not_worn[1:] != not_worn[:-1]  # Taking the sensor off breaks the signal, as a gap does.
        counted = inside(long_stretches(fresh), len(time_s)) & ~not_worn
        active = inside(rows_in(time_s, attempts_s(activity)), len(time_s))
        in_bout = inside(rows_in(time_s, bounds(activity.bouts)), len(time_s))
        return Steps(time_s, fresh, counted, not_worn, label, active, in_bout)


def _observation(chances: Chances, own: Steps, file: File, times: Times) -> Observation | None:
    """One file's share of what a measuring model read and gave."""
    if chances.ticks is None:
        return None
    features, chance = chances.ticks
    rows = slice(*np.searchsorted(features.time_s, [own.time_s[0] - STEP_S / 2, own.time_s[-1] + STEP_S / 2]))
    features = features.take(rows)
    label = own.label[np.minimum(np.searchsorted(own.time_s, features.time_s - STEP_S / 2), len(own.label) - 1)]
    if file.shift_s:
        features = replace(features, time_s=features.time_s - file.shift_s)
    return Observation(
        features, chance[rows], label.astype(np.float32), chances.threshold, times.measured_s, times.frozen_s
    )
