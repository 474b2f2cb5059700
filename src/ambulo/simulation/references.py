"""What a simulated person truly did, as the tables that `gait evaluate` reads."""

import numpy as np
import polars as pl

from ambulo.core.intervals import as_table, runs
from ambulo.simulation.body import RATE_HZ, Movement

References = dict[str, pl.DataFrame]
"""By kind, as in `reference_<kind>.csv`, without the column `recording`."""


def references_of(movement: Movement, stepping: np.ndarray, frozen: np.ndarray) -> References:
    """The activities, contacts, turns and each left stride's speed.

    Parameters
    ----------
    stepping, frozen : ndarray of bool, shape (samples,)
    """
    resting = movement.sitting + movement.lying
    names = np.select(
        [stepping, frozen | ((resting > 0.01) & (resting < 0.99)), movement.lying > 0.5],
        ["walking", "other", "lying"],
        "still",
    )
    edges = np.r_[0, np.flatnonzero(names[1:] != names[:-1]) + 1, len(names)]
    steps = np.floor(2 * movement.phase).astype(int)
    contacts = np.flatnonzero((np.diff(steps) > 0) & stepping[1:]) + 1
    left = contacts[steps[contacts] % 2 == 0]
    strides = np.column_stack([left[:-1], left[1:]])[np.diff(steps[left]) == 2]
    speed_m_s = np.diff(movement.travel_m("l")[strides]).ravel() / np.diff(strides).ravel() * RATE_HZ
    turns = runs(np.abs(movement.turning_rad_s) > 0.01)
    angle_deg = np.array([np.degrees(movement.turning_rad_s[start:end].sum() / RATE_HZ) for start, end in turns])
    return {
        "activities": as_table(np.column_stack([edges[:-1], edges[1:]]) / RATE_HZ, activity=names[edges[:-1]]),
        "contacts": pl.DataFrame({"time_s": contacts / RATE_HZ, "side": np.where(steps[contacts] % 2, "r", "l")}),
        "speeds": as_table(strides / RATE_HZ, speed_m_s=speed_m_s.round(3)),
        "turns": as_table(turns / RATE_HZ, angle_deg=angle_deg.round(1)),
    }


def tremor_grade(severity: float) -> pl.DataFrame:
    """A recording's one row of tremor: 0 for none, up to 4 at a severity of 1."""
    return pl.DataFrame({"grade": [int(min(np.ceil(4 * severity), 4))]})
