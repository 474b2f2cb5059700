"""Reads each recording once, checks it once, and hands its blocks to the collectors of all jobs."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from ambulo.core.errors import InputError
from ambulo.core.study import Entry, Study
from ambulo.io.quality import Quality, QualitySummary
from ambulo.io.read import read_blocks
from ambulo.run.runner import Runner
from ambulo.workflow.consecutive_files import Span, as_wholes, series_blocks
from ambulo.workflow.job import Collector, Job, JoinsFiles, NoValue
from ambulo.workflow.loading import Ledger
from ambulo.workflow.per_recording import Failed, map_recordings

ByJob = dict[str, Any]
"""Under each job's name, `NoValue` or the record that the job `collects`. Only that job looks inside."""


class Scan(NamedTuple):
    """What one pass over a recording gave."""

    results: ByJob
    quality: QualitySummary
    fingerprints: list[str]
    span: Span | None


class _Joined(NamedTuple):
    """What one file's scan gains when its series is judged as a whole."""

    results: ByJob
    repairs: list[str]


def scan_study(runner: Runner, jobs: Mapping[str, Job], study: Study, ledger: Ledger) -> list[Scan | Failed]:
    """The scan of each entry. Files that turn out to be parts of one recording are then read again, as a whole."""
    records = [NoValue, *(job.collects for job in jobs.values())]
    scans = map_recordings(runner, _scan, jobs, study, ledger, "Analysing", records)
    if joining := {name: job for name, job in jobs.items() if isinstance(job, JoinsFiles)}:
        spans = [scan.span if isinstance(scan, Scan) else None for scan in scans]
        for number, joined in as_wholes(runner, _scan_series, joining, study, spans, records).items():
            if isinstance(scan := scans[number], Scan) and joined.results:
                scan.results.update(joined.results)
                scan.quality["problems"] += joined.repairs
    return scans


def _scan(jobs: Mapping[str, Job], entry: Entry) -> Scan:
    """What all jobs share, such as a recording's activity, belongs in this loop, beside its quality."""
    quality, span, collectors, results = Quality(), None, dict[str, Collector](), ByJob()

    @contextmanager
    def alone(name: str) -> Iterator[None]:
        """One job's fault stops no other."""
        try:
            yield
        except InputError as error:
            results[name] = NoValue(str(error))
            collectors.pop(name, None)

    for name, job in jobs.items():
        with alone(name):
            collectors[name] = job.collector(entry)
    for block in read_blocks(entry):
        quality.add(block)
        span = Span.extended(span, block)
        for name, collector in list(collectors.items()):
            with alone(name):
                collector.add(block)
    for name, collector in list(collectors.items()):
        with alone(name):
            results[name] = collector.result()
    return Scan(results, quality.summary(), quality.fingerprints, span)


def _scan_series(jobs: Mapping[str, JoinsFiles], entries: Sequence[Entry]) -> list[_Joined]:
    """A job that fails on the whole keeps what each file gave it, which includes the reason."""
    files, collectors = [_Joined({}, []) for _ in entries], {}
    for name, job in jobs.items():
        with suppress(InputError):
            collectors[name] = job.series_collector(entries)
    for part in series_blocks(entries):
        if part.filled:
            lost_s = len(part.block) / part.block.rate_hz
            files[part.file].repairs.append(f"{lost_s:.2f} s lost before the next file were filled")
        for name, collector in list(collectors.items()):
            try:
                collector.add_part(part)
            except InputError:
                del collectors[name]
        if not collectors:
            break
    for name, collector in collectors.items():
        with suppress(InputError):
            for file, result in collector.results().items():
                files[file].results[name] = result
    return files
