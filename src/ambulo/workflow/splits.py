"""Splits by person. Nobody is ever on both sides of one."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ambulo.core.errors import InputError
from ambulo.core.person import given_id, unlike


class Fold(NamedTuple):
    repeat: int
    fold: int
    train: tuple[str, ...]
    test: tuple[str, ...]


class Split(NamedTuple):
    """Examples by their place in a list."""

    fold: int
    train: tuple[int, ...]
    test: tuple[int, ...]


def splits_of(subjects: Sequence[str], folds: Sequence[Fold], own: int | None = None) -> list[Split]:
    """The folds, for examples of these subjects. Examples from `own` on are further data, which is only trained on."""
    own = len(subjects) if own is None else own
    splits = []
    for fold in folds:
        train = [subject in fold.train for subject in subjects[:own]] + unlike(fold.test, subjects[own:])
        test = tuple(n for n, subject in enumerate(subjects[:own]) if subject in fold.test)
        splits.append(Split(fold.fold, tuple(np.flatnonzero(train).tolist()), test))
    return splits


def person_folds(strata: Mapping[str, float], folds: int, seed: int, repeats: int = 1) -> list[Fold]:
    """Deals people into folds in the order of their stratum (a group, or a time frozen), so that folds are alike.

    With fewer people than folds, each person is a fold.
    """
    if folds < 2 or repeats < 1:
        raise InputError("--folds must be at least 2, and --repeats at least 1.")
    people = sorted(strata)
    if len(people) < 2:
        raise InputError("A split by person needs at least two people with usable, labelled recordings.")
    folds, splits = min(folds, len(people)), []
    for repeat in range(repeats):
        rng = np.random.default_rng([seed, repeat])
        order = sorted(rng.permutation(people).tolist(), key=lambda person: -strata[person])
        values = [strata[person] for person in order]
        # Few strata are groups, which an unbroken deal spreads evenly; otherwise each round is dealt at random.
        rounds = -(-len(order) // folds)
        grouped = len(set(values)) <= rounds
        seats = np.concatenate([np.arange(folds) if grouped else rng.permutation(folds) for _ in range(rounds)])
        for fold in range(folds):
            test = {person for person, seat in zip(order, seats) if seat == fold}
            splits.append(Fold(repeat, fold, tuple(p for p in people if p not in test), tuple(sorted(test))))
    return splits


def folds_by_id(strata: Mapping[str, float], folds: int, seed: int) -> list[Fold]:
    """`person_folds` for several cohorts. Those who share an id share a fold, in case they are one person."""
    sharing: dict[str, list[str]] = {}
    for person in sorted(strata):
        sharing.setdefault(given_id(person), []).append(person)
    firsts = {people[0]: float(np.mean([strata[p] for p in people])) for people in sharing.values()}

    def everyone(side: Sequence[str]) -> tuple[str, ...]:
        return tuple(person for first in side for person in sharing[given_id(first)])

    return [f._replace(train=everyone(f.train), test=everyone(f.test)) for f in person_folds(firsts, folds, seed)]


def hold_out(strata: Mapping[str, float], share: float, seed: int) -> Fold:
    """One split with about this share of people on the test side."""
    return person_folds(strata, max(2, round(1 / share)), seed)[0]


def nested_folds(strata: Mapping[str, float], folds: int, seed: int) -> tuple[list[Fold], Fold]:
    """Folds for choosing, among four fifths of the people, and the split that tests the choice on the rest."""
    final = hold_out(strata, 0.2, seed)
    return person_folds({person: strata[person] for person in final.train}, folds, seed), final
