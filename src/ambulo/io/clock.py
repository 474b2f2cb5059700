"""Turns a file's timestamps into rising seconds."""

from dataclasses import replace

import numpy as np

from ambulo.errors import InputError
from ambulo.io.raw import Raw

MAX_RATE_HZ = 10_000
TICKS_PER_S = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
EPOCH_S = 1e8  # A clock that starts later than this holds dates.
HOUR_S, DAY_S = 3600.0, 86400.0
MAX_REORDER_S = 1.0


class Clock:
    """Settles unit and rate on the first block, then carries on from block to block."""

    def __init__(self, first: Raw, rate_hz: float | None) -> None:
        self.notes: dict[str, None] = {}
        self._samples, self._shift_s, self._last_s, self._last_stamp_s = 0, 0.0, -np.inf, np.nan
        stated_hz, self._wraps_at, self._last_tick = rate_hz or first.rate_hz, first.wraps_at, np.nan
        first = self._unwrapped(first)
        self._last_tick = np.nan
        stamps = np.empty(0) if first.time is None else first.time[np.isfinite(first.time)]
        self._counting = not len(stamps)
        steps = np.diff(stamps).astype(float)
        self._coarse = _is_coarse(first, steps)
        step = _typical_step(steps[steps > 0])
        unit = "count" if self._counting else first.time_unit or _guess_unit(step, stated_hz)
        if unit == "count" or self._coarse or np.isnan(step):
            if not stated_hz:
                raise InputError(f"{self._why_no_rate(unit)}. Give the sampling rate with --rate-hz.")
            self.rate_hz = stated_hz
        self._ticks_per_s = self.rate_hz if unit == "count" else TICKS_PER_S.get(unit, 1.0)
        if unit != "count" and not self._coarse and step > 0:
            self.rate_hz = round(self._ticks_per_s / step, 4)
            if stated_hz and abs(self.rate_hz / stated_hz - 1) > 0.005:
                self.notes[f"The timestamps give {self.rate_hz:.4g} Hz, not the stated {stated_hz:g} Hz."] = None
        if self.rate_hz > MAX_RATE_HZ:
            raise InputError(
                f"its rate, {self.rate_hz:.6g} Hz, is over the limit of {MAX_RATE_HZ} Hz. Check its times."
            )
        self._dated = unit == "date" or (len(stamps) > 0 and stamps[0] / self._ticks_per_s > EPOCH_S)
        self._origin = stamps[0] if len(stamps) and (self._dated or unit == "count" or first.wraps_at) else 0
        self.origin_s = float(self._origin / self._ticks_per_s)
        self.period_s = first.wraps_at / self._ticks_per_s if first.wraps_at else None

    def _unwrapped(self, raw: Raw) -> Raw:
        """A counter only runs forward, but for a packet that comes a little late."""
        if not self._wraps_at or raw.time is None or not (known := np.isfinite(raw.time)).any():
            return raw
        ticks, late = raw.time.astype(float), self._wraps_at // 1000
        start = ticks[known][0] if np.isnan(self._last_tick) else self._last_tick
        ticks[known] = start + np.cumsum((np.diff(ticks[known], prepend=start) + late) % self._wraps_at - late)
        self._last_tick = ticks[known][-1]
        return replace(raw, time=ticks)

    def _why_no_rate(self, unit: str) -> str:
        if self._counting:
            return "it has no times"
        if self._coarse:
            return "many of its samples share a timestamp"
        return "its time column counts samples" if unit == "count" else "its times do not advance"

    def read(self, raw: Raw) -> tuple[np.ndarray, np.ndarray | slice]:
        """The block's times in seconds, and the rows that they belong to."""
        before, self._samples, raw = self._samples, self._samples + len(raw), self._unwrapped(raw)
        if self._counting or raw.time is None:
            return np.arange(before, self._samples) / self.rate_hz, slice(None)
        time_s = (raw.time - self._origin) / self._ticks_per_s + self._shift_s
        steps = np.diff(time_s, prepend=time_s[0] - 1 / self.rate_hz if before == 0 else self._last_stamp_s)
        rows: np.ndarray | slice = slice(None)
        if self._coarse or not (steps.min() > 0 and steps.max() < HOUR_S and time_s[0] > self._last_s):
            time_s, rows = self._mend(time_s, before)
        else:
            self._last_stamp_s = time_s[-1]
        if len(time_s):
            self._last_s = time_s[-1]
        return time_s, rows

    def _mend(self, time_s: np.ndarray, before: int) -> tuple[np.ndarray, np.ndarray]:
        rows = np.flatnonzero(np.isfinite(time_s))
        if len(rows) < len(time_s):
            self.notes["Rows without a time were left out."] = None
        if not len(rows):
            return time_s[rows], rows
        time_s = time_s[rows]
        steps = np.nan_to_num(np.diff(time_s, prepend=self._last_stamp_s))
        if self._dated:
            slack_s = 1.0 if self._coarse else 2 / self.rate_hz
            jumps = sum(jump * (abs(steps - jump) <= slack_s) for jump in (HOUR_S, -HOUR_S, -DAY_S))
            if np.any(abs(jumps) == HOUR_S):
                self.notes["The clock jumps by one hour, which was taken as a daylight-saving change."] = None
            time_s, steps = time_s - np.cumsum(jumps), steps - jumps
            self._shift_s -= np.sum(jumps)
        if steps.min() < -MAX_REORDER_S:
            raise InputError(
                f"its time goes back by {-steps.min():.6g} s at sample {before + rows[steps.argmin()] + 1}. "
                "Sort it by time, or split it there."
            )
        self._last_stamp_s = time_s[-1]
        if self._coarse:
            paced_s = np.arange(1, len(rows) + 1) / self.rate_hz
            return np.maximum(np.maximum.accumulate(time_s - paced_s), self._last_s) + paced_s, rows
        # A live reader could not put a late sample back in its place, so neither does this one.
        rising = time_s > np.maximum.accumulate(np.r_[self._last_s, time_s[:-1]])
        if not rising.all():
            self.notes["Samples with a repeated or earlier time were left out."] = None
        return time_s[rising], rows[rising]


def _is_coarse(raw: Raw, steps: np.ndarray) -> bool:
    """Whether different samples often share a timestamp, as when stamps are whole seconds or one to a packet."""
    if not len(steps) or np.mean(steps == 0) < 0.05 or raw.time is None:
        return False
    values = np.nan_to_num(next(iter(raw.channels.values()))).reshape(len(raw), -1)
    return bool(np.mean((np.diff(raw.time) == 0) & np.diff(values, axis=0).any(axis=1)) >= 0.05)


def _typical_step(steps: np.ndarray) -> float:
    """The mean step without the holes. A median alone would give 16 ms for steps of 15 and 16."""
    if not len(steps):
        return np.nan
    return float(steps[steps < 1.75 * np.median(steps)].mean())


def _guess_unit(step: float, stated_hz: float | None) -> str:
    """Units lie a factor of 1000 apart, so just one of them gives a rate between 2 Hz and 2 kHz."""
    if step == 1 or np.isnan(step):
        return "count"
    for unit, ticks in TICKS_PER_S.items():
        if 0.5 < ticks / step / stated_hz < 2 if stated_hz else 2 < ticks / step <= 2000:
            return unit
    if stated_hz:
        return _guess_unit(step, None)
    raise InputError(f"its time steps of {step:.6g} fit no unit. Name the column time_s, time_ms, time_us or time_ns.")
