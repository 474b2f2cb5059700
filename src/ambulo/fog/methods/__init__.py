"""The freezing methods. A new one is a module here and a line below.

Beside `Settings`, a module has `fit(stretches, channels, settings, context) -> Fitted`. It may have
`channels(survey, sites, settings)` where acceleration is not all that it reads, and `label_lag_s(settings)` where a
decision describes an earlier moment than its last sample.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ambulo.models.methods import Listed, Registry

METHODS = Registry(
    __name__,
    {
        "gru": Listed("gru", needs=("torch",)),
        "freeze-index": Listed("freeze_index"),
        "trees": Listed("trees", needs=("torch",)),
        "transformer": Listed("transformer", needs=("torch",)),
    },
)


class Fitted(NamedTuple):
    files: Mapping[str, bytes]
    """With a graph as `detector.Graph` takes it."""
    probabilities: Sequence[np.ndarray]
    """For each training stretch, as near as the method can come to those of an unseen one, or NaN. They set the
    policy."""
    held_out: bool = False
    """Whether those come from fits that never saw the person."""
    parameters: Mapping[str, Any] = {}
