"""A recording's timeline: its signal, and the layers that jobs draw with it, packed small enough for a page."""

from base64 import b64encode
from collections.abc import Sequence
from typing import NamedTuple, TypedDict

import numpy as np

from ambulo.core.intervals import Intervals, bounds, merged, overlap, runs, stretches
from ambulo.core.recording import UNITS, Recording, measured_rows

PAGE_BINS, MAX_BINS, MIN_BINS = 1_000_000, 30_000, 100
"""The recordings of a page share `PAGE_BINS` of signal, within these limits for each."""
FINEST_BIN_S = 1 / 16
MAX_SHOWN_M_S2 = 60.0
TILED_LANE = "Activity"
"""Its bands fill the time between them. Those of other lanes mark events."""
_BEST_SHOWN = ("lower_back", "sternum", "shank", "ankle", "thigh", "foot", "wrist", "")
_SHOWN_KINDS = ("acc", "freeacc", "gyr")


class Curve(TypedDict):
    """Values over time, as `assets/page.js` reads them."""

    name: str
    bin_s: float
    runs: list[list[float]]
    """The start, in seconds, and the number of bins of each unbroken run."""
    high: float
    values: str
    """Base64, with one or two bytes for each bin, from 0 to `high`."""


class Band(TypedDict):
    """Stretches of time in one colour."""

    name: str
    lane: str
    """The strip below the signal in which it lies, or empty to lie over the signal."""
    colour: str
    start_s: float
    steps_cs: list[int]
    """From `start_s` to the first start, to its end, to the next start and so on, in hundredths of a second."""


class Chance(TypedDict):
    """A probability, in a panel of its own."""

    curve: Curve
    threshold: float


class Layer(NamedTuple):
    """What one job draws on the timeline of one recording."""

    words: str
    """Its part of the recording's line in the list, such as "12% frozen"."""
    bands: Sequence[Band]
    chance: Chance | None = None
    events: int = 0
    """How many things worth seeing it has. The page opens on a recording with several."""


class Timeline(TypedDict):
    """All that the page draws of one recording."""

    title: str
    signal: Curve
    bands: list[Band]
    chance: Chance | None


