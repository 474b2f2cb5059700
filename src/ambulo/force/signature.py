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

WINDOW_SAMPLES = 300
"""Samples in a window: two or three strides."""
LAGS, STRIDE = (0, 4, 10), 55
"""In samples at half the rate."""
LEAST_SPREAD = 0.1
"""Added to the spread between windows, since other people and other straps differ by more than one cohort shows."""


class Windows(NamedTuple):
    """One sensor's movement, in the windows that `window_edges` gives."""

    traits: np.ndarray
    """Of shape (windows, traits), without a unit."""
    sizes: np.ndarray
    """Of shape (windows, channels): the root mean square of the movement, in SI units."""
    turning: np.ndarray
    """Of shape (windows,): whether the person turns, which is no walking to judge by."""

    def touching(self, chosen: np.ndarray) -> "Windows":
        """The windows that hold one of the chosen samples.

        Parameters
        ----------
        chosen : ndarray of bool, shape (samples,)
        """
        kept = np.logical_or.reduceat(chosen, window_edges(len(chosen))[:-1])
        return Windows(*(part[kept] for part in self))


class Signature(NamedTuple):
    """How one sensor moves in walking, over many walks.

    Attributes
    ----------
    traits, spread : ndarray, shape (traits,)
        The median of `Windows.traits`, and their robust SD. It is infinite for a trait that is not known.
    sizes : ndarray, shape (channels,)
        The median of `Windows.sizes`, in SI units.
    """

    traits: np.ndarray
    spread: np.ndarray
    sizes: np.ndarray

    def stored(self) -> list[list[float]]:
        """The three fields as a model keeps them, to two decimals."""
        return [part.astype(float).round(2).tolist() for part in self]


def window_edges(samples: int) -> np.ndarray:
    """The rows, of shape (windows + 1,), that cut the samples into equal windows of about `WINDOW_SAMPLES`."""
    return np.linspace(0, samples, max(round(samples / WINDOW_SAMPLES), 1) + 1).astype(int)


def windows_of(values: np.ndarray, channels: Sequence[str]) -> Windows:
    """Describes each window of one sensor's movement.

    Parameters
    ----------
    values : ndarray, shape (samples, 3 * len(channels))
        The `channels` of one sensor, with acceleration first; unbroken, at 100 Hz, in m/s² and rad/s.

    Notes
    -----
    1. Smooth over seven samples, keep every second one, and cut into windows.
    2. Take each channel's mean off, and divide by the size of what is left.
    3. The traits are the direction of gravity; each axis's product with each channel's power, which shows which way
       the fast movements go; and the product of every two axes at each of `LAGS`.
    4. A window is turning if its mean rate about gravity exceeds `TURNING_RAD_S`.

    References
    ----------
    ambulo's own design: every trait turns with the sensor, so a mounting is tried by one matrix product.
    """
    bounds, count = window_edges(len(values)), len(channels)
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


def turn_of_traits(turn: np.ndarray, channels: Sequence[str]) -> np.ndarray:
    """The matrix that does to traits what `values @ turn` does to a sensor.

    Parameters
    ----------
    turn : ndarray, shape (3, 3)
        A rotation or a mirror.

    Returns
    -------
    ndarray, shape (traits, traits)
    """
    whole = _along_diagonal([turn * (np.linalg.det(turn) if kind_of(name) == "gyr" else 1) for name in channels])
    return _along_diagonal(
        [turn] * len(_with_gravity(channels)) + [whole] * len(channels) + [np.kron(whole, whole)] * len(LAGS)
    )


def _along_diagonal(squares: Sequence[np.ndarray]) -> np.ndarray:
    """As SciPy's `block_diag`, whose import takes longer than the force of a short walk."""
    ends = np.cumsum([len(square) for square in squares])
    matrix = np.zeros((ends[-1], ends[-1]))
    for square, end in zip(squares, ends):
        matrix[end - len(square) : end, end - len(square) : end] = square
    return matrix


def signature_of(windows: Sequence[Windows]) -> Signature:
    """By medians, so that a few wrongly mounted recordings do not shape it."""
    traits, sizes, _ = map(np.concatenate, zip(*windows))
    usual = np.median(traits, axis=0)
    return Signature(usual, 1.48 * np.median(abs(traits - usual), axis=0), np.median(sizes, axis=0))


def mirrored(signature: Signature, channels: Sequence[str]) -> Signature:
    """Of the other leg, for a sensor whose axes are forward, left and up."""
    return signature._replace(traits=signature.traits @ turn_of_traits(np.diag([1.0, -1.0, 1.0]), channels))


def gravity_alone(means: np.ndarray, sizes: np.ndarray, channels: Sequence[str]) -> Signature:
    """The signature where nothing is known of the walking but its means and sizes.

    Parameters
    ----------
    means : ndarray, shape (3 * len(channels),)
    sizes : ndarray, shape (len(channels),)
        Both in SI units.
    """
    count = len(turn_of_traits(np.eye(3), channels))
    traits, spread = np.zeros(count), np.full(count, np.inf)
    if _with_gravity(channels):
        traits[:3], spread[:3] = means[:3] / (np.linalg.norm(means[:3]) + 1e-6), 0.3
    return Signature(traits, spread, sizes)
