"""Finds turns, from the best sensor that has a gyroscope, however it is mounted."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ambulo.activity.heading import TRUNK, Heading, smoothed, track_heading
from ambulo.activity.motion import UP_S, Motion
from ambulo.core.intervals import merged, overlap, runs
from ambulo.core.tables import Column, Schema

TURNS = Schema(
    "turns",
    "a turn",
    (
        Column("start_s", float, "s", "When the turn began.", "Start (s)", ".1f"),
        Column("end_s", float, "s", "When it ended.", "End (s)", ".1f"),
        Column("angle_deg", float, "°", "The change of heading, positive to the left.", "Angle (°)", ".0f"),
        Column("peak_speed_deg_s", float, "°/s", "The fastest change of heading.", "Peak speed (°/s)", ".0f"),
    ),
)
SEGMENTS = (*TRUNK, "thigh", "shank", "ankle", "foot", "wrist")
"""Those that can show a turn, the best first."""
LEAST_DEG, LEAST_PEAK_DEG_S, EDGE_DEG_S = 45.0, 15.0, 5.0


def shows_turns(motion: Motion) -> bool:
    """Whether turns can be measured from this sensor: that takes a gyroscope, and gravity for the vertical."""
    return motion.segment in SEGMENTS and motion.gyr_rad_s is not None and motion.acc_m_s2 is not None


def find_turns(motions: Sequence[Motion]) -> pl.DataFrame:
    """The turns of 45° or more, as a `TURNS` table, sorted and disjoint."""
    found, seen_s = np.empty((0, 4)), np.empty((0, 2))
    for motion in sorted(filter(shows_turns, motions), key=lambda own: (SEGMENTS.index(own.segment), own.site)):
        span_s = np.array([[motion.start_s, motion.end_s]])
        if overlap(span_s, seen_s)[0] < motion.end_s - motion.start_s - 1 and (heading := track_heading(motion)):
            turns = _turns(heading)
            found = np.r_[found, turns[overlap(turns[:, :2], seen_s) == 0]]
            seen_s = merged(np.sort(np.r_[seen_s, span_s], axis=0))
    return pl.DataFrame(found[np.argsort(found[:, 0])], TURNS.types, orient="row")


def _turns(heading: Heading) -> np.ndarray:
    speed = np.degrees(smoothed(heading.turning_rad_s, UP_S, heading.rate_hz))
    angle = np.r_[0, np.cumsum(speed, dtype=float)] / heading.rate_hz
    rows = []
    for sign in (1, -1):
        for start, end in merged(runs(sign * speed > EDGE_DEG_S), 0):
            peak = abs(speed[start:end]).max()
            if abs(angle[end] - angle[start]) >= LEAST_DEG and peak >= LEAST_PEAK_DEG_S:
                rows.append((heading.time_s[start], heading.time_s[end - 1], angle[end] - angle[start], peak))
    return np.array(rows).reshape(-1, 4)
