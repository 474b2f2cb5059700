"""What the researcher is told of each person's score, by `screen predict` and by `analyze` alike."""

from collections.abc import Sequence

import polars as pl

from ambulo.core.study import Occasion
from ambulo.core.tables import OCCASION, Column, Row, Schema, headings
from ambulo.models.model import Model
from ambulo.report import charts
from ambulo.report.page import Caution, Columns, Figure, Section, Table, Text, left_out, render, shown, table
from ambulo.screen.methods import Scores
from ambulo.screen.parameters import Parameters
from ambulo.workflow.loading import Ledger

PAGE_FILE = "screening.html"
NOT_A_DIAGNOSIS = Caution("This is a research score, not a diagnosis. Other causes of tremor or slowness raise it too.")
DRIVER_COLUMNS = (
    Column("screen_drivers", str, "", "All that drove the score, with the log odds added, largest first.", "Drivers"),
    Column(
        "screen_unnamed_percent",
        float,
        "%",
        "The share of those log odds, whatever their signs, that came from spectra with no name.",
        "From spectra with no name (%)",
        ".0f",
    ),
)
DRIVERS = Schema("drivers", "a person, visit and condition with a score", (*OCCASION, *DRIVER_COLUMNS))


def driver_cells(scores: Scores, row: int) -> Row:
    """One occasion's `DRIVER_COLUMNS`. They are empty for a method whose score is not a sum."""
    drivers = scores.drivers
    cells = (drivers.in_words(row), 100 * drivers.unnamed_share(row)) if drivers else (None, None)
    return {column.name: cell for column, cell in zip(DRIVER_COLUMNS, cells)}


def drivers_table(occasions: Sequence[Occasion], scores: Scores) -> pl.DataFrame:
    """A table of `DRIVERS`."""
    rows = [{**occasion._asdict(), **driver_cells(scores, row)} for row, occasion in enumerate(occasions)]
    return pl.DataFrame(rows, DRIVERS.types)


def drivers_block(rows: pl.DataFrame, scores: Scores) -> Table | None:
    """Those of the `rows` that have drivers, with how to read them."""
    if not scores.drivers:
        return None
    caption = (
        f"Each number is log odds added: plus is towards PD. With {scores.drivers.intercept:+.2f} for someone midway "
        "between the groups, they sum to the score's log odds. "
    )
    if scores.drivers.named.size:
        caption += (
            "The words compare the person's mean over tasks with the model's controls, whose range is 2 SD either "
            "way. Words and sign can disagree: each task is weighed on its own, and the spectra hold tremor and "
            "slowness too, so a named part may only correct theirs. "
            "At rest means that the arm was otherwise still, which includes holding a posture."
        )
    else:
        caption += "This model uses no named measure."
    scored = rows.filter(pl.col("screen_drivers").is_not_null())
    return table("What drove each score", scored, [*OCCASION, *DRIVER_COLUMNS], caption)


def explanation(model: Model) -> Text:
    """What a model's score means."""
    parameters = Parameters.of(model)
    held_out = next(iter(model.scores.values()), None)
    text = f"The score says, from 0 to 1, how much the movement resembles that of the PD group of model {model.name}. "
    if model.method == "spectral":
        text += (
            f"It is calibrated for a cohort in which {parameters.share_pd:.0%} have PD, so it is not the chance "
            "of disease in a clinic or in the population. "
        )
    else:
        text += f"Method {model.method} is not calibrated. "
    text += f"The line between the groups is at {parameters.threshold:.2f}."
    if held_out:
        text += f" Held-out balanced accuracy in its cohort was {shown(held_out['balanced_accuracy'], '.2f')}."
    return Text(text)


def _scores_chart(predictions: pl.DataFrame, threshold: float) -> Figure | None:
    scored = predictions.drop_nulls("predicted").sort("p_pd")
    names = [" ".join(row).strip() for row in scored.drop("p_pd", "predicted").rows()]
    if not names:
        return None
    traces = [charts.points(names, scored["p_pd"].to_numpy()), charts.guide([names[0], names[-1]], [threshold] * 2)]
    caption = f"Dashed: the line between the groups, at {threshold:.2f}."
    return charts.chart(
        "Each score", traces, "Person", "Score, from 0 to 1", caption, y={"range": [-0.03, 1.03]}, wide=True
    )


def scores_section(model: Model, predictions: pl.DataFrame, drivers: pl.DataFrame, scores: Scores) -> Section:
    """Everyone's score, and what drove it."""
    columns: Columns = {**headings(OCCASION), "p_pd": ("Score", ".2f"), "predicted": "Moves more like"}
    listed = table("Per person, visit and condition", predictions, columns)
    chart = _scores_chart(predictions, Parameters.of(model).threshold)
    return Section(
        "Screening score", [NOT_A_DIAGNOSIS, explanation(model), chart, listed, drivers_block(drivers, scores)]
    )


def prediction_page(model: Model, section: Section, ledger: Ledger, simulated: bool) -> str:
    """The page of `screen predict`, around its `scores_section`."""
    return render(
        "Screening", f"By model {model.name}", [section, left_out(ledger.failures, ledger.skipped)], simulated
    )
