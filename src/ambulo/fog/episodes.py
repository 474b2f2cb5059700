"""From probabilities to episodes, and from episodes to the endpoints that trials use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ambulo.core.errors import InputError
from ambulo.core.intervals import count_in, merged, runs
from ambulo.core.person import Person
from ambulo.fog.data import MIN_STRETCH_S, STEP_S, Stretch
from ambulo.fog.detector import Decisions


@dataclass(frozen=True)
class EpisodeRules:
    """Episodes no more than `merge_gap_s` apart become one; then those shorter than `min_episode_s` are dropped."""

    min_episode_s: float = 1.0
    merge_gap_s: float = 0.5

    def __post_init__(self) -> None:
        if not (self.min_episode_s >= 0 and self.merge_gap_s >= 0):
            raise InputError("--min-episode-s and --merge-gap-s must not be negative.")

    def episodes(self, frozen: np.ndarray) -> np.ndarray:
        """The first and the after-last decision of each episode in one unbroken stretch."""
        found = merged(runs(frozen), self.merge_gap_s / STEP_S)
        return found[(found[:, 1] - found[:, 0]) * STEP_S >= self.min_episode_s]


def looking_back(p_fog: np.ndarray, p_hindsight: np.ndarray, hindsight_s: float) -> np.ndarray:
    """The chance of being frozen at each decision of a stretch, as judged `hindsight_s` later, up to its end."""
    later = p_hindsight[round(hindsight_s / STEP_S) :]
    return np.concatenate([later, p_fog[len(later) :]])


def find_episodes(
    made: Decisions, parameters: Mapping[str, Any], rules: EpisodeRules
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows of the stretches that are long enough to judge, of their episodes, and each decision's chance."""
    edges = np.r_[np.flatnonzero(made.fresh), len(made.fresh)]
    stretches = np.column_stack([edges[:-1], edges[1:]])[np.diff(edges) * STEP_S >= MIN_STRETCH_S]
    chance, found = np.zeros(len(made.fresh), np.float32), [np.empty((0, 2), int)]
    for start, end in stretches:
        rows = slice(start, end)
        chance[rows] = looking_back(made.p_fog[rows], made.p_hindsight[rows], parameters.get("hindsight_s", 0))
        found.append(start + rules.episodes(chance[rows] >= parameters["episode_threshold"]))
    return stretches, np.concatenate(found), chance


def fit_threshold(training: Sequence[tuple[Stretch, np.ndarray]], hindsight_s: float) -> float:
    """The threshold at which people's percent time frozen is, in the mean square, nearest to their labels."""
    thresholds = np.arange(0.25, 0.8, 0.025)
    errors: dict[Person, np.ndarray] = {}
    for stretch, p in training:
        chance, judged = looking_back(p[:, 0], p[:, 2], hindsight_s), stretch.judged
        found = [count_in(judged, EpisodeRules().episodes(chance >= threshold)).sum() for threshold in thresholds]
        row = np.r_[np.array(found) - np.nansum(stretch.frozen), judged.sum()]
        errors[stretch.person] = errors.get(stretch.person, 0) + row
    shares = np.array([row[:-1] / row[-1] for row in errors.values()])
    return round(float(thresholds[np.argmin(np.mean(shares**2, axis=0) + 1e-9 * abs(thresholds - 0.5))]), 3)


def endpoints(measured_s: float, frozen_s: float, durations_s: np.ndarray) -> dict[str, Any]:
    """With nothing measured, all are empty; with no episode, just the lengths are."""
    count = len(durations_s)
    values = {
        "measured_s": measured_s,
        "frozen_s": frozen_s,
        "percent_time_frozen": 100 * frozen_s / measured_s if measured_s else None,
        "episodes": count,
        "mean_episode_s": durations_s.mean() if count else None,
        "median_episode_s": np.median(durations_s) if count else None,
        "longest_episode_s": durations_s.max() if count else None,
    }
    return values if measured_s else dict.fromkeys(values)
