"""What `score` does before and after its own work, for every job."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from ambulo.core.errors import InputError
from ambulo.core.person import Person
from ambulo.core.study import ReadOptions
from ambulo.core.tables import Schema
from ambulo.io.file_errors import naming_file
from ambulo.io.output import check_outputs, jsonable
from ambulo.io.predictions import TableLike, is_file, path_of
from ambulo.io.studies import StudyLike, read_study
from ambulo.report.page import Caution, Columns, Section, Text, left_out, render, table
from ambulo.report.plots import drawn_from
from ambulo.workflow import submission
from ambulo.workflow.coverage import COVERAGE, Coverage, Covered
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
_LEFT_OUT_COLUMNS: Columns = {
    "method": "Method",
    "subject": "Person",
    "recording": "Recording",
    "left_out_share": ("Left out", ".1%"),
}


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

    def by_method(self, table: pl.DataFrame, key: Sequence[str]) -> dict[str, pl.DataFrame]:
        """Each method's rows, tied to the study's recordings. No two of a recording may agree in all of `key`."""
        with naming_file(self.source):
            named = submission.with_recordings(table, self.study, self.source)
            return submission.by_method(named, self.default_method, ["recording", *key])

    def check_loaded(self, methods: Mapping[str, pl.DataFrame]) -> None:
        """Once the `ledger` has read the study: the rows are on its clocks, and no recording comes twice."""
        with naming_file(self.source):
            for rows in methods.values():
                submission.check_times(rows, self.ledger.clocks)
        self.ledger.roster.refuse_duplicates()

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
