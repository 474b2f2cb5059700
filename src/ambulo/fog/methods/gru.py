"""The default: a small ensemble of recurrent networks on features in the body's own frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from scipy.special import expit
from torch import nn
from torch.nn import functional

from ambulo.core.progress import track
from ambulo.fog.data import STEP_S, Probabilities, Stretch
from ambulo.fog.methods import Fitted, body_frame, controls, crops, overview
from ambulo.fog.methods.body_frame import FIXED, HISTORY, WAVE, BodyFrame
from ambulo.fog.methods.crops import Targets
from ambulo.fog.methods.overview import Overview
from ambulo.fog.methods.streaming import Streaming, with_history
from ambulo.models.graph import GRAPH_FILE, WEIGHTS_FILE
from ambulo.models.loop import Plan, seeded, shuffled_batches, train_network
from ambulo.models.methods import Context, setting
from ambulo.models.model import Model
from ambulo.models.weights import restore, to_safetensors, weights_of
from ambulo.stats import platt

SHAPES = 16
"""Learned waveform filters in each direction."""
LOSS_WEIGHTS = (1.0, 1.0, 0.5, 0.5)
"""For each of `crops.TARGETS`."""
OUTPUTS = len(Probabilities._fields)
FUTURE_HOPS = (3, 8)
"""Training also asks for the features this far ahead, which takes no labels and so cannot overfit them."""
SOON_SHARE, RISE_WEIGHT, RECENT_WEIGHT = 0.3, 0.4, 1.4
RECENT_S, RECENT_HOPS = 15.0, 127
AT_REST = -3.0
"""The log odds that a state of zeros stands for."""
OVERVIEW_SHARE = 0.4
"""Of a member's log odds."""
CONTINUES = True


@dataclass(frozen=True)
class Settings:
    """The settings of `gru`. Those that begin with `adapt_` hold when a model is carried on."""

    members: int = setting(5, 2, 20)
    """Networks, each of which leaves out one part of the training people."""
    width: int = setting(64, 2, 1024, search=(32, 128))
    steps: int = setting(500, 1)
    batch_size: int = setting(48, 1, 4096)
    learning_rate: float = setting(4e-3, search=(1e-3, 1e-2))
    weight_decay: float = setting(0.05, search=(0.005, 0.5))
    future_weight: float = setting(0.5, search=(0.0, 2.0))
    """The weight in the loss of foreseeing the features."""
    dropout: float = setting(0.15, 0, 0.9, search=(0.0, 0.4))
    variation: float = setting(1.0, 0, 4)
    """How far the speed and size of training crops vary: 1 is up to 15% and 35%."""
    balance: float = setting(0.7, 0, 1)
    """0 weighs every second the same, and 1 every person."""
    other_cohorts: float = setting(0.3, 0.001)
    """The weight of data from the second study on. A study in which nobody freezes trains the gates alone."""
    adapt_steps: int = setting(60, 1)
    adapt_learning_rate: float = 1e-3


