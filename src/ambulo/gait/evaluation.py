"""Scores what `analyze` finds against a study's own references."""

from collections.abc import Mapping, Sequence, Set
from functools import partial
from pathlib import Path

import polars as pl

from ambulo.core.arguments import as_names
from ambulo.core.errors import InputError
from ambulo.core.recording import check_sites
from ambulo.core.study import Entry, ReadOptions, Study, natural_order
from ambulo.core.tables import RECORDING, SUBJECT, Column, Schema
from ambulo.gait import analysis, endpoints, evaluation_report, own
from ambulo.gait.evaluation_references import read_references
from ambulo.gait.evaluation_scores import FIGURES, Judged, Score, Tables, pooled, score_entries, values
from ambulo.io.output import check_outputs
from ambulo.io.studies import StudyLike, read_study
from ambulo.models.methods import Context, MethodsLike
from ambulo.models.model import Setting
from ambulo.models.own.recipe import Recipe
from ambulo.report.plots import SIMULATED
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
METHOD = Column("method", str, "", "The method or tool that made the predictions.")
TABLES = [Schema(one.name, f"{one.row}, for one method", (METHOD, *one.columns)) for one in (SCORES, PAIRS)]
_OTHER_SENSORS = "--sites limits just your method. To take a sensor from ambulo too, add --site-map NAME=none."
_FOUND = [schema for schema in endpoints.SCHEMAS if schema is not endpoints.DAYS]


def evaluate(
    path: StudyLike,
    out: Path | str | None = None,
    *,
    methods: MethodsLike | None = None,
    folds: int = 5,
    seed: int = 0,
    sites: str | Sequence[str] | None = None,
    settings: Mapping[str, Setting] | None = None,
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
    methods : str or class, or a list or a mapping of names to them, optional
        Your own, to score beside ambulo's: `"file.py:Name"` or a class, as in docs/your-method.md.
    folds : int
        By person, for your methods.
    seed : int
        For those folds, and their fits.
    sites : str or list of str, optional
        The sensors that your methods read. By default, those that most recordings have.
    settings : mapping, optional
        Keywords for your classes, by name.
    options : ReadOptions, optional
        What the files do not say of themselves.
    compute : Compute, optional
        Where the work runs.

    Returns
    -------
    Outcome
        `metrics["figures"]` has each figure with its interval over people. The tables are `scores`, for each person,
        `pairs`, and what was found, as `analyze` writes it. A recording with no value counts as nothing found.
        With your own methods, `metrics["methods"]` has each one's figures, and `scores` and `pairs` a column `method`.

    Raises
    ------
    InputError
        If the study has no reference or a faulty one, or no recording can be used.
    """
    study, folder = read_study(path, options), Path(out) if out else None
    references, context = read_references(study), Context(seed)
    recipes = [
        method.settings for method in own.METHODS.choose(methods, settings) if isinstance(method.settings, Recipe)
    ]
    sites = check_sites(as_names(sites) or ())
    if sites and not recipes:
        raise InputError("--sites chooses the sensors of a --method of your own. For ambulo's, use --site.")
    if folder:
        tables = (f"{schema.name}.csv" for schema in (SCORES, PAIRS, *_FOUND))
        check_outputs(folder, ["report.html", "metrics.json", *tables], [*study.files, *references.files])
    runner, ledger = Runner(folder, compute, [study]), Ledger()
    loaded = own.load(study, references.recordings, sites, ledger) if recipes else own.Loaded((), ())
    theirs = {recipe.name: own.held_out(recipe, loaded, folds, context.seed, compute) for recipe in recipes}
    found = _find(runner, study, options or ReadOptions(), ledger)

    judged = {own.OURS: judge(study.entries, found, references.recordings)}
    for name, (made, kinds) in theirs.items():
        if not any(kinds & reference.keys() for reference in references.recordings):
            files = " or ".join(f"reference_{kind}.csv" for kind in sorted(kinds))
            raise InputError(
                f"{study.path} has no {files} for what {name} gives. Swings judge only contacts with sides."
            )
        judged[name] = judge(study.entries, found | made, references.recordings, kinds)
    figures, scores, pairs, recordings = judged[own.OURS]
    metrics = {"people": scores.height, "recordings": recordings, "simulated": study.simulated, "figures": figures}
    scored, headline = {"scores": scores, "pairs": pairs}, evaluation_report.headline(figures)
    if recipes:
        used = {recipe.name: {"settings": recipe.described(), "channels": loaded.channels} for recipe in recipes}
        metrics["methods"] = {name: {"figures": each.figures, **used.get(name, {})} for name, each in judged.items()}
        metrics |= {"folds": min(folds, len({stretch.person for stretch in loaded.stretches})), "seed": seed}
        scored, headline = by_method(judged), evaluation_report.headlines(judged)
    headline += [_OTHER_SENSORS] * bool(sites) + [SIMULATED] * study.simulated
    draw = partial(evaluation_report.plots, pairs, study.simulated)
    outcome = Outcome(scored | found, metrics, ledger.failures, ledger.skipped, headline, draw)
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
    scores = SCORES.from_rows({"subject": subject, **values(each)} for subject, each in people.items())
    pairs = PAIRS.from_rows(entry.identity | pair._asdict() for entry, score in scored for pair in score.pairs)
    return Judged(pooled(list(people.values())), scores, pairs, len(scored))


def by_method(judged: Mapping[str, Judged]) -> dict[str, pl.DataFrame]:
    """The `TABLES` of several methods."""
    return {
        schema.name: schema.conform(
            pl.concat(getattr(each, schema.name).with_columns(method=pl.lit(name)) for name, each in judged.items())
        )
        for schema in TABLES
    }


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
