"""Freezes from a table of start and end times, or from a folder of such tables."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np

from ambulo.core.errors import InputError
from ambulo.core.intervals import covered, merged
from ambulo.core.recording import Recording
from ambulo.core.study import Entry, Study
from ambulo.io.file_errors import naming_file
from ambulo.io.metadata.elan_export import read_export, seconds
from ambulo.io.metadata.label_words import judge, label_column, rated, rows_that_count, verdict
from ambulo.io.metadata.sheets import ALIASES, number_in, read_sheet, sheet_text
from ambulo.io.metadata.spelling import meaning
from ambulo.io.output import safe_name
from ambulo.io.tabular.numbers import MISSING

ABOUT = ("subject", "task", "visit", "condition")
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
Row = dict[str, str]
Span = tuple[float, float]


def labelled(block: Recording, entry: Entry) -> Recording:
    """With the entry's labels as its `fog` channel, if it has any."""
    if entry.freezes_s is None:
        return block
    frozen, unsure = (
        covered(block.time_s, merged(np.array(spans_s).reshape(-1, 2), 0))
        for spans_s in (entry.freezes_s, entry.unsure_s)
    )
    return replace(block, channels={**block.channels, "fog": np.where(unsure, np.float32(np.nan), frozen)})


def with_labels(study: Study, path: Path, fog_word: str | None, *, strict: bool = True) -> Study:
    """A recording that the labels name is labelled throughout. One that they do not name stays unlabelled.

    Unless `strict`, labels may also name recordings of which the study knows nothing.
    """
    names = {entry.name for entry in study.entries}
    finder = _Finder([*(entry for entry in study.known if entry.name not in names), *study.entries], study.known)
    files = _files_in(path) if path.is_dir() else [path]
    found: dict[int, dict[Path, list[Row]]] = defaultdict(dict)
    for file in files:
        with naming_file(file):
            for number, rows in finder.share_out(_rows(file, fog_word), file, file == path, strict).items():
                found[number][file] = rows
    with naming_file(path):
        if path.is_dir() and not found:
            raise InputError("no file in it is named after a recording. Keep the names that ambulo gave them.")
        chosen = {number: _one_file(finder.entries[number], by_file) for number, by_file in found.items()}
        every = [row for rows in chosen.values() for row in rows]
        words = sorted({row["label"] for row in every if row["label"] and "start_s" in row})
        if fog_word and words and not any(verdict(word, fog_word) == "freeze" for word in words):
            raise InputError(f"no label in it is {fog_word}. Give --fog-word one of {', '.join(words[:20])}.")
        entries, raters = list(finder.entries), rated(every, fog_word)
        for number, rows in chosen.items():
            counted = rows_that_count(entries[number].name, rows, raters, fog_word)
            entries[number] = replace(_with_spans(entries[number], counted, fog_word), labels=path)
    return replace(study, entries=tuple(entries[len(entries) - len(study.entries) :]), tables=(*study.tables, *files))


def _files_in(folder: Path) -> list[Path]:
    """Without the `.new` files that `analyze` writes beside corrected ones."""
    visible = [p for p in sorted(folder.rglob("*")) if not any(n[0] in ".~" for n in p.relative_to(folder).parts)]
    files = [p for p in visible if p.suffix.lower() in SUFFIXES and p.is_file() and ".episodes.new" not in p.name]
    for saved in (p for p in visible if p.suffix.lower() == ".eaf"):
        beside = [p for p in files if _bare(p.name) == _bare(saved.name)]
        if all(_as_we_write(p) and p.stat().st_mtime < saved.stat().st_mtime for p in beside):
            raise InputError(f"{saved}: its corrections are in no table. Export it from ELAN as tab-delimited text.")
    return files


def _as_we_write(file: Path) -> bool:
    with naming_file(file):
        return file.name.endswith(".episodes.txt") and sheet_text(file).startswith("tier\tstart_s")


def _one_file(entry: Entry, by_file: Mapping[Path, list[Row]]) -> list[Row]:
    """An export from ELAN takes the place of the file that it was imported from."""
    files = list(by_file) if len(by_file) == 1 else [file for file in by_file if not _as_we_write(file)]
    if len(files) != 1:
        raise InputError(f"{' and '.join(file.name for file in by_file)} all label {entry.name}. Keep one.")
    return by_file[files[0]]


def _rows(file: Path, fog_word: str | None) -> list[Row]:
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
        row.setdefault(
            "label", (fog_word or "freeze").split(",")[0] if bare and row.get("start_s", "") not in MISSING else ""
        )
    return rows


def _table(file: Path, fog_word: str | None) -> list[Row]:
    try:
        rows = read_sheet(file, ["start_s", "end_s"], COLUMNS, may_be_empty=True, verbatim=True)
    except InputError as error:
        try:
            rows = read_sheet(file, ["start_s", "end_s"], COLUMNS | IN_MS, may_be_empty=True, verbatim=True)
        except InputError:
            raise error from None
        rows = [row | {edge: f"{ms / 1000:f}" for edge in IN_MS if (ms := _time(row, edge))} for row in rows]
    unstated = {(name, cell) for name in ("file", *ABOUT[1:]) for cell in MISSING} - {("condition", "None")}
    rows = [{name: cell for name, cell in row.items() if (name, cell) not in unstated} for row in rows]
    taken = (*COLUMNS, *ABOUT, "tier", "file_path")
    if not any("label" in row for row in rows) and (column := label_column(rows, taken, fog_word)):
        rows = [row | {"label": row[column]} if column in row else row for row in rows]
    return rows


