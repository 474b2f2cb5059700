"""Mends spikes: a few samples far from their neighbours, with none of the ringing of a real impact."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from ambulo.core.recording import GRAVITY_M_S2, LIMBS, kind_of, sensor_of
from ambulo.signal.backlog import Backlog, Rows

REACH = 5  # Neighbours on each side, and so the most samples in one spike.


class _Limits(NamedTuple):
    """Distances from the neighbours' median, in m/s² or rad/s."""

    suspect: float
    """Beyond this, a sample is a spike unless its neighbours ring."""
    impossible: float
    """Beyond this, it is one whatever they do."""
    ringing_share: float
    """Neighbours that lie farther out than this share of a suspect's distance are the ringing of an impact."""


ON_TRUNK = {"acc": _Limits(12, 70, 0.2), "gyr": _Limits(3, 15, 0.2)}
ON_LIMB = {"acc": _Limits(40, 125, 0.09), "gyr": _Limits(10, 30, 0.1)}
ON_FOOT = {"acc": _Limits(40, 220, 0.09), "gyr": _Limits(10, 45, 0.1)}  # A heel strike can give one sample of 15 g.
BY_SITE = {"forehead": ON_TRUNK, "sternum": ON_TRUNK, "lower_back": ON_TRUNK} | {
    f"{limb}_{side}": ON_LIMB for limb in LIMBS if limb != "foot" for side in "lr"
}


def limits_for(channel: str) -> _Limits:
    """Those of its site and its kind."""
    return BY_SITE.get(sensor_of(channel), ON_FOOT)["gyr" if kind_of(channel) == "gyr" else "acc"]


class Spikes:
    """Holds back a suspect sample until its neighbours have come, and no other.

    Attributes
    ----------
    counts : Counter of str
        Per channel, the samples mended so far.

    Notes
    -----
    1. On each axis, suspect a value that is large, or that comes within `REACH` samples of a large jump. What is large
       depends on the site: a foot takes harder knocks than a trunk.
    2. Measure how far it, and its `REACH` neighbours on each side, lie from their median.
    3. It is a spike if no body could move so, or if it lies far out while its neighbours are calm. A neighbour that is
       nearly as far out on the same side belongs to the spike; any other that is not calm is the ringing of an impact.
    4. Put it on the straight line between the nearest sound neighbours.

    References
    ----------
    ambulo's own design. Distance from the median alone would also flatten heel strikes, which are signal.
    """

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._backlog = Backlog()

    def push(self, new: Rows, last: bool) -> Rows:
        """Take the next rows, and hand on those that are decided. With `last`, nothing is held back."""
        rows, done = self._backlog.add(new)
        suspects, ready = {}, len(rows.time_s)
        for name, values in rows.motion.items():
            limits = limits_for(name)
            if not _calm(values, limits) and (large := _suspects(values, limits)[done:]).any():
                at, axes = np.nonzero(large)
                suspects[name] = at + done, axes, limits
                if not last:
                    ready = (at + done)[at + done + REACH >= len(values)].min(initial=ready)
        channels = dict(rows.channels)
        for name, (at, axes, limits) in suspects.items():
            at, axes = at[at < ready], axes[at < ready]
            spiked, mended = _confirm(channels[name], at, axes, limits)
            if spiked.any():
                channels[name] = channels[name].copy()
                channels[name][at[spiked], axes[spiked]] = mended
                self.counts[name] += len(np.unique(at[spiked]))
        self._backlog.keep(rows, max(ready - REACH, 0), ready)
        return Rows(rows.time_s, channels).take(slice(done, ready))


def _calm(values: np.ndarray, limits: _Limits) -> bool:
    """A cheap test that most signal passes: it spans too little for any value to be a suspect."""
    low, high = values.min(initial=0), values.max(initial=0)
    return bool(high - low < limits.suspect)


def _suspects(values: np.ndarray, limits: _Limits) -> np.ndarray:
    """Flags the values that are large, or that follow soon after a jump."""
    flags = abs(values) > limits.suspect + GRAVITY_M_S2
    if (jumps := abs(values[1:] - values[:-1]) > limits.suspect).any():
        at, axes = np.nonzero(jumps)
        flags[np.minimum(at[:, None] + 1 + np.arange(REACH), len(values) - 1), axes[:, None]] = True
    return flags


def _confirm(values: np.ndarray, at: np.ndarray, axes: np.ndarray, limits: _Limits) -> tuple[np.ndarray, np.ndarray]:
    """Which suspects are spikes, and for each of those the value on the line between its sound neighbours."""
    near = at[:, None] + np.arange(-REACH, REACH + 1)
    around = np.where((near >= 0) & (near < len(values)), values[near.clip(0, len(values) - 1), axes[:, None]], np.nan)
    each = np.arange(len(at))
    median = np.sort(around, axis=1)[each, np.isfinite(around).sum(axis=1) // 2]
    distance = abs(around - median[:, None])
    own = distance[:, REACH, None]
    alike = (distance > 0.7 * own) & ((around > median[:, None]) == (around[:, REACH] > median)[:, None])
    ringing = ((distance > limits.ringing_share * own) & ~alike).any(axis=1)
    spiked = (own[:, 0] > limits.impossible) | ((own[:, 0] > limits.suspect) & ~ringing)
    sound = (distance <= np.minimum(own / 5, limits.suspect))[spiked]
    mended = [np.interp(REACH, np.flatnonzero(ok), row[ok]) for row, ok in zip(around[spiked], sound)]
    return spiked, np.array(mended)
