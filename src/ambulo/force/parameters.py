"""What a force model holds beside its weights."""

from typing import NamedTuple

from ambulo.io.output import JsonObject
from ambulo.models.model import Model


class Parameters(NamedTuple):
    """The `parameters` of a force model's model.json.

    Attributes
    ----------
    axes : dict
        For each site that was turned to forward, left and up: the axes to assume where a recording states none.
    training_range : list, shape (2, 4 * channels)
        From `training_range.range_of`. It is stored as "familiar".
    signatures : dict or None
        For each site, `Signature.stored`. Not every model has them.
    context : int or None
        As in `methods.Fitted`.
    """

    axes: dict[str, str]
    training_range: list[list[float]]
    signatures: dict[str, list[list[float]]] | None
    context: int | None

    @classmethod
    def of(cls, model: Model) -> "Parameters":
        """Those of `model`. `estimator.usable` checks that they are sound."""
        stored = model.parameters
        return cls(stored["axes"], stored["familiar"], stored.get("signatures"), stored["context"])

    def stored(self) -> JsonObject:
        """Under the keys of model.json."""
        return dict(zip(("axes", "familiar", "signatures", "context"), self))
