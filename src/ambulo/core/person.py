"""Keeps apart the people of several cohorts. A person is a cohort and a subject: many studies have an S01."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ambulo.core.study import Study

_COHORT = re.compile(r" \(cohort \d+\)$")


def given_id(subject: str) -> str:
    """The id as its own study gives it, without case. Those who share one may yet be one person."""
    return _COHORT.sub("", subject).casefold()


def unlike(tested: Iterable[str], subjects: Sequence[str]) -> list[bool]:
    """For each subject, whether their id differs from that of everyone tested, so that a fit may safely see them."""
    ids = {given_id(subject) for subject in tested}
    return [given_id(subject) not in ids for subject in subjects]


def kept_apart(studies: Sequence[Study], different_people: bool = False) -> list[Study]:
    """The studies, with a cohort's number added to each id that an earlier one has too.

    With `different_people`, the ids are known to coincide, and `given_id` no longer links them.
    """
    taken, apart = set[str](), []
    for number, study in enumerate(studies, 1):
        mark = f" of cohort {number}" if different_people else f" (cohort {number})"
        names = {subject: subject + mark for subject in study.subjects if subject.casefold() in taken}
        taken.update(subject.casefold() for subject in study.subjects)
        entries = tuple(replace(entry, subject=names.get(entry.subject, entry.subject)) for entry in study.entries)
        people = {names.get(subject, subject): facts for subject, facts in study.participants.items()}
        apart.append(replace(study, entries=entries, participants=people))
    return apart


def as_cohorts(studies: Sequence[Study]) -> list[Study]:
    """Each study is a cohort, but single files from one folder are one together."""
    cohorts: dict[object, Study] = {}
    for number, study in enumerate(studies):
        key = study.path.resolve().parent if study.path.is_file() else number
        if earlier := cohorts.get(key):
            people = {**earlier.participants, **study.participants}
            study = replace(earlier, entries=earlier.entries + study.entries, participants=people)
        cohorts[key] = study
    return kept_apart(list(cohorts.values()))
