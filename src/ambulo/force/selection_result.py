"""What `force sensors` found, and its form in the tables and in metrics.json."""

from typing import NamedTuple, TypedDict

import numpy as np

from ambulo import stats
from ambulo.core.tables import Column, Row, Schema
from ambulo.force.measures import Curve
from ambulo.force.scores import MAE, PER_SEGMENT, POSITION, SEGMENT_R2, WHOLE, Scores
from ambulo.force.significance import GroupTest
from ambulo.io.output import JsonObject, jsonable
from ambulo.workflow.experiment import Description

_SET = (
    Column("sensors", int, "", "How many sensors the set has."),
    Column("sites", str, "", "Their sites, joined by +."),
)
RANKING_MAE = Column("ranking_mae_pct_bw", float, "% BW", "The ranking network's MAE. It compares sets, and no more.")
_CHOOSING = Column("choosing_mae_pct_bw", float, "% BW", "The MAE on the people who chose the set, and so too low.")
SETS = Schema("sets", "a set of sensors, scored on the choosing people", (*_SET, RANKING_MAE, MAE, SEGMENT_R2))
WINNERS = Schema("winners", "the best set of a size, on the reporting people", (*_SET, _CHOOSING, *WHOLE, *PER_SEGMENT))


class ReportedSet(NamedTuple):
    """A set that was scored on the reporting people: a `winner`, the best of its size, or the worst sensor alone."""

    sites: tuple[str, ...]
    winner: bool
    cycle: dict[str, Curve]
    choosing_mae_pct_bw: float
    scores: Scores
    against_best: stats.PairedDifference

    @property
    def name(self) -> str:
        """As in the column `sites`."""
        return "+".join(self.sites)

    def row(self) -> Row:
        """Its row of `WINNERS`."""
        about: Row = {"sensors": len(self.sites), "sites": self.name, _CHOOSING.name: self.choosing_mae_pct_bw}
        return {**about, **self.scores.means()}

    def metrics(self) -> JsonObject:
        """The fields under their names, with `scores` spelt out."""
        about = {"sensors": len(self.sites), "sites": self.name, "winner": self.winner, "cycle": self.cycle}
        scores = {_CHOOSING.name: self.choosing_mae_pct_bw, **self.scores.summary()}
        return jsonable(about | scores | {"against_best": self.against_best, "people": self.scores.people.to_dicts()})


class Distribution(TypedDict):
    """Groups of scores behind one of the paper's figures. Just the exhaustive search tests them."""

    scores: dict[str, np.ndarray]
    tests: GroupTest | None


class SelectionResult(NamedTuple):
    """Of one search.

    Attributes
    ----------
    smallest : ReportedSet
        The smallest set that, on the choosing people, is surely within `margin_pct_bw` of the `best`.
    screened_out : list of str
        The sites that were too poor alone to enter the exhaustive search.
    affected_side : dict
        How many people have more leg signs on each side.
    single_sensors, by_size, winners_r2 : Distribution
        As in the paper's Figures 2, 3 and 5.
    ranked_alone : dict
        Each site's MAE alone by the ranking network, in % of body weight, from the best.
    """

    description: Description
    search: str
    method: str
    margin_pct_bw: float
    best: ReportedSet
    smallest: ReportedSet
    choosing_people: list[str]
    reporting_people: list[str]
    sets_scored: int
    screened_out: list[str]
    winners: list[ReportedSet]
    position: Scores
    affected_side: dict[str, int]
    single_sensors: Distribution
    by_size: Distribution
    winners_r2: Distribution
    ranked_alone: dict[str, float]

    def metrics(self) -> JsonObject:
        """The fields under their names, with `description` and all scores spelt out."""
        fields = {POSITION if name == "position" else name: value for name, value in self._asdict().items()}
        fields |= {"best": self.best.name, "smallest": self.smallest.name, POSITION: self.position.summary()}
        fields["winners"] = [own.metrics() for own in self.winners]
        return jsonable(fields.pop("description") | fields)
