"""The page of `fog evaluate` and `fog score`."""

from collections.abc import Mapping
from typing import Literal

from ambulo import stats
from ambulo.fog import personal
from ambulo.fog.analysis_report import AGREEMENT, agreement_row
from ambulo.fog.cue import MAX_CUE_S
from ambulo.fog.held_out_episodes import TimeFrozen
from ambulo.fog.measures import Ranking
from ambulo.fog.metrics import CLOCK, MethodScores, Metrics
from ambulo.fog.operating_point_page import HOW_TO_READ, curve_drawings, limits_table
from ambulo.fog.window_report import horizon_section, windows_section
from ambulo.report import charts
from ambulo.report.page import Caution, Columns, Drawing, Figure, Section, Table, Text, shown, table, with_interval
from ambulo.workflow.scoring import PROTOCOL

WARNINGS = {
    "personal": "Each model trained on its patient's other blocks. The scores say nothing about someone new.",
    "paper": "Shuffled windows overlap their neighbours in training, so these scores are too good. "
    "Quote the rows marked (personal), which hold out blocks of time.",
}
TIME_FROZEN_COLUMNS: Columns = {
    "cohort": "Cohort",
    **AGREEMENT,
    "mae_points": ("Mean error, points", ".1f"),
    "f1": ("F1 of frozen time", ".2f"),
    "false_episodes_per_h": ("False episodes an hour", ".1f"),
}
WITHIN_COLUMNS = {
    "method": "Method",
    "detection": "Detection AUROC",
    "forecast": "Forecast AUROC, 2 to 5 s ahead",
    "people": "People counted",
}
CUE_COLUMNS: Columns = {
    "method": "Method",
    "episodes": "Freezes",
    "episodes_cued": ("Cued", ".0%"),
    "episodes_cued_in_1s": ("Cued within 1 s", ".0%"),
    "episodes_cued_before_onset": ("Cued before onset", ".0%"),
    "lead": "Lead time, s: median (quartiles)",
    "false_cues_per_h": ("False cues an hour", ".1f"),
    "normal_time_cued": ("Normal time cued", ".1%"),
}
POOLED_COLUMNS = {
    "method": "Method",
    "detection_auroc": "Detection AUROC",
    "detection_ap": "Average precision",
    "brier": "Brier score",
    "calibration_error": "Calibration error",
}
PERSON_COLUMNS: Columns = {
    "subject": "Person",
    "minutes": ("Minutes", ".1f"),
    "episodes": "Freezes",
    "detection_auroc": "Detection AUROC",
    "forecast_auroc": "Forecast AUROC",
    "episodes_cued": ("Cued", ".0%"),
    "false_cues_per_h": ("False cues an hour", ".0f"),
    "normal_time_cued": ("Normal time cued", ".1%"),
}
MAX_TIME_CUED_SHOWN = 0.2
Methods = Mapping[str, MethodScores]


def _warning(metrics: Metrics) -> str | None:
    return personal.caution(metrics["personal"]) if "personal" in metrics else WARNINGS.get(metrics["protocol"])


def headline(metrics: Metrics) -> list[str]:
    """A line for each cohort and each method, and the protocol's warning if it has one."""
    measured = [
        f"{cohort}: percent time frozen ICC {shown(own['icc'], '.2f')}, error {shown(own['mae_points'], '.1f')} "
        f"points, F1 {shown(own['f1'], '.2f')}"
        for cohort, own in metrics["percent_time_frozen"].items()
    ]
    cued = [
        f"{name}: detection AUROC {shown(own['detection_auroc_within'])} within person, "
        f"{shown(own['detection_auroc'])} pooled; {shown(own['episodes_cued'], '.0%')} of freezes cued, "
        f"{shown(own['false_cues_per_h'], '.0f')} false cues an hour, {shown(own['normal_time_cued'], '.1%')} of "
        f"normal time cued; macro-F1 {shown(own['windows']['macro_f1'])}"
        for name, own in metrics["methods"].items()
    ]
    return measured + cued + ([warning] if (warning := _warning(metrics)) else [])


def evaluation_page(metrics: Metrics) -> list[Section]:
    """The sections, with what is measured first, and then the cue."""
    methods, baselines = metrics["methods"], {f"No signal: {CLOCK}": metrics[CLOCK]} if CLOCK in metrics else {}
    warning = Caution(text) if (text := _warning(metrics)) else None
    ours = metrics["protocol"] != PROTOCOL
    time_frozen = _time_frozen(metrics["percent_time_frozen"], warning, ours)
    if not methods:
        return [time_frozen]
    reads = {name: f"Reads {', '.join(own['channels'])}." * ours for name, own in methods.items()}
    people = [
        table(name, own["people"], PERSON_COLUMNS, reads[name], len(methods) > 1) for name, own in methods.items()
    ]
    return [
        time_frozen,
        _within_person(methods, baselines),
        _cues(methods),
        *([_operating_points(methods)] if ours else []),
        horizon_section({name: own["horizon"] for name, own in methods.items()}),
        windows_section({name: own["windows"] for name, own in methods.items()}, metrics["overlap"]),
        _pooled(methods, baselines),
        Section("People", people),
    ]


def _auroc_boxes(kind: str, aurocs: Mapping[str, list[float]]) -> Figure:
    boxes = charts.boxes(aurocs) | {"boxpoints": "all", "pointpos": 0}
    lowest = stats.finite([value for own in aurocs.values() for value in own]).min(initial=1)
    return charts.chart(f"{kind}, person by person", [boxes], "", "AUROC", y={"range": [min(0.3, lowest - 0.02), 1.02]})


