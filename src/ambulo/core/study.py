"""A cohort: who took part, and which files hold their recordings."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from ambulo.core.arguments import as_list, as_names
from ambulo.core.errors import InputError
from ambulo.core.recording import Recording

MARKER_SUFFIXES = (".c3d", ".trc")
Occasion = tuple[str, str, str]
"""Subject, visit and condition."""


def natural_order(text: str) -> list[tuple[str, float]]:
    """A sort key that puts V2 before V10."""
    parts = re.findall(r"(\D*)(\d+(?:\.\d+)?|$)", text.casefold())
    return [(word, float(number or -1)) for word, number in parts]


@dataclass(frozen=True)
class ReadOptions:
    """What a file does not say about itself. Columns of the same names in `recordings.csv` take precedence."""

    site: str | None = None
    rate_hz: float | None = None
    acc_unit: str | None = None
    gyr_unit: str | None = None
    mass_kg: float | None = None
    site_map: Mapping[str, str] = field(default_factory=dict)
    """The file's name for a sensor -> its site, or "none" to leave it out."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """The file's name for a column -> a name that is understood, such as `acc_x` or `time_ms`."""
    fog_word: str | None = None
    """The words for a freeze, with commas between, in a table of labels or WearGait-PD's ClinicalEvent column."""
    participants: Path | str | None = None
    """A table of participants that does not lie in the study's folder under that name."""
    labels: Path | str | None = None
    """A table of each freeze's start and end, or a folder of them; by default `labels.csv` in the study's folder."""
    standing_trial: Path | None = None
    """A WearGait-PD file of the same person standing on the walkway, which turns its pressure into force."""

    def __post_init__(self) -> None:
        if self.fog_word is not None:
            object.__setattr__(self, "fog_word", ",".join(as_names(self.fog_word) or ()) or None)
        if self.rate_hz is not None and not 0 < self.rate_hz < float("inf"):
            raise InputError(f"rate_hz must be a positive number, not {self.rate_hz}.")
        if self.mass_kg is not None and not 10 <= self.mass_kg <= 400:
            raise InputError(f"mass_kg must lie between 10 and 400, not {self.mass_kg}.")

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value}

    def overlaid(self, newer: "ReadOptions", but: frozenset[str] = frozenset()) -> "ReadOptions":
        """With all that `newer` gives, except the options named in `but`."""
        maps: dict[str, Any] = {
            "site_map": {**self.site_map, **newer.site_map},
            "columns": {**self.columns, **newer.columns},
        }
        return replace(self, **{name: value for name, value in (newer.given | maps).items() if name not in but})


class Part(NamedTuple):
    """One file of a recording."""

    path: Path
    options: ReadOptions


@dataclass(frozen=True)
class Entry:
    """Where one recording lies, and whose it is."""

    name: str
    parts: tuple[Part, ...]
    subject: str
    task: str = ""
    visit: str = ""
    condition: str = ""
    start_s: float = -float("inf")
    end_s: float = float("inf")
    extra: Mapping[str, str] = field(default_factory=dict)
    """The other columns of `recordings.csv`."""
    freezes_s: tuple[tuple[float, float], ...] | None = None
    """From a table of labels. They take the place of any in the file."""
    held: Recording | None = None
    """The samples, where they are in memory and in no file."""
    unsure_s: tuple[tuple[float, float], ...] = ()
    """Where that table leaves open whether the person froze. This time is not judged."""
    labels: Path | None = None
    """Where that table is."""
    listed: frozenset[str] = frozenset()
    """The read options that the study's own tables give for it, which no later option overrules."""

    def __post_init__(self) -> None:
        if self.parts and all(
            part.path.suffix.lower() in MARKER_SUFFIXES for part in self.parts
        ):  # Virtual sensors are made so.
            object.__setattr__(self, "extra", {**self.extra, "axes": "FLU"})

    @property
    def mass_kg(self) -> float | None:
        """As given by the recording's row or by an option."""
        return self.parts[0].options.mass_kg if self.parts else None

    @property
    def occasion(self) -> Occasion:
        """Results are never pooled across occasions."""
        return self.subject, self.visit, self.condition

    @property
    def identity(self) -> dict[str, str]:
        return {
            "subject": self.subject,
            "visit": self.visit,
            "condition": self.condition,
            "task": self.task,
            "recording": self.name,
        }


class Failure(NamedTuple):
    """A recording that was left out, and why."""

    recording: str
    reason: str


@dataclass(frozen=True, repr=False)
class Study:
    """A list of recordings and a table of participants. Signals stay on disk until `read_recording` asks for them."""

    path: Path
    entries: tuple[Entry, ...]
    participants: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """Subject -> column -> text. Empty cells are left out."""
    tables: tuple[Path, ...] = ()
    """The files that these facts came from."""
    options: ReadOptions = field(default_factory=ReadOptions, compare=False)
    """Those that it was opened with."""
    known: tuple[Entry, ...] = field(default=(), compare=False)
    """All that its path holds, which `only` does not narrow: a table of labels may name any of them."""

    def __repr__(self) -> str:
        return f"<Study {self.name}: {len(self.entries)} recordings of {len(self.subjects)} people>"

    @property
    def name(self) -> str:
        return self.path.resolve().name

    @property
    def subjects(self) -> list[str]:
        return sorted({entry.subject for entry in self.entries})

    @property
    def files(self) -> list[Path]:
        return [*self.tables, *(part.path for entry in self.entries for part in entry.parts)]

    @property
    def simulated(self) -> bool:
        return any(facts.get("source") == "simulated" for facts in self.participants.values())

    def fact(self, subject: str, column: str) -> str:
        return self.participants.get(subject, {}).get(column, "")

    def number(self, subject: str, column: str) -> float:
        """NaN where the cell is empty or holds no number."""
        try:
            return float(self.fact(subject, column))
        except ValueError:
            return float("nan")

    def only(self, subjects: str | Iterable[str]) -> "Study":
        kept = {str(subject) for subject in as_list(subjects)}
        return replace(self, entries=tuple(entry for entry in self.entries if entry.subject in kept))
