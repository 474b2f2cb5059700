"""Opens a path as a study."""

from dataclasses import replace
from pathlib import Path

from ambulo.core.errors import InputError
from ambulo.core.recording import Recording
from ambulo.core.study import Entry, Part, ReadOptions, Study
from ambulo.io import formats
from ambulo.io.formats import listed, mobilised, phone, zipped
from ambulo.io.formats.file_per_person import subjects_in
from ambulo.io.formats.folder import PEOPLE_TABLES, find_table, people_in
from ambulo.io.memory_options import held_with
from ambulo.io.metadata.labels import with_labels
from ambulo.io.metadata.spelling import meaning
from ambulo.io.packed import unpacked
from ambulo.io.zip_paths import is_zip, through_zips, top_folder

StudyLike = Study | Entry | Recording | Path | str


def read_study(path: StudyLike, options: ReadOptions | None = None) -> Study:
    """Opens one recording, a study folder, or a known data set's folder. No signal is read yet.

    Parameters
    ----------
    path : path, Study, Entry or Recording
    options : ReadOptions, optional
        What the files do not say, such as sites and units. For a study or an entry that is open already, they are added
        to those that it was opened with.

    Returns
    -------
    Study
        Its recordings, with their labels, and its participants.

    Raises
    ------
    InputError
        If the path holds no recording, or one of its tables cannot be read.
    """
    options = options or ReadOptions()
    if isinstance(path, Study):
        if not path.entries:
            raise InputError(f"{path.name}: no recording is left in it. Give `only` ids as they are in `subjects`.")
        return _with_options(path, options)
    if isinstance(path, Entry):
        words = path.parts[0].options.fog_word if path.parts else None
        alone = Study(Path(path.name), (path,), options=ReadOptions(fog_word=words, labels=path.labels))
        return _with_options(alone, options, strict=False)
    if isinstance(path, Recording):
        return _with_options(Study(Path("recording"), (Entry("recording", (), "recording", held=path),)), options)
    study = _open(through_zips(Path(path)), options)
    labels = _labels_of(study)
    return with_labels(study, labels, options.fog_word) if labels else study


def _open(path: Path, options: ReadOptions) -> Study:
    if is_zip(path):
        study = _open_zip(path, options)
    else:
        study = _open_folder(path, options) if path.is_dir() else _open_file(path, options)
    if options.participants and Path(options.participants) not in study.tables:
        study = _with_people(study, options)
    entries = tuple(_with_axes(_with_lone_files(_with_listed(entry, options)), options) for entry in study.entries)
    return replace(study, entries=entries, options=options, known=entries)


def _with_listed(entry: Entry, options: ReadOptions) -> Entry:
    """Notes the options that a data set's own tables gave."""
    given = [item for part in entry.parts for item in part.options.given.items()]
    own = {name for name, value in given if value != getattr(options, name)} | (entry.extra.keys() & {"axes"})
    return replace(entry, listed=entry.listed | own - {"site_map", "columns"}) if own else entry


def _with_axes(entry: Entry, options: ReadOptions) -> Entry:
    given = options.axes and "axes" not in entry.listed
    return replace(entry, extra={**entry.extra, "axes": str(options.axes)}) if given else entry


def _with_lone_files(entry: Entry) -> Entry:
    return replace(entry, parts=tuple(part._replace(path=zipped.lone_file(part.path)) for part in entry.parts))


def _with_people(study: Study, options: ReadOptions) -> Study:
    people, tables = people_in(study.path, options)
    subjects = set(study.subjects)
    spelling = {meaning("subject", subject): subject for subject in sorted(subjects)}
    people = {s if s in subjects else spelling.get(meaning("subject", s), s): row for s, row in people.items()}
    facts = {s: {**study.participants.get(s, {}), **people.get(s, {})} for s in (*study.participants, *people)}
    return replace(study, participants=facts, tables=(*study.tables, *tables))


def _labels_of(study: Study) -> Path | None:
    if study.options.labels:
        path = through_zips(Path(study.options.labels))
        return top_folder(path) if is_zip(path) else path
    return find_table(study.path, "labels") if study.known and study.path.is_dir() else None


