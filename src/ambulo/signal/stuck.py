"""Finds an axis that holds one value, or sits at its limit, while the sensor moves."""

from typing import NamedTuple

import numpy as np

from ambulo.core.intervals import inside, merged
from ambulo.core.recording import kind_of, measured_rows
from ambulo.signal.backlog import Backlog, Rows

TILE_S = 0.25  # The signal is judged whenever this much more of it has come.
BRIEF_TILES, LONG_TILES = 2, 8  # Clipping at a heel strike lasts a tenth of a second.
GAP_TILES = 3
CONTEXT_S = (LONG_TILES + GAP_TILES + 2) * TILE_S
RECENT_ROWS = 64  # A sound axis has nearly always changed within these, so they are searched first.
NOISY_SHARE = 0.85  # A coarse sensor at rest flickers between two values, and so changes far less often than this.


class _Limits(NamedTuple):
    """In m/s² or rad/s."""

    gentle: float
    """A range on another axis that no sound axis sits out for long."""
    brisk: float
    """One that it does not sit out even briefly."""
    lowest_limit: float
    """Just under the narrowest range that sensors are set to: 2 g, and 250°/s."""
    never_sustained: float
    """No body stays beyond this, so all values that do count as one: a limit with noise on it."""


ACC, GYR = _Limits(1.5, 4.0, 19.0, 19.0), _Limits(0.5, 2.0, 4.2, 17.0)


class _Tiles(NamedTuple):
    """Samples' times, cut into tiles of `TILE_S`. A tile without samples is left out."""

    time_s: np.ndarray
    starts: np.ndarray
    """The first row of each tile."""
    numbers: np.ndarray
    """How many tiles, empty or not, lie before each."""


def _tiled(time_s: np.ndarray, start_s: float) -> _Tiles:
    numbers = np.floor((time_s - start_s) / TILE_S + 1e-6)
    starts = np.flatnonzero(np.diff(numbers, prepend=-1))
    return _Tiles(time_s, starts, numbers[starts])


class StuckAxes:
    """Blanks a channel from `hindsight_s` before one of its axes is found stuck, until that axis moves again.

    Attributes
    ----------
    faults : dict of str to set of str
        Per channel, each reason for which it was blanked so far.

    Notes
    -----
    1. Cut the signal into tiles of `TILE_S`, counted from its first sample.
    2. An axis that holds one value through `BRIEF_TILES` is stuck if another axis moves briskly, if the value could be
       the end of the sensor's range, or if a whole accelerometer goes from moving to perfect stillness.
    3. One that holds it through `LONG_TILES` is stuck if another moves gently, or is noisy.
    4. Blank all three axes from where the value began, but no more than `hindsight_s` back, until it changes. Where
       all three hang together, blank only from when that was found.

    References
    ----------
    ambulo's own design. A steady axis alone proves nothing, since a coarse sensor at rest is steady too.
    """

    def __init__(self, hindsight_s: float) -> None:
        self.faults: dict[str, set[str]] = {}
        self._hindsight_s, self._backlog = hindsight_s, Backlog()
        self._stuck_at: dict[tuple[str, int], float] = {}
        self._start_s = np.nan

    def push(self, new: Rows, last: bool) -> Rows:
        """Take the next rows, and hand on those that are decided. With `last`, nothing is held back."""
        rows, done = self._backlog.add(new)
        time_s, channels = rows.time_s, dict(rows.channels)
        if done == len(time_s):
            return rows.take(slice(0))
        if np.isnan(self._start_s):
            self._start_s = time_s[0]
        ready = len(time_s)
        if self._hindsight_s and not last:
            ready = max(done, int(np.searchsorted(time_s, time_s[-1] - self._hindsight_s, "right")))
            ready += min((_decided_rows(n, v[ready:]) for n, v in rows.motion.items()), default=len(time_s) - ready)
        whole = _tiled(time_s, self._start_s)  # For all the channels that lack no sample.
        for name, values in rows.motion.items():
            measured = measured_rows(values)
            old, due = int(np.count_nonzero(measured[:done])), int(np.count_nonzero(measured[:ready]))
            if due <= old:
                continue
            tiles, own = (
                (whole, values) if measured.all() else (_tiled(time_s[measured], self._start_s), values[measured])
            )
            if (stuck := self._stuck(name, tiles, own, old, due)) is not None:
                channels[name] = values.copy()
                channels[name][np.flatnonzero(measured)[stuck]] = np.nan
        self._backlog.keep(rows, int(np.searchsorted(time_s, time_s[max(ready - 1, 0)] - CONTEXT_S)), int(ready))
        return Rows(time_s, channels).take(slice(done, ready))

    def _stuck(self, name: str, tiles: _Tiles, values: np.ndarray, old: int, due: int) -> np.ndarray | None:
        """Flags the rows in which an axis is stuck. Those from `old` up to `due` are about to be handed on."""
        limits, stuck = (GYR if kind_of(name) == "gyr" else ACC), None
        time_s, starts = tiles.time_s, tiles.starts
        evidence = _evidence(tiles, values, limits) if starts[-1] >= old else {}
        if not evidence and not self._stuck_at:
            return None
        for axis in range(3):
            held, found = self._stuck_at.pop((name, axis), None), evidence.get(axis, starts[:0])
            if not len(found := found[found >= old]) and held is None:
                continue
            series = values[:, axis].clip(-limits.never_sustained, limits.never_sustained)
            # Where each run of one value begins, and which run each finding ends in.
            edges = np.r_[0, np.flatnonzero(np.diff(series)) + 1, len(series)]
            run = np.searchsorted(edges, found - 1, "right")
            since = np.maximum(edges[run - 1], np.searchsorted(time_s, time_s[found] - self._hindsight_s))
            # A sensor that hangs on every axis is judged as it is live, so that both give the same decisions.
            hangs = (values[edges[run - 1]] == values[found - 1]).all(axis=1)
            spans = np.column_stack([np.where(hangs, found, since), edges[run]])
            if series[old] == held:  # It was stuck at the end of the last block, and still is.
                spans = np.vstack([[old, edges[np.searchsorted(edges, old, "right")]], spans])
            flags = inside(merged(spans[np.argsort(spans[:, 0], kind="stable")]), len(series))
            if flags[due - 1]:
                self._stuck_at[name, axis] = series[due - 1]
            for at_limit in np.unique(abs(series[old:due][flags[old:due]]) >= limits.lowest_limit):
                self.faults.setdefault(name, set()).add(stuck_reason(name, axis, at_limit))
            stuck = flags if stuck is None else stuck | flags
        return stuck


