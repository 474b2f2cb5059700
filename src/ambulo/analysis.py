"""The main job: recordings in; one report and its tables out."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from ambulo.core.arguments import as_list, as_names
from ambulo.core.errors import InputError, UnusableError
from ambulo.core.study import Entry, Failure, ReadOptions, Study, natural_order
from ambulo.fog import elan
from ambulo.fog.analysis import FogJob, measure_series
from ambulo.fog.episodes import EpisodeRules
from ambulo.fog.sites import Sensors
from ambulo.io.output import as_table, check_outputs
from ambulo.io.quality import Quality
from ambulo.io.read import read_blocks
from ambulo.io.studies import StudyLike, read_study
from ambulo.models.model import ModelLike, load_model
from ambulo.report.page import Caution, Section, Text, left_out, render, table
from ambulo.run.runner import Compute, Result, Runner
from ambulo.workflow import comparison
from ambulo.workflow.consecutive_files import Span, as_wholes, named, under
from ambulo.workflow.job import Collector, Findings, Job, Row, by_occasion, measured
from ambulo.workflow.loading import Ledger
from ambulo.workflow.outcome import Outcome
from ambulo.workflow.per_recording import map_recordings

OUTPUTS = (
    "report.html",
    "summary.csv",
    "summary_by_recording.csv",
    "summary_by_hour.csv",
    "episodes.csv",
    "steps.csv",
    "comparison.csv",
)
NOT_SHIPPED = {
    "screen": "no model was given. Screening needs one trained on a cohort with controls: see `ambulo screen train`",
    "force": "no model was given. Force needs one trained on measured forces: see `ambulo force train`",
}


@dataclass(frozen=True)
class Analysis(Outcome):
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
    rules: EpisodeRules | None = None,
    options: ReadOptions | None = None,
    compute: Compute | None = None,
) -> Analysis:
    """Run every job that has a model, and write report.html with its tables to `out`.

    `compare` is one or more of condition, visit and task. A recording that cannot be read is listed in `failures`, and
    stops no other.
    """
    study, folder = read_study(path, options), Path(out) if out else None
    outputs = (*OUTPUTS, *elan.file_names(study))
    if folder:
        check_outputs(folder, outputs, study.files)
    factors = list(dict.fromkeys(factor for given in as_list(compare) for factor in as_names(given) or ()))
    for factor in factors:
        comparison.check_factor(study, factor)
    jobs, skipped_jobs = _jobs(study, as_list(models), rules or EpisodeRules(), options or ReadOptions())
    if not jobs:
        raise InputError(f"{study.path}: {skipped_jobs[0].reason}.")
    runner, ledger = Runner(folder, compute), Ledger()
    results = map_recordings(runner, _analyze_one, jobs, study, ledger, "Analysing")
    findings, unusable = list[Findings](), list[Failure]()
    for job in jobs:
        own = [_part(result, job.name) for result in results]
        if isinstance(job, FogJob):
            wholes = as_wholes(runner, measure_series, job, study, results)
            own = [wholes.get(number) or part for number, part in enumerate(own)]
            for number, whole in wholes.items():
                results[number]["quality"]["problems"] += [whole["repair"]] if "repair" in whole else []
        reasons = [
            Failure(entry.name, part["reason"])
            for entry, result, part in zip(study.entries, results, own)
            if "reason" in part and "error" not in result
        ]
        try:
            if not measured(own):
                raise UnusableError(reasons[0].reason)
            findings.append(job.conclude(study, own, ledger.roster, ", ".join(factors) or None))
        except InputError as error:
            skipped_jobs.append(Failure(job.name, f"no recording can be used: {error}"))
            unusable += reasons or [Failure(job.name, str(error))]
            if len({reason for _, reason in reasons}) == 1:
                continue  # The job's own line says it all.
        for name, reason in reasons:
            ledger.note(name, f"{job.name}: {reason}" if len(jobs) > 1 else reason, True)
    if not findings:
        runner.forget()
        raise Ledger(skipped=unusable).nothing_usable(study)
    compared = comparison.with_holm([row for found in findings for row in found.comparisons])
    headline = [*(found.headline for found in findings), *(f"{job} skipped: {why}" for job, why in skipped_jobs)]
    if any(row["left_out"] for row in compared):
        headline.append("compare: some people could not be paired. The column left_out of comparison.csv says why")
    analysis = Analysis(_tables(study, results, findings, compared), {}, ledger.failures, ledger.skipped, headline)
    if folder:
        texts = {name: text for found in findings for name, text in found.texts.items()}
        analysis.write(
            folder, texts | {"report.html": _page(study, results, findings, compared, analysis, skipped_jobs)}, outputs
        )
        runner.forget()
    return analysis


def _jobs(
    study: Study, models: Sequence[ModelLike], rules: EpisodeRules, options: ReadOptions
) -> tuple[list[Job], list[Failure]]:
    given = {model.job: model for model in map(load_model, models)}
    if len(given) < len(models):
        raise InputError("Give at most one --model for each job: one model serves a whole study.")
    jobs, skipped = list[Job](), []
    try:
        jobs.append(FogJob(Sensors.of(given.get("fog"), options.site), rules, len(study.entries)))
    except UnusableError as error:
        skipped.append(Failure("fog", str(error)))
    if "screen" in given:
        from ambulo.screen.analysis import ScreenJob

        jobs.append(ScreenJob(given["screen"]))
    if "force" in given:
        from ambulo.force.analysis import ForceJob

        jobs.append(ForceJob(given["force"]))
    skipped += [Failure(job, why) for job, why in NOT_SHIPPED.items() if job not in given]
    return jobs, skipped


def _analyze_one(jobs: Sequence[Job], entry: Entry) -> Result:
    """One pass over the file serves all jobs. Each job's results go under its name, and its faults stop no other."""
    quality, span, collectors, result = Quality(), None, dict[str, Collector](), Result()

    @contextmanager
    def alone(name: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            result[f"{name}/reason"] = str(error)
            collectors.pop(name, None)

    for job in jobs:
        with alone(job.name):
            collectors[job.name] = job.collector(entry)
    for block in read_blocks(entry):
        quality.add(block)
        span = Span.extended(span, block)
        for name, collector in list(collectors.items()):
            with alone(name):
                collector.add(block)
    for name, collector in list(collectors.items()):
        with alone(name):
            result |= named(name, collector.result())
    return result | {"quality": quality.summary(), "fingerprints": quality.fingerprints, "span": span}


def _part(result: Result, job: str) -> Result:
    return {"reason": "it could not be read"} if "error" in result else under(result, job)


def _problems(result: Result) -> str:
    return result.get("error") or "; ".join(result["quality"]["problems"])


def _problems_among(recordings: Sequence[tuple[Entry, Result]]) -> str:
    if len(recordings) == 1:
        return _problems(recordings[0][1])
    troubled = (f"{entry.name}: {problems}" for entry, result in recordings if (problems := _problems(result)))
    return " | ".join(sorted(troubled, key=natural_order))


def _tables(
    study: Study, results: Sequence[Result], findings: Sequence[Findings], compared: Sequence[Row]
) -> dict[str, pl.DataFrame]:
    people = []
    for occasion, group in by_occasion(study, list(zip(study.entries, results))).items():
        people.append(dict(zip(("subject", "visit", "condition"), occasion)) | {"recordings": len(group)})
        for found in findings:
            people[-1] |= found.per_occasion[occasion]
        people[-1]["data_problems"] = _problems_among(group)
    recordings = [
        entry.identity
        | {key: value for found in findings for key, value in found.per_recording[number].items()}
        | {"data_problems": _problems(result)}
        for number, (entry, result) in enumerate(zip(study.entries, results))
    ]
    tables = {"summary": as_table(people), "summary_by_recording": as_table(recordings)}
    if compared:
        tables["comparison"] = as_table(compared).drop("label")
    return tables | {name: rows for found in findings for name, rows in found.tables.items()}


def _page(
    study: Study,
    results: Sequence[Result],
    findings: Sequence[Findings],
    compared: Sequence[Row],
    analysis: Analysis,
    jobs: Sequence[Failure],
) -> str:
    sections = [section for found in findings for section in found.sections]
    if missing := len({failure.recording for failure in (*analysis.failures, *analysis.skipped)}):
        caution = Caution(f"{missing} of {len(study.entries)} recordings lack a value. 'Left out' says why.")
        sections = [replace(s, blocks=[caution, *s.blocks]) for s in sections[:1]] + sections[1:]
    sections.insert(1, comparison.section(compared))
    not_run = Section("Not run", [Text(f"{job}: {why}.") for job, why in jobs])
    sections += [_quality(study, results), left_out(analysis.failures, analysis.skipped), not_run]
    people, recordings = len(study.subjects), len(study.entries)
    subtitle = f"{people} {'person' if people == 1 else 'people'}, {recordings} recording{'s' * (recordings > 1)}"
    return render(study.name, subtitle, sections, study.simulated)


def _quality(study: Study, results: Sequence[Result]) -> Section:
    rows = [
        {
            "recording": entry.name,
            "minutes": facts["duration_s"] / 60,
            "rate_hz": facts["rate_hz"],
            "sites": ", ".join(facts["sites"]),
            "units": ", ".join(sorted({c["unit_in_file"] for c in facts["channels"].values() if c["unit_in_file"]})),
            "problems": "; ".join(facts["problems"]),
        }
        for entry, result in zip(study.entries, results)
        if (facts := result.get("quality"))
    ]
    troubled = [row for row in rows if row["problems"]]
    notes = dict.fromkeys(note for result in results for note in result.get("quality", {}).get("notes", ()))
    columns: dict[str, str | tuple[str, str]] = {
        "recording": "Recording",
        "minutes": ("Minutes", ".1f"),
        "rate_hz": ("Rate, Hz", ".4g"),
        "sites": "Sensors",
        "units": "Units in the file",
    }
    verdict = (
        f"{len(rows) - len(troubled)} of the {len(rows)} recordings that were read have no fault and needed no repair."
    )
    return Section(
        "Data quality",
        [
            Text(" ".join([verdict, *notes])),
            table("Faults and repairs", troubled, {"recording": "Recording", "problems": "What was found"}),
            table("What was read", rows, columns, folded=len(rows) > 8),
        ],
    )