def _within_person(methods: Methods, baselines: Mapping[str, Ranking]) -> Section:
    rows = [
        {
            "method": name,
            "detection": with_interval(own["detection_auroc_within"], own["detection_auroc_within_interval"]),
            "forecast": with_interval(own["forecast_auroc_within"], own["forecast_auroc_within_interval"]),
            "people": f"{own['detection_auroc_within_people']}; {own['forecast_auroc_within_people']}",
        }
        for name, own in {**methods, **baselines}.items()
    ]
    detection = {name: [person["detection_auroc"] for person in own["people"]] for name, own in methods.items()}
    forecast = {name: [person["forecast_auroc"] for person in own["people"]] for name, own in methods.items()}
    text = (
        "From here on, the figures are the cue's. These cannot be earned by telling people who freeze a lot from those "
        "who do not. A method must also beat the last row, which sees no signal and has only learned when in "
        "a recording other people froze. Chance is 0.5."
    )
    caption = "A person counts with at least 5 s of each class. Intervals resample people."
    means = table("Mean over people (95% interval)", rows, WITHIN_COLUMNS, caption)
    spreads = _auroc_boxes("Detection", detection), _auroc_boxes("Forecast", forecast)
    return Section("Within each person", [Text(text), means, *spreads])


def _trade_off(methods: Methods, cost: Literal["false_cues_per_h", "normal_time_cued"], label: str) -> Figure:
    traces = []
    for number, (name, own) in enumerate(methods.items()):
        curve = [point for point in own["trade_off"] if not (point["normal_time_cued"] or 0) > MAX_TIME_CUED_SHOWN]
        costs, cued = [point[cost] for point in curve], [point["episodes_cued"] for point in curve]
        traces.append(charts.line(costs, cued, name, charts.colour(number)))
        traces.append(charts.points([own[cost]], [own["episodes_cued"]], [name], shade=charts.colour(number)))
    caption = "The dot is the method's own cue. The line tries every threshold on the scored people."
    axis = {"range": [0, 1], "tickformat": ".0%"}
    return charts.chart(f"Freezes cued against {label.lower()}", traces, label, "Cued", caption, y=axis)


def _cues(methods: Methods) -> Section:
    rows = []
    for name, own in methods.items():
        low_s, median_s, high_s = own["lead_time_s_quartiles"]
        rows.append({**own, "method": name, "lead": with_interval(median_s, [low_s, high_s], "+.2f")})
    caption = (
        "Read these together. A cue is false if it touches neither a freeze nor the 5 s before one; normal time is all "
        "the rest. Lead time is that of the cued freezes, and is negative where the cue came after the onset."
    )
    by_count = _trade_off(methods, "false_cues_per_h", "False cues an hour")
    by_time = _trade_off(methods, "normal_time_cued", "Share of normal time cued")
    return Section("Cues", [table("With each method's own cue", rows, CUE_COLUMNS, caption), by_count, by_time])


def _operating_points(methods: Methods) -> Section:
    about = (
        "What each value of --false-cues-per-h really gave the tested people, with cues of up to "
        f"{MAX_CUE_S:g} s unless an exported model has its own cap. "
        "The value chooses its thresholds on the training data, so it promises no rate here. The "
        "point marked is that of the model's own thresholds. All of it is in operating_points.csv."
    )
    blocks: list[Text | Drawing | Table | None] = [Text(about), Text(HOW_TO_READ)]
    for name, scores in methods.items():
        own, *curve = scores["operating_points"]
        rows = {"not given": own} | {f"{point['false_cues_per_h_asked']:g}": point for point in curve}
        blocks += curve_drawings(curve, own, f"{name}: " * (len(methods) > 1))
        title = f"{name}: what each value of --false-cues-per-h gave (people: {own['people']})"
        blocks.append(limits_table(title, rows, folded=len(methods) > 1))
    return Section("The operating point", blocks)


def _time_frozen(cohorts: Mapping[str, TimeFrozen], warning: Caution | None, ours: bool) -> Section:
    rows = [{**agreement_row(own), "cohort": name} for name, own in cohorts.items()]
    dots = [charts.points(own["labelled"], own["reported"], own["people"], name) for name, own in cohorts.items()]
    reach = [0, max(stats.finite(own["labelled"] + own["reported"]).max(initial=0) or 1 for own in cohorts.values())]
    caption = (
        f"Per person, over all labelled time{', by the held-out episodes in episodes.csv' * ours}. The ICC comes "
        "easily where people differ widely, so read it with the error. A false episode touches no labelled freeze."
    )
    caption += " The episodes are those of ambulo's measuring model, where there is one, whichever method cues." * ours
    columns = {**TIME_FROZEN_COLUMNS, "cohort": "Cohort" if ours else "Method"}
    agreement = table("Agreement with the labels", rows, columns, caption)
    chart = charts.chart(
        "Time frozen, person by person", [*dots, charts.guide(reach, reach)], "Labelled, %", "Reported, %"
    )
    return Section("Percent time frozen", [warning, agreement, chart])


def _pooled(methods: Methods, baselines: Mapping[str, Ranking]) -> Section:
    rows = [{**own, **own["calibration"], "method": name} for name, own in methods.items()]
    rows += [{**own, "method": name} for name, own in baselines.items()]
    chart = charts.calibration_chart({name: own["calibration"]["curve"] for name, own in methods.items()}, "frozen")
    caption = "Pooling rewards knowing who freezes most, and those who do dominate it."
    return Section("Pooled", [table("All people together", rows, POOLED_COLUMNS, caption), chart])
