"""Freezes from a table of start and end times, or from a folder of such tables."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ambulo.core.errors import InputError
from ambulo.core.intervals import Interval, bounds, covered, merged
from ambulo.core.recording import Recording
from ambulo.core.study import Entry, Study
from ambulo.io.file_errors import naming_file
from ambulo.io.metadata.elan_export import read_export, seconds
from ambulo.io.metadata.label_finder import ABOUT, RecordingFinder, bare_name
from ambulo.io.metadata.label_words import judge, label_column, rated, rows_that_count, verdict
from ambulo.io.metadata.sheets import ALIASES, TextRow, is_missing, number_in, read_sheet, sheet_text
from ambulo.io.tabular.numbers import MISSING

IN_MS = {
    "start_s": ("start_ms", "begin_ms", "onset_ms", "start_time_ms", "begin_time_ms", "begin_time_msec"),
    "end_s": ("end_ms", "stop_ms", "offset_ms", "end_time_ms", "end_time_msec"),
}
COLUMNS = {
    "subject": ALIASES["subject"][:-1],
    "file": ("recording", *ALIASES["file"]),
    "label": ("annotation", "event", "type", "class", "labels", "event_type", "trial_type", "behavior", "behaviour"),
    "start_s": (*ALIASES["start_s"], "begin_s", "begin_time", "begin_time_ss_msec", "begin_time_hh_mm_ss_ms"),
    "end_s": (*ALIASES["end_s"], "stop_s", "end_time_ss_msec", "end_time_hh_mm_ss_ms"),
}
SUFFIXES = (".txt", ".csv", ".tsv", ".xlsx")


def labelled(block: Recording, entry: Entry) -> Recording:
    """With the entry's labels as its `fog` channel, if it has any."""
    if entry.freezes_s is None:
        return block
    frozen = covered(block.time_s, merged(bounds(entry.freezes_s)))
    unsure = covered(block.time_s, merged(bounds(entry.unsure_s)))
    return replace(block, channels={**block.channels, "fog": np.where(unsure, np.float32(np.nan), frozen)})


def with_labels(study: Study, path: Path, fog_word: str | None, *, strict: bool = True) -> Study:
    """A recording that the labels name is labelled throughout. One that they do not name stays unlabelled.

    Unless `strict`, labels may also name recordings of which the study knows nothing.
    """
    names = {entry.name for entry in study.entries}
    entries = [*(entry for entry in study.known if entry.name not in names), *study.entries]
    finder = RecordingFinder(entries, study.known)
    files = _files_in(path) if path.is_dir() else [path]
    found: dict[int, dict[Path, list[TextRow]]] = defaultdict(dict)
    for file in files:
        with naming_file(file):
            for number, rows in finder.share_out(_rows(file, fog_word), file, file == path, strict).items():
                found[number][file] = rows
    with naming_file(path):
        if path.is_dir() and not found:
            raise InputError("no file in it is named after a recording. Keep the names that ambulo gave them.")
        chosen = {number: _one_file(entries[number], by_file) for number, by_file in found.items()}
        every = [row for rows in chosen.values() for row in rows]
        words = sorted({row["label"] for row in every if row["label"] and "start_s" in row})
        if fog_word and words and not any(verdict(word, fog_word) == "freeze" for word in words):
            raise InputError(f"no label in it is {fog_word}. Give --fog-word one of {', '.join(words[:20])}.")
        raters = rated(every, fog_word)
        for number, rows in chosen.items():
            counted = rows_that_count(entries[number].name, rows, raters, fog_word)
            entries[number] = replace(_with_spans(entries[number], counted, fog_word), labels=path)
    return replace(study, entries=tuple(entries[len(entries) - len(study.entries) :]), tables=(*study.tables, *files))


def _files_in(folder: Path) -> list[Path]:
    """Without the `.new` files that `analyze` writes beside corrected ones."""
    visible = [p for p in sorted(folder.rglob("*")) if not any(n[0] in ".~" for n in p.relative_to(folder).parts)]
    files = [p for p in visible if p.suffix.lower() in SUFFIXES and p.is_file() and ".episodes.new" not in p.name]
    for saved in (p for p in visible if p.suffix.lower() == ".eaf"):
        beside = [p for p in files if bare_name(p.name) == bare_name(saved.name)]
        if all(_as_we_write(p) and p.stat().st_mtime < saved.stat().st_mtime for p in beside):
            raise InputError(f"{saved}: its corrections are in no table. Export it from ELAN as tab-delimited text.")
    return files


