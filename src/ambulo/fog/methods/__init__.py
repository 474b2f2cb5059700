"""The freezing methods. A new one is a module here and a line below."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

from ambulo.fog.data import Probabilities, Stretch
from ambulo.models.methods import Context, Listed, MethodModule, Registry
from ambulo.models.model import Model
from ambulo.workflow.loading import Survey

METHODS = Registry["FogMethod"](
    "fog",
    __name__,
    {
        "gru": Listed("gru", needs=("torch",)),
        "freeze-index": Listed("freeze_index"),
        "trees": Listed("trees", needs=("torch",)),
        "transformer": Listed("transformer", needs=("torch",)),
    },
)


class Fitted(NamedTuple):
    """What a method's `fit` gives. Thresholds are not its business: `training.fit` sets those alike for all."""

    files: Mapping[str, bytes]
    """With a graph as `detector.Graph` takes it."""
    probabilities: Sequence[Probabilities]
    """For each training stretch, as near as the method can come to those of an unseen one, or NaN. They set the
    policy."""
    held_out: bool = False
    """Whether those come from fits that never saw the person."""
    hindsight_s: float = 0.0
    """How far back `p_hindsight` looks."""
    class_weights: list[float] | None = None
    """For a method that was trained to class windows. The others have theirs fitted afterwards."""
    only_scaled: bool = False
    """Whether the fit learned just a scale, so that a threshold is all that a person needs to be left out of."""
    in_memory: object = None
    """A researcher's fitted method, in place of files. It has the `start` and `step` of a `detector.Graph`."""


class FogMethod(MethodModule, Protocol):
    """The module of a freezing method."""

    def fit(self, stretches: Sequence[Stretch], channels: Sequence[str], settings: Any, context: Context) -> Fitted:
        """Train, with the module's own `Settings`.

        Notes
        -----
        1. Learn from the decisions whose `Stretch.judged` is true, and seed all chance by `context.seed`.
        2. Predict the training stretches, if possible each by a fit that left its person out.
        3. Return those predictions with a causal graph. `streaming.Streaming` makes one of a PyTorch network.

        References
        ----------
        Each method names its own. `trees` is the shortest to copy from.
        """


@runtime_checkable
class ChoosesChannels(Protocol):
    """A method that reads more than acceleration."""

    def channels(self, found: Survey, sites: Sequence[str] | None, settings: Any) -> tuple[str, ...]:
        """What to read of a study, at the `sites` asked for."""


@runtime_checkable
class Distils(Protocol):
    """A method that can teach a small network to stand in for its model."""

    def distil(
        self, model: Model, stretches: Sequence[Stretch], settings: Any, context: Context
    ) -> Mapping[str, bytes]:
        """The small network's graph and weights, named as a model's own are. Empty if this model can have none."""


@runtime_checkable
class LooksBack(Protocol):
    """A method whose decision describes an earlier moment than its last sample."""

    def label_lag_s(self, settings: Any) -> float:
        """How much earlier."""
