"""The splits that force has beside those by person."""

from collections.abc import Iterable, Sequence

import numpy as np

from ambulo.core.errors import InputError
from ambulo.core.person import Person
from ambulo.core.study import Study
from ambulo.force.data import Walk
from ambulo.workflow.splits import Further, Split


def strata(study: Study, people: Iterable[Person]) -> dict[Person, float]:
    """Whether each of the study's own people has PD, so that folds get their share of both groups."""
    return {person: study.fact(person.subject, "group") == "pd" for person in people if not person.cohort}


def trial_splits(walks: Sequence[Walk], folds: int, seed: int, further: Further) -> list[Split[int]]:
    """Each person's recordings are dealt over the folds, so that everyone is on both sides and no recording is."""
    if folds < 2:
        raise InputError("--folds must be at least 2.")
    own = {number: walk for number, walk in enumerate(walks) if not walk.person.cohort}
    people = sorted({walk.person for walk in own.values()})
    rng, fold_of = np.random.default_rng(seed), dict[str, int]()
    for person in people:
        for name in rng.permutation(sorted({walk.recording for walk in own.values() if walk.person == person})):
            fold_of[str(name)] = len(fold_of) % folds
    if len(fold_of) < 2:
        raise InputError("--protocol intra needs at least two recordings with measured force.")
    tested = [{n for n, walk in own.items() if fold_of[walk.recording] == fold} for fold in range(folds)]
    others = further.rows([walk.person for walk in walks], people)
    return [
        Split(fold, (*(n for n in own if n not in test), *others), tuple(sorted(test)))
        for fold, test in enumerate(tested)
        if test
    ]


def within_groups(splits: Sequence[Split[int]], groups: Sequence[str]) -> list[Split[int]]:
    """Each split once for each group. Walks beyond `groups` are further training data, and serve all."""
    parts = [
        Split(
            split.fold,
            tuple(n for n in split.train if n >= len(groups) or groups[n] == group),
            tuple(n for n in split.test if groups[n] == group),
        )
        for group in sorted(set(groups))
        for split in splits
    ]
    if any(part.test and not part.train for part in parts):
        raise InputError("--per-group needs at least two people in each group.")
    return [part for part in parts if part.test]
