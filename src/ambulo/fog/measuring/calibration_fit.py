"""One fit to a few people's labels: a correction to the measuring model's log odds."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from ambulo.fog.measuring.features_context import INPUT_NAMES, input_blocks
from ambulo.fog.measuring.measurer import smoothed
from ambulo.fog.observation import Observation

TICKS_EACH, TICKS = 2000, 20_000
"""The most ticks that one person gives, and that one fit takes."""
SCALE_TICKS_EACH = 200
THRESHOLD = 0.45
SLOPE_PENALTY, INTERCEPT_PENALTY = 2.0, 0.15
"""Against a loss in which each person has a weight of 1, so the fewer are rated, the less the model is changed."""
FULL_TICKS = 120
"""A person with less rated time than this minute has less weight."""
MOST_LOG_ODDS = 4.0
"""No correction is larger, so what the model is sure of, such as rest, stands even if nothing like it was rated."""


class Scale:
    """Puts the model's inputs in standard deviations of the study's movement. No label has a say in it.

    Parameters
    ----------
    people : iterable of sequence of Observation
        The recordings of each.
    """

    def __init__(self, people: Iterable[Sequence[Observation]]) -> None:
        samples = []
        for recordings in people:
            moving = np.concatenate([own.features.active | (own.chance >= own.threshold) for own in recordings])
            samples.append(_inputs_at(recordings, _drawn(moving, SCALE_TICKS_EACH)))
        inputs = np.ma.masked_invalid(np.concatenate(samples))
        self._centre, self._spread = inputs.mean(axis=0).filled(np.nan), inputs.std(axis=0).filled(np.nan) + 0.01

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """What is missing counts as usual. A column of ones is added, for the intercept."""
        scaled = np.nan_to_num((inputs - self._centre) / self._spread).clip(-4, 4)
        return np.column_stack([scaled, np.ones(len(inputs))]).astype(np.float32)


class Lesson(NamedTuple):
    """A random sample of one person's labelled ticks, in random order."""

    scaled: np.ndarray
    """Shape (ticks, len(INPUT_NAMES) + 1)."""
    log_odds: np.ndarray
    """Shape (ticks,): the model's own."""
    frozen: np.ndarray
    """Shape (ticks,)."""


def lesson_of(recordings: Sequence[Observation], scale: Scale) -> Lesson:
    """From the recordings of one person, of which at least one has a label."""
    label = np.concatenate([own.label for own in recordings])
    drawn, log_odds = _drawn(np.isfinite(label), TICKS_EACH), np.concatenate(list(map(_log_odds, recordings)))
    return Lesson(scale(_inputs_at(recordings, drawn)), log_odds[drawn], label[drawn] > 0)


class Fit:
    """Learns from the lessons, which hold time with and without freezing. The features named `absent` go unused.

    Notes
    -----
    1. Weight the ticks so that people count alike.
    2. Fit a logistic regression on the model's inputs, with the model's log odds as an offset. Its ridge penalty keeps
       to the model wherever the labels say little. The penalty and the threshold are fixed: a few people are too few
       to choose them by.
    3. Smooth the correction as the model smooths its chance, limit it, and add it to the model's log odds.

    References
    ----------
    Chelba and Acero (2006), doi:10.1016/j.csl.2005.05.005, for a Gaussian prior that is centred on an earlier model.
    """

    def __init__(self, lessons: Sequence[Lesson], scale: Scale, absent: tuple[str, ...] = ()) -> None:
        each = max(TICKS // len(lessons), 1)
        scaled, offset, frozen = (np.concatenate([own[:each] for own in field]) for field in zip(*lessons))
        ticks = np.array([len(own.frozen[:each]) for own in lessons])
        weights = np.repeat(1 / np.maximum(ticks, min(FULL_TICKS, each)), ticks)
        design = scaled * np.array([*(not name.startswith(absent) for name in INPUT_NAMES), True], float)
        penalty = np.r_[[SLOPE_PENALTY] * len(INPUT_NAMES), INTERCEPT_PENALTY]

        # scikit-learn's logistic regression takes no offset.
        def loss_and_gradient(slopes: np.ndarray) -> tuple[float, np.ndarray]:
            log_odds = offset + design @ slopes
            loss = weights @ (np.logaddexp(0, log_odds) - frozen * log_odds) + penalty @ slopes**2 / 2
            return loss, design.T @ (weights * (expit(log_odds) - frozen)) + penalty * slopes

        self._scale = scale
        self._slopes = minimize(loss_and_gradient, np.zeros(len(penalty)), jac=True, method="L-BFGS-B").x

    def chance(self, observation: Observation) -> np.ndarray:
        """The chance of being frozen, to be held against THRESHOLD: shape (ticks,)."""
        correction = np.zeros(len(observation.chance), np.float32)
        for rows, inputs in input_blocks(observation.features, observation.chance > 0):
            correction[rows] = self._scale(inputs) @ self._slopes
        correction = smoothed(correction, observation.features).clip(-MOST_LOG_ODDS, MOST_LOG_ODDS)
        return expit(_log_odds(observation) + correction).astype(np.float32)


def _log_odds(observation: Observation) -> np.ndarray:
    """They are 0 at the model's threshold."""
    return logit(observation.chance.clip(1e-3, 1 - 1e-3)) - logit(observation.threshold)


def _drawn(wanted: np.ndarray, most: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(np.flatnonzero(wanted))[:most]


def _inputs_at(recordings: Sequence[Observation], ticks: np.ndarray) -> np.ndarray:
    """The ticks are counted through all the recordings."""
    inputs, first = np.empty((len(ticks), len(INPUT_NAMES)), np.float32), 0
    for own in recordings:
        for rows, block in input_blocks(own.features, np.isin(first + np.arange(len(own.chance)), ticks)):
            here = (ticks >= first + rows.start) & (ticks < first + rows.stop)
            inputs[here] = block[ticks[here] - first - rows.start]
        first += len(own.chance)
    return inputs
