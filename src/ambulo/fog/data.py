"""Labelled recordings, resampled to what every freezing method takes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ambulo.core.errors import UnusableError
from ambulo.core.intervals import covered, runs, stretches
from ambulo.core.person import Person
from ambulo.core.recording import Recording, measured_rows
from ambulo.core.study import Entry, Study
from ambulo.fog.sites import channels_for, site_of
from ambulo.signal.resample import SLACK_S, CausalResampler, check_rate
from ambulo.workflow.loading import Ledger

RATE_HZ = 64
HOP = 16
"""Samples from one decision to the next."""
STEP_S = HOP / RATE_HZ
MIN_RATE_HZ = 25
MIN_STRETCH_S = 2.0
PRE_FOG_S = 5.0
WINDOW_S = 1.0
"""The windows that are scored. Each has the label of its centre."""
CLASSES = ("normal", "pre-freeze", "freeze")
TOO_SHORT = f"it has no unbroken {MIN_STRETCH_S:g} s of signal, which is the least that is needed"


@dataclass(frozen=True)
class Labels:
    judged_s: np.ndarray
    """The first and last time of each unbroken, labelled span."""
    freezes_s: np.ndarray

    @classmethod
    def of(cls, recording: Recording) -> "Labels":
        known = np.isfinite(recording.stack(["fog"])[:, 0])
        if not known.any():
            raise UnusableError("its fog column is empty")
        time_s, frozen = recording.time_s[known], recording.channels["fog"][known] > 0
        spans = stretches(time_s, STEP_S)
        freezes = [np.r_[time_s[a:b], time_s[b - 1] + 2 * SLACK_S][runs(frozen[a:b])] for a, b in spans]
        return cls(time_s[spans - [0, 1]], np.concatenate(freezes))

    def at(self, time_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whether the person is frozen, and the time until the span's next onset. NaN where nobody judged."""
        time_s = time_s + 1e-9
        judged = covered(time_s, self.judged_s + np.array([0, SLACK_S]))
        span_end_s = np.r_[self.judged_s[:, 1], np.inf][np.searchsorted(self.judged_s[:, 1] + SLACK_S, time_s)]
        onset_s = np.r_[self.freezes_s[:, 0], np.inf][np.searchsorted(self.freezes_s[:, 0], time_s, side="right")]
        to_onset_s = np.where(onset_s <= span_end_s, np.round(onset_s - time_s, 6), np.inf)
        return np.where(judged, covered(time_s, self.freezes_s), np.nan), np.where(judged, to_onset_s, np.nan)


@dataclass(frozen=True)
class Stretch:
    """An unbroken run of signal, with one time and one target for each decision."""

    person: Person
    recording: int
    """The recording's place in the list that it was loaded into."""
    time_s: np.ndarray
    samples: np.ndarray
    frozen: np.ndarray
    to_onset_s: np.ndarray
    shuffled: bool = False
    """Whether its windows were dealt out to training and test at random. A fit's inner splits then do the same."""

    @property
    def judged(self) -> np.ndarray:
        return np.isfinite(self.frozen)

    def hiding(self, hidden: np.ndarray) -> "Stretch":
        """Without the targets of these decisions, so that no fit can see them."""
        frozen, to_onset_s = (np.where(hidden, np.nan, target) for target in (self.frozen, self.to_onset_s))
        return replace(self, frozen=frozen, to_onset_s=to_onset_s)

    def cut(self, start: int, end: int) -> "Stretch":
        """These decisions, with their samples and no others."""
        rows, samples = slice(start, end), self.samples[start * HOP : end * HOP]
        return replace(
            self, time_s=self.time_s[rows], samples=samples, frozen=self.frozen[rows], to_onset_s=self.to_onset_s[rows]
        )

    def classes(self, pre_fog_s: float = PRE_FOG_S) -> np.ndarray:
        return classes_of(self.frozen, self.to_onset_s, pre_fog_s)


def classes_of(frozen: np.ndarray, to_onset_s: np.ndarray, pre_fog_s: float = PRE_FOG_S) -> np.ndarray:
    """Places in CLASSES, and -1 where nobody judged."""
    return np.select([np.isnan(frozen), frozen == 1, to_onset_s <= pre_fog_s], [-1, 2, 1], 0)


def window_ends(decisions: int, step: int) -> np.ndarray:
    """Which decisions of a stretch end one of the paper's windows, at `step` decisions apart."""
    since_first = np.arange(decisions) - (round(WINDOW_S / STEP_S) - 1)
    return (since_first >= 0) & (since_first % step == 0)


@dataclass(frozen=True)
class Example:
    """One labelled recording."""

    person: Person
    name: str
    start_s: float
    labels: Labels
    signal: tuple[tuple[np.ndarray, np.ndarray], ...]
    """The decision times and the samples of each unbroken stretch."""
    disputed: bool = False
    """Whether a copy of its signal has other labels. It is then scored, but never trained on."""

    @property
    def subject(self) -> str:
        """For what is reported, which is all of one cohort."""
        return self.person.subject

    @property
    def time_s(self) -> np.ndarray:
        return np.concatenate([time_s for time_s, _ in self.signal])

    def window_ends(self, step: int) -> np.ndarray:
        return np.concatenate([window_ends(len(time_s), step) for time_s, _ in self.signal])

    def centres(self, time_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`Labels.at` the centres of the windows that end at these times."""
        return self.labels.at(time_s - WINDOW_S / 2)


def stretches_of(examples: Sequence[Example], lag_s: float = 0.0) -> list[Stretch]:
    """With the targets that hold `lag_s` before each decision."""
    return [
        Stretch(example.person, number, time_s, samples, *example.labels.at(time_s - lag_s))
        for number, example in enumerate(examples)
        for time_s, samples in example.signal
    ]


def load_examples(study: Study, channels: Sequence[str], ledger: Ledger, asked: bool = False) -> list[Example]:
    """Each recording gives the sensor that can stand for `channels`: if `asked` for, just that site on either side."""
    site = site_of(channels) if asked else None

    def prepare(entry: Entry, recording: Recording) -> Example:
        labels, values = Labels.of(recording), recording.stack(channels_for(recording, channels, site))
        check_rate(recording.time_s[measured_rows(values)], MIN_RATE_HZ)
        hops = list(CausalResampler(RATE_HZ, HOP).push(recording.time_s, values))
        if not any(len(part.time_s) * STEP_S >= MIN_STRETCH_S for part in hops):
            raise UnusableError(TOO_SHORT)
        signal = tuple((part.time_s, part.samples) for part in hops)
        return Example(ledger.person(entry), entry.name, recording.time_s[0], labels, signal)

    def agree(one: Example, other: Example) -> bool:
        first, second = (example.labels.freezes_s - example.start_s for example in (one, other))
        return first.shape == second.shape and np.allclose(first, second, atol=STEP_S)

    return ledger.each(study, prepare, agree, lambda example: replace(example, disputed=True))


def frozen_s_by_person(examples: Sequence[Example]) -> dict[Person, float]:
    totals = dict.fromkeys((example.person for example in examples), 0.0)
    for example in examples:
        totals[example.person] += float(np.diff(example.labels.freezes_s).sum())
    return totals
