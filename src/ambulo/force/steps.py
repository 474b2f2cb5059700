"""From force curves to steps and their measures."""

import numpy as np
import polars as pl

from ambulo.core.intervals import count_in, merged, runs
from ambulo.core.tables import Column

RATE_HZ = 100
CONTACT_BW = 0.05
LEAST_PEAK_BW = 0.5
STANCE_S, LONGEST_STRIDE_S = (0.2, 2.5), 4.0
CURVE_POINTS = 51
STEP_COLUMNS = (
    Column("stance_s", float, "s", "From contact to toe-off, where the force crosses 5% BW.", "Stance, s", ".3f"),
    Column("stride_s", float, "s", "From this contact to the same foot's next.", "Stride, s", ".3f"),
    Column("double_support_s", float, "s", "The part of stance with both feet loaded.", "Double support, s", ".3f"),
    Column("first_peak_bw", float, "BW", "The highest force in the first half of stance.", "First peak, BW", ".2f"),
    Column("second_peak_bw", float, "BW", "The highest force in the second half of stance.", "Second peak, BW", ".2f"),
    Column("loading_rate_bw_s", float, "BW/s", "From 20% to 80% of the first peak.", "Loading rate, BW/s", ".1f"),
    Column("impulse_bw_s", float, "BW·s", "The force summed over the stance.", "Impulse, BW·s", ".3f"),
)
MEASURES = tuple(column.name for column in STEP_COLUMNS)
FEET = LEFT, RIGHT = 0, 1
"""The columns of an array of force."""
SIDES = ("left", "right")
_STEP_TYPES = {"foot": np.int64, "first_row": np.int64} | dict.fromkeys(("contact_row", *MEASURES), np.float64)


def onsets(force_bw: np.ndarray) -> np.ndarray:
    """Where a foot comes down, whether or not the contact is then measured to its end.

    Parameters
    ----------
    force_bw : ndarray, shape (samples,) or (samples, feet)

    Returns
    -------
    ndarray of int, shape (contacts,)
        The last row before each contact, in the order of time.
    """
    return np.nonzero((force_bw[1:] > CONTACT_BW) & (force_bw[:-1] <= CONTACT_BW))[0]


def _contacts(force_bw: np.ndarray) -> np.ndarray:
    """The first and end row of one foot's whole contacts: measured from the swing before to the swing after."""
    found = merged(runs(force_bw > CONTACT_BW), 3)
    found = found[(found[:, 0] > 0) & (found[:, 1] < len(force_bw))]
    first, end = found.T
    length_s = (end - first) / RATE_HZ
    whole = count_in(np.isnan(force_bw), found + np.array([-1, 1])) == 0
    loaded = count_in(force_bw > LEAST_PEAK_BW, found) > 0
    return found[whole & loaded & (length_s >= STANCE_S[0]) & (length_s <= STANCE_S[1])]


def _crossing(curves: np.ndarray, level: np.ndarray | float) -> np.ndarray:
    """Where each curve, which starts below its level, first rises through it."""
    level = np.broadcast_to(level, len(curves))
    rows, after = np.arange(len(curves)), np.maximum((curves > level[:, None]).argmax(axis=1), 1)
    low, high = curves[rows, after - 1], curves[rows, after]
    return after - ((high - level) / np.maximum(high - low, 1e-9)).clip(0, 1)


def _steps_of(foot: int, force_bw: np.ndarray, spans: np.ndarray) -> dict[str, np.ndarray]:
    own, other, (first, end) = force_bw[:, foot], force_bw[:, 1 - foot], spans.T
    into = np.arange((end - first).max() + 2)
    curves = own[np.minimum(first[:, None] - 1 + into, end[:, None])]  # Each from the sample before its contact.
    rise = first - 1 + _crossing(curves, CONTACT_BW)
    fall = end - _crossing(own[end[:, None] - np.arange(2)], CONTACT_BW)
    early = into <= (end - first)[:, None] / 2
    first_peak, second_peak = (np.where(half, curves, 0).max(axis=1) for half in (early, ~early))
    loading_s = (_crossing(curves, 0.8 * first_peak) - _crossing(curves, 0.2 * first_peak)) / RATE_HZ
    stride_s = np.append(np.diff(rise), np.nan) / RATE_HZ
    # A contact that went unmeasured in between would make two strides look like one.
    swings = np.column_stack([end, np.append(first[1:], end[-1])])
    stride_s[(stride_s > LONGEST_STRIDE_S) | (count_in(~(own <= LEAST_PEAK_BW), swings) > 0)] = np.nan
    on_both_feet = np.where(count_in(np.isnan(other), spans), np.nan, count_in(other > CONTACT_BW, spans))
    return {
        "foot": np.full(len(first), foot),
        "first_row": first,
        "contact_row": rise,
        "stance_s": (fall - rise) / RATE_HZ,
        "stride_s": stride_s,
        "double_support_s": on_both_feet / RATE_HZ,
        "first_peak_bw": first_peak,
        "second_peak_bw": second_peak,
        "loading_rate_bw_s": 0.6 * first_peak / np.maximum(loading_s, 0.6 / RATE_HZ),
        "impulse_bw_s": np.where(into <= (end - first)[:, None], curves, 0)[:, 1:].sum(axis=1) / RATE_HZ,
    }


def find_steps(force_bw: np.ndarray) -> pl.DataFrame:
    """Finds and measures each whole contact of either foot.

    Parameters
    ----------
    force_bw : ndarray, shape (samples, 2)
        An unbroken run of the left and right foot's force at 100 Hz, in body weights; NaN where not known.

    Returns
    -------
    DataFrame
        A row for each step, in the order of time: `foot` (`LEFT` or `RIGHT`), `first_row` (the first sample in
        contact), `contact_row` (the instant of contact, between two samples) and `MEASURES`, NaN where not known.

    Notes
    -----
    1. A contact is a run above `CONTACT_BW`, with dips of up to three samples bridged.
    2. It counts if the swing on both sides is known, it reaches `LEAST_PEAK_BW`, and it lasts within `STANCE_S`.
    3. Contact and toe-off are interpolated between samples. The peaks are the highest force in each half of stance,
       and the loading rate is the slope from 20% to 80% of the first.

    References
    ----------
    ambulo's own design: the paper estimates the curves, and takes no measures from them.
    """
    feet = [_steps_of(foot, force_bw, spans) for foot in FEET if len(spans := _contacts(force_bw[:, foot]))]
    # Joined and sorted in NumPy, which is several times faster on the few steps of a short walk.
    columns = {
        name: np.concatenate([np.empty(0, kind), *(own[name] for own in feet)]) for name, kind in _STEP_TYPES.items()
    }
    order = np.argsort(columns["contact_row"], kind="stable")
    return pl.DataFrame({name: values[order] for name, values in columns.items()})


def stance_curves(force_bw: np.ndarray, steps: pl.DataFrame) -> np.ndarray:
    """Each step's own force from contact to toe-off.

    Parameters
    ----------
    force_bw : ndarray, shape (samples, 2)
        What `find_steps` found the `steps` in.

    Returns
    -------
    ndarray, shape (steps, CURVE_POINTS)
        In body weights.
    """
    foot, contact_row, stance_s = (steps[name].to_numpy()[:, None] for name in ("foot", "contact_row", "stance_s"))
    places = contact_row + stance_s * RATE_HZ * np.linspace(0, 1, CURVE_POINTS)
    left, right = (np.interp(places, np.arange(len(force_bw)), own) for own in force_bw.T)
    return np.where(foot == LEFT, left, right)
