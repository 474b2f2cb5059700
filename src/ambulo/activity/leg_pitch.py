"""Finds the axis about which a foot or shank swings, and which way is forward, from the walking itself."""

import numpy as np
from scipy.ndimage import correlate1d, uniform_filter1d

from ambulo.activity.heading import smoothed
from ambulo.activity.motion import Motion

BLOCK_S, RATE_HZ = 2, 25
BLOCK_WEIGHTS = np.bartlett(15)[1:-1]
"""The axis of a block rests on the walking within 12 s of it."""
STRIDE_S, SWING_S = 1.5, 0.5


def pitch_rate(motion: Motion, gyr_rad_s: np.ndarray, walks: np.ndarray) -> np.ndarray:
    """The rate of rotation in the sagittal plane, positive while the toes rise or the shank swings forward.

    Parameters
    ----------
    motion : Motion
    gyr_rad_s : ndarray, shape (3, samples)
    walks : ndarray of bool, shape (samples,)
        Whether the person is walking.

    Returns
    -------
    ndarray, shape (samples,)
        In rad/s.

    Notes
    -----
    1. Leave out the rotation about the vertical, where that is known: it outweighs the rest in a turn.
    2. The axis is the first principal component of what remains, over the walking nearby.
    3. Two signs tell forward from backward. The segment leans furthest from its usual angle at toe-off, when it is
       tipped back. And it swings forward in the middle of each movement, between two backward rotations.

    References
    ----------
    ambulo's own design.
    """
    block = BLOCK_S * motion.rate_hz
    before = round(motion.start_s * motion.rate_hz) % block  # On the recording's clock, any part of it gives the same.
    step = motion.rate_hz // RATE_HZ
    rows = slice(-before % step, None, step)
    level, up = gyr_rad_s[:, rows] * walks[rows], motion.up
    if up is not None:
        level -= up[rows].T * (level * up[rows].T).sum(axis=0)

    def blocks(values: np.ndarray) -> np.ndarray:
        return _blocks(values, -(-before // step), BLOCK_S * RATE_HZ, -(-(before + len(motion)) // block))

    rates = blocks(level)
    axis = np.linalg.eigh(_nearby(rates @ rates.swapaxes(1, 2)))[1][:, :, -1]
    angle = np.cumsum(level, axis=1, dtype=float)
    lean = (angle - smoothed(angle, STRIDE_S, RATE_HZ)).astype(np.float32) * walks[rows]
    busy = uniform_filter1d(np.sqrt((level * level).sum(axis=0)), round(SWING_S * RATE_HZ) | 1)
    forward = _direction(blocks(level * busy**2)) - _direction(blocks(lean * (lean * lean).sum(axis=0)))
    axis *= np.sign((axis * forward).sum(axis=1, keepdims=True))
    pitch_rad_s = axis.astype(np.float32)[:, None] @ _blocks(gyr_rad_s, before, block, len(axis))
    reversed_at = 1 + np.flatnonzero((axis[1:] * axis[:-1]).sum(axis=1) < 0)
    pitch_rad_s[reversed_at, :, : motion.rate_hz // 10] = 0  # Or two halves of a tremble would join into one swing.
    return pitch_rad_s.ravel()[before : before + len(motion)]


def _blocks(values: np.ndarray, before: int, length: int, count: int) -> np.ndarray:
    """From shape (3, samples) to (count, 3, length), with `before` zeros in front and the rest behind."""
    padded = np.zeros((3, count * length), np.float32)
    padded[:, before : before + values.shape[1]] = values
    return padded.reshape(3, count, length).swapaxes(0, 1)


def _nearby(per_block: np.ndarray) -> np.ndarray:
    return correlate1d(per_block.astype(float), BLOCK_WEIGHTS, axis=0, mode="constant")


def _direction(vectors: np.ndarray) -> np.ndarray:
    """The sum of the vectors near each block, over the sum of their sizes: of size 1 if they all agree."""
    size = np.sqrt((vectors * vectors).sum(axis=1)).sum(axis=1)
    return _nearby(vectors.sum(axis=2)) / (_nearby(size)[:, None] + 1e-9)
