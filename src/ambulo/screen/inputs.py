"""A study as a screening method sees it: one row for each person, visit and condition, and one cell for each task."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import repeat

import numpy as np

from ambulo.core.person import Person
from ambulo.core.study import Occasion


@dataclass(frozen=True)
class InputTable:
    """What a `Source` made of a study. A row is an occasion: one person at one visit and condition."""

    kind: str
    """That of the source."""
    channels: tuple[str, ...]
    tasks: tuple[str, ...]
    occasions: Sequence[Occasion]
    has_pd: np.ndarray
    """Of shape (occasions,)."""
    tokens: np.ndarray
    """For a token source, of shape (occasions, tasks, slots, width), with NaN for what is missing."""
    windows: Sequence[Sequence[np.ndarray | None]]
    """For the other sources, the rows of each occasion and task."""
    cohorts: Sequence[int] = ()
    """The number of each row's cohort, as in `Person`. Empty where all are of the study at hand."""

    @property
    def people(self) -> list[Person]:
        """Whose each row is."""
        return [Person(row.subject, number) for row, number in zip(self.occasions, self.cohorts or repeat(0))]

    @property
    def person_numbers(self) -> np.ndarray:
        """A number for each row's person, of shape (occasions,), in their sorted order."""
        people = self.people
        numbers = {person: number for number, person in enumerate(sorted(set(people)))}
        return np.array([numbers[person] for person in people], int)

    def among(self, people: Iterable[Person]) -> np.ndarray:
        """Whether each row belongs to one of these people, of shape (occasions,)."""
        members = set(people)
        return np.array([person in members for person in self.people], bool)

    @property
    def subjects(self) -> np.ndarray:
        """Each row's id, of shape (occasions,). For reports: two cohorts may share one."""
        return np.array([occasion.subject for occasion in self.occasions])

    @property
    def groups(self) -> dict[Person, float]:
        """For each person, 1 for PD and 0 for a control."""
        return dict(zip(self.people, self.has_pd.astype(float).tolist()))

    @property
    def own_groups(self) -> dict[Person, float]:
        """`groups`, without the people of further cohorts, who are never tested."""
        return {person: group for person, group in self.groups.items() if not person.cohort}

    @property
    def person_weights(self) -> np.ndarray:
        """Weights of shape (occasions,), by which a person with several occasions still counts once."""
        person = self.person_numbers
        return 1 / np.bincount(person)[person]

    @property
    def balanced_weights(self) -> np.ndarray:
        """`person_weights`, of the same shape, scaled so that both groups weigh alike."""
        weights = self.person_weights
        return weights * weights.sum() / (2 * np.bincount(self.has_pd, weights, 2)[self.has_pd.astype(int)])

    @property
    def done(self) -> np.ndarray:
        """Whether each occasion has each task, of shape (occasions, tasks)."""
        has_windows = [[cell is not None for cell in row] for row in self.windows]
        return np.isfinite(self.tokens[..., 0]).any(axis=2) | has_windows

    def rows(self, kept: np.ndarray) -> "InputTable":
        """Just some rows.

        Parameters
        ----------
        kept : ndarray of bool, shape (occasions,)
        """
        numbers = np.flatnonzero(kept).tolist()
        occasions, windows = [self.occasions[n] for n in numbers], [self.windows[n] for n in numbers]
        cohorts = [self.cohorts[n] for n in numbers] if self.cohorts else ()
        has_pd, tokens = self.has_pd[numbers], self.tokens[numbers]
        return replace(self, occasions=occasions, has_pd=has_pd, tokens=tokens, windows=windows, cohorts=cohorts)

    def of(self, people: Iterable[Person]) -> "InputTable":
        """Just the rows of these people."""
        return self.rows(self.among(people))

    def plus(self, other: "InputTable") -> "InputTable":
        """With the rows of another table of the same source and tasks."""
        return replace(
            self,
            occasions=[*self.occasions, *other.occasions],
            has_pd=np.r_[self.has_pd, other.has_pd],
            tokens=np.concatenate([self.tokens, other.tokens]),
            windows=[*self.windows, *other.windows],
            cohorts=[person.cohort for person in (*self.people, *other.people)],
        )
