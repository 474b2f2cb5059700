"""What is known of each person's visits, sorted by person so that a page is never handed anyone else's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ambulo.core.study import Study
from ambulo.core.tables import Row
from ambulo.workflow.job import Measured, NoValue
from ambulo.workflow.pairing import Candidate
from ambulo.workflow.per_recording import Failed
from ambulo.workflow.person.days import Hours, dated, hours_of
from ambulo.workflow.person.declared import ForPerson, Plain
from ambulo.workflow.scanning import Scan
from ambulo.workflow.summaries import Part, by_occasion
from ambulo.workflow.visit_order import visit_order

MAX_NAME_LETTERS = 20


def shortened(name: str) -> str:
    """A visit's or condition's name. A long one keeps both its ends, where names most often differ."""
    half = MAX_NAME_LETTERS // 2
    return name if len(name) <= MAX_NAME_LETTERS else f"{name[:half]}…{name[1 - half :]}"


class Found(NamedTuple):
    """What one job found at one visit, in one condition."""

    row: Row
    """Of the summary. Empty where no recording has a value."""
    recordings: Sequence[Candidate]
    reason: str
    """Why some or all of the recordings have no value."""
    hours: Mapping[int, Hours]
    """Of the long recordings, by their places among the study's entries."""

    def value(self, name: str) -> float | None:
        """That of a measure, if it has one."""
        value = self.row.get(name)
        return float(value) if isinstance(value, int | float) else None

    def why_empty(self, plain: Plain) -> str:
        """For a measure with no value."""
        return plain.why_empty(self.row) if self.row else self.reason or "no recording could be used"


@dataclass(frozen=True, eq=False)
class Visit:
    """One person at one visit, in one condition."""

    name: str
    condition: str
    recorded_s: float | None
    """None where no file could be read."""
    start_s: float | None
    """Since 1970, where the files have dates."""
    found: Mapping[str, Found]
    """By job."""

    @property
    def long(self) -> set[int]:
        """The recordings that any job has hours for."""
        return {number for own in self.found.values() for number in own.hours}

    @property
    def by_the_clock(self) -> bool:
        """Whether any long recording has dates."""
        return any(hours.dated for own in self.found.values() for hours in own.hours.values())

    @property
    def visit_words(self) -> str:
        """Such as "visit 2"."""
        name = shortened(self.name) or "with no name"
        return name if name.casefold().startswith("visit") else f"visit {name}"

    @property
    def condition_words(self) -> str:
        """Such as "on medication"."""
        lower = self.condition.lower()
        return f"{lower} medication" if lower in ("on", "off") else shortened(self.condition)

    @property
    def words(self) -> str:
        """Such as "visit 2, on medication"."""
        return ", ".join(filter(None, (self.name and self.visit_words, self.condition_words))) or "all recordings"


class Source(NamedTuple):
    """One job, and what it gave for the whole study."""

    declared: ForPerson
    result: Part | NoValue | None
    """Its part of the outputs; why the options leave it no work; or None if it could use no recording."""


def visits_by_person(
    study: Study, scans: Sequence[Scan | Failed], sources: Mapping[str, Source]
) -> dict[str, list[Visit]]:
    """Each person's visits, in their order."""
    rows = {job: own.summary.occasions.to_dicts() for job, (_, own) in sources.items() if isinstance(own, Part)}
    people = dict[str, list[Visit]]()
    for place, (occasion, numbers) in enumerate(by_occasion(study).items()):
        read = [scan for number in numbers if isinstance(scan := scans[number], Scan)]
        found = {
            job: _found(study, scans, numbers, job, source, rows[job][place] if job in rows else {})
            for job, source in sources.items()
        }
        recorded_s = sum(scan.quality["duration_s"] for scan in read) if read else None
        start_s = min((scan.span.start_s for scan in read if scan.span and dated(scan.span)), default=None)
        visit = Visit(occasion.visit, occasion.condition, recorded_s, start_s, found)
        people.setdefault(occasion.subject, []).append(visit)
    return {subject: _in_order(visits) for subject, visits in people.items()}


def _found(
    study: Study, scans: Sequence[Scan | Failed], numbers: Sequence[int], job: str, source: Source, row: Row
) -> Found:
    """The reasons are each recording's own: those of a job that failed as a whole may be anyone's."""
    declared, result = source
    if isinstance(result, NoValue):
        return Found({}, [], result.reason, {})
    reasons, recordings, hours = set[str](), list[Candidate](), dict[int, Hours]()
    for number in numbers:
        scan, own = scans[number], result.findings.recordings[number] if result else None
        if isinstance(scan, Failed):
            reasons.add("a file could not be read")
        elif isinstance(scan.results[job], NoValue):
            reasons.add(scan.results[job].reason.partition(". ")[0].rstrip("."))  # The remedy is for the study's staff.
        elif isinstance(own, Measured) and own.apart:
            reasons.add(own.apart)
        elif isinstance(own, Measured):
            recordings.append(Candidate.of(number, study.entries[number], own))
            if declared.hours in own.tables and scan.span:
                hours[number] = hours_of(own.tables[declared.hours], number, scan.span)
    return Found(row if recordings else {}, recordings, "; ".join(sorted(reasons)), hours)


def _in_order(visits: Sequence[Visit]) -> list[Visit]:
    """By date where all have one, and otherwise by name."""
    all_dated = all(own.start_s for own in visits)

    def key(visit: Visit) -> tuple[object, ...]:
        start_s = min(own.start_s or 0 for own in visits if own.name == visit.name) if all_dated else 0
        return start_s, visit_order(visit.name), visit.name

    return sorted(visits, key=key)
