"""The page of one person, in plain words. It is made from that person's visits, and sees nothing else."""

from collections.abc import Mapping, Sequence
from string import ascii_lowercase
from typing import NamedTuple

import polars as pl

import ambulo
from ambulo.display.overview import duration
from ambulo.report.page import NOT_MEASURED, SIMULATED, Drawing, template
from ambulo.workflow.person import charts
from ambulo.workflow.person.changes import Change, Contrast, Judge, Verdict
from ambulo.workflow.person.days import of_full_days
from ambulo.workflow.person.declared import ForPerson, Plain
from ambulo.workflow.person.visits import Visit, shortened

MAX_ROWS = 20
"""Visits and conditions that are shown, so that two sheets hold the page."""
MAX_LISTED = 3
"""Changes that are told in a sentence."""
MAX_NOTES, MAX_NOTE_LETTERS = 16, 180
FURTHER_NOTE = "There is a further note: the study's staff have it"
ROOMY_LINES, LINES_OF_HOURS = 24, 10
"""A page with more rows, measures and comparisons than this is printed smaller. The charts over the day count too."""
CHECKED = "Checked by a rater, in whole or in part"


class _Shown(NamedTuple):
    """A measure that this person has a value of."""

    job: str
    plain: Plain


class _Cell(NamedTuple):
    text: str
    notes: str = ""
    """Their letters."""


class _ChangeCell(NamedTuple):
    values: str
    verdict: _Cell
    noise: str
    stands_out: bool


class _Card(NamedTuple):
    plain: Plain
    drawing: Drawing | None
    value: str


class _Notes:
    """Footnotes. Each is told once, under one letter."""

    def __init__(self) -> None:
        self.letters: dict[str, str] = {}

    def of(self, *texts: str) -> str:
        letters = []
        for text in map(_sentence, filter(None, texts)):
            has_room = text in self.letters or len(self.letters) < MAX_NOTES or text == _sentence(CHECKED)
            told = text if has_room else _sentence(FURTHER_NOTE)
            letters.append(self.letters.setdefault(told, ascii_lowercase[len(self.letters)]))
        return ",".join(dict.fromkeys(letters))


def _sentence(text: str) -> str:
    text = text if len(text) <= MAX_NOTE_LETTERS else text[:MAX_NOTE_LETTERS].rpartition(" ")[0] + " …"
    return f"{_capital(text)}{'.' * (not text.endswith(('.', '…')))}"


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def _with_unit(plain: Plain, value: float) -> str:
    return f"{plain.shown(value)}{' ' * (plain.unit != '%')}{plain.unit}"


def page(
    subject: str,
    visits: Sequence[Visit],
    contrasts: Sequence[Contrast],
    jobs: Mapping[str, ForPerson],
    judges: Mapping[str, Judge],
    simulated: bool,
) -> str:
    """The text of the page."""
    rows = list(visits) if len(visits) <= MAX_ROWS else [*visits[:2], *visits[2 - MAX_ROWS :]]
    shown, absent, notes = list[_Shown](), dict[str, list[str]](), _Notes()
    for job, declared in jobs.items():
        for plain in declared.measures:
            if plain.long_only and not any(visit.long for visit in visits):
                continue
            if any(visit.found[job].value(plain.measure.name) is not None for visit in visits):
                shown.append(_Shown(job, plain))
            else:
                reasons = "; ".join(dict.fromkeys(visit.found[job].why_empty(plain) for visit in visits))
                absent.setdefault(_sentence(reasons), []).append(plain.label.lower())
    changes = {own: [judges[own.job].change(contrast, own.plain) for contrast in contrasts] for own in shown}
    long, numbers = charts.last_long(visits), charts.numbered(rows)
    return template("person.html").render(
        subject=subject,
        banner=SIMULATED if simulated else "",
        in_short=_in_short(contrasts, changes),
        checked=any(own.checked(visit.found[job].row) for job, own in jobs.items() for visit in rows),
        cards=[_card(rows, *own) for own in shown],
        absent={_capital(", ".join(labels)): why for why, labels in absent.items()},
        contrasts=[_heading(contrast) for contrast in contrasts],
        changes={own.plain: [_change_cell(own.plain, change, notes) for change in row] for own, row in changes.items()},
        times=["Recorded", *(own.usable_label for own in jobs.values() if own.usable), *["Full days"] * bool(long)],
        rows=[(_row_name(own, numbers), _visit_cells(own, jobs, shown, bool(long), notes)) for own in rows],
        across="" if len({own.name for own in rows}) == 1 else "numbers" if numbers else "names",
        crowded=len(rows) + len(shown) + len(contrasts) + LINES_OF_HOURS * bool(long) > ROOMY_LINES,
        not_shown=len(visits) - len(rows),
        long=long,
        hourly=[drawing for job, declared in jobs.items() for drawing in charts.by_hour(long, job, declared)],
        notes=notes.letters,
        version=ambulo.__version__,
    )


