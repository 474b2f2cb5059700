"""Initial contacts from a thigh, a wrist, or a lower leg with no gyroscope. None of them gives a stride length."""

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, uniform_filter1d

from ambulo.activity.contact_table import CONTACTS, contact_table
from ambulo.activity.motion import LOWER_LEG, Motion
from ambulo.core.intervals import covered, intersect, merged
from ambulo.core.recording import other_side

MARGIN_S = 6.0
"""The signal is read this far around the walking, so that the filters settle."""
AXIS_S = 5.0
"""The sensor's axes are found from this long on each side."""

RHYTHM_HZ, RHYTHM_WINDOW_S, RHYTHM_HOP_S = 25, 5.12, 1.0
QUICKEST_STRIDE_S, SLOWEST_STRIDE_S = 0.6, 2.2
LEAST_LIKENESS = 0.25
"""Below this autocorrelation there is no rhythm, and a stride is taken to last a second."""

SWING_LEAD_S = 0.2
"""The leg moves fastest about this long before it lands."""
BRAKING_BLUR_S, JOLT_BLUR_S = 0.07, 0.015
"""Standard deviations of Gaussians."""
LEAST_BRAKING_M_S2, LEAST_BRAKING_SHARE = 0.5, 0.3
"""The share is of the hardest braking within a second."""
IMPACT_WITHIN_S, JOLT_DELAY_S = 0.12, 0.02

TUNED_STRIDES_S = (0.8, 1.2, 1.8)
"""The bounce is filtered for each of these stride times, and the two nearest are blended."""
BOUNCE_BLUR_STRIDES, LEAST_BOUNCE_M_S2 = 0.1, 0.05
BOUNCE_DELAYS_S = {"thigh": 0.08, "wrist": 0.1}
LEAST_THIGH_DEG = 3.0


def other_contacts(motion: Motion, walking: np.ndarray) -> pl.DataFrame:
    """The `CONTACTS` that a sensor feels: both feet's on a thigh or wrist, and its own foot's on a lower leg.

    Parameters
    ----------
    motion : Motion
        Without acceleration that includes gravity, nothing is found.
    walking : ndarray, shape (stretches, 2)
        In seconds, sorted and disjoint.

    Notes
    -----
    1. Find the stride time around each second from the autocorrelation of the acceleration.
    2. On a lower leg, forward is where the leg moves just before its jolts. Each stride's hardest braking ends a swing,
       and the sharpest jolt just after it is the contact.
    3. On a thigh or wrist, the body's bounce makes the size of the acceleration peak just after each contact.
    4. A thigh's gyroscope tells the side: the thigh is forward at its own foot's contact.

    References
    ----------
    Step 1 follows Moe-Nilssen and Helbostad 2004, doi:10.1016/S0021-9290(03)00233-1. The rest is ambulo's own design.
    """
    span = np.array([[motion.start_s, motion.end_s]])
    walking = intersect(walking, span)
    # On whole seconds, so that the rhythm's windows lie alike wherever a recording is cut.
    pieces = intersect(merged(np.round(walking + np.array([-MARGIN_S, MARGIN_S]))), span)
    if motion.acc_m_s2 is None or not len(pieces):
        return CONTACTS.frame()
    times_s, own_feet = [], []
    for first, last in np.round((pieces - motion.start_s) * motion.rate_hz).astype(int):
        acc = np.ascontiguousarray(motion.acc_m_s2[first:last].T, np.float32)
        if motion.segment in LOWER_LEG:
            rows = _landings(acc, motion.rate_hz)
            own_foot = np.ones(len(rows))
        else:
            rows = _bounces(acc, motion.rate_hz) - BOUNCE_DELAYS_S[motion.segment] * motion.rate_hz
            own_foot = np.zeros(len(rows))
            if motion.segment == "thigh" and motion.gyr_rad_s is not None:
                own_foot = _thigh_forward(
                    acc, np.ascontiguousarray(motion.gyr_rad_s[first:last].T), rows, motion.rate_hz
                )
        times_s.append(motion.start_s + (first + rows) / motion.rate_hz)
        own_feet.append(own_foot)
    time_s, own_foot = np.concatenate(times_s), np.concatenate(own_feet)
    side = np.select([own_foot > 0, own_foot < 0], [motion.site[-1], other_side(motion.site)[-1]], "")
    kept = covered(time_s, walking)
    return contact_table(time_s[kept], side[kept], motion.site)


def _mean(values: np.ndarray, width_s: float, rate_hz: int) -> np.ndarray:
    """A moving mean along the last axis, with triangular weights that reach `width_s` to each side."""
    width = round(width_s * rate_hz) | 1
    return uniform_filter1d(uniform_filter1d(values, width), width)


def _varying(values: np.ndarray, rate_hz: int) -> np.ndarray:
    return values - _mean(values, 1.2, rate_hz)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=0) + 1e-9)


def _level(vectors: np.ndarray, acc: np.ndarray, rate_hz: int) -> np.ndarray:
    """The horizontal part."""
    up = _unit(_mean(acc, 1.2, rate_hz))
    return vectors - (vectors * up).sum(axis=0) * up


