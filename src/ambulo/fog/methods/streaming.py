"""Wraps a causal PyTorch network as the graph that the detector runs."""

import numpy as np
import torch
from torch import nn

from ambulo.fog.data import HOP
from ambulo.models.weights import to_onnx


def with_history(samples: np.ndarray, history: int) -> torch.Tensor:
    """A whole stretch as `Streaming` hands it to a network: after a history of rest at its first value.

    Parameters
    ----------
    samples : ndarray, shape (samples, columns)

    Returns
    -------
    Tensor, shape (history + samples, columns)
    """
    return torch.tensor(np.pad(samples, ((history, 0), (0, 0)), "edge"))


class Streaming(nn.Module):
    """A network with all that it remembers in one flat state, so that a signal can come in blocks of any length.

    The state is a flag for "started", the last `history` samples, and the network's own memory. Before the first
    sample, the signal is taken to have rested at that sample's value.

    Parameters
    ----------
    network : Module
        From samples of shape (1, history + hops * HOP, columns) and a memory of shape (1, memory), to probabilities of
        shape (1, hops, 3) and the next memory.
    columns, history, memory : int
        The sizes in those shapes.
    """

    def __init__(self, network: nn.Module, columns: int, history: int, memory: int) -> None:
        super().__init__()
        self.network, self.columns, self.history = network, columns, history
        self.sizes = [1, history * columns, memory]

    def forward(self, samples: torch.Tensor, state: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Decide on the next block.

        Parameters
        ----------
        samples : Tensor, shape (hops * HOP, columns)
            In SI units.
        state : Tensor, shape (state,)
            Zeros at the start of a stretch.

        Returns
        -------
        probabilities : Tensor, shape (hops, 3)
            In the order of `Probabilities`.
        next_state : Tensor, shape (state,)
        """
        started, past, memory = state.split(self.sizes)
        signal = torch.cat([torch.where(started > 0, past.view(self.history, self.columns), samples[:1]), samples])
        probabilities, memory = self.network(signal[None], memory[None])
        return probabilities[0], torch.cat([torch.ones(1), signal[-self.history :].reshape(-1), memory[0]])

    def graph(self) -> bytes:
        """The ONNX file that `detector.Graph` runs."""
        inputs = {"samples": torch.randn(3 * HOP, self.columns), "state": torch.zeros(sum(self.sizes))}
        return to_onnx(self, inputs, ["probabilities", "next_state"], {"samples": [0], "probabilities": [0]})
