"""What the force networks share: scaled inputs, a masked loss, carrying on from a model, and the saved files."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from ambulo.models.graph import GRAPH_FILE, WEIGHTS_FILE
from ambulo.models.model import Model
from ambulo.models.weights import restore, to_onnx, to_safetensors, weights_of
from ambulo.signal.mounting import columns_of


class Scaled(nn.Module):
    """A network's first layer, which keeps the training data's scales.

    Parameters
    ----------
    mean, spread : ndarray, shape (columns,)
        In SI units.
    """

    mean: torch.Tensor
    spread: torch.Tensor

    def __init__(self, mean: np.ndarray, spread: np.ndarray) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean, dtype=torch.float32)[None])
        self.register_buffer("spread", torch.tensor(spread, dtype=torch.float32)[None])

    def forward(self, signals: torch.Tensor) -> torch.Tensor:
        """Standardises signals in SI units, and puts time last.

        Parameters
        ----------
        signals : Tensor, shape (batch, frames, columns)

        Returns
        -------
        Tensor, shape (batch, columns, frames)
        """
        return ((signals - self.mean) / self.spread).transpose(1, 2)


def masked_error(estimate: torch.Tensor, force_bw: torch.Tensor, power: int) -> torch.Tensor:
    """The mean of the absolute error to the `power`, where force was measured, as a tensor of shape ().

    Parameters
    ----------
    estimate, force_bw : Tensor, shape (batch, frames, 2)
        In body weights; `force_bw` is NaN where not measured.
    """
    known = force_bw.isfinite()
    return ((estimate.float() - force_bw.nan_to_num()).abs() ** power * known).sum() / known.sum().clamp(min=1)


def take_weights(network: nn.Module, start: Model, channels: Sequence[str], keep_scales: bool) -> None:
    """Takes over a model's weights. Where sensors are left out, so are their columns of the first layer."""
    own, weights, kept = network.state_dict(), weights_of(start), columns_of(channels, start.channels)
    for name, weight in weights.items():
        if name in own and weight.shape != own[name].shape and weight.shape[1:2] == (3 * len(start.channels),):
            weights[name] = weight[:, kept]
        if name.endswith((".mean", ".spread")) and not keep_scales:
            weights[name] = own.get(name, weight)
    restore(network, weights)


def model_files(
    network: nn.Module, exported: nn.Module, frames: int, columns: int, free: list[int]
) -> dict[str, bytes]:
    """The graph of `exported`, whose `free` axes may have any length, and the weights of `network` to carry on from."""
    graph = to_onnx(exported, {"signals": torch.zeros(2, frames, columns)}, ["force"], {"signals": free, "force": free})
    return {GRAPH_FILE: graph, WEIGHTS_FILE: to_safetensors(network)}
