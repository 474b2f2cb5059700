"""What freezing draws on a recording's timeline."""

from typing import NamedTuple

import numpy as np

from ambulo.fog.data import STEP_S
from ambulo.report.timeline import Chance, Layer, band, bins_for, curve

MIN_BINS = 400


class Drawn(NamedTuple):
    """The stretches that are drawn, each as bounds of shape (stretches, 2), in s."""

    frozen: np.ndarray
    unmeasured: np.ndarray
    labelled: np.ndarray
    unlabelled: np.ndarray


def layer(site: str, drawn: Drawn, chance: Chance) -> Layer:
    """The episodes over the signal, any labels below it, and the chance of being frozen."""
    bands = [
        band("Detected freeze", "", "rgba(213,94,0,0.28)", drawn.frozen),
        band("Freezing not measured", "", "rgba(120,130,140,0.25)", drawn.unmeasured),
        band("Labelled freeze", "Labels", "#d55e00", drawn.labelled),
        band("Not labelled", "Labels", "#dde3e8", drawn.unlabelled),
    ]
    count = len(drawn.frozen)
    words = f"{count} freeze{'s' * (count != 1)} at {site}"
    return Layer(words, [own for own in bands if own["steps_cs"]], chance, count)


def chance_curve(time_s: np.ndarray, chance: np.ndarray, threshold: float, recordings: int) -> Chance:
    """The highest chance in each bin, on a page with so many `recordings`.

    Parameters
    ----------
    time_s, chance : ndarray, shape (decisions,)
    """
    bin_s = STEP_S * -(-len(time_s) // max(bins_for(recordings) // 2, MIN_BINS))
    bins = time_s - time_s[0]
    bins += STEP_S / 2  # In place, since a week has millions.
    bins //= bin_s
    first = np.flatnonzero(np.r_[True, bins[1:] != bins[:-1]])
    highest = np.nan_to_num(np.fmax.reduceat(chance, first))
    packed = curve("P(frozen)", time_s[0] - STEP_S, bin_s, bins[first].astype(int), highest, 1)
    return Chance(curve=packed, threshold=threshold)


def spans_s(time_s: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Intervals of decisions as times. A decision stands for the quarter second that ends with it.

    Parameters
    ----------
    time_s : ndarray, shape (decisions,)
    rows : ndarray of int, shape (intervals, 2)

    Returns
    -------
    ndarray, shape (intervals, 2)
    """
    first, end = rows.T
    return np.column_stack([time_s[first] - STEP_S, time_s[end - 1]])
