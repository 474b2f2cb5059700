"""Describes one sensor in one task by its spectrum and its size: tremor, slowness and smallness of movement."""

from collections.abc import Sequence

import numpy as np

from ambulo.core.recording import kind_of, other_side, sensor_of
from ambulo.signal.resample import windows

RATE_HZ = 100
WINDOW = 2 * RATE_HZ
EDGES_HZ = np.array([0.3, 1, 2, 3, 4, 5, 6, 7, 8.5, 10, 12, 15, 19, 25])
BANDS = len(EDGES_HZ) - 1
BAND_LEVELS = 3 * BANDS
"""The first features are the mean log power in each band and axis. They alone make the `bands` tokens."""
FLOOR = 1e-7
"""Added to a power before its logarithm is taken."""


def power_spectra(frames: np.ndarray) -> np.ndarray:
    """The power density of frames at RATE_HZ, each about its own mean and under a Hann taper.

    Parameters
    ----------
    frames : ndarray, shape (..., samples)

    Returns
    -------
    ndarray, shape (..., samples // 2 + 1)
        In the signal's unit squared per Hz.
    """
    taper = np.hanning(frames.shape[-1] + 1)[:-1].astype(np.float32)
    spectra = np.fft.rfft((frames - frames.mean(axis=-1, keepdims=True)) * taper)
    return (spectra.real**2 + spectra.imag**2) * np.float32(2 / RATE_HZ / (taper @ taper))


def _band_powers(stretches: Sequence[np.ndarray], length: int, edges_hz: np.ndarray) -> np.ndarray:
    """Of shape (frames, axes, bands)."""
    hz = np.fft.rfftfreq(length, 1 / RATE_HZ)[:, None]
    members = ((hz >= edges_hz[:-1]) & (hz < edges_hz[1:])).astype(np.float32)
    return np.concatenate(
        [power_spectra(windows(part, length, length // 4).swapaxes(1, 2)) @ members for part in stretches]
    )


def _ranked(values: np.ndarray, shares: Sequence[float]) -> np.ndarray:
    """The values at these shares of the way through each sorted column."""
    return np.sort(values, axis=0)[np.rint(np.array(shares) * (len(values) - 1)).astype(int)]


def describe(stretches: Sequence[np.ndarray]) -> np.ndarray:
    """The features of one sensor in one task. None depends on how long the task lasted.

    Parameters
    ----------
    stretches : sequence of ndarray, shape (samples, 3)
        Unbroken, at RATE_HZ and of WINDOW samples or more, in m/s² or rad/s.

    Returns
    -------
    ndarray, shape (SIZE,)
        All are natural logarithms.

    Notes
    -----
    1. Level: the mean log power in each band and axis, over 2 s frames.
    2. Shape: that level less its mean over bands, and its steps from band to band, also for the axes together.
    3. Spread: the 10th, 50th and 90th percentile of each band's power over 1 s frames, as tremor comes and goes.
    4. Size: four percentiles of the distance from the mean, on each axis and in all.

    References
    ----------
    ambulo's own design: it needs no pretrained weights, and suits any sensor, site and task.
    """
    long_frames = _band_powers(stretches, WINDOW, EDGES_HZ)
    short_frames = _band_powers(stretches, RATE_HZ, EDGES_HZ[1:])
    level, total = np.log(long_frames + FLOOR).mean(axis=0), np.log(long_frames.sum(axis=1) + FLOOR).mean(axis=0)
    spread = _ranked(np.concatenate([short_frames, short_frames.sum(axis=1, keepdims=True)], axis=1), (0.1, 0.5, 0.9))
    moving = np.concatenate([part - part.mean(axis=0) for part in stretches])
    sizes = _ranked(np.column_stack([abs(moving), np.linalg.norm(moving, axis=1)]), (0.25, 0.5, 0.75, 0.95))
    shape = level - level.mean(axis=1, keepdims=True), np.diff(level), np.diff(total)
    parts = level, *shape, np.log(spread + FLOOR), np.log(sizes + 1e-4)
    return np.concatenate([part.ravel() for part in parts]).astype(np.float32)


SIZE = len(describe([np.zeros((WINDOW, 3), np.float32)]))


def by_extreme(features: np.ndarray, channels: Sequence[str]) -> np.ndarray:
    """Replace left and right by the larger and the smaller of the two, keeping the shape.

    The disease starts on one side, and it may be either. If one side is missing, both are.

    Parameters
    ----------
    features : ndarray, shape (..., channels, features)
    """
    ordered = features.copy()
    for left, channel in enumerate(channels):
        twin = f"{other_side(sensor_of(channel))}_{kind_of(channel)}"
        if sensor_of(channel).endswith("_l") and twin in channels:
            pair = features[..., left, :], features[..., channels.index(twin), :]
            ordered[..., left, :], ordered[..., channels.index(twin), :] = np.maximum(*pair), np.minimum(*pair)
    return ordered
