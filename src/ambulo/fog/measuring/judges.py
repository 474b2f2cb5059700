"""A freeze is an attempt to walk in which the steps fail. Each half of that has its own judges."""

from typing import NamedTuple

import numpy as np

from ambulo.fog.measuring.features_context import INPUT_NAMES
from ambulo.models.graph import session

TREES_SHARE = 0.6
"""Of the log odds that steps fail, beside those of the linear judge."""
ATTEMPT_MARGIN, LEG_ATTEMPT_MARGIN = 1.6, 0.4
"""Taken off the log odds of an attempt. Acceleration alone more easily takes other movement for failing steps."""
LEAST_SWING = -1.6
"""Of `gyr_swing`: a leg that still swings by about 2 degrees."""


def column(inputs: np.ndarray, name: str) -> np.ndarray:
    """One of INPUT_NAMES, shape (ticks,).

    Parameters
    ----------
    inputs : ndarray, shape (ticks, len(INPUT_NAMES))
    """
    return inputs[:, INPUT_NAMES.index(name)]


def has_leg_gyroscope(inputs: np.ndarray) -> np.ndarray:
    """Where a gyroscope measured off the trunk, shape (ticks,).

    Parameters
    ----------
    inputs : ndarray, shape (ticks, len(INPUT_NAMES))
    """
    return (column(inputs, "on_trunk") == 0) & np.isfinite(column(inputs, "gyr_swing"))


def _stepping_on(inputs: np.ndarray) -> np.ndarray:
    """A leg that swings in the midst of a long walk is attempting to walk, however unfamiliar it looks."""
    around = column(inputs, "walking_earlier") + column(inputs, "walking_later") > 1
    return around & (column(inputs, "walking_own") > 0.9) & (column(inputs, "gyr_swing_near") > LEAST_SWING)


def log_odds(graph: bytes, inputs: np.ndarray) -> np.ndarray:
    """What one judge says, shape (ticks,).

    Parameters
    ----------
    inputs : ndarray of float32, shape (ticks, len(INPUT_NAMES))
    """
    return session(graph).run(None, {"inputs": inputs})[0].ravel()


class Judges(NamedTuple):
    """ONNX graphs from the inputs to log odds."""

    attempt: bytes
    """Whether the person is attempting to walk, rather than at rest, trembling or doing something else."""
    linear: bytes
    trees: bytes
    """These two: whether the steps fail, given such an attempt."""
    leg: bytes = b""
    """The same, in their place, from a gyroscope on a leg. It is empty if training had none."""

    def chance(self, inputs: np.ndarray) -> np.ndarray:
        """The lesser of the two chances, shape (ticks,).

        Parameters
        ----------
        inputs : ndarray of float32, shape (ticks, len(INPUT_NAMES))
        """
        inputs = np.ascontiguousarray(inputs)
        by_leg, failing = has_leg_gyroscope(inputs) & bool(self.leg), np.zeros(len(inputs), np.float32)
        attempting = log_odds(self.attempt, inputs) - np.where(by_leg, LEG_ATTEMPT_MARGIN, ATTEMPT_MARGIN)
        if not by_leg.all():
            failing = TREES_SHARE * log_odds(self.trees, inputs) + (1 - TREES_SHARE) * log_odds(self.linear, inputs)
        if by_leg.any():
            failing = np.where(by_leg, log_odds(self.leg, inputs), failing)
            attempting[by_leg & _stepping_on(inputs)] = np.inf
        return 0.5 + 0.5 * np.tanh(np.minimum(failing, attempting) / 2)
