"""Describes what would be read from a path."""

from typing import TypedDict

from ambulo.core.errors import InputError
from ambulo.core.progress import track
from ambulo.core.study import Entry, ReadOptions
from ambulo.io.quality import ChannelQuality, Quality, QualitySummary
from ambulo.io.read import format_name, read_blocks
from ambulo.io.studies import StudyLike, read_study


class RecordingInfo(QualitySummary):
    """Whose a recording is, and its format, beside its quality."""

    subject: str
    visit: str
    condition: str
    task: str
    recording: str
    format: str


class Unread(TypedDict):
    """A recording that cannot be read."""

    recording: str
    reason: str


class StudyInfo(TypedDict):
    """What `info` finds."""

    study: str
    people: int
    recordings: list[RecordingInfo]
    failures: list[Unread]


def info(path: StudyLike, *, options: ReadOptions | None = None) -> StudyInfo:
    """What was read, in which units, and what is wrong with it.

    Parameters
    ----------
    path : path, Study, Entry or Recording
        One recording, a study folder or a known data set's folder.
    options : ReadOptions, optional
        What the files do not say, such as sites and units.

    Returns
    -------
    dict
        Plain values, ready for JSON: the ``study``'s name, its number of ``people``, the channels, gaps and problems
        of its ``recordings``, and the ``failures``, each with its reason.

    Raises
    ------
    InputError
        If no recording can be read.
    """
    study = read_study(path, options)
    recordings, failures = [], []
    for entry in track(study.entries, "Reading", len(study.entries)):
        try:
            recordings.append(_described(entry))
        except InputError as error:
            failures.append(Unread(recording=entry.name, reason=str(error)))
    if not recordings:
        raise InputError(failures[0]["reason"])
    return StudyInfo(study=study.name, people=len(study.subjects), recordings=recordings, failures=failures)


def _described(entry: Entry) -> RecordingInfo:
    quality = Quality()
    for block in read_blocks(entry):
        quality.add(block)
    return {
        "subject": entry.subject,
        "visit": entry.visit,
        "condition": entry.condition,
        "task": entry.task,
        "recording": entry.name,
        "format": format_name(entry),
        **quality.summary(),
    }


def as_text(found: StudyInfo, in_full: int = 3) -> str:
    """The first few recordings in full, and of the others just their problems."""
    recordings = found["recordings"]
    minutes = sum(recording["duration_s"] for recording in recordings) / 60
    lines = [f"{found['study']}: {len(recordings)} recording(s) of {found['people']} person(s), {minutes:.1f} min"]
    for number, recording in enumerate(recordings):
        if number < in_full:
            lines.append(
                "\n{recording} ({format}): {samples} samples at {rate_hz:g} Hz, {duration_s:.1f} s".format(**recording)
            )
            lines += [f"  {name}: {_as_phrase(channel)}" for name, channel in recording["channels"].items()]
            lines += [f"  Note: {note}" for note in recording["notes"]]
        elif recording["problems"]:
            lines.append(f"\n{recording['recording']}")
        lines += [f"  Problem: {problem}" for problem in recording["problems"]]
    if len(recordings) > in_full:
        lines.append(
            f"\nThe other {len(recordings) - in_full} are shown only where they have a problem; --json has all."
        )
    return "\n".join(lines)


def _as_phrase(channel: ChannelQuality) -> str:
    unit = f"read as {channel['unit_in_file']}, " if channel["unit_in_file"] else ""
    gravity = f"gravity {channel['gravity_m_s2']} m/s², " if channel["gravity_m_s2"] else ""
    return f"{unit}{gravity}{channel['measured_pct']:g}% measured"
