"""Long recordings, day by day, and which days count."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import polars as pl

from ambulo.activity.record import NOT_WORN, Activity
from ambulo.core.intervals import bounds, merged, overlap, total_duration
from ambulo.core.tables import IDENTITY, Column, Schema
from ambulo.io.standard.clock import EPOCH_S
from ambulo.io.standard.clock_faults import DAY_S, HOUR_S

LONG_S = 2 * HOUR_S
WAKING_S = np.array([7, 22]) * HOUR_S
LEAST_WORN_S = 12 * HOUR_S
VALID_DAY = (
    "A day is valid with over 12 hours of wear between 07:00 and 22:00 on the file's clock. Where the file has no "
    "dates, days run from its start, and any 12 hours count."
)
DAYS = Schema(
    "summary_by_day",
    "a day of a long recording",
    (
        *IDENTITY,
        Column("day", int, "", "The day, from 1. Dated files of one visit and condition share their days.", "Day"),
        Column("valid", bool, "", VALID_DAY, "Valid"),
        Column("worn_s", float, "s", "Time with a signal from a sensor on the body.", "Worn, s", ".0f"),
        Column("walking_s", float, "s", "Time in walking bouts.", "Walking, s", ".0f"),
        Column("steps", int, "", "The steps in the bouts that start on this day.", "Steps"),
        Column("walking_speed_m_s", float, "m/s", "The mean of those bouts' speeds.", "Speed, m/s", ".2f"),
        Column("tremor_s", float, "s", "Time with tremor at any sensor.", "Tremor, s", ".0f"),
    ),
)
_SUMS = {name: kind for name, kind in DAYS.types.items() if name not in {column.name for column in IDENTITY}}
NO_DAYS = pl.DataFrame(schema={**_SUMS, "which_day": pl.String})


def days_of(recordings: Mapping[int, Activity]) -> dict[int, pl.DataFrame]:
    """The rows of `DAYS` for the recordings of one person, visit and condition, by their numbers.

    Dated recordings count together, so that a day which a logger saved in many files is still one day. Rows of the
    same day share `which_day`.

    Notes
    -----
    1. Give days to recordings that hold over `LONG_S` of signal: alone, or with the other dated ones.
    2. Cut at midnight, or every 24 hours from the start of a recording with no dates.
    3. Sum each day's wear in waking hours over the recordings. Over `LEAST_WORN_S` makes the day valid.

    References
    ----------
    The waking hours are Mobilise-D's, as mobgap 1.2 states them. The rest is ambulo's own design.
    """
    dated = {number: own for number, own in recordings.items() if own.origin_s > EPOCH_S}
    clocks = [dated, *({number: own} for number, own in recordings.items() if number not in dated)]
    found: dict[int, pl.DataFrame] = {}
    for together in clocks:
        if sum(total_duration(own.timeline) for own in together.values()) > LONG_S:
            found |= _on_one_calendar({number: own for number, own in together.items() if own.timeline.height})
    return found


def _on_one_calendar(recordings: Mapping[int, Activity]) -> dict[int, pl.DataFrame]:
    tables, waking_s = {number: _days(own) for number, own in recordings.items()}, Counter[int]()
    for table in tables.values():
        waking_s.update(dict(table.select("day", "waking_s").rows()))
    day, valid = pl.col("day"), [day for day, seconds in waking_s.items() if seconds > LEAST_WORN_S]
    named = {"day": day - min(waking_s) + 1, "valid": day.is_in(valid)}
    return {
        number: table.with_columns(**named, which_day=pl.format("{}/{}", pl.lit(min(tables)), day))
        .select(NO_DAYS.columns)
        .cast(NO_DAYS.schema)
        for number, table in tables.items()
    }


def _days(activity: Activity) -> pl.DataFrame:
    """The days that have any signal, numbered from 1970 or from the recording's start."""
    timeline, bouts, is_dated = activity.timeline, activity.bouts, activity.origin_s > EPOCH_S
    shift_s = activity.origin_s if is_dated else -timeline["start_s"][0]
    touched = merged((bounds(timeline) + shift_s - [0, 1e-3]) // DAY_S).astype(int)
    day = np.concatenate([np.arange(first, last + 1) for first, last in touched])
    midnight_s = day[:, None] * DAY_S - shift_s
    spans_s, worn_s = midnight_s + np.array([0, DAY_S]), bounds(timeline.filter(pl.col("activity") != NOT_WORN))
    days = pl.DataFrame(
        {
            "day": day,
            "worn_s": overlap(spans_s, worn_s),
            "waking_s": overlap(midnight_s + WAKING_S if is_dated else spans_s, worn_s),
            "walking_s": overlap(spans_s, bouts),
            "tremor_s": overlap(spans_s, merged(bounds(activity.tremor))),
        }
    )
    by_day = bouts.group_by(day=((pl.col("start_s") + shift_s) // DAY_S).cast(pl.Int64))
    days = days.join(by_day.agg(pl.sum("steps"), walking_speed_m_s=pl.mean("speed_m_s")), "day", "left").sort("day")
    unworn, lacking = pl.col("worn_s") == 0, {"walking_s": "walking", "steps": "contacts", "tremor_s": "tremor"}
    return days.with_columns(
        pl.when(~(unworn | (finding in activity.lacking))).then(pl.col(name).fill_null(0))
        for name, finding in lacking.items()
    )
