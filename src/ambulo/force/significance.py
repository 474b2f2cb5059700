"""The paper's choice of test for a difference between groups of scores."""

import warnings
from collections.abc import Mapping
from itertools import combinations
from typing import TypedDict

import numpy as np
from scipy import stats as distributions

from ambulo import stats

ALPHA = 0.05
MIN_PER_GROUP = 3


class PairTest(TypedDict):
    """The mean of group `second` less that of `first`, with its p after correction for all pairs."""

    first: str
    second: str
    difference: float
    p: float


class GroupTest(TypedDict):
    """The `test` that was chosen, the two p-values that chose it, and its own `p` over all groups."""

    test: str
    shapiro_p: float
    levene_p: float
    p: float
    pairs: list[PairTest]


def dunn(groups: list[np.ndarray]) -> np.ndarray:
    """Dunn's test of mean ranks, with the correction for ties and no other.

    Parameters
    ----------
    groups : list of ndarray, shape (scores,)

    Returns
    -------
    ndarray, shape (pairs,)
        The two-sided p of each pair, in the order of `combinations`.
    """
    ranks = distributions.rankdata(np.concatenate(groups))
    means = [part.mean() for part in np.split(ranks, np.cumsum([len(group) for group in groups])[:-1])]
    z = [
        (means[i] - means[j]) / np.sqrt(ranks.var(ddof=1) * (1 / len(groups[i]) + 1 / len(groups[j])))
        for i, j in combinations(range(len(groups)), 2)
    ]
    return 2 * distributions.norm.sf(np.abs(z))


def compare_groups(scores: Mapping[str, stats.Numbers]) -> GroupTest | None:
    """Tests whether groups of scores differ. None unless two groups have three different values each.

    Notes
    -----
    1. If Shapiro-Wilk rejects normality in any group: Kruskal-Wallis, and Dunn's test for each pair.
    2. Otherwise, if Levene finds the variances alike: ANOVA and Tukey's test.
    3. Otherwise: Welch's ANOVA and Games-Howell.

    The paper names no correction for Dunn's test. Here it has Holm's.

    References
    ----------
    The force paper (docs/papers/force.md), section II-F.
    """
    named = {name: known for name, values in scores.items() if len(set(known := stats.finite(values))) >= MIN_PER_GROUP}
    groups = list(named.values())
    if len(groups) < 2:
        return None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About the precision of p-values in very large groups.
        shapiro_p = min(distributions.shapiro(group).pvalue for group in groups)
        levene_p = distributions.levene(*groups).pvalue
        if shapiro_p <= ALPHA:
            test = "Kruskal-Wallis, Dunn-Holm"
            p, pair_ps = distributions.kruskal(*groups).pvalue, stats.holm(dunn(groups))
        else:
            alike = levene_p > ALPHA
            test = "ANOVA, Tukey" if alike else "Welch, Games-Howell"
            p = distributions.f_oneway(*groups, equal_var=bool(alike)).pvalue
            pair_ps = distributions.tukey_hsd(*groups, equal_var=bool(alike)).pvalue[np.triu_indices(len(groups), 1)]
    pairs = [
        PairTest(first=first, second=second, difference=named[second].mean() - named[first].mean(), p=own_p)
        for (first, second), own_p in zip(combinations(named, 2), pair_ps)
    ]
    return GroupTest(test=test, shapiro_p=shapiro_p, levene_p=levene_p, p=p, pairs=pairs)


def pair_p(tested: GroupTest | None, first: str, second: str) -> float:
    """The p between two groups, or NaN if they were not tested."""
    pairs = tested["pairs"] if tested else ()
    return next((pair["p"] for pair in pairs if {pair["first"], pair["second"]} == {first, second}), np.nan)
