"""The ways to hold data out: people, whole cohorts, blocks of one patient's time, or one patient's shuffled windows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ambulo.core.errors import InputError
from ambulo.core.intervals import covered, runs
from ambulo.core.person import Person
from ambulo.fog.data import MIN_STRETCH_S, STEP_S, Example, Stretch, frozen_s_by_person, split_like, stretches_of
from ambulo.fog.labels import FREEZE, NORMAL, UNJUDGED
from ambulo.fog.measuring.examples import Example as MeasuringExample
from ambulo.workflow.loading import Ledger
from ambulo.workflow.splits import TEST, TRAIN, UNUSED, Further, Split, cohort_folds, folds_by_id, person_folds, rows_of

PROTOCOLS = ("subject", "cohort", "personal", "paper")
GAP_DECISIONS = round(10 / STEP_S)
"""Between a tested block and the training data: more than a window and the pre-freeze span together."""


def training_stretches(examples: Sequence[Example], split: Split[int], lag_s: float) -> list[Stretch]:
    """All that a fit may see, with the targets that hold `lag_s` before each decision."""
    kept = []
    for number in split.train:
        whole = stretches_of([examples[number]], lag_s)
        if number not in split.roles:
            kept += whole
            continue
        for stretch, seen in zip(whole, split_like(split.roles[number] == TRAIN, whole)):
            if split.shuffled:
                kept.append(replace(stretch.hiding(~seen), shuffled=True))
            else:
                kept += [stretch.cut(a, b) for a, b in runs(seen) if (b - a) * STEP_S >= MIN_STRETCH_S]
    return kept


def measuring_examples(examples: Sequence[Example], split: Split[int]) -> list[MeasuringExample]:
    """All that a fit of the measuring model may see. Of a recording that is divided in time, labels are hidden."""
    kept = []
    for number in split.train:
        if own := examples[number].measuring:
            roles = split.roles.get(number)
            kept.append(own if roles is None else _labelled_only_in(own, examples[number].spans_s(roles == TRAIN)))
    return kept


def _labelled_only_in(example: MeasuringExample, spans_s: np.ndarray) -> MeasuringExample:
    frozen = np.where(covered(example.features.time_s, spans_s), example.frozen, np.nan)
    made = tuple(_labelled_only_in(own, spans_s) for own in example.made)
    return replace(example, frozen=frozen, labels=None, made=made)


def _undisputed(examples: Sequence[Example], numbers: Sequence[int]) -> tuple[int, ...]:
    return tuple(number for number in numbers if not examples[number].disputed)


def window_step(overlap: float) -> int:
    """Decisions from one scored window to the next."""
    if overlap not in (0, 0.25, 0.5, 0.75):
        raise InputError("--overlap must be 0, 0.25, 0.5 or 0.75.")
    return round((1 - overlap) / STEP_S)


def by_person(
    examples: Sequence[Example], folds: Sequence[Split[Person]], further: Further | None = None
) -> list[Split[int]]:
    """The folds, by the places of their examples."""
    splits = rows_of([example.person for example in examples], folds, further)
    return [split._replace(train=_undisputed(examples, split.train)) for split in splits]


def between_people(examples: Sequence[Example], folds: int, seed: int, further: Further) -> list[Split[int]]:
    """Folds of the tested cohorts' people, which are alike in time frozen."""
    strata = frozen_s_by_person([example for example in examples if example.person.cohort < further.first])
    deal = folds_by_id if further.first > 1 and not further.different_people else person_folds
    return _freezers_first(examples, by_person(examples, deal(strata, folds, seed), further))


