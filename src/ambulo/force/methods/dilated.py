"""The default: a few dilated convolutions at half the rate, with no padding, so that a recording has no seams."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ambulo.force.data import Walk, on_one_clock, with_mirrors
from ambulo.force.methods import Fitted
from ambulo.force.methods.crops import Crops, channel_scales, random_turns
from ambulo.force.methods.networks import Scaled, masked_error, model_files, take_weights
from ambulo.models.loop import Plan, seeded, train_network
from ambulo.models.methods import Context, setting
from ambulo.signal import mounting

FRAMES = 48
"""Of force in a training crop."""
TURNS = 512
"""Random turns of the sensors, made once and drawn from."""
MAX_STEPS = 6000
CONTINUES = True


@dataclass(frozen=True)
class Settings:
    """Each of `members` networks has `blocks` residual blocks of `width` channels. Each block doubles the context."""

    width: int = setting(48, 2, 512, search=(24, 96))
    blocks: int = setting(4, 1, 6, search=(3, 5))
    members: int = setting(1, 1, 16)
    steps: int = 0
    """0 takes more steps for more data, from 1,500 to 6,000."""
    batch_size: int = setting(32, 2, 4096)
    learning_rate: float = setting(5e-3, search=(1e-3, 1e-2))
    weight_decay: float = setting(0.05, search=(0.005, 0.5))
    turn_degrees: float = setting(10.0, 0, 90, search=(0.0, 20.0))
    """How far sensors are tilted in training; about the limb, where that axis is known, twice as far."""
    align_clocks: bool = True


class Member(nn.Module):
    """One network: a stem that halves the rate, residual blocks, and a head that gives two frames at a time."""

    def __init__(self, columns: int, settings: Settings) -> None:
        super().__init__()
        width, self.dilations = settings.width, [2**block for block in range(settings.blocks)]
        self.stem = nn.Sequential(nn.Conv1d(columns, width, 6, 2), nn.BatchNorm1d(width))
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Conv1d(width, width, 3, dilation=d), nn.BatchNorm1d(width), nn.GELU(), nn.Conv1d(width, width, 1)
            )
            for d in self.dilations
        )
        self.head = nn.Conv1d(width, 4, 1)

    def forward(self, series: torch.Tensor) -> torch.Tensor:
        """From standardised signals to force in body weights.

        Parameters
        ----------
        series : Tensor, shape (batch, columns, frames + 2 * context)

        Returns
        -------
        Tensor, shape (batch, frames, 2)
        """
        return self.after_stem(self.stem(series))

    def after_stem(self, hidden: torch.Tensor) -> torch.Tensor:
        """From the stem's output to force in body weights.

        Parameters
        ----------
        hidden : Tensor, shape (batch, width, frames / 2 + context - 2)

        Returns
        -------
        Tensor, shape (batch, frames, 2)
        """
        for dilation, block in zip(self.dilations, self.blocks):
            hidden = hidden[..., dilation:-dilation] + block(hidden)
        two_frames = self.head(functional.gelu(hidden)).transpose(1, 2)
        return functional.softplus(two_frames.reshape(two_frames.shape[0], -1, 2), 8)


def context_of(settings: Settings) -> int:
    """The frames that the network uses up at each end."""
    return 2 ** (settings.blocks + 1)


class Network(nn.Module):
    """The members, behind one standardisation by the scales of `walks`."""

    def __init__(self, walks: Sequence[Walk], settings: Settings) -> None:
        super().__init__()
        self.scaled = Scaled(*channel_scales(walks))
        self.members = nn.ModuleList(Member(walks[0].signals.shape[1], settings) for _ in range(settings.members))

    def forward(self, signals: torch.Tensor) -> torch.Tensor:
        """From signals in SI units to the members' mean force in body weights.

        Parameters
        ----------
        signals : Tensor, shape (batch, frames + 2 * context, columns)

        Returns
        -------
        Tensor, shape (batch, frames, 2)
        """
        series = self.scaled(signals)
        return torch.stack([member(series) for member in self.members]).mean(0)


class BothWays(nn.Module):
    """The mean of the estimates for a person and for their mirror image, so that no side is favoured."""

    def __init__(self, network: nn.Module, channels: Sequence[str]) -> None:
        super().__init__()
        self.network, self.columns = network, mounting.columns_of(mounting.twins(channels), channels)
        self.signs = torch.tensor(mounting.mirror_signs(channels))

    def forward(self, signals: torch.Tensor) -> torch.Tensor:
        """From signals in SI units to force in body weights.

        Parameters
        ----------
        signals : Tensor, shape (batch, frames + 2 * context, columns)

        Returns
        -------
        Tensor, shape (batch, frames, 2)
        """
        return (self.network(signals) + self.network(signals[..., self.columns] * self.signs)[..., [1, 0]]) / 2


def prepared(walks: Sequence[Walk], settings: Settings) -> list[Walk]:
    """The training walks with offset clocks put right, and their mirror images."""
    return with_mirrors(on_one_clock(walks) if settings.align_clocks else walks)


def batches(
    walks: Sequence[Walk], channels: Sequence[str], settings: Settings, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Endless crops, with each sensor turned a little at random.

    Yields
    ------
    signals : ndarray, shape (batch_size, FRAMES + 2 * context, columns)
    force_bw : ndarray, shape (batch_size, FRAMES, 2)
    """
    degrees = settings.turn_degrees * np.array([1, 1, 2 if all(walks[0].axes) else 1])
    crops, turns = Crops(walks, FRAMES, context_of(settings)), random_turns(TURNS, channels, degrees.tolist(), rng)
    while True:
        signals, force_bw = crops.draw(settings.batch_size, rng)
        yield signals @ turns[rng.integers(TURNS, size=len(signals))], force_bw


