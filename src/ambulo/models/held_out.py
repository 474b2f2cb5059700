"""A model's held-out scores, as a table and as a figure."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ambulo.display.figure import Figure

if TYPE_CHECKING:
    import polars as pl

Scores = Mapping[str, Mapping[str, Any]]
"""The words for a test -> a measure -> its value. An adapted model has its start's scores among the measures."""
MEASURES = {
    "mae_points": "Mean error in time frozen, percentage points",
    "detection_auroc_within": "Detection AUROC within a person",
    "detection_auroc": "Detection AUROC",
    "mae_pct_bw": "Mean error, % body weight",
    "balanced_accuracy": "Balanced accuracy",
}
"""The first of these that a model has is drawn."""
ROW_PX = 24


def _flat(scores: Scores) -> Scores:
    """Scores within a test become a test of their own."""
    flat: dict[str, Mapping[str, Any]] = {}
    for test, own in scores.items():
        flat[test] = {name: value for name, value in own.items() if not isinstance(value, Mapping)}
        flat |= {f"{name}: {test}": value for name, value in own.items() if isinstance(value, Mapping)}
    return flat


def scores_table(scores: Scores) -> "pl.DataFrame":
    """A row for each test."""
    import polars as pl

    return pl.DataFrame([{"test": test, **own} for test, own in _flat(scores).items()], infer_schema_length=None)


def scores_figure(title: str, scores: Scores, simulated: bool) -> Figure:
    """A bar for each test that has the main measure."""
    for measure, label in MEASURES.items():
        if values := {test: own[measure] for test, own in _flat(scores).items() if own.get(measure) is not None}:
            bars = {"type": "bar", "orientation": "h", "x": list(values.values()), "y": list(values)}
            axes = {"xaxis": {"title": {"text": label}}, "yaxis": {"type": "category", "autorange": "reversed"}}
            caption = "On held-out data." + " It was trained on simulated data." * simulated
            return Figure(title, [bars], {**axes, "height": 90 + ROW_PX * len(values)}, caption)
    hidden = {"xaxis": {"visible": False}, "yaxis": {"visible": False}, "height": 60}
    return Figure(title, [], hidden, "It keeps no held-out scores. `evaluate` gives them.")
