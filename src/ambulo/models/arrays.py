"""Weights that are plain arrays, kept as safetensors."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from ambulo.core.errors import InputError
from ambulo.models.model import Model

ARRAYS_FILE = "arrays.safetensors"


def arrays_file(arrays: Mapping[str, Any]) -> dict[str, bytes]:
    return {ARRAYS_FILE: safetensors.numpy.save({name: np.ascontiguousarray(value) for name, value in arrays.items()})}


def arrays_of(model: Model) -> dict[str, np.ndarray]:
    try:
        return safetensors.numpy.load(model.files[ARRAYS_FILE])
    except (KeyError, safetensors.SafetensorError) as error:
        raise InputError(f"The weights of model {model.name} are damaged. Copy or train it again.") from error
