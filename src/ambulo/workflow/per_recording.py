"""Runs a function over a study's recordings through the runner."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from ambulo.core.errors import InputError, UnusableError
from ambulo.core.provenance import files_digest
from ambulo.core.study import Entry, Study
from ambulo.io.output import check_outputs
from ambulo.io.read import companions
from ambulo.run.runner import Compute, Result, Runner
from ambulo.workflow.loading import Ledger
from ambulo.workflow.outcome import Outcome


def map_recordings(
    runner: Runner, function: Callable[[Any, Entry], Result], shared: Any, study: Study, ledger: Ledger, what: str
) -> list[Result]:
    """A recording that raises InputError is noted in the ledger, and gets the result `{"error": reason}`.

    Raises InputError if all do. A result's `fingerprints` go to the ledger's roster.
    """
    entries = [_from_anywhere(entry) for entry in study.entries] if runner.compute.scheduler else study.entries
    results = runner.map(partial(_attempt, function), shared, entries, what, inputs=_contents, quick=True)
    for entry, result in zip(study.entries, results):
        if "error" in result:
            ledger.note(entry.name, result["error"], result["was_read"])
        else:
            ledger.roster.add(entry.subject, result.get("fingerprints", ()))
    if all("error" in result for result in results):
        runner.forget()
        raise ledger.nothing_usable(study)
    return results


def predict_recordings(
    study: Study,
    out: Path | str | None,
    compute: Compute | None,
    function: Callable[[Any, Entry], Result],
    shared: Any,
    table: Callable[[Entry, Result], pl.DataFrame],
    headline: Callable[[pl.DataFrame], str],
) -> Outcome:
    """What `predict` does for a job whose model takes one recording at a time."""
    folder = Path(out) if out else None
    if folder:
        check_outputs(folder, ["predictions.csv"], study.files)
    runner, ledger = Runner(folder, compute), Ledger()
    results = map_recordings(runner, function, shared, study, ledger, "Predicting")
    rows = pl.concat(table(entry, result) for entry, result in zip(study.entries, results) if "error" not in result)
    outcome = Outcome({"predictions": rows}, {}, ledger.failures, ledger.skipped, [headline(rows)])
    if folder:
        outcome.write(folder)
        runner.forget()
    return outcome


def _from_anywhere(entry: Entry) -> Entry:
    """A worker on a cluster has its own working folder."""
    return replace(entry, parts=tuple(part._replace(path=part.path.absolute()) for part in entry.parts))


def _contents(entry: Entry) -> str:
    return files_digest(path for part in entry.parts for path in (part.path, *companions(part.path)))


def _attempt(function: Callable[[Any, Entry], Result], shared: Any, entry: Entry) -> Result:
    try:
        return function(shared, entry)
    except InputError as error:
        return {"error": str(error), "was_read": isinstance(error, UnusableError)}