def _row_name(visit: Visit, numbers: Mapping[str, str]) -> str:
    name = ", ".join(shortened(own) for own in (visit.name, visit.condition) if own) or "All"
    return f"({numbers[visit.name]}) {name}" if numbers else name


def _card(visits: Sequence[Visit], job: str, plain: Plain) -> _Card:
    if len(visits) > 1:
        return _Card(plain, charts.over_visits(visits, job, plain), "")
    return _Card(plain, None, _with_unit(plain, visits[0].found[job].value(plain.measure.name) or 0))


def _sides(contrast: Contrast) -> tuple[str, str, str]:
    """What the two sides have in common, and what each is."""
    factor, first, second = contrast
    if factor == "visit":
        return first.condition_words, first.visit_words, second.visit_words
    if first.name != second.name:
        return "", first.words, second.words
    return first.name and first.visit_words, first.condition_words or "not named", second.condition_words


def _heading(contrast: Contrast) -> tuple[str, str]:
    shared, first, second = _sides(contrast)
    return _capital(f"{first} → {second}"), shared


def _in_short(contrasts: Sequence[Contrast], changes: Mapping[_Shown, Sequence[Change]]) -> list[str]:
    """It says higher or lower, never better or worse: that, and the cause, are for the clinician."""
    if not changes:
        return ["Nothing could be measured."]
    if not contrasts:
        return ["There are no two visits or conditions with values, so no change can be told."]
    larger = []
    for (_, plain), row in changes.items():
        for contrast, change in zip(contrasts, row):
            if change.verdict is Verdict.LARGER and change.values:
                (shared, first, second), (before, after) = _sides(contrast), change.values
                larger.append(
                    f"{plain.label}{f' ({shared})' * bool(shared)} was {'higher' if after > before else 'lower'} by "
                    f"more than its noise: from {_with_unit(plain, before)} ({first}) to "
                    f"{_with_unit(plain, after)} ({second})."
                )
    verdicts = [change.verdict for row in changes.values() for change in row]
    counts = ", ".join(f"{verdicts.count(verdict)} {verdict.value}" for verdict in Verdict if verdict in verdicts)
    if not larger:
        told = Verdict.WITHIN in verdicts
        larger = ["No change was shown to be larger than noise." if told else "No change could be judged."]
    more = " The table below has them all." * (len(larger) > MAX_LISTED)
    return [*larger[:MAX_LISTED], f"Of all the comparisons: {counts}.{more}"]


def _change_cell(plain: Plain, change: Change, notes: _Notes) -> _ChangeCell:
    values = " → ".join(map(plain.shown, change.values or ()))
    noise = " to ".join(map(plain.shown, change.noise or ()))
    verdict = _Cell(change.verdict.value, notes.of(change.note))
    return _ChangeCell(values, verdict, noise, change.verdict is Verdict.LARGER)


def _time(seconds: float | None) -> str:
    return NOT_MEASURED if seconds is None else duration(seconds / 60)


def _visit_cells(
    visit: Visit, jobs: Mapping[str, ForPerson], shown: Sequence[_Shown], with_days: bool, notes: _Notes
) -> list[_Cell]:
    cells = []
    for job, plain in shown:
        found, declared = visit.found[job], jobs[job]
        if (value := found.value(plain.measure.name)) is None:
            cells.append(_Cell(NOT_MEASURED, notes.of(f"Not measured: {found.why_empty(plain)}")))
        else:
            partly = found.reason and f"Some recordings were left out: {found.reason}"
            remarks = [CHECKED * declared.checked(found.row), *declared.remarks(found.row), partly]
            cells.append(_Cell(plain.shown(value), notes.of(*remarks)))
    cells.append(_Cell(_time(visit.recorded_s)))
    full_days = []
    for job, declared in jobs.items():
        if declared.usable:
            cells.append(_Cell(_time(visit.found[job].value(declared.usable.name))))
            if hours := visit.found[job].hours:
                full_days.append(len(of_full_days(hours.values(), pl.len(), declared.usable.name)))
    return [*cells, *[_Cell(str(max(full_days, default=0)))] * with_days]
