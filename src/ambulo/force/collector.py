"""Finds the steps of one recording in its estimated force, block by block."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from ambulo.activity.record import Activity
from ambulo.core.errors import UnusableError
from ambulo.core.intervals import count_in, covered, total_duration
from ambulo.core.recording import Recording, sensor_of
from ambulo.force.endpoints import ASYMMETRIES, VARIABILITIES
from ambulo.force.estimator import Estimator, Piece
from ambulo.force.found_steps import Steps
from ambulo.force.marks import REASONS, Mark, in_words
from ambulo.force.steps import CURVE_POINTS, FEET, LEFT, MEASURES, RATE_HZ, find_steps, stance_curves

LONGEST_STEP_S = 2.0
NOT_WORN = "a sensor that the model reads was not worn"


class _Curves(NamedTuple):
    """As `Steps.curves`, for the steps of one piece that start at `contact_s`."""

    contact_s: np.ndarray
    sums: np.ndarray


class ForceCollector:
    """The force job's `Collector`. `channels` are those that the model reads."""

    def __init__(self, estimator: Estimator, channels: Sequence[str]) -> None:
        self._estimator, self._channels, self._curves = estimator, channels, list[_Curves]()
        self._columns = {name: [np.empty(0)] for name in ("foot", "mark", "contact_s", *MEASURES)}

    def add(self, block: Recording) -> None:
        """Take the next block."""
        self._take(self._estimator.push(block))

    def result(self, activity: Activity) -> Steps:
        """After the last block. A step counts only while all the model's sensors are worn."""
        self._take(self._estimator.finish())
        off_s = activity.off_body_s(self._channels)
        worn = ~covered(np.concatenate(self._columns["contact_s"]), off_s)
        steps = {name: np.concatenate(parts)[worn] for name, parts in self._columns.items()}
        if len(off_s) and not worn.any():
            raise UnusableError(NOT_WORN)
        curves = np.zeros((len(FEET), 3, CURVE_POINTS))
        curves += sum(own.sums for own in self._curves if not covered(own.contact_s, off_s).any())
        not_worn = f"{total_duration(off_s):.0f} s not measured: {NOT_WORN}" if len(off_s) else ""
        in_text = {
            "foot": pl.Series(["left", "right"]).gather(steps["foot"].astype(int)),
            "marked": in_words(steps["mark"].astype(int)),
        }
        toe_off_s = steps["contact_s"] + steps["stance_s"]
        table = pl.DataFrame({**steps, **in_text, "toe_off_s": toe_off_s, **_asymmetries(steps), **_deviations(steps)})
        estimator, sites = self._estimator, " and ".join(dict.fromkeys(map(sensor_of, self._channels)))
        notes = "; ".join(filter(None, [estimator.notes, not_worn]))
        return Steps(table, curves, notes, estimator.model.name, sites, estimator.mass_kg)

    def _take(self, pieces: Iterable[Piece]) -> None:
        for piece in pieces:
            in_core = pl.col("first_row").is_between(piece.core.start, piece.core.stop, closed="left")
            table = find_steps(piece.force_bw).filter(in_core)
            steps = {column.name: column.to_numpy() for column in table}
            # The stride is judged too, since it is one of the step's measures.
            judged_rows = np.fmax(steps["stance_s"], steps["stride_s"]) * RATE_HZ
            spans = np.column_stack([steps["first_row"], steps["first_row"] + judged_rows]).astype(int)
            steps["mark"] = np.max([mark * (count_in(piece.marks == mark, spans) > 0) for mark in REASONS], axis=0)
            steps["contact_s"] = piece.time_s[0] + steps["contact_row"] / RATE_HZ
            for name, parts in self._columns.items():
                parts.append(steps[name])
            curves = stance_curves(piece.force_bw, table)
            sums = [[(curves[_trusted(steps, foot)] ** power).sum(axis=0) for power in range(3)] for foot in FEET]
            if len(trusted_s := steps["contact_s"][steps["mark"] == Mark.NONE]):
                self._curves.append(_Curves(trusted_s, np.array(sums, float)))


def _trusted(steps: Mapping[str, np.ndarray], foot: int) -> np.ndarray:
    return (steps["foot"] == foot) & (steps["mark"] == Mark.NONE)


def _asymmetries(steps: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Between each step and the next, where that is the other foot's and neither is marked."""
    following = {name: np.append(values, np.full(1, np.nan))[1:] for name, values in steps.items()}
    paired = (following["foot"] == 1 - steps["foot"]) & (following["mark"] + steps["mark"] == Mark.NONE)
    paired &= following["contact_s"] - steps["contact_s"] < LONGEST_STEP_S
    sign = np.where(paired, np.where(steps["foot"] == LEFT, 1, -1), np.nan)
    return {
        f"{name}_asymmetry_pct": sign * 200 * (steps[column] - following[column]) / (steps[column] + following[column])
        for name, column in ASYMMETRIES.items()
    }


def _deviations(steps: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Each unmarked step's relative distance from its foot's mean, and its share of that foot's degrees of freedom."""
    columns = dict[str, np.ndarray]()
    for name, column in VARIABILITIES.items():
        deviation, freedom = np.full((2, len(steps[column])), np.nan)
        for foot in FEET:
            own = _trusted(steps, foot) & np.isfinite(steps[column])
            if own.sum() > 1:
                deviation[own], freedom[own] = steps[column][own] / steps[column][own].mean() - 1, 1 - 1 / own.sum()
        columns |= {f"{name}_deviation": deviation, f"{name}_freedom": freedom}
    return columns
