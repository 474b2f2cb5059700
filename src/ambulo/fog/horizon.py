"""The Freezing Prediction Horizon: how the forecast fares once the last seconds before each onset are left out."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ambulo import stats
from ambulo.core.study import Study
from ambulo.fog.data import PRE_FOG_S, WINDOW_S
from ambulo.fog.window_scores import Windows, class_scores, confusion

HORIZONS_S = np.arange(0, PRE_FOG_S + 0.1, 0.5)
MIN_WINDOWS_A_PERSON, MIN_WINDOWS, MIN_PEOPLE = 5, 20, 3
"""Of pre-freeze windows, for a person and for a horizon to be scored; and of people, for a test."""
ALPHA = 0.05
GROUPING_HORIZON_S, HIGH_F1 = 2.0, 0.75


def _counts(windows: Windows, horizon_s: float) -> np.ndarray:
    """Normal against pre-freeze. To call a window a freeze is a warning too."""
    kept = (windows.frozen == 0) & (windows.to_onset_s >= horizon_s)
    return confusion(windows.to_onset_s[kept] <= PRE_FOG_S, windows.predicted[kept] > 0, 2)


def _macro_f1(counts: np.ndarray) -> float:
    return float(class_scores(counts)["f1"].mean())


def _at(people: Mapping[str, Windows], horizon_s: float) -> dict[str, Any]:
    counts = {subject: _counts(windows, horizon_s) for subject, windows in people.items()}
    left = np.sum([own.sum(axis=1) for own in counts.values()], axis=0)
    counts = {subject: own for subject, own in counts.items() if own.sum(axis=1).min() >= MIN_WINDOWS_A_PERSON}
    if sum(own[1].sum() for own in counts.values()) < MIN_WINDOWS:
        counts = {}
    scores = {subject: _macro_f1(own) for subject, own in counts.items()}
    # Chance gives as many warnings, at random moments.
    chance = [_macro_f1(np.outer(own.sum(axis=1), own.sum(axis=0)) / own.sum()) for own in counts.values()]
    gain = stats.paired_difference(np.subtract(list(scores.values()), chance))
    return {
        "horizon_s": horizon_s,
        "true_lead_s": horizon_s - WINDOW_S / 2,
        "people": len(scores),
        "normal_windows": left[0],
        "pre_freeze_windows": left[1],
        "macro_f1": stats.mean(list(scores.values())),
        "interval": stats.bootstrap_interval(list(scores.values())),
        "chance": stats.mean(chance),
        "above_chance": bool(gain["ci_low"] > 0),
        "by_person": scores,
    }


def mixed_model(rows: Sequence[Mapping[str, Any]]) -> list[tuple[float, float]]:
    """For each row after the first, the change from it and its p, with a random intercept for each person."""
    from statsmodels.regression.mixed_linear_model import MixedLM

    level, person, score = zip(*((n, *item) for n, row in enumerate(rows) for item in row["by_person"].items()))
    design = np.column_stack([np.ones(len(level)), np.eye(len(rows))[list(level), 1:]])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # A variance at its bound of zero is a valid answer.
        try:
            fitted = MixedLM(np.array(score), design, np.array(person)).fit(method="powell")
        except (np.linalg.LinAlgError, ValueError):
            return [(np.nan, np.nan)] * (len(rows) - 1)
        return list(zip(fitted.fe_params[1:], fitted.pvalues[1 : len(rows)]))


def _performers(study: Study, scores: Mapping[str, float]) -> dict[str, Any]:
    """Numbers are compared by Mann-Whitney's test, and columns of two words by Fisher's."""
    from scipy.stats import fisher_exact, mannwhitneyu

    groups = [[subject for subject, f1 in scores.items() if (f1 >= HIGH_F1) == high] for high in (True, False)]
    rows: list[dict[str, Any]] = []
    for column in dict.fromkeys(name for subject in scores for name in study.participants.get(subject, {})):
        numbers = [stats.finite([study.number(subject, column) for subject in group]) for group in groups]
        words = [[word for subject in group if (word := study.fact(subject, column))] for group in groups]
        if min(map(len, numbers)) >= 2:
            high, low = (f"median {np.median(own):g}" for own in numbers)
            rows.append({"column": column, "high": high, "low": low, "p": mannwhitneyu(*numbers).pvalue})
        elif min(map(len, words)) >= 2 and len(kinds := sorted({*words[0], *words[1]})) == 2:
            high, low = (f"{own.count(kinds[0])} of {len(own)} {kinds[0]}" for own in words)
            p = fisher_exact([[own.count(kind) for kind in kinds] for own in words]).pvalue
            rows.append({"column": column, "high": high, "low": low, "p": p})
    adjusted = stats.holm([row["p"] for row in rows])
    return {
        "high": len(groups[0]),
        "low": len(groups[1]),
        "columns": [r | {"p_holm": p} for r, p in zip(rows, adjusted)],
    }


def horizon_curve(study: Study, people: Mapping[str, Windows]) -> dict[str, Any]:
    """The paper's reliable horizon is the last before a significant fall. Here it must also beat chance."""
    rows = [_at(people, float(horizon_s)) for horizon_s in HORIZONS_S]
    tested, reliable_s, above_chance_s = [row for row in rows if row["people"] >= MIN_PEOPLE], None, None
    if len(tested) > 1:
        changes, p_values = zip(*mixed_model(tested))
        for row, change, p in zip(tested[1:], changes, stats.holm(p_values)):
            row |= {"change": change, "p_holm": p}
        for row in tested:
            if row.get("change", 0) < 0 and row["p_holm"] <= ALPHA:
                break
            reliable_s = row["horizon_s"]
    for row in tested:
        if not row["above_chance"]:
            break
        above_chance_s = row["horizon_s"]
    at_grouping = next(row for row in rows if row["horizon_s"] == GROUPING_HORIZON_S)
    return {
        "horizons": rows,
        "no_fall_until_s": reliable_s,
        "above_chance_until_s": above_chance_s,
        "reliable_horizon_s": None if reliable_s is None or above_chance_s is None else min(reliable_s, above_chance_s),
        "performers": _performers(study, at_grouping["by_person"]),
    }
