"""Force as a job of `analyze`: steps, their summaries and mean curves."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from ambulo.core.study import Entry, Study
from ambulo.core.tables import Row
from ambulo.force import analysis_report, endpoints
from ambulo.force.collector import ForceCollector, Steps
from ambulo.force.estimator import Estimator, usable
from ambulo.models.model import Model
from ambulo.models.roster import Roster
from ambulo.workflow.job import Findings, Measured, NoValue, reason_among, training_caution, with_value


@dataclass(frozen=True)
class ForceJob:
    """A `Job`. A bad model raises InputError at once, since it is no fault of each recording."""

    model: Model
    collects = Steps

    def __post_init__(self) -> None:
        usable(self.model)

    def collector(self, entry: Entry) -> ForceCollector:
        """A new one, for this person's body."""
        return ForceCollector(Estimator(self.model, entry), self.model.channels)

    def conclude(self, study: Study, results: Sequence[Steps | NoValue], roster: Roster) -> Findings:
        """Every measure is pooled from the table of steps."""

        def describe(numbers: Sequence[int]) -> Row:
            group = [results[number] for number in numbers]
            notes = dict.fromkeys([reason_among(group), *(own.notes for own in group if isinstance(own, Steps))])
            return {"force_model": self.model.name, "force_note": "; ".join(filter(None, notes)) or None}

        marks = [steps.table["marked"] for steps in with_value(results)]
        count, marked = sum(map(len, marks)), sum(own.count() for own in marks)
        caution = training_caution(study, roster, self.model)
        return Findings(
            title="Force",
            headline=f"force: {count} steps, {marked} of them marked, by {self.model.name}",
            recordings=[Measured({"steps": own.table}) if isinstance(own, Steps) else own for own in results],
            columns=endpoints.COLUMNS,
            sections=partial(analysis_report.sections, self.model, study, results, caution),
            describe=describe,
            compared=endpoints.COMPARED,
            schemas=[endpoints.STEPS],
        )
