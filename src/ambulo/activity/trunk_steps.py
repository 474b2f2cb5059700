"""Initial contacts from one sensor on the lower back or sternum, however it is turned."""

import numpy as np
import polars as pl
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, uniform_filter1d

from ambulo.activity.contact_table import CONTACTS, contact_table
from ambulo.activity.motion import Motion
from ambulo.activity.trunk_lengths import stride_lengths_m
from ambulo.activity.trunk_sides import sides
from ambulo.activity.trunk_signal import Trunk, detrended, dot, trunk_during
from ambulo.core.intervals import covered

VERTICAL_SMOOTHING_S, LEVEL_SMOOTHING_S, JERK_SMOOTHING_S = 0.06, 0.1, 0.04
"""The SDs of Gaussian filters. The level one is wide enough to take out tremor."""
JERK_WEIGHT_S = 0.25
"""Turns the level jerk into an acceleration that weighs about as much as the vertical one."""
LEAST_JOLT_M_S2 = 0.1
LEAST_APART_S, LEAST_APART_STEPS = 0.2, 0.6
DELAY_S = 0.05
"""From the foot's contact to the peak of the trunk's jolt."""
STEP_TIMES_S, RHYTHM_S, RHYTHM_RATE_HZ = (0.28, 1.2), 8, 25
SWAY_WEIGHT = 0.5
BEFORE_STEP_S, AFTER_CONTACT_S, STILL_SHARE = (-1.2, -0.7), (0.0, 1.0), 0.1
"""Around a peak: the trunk was still if its jerk in the first span is under this share of that in the second."""


def trunk_contacts(motion: Motion, walking: np.ndarray, height_m: float | None) -> pl.DataFrame:
    """The `CONTACTS` that a sensor on the trunk feels, with sides and stride lengths. The trunk shows no toe-off.

    Parameters
    ----------
    walking : ndarray, shape (stretches, 2)
        In seconds, sorted and disjoint.
    height_m : float or None
        The person's.

    Notes
    -----
    1. As a foot takes the weight, the trunk is pushed up, braked, and sent towards the other side. Its jolt is the
       upward acceleration plus the size of the level jerk. A shuffling step has little of the first, but keeps the
       second, and neither needs to know where forward is.
    2. Find the jolt's peaks.
    3. Find the usual step time around each: the lag at which the jolt repeats and the sway reverses.
    4. Of two peaks that are closer than `LEAST_APART_STEPS` of that, keep the higher.
    5. Drop peaks that closely follow standing still. They are the shift of weight before a first step.

    References
    ----------
    ambulo's own design. The trunk's accelerations: Zijlstra and Hof 2003, doi:10.1016/S0966-6362(02)00190-X.
    """
    trunk = trunk_during(motion, walking)
    if trunk is None:
        return CONTACTS.frame()
    rows = contact_rows(trunk)
    time_s = np.interp(rows, np.arange(len(trunk.time_s)), trunk.time_s)
    kept = covered(time_s, walking)
    if not kept.any():
        return CONTACTS.frame()
    rows, time_s = rows[kept], time_s[kept]
    lengths_m = stride_lengths_m(trunk, rows, time_s, height_m)
    return contact_table(time_s, sides(trunk, rows, time_s), motion.site, stride_length_m=lengths_m)


