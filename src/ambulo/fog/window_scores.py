"""The paper's scores over windows: normal, pre-freeze and freeze."""

from collections.abc import Mapping, Sequence
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np

from ambulo import stats
from ambulo.fog.data import CLASSES, PRE_FOG_S, Example, classes_of

METRICS = ("accuracy", "precision", "sensitivity", "specificity", "g_mean", "f1")
WEIGHTS = (1.0, 1.5, 2.0, 3.0, 4.5, 7.0, 10.0, 0.6)


class Windows(NamedTuple):
    """One person's scored windows."""

    frozen: np.ndarray
    to_onset_s: np.ndarray
    """From the window's centre."""
    predicted: np.ndarray

    def confusion(self, pre_fog_s: float = PRE_FOG_S) -> np.ndarray:
        return confusion(classes_of(self.frozen, self.to_onset_s, pre_fog_s), self.predicted)


def windows_by_person(examples: Sequence[Example], decided: Sequence[np.ndarray], step: int) -> dict[str, Windows]:
    """`decided` has the time in its first column and the predicted class in its fifth."""
    parts: dict[str, list[np.ndarray]] = {}
    for example, made in zip(examples, decided):
        made = made[np.isin(made[:, 0], example.time_s[example.window_ends(step)])]
        columns = np.array([*example.centres(made[:, 0]), made[:, 4]])
        parts.setdefault(example.subject, []).append(columns[:, np.isfinite(columns[0])])
    return {subject: Windows(*np.concatenate(own, axis=1)) for subject, own in sorted(parts.items())}


def predicted_classes(p_fog: np.ndarray, p_prefog: np.ndarray, weights: Sequence[float]) -> np.ndarray:
    return (np.column_stack([1 - p_fog - p_prefog, p_prefog, p_fog]) * weights).argmax(axis=1)


def fit_class_weights(classes: np.ndarray, p_fog: np.ndarray, p_prefog: np.ndarray) -> Sequence[float]:
    """Pre-freeze is rare, so a calibrated chance of it seldom wins unweighted."""

    def macro_f1(weights: Sequence[float]) -> float:
        return stats.mean(class_scores(confusion(classes, predicted_classes(p_fog, p_prefog, weights)))["f1"])

    return max(product([1.0], WEIGHTS, WEIGHTS), key=macro_f1)


def confusion(truth: np.ndarray, predicted: np.ndarray, size: int = 3) -> np.ndarray:
    """A row for each true class."""
    return np.bincount(truth.astype(int) * size + predicted.astype(int), minlength=size**2).reshape(size, size)


def class_scores(counts: np.ndarray) -> dict[str, np.ndarray]:
    """Each class against the rest; NaN for a class that never occurs. One that is never predicted has precision 0."""
    hits, said, total = np.diag(counts), counts.sum(axis=0), counts.sum()
    true = np.where(counts.any(axis=1), counts.sum(axis=1), np.nan)
    rejected = total - true - said + hits
    specificity = rejected / np.where(total > true, total - true, np.nan)
    return {
        "accuracy": (hits + rejected) / total,
        "precision": hits / np.maximum(said, 1) + 0 * true,
        "sensitivity": hits / true,
        "specificity": specificity,
        "g_mean": np.sqrt(hits / true * specificity),
        "f1": 2 * hits / (true + said),
    }


def with_overall(counts: np.ndarray) -> dict[str, np.ndarray]:
    """The classes' scores and then their mean, which needs all three. Overall accuracy is the share called right."""
    scores = {name: np.r_[values, values.mean()] for name, values in class_scores(counts).items()}
    scores["accuracy"][-1] = np.trace(counts) / max(counts.sum(), 1) + 0 * scores["accuracy"][-1]
    return scores


def cliffs_delta(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.sign(first[:, None] - second).mean())


def _between_classes(by_class: np.ndarray) -> dict[str, Any] | None:
    from scipy.stats import kruskal

    groups = [stats.finite(column) for column in by_class.T]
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


def scores(people: Mapping[str, Windows]) -> dict[str, Any]:
    """Each person's folds are pooled; then come the mean and the median over people, with bootstrap intervals."""
    counts = {subject: windows.confusion() for subject, windows in people.items()}
    each = [with_overall(own) for own in counts.values()]
    by_metric = {metric: np.array([person[metric] for person in each]) for metric in METRICS}
    return {
        "macro_f1": stats.mean(by_metric["f1"][:, -1]),
        "confusion": sum(counts.values()),
        "classes": {
            name: {
                metric: {
                    "mean": stats.mean(own := stats.finite(values[:, number])),
                    "interval": stats.bootstrap_interval(own),
                    "median": np.median(own) if len(own) else np.nan,
                    "median_interval": stats.bootstrap_interval(own, np.median),
                    "people": own,
                }
                for metric, values in by_metric.items()
            }
            for number, name in enumerate((*CLASSES, "overall"))
        },
        "between_classes": {metric: _between_classes(by_metric[metric][:, :-1]) for metric in ("f1", "g_mean")},
    }
