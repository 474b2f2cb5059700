"""Sets decisions beside labels, four times a second, which is what every score of a cue starts from."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ambulo.core.intervals import runs, stretches
from ambulo.core.person import Person
from ambulo.fog.data import STEP_S, Example, Probabilities, Stretch
from ambulo.fog.labels import PRE_FOG_S
from ambulo.signal.resample import SLACK_S

STALE_S = 1.0


class HeldOut(NamedTuple):
    """A recording's decisions, by fits that did not see them. Every field has a row for each decision.

    Attributes
    ----------
    time_s, p_fog, p_prefog, cue : ndarray
        As in `Decisions`.
    predicted_class : ndarray of int
        Of the window that ends at the decision.
    in_episode : ndarray of bool
        Whether `analyze` would report an episode there.
    fold : ndarray of int
    cue_by_limit : ndarray of bool
        With a column for each of `LIMITS_PER_H`: the cue with that `--false-cues-per-h`.
    """

    time_s: np.ndarray
    p_fog: np.ndarray
    p_prefog: np.ndarray
    cue: np.ndarray
    predicted_class: np.ndarray
    in_episode: np.ndarray
    fold: np.ndarray
    cue_by_limit: np.ndarray

    def only(self, rows: np.ndarray | slice) -> "HeldOut":
        """Some of the decisions.

        Parameters
        ----------
        rows : slice, or ndarray of flags or places, shape (decisions,) or (kept,)
        """
        return HeldOut(*(field[rows] for field in self))


Tested = Sequence[tuple[Example, HeldOut]]
"""Labelled recordings, each with its decisions."""


@dataclass(frozen=True)
class Ticks:
    """Labelled spans end to end, with one unjudged tick after each so that no run joins two.

    Attributes
    ----------
    judged, frozen, cue : ndarray of bool, shape (ticks,)
    to_onset_s, p_fog, p_prefog : ndarray, shape (ticks,)
    """

    judged: np.ndarray
    frozen: np.ndarray
    to_onset_s: np.ndarray
    p_fog: np.ndarray
    p_prefog: np.ndarray
    cue: np.ndarray

    @classmethod
    def of_span(
        cls, frozen: np.ndarray, to_onset_s: np.ndarray, p_fog: np.ndarray, p_prefog: np.ndarray, cue: np.ndarray
    ) -> "Ticks":
        """One unbroken, labelled span.

        Parameters
        ----------
        frozen, to_onset_s, p_fog, p_prefog, cue : ndarray, shape (ticks,)
        """
        judged, frozen, cue = (np.append(flags, 0) > 0 for flags in (np.ones(len(cue)), frozen, cue))
        p_fog, p_prefog = (np.append(chances, np.zeros(1)) for chances in (p_fog, p_prefog))
        return cls(judged, frozen, np.append(to_onset_s, np.full(1, np.inf)), p_fog, p_prefog, cue)

    @classmethod
    def joining(cls, parts: Iterable["Ticks"]) -> "Ticks":
        """One or more spans, or people, end to end."""
        columns = ((own.judged, own.frozen, own.to_onset_s, own.p_fog, own.p_prefog, own.cue) for own in parts)
        return cls(*map(np.concatenate, zip(*columns)))

    @cached_property
    def soon(self) -> np.ndarray:
        """Whether a freeze starts within 5 s, shape (ticks,)."""
        return self.to_onset_s <= PRE_FOG_S

    @cached_property
    def normal(self) -> np.ndarray:
        """Whether the tick is judged, and neither in a freeze nor in the 5 s before one, shape (ticks,)."""
        return self.judged & ~self.frozen & ~self.soon

    @cached_property
    def episodes(self) -> np.ndarray:
        """The bounds of each freeze in ticks, shape (episodes, 2)."""
        return runs(self.frozen)


def tick_times(example: Example) -> list[np.ndarray]:
    """The times of each labelled span's ticks, each of shape (ticks,)."""
    return [np.arange(start_s + STEP_S, end_s, STEP_S) for start_s, end_s in example.labels.judged.iter_rows()]


def _labelled_spans(example: Example, made: HeldOut) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The times of each span's ticks, and the decision that counts at each: numbered from 1, or 0 for none."""
    made_s = np.r_[-np.inf, made.time_s]
    for time_s in tick_times(example):
        latest = np.searchsorted(made_s, time_s + SLACK_S, side="right") - 1
        latest[time_s + SLACK_S - made_s[latest] > STALE_S] = 0
        yield time_s, latest


def ticks_on_labels(tested: Tested) -> dict[Person, Ticks]:
    """Each person's ticks, over all their labelled time.

    At each tick the latest decision counts. Where the last second has none, it counts as 0: silence is no excuse.
    """
    spans: dict[Person, list[Ticks]] = {}
    for example, made in tested:
        outputs = [np.r_[0, output] for output in (made.p_fog, made.p_prefog, made.cue)]
        for time_s, latest in _labelled_spans(example, made):
            span = Ticks.of_span(*example.labels.at(time_s), *(output[latest] for output in outputs))
            spans.setdefault(example.person, []).append(span)
    return {person: Ticks.joining(spans[person]) for person in sorted(spans)}


def other_cues_on_labels(tested: Tested) -> dict[Person, np.ndarray]:
    """Each person's `cue_by_limit` at the ticks of `ticks_on_labels`, shape (ticks, limits)."""
    spans: dict[Person, list[np.ndarray]] = {}
    for example, made in tested:
        cues = np.pad(made.cue_by_limit, ((1, 0), (0, 0)))
        for _, latest in _labelled_spans(example, made):
            spans.setdefault(example.person, []).append(cues[np.r_[latest, 0]])
    return {person: np.concatenate(own) for person, own in spans.items()}


def ticks_on_stretches(training: Iterable[tuple[Stretch, Probabilities]]) -> dict[Person, Ticks]:
    """Each person's ticks, at just the decisions whose targets a fit may see. None of them cues."""
    spans: dict[Person, list[Ticks]] = {}
    for stretch, chances in training:
        seen = np.flatnonzero(stretch.judged)
        columns = stretch.frozen, stretch.to_onset_s, chances.p_fog, chances.p_prefog, np.zeros(len(stretch.time_s))
        for start, end in stretches(stretch.time_s[seen], 2 * STALE_S):
            span = Ticks.of_span(*(column[seen[start:end]] for column in columns))
            spans.setdefault(stretch.person, []).append(span)
    return {person: Ticks.joining(own) for person, own in spans.items()}
