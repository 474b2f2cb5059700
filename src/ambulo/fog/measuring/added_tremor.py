"""Adds tremor to real standing and sitting, since no cohort that may be trained on has enough of it."""

from dataclasses import replace

import numpy as np

from ambulo.core.intervals import covered
from ambulo.core.recording import GRAVITY_M_S2, Recording, kind_of, sensor_of

FREQUENCY_HZ, AMPLITUDE_M_S2 = (2.8, 8.5), (0.2, 7.0)


def with_tremor(recording: Recording, spans_s: np.ndarray, rng: np.random.Generator) -> Recording:
    """The recording with another tremor in each span: even or wandering, pure or with overtones, in any direction.

    Parameters
    ----------
    spans_s : ndarray, shape (spans, 2)
    """
    channels = {name: values.copy() for name, values in recording.channels.items()}
    for span_s in spans_s:
        rows = covered(recording.time_s, span_s[None])
        if (time_s := recording.time_s[rows]).size < 2:
            continue
        frequency_hz = rng.uniform(*FREQUENCY_HZ) * (1 + rng.uniform(0, 0.08) * _wandering(time_s, rng))
        phase = 2 * np.pi * np.cumsum(frequency_hz * np.gradient(time_s))
        envelope = np.exp(rng.uniform(0, 0.4) * _wandering(time_s, rng))
        sizes = {sensor: np.exp(rng.uniform(*np.log(AMPLITUDE_M_S2))) for sensor in sorted(recording.sensors)}
        for name, values in channels.items():
            if kind_of(name) in ("acc", "gyr"):
                # A limb may shake with much rotation, or with hardly any.
                size = sizes[sensor_of(name)] * (1 if kind_of(name) == "acc" else np.exp(rng.uniform(-7, -1)))
                values[rows] += size * envelope[:, None] * _wave(phase, rng)
    return replace(recording, channels=channels)


def made_up_rest(site: str, duration_s: float, rng: np.random.Generator) -> Recording:
    """A sensor that sways a little, labelled as not frozen."""
    time_s = np.arange(0, duration_s, 1 / 50)
    sway = np.column_stack([_wandering(time_s, rng) for _ in range(3)]) * np.exp(rng.uniform(-4, -1))
    acc = sway + rng.normal([0, 0, GRAVITY_M_S2], rng.uniform(0.02, 0.1), sway.shape)
    return Recording(time_s, {f"{site}_acc": acc, "fog": np.zeros(len(time_s))}, 50)


def _wandering(time_s: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    knots_s = np.arange(time_s[0], time_s[-1] + 3, rng.uniform(0.7, 3))
    return np.interp(time_s, knots_s, rng.normal(size=len(knots_s)))


def _wave(phase: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    directions = rng.normal(size=(3, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    shares = np.r_[1, rng.uniform(-0.3, 0.5, 2).clip(0)]
    return np.column_stack([np.sin(phase), np.cos(phase), np.sin(2 * phase)]) * shares @ directions
