"""Strides and their phases, from a list of initial contacts."""

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from ambulo.activity.motion import LOWER_LEG
from ambulo.core.tables import Column, Schema

STRIDES = Schema(
    "strides",
    "a stride, from one initial contact to the next of the same foot",
    (
        Column("start_s", float, "s", "The initial contact that starts the stride."),
        Column("end_s", float, "s", "The next initial contact of the same foot."),
        Column("side", str, "", "Which foot: l or r. Empty where the sensors cannot tell."),
        Column("site", str, "", "The sensor that timed the stride's end."),
        Column("duration_s", float, "s", "The stride time."),
        Column("length_m", float, "m", "How far the foot moved."),
        Column("speed_m_s", float, "m/s", "The length over the duration."),
        Column("stance_s", float, "s", "From the start until the foot left the ground."),
        Column("swing_s", float, "s", "From when the foot left the ground until the end."),
        Column("double_support_s", float, "s", "The time with both feet on the ground: both such phases together."),
        Column("step_s", float, "s", "From the other foot's contact to the end, where both feet were timed alike."),
    ),
)
SHORTEST_STRIDE_S, LONGEST_STRIDE_S = 0.2, 3.0
"""Mobilise-D's limits. Its least length, 0.15 m, is not applied: that would hide shuffling and flatter the speed."""
NEIGHBOURS = 4
"""The usual stride time is the median of a stride and this many on each side."""
MISSED_STRIDE, MISSED_STEP = 1.7, 0.85
"""In usual stride times. Missed contacts make a stride last 2, and a step 1."""
LOPSIDED = ("thigh", "wrist")
"""These feel one foot differently from the other, so their step times would show an asymmetry that is not there."""


def find_strides(contacts: pl.DataFrame) -> pl.DataFrame:
    """The plausible strides between the rising `CONTACTS`, as a table of `STRIDES`.

    Notes
    -----
    1. A stride ends at the next contact if the same leg's sensor saw both, and otherwise at the one after it.
    2. It is dropped if it lasts under 0.2 s or over 3 s, or if its sides contradict each other.
    3. It is dropped if, beside its neighbours, its timing shows a missed contact.
    4. Its phases come from the toe-offs, where those fall in the order of walking.

    References
    ----------
    Kluge et al. 2021, Consensus based framework for digital mobility monitoring, doi:10.1371/journal.pone.0256541.
    """
    if len(contacts) < 2:
        return STRIDES.frame()
    time_s = contacts["time_s"].to_numpy()
    side = contacts["side"].replace_strict({"l": 1, "r": -1}, default=0).to_numpy()
    segments = contacts["site"].str.head(-2)
    leg = segments.replace_strict({name: number for number, name in enumerate(LOWER_LEG, 1)}, default=0).to_numpy()
    foot = np.where(leg > 0, side, 0)  # Elsewhere the side is inferred, and a wrong one would halve a stride.
    start, end = _ends(foot)
    plausible = _plausible(time_s, foot, start, end)
    start, end = start[plausible], end[plausible]

    duration_s = time_s[end] - time_s[start]
    toe_off_s, length_m = contacts["toe_off_s"].to_numpy(), contacts["stride_length_m"].to_numpy()[end]
    stance_s = _within(toe_off_s[end] - time_s[start], duration_s)
    other = end - 1
    # `find_contacts` takes out the trunk's delay beside a leg. That between a foot and the other shank is not known.
    comparable = (leg[other] == leg[end]) | (leg[other] == 0) | (leg[end] == 0)
    lopsided = segments.is_in(LOPSIDED).to_numpy()
    alike = (other > start) & comparable & ~lopsided[other] & ~lopsided[end]
    step_s = np.where(alike, time_s[end] - time_s[other], np.nan)
    first_support_s = _within(toe_off_s[other] - time_s[start], duration_s - step_s)
    second_support_s = _within(toe_off_s[end] - time_s[other], step_s)
    columns = {
        "start_s": time_s[start],
        "end_s": time_s[end],
        "side": contacts["side"].gather(end).scatter(np.flatnonzero(side[start] == -side[end]), None),
        "site": contacts["site"].gather(end),
        "duration_s": duration_s,
        "length_m": length_m,
        "speed_m_s": length_m / duration_s,
        "stance_s": stance_s,
        "swing_s": duration_s - stance_s,
        "double_support_s": first_support_s + second_support_s,
        "step_s": step_s,
    }
    return pl.DataFrame(columns, nan_to_null=True)


def _ends(foot: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of each stride's first and last contact. `foot` is 1 on the left, -1 on the right and 0 if unknown."""
    start = np.arange(len(foot) - 1)
    first, second, third = foot[:-1], foot[1:], np.r_[foot[2:], 0]
    repeated = first * second == 1
    alternating = (first * third != -1) & (second * third != 1) & (start + 2 < len(foot))
    kept = repeated | alternating
    return start[kept], (start + 2 - repeated)[kept]


def _plausible(time_s: np.ndarray, foot: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    duration_s = time_s[end] - time_s[start]
    in_limits = (duration_s >= SHORTEST_STRIDE_S) & (duration_s <= LONGEST_STRIDE_S)
    if not in_limits.any():
        return in_limits
    usual_s = np.full(len(start), np.nan)
    usual_s[in_limits] = _usual_s(time_s[start[in_limits]], duration_s[in_limits])
    longer_step_s = np.maximum(time_s[end] - time_s[end - 1], time_s[end - 1] - time_s[start])
    has_sides = foot[start] * foot[end] == 1
    missed = (duration_s > MISSED_STRIDE * usual_s) | (~has_sides & (longer_step_s > MISSED_STEP * usual_s))
    return in_limits & ~missed


def _usual_s(start_s: np.ndarray, duration_s: np.ndarray) -> np.ndarray:
    """The median among each stride's neighbours in the same walk; of two middle ones, the shorter."""

    def around(values: np.ndarray) -> np.ndarray:
        return sliding_window_view(np.pad(values, NEIGHBOURS, constant_values=np.nan), 2 * NEIGHBOURS + 1)

    walk = np.r_[0.0, np.cumsum(np.diff(start_s) > LONGEST_STRIDE_S)]
    same_walk = around(walk) == walk[:, None]
    ordered_s = np.sort(np.where(same_walk, around(duration_s), np.inf), axis=1)
    return ordered_s[np.arange(len(walk)), (same_walk.sum(axis=1) - 1) // 2]


def _within(phase_s: np.ndarray, whole_s: np.ndarray) -> np.ndarray:
    return np.where((phase_s > 0) & (phase_s < whole_s), phase_s, np.nan)
