"""The networks of the end-to-end screening methods."""

import torch
from torch import nn

from ambulo.models.weights import to_onnx
from ambulo.screen.encoder import skeleton
from ambulo.screen.encoder.export import encoder_graph
from ambulo.screen.encoder.network import Encoder
from ambulo.screen.methods.aggregator import Aggregator

CNN_SIZE = 64


def spectrogram_cnn(channels: int, frequencies: int) -> nn.Module:
    """Two convolutions, pooled over time but not over frequency, since a tremor's frequency matters."""
    layers = [
        layer
        for before, stride in ((channels, 1), (32, 2))
        for layer in (nn.Conv2d(before, 32, 3, stride, 1), nn.BatchNorm2d(32), nn.ReLU())
    ]
    pooling = nn.AvgPool2d((3, 1)), nn.Flatten()
    return nn.Sequential(*layers, *pooling, nn.Linear(32 * frequencies // 2, CNN_SIZE), nn.ReLU())


class MeanHead(nn.Module):
    def __init__(self, dropout: float) -> None:
        super().__init__()
        self.classify = nn.Sequential(nn.Dropout(dropout), nn.Linear(CNN_SIZE, 2))

    def forward(self, tokens: torch.Tensor, valid: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        shares = valid / valid.sum(1, keepdim=True).clamp_min(1)
        return self.classify((tokens * shares[..., None]).sum(1)), shares


class WindowClassifier(nn.Module):
    def __init__(self, kind: str, shape: tuple[int, ...], tasks: int, dropout: float) -> None:
        super().__init__()
        self.shape, self.size = shape, skeleton.WIDTH if kind == "st-gcn" else CNN_SIZE
        self.encoder = Encoder() if kind == "st-gcn" else spectrogram_cnn(shape[0], shape[2])
        self.head = Aggregator(tasks, self.size, dropout) if kind == "st-gcn" else MeanHead(dropout)

    def forward(self, windows: torch.Tensor, valid: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """`windows` holds equally many for each valid task, in order."""
        means = self.encoder(windows).view(int(valid.sum()), -1, self.size).mean(1)
        tokens = means.new_zeros(*valid.shape, self.size)
        tokens[valid] = means
        return self.head(tokens, valid.float())

    def encoder_graph(self) -> bytes:
        if isinstance(self.encoder, Encoder):
            return encoder_graph(self.encoder)
        return to_onnx(
            self.encoder, {"windows": torch.zeros(2, *self.shape)}, ["embeddings"], {"windows": [0], "embeddings": [0]}
        )
