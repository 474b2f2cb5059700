"""The main job: recordings in; one report and its tables out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from ambulo import jobs
from ambulo.core.arguments import as_list, as_names
from ambulo.core.errors import InputError, UnusableError
from ambulo.core.interface import checked
from ambulo.core.study import Failure, ReadOptions, Study
from ambulo.io.metadata.corrections import Corrections, read_corrections
from ambulo.io.output import check_outputs
from ambulo.io.quality import recording_fingerprint
from ambulo.io.studies import StudyLike, read_study
from ambulo.models.model import ModelLike, load_model
from ambulo.models.roster import Roster
from ambulo.run.memory import release_freed_memory
from ambulo.run.runner import Compute, Runner
from ambulo.workflow import summaries
from ambulo.workflow.analysis_page import page, plots_of, sections_of
from ambulo.workflow.comparison import with_holm
from ambulo.workflow.job import Findings, Job, JobModule, NoValue, Request, TakesCorrections, with_value
from ambulo.workflow.loading import Ledger
from ambulo.workflow.outcome import Outcome
from ambulo.workflow.pairing import check_factor
from ambulo.workflow.per_recording import Failed
from ambulo.workflow.person.names import file_names
from ambulo.workflow.person.pages import pages, sources_of
from ambulo.workflow.scanning import Scan, scan_study

if TYPE_CHECKING:
    from ambulo.fog.episodes import EpisodeRules


@checked
@dataclass(frozen=True, repr=False)
class Analysis(Outcome):
    """What `analyze` found. Its table `columns` defines every column of its `tables`."""

    @property
    def summary(self) -> pl.DataFrame:
        """One row for each person, visit and condition."""
        return self.tables["summary"]


def analyze(
    path: StudyLike,
    out: Path | str | None = None,
    *,
    models: ModelLike | Sequence[ModelLike] = (),
    compare: str | Sequence[str] | None = None,
    calibrate: bool = False,
    corrections: Path | str | Sequence[Path | str] = (),
    rules: "EpisodeRules | None" = None,
    options: ReadOptions | None = None,
    compute: Compute | None = None,
) -> Analysis:
    """Run every job that has a model, and write report.html with its tables.

    Parameters
    ----------
    path : path, Study or recordings
        A file or a folder, or anything else that `read_study` takes.
    out : path, optional
        The folder to write to. Without it, nothing is written.
    models : Model, path or name, or several, optional
        At most one for each job. A job with none uses a shipped model or is skipped.
    compare : {"condition", "visit", "task"}, or several, optional
        Give paired differences between the levels of each.
    calibrate : bool, default False
        Fit the measuring of freezing to the recordings that have labels, and measure all others with that. A rated
        person's own values come from a fit that left that person out.
    corrections : path, or several, optional
        What raters judged: the file that the review saves, one from ELAN, a table of episodes, or a folder of them.
        It counts in every measure of freezing, and the model's own values stay beside those.
    rules : fog.EpisodeRules, optional
        What counts as one episode of freezing.
    options : ReadOptions, optional
        What the files do not say of themselves.
    compute : Compute, optional
        Where the work runs.

    Returns
    -------
    Analysis
        A recording that cannot be read is listed in its `failures`, and stops no other.

    Raises
    ------
    InputError
        For a bad model or option, an output that would overwrite an input, or if no recording can be used.
    """
    study, folder = read_study(path, options), Path(out) if out else None
    modules: dict[str, JobModule] = {name: import_module(f"ambulo.{name}.analysis") for name in jobs.JOBS}
    outputs = ["report.html", *summaries.FILES, *(file for own in modules.values() for file in own.output_files(study))]
    outputs += file_names(study.subjects).values()
    corrected = read_corrections(study, paths) if (paths := [*map(Path, as_list(corrections))]) else None
    if folder:
        check_outputs(folder, outputs, [*study.files, *(corrected.files if corrected else ())])
    factors = list(dict.fromkeys(factor for given in as_list(compare) for factor in as_names(given) or ()))
    for factor in factors:
        check_factor(study, factor)
    request = Request(study, None, options or ReadOptions(), [rules], calibrate)
    ready, skipped_jobs = _prepare(modules, as_list(models), request)
    asked = [name for name, job in ready.items() if not getattr(job, "unasked", False)]

    runner, ledger = Runner(folder, compute, [study]), Ledger()
    scans = scan_study(runner, ready, study, ledger)
    release_freed_memory()
    try:
        concluded, failed = _conclude(_corrected(ready, study, scans, corrected), study, scans, ledger.roster)
        missing = {name: _without_value(name, study, scans) for name in asked}
        if not concluded:
            unusable = [own for name in asked for own in missing[name] or [Failure(name, failed[name])]]
            raise Ledger(skipped=unusable).nothing_usable(study)
    except InputError:
        runner.forget()
        raise
    skipped_jobs += [Failure(name, f"no recording can be used: {why}") for name, why in failed.items()]
    for name, own in missing.items():
        if name in concluded or len({reason for _, reason in own}) > 1:  # Otherwise the job's own line says it all.
            for recording, reason in own:
                ledger.note(recording, f"{name}: {reason}" if len(ready) > 1 else reason, True)
    findings = list(concluded.values())
    release_freed_memory()
    parts = [summaries.summarise(study, found, factors) for found in findings]
    compared = with_holm([part.comparison for part in parts])

    headline = [*(found.headline for found in findings), *(f"{job} skipped: {why}" for job, why in skipped_jobs)]
    headline += _data_problems(study, scans)
    headline += [line for found in findings for line in found.remarks]
    if compared["left_out"].count():
        headline.append("compare: some people could not be paired. The column left_out of comparison.csv says why")
    release_freed_memory()
    tables = summaries.output_tables(study, scans, parts, compared)
    sections = sections_of(study, scans, parts, compared, ledger, skipped_jobs)
    analysis = Analysis(tables, {}, ledger.failures, ledger.skipped, headline, plots_of(study, sections))
    if folder:
        texts = {name: text for found in findings for name, text in found.texts.items()}
        texts["report.html"] = page(study, sections)
        del sections
        texts |= pages(study, scans, sources_of(modules, asked, skipped_jobs, dict(zip(concluded, parts))))
        release_freed_memory()
        analysis.write(folder, texts, outputs)
        runner.forget()
    return analysis


def _data_problems(study: Study, scans: Sequence[Scan | Failed]) -> list[str]:
    """One line, or none. A gyroscope that was left out for want of a unit must not go unnoticed."""
    read = ((entry.name, own.quality["problems"]) for entry, own in zip(study.entries, scans) if isinstance(own, Scan))
    found = [f"{name}: {problems[0]}" for name, problems in read if problems]
    return [f"data: {len(found)} of {len(scans)} recordings have data_problems, such as {own}" for own in found[:1]]


def _prepare(
    modules: Mapping[str, JobModule], models: Sequence[ModelLike], request: Request
) -> tuple[dict[str, Job], list[Failure]]:
    """The jobs that can run, by name, and why the others cannot."""
    given = {model.job: model for model in map(load_model, models)}
    if len(given) < len(models):
        raise InputError("Give at most one --model for each job: one model serves a whole study.")
    prepared = {name: module.prepare(request._replace(model=given.get(name))) for name, module in modules.items()}
    skipped = [Failure(name, job.reason) for name, job in prepared.items() if isinstance(job, NoValue)]
    if len(skipped) == len(prepared):
        raise InputError(f"{request.study.path}: {skipped[0].reason}.")
    return {name: job for name, job in prepared.items() if not isinstance(job, NoValue)}, skipped


def _corrected(
    ready: Mapping[str, Job], study: Study, scans: Sequence[Scan | Failed], corrections: Corrections | None
) -> dict[str, Job]:
    """Corrections come in after the scans, so a run that resumes keeps those whatever it is given."""
    prints = [recording_fingerprint(own.quality, own.fingerprints) if isinstance(own, Scan) else "" for own in scans]
    if corrections:
        corrections = corrections.checked({entry.name: own for entry, own in zip(study.entries, prints)})
    return {
        name: job.with_corrections(corrections, prints) if isinstance(job, TakesCorrections) else job
        for name, job in ready.items()
    }


def _conclude(
    ready: Mapping[str, Job], study: Study, scans: Sequence[Scan | Failed], roster: Roster
) -> tuple[dict[str, Findings], dict[str, str]]:
    """By job: its findings, or else why it has none."""
    concluded, failed = dict[str, Findings](), dict[str, str]()
    for name, job in ready.items():
        results = [scan.results[name] if isinstance(scan, Scan) else NoValue("it could not be read") for scan in scans]
        try:
            if not with_value(results):
                raise UnusableError(_without_value(name, study, scans)[0].reason)
            concluded[name] = job.conclude(study, results, roster)
        except InputError as error:
            failed[name] = str(error)
    return concluded, failed


def _without_value(job: str, study: Study, scans: Sequence[Scan | Failed]) -> list[Failure]:
    """The recordings that were read, but gave this job no value."""
    return [
        Failure(entry.name, result.reason)
        for entry, scan in zip(study.entries, scans)
        if isinstance(scan, Scan) and isinstance(result := scan.results[job], NoValue)
    ]
