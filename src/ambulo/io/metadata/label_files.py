"""The rows of one file of labels, and which files of a folder count."""

import re
from collections.abc import Sequence
from pathlib import Path

from ambulo.core.errors import InputError
from ambulo.io.file_errors import naming_file
from ambulo.io.folders.names import in_order
from ambulo.io.folders.ownership import OutputFolder
from ambulo.io.metadata.eaf import read_eaf
from ambulo.io.metadata.elan_export import OUR_TIER, read_export, seconds
from ambulo.io.metadata.label_finder import ABOUT
from ambulo.io.metadata.label_words import label_column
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
UNCHECKED = (
    "it holds just what ambulo wrote, which no rater has checked. To confirm a file as it is, export it from ELAN, or "
    "add a line with the annotation none."
)


def visible_in(folder: Path) -> list[Path]:
    """Without hidden files, and the `.new` ones that `analyze` writes beside corrected ones."""
    found = (p for p in in_order(folder.rglob("*")) if not any(n[0] in ".~" for n in p.relative_to(folder).parts))
    return [path for path in found if path.is_file() and ".episodes.new.txt" not in path.name]


def unchecked_among(files: Sequence[Path]) -> set[Path]:
    """Those that are just as ambulo wrote them for ELAN, by the record of the output folder in which they lie."""
    inside = {file: path for file in files if (path := file.resolve()).parts[-3:-2] == ("elan",)}
    outputs = {folder: OutputFolder(folder) for folder in {path.parents[2] for path in inside.values()}}
    return {file for file, path in inside.items() if outputs[path.parents[2]].is_ours("/".join(path.parts[-3:]))}


def as_we_write(file: Path) -> bool:
    """Whether it has the layout of our own files for ELAN, and so did not come out of ELAN."""
    with naming_file(file):
        return file.suffix.lower() == ".txt" and sheet_text(file).startswith("tier\tstart_s")


def may_be_unchecked(file: Path, rows: Sequence[TextRow]) -> bool:
    """Whether it can be a copy of one of our files for ELAN. Only the model's episodes can show if it is."""
    return all((row.get("tier"), row["label"]) == (OUR_TIER, "freeze") for row in rows) and as_we_write(file)


def label_rows(file: Path, fog_word: str | None) -> list[TextRow]:
    """Each with a `label`, which is empty where the rater gave none."""
    rows = read_eaf(file) if file.suffix.lower() == ".eaf" else _text_rows(file, fog_word)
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


def _text_rows(file: Path, fog_word: str | None) -> list[TextRow]:
    text = sheet_text(file)
    if not text.strip() and file.suffix.lower() == ".txt":  # What ELAN exports once every annotation is deleted.
        return []
    rows = read_export(text, ("label", "tier", "subject", *COLUMNS["label"]))
    return _table(file, fog_word) if rows is None else rows


def _table(file: Path, fog_word: str | None) -> list[TextRow]:
    """The rows of an ordinary table, with times in seconds and the labels under `label`."""
    try:
        rows = read_sheet(file, ["start_s", "end_s"], COLUMNS, may_be_empty=True, verbatim=True)
    except InputError as error:
        try:
            rows = read_sheet(file, ["start_s", "end_s"], COLUMNS | IN_MS, may_be_empty=True, verbatim=True)
        except InputError:
            raise error from None
        rows = [row | {edge: f"{ms / 1000:f}" for edge in IN_MS if (ms := time_in(row, edge))} for row in rows]
    optional = ("file", "task", "visit", "condition")
    rows = [{k: cell for k, cell in row.items() if not (k in optional and is_missing(cell, k))} for row in rows]
    taken = (*COLUMNS, *ABOUT, "tier", "rater", "file_path")
    if any("label" in row for row in rows):
        return rows
    if any(OUR_TIER in row for row in rows):  # The model's episodes would pass for a rater's.
        raise InputError("it has a column for each of ELAN's tiers, but not ELAN's header. Export it from ELAN again.")
    if column := label_column(rows, taken, fog_word):
        rows = [row | {"label": row[column]} if column in row else row for row in rows]
    return rows


def time_in(row: TextRow, column: str) -> float | None:
    """A cell as seconds, or None if it is empty."""
    cell = row.get(column, "")
    if re.fullmatch(r"(\d+:)?\d+:\d\d([.,]\d+)?", cell):
        return seconds(cell)
    return None if cell in MISSING and cell != "?" else number_in(row, column)
