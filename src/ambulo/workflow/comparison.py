"""Paired differences between conditions, visits or tasks."""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ambulo import stats
from ambulo.core.arguments import as_names
from ambulo.core.errors import InputError
from ambulo.core.study import Entry, Study, natural_order
from ambulo.report import charts
from ambulo.report.page import Block, Caution, Section, Text, table
from ambulo.run.runner import Result
from ambulo.workflow.job import Row

FACTORS = ("condition", "visit", "task")
MAX_FIGURES = 4
Measured = Sequence[tuple[Entry, Result]]
Pair = tuple[list[Result], list[Result]]


def check_factor(study: Study, factor: str) -> None:
    if factor not in FACTORS:
        raise InputError(f"--compare takes {', '.join(FACTORS)}, not {factor}.")
    if len({getattr(entry, factor) for entry in study.entries} - {""}) < 2:
        raise InputError(f"{study.path}: --compare {factor} needs two values in the {factor} column of recordings.csv.")


def _matched(first: Measured, second: Measured, factor: str) -> list[Pair]:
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


class Pairing(NamedTuple):
    """One person at two levels."""

    pairs: list[Pair]
    refusal: str = ""
    """Why some or all of their recordings are not compared."""


def _pairing(cells: Mapping[str, Measured], factor: str, levels: tuple[str, str]) -> Pairing:
    """`cells` has one person's recordings by level. A change of site or model would pass for an effect of the level."""
    usable = []
    for level in levels:
        if level not in cells:
            return Pairing([], f"no recording at {factor} {level}")
        usable.append([(entry, result) for entry, result in cells[level] if "reason" not in result])
        if not usable[-1]:
            return Pairing([], f"no value at {factor} {level}: {min(result['reason'] for _, result in cells[level])}")
    matched = _matched(usable[0], usable[1], factor)
    if not matched:
        return Pairing([], "no task was measured at both, under otherwise like conditions")
    kept, refusals = [], []
    for pair in matched:
        one, other = (sorted({result.get("measured_by", "") for result in side}) for side in pair)
        if len({*one, *other}) == 1:
            kept.append(pair)
        else:
            refusals.append(
                f"the site differs: {' and '.join(one)} at {levels[0]}, {' and '.join(other)} at {levels[1]}"
            )
    return Pairing(kept, ("in part, " if kept and refusals else "") + " / ".join(dict.fromkeys(refusals)))


def _means(pairs: Sequence[Pair], summarise: Callable[[Sequence[Result]], Row], keys: Sequence[str]) -> np.ndarray:
    """One person's value of each endpoint at the two levels, over the pairs that have it at both."""
    values = np.array([[[row.get(key) for key in keys] for row in map(summarise, pair)] for pair in pairs], float)
    values[np.isnan(values).any(axis=1, keepdims=True).repeat(2, axis=1)] = np.nan
    return np.apply_along_axis(stats.mean, 0, values)


def compare(
    study: Study,
    results: Sequence[Result],
    factors: str,
    summarise: Callable[[Sequence[Result]], Row],
    endpoints: Mapping[str, str],
) -> tuple[list[Row], list[Block | None]]:
    """For every two levels of each factor, the mean difference over people; and blocks on who counts and who does not.

    `factors` has commas between them. `endpoints` maps keys to labels. Results are paired only if their `measured_by`,
    where they have one, is the same.
    """
    rows, figures, left_out = list[Row](), list[Block](), list[Row]()
    for factor in as_names(factors) or ():
        cells: dict[str, dict[str, list[tuple[Entry, Result]]]] = {}
        for entry, result in zip(study.entries, results):
            if level := getattr(entry, factor):
                cells.setdefault(entry.subject, {}).setdefault(level, []).append((entry, result))
        levels = sorted(sorted({level for own in cells.values() for level in own}), key=natural_order)
        subjects, most_figures = sorted(study.subjects, key=natural_order), len(figures) + MAX_FIGURES
        for first, second in combinations(levels, 2):
            pairings = {subject: _pairing(cells.get(subject, {}), factor, (first, second)) for subject in subjects}
            people = {
                name: _means(own.pairs, summarise, list(endpoints)) for name, own in pairings.items() if own.pairs
            }
            refused = {name: own.refusal for name, own in pairings.items() if own.refusal}
            about = {"factor": factor, "first": first, "second": second}
            left_out += [about | {"subject": name, "why": why} for name, why in refused.items()]
            named = {"left_out": "; ".join(f"{name} ({why})" for name, why in refused.items()) or None}
            for column, (key, label) in enumerate(endpoints.items()):
                before, after = (np.array([values[side, column] for values in people.values()]) for side in (0, 1))
                if np.isfinite(before).any() or column == 0:  # A contrast that nobody is left in still says why.
                    means = {"mean_first": stats.mean(before), "mean_second": stats.mean(after)}
                    test = stats.paired_difference(after - before) | {"p_holm": None}
                    rows.append({"endpoint": key, "label": label} | about | means | test | named)
            if people and len(figures) < most_figures:
                figures.append(_person_by_person(people, factor, (first, second), next(iter(endpoints.values()))))
    columns = {"factor": "By", "first": "First", "second": "Second", "subject": "Person", "why": "Why"}
    nobody = None if figures else Text("Nobody can be paired.")
    return rows, [nobody, *figures, table("Left out of a comparison", left_out, columns, folded=len(left_out) > 20)]


def _person_by_person(people: Mapping[str, np.ndarray], factor: str, levels: tuple[str, str], label: str) -> Block:
    lines = [
        charts.line(levels, values[:, 0], shade=charts.colour(0), dots=True) | {"opacity": 0.5, "text": name}
        for name, values in people.items()
    ]
    return charts.chart(f"{label}, person by person", lines, factor.capitalize(), label)


def with_holm(rows: Sequence[Row]) -> list[Row]:
    """Every row of the table is one more chance of a false finding, whichever job or factor it comes from."""
    return [row | {"p_holm": float(p)} for row, p in zip(rows, stats.holm([row["p"] for row in rows]))]


def section(rows: Sequence[Row]) -> Section:
    columns: dict[str, str | tuple[str, str]] = {
        "label": "Endpoint",
        "factor": "By",
        "first": "First",
        "second": "Second",
        "n": "People",
        "mean_first": ("Mean, first", ".2f"),
        "mean_second": ("Mean, second", ".2f"),
        "difference": ("Second − first", "+.2f"),
        "p_holm": ("Holm's p", "p"),
        "interval": ("95% interval", "+.2f"),
        "p": ("Uncorrected p", "p"),
    }
    tested = stats.finite([row["p_holm"] for row in rows])
    lead = f"{np.sum(tested < 0.05)} of {len(tested)} differences have a p below 0.05 after Holm's correction."
    caption = (
        "Each person counts once, on the tasks that they did both times, and within one visit where they have one. "
        "Holm's p allows for all the tests in this table. The paired t interval and the other p are for one row alone."
    )
    printed = [row | {"interval": [row["ci_low"], row["ci_high"]]} for row in rows]
    short = any(row["left_out"] for row in rows)
    blocks = [
        Text(lead) if len(tested) else None,
        Caution("Some people could not be paired. 'Left out of a comparison' says who and why.") if short else None,
        table("Paired differences", printed, columns, caption),
    ]
    return Section("Comparisons", blocks)