def _with_options(study: Study, options: ReadOptions, strict: bool = True) -> Study:
    """As if the study had been opened with these options too, but with the entries that it has now."""
    before, now = study.options, study.options.overlaid(options)
    if now == before:
        return study
    study = replace(study, entries=tuple(_entry_with(entry, options) for entry in study.entries), options=now)
    if now.participants != before.participants:
        study = _with_new_people(study)
    if (now.labels, now.fog_word) != (before.labels, before.fog_word) and (labels := _labels_of(study)):
        unlabelled = tuple(replace(entry, freezes_s=None, unsure_s=(), labels=None) for entry in study.entries)
        study = with_labels(replace(study, entries=unlabelled), labels, now.fog_word, strict=strict)
    return study


def _entry_with(entry: Entry, options: ReadOptions) -> Entry:
    entry = _with_axes(entry, options)
    if entry.held is not None:
        return replace(entry, held=held_with(entry.held, options))
    parts = [Part(path, own.overlaid(options, but=entry.listed & set(own.given))) for path, own in entry.parts]
    return replace(entry, parts=tuple(parts))


def _with_new_people(study: Study) -> Study:
    """The table of participants may also say whose a file is."""
    if not study.known:
        study = _with_people(study, study.options)
        if study.subjects == ["recording"] and "recording" not in study.participants:
            if len(study.participants) != 1:
                raise InputError(
                    f"{study.options.participants}: a recording in memory has no id. Keep only its person."
                )
            return replace(study, entries=(replace(study.entries[0], subject=min(study.participants)),))
        return study
    again = _open(study.path, study.options)
    pairs = zip(study.known, again.entries)
    renamed = {(old.subject, old.name): new.subject for old, new in pairs if old.name == new.name}
    entries = tuple(replace(e, subject=renamed.get((e.subject, e.name), e.subject)) for e in study.entries)
    return replace(again, entries=entries, tables=tuple(dict.fromkeys((*again.tables, *study.tables))))


def _open_file(path: Path, options: ReadOptions) -> Study:
    if listed.is_trial(path):
        whole = _open_file(path.parent, options)
        if not (entries := tuple(entry for entry in whole.entries if entry.name.endswith(f"/{path.name}"))):
            raise InputError(f"{path}: there is no such trial. One that is there is {whole.entries[0].name}.")
        return replace(whole, entries=entries)
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder. Check the path.")
    stem = unpacked(path).stem
    subjects = subjects_in(stem, people_in(path, options)[0]) if options.participants else [stem]
    if len(subjects) != 1:
        raise InputError(f"{path}: its name holds no single id from {options.participants}. Put its person's id in it.")
    if unpacked(inner := zipped.lone_file(path)).suffix.lower() == ".mat":
        return replace(mobilised.open_file(inner, subjects[0], options), path=path)
    return Study(path, (Entry(path.name, (Part(path, options),), subjects[0]),))


def _open_zip(path: Path, options: ReadOptions) -> Study:
    """The study that it would unpack to or, where it holds just one recording, that under the ZIP file's name."""
    folder = top_folder(path)
    tables = any(find_table(folder, stem) for stem in ("recordings", "labels", *PEOPLE_TABLES))
    of_one_person = options.participants and subjects_in(path.stem, people_in(path, options)[0])
    if not tables and (of_one_person or phone.signal_files(folder, options) or zipped.lone_file(path) != path):
        return _open_file(path, options)
    if (study := _laid_out(folder, options)) is None:
        if tables:
            raise InputError(f"{path}: it has no recordings.csv. Unpack it, and draft one with `ambulo index`.")
        return _open_file(path, options)
    if not all(part.path.resolve().is_relative_to(path.resolve()) for e in study.entries for part in e.parts):
        raise InputError(f"{path}: it lists a file that lies outside it. Unpack it first.")
    return study


def _open_folder(path: Path, options: ReadOptions) -> Study:
    if (study := _laid_out(path, options)) is None:
        raise InputError(f"{path}: it has no recordings.csv and is no known data set. Draft one with `ambulo index`.")
    return study


def _laid_out(path: Path, options: ReadOptions) -> Study | None:
    for layout in formats.layouts():
        if (study := layout.open_study(path, options)) is not None:
            if not study.entries:
                raise InputError(f"{path}: it lists no recordings. Add a row for each file.")
            return study
    return None
