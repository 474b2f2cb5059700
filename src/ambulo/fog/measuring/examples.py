"""Labelled recordings, as the measuring model learns from them."""

from dataclasses import dataclass, replace
from zlib import crc32

import numpy as np

from ambulo.core.intervals import bounds, covered, durations, runs
from ambulo.core.person import Person
from ambulo.core.recording import Recording
from ambulo.core.study import Entry, Study
from ambulo.fog.labels import Labels
from ambulo.fog.measuring.added_tremor import with_tremor
from ambulo.fog.measuring.features import TICK_S, Features, features_of
from ambulo.fog.sites import channels_for, site_of
from ambulo.workflow.loading import Ledger

REST_M_S2, LEAST_REST_S, ONE_TREMOR_S = 0.25, 5.0, 20.0
"""Rest has less slow movement than this, for at least so long. A longer one gets a new tremor so often."""


@dataclass(frozen=True, eq=False)
class Example:
    """One labelled recording.

    Attributes
    ----------
    person : Person
        With their cohort.
    name : str
    features : Features
    frozen : ndarray, shape (ticks,)
        1 or 0, and NaN where nobody judged.
    labels : Labels or None
        The same, to the sample.
    disputed : bool
        Whether a copy of its signal has other labels. It is then scored, but never trained on.
    made : tuple of Example
        The same recording with tremor added to its rest. It is trained on with this one, and never scored.
    """

    person: Person
    name: str
    features: Features
    frozen: np.ndarray
    labels: Labels | None = None
    disputed: bool = False
    made: tuple["Example", ...] = ()

    @property
    def judged(self) -> np.ndarray:
        """Whether each tick has a label, shape (ticks,)."""
        return np.isfinite(self.frozen)


def rests_s(example: Example) -> np.ndarray:
    """When the person kept still and was judged not to be frozen, shape (spans, 2)."""
    time_s, still = example.features.time_s, example.features.column("acc_slow") < np.log(REST_M_S2)
    spans_s = time_s[runs(still & (example.frozen == 0)) - [0, 1]] + np.array([-TICK_S, TICK_S]) / 2
    long_s = spans_s[durations(spans_s) >= LEAST_REST_S]
    edges_s = [np.linspace(start_s, end_s, int((end_s - start_s) // ONE_TREMOR_S) + 2) for start_s, end_s in long_s]
    return np.concatenate([np.empty((0, 2)), *(np.column_stack([own[:-1], own[1:]]) for own in edges_s)])


def example_of(recording: Recording, site: str, person: Person, name: str, tremor: bool = True) -> Example:
    """With a copy that has `tremor`, if there is rest to add it to. Raises UnusableError without labels or signal."""
    labels, features = Labels.of(recording), features_of(recording, site)
    example = Example(person, name, features, labels.at(features.time_s).frozen, labels)
    if not tremor or not len(spans_s := rests_s(example)):
        return example
    # Seeded by the signal, so that a file's name changes nothing.
    shaken = features_of(with_tremor(recording, spans_s, np.random.default_rng(crc32(features.up.tobytes()))), site)
    return replace(example, made=(Example(person, name, shaken, np.where(covered(shaken.time_s, spans_s), 0, np.nan)),))


def load_examples(
    study: Study, site: str, ledger: Ledger | None = None, asked: bool = False, tremor: bool = True
) -> list[Example]:
    """Each labelled recording, by the sensor that can stand for `site`: if `asked` for, just that on either side.

    The `ledger` gives the cohort, and takes note of what is left out. Raises InputError if no recording can be used.
    """
    ledger = ledger or Ledger()

    def prepare(entry: Entry, recording: Recording) -> Example:
        worn = site_of(channels_for(recording, [f"{site}_acc"], site if asked else None))
        return example_of(recording, worn, ledger.person(entry), entry.name, tremor)

    def agree(one: Example, other: Example) -> bool:
        first, second = (bounds(own.labels.freezes) - own.features.time_s[0] for own in (one, other) if own.labels)
        return first.shape == second.shape and np.allclose(first, second, atol=TICK_S / 2)

    return ledger.each(study, prepare, agree, lambda example: replace(example, disputed=True))