def contact_rows(trunk: Trunk) -> np.ndarray:
    """Where the contacts lie in the signal, to a fraction of a sample: shape (contacts,)."""
    rate_hz = trunk.rate_hz
    sway_m_s2 = _smoothed(trunk.level_m_s2, LEVEL_SMOOTHING_S * rate_hz)
    jerk_m_s3 = np.gradient(sway_m_s2, 1 / rate_hz, axis=1)
    jerk_size_m_s3 = _smoothed(np.sqrt(dot(jerk_m_s3, jerk_m_s3)), JERK_SMOOTHING_S * rate_hz)
    jolt = _smoothed(trunk.vertical_m_s2, VERTICAL_SMOOTHING_S * rate_hz)
    jolt += JERK_WEIGHT_S * detrended(jerk_size_m_s3, rate_hz)

    is_peak = (jolt == maximum_filter1d(jolt, 2 * round(LEAST_APART_S * rate_hz) + 1)) & (jolt > LEAST_JOLT_M_S2)
    peaks = 1 + np.flatnonzero(is_peak[1:-1] & (jolt[1:-1] > jolt[:-2]))
    step_s = _usual_step_s(trunk, jolt, sway_m_s2, peaks)
    close = np.flatnonzero(np.diff(peaks) / rate_hz < LEAST_APART_STEPS * step_s[1:])
    peaks = np.delete(peaks, close + (jolt[peaks[close + 1]] < jolt[peaks[close]]))
    peaks = peaks[~_is_setting_off(jerk_size_m_s3, peaks, rate_hz)]

    rise, fall = jolt[peaks] - jolt[peaks - 1], jolt[peaks] - jolt[peaks + 1]
    tops = peaks + (rise - fall) / (rise + fall) / 2  # Of a parabola through three samples.
    return tops[tops >= DELAY_S * rate_hz] - DELAY_S * rate_hz


def _smoothed(values: np.ndarray, sd_samples: float) -> np.ndarray:
    return gaussian_filter1d(values, sd_samples, truncate=3)


def _is_setting_off(jerk_size_m_s3: np.ndarray, peaks: np.ndarray, rate_hz: int) -> np.ndarray:
    """Whether the trunk was still too short a time ago for a foot to have been lifted and set down since."""
    total = np.cumsum(jerk_size_m_s3, dtype=float)

    def mean(span_s: tuple[float, float]) -> np.ndarray:
        start, end = ((peaks + round(at_s * rate_hz)).clip(0, len(total) - 1) for at_s in span_s)
        return (total[end] - total[start]) / (end - start).clip(1)

    is_seen = peaks > -BEFORE_STEP_S[1] * rate_hz + 1
    return is_seen & (mean(BEFORE_STEP_S) < STILL_SHARE * mean(AFTER_CONTACT_S))


def _usual_step_s(trunk: Trunk, jolt: np.ndarray, sway_m_s2: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    """The jolt alone repeats after a stride as well as after a step, and better where the person limps."""
    every = trunk.rate_hz // RHYTHM_RATE_HZ
    first = -round(trunk.time_s[0] * trunk.rate_hz) % trunk.rate_hz  # Whole seconds, wherever the signal was cut.
    lags = np.arange(*(round(step_s * RHYTHM_RATE_HZ) for step_s in STEP_TIMES_S))
    jolt = _smoothed(jolt, VERTICAL_SMOOTHING_S * trunk.rate_hz)
    fit = _repeats(jolt[None, first::every], lags) - SWAY_WEIGHT * _repeats(sway_m_s2[:, first::every], lags)
    seconds = ((peaks - first) // trunk.rate_hz).clip(0, fit.shape[1] - 1)
    return lags[fit.argmax(axis=0)][seconds] / RHYTHM_RATE_HZ


def _repeats(values: np.ndarray, lags: np.ndarray) -> np.ndarray:
    """The autocorrelation over the `RHYTHM_S` around each second, of shape (lags, seconds)."""
    axes, samples = values.shape
    seconds, reach = samples // RHYTHM_RATE_HZ + 1, lags[-1]
    padded = np.zeros((axes, seconds * RHYTHM_RATE_HZ + 2 * reach), values.dtype)
    padded[:, reach : reach + samples] = values

    def shifted(by: int) -> np.ndarray:
        return padded[:, reach + by :][:, : seconds * RHYTHM_RATE_HZ].reshape(axes, seconds, RHYTHM_RATE_HZ)

    sums = [np.einsum("isn,isn->s", shifted(-(lag // 2)), shifted(lag - lag // 2)) for lag in (0, *lags)]
    pooled = uniform_filter1d(np.array(sums, float), RHYTHM_S + 1, mode="constant")
    return pooled[1:] / (pooled[0] + 1e-6)
