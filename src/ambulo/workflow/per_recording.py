"""Runs a function over a study's recordings through the runner."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

import polars as pl

from ambulo.core.errors import InputError, UnusableError
from ambulo.core.provenance import files_digest
from ambulo.core.study import Entry, Study
from ambulo.display.figure import Figure
from ambulo.io.output import check_outputs
from ambulo.io.read import companions
from ambulo.report.plots import Plots
from ambulo.run.runner import Compute, Kept, Runner, Shared, return_type
from ambulo.workflow.loading import Ledger
from ambulo.workflow.outcome import Outcome

SMALL_BYTES = 2**20


class Failed(NamedTuple):
    """In place of the result of a recording that raised InputError."""

    reason: str
    was_read: bool
    """Whether the file itself could be read, and just does not serve this job."""


@runtime_checkable
class Fingerprinted(Protocol):
    """A result that lets the roster recognise its recording."""

    @property
    def fingerprints(self) -> Sequence[str]:
        """As `io.quality.fingerprints` gives them."""


def map_recordings(
    runner: Runner,
    function: Callable[[Shared, Entry], Kept],
    shared: Shared,
    study: Study,
    ledger: Ledger,
    what: str,
    returns: Sequence[object] = (),
    costly: bool = False,
) -> list[Kept | Failed]:
    """`Runner.map` over a study's recordings. One that raises InputError is noted in the ledger, and gives `Failed`.

    Raises InputError if all do. The people of the others go to the ledger's roster, with any fingerprints.
    The result of a lone small recording is kept only if the `function` is `costly`.
    """
    entries = [_from_anywhere(entry) for entry in study.entries] if runner.compute.scheduler else study.entries
    attempt, returns = partial(_attempt, function), [return_type(function), *returns]
    keeping = runner if costly or _worth_resuming(entries) else Runner(None, runner.compute)
    results = keeping.map(attempt, shared, entries, what, inputs=_contents, quick=True, returns=returns)
    for entry, result in zip(study.entries, results):
        if isinstance(result, Failed):
            ledger.note(entry.name, result.reason, result.was_read)
        else:
            ledger.roster.add(ledger.person(entry), result.fingerprints if isinstance(result, Fingerprinted) else ())
    if all(isinstance(result, Failed) for result in results):
        runner.forget()
        raise ledger.nothing_usable(study)
    return results


class Prediction:
    """What every job's `predict` does before and after its own work. A run that was stopped resumes from `out`."""

    def __init__(
        self, study: Study, out: Path | str | None, compute: Compute | None, further: Sequence[str] = ()
    ) -> None:
        self.out = Path(out) if out else None
        if self.out:
            check_outputs(self.out, ["predictions.csv", *further], study.files)
        self.runner, self.ledger = Runner(self.out, compute, [study]), Ledger()

    def finish(
        self,
        rows: pl.DataFrame,
        headline: Sequence[str],
        draw: Callable[[], Plots],
        tables: Mapping[str, pl.DataFrame] | None = None,
        texts: Mapping[str, str] | None = None,
    ) -> Outcome:
        """Write `predictions.csv` and any further files, and drop what was kept for resuming."""
        outcome = Outcome(
            {"predictions": rows, **(tables or {})}, {}, self.ledger.failures, self.ledger.skipped, headline, draw
        )
        if self.out:
            outcome.write(self.out, texts)
            self.runner.forget()
        return outcome


def by_recording(rows: pl.DataFrame, figure: Callable[[str, pl.DataFrame], Figure]) -> Plots:
    """A figure for each recording of the predictions. `figure` gets its name and its rows."""
    return {name: partial(_of_recording, rows, figure, name) for name in rows["recording"].unique(maintain_order=True)}


def _of_recording(rows: pl.DataFrame, figure: Callable[[str, pl.DataFrame], Figure], name: str) -> Figure:
    return figure(name, rows.filter(recording=name))


def _from_anywhere(entry: Entry) -> Entry:
    """A worker on a cluster has its own working folder."""
    return replace(entry, parts=tuple(part._replace(path=part.path.absolute()) for part in entry.parts))


def _worth_resuming(entries: Sequence[Entry]) -> bool:
    """One small recording is soon done again, and keeping its result would take about as long."""
    files = (part.path for entry in entries for part in entry.parts if part.path.is_file())
    return len(entries) > 1 or sum(path.stat().st_size for path in files) > SMALL_BYTES


def _contents(entry: Entry) -> str:
    return files_digest(path for part in entry.parts for path in (part.path, *companions(part.path)))


def _attempt(function: Callable[[Shared, Entry], Kept], shared: Shared, entry: Entry) -> Kept | Failed:
    try:
        return function(shared, entry)
    except InputError as error:
        return Failed(str(error), isinstance(error, UnusableError))