def _as_we_write(file: Path) -> bool:
    with naming_file(file):
        return file.name.endswith(".episodes.txt") and sheet_text(file).startswith("tier\tstart_s")


def _one_file(entry: Entry, by_file: Mapping[Path, list[TextRow]]) -> list[TextRow]:
    """An export from ELAN takes the place of the file that it was imported from."""
    files = list(by_file) if len(by_file) == 1 else [file for file in by_file if not _as_we_write(file)]
    if len(files) != 1:
        raise InputError(f"{' and '.join(file.name for file in by_file)} all label {entry.name}. Keep one.")
    return by_file[files[0]]


def _rows(file: Path, fog_word: str | None) -> list[TextRow]:
    """Each with a `label`, which is empty where the rater gave none."""
    if file.suffix.lower() == ".eaf":
        raise InputError("it is ELAN's own file. Use its File > Export As > Tab-delimited Text, and give that.")
    text = sheet_text(file)
    if not text.strip() and file.suffix.lower() == ".txt":  # What ELAN exports once every annotation is deleted.
        return []
    rows = read_export(text, ("label", "tier", "subject", *COLUMNS["label"]))
    if rows is None:
        rows = _table(file, fog_word)
    for row in rows:
        if row.get("file", "").lower().endswith(".eaf"):
            row["elan_file"] = row.get("file_path", row.pop("file"))
    # Times alone list freezes, as do bare annotations on a tier that is named for them.
    worded = {row.get("tier") for row in rows if "label" in row}
    for row in rows:
        tier = row.get("tier")
        bare = not worded or (tier and tier not in worded and re.search("fog|freez", tier, re.I))
        is_freeze = bare and row.get("start_s", "") not in MISSING
        row.setdefault("label", (fog_word or "freeze").split(",")[0] if is_freeze else "")
    return rows


def _table(file: Path, fog_word: str | None) -> list[TextRow]:
    """The rows of an ordinary table, with times in seconds and the labels under `label`."""
    try:
        rows = read_sheet(file, ["start_s", "end_s"], COLUMNS, may_be_empty=True, verbatim=True)
    except InputError as error:
        try:
            rows = read_sheet(file, ["start_s", "end_s"], COLUMNS | IN_MS, may_be_empty=True, verbatim=True)
        except InputError:
            raise error from None
        rows = [row | {edge: f"{ms / 1000:f}" for edge in IN_MS if (ms := _time(row, edge))} for row in rows]
    optional = ("file", "task", "visit", "condition")
    rows = [{k: cell for k, cell in row.items() if not (k in optional and is_missing(cell, k))} for row in rows]
    taken = (*COLUMNS, *ABOUT, "tier", "file_path")
    if not any("label" in row for row in rows) and (column := label_column(rows, taken, fog_word)):
        rows = [row | {"label": row[column]} if column in row else row for row in rows]
    return rows


def _time(row: TextRow, column: str) -> float | None:
    cell = row.get(column, "")
    if re.fullmatch(r"(\d+:)?\d+:\d\d([.,]\d+)?", cell):
        return seconds(cell)
    return None if cell in MISSING and cell != "?" else number_in(row, column)


def _with_spans(entry: Entry, rows: Sequence[TextRow], fog_word: str | None) -> Entry:
    """The entry with the rows' freezes and unsure stretches. An unsure row without times is for the whole recording."""
    spans: dict[str, list[Interval]] = defaultdict(list)
    for row in rows:
        start_s, end_s, label = _time(row, "start_s"), _time(row, "end_s"), row["label"]
        if start_s is not None and end_s is not None and start_s < end_s:
            spans[judge(label, fog_word)].append(Interval(start_s, end_s))
        elif start_s is not None or end_s is not None:
            raise InputError(f"the row '{', '.join(filter(None, row.values()))}' does not end after it starts.")
        elif verdict(label, fog_word) == "freeze":
            raise InputError(f"{entry.name} has a freeze with no times. Fill them in, or label the row none.")
        elif (label == "?" or label not in MISSING) and verdict(label, fog_word) == "unsure":
            spans["unsure"].append(Interval(-np.inf, np.inf))
    return replace(entry, freezes_s=tuple(sorted(spans["freeze"])), unsure_s=tuple(sorted(spans["unsure"])))
