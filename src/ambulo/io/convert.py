"""Writes study folders."""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl

from ambulo.core.errors import InputError
from ambulo.core.progress import track
from ambulo.core.recording import SCALARS, Facts, Recording
from ambulo.core.study import Entry, Failure, ReadOptions
from ambulo.core.tables import Row
from ambulo.io import converted
from ambulo.io.output import as_table, check_new_folder, safe_name, staged_folder, write_csv
from ambulo.io.quality import why_incomplete
from ambulo.io.read import read_blocks
from ambulo.io.studies import StudyLike, read_study


def convert(path: StudyLike, out: Path | str, *, options: ReadOptions | None = None) -> list[Failure]:
    """Writes any supported input as a new study folder of Parquet files in SI units.

    Parameters
    ----------
    path : path, Study, Entry or Recording
        One recording, a study folder or a known data set's folder.
    out : path
        A new or empty folder. It appears whole or not at all.
    options : ReadOptions, optional
        What the files do not say, such as sites and units.

    Returns
    -------
    list of Failure
        The recordings that were left out, each with the reason. So is one with a withheld channel or an unknown site.

    Raises
    ------
    InputError
        If `out` holds anything, or if no recording can be converted.
    """
    study, out = read_study(path, options), Path(out)
    check_new_folder(out)
    rows, failures, taken = [], [], set[str]()
    people = {subject: dict(study.participants.get(subject, {})) for subject in study.subjects}
    with staged_folder(out) as folder:
        for entry in track(study.entries, "Converting", len(study.entries)):
            file = f"{safe_name(entry, taken)}.parquet"
            try:
                # Unmended, the copy holds no invented sample, and is mended on reading just as the original is.
                facts = write_recording(map(_complete, read_blocks(entry, mend=False)), folder / file, entry)
            except InputError as error:
                failures.append(Failure(entry.name, str(error)))
                continue
            identity = {name: value for name, value in entry.identity.items() if value and name != "recording"}
            rows.append({"file": file, "subject": "", "task": "", **identity, **entry.extra})
            if mass_kg := entry.mass_kg:
                facts["mass_kg"], rows[-1]["mass_kg"] = mass_kg, str(mass_kg)
            facts.pop("clock_period_s", None)  # The rest are facts of the person.
            for name, value in facts.items():
                people[entry.subject].setdefault(name, f"{value:g}")
        if not rows:
            name, reason = failures[0]
            raise InputError(reason if Path(name).name in reason else f"{name}: {reason}")
        write_tables(folder, rows, people)
    return failures


def _complete(block: Recording) -> Recording:
    """A copy that lacked a channel could be taken for the whole."""
    if reasons := why_incomplete(block):
        raise InputError(f"{reasons[0]}.")
    return block


def to_frame(recording: Recording) -> pl.DataFrame:
    """A recording with the columns of a study folder's files."""
    columns: dict[str, np.ndarray] = {"time_s": recording.time_s}
    for name, values in recording.channels.items():
        columns |= {name: values} if name in SCALARS else {f"{name}_{a}": values[:, i] for i, a in enumerate("xyz")}
    frame = pl.DataFrame(columns, nan_to_null=True)
    return frame.cast({"fog": pl.Int8}) if "fog" in columns else frame


def write_recording(blocks: Iterable[Recording], path: Path, source: Entry | None = None) -> Facts:
    """Writes consecutive blocks as one Parquet file, and returns the recording's facts.

    With the entry that was their `source`, they are read back unchanged, with all that was known of them.
    """
    pieces = path.with_suffix(".pieces")
    pieces.mkdir(parents=True)
    try:
        parts: list[pl.LazyFrame] = []
        for block in blocks:
            if parts:  # The first stays in memory, as it is often the only one.
                to_frame(block).write_parquet(piece := pieces / f"{len(parts)}.parquet", compression="lz4")
            parts.append(pl.scan_parquet(piece, glob=False) if parts else to_frame(block).lazy())
        metadata = converted.metadata(block, source) if source else None
        pl.concat(parts, how="diagonal").sink_parquet(path, metadata=metadata)
        return block.facts.copy()
    finally:
        shutil.rmtree(pieces)
        with suppress(OSError):  # Where a person's recordings all failed, their folder is empty.
            path.parent.rmdir()


def write_tables(folder: Path, rows: Sequence[Row], people: Mapping[str, Row]) -> None:
    """Writes a study folder's `recordings.csv` from the `rows`, and its `participants.csv` from the `people`."""
    write_csv(as_table(rows), folder / "recordings.csv")
    facts = [{"subject": subject, "group": "", **columns} for subject, columns in people.items()]
    write_csv(as_table(facts), folder / "participants.csv")
