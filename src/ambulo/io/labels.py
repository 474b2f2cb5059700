"""Freezes from a table of start and end times."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np

from ambulo.errors import InputError
from ambulo.io.columns import plain
from ambulo.io.guard import blaming
from ambulo.io.sheets import ALIASES, number_in, read_sheet
from ambulo.recording import Recording
from ambulo.signal.intervals import covered, merged
from ambulo.study import Entry, Study

COLUMNS = {
    "subject": ALIASES["subject"][:-1],
    "file": ("recording", *ALIASES["file"]),
    "label": ("annotation", "event", "type", "class"),
    "start_s": (
        "start_s",
        *ALIASES["start_s"],
        "begin_s",
        "begin_time",
        "begin_time_ss_msec",
        "begin_time_hh_mm_ss_ms",
    ),
    "end_s": ("end_s", *ALIASES["end_s"], "stop_s", "end_time_ss_msec", "end_time_hh_mm_ss_ms"),
}
FREEZE = r"fog|freez(e|ing)(_of_gait)?|frozen|1|yes|true"
NO_FREEZE = r"no(ne|rmal|_?fog|_freez(e|ing))?|0|false"


def _seconds(row: Mapping[str, str], column: str) -> float | None:
    if clock := re.fullmatch(r"(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?)", row.get(column, "")):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
    return number_in(row, column)


def _is_freeze(row: Mapping[str, str], fog_word: str | None) -> bool:
    word = plain(row.get("label", ""))
    if fog_word and word:
        return word in map(plain, fog_word.split(","))
    if word and not re.fullmatch(f"{FREEZE}|{NO_FREEZE}", word):
        raise InputError(f"'{row['label']}' may or may not be a freeze. List the words that are, as in --fog-word A,B.")
    return not re.fullmatch(NO_FREEZE, word)


def labelled(block: Recording, entry: Entry) -> Recording:
    """With the entry's labels as its `fog` channel, if it has any."""
    if entry.freezes_s is None:
        return block
    frozen, unsure = (
        covered(block.time_s, merged(np.array(spans_s).reshape(-1, 2), 0))
        for spans_s in (entry.freezes_s, entry.unsure_s)
    )
    return replace(block, channels={**block.channels, "fog": np.where(unsure, np.float32(np.nan), frozen)})


def _names(entry: Entry) -> set[str]:
    path = PurePosixPath(entry.name.casefold())
    return {str(path), path.name, path.stem, str(path).removesuffix(path.suffix)}


def with_labels(study: Study, path: Path, fog_word: str | None) -> Study:
    """A recording that the table names is labelled throughout. One that it does not name stays unlabelled."""
    freezes: dict[int, list[tuple[float, float]]] = defaultdict(list)
    by_name: dict[str, list[int]] = defaultdict(list)
    for number, entry in enumerate(study.entries):
        for name in _names(entry):
            by_name[name].append(number)
    with blaming(path):
        rows = read_sheet(path, ["start_s", "end_s"], COLUMNS, may_be_empty=True)
        words = sorted({row["label"] for row in rows if "label" in row})
        if fog_word and words and not any(_is_freeze({"label": word}, fog_word) for word in words):
            raise InputError(f"no label in it is {fog_word}. Give --fog-word one of {', '.join(words[:20])}.")
        for row in rows:
            named = by_name[row["file"].replace("\\", "/").casefold()] if "file" in row else range(len(study.entries))
            about = {name: row[name].casefold() for name in ("subject", "task", "visit", "condition") if name in row}
            found = [n for n in named if all(getattr(study.entries[n], k).casefold() == v for k, v in about.items())]
            if len({study.entries[number].name for number in found}) != 1:
                what = " ".join(row[name] for name in ("file", *about) if name in row) or "a row"
                raise InputError(f"{what} fits {len(found)} recordings. Name one in a column called file.")
            start_s, end_s = _seconds(row, "start_s"), _seconds(row, "end_s")
            if (start_s is None) != (end_s is None) or (start_s is not None and end_s is not None and end_s <= start_s):
                raise InputError(f"the row '{', '.join(row.values())}' does not end after it starts.")
            for number in found:
                freezes[number] += (
                    [(start_s, end_s)]
                    if start_s is not None and end_s is not None and _is_freeze(row, fog_word)
                    else []
                )
    if len(study.entries) == 1:
        freezes.setdefault(0, [])
    entries = [
        replace(e, freezes_s=tuple(sorted(freezes[n]))) if n in freezes else e for n, e in enumerate(study.entries)
    ]
    return replace(study, entries=tuple(entries), tables=(*study.tables, path))
