"""What a job contributes to `analyze`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

import polars as pl

from ambulo.core.recording import Recording
from ambulo.core.study import Entry, Occasion, Study, natural_order
from ambulo.models.roster import Roster, TrainingRecord
from ambulo.report.page import Caution, Section
from ambulo.run.runner import Result

T = TypeVar("T")
Row = dict[str, Any]
OCCASION = {"subject": "Person", "visit": "Visit", "condition": "Condition"}


@dataclass
class Findings:
    per_recording: Sequence[Row]
    """In the order of the study's entries."""
    per_occasion: Mapping[Occasion, Row]
    sections: Sequence[Section]
    headline: str
    tables: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    comparisons: Sequence[Row] = ()
    texts: Mapping[str, str] = field(default_factory=dict)
    """Further files, by their path in the output folder."""


class Collector(Protocol):
    """Takes one recording block by block. An InputError from either method costs only its own job's values."""

    def add(self, block: Recording) -> None: ...
    def result(self) -> Result: ...


class Job(Protocol):
    @property
    def name(self) -> str: ...
    def collector(self, entry: Entry) -> Collector: ...
    def conclude(self, study: Study, results: Sequence[Result], roster: Roster, compare: str | None) -> Findings:
        """A recording that got no value has the result `{"reason": why}`."""


def by_occasion(study: Study, results: Sequence[T]) -> dict[Occasion, list[T]]:
    grouped: dict[Occasion, list[T]] = {}
    for entry, result in zip(study.entries, results):
        grouped.setdefault(entry.occasion, []).append(result)
    return {key: grouped[key] for key in sorted(grouped, key=lambda key: [(natural_order(part), part) for part in key])}


def measured(results: Sequence[Result]) -> list[Result]:
    return [result for result in results if "reason" not in result]


def reason_among(results: Sequence[Result]) -> str | None:
    """Why some or all of these recordings got no value."""
    reasons = [result["reason"] for result in results if "reason" in result]
    if reasons and len(results) > 1:
        return f"{len(reasons)} of {len(results)} recordings left out: {'; '.join(sorted(set(reasons)))}"
    return reasons[0] if reasons else None


def training_caution(study: Study, roster: Roster, training: TrainingRecord) -> Caution | None:
    if training.get("simulated") and not study.simulated:
        return Caution("The model trained on simulated data, so what it gives for real people means nothing.")
    certain, same_id = roster.seen_in(training)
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
