"""A researcher's fitted method, which lives for one fold and is never written or sent anywhere."""

from dataclasses import dataclass
from typing import Any

from ambulo.models.model import Model


@dataclass(frozen=True, repr=False)
class _Unstored(Model):
    in_memory: Any = None


def holding(model: Model, in_memory: object) -> Model:
    """The model, with what a method's `fit` gave in place of files, if it gave any."""
    return _Unstored(**vars(model), in_memory=in_memory) if in_memory else model


def held_by(model: Model) -> Any:
    """What `holding` was given. None for a model with files."""
    return model.in_memory if isinstance(model, _Unstored) else None
