"""Fills short dropouts by carrying on the rhythm before them, so that a model need not start afresh."""

from collections import Counter

import numpy as np

from ambulo.core.intervals import stretches
from ambulo.core.recording import kind_of, measured_rows, sensor_of, unmeasured
from ambulo.signal.backlog import Backlog, Rows

MIN_DROPOUT_S = 0.045  # A straight line serves for less, and the resamplers draw it.
MAX_DROPOUT_S = 0.6
MAX_LOST_SHARE = 0.3  # Of the recent past. Beyond it, too much would be guessed from guesses.
HISTORY_S = 8.0
RHYTHM_S = 4.0  # How much of the past shows the rhythm.
BEFORE_S, AFTER_S = 0.4, 0.25  # What a filling must fit on to. A live stream waits for the second.
ACROSS_AXES, NOISE_SHARE = 0.9, 1e-4  # Both keep a few seconds' chance likenesses from being trusted in full.
MIN_HISTORY_SAMPLES = 16
MAX_FILL_RATE_HZ = 128


class Dropouts:
    """Holds back empty rows until it is known whether they can be filled. Rows that are missing are put in.

    Attributes
    ----------
    counts : Counter of str
        Per channel, the dropouts filled so far.
    lost_s : dict of str to float
        Per channel, the time that they took.
    filled_s : dict of str to ndarray, shape (dropouts, 2)
        For the rows last handed on: the measured times on both sides of each filled dropout.

    Notes
    -----
    1. In each motion channel, find the steps between measured samples that last from `MIN_DROPOUT_S` to
       `MAX_DROPOUT_S`, and over 2.5 times the usual step of the last `HISTORY_S`.
    2. Leave one open if too few samples came before it, or if over `MAX_LOST_SHARE` of that past was itself lost.
    3. Wait for `AFTER_S` of signal after it, and put in any rows that the clock skipped.
    4. Fill it with `bridge`, from measured samples alone: never from an earlier filling.

    References
    ----------
    ambulo's own design. A straight line across a step of walking takes out the rhythm, which is what a freeze does too.
    """

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.lost_s: dict[str, float] = {}
        self.filled_s: dict[str, np.ndarray] = {}
        self._backlog = Backlog()

    def push(self, new: Rows, last: bool) -> Rows:
        """Take the next rows, and hand on those that are decided. With `last`, nothing is held back."""
        rows, done = self._backlog.add(new)
        time_s, ready, self.filled_s = rows.time_s, len(rows.time_s), {}
        if done == ready:
            return rows.take(slice(0))
        measured = {name: _measured(name, rows) for name in rows.motion}
        skips = _fillable(time_s, np.ones(len(time_s), bool), done)  # A channel that lacks no row has these alone.
        holes = {name: skips if flags.all() else _fillable(time_s, flags, done) for name, flags in measured.items()}
        if not last:
            decided = [_decided_rows(time_s, measured[name], holes[name]) for name in holes]
            ready = max(done, min(decided, default=ready))
        first = np.searchsorted(time_s, time_s[max(ready - 1, 0)] - HISTORY_S - 2 * MAX_DROPOUT_S)
        self._backlog.keep(rows, int(first), ready)
        holes = {
            name: due for name, found in holes.items() if len(found) and len(due := found[found[:, 0] < ready - 1])
        }
        if ready == done or not holes:
            return rows.take(slice(done, ready))
        whole = _with_missing_rows(rows, np.concatenate(list(holes.values())))
        for name, found in holes.items():
            own_s, own = time_s[measured[name]], rows.channels[name][measured[name]]
            self.filled_s[name] = time_s[found]
            for start_s, end_s in time_s[found]:
                # `start` and `end` are rows of the whole; `first`, `after` and `stop`, of the channel's own samples.
                start, end = np.searchsorted(whole.time_s, [start_s, end_s])
                first, after, stop = np.searchsorted(own_s, [start_s - RHYTHM_S, end_s, end_s + AFTER_S])
                known = slice(first, after + stretches(own_s[after:stop], MIN_DROPOUT_S)[0, 1])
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


def _fillable(time_s: np.ndarray, measured: np.ndarray, done: int) -> np.ndarray:
    """The rows on both sides of each dropout that may be filled, and that ends at or after row `done`."""
    rows = np.flatnonzero(measured)
    own_s = time_s if len(rows) == len(time_s) else time_s[rows]
    steps_s, holes = np.diff(own_s), []
    found = np.flatnonzero(steps_s > MIN_DROPOUT_S)
    found = found[(steps_s[found] <= MAX_DROPOUT_S) & (rows[found + 1] >= done)]
    # A slow sensor's every step is long.
    for at in found[steps_s[found] > 1.5 * np.minimum(steps_s[found - 1], steps_s[np.maximum(found - 2, 0)])]:
        recent_s = steps_s[np.searchsorted(own_s, own_s[at] - HISTORY_S) : at + 1]
        recent_s = recent_s[recent_s <= MAX_DROPOUT_S]
        if len(recent_s) > MIN_HISTORY_SAMPLES:
            usual_s = _upper_median(recent_s)
            lost_s = (recent_s[recent_s > 2.5 * usual_s] - usual_s).sum()
            if steps_s[at] > 2.5 * usual_s and lost_s <= MAX_LOST_SHARE * recent_s.sum():
                holes.append(rows[at : at + 2])
    return np.array(holes, int).reshape(-1, 2)


