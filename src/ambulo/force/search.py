"""The two searches through sets of sensors, on the choosing people."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
import polars as pl

from ambulo.core.errors import InputError
from ambulo.core.recording import sensor_of
from ambulo.force.measures import Curve, cycle_curves, steps_by_walk
from ambulo.force.methods import ForceMethod
from ambulo.force.scores import MAE, SEGMENT_R2, Scores, by_person
from ambulo.force.training import Shared, run_split
from ambulo.models.methods import Method
from ambulo.run.runner import Runner
from ambulo.workflow.splits import Split

Sites = tuple[str, ...]
SCREEN_R2 = 0.80
SHORTLIST = {1: 3, 2: 3, 3: 1, 4: 1}
"""How many of the best-ranked sets of a size are retrained."""


class Retrained(NamedTuple):
    """Of one set on the tested people of one split. The `cycle` is empty unless it was asked for."""

    scores: Scores
    cycle: dict[str, Curve]


class Found(NamedTuple):
    """What a search found.

    Attributes
    ----------
    order : list
        The retrained sets that may be chosen, from the best.
    scored : dict
        The scores of every retrained set.
    ranked : dict
        Every set's MAE by the ranking network, in % of body weight. The exhaustive search has none.
    screened_out : list of str
        The sites that the exhaustive search dropped as too poor alone.
    """

    order: list[Sites]
    scored: dict[Sites, Scores]
    ranked: dict[Sites, float]
    screened_out: list[str]


def _retrain(shared: Shared, task: tuple[Method[ForceMethod], Split[int], Sites, bool]) -> Retrained:
    method, split, sites, with_cycle = task
    channels = tuple(name for name in shared.channels if sensor_of(name) in sites)
    walks = [walk.with_channels(channels, shared.channels) for walk in shared.walks]
    estimates = list(run_split(Shared(walks, channels, shared.context), (method, split)).values())
    tested = [walks[number] for number in split.test]
    cycle = cycle_curves(tested, estimates, steps_by_walk(estimates)) if with_cycle else {}
    return Retrained(by_person(tested, estimates), cycle)


@dataclass(frozen=True)
class Search:
    """Through the sets of up to `largest` of the `sites` that have all of `must`, scored on the `choosing` splits."""

    runner: Runner
    method: Method[ForceMethod]
    shared: Shared
    sites: Sites
    must: Sites
    largest: int
    choosing: Sequence[Split[int]]

    def fast(self, margin_pct_bw: float) -> Found:
        """Ranks every set with one network, and orders a retrained shortlist by MAE.

        Notes
        -----
        1. On each split, train one network with sensors dropped at random, and score every set with it.
        2. Shortlist the best small sets, the best of all, and the smallest that ranks within half the margin of it.
        3. Retrain the method on each of those.

        References
        ----------
        ambulo's own design: retraining each of thousands of sets, as the paper does, is too slow for a laptop.
        """
        from ambulo.force.methods.dilated import Settings
        from ambulo.force.ranking import rank_sets

        sets = self._sets(self.sites)
        settings = self.method.settings if isinstance(self.method.settings, Settings) else Settings()
        flags = np.array([[site in own for site in self.sites] for own in sets])
        by_split = self.runner.map(rank_sets, (self.shared, settings, flags), self.choosing, "Ranking all sets")
        ranked = dict(zip(sets, np.concatenate(by_split).mean(axis=0).tolist()))
        order = sorted(sets, key=lambda own: ranked[own])
        shortlist = [own for size, count in SHORTLIST.items() for own in [s for s in order if len(s) == size][:count]]
        near = [own for own in order if ranked[own] <= ranked[order[0]] + margin_pct_bw / 2]
        scored = self._scored(list(dict.fromkeys([*shortlist, min(near, key=len), order[0]])), "Retraining the best")
        return Found(sorted(scored, key=lambda own: scored[own].mean(MAE.name)), scored, ranked, [])

    def exhaustive(self) -> Found:
        """Retrains every set of the sensors that are good enough alone, and orders them by R² per segment.

        Notes
        -----
        1. Retrain the method on each single sensor.
        2. Drop those below an R² of `SCREEN_R2`, unless they are in `must`.
        3. Retrain it on every set of the rest.

        References
        ----------
        The force paper (docs/papers/force.md), section II-F.
        """
        scored = self._scored([(site,) for site in self.sites], "Single sensors")
        passed = [s for s in self.sites if s in self.must or scored[s,].mean(SEGMENT_R2.name) >= SCREEN_R2]
        if not passed:
            raise InputError(f"No sensor alone reaches the paper's R² of {SCREEN_R2}. Use --search fast.")
        scored |= self._scored([own for own in self._sets(passed) if own not in scored], "Retraining every set")
        allowed = [own for own in scored if set(self.must) <= set(own)]
        order = sorted(allowed, key=lambda own: -scored[own].mean(SEGMENT_R2.name))
        return Found(order, scored, {}, [site for site in self.sites if site not in passed])

    def test(self, sets: Sequence[Sites], reporting: Split[int]) -> dict[Sites, Retrained]:
        """Retrains each set on all choosing people, and scores it on those who report."""
        work = [(self.method, reporting, own, True) for own in sets]
        return dict(zip(sets, self.runner.map(_retrain, self.shared, work, "Testing the winners")))

    def _sets(self, sites: Sequence[str]) -> list[Sites]:
        sizes = range(1, min(self.largest, len(sites)) + 1)
        return [own for size in sizes for own in combinations(sites, size) if set(self.must) <= set(own)]

    def _scored(self, sets: Sequence[Sites], what: str) -> dict[Sites, Scores]:
        work = [(self.method, split, own, False) for own in sets for split in self.choosing]
        results = iter(self.runner.map(_retrain, self.shared, work, what))
        return {own: Scores(pl.concat([next(results).scores.people for _ in self.choosing])) for own in sets}
