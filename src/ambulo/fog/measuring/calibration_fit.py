"""One fit to a few people's labels, on top of the measuring model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit
from sklearn.ensemble import ExtraTreesRegressor

from ambulo.fog.measuring.features_context import INPUT_NAMES, input_blocks
from ambulo.fog.measuring.measurer import smoothed
from ambulo.fog.observation import Observation

ROWS_EACH, ROWS = 1500, 8000
"""The most ticks that one person gives, and that one fit takes."""
THRESHOLD = 0.4
PENALTY = 0.03
TREES = 60


class Lesson(NamedTuple):
    """A random sample of one person's labelled ticks, in random order."""

    inputs: np.ndarray
    """Shape (ticks, len(INPUT_NAMES) + 1): the model's inputs, and last its own log odds."""
    frozen: np.ndarray
    """Shape (ticks,)."""


def lesson_of(observations: Sequence[Observation]) -> Lesson:
    """From the recordings of one person, of which at least one has a label."""
    label = np.concatenate([own.label for own in observations])
    drawn = np.random.default_rng(0).permutation(np.flatnonzero(np.isfinite(label)))[:ROWS_EACH]
    inputs, first = np.empty((len(drawn), len(INPUT_NAMES) + 1), np.float32), 0
    for observation in observations:
        for rows, block in input_blocks(observation.features) if np.isfinite(observation.label).any() else ():
            here = (drawn >= first + rows.start) & (drawn < first + rows.stop)
            inputs[here] = _with_log_odds(block, observation, rows)[drawn[here] - first - rows.start]
        first += len(observation.label)
    return Lesson(inputs, label[drawn] > 0)


def _with_log_odds(inputs: np.ndarray, observation: Observation, rows: slice) -> np.ndarray:
    """The log odds are 0 at the model's threshold."""
    log_odds = logit(observation.chance[rows].clip(1e-3, 1 - 1e-3)) - logit(observation.threshold)
    return np.column_stack([inputs, log_odds.astype(np.float32)])


@dataclass(frozen=True)
class _Scale:
    columns: np.ndarray
    centre: np.ndarray
    spread: np.ndarray

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """In standard deviations. What is missing counts as usual."""
        return np.nan_to_num((inputs[:, self.columns] - self.centre) / self.spread).clip(-4, 4)


class Fit:
    """Learns from the lessons, which hold time with and without freezing. The inputs named `absent` go unused.

    Notes
    -----
    1. Weight the ticks so that people count alike, and scale each input.
    2. Fit a ridge logistic regression that adds to the model's log odds, so that it keeps to the model wherever the
       labels say little.
    3. Fit extremely randomised trees to the same inputs.
    4. Average the two chances, and smooth them as the model does.

    References
    ----------
    Geurts, Ernst and Wehenkel (2006), doi:10.1007/s10994-006-6226-1, for the trees. The rest is ambulo's own design.
    """

    def __init__(self, lessons: Sequence[Lesson], absent: tuple[str, ...] = ()) -> None:
        each = max(ROWS // len(lessons), 1)
        inputs = np.concatenate([own.inputs[:each] for own in lessons])
        frozen = np.concatenate([own.frozen[:each] for own in lessons]).astype(float)
        ticks = np.array([len(own.frozen[:each]) for own in lessons])
        weights = np.repeat(1 / ticks / len(ticks), ticks)
        usable = np.r_[[not name.startswith(absent) for name in INPUT_NAMES], True] & np.isfinite(inputs).any(axis=0)
        known = inputs[:, usable]
        self._scale = _Scale(usable, np.nanmean(known, axis=0), np.nanstd(known, axis=0) + 0.01)
        scaled = self._scale(inputs)
        self._slopes = _ridge(scaled, frozen, inputs[:, -1], weights)
        self._trees = ExtraTreesRegressor(TREES, min_samples_leaf=4, max_features=0.15, random_state=0)
        self._trees.fit(scaled, frozen, weights)

    def chance(self, observation: Observation) -> np.ndarray:
        """The chance of being frozen, to be held against THRESHOLD: shape (ticks,)."""
        chance = np.zeros(len(observation.chance), np.float32)
        for rows, block in input_blocks(observation.features):
            inputs = _with_log_odds(block, observation, rows)
            scaled = self._scale(inputs)
            linear = expit(inputs[:, -1] + self._slopes[0] + scaled @ self._slopes[1:])
            chance[rows] = (linear + self._trees.predict(scaled)) / 2
        return smoothed(chance, observation.features)


def _ridge(scaled: np.ndarray, frozen: np.ndarray, offset: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The intercept and the slopes. scikit-learn's logistic regression takes no offset."""
    design, penalty = np.column_stack([np.ones(len(scaled)), scaled]), np.r_[PENALTY / 10, [PENALTY] * scaled.shape[1]]

    def loss_and_gradient(slopes: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = offset + design @ slopes
        loss = weights @ (np.logaddexp(0, log_odds) - frozen * log_odds) + penalty @ slopes**2 / 2
        return loss, design.T @ (weights * (expit(log_odds) - frozen)) + penalty * slopes

    return minimize(loss_and_gradient, np.zeros(design.shape[1]), jac=True, method="L-BFGS-B").x
