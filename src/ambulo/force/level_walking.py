"""Where a person walks straight on over level ground, with whole steps: all that the shipped force models know."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, minimum_filter1d, uniform_filter1d

from ambulo.activity.attitude import attitudes, rotated
from ambulo.activity.turning import stride_means
from ambulo.force.alignment import rise_m_s
from ambulo.force.marks import Mark
from ambulo.force.steps import RATE_HZ


class Limits(NamedTuple):
    """What passes for whole steps. Sizes are the RMS of a leg's pitch rate in rad/s, or the trunk's rise in m/s."""

    least_size: float
    """Of the mean over the sensors."""
    uneven_size: float
    """Below this, strides must also be alike."""
    most_tremble_share: float
    """Of the power of the pitch rate, or of the trunk's upward acceleration."""


LIMITS = {"shank": Limits(1.0, 1.2, 0.15), "foot": Limits(1.5, 2.8, 0.2), "lower_back": Limits(0.05, 0.1, 0.5)}
STEP_SD_S, TREMBLE_SD_S = 0.06, 0.02
"""Trembling lies between these two smoothings: about 3 to 8 Hz."""
LEAST_LIKENESS, STRIDES_S, LIKENESS_S, LIKENESS_HZ = 0.7, (0.68, 2.2), 1.6, 25
MOST_SWING_BW, LEAST_PEAK_BW, BALANCE_BW, STRIDE_S = 0.05, 0.75, 0.15, 2.0
MOST_CLIMB_M_S = 0.15
"""Stairs at one step a second give this."""
STANDING_S = 0.3
LEAST_EXCHANGE = 26.0
"""In 1/m: the trunk's forward acceleration per unit of falling speed, over the size of that speed."""


def marks(signals: np.ndarray, sites: Sequence[str]) -> np.ndarray:
    """Marks the samples of a walk in which the person shuffles, freezes or climbs.

    Parameters
    ----------
    signals : ndarray, shape (samples, 6 * len(sites))
        Each site's acceleration and angular velocity along forward, left and up; at 100 Hz, in m/s² and rad/s.

    Returns
    -------
    ndarray of int8, shape (samples,)
        Each a `Mark`.

    Notes
    -----
    1. It is shuffling or freezing where steps are very small, or small and uneven, or much of the movement trembles.
    2. A leg does not rise while it stands, so its mean upward speed over a stride, less that in stance, is the climb.
    3. The trunk cannot show the climb. On stairs it rises and falls far, with little of the speeding up and braking
       that goes with that on level ground.

    References
    ----------
    ambulo's own design. docs/force.md says on which recordings the limits were set.
    """
    marked = np.full(len(signals), Mark.NONE, np.int8)
    sensors = [(own[:, :3], own[:, 3:]) for own in np.split(signals, len(sites), axis=1)]
    if sites[0] == "lower_back":
        moving_m_s2 = sensors[0][0] - stride_means(sensors[0][0])
        rise, steps = rise_m_s(moving_m_s2[:, 2], RATE_HZ), [moving_m_s2[:, 2]]
        size = _size(rise)
        marked[_mean(_mean(-rise * moving_m_s2[:, 0] - LEAST_EXCHANGE * size**3)) < 0] = Mark.STAIRS
    else:
        steps = [gyr_rad_s[:, 1] for _, gyr_rad_s in sensors]
        size = np.mean([_size(own) for own in steps], axis=0)
        marked[abs(np.mean([_climb_m_s(*sensor) for sensor in sensors], axis=0)) > MOST_CLIMB_M_S] = Mark.STAIRS
    limits = LIMITS[sites[0].removesuffix("_l")]
    marked[size < limits.least_size] = Mark.SHUFFLING
    for own in steps:
        marked[_trembles(own, limits.most_tremble_share)] = Mark.SHUFFLING
        if (small := (size < limits.uneven_size) & (marked != Mark.SHUFFLING)).any():
            marked[small & (_likeness(own) < LEAST_LIKENESS)] = Mark.SHUFFLING
    return marked


def is_no_gait(force_bw: np.ndarray) -> np.ndarray:
    """Where an estimate cannot be that of walking, of shape (samples,).

    Within a stride each foot must lift and must take the weight, and together they must carry one body weight.

    Parameters
    ----------
    force_bw : ndarray, shape (samples, 2)
    """
    stride = round(STRIDE_S * RATE_HZ)
    never_lifts = minimum_filter1d(force_bw, stride, axis=0) > MOST_SWING_BW
    never_loaded = maximum_filter1d(force_bw, stride, axis=0) < LEAST_PEAK_BW
    whole_stride = np.clip(np.arange(len(force_bw)), stride // 2, max(len(force_bw) - stride // 2, stride // 2))
    unlike = (never_lifts | never_loaded).any(axis=1) | (abs(_mean(force_bw.sum(axis=1)) - 1) > BALANCE_BW)
    return unlike[whole_stride.clip(0, len(force_bw) - 1)]


def _size(values: np.ndarray) -> np.ndarray:
    return np.sqrt(_mean(values**2).clip(0))


def _likeness(values: np.ndarray) -> np.ndarray:
    """How like itself the movement around each sample is one stride later, at the best length of stride: up to 1."""
    every, width = RATE_HZ // LIKENESS_HZ, round(LIKENESS_S * LIKENESS_HZ) | 1
    coarse = gaussian_filter1d(values - values.mean(), 0.75 * every)[::every]
    shortest, longest = (round(stride_s * LIKENESS_HZ) for stride_s in STRIDES_S)
    best, squared, rows = np.full(len(coarse), -1.0), coarse**2, np.arange(len(coarse))
    for lag in range(shortest, min(longest, len(coarse) - width // 2)):
        shared, whole = uniform_filter1d([2 * coarse[:-lag] * coarse[lag:], squared[:-lag] + squared[lag:]], width)
        best = np.maximum(best, (shared / (whole + 1e-9)).take(rows - lag // 2, mode="clip"))
    return np.repeat(best, every)[: len(values)]


def _mean(values: np.ndarray) -> np.ndarray:
    return stride_means(values[:, None])[:, 0]


def _trembles(values: np.ndarray, most_share: float) -> np.ndarray:
    whole, steps = (gaussian_filter1d(values, sd_s * RATE_HZ) for sd_s in (TREMBLE_SD_S, STEP_SD_S))
    return _mean((whole - steps) ** 2 - most_share * whole**2) > 0


def _climb_m_s(acc_m_s2: np.ndarray, gyr_rad_s: np.ndarray) -> np.ndarray:
    unturned_m_s2 = rotated(acc_m_s2.T, *attitudes(gyr_rad_s.T / RATE_HZ)).T
    gravity = stride_means(stride_means(unturned_m_s2))
    upward_m_s2 = (unturned_m_s2 * gravity).sum(axis=1) / (np.linalg.norm(gravity, axis=1) + 1e-9)
    # Over a long enough time that the instants at which a swing reverses do not pass for standing.
    stands = (uniform_filter1d((gyr_rad_s.astype(float) ** 2).sum(axis=1), round(STANDING_S * RATE_HZ)) + 0.1) ** -2
    speed_m_s = np.cumsum(upward_m_s2 - _mean(_mean(upward_m_s2))) / RATE_HZ
    return _mean(_mean(speed_m_s)) - _mean(_mean(stands * speed_m_s)) / _mean(_mean(stands))
