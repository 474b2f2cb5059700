"""The screening paper's four metrics and four tests."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypedDict

import numpy as np

from ambulo import stats
from ambulo.screen.inputs import InputTable

METRICS = {"balanced_accuracy": "Balanced accuracy", "accuracy": "Accuracy", "macro_f1": "Macro-F1", "auroc": "AUROC"}
"""The paper's fields of `Performance`, with their headings."""


class Performance(NamedTuple):
    """How well PD was told from controls. Each runs from 0 to 1, and is NaN where a group that it needs is absent."""

    balanced_accuracy: float
    accuracy: float
    macro_f1: float
    auroc: float
    sensitivity: float
    specificity: float


class HeldOut(NamedTuple):
    """One fold's predictions for its test people."""

    rows: np.ndarray
    """Their row numbers in the input table, of shape (tested,)."""
    p_pd: np.ndarray
    threshold: float | np.ndarray
    """One for all, or of shape (tested,) for another tool's answers."""
    by_task: np.ndarray | None = None
    """What each task contributed, of shape (tested, tasks)."""


class FoldScore(NamedTuple):
    """One fold's performance. `test_to_train` is the ratio of the people on its two sides."""

    repeat: int
    fold: int
    test_to_train: float
    performance: Performance


class PairedTests(TypedDict):
    """A mean difference over folds, its corrected 95% interval, and the two-sided p of four tests."""

    difference: float
    ci_low: float
    ci_high: float
    p_corrected: float
    p_across_seed: float
    p_paired_t: float
    p_wilcoxon: float


def performance(
    has_pd: np.ndarray, p_pd: np.ndarray, predicted_pd: np.ndarray, weights: np.ndarray | None = None
) -> Performance:
    """Score predictions. With one group alone, only its recall and the accuracy can be measured.

    Parameters
    ----------
    has_pd, predicted_pd : ndarray of bool, shape (cases,)
    p_pd, weights : ndarray, shape (cases,)
    """
    counts = np.bincount(2 * has_pd + predicted_pd, weights, 4).reshape(2, 2)
    with np.errstate(invalid="ignore"):
        specificity, sensitivity = recalls = counts.diagonal() / counts.sum(axis=1)
        f1 = 2 * counts.diagonal() / (counts.sum(axis=0) + counts.sum(axis=1))
        accuracy = counts.trace() / counts.sum()
    macro_f1, auroc = f1.mean() if np.isfinite(recalls).all() else np.nan, stats.auroc(has_pd, p_pd, weights)
    return Performance(recalls.mean(), accuracy, macro_f1, auroc, sensitivity, specificity)


def fold_performance(table: InputTable, result: HeldOut) -> Performance:
    """Score one fold, with each person counting once."""
    rows, p_pd = result.rows, result.p_pd
    return performance(table.has_pd[rows], p_pd, p_pd >= result.threshold, table.person_weights[rows])


def mean_performance(folds: Iterable[Performance]) -> Performance:
    """Each metric's mean over the folds that have it."""
    return Performance(*map(stats.mean, zip(*folds)))


def paired_tests(first: Sequence[FoldScore], second: Sequence[FoldScore], metric: str) -> PairedTests:
    """Test `first` less `second` in one field of `Performance`.

    Notes
    -----
    1. Take the difference on each fold that both ran.
    2. Make the corrected t test, which alone allows for the training data that folds share. It gives the interval.
    3. Make the paper's other three: t on the repeats' means, and t and Wilcoxon on the folds.

    References
    ----------
    The screening paper (docs/papers/screening.md), section 3.9. The correction is Nadeau and Bengio's.
    """
    from scipy.stats import wilcoxon

    ours, theirs = ({(f.repeat, f.fold): f.performance._asdict()[metric] for f in side} for side in (first, second))
    shared = [fold for fold in first if (fold.repeat, fold.fold) in theirs]
    differences = np.array([ours[key] - theirs[key] for key in ours if key in theirs])
    repeats = np.array([fold.repeat for fold in shared])
    corrected = stats.paired_difference(differences, stats.mean([fold.test_to_train for fold in shared]))
    known = stats.finite(differences).round(12)
    return PairedTests(
        difference=corrected["difference"],
        ci_low=corrected["ci_low"],
        ci_high=corrected["ci_high"],
        p_corrected=corrected["p"],
        p_across_seed=stats.paired_difference([stats.mean(differences[repeats == r]) for r in set(repeats)])["p"],
        p_paired_t=stats.paired_difference(differences)["p"],
        p_wilcoxon=wilcoxon(known).pvalue if len(known) > 1 and known.any() else np.nan,
    )
