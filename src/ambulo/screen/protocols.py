"""Who is trained on and who is tested, for each `--protocol` of screening."""

from collections.abc import Mapping

from ambulo.core.errors import InputError
from ambulo.core.person import Person
from ambulo.core.study import Study
from ambulo.workflow.splits import Split, person_folds

MIN_PER_GROUP = 2
"""The fewest people of a group that a fit needs."""


def smaller_group(groups: Mapping[Person, float]) -> int:
    """How many people the smaller group has."""
    return min(sum(value == group for value in groups.values()) for group in (0, 1))


def centre_folds(study: Study, groups: Mapping[Person, float]) -> list[Split[Person]]:
    """Each centre in turn is tested on what the others taught."""
    centres = {person: study.fact(person.subject, "centre") for person in groups}
    if not all(centres.values()) or len(set(centres.values())) < 2:
        raise InputError(f"{study.path}: --protocol centre needs a centre for everyone, and two centres or more.")
    folds = []
    for number, centre in enumerate(sorted(set(centres.values()))):
        train, test = (tuple(s for s in groups if (centres[s] == centre) == tested) for tested in (False, True))
        if smaller_group({person: groups[person] for person in train}) < MIN_PER_GROUP:
            raise InputError(
                f"{study.path}: without centre {centre}, one group is all but gone. Centre and group cannot be told "
                "apart in this study, so no score from it shows that the sensors detect the disease."
            )
        folds.append(Split(number, train, test))
    return folds


def subject_folds(groups: Mapping[Person, float], folds: int, seed: int, repeats: int) -> list[Split[Person]]:
    """Repeated folds by person, each with both groups in it."""
    if (smaller := smaller_group(groups)) < folds:
        raise InputError(f"The smaller group has {smaller} usable people, too few for {folds} folds. Lower --folds.")
    return person_folds(groups, folds, seed, repeats)
