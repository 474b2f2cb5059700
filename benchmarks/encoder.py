"""The screening encoder against its plain eager module, on one thread, each at its best batch size."""

import time

import numpy as np
import torch

from ambulo.models.loop import has_bfloat16
from ambulo.models.weights import to_safetensors
from ambulo.screen.encoder.export import encoder_graph, torch_runner
from ambulo.screen.encoder.network import Encoder
from ambulo.screen.sources import ENCODER_BATCH, run_encoder

ROUNDS = 3


def main():
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    encoder, windows = Encoder(), 2 * torch.randn(16, 40, 22, 3)
    for _ in range(10):  # Gives the batch norms realistic statistics.
        encoder(windows[:2])
    graph, weights = encoder_graph(encoder.eval()), to_safetensors(encoder)
    runners = {
        f"eager, batch {size}": lambda x, size=size: torch.cat(
            [encoder(part) for part in torch.tensor(x).split(size)]
        ).numpy()
        for size in (2, 4, 8)
    }
    runners["ambulo"] = lambda x: run_encoder(graph, x, ENCODER_BATCH)
    if has_bfloat16(torch.device("cpu")):
        runners["ambulo, bfloat16"] = torch_runner(weights, "bfloat16", "cpu")
    rates, outputs = dict.fromkeys(runners, 0.0), {}
    for _ in range(ROUNDS):  # In turns, so that a busy spell does not fall on one alone. The first also warms up.
        for name, run in runners.items():
            began = time.process_time()
            outputs[name] = run(windows.numpy())
            rates[name] = max(rates[name], len(windows) / (time.process_time() - began))
    eager, reference = max(rate for name, rate in rates.items() if "eager" in name), outputs["eager, batch 2"]
    for name, rate in rates.items():
        error = outputs[name] - reference
        relative = np.linalg.norm(error) / np.linalg.norm(reference)
        print(
            f"{name}: {rate:.1f} a second, {rate / eager:.1f}x; error {abs(error).max():.1e}, {relative:.1e} relative"
        )


if __name__ == "__main__":
    main()
