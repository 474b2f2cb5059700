"""Makes up what walking tests hold little of, and a cue must stay silent in: rest, and tremor at rest."""

import numpy as np

from ambulo.fog.data import HOP, RATE_HZ

TREMOR_HZ = (2.8, 8.5)
TREMOR_M_S2 = (0.1, 8.0)
STILL_M_S2 = 0.25
"""The root mean square of movement, below which a second counts as still."""


def _log_uniform(least: float, most: float, rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(np.log(least), np.log(most))))


def _wandering(count: int, every_s: float, rng: np.random.Generator) -> np.ndarray:
    """A curve of shape (count,) through standard normal values that are `every_s` apart."""
    places = np.arange(count) / (every_s * RATE_HZ)
    knots = rng.normal(size=int(places[-1]) + 2)
    return np.interp(places, np.arange(len(knots)), knots)


def made_up_rest(count: int, columns: int, rng: np.random.Generator) -> np.ndarray:
    """A sensor's noise and a body's sway, without gravity: shape (count, columns), in m/s²."""
    time_s = np.arange(count)[:, None] / RATE_HZ

    def sway(low_hz: float, high_hz: float, least: float, most: float) -> np.ndarray:
        size = _log_uniform(least, most, rng) * rng.normal(size=columns)
        return size * np.sin(2 * np.pi * rng.uniform(low_hz, high_hz) * time_s + rng.uniform(0, 7, columns))

    noise = rng.normal(size=(count, columns)) * _log_uniform(0.001, 0.1, rng)
    return noise + sway(0.1, 0.5, 0.003, 0.15) + sway(0.3, 1.2, 0.001, 0.04)


def made_up_tremor(count: int, columns: int, rng: np.random.Generator) -> np.ndarray:
    """One rhythm that wanders in rate and size, and may have an overtone: shape (count, columns), in m/s²."""
    rate_hz = rng.uniform(*TREMOR_HZ) + rng.uniform(0, 0.3) * _wandering(count, 1.0, rng)
    phase = 2 * np.pi * np.cumsum(rate_hz)[:, None] / RATE_HZ
    size = _log_uniform(*TREMOR_M_S2, rng) * np.exp(rng.uniform(0, 0.4) * _wandering(count, 1.5, rng))

    def harmonic(number: int) -> np.ndarray:
        direction = rng.normal(size=columns) * np.sqrt(3 / columns) / 1.6
        out_of_step = rng.uniform(0, 7, columns) * rng.integers(2)  # Along a line, or round an ellipse.
        return direction * np.sin(number * phase + out_of_step + rng.uniform(0, 7))

    return size[:, None] * (harmonic(1) + max(0, rng.uniform(-0.4, 0.4)) * harmonic(2))


def is_still(samples: np.ndarray) -> np.ndarray:
    """Whether the second up to each decision is still, shape (decisions,).

    Parameters
    ----------
    samples : ndarray, shape (decisions * HOP, columns)
    """
    hops, per_s = samples.reshape(-1, HOP, samples.shape[1]).astype(float), RATE_HZ // HOP
    moments = np.pad([hops.mean(1), (hops**2).mean(1)], ((0, 0), (per_s - 1, 0), (0, 0)), "edge")
    mean, mean_square = np.lib.stride_tricks.sliding_window_view(moments, per_s, axis=1).mean(-1)
    return 3 * (mean_square - mean**2).mean(1) < STILL_M_S2**2
