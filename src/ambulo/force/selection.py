"""Finds the fewest sensors that give the force. It picks on some people and reports on others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from ambulo import stats
from ambulo.core.arguments import as_names
from ambulo.core.errors import InputError
from ambulo.core.recording import check_sites, sensor_of
from ambulo.core.study import ReadOptions, Study
from ambulo.force import measures
from ambulo.force.data import choose_channels, load_walks, on_one_clock, with_tasks
from ambulo.force.evaluation import position_scores, strata
from ambulo.force.evaluation_report import POSITION
from ambulo.force.methods import METHODS, ForceMethod
from ambulo.force.references import mounted_alike
from ambulo.force.selection_report import headline, selection_page
from ambulo.force.significance import compare_groups
from ambulo.force.training import Shared, run_split
from ambulo.io.output import as_table
from ambulo.io.studies import StudyLike
from ambulo.models.methods import Method
from ambulo.run.runner import Compute, Result
from ambulo.workflow.experiment import Experiment
from ambulo.workflow.loading import survey
from ambulo.workflow.outcome import Outcome
from ambulo.workflow.splits import Split, hold_out, person_folds, rows_of

Sites = tuple[str, ...]
People = list[dict[str, Any]]
FILES = ("sets.csv", "winners.csv", "metrics.json", "report.html")
MIN_PEOPLE = 4
SCREEN_R2 = 0.80
SHORTLIST = {1: 3, 2: 3, 3: 1, 4: 1}
"""How many of the best-ranked sets of a size are retrained."""
LEG_ITEMS = ("3_3_{}le", "3_7_{}", "3_8_{}", "3_17_{}le")
"""MDS-UPDRS: rigidity, toe tapping, leg agility and rest tremor."""


def _retrain(shared: Shared, task: tuple[Method[ForceMethod], Split[int], Sites]) -> Result:
    (walks, channels, _), (method, split, sites) = shared, task
    estimates = run_split(shared, (method, split), [name for name in channels if sensor_of(name) in sites])
    tested = [walks[number] for number in split.test], list(estimates.values())
    cycle = measures.cycle_curves(*tested) if split.fold < 0 else {}
    return {"people": measures.by_person(*tested), "cycle": cycle}


@dataclass(frozen=True)
class Search:
    run: Experiment[ForceMethod]
    shared: Shared
    sites: Sites
    must: Sites
    largest: int
    choosing: Sequence[Split[int]]

    def sets(self, sites: Sequence[str]) -> list[Sites]:
        sizes = range(1, min(self.largest, len(sites)) + 1)
        return [own for size in sizes for own in combinations(sites, size) if set(self.must) <= set(own)]

    def retrained(self, sets: Sequence[Sites], splits: Sequence[Split[int]], what: str) -> dict[Sites, Result]:
        work = [(self.run.methods[0], split, own) for own in sets for split in splits]
        results = iter(self.run.runner.map(_retrain, self.shared, work, what))
        parts = {own: [next(results) for _ in splits] for own in sets}
        return {own: some[0] | {"people": [p for part in some for p in part["people"]]} for own, some in parts.items()}

    def scored(self, sets: Sequence[Sites], what: str) -> dict[Sites, People]:
        return {own: result["people"] for own, result in self.retrained(sets, self.choosing, what).items()}

    def fast(self, margin_pct_bw: float) -> tuple[dict[Sites, float], dict[Sites, People]]:
        """Every set's error by the one ranking network, and the retrained scores of a shortlist.

        The shortlist has the best small sets, the best of all, and the smallest that ranks near it.
        """
        from ambulo.force.ranking import rank_sets

        method, sets = self.run.methods[0], self.sets(self.sites)
        settings: Any = (method if method.name == "dilated" else METHODS.choose("dilated")[0]).settings
        flags = np.array([[site in own for site in self.sites] for own in sets])
        results = self.run.runner.map(rank_sets, (self.shared, settings, flags), self.choosing, "Ranking all sets")
        ranked = dict(zip(sets, np.mean([row for result in results for row in result.values()], axis=0).tolist()))
        order = sorted(sets, key=ranked.__getitem__)
        shortlist = [own for size, count in SHORTLIST.items() for own in [s for s in order if len(s) == size][:count]]
        near = [own for own in order if ranked[own] <= ranked[order[0]] + margin_pct_bw / 2]
        shortlist = list(dict.fromkeys([*shortlist, min(near, key=len), order[0]]))
        return ranked, self.scored(shortlist, "Retraining the best")

    def exhaustive(self) -> tuple[dict[Sites, People], list[str]]:
        """As in the paper: single sensors first, then every set of those that pass. Also gives those that do not."""
        singles = self.scored([(site,) for site in self.sites], "Single sensors")
        passed = [s for s in self.sites if s in self.must or _mean(singles[s,], "segment_r2") >= SCREEN_R2]
        if not passed:
            raise InputError(f"No sensor alone reaches the paper's R² of {SCREEN_R2}. Use --search fast.")
        others = self.scored([own for own in self.sets(passed) if own not in singles], "Retraining every set")
        return singles | others, [site for site in self.sites if site not in passed]


def _values(people: People, measure: str) -> np.ndarray:
    return np.array([person[measure] for person in people], float)


def _mean(people: People, measure: str) -> float:
    return stats.mean(_values(people, measure))


def _worse_by(people: People, best: People) -> dict[str, float]:
    return stats.paired_difference(_values(people, "mae_pct_bw") - _values(best, "mae_pct_bw"))


def affected_sides(study: Study, subjects: Sequence[str]) -> dict[str, int]:
    """How many people have more leg signs on each side."""
    counts = dict.fromkeys(("left", "right", "equal"), 0)
    for subject in subjects:
        left, right = ([study.number(subject, f"mdsupdrs_{item.format(s)}") for item in LEG_ITEMS] for s in "lr")
        if len(differences := stats.finite(np.subtract(left, right))) and study.fact(subject, "group") != "control":
            counts["left" if differences.sum() > 0 else "right" if differences.sum() < 0 else "equal"] += 1
    return counts if any(counts.values()) else {}


def sensors(
    path: StudyLike,
    out: Path | str | None = None,
    *,
    search: str = "fast",
    method: str | None = None,
    sites: str | Sequence[str] | None = None,
    must: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    max_sensors: int | None = None,
    margin_pct_bw: float = 0.5,
    group: str | None = None,
    tasks: str | Sequence[str] | None = None,
    folds: int | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    options: ReadOptions | None = None,
    compute: Compute | None = None,
) -> Outcome:
    """The best set of each size, and the smallest whose MAE is surely within `margin_pct_bw` of the best's.

    Two thirds of the people choose, in `folds` (by default 3, or a single split for `exhaustive`). The rest report.
    """
    if search not in ("fast", "exhaustive") or not margin_pct_bw >= 0:
        raise InputError("--search must be fast or exhaustive, and --margin-pct-bw must not be negative.")
    run = Experiment(
        METHODS,
        path,
        out,
        outputs=FILES,
        methods=method and [method],
        settings=settings,
        sites=sites,
        seed=seed,
        options=options,
        compute=compute,
    )
    study = with_tasks(run.study, tasks, group)
    must, exclude = check_sites(as_names(must) or ()), check_sites(as_names(exclude) or ())
    channels = tuple(name for name in choose_channels(survey(study), run.sites) if sensor_of(name) not in exclude)
    candidates = tuple(dict.fromkeys(map(sensor_of, channels)))
    largest = len(candidates) if max_sensors is None else max_sensors
    if set(must) - set(candidates) or not candidates or largest < max(len(must), 1):
        raise InputError(
            f"No set meets --must, --exclude and --max-sensors. On offer: {', '.join(candidates) or 'none'}."
        )
    walks, _ = mounted_alike(
        run.load_study(lambda _, ledger: load_walks(study, channels, ledger)), channels, run.ledger
    )
    people = [walk.person for walk in walks]
    if len(set(people)) < MIN_PEOPLE:
        raise InputError(f"{study.path}: choosing sensors needs at least {MIN_PEOPLE} people with measured force.")
    final = hold_out(strata(study, people), 1 / 3, seed)
    # An offset clock adds the same large error to every set, and hides their differences.
    walks = on_one_clock([w for w in walks if w.person in final.train]) + [w for w in walks if w.person in final.test]
    people = [walk.person for walk in walks]
    inner = person_folds(strata(study, final.train), folds or 3, seed)
    choosing = rows_of(people, inner if folds or search == "fast" else inner[:1])
    reporting = rows_of(people, [final._replace(fold=-1)])
    work = Search(run, (walks, channels, run.context), candidates, must, largest, choosing)

    ranked, screened_out = dict[Sites, float](), list[str]()
    if search == "fast":
        ranked, scored = work.fast(margin_pct_bw)
    else:
        scored, screened_out = work.exhaustive()
    costs = {
        own: _mean(people, "mae_pct_bw") if search == "fast" else -_mean(people, "segment_r2")
        for own, people in scored.items()
    }
    order = sorted((own for own in scored if set(must) <= set(own)), key=costs.__getitem__)
    winners = sorted({len(own): own for own in reversed(order)}.values(), key=len)
    best = order[0]
    near = [own for own in winners if _worse_by(scored[own], scored[best])["ci_high"] <= margin_pct_bw]
    worst_single = [own for own in order if len(own) == 1][1:][-1:] if search == "exhaustive" else []
    reported = work.retrained([*winners, *worst_single], reporting, "Testing the winners")

    rows = [
        {"sensors": len(own), "sites": "+".join(own), "ranking_mae_pct_bw": ranked.get(own)}
        | {name: _mean(scored.get(own, []), name) for name in ("mae_pct_bw", "segment_r2")}
        for own in ranked or scored
    ]
    results = [
        {"sensors": len(own), "sites": "+".join(own), "winner": own in winners, "cycle": result["cycle"]}
        | {"choosing_mae_pct_bw": _mean(scored[own], "mae_pct_bw"), **measures.summary(result["people"])}
        | {"against_best": _worse_by(result["people"], reported[best]["people"]), "people": result["people"]}
        for own, result in reported.items()
    ]
    metrics: Mapping[str, Any] = {
        **run.describe("subject", len(choosing)),
        "search": search,
        "method": run.methods[0].name,
        "margin_pct_bw": margin_pct_bw,
        "best": "+".join(best),
        "smallest": "+".join(next(own for own in winners if own in (*near, best))),
        "choosing_people": [person.subject for person in final.train],
        "reporting_people": [person.subject for person in final.test],
        "sets_scored": len(rows),
        "screened_out": screened_out,
        "winners": results,
        POSITION: measures.summary(position_scores(walks, reporting)),
        "affected_side": affected_sides(study, sorted({person.subject for person in people})),
        **_distributions(rows, scored, results, search),
    }
    kept = ("sensors", "sites", "choosing_mae_pct_bw", *measures.NAMES, *measures.SEGMENT_NAMES)
    tables = {"sets": as_table(rows), "winners": as_table([row for row in results if row["winner"]], kept)}
    return run.finish(tables, metrics, selection_page, headline, "sensors")


def _distributions(
    rows: Sequence[Mapping[str, Any]], scored: Mapping[Sites, People], results: Sequence[Mapping[str, Any]], search: str
) -> dict[str, Any]:
    """The groups of scores behind the paper's Figures 2, 3 and 5, each with its tests."""
    measure = "ranking_mae_pct_bw" if search == "fast" else "segment_r2"
    by_size: dict[str, list[float]] = {}
    for row in rows:
        by_size.setdefault(str(row["sensors"]), []).append(row[measure])
    singles = {own[0]: _values(people, "segment_r2") for own, people in scored.items() if len(own) == 1}
    groups: dict[str, Mapping[str, Any]] = {
        "single_sensors": dict(sorted(singles.items(), key=lambda item: -stats.mean(item[1]))),
        "by_size": by_size,
        "winners_r2": {row["sites"]: _values(row["people"], "segment_r2") for row in results if row["winner"]},
    }
    tested = search == "exhaustive"
    found = {name: {"scores": own, "tests": compare_groups(own) if tested else None} for name, own in groups.items()}
    alone = {row["sites"]: row[measure] for row in rows if row["sensors"] == 1}
    return found | {"ranked_alone": dict(sorted(alone.items(), key=lambda item: item[1])) if not tested else {}}
