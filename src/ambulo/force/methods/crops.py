"""Draws crops around measured force, with every person given the same share."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ambulo.core.person import Person
from ambulo.core.recording import sensor_of
from ambulo.force.data import Walk


class Crops:
    """Crops of `frames` samples, each centred on measured force, with `context` more samples of signal at each end."""

    def __init__(self, walks: Sequence[Walk], frames: int, context: int) -> None:
        pad = ((frames + context,) * 2, (0, 0))
        self._signals = np.concatenate([np.pad(walk.signals, pad, "edge") for walk in walks])
        self._force_bw = np.concatenate([np.pad(walk.force_bw, pad, constant_values=np.nan) for walk in walks])
        self._centres = np.flatnonzero(np.isfinite(self._force_bw).any(axis=1))
        self._offsets = np.arange(-context, frames + context) - frames // 2
        self._core = slice(context, context + frames)
        counts, totals = [int(walk.measured.sum()) for walk in walks], Counter[Person]()
        for walk, count in zip(walks, counts):
            totals[walk.person] += count
        self._shares = np.cumsum(np.repeat([1 / max(totals[walk.person], 1) for walk in walks], counts))

    def draw(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Draws crops at random, with replacement.

        Returns
        -------
        signals : ndarray, shape (count, frames + 2 * context, columns)
            In m/s² and rad/s.
        force_bw : ndarray, shape (count, frames, 2)
            NaN where not measured.
        """
        centres = self._centres[np.searchsorted(self._shares, rng.uniform(0, self._shares[-1], count))]
        rows = centres[:, None] + self._offsets
        return self._signals[rows], self._force_bw[rows[:, self._core]]


def channel_scales(walks: Sequence[Walk]) -> tuple[np.ndarray, np.ndarray]:
    """What standardises the signals where force was measured.

    Returns
    -------
    mean, spread : ndarray, shape (columns,)
        In SI units. The three axes of a channel share one spread, so that a quiet axis is not blown up.
    """
    seen = np.concatenate([walk.signals[walk.measured] for walk in walks])
    spread = np.sqrt(seen.var(axis=0, dtype=float).reshape(-1, 3).mean(axis=1)).repeat(3)
    return seen.mean(axis=0, dtype=float).astype(np.float32), (spread + 1e-3).astype(np.float32)


def random_turns(count: int, channels: Sequence[str], degrees: Sequence[float], rng: np.random.Generator) -> np.ndarray:
    """Matrices that turn each sensor a little, as another strapping would: by up to `degrees` about each axis.

    Returns
    -------
    ndarray, shape (count, 3 * len(channels), 3 * len(channels))
        To be applied as `signals @ turn`.
    """
    from scipy.spatial.transform import Rotation

    turns, by_site = np.zeros((count, 3 * len(channels), 3 * len(channels)), np.float32), {}
    for number, channel in enumerate(channels):
        if sensor_of(channel) not in by_site:
            angles = rng.uniform(-1, 1, (count, 3)) * degrees
            by_site[sensor_of(channel)] = Rotation.from_rotvec(angles, degrees=True).as_matrix()
        turns[:, 3 * number : 3 * number + 3, 3 * number : 3 * number + 3] = by_site[sensor_of(channel)]
    return turns
