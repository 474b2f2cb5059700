"""The page of `screen evaluate`. Its tables carry the numbers that they have in the screening paper."""

from collections.abc import Mapping
from typing import Any

from ambulo.report import charts
from ambulo.report.page import Block, Caution, Section, Text, shown, table, with_interval, with_sd
from ambulo.screen.measures import METRICS

Metrics = Mapping[str, Any]
GROUPS = {"pd": "PD", "control": "Control"}


def _strongest_confound(metrics: Metrics) -> tuple[str, Metrics] | None:
    return max(metrics["confounds"].items(), key=lambda item: item[1]["balanced_accuracy"] or 0, default=None)


def headline(metrics: Metrics) -> list[str]:
    rows = dict(metrics["methods"])
    if strongest := _strongest_confound(metrics):
        rows[f"{strongest[0]} alone"] = strongest[1]
    lines = [
        f"{name}: balanced accuracy {shown(m['balanced_accuracy'])}, AUROC {shown(m['auroc'])}"
        for name, m in rows.items()
    ]
    return [*lines, next(iter(metrics["methods"].values()))["verdict"]]


def evaluation_page(metrics: Metrics) -> list[Section]:
    return [_scores(metrics), _confounds(metrics), _thresholds(metrics), _tasks(metrics), _cohort(metrics)]


def _scores(metrics: Metrics) -> Section:
    def row(name: str, m: Metrics) -> dict[str, Any]:
        alike = m.get("among_alike")
        return {"method": name, "alike": alike and with_interval(alike["auroc"], alike["interval"], ".2f")} | {
            metric: with_sd(m[metric], m.get(f"{metric}_sd")) for metric in METRICS
        }

    methods = metrics["methods"]
    (first, lead), ablations = next(iter(methods.items())), [name for name in methods if name.startswith("ablation")]
    alone = [row(f"No sensor: {name}", m) for name, m in metrics["confounds"].items()]
    columns = {"method": "Method", **METRICS, "alike": "AUROC among people alike (95% interval)"}
    caption = {
        "subject": "Mean ± standard deviation over the held-out folds.",
        "centre": "All centres together, each predicted from the others.",
    }.get(metrics["protocol"], "The rows without a sensor are cross-validated within this cohort.")
    tests: dict[str, Any] = {
        "other": f"{first} against",
        "label": "Metric",
        "difference": ("Difference", "+.3f"),
        "p_corrected": ("p, corrected", "p"),
        "p_across_seed": ("p, across seeds", "p"),
        "p_paired_t": ("p, plain t", "p"),
        "p_wilcoxon": ("p, Wilcoxon", "p"),
    }
    by_occasion = [{"method": name, **found} for name, m in methods.items() for found in m["by_occasion"]]
    return Section(
        "Scores",
        [
            (Text if lead["adds_to_confounds"] else Caution)(f"{first}: {lead['verdict']}"),
            table(
                "Methods (Table 6)",
                [*(row(n, m) for n, m in methods.items() if n not in ablations), *alone],
                columns,
                caption,
            ),
            table(
                "Ablations (Table 7)",
                [*(row(n, methods[n]) for n in dict.fromkeys([first, *ablations])), *alone[-1:]] if ablations else [],
                columns,
                caption,
            ),
            table(
                "Differences (Table 8)",
                [test | {"label": METRICS[test["metric"]]} for test in metrics["comparisons"]],
                tests,
                "Go by the corrected test of Nadeau and Bengio. Folds share data, so the others are too eager.",
            ),
            table(
                "By visit and condition", by_occasion, {"method": "Method", "occasion": "People with PD at", **METRICS}
            ),
        ],
    )


