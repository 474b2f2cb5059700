"""What a job contributes to `analyze`.

A job's package has a module `analysis`, which is a `JobModule`. Its `Job` gives a `Collector` for each recording, and
turns what they collected into `Findings`. The summaries, comparisons and column dictionary are made from those.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, TypeVar, runtime_checkable

import polars as pl

from ambulo.activity.record import Activity, SeriesActivity
from ambulo.core.measure import Measure
from ambulo.core.recording import Recording
from ambulo.core.study import Entry, ReadOptions, Study
from ambulo.core.tables import Column, Row, Schema
from ambulo.io.metadata.corrections import Corrections
from ambulo.models.model import Model
from ambulo.models.roster import Roster
from ambulo.report.page import Caution, Section
from ambulo.report.timeline import Layer
from ambulo.workflow.consecutive_files import SeriesBlock

Collected = TypeVar("Collected")
Collected_co = TypeVar("Collected_co", covariant=True)
Settings = TypeVar("Settings")


@dataclass(frozen=True)
class NoValue:
    """In place of a job that is skipped, or of a recording's result."""

    reason: str


class Measured(NamedTuple):
    """What a job measured in one recording."""

    tables: Mapping[str, pl.DataFrame]
    """By name, and without the columns that say whose they are. Measures are pooled from them."""
    measured_by: str = ""
    """The site and model, where those can vary. Recordings that differ in it are never compared."""
    apart: str = ""
    """Why it keeps its own row, but is not pooled with other recordings."""


class Summary(NamedTuple):
    """One job's columns of the summaries, each beside the columns that say whose they are."""

    occasions: pl.DataFrame
    recordings: pl.DataFrame
    """In the order of the study's entries."""
    tables: Mapping[str, pl.DataFrame]
    """The job's own tables, as they are written."""


@dataclass(frozen=True)
class Findings:
    """What a job found in a study."""

    title: str
    """What the job is about, in a word that heads its comparisons on the page."""
    headline: str
    recordings: Sequence[Measured | NoValue]
    """In the order of the study's entries."""
    columns: Sequence[Column]
    """Its columns of the summaries. Each `Measure` is pooled, and `describe` gives the others."""
    sections: Callable[[Summary], Sequence[Section]]
    """Its part of the page, the overview first."""
    describe: Callable[[Sequence[int]], Row] = lambda numbers: {}
    """The names and notes for the row of these recordings, given by their places among the study's entries."""
    compared: Sequence[Measure] = ()
    """What `--compare` tests, the main endpoint first."""
    schemas: Sequence[Schema] = ()
    """Those of the recordings' tables that are written."""
    texts: Mapping[str, str] = field(default_factory=dict)
    """Further files, by their path in the output folder."""
    by_recording: bool = True
    """False where only a whole occasion has a value."""
    layers: Sequence[Layer | None] = ()
    """What it draws on each recording's timeline, in the order of the study's entries."""
    tables: Mapping[Schema, pl.DataFrame] = field(default_factory=dict)
    """Further tables about the whole study, as they are written."""
    remarks: Sequence[str] = ()
    """Further lines that the command prints."""


class Collector(Protocol[Collected_co]):
    """Measures one recording. An InputError from either method costs only its own job's values."""

    def add(self, block: Recording) -> None:
        """Take the next block."""

    def result(self, activity: Activity) -> Collected_co | NoValue:
        """After the last block, and given what the person did: what was collected."""


class Job(Protocol[Collected]):
    """A job with its model and settings. It is pickled for the workers.

    One that runs wherever it applies sets `unasked = True`. Where it does not apply, its own columns alone say so.
    """

    @property
    def collects(self) -> type[Collected]:
        """The record that its collectors give, which the runner must know to keep it."""

    def collector(self, entry: Entry) -> Collector[Collected]:
        """A new collector for this recording."""

    def conclude(self, study: Study, results: Sequence[Collected | NoValue], roster: Roster) -> Findings:
        """From the result of each of the study's entries, of which at least one has a value."""


class SeriesCollector(Protocol[Collected_co]):
    """Measures a recording that lies in consecutive files."""

    def add_part(self, part: SeriesBlock) -> None:
        """Take the next block, on the clock of the first file."""

    def results(self, activity: SeriesActivity) -> Mapping[int, Collected_co | NoValue]:
        """After the last block: what was collected in each file, by its place in the series."""


@runtime_checkable
class JoinsFiles(Protocol[Collected_co]):
    """The ability of a job to judge consecutive files as a whole. Other jobs take each file on its own."""

    def series_collector(self, entries: Sequence[Entry]) -> SeriesCollector[Collected_co]:
        """A new collector for these files, which are in the order of time."""


@runtime_checkable
class TakesCorrections(Protocol):
    """The ability of a job to have its findings reviewed, and to count a rater's corrections to them."""

    def with_corrections(self, corrections: Corrections | None, fingerprints: Sequence[str]) -> Job:
        """The job that concludes, given each entry's fingerprint. What it collects depends on no correction."""


class Request(NamedTuple):
    """What the user asked of one job."""

    study: Study
    model: Model | None
    options: ReadOptions
    given_settings: Sequence[object] = ()
    calibrate: bool = False
    """Whether to learn from the study's own labels first. A job that cannot do so ignores it."""

    def settings(self, kind: type[Settings]) -> Settings:
        """The given settings of this class, or else its defaults."""
        return next((given for given in self.given_settings if isinstance(given, kind)), kind())


class JobModule(Protocol):
    """A job's module `analysis`. It is imported on every run, so it leaves heavy imports to `prepare`."""

    def prepare(self, request: Request) -> Job | NoValue:
        """The job, or why it is skipped. Raises InputError for a bad model or option."""

    def output_files(self, study: Study) -> Sequence[str]:
        """Every file that the job may write. Those of an earlier run go, also when the job is now skipped."""


def with_value(results: Iterable[Collected | NoValue]) -> list[Collected]:
    """Those of the results that have a value."""
    return [result for result in results if not isinstance(result, NoValue)]


def reason_among(results: Sequence[Collected | NoValue]) -> str | None:
    """Why some or all of these recordings got no value."""
    reasons = [result.reason for result in results if isinstance(result, NoValue)]
    if reasons and len(results) > 1:
        return f"{len(reasons)} of {len(results)} recordings left out: {'; '.join(sorted(set(reasons)))}"
    return reasons[0] if reasons else None


def training_caution(study: Study, roster: Roster, model: Model) -> Caution | None:
    """For the page, where what the model trained on makes its values look better than they are."""
    if model.training.get("simulated") and not study.simulated:
        return Caution("The model trained on simulated data, so what it gives for real people means nothing.")
    certain, same_id = roster.seen_in(model.training)
    people = len(roster.fingerprints)
    if certain:
        return Caution(
            f"The model trained on {len(certain)} of these {people} people, so it does better here than it will on "
            "anyone new. Do not quote this page as evidence of accuracy: `evaluate` gives held-out figures."
        )
    if same_id:
        return Caution(
            f"The model trained on people with the same ids as {len(same_id)} of these {people}. If they are the same "
            "people, it does better here than it will on anyone new."
        )
    return None
