"""Finds turns, from the best sensor that has a gyroscope, however it is mounted."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from ambulo.activity.heading import TRUNK, Heading, smoothed, track_heading
from ambulo.activity.motion import LEAST_S, UP_S, Motion
from ambulo.activity.wear import SHORT_S
from ambulo.core.intervals import count_in, durations, inside, merged, overlap, runs, subtract, total_duration
from ambulo.core.tables import Column, Schema

TURNS = Schema(
    "turns",
    "a turn",
    (
        Column("start_s", float, "s", "When the turn began.", "Start (s)", ".1f"),
        Column("end_s", float, "s", "When it ended.", "End (s)", ".1f"),
        Column("angle_deg", float, "°", "The change of heading, positive to the left.", "Angle (°)", ".0f"),
        Column("peak_speed_deg_s", float, "°/s", "The fastest change of heading.", "Peak speed (°/s)", ".0f"),
    ),
)
SEGMENTS = (*TRUNK, "thigh", "shank", "ankle", "foot", "wrist")
"""Those that can show a turn, the best first."""
LEAST_DEG, LEAST_PEAK_DEG_S = 45.0, 15.0
LEAST_CUT_DEG = 180.0
"""For a turn that an end of the signal cuts in full swing. A smaller fragment would falsify angles and durations."""
LEAST_PIECE_DEG, LEAST_MAIN_PIECE_DEG = 12.0, 30.0
"""A turn may be made in pieces, but fidgets do not add up to one."""
SLOWEST_DEG_S, SLOWEST_STRIDING_DEG_S = 5.0, 12.0
NEARBY_SHARE, NEARBY_S = 0.25, 4.0
"""A piece lasts while its speed is over this share of the highest nearby, so that a drift does not join two turns."""
STILL_PAUSE_S, RESTLESS_PAUSE_S = 4.0, 15.0
"""The longest pause within a turn. Who trembles or shuffles is still trying."""
STRIDING_S = 0.5, 2.0
"""Striding for half of a pause, within these limits, ends a turn."""
STRIDING_M_S2, STRIDING_DEG, RESTLESS_RAD_S = 0.6, 8.0, 0.08
"""RMS values: of the trunk's bounce, of a limb's swing, and of the angular velocity."""
STEPPING_SHARE, STEPPING_PAUSE_S = 0.8, 1.5
"""Steps with this share of the strength of those in the turn, for this long, are straight walking."""
TRUNK_SMOOTHING_S = 0.3
EDGE_SHARE, MOST_EDGE_DEG = 0.04, 8.0
"""A turn has begun once this much of it is done: less is lost in the sway of the pelvis."""
MOST_LEAN_DEG, MOST_LIMB_LEAN_DEG = 50.0, 30.0
"""A trunk that tilts further than this in a turn, or a limb in half of one, is changing posture."""
SETTLING_S = 1.5
"""The legs swing onto a bed this long before the trunk is down."""


def shows_turns(motion: Motion) -> bool:
    """Whether turns can be measured from this sensor: that takes a gyroscope, and gravity for the vertical."""
    return motion.segment in SEGMENTS and motion.gyr_rad_s is not None and motion.acc_m_s2 is not None


def find_turns(motions: Sequence[Motion]) -> pl.DataFrame:
    """The turns of 45° or more, as a `TURNS` table, sorted and disjoint. Each time is judged by the best sensor there.

    Notes
    -----
    1. Follow the heading, and average its speed over strides, so that the swing of pelvis and limbs cancels.
    2. Find the pieces in which it keeps changing one way.
    3. Join pieces of one direction across a pause, unless the person strides straight on in between.
    4. The angle is the change of the averaged heading. The start, end and peak speed come from a less smoothed one
       on the trunk. A limb turns in jerks, so its peak speed is that over a stride, and lower.
    5. Drop what comes with a change of posture, and what a wrist shows while the person is not stepping.

    References
    ----------
    The least angle and speeds are those of El-Gohary et al. 2014, doi:10.3390/s140100356. The rest is ambulo's own.
    """
    found, seen_s = np.empty((0, 4)), np.empty((0, 2))
    for motion in sorted(filter(shows_turns, motions), key=lambda own: (SEGMENTS.index(own.segment), own.site)):
        span_s = np.array([[motion.start_s, motion.end_s]])
        if total_duration(subtract(span_s, seen_s)) < LEAST_S:
            continue
        if _may_turn(motion):
            turns = _turns(motion)
            turns = turns[overlap(turns[:, :2], seen_s) == 0]
            found = np.r_[found, turns[overlap(turns[:, :2], found[:, :2]) == 0]]
            found = found[np.argsort(found[:, 0])]
        elif motion.end_s - motion.start_s >= SHORT_S:
            continue  # It may be lying on a table, while another is worn.
        seen_s = merged(np.sort(np.r_[seen_s, span_s], axis=0))
    return pl.DataFrame(dict(zip(TURNS.types, found.T, strict=True)))


def _may_turn(motion: Motion) -> bool:
    return motion.gyr_rad_s is not None and abs(motion.gyr_rad_s).max() > np.radians(LEAST_PEAK_DEG_S) / 2


def _turns(motion: Motion) -> np.ndarray:
    """One row for each turn, with the columns of `TURNS`."""
    heading = track_heading(motion)
    assert heading is not None
    rate_hz, on_trunk = heading.rate_hz, motion.segment in TRUNK
    speed_deg_s = np.degrees(smoothed(heading.turning_rad_s, UP_S, rate_hz))
    lost_deg_s = speed_deg_s - smoothed(speed_deg_s, UP_S, rate_hz)  # About what the averaging took away.
    quick_deg_s = speed_deg_s + lost_deg_s
    if on_trunk:
        quick_deg_s = np.degrees(smoothed(heading.turning_rad_s, TRUNK_SMOOTHING_S, rate_hz))
    striding = _striding(heading, motion.segment)
    pieces = _pieces(speed_deg_s, striding, rate_hz)
    pieces = pieces[abs(_sums(speed_deg_s, pieces)) / rate_hz >= LEAST_PIECE_DEG]
    if not len(pieces):
        return np.empty((0, 4))
    paused = _is_pause(pieces, heading, striding)
    spans = _widened(_joined(pieces, _sums(speed_deg_s, pieces) / rate_hz, paused), speed_deg_s, rate_hz)
    angle_deg, peak_deg_s = _angles(spans, speed_deg_s, lost_deg_s, rate_hz), _largest(abs(speed_deg_s), spans)
    at_ends_deg_s = np.where(spans == [0, len(speed_deg_s)], abs(speed_deg_s[[0, -1]]), 0).max(axis=1)
    least_deg = np.where(at_ends_deg_s > peak_deg_s / 2, LEAST_CUT_DEG, LEAST_DEG)
    kept = (abs(angle_deg) >= least_deg) & (peak_deg_s >= LEAST_PEAK_DEG_S)
    spans, angle_deg = spans[kept], angle_deg[kept]
    edges = _edges(spans, angle_deg, quick_deg_s / rate_hz)
    edges_s = heading.time_s[0] + (edges - 0.5) / rate_hz
    turns = np.column_stack([edges_s, angle_deg, _largest(abs(quick_deg_s), edges)])
    return turns[_is_trusted(heading, motion.segment, edges, striding)]


def _rms(squares: np.ndarray, rate_hz: int) -> np.ndarray:
    return np.sqrt(uniform_filter1d(squares, round(UP_S * rate_hz) | 1).clip(0))


def _striding(heading: Heading, segment: str) -> np.ndarray:
    """Whether the person takes full steps at each sample, by the swing of a leg or else the bounce of the body."""
    if segment in (*TRUNK, "wrist"):
        steps_m_s2 = uniform_filter1d(heading.vertical_m_s2, round(0.25 * heading.rate_hz) | 1)
        bounce_m_s2 = steps_m_s2 - uniform_filter1d(steps_m_s2, heading.rate_hz | 1)
        return _rms(bounce_m_s2**2, heading.rate_hz) > STRIDING_M_S2
    return _rms(((heading.up - heading.mean_up) ** 2).sum(axis=0), heading.rate_hz) > np.radians(STRIDING_DEG)


def _pieces(speed_deg_s: np.ndarray, striding: np.ndarray, rate_hz: int) -> np.ndarray:
    """Bounds, in samples, within which the heading keeps changing one way."""
    found = []
    for own_deg_s in (speed_deg_s, -speed_deg_s):
        nearby_deg_s = maximum_filter1d(own_deg_s, round(NEARBY_S * rate_hz) | 1)
        slowest_deg_s = np.where(striding, SLOWEST_STRIDING_DEG_S, SLOWEST_DEG_S)
        found.append(runs(own_deg_s > np.maximum(NEARBY_SHARE * nearby_deg_s, slowest_deg_s)))
    return np.sort(np.concatenate(found), axis=0)


def _is_pause(pieces: np.ndarray, heading: Heading, striding: np.ndarray) -> np.ndarray:
    """Whether the time between each piece and the next is a pause, and not straight walking or a long rest."""
    rate_hz, between = heading.rate_hz, pieces.ravel()[1:-1].reshape(-1, 2)
    restless = _rms((heading.gyr_rad_s**2).sum(axis=0), rate_hz) > RESTLESS_RAD_S
    is_short = _sums(1 / np.where(restless, RESTLESS_PAUSE_S, STILL_PAUSE_S), between) < rate_hz
    strode_s, between_s = count_in(striding, between) / rate_hz, durations(between) / rate_hz
    strides_on = strode_s > np.clip(between_s / 2, *STRIDING_S)
    # A patient's straight walk can be too gentle to count as striding, but its steps are no weaker than the turn's.
    steady_rad_s = smoothed(heading.gyr_rad_s, TRUNK_SMOOTHING_S, rate_hz)
    stepping_rad_s = _rms(((steady_rad_s - uniform_filter1d(steady_rad_s, rate_hz | 1)) ** 2).sum(axis=0), rate_hz)
    in_turn_rad_s = _sums(stepping_rad_s, pieces) / durations(pieces)
    usual_rad_s = np.minimum(in_turn_rad_s[1:], in_turn_rad_s[:-1])
    steps_on = _sums(stepping_rad_s, between) > STEPPING_SHARE * usual_rad_s * durations(between)
    return is_short & ~strides_on & ~(steps_on & (between_s > STEPPING_PAUSE_S))


def _sums(values: np.ndarray, spans: np.ndarray) -> np.ndarray:
    return np.diff(np.r_[0, np.cumsum(values, dtype=float)][spans])[:, 0]


def _joined(pieces: np.ndarray, angle_deg: np.ndarray, paused: np.ndarray) -> np.ndarray:
    goes_on = (angle_deg[1:] * angle_deg[:-1] > 0) & paused
    first, last = np.flatnonzero(np.r_[True, ~goes_on]), np.flatnonzero(np.r_[~goes_on, True])
    spans = np.column_stack([pieces[first, 0], pieces[last, 1]])
    return spans[np.maximum.reduceat(abs(angle_deg), first) >= LEAST_MAIN_PIECE_DEG]


def _widened(spans: np.ndarray, speed_deg_s: np.ndarray, rate_hz: int) -> np.ndarray:
    """Take in the slow start and end of each turn: up to a stride, and no further than halfway to the next."""
    reach, halfway = round(UP_S * rate_hz), (spans[1:, 0] + spans[:-1, 1]) // 2
    reversals = np.r_[0, np.flatnonzero(np.diff(speed_deg_s > 0)) + 1, len(speed_deg_s)]
    before = reversals[np.searchsorted(reversals, spans[:, 0], side="right") - 1]
    after = reversals[np.searchsorted(reversals, spans[:, 1])]
    starts, ends = np.maximum(spans[:, 0] - reach, before), np.minimum(spans[:, 1] + reach, after)
    shared = ends[:-1] > starts[1:]
    starts[1:][shared] = ends[:-1][shared] = halfway[shared]
    return np.column_stack([starts, ends])


def _angles(spans: np.ndarray, speed_deg_s: np.ndarray, lost_deg_s: np.ndarray, rate_hz: int) -> np.ndarray:
    """The angle of each turn. Where one swings straight back into the next, averaging has rounded off the corner."""
    angle_deg = _sums(speed_deg_s, spans) / rate_hz
    swings_back = (spans[1:, 0] == spans[:-1, 1]) & (angle_deg[1:] * angle_deg[:-1] < 0)
    corner_deg = swings_back * np.cumsum(lost_deg_s, dtype=float)[spans[1:, 0] - 1] / rate_hz
    angle_deg[:-1] += corner_deg
    angle_deg[1:] -= corner_deg
    return angle_deg


def _edges(spans: np.ndarray, angle_deg: np.ndarray, steps_deg: np.ndarray) -> np.ndarray:
    """Narrow each span to the time in which all but the first and last few degrees are turned."""
    lengths = durations(spans)
    signs = np.zeros(len(steps_deg))
    signs[inside(spans, len(steps_deg))] = np.repeat(np.sign(angle_deg), lengths)
    turned_deg = np.r_[0, np.cumsum(signs * steps_deg)]
    edge_deg = np.minimum(EDGE_SHARE * abs(angle_deg), MOST_EDGE_DEG)
    stays_over_deg = np.minimum.accumulate(turned_deg[::-1])[::-1]
    starts = np.searchsorted(stays_over_deg, turned_deg[spans[:, 0]] + edge_deg) - 1
    ends = np.searchsorted(np.maximum.accumulate(turned_deg), turned_deg[spans[:, 1]] - edge_deg)
    starts = starts.clip(spans[:, 0], spans[:, 1] - 1)
    return np.column_stack([starts, ends.clip(starts + 1, spans[:, 1])])


def _largest(values: np.ndarray, spans: np.ndarray) -> np.ndarray:
    return np.maximum.reduceat(np.r_[values, 0], spans.ravel())[::2]


def _is_trusted(heading: Heading, segment: str, spans: np.ndarray, striding: np.ndarray) -> np.ndarray:
    """Whether each change of heading is a turn of the whole, upright body."""
    start, middle, end = (heading.mean_up[:, at] for at in (spans[:, 0], spans.sum(axis=1) // 2, spans[:, 1] - 1))
    if segment in TRUNK:
        reach = round(SETTLING_S * heading.rate_hz)
        around = spans[:, 0] - reach, spans[:, 1] + reach
        before, after = (heading.mean_up.take(at, axis=1, mode="clip") for at in around)
        return _within(start, end, MOST_LEAN_DEG) & _within(before, after, MOST_LEAN_DEG)
    if segment == "wrist":
        steady = _within(start, middle, MOST_LIMB_LEAN_DEG) & _within(middle, end, MOST_LIMB_LEAN_DEG)
        return steady & (count_in(striding, spans) > durations(spans) / 2)
    # A thigh has left the chair only halfway through a turn, or starts to sit down there.
    return _within(start, middle, MOST_LIMB_LEAN_DEG) | _within(middle, end, MOST_LIMB_LEAN_DEG)


def _within(up: np.ndarray, other_up: np.ndarray, angle_deg: float) -> np.ndarray:
    return (up * other_up).sum(axis=0) > np.cos(np.radians(angle_deg))
