"""The screening part of `analyze`: each person's research score, and the tasks behind it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ambulo.core.errors import UnusableError
from ambulo.core.recording import Recording, concatenate
from ambulo.core.study import Entry, Study
from ambulo.models.model import Model
from ambulo.models.roster import Roster
from ambulo.report import charts
from ambulo.report.page import Block, Caution, Section, Text, shown, table
from ambulo.run.runner import Result
from ambulo.screen.data import assemble, extracted, task_of
from ambulo.screen.methods import readout_of
from ambulo.screen.prediction import scores_of, source_of
from ambulo.screen.sources import MAX_TASK_S
from ambulo.workflow.job import Findings, Row, by_occasion, training_caution

MAX_CHARTED = 60


@dataclass(frozen=True)
class ScreenJob:
    model: Model
    name = "screen"

    def __post_init__(self) -> None:
        source_of(self.model)  # A bad model is no fault of each recording.

    def collector(self, entry: Entry) -> "ScreenCollector":
        return ScreenCollector(self.model, entry, task_of(entry) in map(str.casefold, self.model.parameters["tasks"]))

    def conclude(self, study: Study, results: Sequence[Result], roster: Roster, compare: str | None) -> Findings:
        model, tasks = self.model, self.model.parameters["tasks"]
        cohort, reasons = assemble(study, results, source_of(model), tasks)
        if not cohort.occasions:
            raise UnusableError(next(iter(reasons.values())))
        scores, threshold = scores_of(model, cohort), model.parameters["threshold"]
        readout = readout_of(model.method)
        per_occasion, printed = {}, []
        for occasion in by_occasion(study, results):
            row: Row = {
                "screen_model": model.name,
                "screen_score": None,
                "screen_tasks_used": None,
                "screen_main_tasks": None,
            }
            if occasion not in reasons:
                number = cohort.occasions.index(occasion)
                row |= {"screen_score": scores.p_pd[number], "screen_tasks_used": int(cohort.done[number].sum())}
                if scores.by_task is not None:
                    values = np.nan_to_num(scores.by_task[number])
                    main = [n for n in np.argsort(-abs(values))[:3] if values[n]]
                    row["screen_main_tasks"] = ", ".join(f"{tasks[n] or 'task'} {values[n]:+.2f}" for n in main)
            per_occasion[occasion] = row | {"screen_note": reasons.get(occasion)}
            side = row["screen_score"] is not None and ("PD" if row["screen_score"] >= threshold else "control")
            identity = dict(zip(("subject", "visit", "condition"), occasion))
            printed.append(identity | per_occasion[occasion] | {"side": (side and f"the {side} group") or None})
        columns: dict[str, Any] = {
            **{"subject": "Person", "visit": "Visit", "condition": "Condition", "screen_score": ("Score", ".2f")},
            "side": "Moves more like",
            "screen_tasks_used": f"Tasks used, of {len(tasks)}",
            "screen_main_tasks": f"Main tasks ({readout})",
            "screen_note": "Note",
        }
        blocks: list[Block | None] = [
            Caution("This is a research score, not a diagnosis. Other causes of tremor or slowness raise it too."),
            training_caution(study, roster, model.training),
            Text(self._explanation()),
            table("Per person, visit and condition", printed, columns),
        ]
        if scores.by_task is not None and len(cohort.occasions) <= MAX_CHARTED:
            names = [" ".join(filter(None, occasion)) for occasion in cohort.occasions]
            trace = charts.heatmap(names, tasks, scores.by_task.T, 1) | {
                "colorscale": "RdBu",
                "reversescale": False,
                "zmid": 0,
            }
            blocks.append(charts.chart(f"The tasks behind each score: {readout}", [trace], "", "", wide=True))
        headline = f"screen: {len(cohort.occasions)} of {len(per_occasion)} scored by {model.name}"
        return Findings([{}] * len(results), per_occasion, [Section("Screening score", blocks)], headline)

    def _explanation(self) -> str:
        model, parameters = self.model, self.model.parameters
        held_out = next(iter(model.scores.values()), None)
        text = (
            f"The score says, from 0 to 1, how much the movement resembles that of the PD group of model {model.name}. "
        )
        if model.method == "spectral":
            text += (
                f"It is calibrated for a cohort in which {parameters['share_pd']:.0%} have PD, so it is not the chance "
                "of disease in a clinic or in the population. "
            )
        else:
            text += f"Method {model.method} is not calibrated. "
        text += f"The line between the groups is at {parameters['threshold']:.2f}."
        return text + (
            f" Held-out balanced accuracy in its cohort was {shown(held_out['balanced_accuracy'], '.2f')}."
            if held_out
            else ""
        )


class ScreenCollector:
    def __init__(self, model: Model, entry: Entry, wanted: bool) -> None:
        self._model, self._entry, self._wanted, self._blocks = model, entry, wanted, list[Recording]()

    def add(self, block: Recording) -> None:
        # Enough is kept to tell that a recording is too long for a task, and no more.
        if self._wanted and sum(map(len, self._blocks)) <= MAX_TASK_S * block.rate_hz:
            self._blocks.append(block)

    def result(self) -> Result:
        return extracted(source_of(self._model), self._entry, concatenate(self._blocks)) if self._wanted else {}
