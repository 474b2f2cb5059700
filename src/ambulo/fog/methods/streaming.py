"""Wraps a causal PyTorch network as the graph that the detector runs."""

import torch
from torch import nn

from ambulo.fog.data import HOP
from ambulo.models.weights import to_onnx


class Streaming(nn.Module):
    """The state is a flag for "started", the last `history` samples, and the network's own memory.

    The network takes a batch of samples, which begin with that history, and of memories. It returns a batch of
    probabilities and of memories. Before the first sample, the signal is taken to have rested at that sample's value.
    """

    def __init__(self, network: nn.Module, columns: int, history: int, memory: int) -> None:
        super().__init__()
        self.network, self.columns, self.history = network, columns, history
        self.sizes = [1, history * columns, memory]

    def forward(self, samples: torch.Tensor, state: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        started, past, memory = state.split(self.sizes)
        signal = torch.cat([torch.where(started > 0, past.view(self.history, self.columns), samples[:1]), samples])
        probabilities, memory = self.network(signal[None], memory[None])
        return probabilities[0], torch.cat([torch.ones(1), signal[-self.history :].reshape(-1), memory[0]])

    def graph(self) -> bytes:
        inputs = {"samples": torch.randn(3 * HOP, self.columns), "state": torch.zeros(sum(self.sizes))}
        return to_onnx(self, inputs, ["probabilities", "next_state"], {"samples": [0], "probabilities": [0]})
