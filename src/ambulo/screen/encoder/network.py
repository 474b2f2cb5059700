"""The encoder as a plain module. Its attribute names are those of the released checkpoint."""

import pickle
import zipfile
from pathlib import Path

import safetensors.torch
import torch
from torch import nn

from ambulo.core.errors import InputError, require
from ambulo.screen.encoder.skeleton import FRAMES, JOINTS, PERIOD, adjacency

WIDTHS = (64, 64, 64, 64, 128, 128, 128, 256, 256, 512)
"""The channels that each block gives."""
HALVING = (4, 7)
"""The blocks that halve the number of frames."""
KERNEL = 9
HUB_REPOSITORY, HUB_FILE = "xiyuanz/UniMTS", "checkpoint/UniMTS.pth"
UNREADABLE = (pickle.UnpicklingError, zipfile.BadZipFile, safetensors.SafetensorError, EOFError)


class _GraphConvolution(nn.Module):
    def __init__(self, in_width: int, width: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(in_width, 3 * width, 1)

    def forward(self, values: torch.Tensor, links: torch.Tensor) -> torch.Tensor:
        return torch.einsum("nkctv,kvw->nctw", self.conv(values).unflatten(1, (3, -1)), links).contiguous()


class Block(nn.Module):
    """One ST-GCN block: a convolution over linked joints, one over time, and a shortcut in all but the first."""

    def __init__(self, in_width: int, width: int, stride: int, first: bool) -> None:
        super().__init__()
        self.stride, self.gcn = stride, _GraphConvolution(in_width, width)
        over_time = nn.Conv2d(width, width, (KERNEL, 1), (stride, 1), (KERNEL // 2, 0))
        self.tcn = nn.Sequential(nn.BatchNorm2d(width), nn.ReLU(), over_time, nn.BatchNorm2d(width))
        reshaping = [nn.Conv2d(in_width, width, 1, (stride, 1)), nn.BatchNorm2d(width)]
        self.residual = None if first else nn.Sequential(*(reshaping if in_width != width else []))

    def forward(self, values: torch.Tensor, links: torch.Tensor) -> torch.Tensor:
        """Mix joints, then frames.

        Parameters
        ----------
        values : Tensor, shape (windows, in_width, frames, JOINTS)
        links : Tensor, shape (3, JOINTS, JOINTS)
            The adjacency, times this block's learnt importance of each link.

        Returns
        -------
        Tensor, shape (windows, width, frames / stride, JOINTS)
        """
        mixed = self.tcn(self.gcn(values, links))
        return torch.relu(mixed if self.residual is None else mixed + self.residual(values))


class Encoder(nn.Module):
    """Embeds 2 s of a whole body's movement.

    Notes
    -----
    1. Repeat the window to fill FRAMES, and normalise each joint's axes.
    2. Pass it through ten blocks, each with its own weighting of the skeleton's links.
    3. Average over frames and joints.

    References
    ----------
    The ST-GCN of Yan et al. (2018), as UniMTS (Zhang et al. 2024) uses it for acceleration.
    """

    A: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("A", torch.tensor(adjacency()))
        self.data_bn = nn.BatchNorm1d(3 * JOINTS)
        self.st_gcn_networks = nn.ModuleList(
            Block(in_width, width, 2 if number in HALVING else 1, number == 0)
            for number, (in_width, width) in enumerate(zip((3, *WIDTHS), WIDTHS))
        )
        self.edge_importance = nn.ParameterList(torch.ones_like(self.A) for _ in WIDTHS)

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
        series = windows.repeat(1, FRAMES // PERIOD, 1, 1).flatten(2).transpose(1, 2)
        values = self.data_bn(series).unflatten(1, (JOINTS, 3)).permute(0, 2, 3, 1).contiguous()
        for block, importance in zip(self.st_gcn_networks, self.edge_importance):
            values = block(values, self.A * importance)
        return values.mean((2, 3))


def load_encoder(source: str = "") -> Encoder:
    """The pretrained encoder, from a checkpoint file or else from the Hugging Face hub. Never with random weights."""
    path = Path(source) if source and source != HUB_REPOSITORY else _download()
    if not path.is_file():
        raise InputError(f"{path}: there is no such checkpoint. Give the path of UniMTS.pth with --encoder.")
    encoder = Encoder().eval()
    try:
        if path.suffix == ".safetensors":
            weights = safetensors.torch.load_file(path)
        else:
            weights = torch.load(path, map_location="cpu", weights_only=True)
        encoder.load_state_dict({name: weights[f"acc.{name}"] for name in encoder.state_dict()})
    except (*UNREADABLE, RuntimeError, LookupError, TypeError) as error:
        raise InputError(
            f"{path}: it is not a UniMTS checkpoint of plain weights ({type(error).__name__}). "
            f"Download {HUB_FILE} from huggingface.co/{HUB_REPOSITORY}."
        ) from error
    return encoder


def _download() -> Path:
    hub = require("huggingface_hub", "train")
    try:
        return Path(hub.hf_hub_download(HUB_REPOSITORY, HUB_FILE))
    except Exception as error:  # The hub's errors and those of its HTTP client share no base.
        raise InputError(
            f"The UniMTS weights could not be had from the Hugging Face hub ({type(error).__name__}). Download "
            f"{HUB_FILE} from huggingface.co/{HUB_REPOSITORY} and give its path with --encoder, or use "
            "--set tokens=bands, which needs no weights."
        ) from error
