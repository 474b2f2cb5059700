"""The screening methods. A new one is a module here and a line below.

Beside `Settings`, a module has `source(survey, sites, settings, context) -> Source`,
`fit(table, settings, context) -> Fitted` and `predict(model, table) -> Scores`, which must not need PyTorch.
It may also be `ExplainsByTask` or `SlowToTrain`.
"""

from collections.abc import Mapping
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from ambulo.models.methods import Listed, Registry

TORCH = ("torch",)
METHODS = Registry(
    __name__,
    {
        "spectral": Listed("spectral"),
        "task-transformer": Listed("task_transformer", TORCH),
        "ablation-a": Listed("task_transformer", TORCH, {"tokens": "random-encoder"}),
        "ablation-a-trainable": Listed("end_to_end", TORCH, {"network": "st-gcn"}),
        "ablation-b": Listed("task_transformer", TORCH, {"positions": False}),
        "ablation-c": Listed("task_transformer", TORCH, {"attention": False}),
        "spectrogram-cnn": Listed("end_to_end", TORCH),
        **{
            name: Listed("classical", ("xgboost",) * (name == "xgboost"), {"learner": name})
            for name in ("logistic", "svm-linear", "svm-rbf", "random-forest", "gradient-boosting", "xgboost")
        },
    },
)


@runtime_checkable
class ExplainsByTask(Protocol):
    """A method whose scores can say what each task contributed. `READOUT` names the quantity."""

    READOUT: str


@runtime_checkable
class SlowToTrain(Protocol):
    """A method that `evaluate` repeats just `REPEATS` times, unless it is told otherwise."""

    REPEATS: int


class Fitted(NamedTuple):
    """What a method's `fit` gives."""

    files: Mapping[str, bytes]
    """The weights, by their file names in the model's folder."""
    threshold: float = 0.5
    """A probability from which on the answer is `pd`."""


class Scores(NamedTuple):
    """What a method's `predict` gives."""

    p_pd: np.ndarray
    """The probability of PD, of shape (occasions,)."""
    by_task: np.ndarray | None = None
    """What each task contributed, of shape (occasions, tasks), as the module's READOUT says."""
