"""Fills short dropouts by carrying on the rhythm before them, so that a model need not start afresh."""

from collections import Counter

import numpy as np

from ambulo.recording import kind_of, measured_rows, sensor_of, unmeasured
from ambulo.signal.backlog import Backlog, Rows

MIN_DROPOUT_S = 0.045  # A straight line serves for less, and the resamplers draw it.
MAX_DROPOUT_S = 0.6
MAX_LOST_SHARE = 0.3  # Of the recent past. Beyond it, too much would be guessed from guesses.
HISTORY_S, STRIDE_S = 8.0, 1.3
MIN_HISTORY_SAMPLES = 16
FILL_RATE_HZ = 64


class Dropouts:
    """Holds back empty rows until it is known whether they can be filled. Rows that are missing are put in."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.lost_s: dict[str, float] = {}
        self.filled_s: dict[str, np.ndarray] = {}
        """For the rows last handed on: the measured times on both sides of each filled dropout."""
        self._backlog = Backlog()

    def push(self, new: Rows, last: bool) -> Rows:
        rows, done = self._backlog.add(new)
        time_s, ready, self.filled_s = rows.time_s, len(rows.time_s), {}
        if done == ready:
            return rows.take(slice(0))
        measured = {name: _measured(name, rows) for name in rows.motion}
        for flags in measured.values():
            latest = len(flags) - 1 - flags[::-1].argmax()
            if not last and flags[latest] and time_s[-1] - time_s[latest] < MAX_DROPOUT_S:
                ready = min(ready, max(done, latest + 1))
        first = np.searchsorted(time_s, time_s[max(ready - 1, 0)] - HISTORY_S - 2 * MAX_DROPOUT_S)
        self._backlog.keep(rows, int(first), ready)
        holes = {name: found for name, flags in measured.items() if len(found := _holes(time_s, flags, done, ready))}
        if not holes:
            return rows.take(slice(done, ready))
        whole = _with_missing_rows(rows, np.concatenate(list(holes.values())))
        for name, found in holes.items():
            own_s, own = time_s[measured[name]], rows.channels[name][measured[name]]
            self.filled_s[name] = time_s[found]
            for start_s, end_s in time_s[found]:
                start, end = np.searchsorted(whole.time_s, [start_s, end_s])
                known = slice(*np.searchsorted(own_s, [start_s - HISTORY_S, end_s], "right"))
                whole.channels[name][start + 1 : end] = bridge(own_s[known], own[known], whole.time_s[start + 1 : end])
                if not done or start_s >= time_s[done - 1]:
                    self.counts[name] += 1
                    self.lost_s[name] = self.lost_s.get(name, 0) + (end_s - start_s) * (1 - 1 / (end - start))
        span_s = [time_s[done - 1] if done else -np.inf, time_s[ready - 1]]
        return whole.take(slice(*np.searchsorted(whole.time_s, span_s, "right")))


def _measured(name: str, rows: Rows) -> np.ndarray:
    """A gyroscope may read zero at rest, but not just when its accelerometer says nothing."""
    values = rows.channels[name]
    flags, acc = measured_rows(values), rows.channels.get(f"{sensor_of(name)}_acc")
    if kind_of(name) == "gyr" and acc is not None and len(silent := np.flatnonzero(np.isnan(acc[:, 0]))):
        flags[silent] &= values[silent].any(axis=1)
    return flags


def _holes(time_s: np.ndarray, measured: np.ndarray, done: int, ready: int) -> np.ndarray:
    """The rows on both sides of each dropout that may be filled, and that reaches into the rows `done` to `ready`."""
    rows = np.flatnonzero(measured)
    own_s = time_s if len(rows) == len(time_s) else time_s[rows]
    steps_s, holes = np.diff(own_s), []
    found = np.flatnonzero(steps_s > MIN_DROPOUT_S)
    found = found[(steps_s[found] <= MAX_DROPOUT_S) & (rows[found + 1] >= done) & (rows[found] < ready - 1)]
    # A slow sensor's every step is long.
    for at in found[steps_s[found] > 1.5 * np.minimum(steps_s[found - 1], steps_s[np.maximum(found - 2, 0)])]:
        recent_s = steps_s[np.searchsorted(own_s, own_s[at] - HISTORY_S) : at + 1]
        recent_s = recent_s[recent_s <= MAX_DROPOUT_S]
        if len(recent_s) > MIN_HISTORY_SAMPLES:
            usual_s = _middle(recent_s)
            lost_s = (recent_s[recent_s > 2.5 * usual_s] - usual_s).sum()
            if steps_s[at] > 2.5 * usual_s and lost_s <= MAX_LOST_SHARE * recent_s.sum():
                holes.append(rows[at : at + 2])
    return np.array(holes)


def _middle(values: np.ndarray) -> float:
    return np.partition(values, len(values) // 2)[len(values) // 2]


def _with_missing_rows(rows: Rows, holes: np.ndarray) -> Rows:
    """A copy, with empty rows where the clock skips within a hole. A label carries over if both sides agree."""
    time_s, added = rows.time_s, {}
    for start, end in holes:
        usual_s = _middle(np.diff(time_s[max(start - MIN_HISTORY_SAMPLES, 0) : start + 1]))
        for at in start + np.flatnonzero(np.diff(time_s[start : end + 1]) > 1.75 * usual_s):
            count = round((time_s[at + 1] - time_s[at]) / usual_s)
            added[at] = time_s[at] + (time_s[at + 1] - time_s[at]) * np.arange(1, count) / count
    after = np.repeat(np.array(list(added), int), [len(times) for times in added.values()]) + 1
    channels = {}
    for name, values in rows.channels.items():
        new = unmeasured(name, len(after))
        if name == "fog":
            new = np.where(values[after - 1] == values[after], values[after], new)
        channels[name] = np.insert(values, after, new, axis=0)
    return Rows(np.insert(time_s, after, np.concatenate([np.empty(0), *added.values()])), channels)


def bridge(time_s: np.ndarray, values: np.ndarray, at_s: np.ndarray) -> np.ndarray:
    """The likeliest values between the last two samples, for a signal with the autocorrelation of those before."""
    start_s, end_s = time_s[-2:]
    steps = max(2, round((end_s - start_s) * FILL_RATE_HZ))
    step_s = (end_s - start_s) / steps
    grid_s = start_s - step_s * np.arange(int((start_s - time_s[0]) / step_s + 1e-6), -1, -1)
    past = np.array([np.interp(grid_s, time_s, axis) for axis in values.T])
    mean = past.mean(axis=1, keepdims=True)
    length = len(grid_s)
    # Recent movement counts most. An abrupt end would smear the spectrum.
    weights = np.sqrt(np.arange(length) / length) * np.minimum(np.arange(length, 0, -1) / 8, 1)
    covariance = np.fft.irfft(abs(np.fft.rfft((past - mean) * weights, 2048)) ** 2)
    used = min(length, round(STRIDE_S / step_s))
    known, wanted = np.r_[1 - used : 1, steps], np.arange(steps + 1)
    among = covariance[:, abs(known[:, None] - known)]
    among += np.eye(len(known)) * (1e-4 * covariance[:, :1, None] + 1e-9)
    seen = np.column_stack([past[:, -used:], values[-1]]) - mean
    likely = (covariance[:, abs(wanted[:, None] - known)] @ np.linalg.solve(among, seen[:, :, None]))[:, :, 0] + mean
    return np.column_stack([np.interp(at_s, start_s + step_s * wanted, axis) for axis in likely])
