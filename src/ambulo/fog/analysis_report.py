"""The freezing sections of the page of `analyze`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ambulo import stats
from ambulo.core.study import Occasion, Study, natural_order
from ambulo.fog.episodes import EpisodeRules
from ambulo.fog.readings import DISAGREEMENT_POINTS
from ambulo.models.model import Model
from ambulo.report import charts
from ambulo.report.page import Block, Cards, Caution, Figure, Section, Text, Timelines, shown, table, with_interval
from ambulo.run.runner import Result
from ambulo.workflow.job import OCCASION, Row, measured

ENDPOINTS: dict[str, Any] = {
    "fog_site": "Site",
    "fog_model": "Model",
    "minutes": ("Measured, min", ".1f"),
    "percent_time_frozen": ("Time frozen, %", ".1f"),
    "other": "Other sensor, %",
    "episodes": "Episodes",
    "median_episode_s": ("Median episode, s", ".1f"),
    "longest_episode_s": ("Longest, s", ".1f"),
    "labelled_percent_time_frozen": ("Frozen by the labels, %", ".1f"),
    "fog_note": "Note",
}
AGREEMENT = {
    "n": "n",
    "icc": "ICC (95% interval)",
    "bias": ("Bias, points", "+.1f"),
    "limits": ("95% limits of agreement, points", "+.1f"),
}
FOUND, LABELLED = "detected_percent_in_labelled_time", "labelled_percent_time_frozen"


def sections(
    models: Sequence[Model],
    rules: EpisodeRules,
    study: Study,
    results: Sequence[Result],
    per_recording: Sequence[Row],
    per_occasion: Mapping[Occasion, Row],
    caution: Caution | None,
) -> list[Section]:
    people: list[Row] = [dict(zip(OCCASION, occasion)) | _printed(row) for occasion, row in per_occasion.items()]
    recordings = [entry.identity | _printed(row) for entry, row in zip(study.entries, per_recording)]
    durations_s = np.concatenate([result["episodes"][:, 2] for result in measured(results)])
    freezers = {row["subject"] for row in people if row["episodes"]}
    cards = [
        (
            f"{len(freezers)} of {len({row['subject'] for row in people if row['minutes']})}",
            "people with a detected episode",
        ),
        (str(len(durations_s)), "episodes"),
        (f"{np.median(durations_s):.1f} s" if len(durations_s) else "–", "median episode"),
        (_duration(sum(row["minutes"] or 0 for row in people)), "measured"),
    ]
    if len(people) == 1:
        cards[0] = f"{people[0]['percent_time_frozen']:.1f}%", "of the measured time frozen"
    overview: list[Block | None] = [
        Cards(cards),
        caution,
        _disagreement(people),
        Text(_definitions(models, rules)),
        _by_person(people),
        table("Per person, visit and condition", people, OCCASION | ENDPOINTS, "The same is in summary.csv."),
        table(
            "Per recording",
            recordings if len(recordings) > len(people) else [],
            {"recording": "Recording", **OCCASION, "task": "Task", **ENDPOINTS},
            "The same is in summary_by_recording.csv, and each episode is in episodes.csv.",
            folded=True,
        ),
    ]
    return [
        Section("Freezing of gait", overview),
        _timelines(recordings, results),
        _agreement(people, recordings, caution),
    ]


def _printed(row: Row) -> Row:
    other = row["fog_other_site"] and f"{row['fog_other_percent_time_frozen']:.1f} at {row['fog_other_site']}"
    return row | {"minutes": row["measured_s"] and row["measured_s"] / 60, "other": other}


def _disagreement(people: Sequence[Row]) -> Caution | None:
    points = [abs(r["percent_time_frozen"] - r["fog_other_percent_time_frozen"]) for r in people if r["other"]]
    if not (count := sum(apart >= DISAGREEMENT_POINTS for apart in points)):
        return None
    return Caution(
        f"In {count} of {len(people)} rows, two sensors differ by {DISAGREEMENT_POINTS:g} points or more "
        f"(at most {max(points):.1f}). The table gives both values. Check those recordings against video."
    )


def _duration(minutes: float) -> str:
    return f"{minutes:.1f} min" if minutes < 120 else f"{minutes / 60:.1f} h"


def _definitions(models: Sequence[Model], rules: EpisodeRules) -> str:
    sites = " Values from different sites are not interchangeable." if len(models) > 1 else ""
    return (
        "Time frozen is the time in episodes, as a share of all the time that the row's sensor measured, standing and "
        f"sitting included.{sites} Episodes up to {rules.merge_gap_s:g} s apart count as one, and the shortest that "
        f"counts is {rules.min_episode_s:g} s. A detected episode is an estimate, not a clinical finding. "
    ) + " ".join(map(_about, models))


def _about(model: Model) -> str:
    aurocs = stats.finite([row.get("detection_auroc_within") or np.nan for row in model.scores.values()])
    span = shown(sorted({round(aurocs.min(), 2), round(aurocs.max(), 2)}), ".2f") if len(aurocs) else ""
    unseen = span and f" In tests on people unseen in training, its AUROC within a person was {span}."
    return f"Model {model.name} looks {model.parameters.get('hindsight_s', 0):g} s ahead.{unseen}"


def _by_person(people: Sequence[Row]) -> Figure | None:
    rows = sorted((row for row in people if row["minutes"]), key=lambda row: -row["percent_time_frozen"])
    if len(rows) < 2:
        return None
    order = list(dict.fromkeys(row["subject"] for row in rows))
    traces = []
    for condition in sorted({row["condition"] for row in rows}, key=natural_order):
        own = [row for row in rows if row["condition"] == condition]
        visits = [row["visit"] and f"visit {row['visit']}" for row in own]
        traces.append(
            charts.points([r["subject"] for r in own], [r["percent_time_frozen"] for r in own], visits, condition)
        )
    return charts.chart(
        "Time frozen",
        traces,
        "Person",
        "% of measured time",
        "One dot for each visit and condition.",
        x={"categoryorder": "array", "categoryarray": order},
        y={"rangemode": "tozero"},
        wide=True,
    )


def _timelines(recordings: Sequence[Row], results: Sequence[Result]) -> Section:
    ordered = []
    for row, result in zip(recordings, results):
        if "timeline" in result:
            who = " · ".join(
                filter(None, (row["subject"], row["visit"] and f"visit {row['visit']}", row["condition"], row["task"]))
            )
            title = f"{who}: {row['percent_time_frozen']:.0f}% frozen, {row['episodes']} episodes at {row['fog_site']}"
            order = [natural_order(row[key]) for key in (*OCCASION, "task", "recording")]
            ordered.append((order, result["timeline"] | {"title": f"{title} ({row['recording']})"}))
    pictures = [picture for _, picture in sorted(ordered, key=lambda item: item[0])]
    first = next((number for number, picture in enumerate(pictures) if len(picture["episodes"]) > 1), 0)
    text = "The size of the acceleration, with the detected episodes. Long recordings show its range."
    return Section("Timeline", [Text(text), Timelines(pictures, first)])


def agreement_row(scores: Mapping[str, Any]) -> Row:
    icc = with_interval(scores["icc"], [scores["icc_low"], scores["icc_high"]], ".2f")
    return {**scores, "icc": icc, "limits": [scores["limit_low"], scores["limit_high"]]}


def _agreement(people: Sequence[Row], recordings: Sequence[Row], caution: Caution | None) -> Section:
    levels = {"Person, visit and condition": people, "Recording": recordings}
    labelled = {level: [row for row in rows if row[LABELLED] is not None] for level, rows in levels.items()}
    rows = labelled["Person, visit and condition"]
    if not rows:
        return Section("Agreement with the labels")
    scores = {
        level: stats.agreement([r[FOUND] for r in own], [r[LABELLED] for r in own], [r["subject"] for r in own])
        for level, own in labelled.items()
    }
    printed = [agreement_row(own) | {"level": level} for level, own in scores.items()]
    columns = {"level": "Per", **AGREEMENT}
    caption = (
        "Detected against labelled percent time frozen, over labelled time alone. ICC(2,1), for absolute agreement, "
        "needs three rows. Its interval counts each person once, however many rows they have."
    )
    found, truth = (np.array([row[key] for row in rows]) for key in (FOUND, LABELLED))
    names = [" ".join(row[key] for key in OCCASION) for row in rows]
    reach, first = [0, max(found.max(), truth.max(), 1)], next(iter(scores.values()))
    limits = [charts.guide(reach, [first[key]] * 2) for key in ("bias", "limit_low", "limit_high")]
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