def _time(row: Mapping[str, str], column: str) -> float | None:
    cell = row.get(column, "")
    if re.fullmatch(r"(\d+:)?\d+:\d\d([.,]\d+)?", cell):
        return seconds(cell)
    return None if cell in MISSING and cell != "?" else number_in(row, column)


def _with_spans(entry: Entry, rows: Sequence[Mapping[str, str]], fog_word: str | None) -> Entry:
    spans: dict[str, list[Span]] = defaultdict(list)
    for row in rows:
        start_s, end_s, label = _time(row, "start_s"), _time(row, "end_s"), row["label"]
        if start_s is not None and end_s is not None and start_s < end_s:
            spans[judge(label, fog_word)].append((start_s, end_s))
        elif start_s is not None or end_s is not None:
            raise InputError(f"the row '{', '.join(filter(None, row.values()))}' does not end after it starts.")
        elif verdict(label, fog_word) == "freeze":
            raise InputError(f"{entry.name} has a freeze with no times. Fill them in, or label the row none.")
        elif (label == "?" or label not in MISSING) and verdict(label, fog_word) == "unsure":
            spans["unsure"].append((-np.inf, np.inf))
    return replace(entry, freezes_s=tuple(sorted(spans["freeze"])), unsure_s=tuple(sorted(spans["unsure"])))


def _bare(name: str) -> str:
    """The name of a file of labels without what ambulo and ELAN add to that of its recording."""
    return re.sub(r"(\.episodes[^/]*|\.(eaf|txt|csv|tsv|xlsx))$", "", name.replace("\\", "/").casefold())


class _Finder:
    """Which recordings a row, or a file of labels, is about."""

    def __init__(self, entries: Sequence[Entry], as_opened: Sequence[Entry]) -> None:
        self.entries = entries
        self._by_name: dict[str, set[int]] = defaultdict(set)
        self._by_our_name: dict[str, set[int]] = defaultdict(set)
        taken: set[str] = set()
        ours = {(entry.name, entry.start_s): safe_name(entry, taken).casefold() for entry in as_opened or entries}
        for number, entry in enumerate(entries):
            for name in (entry.name, *(part.path.as_posix() for part in entry.parts)):
                whole = PurePosixPath(name.casefold())
                path = PurePosixPath(name.casefold().removesuffix(".gz"))
                for form in (
                    str(whole),
                    whole.name,
                    str(path),
                    path.name,
                    path.stem,
                    str(path).removesuffix(path.suffix),
                ):
                    self._by_name[form].add(number)
            if name := ours.get((entry.name, entry.start_s), ""):
                self._by_our_name[name].add(number)
                self._by_our_name[name.partition("/")[2]].add(number)

    def share_out(self, rows: Sequence[Row], file: Path, alone: bool, strict: bool) -> dict[int, list[Row]]:
        """The rows of each recording that the file labels. `alone` is false for one of a folder of files."""
        single = len({entry.name for entry in self.entries}) == 1
        everyone = set(range(len(self.entries)))
        own = self._named_like(file.absolute().as_posix())
        if single and not alone and not own and not any("file" in row or "elan_file" in row for row in rows):
            return {}
        exported = {row["elan_file"] for row in rows if "elan_file" in row}
        shared: dict[int, list[Row]] = defaultdict(list)
        for row in rows:
            if "file" in row:
                name = PurePosixPath(row["file"].replace("\\", "/").casefold())
                named = self._by_name[str(name)] or self._by_name[name.name if ":" in str(name) else ""]
            elif "elan_file" in row:
                named = self._named_like(row["elan_file"]) or (
                    everyone if single and alone and len(exported) == 1 else set()
                )
            else:
                named = everyone if any(name in row for name in ABOUT) else own or everyone
            about = {name: meaning(name, row[name]) for name in ABOUT if name in row}
            fit = [n for n in named if all(meaning(k, getattr(self.entries[n], k)) == v for k, v in about.items())]
            if len({self.entries[number].name for number in fit}) != 1 and (fit or strict):
                what = " ".join(row[name] for name in ("file", "elan_file", *about) if name in row) or "a row"
                raise InputError(
                    f"{what} fits {len(fit)} recordings. Name one in a column called file, or name the table after it."
                )
            for number in fit:
                shared[number].append(row)
        if not rows and (single or len({self.entries[number].name for number in own}) == 1):
            return {number: [] for number in own or everyone}
        return shared

    def _named_like(self, path: str) -> set[int]:
        *folders, stem = _bare(path).split("/")
        inside = "/".join([*folders[-1:], stem])
        found = self._by_our_name[inside] or self._by_name[inside]
        # In elan/<person>/, a name that fits only without the person is that of someone else's recording.
        if found or (folders[-2:-1] == ["elan"] and not self._by_our_name[f"{stem}/{stem}"]):
            return found
        return self._by_our_name[stem] or self._by_name[stem]
