"""The page of `force evaluate` and `force score`."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np

from ambulo import stats
from ambulo.core.tables import Column, headings
from ambulo.force.evaluation_result import Comparisons, EvaluationResult, MethodResult
from ambulo.force.measures import CYCLE_PCT, Curve
from ambulo.force.scores import MAE, PER_FOOT, PER_SEGMENT, POSITION, R2, WHOLE, Scores
from ambulo.force.significance import GroupTest
from ambulo.force.steps import SIDES, STEP_COLUMNS
from ambulo.report import charts
from ambulo.report.page import Caution, Columns, Figure, Section, Table, Text, shown, table, with_interval, with_sd

Found = TypeVar("Found")


def _with_groups(name: str, everyone: Found, groups: Mapping[str, Found]) -> dict[str, Found]:
    """What a method gave for everyone and then for each group, by its label."""
    return {name: everyone} | {f"{name}, {group}": own for group, own in groups.items()}


def _all_scores(result: EvaluationResult) -> dict[str, Scores]:
    by_method = (_with_groups(name, method.scores, method.groups) for name, method in result.methods.items())
    return {label: scores for own in by_method for label, scores in own.items()}


def headline(result: EvaluationResult) -> list[str]:
    """What the command prints: the scores by method and group, and the first five recordings that were put right."""
    lines = [
        f"{label}: MAE {shown(scores.mean(MAE.name), '.2f')} % body weight, "
        f"R² {shown(scores.mean(R2.name))}, over {scores.people.height} people"
        for label, scores in _all_scores(result).items()
    ]
    return lines + [f"{name}: {how}" for name, how in result.remounted.items()][:5]


def evaluation_page(result: EvaluationResult) -> list[Section]:
    """The sections of report.html."""
    return [_scores(result), _curves(result.methods), _steps(result.methods), _tests(result), _people(result)]


def mean_with_interval(scores: Scores, column: Column) -> str:
    """The mean over people, and its 95% interval."""
    return with_interval(scores.mean(column.name), scores.interval(column.name), column.format)


def mean_and_median(scores: Scores, column: Column) -> tuple[str, str]:
    """As the paper gives them: mean ± SD, and median (quartiles)."""
    (low, median, high), sd = scores.quartiles(column.name), stats.sd(scores.values(column.name))
    return with_sd(scores.mean(column.name), sd, column.format), with_interval(median, (low, high), column.format)


def _scores(result: EvaluationResult) -> Section:
    compared = _all_scores(result)
    if result.position:
        compared[f"No signal: {POSITION}"] = result.position
    whole, segments = [], []
    for name, own in compared.items():
        about = {"method": name, "n": own.people.height}
        whole.append(about | own.means() | {column.name: mean_with_interval(own, column) for column in WHOLE})
        segments.append(about | {column.name: "; ".join(mean_and_median(own, column)) for column in PER_SEGMENT})
    columns: Columns = {"method": "Method", "n": "People"}
    remounted = [{"recording": name, "how": how} for name, how in result.remounted.items()]
    source = ", ".join(result.channels) or "the given estimates"
    intra = "Every person is on both sides of these splits, so the scores say nothing about someone new."
    trained = " Each group had its own models." if result.per_group else ""
    if result.group:
        trained += f" Of this study, just the group {result.group} was used."
    if start := result.description["continued_from"]:
        trained += f" Each fold fine-tuned model {start}."
    return Section(
        "Scores",
        [
            Caution(intra) if result.description["protocol"] == "intra" else None,
            Text(f"From {source}, wherever force was measured in walking.{trained}"),
            table("Sensors put right", remounted, {"recording": "Recording", "how": "Mounting"}, folded=True),
            table(
                "Per recording and foot, then per person: mean (95% interval)",
                whole,
                {**columns, **headings(WHOLE + PER_FOOT)},
                "rRMSE is relative to the range of the measured force.",
            ),
            table(
                "Per segment of 64 frames, as in the paper: mean ± SD; median (quartiles) over people",
                segments,
                {**columns, **headings(PER_SEGMENT)},
                "A segment in which a foot's load hardly changes has no R² or rRMSE.",
            ),
        ],
    )


def cycle_chart(title: str, cycle: Mapping[str, Curve]) -> Figure | None:
    """The chart of `measures.cycle_curves`, if there are any."""
    traces = []
    for name, curve in cycle.items():
        (foot, kind), known = name.split(), np.isfinite(curve["mean"])
        mean, sd, shade = curve["mean"][known], curve["sd"][known], charts.colour(SIDES.index(foot))
        traces.append(charts.line(CYCLE_PCT[known], mean, name, shade, "solid" if kind == "measured" else "dash"))
        traces.append(charts.band(CYCLE_PCT[known], mean - sd, mean + sd, shade))
    x_title = "% of the gait cycle from a right heel strike"
    return charts.chart(title, traces, x_title, "% body weight", "Mean and SD.") if traces else None


def _curves(methods: Mapping[str, MethodResult]) -> Section:
    figures = []
    for name, method in methods.items():
        walk, title = method.example, f"{name}: the walk with the median error"
        kinds = ("measured", walk["measured"], "solid"), ("estimated", walk["estimated"], "dot")
        traces = [
            charts.line(walk["time_s"], force_bw[foot], f"{side} {kind}", charts.colour(foot), dash)
            for foot, side in enumerate(SIDES)
            for kind, force_bw, dash in kinds
        ]
        cycles = _with_groups(name, method.cycle, method.group_cycles)
        figures += [cycle_chart(f"{label}: gait cycle", cycle) for label, cycle in cycles.items()]
        figures.append(charts.chart(title, traces, "Time, s", "Body weights", walk["recording"]))
    return Section("Curves", figures)


def _steps(methods: Mapping[str, MethodResult]) -> Section:
    rows = [
        {**error, "method": label, "measure": column.heading}
        for name, method in methods.items()
        for label, errors in _with_groups(name, method.steps, method.group_steps).items()
        for column, error in zip(STEP_COLUMNS, errors)
        if np.isfinite(error["mae"])
    ]
    about = {"method": "Method", "measure": "Measure", "contacts_found": "Contacts found"}
    columns: Columns = {**about, "measured": "Measured mean", "bias": ("Bias", "+.3f"), "mae": "Mean absolute error"}
    caption = "The measures of steps.csv, over contacts that were measured from end to end."
    return Section("Steps", [table("Estimated against measured", rows, columns, caption)])


def _test_table(title: str, tests: Mapping[str, GroupTest], caption: str = "") -> Table | None:
    rows = [
        {**test, **pair, "measure": c.heading, "overall": test["p"], "contrast": f"{pair['second']} − {pair['first']}"}
        for c in PER_SEGMENT
        if (test := tests.get(c.name))
        for pair in test["pairs"]
    ]
    columns = {"measure": ("Per segment", ""), "contrast": ("Contrast", ""), "difference": ("Difference", "+.3f")}
    columns |= {"p": ("p", "p"), "test": ("Test", ""), "overall": ("p, overall", "p")}
    columns |= {"shapiro_p": ("Shapiro-Wilk, least p", "p"), "levene_p": ("Levene, p", "p")}
    return table(title, rows, columns, caption, folded=len(rows) > 12)


def _comparisons(whose: str, found: Comparisons) -> list[Table | None]:
    paired = [{**row, "interval": [row["ci_low"], row["ci_high"]]} for row in found.paired]
    columns = {"method": ("Method", ""), "against": ("Against", ""), "difference": ("MAE difference", "+.2f")}
    columns |= {"interval": ("95% interval", "+.2f"), "p": ("p", "p")}
    earlier = [{"what": name, "n": own.people.height, **own.means()} for name, own in found.earlier.items()]
    earlier_columns: Columns = {"what": "Scores of", "n": "People", **headings(PER_SEGMENT)}
    unpaired = "The paper's tests, on one score a person. They ignore that the people are the same."
    return [
        table(f"Methods, paired by person: {whose}", paired, columns),
        _test_table(f"Between methods: {whose}", found.between_methods, unpaired),
        table(f"The earlier evaluation, per segment: {whose}", earlier, earlier_columns),
        _test_table(f"Against it: {whose}", found.against_earlier, "A large p does not show that the two are equal."),
    ]


def _tests(result: EvaluationResult) -> Section:
    compared = result.within_groups | {result.group or "everyone": result.comparisons}
    tables = [own for whose, found in compared.items() for own in _comparisons(whose, found)]
    tables += [_test_table(f"Between groups: {name}", own.between_groups) for name, own in result.methods.items()]
    return Section("Differences", tables)


def _people(result: EvaluationResult) -> Section:
    columns: Columns = {"subject": "Person", "group": "Group", **headings(WHOLE)}
    several = len(result.methods) > 1
    people = [table(name, own.scores.people, columns, folded=several) for name, own in result.methods.items()]
    checks = {"subject": ("Person", ""), "calibration_cv": ("Walkway: CV in standing", "")}
    checks["total_force_error_pct"] = "Mean total force in walking, % off body weight", "+.1f"
    checked = [r for r in result.reference if len(stats.finite([r["calibration_cv"], r["total_force_error_pct"]]))]
    caption = "Over whole steps both feet must carry one body weight. A person far off has a wrong mass or calibration."
    return Section("People", [*people, table("Checks of the measured force", checked, checks, caption)])
