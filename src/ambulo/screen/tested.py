"""One method's held-out predictions, and the ways in which they are scored."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ambulo import stats
from ambulo.core.person import Person
from ambulo.core.study import Study
from ambulo.core.tables import Row
from ambulo.io.output import JsonObject, jsonable
from ambulo.screen import audit, measures
from ambulo.screen.inputs import InputTable
from ambulo.screen.measures import FoldScore, HeldOut, Performance
from ambulo.workflow.splits import Split

SWEPT = ("sensitivity", "specificity", "balanced_accuracy")


class Summary(NamedTuple):
    """The performance over all folds. `sd` is its spread by metric, and is empty where the folds are pooled."""

    overall: Performance
    sd: dict[str, float]
    folds: list[FoldScore]

    def as_json(self) -> JsonObject:
        """As `metrics.json` has it."""
        spread = {f"{metric}_sd": sd for metric, sd in self.sd.items()}
        folds = [
            {"repeat": f.repeat, "fold": f.fold, "test_to_train": f.test_to_train, **f.performance._asdict()}
            for f in self.folds
        ]
        return jsonable({**self.overall._asdict(), **spread, "folds": folds})


class Tested:
    """One method's held-out predictions, as one result for each fold.

    Attributes
    ----------
    rows, p_pd, threshold, has_pd, weights : ndarray, shape (predictions,)
        Those of all folds, one after another. A row of the input table comes once in each repeat.
    """

    def __init__(self, table: InputTable, folds: Sequence[Split[Person]], results: Sequence[HeldOut]) -> None:
        self.table, self.folds, self.results = table, folds, results
        self.rows = np.concatenate([result.rows for result in results])
        self.p_pd = np.concatenate([result.p_pd for result in results])
        self.threshold = np.concatenate([np.full(len(result.rows), result.threshold) for result in results])
        self.has_pd, self.weights = table.has_pd[self.rows], table.person_weights[self.rows]

    def summary(self, pool: bool) -> Summary:
        """The mean over folds or, where a fold may hold one group alone, the `pool` of all their predictions."""
        each = [measures.fold_performance(self.table, result) for result in self.results]
        folds = [FoldScore(f.repeat, f.fold, len(f.test) / max(len(f.train), 1), p) for f, p in zip(self.folds, each)]
        if pool:
            return Summary(self._performance(self.p_pd >= self.threshold), {}, folds)
        return Summary(
            measures.mean_performance(each), dict(zip(Performance._fields, map(stats.sd, zip(*each)))), folds
        )

    def audited(self, study: Study) -> audit.Audit:
        """The audit of each person's mean over repeats and occasions."""
        subjects, person = np.unique(self.table.subjects[self.rows], return_inverse=True)
        p_pd, margin = (np.bincount(person, x) / np.bincount(person) for x in (self.p_pd, self.p_pd - self.threshold))
        return audit.audit(audit.People.of(study, subjects.tolist()), p_pd, margin >= 0)

    @cached_property
    def threshold_sweep(self) -> list[dict[str, float]]:
        """Each `threshold` from 0.05 to 0.95, with the SWEPT metrics at it."""
        found = {limit: self._performance(self.p_pd >= limit)._asdict() for limit in np.arange(5, 100, 5) / 100}
        return [{"threshold": limit, **{metric: found[limit][metric] for metric in SWEPT}} for limit in found]

    def by_occasion(self) -> list[Row]:
        """The performance at each visit and condition of the people with PD. Empty if they have just one."""
        occasion = np.array([f"{own.visit} {own.condition}".strip() for own in self.table.occasions])[self.rows]
        found: list[Row] = []
        for name in np.unique(occasion[self.has_pd]):
            # Controls are neither on nor off medication, so they all stand in where none has this occasion.
            kept = (occasion == name) | (~self.has_pd & (name not in occasion[~self.has_pd]))
            found.append({"occasion": name, **self._performance(self.p_pd >= self.threshold, kept)._asdict()})
        return found if len(found) > 1 else []

    def by_task(self) -> dict[str, dict[str, float]]:
        """By group and task, the mean of what the task contributed. Empty for a method that does not say."""
        if not (parts := [result.by_task for result in self.results if result.by_task is not None]):
            return {}
        values, groups = np.concatenate(parts), {"pd": self.has_pd, "control": ~self.has_pd}
        return {group: dict(zip(self.table.tasks, map(stats.mean, values[own].T))) for group, own in groups.items()}

    def _performance(self, predicted_pd: np.ndarray, kept: np.ndarray | slice = slice(None)) -> Performance:
        return measures.performance(self.has_pd[kept], self.p_pd[kept], predicted_pd[kept], self.weights[kept])
