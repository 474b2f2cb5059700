"""The paper's Transformer over task tokens (its equations 4 to 13), and how its deep models train."""

from collections.abc import Callable

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ambulo.models.loop import Plan, batches_per_epoch, shuffled_batches, train_network
from ambulo.models.methods import Context
from ambulo.models.weights import to_onnx
from ambulo.screen.inputs import InputTable
from ambulo.screen.methods.task_transformer import Schedule
from ambulo.workflow.splits import hold_out

WIDTH, HEADS, LAYERS = 128, 4, 3
VALIDATION_SHARE = 0.15


class _Layer(nn.Module):
    def __init__(self, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.queries_keys_values = nn.Linear(WIDTH, 3 * WIDTH)
        self.out = nn.Linear(WIDTH, WIDTH)
        wide = nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Dropout(dropout), nn.Linear(4 * WIDTH, WIDTH)
        self.feed_forward = nn.Sequential(nn.LayerNorm(WIDTH), *wide, nn.Dropout(dropout))

    def forward(self, states: torch.Tensor, barred: torch.Tensor, last: bool) -> tuple[torch.Tensor, torch.Tensor]:
        """Also gives the class token's attention. In the last layer, only the class token is carried on."""
        parts = self.queries_keys_values(self.norm(states)).view(-1, int(states.shape[1]), 3, HEADS, WIDTH // HEADS)
        queries, keys, values = parts.permute(2, 0, 3, 1, 4).unbind()
        if last:
            queries, states = queries[:, :, :1], states[:, :1]
        attention = torch.softmax(queries @ keys.transpose(2, 3) * (WIDTH // HEADS) ** -0.5 + barred, -1)
        states = states + self.out((attention @ values).transpose(1, 2).flatten(2))
        return states + self.feed_forward(states), attention[:, :, 0, 1:].mean(1)


class Aggregator(nn.Module):
    """Classifies a person from `count` tokens of `size` values each.

    Notes
    -----
    1. Project each token, add its position, and weight it by its share of the valid tokens.
    2. Put a class token in front, and run three pre-norm Transformer layers that cannot see missing tokens.
    3. Classify the class token. Its attention, averaged over heads and layers, is the readout.

    The last layer computes the class token alone, which gives the same logits.

    References
    ----------
    The screening paper (docs/papers/screening.md), equations 4 to 13.
    """

    def __init__(self, count: int, size: int, dropout: float, positions: bool = True, attention: bool = True) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(size), nn.Linear(size, WIDTH), nn.GELU(), nn.Dropout(dropout))
        self.positions, self.summary = (nn.Parameter(0.02 * torch.randn(1, n, WIDTH)) for n in (count, 1))
        self.layers = nn.ModuleList(_Layer(dropout) for _ in range(LAYERS))
        narrow = nn.Linear(WIDTH, WIDTH // 2), nn.GELU(), nn.Dropout(dropout), nn.Linear(WIDTH // 2, 2)
        self.head = nn.Sequential(nn.LayerNorm(WIDTH), *narrow)
        self.use_positions, self.use_attention = float(positions), attention

    def forward(self, tokens: torch.Tensor, valid: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The logits, and each token's share of the attention.

        Parameters
        ----------
        tokens : Tensor, shape (occasions, tokens, width)
        valid : Tensor, shape (occasions, tokens)
            1 where a token was measured, and else 0.

        Returns
        -------
        logits : Tensor, shape (occasions, 2)
            For control and PD.
        shares : Tensor, shape (occasions, tokens)
            Each row sums to 1.
        """
        shares = valid / valid.sum(1, keepdim=True).clamp_min(1)
        states = (self.project(tokens) + self.use_positions * self.positions) * shares[..., None]
        if not self.use_attention:
            return self.head(states.sum(1)), shares
        # The class token, `summary`, goes first. A missing token is barred by a large negative attention score.
        barred = (torch.cat([torch.ones_like(valid[:, :1]), valid], 1)[:, None, None] - 1) * 1e4
        states = torch.cat([self.summary + torch.zeros_like(states[:, :1]), states], 1)
        attended = torch.zeros_like(valid)
        for number, layer in enumerate(self.layers):
            states, attention = layer(states, barred, number == LAYERS - 1)
            attended = attended + attention
        return self.head(states[:, 0]), attended / attended.sum(1, keepdim=True).clamp_min(1e-12)


def head_graph(head: nn.Module, count: int, size: int) -> bytes:
    """The ONNX graph of a network that takes and gives what `Aggregator` does, for any batch size."""
    inputs = {"tokens": torch.randn(2, count, size), "valid": torch.ones(2, count)}
    return to_onnx(head, inputs, ["logits", "attention"], {name: [0] for name in (*inputs, "logits", "attention")})


def train_classifier(
    network: nn.Module,
    inputs: Callable[[np.ndarray], tuple[np.ndarray, ...]],
    table: InputTable,
    settings: Schedule,
    context: Context,
    rng: np.random.Generator,
) -> None:
    """Train a network in place.

    Parameters
    ----------
    network : Module
        Takes what `inputs` gives, and gives logits first.
    inputs : callable, on an array of shape (batch,)
        From row numbers of the table to the network's arguments.

    Notes
    -----
    1. Hold out a stratified part of the people: one in seven, for the paper's 15%.
    2. Minimise the cross-entropy on the others, with both groups weighing alike.
    3. Stop when the held-out balanced accuracy no longer rises, and keep the best weights.

    References
    ----------
    The screening paper (docs/papers/screening.md), section 3.8.
    """
    held = table.among(hold_out(table.groups, VALIDATION_SHARE, context.seed).test)
    training, validation = np.flatnonzero(~held), np.flatnonzero(held)
    truth, weights = table.has_pd.astype(np.int64), table.balanced_weights.astype(np.float32)
    checked = [inputs(validation[start : start + 16]) for start in range(0, len(validation), 16)]

    def loss(wanted: torch.Tensor, weight: torch.Tensor, *given: torch.Tensor) -> torch.Tensor:
        return (functional.cross_entropy(network(*given)[0], wanted, reduction="none") * weight).mean()

    def balanced_accuracy() -> float:
        device = next(network.parameters()).device
        predicted = torch.cat(
            [network(*(torch.tensor(x, device=device) for x in batch))[0].argmax(1) for batch in checked]
        )
        right = predicted.cpu().numpy() == truth[validation]
        return float(np.mean([right[truth[validation] == group].mean() for group in np.unique(truth[validation])]))

    steps = batches_per_epoch(len(training), settings.batch_size)
    plan = Plan(settings.epochs, steps, settings.learning_rate, settings.weight_decay, patience=settings.patience)
    batches = (training[batch] for batch in shuffled_batches(len(training), settings.batch_size, rng))
    feed = ((truth[rows], weights[rows], *inputs(rows)) for rows in batches)
    train_network(network, feed, loss, plan, context.device, balanced_accuracy)
