"""The force methods. A new one is a module here and a line below."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from ambulo.force.data import Walk
from ambulo.models.methods import Context, Listed, MethodModule, Registry

ARCHITECTURES = ("cnn-bilstm", "cnn", "bilstm", "tcn", "transformer", "mlp")
METHODS = Registry["ForceMethod"](
    "force",
    __name__,
    {
        "dilated": Listed("dilated", needs=("torch",)),
        "ridge": Listed("ridge"),
        **{name: Listed("windowed", ("torch",), {"architecture": name}) for name in ARCHITECTURES},
    },
)


class Fitted(NamedTuple):
    """What a method's `fit` gives: the files of a model, and how its graph is to be fed."""

    files: Mapping[str, bytes]
    """With a graph from `signals` of (batch, frames, columns) to force of (batch, frames, 2)."""
    context: int | None
    """The frames that the graph uses up at each end, or None if it takes the paper's windows."""
    in_memory: object = None
    """A researcher's fitted method, in place of files: a function that does what `estimator.estimate` does."""


class ForceMethod(MethodModule, Protocol):
    """The module of a force method."""

    def fit(self, walks: Sequence[Walk], channels: Sequence[str], settings: Any, context: Context) -> Fitted:
        """Train, with the module's own `Settings`.

        Notes
        -----
        1. Fit everything, scales and early stopping included, on `walks` alone, with randomness from `context.seed`.
        2. Give a graph that takes the `channels` in SI units at 100 Hz, so that predicting needs no PyTorch.

        References
        ----------
        Each method names its own source.
        """