def _decided_rows(name: str, values: np.ndarray) -> int:
    """How many rows lie before the last change of every axis, so that they cannot turn out to be stuck."""
    limit = (GYR if kind_of(name) == "gyr" else ACC).never_sustained
    for first in (max(len(values) - RECENT_ROWS, 0), 0):
        if len(rows := first + np.flatnonzero(measured_rows(values[first:]))):
            series = values[rows].clip(-limit, limit)
            held = np.logical_and.accumulate((series == series[-1])[::-1]).sum(axis=0).max()
            if held < len(rows) or not first:
                return int(rows[-held])
    return len(values)


def stuck_reason(channel: str, axis: int, at_limit: bool = False) -> str:
    """The clause that tells a user which axis (0 to 2) is stuck."""
    return f"the {'xyz'[axis]} axis of {channel} {'is stuck at its limit' if at_limit else 'is stuck'}"


def dead_axes(values: np.ndarray, rate_hz: float) -> np.ndarray:
    """Flag each axis in each second through which it stood still beside a lively one.

    Unlike `StuckAxes`, this needs no unit, so it can serve in finding the unit.

    Parameters
    ----------
    values : ndarray, shape (samples, 3)

    Returns
    -------
    ndarray of bool, shape (samples, 3)
    """
    width = max(round(rate_hz), 16)
    seconds = np.ascontiguousarray(values[: len(values) // width * width].T).reshape(3, -1, width)
    # Most signal leaves here: no axis has the same value at the start of a second, in its middle and at its end.
    if not ((seconds[:, :, 0] == seconds[:, :, width // 2]) & (seconds[:, :, 0] == seconds[:, :, -1])).any():
        return np.zeros(values.shape, bool)
    share = (seconds[:, :, 1:] != seconds[:, :, :-1]).mean(axis=2)
    dead = ((share == 0) & (share.max(axis=0) > 0.6)).T
    if not dead.any():
        return np.zeros(values.shape, bool)
    # An axis that never moves at all is dead in the quiet seconds too.
    return dead[np.minimum(np.arange(len(values)) // width, len(dead) - 1)] | (dead.any(axis=0) & ~share.any(axis=1))


def _evidence(tiles: _Tiles, values: np.ndarray, limits: _Limits) -> dict[int, np.ndarray]:
    """For each axis, the rows just before which it was stuck."""
    time_s, starts, numbers = tiles
    firsts = values[starts].clip(-limits.never_sustained, limits.never_sustained)
    lasts = values[starts[1:] - 1].clip(-limits.never_sustained, limits.never_sustained)
    # Most signal leaves here: no axis has the same value at the start of a tile, at its end, and a tile later.
    if not ((firsts[:-2] == lasts[:-1]) & (lasts[:-1] == lasts[1:])).any():
        return {}
    axes = np.ascontiguousarray(values.T).clip(-limits.never_sustained, limits.never_sustained)
    lows, highs = (extreme.reduceat(axes, starts, axis=1)[:, :-1] for extreme in (np.minimum, np.maximum))
    changes = np.add.reduceat(np.diff(axes, append=axes[:, -1:]) != 0, starts, axis=1, dtype=np.int32)[:, :-1]
    stuck = np.zeros((3, len(starts)), bool)
    for width in (BRIEF_TILES, LONG_TILES):
        if (count := len(starts) - width) <= 0:
            break
        parts = [slice(first, first + count) for first in range(width)]
        low = np.minimum.reduce([lows[:, part] for part in parts])
        ranges = np.maximum.reduce([highs[:, part] for part in parts]) - low
        if width == BRIEF_TILES:
            telling = (ranges.max(axis=0) > limits.brisk) | (abs(low) >= limits.lowest_limit)
            if limits is ACC:  # No body goes from moving to perfect stillness at once. A gyroscope may round to it.
                moved = np.r_[False, False, (highs - lows).max(axis=0) > limits.gentle]
                telling |= (ranges.max(axis=0) == 0) & (moved[:count] | moved[1 : count + 1])
        else:
            share = np.sum([changes[:, part] for part in parts], axis=0).max(axis=0) / (starts[width:] - starts[:count])
            telling = (ranges.max(axis=0) > limits.gentle) | (share > NOISY_SHARE)
        whole = time_s[starts[width:] - 1] - time_s[starts[:count]] > 0.8 * width * TILE_S
        stuck[:, width:] |= (ranges == 0) & telling & whole & (numbers[width:] - numbers[:count] <= width + GAP_TILES)
    return {axis: starts[flags] for axis, flags in enumerate(stuck)}
