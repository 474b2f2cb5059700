"""Summaries of one sample, over the values that were measured."""

from collections.abc import Callable, Sequence

import numpy as np

Numbers = Sequence[float] | np.ndarray
"""Values of shape (values,). NaN and None mean not measured."""
BOOTSTRAP_DRAWS = 2000


def finite(values: Numbers) -> np.ndarray:
    """The values that were measured, as floats of shape (measured,)."""
    array = np.asarray(values, float)
    return array[np.isfinite(array)]


def mean(values: Numbers) -> float:
    """The mean of the measured values; NaN, with no warning, if there is none."""
    known = finite(values)
    return float(known.mean()) if len(known) else np.nan


def sd(values: Numbers) -> float:
    """The sample standard deviation (over n - 1) of the measured values; NaN for fewer than two."""
    known = finite(values)
    return float(known.std(ddof=1)) if len(known) > 1 else np.nan


def bootstrap_interval(values: Numbers, statistic: Callable[..., np.ndarray] = np.mean) -> tuple[float, float]:
    """The 95% percentile interval of a statistic. The same values always give the same interval.

    Parameters
    ----------
    values : array, shape (people,)
        One to a person, since they are resampled as if independent.
    statistic : callable, from shape (draws, people) to (draws,)
        It is given `axis=1`, as `np.mean` and `np.median` are.

    Returns
    -------
    low, high : float
        NaN for fewer than two measured values.

    Notes
    -----
    1. Draw as many values as were measured, with replacement, `BOOTSTRAP_DRAWS` times from a fixed seed.
    2. Take the 2.5th and 97.5th percentiles of the statistic over the draws, with no correction for bias.

    References
    ----------
    The percentile bootstrap, as `scipy.stats.bootstrap(method="percentile")`, against which it is tested.
    """
    known = finite(values)
    if len(known) < 2:
        return np.nan, np.nan
    draws = np.random.default_rng(0).choice(known, (BOOTSTRAP_DRAWS, len(known)))
    low, high = np.percentile(statistic(draws, axis=1), [2.5, 97.5])
    return float(low), float(high)
