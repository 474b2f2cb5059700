"""The freezing part of `analyze`: episodes and endpoints."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from ambulo.core.errors import UnusableError
from ambulo.core.study import Entry, Study
from ambulo.fog import analysis_report, daily, elan
from ambulo.fog.collector import FogCollector
from ambulo.fog.detector import Detector
from ambulo.fog.episodes import EpisodeRules, endpoints
from ambulo.fog.readings import NO_SECOND, Choice, choose, remarks, second_opinion
from ambulo.fog.sites import Sensors
from ambulo.io.output import as_table
from ambulo.models.model import Model
from ambulo.models.roster import Roster
from ambulo.report.page import Section
from ambulo.run.runner import Result
from ambulo.workflow.comparison import compare as compare_levels
from ambulo.workflow.consecutive_files import named, series_blocks
from ambulo.workflow.job import Findings, Row, by_occasion, measured, reason_among, training_caution

EPISODE_COLUMNS = ("subject", "visit", "condition", "task", "recording", "start_s", "end_s", "duration_s", "mean_p_fog")
COMPARED = {
    "percent_time_frozen": "Time frozen, %",
    "episodes_per_min": "Episodes a minute",
    "mean_episode_s": "Mean episode, s",
    "labelled_percent_time_frozen": "Time frozen by the labels, %",
}


@dataclass(frozen=True)
class FogJob:
    sensors: Sensors
    rules: EpisodeRules
    recordings: int
    name = "fog"

    def __post_init__(self) -> None:
        if not self.sensors.shipped:
            Detector(self.sensors.choices[0].model)  # A bad model is no fault of each recording.

    def collector(self, entry: Entry) -> FogCollector:
        return FogCollector(self.sensors, self.rules, self.recordings)

    def conclude(self, study: Study, results: Sequence[Result], roster: Roster, compare: str | None) -> Findings:
        choices = self._choices(study, results)
        readings = [choice.reading for choice in choices]
        per_recording = [self._row([choice._replace(apart="")]) for choice in choices]
        per_occasion = {occasion: self._row(group) for occasion, group in by_occasion(study, choices).items()}
        episodes = [
            dict(zip(EPISODE_COLUMNS, (*entry.identity.values(), *episode))) | _stamp([reading])
            for entry, reading in zip(study.entries, readings)
            for episode in reading.get("episodes", ())
        ]
        models = self._models(measured(readings))
        cautions = (training_caution(study, roster, model.training) for model in models)
        caution = next(filter(None, cautions), None)
        sections = analysis_report.sections(models, self.rules, study, readings, per_recording, per_occasion, caution)
        comparisons: list[Row] = []
        hours = daily.hourly_rows(study, readings)
        sections.insert(1, daily.section(hours))
        if compare:
            pooled = [choice.pooled for choice in choices]
            comparisons, blocks = compare_levels(study, pooled, compare, summarise, COMPARED)
            sections.insert(1, Section(f"Freezing by {compare}", blocks))
        minutes, stamp = sum(reading["measured_s"] for reading in measured(readings)) / 60, _stamp(measured(readings))
        headline = f"fog: {len(episodes)} episodes in {minutes:.1f} min, by {stamp['fog_model']} on {stamp['fog_site']}"
        table = as_table(episodes, [*EPISODE_COLUMNS, *stamp]).with_columns(pl.col(pl.Float64).round(3))
        tables = {"episodes": table} | ({"summary_by_hour": as_table(hours)} if hours else {})
        for_raters = [{"episodes": r["frozen_spans_s"]} if "reason" not in r else {} for r in readings]
        return Findings(
            per_recording, per_occasion, sections, headline, tables, comparisons, elan.files(study, for_raters)
        )

    def _choices(self, study: Study, results: Sequence[Result]) -> list[Choice]:
        order, choices = [sensor.site for sensor in self.sensors.choices], dict[int, Choice]()
        for numbers in by_occasion(study, range(len(results))).values():
            choices |= zip(numbers, choose([results[number] for number in numbers], order, self.sensors.asked))
        return [choices[number] for number in range(len(results))]

    def _models(self, readings: Sequence[Result]) -> list[Model]:
        used = {reading["model"] for reading in readings}
        return list({s.model.name: s.model for s in self.sensors.choices if s.model.name in used}.values())

    def _row(self, choices: Sequence[Choice]) -> Row:
        readings = [choice.pooled for choice in choices]
        counted = [choice for choice in choices if "reason" not in choice.pooled]
        second, notes = second_opinion(counted), [reason_among(readings), *remarks(counted)]
        return {
            **_stamp(measured(readings) or readings),
            **summarise(measured(readings)),
            "min_episode_s": self.rules.min_episode_s,
            "merge_gap_s": self.rules.merge_gap_s,
            "fog_note": "; ".join(filter(None, notes)) or None,
            **(second.columns if second else NO_SECOND),
        }


def measure_series(job: FogJob, entries: Sequence[Entry]) -> Result:
    """The files of one recording, judged as a whole. Each one's result goes under its place among them."""
    collector, repairs = job.collector(entries[0]), Result()
    try:
        for file, shift_s, block, filled in series_blocks(entries):
            collector.add(block, file, shift_s)
            if filled:
                repairs[f"{file}/repair"] = f"{len(block) / block.rate_hz:.2f} s lost before the next file were filled"
    except UnusableError:
        return {}  # Each file has already given that reason.
    results = (named(str(file), own) for file, own in collector.results().items())
    return {key: value for result in results for key, value in result.items()} | repairs


def _stamp(readings: Sequence[Result]) -> Row:
    def listed(names: Iterable[str]) -> str | None:
        return ", ".join(sorted(set(names))) or None

    return {f"fog_{key}": listed(r[key] for r in readings if key in r) for key in ("model", "site")}


def summarise(results: Sequence[Result]) -> Row:
    durations_s = np.concatenate([np.empty(0), *(result["episodes"][:, 2] for result in results)])
    measured_s, frozen_s = (sum(result[key] for result in results) for key in ("measured_s", "frozen_s"))
    row = endpoints(measured_s, frozen_s, durations_s)
    judged_s, labelled_s, found_s = (sum(r[key] for r in results) for key in ("judged_s", "labelled_s", "found_s"))
    return row | {
        "episodes_per_min": 60 * len(durations_s) / row["measured_s"] if results else None,
        "labelled_time_s": judged_s or None,
        "labelled_percent_time_frozen": 100 * labelled_s / judged_s if judged_s else None,
        "detected_percent_in_labelled_time": 100 * found_s / judged_s if judged_s else None,
    }
