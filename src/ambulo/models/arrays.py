"""Weights that are plain arrays, kept as safetensors."""

from collections.abc import Mapping

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import ArrayLike

from ambulo.core.errors import InputError
from ambulo.models.model import Model

ARRAYS_FILE = "arrays.safetensors"


def arrays_file(arrays: Mapping[str, ArrayLike]) -> dict[str, bytes]:
    """The one entry of `Model.files` that holds these weights.

    Parameters
    ----------
    arrays : mapping to array_like, of any shape
        A single number is stored with shape (1,).
    """
    return {ARRAYS_FILE: safetensors.numpy.save({name: np.ascontiguousarray(value) for name, value in arrays.items()})}


def arrays_of(model: Model) -> dict[str, np.ndarray]:
    """What `arrays_file` stored, in the same shapes. Raises InputError if it is damaged."""
    try:
        return safetensors.numpy.load(model.files[ARRAYS_FILE])
    except (KeyError, safetensors.SafetensorError) as error:
        raise InputError(f"The weights of model {model.name} are damaged. Copy or train it again.") from error
