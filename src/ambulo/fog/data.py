"""Labelled recordings, resampled to what every freezing method takes, and what a method gives for them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ambulo.core.errors import UnusableError
from ambulo.core.intervals import bounds, runs, total_duration
from ambulo.core.person import Person
from ambulo.core.recording import Recording, measured_rows, sensor_of
from ambulo.core.study import Entry, Study
from ambulo.fog.labels import PRE_FOG_S, Labels, Truth
from ambulo.fog.sites import channels_for, site_of
from ambulo.signal.resample import CausalResampler, Hops, check_rate
from ambulo.workflow.loading import Ledger

if TYPE_CHECKING:
    from ambulo.fog.measuring.examples import Example as MeasuringExample

RATE_HZ = 64
HOP = 16
"""Samples from one decision to the next."""
STEP_S = HOP / RATE_HZ
MIN_RATE_HZ = 25
MIN_STRETCH_S = 2.0
WINDOW_S = 1.0
"""The windows that are scored. Each has the label of its centre."""
TOO_SHORT = f"it has no unbroken {MIN_STRETCH_S:g} s of signal, which is the least that is needed"


@dataclass(frozen=True)
class Stretch:
    """An unbroken run of signal, with one time and one target for each decision. It is what a method trains on.

    Attributes
    ----------
    person : Person
    time_s : ndarray, shape (decisions,)
    samples : ndarray, shape (decisions * HOP, 3 * channels)
        At RATE_HZ, in SI units.
    frozen, to_onset_s : ndarray, shape (decisions,)
        As in `Truth`.
    shuffled : bool
        Whether its windows were dealt out to training and test at random. A fit's inner splits then do the same.
    """

    person: Person
    time_s: np.ndarray
    samples: np.ndarray
    frozen: np.ndarray
    to_onset_s: np.ndarray
    shuffled: bool = False

    @property
    def judged(self) -> np.ndarray:
        """Whether each decision has a target, shape (decisions,)."""
        return np.isfinite(self.frozen)

    def hiding(self, hidden: np.ndarray) -> "Stretch":
        """Without the targets of some decisions, so that no fit can see them.

        Parameters
        ----------
        hidden : ndarray of bool, shape (decisions,)
        """
        frozen, to_onset_s = (np.where(hidden, np.nan, target) for target in (self.frozen, self.to_onset_s))
        return replace(self, frozen=frozen, to_onset_s=to_onset_s)

    def cut(self, start: int, end: int) -> "Stretch":
        """These decisions, with their samples and no others."""
        rows, samples = slice(start, end), self.samples[start * HOP : end * HOP]
        return replace(
            self, time_s=self.time_s[rows], samples=samples, frozen=self.frozen[rows], to_onset_s=self.to_onset_s[rows]
        )

    def classes(self, pre_fog_s: float = PRE_FOG_S) -> np.ndarray:
        """The class of each decision, shape (decisions,), as `Truth.classes` gives it."""
        return Truth(self.frozen, self.to_onset_s).classes(pre_fog_s)


class Probabilities(NamedTuple):
    """The outputs of a method's graph, in its order. From the graph's (decisions, 3) array: `Probabilities(*array.T)`.

    Attributes
    ----------
    p_fog : ndarray, shape (decisions,)
        The chance that the person is frozen.
    p_prefog : ndarray, shape (decisions,)
        The chance that the person is not frozen, and that a freeze starts within 5 s.
    p_hindsight : ndarray, shape (decisions,)
        The chance that the person was frozen the model's `hindsight_s` earlier.
    """

    p_fog: np.ndarray
    p_prefog: np.ndarray
    p_hindsight: np.ndarray


def window_ends(decisions: int, step: int) -> np.ndarray:
    """Which decisions of a stretch end one of the paper's windows, `step` decisions apart: shape (decisions,)."""
    since_first = np.arange(decisions) - (round(WINDOW_S / STEP_S) - 1)
    return (since_first >= 0) & (since_first % step == 0)


