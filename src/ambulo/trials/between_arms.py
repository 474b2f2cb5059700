"""Parallel arms: each later visit, adjusted for baseline and covariates."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl

from ambulo import stats
from ambulo.trials.cohort import Cohort, within
from ambulo.trials.design import later_visits
from ambulo.trials.matching import ANY_CONDITION
from ambulo.trials.record import Endpoint
from ambulo.trials.sizing import Spread
from ambulo.trials.tables import EFFECTS


class _Course(NamedTuple):
    outcomes: np.ndarray
    """Shape (people, later visits)."""
    baseline: np.ndarray | None
    refusals: Sequence[Sequence[str]]
    """For each visit and person, why there is no outcome."""

    def but_for(self, people: np.ndarray, other: "_Course") -> "_Course":
        return _Course(
            np.where(people[:, None], other.outcomes, self.outcomes),
            None
            if self.baseline is None or other.baseline is None
            else np.where(people, other.baseline, self.baseline),
            np.where(people, np.array(other.refusals), np.array(self.refusals)).tolist(),
        )


def effects(cohort: Cohort, spreads: list[Spread]) -> pl.DataFrame:
    """Each arm against the reference, at each later visit and over them all. The residual SDs go into `spreads`."""
    rows = list[Mapping[str, object]]()
    later = later_visits(cohort.sheet, cohort.design.baseline) or [""]
    conditions = [None] if _conditions_follow_the_arms(cohort) else cohort.conditions
    arms = cohort.people[cohort.design.arm].fill_null("").to_numpy()
    # An arm that has no conditions, as healthy controls have none, is compared with each condition of the others.
    in_any = ~np.isin(arms, arms[cohort.whose[~cohort.rows_at(None, "")]]) & (arms != "") & (None not in conditions)
    for endpoint, condition in product(cohort.endpoints, [own for own in conditions if own != "" or not in_any.any()]):
        if visits := [visit for visit in later if cohort.rows_at(visit, condition).any()]:
            course = _course(cohort, endpoint, visits, condition)
            if in_any.any():
                course = course.but_for(in_any, _course(cohort, endpoint, visits, ""))
            rows += _rows(cohort, endpoint, condition, visits, course, spreads)
    return EFFECTS.from_rows(rows)


def _conditions_follow_the_arms(cohort: Cohort) -> bool:
    """As where the condition is what each arm is given. Within such a condition, there is just one arm."""
    rows = cohort.values.select("visit", "condition", arm=cohort.people[cohort.design.arm].gather(cohort.whose))
    rows = rows.drop_nulls("arm")
    return (
        rows.n_unique() == rows.n_unique(["visit", "arm"])
        and not cohort.values["subject", "visit"].is_duplicated().any()
    )


def _course(cohort: Cohort, endpoint: Endpoint, visits: Sequence[str], condition: str | None) -> _Course:
    if not cohort.design.baseline:
        outcomes = np.column_stack([cohort.at(endpoint, visit, condition) for visit in visits])
        empty = [f"no value at visit {visit}" if visit else "no value" for visit in visits]
        refusals = [np.where(np.isnan(own), why, "").tolist() for own, why in zip(outcomes.T, empty)]
        return _Course(outcomes, None, refusals)
    which = ANY_CONDITION if condition is None else condition
    pairs = [cohort.paired(endpoint, "visit", (cohort.design.baseline, visit), which) for visit in visits]
    before, after = np.array([paired.values for paired in pairs]).T
    baseline = before[np.arange(len(before)), np.isfinite(before).argmax(axis=1)]
    # Visits may share different tasks with the baseline. Each then keeps its own change.
    return _Course(after + (baseline[:, None] - before), baseline, [paired.refusals for paired in pairs])


def _rows(
    cohort: Cohort,
    endpoint: Endpoint,
    condition: str | None,
    visits: Sequence[str],
    course: _Course,
    spreads: list[Spread],
) -> Iterator[Mapping[str, object]]:
    design, reference = cohort.design, cohort.arms[0]
    arms = cohort.people[design.arm].fill_null("").to_numpy()
    covariates = [cohort.people[name].to_list() for name in design.covariates]
    found = stats.arm_effects(course.outcomes, arms.tolist(), reference, course.baseline, covariates)
    _list_the_missing(cohort, endpoint, condition, course)
    adjusted = ", ".join([*["baseline"] * bool(design.baseline), *design.covariates])
    each_alone = "ANCOVA" if adjusted else "difference of means"
    model = "mixed model for repeated measures" if len(visits) > 1 and found.converged else each_alone
    method = f"{model}, adjusted for {adjusted}" if adjusted else f"{model}, not adjusted"
    outcomes = np.where(found.used[:, None], course.outcomes, np.nan)
    for arm in cohort.arms[1:]:
        contrast = found.contrasts[arm]
        times = [(visit, f" at visit {visit}" if visit else "") for visit in visits]
        times += [("", ", mean over visits")] * (len(visits) > 1)
        seen = [*outcomes.T, outcomes]
        for (visit, when), effect, values in zip(times, [*contrast.visits, contrast.average], seen):
            means = [stats.mean(values[arms == own].ravel()) for own in (arm, reference)]
            yield (
                {**effect._asdict(), "contrast": f"{arm} - {reference}{when}{within(condition)}", "method": method}
                | {"design": "parallel", "factor": design.arm, "level": arm, "reference": reference}
                | {"visit": visit or None, "mean_level": means[0], "mean_reference": means[1]}
                | cohort.row(endpoint, effect.n, condition, effect.note)
                | {"n_left_out": len(arms) - effect.n}
            )
    for visit, effect in zip(visits, found.contrasts[cohort.arms[1]].visits):
        words = "people within an arm" + f" at visit {visit}" * bool(visit) + f", given {adjusted}" * bool(adjusted)
        spreads.append(Spread(endpoint, "parallel", words, effect.sd, effect.n, effect.freedom, condition))


def _list_the_missing(cohort: Cohort, endpoint: Endpoint, condition: str | None, course: _Course) -> None:
    facts = cohort.people.select(cohort.design.arm, *cohort.design.covariates)
    lacking = [[name for name, value in person.items() if value is None] for person in facts.to_dicts()]
    reasons = []
    for person, names in enumerate(lacking):
        why = " / ".join(dict.fromkeys(own[person] for own in course.refusals if own[person]))
        stays = why and np.isfinite(course.outcomes[person]).any()
        reasons.append(f"no {' and no '.join(names)}" if names else f"in part, {why}" if stays else why)
    cohort.leave_out(f"effects: arms{within(condition)}", endpoint, reasons)
