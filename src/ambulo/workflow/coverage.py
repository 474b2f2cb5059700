"""How much of what has a reference another tool's predictions leave out."""

from collections.abc import Sequence
from typing import NamedTuple

from ambulo.core.tables import RECORDING, SUBJECT, Column, Schema

COVERAGE = Schema(
    "coverage",
    "a recording with a reference, or in screening a person, for one method",
    (
        Column("method", str, "", "The tool that made the predictions."),
        SUBJECT,
        RECORDING,
        Column("scored_s", float, "s", "The time that has a reference. Empty where events or people are predicted."),
        Column("left_out_share", float, "", "The share of it with no prediction: 1 if there is no row at all."),
    ),
)


class Covered(NamedTuple):
    """A row of `COVERAGE`."""

    method: str
    subject: str
    recording: str | None
    scored_s: float | None
    left_out_share: float


class Coverage(NamedTuple):
    """What one method had to predict, and what of it has no prediction at all. Screening counts no recordings."""

    people: int
    people_left_out: int
    recordings: int
    recordings_left_out: int
    time_left_out_share: float | None
    in_part: int
    """The recordings, or in screening the people, that lack some of their predictions."""

    @classmethod
    def of(cls, rows: Sequence[Covered]) -> "Coverage":
        """From one method's rows."""
        people, answered = {row.subject for row in rows}, {row.subject for row in rows if row.left_out_share < 1}
        recordings = [row.left_out_share == 1 for row in rows if row.recording]
        total_s = sum(row.scored_s or 0 for row in rows)
        share = sum((row.scored_s or 0) * row.left_out_share for row in rows) / total_s if total_s else None
        in_part = sum(0 < row.left_out_share < 1 for row in rows)
        return cls(len(people), len(people - answered), len(recordings), sum(recordings), share, in_part)

    @property
    def whole(self) -> bool:
        """Whether nothing is left out."""
        return not (self.people_left_out or self.recordings_left_out or self.in_part)

    def in_words(self) -> str:
        """Such as "no prediction for 1 of 8 people, 4 of 32 recordings"."""
        parts = [f"{self.people_left_out} of {self.people} people"] if self.people_left_out else []
        if self.recordings_left_out:
            parts.append(f"{self.recordings_left_out} of {self.recordings} recordings")
        if self.in_part and not self.recordings:
            parts.append(f"some visits or repeats of {self.in_part} of {self.people} people")
        if share := self.time_left_out_share:
            parts.append(("under 0.1%" if share < 0.001 else f"{share:.1%}") + " of the scored time")
        return "nothing is left out" if self.whole else f"no prediction for {', '.join(parts)}"
