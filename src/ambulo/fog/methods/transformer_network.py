"""The paper's Transformer, its loss, and a form of it that gives the same answers with less arithmetic."""

import torch
from torch import nn
from torch.nn import functional

KERNELS = (3, 7, 15)
CONFIDENCE_STEPS, CONFIDENCE_WEIGHTS, TARGET_CONFIDENCE = (0.6, 0.8), (0.5, 0.7, 1.0), 0.8


class Stem(nn.Module):
    """Convolutions at several scales, compressed, and weighted by squeeze and excitation."""

    def __init__(self, columns: int, width: int) -> None:
        super().__init__()
        branch, squeezed = max(width // 4, 4), max(width // 8, 2)
        self.branches = nn.ModuleList(
            nn.Sequential(nn.Conv1d(columns, branch, k, padding=k // 2), nn.BatchNorm1d(branch), nn.GELU())
            for k in KERNELS
        )
        self.compress = nn.Conv1d(branch * len(KERNELS), width, 1)
        self.excite = nn.Sequential(nn.Linear(width, squeezed), nn.ReLU(), nn.Linear(squeezed, width), nn.Sigmoid())

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        """Make a token of each frame.

        Parameters
        ----------
        windows : Tensor, shape (batch, columns, frames)
            In standard deviations.

        Returns
        -------
        Tensor, shape (batch, frames, width)
        """
        tokens = self.compress(torch.cat([branch(windows) for branch in self.branches], 1)).transpose(1, 2)
        return tokens * self.excite(tokens.mean(1, keepdim=True))


class Block(nn.Module):
    """Self-attention and a feed-forward layer, each after a layer norm and with a residual connection."""

    def __init__(self, width: int, heads: int, expansion: int, dropout: float) -> None:
        super().__init__()
        self.heads, self.dropout = heads, nn.Dropout(dropout)
        self.before_attention, self.before_forward = nn.LayerNorm(width), nn.LayerNorm(width)
        self.query, self.key, self.value, self.merge = (nn.Linear(width, width) for _ in range(4))
        self.feed_forward = nn.Sequential(
            nn.Linear(width, expansion * width), nn.GELU(), nn.Linear(expansion * width, width)
        )

    def forward(self, tokens: torch.Tensor, first_only: bool = False) -> torch.Tensor:
        """Update the tokens.

        Parameters
        ----------
        tokens : Tensor, shape (batch, tokens, width)
        first_only : bool
            Update and return just the class token.

        Returns
        -------
        Tensor, shape (batch, tokens or 1, width)
        """
        normed = self.before_attention(tokens)
        tokens, asking = (tokens[:, :1], normed[:, :1]) if first_only else (tokens, normed)
        parts = self.query(asking), self.key(normed), self.value(normed)
        size = self.query.out_features // self.heads
        query, key, value = (part.reshape(-1, int(part.shape[1]), self.heads, size).transpose(1, 2) for part in parts)
        attended = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        tokens = tokens + self.dropout(self.merge(attended))
        return tokens + self.dropout(self.feed_forward(self.before_forward(tokens)))


class Transformer(nn.Module):
    """The stem, a class token with learned positions, the blocks, and a linear head on the class token."""

    def __init__(
        self, columns: int, frames: int, width: int, blocks: int, heads: int, expansion: int, dropout: float
    ) -> None:
        super().__init__()
        self.stem = Stem(columns, width)
        self.class_token = nn.Parameter(0.02 * torch.randn(1, 1, width))
        self.positions = nn.Parameter(0.02 * torch.randn(1, frames + 1, width))
        self.blocks = nn.ModuleList(Block(width, heads, expansion, dropout) for _ in range(blocks))
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Dropout(dropout), nn.Linear(width, 3))

    def forward(self, windows: torch.Tensor, plain: bool = False) -> torch.Tensor:
        """Class windows as normal, pre-freeze or freeze.

        Parameters
        ----------
        windows : Tensor, shape (batch, columns, frames)
            In standard deviations.
        plain : bool
            Update all tokens in the last block, as the paper does. Just the class token is read, so the answer is the
            same.

        Returns
        -------
        Tensor, shape (batch, 3)
            Logits.
        """
        tokens = self.stem(windows)
        tokens = torch.cat([self.class_token + torch.zeros_like(tokens[:, :1]), tokens], 1) + self.positions
        for block in self.blocks:
            tokens = block(tokens, block is self.blocks[-1] and not plain)
        return self.head(tokens[:, 0])


def self_paced_loss(logits: torch.Tensor, targets: torch.Tensor, confidence_penalty: float) -> torch.Tensor:
    """The loss of progressive self-paced learning, in which a window counts more as the network grows sure of it.

    Parameters
    ----------
    logits : Tensor, shape (batch, 3)
    targets : Tensor, shape (batch, 3)
        Shares of the classes.

    Returns
    -------
    Tensor, shape ()

    Notes
    -----
    1. A window's confidence is its top probability.
    2. Weigh its cross-entropy by 0.5 below a confidence of 0.6, by 0.7 below 0.8, and else by 1.
    3. Add `confidence_penalty` times the squared distance of the confidence from 0.8. The square is ambulo's choice.

    References
    ----------
    The Freezing Prediction Horizon paper; see docs/papers/freezing.md.
    """
    confidence = logits.float().softmax(1).amax(1)
    step = torch.bucketize(confidence.detach(), confidence.new_tensor(CONFIDENCE_STEPS), right=True)
    weight = confidence.new_tensor(CONFIDENCE_WEIGHTS)[step]
    error = functional.cross_entropy(logits.float(), targets, reduction="none")
    return (weight * error + confidence_penalty * (confidence - TARGET_CONFIDENCE) ** 2).mean()
