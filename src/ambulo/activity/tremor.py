"""Stretches of tremor at one sensor: a spectral peak that holds most of the power, keeps its place, and is no step."""

from typing import NamedTuple

import numpy as np
import polars as pl

from ambulo.activity.motion import Motion
from ambulo.activity.spectral_peaks import HOP_S, WINDOW_S, Spectra
from ambulo.core.intervals import count_in, durations, merged, runs
from ambulo.core.tables import Column, Schema

TREMOR = Schema(
    "tremor",
    "a stretch of tremor at one sensor",
    (
        Column("start_s", float, "s", "Its start, on the recording's own clock."),
        Column("end_s", float, "s", "Its end."),
        Column("site", str, "", "Where the sensor was worn."),
        Column("rms_m_s2", float, "m/s²", "The RMS of its acceleration, over all axes. Empty with a gyroscope alone."),
        Column("frequency_hz", float, "Hz", "Its mean frequency."),
        Column("at_rest", bool, "", "Whether that part of the body was otherwise still for most of it."),
    ),
)

LEAST_SOURCE_HZ = 20
"""A slower recording cannot show the band of tremor."""
LOWEST_HZ, HIGHEST_HZ, HIGHEST_AT_WRIST_HZ = 3.0, 8.5, 12.0
PHYSIOLOGICAL_HZ = 8.0
"""Every hand trembles a little above this, so there the least size is that of a fixed displacement."""
REACHING_HZ, WALKING_HZ, SPRINTING_HZ = 1.25, 2.5, 4.0
"""How fast an arm reaches or swings, and how fast steps follow each other, at most."""
HALF_WIDTH_HZ, HALF_WIDTH_AT_WRIST = 0.75, 0.2
"""Of a peak. A hand's fast tremor is less even, so its peak widens with its frequency."""
LEAST_SHARE = 0.5
"""Of the power, in the peak and its second harmonic. At the wrist, reaching is left out."""
LEAST_SHARE_OVER_STEPS = 0.7
"""Of the power above walking, for a wrist whose steps outweigh its tremor."""
OVERTONES_SHARE = 0.1
"""Of a peak's power, what its higher harmonics may add beside it."""
MOST_DRIFT = 0.12
"""Of the frequency, from one window to the next."""
LEAST_S, LONGEST_PAUSE_S = 2.0, 1.0
WANING = 0.4
"""The strength down to which a stretch goes on, since tremor waxes and wanes."""
LEAST_EXCESS_S = 6.0
"""Strength above 1, summed over a stretch: 0.5 m/s² needs 2 s, and 0.3 m/s² needs 14 s or the whole of a short file."""
NEAR_STEPS_S, LEAST_NEAR_STEPS_S = 5.0, 10.0


class _Levels(NamedTuple):
    """RMS values: of the faintest tremor, of the largest slow movement at rest, and of the faintest steps."""

    tremor: float
    rest: float
    steps: float


ACC_M_S2 = _Levels(tremor=0.25, rest=0.35, steps=0.7)
GYR_RAD_S = _Levels(tremor=0.05, rest=0.2, steps=0.4)


class _Windows(NamedTuple):
    """What one kind of signal shows in each window, shape (windows,)."""

    trembles: np.ndarray
    frequency_hz: np.ndarray
    strength: np.ndarray
    """The peak's power over that of the faintest tremor."""
    at_rest: np.ndarray


def find_tremor(motion: Motion) -> pl.DataFrame:
    """The `TREMOR` table of one sensor, however it is turned.

    Notes
    -----
    1. Find each window's strongest peak from 3 to 8.5 Hz, or to 12 Hz at the wrist.
    2. It trembles if that peak, with its second harmonic, is large enough, holds half of the power, and stays in place
       in the next or the last window. A wrist may move meanwhile; any other site must not be stepping.
    3. At the wrist the gyroscope is asked too, since a forearm that rolls hardly moves the sensor.
    4. Join the windows into stretches. The fainter a stretch is, the longer it must last.
    5. Away from the wrist, drop a short stretch close to other movement: that is how legs tremble in a freeze.

    References
    ----------
    Bhatia et al. (2018), Movement Disorders 33:75-87, for the kinds of tremor and their frequencies. Salarian et al.
    (2007), IEEE Transactions on Biomedical Engineering 54:313-322, for a dominant peak in consecutive windows.
    """
    hop = round(HOP_S * motion.rate_hz)
    # Windows lie on the recording's clock, so a part of a recording has the windows that the whole has.
    first = -round(motion.start_s * motion.rate_hz) % hop
    if motion.source_hz < LEAST_SOURCE_HZ or len(motion) - first < WINDOW_S * motion.rate_hz + hop:
        return TREMOR.frame()
    windows, power = _judge_motion(motion, first)
    spans = _stretches(windows, motion.segment == "wrist")
    if not len(spans):
        return TREMOR.frame()

    def mean(values: np.ndarray) -> np.ndarray:
        return _sum_in(spans, values * windows.trembles) / count_in(windows.trembles, spans)

    # A window stands for the hop at its middle, and the outermost ones for the ends of the signal too.
    first_edge_s = motion.start_s + first / motion.rate_hz + (WINDOW_S - HOP_S) / 2
    edges_s = np.round(first_edge_s + HOP_S * np.arange(len(windows.trembles) + 1), 6)
    edges_s[[0, -1]] = motion.start_s, motion.end_s
    return TREMOR.frame(
        start_s=edges_s[spans[:, 0]],
        end_s=edges_s[spans[:, 1]],
        site=motion.site,
        rms_m_s2=None if power is None else np.sqrt(mean(power)),
        frequency_hz=mean(windows.frequency_hz),
        at_rest=mean(windows.at_rest) > 0.5,
    )


