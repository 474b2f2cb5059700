"""Features of acceleration that do not depend on how the sensor is turned or mirrored."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ambulo.fog.data import HOP, RATE_HZ, STEP_S

TAPS = 3 * RATE_HZ
HISTORY = TAPS - HOP
BANDS_HZ = np.geomspace(0.5, 14, 14)
STEP_BANDS = slice(*np.searchsorted(BANDS_HZ, [1.2, 3.5]).tolist())
BANDS = len(BANDS_HZ)
POSTURE_S = (0.1, 0.25, 0.6)
WAVE = 16
"""Samples of the last half second's waveform, at 32 Hz, in each direction."""
SLOW_HOPS, SLOW_S = 64, 8.0
SLOW_INPUTS = 7
"""What is averaged over SLOW_S: the heading and gravity in three axes each, and the average's own weight."""
POWER_FLOOR = 3e-4
FIXED = 3 * BANDS + 7
"""Features before the waveforms: band powers in three directions, and seven of lean, posture and heading."""
FEATURES = FIXED + 3 * WAVE
MEMORY = SLOW_INPUTS * (SLOW_HOPS - 1)


def _kernels() -> np.ndarray:
    """Filters, shape (filters, TAPS): the bands' real and imaginary parts, the postures, and the waveform."""
    age_s = np.arange(TAPS, 0, -1) / RATE_HZ

    def fading(time_constants_s: np.ndarray) -> np.ndarray:
        weights = age_s * np.exp(-age_s / time_constants_s[:, None])
        return weights / weights.sum(axis=1, keepdims=True)

    envelopes = fading(np.clip(0.35 / BANDS_HZ, 0.06, 0.5))
    waves = envelopes * np.exp(2j * np.pi * BANDS_HZ[:, None] * age_s)
    waves -= envelopes * waves.sum(axis=1, keepdims=True)  # Gravity must not leak into a band.
    postures = fading(np.array(POSTURE_S))
    offsets = np.arange(TAPS) - (TAPS - 4 - 2 * np.arange(WAVE))[:, None]
    low_pass = np.sinc(offsets * 24 / RATE_HZ) * np.cos(np.pi / 2 * np.clip(offsets / 8, -1, 1)) ** 2
    return np.vstack([waves.real, waves.imag, postures, low_pass / low_pass.sum(axis=1, keepdims=True) - postures[-1]])


def _unit(vectors: torch.Tensor, floor: float) -> torch.Tensor:
    return vectors * torch.rsqrt((vectors * vectors).sum(1, keepdim=True) + floor)


def _log(power: torch.Tensor) -> torch.Tensor:
    return torch.log(power + POWER_FLOOR)


def squash(values: torch.Tensor) -> torch.Tensor:
    """Compress large values: linear near 0, and like a square root beyond.

    Parameters
    ----------
    values : Tensor, any shape

    Returns
    -------
    Tensor, of the same shape
    """
    return values * torch.rsqrt(1 + values.abs())


class BodyFrame(nn.Module):
    """Causal features in the vertical, forward and sideways directions of the body. Nothing in it is learned.

    Notes
    -----
    1. Filter each axis into 14 complex bands from 0.5 to 14 Hz, three fading means, and the last half second's
       waveform.
    2. Take the slowest mean for gravity, whose direction is up.
    3. Take for forward the horizontal direction in which movement at the step rate runs a quarter of a cycle from the
       vertical bounce, as it does in an inverted pendulum, averaged over the last 8 s.
    4. Project all filters on up, forward and sideways. Left and right cannot be told apart, so sideways power and lean
       enter only by their size; whoever reads the sideways waveform must drop its sign too.
    5. Give the logs of the powers, the forward leans, and the three waveforms.

    References
    ----------
    ambulo's own design, so that one model serves a sensor however it is worn.
    """

    kernels: torch.Tensor
    slow: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("kernels", torch.tensor(_kernels(), dtype=torch.float32)[:, None], persistent=False)
        fading = torch.exp(-torch.arange(SLOW_HOPS - 1, -1, -1) * STEP_S / SLOW_S)
        self.register_buffer("slow", fading.expand(SLOW_INPUTS, 1, -1).clone(), persistent=False)

    def forward(self, samples: torch.Tensor, memory: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The features at each hop, and the memory to go on from.

        Parameters
        ----------
        samples : Tensor, shape (sensors, 3, HISTORY + hops * HOP)
            Acceleration with gravity, in m/s².
        memory : Tensor, shape (sensors, MEMORY)
            Zeros at the start of a stretch.

        Returns
        -------
        features : Tensor, shape (sensors, hops, FEATURES)
        memory : Tensor, shape (sensors, MEMORY)
        """
        sensors = int(samples.shape[0])
        series = samples.reshape(3 * sensors, 1, -1)
        filtered = functional.conv1d(series, self.kernels, stride=HOP).view(sensors, 3, len(self.kernels), -1)
        gravity = filtered[:, :, 2 * BANDS + 2 : 2 * BANDS + 3]
        up = _unit(gravity, 1e-6)
        vertical = (filtered * up).sum(1, keepdim=True)

        real, imaginary = (slice(STEP_BANDS.start + k * BANDS, STEP_BANDS.stop + k * BANDS) for k in (0, 1))
        in_quadrature = (
            vertical[:, :, real] * filtered[:, :, imaginary] - vertical[:, :, imaginary] * filtered[:, :, real]
        )
        power = (filtered[:, :, real] ** 2 + filtered[:, :, imaginary] ** 2).sum((1, 2))[:, None]
        recent = torch.cat([in_quadrature.sum(2) / (power + 0.01), gravity[:, :, 0], torch.ones_like(power)], 1)
        past = torch.cat([memory.view(sensors, SLOW_INPUTS, SLOW_HOPS - 1), recent], 2)
        sums = functional.conv1d(past, self.slow, groups=SLOW_INPUTS)[:, :, None]
        heading, posture, weight = sums.split([3, 3, 1], 1)
        heading, posture = heading / weight, posture / weight
        heading = heading - (heading * up).sum(1, keepdim=True) * up
        forward = _unit(heading, 1e-10)
        sideways = up[:, [1, 2, 0]] * forward[:, [2, 0, 1]] - up[:, [2, 0, 1]] * forward[:, [1, 2, 0]]

        parts = [BANDS, BANDS, 2, 1, WAVE]
        v_real, v_imaginary, _, _, v_wave = vertical[:, 0].split(parts, 1)
        f_real, f_imaginary, f_lean, _, f_wave = (filtered * forward).sum(1).split(parts, 1)
        s_real, s_imaginary, s_lean, _, s_wave = (filtered * sideways).sum(1).split(parts, 1)
        powers = [
            v_real**2 + v_imaginary**2,
            f_real**2 + f_imaginary**2,
            s_real**2 + s_imaginary**2,
            s_lean**2,
            (posture * sideways).sum(1) ** 2,
            (heading * heading).sum(1),
        ]
        leans = torch.cat([f_lean, (posture * forward).sum(1)], 1)
        features = torch.cat([_log(torch.cat(powers, 1)), squash(leans), v_wave, f_wave, s_wave], 1)
        return features.transpose(1, 2), past[:, :, 1 - SLOW_HOPS :].reshape(sensors, MEMORY)