def timeline(title: str, signal: Curve, layers: Sequence[Layer], recordings: int) -> Timeline:
    """The signal with every job's layer. There is one panel for a chance, which the first to have one gets."""
    bands = _thinned([own for layer in layers for own in layer.bands], bins_for(recordings) // 3)
    return Timeline(title=title, signal=signal, bands=bands, chance=next((x.chance for x in layers if x.chance), None))


def band(name: str, lane: str, colour: str, intervals_s: Intervals) -> Band:
    """Sorted intervals as a band."""
    spans = merged(bounds(intervals_s).astype(float))
    start_s = float(spans[0, 0].round(2)) if len(spans) else 0.0
    steps_cs = np.diff(np.rint(100 * (spans.ravel() - start_s)).astype(int), prepend=0)
    return Band(name=name, lane=lane, colour=colour, start_s=start_s, steps_cs=steps_cs.tolist())


def band_bounds_s(own: Band) -> np.ndarray:
    """The way back from `band`: shape (stretches, 2)."""
    return own["start_s"] + np.cumsum(own["steps_cs"]).reshape(-1, 2) / 100


def _thinned(bands: list[Band], most: int) -> list[Band]:
    """With over `most` stretches, draw so many bins: each has its longest activity, and every event that it holds."""
    if sum(len(own["steps_cs"]) for own in bands) <= 2 * most:
        return bands
    spans = [band_bounds_s(own) for own in bands]
    edges_s = np.linspace(np.concatenate(spans).min(), np.concatenate(spans).max(), most + 1)
    held_s = np.array([overlap(np.column_stack([edges_s[:-1], edges_s[1:]]), own) for own in spans])
    tiled = np.array([own["lane"] == TILED_LANE for own in bands])
    longest = (held_s * tiled[:, None]).argmax(axis=0)
    return [
        band(own["name"], own["lane"], own["colour"], edges_s[runs((held_s[n] > 0) & (~tiled[n] | (longest == n)))])
        if tiled[n] or len(spans[n]) > most // 4
        else own
        for n, own in enumerate(bands)
    ]


def bins_for(recordings: int) -> int:
    """How many bins a curve may have on a page with so many recordings."""
    return int(np.clip(PAGE_BINS // recordings, MIN_BINS, MAX_BINS))


def curve(name: str, start_s: float, bin_s: float, bins: np.ndarray, values: np.ndarray, high: float) -> Curve:
    """Pack values from 0 to `high`.

    Parameters
    ----------
    bins : ndarray of int, shape (bins,)
        Rising, and counted from `start_s`. One that is left out leaves a gap.
    values : ndarray, shape (bins,) or (bins, 2)
    """
    first, end = stretches(bins, 1).T
    unbroken = np.column_stack([start_s + bins[first] * bin_s, end - first]).round(3).tolist()
    packed = b64encode(np.rint(values.astype(np.float32) / high * 255).astype(np.uint8).tobytes()).decode()
    return Curve(name=name, bin_s=bin_s, runs=unbroken, high=high, values=packed)


class Trace:
    """The size of one sensor's signal, as its least and greatest value in bins that widen as the recording grows."""

    def __init__(self, recordings: int) -> None:
        self._most_bins, self._channel = bins_for(recordings), ""
        self._start_s, self._bin_s = 0.0, FINEST_BIN_S
        self._bins, self._ranges = np.empty(0, int), np.empty((0, 2), np.float32)

    def add(self, block: Recording) -> None:
        """Take the next block."""
        if not self._channel:
            self._channel = _shown_channel(block)
            self._start_s, self._bin_s = float(block.time_s[0]), max(FINEST_BIN_S, 2 / block.rate_hz)
        if (values := block.channels.get(self._channel)) is None:
            return
        size = np.sqrt(np.einsum("ij,ij->i", values, values))
        measured = np.isfinite(size)
        bins = ((block.time_s[measured] - self._start_s) / self._bin_s).astype(int)
        bins, ranges = _ranges_by_bin(bins, size[measured], size[measured])
        self._bins, self._ranges = np.r_[self._bins, bins], np.r_[self._ranges, ranges]
        self._bins, self._ranges = _ranges_by_bin(self._bins, *self._ranges.T)
        while len(self._bins) > self._most_bins:
            self._bins, self._ranges = _ranges_by_bin(self._bins // 2, *self._ranges.T)
            self._bin_s *= 2

    def packed(self) -> Curve | None:
        """After the last block. None where no sensor had a sample."""
        if not len(self._bins):
            return None
        ranges = self._ranges.clip(0, MAX_SHOWN_M_S2)
        # Where the signal falls, its greatest value comes first, so that a close look shows its true shape.
        middle = np.pad(ranges.sum(axis=1), 1, "edge")
        ordered = np.where((middle[2:] < middle[:-2])[:, None], ranges[:, ::-1], ranges)
        site, _, kind = self._channel.rpartition("_")
        name = f"{site}, {UNITS[kind]}"
        return curve(name, self._start_s, self._bin_s, self._bins, ordered, float(np.ceil(ranges.max() + 1)))


def _shown_channel(block: Recording) -> str:
    sites = [site for segment in _BEST_SHOWN for site in block.sites if site.startswith(segment)]
    names = (f"{site}_{kind}" for kind in _SHOWN_KINDS for site in sites)
    return next((name for name in names if name in block.channels and measured_rows(block.channels[name]).any()), "")


def _ranges_by_bin(bins: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    first = np.flatnonzero(np.diff(bins, prepend=-1))
    return bins[first], np.column_stack([np.minimum.reduceat(low, first), np.maximum.reduceat(high, first)])
