"""What the person did in one recording, as every job is handed it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

import numpy as np
import polars as pl

from ambulo.core.arguments import as_list
from ambulo.core.interface import checked
from ambulo.core.intervals import bounds, intersect, merged, total_duration
from ambulo.core.recording import sensor_of
from ambulo.core.tables import Column, Schema, table_named
from ambulo.display import panels
from ambulo.display.overview import duration, overview, sizes

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go

ACTIVITIES = NOT_WORN, LYING, STILL, WALKING, TURNING, OTHER = (
    "not worn",
    "lying",
    "still",
    "walking",
    "turning",
    "other",
)
COLOURS = {
    WALKING: "#0b6fa4",
    TURNING: "#56b4e9",
    STILL: "#b7d7c2",
    LYING: "#3c8a68",
    OTHER: "#e6c86e",
    NOT_WORN: "#55616d",
}
TREMOR_COLOUR = "#8a5fb0"
Finding = Literal[
    "activity", "posture", "walking", "contacts", "sides", "stride_length", "phases", "turns", "tremor", "arm_swing"
]
"""What some sensors cannot give. `phases` are stance, swing and double support."""
FINDINGS: tuple[Finding, ...] = get_args(Finding)
LEAST_TREMOR_JUDGED = 0.1
"""Of worn time. The few seconds around a walk say nothing of how much a person trembles."""
TOO_LITTLE_JUDGED = "time with tremor needs a wrist sensor, or more time without walking"

_START = Column("start_s", float, "s", "Its start, on the recording's own clock.")
_END = Column("end_s", float, "s", "Its end.")
TIMELINE = Schema(
    "activity",
    "a stretch of one activity",
    (_START, _END, Column("activity", str, "", f"One of: {', '.join(ACTIVITIES)}.")),
)
SITE_SPANS = Schema("site_spans", "a stretch at one sensor", (_START, _END, Column("site", str, "", "The sensor.")))


@checked
@dataclass(frozen=True, eq=False, repr=False)
class Activity:
    """What the person did. Every table is in the order of time, on the recording's clock, and may be empty.

    Attributes
    ----------
    timeline : DataFrame
        `start_s`, `end_s` and `activity`: not worn, lying, still, walking, turning or other. The stretches are
        half-open, never overlap, and leave out gaps in the signal. Not worn means that no sensor was worn.
    walking : DataFrame
        `start_s` and `end_s` of all that looked like walking, however short. Steps were looked for there.
    bouts, contacts, strides, turns, tremor, arm_swing : DataFrame
        One row for each bout of walking, initial contact, stride, turn, stretch of tremor, and swing of an arm.
    worn, not_worn : DataFrame
        `start_s`, `end_s` and `site`: when each sensor gave a signal on the body, and off it.
    tremor_judged : DataFrame
        `start_s`, `end_s` and `site`: when tremor would have shown at each sensor.
    sites : tuple of str
        The sensors that were used.
    origin_s : float
        As in `Recording`.
    lacking : mapping of str to str
        What these sensors cannot give, each with the reason. The keys are activity, posture, walking, contacts, sides,
        stride_length, phases, turns, tremor and arm_swing. With `activity`, nothing could be found at all.
    """

    timeline: pl.DataFrame
    walking: pl.DataFrame
    bouts: pl.DataFrame
    contacts: pl.DataFrame
    strides: pl.DataFrame
    turns: pl.DataFrame
    tremor: pl.DataFrame
    arm_swing: pl.DataFrame
    worn: pl.DataFrame
    not_worn: pl.DataFrame
    tremor_judged: pl.DataFrame
    sites: tuple[str, ...] = ()
    origin_s: float = 0.0
    lacking: Mapping[Finding, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<Activity: {', '.join(self._times()) or 'none found'}>"

    def _repr_html_(self) -> str:
        facts = {"Sensors": self.sites, "Time": self._times(), "Tables (rows)": sizes(self.tables)}
        return overview("Activity", facts, [f"No {what}: {why}" for what, why in self.lacking.items()], self.bouts)

    def _spans_s(self) -> dict[str, np.ndarray]:
        found = {name: bounds(self.timeline.filter(activity=name)) for name in COLOURS}
        return {name: spans_s for name, spans_s in found.items() if len(spans_s)}

    def _times(self) -> list[str]:
        return [f"{duration(total_duration(spans_s) / 60)} {name}" for name, spans_s in self._spans_s().items()]

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        """Each of its tables, by name."""
        return {name: table for name, table in vars(self).items() if isinstance(table, pl.DataFrame)}

    def plot(self) -> "go.Figure":
        """A strip for each activity and for tremor, and below them the duration and speed of each stride.

        Returns
        -------
        plotly.graph_objects.Figure
        """
        spans = [panels.Spans(name.capitalize(), COLOURS[name], own) for name, own in self._spans_s().items()]
        spans += [panels.Spans("Tremor", TREMOR_COLOUR, bounds(self.tremor))] if self.tremor.height else []
        drawn = [panels.lanes({own.name: [own] for own in spans} or {"None found": []})]
        for column, title in (("duration_s", "Stride time, s"), ("speed_m_s", "Stride speed, m/s")):
            if self.strides[column].count():
                dots = panels.line("", self.strides["start_s"].to_numpy(), self.strides[column].to_numpy())
                drawn.append(panels.Panel(title, [dots | {"mode": "markers", "marker": {"size": 4}}]))
        return panels.over_time("Activity", drawn, self.lacking.get("activity", "")).to_plotly()

    def to_pandas(self, table: str = "timeline") -> "pd.DataFrame":
        """One of its `tables`. What was not measured stays missing.

        Parameters
        ----------
        table : str, default "timeline"

        Returns
        -------
        pandas.DataFrame
        """
        return table_named(self.tables, table).to_pandas()

    def off_body_s(self, channels: Iterable[str]) -> np.ndarray:
        """When any of the sensors that a measure rests on was not worn.

        Parameters
        ----------
        channels : iterable of str
            Such as `lower_back_acc`.

        Returns
        -------
        ndarray, shape (stretches, 2)
            Sorted and disjoint.
        """
        if self.not_worn.is_empty():
            return np.empty((0, 2))
        sites = [sensor_of(channel) for channel in as_list(channels)]
        return merged(bounds(self.not_worn.filter(pl.col("site").is_in(sites))))

    def of_file(self, start_s: float, end_s: float, shift_s: float) -> "Activity":
        """The part that lies in one of consecutive files, on that file's own clock.

        Parameters
        ----------
        start_s, end_s : float
            The file's time, on this clock.
        shift_s : float
            What was added to the file's own times.

        Returns
        -------
        Activity
            A bout, stride or turn goes, whole, with the file in which it starts. Stretches are cut at the file's ends.
        """

        def own(name: str, table: pl.DataFrame) -> pl.DataFrame:
            if name in ("timeline", "walking", "tremor", "worn", "not_worn", "tremor_judged"):
                table = intersect(table, np.array([[start_s, end_s]]))
            else:
                begins = pl.col("time_s" if name == "contacts" else "start_s")
                table = table.filter(begins.is_between(start_s, end_s, closed="left"))
            times = [name for name in ("start_s", "end_s", "time_s", "toe_off_s") if name in table.columns]
            return table.with_columns(pl.col(times) - shift_s)

        tables = {name: own(name, table) for name, table in self.tables.items()}
        return replace(self, **tables, origin_s=self.origin_s + shift_s)  # type: ignore[arg-type]


def too_little_judged(found: Sequence[Activity]) -> bool:
    """Whether tremor would have shown in too little of the worn time for its absence to mean anything."""
    judged_s = sum(total_duration(merged(bounds(own.tremor_judged))) for own in found)
    return judged_s <= LEAST_TREMOR_JUDGED * sum(total_duration(merged(bounds(own.worn))) for own in found)


class SeriesActivity(NamedTuple):
    """That of a recording which lies in consecutive files."""

    whole: Activity
    """On the clock of the first file."""
    files: Mapping[int, Activity]
    """Each file's part, on its own clock, by its place in the series."""
