"""Stride length from how far the trunk rises and falls."""

import json
from functools import cache
from pathlib import Path

import numpy as np

from ambulo.activity.trunk_signal import LONGEST_STEP_S, Trunk
from ambulo.core.recording import GRAVITY_M_S2

WEIGHTS = Path(__file__).parents[1] / "models" / "trunk-stride-length" / "weights.json"
USUAL_HEIGHT_M = 1.7
PHASES = np.linspace(0, 1, 11)[:, None]
"""The moments of a step at which the trunk is looked at."""


def stride_lengths_m(trunk: Trunk, rows: np.ndarray, time_s: np.ndarray, height_m: float | None) -> np.ndarray:
    """The length of the stride that ends at each contact, of shape (contacts,). NaN without two steps before it.

    Parameters
    ----------
    rows, time_s : ndarray, shape (contacts,)
        Where the contacts lie in `trunk`, and when.
    height_m : float or None
        The person's. `USUAL_HEIGHT_M` stands in for None.

    Notes
    -----
    1. Find each stride's `stride_terms`.
    2. Their weighted sum is the logarithm of its length over the person's height. The weights depend on the site, and
       on whether there is a gyroscope. The card beside them says what they were fitted to.

    References
    ----------
    The inverted pendulum of Zijlstra and Hof 2003, doi:10.1016/S0966-6362(02)00190-X, in which length grows with the
    square root of the rise. Here that power is fitted: the plain pendulum makes shuffling steps too long.
    """
    lengths_m, height_m = np.full(len(rows), np.nan), height_m or USUAL_HEIGHT_M
    if len(rows) > 2:
        weights = _weights()[trunk.site]["without_gyroscope" if trunk.yaw_rad_s is None else "with_gyroscope"]
        terms = stride_terms(trunk, rows, height_m)
        is_step = np.diff(time_s) <= LONGEST_STEP_S
        logarithm = sum(weight * terms[name] for name, weight in weights.items())
        lengths_m[2:] = np.where(is_step[:-1] & is_step[1:], height_m * np.exp(logarithm), np.nan)
    return lengths_m


def stride_terms(trunk: Trunk, rows: np.ndarray, height_m: float) -> dict[str, np.ndarray]:
    """What tells the length of each stride.

    Parameters
    ----------
    rows : ndarray, shape (contacts,)
        Where three or more contacts lie in `trunk`.

    Returns
    -------
    dict of str to ndarray, shape (contacts - 2,)
        `constant`; `log_rise`, the trunk's rise in a step over the person's height; `log_surge`, the level acceleration
        that repeats with each step, in g; and with a gyroscope `turning_rad_s`.
    """
    at = rows[:-1] + PHASES * np.diff(rows)
    terms = {
        "constant": np.ones(len(rows) - 2),
        "log_rise": _by_stride(np.log(_rises_m(trunk, at) / height_m + 1e-9)),
    }
    if trunk.site == "sternum":  # The chest nods as the person walks, which hides much of its rise.
        wave = np.exp(2j * np.pi * PHASES[:-1])
        surge_m_s2 = _by_stride(2 * (_means(trunk.level_m_s2, at) * wave).mean(axis=1))
        terms["log_surge"] = np.log(np.linalg.norm(surge_m_s2, axis=0) / GRAVITY_M_S2 + 1e-9)
    if trunk.yaw_rad_s is not None:
        terms["turning_rad_s"] = abs(_by_stride(_means(trunk.yaw_rad_s, at[[0, -1]])[0]))
    return terms


@cache
def _weights() -> dict[str, dict[str, dict[str, float]]]:
    return json.loads(WEIGHTS.read_text(encoding="utf-8"))


def _by_stride(by_step: np.ndarray) -> np.ndarray:
    return (by_step[..., :-1] + by_step[..., 1:]) / 2


def _means(values: np.ndarray, at: np.ndarray) -> np.ndarray:
    """The signal's mean from each moment of each step to the next."""
    rows = at.astype(int)
    return np.diff(np.cumsum(values, axis=-1, dtype=float)[..., rows], axis=-2) / np.diff(rows, axis=0).clip(1)


def _rises_m(trunk: Trunk, at: np.ndarray) -> np.ndarray:
    """From the lowest to the highest point of each step, which is taken to end at the height and speed of its start."""
    samples = np.arange(len(trunk.time_s))
    speed_m_s = np.cumsum(trunk.vertical_m_s2, dtype=float) / trunk.rate_hz
    height_m = np.interp(at, samples + 1, np.cumsum(speed_m_s) / trunk.rate_hz)
    first_m_s, last_m_s = np.interp(at[[0, -1]], samples + 0.5, speed_m_s)
    drift_m = (last_m_s - first_m_s) * (at[-1] - at[0]) / trunk.rate_hz * PHASES * (PHASES - 1) / 2
    return np.ptp(height_m - drift_m - PHASES * (height_m[-1] - height_m[0]), axis=0)
