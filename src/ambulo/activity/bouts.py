"""Joins strides into walking bouts, as Mobilise-D defines them."""

import numpy as np
import polars as pl

from ambulo.core.intervals import bounds, covered, durations, merged, overlap
from ambulo.core.tables import Column, Schema

LONGEST_BREAK_S = 3.0
LEAST_STRIDES_PER_FOOT = 2
LEAST_UNSTEPPED_S = 4.0
"""What two strides of each foot take at an ordinary pace, with the margins of `find_walking`."""
MISSING_SOFT_STEPS = ("thigh", "wrist")
"""These time the firm steps, but not the soft ones of starting, turning and stopping."""
EDGE_S = 0.01
"""A bout ends this long after its last contact, since an interval does not hold its end."""

BOUTS = Schema(
    "bouts",
    "a walking bout",
    (
        Column("start_s", float, "s", "The bout's first initial contact; by a thigh or wrist, its first movement."),
        Column("end_s", float, "s", "The bout's last initial contact; by a thigh or wrist, its last movement."),
        Column("duration_s", float, "s", "From start to end, with any breaks of up to 3 s."),
        Column("steps", int, "", "Initial contacts of both feet. Where one leg is seen, the other's are inferred."),
        Column("strides", int, "", "The strides that were timed, and on which the bout's means rest."),
        Column("cadence_steps_min", float, "steps/min", "The mean over its strides of two steps per stride time."),
        Column("speed_m_s", float, "m/s", "The mean speed of its strides."),
        Column("stride_length_m", float, "m", "The mean length of its strides."),
        Column("stride_duration_s", float, "s", "The mean duration of its strides."),
    ),
)


def find_bouts(
    walking: np.ndarray, contacts: pl.DataFrame, strides: pl.DataFrame, recorded: np.ndarray | None = None
) -> pl.DataFrame:
    """The walking bouts of a recording.

    Parameters
    ----------
    walking : ndarray, shape (stretches, 2)
        In seconds, as `find_walking` gives it.
    contacts, strides : DataFrame
        As `find_contacts` and `find_strides` give them.
    recorded : ndarray, shape (stretches, 2), optional
        When there is a signal, in seconds.

    Returns
    -------
    DataFrame
        As `BOUTS` declares.

    Notes
    -----
    1. Strides no more than 3 s apart form a sequence, from the first one's start to the last one's end.
    2. Strides that a thigh or wrist timed bring in the whole stretch of walking around them.
    3. A sequence is a bout if it has two strides for each foot that is seen: four, or two where only one leg is.
       One fewer will do where the signal starts or ends within a stride of it, since the walk goes on unseen.
    4. If no contact at all could be timed, walking of `LEAST_UNSTEPPED_S` or more is a bout with no steps or means.

    The break and the count are Mobilise-D's. Its least stride of 0.15 m is left out, as it would hide shuffling.

    References
    ----------
    Kluge et al. 2021, doi:10.1371/journal.pone.0256541; Micó-Amigo et al. 2023, doi:10.1186/s12984-023-01198-5.
    """
    if contacts.is_empty():
        joined_s = merged(walking, LONGEST_BREAK_S)
        return _table(joined_s[overlap(joined_s, walking) >= LEAST_UNSTEPPED_S], {})
    strides_s, contacts_s = bounds(strides), contacts["time_s"].to_numpy()
    soft = strides["site"].str.head(-2).is_in(MISSING_SOFT_STEPS).to_numpy()
    around_s = walking[np.unique(_rows_of(strides_s[soft & covered(strides_s[:, 0], walking)], walking))]
    spans_s = np.r_[strides_s + np.array([0, EDGE_S]), around_s]
    found_s = merged(spans_s[spans_s[:, 0].argsort()], LONGEST_BREAK_S)
    rows = _rows_of(strides_s, found_s)

    def mean(values: np.ndarray) -> np.ndarray:
        known = np.isfinite(values)
        counts = np.bincount(rows[known], minlength=len(found_s))
        return np.bincount(rows[known], values[known], len(found_s)) / np.where(counts, counts, np.nan)

    counts = np.bincount(rows, minlength=len(found_s))
    # A stride of one foot holds a contact of the other, if that is seen.
    holds_step = np.diff(np.searchsorted(contacts_s, strides_s + np.array([EDGE_S, -EDGE_S])))[:, 0] > 0
    both_feet = mean(holds_step) > 0
    seen = np.diff(np.searchsorted(contacts_s, found_s))[:, 0]
    columns = {
        "steps": seen + np.where(both_feet, 0, counts),
        "strides": counts,
        "cadence_steps_min": mean(120 / durations(strides_s)),
        "speed_m_s": mean(strides["speed_m_s"].to_numpy()),
        "stride_length_m": mean(strides["length_m"].to_numpy()),
        "stride_duration_s": mean(durations(strides_s)),
    }
    beyond_s = found_s + np.outer(np.nan_to_num(columns["stride_duration_s"]), [-1, 1])
    cut_short = recorded is not None and ~covered(beyond_s, recorded).all(axis=1)
    kept = counts >= LEAST_STRIDES_PER_FOOT * (1 + both_feet) - cut_short
    return _table(found_s[kept], {name: values[kept] for name, values in columns.items()})


def _rows_of(strides_s: np.ndarray, spans_s: np.ndarray) -> np.ndarray:
    """The row of the span in which each stride starts."""
    return np.searchsorted(spans_s[:, 0], strides_s[:, 0], side="right") - 1


def _table(bouts_s: np.ndarray, columns: dict[str, np.ndarray]) -> pl.DataFrame:
    """A column that is not given is empty."""
    known = {"start_s": bouts_s[:, 0], "end_s": bouts_s[:, 1], "duration_s": durations(bouts_s), **columns}
    unknown = np.full(len(bouts_s), np.nan)
    return pl.DataFrame({name: known.get(name, unknown) for name in BOUTS.types}, nan_to_null=True).cast(BOUTS.types)