def between_cohorts(examples: Sequence[Example], further: Further, ledger: Ledger) -> list[Split[int]]:
    """One fold for each tested cohort, which no fit of that fold sees."""
    people = {example.person for example in examples if example.person.cohort < further.first}
    folds = cohort_folds(people, further.different_people)
    for fold in folds:
        if not fold.train:
            raise InputError(
                f"Everyone in the other cohorts shares an id with someone in cohort {fold.fold + 1}, so nobody is left "
                "to train on. If the ids merely coincide, give --different-people."
            )
        for person in sorted(people - {*fold.train, *fold.test}):
            ledger.note(str(person), "not trained on in the fold that tests the same id in another cohort", True)
    return _freezers_first(examples, by_person(examples, folds, further))


def _freezers_first(examples: Sequence[Example], splits: Sequence[Split[int]]) -> list[Split[int]]:
    """The first cohort of a fit sets the cue's thresholds, which one without freezes cannot."""
    freezing = {example.person.cohort for example in examples if example.labels.freezes.height}
    return [
        split._replace(train=tuple(sorted(split.train, key=lambda n: examples[n].person.cohort not in freezing)))
        for split in splits
    ]


def _block_roles(classes: np.ndarray, folds: int, reserve_last: bool) -> list[np.ndarray]:
    """For each fold, the role of each decision: contiguous blocks with equal labelled time, and a gap on each side."""
    judged, reach = classes != UNJUDGED, np.ones(2 * GAP_DECISIONS + 1)
    block = (np.cumsum(judged) - 1).clip(0) * folds // max(judged.sum(), 1)
    near = [np.convolve(block == k, reach)[GAP_DECISIONS:-GAP_DECISIONS] > 0 for k in range(folds)]
    roles = [np.select([block == k, near[k]], [TEST, UNUSED], TRAIN) for k in range(folds)]
    return [*(np.where(near[-1], UNUSED, role) for role in roles[:-1]), roles[-1]] if reserve_last else roles


def _window_roles(classes: np.ndarray, folds: int, seed: int) -> list[np.ndarray]:
    """For each fold, the role of each decision: shuffled, and dealt out class by class."""
    order = np.random.default_rng(seed).permutation(len(classes))
    order = order[np.argsort(classes[order], kind="stable")]
    dealt = np.argsort(order) % folds
    return [np.select([classes == UNJUDGED, dealt == k], [UNUSED, TEST], TRAIN) for k in range(folds)]


def within_patients(
    examples: Sequence[Example],
    protocol: str,
    folds: int,
    seed: int,
    step: int,
    ledger: Ledger,
    reserve_last: bool = False,
    further: Further | None = None,
) -> list[Split[int]]:
    """Each patient's own folds. With `reserve_last`, the last block is in no other fold, not even for training."""
    if folds < 2:
        raise InputError("--folds must be at least 2.")
    people, splits = [example.person for example in examples], []
    for person in sorted({person for person in people if not person.cohort}):
        own = [number for number, owner in enumerate(people) if owner == person]
        trusted = np.concatenate([np.full(len(examples[n].time_s), not examples[n].disputed) for n in own])
        classes = np.concatenate([examples[n].centres(examples[n].time_s).classes() for n in own])
        blocks = _block_roles(classes, folds, reserve_last)
        # Both protocols leave out the same people, so that their scores can be set side by side.
        if not all({NORMAL, FREEZE} <= set(classes[trusted & (role == TRAIN)].tolist()) for role in blocks):
            reason = f"a split within this person needs freezes in at least two of {folds} blocks"
            ledger.note(str(person), reason, was_read=True)
            continue
        windows = np.where(np.concatenate([examples[n].window_ends(step) for n in own]), classes, UNJUDGED)
        roles = blocks if protocol == "personal" else _window_roles(windows, folds, seed)
        seen = _undisputed(examples, own + (further.rows(people, [person]) if further else []))
        for fold, role in enumerate(roles):
            parts = dict(zip(own, split_like(role.astype(np.int8), [examples[n] for n in own])))
            tested = tuple(n for n in own if (parts[n] == TEST).any())
            splits.append(Split(fold, seen, tested, parts, protocol == "paper"))
    if not splits:
        raise InputError(f"Nobody freezes in at least two of {folds} blocks of their time. Use --protocol subject.")
    return splits