class Member(nn.Module):
    """One network: learned waveform filters, a dense layer and a gated recurrent unit (GRU)."""

    def __init__(self, sensors: int, settings: Settings) -> None:
        super().__init__()
        self.shapes = nn.ModuleList(nn.Linear(WAVE, SHAPES, bias=False) for _ in range(3))
        self.scale = nn.BatchNorm1d(sensors * (FIXED + 3 * SHAPES))
        self.mix = nn.Linear(self.scale.num_features, settings.width)
        self.gru = nn.GRU(settings.width, settings.width)
        self.head = nn.Linear(settings.width, len(crops.TARGETS))
        self.future = nn.Linear(settings.width, len(FUTURE_HOPS) * sensors * FIXED)
        self.dropout = settings.dropout

    def forward(self, features: torch.Tensor, hidden: torch.Tensor | None = None) -> tuple[torch.Tensor, torch.Tensor]:
        """The log odds of `crops.TARGETS` at each hop.

        Parameters
        ----------
        features : Tensor, shape (hops, batch, sensors, FEATURES)
        hidden : Tensor, shape (1, batch, width), optional
            The state to go on from.

        Returns
        -------
        log_odds : Tensor, shape (hops, batch, len(TARGETS))
        hidden : Tensor, shape (1, batch, width)
        """
        states, hidden = self._states(features, hidden)
        return self.head(states), hidden

    def with_future_error(self, features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """As `forward` from a fresh state, with how badly the network foresees its own inputs.

        Parameters
        ----------
        features : Tensor, shape (hops, batch, sensors, FEATURES)

        Returns
        -------
        log_odds : Tensor, shape (hops, batch, len(TARGETS))
        error : Tensor, shape ()
            The mean squared error of the standardised features, FUTURE_HOPS ahead.
        """
        states, hops = self._states(features, None)[0], len(features) - max(FUTURE_HOPS)
        fixed = features[..., :FIXED].flatten(2)
        fixed = (fixed - fixed.mean((0, 1))) / (fixed.std((0, 1)) + 0.01)
        ahead = torch.cat([fixed[lead : lead + hops] for lead in FUTURE_HOPS], -1)
        return self.head(states), functional.mse_loss(self.future(states[:hops]), ahead)

    def _states(self, features: torch.Tensor, hidden: torch.Tensor | None) -> tuple[torch.Tensor, torch.Tensor]:
        fixed, *waves = features.split([FIXED, WAVE, WAVE, WAVE], -1)
        vertical, forward, sideways = (shapes(wave) for shapes, wave in zip(self.shapes, waves))
        signed = body_frame.squash(3 * torch.cat([vertical, forward], -1))
        inputs = torch.cat([fixed, signed, torch.log(sideways * sideways + 0.01)], -1)
        mixed = functional.gelu(self.mix(self.scale(inputs.reshape(-1, self.scale.num_features))))
        states, hidden = self.gru(
            self._dropped_out(mixed.view(-1, int(features.shape[1]), self.mix.out_features)), hidden
        )
        return self._dropped_out(states), hidden

    def _dropped_out(self, values: torch.Tensor) -> torch.Tensor:
        """Dropout with one mask for a whole crop, which costs next to nothing."""
        return values * functional.dropout(torch.ones_like(values[:1]), self.dropout) if self.training else values


def _evidence(log_odds: torch.Tensor, past: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The outputs before calibration, from log odds of (hops, TARGETS) and the last RECENT_HOPS of the first of them.

    A freeze that has only just begun still looks like one that is about to, and shows in a rise of the odds. Freezes
    also come in clusters, which outlast the crops that the networks train on.
    """
    frozen, soon, earlier = log_odds[:, :OUTPUTS].unbind(1)
    hidden_odds = SOON_SHARE * torch.sigmoid(soon)
    now = torch.log((frozen.clamp(-30, 30).exp() + hidden_odds) / (1 - hidden_odds))
    series = torch.cat([past + AT_REST, now])
    fading = torch.exp(torch.arange(-RECENT_HOPS, 1) * STEP_S / RECENT_S)
    recent = functional.conv1d(torch.sigmoid(series)[None, None], (fading / fading.sum())[None, None])[0, 0]
    now = now + RISE_WEIGHT * (now - series[RECENT_HOPS - 1 : -1]) + RECENT_WEIGHT * recent
    return torch.stack([now, soon, earlier], 1), series[-RECENT_HOPS:] - AT_REST


class Ensemble(nn.Module):
    """The whole model: features, the members with their overviews and gates, and their calibration."""

    slope: torch.Tensor
    intercept: torch.Tensor

    def __init__(self, sensors: int, settings: Settings, plain: bool = True) -> None:
        super().__init__()
        self.sensors, self.frame = sensors, BodyFrame()
        self.members = nn.ModuleList(Member(sensors, settings) for _ in range(settings.members))
        self.overviews = nn.ModuleList(
            Overview(sensors, settings.width // 2, len(crops.TARGETS)) for _ in range(settings.members * plain)
        )
        self.gates = nn.ModuleList(Overview(sensors, settings.width // 2, 1) for _ in range(settings.members * plain))
        self.register_buffer("slope", torch.ones(OUTPUTS))
        self.register_buffer("intercept", torch.zeros(OUTPUTS))
        traits = sensors * (overview.TRAITS + 1) * overview.PAST_HOPS
        self.memories = [sensors * body_frame.MEMORY, traits, RECENT_HOPS] + [settings.width] * settings.members

    def features(self, samples: torch.Tensor, memory: torch.Tensor | None = None) -> tuple[torch.Tensor, torch.Tensor]:
        """What the members read.

        Parameters
        ----------
        samples : Tensor, shape (batch, HISTORY + hops * HOP, 3 * sensors)
            Acceleration, in m/s².
        memory : Tensor, shape (batch * sensors, MEMORY), optional

        Returns
        -------
        features : Tensor, shape (hops, batch, sensors, FEATURES)
        memory : Tensor, shape (batch * sensors, MEMORY)
        """
        count = int(samples.shape[0]) * self.sensors
        memory = torch.zeros(count, body_frame.MEMORY) if memory is None else memory
        features, memory = self.frame(samples.transpose(1, 2).reshape(count, 3, -1), memory)
        return features.view(count // self.sensors, self.sensors, -1, body_frame.FEATURES).permute(2, 0, 1, 3), memory

    def log_odds(
        self, part: int, features: torch.Tensor, summaries: torch.Tensor, hidden: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """What one member and its overview make of a single signal together.

        Parameters
        ----------
        features : Tensor, shape (hops, 1, sensors, FEATURES)
        summaries : Tensor, shape (hops, 1, sensors * INPUTS)
        hidden : Tensor, shape (1, 1, width), optional

        Returns
        -------
        log_odds : Tensor, shape (hops, len(TARGETS))
        hidden : Tensor, shape (1, 1, width)
        """
        recurrent, next_hidden = self.members[part](features, hidden)
        if not self.overviews:
            return recurrent[:, 0], next_hidden
        plain = self.overviews[part](summaries[:, 0])
        return (1 - OVERVIEW_SHARE) * recurrent[:, 0] + OVERVIEW_SHARE * plain, next_hidden

    def gated(self, evidence: torch.Tensor, summaries: torch.Tensor, parts: Sequence[int]) -> torch.Tensor:
        """Multiplies the chances of being frozen by that of moving like a freeze, and not like a control or tremor.

        Parameters
        ----------
        evidence : Tensor, shape (hops, OUTPUTS)
            Log odds. So is the result.
        summaries : Tensor, shape (hops, 1, sensors * INPUTS)
        parts : sequence of int
            Whose gates to ask.
        """
        if not self.gates:
            return evidence
        gate = torch.stack([self.gates[part](summaries[:, 0]) for part in parts]).mean(0)
        against, shut = (torch.exp(-odds.clamp(-30, 30)) for odds in (evidence, gate))
        # The time before a freeze is walking, which no gate should take for a freeze.
        return -torch.log(against + (1 + against) * shut * torch.tensor([1.0, 0.0, 1.0]))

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
        slow, traits, past, *hiddens = memory.split(self.memories, 1)
        features, slow = self.features(samples, slow)
        summaries, traits = overview.summaries(features, traits[0])
        log_odds, hiddens = zip(*(self.log_odds(part, features, summaries, h[None]) for part, h in enumerate(hiddens)))
        evidence, past = _evidence(torch.stack(log_odds).mean(0), past[0])
        evidence = self.gated(evidence, summaries, range(len(self.members)))
        memory = torch.cat([slow.view(1, -1), traits[None], past[None], *(hidden[0] for hidden in hiddens)], 1)
        return torch.sigmoid(evidence * self.slope + self.intercept)[None], memory


def fit(stretches: Sequence[Stretch], channels: Sequence[str], settings: Settings, context: Context) -> Fitted:
    """Train the ensemble or, with `context.start`, carry that model on for a few steps.

    Notes
    -----
    1. Deal the people into as many parts as there are members.
    2. Draw a pool of varied crops, in which people count nearly alike, and compute their `BodyFrame` features once.
    3. Train each member on all parts but its own, to tell `crops.TARGETS` and to foresee its features. Train its
       `Overview` on single moments of the same crops. On other crops, train its gate to tell freezes from
       controls and from tremor at rest. Only gates see those, as they would blunt the members.
    4. Let each member predict the part that it left out. Those predictions are as good as a stranger's.
    5. Sharpen the odds of freezing by those of being about to, by their rise, and by the last 15 s. Gate them.
    6. Calibrate each output on the first cohort's held-out predictions, by Platt's method. A model that is carried on
       keeps its gates and its calibration, as it has too little data for new ones.

    References
    ----------
    ambulo's own design, for a model that is causal, trains on a laptop, and sets its thresholds on unseen people.
    """
    control = controls.are_controls(stretches)
    parts, by_person = parts_of(stretches, settings.members, context.seed)
    wanted = [crops.targets(stretch, part) for stretch, part in zip(stretches, parts)]
    own = np.array([stretch.person.cohort == stretches[0].person.cohort for stretch in stretches])
    weights = crops.person_weights(stretches, settings.balance) * np.where(own | control, 1, settings.other_cohorts)
    steps, rate = settings.steps, settings.learning_rate
    with seeded(context.seed) as rng:
        if context.start:
            ensemble = restored(context.start, len(channels), settings)
            steps, rate = settings.adapt_steps, settings.adapt_learning_rate
        else:
            ensemble = Ensemble(len(channels), settings)
        count = max(steps * settings.batch_size // 2, 2 * settings.batch_size)
        plan = Plan(1, steps, rate, settings.weight_decay, warm_up_share=0.15)
        drawn = crops.draw_crops(stretches, wanted, weights * ~control, count, HISTORY, rng, settings.variation)
        _train_members(ensemble, drawn, plan, settings, context, rng)
        if not context.start:
            to_gate = [controls.gate_targets(*about) for about in zip(wanted, control)]
            drawn = crops.draw_crops(stretches, to_gate, weights, count // 2, HISTORY, rng, settings.variation)
            _train_gates(ensemble, drawn, plan, context, rng)
    log_odds = [held_out(ensemble, stretch.samples, part) for stretch, part in zip(stretches, parts)]
    if not context.start:
        _calibrate(ensemble, log_odds, wanted, weights * own)
    graph = Streaming(ensemble, 3 * len(channels), HISTORY, sum(ensemble.memories)).graph()
    return Fitted(
        {GRAPH_FILE: graph, WEIGHTS_FILE: to_safetensors(ensemble)},
        [Probabilities(*expit(odds * ensemble.slope.numpy() + ensemble.intercept.numpy()).T) for odds in log_odds],
        held_out=by_person and not context.start,
        hindsight_s=crops.HINDSIGHT_S,
    )


def parts_of(stretches: Sequence[Stretch], count: int, seed: int) -> tuple[list[np.ndarray], bool]:
    """As `crops.inner_parts`, each of shape (decisions,), with patients and controls dealt apart."""
    control = controls.are_controls(stretches)
    kinds = [[stretch for stretch, flag in zip(stretches, control) if flag == kind] for kind in (False, True)]
    dealt = [crops.inner_parts(kind, count, seed) for kind in kinds if kind]
    parts = [iter(own) for own, _ in dealt]
    return [next(parts[int(flag)]) for flag in control], dealt[0][1]


def restored(model: Model, sensors: int, settings: Settings) -> Ensemble:
    """A model's ensemble. One that was trained without overviews and gates goes on without."""
    weights = weights_of(model)
    ensemble = Ensemble(sensors, settings, plain=any(name.startswith("gates") for name in weights))
    restore(ensemble, weights)
    return ensemble.eval()


@torch.no_grad()
def _pool(ensemble: Ensemble, drawn: Iterator[tuple[np.ndarray, Targets]]) -> tuple[torch.Tensor, Targets]:
    """The features of all crops, computed once for all members."""
    features, targets = [], []
    while batch := list(islice(drawn, 16)):
        features.append(ensemble.features(torch.tensor(np.stack([samples for samples, _ in batch])))[0].transpose(0, 1))
        targets += [wanted for _, wanted in batch]
    return torch.cat(features), Targets(*map(np.stack, zip(*targets)))


def _loss_weights(targets: Targets, part: int) -> np.ndarray:
    """For the member that leaves out this part, in the shape of the truth."""
    weights = np.isfinite(targets.truth) * (targets.weight * (targets.part != part))[..., None]
    return weights * np.array(LOSS_WEIGHTS, np.float32)


def _train_members(
    ensemble: Ensemble,
    drawn: Iterator[tuple[np.ndarray, Targets]],
    plan: Plan,
    settings: Settings,
    context: Context,
    rng: np.random.Generator,
) -> None:
    pool = _pool(ensemble, drawn)
    for part, member in track(enumerate(ensemble.members), "Training", settings.members):
        assert isinstance(member, Member)
        _train(member, part, *pool, plan, settings, context, rng)
    inputs, moments = overview.some_moments(*pool, every=8)
    for part, network in enumerate(ensemble.overviews):
        overview.train(network, inputs, moments.truth, _loss_weights(moments, part), plan, context, rng)


def _train(
    member: Member,
    part: int,
    features: torch.Tensor,
    targets: Targets,
    plan: Plan,
    settings: Settings,
    context: Context,
    rng: np.random.Generator,
) -> None:
    weights, truth = _loss_weights(targets, part), np.nan_to_num(targets.truth)
    usable = np.flatnonzero(weights.any(axis=(1, 2)))

    def loss(inputs: torch.Tensor, wanted: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
        member.scale.train(context.start is None)  # One patient's minutes must not reset the scale of the inputs.
        log_odds, future_error = member.with_future_error(inputs.transpose(0, 1).contiguous())
        error = functional.binary_cross_entropy_with_logits(log_odds.transpose(0, 1), wanted, weight)
        return error + settings.future_weight * future_error

    if len(usable):
        rows = (usable[batch] for batch in shuffled_batches(len(usable), settings.batch_size, rng))
        train_network(member, ((features[r], truth[r], weights[r]) for r in rows), loss, plan, context.device)
    member.eval()


def _train_gates(
    ensemble: Ensemble,
    drawn: Iterator[tuple[np.ndarray, Targets]],
    plan: Plan,
    context: Context,
    rng: np.random.Generator,
) -> None:
    inputs, moments = overview.some_moments(*_pool(ensemble, controls.with_tremor(drawn, HISTORY, rng)), every=2)
    frozen = moments.truth[:, :1]
    for part, network in enumerate(ensemble.gates):
        weight = (moments.weight * (moments.part != part))[:, None]
        kinds = np.array([weight * (frozen == value) for value in (0, 1)])
        balanced = (kinds / kinds.sum(axis=1, keepdims=True).clip(1)).sum(axis=0) * np.count_nonzero(kinds) / 2
        overview.train(network, inputs, frozen, balanced, plan, context, rng)


@torch.no_grad()
def held_out(ensemble: Ensemble, samples: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """Each decision's log odds before calibration, shape (decisions, OUTPUTS), by the member that left it out.

    Parameters
    ----------
    samples : ndarray, shape (decisions * HOP, 3 * sensors)
    parts : ndarray of int, shape (decisions,)
    """
    features = ensemble.features(with_history(samples, HISTORY)[None])[0]
    summaries, log_odds = overview.summaries(features)[0], np.empty((len(parts), OUTPUTS))
    for part in np.unique(parts):
        evidence = _evidence(ensemble.log_odds(part, features, summaries)[0], torch.zeros(RECENT_HOPS))[0]
        log_odds[parts == part] = ensemble.gated(evidence, summaries, [part]).numpy()[parts == part]
    return log_odds


def _calibrate(ensemble: Ensemble, log_odds: list[np.ndarray], wanted: list[Targets], weights: np.ndarray) -> None:
    scores, truth = np.concatenate(log_odds), np.concatenate([targets.truth for targets in wanted])
    weight = np.repeat(weights, [len(values) for values in log_odds])
    for output in range(OUTPUTS):
        known = np.isfinite(truth[:, output]) & (weight > 0)
        if known.any():
            fitted = platt(scores[known, output], truth[known, output] > 0, weight[known] / weight[known].mean())
            ensemble.slope[output], ensemble.intercept[output] = fitted
