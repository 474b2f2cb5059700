"""Force in `analyze` when no model is given. Nothing heavy is imported until a recording has the sensors for it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from ambulo.activity.record import Activity
from ambulo.core.errors import InputError, UnusableError
from ambulo.core.recording import Recording
from ambulo.core.study import Entry, Study
from ambulo.force import shipped
from ambulo.force.found_steps import Steps
from ambulo.models.roster import Roster
from ambulo.workflow.job import Collector, Findings, NoValue

WHOLE_S, EVERY_S, SAMPLE_S = 2 * 3600, 3600, 300
SAMPLED = f"after the first {WHOLE_S // 3600} h, force is measured in the first {SAMPLE_S // 60} min of each hour"


@dataclass(frozen=True)
class ShippedJob:
    """A `Job` that is `unasked`: each recording gets the shipped model for its sensors."""

    collects = Steps
    unasked = True

    def collector(self, entry: Entry) -> "_Collector":
        """A new one, which chooses its model by the first block that has the sensors for any."""
        return _Collector(entry)

    def conclude(self, study: Study, results: Sequence[Steps | NoValue], roster: Roster) -> Findings:
        """As for a given model."""
        from ambulo.force.analysis_job import findings
        from ambulo.force.shipped_estimator import shipped_model

        names = dict.fromkeys(own.model for own in results if isinstance(own, Steps))
        return findings([shipped_model(name) for name in names], study, results, roster, given=False)


@contextmanager
def _costing_only_force() -> Iterator[None]:
    """Nobody asked for force, so no signal that it cannot cope with may stop the other jobs."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise UnusableError(f"its force could not be estimated ({type(error).__name__}: {error})") from error


class _Collector:
    def __init__(self, entry: Entry) -> None:
        self._entry, self._start_s, self._sampled = entry, np.inf, False
        self._steps: Collector[Steps] | None = None

    def add(self, block: Recording) -> None:
        if not len(block):
            return
        self._start_s = min(self._start_s, block.time_s[0])
        if block.time_s[-1] - self._start_s >= WHOLE_S + SAMPLE_S:
            since_s, self._sampled = block.time_s - self._start_s, True
            block = block.take((since_s < WHOLE_S) | (since_s % EVERY_S < SAMPLE_S))
        with _costing_only_force():
            if not self._steps and (choice := shipped.choose(block)):
                from ambulo.force.collector import ForceCollector
                from ambulo.force.shipped_estimator import ShippedEstimator

                self._steps = ForceCollector(ShippedEstimator(choice, self._entry), choice.channels)
            if self._steps:
                self._steps.add(block)

    def result(self, activity: Activity) -> Steps | NoValue:
        if not self._steps:
            return NoValue(shipped.NO_SENSORS)
        with _costing_only_force():
            steps = self._steps.result(activity)
        if self._sampled and isinstance(steps, Steps):
            return steps._replace(notes="; ".join(filter(None, [SAMPLED, steps.notes])))
        return steps
