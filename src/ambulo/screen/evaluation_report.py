"""The page of `screen evaluate`. Its tables carry the numbers that they have in the screening paper."""

import numpy as np

from ambulo.core.tables import Row
from ambulo.report import charts
from ambulo.report.page import Block, Caution, Columns, Figure, Section, Text, shown, table, with_interval, with_sd
from ambulo.screen.demographics import FACTS
from ambulo.screen.measures import METRICS
from ambulo.screen.results import Results
from ambulo.screen.tested import SWEPT, Summary

GROUPS = {"pd": "PD", "control": "Control"}
TEST_COLUMNS: Columns = {
    "label": "Metric",
    "difference": ("Difference", "+.3f"),
    "p_corrected": ("p, corrected", "p"),
    "p_across_seed": ("p, across seeds", "p"),
    "p_paired_t": ("p, plain t", "p"),
    "p_wilcoxon": ("p, Wilcoxon", "p"),
}
SUBGROUP_COLUMNS: Columns = {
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


def headline(results: Results) -> list[str]:
    """What the command prints: each method, the strongest confound, and the verdict on the first method."""
    rows = {name: method.summary.overall for name, method in results.methods.items()}
    if alone := {name: summary.overall for name, summary in results.confounds.items()}:
        strongest = max(alone, key=lambda name: np.nan_to_num(alone[name].balanced_accuracy))
        rows[f"{strongest} alone"] = alone[strongest]
    lines = [f"{n}: balanced accuracy {shown(p.balanced_accuracy)}, AUROC {shown(p.auroc)}" for n, p in rows.items()]
    return [*lines, f"{results.first}: " * (len(results.methods) > 1) + results.methods[results.first].verdict]


def evaluation_page(results: Results) -> list[Section]:
    """The sections of `report.html`."""
    return [_scores(results), _confounds(results), _thresholds(results), _tasks(results), _cohort(results)]


def _score_row(name: str, summary: Summary, alike: str = "") -> Row:
    cells = {metric: with_sd(value, summary.sd.get(metric)) for metric, value in summary.overall._asdict().items()}
    return {"method": name, "alike": alike, **cells}


def _scores(results: Results) -> Section:
    first, lead, rows = results.first, results.methods[results.first], {}
    for name, method in results.methods.items():
        alike = method.audit["among_alike"]
        rows[name] = _score_row(name, method.summary, with_interval(alike["auroc"], alike["interval"], ".2f"))
    alone = [_score_row(f"No sensor: {name}", summary) for name, summary in results.confounds.items()]
    ablated = [name for name in rows if name.startswith("ablation")]
    ablations = [rows[name] for name in dict.fromkeys([first, *ablated])] + alone[-1:] if ablated else []
    columns = {"method": "Method", **METRICS, "alike": "AUROC among people alike (95% interval)"}
    caption = {
        "subject": "Mean ± standard deviation over the tested folds.",
        "centre": "All centres together, each predicted from the others.",
    }.get(results.protocol, "The rows without a sensor are cross-validated within this cohort.")
    tests = [{**test, "label": METRICS[test["metric"]]} for test in results.comparisons]
    advice = "Go by the corrected test of Nadeau and Bengio. Folds share data, so the others are too eager."
    by_occasion = [{"method": name, **row} for name, m in results.methods.items() for row in m.tested.by_occasion()]
    blocks: list[Block | None] = [
        (Text if lead.adds_to_confounds else Caution)(f"{first}: {lead.verdict}"),
        _roc(results),
        table("Methods (Table 6)", [rows[name] for name in rows if name not in ablated] + alone, columns, caption),
        table("Ablations (Table 7)", ablations, columns, caption),
        table("Differences (Table 8)", tests, {"other": f"{first} against", **TEST_COLUMNS}, advice),
        table("By visit and condition", by_occasion, {"method": "Method", "occasion": "People with PD at", **METRICS}),
    ]
    return Section("Scores", blocks)


def _roc(results: Results) -> Figure:
    from sklearn.metrics import roc_curve

    traces = []
    for name, method in list(results.methods.items())[: len(charts.COLOURS)]:
        held_out, scored = method.tested, np.isfinite(method.tested.p_pd)
        if len(set(held_out.has_pd[scored])) == 2:
            rates = roc_curve(held_out.has_pd[scored], held_out.p_pd[scored], sample_weight=held_out.weights[scored])
            traces.append(charts.line(rates[0], rates[1], name))
    caption = "All held-out scores together, so its area is not the mean over folds. The dashed line is chance."
    return charts.chart("ROC curve", [*traces, charts.guide([0, 1], [0, 1])], "1 − specificity", "Sensitivity", caption)


def _confounds(results: Results) -> Section:
    blocks: list[Block | None] = [
        Text(
            "A model can score well by noticing age, sex, or the centre that recruited one group. Within a subgroup or "
            "a matched set it cannot. People are alike if they share sex and centre and are within 3 years of age."
        )
    ]
    for name, method in results.methods.items():
        caption = f"{method.verdict} Each person's probability is their mean over repeats and occasions."
        if correlations := method.audit["age_correlation"]:
            trends = (f"{GROUPS[group]} {c['rho']:+.2f} (p {shown(c['p'], 'p')})" for group, c in correlations.items())
            caption += f" Its Spearman correlation with age: {'; '.join(trends)}."
        title = f"{name}, by subgroup (Table 9)"
        blocks.append(table(title, method.audit["subgroups"], SUBGROUP_COLUMNS, caption, folded=name != results.first))
    return Section("Confounds", blocks)


def _thresholds(results: Results) -> Section:
    curves = {name: method.calibration["curve"] for name, method in list(results.methods.items())[:4]}
    sweep = results.methods[results.first].tested.threshold_sweep
    lines = [
        charts.line([point["threshold"] for point in sweep], [point[metric] for point in sweep], label)
        for metric, label in zip(SWEPT, ("Sensitivity", "Specificity", "Mean"))
    ]
    caution = "A threshold picked from this chart is no longer held out."
    rows = [
        {"method": name, "source": method.tested.table.kind, **method.summary.overall._asdict(), **method.calibration}
        for name, method in results.methods.items()
    ]
    columns = {"method": "Method", "brier": "Brier score", "calibration_error": "Calibration error"}
    columns |= {"sensitivity": "Sensitivity", "specificity": "Specificity", "source": "Input"}
    blocks: list[Block | None] = [
        charts.calibration_chart(curves, "with PD"),
        charts.chart(f"Threshold sweep, {results.first}", lines, "Threshold", "Share", caution),
        table("At each method's own threshold", rows, columns),
    ]
    return Section("Calibration and threshold", blocks)


def _tasks(results: Results) -> Section:
    blocks: list[Block | None] = []
    for name, method in results.methods.items():
        if by_task := method.tested.by_task():
            bars = [charts.bars(list(tasks), list(tasks.values()), GROUPS[group]) for group, tasks in by_task.items()]
            blocks.append(charts.chart(f"Tasks in {name}", bars, "", f"Mean {method.readout}"))
    ranked = sorted(results.reductions or (), key=lambda r: (r.how == "alone", -np.nan_to_num(r.auroc["difference"])))
    changes = [with_interval(r.auroc["difference"], [r.auroc["ci_low"], r.auroc["ci_high"]], "+.3f") for r in ranked]
    rows = [{**reduction._asdict(), "change": change} for reduction, change in zip(ranked, changes)]
    columns = {"how": "Retrained", "what": "Task or sensor", "balanced_accuracy": "Balanced accuracy"}
    caption = "Corrected intervals. Each row drops one thing; the costs of dropping several do not add up."
    blocks.append(table("What can be dropped", rows, columns | {"change": "Change in AUROC (95% interval)"}, caption))
    return Section("Tasks and sensors", blocks)


def _cohort(results: Results) -> Section:
    people = [
        {
            "group": GROUPS[group.group],
            "people": group.people,
            **group.sexes,
            **{name: with_sd(spread.mean, spread.sd, ".1f") for name, spread in group.facts.items()},
            "age_range": shown(group.facts["age"].range, ".0f") if "age" in group.facts else None,
            "centres": ", ".join(f"{name} {count}" for name, count in group.centres.items()),
        }
        for group in results.demographics
    ]
    columns = {"group": "Group", "people": "People", "men": "Men", "women": "Women", **FACTS}
    shares: Columns = {"task": "Task", "n": "People", "share": ("Coverage", ".0%")}
    coverage = [{"task": task, "n": n, "share": n / results.people} for task, n in results.task_coverage.items()]
    blocks = [
        table("People (Table 2)", people, columns | {"age_range": "Age range", "centres": "Centres"}),
        table("Tasks (Table 3)", coverage, shares),
    ]
    return Section("Cohort", blocks)
