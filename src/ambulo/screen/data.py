"""A study as a screening method sees it: one row for each person, visit and condition, and one cell for each task."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import repeat

import numpy as np

from ambulo.core.errors import InputError
from ambulo.core.person import Person
from ambulo.core.recording import Recording
from ambulo.core.study import Entry, Occasion, Study
from ambulo.io.quality import fingerprints
from ambulo.io.read import read_recording
from ambulo.models.roster import Read
from ambulo.run.runner import Result, Runner
from ambulo.screen.features import by_extreme
from ambulo.screen.mounting import turned
from ambulo.screen.sources import Source
from ambulo.workflow.loading import Ledger
from ambulo.workflow.per_recording import map_recordings

GROUPS = ("control", "pd")


@dataclass(frozen=True)
class Cohort:
    kind: str
    channels: tuple[str, ...]
    tasks: tuple[str, ...]
    occasions: Sequence[Occasion]
    has_pd: np.ndarray
    tokens: np.ndarray
    """For a token source, of shape (occasions, tasks, slots, width), with NaN for what is missing."""
    windows: Sequence[Sequence[np.ndarray | None]]
    """For the other sources, the rows of each occasion and task."""
    cohorts: Sequence[int] = ()
    """The number of each row's cohort, as in `Person`. Empty where all are of the study at hand."""

    @property
    def people(self) -> list[Person]:
        """Whose each row is."""
        return [Person(row[0], cohort) for row, cohort in zip(self.occasions, self.cohorts or repeat(0))]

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
        return np.array([occasion[0] for occasion in self.occasions])

    @property
    def groups(self) -> dict[Person, float]:
        return dict(zip(self.people, self.has_pd.astype(float).tolist()))

    @property
    def person_weights(self) -> np.ndarray:
        """A person with several occasions still counts once."""
        person = self.person_numbers
        return 1 / np.bincount(person)[person]

    @property
    def balanced_weights(self) -> np.ndarray:
        weights = self.person_weights
        return weights * weights.sum() / (2 * np.bincount(self.has_pd, weights, 2)[self.has_pd.astype(int)])

    @property
    def done(self) -> np.ndarray:
        """Whether each occasion has each task."""
        return np.isfinite(self.tokens[..., 0]).any(axis=2) | [
            [cell is not None for cell in row] for row in self.windows
        ]

    def rows(self, kept: np.ndarray) -> "Cohort":
        numbers = np.flatnonzero(kept).tolist()
        occasions, windows = [self.occasions[n] for n in numbers], [self.windows[n] for n in numbers]
        return replace(
            self,
            occasions=occasions,
            has_pd=self.has_pd[numbers],
            tokens=self.tokens[numbers],
            windows=windows,
            cohorts=[self.cohorts[n] for n in numbers] if self.cohorts else (),
        )

    def of(self, people: Iterable[Person]) -> "Cohort":
        return self.rows(self.among(people))

    def plus(self, other: "Cohort") -> "Cohort":
        return replace(
            self,
            occasions=[*self.occasions, *other.occasions],
            has_pd=np.r_[self.has_pd, other.has_pd],
            tokens=np.concatenate([self.tokens, other.tokens]),
            windows=[*self.windows, *other.windows],
            cohorts=[person.cohort for person in (*self.people, *other.people)],
        )


def task_of(entry: Entry) -> str:
    return entry.task.casefold()


def labelled(study: Study, ledger: Ledger) -> Study:
    """The people who are known to have PD or to be controls."""
    known = [subject for subject in study.subjects if study.fact(subject, "group") in GROUPS]
    if not known:
        raise InputError(f"{study.path}: nobody has a group. Give participants.csv a group column of pd and control.")
    for subject in sorted(set(study.subjects) - set(known)):
        ledger.note(
            str(Person(subject, ledger.cohort)),
            f"the group, '{study.fact(subject, 'group')}', is neither pd nor control",
            True,
        )
    return study.only(known)


def common_tasks(study: Study, asked: Sequence[str] | None) -> tuple[str, ...]:
    """By default, the tasks that at least half of each group did. One that a single group did would give it away."""
    names = {task_of(entry): entry.task for entry in study.entries}
    if unknown := [task for task in asked or () if task.casefold() not in names]:
        raise InputError(f"{study.path}: it has no task '{unknown[0]}'. It has {', '.join(names.values())}.")
    if asked:
        return tuple(dict.fromkeys(names[task.casefold()] for task in asked))
    sizes = Counter(study.fact(subject, "group") for subject in study.subjects)
    done = Counter((study.fact(s, "group"), task) for s, task in {(e.subject, task_of(e)) for e in study.entries})
    tasks = [names[task] for task in sorted(names) if all(2 * done[group, task] >= sizes[group] for group in sizes)]
    if not tasks:
        raise InputError(
            f"{study.path}: no task was done by half of each group. Check the task column, or give --tasks."
        )
    return tuple(tasks)


