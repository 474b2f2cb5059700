"""A folder with a table of participants, and one device file for each of them that has their id in its path."""

import re
from collections.abc import Iterable
from pathlib import Path

from ambulo.core.errors import InputError
from ambulo.core.study import Entry, Part, ReadOptions, Study
from ambulo.io.folders.names import in_order
from ambulo.io.formats import SUFFIXES
from ambulo.io.formats.folder import PEOPLE_TABLES, people_in
from ambulo.io.packed import unpacked


def subjects_in(name: str, subjects: Iterable[str]) -> list[str]:
    """The ids that stand in a name as whole words, in any case: S1 is not in S10."""
    return [s for s in subjects if re.search(rf"(?<![^\W_]){re.escape(s)}(?![^\W_])", name, re.IGNORECASE)]


def open_study(folder: Path, options: ReadOptions) -> Study | None:
    """Looks one folder deep. Raises InputError for a file that is nobody's, or one of several of a person."""
    people, tables = people_in(folder, options)
    inputs = [Path(table).resolve() for table in (*tables, options.labels) if table]
    entries: dict[str, Entry] = {}
    for path in in_order(p for depth in ("*", "*/*") for p in folder.glob(depth)) if people else ():
        name, known = path.relative_to(folder), (*PEOPLE_TABLES, "labels", "readme")
        given = path.resolve() in inputs or path.resolve().parent in inputs
        plain = unpacked(name)
        signals = plain.suffix.lower() in (*SUFFIXES, ".zip")
        if not signals or plain.stem.lower() in known or given or path.name[0] in ".~":
            continue
        if (path.parent / "report.html").exists():  # An earlier --out.
            continue
        found = subjects_in(plain.with_suffix("").as_posix(), people)
        if len(found) != 1 or found[0] in entries:
            # Several files of one person may be sensors, visits or conditions, and must not be pooled by a guess.
            why = "is one of several files of its person" if len(found) == 1 else "names no single participant"
            raise InputError(f"{path}: it {why}. Say which file is what with `ambulo index`.")
        entries[found[0]] = Entry(name.as_posix(), (Part(path, options),), found[0])
    return Study(folder, tuple(entries.values()), people, tables) if entries else None
