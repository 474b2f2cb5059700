"""The page of `fog evaluate`."""

from collections.abc import Mapping
from typing import Any

from ambulo.fog.analysis_report import AGREEMENT, agreement_row
from ambulo.fog.window_report import horizon_section, windows_section
from ambulo.report import charts
from ambulo.report.page import Caution, Section, Text, shown, table, with_interval

CLOCK = "time since start"
WARNINGS = {
    "personal": "Each model trained on its patient's other blocks. The scores say nothing about someone new.",
    "paper": "Shuffled windows overlap their neighbours in training, so these scores are too good. "
    "Quote the rows marked (personal), which hold out blocks of time.",
}


def headline(metrics: Mapping[str, Any]) -> list[str]:
    return [
        f"{name}: detection AUROC {shown(m['detection_auroc_within'])} within person, {shown(m['detection_auroc'])} "
        f"pooled; {shown(m['episodes_cued'], '.0%')} of freezes cued, {shown(m['false_cues_per_h'], '.0f')} false "
        f"cues an hour, {shown(m['normal_time_cued'], '.1%')} of normal time cued; "
        f"macro-F1 {shown(m['windows']['macro_f1'])}"
        for name, m in metrics["methods"].items()
    ] + ([WARNINGS[metrics["protocol"]]] if metrics["protocol"] in WARNINGS else [])


def evaluation_page(metrics: Mapping[str, Any]) -> list[Section]:
    methods = metrics["methods"]
    compared = {**methods, **({f"No signal: {CLOCK}": metrics[CLOCK]} if CLOCK in metrics else {})}
    warning = Caution(WARNINGS[metrics["protocol"]]) if metrics["protocol"] in WARNINGS else None
    return [
        _within_person(compared, methods, warning),
        _cues(methods),
        _time_frozen(methods),
        horizon_section(metrics),
        windows_section(metrics),
        _pooled(compared, methods),
        _people(methods),
    ]


def _within_person(compared: Mapping[str, Any], methods: Mapping[str, Any], warning: Caution | None) -> Section:
    rows = [
        {"method": name}
        | {
            kind: with_interval(m[f"{kind}_auroc_within"], m[f"{kind}_auroc_within_interval"])
            for kind in ("detection", "forecast")
        }
        | {"people": f"{m['detection_auroc_within_people']}; {m['forecast_auroc_within_people']}"}
        for name, m in compared.items()
    ]
    columns = {"method": "Method", "detection": "Detection AUROC", "forecast": "Forecast AUROC, 2 to 5 s ahead"}
    spreads = [
        charts.chart(
            f"{kind.capitalize()}, person by person",
            [
                charts.boxes({name: [p[f"{kind}_auroc"] for p in m["people"]] for name, m in methods.items()})
                | {"boxpoints": "all", "pointpos": 0}
            ],
            "",
            "AUROC",
            y={"range": [0.3, 1.02]},
        )
        for kind in ("detection", "forecast")
    ]
    return Section(
        "Within each person",
        [
            warning,
            Text(
                "These figures come first because they cannot be earned by telling people who freeze a lot from those "
                "who do not. A method must also beat the last row, which sees no signal and has only learned when in "
                "a recording other people froze. Chance is 0.5."
            ),
            table(
                "Mean over people (95% interval)",
                rows,
                columns | {"people": "People counted"},
                "A person counts with at least 5 s of each class. Intervals resample people.",
            ),
            *spreads,
        ],
    )


def _cues(methods: Mapping[str, Any]) -> Section:
    rows = [
        {**m, "method": name, "lead": with_interval(quartiles[1], quartiles[::2], "+.2f")}
        for name, m in methods.items()
        for quartiles in [m["lead_time_s_quartiles"]]
    ]
    columns: dict[str, Any] = {
        "method": "Method",
        "episodes": "Freezes",
        "episodes_cued": ("Cued", ".0%"),
        "episodes_cued_in_1s": ("Cued within 1 s", ".0%"),
        "episodes_cued_before_onset": ("Cued before onset", ".0%"),
        "lead": "Lead time, s: median (quartiles)",
        "false_cues_per_h": ("False cues an hour", ".1f"),
        "normal_time_cued": ("Normal time cued", ".1%"),
    }
    curves = []
    for cost, label in (("false_cues_per_h", "False cues an hour"), ("normal_time_cued", "Share of normal time cued")):
        traces = []
        for number, (name, m) in enumerate(methods.items()):
            curve = [point for point in m["trade_off"] if (point["normal_time_cued"] or 0) <= 0.2]
            shade = charts.colour(number)
            traces.append(charts.line([p[cost] for p in curve], [p["episodes_cued"] for p in curve], name, shade))
            traces.append(charts.points([m[cost]], [m["episodes_cued"]], [name], shade=shade))
        caption = "The dot is the policy fitted on training data. The line tries every threshold on the scored people."
        axis = {"range": [0, 1], "tickformat": ".0%"}
        curves.append(charts.chart(f"Freezes cued against {label.lower()}", traces, label, "Cued", caption, y=axis))
    caption = (
        "Read these together. A cue is false if it touches neither a freeze nor the 5 s before one; normal time is all "
        "the rest. Lead time is that of the cued freezes, and is negative where the cue came after the onset."
    )
    return Section("Cues", [table("At the fitted policy", rows, columns, caption), *curves])


def _time_frozen(methods: Mapping[str, Any]) -> Section:
    found = {name: m["percent_time_frozen"] for name, m in methods.items()}
    rows = [agreement_row(scores) | {"level": name} for name, scores in found.items()]
    dots = [charts.points(m["labelled"], m["reported"], m["people"], name) for name, m in found.items()]
    reach = [0, max(max(m["labelled"] + m["reported"], key=lambda value: value or 0) or 1 for m in found.values())]
    caption = "Per person, by the episodes that analyze would report, which look a little ahead."
    return Section(
        "Percent time frozen",
        [
            table("Agreement with the labels", rows, {"level": "Method", **AGREEMENT}, caption),
            charts.chart("Person by person", [*dots, charts.guide(reach, reach)], "Labelled, %", "Reported, %"),
        ],
    )


def _pooled(compared: Mapping[str, Any], methods: Mapping[str, Any]) -> Section:
    rows = [{**m, **m.get("calibration", {}), "method": name} for name, m in compared.items()]
    columns = {
        "method": "Method",
        "detection_auroc": "Detection AUROC",
        "detection_ap": "Average precision",
        "brier": "Brier score",
        "calibration_error": "Calibration error",
    }
    curves = {name: m["calibration"]["curve"] for name, m in methods.items()}
    caption = "Pooling rewards knowing who freezes most, and those who do dominate it."
    return Section(
        "Pooled", [table("All people together", rows, columns, caption), charts.calibration_chart(curves, "frozen")]
    )


def _people(methods: Mapping[str, Any]) -> Section:
    columns: dict[str, Any] = {
        "subject": "Person",
        "minutes": ("Minutes", ".1f"),
        "episodes": "Freezes",
        "detection_auroc": "Detection AUROC",
        "forecast_auroc": "Forecast AUROC",
        "episodes_cued": ("Cued", ".0%"),
        "false_cues_per_h": ("False cues an hour", ".0f"),
        "normal_time_cued": ("Normal time cued", ".1%"),
    }
    return Section(
        "People",
        [
            table(name, m["people"], columns, f"Reads {', '.join(m['channels'])}.", folded=len(methods) > 1)
            for name, m in methods.items()
        ],
    )
