"""What walking looks like along a sensor's own axes, in numbers that turn with the sensor.

Gravity gives the long axis. The rest comes from the stride's being unlike itself backward and in a mirror: which axes
move together, which leads, and which way the fast movements go. Size is divided out, so that slow gait looks alike.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from ambulo.activity.turning import TURNING_RAD_S
from ambulo.core.recording import kind_of

SPAN = 300
"""Samples in a window: two or three strides."""
LAGS, STRIDE = (0, 4, 10), 55
"""In samples at half the rate."""
LEAST_SPREAD = 0.1
"""Added to the spread between windows, since other people and other straps differ by more than one cohort shows."""


class Windows(NamedTuple):
    traits: np.ndarray
    """One row for each window."""
    sizes: np.ndarray
    """The root mean square of each channel's movement, in SI units."""
    turning: np.ndarray
    """Whether the person turns, which is no walking to judge by."""

    def touching(self, chosen: np.ndarray) -> "Windows":
        """Those that hold one of the chosen samples."""
        kept = np.logical_or.reduceat(chosen, edges(len(chosen))[:-1])
        return Windows(*(part[kept] for part in self))


class Signature(NamedTuple):
    """Of one sensor, over many walks."""

    traits: np.ndarray
    spread: np.ndarray
    sizes: np.ndarray

    def stored(self) -> list[list[float]]:
        return [part.astype(float).round(2).tolist() for part in self]


def edges(samples: int) -> np.ndarray:
    """Of equal windows that cover the samples."""
    return np.linspace(0, samples, max(round(samples / SPAN), 1) + 1).astype(int)


def windows_of(values: np.ndarray, channels: Sequence[str]) -> Windows:
    """`values` are the `channels` of one sensor, with acceleration first."""
    bounds, count = edges(len(values)), len(channels)
    # Smoothed, since the ringing after a heel strike belongs to the strap and not to the gait.
    cut = uniform_filter1d(values, 7, axis=0)[bounds[:-1, None] + np.arange(0, np.diff(bounds).min(), 2)]
    cut = cut.reshape(len(cut), -1, count, 3)
    mean = cut.mean(axis=1)
    moving = cut - mean[:, None]
    sizes = np.sqrt((moving**2).sum(axis=3).mean(axis=1)) + 1e-6
    moving /= sizes[:, None, :, None]
    power, flat, length = (moving**2).sum(axis=3), moving.reshape(len(cut), -1, 3 * count), cut.shape[1]
    ups = [mean[:, n] / (np.linalg.norm(mean[:, n], axis=1, keepdims=True) + 1e-6) for n in _with_gravity(channels)]
    skews = power.transpose(0, 2, 1) @ flat / length / 2
    pairs = [flat[:, : length - lag].transpose(0, 2, 1) @ flat[:, lag:] / (length - lag) for lag in LAGS]
    traits = np.hstack([part.reshape(len(cut), -1) for part in (*ups, skews, *pairs)])
    about_up = np.einsum("wti,wi->wt", cut[:, :, -1], ups[0]) if count == 2 else np.zeros((len(cut), 1))
    about_up = uniform_filter1d(uniform_filter1d(about_up, STRIDE), STRIDE)
    return Windows(traits, sizes, abs(about_up).mean(axis=1) > TURNING_RAD_S)


def _with_gravity(channels: Sequence[str]) -> list[int]:
    return [number for number, channel in enumerate(channels) if kind_of(channel) == "acc"]


def moved(turn: np.ndarray, channels: Sequence[str]) -> np.ndarray:
    """The matrix that does to traits what `values @ turn` does to a sensor. `turn` may be a mirror."""
    from scipy.linalg import block_diag

    whole = block_diag(*(turn * (np.linalg.det(turn) if kind_of(name) == "gyr" else 1) for name in channels))
    return block_diag(
        *[turn] * len(_with_gravity(channels)), *[whole] * len(channels), *[np.kron(whole, whole)] * len(LAGS)
    )


def signature_of(windows: Sequence[Windows]) -> Signature:
    """By medians, so that a few wrongly mounted recordings do not shape it."""
    traits, sizes, _ = map(np.concatenate, zip(*windows))
    usual = np.median(traits, axis=0)
    return Signature(usual, 1.48 * np.median(abs(traits - usual), axis=0), np.median(sizes, axis=0))


def mirrored(signature: Signature, channels: Sequence[str]) -> Signature:
    """Of the other leg, for a sensor whose axes are forward, left and up."""
    return signature._replace(traits=signature.traits @ moved(np.diag([1.0, -1.0, 1.0]), channels))


def gravity_alone(means: np.ndarray, sizes: np.ndarray, channels: Sequence[str]) -> Signature:
    """Where nothing is known of the walking but each axis's mean."""
    count = len(moved(np.eye(3), channels))
    traits, spread = np.zeros(count), np.full(count, np.inf)
    if _with_gravity(channels):
        traits[:3], spread[:3] = means[:3] / (np.linalg.norm(means[:3]) + 1e-6), 0.3
    return Signature(traits, spread, sizes)
