"""Screening as a job of `analyze`: each person's research score, and the tasks and measures behind it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from ambulo.activity.record import Activity
from ambulo.core.errors import UnusableError
from ambulo.core.recording import Recording, concatenate
from ambulo.core.study import Entry, Occasion, Study
from ambulo.core.tables import OCCASION, Column, Row, headings
from ambulo.models.model import Model
from ambulo.models.roster import Roster
from ambulo.report import charts
from ambulo.report.page import Block, Caution, Columns, Section, table
from ambulo.screen.data import Extracted, assemble, extracted, task_of
from ambulo.screen.inputs import InputTable
from ambulo.screen.methods import Scores, readout_of
from ambulo.screen.parameters import Parameters
from ambulo.screen.prediction import scores_of, source_of
from ambulo.screen.prediction_report import DRIVER_COLUMNS, NOT_A_DIAGNOSIS, driver_cells, drivers_block, explanation
from ambulo.screen.sources import MAX_TASK_S
from ambulo.workflow.job import Findings, Measured, NoValue, Summary, training_caution

MAX_CHARTED = 60
_SCORE = Column("screen_score", float, "", "From 0 to 1, how much they move like the model's PD group.", "Score", ".2f")
COLUMNS = (
    Column("screen_model", str, "", "The model that gave the research score, which is not a diagnosis."),
    _SCORE,
    Column("screen_tasks_used", int, "", "How many of the model's tasks the score rests on."),
    Column("screen_main_tasks", str, "", "The three tasks that weigh most in the score, where the method can tell."),
    *DRIVER_COLUMNS,
    Column("screen_note", str, "", "Why there is no score."),
)


@dataclass(frozen=True)
class ScreenJob:
    """A `Job`. A bad model raises InputError at once, since it is no fault of each recording."""

    model: Model
    collects = Extracted

    def __post_init__(self) -> None:
        source_of(self.model)

    def collector(self, entry: Entry) -> "_Collector":
        """A new one. It keeps nothing of a task that the model does not use."""
        return _Collector(self.model, entry, task_of(entry) in map(str.casefold, Parameters.of(self.model).tasks))

    def conclude(self, study: Study, results: Sequence[Extracted | NoValue | None], roster: Roster) -> Findings:
        """The model scores an occasion's tasks together, so nothing is pooled and no recording has a score."""
        model, usable = self.model, [None if isinstance(result, NoValue) else result for result in results]
        inputs, reasons = assemble(study, usable, source_of(model), Parameters.of(model).tasks)
        if not inputs.occasions:
            raise UnusableError(next(iter(reasons.values())))
        scores, tasks_used = scores_of(model, inputs), inputs.done.sum(axis=1)
        rows: dict[Occasion, Row] = {occasion: {"screen_note": reason} for occasion, reason in reasons.items()}
        for number, occasion in enumerate(inputs.occasions):
            rows[occasion] = {
                "screen_score": float(scores.p_pd[number]),
                "screen_tasks_used": int(tasks_used[number]),
                "screen_main_tasks": None if scores.by_task is None else _main_tasks(inputs, scores.by_task[number]),
                **driver_cells(scores, number),
            }
        return Findings(
            title="Screening",
            headline=f"screen: {len(inputs.occasions)} of {len(rows)} scored by {model.name}",
            recordings=[result if isinstance(result, NoValue) else Measured({}) for result in results],
            columns=COLUMNS,
            sections=partial(self._sections, inputs, scores, training_caution(study, roster, model)),
            describe=lambda numbers: {"screen_model": model.name, **rows[study.entries[numbers[0]].occasion]},
            by_recording=False,
        )

    def _sections(self, inputs: InputTable, scores: Scores, caution: Caution | None, summary: Summary) -> list[Section]:
        readout = readout_of(self.model.method)
        like_pd = pl.col(_SCORE.name) >= Parameters.of(self.model).threshold
        side = pl.when(like_pd).then(pl.lit("the PD group")).when(~like_pd).then(pl.lit("the control group"))
        columns: Columns = {
            **headings([*OCCASION, _SCORE]),
            "side": "Moves more like",
            "screen_tasks_used": f"Tasks used, of {len(inputs.tasks)}",
            "screen_main_tasks": f"Main tasks ({readout})",
            "screen_note": "Note",
        }
        blocks: list[Block | None] = [
            NOT_A_DIAGNOSIS,
            caution,
            explanation(self.model),
            table("Per person, visit and condition", summary.occasions.with_columns(side=side), columns),
            drivers_block(summary.occasions, scores),
        ]
        if scores.by_task is not None and len(inputs.occasions) <= MAX_CHARTED:
            names = [" ".join(filter(None, occasion)) for occasion in inputs.occasions]
            colours = {"colorscale": "RdBu", "reversescale": False, "zmid": 0}
            trace = charts.heatmap(names, inputs.tasks, scores.by_task.T, 1) | colours
            blocks.append(charts.chart(f"The tasks behind each score: {readout}", [trace], "", "", wide=True))
        return [Section("Screening score", blocks)]


def _main_tasks(inputs: InputTable, by_task: np.ndarray) -> str:
    weights = np.nan_to_num(by_task)
    main = [number for number in np.argsort(-abs(weights))[:3] if weights[number]]
    return ", ".join(f"{inputs.tasks[number] or 'task'} {weights[number]:+.2f}" for number in main)


class _Collector:
    def __init__(self, model: Model, entry: Entry, wanted: bool) -> None:
        self._model, self._entry, self._wanted, self._blocks = model, entry, wanted, list[Recording]()

    def add(self, block: Recording) -> None:
        # Enough is kept to tell that a recording is too long for a task, and no more.
        if self._wanted and sum(map(len, self._blocks)) <= MAX_TASK_S * block.rate_hz:
            self._blocks.append(block)

    def result(self, activity: Activity) -> Extracted | None:
        return extracted(source_of(self._model), self._entry, concatenate(self._blocks)) if self._wanted else None
