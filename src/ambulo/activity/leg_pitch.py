"""Finds the axis about which a foot or shank swings, and which way is forward, from the walking itself."""

import numpy as np
from scipy.ndimage import correlate1d, uniform_filter1d

from ambulo.activity.motion import Motion

BLOCK_S = 2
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
    rate_hz, up = motion.rate_hz, motion.up
    level = gyr_rad_s if up is None else gyr_rad_s - up.T * (gyr_rad_s * up.T).sum(axis=0)
    level = level * walks
    block = BLOCK_S * rate_hz
    before = round(motion.start_s * rate_hz) % block

    def blocks(values: np.ndarray) -> np.ndarray:
        """Shape (blocks, rows, samples), cut on the recording's clock, so that any part of it gives the same."""
        padded = np.zeros((len(values), -(-(before + len(motion)) // block) * block), np.float32)
        padded[:, before : before + len(motion)] = values
        return padded.reshape(len(values), -1, block).swapaxes(0, 1)

    def nearby(per_block: np.ndarray) -> np.ndarray:
        return correlate1d(per_block.astype(float), BLOCK_WEIGHTS, axis=0, mode="constant")

    rates = blocks(level)
    axis = np.linalg.eigh(nearby(rates @ rates.swapaxes(1, 2)))[1][:, :, -1]

    def share(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """From -1 to 1: how far the weighted vectors point along the axis, and not against it."""
        weighted = blocks(vectors * weights)
        size = np.sqrt((weighted * weighted).sum(axis=1)).sum(axis=1)
        return (nearby(weighted.sum(axis=2)) * axis).sum(axis=1) / (nearby(size) + 1e-9)

    stride = round(STRIDE_S * rate_hz) | 1
    angle = np.cumsum(level, axis=1, dtype=float)
    lean = (angle - uniform_filter1d(uniform_filter1d(angle, stride), stride)).astype(np.float32)
    busy = uniform_filter1d(np.sqrt((level * level).sum(axis=0)), round(SWING_S * rate_hz) | 1)
    forward = share(level, busy * busy) - share(lean, (lean * lean).sum(axis=0) * walks)
    axis = (axis * np.sign(forward)[:, None]).astype(np.float32)
    return (axis[:, None] @ blocks(gyr_rad_s)).ravel()[before : before + len(motion)]
