"""The screening methods. A new one is a module here and a line below.

Beside `Settings`, a module has `source(survey, sites, settings, context) -> Source`,
`fit(cohort, settings, context) -> Fitted` and `predict(model, cohort) -> Scores`, which must not need PyTorch.
"""

from collections.abc import Mapping
from typing import NamedTuple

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


class Fitted(NamedTuple):
    files: Mapping[str, bytes]
    threshold: float = 0.5
    """A probability from which on the answer is `pd`."""


class Scores(NamedTuple):
    p_pd: np.ndarray
    by_task: np.ndarray | None = None
    """What each task contributed, as the module's READOUT says."""