def _judge_motion(motion: Motion, first: int) -> tuple[_Windows, np.ndarray | None]:
    """The windows from sample `first` on, and the power of each one's peak in the acceleration, if there is any."""
    wrist = motion.segment == "wrist"
    acc = motion.freeacc_m_s2 if motion.acc_m_s2 is None else motion.acc_m_s2
    by_gyr = None
    if motion.gyr_rad_s is not None and (wrist or acc is None):
        by_gyr = _judge(Spectra(motion.gyr_rad_s[first:], motion.rate_hz), GYR_RAD_S, wrist)
    if acc is None:
        assert by_gyr is not None
        return by_gyr, None
    spectra = Spectra(acc[first:], motion.rate_hz)
    windows = _judge(spectra, ACC_M_S2, wrist)
    if by_gyr is not None:
        gyr_alone = by_gyr.trembles & ~windows.trembles
        windows = _Windows(*(np.where(gyr_alone, other, own) for other, own in zip(by_gyr, windows)))
    return windows, _peak_power(spectra, windows.frequency_hz, wrist)


def _peak_power(spectra: Spectra, peak_hz: np.ndarray, wrist: bool, margin_hz: float = 0) -> np.ndarray:
    """The power of each window's peak and its second harmonic."""
    half_hz = margin_hz + np.maximum(HALF_WIDTH_HZ, wrist * HALF_WIDTH_AT_WRIST * peak_hz)
    power = sum(spectra.between(centre_hz - half_hz, centre_hz + half_hz) for centre_hz in (peak_hz, 2 * peak_hz))
    return np.where(peak_hz > 0, power, 0)


def _judge(spectra: Spectra, levels: _Levels, wrist: bool) -> _Windows:
    peak_hz = spectra.peak_hz(LOWEST_HZ, HIGHEST_AT_WRIST_HZ if wrist else HIGHEST_HZ)
    power, total = _peak_power(spectra, peak_hz, wrist), spectra.between()
    strength = power / (levels.tremor * np.maximum(1, peak_hz / PHYSIOLOGICAL_HZ) ** 2) ** 2
    # Jogging is a clean peak too, but its impacts and its sway leave much power beside the peak.
    beside, too_fast_for_steps = total - _peak_power(spectra, peak_hz, wrist, margin_hz=0.5), peak_hz > SPRINTING_HZ
    not_stepping = beside < levels.steps**2 + too_fast_for_steps * OVERTONES_SHARE * power
    if wrist:
        dominates = power > LEAST_SHARE * spectra.between(REACHING_HZ)
        over_steps = power > LEAST_SHARE_OVER_STEPS * spectra.between(WALKING_HZ)
        clear = np.where(too_fast_for_steps, dominates | over_steps, dominates & not_stepping)
    else:
        clear = (power > LEAST_SHARE * total) & not_stepping
    clear &= strength > WANING
    steady = clear[1:] & clear[:-1] & (np.abs(np.diff(peak_hz)) < MOST_DRIFT * peak_hz[1:])
    slow = spectra.between(0, np.where(peak_hz > 0, np.minimum(WALKING_HZ, peak_hz - 1.5), WALKING_HZ))
    return _Windows(np.r_[steady, False] | np.r_[False, steady], peak_hz, strength, slow < levels.rest**2)


def _stretches(windows: _Windows, wrist: bool) -> np.ndarray:
    """The bounds of the stretches of tremor, in windows."""
    count = len(windows.trembles)
    spans = merged(runs(windows.trembles), LONGEST_PAUSE_S / HOP_S)
    trembling = count_in(windows.trembles, spans)
    long_enough = trembling * HOP_S >= LEAST_S
    large_enough = _sum_in(spans, (windows.strength - 1).clip(0) * windows.trembles) * HOP_S >= LEAST_EXCESS_S
    fills_signal = (trembling == count) & (windows.strength.mean() > 1)
    spans = spans[(long_enough & large_enough) | fills_signal]
    if wrist:
        return spans
    surroundings = (spans + np.array([-1, 1]) * round(NEAR_STEPS_S / HOP_S)).clip(0, count)
    return spans[(count_in(~windows.at_rest, surroundings) == 0) | (durations(spans) * HOP_S >= LEAST_NEAR_STEPS_S)]


def _sum_in(spans: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.diff(np.r_[0, np.cumsum(values, dtype=float)][spans])[:, 0]
