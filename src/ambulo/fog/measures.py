"""Scores probabilities and cues against labels. What cannot be measured is NaN."""

from collections.abc import Mapping
from typing import TypedDict

import numpy as np

from ambulo import stats
from ambulo.core.intervals import count_in, runs
from ambulo.core.person import Person
from ambulo.fog.data import STEP_S
from ambulo.fog.labels import PRE_FOG_S
from ambulo.fog.parameters import CueScores
from ambulo.fog.ticks import Ticks

FORECAST_FROM_S = 2.0
MIN_TICKS = 20
"""Of each class, for a person to count in a within-person figure."""


class PersonScores(CueScores):
    """One person's labelled minutes and freezes, and how a method did on them."""

    subject: str
    minutes: float
    episodes: int
    detection_auroc: float
    forecast_auroc: float
    """Of the moments 2 to 5 s before an onset, against normal time."""


class Ranking(TypedDict):
    """How well the probabilities order the moments, whatever the threshold.

    A `_within` figure is a mean over people, with its 95% bootstrap interval and the number who count. Telling freezers
    from others earns nothing there. The last two figures pool everyone; `ap` is average precision.
    """

    detection_auroc_within: float
    detection_auroc_within_interval: tuple[float, float]
    detection_auroc_within_people: int
    forecast_auroc_within: float
    forecast_auroc_within_interval: tuple[float, float]
    forecast_auroc_within_people: int
    detection_auroc: float
    detection_ap: float


class PooledScores(CueScores):
    """The cue and the calibration, over everyone's time together."""

    episodes: int
    lead_time_s_quartiles: list[float]
    episodes_cued_before_onset: float
    calibration: stats.Calibration


def cue_scores(ticks: Ticks, cue: np.ndarray) -> CueScores:
    """What a cue gives and costs. It is false if it touches neither a freeze nor the 5 s before one.

    Parameters
    ----------
    cue : ndarray of bool, shape (ticks,)
    """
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
    """How long before its onset each cued freeze was cued, shape (cued freezes,): negative if after, 5 s at most."""
    (cue_starts, cue_ends), leads_s = runs(ticks.cue).T, []
    for start, end in ticks.episodes:
        first = np.searchsorted(cue_ends, start, side="right")
        if first < len(cue_starts) and cue_starts[first] < end:
            leads_s.append(min((start - cue_starts[first]) * STEP_S, PRE_FOG_S))
    return np.array(leads_s)


def _auroc_if_enough(truth: np.ndarray, score: np.ndarray) -> float:
    return stats.auroc(truth, score) if MIN_TICKS <= truth.sum() <= len(truth) - MIN_TICKS else np.nan


def person_scores(person: Person, ticks: Ticks) -> PersonScores:
    """Score one person. An AUROC needs 5 s of each class."""
    ahead = ticks.judged & ~ticks.frozen & (ticks.to_onset_s >= FORECAST_FROM_S)
    return {
        "subject": person.subject,
        "minutes": ticks.judged.sum() * STEP_S / 60,
        "episodes": len(ticks.episodes),
        "detection_auroc": _auroc_if_enough(ticks.frozen[ticks.judged], ticks.p_fog[ticks.judged]),
        "forecast_auroc": _auroc_if_enough(ticks.soon[ahead], ticks.p_prefog[ahead]),
        **cue_scores(ticks, ticks.cue),
    }


def ranking(people: Mapping[Person, Ticks]) -> tuple[Ranking, list[PersonScores]]:
    """The cohort's AUROCs, and the people's scores that they come from."""
    each, ticks = [person_scores(*person) for person in people.items()], Ticks.joining(people.values())
    detection = stats.finite([person["detection_auroc"] for person in each])
    forecast = stats.finite([person["forecast_auroc"] for person in each])
    frozen, p_fog = ticks.frozen[ticks.judged], ticks.p_fog[ticks.judged]
    return {
        "detection_auroc_within": stats.mean(detection),
        "detection_auroc_within_interval": stats.bootstrap_interval(detection),
        "detection_auroc_within_people": len(detection),
        "forecast_auroc_within": stats.mean(forecast),
        "forecast_auroc_within_interval": stats.bootstrap_interval(forecast),
        "forecast_auroc_within_people": len(forecast),
        "detection_auroc": stats.auroc(frozen, p_fog),
        "detection_ap": stats.average_precision(frozen, p_fog),
    }, each


def pooled_scores(ticks: Ticks) -> PooledScores:
    """Score everyone's ticks as one."""
    leads_s, episodes = lead_times_s(ticks), len(ticks.episodes)
    return {
        "episodes": episodes,
        **cue_scores(ticks, ticks.cue),
        "lead_time_s_quartiles": np.percentile(leads_s, [25, 50, 75]).tolist() if len(leads_s) else [np.nan] * 3,
        "episodes_cued_before_onset": np.sum(leads_s > 0) / episodes if episodes else np.nan,
        "calibration": stats.calibration(ticks.frozen[ticks.judged], ticks.p_fog[ticks.judged]),
    }
