"""Scores estimates against measured force: per foot and recording or segment, then per person, then over people."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ambulo import stats
from ambulo.core.intervals import runs
from ambulo.core.person import Person
from ambulo.force import steps
from ambulo.force.data import WINDOW, WINDOW_STEP, Walk
from ambulo.signal.resample import windows

NAMES = ("mae_pct_bw", "rrmse_pct", "r2")
SEGMENT_NAMES = tuple(f"segment_{name}" for name in NAMES)
LEAST_SD_BW = 0.02
"""A foot that hardly changes its load, as in swing, has no R² or rRMSE."""
CYCLE_PCT = np.linspace(-50, 100, 76)
USUAL_STRIDE = 110


def errors(estimate: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """NAMES along the last axis. rRMSE is relative to the range of the measured force."""
    squared = ((estimate - truth) ** 2).mean(axis=-1)
    spread = np.where(truth.std(axis=-1) >= LEAST_SD_BW, 1, np.nan)
    relative = 100 * np.sqrt(squared) / (np.ptp(truth, axis=-1) * spread)
    return np.stack(
        [100 * abs(estimate - truth).mean(axis=-1), relative, 1 - squared / (truth.var(axis=-1) * spread)], -1
    )


def _segment_errors(estimate: np.ndarray, truth: np.ndarray) -> Iterator[np.ndarray]:
    for start, end in runs(np.isfinite(truth)):
        yield from errors(*(windows(values[start:end], WINDOW, WINDOW_STEP) for values in (estimate, truth)))


def by_person(walks: Sequence[Walk], estimates: Sequence[np.ndarray]) -> list[dict[str, Any]]:
    recordings: dict[tuple[Person, int], list[np.ndarray]] = defaultdict(list)
    for walk, estimate in zip(walks, estimates):
        recordings[walk.person, walk.source] += [np.stack([estimate, walk.force_bw]), np.full((2, 1, 2), np.nan)]
    scores: dict[Person, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for (person, _), parts in recordings.items():
        own = scores[person]
        for foot, (estimate, truth) in zip("lr", np.concatenate(parts, axis=1, dtype=float).transpose(2, 0, 1)):
            if (known := np.isfinite(truth)).any():
                whole = errors(estimate[known], truth[known])
                own[f"mae_{foot}_pct_bw"].append(whole[0])
                for names, row in [(NAMES, whole), *((SEGMENT_NAMES, row) for row in _segment_errors(estimate, truth))]:
                    for name, value in zip(names, row):
                        own[name].append(value)
    names = (*NAMES, *SEGMENT_NAMES, "mae_l_pct_bw", "mae_r_pct_bw")
    return [{"subject": p.subject} | {n: stats.mean(own[n]) for n in names} for p, own in sorted(scores.items())]


def mean_scores(rows: Sequence[Mapping[str, Any]]) -> dict[str, float]:
    return {name: stats.mean([row[name] for row in rows]) for name in rows[0] if name not in ("subject", "group")}


def summary(people: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {"n": len(people), **mean_scores(people)}
    for name in (*NAMES, *SEGMENT_NAMES):
        values = stats.finite([person[name] for person in people])
        found[f"{name}_sd"] = stats.sd(values)
        found[f"{name}_quartiles"] = np.percentile(values, [25, 50, 75]).tolist() if len(values) else [np.nan] * 3
        t = stats.paired_difference(values)
        found[f"{name}_interval"] = [t["ci_low"], t["ci_high"]]
    return found


def position_only(training: Sequence[Walk], tested: Sequence[Walk]) -> list[np.ndarray]:
    """What a model that sees no signal gets from the time since the file began: the others' mean force then."""

    def places(walk: Walk) -> np.ndarray:
        return np.rint((walk.time_s - walk.start_s).clip(0, 600) * steps.RATE_HZ).astype(int)

    at, force_bw = np.concatenate(list(map(places, training))), np.concatenate([walk.force_bw for walk in training])
    curves = []
    for foot in force_bw.T:
        known = np.isfinite(foot)
        seen, index = np.unique(at[known], return_inverse=True)
        curves.append((seen, np.bincount(index, foot[known]) / np.bincount(index)))
    return [np.column_stack([np.interp(places(walk), *curve) for curve in curves]) for walk in tested]


