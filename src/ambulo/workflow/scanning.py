"""Reads each recording once, checks it once, finds its activity once, and hands all that to every job."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from ambulo.activity.finder import ActivityFinder
from ambulo.activity.record import SeriesActivity
from ambulo.core.errors import InputError
from ambulo.core.study import Entry, Study
from ambulo.io.quality import Quality, QualitySummary
from ambulo.io.read import read_blocks
from ambulo.report.timeline import Curve, Trace
from ambulo.run.memory import LONG_S, release_freed_memory
from ambulo.run.runner import Runner
from ambulo.workflow.consecutive_files import Span, as_wholes, series_blocks
from ambulo.workflow.job import Collector, Job, JoinsFiles, NoValue
from ambulo.workflow.loading import Ledger
from ambulo.workflow.per_recording import Failed, map_recordings

ByJob = dict[str, Any]
"""Under each job's name, `NoValue` or the record that the job `collects`. Only that job looks inside."""
AnyJob = TypeVar("AnyJob")


@dataclass(frozen=True)
class _Work(Generic[AnyJob]):
    """What the scans of all recordings share."""

    jobs: Mapping[str, AnyJob]
    heights_m: Mapping[str, float]
    """By subject, where the table of participants gives one."""
    recordings: int
    """How many share the page."""


class Scan(NamedTuple):
    """What one pass over a recording gave."""

    results: ByJob
    quality: QualitySummary
    fingerprints: list[str]
    span: Span | None
    signal: Curve | None
    """For its timeline on the page."""


class _Joined(NamedTuple):
    """What one file's scan gains when its series is judged as a whole."""

    results: ByJob
    repairs: list[str]


class _FileStart(NamedTuple):
    """Where one of consecutive files starts on the clock of the first, and what was added to its own times."""

    time_s: float
    shift_s: float


def scan_study(runner: Runner, jobs: Mapping[str, Job], study: Study, ledger: Ledger) -> list[Scan | Failed]:
    """The scan of each entry. Files that turn out to be parts of one recording are then read again, as a whole."""
    records = [NoValue, *(job.collects for job in jobs.values())]
    heights_m = {subject: cm / 100 for subject in study.subjects if (cm := study.number(subject, "height_cm")) > 0}
    scans = map_recordings(
        runner, _scan, _Work(jobs, heights_m, len(study.entries)), study, ledger, "Analysing", records
    )
    if joining := {name: job for name, job in jobs.items() if isinstance(job, JoinsFiles)}:
        spans = [scan.span if isinstance(scan, Scan) else None for scan in scans]
        work: _Work[JoinsFiles] = _Work(joining, heights_m, len(study.entries))
        for number, joined in as_wholes(runner, _scan_series, work, study, spans, records).items():
            if isinstance(scan := scans[number], Scan) and joined.results:
                scan.results.update(joined.results)
                scan.quality["problems"] += joined.repairs
    return scans


def scan_alone(job: Job, entry: Entry) -> Any:
    """One job's result for one recording, in this process: `NoValue`, or the record that the job `collects`."""
    return _scan(_Work({"": job}, {}, 1), entry).results[""]


def _scan(work: _Work[Job], entry: Entry) -> Scan:
    finder, trace = ActivityFinder(work.heights_m.get(entry.subject)), Trace(work.recordings)
    quality, span, collectors, results = Quality(), None, dict[str, Collector](), ByJob()

    @contextmanager
    def alone(name: str) -> Iterator[None]:
        """One job's fault stops no other."""
        try:
            yield
        except InputError as error:
            results[name] = NoValue(str(error))
            collectors.pop(name, None)

    for name, job in work.jobs.items():
        with alone(name):
            collectors[name] = job.collector(entry)
    for block in read_blocks(entry):
        quality.add(block)
        trace.add(block)
        finder.add(block)
        span = Span.extended(span, block)
        for name, collector in list(collectors.items()):
            with alone(name):
                collector.add(block)
    _make_room(span)
    activity = finder.result()
    _make_room(span)
    for name, collector in list(collectors.items()):
        with alone(name):
            results[name] = collector.result(activity)
    _make_room(span)
    return Scan(results, quality.summary(), quality.fingerprints, span, trace.packed())


def _make_room(span: Span | None) -> None:
    if span and span.end_s - span.start_s > LONG_S:
        release_freed_memory()


def _scan_series(work: _Work[JoinsFiles], entries: Sequence[Entry]) -> list[_Joined]:
    """A job that fails on the whole keeps what each file gave it, which includes the reason."""
    files, collectors = [_Joined({}, []) for _ in entries], {}
    finder, firsts = ActivityFinder(work.heights_m.get(entries[0].subject)), dict[int, _FileStart]()
    for name, job in work.jobs.items():
        with suppress(InputError):
            collectors[name] = job.series_collector(entries)
    for part in series_blocks(entries):
        finder.add(part.block)
        firsts.setdefault(part.file, _FileStart(part.block.time_s[0] if firsts else -np.inf, part.shift_s))
        if part.filled:
            lost_s = len(part.block) / part.block.rate_hz
            files[part.file].repairs.append(f"{lost_s:.2f} s lost before the next file were filled")
        for name, collector in list(collectors.items()):
            try:
                collector.add_part(part)
            except InputError:
                del collectors[name]
        if not collectors:
            return files
    whole, ends_s = finder.result(), [*(first.time_s for first in firsts.values()), np.inf][1:]
    parts = {file: whole.of_file(own.time_s, end_s, own.shift_s) for (file, own), end_s in zip(firsts.items(), ends_s)}
    for name, collector in collectors.items():
        with suppress(InputError):
            for file, result in collector.results(SeriesActivity(whole, parts)).items():
                files[file].results[name] = result
    return files
