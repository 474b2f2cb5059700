"""Brings samples on any clock to a fixed rate. Nothing here bridges a gap."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ambulo.core.errors import UnusableError
from ambulo.core.intervals import stretches
from ambulo.core.recording import GAP_S, measured_rows

SLACK_S = 1e-6
MANY_CELLS, PERIOD_CELLS, EVEN_S = 4096, (16, 64), 1e-8
"""Where so many cells lie on an even clock, and meet its samples alike after so few, one matrix serves them all."""


def cell_means(time_s: np.ndarray, values: np.ndarray, edges_s: np.ndarray) -> np.ndarray:
    """The mean, between each two edges, of the line through the samples.

    Parameters
    ----------
    time_s : ndarray, shape (samples,)
        Rising.
    values : ndarray, shape (samples, columns)
        All measured.
    edges_s : ndarray, shape (cells + 1,)

    Returns
    -------
    ndarray of float32, shape (cells, columns)

    Notes
    -----
    1. Integrate the straight lines between the samples up to each edge.
    2. Divide the difference between each two edges by their distance.

    References
    ----------
    ambulo's own design. Averaging damps what would alias, needs no knowledge of the source's rate, and looks no
    farther ahead than the first sample at or after the cell's end.
    """
    if len(edges_s) < MANY_CELLS or not (period := _period(time_s, edges_s[1:-1])):
        return _integrated(time_s, values, edges_s)
    means = np.empty((len(edges_s) - 1, values.shape[1]), np.float32)
    # The first cell may be cut short, and the last ones fill no whole period.
    (cells, samples), first = period, int(np.searchsorted(time_s, edges_s[1], side="right")) - 1
    periods, reach = (len(means) - 2) // cells - 1, samples + 2
    weights = _integrated(time_s[first : first + reach], np.eye(reach), edges_s[1 : cells + 2], float).T
    done, last = 1 + periods * cells, first + periods * samples
    for column, series in enumerate(values.T):
        rows = series[first : last + samples].astype(float).reshape(-1, samples)
        means[1:done, column] = (rows[:-1] @ weights[:samples] + rows[1:, :2] @ weights[samples:]).ravel()
    means[:1] = _integrated(time_s[: first + 2], values[: first + 2], edges_s[:2])
    means[done:] = _integrated(time_s[last:], values[last:], edges_s[done:])
    return means


def _period(time_s: np.ndarray, edges_s: np.ndarray) -> tuple[int, int] | None:
    """After how many cells, and how many samples, the edges fall among the samples as they did before."""
    step_s, cell_s = ((own[-1] - own[0]) / (len(own) - 1) for own in (time_s, edges_s))
    for cells in range(PERIOD_CELLS[0], PERIOD_CELLS[1] + 1):
        samples = round(cells * cell_s / step_s)
        if samples > 1 and abs(cells * cell_s - samples * step_s) * len(edges_s) / cells < EVEN_S:
            inside = time_s[0] <= edges_s[0] and edges_s[-1] <= time_s[-1]
            return (cells, samples) if inside and _is_even(time_s, step_s) and _is_even(edges_s, cell_s) else None
    return None


def _is_even(time_s: np.ndarray, step_s: float) -> bool:
    return bool(np.ptp(time_s - np.arange(len(time_s), dtype=float) * step_s) < EVEN_S)


def _integrated(time_s: np.ndarray, values: np.ndarray, edges_s: np.ndarray, dtype: type = np.float32) -> np.ndarray:
    """`cell_means` on any clock."""
    steps_s, widths_s = np.diff(time_s), np.diff(edges_s)
    rows = np.clip(np.searchsorted(time_s, edges_s, side="right") - 1, 0, len(time_s) - 2)
    into_s, half_steps_s, following = edges_s - time_s[rows], steps_s / 2, rows + 1
    bend = into_s**2 / (2 * steps_s[rows])
    means: np.ndarray = np.empty((len(widths_s), values.shape[1]), dtype)
    area = np.zeros(len(time_s))
    for column, series in enumerate(np.ascontiguousarray(values.T, dtype=float)):
        np.cumsum((series[1:] + series[:-1]) * half_steps_s, out=area[1:])
        before = series[rows]
        means[:, column] = np.diff(area[rows] + before * into_s + (series[following] - before) * bend) / widths_s
    return means


def check_rate(time_s: np.ndarray, minimum_hz: float) -> None:
    """Raise UnusableError if measured samples are more than 5% sparser than `minimum_hz`.

    Parameters
    ----------
    time_s : ndarray, shape (samples,)
        The first thousand are judged, by their median step.
    """
    if len(time_s) > 2 and (rate_hz := 1 / np.median(np.diff(time_s[:1000]))) < 0.95 * minimum_hz:
        raise UnusableError(f"it has {rate_hz:.3g} samples a second, and at least {minimum_hz:g} are needed")


class Hops(NamedTuple):
    """Consecutive hops of resampled signal. A hop is a fixed number of samples; from a `Regridder`, it is one.

    Attributes
    ----------
    fresh : bool
        Whether they begin an unbroken stretch.
    time_s : ndarray, shape (hops,)
        For each hop, the time of the last sample that went into it; from a `Regridder`, the time on the grid.
    samples : ndarray, shape (hops * hop, columns)
    """

    fresh: bool
    time_s: np.ndarray
    samples: np.ndarray


def _measured_after(
    kept_s: np.ndarray, kept: np.ndarray, time_s: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A block's measured samples, after those kept from the block before."""
    if not (measured := measured_rows(values)).all():
        time_s, values = time_s[measured], values[measured]
    return (np.concatenate([kept_s, time_s]), np.concatenate([kept, values])) if len(kept_s) else (time_s, values)


