"""What each value of `--false-cues-per-h` gave the people of an evaluation, who had no part in any threshold."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from ambulo.core.person import Person
from ambulo.core.tables import Column, Schema
from ambulo.fog.cue import Cap, policy_of
from ambulo.fog.detector import Decisions
from ambulo.fog.operating_point_curve import LIMITS_PER_H
from ambulo.fog.operating_point_scores import FIGURES, CueFigures, as_columns, cue_figures
from ambulo.fog.parameters import Parameters
from ambulo.fog.ticks import Tested, Ticks, other_cues_on_labels

_MEANINGS = {
    "episodes_cued": ("", "The share of freezes that a cue touched"),
    "delay_s": ("s", "The mean time from a cued freeze's onset until the cue was on, or 0 if it already was"),
    "false_cues_per_h": ("1/h", "Cues that touched neither a freeze nor the 5 s before one, per hour of normal time"),
    "normal_time_cued": ("", "The share of normal time that was cued"),
}
_PARTS = {
    "": "over everyone's time",
    "_p10": "the 10th percentile between people",
    "_median": "the median between people",
    "_p90": "the 90th percentile between people",
}
OPERATING_POINTS = Schema(
    "operating_points",
    "a value of --false-cues-per-h, for one method",
    (
        Column("method", str, "", "The method or the model, and the cohort if there are several."),
        Column("false_cues_per_h_asked", float, "1/h", "The value. Empty for the model's own thresholds."),
        Column("people", int, "", "How many were tested."),
        *(
            Column(name + ending, float, _MEANINGS[name][0], f"{_MEANINGS[name][1]}: {part}.")
            for name in FIGURES
            for ending, part in _PARTS.items()
        ),
    ),
)


class TestedPoint(CueFigures):
    """What one value of `--false-cues-per-h` gave. It is None for the model's own thresholds."""

    false_cues_per_h_asked: float | None
    people: int


class CuesByLimit:
    """Replays a recording's probabilities through the thresholds that each of `LIMITS_PER_H` chooses."""

    def __init__(self, parameters: Parameters) -> None:
        self._policies = [policy_of(parameters, limit) for limit in LIMITS_PER_H]
        self._max_cue_s = parameters.get("max_cue_s")

    def of(self, made: Decisions) -> np.ndarray:
        """What `Detector` would have cued with each, shape (decisions, limits)."""
        stretches, cues = np.split(made.p_fog, np.flatnonzero(made.fresh)[1:]), {}
        for policy in set(self._policies):
            cap, granted = Cap(self._max_cue_s), []
            for p_fog in stretches:
                asked = policy.cues(p_fog)
                granted.append(cap.grant(asked))
                if asked[-1:].any():
                    cap.interrupt()
            cues[policy] = np.concatenate(granted)
        return np.column_stack([cues[policy] for policy in self._policies])


def tested_points(tested: Tested, people: Mapping[Person, Ticks]) -> list[TestedPoint]:
    """The model's own thresholds, and then each of `LIMITS_PER_H`. `people` are the ticks of `tested`."""
    cues = other_cues_on_labels(tested)

    def point(limit: float | None, each: Sequence[Ticks]) -> TestedPoint:
        return {"false_cues_per_h_asked": limit, "people": len(each), **cue_figures(each)}

    return [point(None, list(people.values()))] + [
        point(limit, [replace(ticks, cue=cues[person][:, column]) for person, ticks in people.items()])
        for column, limit in enumerate(LIMITS_PER_H)
        if tested[0][1].cue_by_limit.shape[1]  # Another tool has no such option.
    ]


def points_table(methods: Mapping[str, Sequence[TestedPoint]]) -> pl.DataFrame:
    """The table of `OPERATING_POINTS`."""
    rows = ({"method": name, **point, **as_columns(point)} for name, points in methods.items() for point in points)
    return OPERATING_POINTS.from_rows(rows)
