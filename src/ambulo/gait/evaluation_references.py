"""Reads a study's `reference_*.csv`: what another system, or a rater, found in each recording."""

from pathlib import Path
from typing import NamedTuple

import polars as pl

from ambulo.core.errors import InputError
from ambulo.core.intervals import Interval, intersect
from ambulo.core.study import Entry, Study
from ambulo.io.file_errors import naming_file
from ambulo.io.formats import mobilised_references
from ambulo.io.formats.folder import find_table
from ambulo.io.metadata.label_finder import RecordingFinder
from ambulo.io.metadata.sheets import ALIASES, TextRow, number_in, read_sheet

COLUMNS = {
    "activities": ("start_s", "end_s", "activity"),
    "contacts": ("time_s", "side"),
    "swings": ("start_s", "end_s", "side"),
    "turns": ("start_s", "end_s", "angle_deg"),
    "speeds": ("start_s", "end_s", "speed_m_s"),
    "tremor": ("grade",),
}
"""Those of each kind of reference, beside `recording`."""
_OPTIONAL = {("contacts", "side")}
_WORDS = ("activity", "side")
_SIDES = {"l": "l", "left": "l", "r": "r", "right": "r"}
_ALIASES = {name: ALIASES[name] for name in ("start_s", "end_s")} | {"recording": ("file", *ALIASES["file"])}


class References(NamedTuple):
    """All of a study's references."""

    recordings: list[dict[str, pl.DataFrame]]
    """For each of its entries, the rows of each kind that it has, in the order of time."""
    files: list[Path]


def read_references(study: Study) -> References:
    """The tables beside the study's files, or else those in Mobilise-D's. Raises InputError if none is about it."""
    folder = study.path if study.path.is_dir() else study.path.parent
    files = {kind: path for kind in COLUMNS if folder.is_dir() and (path := find_table(folder, f"reference_{kind}"))}
    if not files and any(within := [_within(entry, mobilised_references.references(entry)) for entry in study.entries]):
        return References(within, [])
    if not files:
        names = ", ".join(f"reference_{kind}.csv" for kind in COLUMNS)
        raise InputError(
            f"{study.path} has no reference to score against. Put any of {names} beside its recordings.csv, or run "
            "`ambulo analyze`, which needs none."
        )
    known = study.known or study.entries
    finder, by_name = RecordingFinder(known, known), dict[str, dict[str, pl.DataFrame]]()
    for kind, path in files.items():
        rows = read_sheet(path, ["recording", *(c for c in COLUMNS[kind] if (kind, c) not in _OPTIONAL)], _ALIASES)
        with naming_file(path):
            _check_words(kind, rows)
            named = [row | {"file": row["recording"]} for row in rows]
            for number, own in finder.share_out(named, path, True, study.path.is_dir()).items() if rows else ():
                by_name.setdefault(known[number].name, {})[kind] = _typed(kind, own)
    recordings = [_within(entry, by_name.get(entry.name, {})) for entry in study.entries]
    if not any(recordings):
        raise InputError(
            f"{study.path}: no row of {', '.join(p.name for p in files.values())} is about its recordings."
        )
    return References(recordings, list(files.values()))


def sides_of(words: pl.Series) -> pl.Series:
    """Each as l or r, or null. Raises InputError for any other word."""
    if wrong := {word for word in words.drop_nulls().unique() if word.lower() not in _SIDES}:
        raise InputError(f"side is '{min(wrong)}'. Write l or r.")
    return words.str.to_lowercase().replace(_SIDES)


def _check_words(kind: str, rows: list[TextRow]) -> None:
    sides_of(pl.Series([row.get("side") for row in rows if "side" in COLUMNS[kind]], dtype=pl.String))
    activities = sorted({row["activity"].lower() for row in rows if kind == "activities"})
    if activities and "walking" not in activities:
        raise InputError(f"no activity is called walking, only {', '.join(activities[:8])}. Give walking that name.")


def _typed(kind: str, rows: list[TextRow]) -> pl.DataFrame:
    def cell(row: TextRow, name: str) -> str | float | None:
        word = row.get(name, "").lower()
        return {"side": _SIDES.get(word), "activity": word}[name] if name in _WORDS else number_in(row, name)

    types = {name: pl.String if name in _WORDS else pl.Float64 for name in COLUMNS[kind]}
    table = pl.DataFrame({name: [cell(row, name) for row in rows] for name in types}, types)
    if "end_s" in types and (table["end_s"] < table["start_s"]).any():
        raise InputError(f"a row of {rows[0]['recording']} ends before it starts. Correct it.")
    if kind == "tremor" and table.height > 1:
        raise InputError(f"{rows[0]['recording']} has {table.height} grades. Give one for each recording.")
    return table.sort(COLUMNS[kind][0])


def _within(entry: Entry, tables: dict[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """A recording may be a stretch of a file, whose other rows are not about it."""
    kept = {}
    for kind, table in tables.items():
        if "time_s" in table.columns:
            table = table.filter(pl.col("time_s").is_between(entry.start_s, entry.end_s, "left"))
        elif "start_s" in table.columns:
            table = intersect(table, [Interval(entry.start_s, entry.end_s)])
        if table.height:
            kept[kind] = table
    return kept
