"""The screening methods. A new one is a module here and a line below."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from ambulo.models.methods import Context, Listed, MethodModule, Registry
from ambulo.models.model import Model
from ambulo.screen.drivers import Drivers
from ambulo.screen.inputs import InputTable
from ambulo.screen.sources import Source
from ambulo.workflow.loading import Survey

TORCH = ("torch",)
METHODS = Registry["ScreenMethod"](
    "screen",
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


class Fitted(NamedTuple):
    """What a method's `fit` gives."""

    files: Mapping[str, bytes]
    """The weights, by their file names in the model's folder."""
    threshold: float = 0.5
    """A probability from which on the answer is `pd`."""
    named: bool = False
    """Whether `predict` needs the named measures. They are not computed otherwise."""
    in_memory: object = None
    """A researcher's fitted method, in place of files."""


class Scores(NamedTuple):
    """What a method's `predict` gives."""

    p_pd: np.ndarray
    """The probability of PD, of shape (occasions,)."""
    by_task: np.ndarray | None = None
    """What each task contributed, of shape (occasions, tasks), as the module's READOUT says."""
    drivers: Drivers | None = None
    """The log odds in parts, where they are a sum."""


class ScreenMethod(MethodModule, Protocol):
    """The module of a screening method."""

    def source(self, found: Survey, sites: Sequence[str] | None, settings: Any, context: Context) -> Source:
        """What to make of each recording."""

    def fit(self, table: InputTable, settings: Any, context: Context) -> Fitted:
        """Train, with the module's own `Settings`.

        Notes
        -----
        1. Learn everything, scales and thresholds included, from the rows of `table` alone.
        2. Keep a person's rows together in any inner split, and let each person count once.
        3. Give back files that hold no code.

        References
        ----------
        Each method names its own source.
        """

    def predict(self, model: Model, table: InputTable) -> Scores:
        """Score each occasion, without PyTorch."""


@runtime_checkable
class HasReadout(Protocol):
    """A method that says what each task contributed."""

    READOUT: str
    """What `Scores.by_task` holds, in words."""


@runtime_checkable
class SetsRepeats(Protocol):
    """A method that is too slow for the usual number of repeats."""

    REPEATS: int


def readout_of(method: str) -> str:
    """Empty for a method that has none, such as a researcher's own."""
    module = method in METHODS.listed and METHODS.module(method)
    return module.READOUT if isinstance(module, HasReadout) else ""
