"""Finds the fewest sensors that give the force. It picks on some people and reports on others."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

import numpy as np
import polars as pl

from ambulo import stats
from ambulo.core.arguments import as_names
from ambulo.core.errors import InputError
from ambulo.core.recording import check_sites, sensor_of
from ambulo.core.study import Study
from ambulo.force.data import choose_channels, load_walks, on_one_clock, with_tasks
from ambulo.force.methods import METHODS, ForceMethod
from ambulo.force.protocols import strata
from ambulo.force.references import mounted_alike
from ambulo.force.scores import MAE, SEGMENT_R2, position_scores
from ambulo.force.search import Found, Search
from ambulo.force.selection_report import headline, selection_page
from ambulo.force.selection_result import RANKING_MAE, SETS, WINNERS, Distribution, ReportedSet, SelectionResult
from ambulo.force.significance import compare_groups
from ambulo.force.training import Shared
from ambulo.io.studies import StudyLike
from ambulo.workflow.experiment import Common, Experiment
from ambulo.workflow.loading import survey
from ambulo.workflow.outcome import Outcome
from ambulo.workflow.splits import Split, hold_out, person_folds, rows_of

FILES = ("sets.csv", "winners.csv", "metrics.json", "report.html")
MIN_PEOPLE = 4
LEG_ITEMS = ("3_3_{}le", "3_7_{}", "3_8_{}", "3_17_{}le")
"""MDS-UPDRS: rigidity, toe tapping, leg agility and rest tremor."""


def sensors(
    path: StudyLike,
    out: Path | str | None = None,
    *,
    search: str = "fast",
    method: str | None = None,
    must: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    max_sensors: int | None = None,
    margin_pct_bw: float = 0.5,
    group: str | None = None,
    tasks: str | Sequence[str] | None = None,
    folds: int | None = None,
    **common: Unpack[Common],
) -> Outcome:
    """Finds the best set of each size, and the smallest whose MAE is surely near the best's.

    Two thirds of the people choose, and the rest report.

    Parameters
    ----------
    path : path or Study
        Recordings with measured force, and each person's mass.
    out : path, optional
        The folder for sets.csv, winners.csv, metrics.json and report.html. Without it nothing is written.
    search : {"fast", "exhaustive"}
        Rank all sets with one network and retrain a shortlist, or retrain every set as the paper does.
    method : str, optional
        By default "dilated".
    sites : str or list of str, optional
        The sensors on offer; by default those that most recordings have.
    must, exclude : str or list of str
        Sites that every set must have, and that none may have.
    max_sensors : int, optional
        The largest set to try.
    margin_pct_bw : float
        By how much, in % of body weight and with 95% confidence, the smallest set's MAE may exceed the best's.
    group : {"pd", "control"}, optional
        Use this group alone.
    tasks : str or list of str, optional
        By default all that have measured force in walking.
    folds : int, optional
        Among the choosing people; by default 3, or a single split for "exhaustive".
    seed : int, default 0
        For the splits and the training.
    settings : dict, optional
        The method's own, by name.
    options : ReadOptions, optional
        What the files do not say themselves, such as units.
    compute : Compute, optional
        Where the work runs.

    Returns
    -------
    Outcome
        With the tables `sets` and `winners`. Its `metrics` name the `smallest` and the `best` set.

    Raises
    ------
    InputError
        If no set meets the limits, or fewer than four people have measured force.
    """
    if search not in ("fast", "exhaustive") or not margin_pct_bw >= 0:
        raise InputError("--search must be fast or exhaustive, and --margin-pct-bw must not be negative.")
    run = Experiment(METHODS, path, out, method, common, outputs=FILES)
    study = with_tasks(run.study, tasks, group)
    must, exclude = check_sites(as_names(must) or ()), check_sites(as_names(exclude) or ())
    channels = tuple(name for name in choose_channels(survey(study), run.sites) if sensor_of(name) not in exclude)
    candidates = tuple(dict.fromkeys(map(sensor_of, channels)))
    largest = len(candidates) if max_sensors is None else max_sensors
    if set(must) - set(candidates) or not candidates or largest < max(len(must), 1):
        raise InputError(
            f"No set meets --must, --exclude and --max-sensors. On offer: {', '.join(candidates) or 'none'}."
        )
    shared, choosing, reporting = _divide(run, study, channels, folds or 3)
    choosing = choosing if folds or search == "fast" else choosing[:1]
    work = Search(run.runner, run.methods[0], shared, candidates, must, largest, choosing)
    found = work.fast(margin_pct_bw) if search == "fast" else work.exhaustive()
    result = _conclude(run, work, found, reporting, margin_pct_bw)
    winners = WINNERS.from_rows(own.row() for own in result.winners if own.winner)
    tables = {SETS.name: _sets_table(found), WINNERS.name: winners}
    return run.finish(tables, result.metrics(), lambda _: selection_page(result), lambda _: headline(result), "sensors")


def _divide(
    run: Experiment[ForceMethod], study: Study, channels: tuple[str, ...], folds: int
) -> tuple[Shared, list[Split[int]], Split[int]]:
    """Loads the walks, and gives the folds among the choosing people and the split between them and the rest."""
    walks = run.load_study(lambda _, ledger: load_walks(study, channels, ledger))
    walks = mounted_alike(walks, channels, run.ledger)
    groups, seed = strata(study, [walk.person for walk in walks]), run.seed
    if len(groups) < MIN_PEOPLE:
        raise InputError(f"{study.path}: choosing sensors needs at least {MIN_PEOPLE} people with measured force.")
    final = hold_out(groups, 1 / 3, seed)
    # An offset clock adds the same large error to every set, and hides their differences.
    walks = on_one_clock([w for w in walks if w.person in final.train]) + [w for w in walks if w.person in final.test]
    inner = person_folds(strata(study, final.train), folds, seed)
    *choosing, reporting = rows_of([walk.person for walk in walks], [*inner, final])
    return Shared(walks, channels, run.context), choosing, reporting


def _report(work: Search, found: Found, reporting: Split[int]) -> list[ReportedSet]:
    """Scores the best set of each size on the reporting people, and after the paper's search the worst sensor too."""
    winners = sorted({len(own): own for own in reversed(found.order)}.values(), key=len)
    losing_singles = [own for own in found.order if len(own) == 1 and own not in winners]
    tested = work.test(winners if found.ranked else winners + losing_singles[-1:], reporting)
    best = tested[found.order[0]].scores
    return [
        ReportedSet(own, own in winners, cycle, found.scored[own].mean(MAE.name), scores, scores.mae_above(best))
        for own, (scores, cycle) in tested.items()
    ]


