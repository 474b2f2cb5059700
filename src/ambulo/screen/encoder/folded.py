"""The frozen encoder, rearranged to give the same embeddings with a quarter of the arithmetic.

- Batch norms are folded into the weights beside them.
- A window is one period repeated five times, so most frames equal others. Each distinct frame is computed once.
- A 9-frame convolution becomes a product of Fourier coefficients (`waves.py`).
- Joints are mixed through the skeleton's modes (`modes.py`).

Values are laid out as (joint, frame, window, channel), which makes every step a plain matrix product.
"""

import numpy as np
import torch
from torch import nn

from ambulo.screen.encoder.modes import graph_terms
from ambulo.screen.encoder.network import KERNEL, Block, Encoder
from ambulo.screen.encoder.skeleton import JOINTS, PERIOD
from ambulo.screen.encoder.waves import REPEATS, Frames, time_terms


def _affine(norm: nn.Module) -> tuple[torch.Tensor, torch.Tensor]:
    """The scale and shift that a frozen batch norm comes to."""
    assert isinstance(norm, nn.BatchNorm1d | nn.BatchNorm2d)
    assert norm.running_var is not None and norm.running_mean is not None
    scale = norm.weight / torch.sqrt(norm.running_var + norm.eps)
    return scale, norm.bias - scale * norm.running_mean


class _FoldedBlock(nn.Module):
    """A `Block` on distinct frames alone. `frames` says which of them stands at each time of its output."""

    centres: torch.Tensor

    def __init__(self, block: Block, links: torch.Tensor, frames: Frames) -> None:
        super().__init__()
        self.stride = block.stride
        self.frames, (into, taps, back), centres = time_terms(frames, block.stride)
        (scale, shift), (late_scale, late_shift) = _affine(block.tcn[0]), _affine(block.tcn[3])
        mixing, over_time = block.gcn.conv, block.tcn[2]
        assert isinstance(over_time, nn.Conv2d) and over_time.bias is not None and mixing.bias is not None
        self.in_width, self.width, self.has_residual = mixing.in_channels, len(scale), block.residual is not None
        weights = mixing.weight.view(3, self.width, self.in_width).transpose(1, 2) * scale
        sources, blends, targets = graph_terms(links.numpy())
        bias, shortcut = late_scale * over_time.bias + late_shift, torch.empty(0)
        if block.residual:
            direct, (direct_scale, direct_shift) = block.residual[0], _affine(block.residual[1])
            assert isinstance(direct, nn.Conv2d) and direct.bias is not None
            shortcut = direct.weight[:, :, 0, 0].T * direct_scale
            bias = bias + direct_scale * direct.bias + direct_shift
        constants = {
            "sources": sources,
            "blends": blends,
            "weights": weights.flatten(1),
            "targets": targets.T,
            "early_bias": (links.sum(1).T @ mixing.bias.view(3, self.width) * scale + shift)[:, None],
            "into": into,
            "taps": taps,
            "back": back,
            "kernel": (over_time.weight[..., 0].permute(2, 1, 0) * late_scale).reshape(KERNEL, -1),
            "shortcut": shortcut,
            "bias": bias,
        }
        self.fixed = nn.ParameterDict({k: torch.as_tensor(v).float().contiguous() for k, v in constants.items()})
        self.register_buffer("centres", torch.tensor(centres))
        self.kept: list[torch.Tensor] = []

    def factors(self) -> list[torch.Tensor]:
        """Each term's matrix, over joints and over time. A graph works them out when loaded, as they are large."""
        return [
            (self.fixed["blends"] @ self.fixed["weights"]).view(-1, self.in_width, self.width),
            (self.fixed["taps"] @ self.fixed["kernel"]).view(-1, self.width, self.width),
        ]

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        fixed, count, width = self.fixed, int(values.shape[1]), self.width
        over_joints, over_time = self.kept or self.factors()
        modes, waves = len(fixed["sources"]), len(fixed["into"])
        # The graph convolution, which leaves frames first.
        products = (fixed["sources"] @ values.view(JOINTS, -1)).view(modes, -1, self.in_width) @ over_joints
        mixed = _combine(fixed["targets"], products.view(modes, count, -1, width), fixed["early_bias"]).relu_()
        # The convolution over time, which puts joints first again.
        products = (fixed["into"] @ mixed.view(count, -1)).view(waves, -1, width) @ over_time
        output = _combine(fixed["back"], products.view(waves, JOINTS, -1, width), fixed["bias"])
        return (output.add_(self.shortcut(values)) if self.has_residual else output).relu_()

    def shortcut(self, values: torch.Tensor) -> torch.Tensor:
        """The input at each output's centre. It is widened on whichever side has fewer frames."""
        if self.in_width == self.width:
            return values.index_select(1, self.centres)
        if self.stride == 1:
            return (values @ self.fixed["shortcut"]).index_select(1, self.centres)
        return values.index_select(1, self.centres) @ self.fixed["shortcut"]


