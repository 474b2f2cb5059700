"""Opens a path as a study."""

from dataclasses import replace
from pathlib import Path

from ambulo.errors import InputError
from ambulo.io import formats
from ambulo.io.formats.folder import find_table, people_in
from ambulo.io.formats.loose import subjects_in
from ambulo.io.labels import with_labels
from ambulo.recording import Recording
from ambulo.study import Entry, Part, ReadOptions, Study

StudyLike = Study | Entry | Recording | Path | str


def read_study(path: StudyLike, options: ReadOptions | None = None) -> Study:
    """Open one recording, a study folder, or a known data set's folder. No signal is read yet."""
    if isinstance(path, Study):
        return path
    if isinstance(path, Entry):
        return Study(Path(path.name), (path,))
    options = options or ReadOptions()
    if isinstance(path, Recording):
        study = Study(Path("recording"), (Entry("recording", (), "recording", held=path),))
    elif Path(path).is_dir():
        study = _open_folder(Path(path), options)
    else:
        study = _open_file(Path(path), options)
    if options.participants and Path(options.participants) not in study.tables:
        people, tables = people_in(study.path, options)
        facts = {s: {**study.participants.get(s, {}), **people.get(s, {})} for s in (*study.participants, *people)}
        study = replace(study, participants=facts, tables=(*study.tables, *tables))
    labels = options.labels or (find_table(study.path, "labels") if study.path.is_dir() else None)
    return with_labels(study, Path(labels), options.fog_word) if labels else study


def _open_file(path: Path, options: ReadOptions) -> Study:
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder. Check the path.")
    if path.suffix.lower() == ".zip":
        raise InputError(f"{path}: it is an archive. Unpack it, and give the folder.")
    subjects = subjects_in(path.stem, people_in(path, options)[0]) if options.participants else [path.stem]
    if len(subjects) != 1:
        raise InputError(f"{path}: its name holds no single id from {options.participants}. Put its person's id in it.")
    return Study(path, (Entry(path.name, (Part(path, options),), subjects[0]),))


def _open_folder(path: Path, options: ReadOptions) -> Study:
    for layout in formats.LAYOUTS:
        if (study := formats.module(layout).open_study(path, options)) is not None:
            if not study.entries:
                raise InputError(f"{path}: it lists no recordings. Add a row for each file.")
            return study
    raise InputError(f"{path}: it has no recordings.csv and is no known data set. Draft one with `ambulo index`.")
