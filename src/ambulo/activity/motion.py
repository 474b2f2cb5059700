"""One sensor's unbroken signal on an even grid: what every stage of `activity` takes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from ambulo.core.intervals import durations, stretches
from ambulo.core.recording import GAP_S, Recording, measured_rows
from ambulo.signal.resample import cell_means, interpolated

LOWER_LEG = ("shank", "ankle", "foot")
RATE_HZ, LOWER_LEG_RATE_HZ = 50, 100
"""The lower leg is integrated through its impacts, which needs the higher rate."""
LEAST_S = 2.0
LEAST_GYROSCOPE_S = 20.0
"""A gyroscope that keeps failing sooner than this is not worth breaking the acceleration for."""
UP_S = 1.1
"""About one stride."""


@dataclass(frozen=True, eq=False)
class Motion:
    """One sensor's unbroken signal, in its own axes, which may point any way. It has at least one of the three kinds.

    Attributes
    ----------
    site : str
    start_s : float
        The time of the first sample, on the recording's clock.
    rate_hz : int
        That of the grid.
    source_hz : float
        That of the recording.
    acc_m_s2 : ndarray or None, shape (samples, 3)
        With gravity.
    gyr_rad_s : ndarray or None, shape (samples, 3)
    freeacc_m_s2 : ndarray or None, shape (samples, 3)
        Without gravity. It is given only where `acc_m_s2` is not.
    """

    site: str
    start_s: float
    rate_hz: int
    source_hz: float
    acc_m_s2: np.ndarray | None = None
    gyr_rad_s: np.ndarray | None = None
    freeacc_m_s2: np.ndarray | None = None

    def __len__(self) -> int:
        return next(len(own) for own in (self.acc_m_s2, self.gyr_rad_s, self.freeacc_m_s2) if own is not None)

    @property
    def end_s(self) -> float:
        """One step after the last sample."""
        return self.start_s + len(self) / self.rate_hz

    @property
    def segment(self) -> str:
        """The site without its side, such as `shank` or `lower_back`."""
        return self.site.removesuffix("_l").removesuffix("_r")

    @property
    def side(self) -> str | None:
        """`l` or `r`, or None on the trunk."""
        return self.site[-1] if self.site != self.segment else None

    @cached_property
    def up(self) -> np.ndarray | None:
        """Where up lies on average over the strides around each sample, as unit vectors of shape (samples, 3)."""
        if self.acc_m_s2 is None:
            return None
        width = round(UP_S * self.rate_hz) | 1
        mean = uniform_filter1d(uniform_filter1d(np.ascontiguousarray(self.acc_m_s2.T), width), width)
        return (mean / (np.sqrt((mean * mean).sum(axis=0)) + 1e-9)).T


class _Samples(NamedTuple):
    """The measured samples of one channel, and the first and last time of each of their unbroken stretches."""

    time_s: np.ndarray
    values: np.ndarray
    spans_s: np.ndarray


def motions_at(recording: Recording, site: str) -> Iterator[Motion]:
    """Each unbroken stretch of one sensor that lasts `LEAST_S` or more, in the order of time.

    The grid lies on the recording's own clock, so any part of a recording gives the samples that the whole does.
    Where a gyroscope fails or starts late, a new stretch begins, in which the acceleration serves alone.
    """
    acc = _samples(recording, f"{site}_acc")
    freeacc = None if acc else _samples(recording, f"{site}_freeacc")
    gyr = _samples(recording, f"{site}_gyr")
    if not (main := acc or freeacc or gyr):
        return
    rate_hz = LOWER_LEG_RATE_HZ if site.startswith(LOWER_LEG) else RATE_HZ
    for span_s in main.spans_s:
        for first, last, with_gyr in _pieces(span_s, gyr, rate_hz):
            if last - first >= LEAST_S * rate_hz:
                grid_s, kinds = np.arange(first, last + 1) / rate_hz, (acc, gyr if with_gyr else None, freeacc)
                values = (_gridded(own, grid_s, rate_hz, recording.rate_hz) if own else None for own in kinds)
                yield Motion(site, grid_s[0], rate_hz, recording.rate_hz, *values)


def _samples(recording: Recording, channel: str) -> _Samples | None:
    if (values := recording.channels.get(channel)) is None or not (rows := measured_rows(values)).any():
        return None
    time_s, values = (recording.time_s, values) if rows.all() else (recording.time_s[rows], values[rows])
    return _Samples(time_s, values, time_s[stretches(time_s, GAP_S) - [0, 1]])


def _pieces(span_s: np.ndarray, gyr: _Samples | None, rate_hz: int) -> Iterator[tuple[int, int, bool]]:
    """The first and last point on the grid of each part of a stretch, and whether the gyroscope serves in it."""

    def points(start_s: float, end_s: float) -> tuple[int, int]:
        return int(np.ceil(start_s * rate_hz - 1e-6)), int(np.floor(end_s * rate_hz + 1e-6))

    due, end = points(*span_s)
    if gyr:
        # It is held over less than a gap at either end.
        shared_s = (gyr.spans_s + np.array([-GAP_S, GAP_S]) / 2).clip(*span_s)
        shared_s = np.where(abs(shared_s - span_s) < GAP_S, span_s, shared_s)
        for own_s in shared_s[durations(shared_s) >= min(LEAST_GYROSCOPE_S, 0.75 * (span_s[1] - span_s[0]))]:
            first, last = points(*own_s)
            yield due, first - 1, False
            yield max(first, due), last, True
            due = last + 1
    yield due, end, False


def _gridded(samples: _Samples, grid_s: np.ndarray, rate_hz: int, source_hz: float) -> np.ndarray:
    half_s = 0.5 / rate_hz
    rows = slice(*np.searchsorted(samples.time_s, [grid_s[0] - GAP_S, grid_s[-1] + GAP_S]))
    time_s, values = samples.time_s[rows], samples.values[rows]
    if source_hz <= 1.4 * rate_hz:
        return interpolated(time_s, values, grid_s)
    if time_s[0] < grid_s[0] + half_s / 2 and time_s[-1] > grid_s[-1] - half_s / 2:
        return cell_means(time_s, values, np.append(grid_s - half_s, grid_s[-1] + half_s).clip(time_s[0], time_s[-1]))
    held_s = np.r_[min(time_s[0], grid_s[0]) - half_s, time_s, max(time_s[-1], grid_s[-1]) + half_s]
    return cell_means(held_s, np.r_[values[:1], values, values[-1:]], np.append(grid_s - half_s, grid_s[-1] + half_s))
