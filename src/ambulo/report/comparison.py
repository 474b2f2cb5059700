"""Paired differences between conditions, visits or tasks."""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations

import numpy as np

from ambulo.errors import InputError
from ambulo.evaluation import stats
from ambulo.evaluation.runner import Result
from ambulo.report import charts
from ambulo.report.findings import Row
from ambulo.report.page import Block, Text, table
from ambulo.study import Entry, Study

FACTORS = ("condition", "visit", "task")
Measured = Sequence[tuple[Entry, Result]]


def check_factor(study: Study, factor: str) -> None:
    if factor not in FACTORS:
        raise InputError(f"--compare takes {', '.join(FACTORS)}, not {factor}.")
    if len({getattr(entry, factor) for entry in study.entries} - {""}) < 2:
        raise InputError(f"{study.path}: --compare {factor} needs two values in the {factor} column of recordings.csv.")


def _matched(first: Measured, second: Measured, factor: str) -> list[tuple[list[Result], list[Result]]]:
    """One person's recordings at two levels, set by set, keeping alike as much else as the data allows.

    A hard task done in just one condition would otherwise pass for an effect of that condition.
    """
    occasion = [name for name in ("visit", "condition") if name != factor]
    kept = ["condition"] if factor != "condition" else []
    for alike in (occasion, kept):

        def key(entry: Entry, names: Sequence[str] = alike) -> tuple[str, ...]:
            return tuple(getattr(entry, name) for name in names)

        pairs = []
        for shared in sorted({key(e) for e, _ in first} & {key(e) for e, _ in second}):
            sides = [[(e, result) for e, result in side if key(e) == shared] for side in (first, second)]
            tasks = {e.task for e, _ in sides[0]} & {e.task for e, _ in sides[1]}
            one, other = ([result for e, result in side if factor == "task" or e.task in tasks] for side in sides)
            if one and other:
                pairs.append((one, other))
        if pairs:
            return pairs
    return []


def compare(
    study: Study,
    results: Sequence[Result],
    factor: str,
    summarise: Callable[[Sequence[Result]], Row],
    endpoints: Mapping[str, str],
) -> tuple[list[Row], list[Block | None]]:
    """For every two levels of the factor, the mean difference over people. `endpoints` maps keys to labels."""
    cells: dict[tuple[str, str], list[tuple[Entry, Result]]] = {}
    for entry, result in zip(study.entries, results):
        if "reason" not in result and getattr(entry, factor):
            cells.setdefault((entry.subject, getattr(entry, factor)), []).append((entry, result))
    rows, figures = list[Row](), list[Block]()
    for first, second in combinations(sorted({level for _, level in cells}), 2):
        people = {}
        for subject in study.subjects:
            if pairs := _matched(cells.get((subject, first), []), cells.get((subject, second), []), factor):
                values = np.array(
                    [[[summarise(side).get(k) for k in endpoints] for side in pair] for pair in pairs], float
                )
                values[np.isnan(values).any(axis=1, keepdims=True).repeat(2, axis=1)] = np.nan
                people[subject] = np.apply_along_axis(stats.mean, 0, values)
        for column, (key, label) in enumerate(endpoints.items()):
            before, after = (np.array([values[side, column] for values in people.values()]) for side in (0, 1))
            if np.isfinite(before).any():
                means = {"mean_first": stats.mean(before), "mean_second": stats.mean(after)}
                about = {"endpoint": key, "label": label, "factor": factor, "first": first, "second": second}
                rows.append(about | means | stats.paired_difference(after - before))
        if people and len(figures) < 4:
            label = next(iter(endpoints.values()))
            lines = [
                charts.line([first, second], values[:, 0], shade=charts.colour(0), dots=True)
                | {"opacity": 0.5, "text": name}
                for name, values in people.items()
            ]
            figures.append(charts.chart(f"{label}, person by person", lines, factor.capitalize(), label))
    if not rows:
        return [], [Text(f"Nobody has a measured task at two values of {factor}, so there is nothing to pair.")]
    printed = [
        row | {"contrast": f"{row['second']} − {row['first']}", "interval": [row["ci_low"], row["ci_high"]]}
        for row in rows
    ]
    columns: dict[str, str | tuple[str, str]] = {
        "label": "Endpoint",
        "contrast": "Contrast",
        "n": "People",
        "mean_second": ("Mean, first named", ".2f"),
        "mean_first": ("Mean, second named", ".2f"),
        "difference": ("Difference", "+.2f"),
        "interval": ("95% interval", "+.2f"),
        "p": ("p", "p"),
    }
    caption = (
        "Each person counts once, on the tasks that they did both times, and within one visit where they have one. "
        "Paired t intervals, not corrected for the number of rows."
    )
    return rows, [table("Paired differences", printed, columns, caption), *figures]
