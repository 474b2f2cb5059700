"""A convolution over time as few products over channels, for a window that repeats."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from ambulo.screen.encoder.network import KERNEL
from ambulo.screen.encoder.skeleton import FRAMES, PERIOD

REACH = KERNEL // 2
REPEATS = FRAMES // PERIOD


class Frames(NamedTuple):
    """Which distinct frame stands at each time."""

    line: np.ndarray
    """In the repeated window, which has padding at both ends."""
    loop: np.ndarray
    """In one period of an endless repetition."""


class Waves(NamedTuple):
    """Matrices such that `back @ ((into @ signal) * (taps @ kernel))` is the convolution."""

    into: np.ndarray
    taps: np.ndarray
    back: np.ndarray


def time_terms(frames: Frames, stride: int) -> tuple[Frames, Waves, np.ndarray]:
    """Plan a convolution from distinct frames to distinct frames.

    Returns
    -------
    frames : Frames
        Of the output.
    waves : Waves
    centres : ndarray, shape (distinct outputs,)
        The distinct input frame on which each is centred.

    Notes
    -----
    1. Outputs are the same where their kernels cover the same frames.
    2. Cut as much from the middle of the line as leaves each of its outputs, and take Fourier coefficients of that.
    3. Do the same round the loop, if it has outputs that the line lacks.

    References
    ----------
    The convolution theorem, with Gauss's three real products for a complex one.
    """
    line, loop = _covered(frames.line, stride), _covered(frames.loop, stride, endless=True)
    number = {around: n for n, around in enumerate(dict.fromkeys(line + loop))}
    short = _shortened(frames.line, stride)
    place = {around: stride * n for n, around in enumerate(_covered(short, stride))}
    size = len(short) + REACH + len(short) % 2
    parts = [_fourier(short, size, [place[around] for around in dict.fromkeys(line)], frames)]
    if lacking := [stride * loop.index(around) for around in number if around not in line]:
        parts.append(_fourier(frames.loop, len(frames.loop), lacking, frames))
    into, taps, back = zip(*parts)
    return (
        Frames(np.array([number[around] for around in line]), np.array([number[around] for around in loop])),
        Waves(np.vstack(into), np.vstack(taps), block_diag(*back)),
        np.array([around[REACH] for around in number]),
    )


def _covered(frames: np.ndarray, stride: int, endless: bool = False) -> list[tuple[int, ...]]:
    """The frames that the kernel covers at each output, with -1 for padding."""
    padded = (np.pad(frames, REACH, "wrap") if endless else np.pad(frames, REACH, constant_values=-1)).tolist()
    return [tuple(padded[start : start + KERNEL]) for start in range(0, len(frames), stride)]


def _shortened(line: np.ndarray, stride: int) -> np.ndarray:
    """The line less the longest stretch that holds no output of its own."""
    outputs = _covered(line, stride)
    firsts = [outputs.index(around) for around in dict.fromkeys(outputs)]
    tail = max(stride * firsts[np.diff(firsts).argmax() + 1] - REACH, 0)
    cuts = (np.r_[line[:head], line[tail:]] for head in range(tail + 1))
    return next(cut for cut in cuts if set(outputs) <= set(_covered(cut, stride)))


def _fourier(signal: np.ndarray, size: int, centres: list[int], frames: Frames) -> Waves:
    """For the outputs at `centres`, on a circle of an even `size` that holds the signal and then zeros."""
    into, taps, back = [], [], []
    for frequency in range(size // 2 + 1):
        # The waves that analyse the signal (x) and the kernel (w), and that build the output (y).
        x, w, y = (
            np.exp(2j * np.pi * frequency * times / size)
            for times in (-np.arange(len(signal)), np.arange(KERNEL) - REACH, np.array(centres))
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
    distinct = np.eye(np.concatenate(frames).max() + 1)
    return Waves(np.array(into) @ distinct[signal], np.array(taps), np.array(back).T)
