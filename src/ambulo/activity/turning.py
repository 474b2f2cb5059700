"""Flags the samples in which force's sensors turn, as a stream. `turns.py` finds whole turns and their angles."""

from collections.abc import Sequence

import numpy as np

from ambulo.activity.heading import smoothed
from ambulo.activity.motion import UP_S
from ambulo.core.recording import kind_of, sensor_of

TURNING_RAD_S = 0.5
"""The rate about the vertical, averaged over strides, above which a person is turning."""
RATE_HZ = 100


def stride_means(values: np.ndarray) -> np.ndarray:
    """The mean around each sample: two moving means of a stride each, so that the limbs' swing cancels.

    Parameters
    ----------
    values : ndarray, shape (samples, columns)
        Unbroken, at 100 Hz.

    Returns
    -------
    ndarray, shape (samples, columns)
        In the unit of `values`.
    """
    return smoothed(np.ascontiguousarray(values.T, float), UP_S, RATE_HZ).T


def is_turning(means: np.ndarray, channels: Sequence[str]) -> np.ndarray:
    """Whether the person turns at each sample. Never true unless a site has both acceleration and angular velocity.

    Parameters
    ----------
    means : ndarray, shape (samples, 3 * len(channels))
        `stride_means` of the channels, in m/s² and rad/s.

    Returns
    -------
    ndarray of bool, shape (samples,)

    Notes
    -----
    1. Take each sensor's mean acceleration for the vertical.
    2. Project its mean angular velocity onto that.
    3. Average over the sensors, and compare the size with `TURNING_RAD_S`.

    References
    ----------
    ambulo's own design: it needs neither a sensor on the trunk nor known axes.
    """
    by_channel = {channel: means[:, 3 * number : 3 * number + 3] for number, channel in enumerate(channels)}
    rates_rad_s = []
    for channel, gyr_rad_s in by_channel.items():
        if kind_of(channel) == "gyr" and (up := by_channel.get(f"{sensor_of(channel)}_acc")) is not None:
            rates_rad_s.append((up * gyr_rad_s).sum(axis=1) / (np.linalg.norm(up, axis=1) + 1e-9))
    return abs(np.mean(rates_rad_s, axis=0)) > TURNING_RAD_S if rates_rad_s else np.zeros(len(means), bool)
