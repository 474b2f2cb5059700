"""The analyses in which each person is their own control: test and retest, and paired or crossover designs."""

from itertools import combinations, product

import numpy as np
import polars as pl

from ambulo import stats
from ambulo.core.errors import InputError
from ambulo.core.tables import Schema
from ambulo.trials.cohort import Cohort
from ambulo.trials.sizing import Spread
from ambulo.trials.summary import in_order
from ambulo.trials.tables import EFFECTS, PAIRS, RELIABILITY, RETEST_PAIRS
from ambulo.workflow.paired_test import paired_test

_METHODS = {"paired": "mean of each person's difference", "crossover": "differences, adjusted for period"}


def reliability(cohort: Cohort, spreads: list[Spread]) -> dict[Schema, pl.DataFrame]:
    """How well two visits agree, in each condition. The SD of the changes is added to `spreads`."""
    (one, other), rows, pairs = cohort.design.retest, [], []
    for endpoint, condition in product(cohort.endpoints, cohort.conditions):
        paired = cohort.paired(endpoint, "visit", (one, other), condition)
        first, second = paired.values.T
        found, change = stats.retest(first, second), stats.paired_effect(second - first, control=first)
        cells = found._asdict() | {"bias_low": change.low, "bias_high": change.high}
        rows.append(cells | cohort.row(endpoint, found.n, condition, found.note))
        cohort.leave_out("reliability", endpoint, paired.refusals, condition)
        about = {"endpoint": endpoint.name, "condition": condition or None, "subject": cohort.people["subject"]}
        pairs.append(RETEST_PAIRS.frame(**about, first=first, second=second).drop_nulls("first"))
        words = f"each person's change from visit {one} to {other}"
        spreads.append(Spread(endpoint, "paired", words, change.sd, change.n, change.freedom, condition))
        spreads.append(Spread(endpoint, "parallel", words, change.sd, change.n, change.freedom, condition))
    return {RELIABILITY: RELIABILITY.from_rows(rows), RETEST_PAIRS: pl.concat(pairs)}


def comparisons(cohort: Cohort, spreads: list[Spread]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The effects between every two levels of each compared factor, and each person's values."""
    contrasts = [(factor, two) for factor in cohort.design.compare for two in combinations(_levels(cohort, factor), 2)]
    rows, pairs = [], []
    for endpoint, (factor, (reference, level)) in product(cohort.endpoints, contrasts):
        paired = cohort.paired(endpoint, factor, (reference, level))
        first, second = paired.values.T
        effect, mean_first, mean_second, design = paired_test(first, second, paired.second_first)
        contrast = f"{level} - {reference}" if factor != "visit" else f"visit {level} - visit {reference}"
        about = {"endpoint": endpoint.name, "contrast": contrast}
        rows.append(
            {**effect._asdict(), **about, "design": design, "method": _METHODS[design], "factor": factor}
            | {"level": level, "reference": reference, "mean_level": mean_second, "mean_reference": mean_first}
            | cohort.row(endpoint, effect.n, None, effect.note)
        )
        cohort.leave_out(f"effects: {contrast}", endpoint, paired.refusals)
        order = np.array([reference, level, None])[np.nan_to_num(paired.second_first, nan=2).astype(int)]
        values = {"first": first, "second": second, "difference": second - first}
        own = PAIRS.frame(**about, subject=cohort.people["subject"], **values, came_first=order.tolist())
        pairs.append(own.drop_nulls("first"))
        spreads.append(
            Spread(endpoint, "paired", f"each person's {contrast}", effect.sd, effect.n, effect.freedom, None)
        )
    return EFFECTS.from_rows(rows), pl.concat(pairs)


def _levels(cohort: Cohort, factor: str) -> list[str]:
    levels = in_order(level for matcher in cohort.matchers for level in matcher.levels(factor))
    if len(levels) < 2:
        where = "summary_by_recording.csv beside it" if factor == "task" else f"its column {factor}"
        raise InputError(
            f"{cohort.sheet.path}: --compare {factor} needs two values in {where}, which has "
            f"{', '.join(levels) or 'none'}."
        )
    return levels