def _confounds(metrics: Metrics) -> Section:
    columns: dict[str, Any] = {
        "subgroup": "Subgroup",
        "n_pd": "PD",
        "n_control": "Controls",
        "age_pd": ("Age, PD", ".1f"),
        "age_control": ("Age, controls", ".1f"),
        "p_age_balance": ("p, ages differ", "p"),
        "balanced_accuracy": "Balanced accuracy",
        "auroc": "AUROC",
        "sensitivity": "Sensitivity",
        "specificity": "Specificity",
    }
    blocks: list[Block | None] = [
        Text(
            "A model can score well by noticing age, sex, or the centre that recruited one group. Within a subgroup or "
            "a matched set it cannot. People are alike if they share sex and centre and are within 3 years of age."
        )
    ]
    for number, (name, m) in enumerate(metrics["methods"].items()):
        trends = "; ".join(
            f"{GROUPS[g]} {c['rho']:+.2f} (p {shown(c['p'], 'p')})" for g, c in m["age_correlation"].items()
        )
        caption = f"{m['verdict']} Each person's probability is their mean over repeats and occasions."
        caption += trends and f" Its Spearman correlation with age: {trends}."
        blocks.append(table(f"{name}, by subgroup (Table 9)", m["subgroups"], columns, caption, folded=number > 0))
    return Section("Confounds", blocks)


def _thresholds(metrics: Metrics) -> Section:
    methods = metrics["methods"]
    first, lead = next(iter(methods.items()))
    sweep = [
        charts.line([p["threshold"] for p in lead["threshold_sweep"]], [p[key] for p in lead["threshold_sweep"]], label)
        for key, label in (
            ("sensitivity", "Sensitivity"),
            ("specificity", "Specificity"),
            ("balanced_accuracy", "Mean"),
        )
    ]
    columns = {"method": "Method", "brier": "Brier score", "calibration_error": "Calibration error"}
    columns |= {"sensitivity": "Sensitivity", "specificity": "Specificity", "source": "Input"}
    return Section(
        "Calibration and threshold",
        [
            charts.calibration_chart(
                {name: m["calibration"]["curve"] for name, m in list(methods.items())[:4]}, "with PD"
            ),
            charts.chart(
                f"Threshold sweep, {first}",
                sweep,
                "Threshold",
                "Share",
                "A threshold picked from this chart is no longer held out.",
            ),
            table(
                "At each method's own threshold",
                [{**m, **m["calibration"], "method": n} for n, m in methods.items()],
                columns,
            ),
        ],
    )


def _tasks(metrics: Metrics) -> Section:
    blocks: list[Block | None] = [
        charts.chart(
            f"Tasks in {name}",
            [charts.bars(list(tasks), list(tasks.values()), GROUPS[group]) for group, tasks in m["by_task"].items()],
            "",
            f"Mean {m['readout']}",
        )
        for name, m in metrics["methods"].items()
        if "by_task" in m
    ]
    rows = [
        row | {"change": with_interval(auroc["difference"], [auroc["ci_low"], auroc["ci_high"]], "+.3f")}
        for row in sorted(
            metrics.get("reductions", ()), key=lambda row: (row["how"] == "alone", -(row["auroc"]["difference"] or 0))
        )
        for auroc in [row["auroc"]]
    ]
    columns = {"how": "Retrained", "what": "Task or sensor", "balanced_accuracy": "Balanced accuracy"}
    caption = "Corrected intervals. Each row drops one thing; the costs of dropping several do not add up."
    blocks.append(table("What can be dropped", rows, columns | {"change": "Change in AUROC (95% interval)"}, caption))
    return Section("Tasks and sensors", blocks)


def _cohort(metrics: Metrics) -> Section:
    labels = {
        "age": "Age",
        "mass_kg": "Mass, kg",
        "years_since_diagnosis": "Years of PD",
        "hoehn_yahr": "Hoehn and Yahr",
    }
    rows = [
        row
        | {column: with_sd(row[column]["mean"], row[column]["sd"], ".1f") for column in labels if column in row}
        | {"group": GROUPS[row["group"]], "age_range": row.get("age", {}).get("range")}
        | {"centres": ", ".join(f"{name} {count}" for name, count in row["centres"].items())}
        for row in metrics["cohort"]
    ]
    columns: dict[str, Any] = {"group": "Group", "people": "People", "men": "Men", "women": "Women", **labels}
    coverage = [{"task": task, "n": n, "share": n / metrics["people"]} for task, n in metrics["task_coverage"].items()]
    return Section(
        "Cohort",
        [
            table("People (Table 2)", rows, columns | {"age_range": ("Age range", ".0f"), "centres": "Centres"}),
            table("Tasks (Table 3)", coverage, {"task": "Task", "n": "People", "share": ("Coverage", ".0%")}),
        ],
    )
