"""From force curves to steps and their measures."""

import numpy as np

from ambulo.core.intervals import count_in, merged, runs

RATE_HZ = 100
CONTACT_BW = 0.05
LEAST_PEAK_BW = 0.5
STANCE_S, LONGEST_STRIDE_S = (0.2, 2.5), 4.0
CURVE_POINTS = 51
MEASURES = (
    *("stance_s", "stride_s", "double_support_s"),
    *("first_peak_bw", "second_peak_bw", "loading_rate_bw_s", "impulse_bw_s"),
)
COLUMNS = ("foot", "first_row", "contact_row", *MEASURES)
"""`foot` is 0 for left. `contact_row` lies between two samples."""


def contacts(force_bw: np.ndarray) -> np.ndarray:
    """The rows of one foot's whole contacts: measured from the swing before to the swing after."""
    found = merged(runs(force_bw > CONTACT_BW), 3)
    found = found[(found[:, 0] > 0) & (found[:, 1] < len(force_bw))]
    length_s = (found[:, 1] - found[:, 0]) / RATE_HZ
    whole = count_in(np.isnan(force_bw), found + np.array([-1, 1])) == 0
    loaded = count_in(force_bw > LEAST_PEAK_BW, found) > 0
    return found[whole & loaded & (length_s >= STANCE_S[0]) & (length_s <= STANCE_S[1])]


def _crossing(curves: np.ndarray, level: np.ndarray | float) -> np.ndarray:
    """Where each curve, which starts below its level, first rises through it."""
    level = np.broadcast_to(level, len(curves))
    rows, after = np.arange(len(curves)), np.maximum((curves > level[:, None]).argmax(axis=1), 1)
    low, high = curves[rows, after - 1], curves[rows, after]
    return after - ((high - level) / np.maximum(high - low, 1e-9)).clip(0, 1)


def find_steps(force_bw: np.ndarray) -> np.ndarray:
    """One row of COLUMNS for each whole contact in an unbroken run of both feet's force, in the order of time."""
    found = [np.empty((0, len(COLUMNS)))]
    for foot in (0, 1):
        own, other = force_bw[:, foot], force_bw[:, 1 - foot]
        spans = contacts(own)
        if not len(spans):
            continue
        first, end = spans.T
        into = np.arange((end - first).max() + 2)
        curves = own[np.minimum(first[:, None] - 1 + into, end[:, None])]
        rise = first - 1 + _crossing(curves, CONTACT_BW)
        fall = end - _crossing(own[end[:, None] - np.arange(2)], CONTACT_BW)
        early = into <= (end - first)[:, None] / 2
        first_peak, second_peak = (np.where(half, curves, 0).max(axis=1) for half in (early, ~early))
        loading_s = (_crossing(curves, 0.8 * first_peak) - _crossing(curves, 0.2 * first_peak)) / RATE_HZ
        stride_s = np.r_[np.diff(rise), np.nan] / RATE_HZ
        # A contact that went unmeasured in between would make two strides look like one.
        cycles = np.column_stack([end, np.r_[first[1:], end[-1]]])
        stride_s[(stride_s > LONGEST_STRIDE_S) | (count_in(~(own <= LEAST_PEAK_BW), cycles) > 0)] = np.nan
        both_s = np.where(count_in(np.isnan(other), spans), np.nan, count_in(other > CONTACT_BW, spans)) / RATE_HZ
        impulse = np.where(into <= (end - first)[:, None], curves, 0)[:, 1:].sum(axis=1) / RATE_HZ
        loading = 0.6 * first_peak / np.maximum(loading_s, 0.6 / RATE_HZ)
        measures = (fall - rise) / RATE_HZ, stride_s, both_s, first_peak, second_peak, loading, impulse
        found.append(np.column_stack([np.full(len(first), foot), first, rise, *measures]))
    steps = np.concatenate(found)
    return steps[np.argsort(steps[:, 2], kind="stable")]


def stance_curves(force_bw: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Each step's own force from contact to toe-off, at CURVE_POINTS."""
    places = steps[:, [2]] + steps[:, [3]] * RATE_HZ * np.linspace(0, 1, CURVE_POINTS)
    left, right = (np.interp(places, np.arange(len(force_bw)), foot) for foot in force_bw.T)
    return np.where(steps[:, [0]] == 0, left, right)
