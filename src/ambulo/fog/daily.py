"""Long recordings: finds walking, so that freezes count only in and around it, and sums them by hour and day."""

from collections.abc import Sequence

import numpy as np

from ambulo.core.intervals import count_in, inside, merged, runs
from ambulo.core.study import Study
from ambulo.fog.data import HOP, STEP_S
from ambulo.io.standard.clock import DAY_S, EPOCH_S, HOUR_S
from ambulo.report import charts
from ambulo.report.page import Caution, Gallery, Section, table
from ambulo.run.runner import Result
from ambulo.workflow.job import OCCASION, Row

LONG_S = 2 * HOUR_S
AROUND_S, LEAST_BOUT_S = 10.0, 2.0
PER_DECISION, WINDOW, LAGS = 2, 32, range(3, 15)
"""The size of the acceleration is kept at 8 Hz, and judged over 4 s for a repeat after 0.4 to 1.75 s."""
LEAST_SD_M_S2, LEAST_REPEAT = 0.2, 0.4
CHUNK = 1 << 17
HOURLY = ("measured_s", "walking_s", "frozen_s", "episodes")
CAUTION = (
    f"The models were validated on laboratory tasks alone, never in daily life. In recordings over {LONG_S / HOUR_S:g} "
    f"hours, an episode counts only within {AROUND_S:g} s of walking, and other rhythmic movement can pass for walking."
)


def sizes(samples: np.ndarray) -> np.ndarray:
    size = np.sqrt(samples[:, :3] ** 2 @ np.ones(3, np.float32)).clip(0, 200)
    return (size.reshape(-1, HOP // PER_DECISION) @ np.full(HOP // PER_DECISION, PER_DECISION / HOP)).astype(np.float16)


def _rhythmic(size: np.ndarray) -> np.ndarray:
    def moving_mean(values: np.ndarray) -> np.ndarray:
        total = np.cumsum(np.pad(values, (WINDOW // 2 + 1, WINDOW // 2 - 1), "edge"), dtype=float)
        return (total[WINDOW:] - total[:-WINDOW]) / WINDOW

    swing = size - moving_mean(size)
    variance, padded = moving_mean(swing**2), np.pad(swing, max(LAGS))
    shifted = ((padded[max(LAGS) - lag // 2 :], padded[max(LAGS) + lag - lag // 2 :]) for lag in LAGS)
    repeat = np.max([moving_mean(before[: len(size)] * after[: len(size)]) for before, after in shifted], axis=0)
    return (variance > LEAST_SD_M_S2**2) & (repeat > LEAST_REPEAT * variance)


def walking(size: np.ndarray, stretches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each decision, whether the person walks, and whether they do within AROUND_S in the same stretch."""
    bouts, near, margin = [np.empty((0, 2), int)], [np.empty((0, 2), int)], 4 * WINDOW
    for start, end in stretches:
        own = size[start * PER_DECISION : end * PER_DECISION]
        parts = [
            _rhythmic(own[max(at - margin, 0) : at + CHUNK + margin])[min(at, margin) :][:CHUNK]
            for at in range(0, len(own), CHUNK)
        ]
        found = start + runs(np.concatenate(parts)[::PER_DECISION])
        bouts.append(found[np.diff(found)[:, 0] * STEP_S >= LEAST_BOUT_S])
        near.append((bouts[-1] + round(AROUND_S / STEP_S) * np.array([-1, 1])).clip(start, end))
    decisions = len(size) // PER_DECISION
    return inside(np.concatenate(bouts), decisions), inside(merged(np.concatenate(near), 0), decisions)


def by_hour(
    time_s: np.ndarray, origin_s: float, counted: np.ndarray, walks: np.ndarray, episodes: np.ndarray
) -> np.ndarray:
    """Rows of the hour since the first midnight, or since the start where the file has no dates, and HOURLY."""
    hour = ((time_s + (origin_s % DAY_S if origin_s > EPOCH_S else -time_s[0])) // HOUR_S).astype(np.int32)
    first = np.r_[0, np.flatnonzero(np.diff(hour)) + 1]
    spans = np.column_stack([first, np.r_[first[1:], len(hour)]])
    seconds = [count_in(flags, spans) * STEP_S for flags in (counted, walks, inside(episodes, len(hour)))]
    return np.column_stack([hour[first], *seconds, np.diff(np.searchsorted(episodes[:, 0], spans))])


def hourly_rows(study: Study, results: Sequence[Result]) -> list[Row]:
    return [
        entry.identity
        | {"day": int(hour // 24) + 1, "hour": int(hour % 24), **dict(zip(HOURLY, sums)), "episodes": int(sums[-1])}
        for entry, result in zip(study.entries, results)
        for hour, *sums in result.get("hours", ())
        if sums[0]
    ]


def section(rows: Sequence[Row]) -> Section:
    days: dict[tuple[str, int], Row] = {}
    grids: dict[str, dict[int, np.ndarray]] = {}
    for row in rows:
        day = days.setdefault((row["recording"], row["day"]), row | dict.fromkeys(HOURLY, 0))
        day |= {name: day[name] + row[name] for name in HOURLY}
        grids.setdefault(row["recording"], {}).setdefault(row["day"], np.full(24, np.nan))[row["hour"]] = (
            row["frozen_s"] / 60
        )
    printed = [
        day | {"hours": day["measured_s"] / HOUR_S, "walking": day["walking_s"] / 60, "frozen": day["frozen_s"] / 60}
        for day in days.values()
    ]
    columns: Row = {"recording": "Recording", **OCCASION, "day": "Day", "hours": ("Measured, h", ".1f")}
    columns |= {"walking": ("Walking, min", ".0f"), "frozen": ("Frozen, min", ".1f"), "episodes": "Episodes"}
    figures = [
        charts.chart(
            name,
            [charts.heatmap(list(range(24)), [f"Day {day}" for day in grid], list(grid.values()), 1)],
            "Hour",
            "",
            "Hours of the file's own clock, or since its start where it has no dates. Blank means not measured.",
            y={"autorange": "reversed"},
        )
        for name, grid in grids.items()
    ]
    by_day = table("By day", printed, columns, "Each hour is in summary_by_hour.csv.", folded=len(printed) > 30)
    return Section("Days and hours", [Caution(CAUTION), Gallery("Minutes frozen", figures), by_day] if rows else [])
