"""What `score` does before and after its own work, for every job."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from ambulo.core.errors import InputError
from ambulo.core.person import Person
from ambulo.core.study import ReadOptions
from ambulo.core.tables import RECORDING, SUBJECT, Column, Schema
from ambulo.io.output import check_outputs, jsonable
from ambulo.io.predictions import TableLike, is_file, path_of
from ambulo.io.studies import StudyLike, read_study
from ambulo.report.page import Caution, Columns, Section, Text, left_out, render, table
from ambulo.report.plots import drawn_from
from ambulo.workflow.experiment import Description
from ambulo.workflow.loading import Ledger
from ambulo.workflow.outcome import Outcome
from ambulo.workflow.splits import Split, person_folds

PROTOCOL = "given predictions"
BASELINE_FOLDS = 5
UNKNOWN_ORIGIN = (
    "These predictions were made elsewhere. ambulo cannot know whether they were held out (from a model, a scaling and "
    "a threshold that never saw these people), nor whether they are causal (made without later samples). If they were "
    "not held out, every score here is too good. ambulo tuned no threshold on these labels."
)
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
_LEFT_OUT_COLUMNS: Columns = {
    "method": "Method",
    "subject": "Person",
    "recording": "Recording",
    "left_out_share": ("Left out", ".1%"),
}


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


class Scoring:
    """A study, opened for scoring predictions that were made elsewhere.

    Parameters
    ----------
    job : str
    predictions : list of paths or frames
        None of them may be overwritten.
    path, out, options
        As the job's own function was given them.
    tables : list of Schema
        What the job writes beside `COVERAGE`.

    Attributes
    ----------
    source : Path
        What messages call the first of the predictions.
    covered : list of Covered
        For the job to fill.
    notes : list of str
        How the job read the predictions, and what they cannot show. The page and the headline have them.
    """

    def __init__(
        self,
        job: str,
        predictions: Sequence[TableLike],
        path: StudyLike,
        out: Path | str | None,
        options: ReadOptions | None,
        tables: Sequence[Schema] = (),
    ) -> None:
        self.job, self.study, self.out = job, read_study(path, options), Path(out) if out else None
        self.source, self.ledger = path_of(predictions[0]), Ledger()
        self.covered, self.notes = list[Covered](), list[str]()
        if self.out:
            names = ["report.html", "metrics.json", *(f"{schema.name}.csv" for schema in (COVERAGE, *tables))]
            check_outputs(self.out, names, [*self.study.files, *map(path_of, filter(is_file, predictions))])

    @property
    def default_method(self) -> str:
        """For a table without the column `method`: the name of its file."""
        return self.source.name.partition(".")[0] or "predictions"

    def note_shared_people(self, method: str, rows: pl.DataFrame) -> bool:
        """Say so, and give True, if the rows' own `fold` shows a person on both sides of a split."""
        if "fold" not in rows.columns:
            return False
        each = rows.group_by("subject", *{"repeat"} & set(rows.columns)).agg(pl.col("fold").drop_nulls().n_unique())
        if shared := each.filter(pl.col("fold") > 1)["subject"].n_unique():
            self.notes.append(
                f"{method}: {shared} of the people are in several folds, so its scores say nothing about someone new."
            )
        return bool(shared)

    def baseline_splits(
        self, methods: Mapping[str, pl.DataFrame], strata: Mapping[Person, float]
    ) -> list[Split[Person]]:
        """For a baseline that learns: the folds of a method that gives everyone just one, or else our own."""
        given = [rows for name, rows in methods.items() if not self.note_shared_people(name, rows)]
        for rows in (own for own in given if "fold" in own.columns):
            fold_of = dict(rows.select("subject", "fold").drop_nulls().unique(maintain_order=True).rows())
            folds = {person: fold_of.get(person.subject, "") for person in sorted(strata)}
            if all(folds.values()) and len(set(folds.values())) > 1:
                return splits_of(folds)
        return person_folds(strata, BASELINE_FOLDS, 0) if len(strata) > 1 else []

    def describe(self, folds: int = 0, repeats: int = 1) -> Description:
        """The beginning of the metrics, as an evaluation has it."""
        return {
            "job": self.job,
            "study": self.study.name,
            "simulated": self.study.simulated,
            "people": len({row.subject for row in self.covered}),
            "protocol": PROTOCOL,
            "folds": folds,
            "repeats": repeats,
            "seed": 0,
            "also_trained_on": [],
            "continued_from": None,
        }

    def finish(
        self,
        metrics: Mapping[str, object],
        sections: Callable[[Any], Sequence[Section]],
        headline: Callable[[Any], Sequence[str]],
        counts_as: str,
        tables: Mapping[str, pl.DataFrame] | None = None,
    ) -> Outcome:
        """As `Experiment.finish`, with what was left out said first, and then what that `counts_as`."""
        names = dict.fromkeys(row.method for row in self.covered)
        coverage = {name: Coverage.of([row for row in self.covered if row.method == name]) for name in names}
        if all(own.people_left_out == own.people for own in coverage.values()):
            raise InputError(f"{self.source}: none of its rows is about anything that has a reference in the study.")
        said = {f"{name}: {own.in_words()}.": own.whole for name, own in coverage.items()}
        if not all(said.values()):
            said[counts_as] = False
        about = {"coverage": {name: own._asdict() for name, own in coverage.items()}}
        written: Any = jsonable({**about, "cautions": [UNKNOWN_ORIGIN, *self.notes], **metrics})
        rows = COVERAGE.from_rows(row._asdict() for row in self.covered)
        failures, skipped = self.ledger.failures, self.ledger.skipped
        parts = [self._first_section(said, rows), *sections(written), left_out(failures, skipped)]
        draw = drawn_from(parts, self.study.simulated)
        outcome = Outcome({COVERAGE.name: rows, **(tables or {})}, written, failures, skipped, draw=draw)
        if self.out:
            subtitle = f"{written['people']} people; predictions by {', '.join(names)}"
            page = render(f"{self.study.name}: {self.job} scores", subtitle, parts, self.study.simulated)
            outcome.write(self.out, {"report.html": page})
        return replace(outcome, headline=[*said, *headline(written), *self.notes, UNKNOWN_ORIGIN])

    def _first_section(self, said: Mapping[str, bool], rows: pl.DataFrame) -> Section:
        lacking = rows.filter(pl.col("left_out_share") > 0).sort("left_out_share", descending=True, maintain_order=True)
        return Section(
            "What was scored",
            [
                (Text if all(said.values()) else Caution)(" ".join(said)),
                Caution(UNKNOWN_ORIGIN),
                *map(Text, self.notes),
                table("What has no prediction", lacking, _LEFT_OUT_COLUMNS, "All is in coverage.csv.", folded=True),
            ],
        )


def splits_of(folds: Mapping[Person, str], repeat: int = 0) -> list[Split[Person]]:
    """From the name of each person's fold."""

    def side(name: str, tested: bool) -> Iterable[Person]:
        return (person for person, own in folds.items() if (own == name) == tested)

    names = enumerate(sorted(set(folds.values())))
    return [Split(number, tuple(side(name, False)), tuple(side(name, True)), repeat=repeat) for number, name in names]
