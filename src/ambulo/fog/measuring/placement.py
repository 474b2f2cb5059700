"""Notices a signal that is plainly not from the part of the body that its name states."""

from typing import NamedTuple

import numpy as np

from ambulo.core.recording import GRAVITY_M_S2, Recording, measured_rows, unmeasured
from ambulo.fog.measuring.placement_signs import HOP, RATE_HZ, WINDOW, Signs, signs_of
from ambulo.signal.resample import Regridder, windows

TRUNK, LOWER_LEG = ("lower_back", "sternum"), ("shank", "ankle", "foot")
WHOLE_S, EVERY_S, LOOKED_AT_S = 1200.0, 600.0, 60.0
"""A recording's start is looked at whole. Of the rest, a minute in every ten is plenty."""
LEAST_WINDOWS, LEAST_FAINT_WINDOWS, FAINT_M_S2 = 3, 10, 1.0
"""A leg that is only shifted about has faint jolts too, so those take longer to judge."""
LEAST_RANGE_M_S2 = 1.5 * GRAVITY_M_S2

LIKE_A_LEG = "a leg or foot: it is struck once a stride and rests in between"
LIKE_A_LIMB = "an arm or leg: it swings to and fro once a stride"
LIKE_AN_ARM = "an arm: it swings, but is never struck by a step"
LIKE_THE_TRUNK = "the trunk, or an arm that hardly swings: it moves alike at every step and never rests"


class Device(NamedTuple):
    """What the raw samples tell of the sensor that took them."""

    rate_hz: float
    clipped: float
    """The share of samples at the end of the accelerometer's range."""


class PlacementCheck:
    """Takes a recording in blocks, and judges the sensor that is said to be on `site`.

    Notes
    -----
    1. Find the `Signs` of each four seconds in which the person seems to step.
    2. Take their medians over the more regular half of those windows: walking, rather than chores.
    3. Object only where they plainly show another part of the body. Too little stepping is no objection, and nor is a
       thigh or foot that is named a shank, or a sternum that is named the lower back: those move too much alike.

    References
    ----------
    ambulo's own design. benchmarks/fog_doubt.py counts its right and wrong objections on real sensors.
    """

    def __init__(self, site: str) -> None:
        self._site, self._regridder = site, Regridder(RATE_HZ)
        self._start_s: float | None = None
        self._waiting = np.empty((0, 6), np.float32)
        self._signs = [np.empty((0, len(Signs._fields)))]
        self._rate_hz, self._samples, self._clipped = np.nan, 0, 0

    def add(self, block: Recording) -> None:
        """Take the next block, which may lack the sensor."""
        if (acc := block.channels.get(f"{self._site}_acc")) is None or not len(block):
            return
        self._start_s = block.time_s[0] if self._start_s is None else self._start_s
        rows = _looked_at(block.time_s - self._start_s)
        rows = rows[measured_rows(acc[rows])]
        if not len(rows):
            return
        time_s, acc = block.time_s[rows], acc[rows]
        self._note_device(time_s, acc)
        gyr = np.nan_to_num(block.channels.get(name := f"{self._site}_gyr", unmeasured(name, len(block)))[rows])
        source_hz = block.rate_hz if np.isnan(self._rate_hz) else self._rate_hz
        for part in self._regridder.push(time_s, np.column_stack([acc, gyr]), source_hz):
            samples = part.samples if part.fresh else np.concatenate([self._waiting, part.samples])
            whole = windows(samples, WINDOW, HOP)
            if len(signs := signs_of(whole)):
                self._signs.append(signs)
            self._waiting = samples[len(whole) * HOP :].copy()

    def _note_device(self, time_s: np.ndarray, acc: np.ndarray) -> None:
        if np.isnan(self._rate_hz) and len(time_s) > 2:
            self._rate_hz = float(1 / np.median(np.diff(time_s[:1000])))
        # A sensor at the end of its range repeats its largest value.
        size = np.abs(acc.T, order="C")
        at_the_end = size >= np.maximum(0.998 * size.max(axis=1, keepdims=True), LEAST_RANGE_M_S2)
        self._clipped += int((at_the_end[:, 1:] & at_the_end[:, :-1]).any(axis=0).sum())
        self._samples += len(acc)

    def device(self) -> Device:
        """That of the samples so far."""
        return Device(self._rate_hz, self._clipped / max(self._samples, 1))

    @property
    def judged(self) -> bool:
        """Whether there was enough stepping to object to."""
        return sum(map(len, self._signs)) >= LEAST_WINDOWS

    def wrong_place(self) -> str:
        """Why the signal cannot be from its site, as a clause, or "" if it may be."""
        if looks_like := _other_part(self._site, np.concatenate(self._signs)):
            return (
                f"the sensor named {self._site} moves like one on {looks_like}. "
                "Check where it was worn, and correct its name or --site-map"
            )
        return ""


def _looked_at(since_start_s: np.ndarray) -> np.ndarray:
    """The numbers of the rows to judge."""
    periods = np.arange(since_start_s[0] // EVERY_S, since_start_s[-1] // EVERY_S + 1) * EVERY_S
    ends_s = periods + np.where(periods < WHOLE_S, EVERY_S, LOOKED_AT_S)
    spans = np.searchsorted(since_start_s, np.column_stack([periods, ends_s]))
    return np.concatenate([np.arange(0), *(np.arange(first, last) for first, last in spans if last > first)])


def _other_part(site: str, stepping: np.ndarray) -> str:
    if len(stepping) < LEAST_WINDOWS:
        return ""
    regular = stepping[np.argsort(-stepping[:, 0])[: max(len(stepping) // 2, LEAST_WINDOWS)]]
    usual, high = (Signs(*np.quantile(regular, share, axis=0)) for share in (0.5, 0.75))
    sways = usual.sway_m_s2 > 1.25 and usual.level_over_upright > 1.1
    swings = usual.sway_m_s2 > 1.8 or ((sways or usual.swing_deg > 6.5) and usual.rest > 0.35)
    if site in TRUNK:
        struck = usual.pulse_m_s2 > 0.75 and usual.rest < 0.42 and usual.level_over_upright > 0.6
        return LIKE_A_LEG if struck else LIKE_A_LIMB if swings else ""
    never_struck = usual.pulse_m_s2 < 0.6 and high.pulse_m_s2 < 0.8 and usual.rest > 0.42
    if not site.startswith(LOWER_LEG) or not never_struck:
        return ""
    if swings:
        return LIKE_AN_ARM if usual.fast_m_s2 < 1.7 else ""
    return LIKE_THE_TRUNK if usual.fast_m_s2 > FAINT_M_S2 or len(stepping) >= LEAST_FAINT_WINDOWS else ""
