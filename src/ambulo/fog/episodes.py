"""From probabilities to episodes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ambulo.core.errors import InputError
from ambulo.core.interface import checked
from ambulo.core.intervals import count_in, durations, merged, runs
from ambulo.core.intervals import stretches as unbroken
from ambulo.core.person import Person
from ambulo.fog.column_log import ROWS_AT_ONCE
from ambulo.fog.data import MIN_STRETCH_S, STEP_S, Probabilities, Stretch
from ambulo.fog.detector import Decisions
from ambulo.fog.parameters import Parameters

LONGEST_TICK_S = 0.5
"""A measuring model gives a chance at least this often, wherever the person is not plainly still."""


@checked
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
        if np.ndim(frozen) != 1:
            raise InputError(f"frozen takes one flag for each decision, not an array of shape {np.shape(frozen)}.")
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


def long_stretches(fresh: np.ndarray) -> np.ndarray:
    """The unbroken stretches that are long enough to judge, as rows of shape (stretches, 2).

    Parameters
    ----------
    fresh : ndarray of bool, shape (decisions,)
        Whether each is the first of a stretch.
    """
    edges = np.r_[np.flatnonzero(fresh), len(fresh)]
    return np.column_stack([edges[:-1], edges[1:]])[np.diff(edges) * STEP_S >= MIN_STRETCH_S]


def chance_in_hindsight(
    stretches: np.ndarray, p_fog: np.ndarray, p_hindsight: np.ndarray, parameters: Parameters
) -> np.ndarray:
    """A causal model's best chance of being frozen at each decision, shape (decisions,). It is 0 between stretches.

    Parameters
    ----------
    stretches : ndarray of int, shape (stretches, 2)
    p_fog, p_hindsight : ndarray, shape (decisions,)
    """
    chance = np.zeros(len(p_fog), np.float32)
    for start, end in stretches:
        chance[start:end] = _looking_back(p_fog[start:end], p_hindsight[start:end], parameters.get("hindsight_s", 0))
    return chance


def find_episodes(made: Decisions, parameters: Parameters, rules: EpisodeRules) -> Found:
    """Turn a causal model's decisions into episodes, of which none crosses a gap in the signal.

    Notes
    -----
    1. Cut the decisions into unbroken stretches, and drop those under `MIN_STRETCH_S`.
    2. Judge each moment by the model's output `hindsight_s` later, or by its own where the stretch ends sooner.
    3. Take the runs at or above `episode_threshold`, and apply the `rules`.

    References
    ----------
    ambulo's own design: a report, unlike a cue, need not be causal.
    """
    stretches = long_stretches(made.fresh)
    chance = chance_in_hindsight(stretches, made.p_fog, made.p_hindsight, parameters)
    return Found(stretches, episodes_within(stretches, chance >= parameters["episode_threshold"], rules), chance)


def episodes_within(stretches: np.ndarray, frozen: np.ndarray, rules: EpisodeRules) -> np.ndarray:
    """The episodes of each stretch, as rows of shape (episodes, 2).

    Parameters
    ----------
    stretches : ndarray of int, shape (stretches, 2)
    frozen : ndarray of bool, shape (decisions,)
    """
    found = (start + rules.episodes(frozen[start:end]) for start, end in stretches)
    return np.concatenate([np.empty((0, 2), int), *found])


def between_ticks(time_s: np.ndarray, tick_s: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A measuring model's values at other times: a line between ticks, and 0 where no tick is near.

    Parameters
    ----------
    time_s : ndarray, shape (times,)
        Rising.
    tick_s, values : ndarray, shape (ticks,)

    Returns
    -------
    ndarray of float32, shape (times,)
    """
    filled = np.zeros(len(time_s), np.float32)
    for first, end in unbroken(tick_s, 1.5 * LONGEST_TICK_S):
        since, until = np.searchsorted(time_s, [tick_s[first] - LONGEST_TICK_S, tick_s[end - 1] + LONGEST_TICK_S])
        own = values[first:end].astype(float)
        for row in range(since, until, ROWS_AT_ONCE):
            rows = slice(row, min(row + ROWS_AT_ONCE, until))
            filled[rows] = np.interp(time_s[rows], tick_s[first:end], own)
    return filled


def episodes_of(
    tick_s: np.ndarray, chance: np.ndarray, threshold: float, rules: EpisodeRules = EpisodeRules()
) -> np.ndarray:
    """The episodes that `analyze` finds from a measuring model's chances, to within a quarter second.

    Parameters
    ----------
    tick_s, chance : ndarray, shape (ticks,)

    Returns
    -------
    ndarray, shape (episodes, 2)
        Start and end, in s.
    """
    found = [np.empty((0, 2))]
    for first, end in unbroken(tick_s, 1.5 * LONGEST_TICK_S):
        start_s, end_s = tick_s[first] - LONGEST_TICK_S / 2, tick_s[end - 1] + LONGEST_TICK_S / 2
        middle_s = np.arange(start_s + STEP_S / 2, end_s, STEP_S)
        frozen = np.interp(middle_s, tick_s[first:end], chance[first:end]) >= threshold
        found.append(start_s + rules.episodes(frozen) * STEP_S)
    return np.concatenate(found)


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