def extracted(source: Source, entry: Entry, recording: Recording) -> Result:
    rows, counts = source.extract(turned(recording, entry, source.mounting))
    return {"rows": rows, "counts": counts, "fingerprints": fingerprints(recording)}


def _extract(source: Source, entry: Entry) -> Result:
    return extracted(source, entry, read_recording(entry))


def load_cohort(study: Study, source: Source, tasks: Sequence[str], runner: Runner, ledger: Ledger) -> Cohort:
    """Only the encoder's results are worth keeping for another run."""
    wanted = {task.casefold() for task in tasks}
    part = replace(study, entries=tuple(entry for entry in study.entries if task_of(entry) in wanted))
    if not part.entries:
        raise InputError(f"{study.path}: it has none of the tasks {', '.join(tasks)}. Check its task column.")
    runner = runner if source.kind == "encoder" else Runner(None, runner.compute)
    results = dict(zip(map(id, part.entries), map_recordings(runner, _extract, source, part, ledger, "Reading tasks")))
    found = [(entry, results[id(entry)]) for entry in part.entries]
    ledger.roster.add_recordings(
        [Read(ledger.person(entry), entry.name, own["fingerprints"]) for entry, own in found if "rows" in own]
    )
    cohort, reasons = assemble(study, [results.get(id(entry), {}) for entry in study.entries], source, tasks)
    for occasion, reason in reasons.items():
        ledger.note(" ".join(filter(None, (str(Person(occasion[0], ledger.cohort)), *occasion[1:]))), reason, True)
    if not cohort.occasions:
        raise InputError(f"{study.path}: nobody can be scored, as {next(iter(reasons.values()))}.")
    return replace(cohort, cohorts=[ledger.cohort] * len(cohort.occasions))


def assemble(
    study: Study, results: Sequence[Result], source: Source, tasks: Sequence[str]
) -> tuple[Cohort, dict[Occasion, str]]:
    """The occasions that have at least half of the tasks and sensors, and for the others the reason."""
    found: dict[Occasion, dict[str, list[Result]]] = {entry.occasion: {} for entry in study.entries}
    for entry, result in zip(study.entries, results):
        if "rows" in result:
            found[entry.occasion].setdefault(task_of(entry), []).append(result)
    width = next((result["rows"].shape[-1] for result in results if "rows" in result and source.pooled), 1)
    occasions, tokens, windows, reasons = [], [], [], {}
    for occasion, done in sorted(found.items()):
        cells = [done.get(task.casefold(), []) for task in tasks]
        means = np.stack([_mean(cell if source.pooled else [], (len(source.slots), width)) for cell in cells])
        present = np.isfinite(means[..., 0]) if source.pooled else np.array([[bool(cell)] for cell in cells])
        if source.kind == "features":
            present = np.isfinite(by_extreme(means[..., :1], source.channels)[..., 0])
        if present.mean() < 0.5:
            absent = [task or "(unnamed)" for task, cell in zip(tasks, cells) if not cell]
            lacking = f"the tasks {', '.join(absent)} are missing or unusable" if absent else "sensors are missing"
            reasons[occasion] = f"under half of the model's tasks and sensors were measured: {lacking}"
            continue
        occasions.append(occasion)
        tokens.append(means)
        windows.append(
            [np.concatenate([r["rows"] for r in cell]) if cell and not source.pooled else None for cell in cells]
        )
    has_pd = np.array([study.fact(occasion[0], "group") == "pd" for occasion in occasions], bool)
    return Cohort(source.kind, source.channels, tuple(tasks), occasions, has_pd, np.array(tokens), windows), reasons


def _mean(results: Sequence[Result], shape: tuple[int, int]) -> np.ndarray:
    """Over the windows of all of a task's recordings."""
    total, count = np.zeros(shape, np.float32), np.zeros((shape[0], 1), np.float32)
    for result in results:
        total += np.nan_to_num(result["rows"][0]) * result["counts"][:, None]
        count += result["counts"][:, None]
    return total / np.where(count > 0, count, np.float32(np.nan))