def plan_for(walks: Sequence[Walk], settings: Settings, longer: float = 1.0, slower: float = 1.0) -> Plan:
    """The training plan, with the steps multiplied by `longer` and the learning rate divided by `slower`."""
    measured = sum(int(walk.measured.sum()) for walk in walks)
    steps = round(longer * (settings.steps or np.clip(5 * np.sqrt(measured), 1500, MAX_STEPS)))
    epochs = min(steps, 10)
    return Plan(epochs, steps // epochs, settings.learning_rate / slower, settings.weight_decay, 0.15, clip_norm=None)


def fit(walks: Sequence[Walk], channels: Sequence[str], settings: Settings, context: Context) -> Fitted:
    """Trains the network, or fine-tunes `context.start` at half the learning rate.

    Notes
    -----
    1. Put offset clocks right, and add the mirror image of each walk where the axes are known.
    2. Draw crops around measured force, with the same share for each person, and turn each sensor a little.
    3. Train each member on the mean absolute error, for a number of steps that grows with the root of the data.
       Nobody is held out, as nothing stops early.
    4. Where the sensors are symmetric, export the mean over a person and their mirror image.

    References
    ----------
    ambulo's own design: it is more accurate on unseen people than the paper's network, and trains far faster. The
    figures are in docs/force.md.
    """
    symmetric = all(walk.mirror is not None for walk in walks) and set(mounting.twins(channels)) == set(channels)
    walks = prepared(walks, settings)
    with seeded(context.seed) as rng:
        network = Network(walks, settings)
        if context.start:
            take_weights(network, context.start, channels, keep_scales=True)
        drawn, plan = batches(walks, channels, settings, rng), plan_for(walks, settings, slower=1 + bool(context.start))
        for member in network.members:
            alone = nn.Sequential(network.scaled, member)
            train_network(alone, drawn, lambda x, y, net=alone: masked_error(net(x), y, 1), plan, context.device)
    exported, reach = BothWays(network, channels) if symmetric else network, context_of(settings)
    return Fitted(model_files(network, exported, FRAMES + 2 * reach, 3 * len(channels), [0, 1]), reach)
