"""What shows, in a few strides of one sensor's signal, which part of the body it is on."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

RATE_HZ, WINDOW, HOP = 32, 128, 64
STRIDE_HZ, SWAY_HZ, SLOW_HZ, FAST_HZ = (0.6, 1.3), (0.55, 1.3), (0.4, 3.0), (3.0, 17.0)
STRIDE_SAMPLES, ENVELOPE_SAMPLES = slice(24, 64), 8
LEAST_SLOW_M_S2, LEAST_REGULARITY, MOST_LEAN_DEG = 0.5, 0.2, 25.0
"""Stepping moves the sensor, repeats itself, and leaves the posture as it was."""
TREMOR_HZ, PEAK_BINS, MOST_TREMOR = (2.7, 9.0), 9, 0.4
"""A window with more of its power than this in one such peak is not judged: tremor hides a leg's rests."""

_FREQUENCY_HZ = np.fft.rfftfreq(2 * WINDOW, 1 / RATE_HZ)
_RAMP = np.linspace(-1, 1, WINDOW, dtype=np.float32)


class Signs(NamedTuple):
    """Those of one window, or their medians. None depends on how the sensor is turned. Sizes are root mean squares."""

    regularity: float
    """The slow acceleration's correlation with itself a stride later."""
    pulse_m_s2: float
    """How much the jolts swell and fade once a stride. A leg is struck once a stride, and the trunk at each step."""
    rest: float
    """The calm moments' acceleration over the busy ones'. A leg rests while it stands; the trunk and arm never do."""
    sway_m_s2: float
    """Level acceleration once a stride."""
    level_over_upright: float
    """Of slow acceleration. The trunk bounces more than it sways, unless its steps are very short."""
    fast_m_s2: float
    swing_deg: float
    """Turning about the level axes. 0 without a gyroscope."""


def signs_of(samples: np.ndarray) -> np.ndarray:
    """The signs of each window in which the person seems to step.

    Parameters
    ----------
    samples : ndarray, shape (windows, WINDOW, 6)
        Acceleration in m/s² and angular velocity in rad/s, at RATE_HZ.

    Returns
    -------
    ndarray, shape (stepping windows, len(Signs._fields))
    """
    samples = samples[samples[..., :3].var(axis=1).sum(axis=1) > LEAST_SLOW_M_S2**2]
    acc, gyr = np.split(np.ascontiguousarray(samples.transpose(0, 2, 1)), 2, axis=1)
    up = _unit(acc.mean(axis=2))
    moving = _centred(acc) - (acc @ _RAMP / (_RAMP @ _RAMP))[..., None] * _RAMP
    upright, level = _powers_about(up, moving)
    jolts = _envelope(np.diff(acc, axis=2))
    calm, busy = np.percentile(_envelope(moving), [20, 80], axis=1)
    tilting = _powers_about(up, _centred(gyr))[1] / (2 * np.pi * _FREQUENCY_HZ.clip(SLOW_HZ[0])) ** 2
    alike = np.fft.irfft((upright + level) * _within(SLOW_HZ))[:, :WINDOW] / (WINDOW - np.arange(WINDOW))
    regularity = alike[:, STRIDE_SAMPLES].max(axis=1) / alike[:, 0].clip(1e-12)
    signs = (
        regularity,
        _size(_power(_centred(jolts)), STRIDE_HZ),
        calm / busy,
        _size(level, SWAY_HZ),
        _size(level, SLOW_HZ) / _size(upright, SLOW_HZ),
        _size(upright + level, FAST_HZ),
        np.degrees(_size(tilting, SLOW_HZ)),
    )
    before, after = (_unit(half.mean(axis=2)) for half in np.split(acc, 2, axis=2))
    same_posture = (before * after).sum(axis=1) > np.cos(np.radians(MOST_LEAN_DEG))
    moves = _size(upright + level, SLOW_HZ) > LEAST_SLOW_M_S2
    peak = PEAK_BINS * uniform_filter1d(upright + level, PEAK_BINS, axis=1)[:, _within(TREMOR_HZ)].max(axis=1)
    trembles = peak > MOST_TREMOR * (upright + level).sum(axis=1)
    return np.column_stack(signs)[moves & same_posture & ~trembles & (regularity > LEAST_REGULARITY)]


def _powers_about(up: np.ndarray, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The spectra along `up`, and across it."""
    along = _power(np.einsum("wa,was->ws", up, vectors))
    return along, (_power(vectors).sum(axis=1) - along).clip(0)


def _power(values: np.ndarray) -> np.ndarray:
    return np.abs(np.fft.rfft(values, 2 * WINDOW) / WINDOW) ** 2


def _within(band_hz: tuple[float, float]) -> np.ndarray:
    return (band_hz[0] <= _FREQUENCY_HZ) & (band_hz[1] > _FREQUENCY_HZ)


def _size(power: np.ndarray, band_hz: tuple[float, float]) -> np.ndarray:
    return np.sqrt(power[:, _within(band_hz)].sum(axis=1) + 1e-12)


def _envelope(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(uniform_filter1d((vectors**2).sum(axis=1), ENVELOPE_SAMPLES, axis=1).clip(1e-12))


def _centred(values: np.ndarray) -> np.ndarray:
    return values - values.mean(axis=-1, keepdims=True)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-6)
