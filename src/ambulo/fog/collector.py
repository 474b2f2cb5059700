"""Measures freezing in one recording, block by block, with each sensor that a model can read."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ambulo import stats
from ambulo.core.errors import UnusableError
from ambulo.core.intervals import count_in, inside, runs
from ambulo.core.recording import Recording
from ambulo.fog import daily, timeline
from ambulo.fog.data import STEP_S, TOO_SHORT
from ambulo.fog.detector import Decisions, Detector
from ambulo.fog.episodes import EpisodeRules, find_episodes
from ambulo.fog.sites import Sensor, Sensors
from ambulo.run.runner import Result
from ambulo.workflow.consecutive_files import named


class FogCollector:
    """A result lists its `sites`, best first, and has a reading under each. What has no value has a `reason`."""

    def __init__(self, sensors: Sensors, rules: EpisodeRules, recordings: int) -> None:
        self._sensors, self._rules, self._recordings = sensors, rules, recordings
        self._readers: list[_SensorReader] = []

    def add(self, block: Recording, file: int = 0, shift_s: float = 0.0) -> None:
        """`file` and `shift_s` are those of a `SeriesBlock`."""
        if not self._readers:
            self._readers = [_SensorReader(s, self._rules, self._recordings) for s in self._sensors.worn_in(block)]
        for reader in self._readers:
            reader.add(block, file, shift_s)

    def result(self) -> Result:
        return self.results()[0]

    def results(self) -> dict[int, Result]:
        """One for each file."""
        results: dict[int, Result] = {}
        sites = [reader.sensor.site for reader in self._readers]
        for reader in self._readers:
            site, model = reader.sensor.site, reader.sensor.model.name
            for file, reading in reader.readings().items():
                results.setdefault(file, {"sites": sites}).update(named(site, reading | {"site": site, "model": model}))
        for result in results.values():
            if all(reasons := [result.get(f"{site}/reason", "") for site in sites]):
                result["reason"] = "; ".join(dict.fromkeys(reasons))
        return results


@dataclass
class _File:
    start_s: float
    end_s: float
    shift_s: float
    trace: timeline.Trace
    decisions: int = 0
    faults: list[str] = field(default_factory=list)


class _SensorReader:
    def __init__(self, sensor: Sensor, rules: EpisodeRules, recordings: int) -> None:
        self.sensor, self._rules, self._recordings = sensor, rules, recordings
        self._detector = Detector(sensor.model, channels=sensor.channels)
        self._files: dict[int, _File] = {}
        self._decisions: list[Decisions] = []
        self._labels: list[np.ndarray] = []
        self._sizes: list[np.ndarray] = []
        self._origin_s, self._refusal = 0.0, ""

    def add(self, block: Recording, number: int, shift_s: float) -> None:
        if number not in self._files:
            self._files[number] = _File(block.time_s[0], block.time_s[-1], shift_s, timeline.Trace(self._recordings))
        file, label = self._files[number], block.channels.get("fog")
        file.end_s, self._origin_s = block.time_s[-1], block.origin_s
        file.faults = [block.faults[name] for name in self.sensor.channels if name in block.faults]
        try:
            for hops in () if self._refusal else self._detector.hops_in(block):
                self._decisions.append(self._detector.decide(hops))
                self._sizes.append(daily.sizes(hops.samples))
                known = np.nan if label is None else label[np.searchsorted(block.time_s, hops.time_s)]
                self._labels.append(np.full(len(hops.time_s), known, np.float16))
                file.trace.add(hops.samples)
                file.decisions += len(hops.time_s)
        except UnusableError as error:
            self._refusal = str(error)

    def readings(self) -> dict[int, Result]:
        try:
            if not self._refusal:
                self._detector.check_enough()
        except UnusableError as error:
            self._refusal = str(error)
        if self._refusal:
            return {number: {"reason": self._refusal} for number in self._files}
        made, label = Decisions.joining(self._decisions), np.concatenate(self._labels)
        self._decisions.clear()
        stretches, episodes, chance = find_episodes(made, self.sensor.model.parameters, self._rules)
        counted, long = inside(stretches, len(label)), {}
        if counted.sum() * STEP_S > daily.LONG_S:
            walks, near_walking = daily.walking(np.concatenate(self._sizes), stretches)
            episodes = episodes[count_in(near_walking, episodes) > 0]
            long["hours"] = daily.by_hour(made.time_s, self._origin_s, counted, walks, episodes)
        strengths = [stats.mean(chance[start:end]) for start, end in episodes]
        table = np.column_stack([timeline.spans_s(made.time_s, episodes), np.diff(episodes)[:, 0] * STEP_S, strengths])
        columns = made.time_s, made.fresh, counted, inside(episodes, len(label)), label, chance
        readings, start = dict[int, Result](), 0
        for number, file in self._files.items():
            rows = slice(start, start + file.decisions)
            if counted[rows].any():
                # An episode that runs on into the next file is listed once, with the file in which it starts.
                own = table[(episodes[:, 0] >= rows.start) & (episodes[:, 0] < rows.stop)]
                readings[number] = self._reading(file, *(column[rows] for column in columns))
                readings[number] |= {"episodes": own - [file.shift_s, file.shift_s, 0, 0], **long}
                long = {}
            else:
                readings[number] = {"reason": "; ".join(file.faults) or TOO_SHORT}
            start = rows.stop
        return readings

    def _reading(
        self,
        file: _File,
        time_s: np.ndarray,
        fresh: np.ndarray,
        counted: np.ndarray,
        frozen: np.ndarray,
        label: np.ndarray,
        chance: np.ndarray,
    ) -> Result:
        """Of one file's decisions."""
        time_s, fresh = time_s - file.shift_s, np.r_[True, fresh[1:]]
        start_s, end_s = file.start_s - file.shift_s, file.end_s - file.shift_s
        judged = counted & np.isfinite(label)
        frozen_spans_s = timeline.spans_s(time_s, _unbroken_runs(frozen, fresh))
        between_s = np.r_[start_s, timeline.spans_s(time_s, _unbroken_runs(counted, fresh)).ravel(), end_s]
        between_s = between_s.reshape(-1, 2)
        gaps_s = between_s[np.diff(between_s)[:, 0] > STEP_S + 0.05]
        picture: dict[str, Any] = {
            **file.trace.packed(time_s, fresh, chance),
            "start_s": start_s,
            "end_s": end_s,
            "threshold": self.sensor.model.parameters["episode_threshold"],
            "episodes": frozen_spans_s[: timeline.MAX_SPANS].round(2),
            "gaps": gaps_s[: timeline.MAX_SPANS].round(2),
            "labelled": timeline.flagged_s(time_s, label == 1),
            "unjudged": timeline.flagged_s(time_s, np.isnan(label) & judged.any()),
        }
        return {
            "measured_s": float(counted.sum() * STEP_S),
            "unmeasured_s": max(float(end_s - start_s - counted.sum() * STEP_S), 0),
            "faults": file.faults,
            "frozen_s": float(frozen.sum() * STEP_S),
            "frozen_spans_s": np.maximum(frozen_spans_s, start_s),
            "judged_s": float(judged.sum() * STEP_S),
            "labelled_s": float(np.sum(judged & (label == 1)) * STEP_S),
            "found_s": float(np.sum(judged & frozen) * STEP_S),
            "timeline": picture,
        }


def _unbroken_runs(flags: np.ndarray, fresh: np.ndarray) -> np.ndarray:
    """The runs of flagged decisions, cut wherever the signal was broken."""
    cuts = np.flatnonzero(fresh[1:] & flags[1:] & flags[:-1]) + 1
    return np.sort(np.r_[runs(flags).ravel(), cuts, cuts]).reshape(-1, 2)
