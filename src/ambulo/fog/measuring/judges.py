"""A freeze is an attempt to walk in which the steps fail. Each half of that has its own judges."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ambulo.fog.measuring.features_context import INPUT_NAMES
from ambulo.models.graph import new_session

TREES_SHARE = 0.6
"""Of the log odds that steps fail, beside those of the linear judge."""
TREMBLING_MARGIN = 0.75
"""On a leg without a gyroscope, those two overrule the judge of uneven steps only where they are so much surer."""
GOING_ON, BEYOND_DOUBT, LEG_BEYOND_DOUBT = -0.6, 1.2, 0.0
"""The log odds of an attempt at which a freeze can go on, and at which there is evidence for one. The trunk more
easily takes other movement for failing steps."""
LEAST_SWING = -1.6
"""Of `gyr_swing`: a leg that still swings by about 2 degrees. While it does, a freeze can go on."""
# Judges are small and take turns, so those of both shipped models are kept, apart from the larger graphs.
_session = lru_cache(maxsize=12)(new_session)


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


def _amid_a_walk(inputs: np.ndarray) -> np.ndarray:
    """A leg that swings in the midst of a long walk is attempting to walk, however unfamiliar it looks."""
    around = column(inputs, "walking_earlier") + column(inputs, "walking_later") > 1
    return around & (column(inputs, "walking_own") > 0.9)


def log_odds(graph: bytes, inputs: np.ndarray) -> np.ndarray:
    """What one judge says, shape (ticks,).

    Parameters
    ----------
    inputs : ndarray of float32, shape (ticks, len(INPUT_NAMES))
    """
    return _session(graph).run(None, {"inputs": inputs})[0].ravel()


class Judges(NamedTuple):
    """ONNX graphs from the inputs to log odds."""

    attempt: bytes
    """Whether the person is attempting to walk, rather than at rest, trembling or doing something else."""
    linear: bytes
    trees: bytes
    """These two: whether the steps fail, given such an attempt."""
    leg: bytes = b""
    """The same, in their place, from a gyroscope on a leg."""
    uneven: bytes = b""
    """Its twin for a leg without one, from how uneven the steps are. Both are empty if training had none."""
    trunk: bytes = b""
    """The same for the trunk, from signs that carry over from a leg. It is empty if training had a trunk."""

    def failing(self, inputs: np.ndarray) -> np.ndarray:
        """The log odds that the steps fail, by whichever judges suit the sensor, shape (ticks,).

        Parameters
        ----------
        inputs : ndarray of float32, shape (ticks, len(INPUT_NAMES))
        """
        on_trunk = column(inputs, "on_trunk") > 0
        failing = TREES_SHARE * log_odds(self.trees, inputs) + (1 - TREES_SHARE) * log_odds(self.linear, inputs)
        if self.leg and not on_trunk.all():
            by_acceleration = np.maximum(log_odds(self.uneven, inputs), failing - TREMBLING_MARGIN)
            by_leg = np.where(has_leg_gyroscope(inputs), log_odds(self.leg, inputs), by_acceleration)
            failing = np.where(on_trunk, failing, by_leg)
        return np.where(on_trunk, log_odds(self.trunk, inputs), failing) if self.trunk else failing

    def chances(self, inputs: np.ndarray, threshold: float) -> np.ndarray:
        """That a freeze goes on, and the stricter one that it is a freeze at all: shape (2, ticks).

        Either reaches the `threshold` where the steps fail and the attempt is sure enough.

        Parameters
        ----------
        inputs : ndarray of float32, shape (ticks, len(INPUT_NAMES))
        """
        inputs = np.ascontiguousarray(inputs)
        by_leg = (column(inputs, "on_trunk") == 0) & bool(self.leg)
        attempting = log_odds(self.attempt, inputs) + np.log(threshold / (1 - threshold))
        swings = by_leg & (column(inputs, "gyr_swing_near") > LEAST_SWING)
        attempting[swings & _amid_a_walk(inputs)] = np.inf
        going_on = np.where(swings, np.inf, attempting - GOING_ON)
        beyond_doubt = attempting - np.where(by_leg, LEG_BEYOND_DOUBT, BEYOND_DOUBT)
        return 0.5 + 0.5 * np.tanh(np.minimum(self.failing(inputs), [going_on, beyond_doubt]) / 2)
