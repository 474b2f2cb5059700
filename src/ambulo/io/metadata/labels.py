"""Freezes from a table of start and end times, or from a folder of such tables."""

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
from ambulo.io.metadata.eaf import ELANS_FIRST_TIER
from ambulo.io.metadata.label_files import (
    SUFFIXES,
    UNCHECKED,
    as_we_write,
    label_rows,
    may_be_unchecked,
    time_in,
    unchecked_among,
    visible_in,
)
from ambulo.io.metadata.label_finder import RecordingFinder, bare_name
from ambulo.io.metadata.label_words import check_fog_word, judge, rated, rows_that_count, verdict
from ambulo.io.metadata.sheets import TextRow
from ambulo.io.tabular.numbers import MISSING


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
    files = _checked_files(path)
    found: dict[int, dict[Path, list[TextRow]]] = defaultdict(dict)
    for file in files:
        with naming_file(file):
            for number, rows in finder.share_out(label_rows(file, fog_word), file, file == path, strict).items():
                found[number][file] = rows
    with naming_file(path):
        if path.is_dir() and not found:
            raise InputError("no file in it is named after a recording. Keep the names that ambulo gave them.")
        chosen = {number: _one_file(entries[number], by_file) for number, by_file in found.items()}
        every = [row for _, rows in chosen.values() for row in rows]
        check_fog_word(every, fog_word)
        raters = rated(every, fog_word)
        for number, (file, rows) in chosen.items():
            used = [row for row in rows if row.get("tier") != ELANS_FIRST_TIER or "start_s" in row]
            counted = rows_that_count(entries[number].name, used, raters, fog_word)
            entry = with_spans(entries[number], counted, fog_word)
            entries[number] = replace(entry, labels=path, labels_may_be_ours=may_be_unchecked(file, rows))
    return replace(study, entries=tuple(entries[len(entries) - len(study.entries) :]), tables=(*study.tables, *files))


def _checked_files(path: Path) -> list[Path]:
    """The file, or the tables in the folder, without those that still hold the model's own episodes."""
    files = _files_in(path) if path.is_dir() else [path]
    if files and len(unchecked := unchecked_among(files)) == len(files):
        raise InputError(f"{path}: {UNCHECKED}")
    return [file for file in files if file not in unchecked]


def _files_in(folder: Path) -> list[Path]:
    """ELAN's own file counts where no export lies beside it."""
    visible = visible_in(folder)
    files = [path for path in visible if path.suffix.lower() in SUFFIXES]
    for saved in (path for path in visible if path.suffix.lower() == ".eaf"):
        beside = [path for path in files if bare_name(path.as_posix()) == bare_name(saved.as_posix())]
        if all(as_we_write(path) and path.stat().st_mtime < saved.stat().st_mtime for path in beside):
            files.append(saved)
    return files


def _one_file(entry: Entry, by_file: Mapping[Path, list[TextRow]]) -> tuple[Path, list[TextRow]]:
    """What ELAN saved takes the place of the file that it was imported from, and an export takes that of both."""
    files = list(by_file) if len(by_file) == 1 else [file for file in by_file if not as_we_write(file)]
    files = [file for file in files if file.suffix.lower() != ".eaf"] or files
    if len(files) != 1:
        raise InputError(f"{' and '.join(file.name for file in by_file)} all label {entry.name}. Keep one.")
    return files[0], by_file[files[0]]


def with_spans(entry: Entry, rows: Sequence[TextRow], fog_word: str | None) -> Entry:
    """The entry with the rows' freezes and unsure stretches. An unsure row without times is for the whole recording."""
    spans: dict[str, list[Interval]] = defaultdict(list)
    for row in rows:
        start_s, end_s, label = time_in(row, "start_s"), time_in(row, "end_s"), row["label"]
        if start_s is not None and end_s is not None and start_s < end_s:
            spans[judge(label, fog_word)].append(Interval(start_s, end_s))
        elif start_s is not None or end_s is not None:
            raise InputError(f"the row '{', '.join(filter(None, row.values()))}' does not end after it starts.")
        elif verdict(label, fog_word) == "freeze":
            raise InputError(f"{entry.name} has a freeze with no times. Fill them in, or label the row none.")
        elif (label == "?" or label not in MISSING) and verdict(label, fog_word) == "unsure":
            spans["unsure"].append(Interval(-np.inf, np.inf))
    return replace(entry, freezes_s=tuple(sorted(spans["freeze"])), unsure_s=tuple(sorted(spans["unsure"])))
