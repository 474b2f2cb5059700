"""Scores what `analyze` finds against a study's own references."""

from collections.abc import Sequence, Set
from functools import partial
from pathlib import Path

import polars as pl

from ambulo.core.study import Entry, ReadOptions, Study, natural_order
from ambulo.core.tables import RECORDING, SUBJECT, Column, Schema
from ambulo.gait import analysis, endpoints, evaluation_report
from ambulo.gait.evaluation_references import read_references
from ambulo.gait.evaluation_scores import FIGURES, Judged, Score, Tables, pooled, score_entries, values
from ambulo.io.output import check_outputs
from ambulo.io.studies import StudyLike, read_study
from ambulo.run.runner import Compute, Runner
from ambulo.workflow.job import NoValue, Request, with_value
from ambulo.workflow.loading import Ledger
from ambulo.workflow.outcome import Outcome
from ambulo.workflow.scanning import Scan, scan_study
from ambulo.workflow.summaries import summarise

SCORES = Schema("scores", "a person", (SUBJECT, *FIGURES))
PAIRS = Schema(
    "pairs",
    "one thing that both measured",
    (
        SUBJECT,
        RECORDING,
        Column("measure", str, "", "walking_s, contact_s, speed_m_s, turn_deg or tremor."),
        Column("reference", float, "", "The reference's value. For tremor, its grade."),
        Column("found", float, "", "The value that was found. For tremor, its largest amplitude in m/s²."),
    ),
)
_FOUND = [schema for schema in endpoints.SCHEMAS if schema is not endpoints.DAYS]


def evaluate(
    path: StudyLike,
    out: Path | str | None = None,
    *,
    options: ReadOptions | None = None,
    compute: Compute | None = None,
) -> Outcome:
    """Score walking, contacts, speed, turns and tremor against the study's `reference_*.csv`.

    Parameters
    ----------
    path : path or Study
        A study folder with any of `reference_activities`, `_contacts`, `_swings`, `_turns`, `_speeds` and `_tremor`.
    out : path, optional
        The folder for report.html, metrics.json and the tables. Without it, nothing is written.
    options : ReadOptions, optional
        What the files do not say of themselves.
    compute : Compute, optional
        Where the work runs.

    Returns
    -------
    Outcome
        `metrics["figures"]` has each figure with its interval over people. The tables are `scores`, for each person,
        `pairs`, and what was found, as `analyze` writes it. A recording with no value counts as nothing found.

    Raises
    ------
    InputError
        If the study has no reference or a faulty one, or no recording can be used.
    """
    study, folder = read_study(path, options), Path(out) if out else None
    references = read_references(study)
    if folder:
        tables = (f"{schema.name}.csv" for schema in (SCORES, PAIRS, *_FOUND))
        check_outputs(folder, ["report.html", "metrics.json", *tables], [*study.files, *references.files])
    runner, ledger = Runner(folder, compute, [study]), Ledger()
    found = _find(runner, study, options or ReadOptions(), ledger)

    judged = judge(study.entries, found, references.recordings)
    figures, scores, pairs, recordings = judged
    metrics = {"people": scores.height, "recordings": recordings, "simulated": study.simulated, "figures": figures}
    headline = evaluation_report.headline(figures)
    headline += ["The data is simulated, so this says nothing about accuracy in real people."] * study.simulated
    found = {"scores": scores, "pairs": pairs, **found}
    draw = partial(evaluation_report.plots, pairs, study.simulated)
    outcome = Outcome(found, metrics, ledger.failures, ledger.skipped, headline, draw)
    if folder:
        outcome.write(folder, {"report.html": evaluation_report.page(study, judged, ledger)})
        runner.forget()
    return outcome


def judge(
    entries: Sequence[Entry], found: Tables, references: Sequence[Tables], kinds: Set[str] | None = None
) -> Judged:
    """Score what was `found` against each entry's references, or just those of some `kinds`, and pool the scores."""
    scored = score_entries(entries, found, references, kinds)
    people = {subject: list[Score]() for subject in sorted({entry.subject for entry, _ in scored}, key=natural_order)}
    for entry, score in scored:
        people[entry.subject].append(score)
    scores = SCORES.from_rows({"subject": subject, **values(own)} for subject, own in people.items())
    pairs = PAIRS.from_rows(entry.identity | pair._asdict() for entry, score in scored for pair in score.pairs)
    return Judged(pooled(list(people.values())), scores, pairs, len(scored))


def _find(runner: Runner, study: Study, options: ReadOptions, ledger: Ledger) -> dict[str, pl.DataFrame]:
    """The gait job of `analyze` alone, so that what is scored is what users get."""
    job = analysis.prepare(Request(study, None, options))
    scans = scan_study(runner, {"gait": job}, study, ledger)
    results = [scan.results["gait"] if isinstance(scan, Scan) else NoValue(scan.reason) for scan in scans]
    for entry, scan, result in zip(study.entries, scans, results):
        if isinstance(scan, Scan) and isinstance(result, NoValue):
            ledger.note(entry.name, result.reason, True)
    if not with_value(results):
        runner.forget()
        raise ledger.nothing_usable(study)
    tables = summarise(study, job.conclude(study, results, ledger.roster), ()).summary.tables
    return {schema.name: tables[schema.name] for schema in _FOUND}
