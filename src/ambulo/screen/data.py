"""Reads a study's tasks into the table of inputs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ambulo.core.errors import InputError
from ambulo.core.person import Person
from ambulo.core.recording import Recording
from ambulo.core.study import Entry, Occasion, Study
from ambulo.io.quality import fingerprints
from ambulo.io.read import read_recording
from ambulo.models.roster import Read
from ambulo.run.runner import Runner
from ambulo.screen.features import by_extreme
from ambulo.screen.inputs import InputTable
from ambulo.screen.mounting import turned
from ambulo.screen.sources import Source
from ambulo.workflow.loading import Ledger
from ambulo.workflow.per_recording import map_recordings

GROUPS = ("control", "pd")


class Extracted(NamedTuple):
    """What `Source.extract` gave for one recording, and what the roster knows that recording by."""

    rows: np.ndarray
    counts: np.ndarray
    fingerprints: list[str]


def task_of(entry: Entry) -> str:
    """A recording's task, in the form in which tasks are compared."""
    return entry.task.casefold()


def labelled(study: Study, ledger: Ledger) -> Study:
    """The people who are known to have PD or to be controls."""
    known = [subject for subject in study.subjects if study.fact(subject, "group") in GROUPS]
    if not known:
        raise InputError(f"{study.path}: nobody has a group. Give participants.csv a group column of pd and control.")
    for subject in sorted(set(study.subjects) - set(known)):
        reason = f"the group, '{study.fact(subject, 'group')}', is neither pd nor control"
        ledger.note(str(Person(subject, ledger.cohort)), reason, True)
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


def extracted(source: Source, entry: Entry, recording: Recording) -> Extracted:
    """One recording's input, once its sensors are turned to the source's mounting."""
    rows, counts = source.extract(turned(recording, entry, source.mounting))
    return Extracted(rows, counts, fingerprints(recording))


def _extract(source: Source, entry: Entry) -> Extracted:
    return extracted(source, entry, read_recording(entry))


def load_inputs(study: Study, source: Source, tasks: Sequence[str], runner: Runner, ledger: Ledger) -> InputTable:
    """Read the recordings of these tasks, and note in the ledger whatever cannot be used.

    Only the encoder's results are worth keeping for another run.
    """
    wanted = {task.casefold() for task in tasks}
    part = replace(study, entries=tuple(entry for entry in study.entries if task_of(entry) in wanted))
    if not part.entries:
        raise InputError(f"{study.path}: it has none of the tasks {', '.join(tasks)}. Check its task column.")
    costly = source.kind == "encoder"
    runner = runner if costly else Runner(None, runner.compute)
    results = map_recordings(runner, _extract, source, part, ledger, "Reading tasks", costly=costly)
    usable = [(entry, result) for entry, result in zip(part.entries, results) if isinstance(result, Extracted)]
    ledger.roster.add_recordings([Read(ledger.person(entry), entry.name, own.fingerprints) for entry, own in usable])
    by_entry = {id(entry): result for entry, result in usable}
    table, reasons = assemble(study, [by_entry.get(id(entry)) for entry in study.entries], source, tasks)
    for occasion, reason in reasons.items():
        person = Person(occasion.subject, ledger.cohort)
        ledger.note(" ".join(filter(None, (str(person), occasion.visit, occasion.condition))), reason, True)
    if not table.occasions:
        raise InputError(f"{study.path}: nobody can be scored, as {next(iter(reasons.values()))}.")
    return replace(table, cohorts=[ledger.cohort] * len(table.occasions))


def assemble(
    study: Study, results: Sequence[Extracted | None], source: Source, tasks: Sequence[str]
) -> tuple[InputTable, dict[Occasion, str]]:
    """The occasions that have at least half of the tasks and sensors, and for the others the reason.

    `results` has one item for each of the study's entries, with None for one that gave nothing.
    """
    found: dict[Occasion, dict[str, list[Extracted]]] = {entry.occasion: {} for entry in study.entries}
    for entry, result in zip(study.entries, results):
        if result:
            found[entry.occasion].setdefault(task_of(entry), []).append(result)
    width = next((result.rows.shape[-1] for result in results if result and source.pooled), 1)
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
        windows.append([np.concatenate([r.rows for r in c]) if c and not source.pooled else None for c in cells])
    has_pd = np.array([study.fact(occasion.subject, "group") == "pd" for occasion in occasions], bool)
    return InputTable(source.kind, source.channels, tuple(tasks), occasions, has_pd, np.array(tokens), windows), reasons


def _mean(results: Sequence[Extracted], shape: tuple[int, int]) -> np.ndarray:
    """Over the windows of all of a task's recordings. A value that one of them lacks comes from the others."""
    total, count = np.zeros((2, *shape), np.float32)
    for result in results:
        total += np.nan_to_num(result.rows[0]) * result.counts[:, None]
        count += np.isfinite(result.rows[0]) * result.counts[:, None]
    return total / np.where(count > 0, count, np.float32(np.nan))
