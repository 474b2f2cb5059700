"""Splits into what a fit sees and what it is tested on. In a split by person, nobody is ever on both sides."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from ambulo.core.errors import InputError
from ambulo.core.person import Person

Unit = TypeVar("Unit", Person, int, str)
UNUSED, TRAIN, TEST = range(3)


class Split(NamedTuple, Generic[Unit]):
    """One fold. A `Split[Person]` names people, and a `Split[int]` names examples by their place in a list."""

    fold: int
    train: tuple[Unit, ...]
    test: tuple[Unit, ...]
    roles: Mapping[Unit, np.ndarray] = {}
    """For a unit that is divided in time, UNUSED, TRAIN or TEST at each of its moments. The others are used whole."""
    shuffled: bool = False
    """Whether those roles were dealt at random, and not in blocks."""
    repeat: int = 0

    def tested(self, unit: Unit) -> np.ndarray | slice:
        """An index to the tested moments of a unit: a mask of shape (moments,), or all of them."""
        return self.roles[unit] == TEST if unit in self.roles else slice(None)


class Further(NamedTuple):
    """Who of the further cohorts a fit may see. They are never tested."""

    barred: frozenset[Person] = frozenset()
    """Those who have a recording in the tested study too."""
    different_people: bool = False
    """Whether an id that two cohorts share is known to be a coincidence."""
    first: int = 1
    """The number of the first further cohort. Those before it are tested."""

    def rows(self, people: Sequence[Person], tested: Iterable[Person]) -> list[int]:
        """The places in `people` of the further people who cannot be any of those `tested`."""
        ids = set() if self.different_people else {person.caseless_id for person in tested}
        return [
            row
            for row, person in enumerate(people)
            if person.cohort >= self.first and person not in self.barred and person.caseless_id not in ids
        ]


def rows_of(
    people: Sequence[Person], splits: Iterable[Split[Person]], further: Further | None = None
) -> list[Split[int]]:
    """The splits, for a list of examples that belong to `people`. With `further`, those it allows are trained on."""

    def rows(side: Iterable[Person]) -> list[int]:
        members = set(side)
        return [row for row, person in enumerate(people) if person in members]

    found = []
    for split in splits:
        train = rows(split.train) + (further.rows(people, split.test) if further else [])
        found.append(Split(split.fold, tuple(train), tuple(rows(split.test)), repeat=split.repeat))
    return found


def person_folds(strata: Mapping[Unit, float], folds: int, seed: int, repeats: int = 1) -> list[Split[Unit]]:
    """Deal people into folds that are alike in `strata`: each person's group, or their time frozen.

    Notes
    -----
    1. Shuffle the people, and sort them by stratum. With fewer people than folds, each person is a fold.
    2. Deal them out in rounds of one to each fold. Few strata are groups, which an unbroken deal spreads evenly;
       otherwise each round is dealt at random, so that the first fold does not always get the highest.
    3. Start again with another shuffle for each repeat.

    References
    ----------
    ambulo's own design: a time frozen is no class, and stratified folds usually need classes.
    """
    if folds < 2:
        raise InputError("--folds must be at least 2.")
    if repeats < 1:
        raise InputError("--repeats must be at least 1.")
    people = sorted(strata)
    if len(people) < 2:
        raise InputError("A split by person needs at least two people with usable, labelled recordings.")
    folds, splits = min(folds, len(people)), []
    rounds = -(-len(people) // folds)
    grouped = len(set(strata.values())) <= rounds
    for repeat in range(repeats):
        rng = np.random.default_rng([seed, repeat])
        order = sorted((people[place] for place in rng.permutation(len(people))), key=lambda person: -strata[person])
        seats = np.concatenate([np.arange(folds) if grouped else rng.permutation(folds) for _ in range(rounds)])
        for fold in range(folds):
            test = {person for person, seat in zip(order, seats) if seat == fold}
            splits.append(Split(fold, tuple(p for p in people if p not in test), tuple(sorted(test)), repeat=repeat))
    return splits


def folds_by_id(strata: Mapping[Person, float], folds: int, seed: int) -> list[Split[Person]]:
    """`person_folds` for several cohorts. Those who share an id share a fold, in case they are one person."""
    sharing: dict[str, list[Person]] = {}
    for person in sorted(strata):
        sharing.setdefault(person.caseless_id, []).append(person)
    firsts = {people[0]: float(np.mean([strata[p] for p in people])) for people in sharing.values()}

    def everyone(side: Sequence[Person]) -> tuple[Person, ...]:
        return tuple(person for first in side for person in sharing[first.caseless_id])

    return [Split(own.fold, everyone(own.train), everyone(own.test)) for own in person_folds(firsts, folds, seed)]


def cohort_folds(people: Iterable[Person], different_people: bool) -> list[Split[Person]]:
    """Leave out each cohort in turn, and with it whoever shares one of its ids, unless they are `different_people`."""
    people, splits = sorted(set(people)), []
    for cohort in sorted({person.cohort for person in people}):
        test = tuple(person for person in people if person.cohort == cohort)
        ids = set() if different_people else {person.caseless_id for person in test}
        train = tuple(person for person in people if person.cohort != cohort and person.caseless_id not in ids)
        splits.append(Split(cohort, train, test))
    return splits


def hold_out(strata: Mapping[Unit, float], share: float, seed: int) -> Split[Unit]:
    """One split with about this share of people on the test side."""
    return person_folds(strata, max(2, round(1 / share)), seed)[0]


def nested_folds(strata: Mapping[Person, float], folds: int, seed: int) -> tuple[list[Split[Person]], Split[Person]]:
    """Folds for choosing, among four fifths of the people, and the split that tests the choice on the rest."""
    final = hold_out(strata, 0.2, seed)
    return person_folds({person: strata[person] for person in final.train}, folds, seed), final
