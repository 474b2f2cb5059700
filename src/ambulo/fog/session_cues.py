"""The cues of recorded sessions, as `analyze` reports them. They are shown beside the episodes, and change none."""

import io
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from ambulo.core.errors import InputError
from ambulo.core.intervals import bounds, intersect, merged, overlap, total_duration
from ambulo.core.study import Entry, Study
from ambulo.core.tables import IDENTITY, OCCASION, RECORDING, Column, Row, Schema, headings
from ambulo.fog.data import STEP_S
from ambulo.fog.judging import Judgement
from ambulo.fog.session_folder import events_beside
from ambulo.io.file_errors import naming_file, unexpected_content
from ambulo.report.page import Cards, Columns, Section, Text, table
from ambulo.report.timeline import Layer, band
from ambulo.workflow.job import Findings

_GIVEN = Schema(
    "cues",
    "a cue that was given in a recorded session",
    (
        Column("start_s", float, "s", "When the cue came on."),
        Column("end_s", float, "s", "When it went off, or the recording broke off."),
        Column("cadence_steps_per_min", float, "steps/min", "The cadence that it came with. Empty where it had none."),
        Column("reason", str, "", "Why it went off."),
    ),
)
_IN_EPISODE = Column("in_episode", bool, "", "Whether it overlaps an episode. Empty where freezing was not measured.")
CUES = replace(_GIVEN, columns=(*IDENTITY, *_GIVEN.columns, _IN_EPISODE))
_COLUMNS: Columns = {
    **headings([RECORDING, *OCCASION]),
    "cues": "Cues",
    "cued_s": ("Cued, s", ".1f"),
    "episodes": "Episodes",
    "episodes_cued": "Episodes cued",
    "outside": "Cues outside episodes",
    "cadence": ("Median cadence given, steps/min", ".0f"),
}
_ABOUT = (
    "These cues were given while the signal was recorded. An episode counts as cued if a cue was on during any of it. "
    "Unless a rater corrected them, episodes are a model's estimate from the same signal, so this is no test of the "
    "cue's accuracy. A cue that prevented a freeze lies outside the episodes, as a false one does."
)


class _Cued(NamedTuple):
    """One session. The flags are None where freezing was not measured."""

    entry: Entry
    cues: pl.DataFrame
    episodes_cued: np.ndarray | None


def with_cues(findings: Findings, study: Study, judgements: Sequence[Judgement | None]) -> Findings:
    """With a table, a section, a line and a band on the timelines, if any recording is a recorded session."""
    found = {
        number: _cued(entry, cues, judgement)
        for number, (entry, judgement) in enumerate(zip(study.entries, judgements))
        if (cues := cues_of(entry)) is not None
    }
    if not found:
        return findings
    sessions = list(found.values())
    cues = CUES.conform(pl.concat(own.cues for own in sessions))
    cued = np.concatenate([[], *(own.episodes_cued for own in sessions if own.episodes_cued is not None)])
    share = f"{cued.sum():.0f} of {len(cued)}"
    cards = Cards([(share, "episodes cued"), (str(cues.height), "cues")])
    by_session = table("Per session", map(_row, sessions), _COLUMNS, "Each cue is in cues.csv.")
    section = Section("Cues", [cards, Text(_ABOUT), by_session])
    return replace(
        findings,
        sections=lambda summary: [(before := findings.sections(summary))[0], section, *before[1:]],
        layers=[_with_band(own, found[n].cues) if n in found else own for n, own in enumerate(findings.layers)],
        tables={**findings.tables, CUES: cues},
        remarks=[*findings.remarks, f"cues: {cues.height} were given, and {share} episodes were cued"],
    )


def cues_of(entry: Entry) -> pl.DataFrame | None:
    """The cues within an entry's time, as an interval table, or None if it is no recorded session."""
    if not entry.parts or not (path := events_beside(entry.parts[0].path)).is_file():
        return None
    with naming_file(path), unexpected_content():
        cues = _GIVEN.from_rows(_cue_rows(path))
    return intersect(cues, np.array([[entry.start_s, entry.end_s]]))


def _cue_rows(path: Path) -> Iterator[Row]:
    cue: dict[str, float | str | None] = {}
    with io.TextIOWrapper(path.open("rb"), encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            # A kill can cut the last line short, and a power cut can leave zeros.
            if (not cue and "cue_on" not in line) or not line.endswith("\n") or "\0" in line:
                continue
            try:
                event = json.loads(line)
                if event["event"] == "cue_on":
                    start_s, cadence = float(event["time_s"]), event["cadence_steps_per_min"]
                    cue = {"start_s": start_s, "end_s": start_s + STEP_S, "cadence_steps_per_min": cadence}
                elif event["event"] == "decision":
                    cue["end_s"] = float(event["time_s"]) + STEP_S * event["cue"]
                elif event["event"] == "cue_off":
                    # A cue that the signal's loss ends at its very start was still given.
                    yield cue | {"end_s": max(float(event["time_s"]), start_s + 0.01), "reason": event["reason"]}
                    cue = {}
            except (ValueError, LookupError, TypeError, OverflowError) as error:
                raise InputError(f"line {number} is no event. Delete that line, or the file.") from error
    if cue:
        yield cue | {"reason": "recording broke off"}


def _cued(entry: Entry, cues: pl.DataFrame, judgement: Judgement | None) -> _Cued:
    in_episode, episodes_cued = pl.Series([None] * cues.height, dtype=pl.Boolean), None
    if judgement:
        episodes_s = bounds(judgement.episodes)
        in_episode = pl.Series(overlap(cues, episodes_s) > 0)
        episodes_cued = overlap(episodes_s, merged(bounds(cues))) > 0
    whose = [pl.Series(name, [text] * cues.height, pl.String) for name, text in entry.identity.items()]
    return _Cued(entry, cues.hstack([*whose, in_episode.alias(_IN_EPISODE.name)]), episodes_cued)


def _row(session: _Cued) -> dict[str, object]:
    entry, cues, cued = session
    row = {"cues": cues.height, "cued_s": total_duration(cues), "cadence": cues["cadence_steps_per_min"].median()}
    if cued is not None:
        row |= {"episodes": len(cued), "episodes_cued": int(cued.sum()), "outside": (~cues[_IN_EPISODE.name]).sum()}
    return {**entry.identity, **row}


def _with_band(layer: Layer | None, cues: pl.DataFrame) -> Layer:
    layer, count = layer or Layer("", []), cues.height
    bands = [band("Cue on", "Cues", "#8e44ad", cues)] if count else []
    words = ", ".join(filter(None, [layer.words, f"{count} cue{'s' * (count != 1)}"]))
    return layer._replace(words=words, bands=[*layer.bands, *bands])