class CausalResampler:
    """Hands out each hop as soon as a sample reaches its end. How the input is cut into blocks makes no difference.

    Parameters
    ----------
    rate_hz : float
        The rate to bring the signal to.
    hop : int
        The samples, at that rate, in one hop.

    Notes
    -----
    1. Drop rows that lack a value, and part the rest wherever a step is longer than `GAP_S`.
    2. Lay a grid of cells from the first sample of each stretch.
    3. Hand out the `cell_means` of every whole hop, and keep the samples that the next one needs.

    References
    ----------
    ambulo's own design, so that training, files and live streams see the same samples.
    """

    def __init__(self, rate_hz: float, hop: int) -> None:
        self._rate_hz, self._hop = rate_hz, hop
        self._time_s, self._values = np.empty(0), np.empty(0)
        self._start_s, self._hops_done = 0.0, 0

    def push(self, time_s: np.ndarray, values: np.ndarray) -> Iterator[Hops]:
        """Take the next block, and yield the hops that it completes in each unbroken stretch.

        Parameters
        ----------
        time_s : ndarray, shape (samples,)
            Rising.
        values : ndarray, shape (samples, columns)
        """
        carried = len(self._time_s) > 0
        time_s, values = _measured_after(self._time_s, self._values, time_s, values)
        for start, end in stretches(time_s, GAP_S):
            if start > 0 or not carried:
                self._start_s, self._hops_done = time_s[start], 0
            if hops := self._advance(time_s[start:end], values[start:end]):
                yield hops

    def _advance(self, time_s: np.ndarray, values: np.ndarray) -> Hops | None:
        done, hops = self._hops_done, None
        due = int((time_s[-1] - self._start_s + SLACK_S) * self._rate_hz / self._hop)
        if due > done:
            edges_s = self._start_s + np.arange(done * self._hop, due * self._hop + 1) / self._rate_hz
            last_used = np.minimum(np.searchsorted(time_s, edges_s[self._hop :: self._hop] - SLACK_S), len(time_s) - 1)
            hops = Hops(done == 0, time_s[last_used], cell_means(time_s, values, edges_s))
            time_s, values = time_s[max(last_used[-1] - 1, 0) :], values[max(last_used[-1] - 1, 0) :]
        self._time_s, self._values, self._hops_done = time_s.copy(), values.copy(), due
        return hops


