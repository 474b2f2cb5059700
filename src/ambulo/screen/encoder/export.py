"""Makes the encoder ready to run: in ONNX Runtime on a processor, or in PyTorch for bfloat16 and GPUs."""

from collections.abc import Callable

import numpy as np
import safetensors.torch
import torch

from ambulo.core.errors import InputError
from ambulo.models.loop import has_bfloat16, pick_device, running_on
from ambulo.models.weights import to_onnx
from ambulo.screen.encoder.folded import FoldedEncoder
from ambulo.screen.encoder.network import Encoder
from ambulo.screen.encoder.skeleton import JOINTS, PERIOD

PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16}
FEW_REPEATS, MAX_ERROR = 2, 0.005
"""In bfloat16 the window is repeated less often, unless that takes a trial window's relative error above this."""


def encoder_graph(encoder: torch.nn.Module, window_shape: tuple[int, ...] = (PERIOD, JOINTS, 3)) -> bytes:
    """The ONNX graph of a network from `windows` to `embeddings`, for any batch size. The ST-GCN is folded first."""
    network = FoldedEncoder(encoder) if isinstance(encoder, Encoder) else encoder
    example = {"windows": torch.zeros(2, *window_shape)}
    return to_onnx(network, example, ["embeddings"], {"windows": [0], "embeddings": [0]})


def plain_encoder(weights: bytes) -> Encoder:
    """The unfolded encoder with these weights, which are safetensors."""
    encoder = Encoder().eval()
    encoder.load_state_dict(safetensors.torch.load(weights))
    return encoder


def torch_runner(weights: bytes, precision: str, device_name: str) -> Callable[[np.ndarray], np.ndarray]:
    """The folded encoder in PyTorch, as a function of arrays.

    Returns
    -------
    callable
        From shape (windows, PERIOD, JOINTS, 3), in m/s², to shape (windows, 512).
    """
    device = pick_device(device_name)
    with running_on(device):
        folded = _folded(plain_encoder(weights), PRECISIONS[precision], device)
    batch = 8 if device.type == "cpu" else 256

    @torch.inference_mode()
    def run(frames: np.ndarray) -> np.ndarray:
        with running_on(device):
            return torch.cat([folded(part.to(device)).cpu() for part in torch.tensor(frames).split(batch)]).numpy()

    return run


@torch.no_grad()
def _folded(encoder: Encoder, dtype: torch.dtype, device: torch.device) -> FoldedEncoder:
    """What few repeats cost depends on the weights, so it is measured. It is usually far less than the rounding."""
    if dtype == torch.bfloat16:
        quick = FoldedEncoder(encoder, FEW_REPEATS).for_torch(dtype, device)
        trial = 2 * torch.randn(1, PERIOD, JOINTS, 3, generator=torch.Generator().manual_seed(0))
        exact = encoder(trial)
        if torch.dist(quick(trial.to(device)).cpu(), exact) <= MAX_ERROR * exact.norm():
            return quick
    return FoldedEncoder(encoder).for_torch(dtype, device)


def acceleration(precision: str, device_name: str) -> tuple[str, str] | None:
    """The precision and device for `torch_runner`, or None where ONNX Runtime is the faster."""
    device = pick_device(device_name)
    if precision == "bfloat16" and not has_bfloat16(device):
        raise InputError("This processor has no bfloat16 arithmetic. Use --set precision=float32.")
    return None if (precision, device.type) == ("float32", "cpu") else (precision, str(device))
