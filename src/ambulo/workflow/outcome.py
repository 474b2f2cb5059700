"""What a command gives back, and how it reaches the disk."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from ambulo.core.interface import checked
from ambulo.core.provenance import versions
from ambulo.core.study import Failure
from ambulo.core.tables import Column
from ambulo.io.output import jsonable, staged_files, write_csv, write_json
from ambulo.models.model import OpenJson

EVALUATION_FILES = ("predictions.csv", "metrics.json", "report.html")
ORIGIN = (
    Column("method", str, "", "The method that was fitted, or the model that was given."),
    Column("repeat", pl.Int32, "", "The repeat of the cross-validation, from 0. Only screening has more than one."),
    Column("fold", pl.Int32, "", "The fold that held the row out, from 0."),
)
"""The last columns of every evaluation's predictions."""


@checked
@dataclass(frozen=True)
class Outcome:
    """What `evaluate`, `predict` and their kin give back.

    Attributes
    ----------
    tables : mapping to polars.DataFrame
        Each is written as `<name>.csv`.
    metrics : dict
        As in `metrics.json`, with None for what could not be computed.
    failures : list of (recording, reason)
        Recordings that could not be read.
    skipped : list of (recording, reason)
        Recordings, people or jobs that were left out.
    headline : list of str
        What the command prints.
    """

    tables: Mapping[str, pl.DataFrame]
    metrics: OpenJson = field(default_factory=dict)
    failures: Sequence[Failure] = ()
    skipped: Sequence[Failure] = ()
    headline: Sequence[str] = ()

    @property
    def predictions(self) -> pl.DataFrame:
        """The table of `predictions.csv`."""
        return self.tables["predictions"]

    def write(self, out: Path, texts: Mapping[str, str] | None = None, stale: Sequence[str] = ()) -> "Outcome":
        """Write the tables, the metrics and the `texts`, all or none, and remove the `stale` files."""
        with staged_files(out, stale) as folder:
            for name, table in self.tables.items():
                write_csv(table, folder / f"{name}.csv")
            if self.metrics:
                left_out = {
                    "failures": [f._asdict() for f in self.failures],
                    "skipped": [f._asdict() for f in self.skipped],
                }
                write_json({**self.metrics, **left_out, "versions": versions()}, folder / "metrics.json")
            for name, text in (texts or {}).items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_text(text, encoding="utf-8", newline="\n")
        return self

    def __post_init__(self) -> None:
        object.__setattr__(self, "metrics", jsonable(self.metrics))
