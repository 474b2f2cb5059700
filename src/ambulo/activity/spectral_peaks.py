"""A sensor's spectrum in short windows, and the strongest peak of each. No rotation of the sensor changes them."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

WINDOW_S, HOP_S = 2, 0.5
BIN_HZ = 1 / WINDOW_S
FREQUENCIES_HZ = np.arange(0, 19, BIN_HZ, dtype=np.float32)
SLACK_HZ = 0.35
"""How far a peak may wander out of its band."""


class Spectra:
    """The power of a signal, as its mean square summed over the axes, in windows of `WINDOW_S` every `HOP_S`.

    Parameters
    ----------
    signal : ndarray, shape (samples, 3)
        At least one window long.
    rate_hz : int
    """

    def __init__(self, signal: np.ndarray, rate_hz: int) -> None:
        axes = np.ascontiguousarray(signal.T, np.float32)
        windows = sliding_window_view(axes, WINDOW_S * rate_hz, axis=1)[:, :: round(HOP_S * rate_hz)]
        squares = sum(np.square(np.ascontiguousarray(axis) @ _basis(rate_hz)) for axis in windows)
        cosines, sines = np.hsplit(np.asarray(squares), 2)
        self._power = cosines + sines
        self._rows = np.arange(len(self._power))
        self._below = np.zeros((len(self._power), len(FREQUENCIES_HZ) + 1), np.float32)
        np.cumsum(self._power, axis=1, out=self._below[:, 1:])

    def between(self, low_hz: np.ndarray | float = 0, high_hz: np.ndarray | float = np.inf) -> np.ndarray:
        """The power in a band of each window, shape (windows,). A bin that an edge cuts counts in part.

        Parameters
        ----------
        low_hz, high_hz : float or ndarray, shape (windows,)
        """
        return self._up_to(high_hz) - self._up_to(low_hz)

    def _up_to(self, edge_hz: np.ndarray | float) -> np.ndarray:
        place = np.clip(edge_hz / BIN_HZ + 0.5, 0, len(FREQUENCIES_HZ) - 1e-3)
        whole = place.astype(int)
        return self._below[self._rows, whole] + (place - whole) * self._power[self._rows, whole]

    def peak_hz(self, low_hz: float, high_hz: float) -> np.ndarray:
        """The frequency of each window's strongest peak in a band, shape (windows,); 0 on a mere flank.

        Power is divided by frequency, so that a fundamental wins over its harmonics.
        """
        band = slice(round(low_hz / BIN_HZ), round(high_hz / BIN_HZ) + 1)
        top = band.start + (self._power[:, band] / FREQUENCIES_HZ[band]).argmax(axis=1)
        before, at, after = (np.sqrt(self._power[self._rows, top + step]) for step in (-1, 0, 1))
        # This is exact for a sinusoid under a Hann taper.
        frequency_hz = BIN_HZ * (top + 2 * (after - before) / (before + 2 * at + after + 1e-12))
        return np.where((frequency_hz > low_hz - SLACK_HZ) & (frequency_hz < high_hz + SLACK_HZ), frequency_hz, 0)


@cache
def _basis(rate_hz: int) -> np.ndarray:
    """Takes a window's mean away, tapers it, and gives the cosine parts and then the sine parts of its spectrum."""
    width = WINDOW_S * rate_hz
    taper = np.hanning(width + 1)[:-1, None]
    phase = 2 * np.pi * np.outer(np.arange(width) / rate_hz, FREQUENCIES_HZ)
    basis = np.hstack([np.cos(phase), np.sin(phase)]) * taper * np.sqrt(2 / (width * (taper**2).sum()))
    return (basis - basis.mean(axis=0)).astype(np.float32)
