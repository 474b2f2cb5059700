"""The paper's scores over windows: normal, pre-freeze and freeze."""

from collections.abc import Mapping, Sequence
from itertools import combinations, product
from typing import NamedTuple, TypedDict

import numpy as np

from ambulo import stats
from ambulo.fog.labels import CLASSES, PRE_FOG_S, Truth
from ambulo.fog.ticks import Tested

OVERALL = len(CLASSES)
"""The place of the overall score, after those of the classes."""
WEIGHTS = (1.0, 1.5, 2.0, 3.0, 4.5, 7.0, 10.0, 0.6)
"""The class weights that are tried. Of two that do equally well, the earlier wins."""


class OverPeople(TypedDict):
    """One score of one class: its mean and median with their 95% bootstrap intervals, and each person's value."""

    mean: float
    interval: tuple[float, float]
    median: float
    median_interval: tuple[float, float]
    people: list[float]


class PairTest(TypedDict):
    """Whether people's scores differ between two classes: Welch's p after Holm's correction, and the effect's size."""

    first: str
    second: str
    p: float
    cliffs_delta: float


class ClassTests(TypedDict):
    """The Kruskal-Wallis test over all three classes, and the test of each pair."""

    kruskal_p: float
    pairs: list[PairTest]


class WindowScores(TypedDict):
    """One method's scores over windows."""

    macro_f1: float
    confusion: list[list[int]]
    """Everyone's windows, with a row for each true class."""
    classes: dict[str, dict[str, OverPeople]]
    """By class or "overall", and then by the names of `class_scores`."""
    between_classes: dict[str, ClassTests | None]
    """For F1 and G-mean. None where a class has under three people, or all scores are equal."""


class Windows(NamedTuple):
    """One person's scored windows.

    Attributes
    ----------
    frozen, to_onset_s : ndarray, shape (windows,)
        The `Truth` at each window's centre.
    predicted : ndarray of int, shape (windows,)
    """

    frozen: np.ndarray
    to_onset_s: np.ndarray
    predicted: np.ndarray

    def confusion(self, pre_fog_s: float = PRE_FOG_S) -> np.ndarray:
        """The counts, shape (3, 3), where pre-freeze is the last `pre_fog_s` before an onset."""
        return confusion(Truth(self.frozen, self.to_onset_s).classes(pre_fog_s), self.predicted)


def windows_by_person(tested: Tested, step: int) -> dict[str, Windows]:
    """The labelled windows, `step` decisions apart, that have a decision."""
    parts: dict[str, list[Windows]] = {}
    for example, made in tested:
        ends = np.isin(made.time_s, example.time_s[example.window_ends(step)])
        truth = example.centres(made.time_s)
        kept = ends & np.isfinite(truth.frozen)
        windows = Windows(truth.frozen[kept], truth.to_onset_s[kept], made.predicted_class[kept])
        parts.setdefault(example.subject, []).append(windows)
    return {subject: Windows(*map(np.concatenate, zip(*parts[subject]))) for subject in sorted(parts)}


def predicted_classes(p_fog: np.ndarray, p_prefog: np.ndarray, weights: Sequence[float]) -> np.ndarray:
    """The class with the largest weighted chance, shape (windows,).

    Parameters
    ----------
    p_fog, p_prefog : ndarray, shape (windows,)
    weights : sequence of float
        One for each of CLASSES.
    """
    return (np.column_stack([1 - p_fog - p_prefog, p_prefog, p_fog]) * weights).argmax(axis=1)


def fit_class_weights(classes: np.ndarray, p_fog: np.ndarray, p_prefog: np.ndarray) -> list[float]:
    """The weights with the best macro-F1. Pre-freeze is rare, so a calibrated chance of it seldom wins unweighted.

    Parameters
    ----------
    classes, p_fog, p_prefog : ndarray, shape (decisions,)
    """
    candidates = map(list, product([1.0], WEIGHTS, WEIGHTS))
    return max(candidates, key=lambda weights: macro_f1(classes, predicted_classes(p_fog, p_prefog, weights)))


