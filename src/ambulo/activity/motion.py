"""One sensor's unbroken signal on an even grid: what every stage of `activity` takes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import uniform_filter1d

from ambulo.core.intervals import stretches
from ambulo.core.recording import GAP_S, Recording, measured_rows
from ambulo.signal.resample import cell_means, interpolated

LOWER_LEG = ("shank", "ankle", "foot")
RATE_HZ, LOWER_LEG_RATE_HZ = 50, 100
"""The lower leg is integrated through its impacts, which needs the higher rate."""
LEAST_S = 2.0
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


def motions_at(recording: Recording, site: str) -> Iterator[Motion]:
    """Each unbroken stretch of one sensor that lasts `LEAST_S` or more.

    The grid lies on the recording's own clock, so any part of a recording gives the samples that the whole does.
    A gyroscope that fails within a stretch is left out of it, and the acceleration serves alone.
    """
    found = {kind: recording.channels.get(f"{site}_{kind}") for kind in ("acc", "freeacc", "gyr")}
    kinds = {kind: own for kind, own in found.items() if own is not None and measured_rows(own).any()}
    if "acc" in kinds:
        kinds.pop("freeacc", None)
    if not kinds:
        return
    rate_hz = LOWER_LEG_RATE_HZ if site.startswith(LOWER_LEG) else RATE_HZ
    measured = {kind: _measured(recording.time_s, own) for kind, own in kinds.items()}
    time_s = next(iter(measured.values()))[0]
    for start, end in stretches(time_s, GAP_S):
        first, last = int(np.ceil(time_s[start] * rate_hz - 1e-6)), int(np.floor(time_s[end - 1] * rate_hz + 1e-6))
        if last - first >= LEAST_S * rate_hz:
            grid_s = np.arange(first, last + 1) / rate_hz
            values = {kind: _gridded(*own, grid_s, rate_hz, recording.rate_hz) for kind, own in measured.items()}
            yield Motion(site, grid_s[0], rate_hz, recording.rate_hz, *map(values.get, ("acc", "gyr", "freeacc")))


def _measured(time_s: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows = measured_rows(values)
    return (time_s, values) if rows.all() else (time_s[rows], values[rows])


def _gridded(
    time_s: np.ndarray, values: np.ndarray, grid_s: np.ndarray, rate_hz: int, source_hz: float
) -> np.ndarray | None:
    """None where the samples leave a gap on the grid."""
    half_s = 0.5 / rate_hz
    start, end = np.searchsorted(time_s, [grid_s[0] - GAP_S, grid_s[-1] + GAP_S])
    time_s, values = time_s[start:end], values[start:end]
    if np.diff(np.r_[grid_s[0], time_s, grid_s[-1]]).max() > GAP_S + 1e-6:
        return None
    if source_hz <= 1.4 * rate_hz:
        return interpolated(time_s, values, grid_s)
    return cell_means(time_s, values, np.r_[grid_s - half_s, grid_s[-1] + half_s].clip(time_s[0], time_s[-1]))
