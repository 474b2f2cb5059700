"""Scores another tool's screening against a study's groups, as `evaluate` scores our own."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from ambulo.core.person import Person
from ambulo.core.study import Occasion, ReadOptions, Study
from ambulo.io.file_errors import naming_file
from ambulo.io.predictions import TableLike, read_predictions
from ambulo.io.studies import StudyLike
from ambulo.report.page import shown
from ambulo.screen import scoring_answers
from ambulo.screen.data import labelled
from ambulo.screen.evaluation import REPEATS
from ambulo.screen.evaluation_report import evaluation_page, headline
from ambulo.screen.inputs import InputTable
from ambulo.screen.measures import HeldOut, performance
from ambulo.screen.protocols import smaller_group
from ambulo.screen.results import Entrant, Results
from ambulo.screen.tested import Tested
from ambulo.workflow.coverage import Covered
from ambulo.workflow.outcome import Outcome
from ambulo.workflow.scoring import BASELINE_FOLDS, PROTOCOL, Scoring, splits_of
from ambulo.workflow.splits import Split, person_folds
from ambulo.workflow.submission import THRESHOLD

SILENCE = "Whoever has no prediction is scored as wrongly called, so that skipping a hard case never pays."
Methods = Mapping[str, pl.DataFrame]


def score(
    predictions: TableLike, path: StudyLike, out: Path | str | None = None, *, options: ReadOptions | None = None
) -> Outcome:
    """Score any tool's screening, with the measures and the audit of confounds of `evaluate`.

    Parameters
    ----------
    predictions : path, or a pandas or Polars frame
        `subject`, with `p_pd`, a `predicted` of pd or control, or both; perhaps by `visit` and `condition`. With `fold`
        and perhaps `repeat`, the scores are means over the folds. A column `method` tells several tools apart.
    path : path or Study
        A study whose `participants.csv` has a `group`. Everyone in pd or control is scored, predicted or not.
    out : path, optional
        The folder for `report.html`, `metrics.json` and `coverage.csv`.
    options : ReadOptions, optional
        How the study is read.

    Returns
    -------
    Outcome
        `metrics` as from `evaluate`, with the `coverage` of the predictions.

    Raises
    ------
    InputError
        If rows come twice, name unknown people, or hold probabilities beyond 0 to 1.
    """
    run = Scoring("screen", [predictions], path, out, options)
    study, given = labelled(run.study, run.ledger), read_predictions(predictions, scoring_answers.WANTED)
    with naming_file(run.source):
        occasions, methods = scoring_answers.by_occasion(given, study, run.default_method)
    table = _table(study, occasions)
    by_fold = _given_splits(run, methods, table)
    entrants = {name: _entrant(run, name, rows, table, by_fold) for name, rows in methods.items()}
    if splits := [split for own in by_fold.values() for split in own]:
        protocol = "centre" if _by_centre(study, splits) else "subject"
    else:
        usable = min(BASELINE_FOLDS, smaller_group(table.groups))  # These folds serve the confounds alone.
        protocol, splits = PROTOCOL, person_folds(table.groups, usable, 0, REPEATS) if usable > 1 else []
    results = Results(study, table, splits, entrants, protocol)
    last = results.methods[results.first].tested.folds[-1]
    metrics = {**run.describe(last.fold + 1, last.repeat + 1), **results.as_json()}
    return run.finish(metrics, lambda _: evaluation_page(results), lambda _: headline(results), SILENCE)


def _table(study: Study, occasions: Sequence[Occasion]) -> InputTable:
    """With no input: a token says only that the person did the task."""
    done = {(entry.subject, entry.task) for entry in study.entries}
    tasks = tuple(sorted({task for _, task in done if task}) or [""])
    tokens = np.array([[0.0 if (own.subject, task) in done else np.nan for task in tasks] for own in occasions])
    has_pd = np.array([study.fact(own.subject, "group") == "pd" for own in occasions])
    return InputTable("", (), tasks, occasions, has_pd, tokens[..., None, None], [[None] * len(tasks)] * len(occasions))


def _given_splits(run: Scoring, methods: Methods, table: InputTable) -> dict[str, list[Split[Person]]]:
    """By repeat, the folds that all methods share. Empty if a mean over the given folds would not be sound."""
    rows, shared = pl.concat(methods.values()), [run.note_shared_people(*method) for method in methods.items()]
    if rows["fold"].is_null().all():
        return {}
    found, folds = {}, rows.select("repeat", "subject", "fold").unique().sort("repeat", "subject")
    one_each = folds.height == folds.n_unique(["repeat", "subject"]) == len(table.groups) * folds["repeat"].n_unique()
    same_repeats = len({frozenset(own["repeat"]) for own in methods.values()}) == 1
    if one_each and same_repeats and not (any(shared) or folds["fold"].has_nulls()):
        for number, own in enumerate(folds.partition_by("repeat")):
            fold_of = dict(own.select("subject", "fold").rows())
            found[own["repeat"][0]] = splits_of({person: fold_of[person.subject] for person in table.groups}, number)
        splits = [split for own in found.values() for split in own]
        sides = [[split.train] + [split.test] * (not _by_centre(run.study, splits)) for split in splits]
        if all(len({table.groups[person] for person in side}) == 2 for own in sides for side in own):
            return found
    run.notes.append(
        "All predictions are pooled. A mean over folds needs the same repeats and folds from every method, with each "
        "person in one, and both groups in each."
    )
    return {}


def _by_centre(study: Study, splits: Sequence[Split[Person]]) -> bool:
    centres = [{study.fact(person.subject, "centre") for person in split.test} for split in splits]
    return all(len(own) == 1 for own in centres) and len(set[str]().union(*centres)) == len(splits)


def _entrant(
    run: Scoring, name: str, rows: pl.DataFrame, table: InputTable, by_fold: Mapping[str, Sequence[Split[Person]]]
) -> Entrant:
    """Every occasion in each of the method's repeats, with the wrong answer where it gave none."""
    repeats, count = sorted(set(rows["repeat"])) or [""], len(table.occasions)
    p_pd, called = np.full((2, len(repeats), count), np.nan)
    at = np.searchsorted(repeats, rows["repeat"].to_list()), rows["occasion"].to_numpy()
    p_pd[at], called[at] = rows["p_pd"].to_numpy(), rows["predicted"].to_numpy()
    run.notes += [f"{name}: {note}" for note in scoring_answers.notes(rows)]
    called = np.where(np.isnan(called) & np.isfinite(p_pd), p_pd >= THRESHOLD, called)
    p_pd, silent = np.where(np.isnan(p_pd), called, p_pd), np.isnan(called)
    has_pd, weights = (np.broadcast_to(own, silent.shape) for own in (table.has_pd, table.person_weights))
    for subject in dict.fromkeys(table.subjects.tolist()):
        run.covered.append(Covered(name, subject, None, None, float(silent[:, table.subjects == subject].mean())))
    if silent.any() and not silent.all():
        alone = performance(has_pd[~silent], p_pd[~silent], called[~silent] > 0, weights[~silent])
        run.notes.append(
            f"{name}: on just those whom it answered, pooled, balanced accuracy is {shown(alone.balanced_accuracy)} "
            f"and AUROC {shown(alone.auroc)}. That flatters it if it skipped hard cases."
        )
    p_pd, called = (np.where(silent, ~has_pd, own) for own in (p_pd, called))
    # The tool's threshold is not known, so each row gets the one nearest to ours that gives the tool's answer.
    threshold = np.where(called > 0, np.minimum(p_pd, THRESHOLD), np.maximum(np.nextafter(p_pd, 2), THRESHOLD))
    if not by_fold:
        everyone = HeldOut(np.tile(np.arange(count), len(repeats)), p_pd.ravel(), threshold.ravel())
        return Entrant({}, "", Tested(table, [Split(0, (), tuple(table.groups))], [everyone]))
    folds = [(n, split, np.flatnonzero(table.among(split.test))) for n, r in enumerate(repeats) for split in by_fold[r]]
    results = [HeldOut(tested, p_pd[n, tested], threshold[n, tested]) for n, _, tested in folds]
    return Entrant({}, "", Tested(table, [split for _, split, _ in folds], results))
