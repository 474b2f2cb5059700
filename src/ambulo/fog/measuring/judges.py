"""A freeze is an attempt to walk in which the steps fail. Each half of that has its own judges."""

from typing import NamedTuple

import numpy as np

from ambulo.fog.measuring.features_context import INPUT_NAMES
from ambulo.fog.measuring.features_window import GYR_NAMES
from ambulo.models.graph import session

TREES_SHARE = 0.6
"""Of the log odds that steps fail. Beside a gyroscope on a leg they have none: there, they carry over worse."""
ATTEMPT_MARGIN = 0.8
"""In log odds. Thresholds lie near 0.3, and an attempt to walk has to be at least as likely as not."""
_GYROSCOPE = np.array([name.startswith(GYR_NAMES) for name in INPUT_NAMES])


def column(inputs: np.ndarray, name: str) -> np.ndarray:
    """One of INPUT_NAMES, shape (ticks,).

    Parameters
    ----------
    inputs : ndarray, shape (ticks, len(INPUT_NAMES))
    """
    return inputs[:, INPUT_NAMES.index(name)]


def for_linear(inputs: np.ndarray) -> np.ndarray:
    """The inputs, in the same shape, without the trunk's gyroscope: its sizes do not mean what a leg's do.

    Parameters
    ----------
    inputs : ndarray, shape (ticks, len(INPUT_NAMES))
    """
    hidden = (column(inputs, "on_trunk") > 0) & np.isfinite(column(inputs, "gyr_swing_own"))
    return np.where(hidden[:, None] & _GYROSCOPE, np.float32(np.nan), inputs) if hidden.any() else inputs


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

    def chance(self, inputs: np.ndarray) -> np.ndarray:
        """The lesser of the two chances, shape (ticks,).

        Parameters
        ----------
        inputs : ndarray of float32, shape (ticks, len(INPUT_NAMES))
        """
        inputs = np.ascontiguousarray(inputs)
        failing = log_odds(self.linear, for_linear(inputs))
        leg_gyroscope = (column(inputs, "on_trunk") == 0) & np.isfinite(column(inputs, "gyr_swing"))
        if not leg_gyroscope.all():
            failing = failing + ~leg_gyroscope * TREES_SHARE * (log_odds(self.trees, inputs) - failing)
        return 0.5 + 0.5 * np.tanh(np.minimum(failing, log_odds(self.attempt, inputs) - ATTEMPT_MARGIN) / 2)
