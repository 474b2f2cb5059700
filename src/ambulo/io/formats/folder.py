"""ambulo's own study folder: `recordings.csv`, `participants.csv` and the files that they list. See docs/data.md."""

import os
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path, PureWindowsPath

from ambulo.core.errors import InputError
from ambulo.core.study import Entry, Part, ReadOptions, Study
from ambulo.io.file_errors import naming_file
from ambulo.io.formats.listed import parts_at
from ambulo.io.metadata.participants import read_participants
from ambulo.io.metadata.sheets import number_in, read_sheet
from ambulo.io.metadata.spelling import meaning, unify, unpadded, without_decimals
from ambulo.io.packed import unpacked
from ambulo.io.zip_paths import through_zips

OPTIONS = frozenset(("site", "acc_unit", "gyr_unit", "rate_hz", "mass_kg"))
"""The reading options that a row may give for its file."""
PEOPLE_TABLES = ("participants", "subjects", "patients", "demographics")
SHARED = ("subject", "task", "visit", "condition", "start_s", "end_s")
OWN_COLUMNS = ("file", "recording", *SHARED, *OPTIONS - {"mass_kg"})


def find_table(folder: Path, stem: str) -> Path | None:
    """The folder's CSV, TSV or xlsx file of this name, in any case. Raises InputError if it has several."""
    found = sorted(
        p for p in folder.iterdir() if unpacked(p).name.lower() in (f"{stem}.csv", f"{stem}.tsv", f"{stem}.xlsx")
    )
    if len(found) > 1:
        raise InputError(f"{folder}: it holds both {found[0].name} and {found[1].name}. Keep the one that is current.")
    return found[0] if found else None


def people_in(folder: Path, options: ReadOptions) -> tuple[dict[str, dict[str, str]], tuple[Path, ...]]:
    """The participants, and the table that they came from."""
    table = options.participants or next(filter(None, (find_table(folder, stem) for stem in PEOPLE_TABLES)), None)
    if not table:
        return {}, ()
    path = through_zips(Path(table))
    return read_participants(path), (path,)


def open_study(folder: Path, options: ReadOptions) -> Study | None:
    """A recording for each row of `recordings.csv`. Rows with the same `recording` are the files of one."""
    if (listing := find_table(folder, "recordings")) is None:
        return None
    participants, tables = people_in(folder, options)
    rows = read_sheet(listing, ["file", "subject"])
    with naming_file(listing):
        _unify_spellings(rows, list(participants))
        grouped = defaultdict(list)
        for number, row in enumerate(rows):
            grouped[row.get("recording", number)].append(row)
        entries = _without_folders(folder, [_entry(folder, group, options) for group in grouped.values()])
        _check_distinct(entries)
    return Study(folder, entries, participants, (listing, *tables))


def _unify_spellings(rows: list[dict[str, str]], subjects: list[str]) -> None:
    """One person under two names would leak across a split, and one visit under two would be compared with itself."""
    for column in ("task", "visit", "condition"):
        unify(rows, column)
    listed, spelling = set(subjects), {meaning("subject", subject): subject for subject in subjects}
    for row in rows:
        if row["subject"] not in listed:
            row["subject"] = spelling.setdefault(meaning("subject", row["subject"]), row["subject"])
        if "recording" in row:
            row["recording"] = without_decimals(row["recording"])
    short = {unpadded(subject.casefold()): subject for subject in subjects}
    for subject in sorted({row["subject"] for row in rows} - listed):
        if (other := short.setdefault(unpadded(subject.casefold()), subject)) != subject:
            raise InputError(
                f"subjects {subject} and {other} differ only in leading zeros, which spreadsheets drop. "
                "Spell each person one way in every table."
            )


def _with_row(options: ReadOptions, row: dict[str, str]) -> ReadOptions:
    if row.keys().isdisjoint(OPTIONS):
        return options
    own = ReadOptions(site=row.get("site"), acc_unit=row.get("acc_unit"), gyr_unit=row.get("gyr_unit"))
    return options.overlaid(replace(own, rate_hz=number_in(row, "rate_hz"), mass_kg=number_in(row, "mass_kg")))


def _entry(folder: Path, rows: list[dict[str, str]], options: ReadOptions) -> Entry:
    parts, facts = list[Part](), dict[str, str]()
    for row in rows:
        parts += parts_at(through_zips(folder / row["file"].replace("\\", "/")), _with_row(options, row))
        for name, value in row.items():
            if name == "axes" and len(rows) > 1 and "site" in row:
                name = f"axes_{row['site'].lower()}"
            if facts.setdefault(name, value) != value and name in SHARED and not _same_time(name, facts, row):
                raise InputError(f"the files of recording {row['recording']} differ in {name}. Make them agree.")
    name = facts.get("recording") or Path(facts["file"].replace("\\", "/")).as_posix()
    span = {edge: at_s for edge in ("start_s", "end_s") if (at_s := number_in(facts, edge)) is not None}
    entry = Entry(
        name,
        tuple(parts),
        facts["subject"],
        facts.get("task", ""),
        facts.get("visit", ""),
        facts.get("condition", ""),
        span.get("start_s", Entry.start_s),
        span.get("end_s", Entry.end_s),
        {column: value for column, value in facts.items() if column not in OWN_COLUMNS},
        listed=frozenset(facts) & OPTIONS,
    )
    if entry.start_s >= entry.end_s:
        raise InputError(f"{name} has an end_s that is not after its start_s. Correct the row.")
    return entry


def _same_time(column: str, one: dict[str, str], other: dict[str, str]) -> bool:
    return column.endswith("_s") and number_in(one, column) == number_in(other, column)


def _without_folders(folder: Path, entries: list[Entry]) -> tuple[Entry, ...]:
    """Names reach reports, so a file listed by its absolute path keeps only as much of it as tells it from others."""
    paths = {entry.name: PureWindowsPath(entry.name) for entry in entries}  # This kind of path takes either slash.
    endings = Counter(path.parts[-depth:] for path in paths.values() for depth in range(1, len(path.parts) + 1))

    def short(name: str) -> str:
        path = paths[name]
        if not path.root:
            return name
        if Path(name).is_relative_to(folder.absolute()):
            return Path(name).relative_to(folder.absolute()).as_posix()
        tails = [path.parts[-depth:] for depth in range(1, len(path.parts))]
        return "/".join(next((tail for tail in tails if endings[tail] == 1), path.parts[1:]))

    return tuple(replace(entry, name=short(entry.name)) for entry in entries)


def _check_distinct(entries: tuple[Entry, ...]) -> None:
    spans = sorted(
        (os.path.normpath(path.absolute() / (options.mat_trial or "")), entry.start_s, entry.end_s)
        for entry in entries
        for path, options in entry.parts
    )
    for (path, _, end_s), (next_path, next_start_s, _) in pairwise(spans):
        if path == next_path and next_start_s < end_s:
            raise InputError(f"it lists the same stretch of {path} twice. Delete one row, or give start_s and end_s.")
