"""What a command gives back, and how it reaches the disk."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from ambulo.core.interface import checked
from ambulo.core.provenance import versions
from ambulo.core.study import Failure
from ambulo.core.tables import Column, table_named
from ambulo.display.overview import abridged, overview, sizes, some
from ambulo.io.output import check_outputs, jsonable, staged_files, write_csv, write_json
from ambulo.models.model import OpenJson
from ambulo.report.plots import SIMULATED, Plots, chosen

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go

EVALUATION_FILES = ("predictions.csv", "metrics.json", "report.html")
ORIGIN = (
    Column("method", str, "", "The method that was fitted, or the model that was given."),
    Column("repeat", pl.Int32, "", "The repeat of the cross-validation, from 0. Only screening has more than one."),
    Column("fold", pl.Int32, "", "The fold that held the row out, from 0."),
)
"""The last columns of every evaluation's predictions."""


@checked
@dataclass(frozen=True, repr=False)
class Outcome:
    """What `evaluate`, `predict` and their kin give back.

    Attributes
    ----------
    tables : mapping to polars.DataFrame
        Each is written as `<name>.csv`. The first is the main one.
    metrics : dict
        As in `metrics.json`, with None for what could not be computed.
    failures : list of (recording, reason)
        Recordings that could not be read.
    skipped : list of (recording, reason)
        Recordings, people or jobs that were left out.
    headline : list of str
        What the command prints.
    draw : callable
        Gives the figures that `plot` chooses from.
    """

    tables: Mapping[str, pl.DataFrame]
    metrics: OpenJson = field(default_factory=dict)
    failures: Sequence[Failure] = ()
    skipped: Sequence[Failure] = ()
    headline: Sequence[str] = ()
    draw: Callable[[], Plots] = field(default=dict, compare=False)

    def __repr__(self) -> str:
        about = f"<{type(self).__name__}: {', '.join(some(sizes(self.tables), 4))}>"
        return "\n".join([about, *abridged(self._lines())])

    def _repr_html_(self) -> str:
        facts = {"Tables (rows)": sizes(self.tables)}
        return overview(type(self).__name__, facts, self._lines(), next(iter(self.tables.values()), None))

    def _lines(self) -> list[str]:
        """The headline, after what a reader must know first."""
        lines = [SIMULATED] if self.metrics.get("simulated") else []
        for name, left_out in (("failures", self.failures), ("skipped", self.skipped)):
            lines += [f"{len(left_out)} in {name}, such as {what}: {why}" for what, why in left_out[:1]]
        return list(dict.fromkeys([*lines, *self.headline]))

    @cached_property
    def _plots(self) -> Plots:
        return self.draw()

    @property
    def plots(self) -> list[str]:
        """The names of all that `plot` can draw, the main one first."""
        return list(self._plots)

    def plot(self, name: str | None = None) -> "go.Figure":
        """One of its figures. Where the command writes a report, they are the report's.

        Parameters
        ----------
        name : str, optional
            One of `plots`, or a part that only one has, such as a recording's name. By default, the main figure.

        Returns
        -------
        plotly.graph_objects.Figure

        Raises
        ------
        InputError
            If the name fits no figure, or several.
        """
        return chosen(self._plots, name).to_plotly()

    def to_pandas(self, table: str | None = None) -> "pd.DataFrame":
        """One of its `tables`. What was not measured stays missing.

        Parameters
        ----------
        table : str, optional
            Its name. By default, the main one.

        Returns
        -------
        pandas.DataFrame
        """
        return table_named(self.tables, table).to_pandas()

    @property
    def predictions(self) -> pl.DataFrame:
        """The table of `predictions.csv`."""
        return table_named(self.tables, "predictions")

    def write(self, out: Path, texts: Mapping[str, str] | None = None, stale: Sequence[str] = ()) -> "Outcome":
        """Write the tables and the metrics, all or none.

        Parameters
        ----------
        out : Path
            The folder to write to.
        texts : mapping, optional
            Further files, by their path in that folder.
        stale : sequence of str
            Files of an earlier run to remove.

        Returns
        -------
        Outcome
            Itself.
        """
        check_outputs(out, (), ())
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
