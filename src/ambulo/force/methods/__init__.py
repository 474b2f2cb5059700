"""The force methods. A new one is a module here and a line below.

Beside `Settings`, a module has `fit(walks, channels, settings, context) -> Fitted`.
"""

from collections.abc import Mapping
from typing import NamedTuple

from ambulo.models.methods import Listed, Registry

ARCHITECTURES = ("cnn-bilstm", "cnn", "bilstm", "tcn", "transformer", "mlp")
METHODS = Registry(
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
