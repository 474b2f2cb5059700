"""Asks how much of a score age, sex and recruiting centre would give with no sensor at all."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ambulo import stats
from ambulo.core.person import Person
from ambulo.core.study import Study
from ambulo.run.runner import Result
from ambulo.screen.data import Cohort
from ambulo.screen.measures import scores
from ambulo.screen.scaling import Scale
from ambulo.workflow.splits import Split

CALIPERS_YEARS = (3, 5)
MIN_MATCHED = 5
"""People in each group, below which matched pairs say nothing."""


@dataclass(frozen=True)
class People:
    has_pd: np.ndarray
    age: np.ndarray
    sex: np.ndarray
    centre: np.ndarray

    @classmethod
    def of(cls, study: Study, subjects: Sequence[str]) -> "People":
        group, sex, centre = (
            np.array([study.fact(s, column) for s in subjects]) for column in ("group", "sex", "centre")
        )
        return cls(group == "pd", np.array([study.number(subject, "age") for subject in subjects]), sex, centre)

    @property
    def known(self) -> list[str]:
        """The confounds that the table gives, and that vary."""
        values = {
            "age": stats.finite(self.age),
            "sex": self.sex[self.sex != ""],
            "centre": self.centre[self.centre != ""],
        }
        return [name for name, given in values.items() if len(np.unique(given)) > 1]

    def columns(self, name: str) -> np.ndarray:
        if name == "age":
            return self.age[:, None]
        values = getattr(self, name)
        return (values[:, None] == np.unique(values[values != ""])).astype(float)


def in_words(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def confounds_alone(study: Study, cohort: Cohort, folds: Sequence[Split[Person]]) -> dict[str, list[Result]]:
    """Logistic regression on each confound, and on them together, over the same folds. The last uses them all."""
    from sklearn.linear_model import LogisticRegression

    people, weights, results = (
        People.of(study, cohort.subjects.tolist()),
        cohort.person_weights,
        dict[str, list[Result]](),
    )
    for names in (*([name] for name in people.known), people.known[:2], people.known):
        if not names or in_words(names) in results:
            continue
        values, results[in_words(names)] = np.hstack([people.columns(name) for name in names]), []
        for fold in folds:
            train, test = (cohort.among(side) for side in (fold.train, fold.test))
            inputs = Scale.of(values[train]).standardised(values)
            fitted = LogisticRegression(class_weight="balanced").fit(
                inputs[train], cohort.has_pd[train], weights[train]
            )
            p_pd = fitted.predict_proba(inputs[test])[:, 1]
            results[in_words(names)].append({"rows": np.flatnonzero(test), "p_pd": p_pd, "threshold": 0.5})
    return results


def eligible_pairs(people: People, caliper_years: float, same: Sequence[str]) -> np.ndarray:
    """For each person with PD and each control, their difference in age if they are alike, and else infinity."""
    ill, well = people.has_pd, ~people.has_pd
    apart = abs(people.age[ill, None] - people.age[well]) if "age" in same else np.zeros((ill.sum(), well.sum()))
    alike = apart <= caliper_years
    for values in (getattr(people, name) for name in same if name != "age"):
        alike &= (values[ill, None] == values[well]) & (values[well] != "")
    return np.where(alike, apart, np.inf)


def matched(people: People, caliper_years: float, same: Sequence[str]) -> np.ndarray:
    """Who is in a one-to-one match, taking the nearest pairs first."""
    apart = eligible_pairs(people, caliper_years, same)
    ill, well, taken = np.flatnonzero(people.has_pd), np.flatnonzero(~people.has_pd), np.zeros(len(people.age), bool)
    for place in np.argsort(apart, axis=None, kind="stable")[: np.isfinite(apart).sum()]:
        pair = [ill[place // len(well)], well[place % len(well)]]
        if not taken[pair].any():
            taken[pair] = True
    return taken


def auroc_among_alike(people: People, p_pd: np.ndarray) -> dict[str, Any]:
    """The AUROC over all pairs that are alike in every known confound. The interval resamples people."""
    pairs = np.isfinite(eligible_pairs(people, CALIPERS_YEARS[0], people.known)).astype(float)
    counts = [int(pairs.any(axis=axis).sum()) for axis in (1, 0)]
    if min(counts) < MIN_MATCHED:
        return {"people": sum(counts), "auroc": np.nan, "interval": [np.nan, np.nan]}
    wins = pairs * (np.sign(p_pd[people.has_pd, None] - p_pd[~people.has_pd]) + 1) / 2
    rng = np.random.default_rng(0)
    ill, well = (rng.multinomial(n, np.full(n, 1 / n), stats.BOOTSTRAP_DRAWS) for n in pairs.shape)
    won, compared = ((ill @ table * well).sum(axis=1) for table in (wins, pairs))
    interval = np.percentile(won[compared > 0] / compared[compared > 0], [2.5, 97.5])
    return {"people": sum(counts), "auroc": wins.sum() / pairs.sum(), "interval": interval}


def subgroups(people: People) -> dict[str, np.ndarray]:
    groups = {"Everyone": np.ones(len(people.age), bool)}
    if "age" in people.known:
        groups |= {f"Age-matched (±{years} years)": matched(people, years, ["age"]) for years in CALIPERS_YEARS}
        bands = people.age < 65, (people.age >= 65) & (people.age <= 75), people.age > 75
        groups |= dict(zip(("Age under 65", "Age 65 to 75", "Age over 75"), bands))
    if people.known not in ([], ["age"]):
        groups[f"Matched on {in_words(people.known)}"] = matched(people, CALIPERS_YEARS[0], people.known)
    for name in (name for name in ("sex", "centre") if name in people.known):
        values = getattr(people, name)
        groups |= {f"{name.capitalize()} {value}": values == value for value in np.unique(values[values != ""])}
    return {name: members for name, members in groups.items() if members.any()}


def audit(people: People, p_pd: np.ndarray, said: np.ndarray) -> dict[str, Any]:
    """From one held-out probability and answer for each person."""
    from scipy.stats import spearmanr

    rows, correlations = [], {}
    for name, members in subgroups(people).items():
        sides = {"pd": members & people.has_pd, "control": members & ~people.has_pd}
        row: dict[str, Any] = {"subgroup": name, **{f"n_{group}": side.sum() for group, side in sides.items()}}
        row |= {f"age_{group}": stats.mean(people.age[side]) for group, side in sides.items()}
        if "atched" in name and "age" in people.known:
            row["p_age_balance"] = stats.welch_p(*(people.age[side] for side in sides.values()))
        rows.append(row | scores(people.has_pd[members], p_pd[members], said[members]))
    for group, members in (("pd", people.has_pd), ("control", ~people.has_pd)):
        aged = members & np.isfinite(people.age)
        if aged.sum() > 2 and np.ptp(people.age[aged]) and np.ptp(p_pd[aged]):
            correlations[group] = dict(zip(("rho", "p"), spearmanr(people.age[aged], p_pd[aged])))
    return {"subgroups": rows, "age_correlation": correlations, "among_alike": auroc_among_alike(people, p_pd)}


def verdict(known: Sequence[str], alike: dict[str, Any], gain: dict[str, float] | None) -> tuple[bool, str]:
    """Whether the sensors are shown to add something, and a plain sentence."""
    if not known:
        return False, "Age, sex and centre are not known or do not vary, so their part in this score cannot be checked."
    words, (low, high) = in_words(known), alike["interval"]
    if np.isnan(low):
        return (
            False,
            f"Too few people with PD and controls are alike in {words}, so the sensors are not shown to add anything.",
        )
    among = f"among people alike in {words}, the AUROC is {alike['auroc']:.2f} (95% interval {low:.2f} to {high:.2f})"
    if low <= 0.5:
        return False, f"The sensors add nothing that this study can show: {among}, and chance is 0.5."
    if gain and gain["ci_low"] <= 0:
        return False, f"The sensors do no better than {words} alone, as far as this study can show. Still, {among}."
    return True, f"The sensors add to {words}: {among}."


def cohort_table(study: Study, subjects: Sequence[str]) -> list[dict[str, Any]]:
    """The paper's Table 2."""
    rows = []
    for group in ("pd", "control"):
        members = [subject for subject in subjects if study.fact(subject, "group") == group]
        people = People.of(study, members)
        row: dict[str, Any] = {"group": group, "people": len(members)}
        row |= {"men": np.sum(people.sex == "M"), "women": np.sum(people.sex == "F")} if any(people.sex) else {}
        row["centres"] = {str(name): n for name, n in zip(*np.unique(people.centre, return_counts=True)) if name}
        for column in ("age", "mass_kg", "years_since_diagnosis", "hoehn_yahr"):
            if len(values := stats.finite([study.number(subject, column) for subject in members])):
                row[column] = {"mean": values.mean(), "sd": stats.sd(values), "range": [values.min(), values.max()]}
        rows.append(row)
    return rows
