"""The gait part of `analyze`. The activity layer has done the finding; this job tabulates and pools it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from ambulo.activity.record import NOT_WORN, TOO_LITTLE_JUDGED, Activity, SeriesActivity, too_little_judged
from ambulo.core.errors import InputError
from ambulo.core.intervals import total_duration
from ambulo.core.recording import SITES, Recording
from ambulo.core.study import Entry, Study
from ambulo.core.tables import Row
from ambulo.gait import endpoints, plain_words, report
from ambulo.gait.days import DAYS, NO_DAYS, days_of
from ambulo.gait.hours import HOURS, by_hour
from ambulo.gait.tables import tables_of
from ambulo.models.roster import Roster
from ambulo.workflow.consecutive_files import SeriesBlock
from ambulo.workflow.job import Findings, Job, Measured, NoValue, Request, reason_among, with_value
from ambulo.workflow.person.declared import ForPerson
from ambulo.workflow.summaries import by_occasion

STEP_SENSORS = ("foot", "ankle", "shank", "lower_back", "sternum", "thigh")
"""Those that time steps, the best first."""


def prepare(request: Request) -> Job[Activity]:
    """The job, which needs no model and is never skipped."""
    if request.model:
        raise InputError(f"{request.model.name}: gait takes no model.")
    return _GaitJob()


def for_person(runs: bool) -> ForPerson:
    """Its part of each person's page."""
    return plain_words.FOR_PERSON


def output_files(study: Study) -> list[str]:
    """The tables."""
    return [f"{schema.name}.csv" for schema in endpoints.SCHEMAS]


class _Collector:
    """It needs none of the blocks: the activity is all."""

    def add(self, block: Recording) -> None:
        pass

    def add_part(self, part: SeriesBlock) -> None:
        pass

    def result(self, activity: Activity) -> Activity | NoValue:
        if "activity" in activity.lacking:
            return NoValue(activity.lacking["activity"])
        return NoValue("no sensor was worn") if (activity.timeline["activity"] == NOT_WORN).all() else activity

    def results(self, activity: SeriesActivity) -> Mapping[int, Activity | NoValue]:
        return {file: self.result(own) for file, own in activity.files.items()}


@dataclass(frozen=True)
class _GaitJob:
    collects = Activity

    def collector(self, entry: Entry) -> _Collector:
        return _Collector()

    def series_collector(self, entries: Sequence[Entry]) -> _Collector:
        return _Collector()

    def conclude(self, study: Study, results: Sequence[Activity | NoValue], roster: Roster) -> Findings:
        found = {number: own for number, own in enumerate(results) if isinstance(own, Activity)}
        days = {
            number: table
            for numbers in by_occasion(study).values()
            for number, table in days_of({number: found[number] for number in numbers if number in found}).items()
        }
        recordings = [
            Measured(tables_of(own) | _of_long(own, days.get(number)), _measured_by(own))
            if isinstance(own, Activity)
            else own
            for number, own in enumerate(results)
        ]
        return Findings(
            title="Gait",
            headline=_headline(list(found.values())),
            recordings=recordings,
            columns=endpoints.COLUMNS,
            sections=partial(report.sections, endpoints.COLUMNS),
            describe=lambda numbers: _describe([results[number] for number in numbers]),
            compared=endpoints.COMPARED,
            schemas=[schema for schema in endpoints.SCHEMAS if days or schema is not DAYS],
            layers=[report.layer(own.timeline, own.tremor) if isinstance(own, Activity) else None for own in results],
        )


def _of_long(activity: Activity, days: pl.DataFrame | None) -> dict[str, pl.DataFrame]:
    return {DAYS.name: NO_DAYS} if days is None else {DAYS.name: days, HOURS: by_hour(activity)}


def _measured_by(activity: Activity) -> str:
    """What a measure's error depends on, so that no change of sensors passes for an effect."""
    segments = {site.removesuffix("_l").removesuffix("_r") for site in activity.sites}
    used = [*[segment for segment in STEP_SENSORS if segment in segments][:1], *segments & {"wrist"}]
    return " and ".join(used or sorted(segments)) + (" with no turns measured" if "turns" in activity.lacking else "")


def _describe(results: Sequence[Activity | NoValue]) -> Row:
    found: list[Activity] = with_value(results)
    notes = [reason_among(results), *sorted(reason for own in found for reason in own.lacking.values())]
    if any("walking" not in own.lacking for own in found) and not any(own.bouts.height for own in found):
        notes.append("no walking was found")
    if any("tremor" not in own.lacking for own in found) and too_little_judged(found):
        notes.append(TOO_LITTLE_JUDGED)
    if len(sensors := sorted({_measured_by(own) for own in found})) > 1:
        notes.append(f"recordings with different sensors are pooled: {'; '.join(sensors)}")
    return {
        "gait_sites": ", ".join(site for site in SITES if any(site in own.sites for own in found)) or None,
        "gait_note": "; ".join(dict.fromkeys(filter(None, notes))) or None,
    }


def _headline(found: Sequence[Activity]) -> str:
    bouts, walking_s = sum(own.bouts.height for own in found), sum(total_duration(own.bouts) for own in found)
    counts = {
        "turns": ("turns", sum(own.turns.height for own in found)),
        "tremor": ("stretches of tremor", sum(own.tremor.height for own in found)),
    }
    shown = [f"{n} {words}" for name, (words, n) in counts.items() if any(name not in own.lacking for own in found)]
    measured = any("walking" not in own.lacking for own in found)
    walking = f"{bouts} bouts in {walking_s / 60:.1f} min of walking" if measured else "walking not measured"
    return ", ".join([f"gait: {walking}", *shown])