def macro_f1(truth: np.ndarray, predicted: np.ndarray) -> float:
    """The mean F1 of the classes that occur.

    Parameters
    ----------
    truth, predicted : ndarray of int, shape (windows,)
    """
    return stats.mean(class_scores(confusion(truth, predicted))["f1"])


def confusion(truth: np.ndarray, predicted: np.ndarray, size: int = 3) -> np.ndarray:
    """The counts, shape (size, size), with a row for each true class.

    Parameters
    ----------
    truth, predicted : ndarray of int, shape (windows,)
    """
    return np.bincount(truth.astype(int) * size + predicted.astype(int), minlength=size**2).reshape(size, size)


def class_scores(counts: np.ndarray) -> dict[str, np.ndarray]:
    """Each class against the rest; NaN for a class that never occurs. One that is never predicted has precision 0.

    Parameters
    ----------
    counts : ndarray, shape (classes, classes)
        From `confusion`.

    Returns
    -------
    dict of ndarray, shape (classes,)
    """
    hits, said, total = np.diag(counts), counts.sum(axis=0), counts.sum()
    true = np.where(counts.any(axis=1), counts.sum(axis=1), np.nan)
    rejected = total - true - said + hits
    specificity = rejected / np.where(total > true, total - true, np.nan)
    return {
        "accuracy": (hits + rejected) / total,
        "precision": np.where(np.isnan(true), np.nan, hits / np.maximum(said, 1)),
        "sensitivity": hits / true,
        "specificity": specificity,
        "g_mean": np.sqrt(hits / true * specificity),
        "f1": 2 * hits / (true + said),
    }


def with_overall(counts: np.ndarray) -> dict[str, np.ndarray]:
    """The classes' scores and then their mean, which needs all three. Overall accuracy is the share called right.

    Parameters
    ----------
    counts : ndarray, shape (3, 3)

    Returns
    -------
    dict of ndarray, shape (4,)
    """
    scores = {name: np.r_[values, values.mean()] for name, values in class_scores(counts).items()}
    scores["accuracy"][OVERALL] = np.trace(counts) / counts.sum() if counts.any(axis=1).all() else np.nan
    return scores


def cliffs_delta(first: np.ndarray, second: np.ndarray) -> float:
    """The share of pairs in which `first` is larger, less the share in which it is smaller.

    Parameters
    ----------
    first, second : ndarray, shape (people,)
        Their lengths may differ.
    """
    return float(np.sign(first[:, None] - second).mean())


def _between_classes(groups: Sequence[np.ndarray]) -> ClassTests | None:
    from scipy.stats import kruskal

    if min(map(len, groups)) < 3 or np.ptp(np.concatenate(groups)) == 0:
        return None
    pairs = list(combinations(range(len(CLASSES)), 2))
    adjusted = stats.holm([stats.welch_p(groups[a], groups[b]) for a, b in pairs])
    return {
        "kruskal_p": kruskal(*groups).pvalue,
        "pairs": [
            {"first": CLASSES[a], "second": CLASSES[b], "p": p, "cliffs_delta": cliffs_delta(groups[a], groups[b])}
            for (a, b), p in zip(pairs, adjusted)
        ],
    }


def _over_people(values: np.ndarray) -> OverPeople:
    return {
        "mean": stats.mean(values),
        "interval": stats.bootstrap_interval(values),
        "median": np.median(values) if len(values) else np.nan,
        "median_interval": stats.bootstrap_interval(values, np.median),
        "people": values.tolist(),
    }


def scores(people: Mapping[str, Windows]) -> WindowScores:
    """Score each person on all their folds together, and then sum up over people."""
    counts = [windows.confusion() for windows in people.values()]
    each = [with_overall(own) for own in counts]
    # For each metric and class, the scores of the people who have that class.
    known = {metric: [stats.finite(own) for own in zip(*(person[metric] for person in each))] for metric in each[0]}
    return {
        "macro_f1": stats.mean(known["f1"][OVERALL]),
        "confusion": np.sum(counts, axis=0).tolist(),
        "classes": {
            name: {metric: _over_people(by_class[number]) for metric, by_class in known.items()}
            for number, name in enumerate((*CLASSES, "overall"))
        },
        "between_classes": {metric: _between_classes(known[metric][:OVERALL]) for metric in ("f1", "g_mean")},
    }
