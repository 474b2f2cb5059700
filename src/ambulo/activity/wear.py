"""Finds the time in which a sensor was not worn."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from scipy.ndimage import uniform_filter1d

from ambulo.activity.epochs import CELLS, EPOCH_S, MEAN, by_site
from ambulo.core.intervals import bounds, durations, intersect, merged, overlap, subtract

QUIET_M_S2, QUIET_RAD_S = 0.22, 0.03
"""The most that a sensor's own noise gives: 13 mg on each axis, or 1°/s."""
LIVING_RATIO, MOST_RATIO, RATIO_EPOCHS = 2.5, 8.0, 31
"""The power of slow movement over that of white noise, averaged over a minute. No single knock counts for much."""
LEAST_NOISE_M_S2 = 0.003
"""No body moves less than this, while a good or a coarse sensor may seem to have no noise at all."""
KNOCK_S, SAME_PLACE_M_S2 = 60.0, 0.1
"""A disturbance this short, after which the sensor lies as before to about half a degree, was a knock on the table."""
SHORT_S, LONG_S = 8 * 60.0, 90 * 60.0
CONTEXT_S, AWAKE_SHARE = 300.0, 0.1
"""Someone who moves for this share of five minutes is awake: turning over in bed takes less."""


def find_not_worn(epochs: pl.DataFrame) -> dict[str, np.ndarray]:
    """When each sensor was not worn: by site, bounds of shape (stretches, 2), in s. It takes an `EPOCHS` table.

    Notes
    -----
    1. An epoch is quiet if the acceleration varies no more than a sensor's noise can.
    2. Quiet time is lifeless if that noise is white. A body sways and breathes, which adds power under 0.5 Hz.
    3. A lifeless stretch of `LONG_S` is not worn.
    4. So is one of `SHORT_S`, if the person is awake or the recording ends on both sides of it. A sleeper's limb can
       be as lifeless as a table, but only stirs between such stretches.
    5. A gyroscope alone cannot show sway, so it has only the long rule.

    References
    ----------
    The noise limit is from van Hees et al. 2013, doi:10.1371/journal.pone.0061691, and the 90 minutes from Choi et al.
    2011, doi:10.1249/MSS.0b013e3181ed61a3. The rest is ambulo's own.
    """
    return {site: _not_worn(own) for site, own in by_site(epochs).items()}


def _not_worn(epochs: pl.DataFrame) -> np.ndarray:
    spans_s = bounds(epochs)
    if spans_s[-1, 1] - spans_s[0, 0] < SHORT_S:
        return np.empty((0, 2))
    movement_m_s2, rotation_rad_s = epochs.select("movement_m_s2", "rotation_rad_s").to_numpy().T
    has_acc = np.isfinite(movement_m_s2)
    quiet = np.where(has_acc, movement_m_s2 < QUIET_M_S2, rotation_rad_s < QUIET_RAD_S)
    lifeless = quiet & ~_sways(epochs, quiet)
    if not lifeless.any():
        return np.empty((0, 2))
    recorded_s, moving_s = merged(spans_s), merged(spans_s[~quiet])
    mean_m_s2 = epochs.select(MEAN).to_numpy()
    lifeless_s = _in_one_place(spans_s[lifeless], mean_m_s2[lifeless], KNOCK_S)
    # A foot that stands flat between short walks also comes back to the same place, but knocks are rare.
    seldom_moved = overlap(lifeless_s, moving_s) < AWAKE_SHARE * durations(lifeless_s)
    lifeless_s = lifeless_s[(durations(lifeless_s) >= SHORT_S) & seldom_moved]
    # Life just before or after spills into the averages. Win that time back, as far as the sensor lay in its place.
    unmoved_s = _in_one_place(spans_s[quiet], mean_m_s2[quiet], 0)
    spill_s = merged(lifeless_s + np.array([-1, 1]) * RATIO_EPOCHS * EPOCH_S / 2)
    regained_s = intersect(unmoved_s[overlap(unmoved_s, lifeless_s) > 0], spill_s)
    lifeless_s = merged(np.sort(np.r_[lifeless_s, regained_s], axis=0))
    awake = overlap(lifeless_s, merged(spans_s[has_acc])) > 0
    for context_s in (lifeless_s[:, :1] + [-CONTEXT_S, 0], lifeless_s[:, 1:] + [0, CONTEXT_S]):
        awake &= overlap(context_s, moving_s) >= AWAKE_SHARE * (overlap(context_s, recorded_s) - KNOCK_S)
    return intersect(lifeless_s[awake | (durations(lifeless_s) >= LONG_S)], recorded_s)


def _sways(epochs: pl.DataFrame, quiet: np.ndarray) -> np.ndarray:
    """Whether the quiet epochs around each one hold more slow movement than white noise would."""
    mean_m_s2 = epochs.select(MEAN).to_numpy()
    sway_m_s2, noise_m_s2 = epochs.select("sway_m_s2", "noise_m_s2").to_numpy().T
    # The second difference is blind to the drift of a sensor that cools down.
    between = np.pad((np.diff(mean_m_s2, 2, axis=0) ** 2).sum(axis=1) * CELLS / 6, 1)
    amid_quiet = np.pad(quiet[:-2] & quiet[1:-1] & quiet[2:], 1)
    noise = _mean_where(noise_m_s2**2, amid_quiet) + LEAST_NOISE_M_S2**2
    ratios = (np.minimum(power / noise, MOST_RATIO) for power in (between, sway_m_s2**2))
    return np.maximum(*(_mean_where(ratio, amid_quiet) for ratio in ratios)) > LIVING_RATIO


def _mean_where(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The moving mean of the values that count and are known, or 0."""
    counts = counts & np.isfinite(values)
    total, share = (uniform_filter1d(own, RATIO_EPOCHS, output=float) for own in (np.where(counts, values, 0), counts))
    return total / share.clip(1 / RATIO_EPOCHS)


def _in_one_place(spans_s: np.ndarray, mean_m_s2: np.ndarray, gap_s: float) -> np.ndarray:
    """Join epochs into stretches, across up to `gap_s`, unless the sensor has shifted in between."""
    apart_s, shift_m_s2 = spans_s[1:, 0] - spans_s[:-1, 1], np.linalg.norm(np.diff(mean_m_s2, axis=0), axis=1)
    ends = (apart_s > gap_s) | (shift_m_s2 > SAME_PLACE_M_S2) | ((apart_s > 0) & np.isnan(shift_m_s2))
    return np.column_stack([spans_s[np.r_[True, ends], 0], spans_s[np.r_[ends, True], 1]])


def none_worn(epochs: pl.DataFrame, not_worn_s: Mapping[str, np.ndarray]) -> np.ndarray:
    """When the person wore none of the sensors that were recording.

    Parameters
    ----------
    epochs : DataFrame
        An `EPOCHS` table.
    not_worn_s : mapping of str to ndarray, shape (stretches, 2)
        From `find_not_worn`.

    Returns
    -------
    ndarray, shape (stretches, 2)
        In s.
    """
    off_s = np.concatenate([np.empty((0, 2)), *not_worn_s.values()])
    if len(off_s):
        off_s = merged(off_s[np.argsort(off_s[:, 0])])
        for site, own in by_site(epochs).items():
            off_s = subtract(off_s, subtract(merged(bounds(own)), not_worn_s[site]))
    return off_s
