"""Joins strides into walking bouts, as Mobilise-D defines them."""

import numpy as np
import polars as pl

from ambulo.core.intervals import bounds, durations, merged, overlap
from ambulo.core.tables import Column, Schema

SHORTEST_STRIDE_S, LONGEST_STRIDE_S = 0.2, 3.0
LONGEST_BREAK_S = 3.0
LEAST_STRIDES_PER_FOOT = 2
LEAST_UNSTEPPED_S = 3.0
"""What two strides of each foot take at an ordinary pace, for walking in which no step can be timed."""
EDGE_S = 0.01
"""A bout ends this long after its last contact, since an interval does not hold its end."""

BOUTS = Schema(
    "bouts",
    "a walking bout",
    (
        Column("start_s", float, "s", "The bout's first initial contact."),
        Column("end_s", float, "s", "The bout's last initial contact."),
        Column("duration_s", float, "s", "From start to end, with any breaks of up to 3 s."),
        Column("steps", int, "", "Initial contacts of both feet. Where one leg is seen, the other's are inferred."),
        Column("strides", int, "", "The strides that were timed, and on which the bout's means rest."),
        Column("cadence_steps_min", float, "steps/min", "The mean over its strides of two steps per stride time."),
        Column("speed_m_s", float, "m/s", "The mean speed of its strides."),
        Column("stride_length_m", float, "m", "The mean length of its strides."),
        Column("stride_duration_s", float, "s", "The mean duration of its strides."),
    ),
)


def find_bouts(walking: np.ndarray, contacts: pl.DataFrame, strides: pl.DataFrame) -> pl.DataFrame:
    """The walking bouts of a recording.

    Parameters
    ----------
    walking : ndarray, shape (stretches, 2)
        In seconds, as `find_walking` gives it.
    contacts, strides : DataFrame
        As `find_contacts` and `find_strides` give them.

    Returns
    -------
    DataFrame
        As `BOUTS` declares.

    Notes
    -----
    1. A stride counts if it lasts 0.2 to 3 s.
    2. Strides no more than 3 s apart form a sequence.
    3. A sequence is a bout if it has two strides for each foot that is seen: four, or two where only one leg is.
    4. Walking in which no contact can be timed is a bout if it lasts `LEAST_UNSTEPPED_S`. It has no steps or means.

    References
    ----------
    Kluge et al. 2021, doi:10.1371/journal.pone.0256541; Micó-Amigo et al. 2023, doi:10.1186/s12984-023-01198-5.
    """
    strides = strides.filter(pl.col("duration_s").is_between(SHORTEST_STRIDE_S, LONGEST_STRIDE_S)).sort("start_s")
    strides_s, contacts_s = bounds(strides), np.sort(contacts["time_s"].to_numpy())
    found_s = merged(strides_s, LONGEST_BREAK_S) + np.array([0, EDGE_S])
    rows = np.searchsorted(found_s[:, 0], strides_s[:, 0], side="right") - 1

    def mean(values: np.ndarray) -> np.ndarray:
        known = np.isfinite(values)
        counts = np.bincount(rows[known], minlength=len(found_s))
        return np.bincount(rows[known], values[known], len(found_s)) / np.where(counts, counts, np.nan)

    # Strides of two feet overlap, and those of one foot follow each other.
    both_feet = mean(np.r_[strides_s[1:, 0] < strides_s[:-1, 1] - EDGE_S, False][: len(rows)]) > 0
    counts, seen = np.bincount(rows, minlength=len(found_s)), np.diff(np.searchsorted(contacts_s, found_s))[:, 0]
    kept = counts >= LEAST_STRIDES_PER_FOOT * (1 + both_feet)
    columns = {
        "steps": np.where(both_feet, seen, 2 * seen - 1),
        "strides": counts,
        "cadence_steps_min": mean(120 / durations(strides_s)),
        "speed_m_s": mean(strides["speed_m_s"].to_numpy()),
        "stride_length_m": mean(strides["length_m"].to_numpy()),
        "stride_duration_s": mean(durations(strides_s)),
    }
    unstepped_s = _unstepped(walking, contacts_s)
    all_s = np.r_[found_s[kept], unstepped_s]
    order, unknown = all_s[:, 0].argsort(), np.full(len(unstepped_s), np.nan)
    table = {"start_s": all_s[:, 0], "end_s": all_s[:, 1], "duration_s": durations(all_s)}
    table |= {name: np.r_[values[kept], unknown] for name, values in columns.items()}
    return pl.DataFrame({name: values[order] for name, values in table.items()}, nan_to_null=True).cast(BOUTS.types)


def _unstepped(walking: np.ndarray, contacts_s: np.ndarray) -> np.ndarray:
    joined_s = merged(walking, LONGEST_BREAK_S)
    empty = np.diff(np.searchsorted(contacts_s, joined_s))[:, 0] == 0
    return joined_s[empty & (overlap(joined_s, walking) >= LEAST_UNSTEPPED_S)]
