"""The paper's tables and figures in the page of `fog evaluate`."""

from collections.abc import Mapping

from ambulo.fog.horizon import GROUPING_HORIZON_S, HIGH_F1, HorizonCurve
from ambulo.fog.labels import CLASSES
from ambulo.fog.window_scores import WindowScores
from ambulo.report import charts
from ambulo.report.page import Block, Columns, Figure, Gallery, Section, Text, shown, table, with_interval

LABELS = {"f1": "F1", "g_mean": "G-mean", "sensitivity": "Sensitivity", "specificity": "Specificity"}
LABELS |= {"precision": "Precision", "accuracy": "Accuracy"}
TEST_COLUMNS: Columns = {
    "method": "Method",
    "metric": "Score",
    "kruskal_p": ("Kruskal-Wallis p", "p"),
    "first": "Class",
    "second": "Against",
    "p": ("Welch-Holm p", "p"),
    "cliffs_delta": ("Cliff's δ", "+.2f"),
}
HORIZON_COLUMNS: Columns = {
    "horizon_s": ("Horizon, s", ".1f"),
    "true_lead_s": ("True lead, s", "+.1f"),
    "people": "People",
    "pre_freeze_windows": "Pre-freeze windows",
    "normal_windows": "Normal windows",
    "score": "Macro-F1 (95% interval)",
    "chance": "Chance",
    "change": ("Change from 0 s", "+.3f"),
    "p_holm": ("Mixed model, Holm p", "p"),
}
CONTRASTS: Columns = {"column": "Column", "high": "High", "low": "Low", "p": ("p", "p"), "p_holm": ("Holm p", "p")}


def _violins(methods: Mapping[str, WindowScores], metric: str) -> Figure:
    traces = [
        charts.boxes({label: own[metric]["people"] for label, own in scores["classes"].items()}, name, "violin")
        for name, scores in methods.items()
    ]
    return charts.chart(LABELS[metric], traces, "", LABELS[metric], "One score a person.", violinmode="group")


def windows_section(methods: Mapping[str, WindowScores], overlap: float) -> Section:
    """Each method's scores by class, the tests between classes, and the counts."""
    means, tests, counts = [], [], []
    for name, scores in methods.items():
        for label, own in scores["classes"].items():
            cells = {metric: with_interval(own[metric]["mean"], own[metric]["interval"], ".2f") for metric in LABELS}
            cells["median"] = with_interval(own["f1"]["median"], own["f1"]["median_interval"], ".2f")
            means.append({"method": name, "class": label, "n": len(own["f1"]["people"]), **cells})
        for metric, test in scores["between_classes"].items():
            if test:
                tests += [{"method": name, "metric": LABELS[metric], **test, **pair} for pair in test["pairs"]]
        for label, row in zip(CLASSES, scores["confusion"]):
            counts.append({"method": name, "true": label, **dict(zip(CLASSES, row))})
    mean_columns = {"method": "Method", "class": "Class", "n": "People", **LABELS, "median": "Median F1"}
    count_columns = {"method": "Method", "true": "True", **{label: f"Called {label}" for label in CLASSES}}
    text = (
        f"Windows of 1 s, overlapping by {overlap:.0%}, each labelled at its centre. Pre-freeze is the "
        "5 s before an onset. A person counts for a class that they have, and overall if they have all three."
    )
    blocks: list[Block | None] = [
        table("Mean over people (95% bootstrap interval)", means, mean_columns),
        Gallery("By class", [_violins(methods, metric) for metric in LABELS]),
        table("Between classes", tests, TEST_COLUMNS, folded=True),
        table("Counts", counts, count_columns, folded=True),
    ]
    return Section("Windows", [Text(text), *blocks])


def _verdict(name: str, curve: HorizonCurve) -> Text:
    reliable_s, no_fall_s = curve["reliable_horizon_s"], curve["no_fall_until_s"]
    if no_fall_s is None:
        return Text(f"{name}: fewer than three people have enough pre-freeze windows, so no horizon is tested.")
    found = "no reliable horizon"
    if reliable_s is not None:
        found = f"reliable to {reliable_s:g} s, a true lead of {reliable_s - 0.5:g} s"
    beats = curve["above_chance_until_s"]
    chance = "is not shown to beat chance" if beats is None else f"beats chance up to {beats:g} s"
    performers = curve["performers"]
    return Text(
        f"{name}: {found}. Macro-F1 has no significant fall up to {no_fall_s:g} s, the paper's rule, and {chance}. At "
        f"{GROUPING_HORIZON_S:g} s, {performers['high']} people reach {HIGH_F1:.0%} and {performers['low']} do not."
    )


def horizon_section(curves: Mapping[str, HorizonCurve]) -> Section:
    """Each method's forecast by horizon, in words, charts and tables."""
    lines, boxes, details = [], [], list[Block | None]()
    for number, (name, curve) in enumerate(curves.items()):
        scored, shade = [row for row in curve["horizons"] if row["people"]], charts.colour(number)
        at_s = [row["horizon_s"] for row in scored]
        lines.append(charts.line(at_s, [row["macro_f1"] for row in scored], name, shade, dots=True))
        lines.append(charts.line(at_s, [row["chance"] for row in scored], shade=shade, dash="dot"))
        boxes.append(charts.boxes({shown(r["horizon_s"], ".1f"): list(r["by_person"].values()) for r in scored}, name))
        rows = [
            {**row, "score": with_interval(row["macro_f1"], row["interval"]) if row["people"] else "too few windows"}
            for row in curve["horizons"]
        ]
        details.append(table(name, rows, HORIZON_COLUMNS, folded=len(curves) > 1))
        details.append(table(f"{name}: high against low performers", curve["performers"]["columns"], CONTRASTS))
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
