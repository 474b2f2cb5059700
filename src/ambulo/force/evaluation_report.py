"""The page of `force evaluate`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ambulo.core.tables import headings
from ambulo.force.measures import CYCLE_PCT
from ambulo.force.steps import STEP_COLUMNS
from ambulo.report import charts
from ambulo.report.page import Caution, Figure, Section, Table, Text, shown, table, with_interval, with_sd

POSITION = "position in the file"
LABELS = {"mae_pct_bw": ("MAE, % body weight", ".2f"), "rrmse_pct": ("rRMSE, %", ".1f"), "r2": ("R²", ".3f")}
STEP_LABELS = headings(STEP_COLUMNS)
FEET = ("left", "right")


def headline(metrics: Mapping[str, Any]) -> list[str]:
    scores = [
        f"{name}: MAE {shown(m['mae_pct_bw'], '.2f')} % body weight, R² {shown(m['r2'])}, over {m['n']} people"
        for name, m in metrics["methods"].items()
    ]
    return [*scores, *(f"{name}: {how}" for name, how in metrics["remounted"].items())][: len(scores) + 5]


def evaluation_page(metrics: Mapping[str, Any]) -> list[Section]:
    methods = metrics["methods"]
    return [_scores(metrics), _curves(methods), _steps(methods), _tests(metrics), _people(metrics)]


def _scores(metrics: Mapping[str, Any]) -> Section:
    compared: dict[str, Any] = {}
    for name, m in metrics["methods"].items():
        compared |= {name: m} | {f"{name}: {group}": scores for group, scores in m["groups"].items()}
    if POSITION in metrics:
        compared[f"No signal: {POSITION}"] = metrics[POSITION]
    whole = [
        m | {"method": name} | {key: with_interval(m[key], m[f"{key}_interval"], s) for key, (_, s) in LABELS.items()}
        for name, m in compared.items()
    ]
    segments = [
        {"method": name, "n": m["n"]}
        | {
            key: f"{with_sd(m[f'segment_{key}'], m[f'segment_{key}_sd'], style)}; "
            + with_interval(m[f"segment_{key}_quartiles"][1], m[f"segment_{key}_quartiles"][::2], style)
            for key, (_, style) in LABELS.items()
        }
        for name, m in compared.items()
    ]
    columns = {"method": "Method", "n": "People", **LABELS}
    feet = {"mae_l_pct_bw": ("MAE, left", ".2f"), "mae_r_pct_bw": ("MAE, right", ".2f")}
    remounted = [{"recording": name, "how": how} for name, how in metrics["remounted"].items()]
    intra = "Every person is on both sides of these splits, so the scores say nothing about someone new."
    trained = " Each group had its own models." * metrics["per_group"]
    if metrics["continued_from"]:
        trained += f" Each fold fine-tuned model {metrics['continued_from']}."
    return Section(
        "Scores",
        [
            Caution(intra) if metrics["protocol"] == "intra" else None,
            Text(f"From {', '.join(metrics['channels'])}, wherever force was measured in walking.{trained}"),
            table("Sensors put right", remounted, {"recording": "Recording", "how": "Mounting"}, folded=True),
            table(
                "Per recording and foot, then per person: mean (95% interval)",
                whole,
                columns | feet,
                "rRMSE is relative to the range of the measured force.",
            ),
            table(
                "Per segment of 64 frames, as in the paper: mean ± SD; median (quartiles) over people",
                segments,
                columns,
                "A segment in which a foot's load hardly changes has no R² or rRMSE.",
            ),
        ],
    )


def cycle_chart(title: str, cycle: Mapping[str, Any]) -> Figure | None:
    traces = []
    for name, curve in cycle.items():
        mean, sd = (np.array(curve[key], float) for key in ("mean", "sd"))
        known, shade = np.isfinite(mean), charts.colour(FEET.index(name.split()[0]))
        traces.append(charts.line(CYCLE_PCT[known], mean[known], name, shade, "solid" if "meas" in name else "dash"))
        traces.append(charts.band(CYCLE_PCT[known], (mean - sd)[known], (mean + sd)[known], shade))
    if not traces:
        return None
    return charts.chart(title, traces, "% of the gait cycle from a right heel strike", "% body weight", "Mean and SD.")


def _curves(methods: Mapping[str, Any]) -> Section:
    figures = []
    for name, m in methods.items():
        example = m["example"]
        traces = [
            charts.line(example["time_s"], example[kind][foot], f"{side} {kind}", charts.colour(foot), dash)
            for foot, side in enumerate(FEET)
            for kind, dash in (("measured", "solid"), ("estimated", "dot"))
        ]
        walk = charts.chart(
            f"{name}: the walk with the median error", traces, "s", "Body weights", example["recording"]
        )
        figures += [cycle_chart(f"{name}: gait cycle", m["cycle"]), walk]
    return Section("Curves", figures)


def _steps(methods: Mapping[str, Any]) -> Section:
    rows = [
        row | {"method": name, "measure": STEP_LABELS[row["measure"]][0]}
        for name, m in methods.items()
        for row in m["steps"]
        if row["mae"] is not None
    ]
    columns: dict[str, Any] = {"method": "Method", "measure": "Measure", "contacts_found": "Contacts found"}
    columns |= {"measured": "Measured mean", "bias": ("Bias", "+.3f"), "mae": "Mean absolute error"}
    caption = "The measures of steps.csv, over contacts that were measured from end to end."
    return Section("Steps", [table("Estimated against measured", rows, columns, caption)])


def _test_table(title: str, tests: Mapping[str, Any], caption: str = "") -> Table | None:
    rows = [
        {**test, "measure": LABELS[measure.removeprefix("segment_")][0], "overall": test["p"], **pair}
        | {"contrast": f"{pair['second']} − {pair['first']}"}
        for measure, test in tests.items()
        for pair in test["pairs"]
    ]
    columns: dict[str, Any] = {"measure": "Per segment", "contrast": "Contrast", "difference": ("Difference", "+.3f")}
    columns |= {"p": ("p", "p"), "test": "Test", "overall": ("p, overall", "p")}
    columns |= {"shapiro_p": ("Shapiro-Wilk, least p", "p"), "levene_p": ("Levene, p", "p")}
    return table(title, rows, columns, caption, folded=len(rows) > 12)


def _tests(metrics: Mapping[str, Any]) -> Section:
    paired = [row | {"interval": [row["ci_low"], row["ci_high"]]} for row in metrics["paired"]]
    columns: dict[str, Any] = {"method": "Method", "against": "Against", "difference": ("MAE difference", "+.2f")}
    earlier = [{"what": name, **scores} for name, scores in metrics["earlier"].items()]
    unpaired = "The paper's tests, on one score a person. They ignore that the people are the same."
    return Section(
        "Differences",
        [
            table(
                "Methods, paired by person", paired, columns | {"interval": ("95% interval", "+.2f"), "p": ("p", "p")}
            ),
            _test_table("Between methods", metrics["between_methods"], unpaired),
            *(_test_table(f"Between groups: {name}", m["between_groups"]) for name, m in metrics["methods"].items()),
            table(
                "The earlier evaluation, per segment",
                earlier,
                {"what": "Scores of", "n": "People"} | {f"segment_{key}": label for key, label in LABELS.items()},
            ),
            _test_table("Against it", metrics["against_earlier"], "A large p does not show that the two are equal."),
        ],
    )


def _people(metrics: Mapping[str, Any]) -> Section:
    methods = metrics["methods"]
    columns: dict[str, Any] = {"subject": "Person", "group": "Group", **LABELS}
    checks: dict[str, Any] = {"subject": "Person", "calibration_cv": "Walkway: CV in standing"}
    checks["total_force_error_pct"] = "Mean total force in walking, % off body weight", "+.1f"
    checked = [row for row in metrics["reference"] if any(row[key] is not None for key in list(checks)[1:])]
    caption = "Over whole steps both feet must carry one body weight. A person far off has a wrong mass or calibration."
    return Section(
        "People",
        [
            *(table(name, m["people"], columns, folded=len(methods) > 1) for name, m in methods.items()),
            table("Checks of the measured force", checked, checks, caption),
        ],
    )