def _sets_table(found: Found) -> pl.DataFrame:
    return SETS.from_rows(
        {"sensors": len(own), "sites": "+".join(own), RANKING_MAE.name: found.ranked.get(own)}
        | (found.scored[own].means() if own in found.scored else {})
        for own in found.ranked or found.scored
    )


def _conclude(
    run: Experiment[ForceMethod], work: Search, found: Found, reporting: Split[int], margin_pct_bw: float
) -> SelectionResult:
    """Tests the winners and names the recommended one. Just the fast search has `found.ranked`."""

    def near_best(own: ReportedSet) -> bool:
        """On the choosing people, so that the reporting ones have no part in the choice."""
        return own is best or found.scored[own.sites].mae_above(found.scored[best.sites])["ci_high"] <= margin_pct_bw

    def distribution(scores: dict[str, np.ndarray]) -> Distribution:
        return {"scores": scores, "tests": None if found.ranked else compare_groups(scores)}

    reported, walks, r2 = _report(work, found, reporting), work.shared.walks, SEGMENT_R2.name
    winners = [own for own in reported if own.winner]
    best = next(own for own in winners if own.sites == found.order[0])
    choosers, reporters = (sorted({walks[n].subject for n in side}) for side in (reporting.train, reporting.test))
    by_set = found.ranked or {own: scores.mean(r2) for own, scores in found.scored.items()}
    by_size = {str(n): np.array([by_set[own] for own in by_set if len(own) == n]) for n in sorted({*map(len, by_set)})}
    singles = sorted((own for own in found.scored if len(own) == 1), key=lambda own: -found.scored[own].mean(r2))
    ranked_singles = sorted((own for own in found.ranked if len(own) == 1), key=lambda own: found.ranked[own])
    return SelectionResult(
        description=run.describe("subject", len(work.choosing)),
        search="fast" if found.ranked else "exhaustive",
        method=work.method.name,
        margin_pct_bw=margin_pct_bw,
        best=best,
        smallest=next(filter(near_best, winners)),
        choosing_people=choosers,
        reporting_people=reporters,
        sets_scored=len(by_set),
        screened_out=found.screened_out,
        winners=reported,
        position=position_scores(walks, [reporting]),
        affected_side=affected_sides(run.study, choosers + reporters),
        single_sensors=distribution({site: found.scored[site,].values(r2) for (site,) in singles}),
        by_size=distribution(by_size),
        winners_r2=distribution({own.name: own.scores.values(r2) for own in winners}),
        ranked_alone={site: found.ranked[site,] for (site,) in ranked_singles},
    )


def affected_sides(study: Study, subjects: Sequence[str]) -> dict[str, int]:
    """How many people have more leg signs on each side."""
    counts = dict.fromkeys(("left", "right", "equal"), 0)
    for subject in subjects:
        left, right = ([study.number(subject, f"mdsupdrs_{item.format(s)}") for item in LEG_ITEMS] for s in "lr")
        if len(differences := stats.finite(np.subtract(left, right))) and study.fact(subject, "group") != "control":
            counts["left" if differences.sum() > 0 else "right" if differences.sum() < 0 else "equal"] += 1
    return counts if any(counts.values()) else {}
