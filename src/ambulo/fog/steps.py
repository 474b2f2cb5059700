"""The quarter seconds in which `analyze` counts time."""

from typing import NamedTuple

import numpy as np

from ambulo.fog.data import STEP_S


class Steps(NamedTuple):
    """What is known of each quarter second of one sensor, whatever the model. Each has shape (steps,)."""

    time_s: np.ndarray
    """Its end."""
    fresh: np.ndarray
    """Whether it is the first of an unbroken stretch."""
    counted: np.ndarray
    """Whether it is measured time."""
    not_worn: np.ndarray
    label: np.ndarray
    """1 for frozen, 0 for not, and NaN where there is none."""
    active: np.ndarray
    """Whether the person walks, or attempts to."""
    in_bout: np.ndarray
    """Whether it lies in a bout of walking."""

    def cut(self, rows: slice) -> "Steps":
        """Some of the rows."""
        return Steps(*(column[rows] for column in self))


def rows_in(time_s: np.ndarray, spans_s: np.ndarray) -> np.ndarray:
    """Stretches of time as rows of decisions, shape (spans, 2). A decision counts where its quarter second mostly lies.

    Parameters
    ----------
    time_s : ndarray, shape (decisions,)
    spans_s : ndarray, shape (spans, 2)
        Sorted and disjoint.
    """
    return np.searchsorted(time_s, spans_s + STEP_S / 2)
