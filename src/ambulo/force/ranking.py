"""Scores every set of sensors with one network, trained with sensors dropped at random."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ambulo.core.recording import sensor_of
from ambulo.force.methods import dilated
from ambulo.force.methods.crops import Crops, channel_scales
from ambulo.force.methods.networks import Scaled, masked_error
from ambulo.force.training import Shared
from ambulo.models.loop import seeded, train_network
from ambulo.workflow.splits import Split

LONGER = 2.0
"""It has more to learn than a network for one set."""
FORWARD_PASSES, CROPS_PER_PERSON, CROPS_AT_ONCE = 300_000, (6, 150), 256


class _AnySensors(nn.Module):
    """The default network, which is also told which sensors are there."""

    spread_over: torch.Tensor

    def __init__(self, scaled: Scaled, site_of_column: Sequence[int], settings: dilated.Settings) -> None:
        super().__init__()
        sites = max(site_of_column) + 1
        self.scaled, self.member = scaled, dilated.Member(len(site_of_column) + sites, settings)
        self.register_buffer("spread_over", torch.eye(sites)[:, [*site_of_column, *range(sites)]])

    def series(self, signals: torch.Tensor) -> torch.Tensor:
        return functional.pad(self.scaled(signals), (0, 0, 0, len(self.spread_over)), value=1.0)

    def forward(self, signals: torch.Tensor, present: torch.Tensor) -> torch.Tensor:
        return self.member(self.series(signals) * (_weights(present) @ self.spread_over)[..., None])

    def errors(self, signals: torch.Tensor, force_bw: torch.Tensor, sets: torch.Tensor) -> torch.Tensor:
        """The mean absolute error of each set. The first layer is linear, so each sensor passes through it once."""
        series = self.series(signals)
        base = self.member.stem(torch.zeros_like(series))
        parts = torch.stack([self.member.stem(series * own[:, None]) - base for own in self.spread_over]).flatten(1)
        known, truth, found = force_bw.isfinite(), force_bw.nan_to_num(), []
        for some in _weights(sets).split(max(1, CROPS_AT_ONCE // len(signals))):
            hidden = ((some @ parts).view(-1, *base.shape) + base).flatten(0, 1)
            estimates = self.member.after_stem(hidden).view(len(some), *truth.shape)
            found.append(((estimates - truth).abs() * known).sum((1, 2, 3)) / known.sum())
        return torch.cat(found)


def _weights(present: torch.Tensor) -> torch.Tensor:
    """Keeps the input's size the same for any number of sensors."""
    return present * present.sum(1, keepdim=True).rsqrt()


def rank_sets(shared: tuple[Shared, dilated.Settings, np.ndarray], split: Split[int]) -> np.ndarray:
    """Scores every set on the tested people of one split.

    Parameters
    ----------
    shared : Shared, Settings, and ndarray of bool, shape (sets, sites)
        Each row of the array says which sites a set has, in the order of the channels.

    Returns
    -------
    ndarray, shape (people, sets)
        MAE in % of body weight. It serves to compare sets, and is no accuracy.

    Notes
    -----
    1. Train a wider default network for twice as long, giving each crop a random set, and small sets most often.
    2. Draw crops of each tested person: fewer, the more sets there are.
    3. Score every set on those same crops.

    References
    ----------
    ambulo's own design: one training serves all sets.
    """
    (walks, channels, context), settings, sets = shared
    sites = list(dict.fromkeys(map(sensor_of, channels)))
    settings = replace(settings, width=settings.width * 4 // 3)
    training = dilated.prepared([walks[number] for number in split.train], settings)
    sizes = sets.sum(axis=1)
    # Small sets are few, but they matter most and differ most.
    shares = np.cumsum(1 / (np.bincount(sizes)[sizes] * sizes))
    with seeded(context.seed) as rng:
        site_of_column = [sites.index(sensor_of(channel)) for channel in channels for _ in range(3)]
        network = _AnySensors(Scaled(*channel_scales(training)), site_of_column, settings)

        def drawn() -> Iterator[tuple[np.ndarray, ...]]:
            for signals, force_bw in dilated.batches(training, channels, settings, rng):
                present = sets[np.searchsorted(shares, rng.uniform(0, shares[-1], len(signals)))]
                yield signals, force_bw, present.astype(np.float32)

        plan = dilated.plan_for(training, settings, LONGER)
        train_network(network, drawn(), lambda x, y, on: masked_error(network(x, on), y, 1), plan, context.device)
    people = sorted({walks[number].person for number in split.test})
    count, errors_bw = int(np.clip(FORWARD_PASSES // (len(sets) * len(people)), *CROPS_PER_PERSON)), []
    with torch.no_grad():
        for person in people:
            own = [walks[number] for number in split.test if walks[number].person == person]
            signals, force_bw = Crops(own, dilated.FRAMES, dilated.context_of(settings)).draw(count, rng)
            errors_bw.append(network.errors(torch.tensor(signals), torch.tensor(force_bw), torch.tensor(sets).float()))
    return 100 * torch.stack(errors_bw).numpy()
