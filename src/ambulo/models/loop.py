"""The one training loop."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from ambulo.core.errors import InputError
from ambulo.core.progress import track


@dataclass(frozen=True)
class Plan:
    epochs: int
    steps_per_epoch: int
    learning_rate: float
    weight_decay: float
    warm_up_share: float = 0.0
    cosine: bool = True
    clip_norm: float | None = 1.0
    patience: int | None = None
    """Epochs without a better validation score before training stops."""
    bfloat16: bool = False


def pick_device(name: str) -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        name = next(kind for kind, found in present.items() if found)
    if not present[name.partition(":")[0]]:
        raise InputError(f"PyTorch finds no {name} device here. Use --device auto.")
    return torch.device(name)


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported()
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


@contextmanager
def seeded(seed: int) -> Iterator[np.random.Generator]:
    """Seeds PyTorch for a while, and leaves the caller's random state as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield np.random.default_rng(seed)


def shuffled_batches(count: int, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Endless batches of row numbers; `batches_per_epoch` of them hold each row once."""
    while True:
        yield from np.array_split(rng.permutation(count), batches_per_epoch(count, size))


def batches_per_epoch(count: int, size: int) -> int:
    return max(1, math.ceil(count / size))


def train_network(
    network: nn.Module,
    batches: Iterator[tuple[Any, ...]],
    loss: Callable[..., torch.Tensor],
    plan: Plan,
    device_name: str,
    validate: Callable[[], float] | None = None,
) -> dict[str, Any]:
    """AdamW on `loss(*batch)`. With `validate`, where higher is better, the best epoch's weights are kept.

    The network ends on the CPU, in evaluation mode.
    """
    device = pick_device(device_name)
    network.to(device)
    optimiser = torch.optim.AdamW(network.parameters(), plan.learning_rate, weight_decay=plan.weight_decay, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: _rate_factor(step, plan))
    precision = torch.autocast(device.type, torch.bfloat16, enabled=plan.bfloat16 and has_bfloat16(device))
    best_score, best_epoch, best_weights, epoch = -math.inf, 0, None, 0
    for epoch in track(range(1, plan.epochs + 1), "Training", plan.epochs):
        network.train()
        for _ in range(plan.steps_per_epoch):
            with precision:
                value = loss(*(torch.as_tensor(part, device=device) for part in next(batches)))
            optimiser.zero_grad()
            value.backward()
            if plan.clip_norm:
                nn.utils.clip_grad_norm_(network.parameters(), plan.clip_norm)
            optimiser.step()
            schedule.step()
        if not math.isfinite(value.item()):
            raise InputError("Training diverged. Lower the learning_rate setting.")
        if validate:
            network.eval()
            with torch.no_grad(), precision:
                score = validate()
            if score > best_score:
                best_score, best_epoch = score, epoch
                best_weights = {name: weight.clone() for name, weight in network.state_dict().items()}
            elif plan.patience and epoch - best_epoch >= plan.patience:
                break
    if best_weights:
        network.load_state_dict(best_weights)
    network.cpu().eval()
    return {"epochs_run": epoch, "best_epoch": best_epoch or epoch}


def _rate_factor(step: int, plan: Plan) -> float:
    total = plan.epochs * plan.steps_per_epoch
    warm_up = plan.warm_up_share * total
    if step < warm_up:
        return min(1.0, (step + 1) / warm_up)
    return (1 + math.cos(math.pi * (step - warm_up) / max(total - warm_up, 1))) / 2 if plan.cosine else 1.0


def apply_in_batches(network: nn.Module, *arrays: np.ndarray, size: int = 256) -> np.ndarray:
    device = next(network.parameters()).device
    with torch.no_grad():
        outputs = [
            network(*(torch.tensor(array[start : start + size], device=device) for array in arrays)).float().cpu()
            for start in range(0, len(arrays[0]), size)
        ]
    return torch.cat(outputs).numpy()
