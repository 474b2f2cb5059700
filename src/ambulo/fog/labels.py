"""What raters said of a recording, and the three classes that follow from it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from ambulo.core.errors import UnusableError
from ambulo.core.intervals import as_table, bounds, covered, runs, stretches
from ambulo.core.recording import Recording
from ambulo.signal.resample import SLACK_S

PRE_FOG_S = 5.0
MAX_LABEL_GAP_S = 0.25
CLASSES = ("normal", "pre-freeze", "freeze")
UNJUDGED, NORMAL, PRE_FREEZE, FREEZE = -1, 0, 1, 2
OUTPUT_CLASSES = [FREEZE, PRE_FREEZE, FREEZE]
"""The classes whose chances a classifier of windows gives as its `Probabilities`."""


class Truth(NamedTuple):
    """The labels at some moments. Both fields are NaN where nobody judged.

    Attributes
    ----------
    frozen : ndarray, shape (moments,)
        1 or 0.
    to_onset_s : ndarray, shape (moments,)
        Until the next freeze of the same judged span starts; infinite if there is none.
    """

    frozen: np.ndarray
    to_onset_s: np.ndarray

    def classes(self, pre_fog_s: float = PRE_FOG_S) -> np.ndarray:
        """NORMAL, PRE_FREEZE, FREEZE or UNJUDGED, shape (moments,)."""
        cases = [np.isnan(self.frozen), self.frozen == 1, self.to_onset_s <= pre_fog_s]
        return np.select(cases, [UNJUDGED, FREEZE, PRE_FREEZE], NORMAL)


@dataclass(frozen=True)
class Labels:
    """One recording's labels, as interval tables on its own clock.

    Attributes
    ----------
    judged : polars.DataFrame
        Each unbroken, labelled span, from its first sample to its last.
    freezes : polars.DataFrame
    """

    judged: pl.DataFrame
    freezes: pl.DataFrame

    @classmethod
    def of(cls, recording: Recording) -> "Labels":
        """From the `fog` channel. Raises UnusableError if that is missing or empty."""
        known = np.isfinite(recording.stack(["fog"])).ravel()
        if not known.any():
            raise UnusableError("its fog column is empty")
        time_s, frozen = recording.time_s[known], recording.channels["fog"][known] > 0
        spans = stretches(time_s, MAX_LABEL_GAP_S)
        # A freeze that lasts to the end of a span ends just after the span's last sample.
        freezes = [np.r_[time_s[a:b], time_s[b - 1] + 2 * SLACK_S][runs(frozen[a:b])] for a, b in spans]
        return cls(as_table(time_s[spans - [0, 1]]), as_table(np.concatenate(freezes)))

    def at(self, time_s: np.ndarray) -> Truth:
        """Look the labels up.

        Parameters
        ----------
        time_s : ndarray, shape (moments,)
        """
        time_s, onsets_s, ends_s = time_s + 1e-9, self.freezes["start_s"].to_numpy(), self.judged["end_s"].to_numpy()
        judged = covered(time_s, bounds(self.judged) + np.array([0, SLACK_S]))
        span_end_s = np.r_[ends_s, np.inf][np.searchsorted(ends_s + SLACK_S, time_s)]
        onset_s = np.r_[onsets_s, np.inf][np.searchsorted(onsets_s, time_s, side="right")]
        to_onset_s = np.where(onset_s <= span_end_s, np.round(onset_s - time_s, 6), np.inf)
        return Truth(np.where(judged, covered(time_s, self.freezes), np.nan), np.where(judged, to_onset_s, np.nan))
