"""Stride length from how far the trunk rises and falls."""

import numpy as np

from ambulo.activity.trunk_signal import LONGEST_STEP_S, Trunk

USUAL_HEIGHT_M, LEG_SHARE = 1.7, 0.53
PENDULUM_FACTOR = 1.2
PHASES = np.linspace(0, 1, 11)[:, None]


def stride_lengths_m(trunk: Trunk, rows: np.ndarray, time_s: np.ndarray, height_m: float | None) -> np.ndarray:
    """The length of the stride that ends at each contact, of shape (contacts,). NaN without two steps before it.

    Parameters
    ----------
    rows, time_s : ndarray, shape (contacts,)
        Where the contacts lie in `trunk`, and when.
    """
    leg_m = LEG_SHARE * (height_m or USUAL_HEIGHT_M)
    rise_m = _rises_m(trunk, rows).clip(0, leg_m)
    step_m = PENDULUM_FACTOR * 2 * np.sqrt(2 * leg_m * rise_m - rise_m**2)
    step_m[np.diff(time_s) > LONGEST_STEP_S] = np.nan
    return np.r_[np.nan, np.nan, step_m[:-1] + step_m[1:]][: len(rows)]


def _rises_m(trunk: Trunk, rows: np.ndarray) -> np.ndarray:
    """From the lowest to the highest point of each step, which is taken to end at the height and speed of its start."""
    step_s = np.diff(rows) / trunk.rate_hz
    at, samples = rows[:-1] + PHASES * np.diff(rows), np.arange(len(trunk.time_s))
    speed_m_s = np.cumsum(trunk.vertical_m_s2, dtype=float) / trunk.rate_hz
    height_m = np.interp(at, samples + 1, np.cumsum(speed_m_s) / trunk.rate_hz)
    gain_m_s = np.diff(np.interp(rows, samples + 0.5, speed_m_s))
    height_m += gain_m_s * step_s * PHASES * (1 - PHASES) / 2 - PHASES * (height_m[-1] - height_m[0])
    return np.ptp(height_m, axis=0)
