"""The freezing part of `analyze`: episodes and endpoints."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from ambulo.core.errors import UnusableError
from ambulo.core.study import Entry, Study
from ambulo.core.tables import Row
from ambulo.fog import analysis_report, daily, elan, endpoints
from ambulo.fog.chances import chances_by
from ambulo.fog.collector import FogCollector, NoReading, Plan, Reading, Readings
from ambulo.fog.episodes import EpisodeRules
from ambulo.fog.readings import Choice, choose, remarks, second_opinion
from ambulo.fog.sites import Sensors, either_side
from ambulo.models.roster import Roster
from ambulo.workflow.job import Findings, Job, Measured, NoValue, Request, reason_among, training_caution, with_value
from ambulo.workflow.summaries import by_occasion

_SCHEMAS = (endpoints.EPISODES, daily.HOURS)


def prepare(request: Request) -> Job[Readings] | NoValue:
    """The job, with the given model or else the shipped ones. It is skipped if those do not serve the asked site."""
    try:
        sensors = Sensors.of(request.model, request.options.site)
        if not sensors.shipped:
            chances_by(sensors.choices[0])  # A bad model is no fault of each recording.
    except UnusableError as error:
        return NoValue(str(error))
    return _FogJob(Plan(sensors, request.settings(EpisodeRules), len(request.study.entries), request.calibrate))


def output_files(study: Study) -> list[str]:
    """The tables, and a file for ELAN for each recording."""
    return [*(f"{schema.name}.csv" for schema in _SCHEMAS), *elan.file_names(study)]


@dataclass(frozen=True)
class _FogJob:
    plan: Plan
    collects = Readings

    def collector(self, entry: Entry) -> FogCollector:
        return FogCollector(self.plan, entry.name)

    def series_collector(self, entries: Sequence[Entry]) -> FogCollector:
        return self.collector(entries[0])

    def conclude(self, study: Study, results: Sequence[Readings | NoValue], roster: Roster) -> Findings:
        choices = self._choices(study, results)
        readings = [choice.reading if isinstance(choice, Choice) else choice for choice in choices]
        used: list[Reading] = with_value(readings)
        names = {reading.model for reading in used}
        models = list({s.model.name: s.model for s in self.plan.sensors.choices if s.model.name in names}.values())
        caution = next(filter(None, (training_caution(study, roster, model) for model in models)), None)
        count, minutes = sum(own.times.episodes for own in used), sum(own.times.measured_s for own in used) / 60
        stamp = _stamp(used)
        return Findings(
            title="Freezing",
            headline=f"fog: {count} episodes in {minutes:.1f} min, by {stamp['fog_model']} on {stamp['fog_site']}",
            recordings=[_measured(choice) if isinstance(choice, Choice) else choice for choice in choices],
            columns=endpoints.COLUMNS,
            sections=partial(analysis_report.sections, models, self.plan.rules, caution),
            layers=[own.judgement.layer if isinstance(own, Reading) else None for own in readings],
            describe=lambda numbers: self._describe([choices[number] for number in numbers]),
            compared=endpoints.COMPARED,
            schemas=_SCHEMAS,
            texts=elan.files(study, readings),
        )

    def _choices(self, study: Study, results: Sequence[Readings | NoValue]) -> list[Choice | NoValue]:
        order, choices = [sensor.site for sensor in self.plan.sensors.choices], dict[int, Choice | NoValue]()
        for numbers in by_occasion(study).values():
            choices |= zip(numbers, choose([results[number] for number in numbers], order, self.plan.sensors.asked))
        return [choices[number] for number in range(len(results))]

    def _describe(self, choices: Sequence[Choice | NoValue]) -> Row:
        if len(choices) > 1:
            choices = [NoValue(own.apart) if isinstance(own, Choice) and own.apart else own for own in choices]
        counted: list[Choice] = with_value(choices)
        second, tried = second_opinion(counted), [own for own in choices if isinstance(own, NoReading)]
        return {
            **_stamp([own.reading for own in counted] if counted else tried),
            "min_episode_s": self.plan.rules.min_episode_s,
            "merge_gap_s": self.plan.rules.merge_gap_s,
            "fog_note": "; ".join(filter(None, [reason_among(choices), *remarks(counted, second)])) or None,
            "fog_other_site": second.site if second else None,
            "fog_other_percent_time_frozen": second.percent if second else None,
        }


def _measured(choice: Choice) -> Measured:
    reading = choice.reading
    stamp = [
        pl.Series(name, [value] * reading.judgement.episodes.height, pl.String)
        for name, value in _stamp([reading]).items()
    ]
    tables = {
        endpoints.TIMES: pl.DataFrame([reading.times], endpoints.TIMES_TYPES, orient="row"),
        endpoints.EPISODES.name: reading.judgement.episodes.hstack(stamp),
    }
    if reading.judgement.hours is not None:
        tables[daily.HOURS.name] = reading.judgement.hours
    return Measured(tables, f"{either_side(reading.site)} ({reading.model})", choice.apart)


def _stamp(readings: Sequence[Reading | NoReading]) -> Row:
    models, sites = {reading.model for reading in readings}, {reading.site for reading in readings}
    return {"fog_model": ", ".join(sorted(models)) or None, "fog_site": ", ".join(sorted(sites)) or None}
