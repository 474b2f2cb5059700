"""The paper's choice of test for a difference between groups of scores."""

import warnings
from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
from scipy import stats as distributions

from ambulo import stats

ALPHA = 0.05
MIN_PER_GROUP = 3


def dunn(groups: list[np.ndarray]) -> np.ndarray:
    """Two-sided p for each pair in the order of `combinations`, with the correction for ties and no other."""
    ranks = distributions.rankdata(np.concatenate(groups))
    means = [part.mean() for part in np.split(ranks, np.cumsum([len(group) for group in groups])[:-1])]
    z = [
        (means[i] - means[j]) / np.sqrt(ranks.var(ddof=1) * (1 / len(groups[i]) + 1 / len(groups[j])))
        for i, j in combinations(range(len(groups)), 2)
    ]
    return 2 * distributions.norm.sf(np.abs(z))


def compare_groups(scores: Mapping[str, stats.Numbers]) -> dict[str, Any] | None:
    """Shapiro-Wilk and Levene choose the test. None unless two groups have three different values each."""
    named = {name: known for name, values in scores.items() if len(set(known := stats.finite(values))) >= MIN_PER_GROUP}
    groups = list(named.values())
    if len(groups) < 2:
        return None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About the precision of p-values in very large groups.
        shapiro_p = min(distributions.shapiro(group).pvalue for group in groups)
        levene_p = distributions.levene(*groups).pvalue
        if shapiro_p <= ALPHA:
            test, p, pairs = (
                "Kruskal-Wallis, Dunn-Holm",
                distributions.kruskal(*groups).pvalue,
                stats.holm(dunn(groups)),
            )
        else:
            alike = levene_p > ALPHA
            test = "ANOVA, Tukey" if alike else "Welch, Games-Howell"
            p = distributions.f_oneway(*groups, equal_var=bool(alike)).pvalue
            pairs = distributions.tukey_hsd(*groups, equal_var=bool(alike)).pvalue[np.triu_indices(len(groups), 1)]
    return {
        "test": test,
        "shapiro_p": shapiro_p,
        "levene_p": levene_p,
        "p": p,
        "pairs": [
            {"first": first, "second": second, "difference": named[second].mean() - named[first].mean(), "p": pair_p}
            for (first, second), pair_p in zip(combinations(named, 2), pairs)
        ],
    }


def pair_p(tested: Mapping[str, Any] | None, first: str, second: str) -> float | None:
    pairs = tested["pairs"] if tested else ()
    return next((pair["p"] for pair in pairs if {pair["first"], pair["second"]} == {first, second}), None)
