"""Reads recordings, whole or in blocks."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from ambulo.core.errors import InputError
from ambulo.core.recording import MOTION, Recording, concatenate, kind_of
from ambulo.core.study import Entry, Part, ReadOptions
from ambulo.io import converted, formats
from ambulo.io.file_errors import naming_file, reading
from ambulo.io.formats import zipped
from ambulo.io.metadata.labels import labelled
from ambulo.io.raw import BLOCK_ROWS, Raw
from ambulo.io.standard.chain import chained
from ambulo.io.standard.join import joined
from ambulo.io.standard.standardise import Silence, on_one_clock
from ambulo.io.studies import StudyLike, read_study
from ambulo.io.tabular.text import TextFile
from ambulo.io.zip_paths import is_zip
from ambulo.signal.mending import mended

MAX_FILE_BYTES = 1 << 37
MAX_STAMP = 1e19  # Beyond any date, even in nanoseconds.


def read_blocks(entry: Entry, *, mend: bool = True) -> Iterator[Recording]:
    """A recording in consecutive blocks of bounded size.

    Parameters
    ----------
    entry : Entry
        One of a study's `entries`.
    mend : bool
        If False, spikes, dropouts and stuck axes stay as they are.

    Yields
    ------
    Recording
        In SI units, and never empty. The last block has the notes, faults and repairs of the whole.

    Raises
    ------
    InputError
        If a file cannot be read, which may show only after some blocks, or if a label lies outside the recording.
    """
    empty, first_s, last_s = True, np.inf, -np.inf
    with reading(entry):
        for block in _blocks(entry, mend):
            first_s, last_s = min(first_s, block.time_s[0]), block.time_s[-1]
            if block.time_s[0] >= entry.end_s:
                last_s = np.inf  # The rest is not read, so any later label may fit it.
                break
            if block.time_s[0] < entry.start_s or block.time_s[-1] >= entry.end_s:
                block = block.between(entry.start_s, entry.end_s)
            if len(block):
                empty = False
                yield labelled(block, entry)
        if empty:
            raise InputError(f"it has no samples from {entry.start_s:g} to {entry.end_s:g} s. Check start_s and end_s.")
        for start_s, end_s in entry.freezes_s or ():
            if start_s > last_s or end_s < first_s:
                raise InputError(
                    f"it runs from {first_s:g} to {last_s:g} s, but a freeze is labelled at {start_s:g} s. "
                    "Give labels in seconds on the recording's own clock."
                )


def _blocks(entry: Entry, mend: bool) -> Iterator[Recording]:
    if entry.held is not None:
        blocks = _held_blocks(entry.held)
    else:
        blocks = joined(chained(entry.parts, _part_blocks))
        # Virtual sensors have none of the faults of real ones.
        mend &= not converted.are_virtual(entry.parts)
    return mended(blocks) if mend else blocks


def _held_blocks(recording: Recording) -> Iterator[Recording]:
    """It may have been made by hand, so its silent sensors are still to be found."""
    silences = {name: Silence(recording.rate_hz) for name in recording.channels if kind_of(name) in MOTION}
    for start in range(0, len(recording), BLOCK_ROWS):
        block = recording.take(slice(start, start + BLOCK_ROWS))
        heard = {name: own.blank(block.channels[name], kind_of(name) == "acc")[0] for name, own in silences.items()}
        yield replace(block, channels={**block.channels, **heard})


def read_recording(source: StudyLike, options: ReadOptions | None = None) -> Recording:
    """The whole of one recording, in memory. For a long one, `read_blocks` takes less.

    Parameters
    ----------
    source : path, Entry, Study or Recording
        A file, an entry of a study, or anything else that holds just one recording.
    options : ReadOptions, optional
        What the files do not say, such as sites and units.

    Returns
    -------
    Recording
        In SI units, with spikes and short dropouts mended.

    Raises
    ------
    InputError
        If it cannot be read, or holds several recordings.
    """
    entries = read_study(source, options).entries
    if len(entries) > 1:
        raise InputError(f"{source}: it holds {len(entries)} recordings. Open it with read_study, and read an entry.")
    return concatenate(list(read_blocks(entries[0])))


def companions(path: Path) -> list[Path]:
    """The other files that reading this one may open."""
    if is_zip(path):
        return []
    try:
        with naming_file(path):
            reader = formats.format_of(TextFile(path))
    except InputError:
        return []
    return reader.companions(path) if isinstance(reader, formats.WithCompanions) else []


def format_name(entry: Entry) -> str:
    """The name of the format of the entry's first file."""
    if not entry.parts:
        return "in memory"
    with reading(entry):
        return formats.format_of(TextFile(zipped.members(entry.parts[0])[0].path)).NAME


def _without_warnings(raws: Iterator[Raw]) -> Iterator[Raw]:
    """Corrupt numbers overflow as they are converted. What comes of them counts as not measured."""
    while True:
        with np.errstate(all="ignore"):
            if (raw := next(raws, None)) is None:
                return
            raw.channels = {name: np.asarray(values, np.float32) for name, values in raw.channels.items()}
            if raw.time is not None and not abs(raw.time).max() < MAX_STAMP:
                raw.time = np.where(abs(raw.time) < MAX_STAMP, raw.time, np.nan)
        yield raw


def _part_blocks(part: Part) -> Iterator[Recording]:
    """The files in a ZIP file are joined, but never chained: one sensor after another may be several people."""
    with naming_file(part.path):
        members = zipped.members(part)
    return joined([converted.blocks(member, _file_blocks(member)) for member in members])


def _file_blocks(part: Part) -> Iterator[Recording]:
    with naming_file(part.path):
        if not part.path.is_file():
            if part.path.is_dir():
                raise InputError("it is a folder, and no phone's export. List each of its files in recordings.csv.")
            raise InputError("there is no such file. Check its path in recordings.csv.")
        if part.path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"it is larger than the limit of {MAX_FILE_BYTES >> 30} GB. Split it.")
        sensors = _parsed(TextFile(part.path), part.options)
        yield from on_one_clock([_without_warnings(raws) for raws in sensors], part.options)


def _parsed(file: TextFile, options: ReadOptions) -> list[Iterator[Raw]]:
    reader = formats.format_of(file)
    return reader.sensors(file, options) if isinstance(reader, formats.SeveralClocks) else [reader.parse(file, options)]
