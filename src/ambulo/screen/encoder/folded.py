"""The frozen encoder, rearranged to give the same embeddings with under a third of the arithmetic.

- Batch norms are folded into the weights beside them.
- A window is one period repeated five times, so most frames equal others. Each distinct frame is computed once.
- A 9-frame convolution becomes a product of Fourier coefficients, at three real products for each complex one.
- Joints are mixed before channels, so the group of links that reaches only a few joints is computed for those alone.

Values are laid out as (frame, joint, window, channel), which makes every step a plain matrix product.
"""

import numpy as np
import torch
from torch import nn

from ambulo.screen.encoder.network import KERNEL, Block, Encoder
from ambulo.screen.encoder.skeleton import FRAMES, JOINTS, PERIOD

REACH = KERNEL // 2


def _affine(norm: nn.Module) -> tuple[torch.Tensor, torch.Tensor]:
    """The scale and shift that a frozen batch norm comes to."""
    assert isinstance(norm, nn.BatchNorm1d | nn.BatchNorm2d)
    assert norm.running_var is not None and norm.running_mean is not None
    scale = norm.weight / torch.sqrt(norm.running_var + norm.eps)
    return scale, norm.bias - scale * norm.running_mean


def _neighbourhoods(frames: np.ndarray, stride: int) -> list[tuple[int, ...]]:
    """The frames that the kernel covers at each output, with -1 for padding."""
    padded = np.pad(frames, REACH, constant_values=-1)
    return [tuple(padded[start : start + KERNEL]) for start in range(0, len(frames), stride)]


