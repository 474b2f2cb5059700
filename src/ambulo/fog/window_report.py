"""The paper's tables and figures in the page of `fog evaluate`."""

from collections.abc import Mapping
from typing import Any

from ambulo.fog.data import CLASSES
from ambulo.fog.horizon import GROUPING_HORIZON_S, HIGH_F1
from ambulo.report import charts
from ambulo.report.page import Block, Gallery, Section, Text, shown, table, with_interval

LABELS = {"f1": "F1", "g_mean": "G-mean", "sensitivity": "Sensitivity", "specificity": "Specificity"}
LABELS |= {"precision": "Precision", "accuracy": "Accuracy"}


def windows_section(metrics: Mapping[str, Any]) -> Section:
    methods = {name: m["windows"] for name, m in metrics["methods"].items()}
    rows = [
        {"method": name, "class": label, "n": len(own["f1"]["people"])}
        | {metric: with_interval(own[metric]["mean"], own[metric]["interval"], ".2f") for metric in LABELS}
        | {"median": with_interval(own["f1"]["median"], own["f1"]["median_interval"], ".2f")}
        for name, m in methods.items()
        for label, own in m["classes"].items()
    ]
    tests = [
        {"method": name, "metric": LABELS[metric], "kruskal_p": test["kruskal_p"], **pair}
        for name, m in methods.items()
        for metric, test in m["between_classes"].items()
        for pair in (test["pairs"] if test else ())
    ]
    violins = [
        charts.chart(
            label,
            [
                charts.boxes({c: own[metric]["people"] for c, own in m["classes"].items()}, name, "violin")
                for name, m in methods.items()
            ],
            "",
            label,
            "One score a person.",
            violinmode="group",
        )
        for metric, label in LABELS.items()
    ]
    counts = [
        {"method": n, "true": c, **dict(zip(CLASSES, row))}
        for n, m in methods.items()
        for c, row in zip(CLASSES, m["confusion"])
    ]
    test_columns: dict[str, Any] = {"method": "Method", "metric": "Score", "kruskal_p": ("Kruskal-Wallis p", "p")}
    test_columns |= {
        "first": "Class",
        "second": "Against",
        "p": ("Welch-Holm p", "p"),
        "cliffs_delta": ("Cliff's δ", "+.2f"),
    }
    text = (
        f"Windows of 1 s, overlapping by {metrics['overlap']:.0%}, each labelled at its centre. Pre-freeze is the "
        "5 s before an onset. A person counts for a class that they have, and overall if they have all three."
    )
    return Section(
        "Windows",
        [
            Text(text),
            table(
                "Mean over people (95% bootstrap interval)",
                rows,
                {"method": "Method", "class": "Class", "n": "People", **LABELS, "median": "Median F1"},
            ),
            Gallery("By class", violins),
            table("Between classes", tests, test_columns, folded=True),
            table(
                "Counts",
                counts,
                {"method": "Method", "true": "True", **{c: f"Called {c}" for c in CLASSES}},
                folded=True,
            ),
        ],
    )


def _verdict(name: str, curve: Mapping[str, Any]) -> Text:
    reliable_s, no_fall_s = curve["reliable_horizon_s"], curve["no_fall_until_s"]
    if no_fall_s is None:
        return Text(f"{name}: fewer than three people have enough pre-freeze windows, so no horizon is tested.")
    found = (
        "no reliable horizon"
        if reliable_s is None
        else f"reliable to {reliable_s:g} s, a true lead of {reliable_s - 0.5:g} s"
    )
    beats = curve["above_chance_until_s"]
    chance = "is not shown to beat chance" if beats is None else f"beats chance up to {beats:g} s"
    performers = curve["performers"]
    return Text(
        f"{name}: {found}. Macro-F1 has no significant fall up to {no_fall_s:g} s, the paper's rule, and {chance}. At "
        f"{GROUPING_HORIZON_S:g} s, {performers['high']} people reach {HIGH_F1:.0%} and {performers['low']} do not."
    )


def horizon_section(metrics: Mapping[str, Any]) -> Section:
    curves = {name: m["horizon"] for name, m in metrics["methods"].items()}
    columns: dict[str, Any] = {"horizon_s": ("Horizon, s", ".1f"), "true_lead_s": ("True lead, s", "+.1f")}
    columns |= {"people": "People", "pre_freeze_windows": "Pre-freeze windows", "normal_windows": "Normal windows"}
    columns |= {"score": "Macro-F1 (95% interval)", "chance": "Chance", "change": ("Change from 0 s", "+.3f")}
    columns["p_holm"] = "Mixed model, Holm p", "p"
    compared: dict[str, Any] = {
        "column": "Column",
        "high": "High",
        "low": "Low",
        "p": ("p", "p"),
        "p_holm": ("Holm p", "p"),
    }
    lines, boxes, details = [], [], list[Block | None]()
    for number, (name, curve) in enumerate(curves.items()):
        scored, shade = [row for row in curve["horizons"] if row["people"]], charts.colour(number)
        at_s = [row["horizon_s"] for row in scored]
        lines.append(charts.line(at_s, [row["macro_f1"] for row in scored], name, shade, dots=True))
        lines.append(charts.line(at_s, [row["chance"] for row in scored], shade=shade, dash="dot"))
        boxes.append(charts.boxes({shown(r["horizon_s"], ".1f"): list(r["by_person"].values()) for r in scored}, name))
        rows = [
            row | {"score": with_interval(row["macro_f1"], row["interval"]) if row["people"] else "too few windows"}
            for row in curve["horizons"]
        ]
        details.append(table(name, rows, columns, folded=len(curves) > 1))
        details.append(table(f"{name}: high against low performers", curve["performers"]["columns"], compared))
    text = (
        "At each horizon, freeze windows and those whose centre is nearer to an onset are left out, and normal is "
        "scored against pre-freeze. A decision comes half a window after that centre, so the true lead is 0.5 s less."
    )
    dotted = "Dotted: chance, which gives as many warnings at random moments."
    return Section(
        "Prediction horizon",
        [
            Text(text),
            *(_verdict(name, curve) for name, curve in curves.items()),
            charts.chart("Mean over people", lines, "Horizon, s", "Macro-F1", dotted),
            charts.chart("Person by person", boxes, "Horizon, s", "Macro-F1", boxmode="group"),
            *details,
        ],
    )
