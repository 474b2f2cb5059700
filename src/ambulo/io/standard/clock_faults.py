"""Keeps a clock running forward through bad timestamps, and through being set back."""

from collections import Counter
from typing import Literal

import numpy as np

from ambulo.core.recording import GAP_S
from ambulo.signal.backlog import Backlog, Rows

HOUR_S, DAY_S = 3600.0, 86400.0
MAX_REORDER_S = 1.0  # A packet may come this late.
WITNESSES = 32  # The samples after a large jump that show whether the clock stays there: more than one packet.
RESTART_GAP_S = 1.0
NOTES = {
    "bad": "{} sample(s) with a bad timestamp were left out",
    "late": "{} sample(s) with an earlier time than the one before were left out",
    "set back": "the clock was set back {} time(s): a new stretch starts 1 s after the last sample",
}


class Steady:
    """Holds back the sample after a jump until later ones confirm it, and no other.

    Parameters
    ----------
    step_s : float
        The usual step from stamp to stamp.
    period_s : float, optional
        After which a counter starts again.
    day_s : float, optional
        For a clock that tells the time of day, that time at 0.
    shared_stamps : bool
        Whether samples may share a time.

    Notes
    -----
    1. A step forward that is no gap is good. A small step back is a late sample, and is left out.
    2. After a jump, look at the next stamp, or at `WITNESSES` if it is large. If they return, the stamp was bad.
    3. Undo a confirmed jump that is daylight saving, midnight or a counter's wrap.
    4. After any other jump back, go on `RESTART_GAP_S` after the last sample.

    References
    ----------
    ambulo's own design: one wrong stamp must not cost all the samples after it, live or from a file.
    """

    def __init__(
        self,
        step_s: float = 0.0,
        period_s: float | None = None,
        day_s: float | None = None,
        shared_stamps: bool = False,
    ) -> None:
        self.counts: Counter[str] = Counter()
        self.daylight_saving = False
        self._step_s, self._period_s, self._day_s, self._shared = step_s, period_s, day_s, shared_stamps
        self._gap_s, self._far_s = max(GAP_S, 2.5 * step_s), max(MAX_REORDER_S, 2.5 * step_s)
        self._backlog, self._last_s, self._shift_s = Backlog(), np.nan, 0.0

    @property
    def notes(self) -> dict[str, None]:
        """Its keys tell what was left out or bridged so far."""
        return {text.format(self.counts[kind]): None for kind, text in NOTES.items() if self.counts[kind]}

    def push(self, time_s: np.ndarray, values: np.ndarray, last: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """`steadied`, for plain arrays.

        Parameters
        ----------
        time_s : ndarray, shape (samples,)
        values : ndarray, shape (samples, ...)
        last : bool

        Returns
        -------
        time_s : ndarray, shape (kept,)
        values : ndarray, shape (kept, ...)
        """
        rows = self.steadied(Rows(time_s, {"values": values}), last)
        return rows.time_s, rows.channels["values"]

    def steadied(self, new: Rows, last: bool) -> Rows:
        """The rows, new or held back, whose times are now certain. With `last`, none is held back."""
        if not (known := np.isfinite(new.time_s)).all():
            new = new.take(known)
        rows, _ = self._backlog.add(new)
        stamps_s, at = rows.time_s, 0
        steps_s = np.diff(stamps_s)
        odd = np.r_[np.flatnonzero((steps_s > self._gap_s) | (steps_s < 0)) + 1, len(stamps_s)]
        time_s, kept = stamps_s.copy(), np.zeros(len(stamps_s), bool)
        while at < len(stamps_s):
            verdict = self._judge(stamps_s[at], stamps_s[at + 1 : at + 1 + WITNESSES], last)
            if verdict == "wait":
                break
            end = odd[np.searchsorted(odd, at, "right")]
            if verdict in NOTES:
                end = at + np.searchsorted(stamps_s[at:end], stamps_s[at], "right")
                self.counts[verdict] += int(end - at)
            else:
                step_s = stamps_s[at] - self._last_s
                self._shift_s += self._correction_s(stamps_s[at], step_s) if abs(step_s) > self._far_s else 0
                time_s[at:end] += self._shift_s
                kept[at:end] = True
                if not self._shared:
                    kept[at], kept[at + 1 : end] = step_s != 0, steps_s[at : end - 1] > 0
                self.counts["repeated"] += int(end - at - np.count_nonzero(kept[at:end]))
                self._last_s = stamps_s[end - 1]
            at = end
        self._backlog.keep(rows, at, at)
        return Rows(time_s, rows.channels).take(slice(at) if kept[:at].all() else kept)

    def _judge(self, stamp_s: float, next_s: np.ndarray, last: bool) -> Literal["good", "bad", "late", "wait"]:
        """Whether a stamp is good, bad or late, or whether to wait for more."""
        step_s = stamp_s - self._last_s
        if np.isnan(step_s):  # The very first.
            if len(next_s) < 2:
                return "good" if last else "wait"
            apart = not -self._gap_s <= next_s[0] - stamp_s <= self._far_s
            return "bad" if apart and 0 <= next_s[1] - next_s[0] <= self._gap_s else "good"
        if -self._far_s <= step_s <= self._gap_s:
            return "good" if step_s >= 0 else "late"
        needed = WITNESSES if abs(step_s) > self._far_s else 1
        back_s = next_s[:needed][next_s[:needed] >= self._last_s]
        if (back_s < self._last_s + step_s / 2).any() if step_s > 0 else len(back_s):
            return "bad"
        if len(next_s) < needed and not last:
            return "wait"
        stands_still = not len(next_s) or (not self._shared and next_s[0] == stamp_s == next_s[-1])
        return "bad" if stands_still and needed > 1 else "good"

    def _correction_s(self, stamp_s: float, step_s: float) -> float:
        """What to add to the times from a large jump on."""
        if self._day_s is not None:
            slack_s = 2 * self._step_s
            # Clocks change on the hour, at night. At any other time, an hour's jump is a pause.
            night_s = (self._day_s + stamp_s + HOUR_S + slack_s) % DAY_S
            if abs(abs(step_s) - HOUR_S) <= slack_s and night_s < 6 * HOUR_S and night_s % HOUR_S <= 2 * slack_s:
                self.daylight_saving = True
                return -np.sign(step_s) * HOUR_S
            if -DAY_S < step_s < -DAY_S / 2 and (self._day_s + self._last_s) % DAY_S > -step_s:
                return DAY_S  # A time of day without a date passed midnight.
        if step_s > 0:
            return 0.0
        if self._period_s:
            return self._period_s
        self.counts["set back"] += 1
        return RESTART_GAP_S - step_s