def _combine(matrix: torch.Tensor, products: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    """From shape (terms, count, windows, width) to (count, rows of the matrix, windows, width), plus the bias."""
    rows, count, width = len(matrix), int(products.shape[1]), int(products.shape[3])
    summed = torch.bmm(matrix.expand(count, -1, -1), products.view(len(products), count, -1).transpose(0, 1))
    return summed.view(count, rows, -1, width).add_(bias)


class FoldedEncoder(nn.Module):
    """Takes and gives what `Encoder` does, and cannot be trained.

    Parameters
    ----------
    repeats : int
        How many of the window's five repeats lie between the padded ends. The others are taken from an endless
        repetition. Fewer than five is quicker but not exact, since the effects of the two ends then meet.

    Notes
    -----
    1. Fold each batch norm into the weights beside it.
    2. Block by block, find the distinct frames, and the Fourier matrices that give just those.
    3. Average the last block's distinct frames, each as often as it occurs.

    References
    ----------
    ambulo's own design, since the plain encoder takes most of the time of an evaluation.
    """

    @torch.no_grad()
    def __init__(self, encoder: Encoder, repeats: int = REPEATS) -> None:
        super().__init__()
        self.scale, self.shift = (nn.Parameter(part.view(JOINTS, 3)) for part in _affine(encoder.data_bn))
        self.blocks, frames = nn.Sequential(), Frames(np.tile(np.arange(PERIOD), repeats), np.arange(PERIOD))
        for block, importance in zip(encoder.st_gcn_networks, encoder.edge_importance):
            assert isinstance(block, Block)
            self.blocks.append(folded := _FoldedBlock(block, encoder.A * importance, frames))
            frames = folded.frames
        every = np.r_[frames.line, np.tile(frames.loop, REPEATS - repeats)]
        occurrences = torch.tensor(np.bincount(every), dtype=torch.float32)
        self.counts = nn.Parameter(occurrences.repeat(JOINTS)[None])
        self.cells = len(every) * JOINTS
        self.requires_grad_(False)

    def for_torch(self, dtype: torch.dtype, device: torch.device) -> "FoldedEncoder":
        """Move to a device and precision, and work out the blocks' factors once. A graph is exported without this."""
        for block in self.blocks:
            assert isinstance(block, _FoldedBlock)
            block.kept = [factor.to(device, dtype) for factor in block.factors()]
        return self.to(device, dtype)

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        """One embedding for each window.

        Parameters
        ----------
        windows : Tensor, shape (windows, PERIOD, JOINTS, 3)
            In m/s².

        Returns
        -------
        Tensor, shape (windows, 512)
        """
        values = (windows * self.scale + self.shift).to(self.scale.dtype).permute(2, 1, 0, 3).contiguous()
        values = self.blocks(values)
        total = self.counts @ values.view(self.counts.shape[1], -1)
        return total.view(-1, int(values.shape[3])).float() / self.cells
