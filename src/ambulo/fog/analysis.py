"""The freezing part of `analyze`: episodes and endpoints."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ambulo.evaluation import stats
from ambulo.evaluation.overlap import Roster
from ambulo.evaluation.runner import Result
from ambulo.fog import analysis_report, daily, elan, timeline
from ambulo.fog.data import STEP_S
from ambulo.fog.detector import Decisions, Detector
from ambulo.fog.episodes import EpisodeRules, endpoints, find_episodes
from ambulo.io.output import as_table
from ambulo.learning.model import Model
from ambulo.recording import Recording, sensor_of
from ambulo.report.comparison import compare as compare_levels
from ambulo.report.findings import Findings, Row, by_occasion, measured, reason_among, training_caution
from ambulo.report.page import Section
from ambulo.signal.intervals import count_in, inside
from ambulo.study import Entry, Study

EPISODE_COLUMNS = ("subject", "visit", "condition", "task", "recording", "start_s", "end_s", "duration_s", "mean_p_fog")
COMPARED = {
    "percent_time_frozen": "Time frozen, %",
    "episodes_per_min": "Episodes a minute",
    "mean_episode_s": "Mean episode, s",
    "labelled_percent_time_frozen": "Time frozen by the labels, %",
}


@dataclass(frozen=True)
class FogJob:
    model: Model
    channels: tuple[str, ...]
    rules: EpisodeRules
    recordings: int
    name = "fog"

    def __post_init__(self) -> None:
        Detector(self.model)  # A bad model is no fault of each recording.

    @property
    def site(self) -> str:
        return "+".join(dict.fromkeys(map(sensor_of, self.channels)))

    def collector(self, entry: Entry) -> "FogCollector":
        return FogCollector(self)

    def conclude(self, study: Study, results: Sequence[Result], roster: Roster, compare: str | None) -> Findings:
        stamp = {"fog_model": self.model.name, "fog_site": self.site}
        rules = {"min_episode_s": self.rules.min_episode_s, "merge_gap_s": self.rules.merge_gap_s}

        def row(group: Sequence[Result]) -> Row:
            return stamp | summarise(measured(group)) | rules | {"fog_note": reason_among(group)}

        per_recording = [row([result]) for result in results]
        per_occasion = {occasion: row(group) for occasion, group in by_occasion(study, results).items()}
        episodes = [
            dict(zip(EPISODE_COLUMNS, (*entry.identity.values(), *episode))) | stamp
            for entry, result in zip(study.entries, results)
            for episode in result.get("episodes", ())
        ]
        caution = training_caution(study, roster, self.model.training)
        sections = analysis_report.sections(self, study, results, per_recording, per_occasion, caution)
        comparisons: list[Row] = []
        hours = daily.hourly_rows(study, results)
        sections.insert(1, daily.section(hours))
        if compare:
            comparisons, blocks = compare_levels(study, results, compare, summarise, COMPARED)
            sections.insert(1, Section(f"Freezing by {compare}", blocks))
        minutes = sum(result["measured_s"] for result in measured(results)) / 60
        headline = f"fog: {len(episodes)} episodes in {minutes:.1f} min, by {self.model.name} on {self.site}"
        table = as_table(episodes, [*EPISODE_COLUMNS, *stamp]).with_columns(pl.col(pl.Float64).round(3))
        tables = {"episodes": table} | ({"summary_by_hour": as_table(hours)} if hours else {})
        return Findings(
            per_recording,
            per_occasion,
            sections,
            headline,
            tables,
            comparisons,
            elan.files(study, results),
        )


def summarise(results: Sequence[Result]) -> Row:
    durations_s = np.concatenate([np.empty(0), *(result["episodes"][:, 2] for result in results)])
    row = endpoints(sum(result["measured_s"] for result in results), durations_s)
    judged_s, labelled_s, found_s = (sum(r[key] for r in results) for key in ("judged_s", "labelled_s", "found_s"))
    return row | {
        "episodes_per_min": 60 * len(durations_s) / row["measured_s"] if results else None,
        "labelled_time_s": judged_s or None,
        "labelled_percent_time_frozen": 100 * labelled_s / judged_s if judged_s else None,
        "detected_percent_in_labelled_time": 100 * found_s / judged_s if judged_s else None,
    }


class FogCollector:
    def __init__(self, job: FogJob) -> None:
        self._job, self._detector = job, Detector(job.model, channels=job.channels)
        self._trace = timeline.Trace(job.recordings)
        self._decisions: list[Decisions] = []
        self._labels: list[np.ndarray] = []
        self._sizes: list[np.ndarray] = []
        self._span_s, self._origin_s = [np.inf, -np.inf], 0.0

    def add(self, block: Recording) -> None:
        self._span_s = [min(self._span_s[0], block.time_s[0]), block.time_s[-1]]
        self._origin_s = block.origin_s
        for hops in self._detector.hops_in(block):
            self._decisions.append(self._detector.decide(hops))
            self._trace.add(hops.samples)
            self._sizes.append(daily.sizes(hops.samples))
            label = block.channels.get("fog")
            known = np.nan if label is None else label[np.searchsorted(block.time_s, hops.time_s)]
            self._labels.append(np.full(len(hops.time_s), known, np.float16))

    def result(self) -> Result:
        self._detector.check_enough()
        made, label = Decisions.joining(self._decisions), np.concatenate(self._labels)
        self._decisions.clear()
        parameters = self._job.model.parameters
        stretches, episodes, chance = find_episodes(made, parameters, self._job.rules)
        counted = inside(stretches, len(label))
        judged, long = counted & np.isfinite(label), {}
        if counted.sum() * STEP_S > daily.LONG_S:
            walks, near_walking = daily.walking(np.concatenate(self._sizes), stretches)
            episodes = episodes[count_in(near_walking, episodes) > 0]
            long["hours"] = daily.by_hour(made.time_s, self._origin_s, counted, walks, episodes)
        spans_s = timeline.spans_s(made.time_s, episodes)
        strengths = [stats.mean(chance[start:end]) for start, end in episodes]
        between_s = np.r_[self._span_s[0], timeline.spans_s(made.time_s, stretches).ravel(), self._span_s[1]].reshape(
            -1, 2
        )
        picture: dict[str, Any] = {
            **self._trace.packed(made.time_s, made.fresh, chance),
            "start_s": self._span_s[0],
            "end_s": self._span_s[1],
            "threshold": parameters["episode_threshold"],
            "episodes": spans_s[: timeline.MAX_SPANS].round(2),
            "gaps": between_s[np.diff(between_s)[:, 0] > STEP_S + 0.05][: timeline.MAX_SPANS].round(2),
            "labelled": timeline.flagged_s(made.time_s, label == 1),
            "unjudged": timeline.flagged_s(made.time_s, np.isnan(label) & judged.any()),
        }
        return {
            "measured_s": float(counted.sum() * STEP_S),
            "episodes": np.column_stack([spans_s, np.diff(episodes)[:, 0] * STEP_S, strengths]),
            "judged_s": float(judged.sum() * STEP_S),
            "labelled_s": float(np.sum(judged & (label == 1)) * STEP_S),
            "found_s": float(count_in(judged, episodes).sum() * STEP_S),
            "timeline": picture,
            **long,
        }
