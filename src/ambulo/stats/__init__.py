"""Statistics that more than one job needs. What cannot be computed is NaN."""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any

import numpy as np

Numbers = Sequence[float] | np.ndarray
BOOTSTRAP_DRAWS = 2000


def finite(values: Numbers) -> np.ndarray:
    array = np.asarray(values, float)
    return array[np.isfinite(array)]


def mean(values: Numbers) -> float:
    known = finite(values)
    return float(known.mean()) if len(known) else np.nan


def sd(values: Numbers) -> float:
    known = finite(values)
    return float(known.std(ddof=1)) if len(known) > 1 else np.nan


def _counts_by_score(
    truth: np.ndarray, score: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The positives and the negatives at each distinct score, from high to low."""
    _, level = np.unique(-np.asarray(score, float), return_inverse=True)
    positives = np.bincount(level, truth if weights is None else truth * weights)
    return positives, np.bincount(level, weights) - positives


def auroc(truth: np.ndarray, score: np.ndarray, weights: np.ndarray | None = None) -> float:
    if truth.all() or not truth.any():
        return np.nan
    positives, negatives = _counts_by_score(truth, score, weights)
    return float(negatives @ (np.cumsum(positives) - positives / 2) / (positives.sum() * negatives.sum()))


def average_precision(truth: np.ndarray, score: np.ndarray) -> float:
    if not truth.any():
        return np.nan
    positives, negatives = _counts_by_score(truth, score)
    return float(positives @ (np.cumsum(positives) / np.cumsum(positives + negatives)) / positives.sum())


def calibration(truth: np.ndarray, probability: np.ndarray, bins: int = 10) -> dict[str, Any]:
    """Brier score, expected calibration error and the reliability curve, over bins of equal width."""
    level = np.minimum((probability * bins).astype(int), bins - 1)
    counts = np.bincount(level, minlength=bins)
    said, seen = (np.bincount(level, x, bins)[counts > 0] / counts[counts > 0] for x in (probability, truth))
    return {
        "brier": mean((probability - truth) ** 2),
        "calibration_error": float(abs(said - seen) @ counts[counts > 0] / max(len(truth), 1)),
        "curve": {"predicted": said, "observed": seen, "count": counts[counts > 0]},
    }


def bootstrap_interval(values: Numbers, statistic: Callable[..., np.ndarray] = np.mean) -> tuple[float, float]:
    """The 95% percentile interval, resampling the values, which should be one to a person."""
    known = finite(values)
    if len(known) < 2:
        return np.nan, np.nan
    draws = np.random.default_rng(0).choice(known, (BOOTSTRAP_DRAWS, len(known)))
    low, high = np.percentile(statistic(draws, axis=1), [2.5, 97.5])
    return float(low), float(high)


def paired_difference(differences: Numbers, extra_variance_share: float = 0.0) -> dict[str, float]:
    """The mean with its 95% t interval and two-sided p.

    With the ratio of test to training size as `extra_variance_share`, this is Nadeau and Bengio's corrected test.
    """
    from scipy import special

    known = finite(differences)
    n, centre = len(known), mean(known)
    error = sd(known) * np.sqrt(1 / max(n, 1) + extra_variance_share)
    margin = special.stdtrit(n - 1, 0.975) * error
    p = 2 * special.stdtr(n - 1, -abs(centre) / error) if error > 1e-12 else np.nan
    return {"n": n, "difference": centre, "ci_low": centre - margin, "ci_high": centre + margin, "p": float(p)}


def welch_p(first: Numbers, second: Numbers) -> float:
    from scipy.stats import ttest_ind_from_stats

    summaries = [(mean(values), sd(values), len(finite(values))) for values in (first, second)]
    if not summaries[0][1] + summaries[1][1] > 0:
        return np.nan
    return float(ttest_ind_from_stats(*summaries[0], *summaries[1], equal_var=False).pvalue)


def icc(ratings: np.ndarray, people: int | None = None) -> tuple[float, float, float]:
    """ICC(2,1), for absolute agreement of single ratings, with McGraw and Wong's 95% interval. A row is a target.

    Rows of one person are not independent. Where the rows come from fewer `people`, the interval is that of so many.
    """
    n, k = ratings.shape
    if n < 3 or np.ptp(ratings) == 0:
        return np.nan, np.nan, np.nan
    from scipy import special

    rows, columns = k * ratings.mean(axis=1).var(ddof=1), n * ratings.mean(axis=0).var(ddof=1)
    error = (ratings.var() * n * k - rows * (n - 1) - columns * (k - 1)) / ((n - 1) * (k - 1))
    with np.errstate(all="ignore"):
        value = (rows - error) / (rows + (k - 1) * error + k * (columns - error) / n)
        columns, n = columns * (people or n) / n, people or n
        a = k * value / (n * (1 - value))
        b = 1 + a * (n - 1)
        freedom = (a * columns + b * error) ** 2 / (
            (a * columns) ** 2 / (k - 1) + (b * error) ** 2 / ((n - 1) * (k - 1))
        )
        f_low, f_high = special.fdtri(n - 1, freedom, 0.975), special.fdtri(freedom, n - 1, 0.975)
        rest = k * columns + (k * n - k - n) * error
        low = n * (rows - f_low * error) / (f_low * rest + n * rows)
        high = n * (f_high * rows - error) / (rest + n * f_high * rows)
    return float(value), float(low), float(high)


def agreement(estimate: Numbers, reference: Numbers, subjects: Sequence[str] = ()) -> dict[str, float]:
    """ICC, and Bland and Altman's bias and 95% limits of agreement. `subjects` says whose each pair is."""
    pairs = np.array([estimate, reference], float).T
    known = np.isfinite(pairs).all(axis=1)
    pairs, people = pairs[known], len(set(compress(subjects, known)))
    errors = pairs[:, 0] - pairs[:, 1]
    bias, spread = mean(errors), 1.96 * sd(errors)
    limits = {"bias": bias, "limit_low": bias - spread, "limit_high": bias + spread}
    return {"n": len(pairs), **dict(zip(("icc", "icc_low", "icc_high"), icc(pairs, people))), **limits}


def platt(score: np.ndarray, truth: np.ndarray, weights: np.ndarray | None = None) -> tuple[float, float]:
    """The slope and intercept that turn a score into log odds. The slope is positive, so the ranking stays."""
    from sklearn.linear_model import LogisticRegression

    share = (truth.sum() + 0.5) / (len(truth) + 1)
    if truth.any() and not truth.all():
        fitted = LogisticRegression(C=10).fit(np.asarray(score, float)[:, None], truth, weights)
        if fitted.coef_[0, 0] > 0.01:
            return float(fitted.coef_[0, 0]), float(fitted.intercept_[0])
    return 0.01, float(np.log(share / (1 - share)) - 0.01 * np.nan_to_num(mean(score)))


def holm(p_values: Numbers) -> np.ndarray:
    """Holm's correction for testing several hypotheses. Tests that could not be made do not count."""
    p = np.array(p_values, float)
    order = np.argsort(p)[: len(finite(p))]
    p[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return p
