"""Scores another tool's decisions or episodes against a study's labels, as `evaluate` scores our own."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from ambulo.core.errors import InputError
from ambulo.core.intervals import as_table, merged, total_duration
from ambulo.core.study import ReadOptions
from ambulo.fog import measures
from ambulo.fog.clock_baseline import decide_by_clock
from ambulo.fog.data import Example, frozen_s_by_person, load_examples
from ambulo.fog.evaluation_report import evaluation_page, headline
from ambulo.fog.held_out_episodes import time_frozen
from ambulo.fog.metrics import CLOCK, MethodScores, method_scores
from ambulo.fog.protocols import window_step
from ambulo.fog.scoring_decisions import Given, check_decisions
from ambulo.fog.scoring_kaggle import KINDS, from_kaggle, is_kaggle
from ambulo.fog.ticks import ticks_on_labels
from ambulo.io.file_errors import naming_file
from ambulo.io.predictions import TableLike, Wanted, read_predictions
from ambulo.io.studies import StudyLike
from ambulo.signal.resample import SLACK_S
from ambulo.workflow import submission
from ambulo.workflow.coverage import Covered
from ambulo.workflow.outcome import Outcome
from ambulo.workflow.scoring import Scoring
from ambulo.workflow.splits import rows_of

OUTPUTS = ("p_fog", "predicted", "cue", "p_prefog", "predicted_class")
WANTED = Wanted(
    ("time_s", "start_s", "end_s", *OUTPUTS, *KINDS),
    (),
    "recording, time_s and p_fog or predicted; or for episodes recording, start_s and end_s",
)
SKIPPED = (
    "Time without a decision is scored as wrong, so that skipping never pays. False alarms an hour and the agreement "
    "in time frozen cannot be measured then. Where your tool would stay silent in use, give it rows that say 0."
)
NO_EPISODE = (
    "A recording without a row is scored as one without episodes, so it raises no false alarm: if the tool never saw "
    "it, the scores may be too good."
)
Methods = Mapping[str, pl.DataFrame]


def score(
    predictions: TableLike,
    path: StudyLike,
    out: Path | str | None = None,
    *,
    overlap: float = 0.5,
    options: ReadOptions | None = None,
) -> Outcome:
    """Score any tool's decisions, or its episodes, with the measures and the baseline of `evaluate`.

    Parameters
    ----------
    predictions : path, or a pandas or Polars frame
        Decisions at any rate: `recording`, `time_s`, and `p_fog` or a `predicted` of 0 or 1, perhaps with `p_prefog`
        and `cue`. Or episodes: `recording`, `start_s` and `end_s`. A column `method` tells several tools apart.
    path : path or Study
        Recordings with freeze labels. All labelled time is scored, with or without a prediction.
    out : path, optional
        The folder for `report.html`, `metrics.json` and `coverage.csv`.
    overlap : {0, 0.25, 0.5, 0.75}
        Of the scored 1 s windows.
    options : ReadOptions, optional
        What the files do not say about themselves.

    Returns
    -------
    Outcome
        `metrics` as from `evaluate`, with `percent_time_frozen` by method, and the `coverage` of the predictions.

    Raises
    ------
    InputError
        If rows come twice, name unknown recordings, are not in seconds on the recordings' clocks, or hold
        probabilities beyond 0 to 1.
    """
    run, step = Scoring("fog", [predictions], path, out, options), window_step(overlap)
    table = read_predictions(predictions, WANTED)
    with naming_file(run.source):
        table = from_kaggle(table, run.study, run.source) if is_kaggle(table) else table
        if not (episodes := _holds_episodes(table)):
            check_decisions(table)
    methods = run.by_method(table, ["start_s", "end_s"] if episodes else ["time_s"])
    examples = load_examples(run.study, (), run.ledger)
    run.check_loaded(methods)
    scores = _of_episodes(run, methods, examples) if episodes else _of_decisions(run, methods, examples, step)
    metrics = {**run.describe(), "overlap": overlap, **scores}
    return run.finish(metrics, evaluation_page, headline, NO_EPISODE if episodes else SKIPPED)


def _holds_episodes(table: pl.DataFrame) -> bool:
    if "time_s" in table.columns:
        return False
    if not {"start_s", "end_s"} <= set(table.columns):
        raise InputError(f"it needs the columns {WANTED.needs}.")
    if output := next((name for name in OUTPUTS if name in table.columns), None):
        raise InputError(
            f"with start_s, end_s and {output}, its rows may be windows or episodes. For windows, call each one's end "
            f"time_s. For episodes, remove {output}."
        )
    return True


def _of_episodes(run: Scoring, methods: Methods, examples: Sequence[Example]) -> dict[str, object]:
    """Episodes are found in hindsight, so they earn no score of a cue."""
    agreement = {}
    for name, rows in methods.items():
        run.note_shared_people(name, rows)
        named, found = submission.by_recording(rows), []
        for example in examples:
            spans = named.get(example.name, rows.clear()).select("start_s", "end_s").drop_nulls().sort("start_s")
            found.append((example, as_table(merged(spans, -SLACK_S))))
            run.covered.append(Covered(name, example.subject, example.name, None, float(example.name not in named)))
        agreement[name] = time_frozen(found)
    run.notes.append(
        "A table of episodes has no scores of ranking or cueing. To say that a recording was looked at and has no "
        "episode, give it a row with start_s and end_s empty."
    )
    return {"percent_time_frozen": agreement, "methods": {}}


def _of_decisions(run: Scoring, methods: Methods, examples: Sequence[Example], step: int) -> dict[str, object]:
    splits, scores = run.baseline_splits(methods, frozen_s_by_person(examples)), dict[str, MethodScores]()
    for name, rows in methods.items():
        given = Given(rows)
        run.notes += [f"{name}: {note}" for note in given.notes()]
        tested = [(example, given.decisions(example)) for example in examples]
        frozen = time_frozen((example, given.episodes(example)) for example in examples)
        scores[name] = method_scores(tested, {}, (), run.study, step, frozen)
        if not given.has("p_prefog"):
            _without_forecast(scores[name])
        shares = [
            Covered(name, own.subject, own.name, total_duration(own.labels.judged), given.skipped_share(own))
            for own in examples
        ]
        run.covered += shares
        if any(own.left_out_share for own in shares):
            _without_rates(scores[name], shares)
    found = {"percent_time_frozen": {name: own["percent_time_frozen"] for name, own in scores.items()}}
    if not splits:
        return {**found, "methods": scores}
    by_clock = decide_by_clock(examples, rows_of([example.person for example in examples], splits))
    return {**found, "methods": scores, CLOCK: measures.ranking(ticks_on_labels(by_clock))[0]}


def _without_rates(scores: MethodScores, shares: Sequence[Covered]) -> None:
    """Wrong answers in skipped time may cancel other errors or join false cues, so these could gain from skipping."""
    frozen, skipped = scores["percent_time_frozen"], {own.subject for own in shares if own.left_out_share}
    frozen["icc"] = frozen["icc_low"] = frozen["icc_high"] = frozen["bias"] = frozen["mae_points"] = np.nan
    frozen["limit_low"] = frozen["limit_high"] = frozen["false_episodes_per_h"] = scores["false_cues_per_h"] = np.nan
    frozen["reported"] = [np.nan if own in skipped else pct for own, pct in zip(frozen["people"], frozen["reported"])]
    for point in (*scores["trade_off"], *(own for own in scores["people"] if own["subject"] in skipped)):
        point["false_cues_per_h"] = np.nan
    scores["operating_points"] = []


def _without_forecast(scores: MethodScores) -> None:
    """A tool that makes no forecast has no such score, which is not the same as chance."""
    scores["forecast_auroc_within"], scores["forecast_auroc_within_people"] = np.nan, 0
    scores["forecast_auroc_within_interval"] = (np.nan, np.nan)
    for person in scores["people"]:
        person["forecast_auroc"] = np.nan
