"""The freezing sections of the page of `analyze`."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from ambulo import stats
from ambulo.core.study import natural_order
from ambulo.core.tables import OCCASION, RECORDING, TASK, headings
from ambulo.display.overview import duration
from ambulo.fog import daily, endpoints
from ambulo.fog.episodes import EpisodeRules
from ambulo.fog.measuring import intervals
from ambulo.fog.measuring.measurer import measures
from ambulo.fog.readings import DISAGREEMENT_POINTS
from ambulo.models.model import Model
from ambulo.report import charts
from ambulo.report.page import (
    Block,
    Cards,
    Caution,
    Columns,
    Figure,
    Section,
    Text,
    shown,
    table,
    with_interval,
)
from ambulo.workflow.job import Summary

_ENDPOINTS: Columns = {
    **headings([endpoints.SITE, endpoints.MODEL]),
    "minutes": ("Measured, min", ".1f"),
    **headings([endpoints.PERCENT_FROZEN]),
    "interval": f"{intervals.LEVEL:.0%} interval",
    "percent_time_frozen_automatic": ("Automatic, %", ".1f"),
    "rater_judged_percent": ("Judged by a rater, %", ".0f"),
    **headings([endpoints.PERCENT_OF_WALKING]),
    "other": "Other sensor, %",
    **headings([endpoints.COUNT, endpoints.MEDIAN, endpoints.LONGEST, endpoints.LABELLED, endpoints.NOTE]),
}
AGREEMENT: Columns = {
    "n": "n",
    "icc": "ICC (95% interval)",
    "bias": ("Bias, points", "+.1f"),
    "limits": ("95% limits of agreement, points", "+.1f"),
}
_FOUND, _LABELLED = endpoints.DETECTED.name, endpoints.LABELLED.name
_LOW, _HIGH = endpoints.LOW.name, endpoints.HIGH.name


def sections(
    models: Sequence[Model],
    rules: EpisodeRules,
    caution: Caution | None,
    further: Sequence[Section],
    summary: Summary,
) -> list[Section]:
    """The overview, the days and hours of long recordings, `further` sections, and the agreement with any labels."""
    people, recordings = _printed(summary.occasions), _printed(summary.recordings)
    overview: list[Block | None] = [
        _cards(people, summary.tables["episodes"]["duration_s"].to_numpy()),
        caution,
        _unfamiliar(people),
        _disagreement(people),
        Text(_definitions(models, rules)),
        Text(intervals.ABOUT) if people[_LOW].count() else None,
        _by_person(people),
        table(
            "Per person, visit and condition",
            people,
            {**headings(OCCASION), **_ENDPOINTS},
            "The same is in summary.csv.",
        ),
        table(
            "Per recording",
            recordings if len(recordings) > len(people) else [],
            {**headings([RECORDING, *OCCASION, TASK]), **_ENDPOINTS},
            "The same is in summary_by_recording.csv, and each episode is in episodes.csv.",
            folded=True,
        ),
    ]
    return [
        Section("Freezing of gait", overview),
        daily.section(summary.tables.get(daily.HOURS.name)),
        *further,
        _agreement(people, recordings, caution),
    ]


def _printed(rows: pl.DataFrame) -> pl.DataFrame:
    others = rows.select("fog_other_percent_time_frozen", "fog_other_site").rows()
    other = pl.Series([site and f"{percent:.1f} at {site}" for percent, site in others], dtype=pl.String)
    ends = rows.select(_LOW, _HIGH).rows()
    interval = pl.Series([None if low is None else f"{low:.1f} to {high:.1f}" for low, high in ends], dtype=pl.String)
    minutes = pl.Series(rows["measured_s"].to_numpy() / 60, nan_to_null=True)
    return rows.with_columns(minutes=minutes, other=other, interval=interval)


def _cards(people: pl.DataFrame, durations_s: np.ndarray) -> Cards:
    freezers, measured = (people.filter(pl.col(name) > 0)["subject"].n_unique() for name in ("episodes", "minutes"))
    first = f"{freezers} of {measured}", "people with a detected episode"
    if len(people) == 1:
        percent, interval = people.select("percent_time_frozen", "interval").row(0)
        within = f" ({intervals.LEVEL:.0%} interval: {interval})" if interval else ""
        first = f"{percent:.1f}%", f"of the measured time frozen{within}"
    median = f"{np.median(durations_s):.1f} s" if len(durations_s) else "–"
    time = duration(sum(people["minutes"].drop_nulls()))
    return Cards([first, (str(len(durations_s)), "episodes"), (median, "median episode"), (time, "measured")])


def _unfamiliar(people: pl.DataFrame) -> Caution | None:
    if not (texts := people[endpoints.UNFAMILIAR.name].drop_nulls().to_list()):
        return None
    clauses = Counter(clause for text in texts for clause in text.split(endpoints.BETWEEN_CLAUSES))
    several = len(people) > 1
    listed = "; ".join(f"{clause} ({count})" if several else clause for clause, count in clauses.most_common())
    where = f"In {len(texts)} of {len(people)} rows, the" if several else "The"
    return Caution(
        f"{where} task or device is unfamiliar to the model, so the value is less sure: {listed}. {intervals.ADVICE}"
    )


def _disagreement(people: pl.DataFrame) -> Caution | None:
    by_model = people.get_column("percent_time_frozen_automatic", default=people["percent_time_frozen"])
    points = (by_model - people["fog_other_percent_time_frozen"]).abs().drop_nulls()
    if not (count := (points >= DISAGREEMENT_POINTS).sum()):
        return None
    return Caution(
        f"In {count} of {len(people)} rows, two sensors differ by {DISAGREEMENT_POINTS:g} points or more "
        f"(at most {max(points):.1f}). The table gives both values. Check those recordings against video."
    )


def _definitions(models: Sequence[Model], rules: EpisodeRules) -> str:
    sites = " Values from different sites are not interchangeable." if len(models) > 1 else ""
    return (
        "Time frozen is the time in episodes, as a share of all the time that the row's sensor measured, standing and "
        f"sitting included. Walking frozen is the same time, as a share of walking and attempts to walk.{sites} "
        f"Episodes up to {rules.merge_gap_s:g} s apart count as one, and the shortest that "
        f"counts is {rules.min_episode_s:g} s. A detected episode is an estimate, not a clinical finding. "
    ) + " ".join(map(_about, models))


def _about(model: Model) -> str:
    if measures(model):
        return f"Model {model.name} judges each moment by the signal before and after it."
    aurocs = stats.finite([row.get("detection_auroc_within") or np.nan for row in model.scores.values()])
    span = shown(sorted({round(aurocs.min(), 2), round(aurocs.max(), 2)}), ".2f") if len(aurocs) else ""
    unseen = span and f" In tests on people unseen in training, its AUROC within a person was {span}."
    return (
        f"Model {model.name} has no measuring part, so its cueing network measures, looking "
        f"{model.parameters.get('hindsight_s', 0):g} s ahead. That can take tremor for freezing.{unseen}"
    )


def _by_person(people: pl.DataFrame) -> Figure | None:
    rows = sorted((row for row in people.to_dicts() if row["minutes"]), key=lambda row: -row["percent_time_frozen"])
    if len(rows) < 2:
        return None
    order = list(dict.fromkeys(row["subject"] for row in rows))
    traces = []
    for condition in sorted({row["condition"] for row in rows}, key=natural_order):
        own = [row for row in rows if row["condition"] == condition]
        visits = [row["visit"] and f"visit {row['visit']}" for row in own]
        percent = np.array([row["percent_time_frozen"] for row in own])
        low, high = (np.array([row[end] for row in own], float) for end in (_LOW, _HIGH))
        lines = {"array": high - percent, "arrayminus": percent - low, "thickness": 1, "width": 0}
        traces.append(charts.points([row["subject"] for row in own], percent, visits, condition) | {"error_y": lines})
    return charts.chart(
        "Time frozen",
        traces,
        "Person",
        "% of measured time",
        f"One dot for each visit and condition{', with its interval' if people[_LOW].count() else ''}.",
        x={"categoryorder": "array", "categoryarray": order},
        y={"rangemode": "tozero"},
        wide=True,
        scattermode="group",
        scattergap=0.6,
    )


def agreement_row(scores: stats.Agreement) -> dict[str, object]:
    """A row for a page's table with the columns `AGREEMENT`."""
    icc = with_interval(scores["icc"], [scores["icc_low"], scores["icc_high"]], ".2f")
    return {**scores, "icc": icc, "limits": [scores["limit_low"], scores["limit_high"]]}