def _decided_rows(time_s: np.ndarray, measured: np.ndarray, holes: np.ndarray) -> int:
    """How many rows lie before any dropout that is still open, or has only just ended."""
    latest = len(measured) - 1 - measured[::-1].argmax()
    still_open = measured[latest] and time_s[-1] - time_s[latest] < MAX_DROPOUT_S
    just_ended = holes[time_s[holes[:, 1]] + AFTER_S > time_s[-1], 0]
    return int(just_ended.min(initial=latest if still_open else len(time_s) - 1)) + 1


def _upper_median(values: np.ndarray) -> float:
    return np.partition(values, len(values) // 2)[len(values) // 2]


def _with_missing_rows(rows: Rows, holes: np.ndarray) -> Rows:
    """A copy, with empty rows where the clock skips within a hole. A label carries over if both sides agree."""
    time_s, added = rows.time_s, {}
    for start, end in holes:
        usual_s = _upper_median(np.diff(time_s[max(start - MIN_HISTORY_SAMPLES, 0) : start + 1]))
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
    """The likeliest values at the times of a dropout, given the samples on both sides of it.

    Parameters
    ----------
    time_s : ndarray, shape (samples,)
        Of the measured samples: a few seconds of them before the dropout, and at least one after it.
    values : ndarray, shape (samples, 3)
    at_s : ndarray, shape (missing,)
        The times to fill, all between the same two samples.

    Returns
    -------
    ndarray, shape (missing, 3)
        In the unit of `values`.

    Notes
    -----
    1. Put the samples on an even grid, of `MAX_FILL_RATE_HZ` at most, that meets both ends of the dropout.
    2. From the part before it, estimate how each axis goes with itself and with the two others at every lag.
    3. Take the signal as Gaussian with that covariance, and find its mean within the dropout given the last
       `BEFORE_S` before it and all that follows it.

    References
    ----------
    ambulo's own design, on the conditional mean of a Gaussian process: it needs no model of gait, so it carries on
    walking, trembling and standing alike.
    """
    after = int(np.searchsorted(time_s, at_s[0]))
    start_s, end_s = time_s[after - 1 : after + 1]
    steps = min(len(at_s) + 1, round((end_s - start_s) * MAX_FILL_RATE_HZ))
    step_s = (end_s - start_s) / steps
    first, last = (int((edge_s - start_s) / step_s * (1 + 1e-4)) for edge_s in time_s[[0, -1]])
    grid = np.arange(first, last + 1)
    signal = np.column_stack([np.interp(start_s + step_s * grid, time_s, axis) for axis in values.T])
    mean = signal[: 1 - first].mean(axis=0)
    covariance = _covariance(signal[: 1 - first] - mean)
    known, wanted = grid[((grid <= 0) & (grid > -BEFORE_S / step_s)) | (grid >= steps)], np.arange(steps + 1)

    def between(some: np.ndarray, others: np.ndarray) -> np.ndarray:
        return covariance[some[:, None] - others].transpose(0, 2, 1, 3).reshape(3 * len(some), -1)

    among = between(known, known)
    among[np.diag_indices_from(among)] = among.diagonal() * (1 + NOISE_SHARE) + 1e-9
    likely = between(wanted, known) @ np.linalg.solve(among, (signal[known - first] - mean).ravel())
    return np.column_stack([np.interp(at_s, start_s + step_s * wanted, a) for a in (likely.reshape(-1, 3) + mean).T])


def _covariance(signal: np.ndarray) -> np.ndarray:
    """For each lag, that between each two axes. Negative lags count from the end."""
    count = len(signal)
    # Recent movement counts most. An abrupt end would smear the spectrum.
    weights = np.sqrt(np.arange(count) / count) * np.minimum(np.arange(count, 0, -1) / 12, 1)
    spectra = np.fft.rfft(signal * weights[:, None], 1 << (count + 2 * MAX_FILL_RATE_HZ).bit_length(), axis=0)
    trust = np.where(np.eye(3), 1, ACROSS_AXES)
    return np.fft.irfft(spectra[:, :, None] * spectra[:, None, :].conj() * trust, axis=0)
