"""Packs a recording's signal and episodes small enough for a page."""

from base64 import b64encode
from typing import TypedDict

import numpy as np

from ambulo.fog.data import HOP, STEP_S

PAGE_BINS = 200_000
MAX_BINS, MIN_BINS = 15_000, 40
MAX_SHOWN_M_S2 = 60.0
MAX_SPANS = 5000


Spans = list[list[float]]
"""Pairs of a start and an end, in seconds."""


class Signal(TypedDict):
    """The curves of a timeline, as `page.js` reads them. Each is base64, a byte for each value."""

    bin_s: float
    runs: list[list[float]]
    """The start, in seconds, and the number of bins of each unbroken run."""
    signal_min: float
    signal_max: float
    signal: str
    probability: str


class Picture(Signal):
    """All that the page draws of one recording."""

    start_s: float
    end_s: float
    threshold: float
    episodes: Spans
    gaps: Spans
    labelled: Spans
    unjudged: Spans


class Trace:
    """The size of the acceleration: at 32 Hz while that fits into `bins` decisions, and beyond that as an envelope."""

    def __init__(self, recordings: int) -> None:
        self._bins = int(np.clip(PAGE_BINS // recordings * 3, MIN_BINS, MAX_BINS))
        self._parts: list[np.ndarray] = []
        self._hops = 0

    def add(self, samples: np.ndarray) -> None:
        """Take the next hops.

        Parameters
        ----------
        samples : ndarray, shape (hops * HOP, channels)
            At the detector's rate, with an acceleration in m/s² in the first three columns.
        """
        size = np.sqrt(samples[:, :3] ** 2 @ np.ones(3, np.float32)).clip(0, MAX_SHOWN_M_S2)
        detail = (size[::2] + size[1::2]).reshape(-1, HOP // 2) / 2
        self._hops += len(detail)
        self._parts.append(detail)
        if self._hops > self._bins:
            for number in reversed(range(len(self._parts))):
                if self._parts[number].shape[1] == 2:
                    break
                by_sample = np.ascontiguousarray(self._parts[number].T)
                self._parts[number] = np.column_stack([by_sample.min(axis=0), by_sample.max(axis=0)]).astype(np.float16)

    def packed(self, time_s: np.ndarray, fresh: np.ndarray, chance: np.ndarray) -> Signal:
        """The curves, in bins.

        Parameters
        ----------
        time_s, fresh, chance : ndarray, shape (decisions,)
            For each hop that was added: its end, whether it starts a stretch, and the chance of being frozen.
        """
        values = np.concatenate(self._parts)
        if values.shape[1] > 2:
            bin_s, starts = STEP_S, np.flatnonzero(fresh)
            spans = np.column_stack([time_s[starts] - STEP_S, np.diff(np.r_[starts, len(time_s)])])
        else:
            bin_s = STEP_S * -(-len(time_s) // (4 * self._bins if len(time_s) < 4 * MAX_BINS else self._bins))
            index = ((time_s - time_s[0] + STEP_S / 2) // bin_s).astype(int)
            first = np.flatnonzero(np.diff(index, prepend=-1))
            values = np.column_stack(
                [np.minimum.reduceat(values[:, 0], first), np.maximum.reduceat(values[:, 1], first)]
            )
            chance, starts = np.maximum.reduceat(chance, first), np.flatnonzero(np.diff(index[first], prepend=-2) > 1)
            spans = np.column_stack(
                [time_s[0] - STEP_S + index[first][starts] * bin_s, np.diff(np.r_[starts, len(first)])]
            )
        top = float(np.ceil(values.max() + 1))
        return {
            "bin_s": bin_s,
            "runs": spans.round(3).tolist(),
            "signal_min": max(float(np.floor(values.min() - 1)), 0),
            "signal_max": top,
            "signal": _as_text(values / top),
            "probability": _as_text(chance),
        }


def _as_text(shares: np.ndarray) -> str:
    return b64encode(np.rint(shares.astype(np.float32) * 255).astype(np.uint8).tobytes()).decode()


def spans_s(time_s: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Intervals of decisions as times. A decision stands for the quarter second that ends with it.

    Parameters
    ----------
    time_s : ndarray, shape (decisions,)
    rows : ndarray of int, shape (intervals, 2)

    Returns
    -------
    ndarray, shape (intervals, 2)
    """
    first, end = rows.T
    return np.column_stack([time_s[first] - STEP_S, time_s[end - 1]])


def drawn(bounds_s: np.ndarray) -> Spans:
    """As many intervals as a page can take.

    Parameters
    ----------
    bounds_s : ndarray, shape (intervals, 2)
    """
    return bounds_s[:MAX_SPANS].round(2).tolist()
