"""A cohort: who took part, and which files hold their recordings."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from ambulo.core.arguments import as_list, as_names
from ambulo.core.errors import InputError
from ambulo.core.interface import checked
from ambulo.core.intervals import Interval
from ambulo.core.recording import Recording
from ambulo.display.figure import Figure, PlotlyJson
from ambulo.display.overview import overview

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go

MARKER_SUFFIXES = (".c3d", ".trc")
# The 24 right-handed frames: those whose x points forward or back, and their letters rotated.
_TURNS = ("FLU", "FRD", "BLD", "BRU", "FUR", "FDL", "BUL", "BDR")
FRAMES = frozenset(axes[n:] + axes[:n] for axes in _TURNS for n in range(3))
FRAME_ADVICE = "Give the directions of x, y and z, such as FLU, from F, B, L, R, U and D"


def holds_markers(path: Path) -> bool:
    """Whether its name is that of a motion-capture file, plain or as `.gz`."""
    return path.name.lower().removesuffix(".gz").endswith(MARKER_SUFFIXES)


class Occasion(NamedTuple):
    """One person at one visit, in one condition. Results are never pooled across occasions unasked."""

    subject: str
    visit: str
    condition: str


def natural_order(text: str) -> list[tuple[str, float]]:
    """A sort key that puts V2 before V10."""
    parts = re.findall(r"(\D*)(\d+(?:\.\d+)?|$)", text.casefold())
    return [(word, float(number or -1)) for word, number in parts]


@checked
@dataclass(frozen=True)
class ReadOptions:
    """What a file does not say about itself. Columns of the same names in `recordings.csv` take precedence.

    Attributes
    ----------
    site : str, optional
        Where a file's only sensor was worn: one of `SITES`.
    rate_hz : float, optional
        The sampling rate, for a file with no clock.
    acc_unit, gyr_unit : str, optional
        The units of acceleration and of angular velocity, such as `g` and `deg/s`.
    mass_kg : float, optional
        The person's mass, from 10 to 400.
    site_map : mapping of str to str
        The file's name for a sensor -> its site, or "none" to leave it out.
    columns : mapping of str to str
        The file's name for a column -> a name that is understood, such as `acc_x` or `time_ms`.
    fog_word : str, optional
        The words for a freeze, with commas between, in a table of labels or WearGait-PD's ClinicalEvent column.
    participants : path, optional
        A table of participants that does not lie in the study's folder under that name.
    labels : path, optional
        A table of each freeze's start and end, or a folder of them; by default `labels.csv` in the study's folder.
    standing_trial : Path, optional
        A WearGait-PD file of the same person standing on the walkway, which turns its pressure into force.
    mat_trial : str, optional
        Which trial of a Mobilise-D file is meant. `read_study` sets it for each of the file's recordings.
    axes : str, optional
        Where each sensor's x, y and z point on a standing person: `FLU` is forward, left, up. `B`, `R` and `D` are
        their opposites.

    Raises
    ------
    InputError
        If the rate or the mass is out of range, or the axes are no right-handed frame.
    """

    site: str | None = None
    rate_hz: float | None = None
    acc_unit: str | None = None
    gyr_unit: str | None = None
    mass_kg: float | None = None
    site_map: Mapping[str, str] = field(default_factory=dict)
    columns: Mapping[str, str] = field(default_factory=dict)
    fog_word: Annotated[str | None, str | Iterable[str] | None] = None
    participants: Path | str | None = None
    labels: Path | str | None = None
    standing_trial: Path | None = None
    mat_trial: str | None = None
    axes: str | None = None

    def __post_init__(self) -> None:
        if self.fog_word is not None:
            object.__setattr__(self, "fog_word", ",".join(as_names(self.fog_word) or ()) or None)
        if self.axes is not None:
            object.__setattr__(self, "axes", str(self.axes).strip().upper())
            if self.axes not in FRAMES:
                raise InputError(f"axes '{self.axes}' are no right-handed frame. {FRAME_ADVICE}.")
        if self.rate_hz is not None and not 0 < self.rate_hz < float("inf"):
            raise InputError(f"rate_hz must be a positive number, not {self.rate_hz}.")
        if self.mass_kg is not None and not 10 <= self.mass_kg <= 400:
            raise InputError(f"mass_kg must lie between 10 and 400, not {self.mass_kg}.")

    @property
    def given(self) -> dict[str, str | float | Path | Mapping[str, str]]:
        """The options that are set, by name."""
        return {name: value for name, value in vars(self).items() if value}

    def overlaid(self, newer: "ReadOptions", but: frozenset[str] = frozenset()) -> "ReadOptions":
        """These options, with newer ones laid over them.

        Parameters
        ----------
        newer : ReadOptions
            What it sets wins. Its `site_map` and `columns` add to those here.
        but : frozenset of str
            The names of options that stay as they are.

        Returns
        -------
        ReadOptions
        """
        newer = replace(newer, site_map={**self.site_map, **newer.site_map}, columns={**self.columns, **newer.columns})
        return replace(self, **{name: getattr(newer, name) for name in newer.given.keys() - but})


ReadKeywords = Annotated[Any, ReadOptions]
"""For `**options`: the fields of `ReadOptions`."""


class Part(NamedTuple):
    """One file of a recording, and how to read it."""

    path: Path
    options: ReadOptions


@checked
@dataclass(frozen=True)
class Entry:
    """Where one recording lies, and whose it is. `read_recording` reads it.

    Attributes
    ----------
    name : str
        What every table calls it: as a rule, the file's path within the study, with `/`.
    parts : tuple of Part
        Its files: several where each sensor has its own, and none where it is `held`.
    subject, task, visit, condition : str
        Empty where the study does not say.
    start_s, end_s : float
        The stretch of the files that belongs to it, on their clock.
    extra : mapping of str to str
        The other columns of `recordings.csv`.
    freezes_s : tuple of Interval, or None
        From a table of labels, in order. They take the place of any in the file. Empty means that the person did not
        freeze; None, that no table says.
    held : Recording or None
        The samples, where they are in memory and in no file.
    unsure_s : tuple of Interval
        Where that table leaves open whether the person froze. This time is not judged.
    labels : Path or None
        Where that table is.
    listed : frozenset of str
        The read options that the study's own tables give for it, which no later option overrules.
    labels_may_be_ours : bool
        Whether that table may be a copy of a file that ambulo wrote for ELAN. If it then holds just the model's
        episodes, `analyze` takes it for no labels.
    """

    name: str
    parts: tuple[Part, ...]
    subject: str
    task: str = ""
    visit: str = ""
    condition: str = ""
    start_s: float = -float("inf")
    end_s: float = float("inf")
    extra: Mapping[str, str] = field(default_factory=dict)
    freezes_s: tuple[Interval, ...] | None = None
    held: Recording | None = None
    unsure_s: tuple[Interval, ...] = ()
    labels: Path | None = None
    listed: frozenset[str] = frozenset()
    labels_may_be_ours: bool = False

    def __post_init__(self) -> None:
        # Virtual sensors, which are made from markers, point forward, left and up.
        if self.parts and all(holds_markers(part.path) for part in self.parts):
            object.__setattr__(self, "extra", {**self.extra, "axes": "FLU"})

    @property
    def mass_kg(self) -> float | None:
        """As given by the recording's row or by an option."""
        return self.parts[0].options.mass_kg if self.parts else None

    @property
    def occasion(self) -> Occasion:
        """Its subject, visit and condition."""
        return Occasion(self.subject, self.visit, self.condition)

    @property
    def identity(self) -> dict[str, str]:
        """The cells that say, in any table, which recording a row belongs to: see `tables.IDENTITY`."""
        return {**self.occasion._asdict(), "task": self.task, "recording": self.name}


