"""How well scores rank two classes, and how far probabilities can be taken at their word."""

from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from ambulo.stats.descriptive import mean

if TYPE_CHECKING:
    from sklearn.linear_model import LogisticRegression

MIN_SLOPE = 0.01


class ReliabilityCurve(TypedDict):
    """One point for each bin of probability that holds any case. All have shape (bins,)."""

    predicted: np.ndarray
    """The mean probability that was given."""
    observed: np.ndarray
    """The share that was positive."""
    count: np.ndarray


class Calibration(TypedDict):
    """How far probabilities lie from what happened. For both figures, 0 is perfect."""

    brier: float
    """The mean squared error of the probability."""
    calibration_error: float
    """The distance of the curve from the diagonal, weighted by the cases in each bin."""
    curve: ReliabilityCurve


def _counts_by_score(
    truth: np.ndarray, score: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The positives and the negatives at each distinct score, from high to low."""
    _, level = np.unique(-np.asarray(score, float), return_inverse=True)
    positives = np.bincount(level, truth if weights is None else truth * weights)
    return positives, np.bincount(level, weights) - positives


def auroc(truth: np.ndarray, score: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The chance that a positive case scores above a negative one, ties counting half. NaN without both classes.

    Parameters
    ----------
    truth : ndarray of bool, shape (cases,)
    score : ndarray, shape (cases,)
        Higher means more likely positive.
    weights : ndarray, shape (cases,), optional
    """
    if truth.all() or not truth.any():
        return np.nan
    positives, negatives = _counts_by_score(truth, score, weights)
    return float(negatives @ (np.cumsum(positives) - positives / 2) / (positives.sum() * negatives.sum()))


def average_precision(truth: np.ndarray, score: np.ndarray) -> float:
    """The mean, over positive cases, of the precision at their score, with no interpolation. NaN without any.

    Parameters
    ----------
    truth : ndarray of bool, shape (cases,)
    score : ndarray, shape (cases,)
        Higher means more likely positive.
    """
    if not truth.any():
        return np.nan
    positives, negatives = _counts_by_score(truth, score)
    return float(positives @ (np.cumsum(positives) / np.cumsum(positives + negatives)) / positives.sum())


def calibration(truth: np.ndarray, probability: np.ndarray, bins: int = 10) -> Calibration:
    """Brier score, expected calibration error and the reliability curve, over bins of equal width.

    Parameters
    ----------
    truth : ndarray of bool, shape (cases,)
    probability : ndarray, shape (cases,)
        From 0 to 1.
    """
    level = np.minimum((probability * bins).astype(int), bins - 1)
    counts = np.bincount(level, minlength=bins)
    used = counts > 0
    predicted, observed = (np.bincount(level, values, bins)[used] / counts[used] for values in (probability, truth))
    return Calibration(
        brier=mean((probability - truth) ** 2),
        calibration_error=float(abs(predicted - observed) @ counts[used] / max(len(truth), 1)),
        curve=ReliabilityCurve(predicted=predicted, observed=observed, count=counts[used]),
    )


def logistic_regression(penalty: float, **options: Any) -> "LogisticRegression":
    """scikit-learn's, unfitted. The `penalty` is on half the sum of squared weights, beside the summed loss."""
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(**options)
    # From version 1.10, which needs Python 3.12, it takes the penalty itself and warns of its inverse.
    return model.set_params(alpha=penalty) if "alpha" in model.get_params() else model.set_params(C=1 / penalty)


def platt(score: np.ndarray, truth: np.ndarray, weights: np.ndarray | None = None) -> tuple[float, float]:
    """Platt scaling: the line that turns a score into log odds.

    Parameters
    ----------
    score : ndarray, shape (cases,)
    truth : ndarray of bool, shape (cases,)
    weights : ndarray, shape (cases,), optional

    Returns
    -------
    slope, intercept : float
        The slope is always positive, so the ranking stays.

    Notes
    -----
    1. Fit a logistic regression of the truth on the score. A light L2 penalty takes the place of Platt's softened
       targets in keeping the slope finite where the classes part cleanly.
    2. If a class is absent, or the slope is not above `MIN_SLOPE`, the score tells nothing: use that slope, and the
       intercept at which the mean score gives the share of positives.

    References
    ----------
    Platt (1999), Probabilistic outputs for support vector machines and comparisons to regularized likelihood methods,
    as scikit-learn's `CalibratedClassifierCV` cites it. Step 2 is ambulo's own design.
    """
    share = (truth.sum() + 0.5) / (len(truth) + 1)
    if truth.any() and not truth.all():
        fitted = logistic_regression(0.1).fit(np.asarray(score, float)[:, None], truth, weights)
        if fitted.coef_[0, 0] > MIN_SLOPE:
            return float(fitted.coef_[0, 0]), float(fitted.intercept_[0])
    return MIN_SLOPE, float(np.log(share / (1 - share)) - MIN_SLOPE * np.nan_to_num(mean(score)))
