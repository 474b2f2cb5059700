"""A person is a cohort and a subject: many studies have an S01."""

from typing import NamedTuple


class Person(NamedTuple):
    """One participant. People sort by subject first, so that adding a cohort does not reorder the others."""

    subject: str
    """The id that their own study gives them."""
    cohort: int = 0
    """0 for the study at hand, and 1 onward for each cohort of further training data."""

    @property
    def caseless_id(self) -> str:
        """People of two cohorts who share it may yet be one person, so a split keeps them on one side."""
        return self.subject.casefold()

    def __str__(self) -> str:
        return f"{self.subject} (cohort {self.cohort + 1})" if self.cohort else self.subject
