"""The page of `gait evaluate` and `gait score`."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from ambulo import stats
from ambulo.core.study import Study
from ambulo.core.tables import SUBJECT, Column, headings
from ambulo.gait.evaluation_scores import FIGURES, Estimate, Judged
from ambulo.report import charts
from ambulo.report.page import (
    Block,
    Cards,
    Columns,
    Figure,
    Section,
    Text,
    left_out,
    render,
    shown,
    table,
    with_interval,
)
from ambulo.report.plots import Plots, plots_in
from ambulo.workflow.loading import Ledger

MAX_DOTS = 3000
_AGREEING = {"walking_s": ("Walking time", "s"), "speed_m_s": ("Speed", "m/s"), "turn_deg": ("Turn angle", "°")}
_HOW = (
    "Nothing is fitted to this study: these are the defaults of `analyze`. A figure pools the recordings that its "
    "reference names, and a recording that could not be read or measured counts as one in which nothing was found. "
    "An error is that of what was paired, so read it with the F1 or the share covered."
)
_HOW_COMPARED = (
    "Each other method was fitted in folds by person, and is scored on the people whom it had not seen. ambulo is "
    "fitted to none of them here, and reads every sensor that it can use. A recording that a method could not read "
    "counts as one in which it found nothing."
)


def headline(figures: Mapping[str, Estimate]) -> list[str]:
    """A line for each figure."""
    return [
        f"{column.heading}: {_estimate(figures[column.name], column)}" for column in FIGURES if column.name in figures
    ]


def headlines(methods: Mapping[str, Judged]) -> list[str]:
    """A line for each figure of each method."""
    return [f"{name}: {line}" for name, own in methods.items() for line in headline(own.figures)]


def _estimate(own: Estimate, column: Column) -> str:
    return with_interval(own["value"], [own["low"], own["high"]], column.format or ".3f")


def page(study: Study, methods: Mapping[str, Judged], ledger: Ledger) -> str:
    """The text of the report.html of `evaluate`. The first method is ambulo's."""
    judged, *others = methods.values()
    people = judged.scores.height
    subtitle = f"Gait against the reference, in {people} {'person' if people == 1 else 'people'}"
    scored = compared(methods, Text(_HOW_COMPARED)) if others else _sections(judged, Text(_HOW))
    sections = [*scored, left_out(ledger.failures, ledger.skipped)]
    return render(study.name, subtitle, sections, study.simulated)


def compared(methods: Mapping[str, Judged], *how: Text) -> list[Section]:
    """Several methods side by side, and then each as `evaluate` shows its own."""
    if len(methods) == 1:
        return _sections(next(iter(methods.values())))
    rows = [
        {"method": name} | {c.name: _estimate(own.figures[c.name], c) for c in FIGURES if c.name in own.figures}
        for name, own in methods.items()
    ]
    side_by_side = table("All people (95% interval)", rows, {"method": ("Method", ""), **headings(FIGURES)})
    each = [
        replace(part, title=f"{name}: {part.title.lower()}") for name, own in methods.items() for part in _sections(own)
    ]
    return [Section("Methods", [side_by_side, *how]), *each]


def _sections(judged: Judged, how: Text | None = None) -> list[Section]:
    figures, people, pairs, _ = judged
    scored = [(column, figures[column.name]) for column in FIGURES if column.name in figures]
    rows = [
        {
            "figure": column.heading,
            "value": shown(own["value"], column.format),
            "interval": shown([own["low"], own["high"]], column.format),
            "people": own["people"],
            "what": column.definition,
        }
        for column, own in scored
    ]
    columns: Columns = {"figure": "Figure", "value": "Value", "interval": "95% interval", "people": "People"}
    overview: list[Block | None] = [
        Cards([(shown(own["value"], column.format), column.heading) for column, own in scored[:6]]),
        how,
        table("All people", rows, {**columns, "what": "What it is"}, "The intervals come from resampling people."),
        table("Per person", people, [SUBJECT, *FIGURES], "The same is in scores.csv.", folded=people.height > 30),
    ]
    return [Section("Scores", overview), agreement(pairs)]


def agreement(pairs: pl.DataFrame) -> Section:
    """The figures of the table `pairs`."""
    by_measure = {str(measure): own for (measure,), own in pairs.partition_by("measure", as_dict=True).items()}
    charted = [
        plot for name in _AGREEING if name in by_measure for plot in _agreement(by_measure[name], *_AGREEING[name])
    ]
    charted += [
        draw(by_measure[name]) for name, draw in (("contact_s", _timing), ("tremor", _tremor)) if name in by_measure
    ]
    return Section("Agreement", charted)


def plots(pairs: pl.DataFrame, simulated: bool) -> Plots:
    """Those figures, for a notebook."""
    return plots_in([agreement(pairs)], simulated)


def _agreement(pairs: pl.DataFrame, what: str, unit: str) -> list[Figure]:
    scores = stats.agreement(pairs["found"].to_numpy(), pairs["reference"].to_numpy(), pairs["subject"].to_list())
    drawn = pairs.gather_every(-(-pairs.height // MAX_DOTS))
    true, found, names = drawn["reference"].to_numpy(), drawn["found"].to_numpy(), drawn["recording"].to_list()
    reach = [min(true.min(), found.min()), max(true.max(), found.max())]
    levels = [scores["bias"], scores["limit_low"], scores["limit_high"]]
    return [
        charts.chart(
            f"{what}: found against the reference",
            [charts.points(true, found, names), charts.guide(reach, reach)],
            f"Reference, {unit}",
            f"Found, {unit}",
            f"{drawn.height} of {pairs.height} pairs are drawn. On the dashed line, the two agree.",
        ),
        charts.chart(
            f"{what}: Bland-Altman",
            [charts.points((true + found) / 2, found - true, names), *(charts.guide(reach, [y, y]) for y in levels)],
            f"Mean of the two, {unit}",
            f"Found − reference, {unit}",
            f"Dashed: the bias, {shown(levels[0], '+.3g')}, and the limits of agreement, {shown(levels[1:], '+.3g')}.",
        ),
    ]


def _timing(pairs: pl.DataFrame) -> Figure:
    errors_ms = 1000 * (pairs["found"] - pairs["reference"]).to_numpy()
    counts, edges_ms = np.histogram(errors_ms, np.arange(-255, 256, 10))
    caption = f"The median is {np.median(errors_ms):+.0f} ms. Over 0, a contact is found late."
    bars = [charts.bars(edges_ms[:-1] + 5, counts)]
    return charts.chart("Timing of the paired contacts", bars, "Found − reference, ms", "Contacts", caption)


def _tremor(pairs: pl.DataFrame) -> Figure:
    grades = pairs.sort("reference").partition_by("reference")
    trace = charts.boxes({f"{own['reference'][0]:g}": own["found"].to_numpy() for own in grades})
    caption = "Each recording's largest amplitude, which is 0 where no tremor was found."
    return charts.chart("Tremor by grade", [trace], "Grade", "Amplitude, m/s² RMS", caption)
