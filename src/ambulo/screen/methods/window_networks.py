"""The networks of the end-to-end screening methods."""

import torch
from torch import nn

from ambulo.screen.encoder import skeleton
from ambulo.screen.encoder.network import Encoder
from ambulo.screen.methods.aggregator import Aggregator

CNN_SIZE = 64


def _spectrogram_cnn(channels: int, frequencies: int) -> nn.Module:
    """Two convolutions, pooled over time but not over frequency, since a tremor's frequency matters."""
    layers = [
        layer
        for before, stride in ((channels, 1), (32, 2))
        for layer in (nn.Conv2d(before, 32, 3, stride, 1), nn.BatchNorm2d(32), nn.ReLU())
    ]
    pooling = nn.AvgPool2d((3, 1)), nn.Flatten()
    return nn.Sequential(*layers, *pooling, nn.Linear(32 * frequencies // 2, CNN_SIZE), nn.ReLU())


class _MeanHead(nn.Module):
    def __init__(self, dropout: float) -> None:
        super().__init__()
        self.classify = nn.Sequential(nn.Dropout(dropout), nn.Linear(CNN_SIZE, 2))

    def forward(self, tokens: torch.Tensor, valid: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        shares = valid / valid.sum(1, keepdim=True).clamp_min(1)
        return self.classify((tokens * shares[..., None]).sum(1)), shares


class WindowClassifier(nn.Module):
    """An `encoder` of windows of one `shape`, and a `head` over the mean embedding of each task."""

    def __init__(self, kind: str, shape: tuple[int, ...], tasks: int, dropout: float) -> None:
        super().__init__()
        self.size = skeleton.WIDTH if kind == "st-gcn" else CNN_SIZE
        self.encoder = Encoder() if kind == "st-gcn" else _spectrogram_cnn(shape[0], shape[2])
        self.head = Aggregator(tasks, self.size, dropout) if kind == "st-gcn" else _MeanHead(dropout)

    def forward(self, windows: torch.Tensor, valid: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The logits, and each task's share in them.

        Parameters
        ----------
        windows : Tensor, shape (windows, *shape)
            Equally many for each valid task, in order.
        valid : Tensor of bool, shape (occasions, tasks)

        Returns
        -------
        logits : Tensor, shape (occasions, 2)
        shares : Tensor, shape (occasions, tasks)
        """
        means = self.encoder(windows).view(int(valid.sum()), -1, self.size).mean(1)
        tokens = means.new_zeros(*valid.shape, self.size)
        tokens[valid] = means
        return self.head(tokens, valid.float())
