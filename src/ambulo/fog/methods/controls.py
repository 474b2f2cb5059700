"""What a gate must shut out: all that people do who never freeze, and tremor at rest."""

from collections.abc import Iterator, Sequence

import numpy as np

from ambulo.fog.data import HOP, RATE_HZ, Stretch
from ambulo.fog.methods.crops import CROP_HOPS, Targets, come_to_rest

REST_SHARE, TREMOR_SHARE = 0.3, 0.7
"""Of the crops, which are brought to rest; and of those that end in rest, real or made up, which get a tremor."""
LEAST_REST_HOPS, ONSET_HOPS, ONSET_WEIGHT = 24, 8, 4.0
TREMOR_HZ = (2.8, 8.5)
TREMOR_M_S2 = (0.2, 8.0)
STILL_M_S2 = 0.25
"""The root mean square of movement, below which a second counts as still."""


def _log_uniform(least: float, most: float, rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(np.log(least), np.log(most))))


def _wandering(count: int, every_s: float, rng: np.random.Generator) -> np.ndarray:
    """A curve of shape (count,) through standard normal values that are `every_s` apart."""
    places = np.arange(count) / (every_s * RATE_HZ)
    knots = rng.normal(size=int(places[-1]) + 2)
    return np.interp(places, np.arange(len(knots)), knots)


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


def are_controls(stretches: Sequence[Stretch]) -> np.ndarray:
    """Whether each stretch is from a further cohort in which nobody freezes, shape (stretches,)."""
    patients = {stretch.person.cohort for stretch in stretches if (stretch.frozen == 1).any()}
    return np.array([stretch.person.cohort not in {stretches[0].person.cohort, *patients} for stretch in stretches])


def gate_targets(wanted: Targets, control: bool) -> Targets:
    """With a first column of 1 in a freeze, 0 for a control, and NaN in a patient's other time."""
    truth = wanted.truth.copy()
    truth[(truth[:, 0] == 0) & (not control), 0] = np.nan
    return wanted._replace(truth=truth)


def with_tremor(
    drawn: Iterator[tuple[np.ndarray, Targets]], history: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, Targets]]:
    """Brings more crops to rest, and lets a tremor shake most of those that end in a good while of it.

    Trembling that follows straight on from steps is left to the real freezes. So a gate learns to tell the two apart
    by the attempt to walk.

    Parameters
    ----------
    drawn : iterator of ndarray of shape (history + CROP_HOPS * HOP, columns), and Targets
        From `draw_crops`, with `gate_targets`. The result has the same shapes.
    """
    for crop, wanted in drawn:
        if rng.random() < REST_SHARE:
            come_to_rest(crop, wanted, history, rng)
        resting = is_still(crop[history:]) & (wanted.truth[:, 0] != 1) & (wanted.truth[:, 1] == 0)
        rested_from = int(np.flatnonzero(np.r_[True, ~resting])[-1])
        if rested_from <= CROP_HOPS - LEAST_REST_HOPS and rng.random() < TREMOR_SHARE:
            _shake(crop, wanted, rested_from, history, rng)
        yield crop, wanted


def _shake(crop: np.ndarray, wanted: Targets, rested_from: int, history: int, rng: np.random.Generator) -> None:
    """The tremor was there all along, or sets in during the rest."""
    all_along = rng.random() < 0.5 and not (wanted.truth[:, 0] == 1).any()
    onset = rested_from + (0 if all_along else int(rng.integers(2 * ONSET_HOPS)))
    count = len(crop) if all_along else (CROP_HOPS - onset) * HOP - int(rng.integers(HOP))
    rising = np.minimum(1, np.arange(count) / (RATE_HZ * rng.uniform(0, 1.2) ** 3 + 1))
    crop[-count:] += rising[:, None] * made_up_tremor(count, crop.shape[1], rng)
    if all_along and rng.random() < 0.5:  # A stream that starts in mid-tremor, as `Streaming` shows it.
        crop[:history] = crop[history]
    wanted.truth[rested_from:, 0], wanted.weight[rested_from:] = 0, 1
    wanted.weight[onset : onset + ONSET_HOPS] = ONSET_WEIGHT
