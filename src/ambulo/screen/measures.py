"""The screening paper's four metrics and four tests."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ambulo import stats
from ambulo.run.runner import Result
from ambulo.screen.data import Cohort

METRICS = {"balanced_accuracy": "Balanced accuracy", "accuracy": "Accuracy", "macro_f1": "Macro-F1", "auroc": "AUROC"}


def scores(
    truth: np.ndarray, p_pd: np.ndarray, said: np.ndarray, weights: np.ndarray | None = None
) -> dict[str, float]:
    """With one group alone, only its recall and the accuracy can be measured."""
    counts = np.bincount(2 * truth + said, weights, 4).reshape(2, 2)
    with np.errstate(invalid="ignore"):
        recalls = counts.diagonal() / counts.sum(axis=1)
        f1 = 2 * counts.diagonal() / (counts.sum(axis=0) + counts.sum(axis=1))
        return {
            "balanced_accuracy": recalls.mean(),
            "accuracy": counts.trace() / counts.sum(),
            "macro_f1": f1.mean() if np.isfinite(recalls).all() else np.nan,
            "auroc": stats.auroc(truth, p_pd, weights),
            "sensitivity": recalls[1],
            "specificity": recalls[0],
        }


def fold_scores(cohort: Cohort, result: Result) -> dict[str, float]:
    rows, p_pd = result["rows"], result["p_pd"]
    return scores(cohort.has_pd[rows], p_pd, p_pd >= result["threshold"], cohort.person_weights[rows])


def paired_tests(
    first: Sequence[Mapping[str, Any]], second: Sequence[Mapping[str, Any]], metric: str
) -> dict[str, float]:
    """First less second, on the folds that both ran. Only the corrected test allows for their shared training data."""
    from scipy.stats import wilcoxon

    others = {(fold["repeat"], fold["fold"]): fold[metric] for fold in second}
    pairs = [fold for fold in first if (fold["repeat"], fold["fold"]) in others]
    differences = np.array([fold[metric] - others[fold["repeat"], fold["fold"]] for fold in pairs])
    repeats = np.array([fold["repeat"] for fold in pairs])
    corrected = stats.paired_difference(differences, stats.mean([fold["test_to_train"] for fold in pairs]))
    known = stats.finite(differences).round(12)
    return {
        **{name: corrected[name] for name in ("difference", "ci_low", "ci_high")},
        "p_corrected": corrected["p"],
        "p_across_seed": stats.paired_difference([stats.mean(differences[repeats == r]) for r in set(repeats)])["p"],
        "p_paired_t": stats.paired_difference(differences)["p"],
        "p_wilcoxon": wilcoxon(known).pvalue if len(known) > 1 and known.any() else np.nan,
    }


def threshold_sweep(truth: np.ndarray, p_pd: np.ndarray, weights: np.ndarray) -> list[dict[str, float]]:
    return [
        {"threshold": threshold, **{name: found[name] for name in ("sensitivity", "specificity", "balanced_accuracy")}}
        for threshold in np.linspace(0.05, 0.95, 19).round(2)
        for found in [scores(truth, p_pd, p_pd >= threshold, weights)]
    ]
