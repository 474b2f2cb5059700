"""Opens studies and reads their recordings."""

from collections.abc import Iterator
from pathlib import Path

from ambulo.errors import InputError
from ambulo.io import formats
from ambulo.io.guard import blaming
from ambulo.io.join import joined
from ambulo.io.settle import settled
from ambulo.io.text import TextFile
from ambulo.recording import Recording, concatenate
from ambulo.study import Entry, Part, ReadOptions, Study

StudyLike = Study | Path | str


def read_study(path: StudyLike, options: ReadOptions | None = None) -> Study:
    """Open one recording, a study folder, or a known data set's folder. No signal is read yet."""
    if isinstance(path, Study):
        return path
    path, options = Path(path), options or ReadOptions()
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder. Check the path.")
    if not path.is_dir():
        return Study(path, (Entry(path.name, (Part(path, options),), path.stem),))
    for layout in formats.LAYOUTS:
        if (study := formats.module(layout).open_study(path, options)) is not None:
            if not study.entries:
                raise InputError(f"{path}: it lists no recordings. Add a row for each file.")
            return study
    raise InputError(f"{path}: it has no recordings.csv and is no known data set. Draft one with `ambulo index`.")


def read_blocks(entry: Entry) -> Iterator[Recording]:
    """A recording in consecutive blocks of bounded size."""
    empty = True
    with blaming(entry.name if len(entry.parts) > 1 else entry.parts[0].path):
        for block in joined([_part_blocks(part) for part in entry.parts]):
            if block.time_s[0] >= entry.end_s:
                break
            if block.time_s[0] < entry.start_s or block.time_s[-1] >= entry.end_s:
                block = block.between(entry.start_s, entry.end_s)
            if len(block):
                empty = False
                yield block
        if empty:
            raise InputError(f"it has no samples from {entry.start_s:g} to {entry.end_s:g} s. Check start_s and end_s.")


def read_recording(source: Entry | Path | str, options: ReadOptions | None = None) -> Recording:
    """The whole of one file, or of one entry of a study."""
    entries = [source] if isinstance(source, Entry) else read_study(source, options).entries
    if len(entries) > 1:
        raise InputError(f"{source}: it holds {len(entries)} recordings. Open it with read_study, and read an entry.")
    return concatenate(list(read_blocks(entries[0])))


def format_name(entry: Entry) -> str:
    with blaming(entry.parts[0].path):
        return formats.format_of(TextFile(entry.parts[0].path)).NAME


def _part_blocks(part: Part) -> Iterator[Recording]:
    with blaming(part.path):
        if not part.path.is_file():
            raise InputError("there is no such file. Check its path in recordings.csv.")
        file = TextFile(part.path)
        yield from settled(formats.format_of(file).parse(file, part.options), part.options)