def _plan(frames: np.ndarray, stride: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`frames` says which distinct frame stands at each time.

    Returns the same for the output; the shortest input, cut from the middle, in which every distinct output still
    occurs; and where in that input each of them is centred.
    """
    number = {around: n for n, around in enumerate(dict.fromkeys(_neighbourhoods(frames, stride)))}
    for length in range(2, len(frames) + 1):
        short = np.r_[frames[: length // 2], frames[length // 2 - length :]]
        centre = {around: stride * n for n, around in enumerate(_neighbourhoods(short, stride))}
        if number.keys() <= centre.keys():
            break
    outputs = np.array([number[around] for around in _neighbourhoods(frames, stride)])
    return outputs, short, np.array([centre[around] for around in number])


def _fourier(length: int, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Matrices such that `back @ ((into @ signal) * (taps @ kernel))` is the padded correlation at the centres."""
    size = length + REACH + length % 2
    into, taps, back = [], [], []
    for frequency in range(size // 2 + 1):
        # The waves that analyse the signal (x) and the kernel (w), and that build the output (y).
        x, w, y = (
            np.exp(2j * np.pi * frequency * times / size)
            for times in (-np.arange(length), np.arange(KERNEL) - REACH, centres)
        )
        if frequency in (0, size // 2):
            terms = [(x.real, w.real, y.real / 2)]
        else:
            terms = [
                (x.real + x.imag, w.real, y.real - y.imag),
                (x.real, w.imag - w.real, -y.imag),
                (x.imag, w.real + w.imag, -y.real),
            ]
        for of_signal, of_kernel, of_output in terms:
            into.append(of_signal)
            taps.append(of_kernel)
            back.append(of_output * 2 / size)
    return np.array(into), np.array(taps), np.array(back).T


class _FoldedBlock(nn.Module):
    """A `Block` on distinct frames alone. `frames` says which of them stands at each time of its output."""

    centres: torch.Tensor

    def __init__(self, block: Block, links: torch.Tensor, frames: np.ndarray) -> None:
        super().__init__()
        self.frames, short, centres = _plan(frames, block.stride)
        into, taps, back = _fourier(len(short), centres)
        (scale, shift), (late_scale, late_shift) = _affine(block.tcn[0]), _affine(block.tcn[3])
        mixing, over_time = block.gcn.conv, block.tcn[2]
        assert isinstance(over_time, nn.Conv2d) and over_time.bias is not None and mixing.bias is not None
        self.in_width, self.width, self.has_residual = mixing.in_channels, len(scale), block.residual is not None
        weights = mixing.weight.view(3, self.width, self.in_width).transpose(1, 2) * scale
        reached = links[2].any(0).nonzero()[:, 0]
        bias, shortcut = late_scale * over_time.bias + late_shift, torch.empty(0)
        if block.residual:
            direct, (direct_scale, direct_shift) = block.residual[0], _affine(block.residual[1])
            assert isinstance(direct, nn.Conv2d) and direct.bias is not None
            shortcut = direct.weight[:, :, 0, 0].T * direct_scale
            bias = bias + direct_scale * direct.bias + direct_shift
        constants = {
            "own_links": links[0].diagonal()[:, None, None],
            "links": links[1].T,
            "rare_links": links[2].T[reached],
            "placing": torch.eye(JOINTS)[:, reached],
            "own_weights": weights[0],
            "weights": weights[1],
            "rare_weights": weights[2],
            "early_bias": (links.sum(1).T @ mixing.bias.view(3, self.width) * scale + shift)[:, None],
            "into": into @ np.eye(frames.max() + 1)[short],
            "taps": taps,
            "back": back,
            "kernel": (over_time.weight[..., 0].permute(2, 1, 0) * late_scale).reshape(KERNEL, -1),
            "shortcut": shortcut,
            "bias": bias,
        }
        self.fixed = nn.ParameterDict({k: torch.as_tensor(v).float().contiguous() for k, v in constants.items()})
        self.register_buffer("centres", torch.tensor(short[centres]))
        self.spectrum: torch.Tensor | None = None

    def kernel_spectrum(self) -> torch.Tensor:
        """Eight times the kernel's size, so a graph stores the kernel and works this out when it is loaded."""
        return (self.fixed["taps"] @ self.fixed["kernel"]).view(-1, self.width, self.width)

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        fixed, count, width = self.fixed, int(values.shape[0]), self.width
        by_joint, rare_joints, terms = values.view(count, JOINTS, -1), len(fixed["rare_links"]), len(fixed["into"])
        # The graph convolution, one group of links after another.
        linked = (fixed["links"] @ by_joint).view(-1, self.in_width) @ fixed["weights"]
        mixed = torch.addmm(linked, (values * fixed["own_links"]).view(-1, self.in_width), fixed["own_weights"])
        rare = (fixed["rare_links"] @ by_joint).view(-1, self.in_width) @ fixed["rare_weights"]
        mixed = mixed.view(count, JOINTS, -1).add_(fixed["placing"] @ rare.view(count, rare_joints, -1))
        mixed = mixed.view(count, JOINTS, -1, width).add_(fixed["early_bias"]).relu_()
        # The convolution over time, as a product of spectra.
        spectrum = self.kernel_spectrum() if self.spectrum is None else self.spectrum
        products = (fixed["into"] @ mixed.view(count, -1)).view(terms, -1, width) @ spectrum
        output = (fixed["back"] @ products.view(terms, -1)).view(-1, width)
        if self.has_residual:
            passed = values.index_select(0, self.centres).view(-1, self.in_width)
            output = output.add_(passed) if self.in_width == width else torch.addmm(output, passed, fixed["shortcut"])
        return output.add_(fixed["bias"]).relu_().view(len(fixed["back"]), JOINTS, -1, width)


class FoldedEncoder(nn.Module):
    """Takes and gives what `Encoder` does, and cannot be trained.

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
    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.scale, self.shift = (nn.Parameter(part.view(JOINTS, 3)) for part in _affine(encoder.data_bn))
        self.blocks, frames = nn.Sequential(), np.arange(FRAMES) % PERIOD
        for block, importance in zip(encoder.st_gcn_networks, encoder.edge_importance):
            assert isinstance(block, Block)
            self.blocks.append(folded := _FoldedBlock(block, encoder.A * importance, frames))
            frames = folded.frames
        occurrences = torch.tensor(np.bincount(frames), dtype=torch.float32)
        self.counts = nn.Parameter(occurrences.repeat_interleave(JOINTS)[None])
        self.cells = len(frames) * JOINTS
        self.requires_grad_(False)

    def for_torch(self, dtype: torch.dtype, device: torch.device) -> "FoldedEncoder":
        """Move to a device and precision, and work out the kernels' spectra once. A graph is exported without this."""
        for block in self.blocks:
            assert isinstance(block, _FoldedBlock)
            block.spectrum = block.kernel_spectrum().to(device, dtype)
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
        values = (windows * self.scale + self.shift).to(self.scale.dtype).permute(1, 2, 0, 3).contiguous()
        values = self.blocks(values)
        total = self.counts @ values.view(self.counts.shape[1], -1)
        return total.view(-1, int(values.shape[3])).float() / self.cells