@dataclass(frozen=True)
class Example:
    """One labelled recording."""

    person: Person
    name: str
    start_s: float
    labels: Labels
    signal: tuple[Hops, ...]
    """The decision times and the samples of each unbroken stretch."""
    disputed: bool = False
    """Whether a copy of its signal has other labels. It is then scored, but never trained on."""
    measuring: "MeasuringExample | None" = None
    """The same recording as the measuring model reads it, where that is needed."""

    @property
    def subject(self) -> str:
        """For what is reported, which is all of one cohort."""
        return self.person.subject

    @property
    def time_s(self) -> np.ndarray:
        """The times of all decisions, shape (decisions,)."""
        return np.concatenate([part.time_s for part in self.signal])

    def spans_s(self, flags: np.ndarray) -> np.ndarray:
        """When each run of flagged decisions starts and ends, shape (runs, 2).

        Parameters
        ----------
        flags : ndarray of bool, shape (decisions,)
        """
        return self.time_s[runs(flags) - [0, 1]] - np.array([STEP_S, 0])

    def window_ends(self, step: int) -> np.ndarray:
        """`window_ends` of all stretches, shape (decisions,)."""
        return np.concatenate([window_ends(len(part.time_s), step) for part in self.signal])

    def centres(self, time_s: np.ndarray) -> Truth:
        """The labels at the centres of windows.

        Parameters
        ----------
        time_s : ndarray, shape (windows,)
            When each window ends.
        """
        return self.labels.at(time_s - WINDOW_S / 2)


def split_like(values: np.ndarray, parts: Sequence[Stretch | Example]) -> list[np.ndarray]:
    """Undo a concatenation: one array for each of `parts`, of shape (its decisions, ...).

    Parameters
    ----------
    values : ndarray, shape (decisions of all parts, ...)
    """
    return np.split(values, np.cumsum([len(part.time_s) for part in parts])[:-1])


def stretches_of(examples: Sequence[Example], lag_s: float = 0.0) -> list[Stretch]:
    """With the targets that hold `lag_s` before each decision."""
    return [
        Stretch(example.person, part.time_s, part.samples, *example.labels.at(part.time_s - lag_s))
        for example in examples
        for part in example.signal
    ]


def load_examples(
    study: Study,
    channels: Sequence[str],
    ledger: Ledger,
    asked: bool = False,
    describe: "Callable[[Recording, str, Person, str], MeasuringExample] | None" = None,
) -> list[Example]:
    """Each recording gives the sensor that can stand for `channels`: if `asked` for, just that site on either side.

    With `describe`, which is like `measuring.examples.example_of`, one reading serves the measuring model too.
    With no channels, an example has just its labels and the times of its decisions.
    """
    site = site_of(channels) if asked else None

    def prepare(entry: Entry, recording: Recording) -> Example:
        worn, person = channels_for(recording, channels, site) if channels else (), ledger.person(entry)
        labels, values = Labels.of(recording), recording.stack(worn) if worn else np.zeros((len(recording), 1))
        check_rate(recording.time_s[measured_rows(values)], MIN_RATE_HZ)
        hops = tuple(CausalResampler(RATE_HZ, HOP).push(recording.time_s, values))
        if not any(len(part.time_s) * STEP_S >= MIN_STRETCH_S for part in hops):
            raise UnusableError(TOO_SHORT)
        measuring = describe(recording, sensor_of(worn[0]), person, entry.name) if describe else None
        return Example(person, entry.name, recording.time_s[0], labels, hops, measuring=measuring)

    def agree(one: Example, other: Example) -> bool:
        first, second = (bounds(example.labels.freezes) - example.start_s for example in (one, other))
        return first.shape == second.shape and np.allclose(first, second, atol=STEP_S)

    return ledger.each(study, prepare, agree, lambda example: replace(example, disputed=True))


def frozen_s_by_person(examples: Sequence[Example]) -> dict[Person, float]:
    """Each person's labelled time frozen, by which folds are balanced."""
    totals = dict.fromkeys((example.person for example in examples), 0.0)
    for example in examples:
        totals[example.person] += total_duration(example.labels.freezes)
    return totals