def _agreement(people: pl.DataFrame, recordings: pl.DataFrame, caution: Caution | None) -> Section:
    levels = {"Person, visit and condition": people, "Recording": recordings}
    labelled = {level: rows.drop_nulls(_LABELLED) for level, rows in levels.items()}
    rows = labelled["Person, visit and condition"]
    if rows.is_empty():
        return Section("Agreement with the labels")
    scores = {
        level: stats.agreement(own[_FOUND].to_numpy(), own[_LABELLED].to_numpy(), own["subject"].to_list())
        for level, own in labelled.items()
    }
    printed = [agreement_row(own) | {"level": level} for level, own in scores.items()]
    columns: Columns = {"level": "Per", **AGREEMENT}
    caption = (
        "Detected against labelled percent time frozen, over labelled time alone. ICC(2,1), for absolute agreement, "
        "needs three rows. Its interval counts each person once, however many rows they have."
    )
    found, truth = rows[_FOUND].to_numpy(), rows[_LABELLED].to_numpy()
    names = list(map(" ".join, rows.select(column.name for column in OCCASION).rows()))
    reach, first = [0, max(found.max(), truth.max(), 1)], next(iter(scores.values()))
    limits = [charts.guide(reach, [level] * 2) for level in (first["bias"], first["limit_low"], first["limit_high"])]
    figures = [
        charts.chart(
            "Detected against labelled",
            [charts.points(truth, found, names), charts.guide(reach, reach)],
            "Labelled time frozen, %",
            "Detected, %",
        ),
        charts.chart(
            "Bland-Altman",
            [charts.points((truth + found) / 2, found - truth, names), *limits],
            "Mean of the two, %",
            "Detected − labelled, points",
            f"Dashed: the bias, {shown(first['bias'], '+.1f')}, and the limits of agreement.",
        ),
    ]
    blocks = [caution, table("Percent time frozen", printed, columns, caption), *(figures if len(rows) > 2 else [])]
    return Section("Agreement with the labels", blocks)