def _stride_rows(varying: np.ndarray, rows: np.ndarray, rate_hz: int) -> np.ndarray:
    """The stride time around each of `rows`, in samples. In doubt it is too short, which loses no step."""
    thinning = rate_hz // RHYTHM_HZ
    slow = _mean(varying, 0.18, rate_hz)[:, ::thinning]  # This width takes out a tremor of 5 to 6 Hz.
    width, hop = round(RHYTHM_WINDOW_S * RHYTHM_HZ), round(RHYTHM_HOP_S * RHYTHM_HZ)
    windows = sliding_window_view(np.pad(slow, ((0, 0), (width // 2, width // 2))), width, axis=1)[:, ::hop]
    spectra = np.fft.rfft(windows, 3 * width // 2)
    likeness = np.fft.irfft((spectra.real**2 + spectra.imag**2).sum(axis=0))
    least, most = round(QUICKEST_STRIDE_S * RHYTHM_HZ), round(SLOWEST_STRIDE_S * RHYTHM_HZ)
    lags = least + likeness[:, least:most].argmax(axis=1)
    is_rhythm = likeness[np.arange(len(lags)), lags] > LEAST_LIKENESS * likeness[:, 0]
    lags = np.where(is_rhythm, lags, RHYTHM_HZ)
    return thinning * lags[np.round(rows / (thinning * hop)).astype(int).clip(max=len(lags) - 1)]


def _peaks(values: np.ndarray) -> np.ndarray:
    return 1 + np.flatnonzero((values[1:-1] > values[:-2]) & (values[1:-1] >= values[2:]))


def _highest(rows: np.ndarray, heights: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """The rows that have no higher peak within their reach."""
    kept = np.ones(len(rows), bool)
    for apart in range(1, 5):
        near = rows[apart:] - rows[:-apart] < np.minimum(reach[apart:], reach[:-apart])
        rising = heights[apart:] > heights[:-apart]
        kept[:-apart] &= ~(near & rising)
        kept[apart:] &= ~(near & ~rising)
    return rows[kept]


def _between_samples(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Where a parabola through each peak and its two neighbours is highest."""
    before, peak, after = values[rows - 1], values[rows], values[rows + 1]
    return rows + (0.5 * (after - before) / np.maximum(2 * peak - before - after, 1e-9)).clip(-0.5, 0.5)


def _landings(acc: np.ndarray, rate_hz: int) -> np.ndarray:
    """The rows at which a lower leg's swings end."""
    varying = _varying(acc, rate_hz)
    level = _level(varying, acc, rate_hz)
    jolt = np.linalg.norm(np.gradient(acc, axis=1), axis=0)
    velocity, lead = _varying(np.cumsum(level, axis=1) / rate_hz, rate_hz), round(SWING_LEAD_S * rate_hz)
    coming_jolt = np.pad(_mean(jolt, 0.1, rate_hz), (0, lead))[lead:]
    forward = _unit(_mean(velocity * coming_jolt, AXIS_S, rate_hz))
    braking = gaussian_filter1d(-(level * forward).sum(axis=0), BRAKING_BLUR_S * rate_hz)
    rows = _peaks(braking)
    least = np.maximum(LEAST_BRAKING_M_S2, LEAST_BRAKING_SHARE * maximum_filter1d(braking, 2 * rate_hz)[rows])
    rows = rows[braking[rows] > least]
    jolt = gaussian_filter1d(jolt, JOLT_BLUR_S * rate_hz)
    after = (rows[:, None] + np.arange(round(IMPACT_WITHIN_S * rate_hz))).clip(1, len(jolt) - 2)
    impacts = after[np.arange(len(rows)), jolt[after].argmax(axis=1)]
    impacts = _highest(impacts, braking[rows] * jolt[impacts], 0.6 * _stride_rows(varying, rows, rate_hz))
    return _between_samples(jolt, impacts) - JOLT_DELAY_S * rate_hz


def _bounces(acc: np.ndarray, rate_hz: int) -> np.ndarray:
    """The rows at which the body's fall is caught, once for each step."""
    size = np.linalg.norm(acc, axis=0)
    stride_rows = _stride_rows(_varying(acc, rate_hz), np.arange(len(size)), rate_hz)
    stride_s = _mean(stride_rows / rate_hz, RHYTHM_HOP_S, rate_hz)
    bounce = np.zeros(len(size))
    for tuned_s, only_this in zip(TUNED_STRIDES_S, np.eye(len(TUNED_STRIDES_S)), strict=True):
        blurred = gaussian_filter1d(size, BOUNCE_BLUR_STRIDES * tuned_s * rate_hz)
        # A swinging limb lifts every other peak and lowers the rest, which the mean over a step takes out.
        bounce += np.interp(stride_s, TUNED_STRIDES_S, only_this) * (blurred - _mean(blurred, 0.4 * tuned_s, rate_hz))
    rows = _peaks(bounce)
    rows = rows[bounce[rows] > LEAST_BOUNCE_M_S2]
    return _between_samples(bounce, _highest(rows, bounce[rows], 0.3 * stride_rows[rows]))


def _thigh_forward(acc: np.ndarray, gyr: np.ndarray, rows: np.ndarray, rate_hz: int) -> np.ndarray:
    """1 at the contacts where the thigh is forward, -1 where it is back, and 0 where that is not plain."""
    turning = _mean(_level(gyr, acc, rate_hz), 0.1, rate_hz)
    # The thigh swings forward faster than it moves back, so the fastest turning gives the axis its sign.
    axis = _unit(_mean(turning * (turning * turning).sum(axis=0), AXIS_S, rate_hz))
    angle = np.cumsum((turning * axis).sum(axis=0)) / rate_hz
    at_contacts = np.interp(rows, np.arange(len(angle)), _varying(angle, rate_hz))
    return np.sign(at_contacts) * (np.abs(at_contacts) > np.radians(LEAST_THIGH_DEG))
