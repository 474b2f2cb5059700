"""Scores another tool's estimates against measured force, as `evaluate` scores our own."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from ambulo.core.errors import InputError
from ambulo.core.intervals import covered, stretches
from ambulo.core.recording import GRAVITY_M_S2
from ambulo.core.study import ReadOptions
from ambulo.force.data import PLAUSIBLE_PEAK_BW, Walk, load_walks, with_tasks
from ambulo.force.evaluation import judge_all
from ambulo.force.evaluation_report import evaluation_page, headline
from ambulo.force.protocols import strata
from ambulo.force.scores import position_scores
from ambulo.force.steps import RATE_HZ
from ambulo.io.file_errors import naming_file
from ambulo.io.predictions import TableLike, Wanted, read_predictions
from ambulo.io.studies import StudyLike
from ambulo.workflow import submission
from ambulo.workflow.coverage import Covered
from ambulo.workflow.outcome import Outcome
from ambulo.workflow.scoring import Scoring
from ambulo.workflow.splits import rows_of

IN_BW, IN_N = ("vgrf_l_bw", "vgrf_r_bw"), ("vgrf_l_n", "vgrf_r_n")
WANTED = Wanted(("time_s", *IN_BW, *IN_N), (), f"recording, time_s, and {' and '.join(IN_BW)} or {' and '.join(IN_N)}")
LONGEST_GAP_STEPS = 2.5
"""In the tool's usual steps. A line is drawn across one missing sample, and across no more."""
SKIPPED_ERROR_BW = 1.0
"""An estimate of 0 would be exact for a tool that was run on just the stances that the plates found."""
SILENCE = "Measured force that has no estimate is scored as wrong by a body weight, so that skipping never pays."


def score(
    predictions: TableLike,
    path: StudyLike,
    out: Path | str | None = None,
    *,
    tasks: str | Sequence[str] | None = None,
    group: str | None = None,
    options: ReadOptions | None = None,
) -> Outcome:
    """Score any tool's vertical force, with the measures, the tests and the baseline of `evaluate`.

    Parameters
    ----------
    predictions : path, or a pandas or Polars frame
        At any rate: `recording`, `time_s`, and `vgrf_l_bw` and `vgrf_r_bw` in body weights, or `vgrf_l_n` and
        `vgrf_r_n` in newtons. A column `method` tells several tools apart.
    path : path or Study
        Recordings with measured force, and each person's mass. All measured walking is scored, estimated or not.
    out : path, optional
        The folder for `report.html`, `metrics.json` and `coverage.csv`.
    tasks : str or list of str, optional
        By default all that have measured force in walking.
    group : {"pd", "control"}, optional
        Score this group of the study alone.
    options : ReadOptions, optional
        What the files do not say themselves, such as units.

    Returns
    -------
    Outcome
        `metrics` as from `evaluate`, with the `coverage` of the predictions.

    Raises
    ------
    InputError
        If rows come twice, name unknown recordings, are not in seconds on the recordings' clocks, or hold forces that
        cannot be in their column's unit.
    """
    run = Scoring("force", [predictions], path, out, options)
    study, table = with_tasks(run.study, tasks, group), read_predictions(predictions, WANTED)
    with naming_file(run.source):
        submission.require_filled(table, "time_s")
        if not {*IN_BW, *IN_N} & set(table.columns):
            raise InputError(f"it needs the columns {WANTED.needs}.")
    methods = run.by_method(table, ["time_s"])
    with naming_file(run.source):
        for rows in methods.values():
            _check_units(rows)
    walks = load_walks(study, (), run.ledger)
    run.check_loaded(methods)
    if tasks:
        run.notes.append(f"Of this study, just the tasks {', '.join(sorted({e.task for e in study.entries}))} count.")

    estimates = {}
    for name, rows in methods.items():
        named = submission.by_recording(rows.sort("time_s"))
        given = [_estimate(named.get(walk.recording, rows.clear()), walk) for walk in walks]
        run.covered += _covered(name, walks, given)
        wrong = (np.nan_to_num(walk.force_bw + SKIPPED_ERROR_BW) for walk in walks)
        estimates[name] = [np.where(np.isnan(own), other, own) for own, other in zip(given, wrong)]
    people = [walk.person for walk in walks]
    splits = rows_of(people, run.baseline_splits(methods, strata(study, people)))
    result = judge_all(run.describe(), study, walks, estimates)._replace(
        group=group and group.casefold(), position=position_scores(walks, splits) if splits else None
    )
    return run.finish(result.metrics(), lambda _: evaluation_page(result), lambda _: headline(result), SILENCE)


def _check_units(rows: pl.DataFrame) -> None:
    for name in (name for name in (*IN_BW, *IN_N) if name in rows.columns and rows[name].is_not_null().any()):
        low, high = np.percentile(rows[name].drop_nulls().to_numpy(), [1, 99])
        if -low > max(2 * high, PLAUSIBLE_PEAK_BW[0]):
            raise InputError(f"{name} reaches {low:.3g}, but vertical force counts upward. Change its sign.")
        if name in IN_BW and high > PLAUSIBLE_PEAK_BW[1]:
            raise InputError(
                f"{name} reaches {high:.4g}, which is too much for body weights. If it is in newtons, end its name in "
                "_n. If it is a percentage, divide it by 100."
            )
        if name in IN_N and 0 < high < PLAUSIBLE_PEAK_BW[1] * GRAVITY_M_S2:
            raise InputError(
                f"{name} reaches only {high:.3g}, which is too little for newtons. If it is in body weights, end its "
                "name in _bw."
            )


def _estimate(rows: pl.DataFrame, walk: Walk) -> np.ndarray:
    """In body weights at the walk's times, shape (samples, 2). NaN where the rows leave it out."""
    force_bw = np.full(walk.force_bw.shape, np.nan, np.float32)
    for foot, (in_bw, in_n) in enumerate(zip(IN_BW, IN_N)):
        scales = {in_bw: 1.0, in_n: walk.mass_kg * GRAVITY_M_S2}
        given = [pl.col(name) / scale for name, scale in scales.items() if name in rows.columns]
        if given and (known := rows.select("time_s", pl.coalesce(given)).drop_nulls()).height > 1:
            time_s, values = known.to_numpy().T
            step_s = float(np.median(np.diff(rows["time_s"])))
            unbroken = stretches(time_s, LONGEST_GAP_STEPS * step_s)
            reached = covered(walk.time_s, time_s[unbroken - [0, 1]] + np.array([-step_s, step_s]))
            force_bw[reached, foot] = np.interp(walk.time_s[reached], time_s, values)
    return force_bw


def _covered(method: str, walks: Sequence[Walk], given: Sequence[np.ndarray]) -> list[Covered]:
    """Each foot's measured samples count."""
    counts: dict[tuple[str, str], np.ndarray] = {}
    for walk, force_bw in zip(walks, given):
        measured = np.isfinite(walk.force_bw)
        own = counts.setdefault((walk.subject, walk.recording), np.zeros(3))
        own += walk.measured.sum(), measured.sum(), np.isnan(force_bw[measured]).sum()
    return [Covered(method, *key, rows / RATE_HZ, lacking / cells) for key, (rows, cells, lacking) in counts.items()]
