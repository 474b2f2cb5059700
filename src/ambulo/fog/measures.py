"""Scores decisions against labels, four times a second."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from ambulo import stats
from ambulo.core.intervals import count_in, runs, stretches
from ambulo.core.person import Person
from ambulo.fog.data import PRE_FOG_S, STEP_S, Example, Stretch
from ambulo.fog.parameters import CueScores
from ambulo.signal.resample import SLACK_S

STALE_S = 1.0
FORECAST_FROM_S = 2.0
MIN_TICKS = 20
"""Of each class, for a person to count in a within-person figure."""


@dataclass(frozen=True)
class Ticks:
    """Labelled spans end to end, with one unjudged tick after each so that no run joins two."""

    person: np.ndarray
    judged: np.ndarray
    frozen: np.ndarray
    to_onset_s: np.ndarray
    p_fog: np.ndarray
    p_prefog: np.ndarray
    cue: np.ndarray

    @classmethod
    def joining(cls, spans: Iterable[tuple[int, np.ndarray, np.ndarray, np.ndarray]]) -> "Ticks":
        """Each span is a person's number, frozen, time to onset, and columns of p_fog, p_prefog and cue."""
        rows = [np.zeros((0, 7))]
        for person, frozen, to_onset_s, decided in spans:
            rows.append(
                np.column_stack([np.full(len(frozen), person), np.ones(len(frozen)), frozen, to_onset_s, decided])
            )
            rows.append(np.array([[person, 0, 0, np.inf, 0, 0, 0]]))
        who, judged, frozen, to_onset_s, p_fog, p_prefog, cue = np.concatenate(rows).T.copy()
        return cls(who.astype(int), judged > 0, frozen > 0, to_onset_s, p_fog, p_prefog, cue > 0)

    def of_person(self, person: int) -> "Ticks":
        rows = self.person == person
        return Ticks(*(getattr(self, column.name)[rows] for column in fields(self)))

    @cached_property
    def soon(self) -> np.ndarray:
        return self.to_onset_s <= PRE_FOG_S

    @cached_property
    def normal(self) -> np.ndarray:
        return self.judged & ~self.frozen & ~self.soon

    @cached_property
    def episodes(self) -> np.ndarray:
        return runs(self.frozen)


def ticks_on_labels(examples: Sequence[Example], decisions: Sequence[np.ndarray], people: Sequence[str]) -> Ticks:
    """At each tick the latest decision counts. Where the last second has none, it counts as 0: silence is no excuse.

    `decisions` has, for each example, the columns time_s, p_fog, p_prefog and cue.
    """
    spans, number = [], {subject: index for index, subject in enumerate(people)}
    for example, made in zip(examples, decisions):
        made = np.concatenate([[[-np.inf, 0, 0, 0]], made[:, :4]])
        for first_s, last_s in example.labels.judged_s:
            time_s = np.arange(first_s + STEP_S, last_s, STEP_S)
            latest = np.searchsorted(made[:, 0], time_s + SLACK_S, side="right") - 1
            latest[time_s + SLACK_S - made[latest, 0] > STALE_S] = 0
            spans.append((number[example.subject], *example.labels.at(time_s), made[latest, 1:]))
    return Ticks.joining(spans)


def ticks_on_stretches(training: Sequence[Stretch], probabilities: Sequence[np.ndarray]) -> Ticks:
    """Just the decisions whose targets a fit may see."""
    spans, number = [], dict[Person, int]()
    for stretch, p in zip(training, probabilities):
        seen = np.flatnonzero(stretch.judged)
        for start, end in stretches(stretch.time_s[seen], 2 * STALE_S):
            rows = seen[start:end]
            decided = np.column_stack([p[rows, :2], np.zeros(len(rows))])
            person = number.setdefault(stretch.person, len(number))
            spans.append((person, stretch.frozen[rows], stretch.to_onset_s[rows], decided))
    return Ticks.joining(spans)


def cue_scores(ticks: Ticks, cue: np.ndarray) -> CueScores:
    """A cue is false if it touches neither a freeze nor the 5 s before one."""
    starts, ends = ticks.episodes.T
    first_second = np.column_stack([starts, np.minimum(ends, starts + round(1 / STEP_S))])
    normal_h = ticks.normal.sum() * STEP_S / 3600
    false_cues = np.sum(count_in(ticks.frozen | ticks.soon, runs(cue)) == 0)
    return {
        "episodes_cued": stats.mean(count_in(cue, ticks.episodes) > 0),
        "episodes_cued_in_1s": stats.mean(count_in(cue, first_second) > 0),
        "false_cues_per_h": float(false_cues / normal_h) if normal_h else np.nan,
        "normal_time_cued": float(cue[ticks.normal].mean()) if normal_h else np.nan,
    }


def lead_times_s(ticks: Ticks) -> np.ndarray:
    """For each cued freeze, how long before its onset the cue began: negative if after it, and 5 s at most."""
    cues, leads = runs(ticks.cue), []
    for start, end in ticks.episodes:
        first = np.searchsorted(cues[:, 1], start, side="right")
        if first < len(cues) and cues[first, 0] < end:
            leads.append(min((start - cues[first, 0]) * STEP_S, PRE_FOG_S))
    return np.array(leads)


def _auroc_if_enough(truth: np.ndarray, score: np.ndarray) -> float:
    return stats.auroc(truth, score) if MIN_TICKS <= truth.sum() <= len(truth) - MIN_TICKS else np.nan


def person_scores(ticks: Ticks) -> dict[str, Any]:
    ahead = ticks.judged & ~ticks.frozen & (ticks.to_onset_s >= FORECAST_FROM_S)
    return {
        "minutes": ticks.judged.sum() * STEP_S / 60,
        "episodes": len(ticks.episodes),
        "detection_auroc": _auroc_if_enough(ticks.frozen[ticks.judged], ticks.p_fog[ticks.judged]),
        "forecast_auroc": _auroc_if_enough(ticks.soon[ahead], ticks.p_prefog[ahead]),
        **cue_scores(ticks, ticks.cue),
    }


def scores(ticks: Ticks) -> tuple[dict[str, Any], dict[int, dict[str, Any]]]:
    """The cohort's scores, and each person's. Telling freezers from others earns nothing within a person."""
    people = {int(person): person_scores(ticks.of_person(person)) for person in np.unique(ticks.person)}
    overall: dict[str, Any] = {}
    for name in ("detection_auroc", "forecast_auroc"):
        each = stats.finite([person[name] for person in people.values()])
        overall |= {
            f"{name}_within": stats.mean(each),
            f"{name}_within_interval": stats.bootstrap_interval(each),
            f"{name}_within_people": len(each),
        }
    frozen, p_fog, leads_s = ticks.frozen[ticks.judged], ticks.p_fog[ticks.judged], lead_times_s(ticks)
    return {
        **overall,
        "detection_auroc": stats.auroc(frozen, p_fog),
        "detection_ap": stats.average_precision(frozen, p_fog),
        "episodes": len(ticks.episodes),
        **cue_scores(ticks, ticks.cue),
        "lead_time_s_quartiles": np.percentile(leads_s, [25, 50, 75]).tolist() if len(leads_s) else [np.nan] * 3,
        "episodes_cued_before_onset": np.sum(leads_s > 0) / len(ticks.episodes) if len(ticks.episodes) else np.nan,
        "calibration": stats.calibration(frozen, p_fog),
    }, people
