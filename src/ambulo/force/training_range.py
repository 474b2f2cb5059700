"""Marks input on which an estimate of force cannot be trusted: turning, and anything unlike the training data."""

from collections.abc import Sequence

import numpy as np

from ambulo.activity.turning import is_turning, stride_means
from ambulo.core.recording import kind_of
from ambulo.force.data import Walk, with_mirrors
from ambulo.force.marks import Mark

MEAN_SLACK, SIZE_SLACK = {"acc": 3.0, "gyr": 0.4}, 0.6
"""How far beyond the training range a mean may lie, in SI units, and a size, as its logarithm."""
SIZE_FLOOR = {"acc": 0.3, "gyr": 0.1}
"""In SI units. Movement smaller than this all counts alike."""


def _traits(signals: np.ndarray, channels: Sequence[str]) -> np.ndarray:
    """Around each sample: every axis's mean, and then the log size of every channel's movement."""
    means = stride_means(signals)
    by_channel = np.repeat(np.eye(len(channels), dtype=np.float32), 3, axis=0)
    variance = stride_means(signals**2 @ by_channel) - means**2 @ by_channel
    floors = np.array([SIZE_FLOOR[kind_of(channel)] for channel in channels])
    return np.column_stack([means, np.log(variance.clip(0) + floors**2) / 2])


def range_of(walks: Sequence[Walk], channels: Sequence[str]) -> list[list[float]]:
    """The lowest and the highest traits that count as like those where force was measured.

    Notes
    -----
    1. Around each measured sample, of the walks and their mirror images, take each axis's mean over about a stride,
       which shows posture, and the log size of each channel's movement.
    2. Take the 0.5th and 99.5th percentile of each, and widen them by `MEAN_SLACK` and `SIZE_SLACK`.

    References
    ----------
    ambulo's own design: a network gives a plausible curve for any input, and the paper sees nothing but walking.
    """
    seen = np.concatenate([_traits(walk.signals, channels)[walk.measured][::5] for walk in with_mirrors(walks)])
    slack = np.r_[np.repeat([MEAN_SLACK[kind_of(channel)] for channel in channels], 3), [SIZE_SLACK] * len(channels)]
    return (np.percentile(seen, [0.5, 99.5], axis=0) + np.array([[-1], [1]]) * slack).round(3).tolist()


def marks(signals: np.ndarray, channels: Sequence[str], limits: Sequence[Sequence[float]]) -> np.ndarray:
    """Marks each sample at which the person turns, or moves as nobody did in training.

    Parameters
    ----------
    signals : ndarray, shape (samples, 3 * len(channels))
        Unbroken, at 100 Hz, in m/s² and rad/s.
    limits
        From `range_of`.

    Returns
    -------
    ndarray of int8, shape (samples,)
        Each a `Mark`.
    """
    traits, (lowest, highest) = _traits(signals, channels), limits
    marked = np.full(len(signals), Mark.NONE, np.int8)
    marked[((traits < lowest) | (traits > highest)).any(axis=1)] = Mark.UNLIKE_TRAINING
    marked[is_turning(traits[:, : signals.shape[1]], channels)] = Mark.TURNING
    return marked
