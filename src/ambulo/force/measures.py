"""What an evaluation gives beside its scores: errors of step measures, curves, and checks of the measured force."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypedDict

import numpy as np
import polars as pl

from ambulo import stats
from ambulo.core.intervals import runs
from ambulo.force.data import Walk
from ambulo.force.steps import MEASURES, RATE_HZ, RIGHT, find_steps, onsets

SAME_CONTACT = 0.2 * RATE_HZ
"""In samples. An estimated contact that lies nearer to a measured one is taken for it."""
CYCLE_PCT = np.linspace(-50, 100, 76)
USUAL_STRIDE = 110
"""In samples, for a walk too short to show its own."""
EXAMPLE_SAMPLES = 600


class StepError(TypedDict):
    """For one of `steps.MEASURES`, in its unit: the `measured` mean, and the estimate's mean and absolute error."""

    measure: str
    contacts_found: str
    measured: float
    bias: float
    mae: float


class Curve(TypedDict):
    """Force in % of body weight at each of `CYCLE_PCT`; NaN where fewer than half of the cycles were measured."""

    mean: np.ndarray
    sd: np.ndarray


class Example(TypedDict):
    """Some seconds of one walk. The forces are in body weights, of shape (2, samples)."""

    recording: str
    time_s: np.ndarray
    measured: np.ndarray
    estimated: np.ndarray


class ReferenceCheck(TypedDict):
    """A person's walkway calibration, and how far their mean total force is from their weight."""

    subject: str
    calibration_cv: float
    total_force_error_pct: float


def steps_by_walk(forces_bw: Sequence[np.ndarray]) -> pl.DataFrame:
    """The steps of `find_steps` in one table, with the number of their `walk`.

    Parameters
    ----------
    forces_bw : sequence of ndarray, shape (samples, 2)
    """
    found = [find_steps(force_bw) for force_bw in forces_bw]
    return pl.concat(found).with_columns(walk=np.repeat(np.arange(len(found)), [own.height for own in found]))


def step_errors(walks: Sequence[Walk], estimated: pl.DataFrame) -> list[StepError]:
    """How far the measures of steps.csv are off, over whole measured contacts. Each person counts once.

    Parameters
    ----------
    estimated : DataFrame
        The `steps_by_walk` of the estimates.
    """
    measured = steps_by_walk([walk.force_bw for walk in walks])
    measured = measured.with_columns(earliest=pl.col("contact_row") - SAME_CONTACT)
    estimated = estimated.with_columns(earliest="contact_row")
    pairs = measured.join_asof(
        estimated, on="earliest", by=["walk", "foot"], strategy="forward", suffix="_estimated", check_sortedness=False
    ).filter((pl.col("contact_row_estimated") - pl.col("contact_row")).abs() < SAME_CONTACT)
    subjects = pl.Series([walk.subject for walk in walks]).gather(pairs["walk"])
    people, found = pairs.with_columns(subject=subjects).partition_by("subject"), list[StepError]()
    for name in MEASURES if people else ():
        errors = [(own[f"{name}_estimated"] - own[name]).to_numpy() for own in people]
        mean = stats.mean([stats.mean(own[name].to_numpy()) for own in people])
        bias, mae = stats.mean([stats.mean(own) for own in errors]), stats.mean([stats.mean(abs(e)) for e in errors])
        counts = f"{pairs.height} of {measured.height}"
        found.append(StepError(measure=name, contacts_found=counts, measured=mean, bias=bias, mae=mae))
    return found


def cycle_curves(walks: Sequence[Walk], estimates: Sequence[np.ndarray], estimated: pl.DataFrame) -> dict[str, Curve]:
    """Each foot's measured and estimated force around measured right heel strikes. Empty if there are none.

    Parameters
    ----------
    estimates : sequence of ndarray, shape (samples, 2)
        One for each walk, in body weights.
    estimated : DataFrame
        Their `steps_by_walk`, which give the length of each walk's cycle.
    """
    cycles, strides_s = [], dict(estimated.drop_nans("stride_s").group_by("walk").agg("stride_s").iter_rows())
    for number, (walk, estimate) in enumerate(zip(walks, estimates)):
        stride = np.median(np.multiply(strides_s[number], RATE_HZ)) if number in strides_s else USUAL_STRIDE
        places = onsets(walk.force_bw[:, RIGHT])[:, None] + 0.5 + CYCLE_PCT / 100 * stride
        both = np.column_stack([walk.force_bw, np.where(np.isnan(walk.force_bw), np.nan, estimate)])
        cycles.append(np.stack([np.interp(places, np.arange(len(both)), c, np.nan, np.nan) for c in both.T], -1))
    values = np.ma.masked_invalid(100 * np.concatenate(cycles))
    if not len(values):
        return {}
    thin = values.count(axis=0) < len(values) / 2
    means, sds = (np.where(thin, np.nan, part.filled(np.nan)).T for part in (values.mean(axis=0), values.std(axis=0)))
    names = ("left measured", "right measured", "left estimated", "right estimated")
    return {name: Curve(mean=mean, sd=sd) for name, mean, sd in zip(names, means, sds)}


def typical_walk(walks: Sequence[Walk], estimates: Sequence[np.ndarray]) -> Example:
    """The walk with the median error, around its first measured force.

    Parameters
    ----------
    estimates : sequence of ndarray, shape (samples, 2)
        One for each walk, in body weights.
    """
    errors = [np.nanmean(abs(estimate - walk.force_bw)) for walk, estimate in zip(walks, estimates)]
    typical = int(np.argsort(errors)[len(errors) // 2])
    walk = walks[typical]
    first = int(np.clip(walk.measured.argmax() - EXAMPLE_SAMPLES // 2, 0, max(len(walk.time_s) - EXAMPLE_SAMPLES, 0)))
    rows = slice(first, first + EXAMPLE_SAMPLES)
    measured, estimated = (force_bw[rows].T.astype(float).round(3) for force_bw in (walk.force_bw, estimates[typical]))
    return Example(recording=walk.recording, time_s=walk.time_s[rows].round(3), measured=measured, estimated=estimated)


def reference_checks(walks: Sequence[Walk]) -> list[ReferenceCheck]:
    """Per person, whether the measured force can be right: over whole strides it must average one body weight."""
    totals, spreads = defaultdict[str, list[float]](list), {}
    for walk in walks:
        spreads[walk.subject], total_bw = walk.calibration_cv, walk.force_bw.sum(axis=1)
        for start, end in runs(np.isfinite(total_bw)):
            if len(contacts := start + np.unique(onsets(walk.force_bw[start:end]))) > 2:
                totals[walk.subject] += total_bw[contacts[0] : contacts[-1]].tolist()
    return [
        {"subject": subject, "calibration_cv": cv, "total_force_error_pct": 100 * (stats.mean(totals[subject]) - 1)}
        for subject, cv in sorted(spreads.items())
    ]
