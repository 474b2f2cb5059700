"""From probabilities to episodes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ambulo.core.errors import InputError
from ambulo.core.intervals import count_in, durations, merged, runs
from ambulo.core.person import Person
from ambulo.fog.data import MIN_STRETCH_S, STEP_S, Probabilities, Stretch
from ambulo.fog.detector import Decisions
from ambulo.fog.parameters import Parameters


@dataclass(frozen=True)
class EpisodeRules:
    """What counts as one episode of freezing.

    Parameters
    ----------
    min_episode_s : float, default 1.0
        Shorter episodes are dropped, after merging.
    merge_gap_s : float, default 0.5
        Episodes no more than this apart become one.

    Raises
    ------
    InputError
        If either is negative.
    """

    min_episode_s: float = 1.0
    merge_gap_s: float = 0.5

    def __post_init__(self) -> None:
        if not (self.min_episode_s >= 0 and self.merge_gap_s >= 0):
            raise InputError("--min-episode-s and --merge-gap-s must not be negative.")

    def episodes(self, frozen: np.ndarray) -> np.ndarray:
        """The episodes in one unbroken stretch.

        Parameters
        ----------
        frozen : ndarray of bool, shape (decisions,)
            Four a second.

        Returns
        -------
        ndarray of int, shape (episodes, 2)
            The first and the after-last decision of each.
        """
        found = merged(runs(frozen), self.merge_gap_s / STEP_S)
        return found[durations(found) * STEP_S >= self.min_episode_s]


def _looking_back(p_fog: np.ndarray, p_hindsight: np.ndarray, hindsight_s: float) -> np.ndarray:
    """The chance of being frozen at each decision of a stretch, as judged `hindsight_s` later, up to its end."""
    later = p_hindsight[round(hindsight_s / STEP_S) :]
    return np.concatenate([later, p_fog[len(later) :]])


class Found(NamedTuple):
    """The episodes among a recording's decisions. Bounds are rows of those decisions."""

    stretches: np.ndarray
    """Shape (stretches, 2): the unbroken stretches that are long enough to judge."""
    episodes: np.ndarray
    """Shape (episodes, 2)."""
    chance: np.ndarray
    """Shape (decisions,): the chance, in hindsight, of being frozen. It is 0 outside the stretches."""


def find_episodes(made: Decisions, parameters: Parameters, rules: EpisodeRules) -> Found:
    """Turn a recording's decisions into episodes, of which none crosses a gap in the signal.

    Notes
    -----
    1. Cut the decisions into unbroken stretches, and drop those under `MIN_STRETCH_S`.
    2. Judge each moment by the model's output `hindsight_s` later, or by its own where the stretch ends sooner.
    3. Take the runs at or above `episode_threshold`, and apply the `rules`.

    References
    ----------
    ambulo's own design: a report, unlike a cue, need not be causal.
    """
    edges = np.r_[np.flatnonzero(made.fresh), len(made.fresh)]
    stretches = np.column_stack([edges[:-1], edges[1:]])[np.diff(edges) * STEP_S >= MIN_STRETCH_S]
    chance, found = np.zeros(len(made.fresh), np.float32), [np.empty((0, 2), int)]
    for start, end in stretches:
        rows = slice(start, end)
        chance[rows] = _looking_back(made.p_fog[rows], made.p_hindsight[rows], parameters.get("hindsight_s", 0))
        found.append(start + rules.episodes(chance[rows] >= parameters["episode_threshold"]))
    return Found(stretches, np.concatenate(found), chance)


def fit_threshold(training: Sequence[tuple[Stretch, Probabilities]], hindsight_s: float) -> float:
    """The threshold at which people's percent time frozen is, in the mean square, nearest to their labels."""
    thresholds = np.arange(0.25, 0.8, 0.025)
    excess, judged_in_all = dict[Person, np.ndarray](), Counter[Person]()
    for stretch, p in training:
        chance, judged = _looking_back(p.p_fog, p.p_hindsight, hindsight_s), stretch.judged
        found = [count_in(judged, EpisodeRules().episodes(chance >= threshold)).sum() for threshold in thresholds]
        excess[stretch.person] = excess.get(stretch.person, 0) + (np.array(found) - np.nansum(stretch.frozen))
        judged_in_all[stretch.person] += int(judged.sum())
    errors = np.mean([(excess[person] / judged_in_all[person]) ** 2 for person in excess], axis=0)
    return round(float(thresholds[np.argmin(errors + 1e-9 * abs(thresholds - 0.5))]), 3)  # Of equals, the middle one.