class Regridder:
    """Puts samples on a fixed grid, block by block, for work that need not be causal.

    Parameters
    ----------
    rate_hz : float
        The rate of the grid.
    longest_gap_s : float
        A longer step starts a new stretch. A slow source may still skip one sample, within `GAP_S`.

    Notes
    -----
    1. Drop rows that lack a value, and part the rest at the gaps.
    2. Lay the grid from the first sample of each stretch.
    3. If the source is over 1.4 times as fast, take `cell_means` centred on the grid; otherwise interpolate.

    References
    ----------
    ambulo's own design: a fast source must not alias, and one near the grid's rate must not be blurred.
    """

    def __init__(self, rate_hz: float, longest_gap_s: float = GAP_S) -> None:
        self._rate_hz, self._longest_gap_s = rate_hz, longest_gap_s
        self._time_s, self._values = np.empty(0), np.empty(0)
        self._start_s, self._done = 0.0, 0

    def push(self, time_s: np.ndarray, values: np.ndarray, source_hz: float) -> Iterator[Hops]:
        """Take the next block, and yield the grid points that it completes in each unbroken stretch.

        Parameters
        ----------
        time_s : ndarray, shape (samples,)
            Rising.
        values : ndarray, shape (samples, columns)
        source_hz : float
            The usual rate of the samples.
        """
        carried = len(self._time_s) > 0
        time_s, values = _measured_after(self._time_s, self._values, time_s, values)
        reach_s = 0.5 / self._rate_hz if source_hz > 1.4 * self._rate_hz else 0.0
        for start, end in stretches(time_s, max(self._longest_gap_s, min(GAP_S, 2.5 / source_hz))):
            if start > 0 or not carried:
                self._start_s, self._done = time_s[start], 0
            own_s, own = time_s[start:end], values[start:end]
            due = int(np.floor((own_s[-1] - reach_s - self._start_s + SLACK_S) * self._rate_hz)) + 1
            if due > self._done and len(own_s) > 1:
                grid_s = self._start_s + np.arange(self._done, due) / self._rate_hz
                if reach_s:
                    gridded = cell_means(own_s, own, np.r_[grid_s - reach_s, grid_s[-1] + reach_s].clip(own_s[0]))
                else:
                    gridded = interpolated(own_s, own, grid_s)
                yield Hops(self._done == 0, grid_s, gridded)
                self._done = due
            first = max(int(np.searchsorted(own_s, self._start_s + (self._done - 1) / self._rate_hz)) - 1, 0)
            self._time_s, self._values = own_s[first:].copy(), own[first:].copy()


def interpolated(time_s: np.ndarray, values: np.ndarray, at_s: np.ndarray) -> np.ndarray:
    """Rows of values at other times, on straight lines. A time that meets a sample takes it, NaN beside it or not.

    Parameters
    ----------
    time_s : ndarray, shape (samples,)
        Rising.
    values : ndarray, shape (samples, columns)
    at_s : ndarray, shape (times,)
        Beyond either end, the sample there is held.

    Returns
    -------
    ndarray, shape (times, columns)
    """
    place = np.interp(at_s, time_s, np.arange(len(time_s)))
    before, after = np.floor(place + 1e-3).astype(int), np.ceil(place - 1e-3).astype(int)
    if np.array_equal(before, after):
        return values[before]
    return values[before] + (values[after] - values[before]) * (place - before).astype(np.float32)[:, None]


def on_grid(time_s: np.ndarray, values: np.ndarray, rate_hz: float) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each unbroken stretch of a whole recording, at a fixed rate.

    Parameters
    ----------
    time_s : ndarray, shape (samples,)
        Rising.
    values : ndarray, shape (samples, columns)

    Yields
    ------
    time_s : ndarray, shape (points,)
    values : ndarray, shape (points, columns)
    """
    source_hz = 1 / float(np.median(np.diff(time_s[:1000]))) if len(time_s) > 1 else rate_hz
    return ((part.time_s, part.samples) for part in Regridder(rate_hz).push(time_s, values, source_hz))


def windows(values: np.ndarray, length: int, step: int) -> np.ndarray:
    """Whole windows of `length` samples, one every `step`. What is left at the end is dropped.

    Parameters
    ----------
    values : ndarray, shape (samples, ...)

    Returns
    -------
    ndarray, shape (windows, length, ...)
        A read-only view.
    """
    if len(values) < length:
        return np.empty((0, length, *values.shape[1:]), values.dtype)
    return np.moveaxis(np.lib.stride_tricks.sliding_window_view(values, length, axis=0)[::step], -1, 1)
