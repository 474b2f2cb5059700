"""Turns a file's timestamps into rising seconds."""

import numpy as np

from ambulo.core.errors import InputError
from ambulo.core.recording import Facts
from ambulo.io.raw import Raw
from ambulo.io.standard.bursts import MAX_TRIM, Pacer, find_bursts
from ambulo.io.standard.clock_faults import DAY_S, Steady
from ambulo.signal.backlog import Rows

MAX_RATE_HZ = 10_000
TICKS_PER_S = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
EPOCH_S = 1e8  # A clock that starts later than this holds dates.
MAX_DISORDER = 0.2  # The share of samples out of order at which a file is unsorted, and not just flawed.
MIN_RUN_S = 2.0  # What each setting back of the clock counts as, towards that share.
UNSORTED = "its time goes back again and again. Sort it by time, with one sensor to a file."


class Clock:
    """Finds the unit and rate of a file's times in its first block, then carries on from block to block.

    Parameters
    ----------
    first : Raw
        Looked at, but not used up: it is given to `read` like the later blocks.
    rate_hz : float or None
        As the user states it. Timestamps that can be believed overrule it.

    Attributes
    ----------
    rate_hz : float
    origin_s : float
        What is taken off dates and counters, so that they start at 0.
    notes : dict
        Its keys say what was assumed or left out so far.
    facts : Facts
        `clock_period_s`, for a counter that starts again.

    Notes
    -----
    1. Unwrap a counter that starts again, and refuse times that are not sorted.
    2. Find the usual step between samples, and whether they were stamped in bursts (`find_bursts`).
    3. Unless the unit is stated, take the one in which that step is a likely rate.
    4. Leave out bad stamps, and bridge a clock that is set back (`Steady`).
    5. Space samples that came in bursts evenly (`Pacer`).

    References
    ----------
    ambulo's own design: it follows the faults that loggers, phones and spreadsheets put into times.
    """

    def __init__(self, first: Raw, rate_hz: float | None) -> None:
        self.notes: dict[str, None] = {}
        stated_hz, self._wraps_at, self._last_tick = rate_hz or first.rate_hz, first.wraps_at, np.nan
        ticks = np.empty(0) if first.time is None else self._unwrapped(first.time)
        self._samples, self._last_tick, known = 0, np.nan, np.isfinite(ticks)
        stamps = ticks[known]
        self._counting = not len(stamps)
        steps = np.diff(stamps).astype(float)
        if np.count_nonzero(steps < 0) > max(MAX_DISORDER * len(steps), 5):
            raise InputError(UNSORTED)
        # The pace: from stamp to stamp, unless samples came in packets.
        bursts = None if self._counting else find_bursts(stamps, next(iter(first.channels.values()))[known])
        if bursts and bursts.within:
            unit = first.time_unit or _guess_unit(bursts.step, stated_hz)
            bursts = None if bursts.are_pieces(TICKS_PER_S.get(unit, 1.0), stated_hz) else bursts
        stamp_step = _typical_step(steps[steps > 0])
        step = bursts.step if bursts else stamp_step
        unit = "count" if self._counting else first.time_unit or _guess_unit(step, stated_hz)
        # Steps of 1 with no unit may be seconds, or may count packets.
        unsure = bursts and not first.time_unit and stamp_step == 1 and stamps[0] < EPOCH_S
        stamped_hz = np.nan if unit == "count" or unsure else round(TICKS_PER_S.get(unit, 1.0) / step, 4)
        if not (stamped_hz > 0 or stated_hz):
            raise InputError(f"{self._why_no_rate(unit, bool(bursts))}. Give the sampling rate with --rate-hz.")
        self.rate_hz = stated_hz if stated_hz and (bursts or not stamped_hz > 0) else stamped_hz
        self._ticks_per_s = self.rate_hz if unit == "count" else TICKS_PER_S.get(unit, 1.0)
        if stated_hz and abs(stamped_hz / stated_hz - 1) > (MAX_TRIM if bursts else 0.005):
            self.notes[f"The timestamps give {stamped_hz:.4g} Hz, not the stated {stated_hz:g} Hz."] = None
        if self.rate_hz > MAX_RATE_HZ:
            raise InputError(
                f"its rate, {self.rate_hz:.6g} Hz, is over the limit of {MAX_RATE_HZ} Hz. Check its times."
            )
        step_s = (bursts.size if bursts else 1) / self.rate_hz
        # The origin is the first stamp that is to be believed.
        start, _ = Steady(step_s, shared_stamps=True).push(
            stamps[:8] / self._ticks_per_s, np.arange(8)[: len(stamps)], True
        )
        dated = unit == "date" or (len(start) > 0 and start[0] > EPOCH_S)
        from_start = len(start) and (dated or unit == "count" or first.wraps_at)
        self._origin = stamps[abs(stamps[:8] / self._ticks_per_s - start[0]).argmin()] if from_start else 0
        self.origin_s = float(self._origin / self._ticks_per_s)
        period_s = first.wraps_at / self._ticks_per_s if first.wraps_at else None
        self.facts = Facts(clock_period_s=period_s) if period_s else Facts()
        self._steady = Steady(step_s, period_s, self.origin_s % DAY_S if dated else None, bool(bursts))
        self._pacer = None
        if bursts:
            self._pacer = Pacer(self.rate_hz, bursts.size, abs(stamped_hz / self.rate_hz - 1) < 2 * MAX_TRIM)
            self.notes[f"Its samples were stamped in bursts, and were paced evenly at {self.rate_hz:.4g} Hz."] = None

    @property
    def repairs(self) -> tuple[str, ...]:
        """What was wrong with the timestamps so far."""
        return tuple(self._steady.notes)

    def _unwrapped(self, time: np.ndarray) -> np.ndarray:
        """Each step of a counter is taken the short way round, so that one bad value adds no lap."""
        if not self._wraps_at or not (known := np.isfinite(time)).any():
            return time
        ticks, half = time.astype(float), self._wraps_at // 2
        start = ticks[known][0] if np.isnan(self._last_tick) else self._last_tick
        ticks[known] = start + np.cumsum((np.diff(ticks[known], prepend=start) + half) % self._wraps_at - half)
        self._last_tick = ticks[known][-1]
        return ticks

    def _why_no_rate(self, unit: str, in_bursts: bool) -> str:
        if self._counting:
            return "it has no times"
        if in_bursts:
            return "many of its samples share a timestamp"
        return "its time column counts samples" if unit == "count" else "its times do not advance"

    def read(self, raw: Raw, last: bool) -> Rows:
        """The samples whose times are now certain, in rising seconds. The `last` block brings out the rest."""
        before, self._samples = self._samples, self._samples + len(raw)
        if self._counting or raw.time is None:
            return Rows(np.arange(before, self._samples) / self.rate_hz, raw.channels)
        time_s = (self._unwrapped(raw.time) - self._origin) / self._ticks_per_s
        rows, counts = self._steady.steadied(Rows(time_s, raw.channels), last), self._steady.counts
        if np.isnan(time_s).any():
            self.notes["Rows without a time were left out."] = None
        if counts["repeated"]:
            self.notes["Samples with a repeated time were left out."] = None
        if self._steady.daylight_saving:
            self.notes["The clock jumps by one hour, which was taken as a daylight-saving change."] = None
        disorder = counts["bad"] + counts["late"] + counts["set back"] * MIN_RUN_S * self.rate_hz
        if disorder > max(MAX_DISORDER * self._samples, 5 * MIN_RUN_S * self.rate_hz):
            raise InputError(UNSORTED)
        return self._pacer.paced(rows, last) if self._pacer else rows


def _typical_step(steps: np.ndarray) -> float:
    """The mean step without the holes. A median alone would give 16 ms for steps of 15 and 16."""
    return float(steps[steps < 1.75 * np.median(steps)].mean()) if len(steps) else np.nan


def _guess_unit(step: float, stated_hz: float | None) -> str:
    """Units lie a factor of 1000 apart, so just one of them gives a rate between 2 Hz and 2 kHz."""
    if step == 1 or np.isnan(step):
        return "count"
    for unit, ticks in TICKS_PER_S.items():
        if 0.5 < ticks / step / stated_hz < 2 if stated_hz else 2 < ticks / step <= 2000:
            return unit
    if stated_hz:
        return _guess_unit(step, None)
    raise InputError(f"its time steps of {step:.6g} fit no unit. Name the column as in time_s, time_ms or time_min.")
