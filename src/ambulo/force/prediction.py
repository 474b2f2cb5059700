"""Applies a force model to recordings."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from ambulo.core.study import Entry, ReadOptions
from ambulo.force.estimator import Estimator, Piece, usable
from ambulo.force.marks import in_words
from ambulo.io.read import read_blocks
from ambulo.io.studies import StudyLike, read_study
from ambulo.models.model import Model, ModelLike
from ambulo.run.runner import Compute, Result
from ambulo.workflow.outcome import Outcome
from ambulo.workflow.per_recording import predict_recordings


def force_table(subject: str, recording: str, time_s: np.ndarray, force_bw: np.ndarray) -> pl.DataFrame:
    columns = {"time_s": time_s, "vgrf_l_bw": force_bw[:, 0], "vgrf_r_bw": force_bw[:, 1]}
    return pl.DataFrame(columns, nan_to_null=True).select(
        pl.lit(subject).alias("subject"), pl.lit(recording).alias("recording"), pl.all()
    )


def _pieces(estimator: Estimator, entry: Entry) -> Iterator[Piece]:
    for block in read_blocks(entry):
        yield from estimator.push(block)
    yield from estimator.finish()


def _predict_one(model: Model, entry: Entry) -> Result:
    estimator = Estimator(model, entry)
    cores = [[values[piece.core] for values in piece[:3]] for piece in _pieces(estimator, entry)]
    return dict(zip(("time_s", "force_bw", "marks"), map(np.concatenate, zip(*cores)))) | {"notes": estimator.notes}


def predict(
    path: StudyLike,
    out: Path | str | None = None,
    *,
    model: ModelLike,
    options: ReadOptions | None = None,
    compute: Compute | None = None,
) -> Outcome:
    """Both feet's vertical force at 100 Hz, in body weights. `marked` says where it cannot be trusted, and why."""
    study, model = read_study(path, options), usable(model)
    notes = list[str]()

    def table(entry: Entry, result: Result) -> pl.DataFrame:
        if result.get("notes"):
            notes.append(f"{entry.name}: {result['notes']}")
        marked = in_words(result["marks"])
        return force_table(entry.subject, entry.name, result["time_s"], result["force_bw"]).with_columns(marked)

    def headline(rows: pl.DataFrame) -> str:
        return f"{rows.height} samples by {model.name}; {rows['marked'].count() / rows.height:.0%} are marked as unsure"

    outcome = predict_recordings(study, out, compute, _predict_one, model, table, headline)
    return replace(outcome, headline=[*outcome.headline, *notes])