class Failure(NamedTuple):
    """A recording that was left out, and why.

    Attributes
    ----------
    recording : str
        Its name.
    reason : str
        The cause and, where there is one, the remedy, in words for the user.
    """

    recording: str
    reason: str


@checked
@dataclass(frozen=True, repr=False)
class Study:
    """A list of recordings and a table of participants. Signals stay on disk until `read_recording` asks for them.

    Make one with `read_study`.

    Attributes
    ----------
    path : Path
        The file or folder that was opened.
    entries : tuple of Entry
        One for each recording.
    participants : mapping
        Subject -> column -> text. Empty cells are left out.
    tables : tuple of Path
        The files that these facts came from.
    options : ReadOptions
        Those that it was opened with.
    known : tuple of Entry
        All that its path holds, which `only` does not narrow: a table of labels may name any of them.
    """

    path: Path
    entries: tuple[Entry, ...]
    participants: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    tables: tuple[Path, ...] = ()
    options: ReadOptions = field(default_factory=ReadOptions, compare=False)
    known: tuple[Entry, ...] = field(default=(), compare=False)

    def __repr__(self) -> str:
        return f"<Study {self.name}: {len(self.entries)} recordings of {len(self.subjects)} people>"

    def _repr_html_(self) -> str:
        facts: dict[str, str | list[str]] = {"People": str(len(self.subjects)), "Recordings": str(len(self.entries))}
        for column in ("task", "visit", "condition"):
            counts = Counter(entry.identity[column] for entry in self.entries if entry.identity[column])
            facts[f"By {column}"] = [f"{name} ({counts[name]})" for name in sorted(counts, key=natural_order)]
        facts["Known of people"] = list(dict.fromkeys(name for own in self.participants.values() for name in own))
        return overview(f"Study {self.name}", facts, ["The data is simulated."] * self.simulated)

    def plot(self) -> "go.Figure":
        """How many recordings each person has, by condition, or else by visit or task.

        No signal is read.

        Returns
        -------
        plotly.graph_objects.Figure
        """
        varied = (name for name in ("condition", "visit") if len({getattr(own, name) for own in self.entries}) > 1)
        column = next(varied, "task")
        groups = [entry.identity[column] for entry in self.entries]
        counts = Counter(zip(groups, (entry.subject for entry in self.entries)))
        people = sorted(self.subjects, key=natural_order)
        bars: list[PlotlyJson] = [
            {"type": "bar", "name": group or "not given", "x": people, "y": [counts[group, own] for own in people]}
            for group in sorted(set(groups), key=natural_order)
        ]
        axes = {"xaxis": {"title": {"text": "Person"}, "type": "category"}, "yaxis": {"title": {"text": "Recordings"}}}
        legend = {"showlegend": any(groups), "legend": {"title": {"text": column.capitalize()}}}
        return Figure(f"Study {self.name}", bars, {**axes, **legend, "barmode": "stack"}).to_plotly()

    def to_pandas(self) -> "pd.DataFrame":
        """The list of recordings, with what is known of each person.

        Returns
        -------
        pandas.DataFrame
            A row for each recording. Cells are text, as in the study's tables, and an empty one is missing.
        """
        import pandas as pd

        rows = [
            {**own.identity, **self.participants.get(own.subject, {}), **own.extra, **own.identity}
            for own in self.entries
        ]
        return pd.DataFrame([{column: cell or None for column, cell in row.items()} for row in rows])

    @property
    def name(self) -> str:
        """The name of its file or folder."""
        return self.path.resolve().name

    @property
    def subjects(self) -> list[str]:
        """The people who have a recording, sorted."""
        return sorted({entry.subject for entry in self.entries})

    @property
    def files(self) -> list[Path]:
        """Its tables, and the files of its recordings."""
        return [*self.tables, *(part.path for entry in self.entries for part in entry.parts)]

    @property
    def simulated(self) -> bool:
        """Whether any participant's `source` is `simulated`, which pages must then say."""
        return any(facts.get("source") == "simulated" for facts in self.participants.values())

    def fact(self, subject: str, column: str) -> str:
        """One cell of the table of participants.

        Parameters
        ----------
        subject, column : str

        Returns
        -------
        str
            Empty where the person, the column or the value is not there.
        """
        return self.participants.get(subject, {}).get(column, "")

    def number(self, subject: str, column: str) -> float:
        """One cell of the table of participants, as a number.

        Parameters
        ----------
        subject, column : str

        Returns
        -------
        float
            NaN where the cell is empty or holds no number.
        """
        try:
            return float(self.fact(subject, column))
        except ValueError:
            return float("nan")

    def only(self, subjects: str | Iterable[str]) -> "Study":
        """The study narrowed to the recordings of some people.

        Parameters
        ----------
        subjects : str or iterable of str
            Those whom the study does not have are ignored.

        Returns
        -------
        Study
        """
        kept = {str(subject) for subject in as_list(subjects)}
        return replace(self, entries=tuple(entry for entry in self.entries if entry.subject in kept))
