"""From a recording's activity to the tables that gait's measures are pooled from."""

import numpy as np
import polars as pl

from ambulo.activity.record import NOT_WORN, Activity, Finding
from ambulo.core.intervals import bounds, durations, merged, overlap, total_duration
from ambulo.gait.endpoints import ARMS, STEADY, TIMES

ODD_STRIDE = 0.3
"""A stride whose time is further than this share from its bout's median holds a hesitation or a missed step."""


def tables_of(activity: Activity) -> dict[str, pl.DataFrame]:
    """One recording's tables by name: those that are written, and those that only feed the summaries."""
    turns, arms = activity.turns, activity.arm_swing
    arms = arms.filter(overlap(arms, turns) == 0) if arms.height else arms
    return {
        "activity": activity.timeline,
        "bouts": activity.bouts,
        "contacts": activity.contacts,
        "strides": activity.strides,
        "turns": turns.hstack([pl.Series("duration_s", durations(turns))]),
        "tremor": activity.tremor,
        TIMES: _times(activity),
        STEADY: steady_strides(activity),
        ARMS: pl.DataFrame([arms["swing_deg"], pl.Series("side", [site[-1] for site in arms["site"]], pl.String)]),
    }


def steady_strides(activity: Activity) -> pl.DataFrame:
    """The strides of straight, unbroken walking, from which variability, asymmetry and phases come.

    Each keeps what those need, and gains its `deviation` from its bout's mean time, as a share of that,
    and its share of the bout's degrees of `freedom`.

    Notes
    -----
    1. Leave out strides that touch a turn, and those that start or end their bout.
    2. Leave out those whose time is over `ODD_STRIDE` from the median of their bout: one would swamp a variance.
    3. Take the deviations within each bout, so that a change of pace between bouts is no variability.

    References
    ----------
    ambulo's own design: starting, stopping and turning change stride time more than the disease does.
    """
    strides, bouts_s = activity.strides, bounds(activity.bouts)
    strides_s, bout = bounds(strides), np.empty(0, int)
    time_s, kept = durations(strides_s), np.zeros(strides.height, bool)
    if len(bouts_s) and strides.height:
        bout = np.searchsorted(bouts_s[:, 0], strides_s[:, 0], side="right").clip(1) - 1
        clear = (strides_s[:, 0] > bouts_s[bout, 0] + 0.1) & (strides_s[:, 1] < bouts_s[bout, 1] - 0.1)
        kept = clear & (overlap(strides_s, activity.turns) == 0)
        kept[kept] = abs(time_s[kept] / _medians(time_s[kept], bout[kept]) - 1) <= ODD_STRIDE
        bout = bout[kept]
    time_s, count = time_s[kept], np.bincount(bout)[bout]
    deviation = np.where(count > 1, time_s * count / np.bincount(bout, time_s)[bout] - 1, np.nan)
    steady = strides.select("side", "duration_s", "stance_s", "double_support_s", "step_s").filter(kept)
    return steady.hstack([pl.Series("deviation", deviation), pl.Series("freedom", 1 - 1 / count)])


def _medians(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each value, the median of its group. The groups are whole numbers."""
    ranked, counts = values[np.lexsort((values, groups))], np.bincount(groups)
    first, count = (np.cumsum(counts) - counts)[groups], counts[groups]
    return (ranked[first + (count - 1) // 2] + ranked[first + count // 2]) / 2


def _times(activity: Activity) -> pl.DataFrame:
    """One row of totals. What the sensors cannot show is empty, and so is everything if they were never worn."""
    lengths_s, off = durations(activity.timeline), (activity.timeline["activity"] == NOT_WORN).to_numpy()
    tremor_s, judged_s = bounds(activity.tremor), merged(bounds(activity.tremor_judged))
    at_rest = activity.tremor["at_rest"].fill_null(False).to_numpy()
    totals: dict[str, tuple[Finding, float]] = {
        "walking_s": ("walking", total_duration(activity.bouts)),
        "bouts": ("walking", activity.bouts.height),
        "steps": ("contacts", float(activity.bouts["steps"].sum())),
        "turns": ("turns", activity.turns.height),
        "tremor_s": ("tremor", overlap(merged(tremor_s), judged_s).sum()),
        "rest_tremor_s": ("tremor", overlap(merged(tremor_s[at_rest]), judged_s).sum()),
        "tremor_judged_s": ("tremor", total_duration(judged_s)),
    }
    row = {name: np.nan if own in activity.lacking or off.all() else value for name, (own, value) in totals.items()}
    row |= {"worn_s": lengths_s[~off].sum(), "not_worn_s": lengths_s[off].sum()}
    return pl.from_numpy(np.array([list(row.values())], float), list(row), orient="row")
