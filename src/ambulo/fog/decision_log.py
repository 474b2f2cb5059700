"""Keeps a long recording's decisions in little memory: a week has 2.4 million."""

import numpy as np

from ambulo.fog.data import STEP_S
from ambulo.fog.detector import Decisions

_KEPT = {"time_s": np.float64, "p_fog": np.float32, "p_hindsight": np.float32, "fresh": np.bool_, "label": np.float16}


class DecisionLog:
    """Just what episodes are found from, in buffers that grow in place and are never copied."""

    def __init__(self) -> None:
        self._columns = {name: bytearray() for name in _KEPT}

    def add(self, made: Decisions, label: np.ndarray | float) -> None:
        """Take the next decisions.

        Parameters
        ----------
        label : ndarray of shape (decisions,), or one value for all
            NaN where there is none.
        """
        for name, dtype in _KEPT.items():
            values = label if name == "label" else getattr(made, name)
            self._columns[name] += np.full(len(made.time_s), values, dtype).tobytes()

    def hand_over(self) -> tuple[Decisions, np.ndarray]:
        """All decisions, without forecast or cue, and their labels of shape (decisions,). The log is empty again."""
        kept: dict[str, np.ndarray] = {name: np.frombuffer(self._columns[name], dtype) for name, dtype in _KEPT.items()}
        label, self._columns = kept.pop("label"), {name: bytearray() for name in _KEPT}
        unknown, never = (np.broadcast_to(value, len(label)) for value in (np.nan, False))
        return Decisions(**kept, p_prefog=unknown, cue=never), label


def rows_in(time_s: np.ndarray, spans_s: np.ndarray) -> np.ndarray:
    """Stretches of time as rows of decisions, shape (spans, 2). A decision counts where its quarter second mostly lies.

    Parameters
    ----------
    time_s : ndarray, shape (decisions,)
    spans_s : ndarray, shape (spans, 2)
        Sorted and disjoint.
    """
    return np.searchsorted(time_s, spans_s + STEP_S / 2)
