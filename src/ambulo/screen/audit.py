"""Asks how much of a score age, sex and recruiting centre would give with no sensor at all."""

from collections.abc import Sequence
from typing import NamedTuple, TypedDict

import numpy as np

from ambulo import stats
from ambulo.core.person import Person
from ambulo.core.study import Study
from ambulo.core.tables import Cell, Row
from ambulo.screen.inputs import InputTable
from ambulo.screen.measures import HeldOut, PairedTests, performance
from ambulo.stats.scaling import Scale
from ambulo.workflow.splits import Split

CALIPERS_YEARS = (3, 5)
"""How far apart matched ages may be. The first also says who is alike."""
MIN_MATCHED = 5
"""People in each group, below which matched pairs say nothing."""


class People(NamedTuple):
    """Arrays of shape (people,). An unknown `age`, in years, is NaN; an unknown `sex` or `centre` is empty."""

    has_pd: np.ndarray
    age: np.ndarray
    sex: np.ndarray
    centre: np.ndarray

    @classmethod
    def of(cls, study: Study, subjects: Sequence[str]) -> "People":
        """As the study's `participants.csv` has them."""
        group, sex, centre = (np.array([study.fact(s, name) for s in subjects]) for name in ("group", "sex", "centre"))
        return cls(group == "pd", np.array([study.number(subject, "age") for subject in subjects]), sex, centre)

    @property
    def categories(self) -> dict[str, np.ndarray]:
        """The confounds other than age, each of shape (people,)."""
        return {"sex": self.sex, "centre": self.centre}

    @property
    def known(self) -> list[str]:
        """The confounds that the study gives, and that vary."""
        varying = [name for name, values in self.categories.items() if len(_levels(values)) > 1]
        return ["age", *varying] if len(np.unique(stats.finite(self.age))) > 1 else varying

    def regressors(self, name: str) -> np.ndarray:
        """A confound as numbers, of shape (people, columns): age itself, or one indicator for each level."""
        if name == "age":
            return self.age[:, None]
        return (self.categories[name][:, None] == _levels(self.categories[name])).astype(float)


class AmongAlike(TypedDict):
    """The AUROC over pairs that are alike, its 95% interval, and how many `people` are in such a pair."""

    people: int
    auroc: float
    interval: list[float]


class Audit(TypedDict):
    """Whether one method's scores hold up where the confounds cannot help."""

    subgroups: list[Row]
    """For each, its name, the sizes and ages of both groups, and its `Performance`."""
    age_correlation: dict[str, dict[str, float]]
    """By group, Spearman's `rho` of score with age, and its `p`."""
    among_alike: AmongAlike


def _levels(values: np.ndarray) -> np.ndarray:
    return np.unique(values[values != ""])


def in_words(names: Sequence[str]) -> str:
    """Such as "age, sex and centre"."""
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def confounds_alone(study: Study, table: InputTable, folds: Sequence[Split[Person]]) -> dict[str, list[HeldOut]]:
    """Logistic regression on each confound, and on them together, over the same folds. The last uses them all."""
    from sklearn.linear_model import LogisticRegression

    people, weights = People.of(study, table.subjects.tolist()), table.person_weights

    def held_out(names: Sequence[str], fold: Split[Person]) -> HeldOut:
        train, test = table.among(fold.train), table.among(fold.test)
        values = np.hstack([people.regressors(name) for name in names])
        inputs = Scale.of(values[train]).standardised(values)
        fitted = LogisticRegression(class_weight="balanced").fit(inputs[train], table.has_pd[train], weights[train])
        return HeldOut(np.flatnonzero(test), fitted.predict_proba(inputs[test])[:, 1], 0.5)

    sets = {in_words(names): names for names in (*([n] for n in people.known), people.known[:2], people.known) if names}
    return {words: [held_out(names, fold) for fold in folds] for words, names in sets.items()}


def _years_apart(people: People, caliper_years: float, same: Sequence[str]) -> np.ndarray:
    """For each person with PD and each control, their difference in age if they are alike, and else infinity."""
    ill, well = people.has_pd, ~people.has_pd
    apart = abs(people.age[ill, None] - people.age[well]) if "age" in same else np.zeros((ill.sum(), well.sum()))
    alike = apart <= caliper_years
    for values in (people.categories[name] for name in same if name != "age"):
        alike &= (values[ill, None] == values[well]) & (values[well] != "")
    return np.where(alike, apart, np.inf)


