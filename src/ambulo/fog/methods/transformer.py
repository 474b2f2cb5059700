"""The paper's method: a Transformer that classes each window as normal, pre-freeze or freeze."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy.signal import firwin
from scipy.special import softmax
from torch import nn
from torch.nn import functional

from ambulo.core.errors import InputError
from ambulo.core.recording import sensor_of
from ambulo.fog.data import HOP, RATE_HZ, STEP_S, Probabilities, Stretch, split_like, window_ends
from ambulo.fog.labels import OUTPUT_CLASSES, UNJUDGED
from ambulo.fog.methods import Fitted, crops
from ambulo.fog.methods.augmentation import augmented
from ambulo.fog.methods.streaming import Streaming, with_history
from ambulo.fog.methods.transformer_network import Transformer, self_paced_loss
from ambulo.fog.sites import LEG
from ambulo.fog.surveyed_sites import training_sites
from ambulo.fog.window_scores import macro_f1
from ambulo.models.graph import GRAPH_FILE, WEIGHTS_FILE
from ambulo.models.loop import Plan, apply_in_batches, batches_per_epoch, seeded, train_network
from ambulo.models.methods import Context, setting
from ambulo.models.weights import restore, to_safetensors, weights_of
from ambulo.workflow.loading import Survey

TAPS = 9
VALIDATION_PARTS = 7
CONTINUES = True


@dataclass(frozen=True)
class Settings:
    """The settings of `transformer`. The defaults are the paper's, where it gives them."""

    window_s: float = setting(1.0, 0.5, 4, search=[0.5, 1.0, 2.0, 3.0])
    pre_fog_s: float = setting(5.0, 0.5, 10, search=[2.0, 3.0, 4.0, 5.0])
    low_pass_hz: float = setting(15.0, 1, 31)
    kinds: str = setting("acc,gyr", choices=("acc", "acc,gyr", "acc,gyr,mag"))
    per_sensor: bool = False
    """Each ankle or shank is a stream of its own, and the more alarming one decides."""
    width: int = setting(256, 8, 1024, search=[32, 64, 128, 256])
    blocks: int = setting(4, 1, 12, search=(1, 6))
    heads: int = setting(2, 1, 16, search=[1, 2, 4, 8])
    expansion: int = setting(7, 1, 16, search=(1, 8))
    dropout: float = setting(0.25, 0, 0.9, search=(0.0, 0.5))
    learning_rate: float = setting(9.5e-4, search=(1e-4, 3e-3))
    weight_decay: float = 0.01
    confidence_penalty: float = 0.1
    augmentation: float = setting(0.2, 0, 1)
    batch_size: int = setting(64, 2, 4096)
    epochs: int = setting(60, 1)
    patience: int = setting(15, 1)
    bfloat16: bool = False


def label_lag_s(settings: Settings) -> float:
    """Half a window: the paper gives a window the label of its centre."""
    return _frames(settings) / RATE_HZ / 2


def _frames(settings: Settings) -> int:
    return round(settings.window_s / STEP_S) * HOP


def channels(found: Survey, sites: Sequence[str] | None, settings: Settings) -> tuple[str, ...]:
    """All sites, or with `per_sensor` the legs, with each of `kinds` that all of them have."""
    legs = [site for site in LEG if found.usual(f"{site}_acc")] if settings.per_sensor else []
    chosen = training_sites(found, sites or legs or ["all"]) or training_sites(found, None)
    kinds = [k for k in settings.kinds.split(",") if k == "acc" or all(found.usual(f"{s}_{k}") for s in chosen)]
    return tuple(f"{site}_{kind}" for site in chosen for kind in kinds)


