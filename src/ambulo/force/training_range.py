"""Marks input on which an estimate of force cannot be trusted: turning, and anything unlike the training data."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import uniform_filter1d

from ambulo.core.recording import kind_of, sensor_of
from ambulo.force.data import Walk, with_mirrors
from ambulo.force.signature import TURNING_RAD_S

REASONS = ("", "unlike the training data", "turning", "mounting not known")
SPAN = 111
"""Samples in each of the two moving means: about a stride, so that the limbs' swing cancels."""
MEAN_SLACK, SIZE_SLACK = {"acc": 3.0, "gyr": 0.4}, 0.6
"""How far beyond the training range a mean may lie, in SI units, and a size, as its logarithm."""
SIZE_FLOOR = {"acc": 0.3, "gyr": 0.1}


def _smooth(values: np.ndarray) -> np.ndarray:
    once = uniform_filter1d(np.ascontiguousarray(values.T, float), SPAN, mode="reflect")
    return uniform_filter1d(once, SPAN, mode="reflect").T


def _traits(signals: np.ndarray, channels: Sequence[str]) -> np.ndarray:
    """Around each sample: every axis's mean, and then the log size of every channel's movement."""
    means = _smooth(signals)
    by_channel = np.repeat(np.eye(len(channels), dtype=np.float32), 3, axis=0)
    variance = _smooth(signals**2 @ by_channel) - means**2 @ by_channel
    floors = np.array([SIZE_FLOOR[kind_of(channel)] for channel in channels])
    return np.column_stack([means, np.log(variance.clip(0) + floors**2) / 2])


def range_of(walks: Sequence[Walk], channels: Sequence[str]) -> list[list[float]]:
    """The lowest and highest traits that count as like those where force was measured."""
    seen = np.concatenate([_traits(walk.signals, channels)[walk.measured][::5] for walk in with_mirrors(walks)])
    slack = np.r_[np.repeat([MEAN_SLACK[kind_of(channel)] for channel in channels], 3), [SIZE_SLACK] * len(channels)]
    return (np.percentile(seen, [0.5, 99.5], axis=0) + np.array([[-1], [1]]) * slack).round(3).tolist()


def marks(signals: np.ndarray, channels: Sequence[str], limits: Sequence[Sequence[float]]) -> np.ndarray:
    """For each sample, its place in REASONS."""
    traits = _traits(signals, channels)
    marked = np.array(((traits < limits[0]) | (traits > limits[1])).any(axis=1), np.int8)
    turns = []
    for number, channel in enumerate(channels):
        if channel.endswith("gyr") and (acc := f"{sensor_of(channel)}_acc") in channels:
            up, turn = (traits[:, 3 * n : 3 * n + 3] for n in (channels.index(acc), number))
            turns.append((up * turn).sum(axis=1) / (np.linalg.norm(up, axis=1) + 1e-9))
    if turns:
        marked[abs(np.mean(turns, axis=0)) > TURNING_RAD_S] = 2
    return marked
