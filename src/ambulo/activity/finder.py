"""Finds a recording's activity, block by block."""

import polars as pl

from ambulo.activity.record import FINDINGS, SITE_SPANS, TIMELINE, Activity
from ambulo.core.recording import Recording


class ActivityFinder:
    """Takes the blocks of one recording."""

    def __init__(self, height_m: float | None = None) -> None:
        self._height_m, self._origin_s = height_m, 0.0

    def add(self, block: Recording) -> None:
        """Take the next block."""
        self._origin_s = block.origin_s

    def result(self) -> Activity:
        """After the last block."""
        spans, contacts = SITE_SPANS.frame(), pl.DataFrame(schema={"time_s": pl.Float64})
        lacking = dict.fromkeys(FINDINGS, "no stage is wired in")
        return Activity(TIMELINE.frame(), spans, contacts, *[spans] * 7, origin_s=self._origin_s, lacking=lacking)  # type: ignore[misc, arg-type]
