"""Describes what would be read from a path."""

from typing import Any

from ambulo.core.errors import InputError
from ambulo.core.progress import track
from ambulo.core.study import ReadOptions
from ambulo.io.output import jsonable
from ambulo.io.quality import Quality
from ambulo.io.read import format_name, read_blocks
from ambulo.io.studies import StudyLike, read_study


def info(path: StudyLike, *, options: ReadOptions | None = None) -> dict[str, Any]:
    """What was read, in which units, and what is wrong with it. Raises InputError if nothing can be read."""
    study = read_study(path, options)
    recordings, failures = [], []
    for entry in track(study.entries, "Reading", len(study.entries)):
        quality = Quality()
        try:
            for block in read_blocks(entry):
                quality.add(block)
            recordings.append({**entry.identity, "format": format_name(entry), **quality.summary()})
        except InputError as error:
            failures.append({"recording": entry.name, "reason": str(error)})
    if not recordings:
        raise InputError(failures[0]["reason"])
    return jsonable(
        {"study": study.name, "people": len(study.subjects), "recordings": recordings, "failures": failures}
    )


def as_text(found: dict[str, Any], in_full: int = 3) -> str:
    """The first few recordings in full, and of the others just their problems."""
    recordings = found["recordings"]
    minutes = sum(recording["duration_s"] for recording in recordings) / 60
    lines = [f"{found['study']}: {len(recordings)} recording(s) of {found['people']} person(s), {minutes:.1f} min"]
    for number, recording in enumerate(recordings):
        if number < in_full:
            lines.append(
                "\n{recording} ({format}): {samples} samples at {rate_hz:g} Hz, {duration_s:.1f} s".format(**recording)
            )
            for name, channel in recording["channels"].items():
                unit = channel["unit_in_file"] and f"read as {channel['unit_in_file']}"
                gravity = channel["gravity_m_s2"] and f"gravity {channel['gravity_m_s2']} m/s²"
                lines.append(
                    f"  {name}: " + ", ".join(filter(None, (unit, gravity, f"{channel['measured_pct']:g}% measured")))
                )
            lines += [f"  Note: {note}" for note in recording["notes"]]
        elif recording["problems"]:
            lines.append(f"\n{recording['recording']}")
        lines += [f"  Problem: {problem}" for problem in recording["problems"]]
    if len(recordings) > in_full:
        lines.append(
            f"\nThe other {len(recordings) - in_full} are shown only where they have a problem; --json has all."
        )
    return "\n".join(lines)
