"""What `screen evaluate` finds. The page and `metrics.json` both come from these records."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ambulo import stats
from ambulo.core.person import Person
from ambulo.core.study import Study
from ambulo.io.output import JsonObject, jsonable
from ambulo.models.model import Setting
from ambulo.screen import audit
from ambulo.screen.demographics import Demographics
from ambulo.screen.inputs import InputTable
from ambulo.screen.measures import METRICS, PairedTests, paired_tests
from ambulo.screen.tested import Summary, Tested
from ambulo.workflow.splits import Split


class Entrant(NamedTuple):
    """A method or a model that was tested. `readout` says in words what its `by_task` holds."""

    settings: Mapping[str, Setting]
    readout: str
    tested: Tested


class MethodResult:
    """All that is reported of one `entrant`.

    Parameters
    ----------
    pool : bool
        As for `Tested.summary`.
    known : sequence of str
        The confounds that the study gives.
    rival : Summary or None
        Of all those confounds together, if they ran on the same folds.
    """

    def __init__(self, study: Study, entrant: Entrant, pool: bool, known: Sequence[str], rival: Summary | None) -> None:
        self.settings, self.readout, self.tested = entrant
        self.summary, self.audit = self.tested.summary(pool), self.tested.audited(study)
        self.calibration = stats.calibration(self.tested.has_pd, self.tested.p_pd)
        self.gain = paired_tests(self.summary.folds, rival.folds, "balanced_accuracy") if rival else None
        self.adds_to_confounds, self.verdict = audit.verdict(known, self.audit["among_alike"], self.gain)

    def as_json(self) -> JsonObject:
        """As `metrics.json` has it."""
        tested, by_task = self.tested, self.tested.by_task()
        about = {"settings": self.settings, "readout": self.readout}
        inputs = {"source": tested.table.kind, "channels": tested.table.channels}
        details = {
            "calibration": self.calibration,
            "threshold_sweep": tested.threshold_sweep,
            "by_occasion": tested.by_occasion(),
            **({"by_task": by_task} if by_task else {}),
        }
        verdict = {
            "gain_over_confounds": self.gain,
            "adds_to_confounds": self.adds_to_confounds,
            "verdict": self.verdict,
        }
        return jsonable({**about, **inputs, **self.summary.as_json(), **self.audit, **details, **verdict})


class Comparison(PairedTests):
    """The first `method` less an `other`, in one `metric`."""

    method: str
    other: str
    metric: str


class Reduction(NamedTuple):
    """The first method, retrained `how` ("without" or "alone") a task or site. `auroc` tests the change."""

    what: str
    how: str
    balanced_accuracy: float
    auroc: PairedTests


class Results:
    """The methods beside each other, beside the confounds, and the people whom they were tested on.

    Parameters
    ----------
    table : InputTable
        The study's own people, without further training data.
    splits : sequence of Split
        For the confounds. With none, these are not scored alone.
    protocol : str
        "subject", "centre" or "new cohort". Only the first has both groups in every fold; the others are pooled.
    """

    def __init__(
        self,
        study: Study,
        table: InputTable,
        splits: Sequence[Split[Person]],
        entrants: Mapping[str, Entrant],
        protocol: str,
    ) -> None:
        subjects, pool = [person.subject for person in table.groups], protocol != "subject"
        self.protocol, self.people, known = protocol, len(subjects), audit.People.of(study, subjects).known
        self.confounds = {
            name: Tested(table, splits, results).summary(protocol == "centre")
            for name, results in (audit.confounds_alone(study, table, splits) if splits else {}).items()
        }
        rival = self.confounds[audit.in_words(known)] if self.confounds and not pool else None
        self.methods = {name: MethodResult(study, entrant, pool, known, rival) for name, entrant in entrants.items()}
        self.first, *others = self.methods
        folds = {name: method.summary.folds for name, method in self.methods.items()}
        self.comparisons = [
            Comparison(method=self.first, other=other, metric=m, **paired_tests(folds[self.first], folds[other], m))
            for m in METRICS
            for other in others
        ]
        self.demographics = [Demographics.of(study, subjects, group) for group in ("pd", "control")]
        self.task_coverage = {task: len(set(table.subjects[done])) for task, done in zip(table.tasks, table.done.T)}
        self.reductions: list[Reduction] | None = None

    def as_json(self) -> JsonObject:
        """The part of `metrics.json` that is particular to screening."""
        found = {
            "people": self.people,
            "methods": {name: method.as_json() for name, method in self.methods.items()},
            "confounds": {name: summary.as_json() for name, summary in self.confounds.items()},
            "comparisons": self.comparisons,
            "cohort": [group.as_json() for group in self.demographics],
            "task_coverage": self.task_coverage,
        }
        if self.reductions is not None:
            found["reductions"] = [reduction._asdict() for reduction in self.reductions]
        return jsonable(found)
