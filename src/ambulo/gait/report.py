"""The gait sections of the page of `analyze`, and what gait draws on a recording's timeline."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ambulo.activity.record import COLOURS, TREMOR_COLOUR, TURNING, WALKING
from ambulo.core.intervals import bounds, total_duration
from ambulo.core.measure import Measure
from ambulo.core.study import natural_order
from ambulo.core.tables import OCCASION, RECORDING, TASK, Column, headings
from ambulo.display.overview import duration
from ambulo.gait.days import DAYS, VALID_DAY
from ambulo.report import charts
from ambulo.report.page import Block, Cards, Columns, Figure, Gallery, Section, Text, table
from ambulo.report.timeline import TILED_LANE, Layer, band
from ambulo.workflow.job import Summary

_CARDS = {
    "walking_speed_m_s": ("{:.2f} m/s", "walking speed"),
    "cadence_steps_min": ("{:.0f}", "steps a minute"),
    "turn_peak_speed_deg_s": ("{:.0f} °/s", "peak speed of a turn"),
    "percent_time_tremor": ("{:.1f}%", "of the judged time with tremor"),
}
_TOTALS = ("worn_s", "walking_s", "walking_steps", "turns", "valid_days")
"""They grow with the length of a recording, so they are not drawn by visit."""
_ABOUT = (
    "Speed, cadence and stride length are means over walking bouts. Time in which no sensor was worn counts for "
    "nothing. All are estimates from the sensors, and values from different sites are not interchangeable."
)


def layer(timeline: pl.DataFrame, tremor: pl.DataFrame) -> Layer:
    """One recording's activities in one lane, and any tremor in another."""
    spans_s, names = bounds(timeline), timeline["activity"].to_numpy()
    bands = [
        band(name.capitalize(), TILED_LANE, colour, spans_s[names == name])
        for name, colour in COLOURS.items()
        if (names == name).any()
    ]
    walking_s = total_duration(spans_s[np.isin(names, [WALKING, TURNING])])
    words = [f"{duration(walking_s / 60)} walking or turning"] if walking_s else []
    if tremor.height:
        bands.append(band("Tremor", "Tremor", TREMOR_COLOUR, tremor))
        words.append("tremor")
    return Layer(", ".join(words), bands, events=len(bands) // 2)


def sections(columns: Sequence[Column], summary: Summary) -> list[Section]:
    """The overview of these columns of the summaries, and the days of long recordings."""
    people, recordings = summary.occasions, summary.recordings
    measures = [column for column in columns if isinstance(column, Measure) and column.heading]
    figures = [_by_visit(people, own) for own in measures if own.name not in _TOTALS and people[own.name].count() > 1]
    by_visit = people["visit"].n_unique() > 1
    overview: list[Block | None] = [
        _cards(people),
        Text(_ABOUT),
        Gallery(f"Each measure by {'visit' if by_visit else 'person'}", figures) if figures else None,
        table(
            "Per person, visit and condition",
            _with_minutes(people),
            _columns(OCCASION, measures),
            "These and more are in summary.csv, and columns.csv defines them.",
        ),
        table(
            "Per recording",
            _with_minutes(recordings) if len(recordings) > len(people) else [],
            _columns([RECORDING, *OCCASION, TASK], measures),
            "These and more are in summary_by_recording.csv.",
            folded=True,
        ),
        _not_measured(people),
    ]
    return [Section("Walking, turning and tremor", overview), _days(summary.tables.get(DAYS.name))]


def _with_minutes(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(pl.col("worn_s", "walking_s") / 60)


def _columns(whose: Sequence[Column], measures: Sequence[Measure]) -> Columns:
    return headings([*whose, *measures]) | {"worn_s": ("Worn, min", ".1f"), "walking_s": ("Walking, min", ".1f")}


def _cards(people: pl.DataFrame) -> Cards:
    worn, walking = (people[name].drop_nulls().to_numpy() / 60 for name in ("worn_s", "walking_s"))
    cards = [(duration(walking.sum()), f"walking, in {duration(worn.sum())} worn")] if len(walking) else []
    for name, (form, words) in _CARDS.items():
        each = people.group_by("subject").agg(pl.mean(name))[name].drop_nulls().to_numpy()
        if len(each):
            whom = f", median of {len(each)} people" if len(each) > 1 else ", in one person" * (len(people) > 1)
            cards.append((form.format(np.median(each)), words + whom))
    return Cards(cards or [(duration(worn.sum()), "worn")])


def _by_visit(people: pl.DataFrame, measure: Measure) -> Figure:
    """A line for each person and condition across the visits, or with one visit, a dot above each person."""
    rows = people.select(*(column.name for column in OCCASION), value=measure.name).drop_nulls("value")
    visits, traces = sorted(people["visit"].unique(), key=natural_order), []
    for number, condition in enumerate(sorted(people["condition"].unique(), key=natural_order)):
        own, shade = rows.filter(condition=condition), charts.colour(number)
        name = condition or "no condition" * (people["condition"].n_unique() > 1)
        if len(visits) == 1:
            traces.append(charts.points(own["subject"].to_list(), own["value"].to_list(), (), name, shade))
            continue
        x, y, subjects = list[str | None](), list[float | None](), list[str]()
        for subject, visit, _, value in own.rows():
            if subjects and subjects[-1] != subject:  # A gap parts one person's line from the next.
                x, y, subjects = [*x, None], [*y, None], [*subjects, ""]
            x.append(visit or "none")
            y.append(value)
            subjects.append(subject)
        traces.append(charts.line(x, y, name, shade, dots=True) | {"text": subjects, "opacity": 0.7})
    order = [visit or "none" for visit in visits] if len(visits) > 1 else rows["subject"].unique(maintain_order=True)
    each = "One line for each person and condition." if len(visits) > 1 else "One dot for each condition."
    return charts.chart(
        measure.heading,
        traces,
        "Visit" if len(visits) > 1 else "Person",
        measure.heading,
        f"{measure.definition} {each if len(visits) > 1 or len(traces) > 1 else ''}",
        x={"categoryorder": "array", "categoryarray": list(order)},
    )


def _not_measured(people: pl.DataFrame) -> Block | None:
    """Each reason once, with whom it is about."""
    whom: dict[str, list[str]] = {}
    for *occasion, note in people.select(*(column.name for column in OCCASION), "gait_note").drop_nulls().rows():
        whom.setdefault(note, []).append(" ".join(filter(None, occasion)))
    rows = [
        {"who": "All" if len(names) == len(people) else _some_of(names), "why": note[0].upper() + note[1:]}
        for note, names in whom.items()
    ]
    caption = "A reason may hold for only some of a person's recordings: summary_by_recording.csv says which."
    return table("What could not be measured", rows, {"who": "For", "why": "Why"}, caption, len(rows) > 8)


def _some_of(names: Sequence[str], most: int = 6) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def _days(days: pl.DataFrame | None) -> Section:
    if days is None or days.is_empty():
        return Section("Walking by day")
    whose = [column.name for column in OCCASION]
    printed = days.with_columns(
        pl.col("worn_s") / 3600,
        pl.col("walking_s", "tremor_s") / 60,
        valid=pl.when("valid").then(pl.lit("yes")).otherwise(pl.lit("no")),
    )
    units = {"worn_s": ("Worn, h", ".1f"), "walking_s": ("Walking, min", ".0f"), "tremor_s": ("Tremor, min", ".0f")}
    figures = [_walking_by_day(own) for own in printed.partition_by(whose) if own["day"].n_unique() > 1]
    blocks = [
        Text(f"{VALID_DAY} Only valid days count towards the values for a day."),
        Gallery("Minutes of walking", figures) if figures else None,
        table("By day", printed, headings(DAYS.columns) | units, f"The same is in {DAYS.name}.csv.", len(days) > 30),
    ]
    return Section("Walking by day", blocks)


def _walking_by_day(days: pl.DataFrame) -> Figure:
    sums = days.drop_nulls("walking_s").group_by("day", "valid").agg(pl.sum("walking_s")).sort("day")
    traces = [
        charts.bars(own["day"].to_list(), own["walking_s"].to_list(), name) | {"marker": {"color": shade}}
        for valid, name, shade in (("yes", "Valid day", charts.colour(0)), ("no", "Too little wear", charts.GREY))
        if (own := sums.filter(valid=valid)).height
    ]
    subject, visit, condition = days.select(column.name for column in OCCASION).row(0)
    title = " · ".join(filter(None, (subject, visit and f"visit {visit}", condition)))
    return charts.chart(title, traces, "Day", "Walking, min", x={"dtick": 1}, barmode="stack")
