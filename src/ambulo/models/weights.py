"""PyTorch networks to and from ONNX and safetensors."""

import io
import warnings
from collections.abc import Mapping, Sequence

import safetensors.torch
import torch
from torch import nn

from ambulo.core.errors import InputError
from ambulo.models.graph import OPSET, WEIGHTS_FILE
from ambulo.models.model import Model


def to_onnx(
    network: nn.Module,
    inputs: Mapping[str, torch.Tensor],
    outputs: Sequence[str],
    free_axes: Mapping[str, Sequence[int]],
) -> bytes:
    """The network as a graph.

    Parameters
    ----------
    inputs : mapping to Tensor, in the shapes that the network takes
        Examples to trace it with, in the order of its arguments.
    free_axes : mapping
        For an input or output by name, the axes whose length may vary.
    """
    buffer = io.BytesIO()
    # The tracing exporter takes a tenth of the time of the newer one, and keeps recurrent layers free in length.
    # Gradients stay on, or PyTorch's attention layers would take a fused path that cannot be exported.
    with warnings.catch_warnings(), torch.enable_grad():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network.eval(),
            tuple(inputs.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes={name: list(axes) for name, axes in free_axes.items()},
            opset_version=OPSET,
            dynamo=False,
            do_constant_folding=False,  # ONNX Runtime folds them when it loads the graph.
        )
    return buffer.getvalue()


def to_safetensors(network: nn.Module) -> bytes:
    """Its weights, for `WEIGHTS_FILE`, from which a later fit can carry on."""
    return safetensors.torch.save({name: weight.contiguous().clone() for name, weight in network.state_dict().items()})


def weights_of(model: Model) -> dict[str, torch.Tensor]:
    """What `to_safetensors` stored, in the same shapes. Raises InputError if the model has none."""
    try:
        return safetensors.torch.load(model.files[WEIGHTS_FILE])
    except (KeyError, safetensors.SafetensorError) as error:
        raise InputError(f"{model.name} has no usable weights to carry on from. Train it again.") from error


def restore(network: nn.Module, weights: Mapping[str, torch.Tensor]) -> None:
    """Load weights into a network. Raises InputError if they do not fit.

    Parameters
    ----------
    weights : mapping to Tensor, in the shapes of the network's `state_dict`
    """
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        raise InputError("The model's weights do not fit these settings. Leave the network's size as it is.") from error