class Forecaster(nn.Module):
    """Filters, cuts and standardises the windows that end at each hop, and classes them."""

    mean: torch.Tensor
    spread: torch.Tensor

    def __init__(self, columns: int, streams: int, settings: Settings) -> None:
        super().__init__()
        if settings.width % settings.heads:
            raise InputError("Setting width must be a multiple of heads.")
        self.streams, self.columns, self.frames = streams, columns // streams, _frames(settings)
        self.history, taps = self.frames + TAPS - 1 - HOP, firwin(TAPS, settings.low_pass_hz, fs=RATE_HZ)
        cutter = [np.pad(taps, (frame, self.frames - 1 - frame)) for frame in range(self.frames)]
        self.cutter = torch.tensor(np.array(cutter), dtype=torch.float32)[:, None]
        self.register_buffer("mean", torch.zeros(self.columns, 1))
        self.register_buffer("spread", torch.ones(self.columns, 1))
        sizes = settings.width, settings.blocks, settings.heads, settings.expansion
        self.network = Transformer(self.columns, self.frames, *sizes, settings.dropout)

    def windows(self, samples: torch.Tensor) -> torch.Tensor:
        """The low-passed window that ends at each hop.

        Parameters
        ----------
        samples : Tensor, shape (history + hops * HOP, streams * columns)
            In SI units.

        Returns
        -------
        Tensor, shape (hops, streams, columns, frames)
        """
        cut = functional.conv1d(samples.T[:, None], self.cutter, stride=HOP).permute(2, 0, 1)
        return cut.reshape(-1, self.streams, self.columns, self.frames)

    def forward(self, samples: torch.Tensor, memory: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Decide on a block, as `Streaming` asks.

        Parameters
        ----------
        samples : Tensor, shape (1, history + hops * HOP, columns)
            In SI units.
        memory : Tensor, shape (1, memory)

        Returns
        -------
        probabilities : Tensor, shape (1, hops, 3)
        memory : Tensor, shape (1, memory)
        """
        scaled = (self.windows(samples[0]).flatten(0, 1) - self.mean) / self.spread
        return _most_alarming(self.network(scaled).softmax(1).view(-1, self.streams, 3))[None], memory


def _most_alarming(chances: torch.Tensor) -> torch.Tensor:
    """From class chances of (hops, streams, 3) to `Probabilities` of the stream that is least sure of normal gait."""
    stream = chances[..., :1].argmin(1, keepdim=True).expand(-1, 1, 3)
    return chances.gather(1, stream)[:, 0][:, OUTPUT_CLASSES]


class _Labelled(NamedTuple):
    """Standardised windows, shape (windows, streams, columns, frames), and the class of each."""

    windows: np.ndarray
    classes: np.ndarray


def fit(stretches: Sequence[Stretch], channels: Sequence[str], settings: Settings, context: Context) -> Fitted:
    """Train the Transformer or, with `context.start`, carry that model on at a fifth of the learning rate.

    Notes
    -----
    1. Low-pass the signal, and cut windows half a second apart. Each has the class of its centre.
    2. Keep a seventh of the data for validation, split as the test data is.
    3. Standardise each column by the training windows.
    4. Train on augmented batches with the self-paced loss, AdamW, a warm-up and a cosine decay.
    5. Keep the epoch with the best validation macro-F1.

    Unlike the paper's, the filter is causal, and rare classes are drawn more often. docs/papers/freezing.md lists what
    was chosen where the paper is silent.

    References
    ----------
    The Freezing Prediction Horizon paper, Figure 1; see docs/papers/freezing.md.
    """
    streams = len(set(map(sensor_of, channels))) if settings.per_sensor else 1
    parts, _ = crops.inner_parts(stretches, VALIDATION_PARTS, context.seed)
    classes = np.concatenate([stretch.classes(settings.pre_fog_s) for stretch in stretches])
    ends = np.concatenate([window_ends(len(stretch.time_s), 2) | stretch.shuffled for stretch in stretches])
    validating = (np.concatenate(parts) == 0) & (classes != UNJUDGED)
    used = validating | (ends & (classes != UNJUDGED))
    with seeded(context.seed) as rng:
        model = Forecaster(3 * len(channels), streams, settings)
        cut = (model.windows(with_history(stretch.samples, model.history)).numpy() for stretch in stretches)
        windows = np.concatenate([own[rows] for own, rows in zip(cut, split_like(used, stretches))])
        classes, held = classes[used], validating[used]
        if held.all() or not held.any():
            raise InputError("The training data is too short to keep some of it for validation. Add recordings.")
        if context.start:
            restore(model, weights_of(context.start))
        else:
            model.mean[:, 0] = torch.tensor(windows[~held].mean(axis=(0, 1, 3), dtype=float))
            model.spread[:, 0] = torch.tensor(windows[~held].std(axis=(0, 1, 3), dtype=float) + 1e-6)
        windows = (windows - model.mean.numpy()) / model.spread.numpy()
        training, validation = (_Labelled(windows[rows], classes[rows]) for rows in (~held, held))
        _train(model.network, training, validation, settings, context, rng)
    chances = softmax(_logits(model.network, validation.windows), axis=-1)
    outputs = np.full((len(validating), 3), np.nan)
    outputs[validating] = _most_alarming(torch.tensor(chances)).numpy()
    return Fitted(
        {
            GRAPH_FILE: Streaming(model, 3 * len(channels), model.history, 1).graph(),
            WEIGHTS_FILE: to_safetensors(model),
        },
        [Probabilities(*own.T) for own in split_like(outputs, stretches)],
        held_out=False,  # The validation people stopped the training.
        hindsight_s=round(label_lag_s(settings) / STEP_S) * STEP_S,
        class_weights=[1, 1, 1],
    )


def _logits(network: Transformer, windows: np.ndarray) -> np.ndarray:
    """From (windows, streams, columns, frames) to (windows, streams, 3)."""
    return apply_in_batches(network, windows.reshape(-1, *windows.shape[2:])).reshape(len(windows), -1, 3)


def _train(
    network: Transformer,
    training: _Labelled,
    validation: _Labelled,
    settings: Settings,
    context: Context,
    rng: np.random.Generator,
) -> None:
    windows, classes = training
    shares = np.cumsum(np.bincount(classes)[classes] ** -0.5)  # Rare classes are drawn, and so augmented, more often.

    def batches() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        while True:
            rows = np.searchsorted(shares, rng.uniform(0, shares[-1], settings.batch_size))
            streams = rng.integers(windows.shape[1], size=len(rows))
            yield augmented(windows[rows, streams], classes[rows], settings.augmentation, rng)

    def validate() -> float:
        predicted = _logits(network, validation.windows).argmax(axis=-1)
        return macro_f1(validation.classes.repeat(windows.shape[1]), predicted.ravel())

    def loss(batch: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        return self_paced_loss(network(batch), targets, settings.confidence_penalty)

    steps = batches_per_epoch(len(windows) * windows.shape[1], settings.batch_size)
    rate = settings.learning_rate / (5 if context.start else 1)
    plan = Plan(
        settings.epochs, steps, rate, settings.weight_decay, 0.1, patience=settings.patience, bfloat16=settings.bfloat16
    )
    train_network(network, batches(), loss, plan, context.device, validate)