def matched(people: People, caliper_years: float, same: Sequence[str]) -> np.ndarray:
    """Who is in a one-to-one match on the confounds `same`, nearest ages first, as a mask of shape (people,)."""
    apart = _years_apart(people, caliper_years, same)
    ill, well, taken = np.flatnonzero(people.has_pd), np.flatnonzero(~people.has_pd), np.zeros(len(people.age), bool)
    for place in np.argsort(apart, axis=None, kind="stable")[: np.isfinite(apart).sum()]:
        pair = [ill[place // len(well)], well[place % len(well)]]
        if not taken[pair].any():
            taken[pair] = True
    return taken


def auroc_among_alike(people: People, p_pd: np.ndarray) -> AmongAlike:
    """The AUROC where no known confound can help. It is NaN with under MIN_MATCHED people of either group.

    Parameters
    ----------
    p_pd : ndarray, shape (people,)

    Notes
    -----
    1. Pair each person with PD with every control of the same sex and centre, within 3 years of age.
    2. Take the share of pairs in which the person with PD scores higher. A tie counts half.
    3. For the interval, resample the people of each group, not the pairs.

    References
    ----------
    ambulo's own design: one-to-one matching, as in the paper, leaves out most people of the larger group.
    """
    pairs = np.isfinite(_years_apart(people, CALIPERS_YEARS[0], people.known)).astype(float)
    counts = [int(pairs.any(axis=axis).sum()) for axis in (1, 0)]
    if min(counts) < MIN_MATCHED:
        return AmongAlike(people=sum(counts), auroc=np.nan, interval=[np.nan, np.nan])
    wins = pairs * (np.sign(p_pd[people.has_pd, None] - p_pd[~people.has_pd]) + 1) / 2
    rng = np.random.default_rng(0)
    ill, well = (rng.multinomial(n, np.full(n, 1 / n), stats.BOOTSTRAP_DRAWS) for n in pairs.shape)
    won, compared = ((ill @ matrix * well).sum(axis=1) for matrix in (wins, pairs))
    interval = np.percentile(won[compared > 0] / compared[compared > 0], [2.5, 97.5])
    return AmongAlike(people=sum(counts), auroc=wins.sum() / pairs.sum(), interval=interval.tolist())


def _subgroups(people: People) -> dict[str, np.ndarray]:
    groups = {"Everyone": np.ones(len(people.age), bool)}
    if "age" in people.known:
        groups |= {f"Age-matched (±{years} years)": matched(people, years, ["age"]) for years in CALIPERS_YEARS}
        bands = people.age < 65, (people.age >= 65) & (people.age <= 75), people.age > 75
        groups |= dict(zip(("Age under 65", "Age 65 to 75", "Age over 75"), bands))
    if people.known not in ([], ["age"]):
        groups[f"Matched on {in_words(people.known)}"] = matched(people, CALIPERS_YEARS[0], people.known)
    for name, values in people.categories.items():
        if name in people.known:
            groups |= {f"{name.capitalize()} {level}": values == level for level in _levels(values)}
    return {name: members for name, members in groups.items() if members.any()}


def audit(people: People, p_pd: np.ndarray, predicted_pd: np.ndarray) -> Audit:
    """Score each subgroup and matched set, and correlate the score with age within each group.

    Parameters
    ----------
    p_pd, predicted_pd : ndarray, shape (people,)
        One held-out probability and answer for each person.
    """
    from scipy.stats import spearmanr

    groups, rows, correlations = {"pd": people.has_pd, "control": ~people.has_pd}, list[Row](), {}
    for name, members in _subgroups(people).items():
        ages = {group: people.age[members & side] for group, side in groups.items()}
        row: dict[str, Cell] = {"subgroup": name, **{f"n_{group}": len(years) for group, years in ages.items()}}
        row |= {f"age_{group}": stats.mean(years) for group, years in ages.items()}
        if "matched" in name.casefold() and "age" in people.known:
            row["p_age_balance"] = stats.welch_p(*ages.values())
        rows.append(row | performance(people.has_pd[members], p_pd[members], predicted_pd[members])._asdict())
    for group, members in groups.items():
        aged = members & np.isfinite(people.age)
        if aged.sum() > 2 and np.ptp(people.age[aged]) and np.ptp(p_pd[aged]):
            correlations[group] = dict(zip(("rho", "p"), spearmanr(people.age[aged], p_pd[aged])))
    return Audit(subgroups=rows, age_correlation=correlations, among_alike=auroc_among_alike(people, p_pd))


def verdict(known: Sequence[str], alike: AmongAlike, gain: PairedTests | None) -> tuple[bool, str]:
    """Whether the sensors are shown to add to the `known` confounds, and a plain sentence that says why."""
    if not known:
        return False, "Age, sex and centre are not known or do not vary, so their part in this score cannot be checked."
    words, (low, high) = in_words(known), alike["interval"]
    if np.isnan(low):
        too_few = f"Too few people with PD and controls are alike in {words}"
        return False, f"{too_few}, so the sensors are not shown to add anything."
    among = f"among people alike in {words}, the AUROC is {alike['auroc']:.2f} (95% interval {low:.2f} to {high:.2f})"
    if low <= 0.5:
        return False, f"The sensors add nothing that this study can show: {among}, and chance is 0.5."
    if gain and gain["ci_low"] <= 0:
        return False, f"The sensors do no better than {words} alone, as far as this study can show. Still, {among}."
    return True, f"The sensors add to {words}: {among}."
