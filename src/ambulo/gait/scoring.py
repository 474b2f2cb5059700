"""Scores what another tool found against a study's references, as `evaluate` scores what `analyze` finds."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from ambulo.core.errors import InputError
from ambulo.core.study import ReadOptions
from ambulo.gait import evaluation_report
from ambulo.gait.evaluation import TABLES, by_method, judge
from ambulo.gait.evaluation_references import read_references, sides_of
from ambulo.gait.evaluation_scores import SCORED_TABLES, Judged
from ambulo.io.file_errors import naming_file
from ambulo.io.formats.folder import find_table
from ambulo.io.predictions import TableLike, Wanted, is_file, path_of, read_predictions
from ambulo.io.studies import StudyLike
from ambulo.workflow import submission
from ambulo.workflow.coverage import Covered
from ambulo.workflow.outcome import Outcome
from ambulo.workflow.scoring import Scoring

COLUMNS = {
    "contacts": ("time_s",),
    "turns": ("start_s", "end_s", "angle_deg"),
    "tremor": ("start_s", "end_s", "rms_m_s2"),
    "strides": ("start_s", "end_s", "speed_m_s"),
    "bouts": ("start_s", "end_s"),
}
"""Those that each kind of table needs. One with no such name is of the first kind that fits."""
REFERENCES = {
    "contacts": ("contacts", "swings"),
    "turns": ("turns",),
    "tremor": ("tremor",),
    "strides": ("speeds",),
    "bouts": ("activities",),
}
WANTED = Wanted(
    ("time_s", "start_s", "end_s", "angle_deg", "rms_m_s2", "speed_m_s", "steps"),
    ("side", "site", "activity"),
    "recording, and time_s (contacts) or start_s and end_s (bouts), with speed_m_s (strides) or angle_deg (turns)",
)
FASTEST_M_S, FULL_TURN_RAD = 10.0, 6.3
SILENCE = (
    "A recording without a row is scored as one in which nothing was found, so it raises no false alarm: if the tool "
    "never saw it, the scores may be too good. To say that it was looked at, give it a row with its times empty. An "
    "error is that of what was paired, so read it with the F1 or the share covered."
)


def score(
    predictions: "TableLike | Mapping[str, TableLike]",
    path: StudyLike,
    out: Path | str | None = None,
    *,
    options: ReadOptions | None = None,
) -> Outcome:
    """Score any tool's contacts, bouts, strides, turns or tremor, with the measures of `evaluate`.

    Parameters
    ----------
    predictions : path, a pandas or Polars frame, or a dict of them
        One table, with `recording` and: `time_s` and perhaps `side` for contacts; `start_s` and `end_s` for bouts; and
        beside those `speed_m_s` for strides, `angle_deg` for turns or `rms_m_s2` for tremor. Or several, as a folder
        with `contacts.csv`, `bouts.csv` and so on, or a dict with those keys. A column `method` tells tools apart.
    path : path or Study
        A study folder with `reference_*.csv`. Every recording with a reference for a given table is scored.
    out : path, optional
        The folder for `report.html`, `metrics.json`, `coverage.csv`, `scores.csv` and `pairs.csv`.
    options : ReadOptions, optional
        What the files do not say of themselves.

    Returns
    -------
    Outcome
        `metrics["methods"][name]["figures"]` and the tables `scores` and `pairs` are as from `evaluate`.

    Raises
    ------
    InputError
        If rows come twice, name unknown recordings or are not in seconds on the recordings' clocks, or the study has
        no reference for them.
    """
    given = _tables_in(predictions)
    run = Scoring("gait", list(given.values()), path, out, options, TABLES)
    references, clocks = read_references(run.study).recordings, submission.clocks_of(run.study.entries)
    default = run.source.resolve().parent.name if is_file(predictions) and len(given) > 1 else run.default_method
    methods: dict[str, dict[str, pl.DataFrame]] = {}
    for named, source in given.items():
        table = read_predictions(source, WANTED)
        with naming_file(path_of(source)):
            kind = _kind_of(table, named)
            table = submission.with_recordings(_checked(table, kind), run.study, path_of(source))
            key = ["recording", *COLUMNS[kind][:2], "side", "site"]
            for name, rows in submission.by_method(table, default, key).items():
                submission.check_times(rows, clocks)
                methods.setdefault(name, {})[kind] = rows

    judged = dict[str, Judged]()
    for name, tables in methods.items():
        kinds = {reference for kind in tables for reference in REFERENCES[kind]}
        if not (scored := [entry for entry, own in zip(run.study.entries, references) if kinds & own.keys()]):
            files = " or ".join(f"reference_{kind}.csv" for kind in sorted(kinds))
            raise InputError(f"{run.source} holds {', '.join(tables)}, but {run.study.path} has no {files} for them.")
        seen = {recording for rows in tables.values() for recording in rows["recording"].unique()}
        run.covered += [
            Covered(name, entry.subject, entry.name, None, float(entry.name not in seen)) for entry in scored
        ]
        read = (f"{kind} (recordings with a row: {rows['recording'].n_unique()})" for kind, rows in tables.items())
        run.notes.append(f"{name}: read as {', '.join(read)}. Other kinds of reference are not scored.")
        found = {kind: _found(tables.get(kind), kind) for kind in SCORED_TABLES}
        judged[name] = judge(run.study.entries, found, references, kinds)
    metrics = {**run.describe(), "methods": {name: {"figures": own.figures} for name, own in judged.items()}}
    written, lines = by_method(judged), evaluation_report.headlines(judged)
    return run.finish(metrics, lambda _: evaluation_report.compared(judged), lambda _: lines, SILENCE, written)


def _tables_in(predictions: "TableLike | Mapping[str, TableLike]") -> Mapping[str, TableLike]:
    """By their names, which may say their kinds."""
    kinds = ", ".join(COLUMNS)
    if isinstance(predictions, Mapping):
        if not predictions or predictions.keys() - COLUMNS.keys():
            raise InputError(f"The keys of predictions must be among {kinds}.")
        return predictions
    if not (is_file(predictions) and (folder := path_of(predictions)).is_dir()):
        return {path_of(predictions).name.partition(".")[0].casefold(): predictions}
    if not (files := {kind: file for kind in COLUMNS if (file := find_table(folder, kind))}):
        raise InputError(f"{folder} has no table called {kinds}. Give the predictions first, and then the study.")
    return files


def _kind_of(table: pl.DataFrame, named: str) -> str:
    if named not in COLUMNS and {"steps", "start_s"} <= set(table.columns) and "angle_deg" not in table.columns:
        named = "bouts"  # Which may have a speed, as strides do.
    for kind, columns in ({named: COLUMNS[named]} if named in COLUMNS else COLUMNS).items():
        if set(columns) <= set(table.columns):
            return kind
    needs = f"recording, {', '.join(COLUMNS[named])}" if named in COLUMNS else WANTED.needs
    raise InputError(f"it needs the columns {needs}.")


def _checked(table: pl.DataFrame, kind: str) -> pl.DataFrame:
    """Without the numbers of other kinds, and with sides as l and r."""
    table = table.drop(set(WANTED.numbers) - set(COLUMNS[kind]), strict=False)
    largest = {name: table[name].abs().drop_nulls().to_numpy().max(initial=0) for name in COLUMNS[kind]}
    if 0 < largest.get("angle_deg", 0) < FULL_TURN_RAD:
        raise InputError(f"angle_deg is {largest['angle_deg']:.3g} at most, which looks like radians. Give degrees.")
    if kind == "tremor" and table["start_s"].is_not_null().any() and not largest["rms_m_s2"]:
        raise InputError("rms_m_s2 is empty or 0 in every row, which counts as no tremor. Give a size, or else 1.")
    if kind == "strides" and (table["speed_m_s"] > FASTEST_M_S).any():
        raise InputError(f"speed_m_s reaches {largest['speed_m_s']:.3g}, which is no walking. Give metres a second.")
    return table.with_columns(side=sides_of(table["side"]) if "side" in table.columns else pl.lit(None, pl.String))


def _found(rows: pl.DataFrame | None, kind: str) -> pl.DataFrame:
    """As `analyze` has them: in the order of time, and without the rows that say that nothing was found."""
    if rows is None:
        return pl.DataFrame(
            schema={"recording": pl.String, "side": pl.String} | dict.fromkeys(COLUMNS[kind], pl.Float64)
        )
    if kind == "bouts" and "activity" in rows.columns:
        rows = rows.filter(pl.col("activity").str.to_lowercase() == "walking")
    return rows.drop_nulls(COLUMNS[kind][0]).sort(COLUMNS[kind][0], maintain_order=True)
