"""The paper's CNN-BiLSTM and its five baselines, on windows of 64 frames."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from ambulo.core.errors import InputError
from ambulo.force.data import WINDOW, WINDOW_STEP, Walk
from ambulo.force.methods import ARCHITECTURES, Fitted
from ambulo.force.methods.networks import Scaled, carry_on, files_of, masked_error
from ambulo.models.loop import Plan, apply_in_batches, batches_per_epoch, seeded, shuffled_batches, train_network
from ambulo.models.methods import Context, setting
from ambulo.signal.resample import windows
from ambulo.workflow.splits import hold_out

LEAST_MEASURED = 0.25
CONTINUES = True


@dataclass(frozen=True)
class Settings:
    """The defaults are those of the paper's Table III."""

    architecture: str = setting("cnn-bilstm", choices=ARCHITECTURES)
    first_channels: int = setting(256, 1, 2048, search=[64, 128, 256])
    second_channels: int = setting(128, 4, 2048, search=[64, 128, 256])
    hidden: int = setting(256, 1, 2048, search=[64, 128, 256])
    layers: int = setting(3, 1, 8, search=(1, 4))
    dropout: float = setting(0.1, 0, 0.9, search=(0.0, 0.5))
    learning_rate: float = setting(1e-4, search=(1e-5, 3e-3))
    weight_decay: float = 1e-4
    batch_size: int = setting(64, 2, 4096)
    epochs: int = setting(200, 1)
    patience: int = setting(15, 1)
    bfloat16: bool = False


def _convolution(inputs: int, outputs: int, dilation: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv1d(inputs, outputs, 3, 1, dilation, dilation), nn.BatchNorm1d(outputs), nn.ReLU())


class Recurrent(nn.Module):
    def __init__(self, inputs: int, settings: Settings) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, settings.hidden, settings.layers, batch_first=True, bidirectional=True)

    def forward(self, series: torch.Tensor) -> torch.Tensor:
        return self.lstm(series.transpose(1, 2))[0].transpose(1, 2)


class Residual(nn.Sequential):
    def forward(self, series: torch.Tensor) -> torch.Tensor:
        return series + super().forward(series)


class Attention(nn.Module):
    def __init__(self, width: int, settings: Settings) -> None:
        super().__init__()
        self.positions = nn.Parameter(0.02 * torch.randn(WINDOW, width))
        layer = nn.TransformerEncoderLayer(width, 4, settings.hidden, settings.dropout, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, settings.layers, enable_nested_tensor=False)

    def forward(self, series: torch.Tensor) -> torch.Tensor:
        return self.encoder(series.transpose(1, 2) + self.positions).transpose(1, 2)


def _body(columns: int, settings: Settings) -> tuple[list[nn.Module], int]:
    """Layers on (batch, channels, frames), and the channels that they give."""
    first, width, name = settings.first_channels, settings.second_channels // 4 * 4, settings.architecture
    if name == "bilstm":
        return [Recurrent(columns, settings)], 2 * settings.hidden
    if name == "tcn":
        blocks = [Residual(*(_convolution(width, width, 2**n) for _ in range(2))) for n in range(settings.layers)]
        return [nn.Conv1d(columns, width, 1), *blocks], width
    if name == "transformer":
        return [nn.Conv1d(columns, width, 1), Attention(width, settings)], width
    if name == "mlp":
        whole_window = [nn.Conv1d(columns, first, WINDOW), nn.ReLU(), nn.Flatten(), nn.Linear(first, settings.hidden)]
        return [*whole_window, nn.ReLU(), nn.Linear(settings.hidden, 16 * WINDOW), nn.Unflatten(1, (16, WINDOW))], 16
    convolutions = [_convolution(columns, first), _convolution(first, width)]
    return (
        (convolutions, width) if name == "cnn" else ([*convolutions, Recurrent(width, settings)], 2 * settings.hidden)
    )


class Network(nn.Module):
    def __init__(self, signals: np.ndarray, settings: Settings) -> None:
        super().__init__()
        self.scaled = Scaled(signals.mean(axis=(0, 1), dtype=float), signals.std(axis=(0, 1), dtype=float) + 1e-6)
        layers, width = _body(signals.shape[2], settings)
        self.body = nn.Sequential(*layers)
        self.head = nn.Sequential(
            *(nn.Linear(width, 60), nn.ReLU(), nn.Dropout(settings.dropout)),
            *(nn.Linear(60, 30), nn.ReLU(), nn.Dropout(settings.dropout)),
            nn.Linear(30, 2),
        )

    def forward(self, signals: torch.Tensor) -> torch.Tensor:
        return self.head(self.body(self.scaled(signals)).transpose(1, 2))


def _segments(walks: Sequence[Walk]) -> tuple[np.ndarray, np.ndarray]:
    """The windows that prediction would use, where enough of their force is measured."""
    signals, force_bw = (
        np.concatenate([windows(getattr(walk, name), WINDOW, WINDOW_STEP) for walk in walks])
        for name in ("signals", "force_bw")
    )
    kept = np.isfinite(force_bw).mean(axis=(1, 2)) >= LEAST_MEASURED
    if kept.sum() < 2:
        raise InputError(f"Too few windows of {WINDOW} frames have measured force. Add data, or use --method dilated.")
    return signals[kept], force_bw[kept]


def fit(walks: Sequence[Walk], channels: Sequence[str], settings: Settings, context: Context) -> Fitted:
    units = [walk.subject for walk in walks]
    if len(set(units)) < 2:
        units = [str(walk.source) for walk in walks]
    stopping = hold_out(dict.fromkeys(units, 0), 0.2, context.seed).test if len(set(units)) > 1 else ()
    signals, force_bw = _segments([walk for walk, unit in zip(walks, units) if unit not in stopping])
    checked = _segments([walk for walk, unit in zip(walks, units) if unit in stopping]) if stopping else None
    with seeded(context.seed) as rng:
        network = Network(signals, settings)
        if context.start:
            carry_on(network, context.start, channels, keep_scales=False)

        def validate() -> float:
            assert checked
            return -float(np.nanmean((apply_in_batches(network, checked[0]) - checked[1]) ** 2))

        plan = Plan(
            settings.epochs,
            batches_per_epoch(len(signals), settings.batch_size),
            settings.learning_rate,
            settings.weight_decay,
            cosine=False,
            clip_norm=None,
            patience=settings.patience,
            bfloat16=settings.bfloat16,
        )
        drawn = ((signals[rows], force_bw[rows]) for rows in shuffled_batches(len(signals), settings.batch_size, rng))
        train_network(
            network,
            drawn,
            lambda x, y: masked_error(network(x), y, 2),
            plan,
            context.device,
            validate if checked else None,
        )
    return Fitted(files_of(network, network, WINDOW, signals.shape[2], [0]), None)