def step_errors(walks: Sequence[Walk], estimates: Sequence[np.ndarray]) -> list[dict[str, Any]]:
    """How far the measures of steps.csv are off, over whole measured contacts. Each person counts once."""
    pairs, contacts = defaultdict[str, list[Any]](list), 0
    for walk, estimate in zip(walks, estimates):
        if (measured := steps.find_steps(walk.force_bw)).is_empty():
            continue
        contacts, own = contacts + measured.height, pairs[walk.subject]
        estimated = steps.find_steps(estimate).rows(named=True)
        for step in measured.rows(named=True):
            for found in estimated:
                if found["foot"] == step["foot"] and abs(found["contact_row"] - step["contact_row"]) < 20:
                    own.append([[step[n] for n in steps.MEASURES], [found[n] - step[n] for n in steps.MEASURES]])
                    break
    people = [np.array(own) for own in pairs.values() if own]
    return [
        {
            "measure": name,
            "contacts_found": f"{sum(map(len, people))} of {contacts}",
            "measured": stats.mean([stats.mean(own[:, 0, column]) for own in people]),
            "bias": stats.mean([stats.mean(own[:, 1, column]) for own in people]),
            "mae": stats.mean([stats.mean(abs(own[:, 1, column])) for own in people]),
        }
        for column, name in enumerate(steps.MEASURES if people else ())
    ]


def cycle_curves(walks: Sequence[Walk], estimates: Sequence[np.ndarray]) -> dict[str, Any]:
    """Mean and SD of both feet, in % of body weight, around measured right heel strikes, where force was measured."""
    cycles = []
    for walk, estimate in zip(walks, estimates):
        right = walk.force_bw[:, 1]
        strides = stats.finite(steps.find_steps(estimate)["stride_s"].to_numpy()) * steps.RATE_HZ
        onsets = np.flatnonzero((right[1:] > steps.CONTACT_BW) & (right[:-1] <= steps.CONTACT_BW))
        places = onsets[:, None] + 0.5 + CYCLE_PCT / 100 * (np.median(strides) if len(strides) else USUAL_STRIDE)
        both = np.column_stack([walk.force_bw, np.where(np.isnan(walk.force_bw), np.nan, estimate)])
        cycles.append(np.stack([np.interp(places, np.arange(len(both)), c, np.nan, np.nan) for c in both.T], -1))
    values = np.ma.masked_invalid(100 * np.concatenate(cycles))
    if not len(values):
        return {}
    thin = values.count(axis=0) < len(values) / 2
    mean, sd = (np.where(thin, np.nan, part.filled(np.nan)).T for part in (values.mean(axis=0), values.std(axis=0)))
    names = ("left measured", "right measured", "left estimated", "right estimated")
    return {name: {"mean": centre, "sd": spread} for name, centre, spread in zip(names, mean, sd)}


def reference_checks(walks: Sequence[Walk]) -> list[dict[str, Any]]:
    """Per person, whether the measured force can be right: over whole strides it must average one body weight."""
    totals, spreads = defaultdict[str, list[float]](list), {}
    for walk in walks:
        spreads[walk.subject], total = walk.calibration_cv, walk.force_bw.sum(axis=1)
        for start, end in runs(np.isfinite(total)):
            lifted = (walk.force_bw[start:end] <= steps.CONTACT_BW).T
            onsets = start + np.flatnonzero((lifted[:, :-1] & ~lifted[:, 1:]).any(axis=0))
            if len(onsets) > 2:
                totals[walk.subject] += total[onsets[0] : onsets[-1]].tolist()
    return [
        {"subject": subject, "calibration_cv": cv, "total_force_error_pct": 100 * (stats.mean(totals[subject]) - 1)}
        for subject, cv in sorted(spreads.items())
    ]
