"""The force part of `analyze`: steps, their summaries and mean curves."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from ambulo import stats
from ambulo.core.intervals import count_in
from ambulo.core.recording import Recording
from ambulo.core.study import Entry, Study
from ambulo.force import analysis_report
from ambulo.force.estimator import Estimator, Piece, usable
from ambulo.force.marks import REASONS, in_words
from ambulo.force.steps import CURVE_POINTS, MEASURES, RATE_HZ, find_steps, stance_curves
from ambulo.models.model import Model
from ambulo.models.roster import Roster
from ambulo.report.page import Section
from ambulo.run.runner import Result
from ambulo.workflow.comparison import compare as compare_levels
from ambulo.workflow.job import Findings, Row, by_occasion, measured, reason_among, training_caution

COLUMNS = ("foot", "mark", "contact_s", *MEASURES)
COMPARED = {
    name: analysis_report.SUMMARY[name][0] for name in analysis_report.SUMMARY if name not in ("steps", "steps_marked")
}
MIN_STRIDES = 4
"""For a coefficient of variation."""
LONGEST_STEP_S = 2.0


def _column(steps: np.ndarray, name: str) -> np.ndarray:
    return steps[:, COLUMNS.index(name)]


def _asymmetry_pct(left: np.ndarray | float, right: np.ndarray | float) -> np.ndarray | float:
    return 200 * (left - right) / (left + right)


def _cv_pct(recordings: Sequence[np.ndarray], name: str) -> float:
    """Around the mean of each foot in each recording, so that neither asymmetry nor another pace counts."""
    groups = [stats.finite(_column(own[own[:, 0] == foot], name)) for own in recordings for foot in (0, 1)]
    groups = [values / values.mean() for values in groups if len(values) > 1]
    if sum(map(len, groups)) < MIN_STRIDES:
        return np.nan
    return 100 * np.sqrt(sum(((g - 1) ** 2).sum() for g in groups) / sum(len(g) - 1 for g in groups))


def summarise(results: Sequence[Result]) -> Row:
    recordings = [result["steps"][_column(result["steps"], "mark") == 0] for result in results]
    kept = np.concatenate([np.empty((0, len(COLUMNS))), *recordings])
    total = sum(len(result["steps"]) for result in results)
    row: Row = {"steps": len(kept), "steps_marked": total - len(kept)}
    row |= {name: stats.mean(_column(kept, name)) for name in MEASURES}
    for name, measure in (("stance", "stance_s"), ("impulse", "impulse_bw_s")):
        left, right = (stats.mean(_column(kept[kept[:, 0] == foot], measure)) for foot in (0, 1))
        row[f"{name}_asymmetry_pct"] = _asymmetry_pct(left, right)
    row |= {"stride_cv_pct": _cv_pct(recordings, "stride_s"), "first_peak_cv_pct": _cv_pct(recordings, "first_peak_bw")}
    return row if results else dict.fromkeys(row)


def _step_table(entry: Entry, result: Result) -> pl.DataFrame:
    steps, summary = result["steps"], summarise([result])
    foot, mark, contact_s = steps[:, :3].T
    following = np.r_[steps[1:], np.full((min(len(steps), 1), len(COLUMNS)), np.nan)]
    paired = (
        (following[:, 0] == 1 - foot) & (following[:, 1] + mark == 0) & (following[:, 2] - contact_s < LONGEST_STEP_S)
    )
    sign = np.where(paired, 1 - 2 * foot, np.nan)
    return pl.DataFrame(
        {
            **{name: pl.Series([value] * len(steps), dtype=pl.String) for name, value in entry.identity.items()},
            "foot": pl.Series(["left", "right"]).gather(foot.astype(int)),
            "contact_s": contact_s,
            "toe_off_s": contact_s + _column(steps, "stance_s"),
            **{name: _column(steps, name) for name in MEASURES},
            **{
                f"{name}_asymmetry_pct": sign * _asymmetry_pct(_column(steps, measure), _column(following, measure))
                for name, measure in (("stance", "stance_s"), ("impulse", "impulse_bw_s"))
            },
            **{name: np.full(len(steps), summary[name]) for name in ("stride_cv_pct", "first_peak_cv_pct")},
            "marked": in_words(mark.astype(int)),
        }
    ).with_columns(pl.col(pl.Float64).fill_nan(None).round(3))


@dataclass(frozen=True)
class ForceJob:
    model: Model
    name = "force"

    def __post_init__(self) -> None:
        usable(self.model)

    def collector(self, entry: Entry) -> "ForceCollector":
        return ForceCollector(Estimator(self.model, entry))

    def conclude(self, study: Study, results: Sequence[Result], roster: Roster, compare: str | None) -> Findings:
        def row(group: Sequence[Result]) -> Row:
            notes = dict.fromkeys([reason_among(group), *(result.get("notes") for result in group)])
            note = "; ".join(filter(None, notes)) or None
            return {"force_model": self.model.name, **summarise(measured(group)), "force_note": note}

        groups = by_occasion(study, results)
        per_occasion = {occasion: row(group) for occasion, group in groups.items()}
        curves = {occasion: sum(r["curves"] for r in measured(group)) for occasion, group in groups.items()}
        caution = training_caution(study, roster, self.model.training)
        sections, comparisons = [analysis_report.section(self.model, per_occasion, curves, caution)], list[Row]()
        if compare:
            comparisons, blocks = compare_levels(study, results, compare, summarise, COMPARED)
            sections.append(Section(f"Force by {compare}", blocks))
        steps = pl.concat(_step_table(entry, r) for entry, r in zip(study.entries, results) if "reason" not in r)
        headline = f"force: {steps.height} steps, {steps['marked'].count()} of them marked, by {self.model.name}"
        return Findings([row([r]) for r in results], per_occasion, sections, headline, {"steps": steps}, comparisons)


class ForceCollector:
    def __init__(self, estimator: Estimator) -> None:
        self._estimator, self._steps = estimator, [np.empty((0, len(COLUMNS)))]
        self._curves = np.zeros((2, 3, CURVE_POINTS))

    def add(self, block: Recording) -> None:
        self._take(self._estimator.push(block))

    def result(self) -> Result:
        """`curves` has, for each foot, the count, sum and sum of squares of its unmarked stance curves."""
        self._take(self._estimator.finish())
        return {"steps": np.concatenate(self._steps), "curves": self._curves, "notes": self._estimator.notes}

    def _take(self, pieces: Iterable[Piece]) -> None:
        for piece in pieces:
            in_core = pl.col("first_row").is_between(piece.core.start, piece.core.stop, closed="left")
            steps = find_steps(piece.force_bw).filter(in_core)
            foot, first_row, contact_row = (steps[name].to_numpy() for name in ("foot", "first_row", "contact_row"))
            # The stride is judged too, since it is one of the step's measures.
            judged_s = np.fmax(steps["stance_s"].to_numpy(), steps["stride_s"].to_numpy())
            spans = np.column_stack([first_row, first_row + judged_s * RATE_HZ]).astype(int)
            mark = np.max([reason * (count_in(piece.marks == reason, spans) > 0) for reason in REASONS], axis=0)
            contact_s = piece.time_s[0] + contact_row / RATE_HZ
            self._steps.append(np.column_stack([foot, mark, contact_s, steps.select(MEASURES).to_numpy()]))
            for side in (0, 1):
                curves = stance_curves(piece.force_bw, steps.filter((foot == side) & (mark == 0)))
                self._curves[side] += [(curves**power).sum(axis=0) for power in range(3)]
