"""Paces samples that were stamped on arrival, a packet at a time, though the sensor took them evenly."""

from typing import NamedTuple

import numpy as np

from ambulo.core.errors import InputError
from ambulo.signal.backlog import Backlog, Rows
from ambulo.signal.resample import windows

CATCH_UP_S = 0.5  # A packet that is merely late is followed by one on time within this.
TRIM_S = 2.0  # How often the pace is trimmed to the stamps.
MAX_TRIM = 0.04
MAX_PACKET, MAX_USUAL_RATE_HZ = 256, 450


class Bursts(NamedTuple):
    """How samples came in packets."""

    size: int
    """Samples in a burst."""
    step: float
    """From one sample to the next, in the unit of the stamps."""
    within: float
    """From stamp to stamp within a burst."""

    def are_pieces(self, ticks_per_s: float, stated_hz: float | None) -> bool:
        """Whether they are rather pieces of a signal with much missing, whose stamps are right."""
        slowest_hz = 1.5 * stated_hz if stated_hz else MAX_USUAL_RATE_HZ
        too_fast = not stated_hz and ticks_per_s / self.step > MAX_USUAL_RATE_HZ
        return self.size > MAX_PACKET or ticks_per_s / self.within < slowest_hz or too_fast


def find_bursts(stamps: np.ndarray, values: np.ndarray) -> Bursts | None:
    """Whether different samples share a stamp, or nearly.

    Parameters
    ----------
    stamps : ndarray, shape (samples,)
        Finite, in any unit.
    values : ndarray, shape (samples,) or (samples, 3)
        One channel, which tells a burst from a row that is merely repeated.

    Returns
    -------
    Bursts or None
        None if the samples have their own stamps. The step is NaN if it cannot be told.

    Raises
    ------
    InputError
        If the rows that share a stamp belong to several sensors.
    """
    steps = np.diff(stamps)
    if len(steps) < 2:
        return None
    # The mean step, without pauses and bad stamps.
    sizes, width = abs(steps), min(len(steps), 2 * MAX_PACKET)
    clipped = np.minimum(sizes, np.partition(sizes, -min(len(sizes), 3))[-min(len(sizes), 3)])
    close = sizes <= 0.4 * np.median(windows(clipped, width, width).mean(axis=1))
    if close.mean() < 0.05:
        return None
    values = np.nan_to_num(values).reshape(len(stamps), -1)
    differing = (values[1:] != values[:-1]).any(axis=1)
    shared = np.mean((steps == 0) & differing) >= 0.05
    if not shared and np.mean(close & differing) < 0.4:
        return None
    ends = np.flatnonzero(~close)
    if len(ends) < 2:
        return Bursts(len(stamps), np.nan, 0) if shared else None
    size = int(np.median(np.diff(ends)))
    if size > 1 and abs(np.diff(values, axis=0)).mean() > 3 * abs(values[size:] - values[:-size]).mean():
        raise InputError("its rows take turns between several sensors. Save each sensor in a file of its own.")
    return Bursts(size, _step(stamps[ends], ends, size) or np.nan, 0 if shared else float(np.median(sizes[close])))


def _step(stamps: np.ndarray, rows: np.ndarray, size: int) -> float:
    """The step between samples, from each burst's last stamp and row. Time in which packets were lost is left out."""
    reach = min(4, len(rows) - 1)
    step = float(np.median((stamps[reach:] - stamps[:-reach]) / (rows[reach:] - rows[:-reach])))
    if len(rows) < 12:
        return step
    spans, counts = np.diff(stamps), np.diff(rows)
    step = min(step, float(np.median(spans / counts)) * 1.05)
    for _ in range(2):
        # A late packet lags for a moment; after a lost one, all do.
        lag = windows(stamps - step * rows, reach, 1).min(axis=1)
        sound = abs(np.diff(lag)) < max(0.6 * size, 1.5) * step
        step += np.diff(lag)[sound].sum() / max(counts[: len(sound)][sound].sum(), 1)
    return step


class Pacer:
    """Gives samples even times. A late burst is held back until it is known whether a packet before it was lost.

    With `trim`, the pace follows the stamps' slow drift.

    Notes
    -----
    1. Lay the samples on an even clock, and take each stamp's lag behind it.
    2. Give out all samples up to the last one that is on time.
    3. If none is on time within `CATCH_UP_S`, move the clock on by the whole packets that were lost.
    4. Every `TRIM_S`, change the pace by the least lag seen, but by no more than `MAX_TRIM`.

    References
    ----------
    ambulo's own design: a packet can come late but never early, so the least lag shows the sensor's clock.
    """

    def __init__(self, rate_hz: float, size: int, trim: bool) -> None:
        self._usual_s = self._step_s = 1 / rate_hz
        self._packet_s, self._trim = size / rate_hz, trim
        self._late_s, self._wait_s = max(0.6 * self._packet_s, 0.03), max(CATCH_UP_S, 2.5 * self._packet_s)
        self._round = max(round(TRIM_S * rate_hz), 2 * size)
        self._backlog, self._left, self._least_s = Backlog(), self._round, np.inf
        self._next_s = self._delay_s = np.nan

    def paced(self, new: Rows, last: bool) -> Rows:
        """The rows, new or held back, whose place is now known. With `last`, none is held back."""
        rows, _ = self._backlog.add(new)
        stamps_s, at, parts = rows.time_s, 0, [np.empty(0)]
        while at < len(stamps_s):
            end = int(np.searchsorted(stamps_s, stamps_s[at] + self._wait_s, "right"))
            if np.isnan(self._next_s):
                if end == len(stamps_s) and not last:
                    break
                self._next_s = stamps_s[0]
                self._delay_s = (stamps_s[:end] - self._next_s - self._step_s * np.arange(end)).min()
            count = min(max(end - at, self._left + self._round), len(stamps_s) - at)
            paced_s = self._next_s + self._step_s * np.arange(count + 1)
            lag_s = stamps_s[at : at + count] - paced_s[:-1] - self._delay_s
            on_time = np.flatnonzero(lag_s <= self._late_s)
            # A sample is in its place if one that came soon after it is on time.
            waiting = np.r_[0, on_time[:-1] + 1][: len(on_time)]
            too_long = stamps_s[at + on_time] > stamps_s[at + waiting] + self._wait_s
            on_time = on_time[: too_long.argmax()] if too_long.any() else on_time
            if len(on_time):
                taken = on_time[min(int(np.searchsorted(on_time, self._left - 1)), len(on_time) - 1)] + 1
                parts.append(paced_s[:taken])
                at, self._next_s = at + taken, paced_s[taken]
                self._keep_up(lag_s[:taken])
            elif end < len(stamps_s) or last:
                lost_s = lag_s[: end - at].min()
                self._next_s += max(round(lost_s / self._packet_s), 1) * self._packet_s
            else:
                break
        self._backlog.keep(rows, at, at)
        return Rows(np.concatenate(parts), rows.take(slice(at)).channels)

    def _keep_up(self, lag_s: np.ndarray) -> None:
        self._left, self._least_s = self._left - len(lag_s), min(self._least_s, lag_s.min())
        if self._left <= 0:
            drift = self._least_s / (self._round * self._usual_s) if abs(self._least_s) > self._late_s / 3 else 0
            self._step_s = self._usual_s * (1 + self._trim * float(np.clip(drift, -MAX_TRIM, MAX_TRIM)))
            self._left, self._least_s = self._round, np.inf
