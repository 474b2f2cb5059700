"""Which of a person's recordings are compared with which, so that nothing else can pass for an effect."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ambulo.core.errors import InputError
from ambulo.core.study import Entry, Study
from ambulo.workflow.job import Measured, NoValue

FACTORS = ("condition", "visit", "task")


class Candidate(NamedTuple):
    """A recording, as far as pairing needs to know it."""

    number: int
    """Its place among the study's entries."""
    identity: Mapping[str, str]
    measured_by: str
    reason: str
    """Why it cannot be compared, if it cannot."""

    @classmethod
    def of(cls, number: int, entry: Entry, result: Measured | NoValue) -> "Candidate":
        """From what a job found in it."""
        if isinstance(result, NoValue):
            return cls(number, entry.identity, "", result.reason)
        return cls(number, entry.identity, result.measured_by, result.apart)


class Pair(NamedTuple):
    """Recordings at two levels of a factor that are otherwise alike."""

    first: list[Candidate]
    second: list[Candidate]


class Pairing(NamedTuple):
    """One person at two levels."""

    pairs: list[Pair]
    refusal: str = ""
    """Why some or all of their recordings are not compared."""


def check_factor(study: Study, factor: str) -> None:
    """Raise InputError unless the study has two levels of this factor."""
    if factor not in FACTORS:
        raise InputError(f"--compare takes {', '.join(FACTORS)}, not {factor}.")
    if len({entry.identity[factor] for entry in study.entries} - {""}) < 2:
        raise InputError(f"{study.path}: --compare {factor} needs two values in the {factor} column of recordings.csv.")


def pair_up(recordings: Sequence[Candidate], factor: str, levels: tuple[str, str]) -> Pairing:
    """Pair one person's recordings. Pairs that differ in their site or model are refused."""
    usable = []
    for level in levels:
        if not (at_level := [own for own in recordings if own.identity[factor] == level]):
            return Pairing([], f"no recording at {factor} {level}")
        usable.append([own for own in at_level if not own.reason])
        if not usable[-1]:
            return Pairing([], f"no value at {factor} {level}: {min(own.reason for own in at_level)}")
    within_occasion = [name for name in ("visit", "condition") if name != factor]
    across_visits = [name for name in within_occasion if name != "visit"]
    matched = _matched(Pair(*usable), factor, within_occasion) or _matched(Pair(*usable), factor, across_visits)
    if not matched:
        return Pairing([], "no task was measured at both, under otherwise like conditions")
    kept, refusals = [], []
    for pair in matched:
        one, other = (sorted({own.measured_by for own in side}) for side in pair)
        if len({*one, *other}) == 1:
            kept.append(pair)
        else:
            refusals.append(
                f"the site differs: {' and '.join(one)} at {levels[0]}, {' and '.join(other)} at {levels[1]}"
            )
    return Pairing(kept, ("in part, " if kept and refusals else "") + " / ".join(dict.fromkeys(refusals)))


def _matched(sides: Pair, factor: str, alike: Sequence[str]) -> list[Pair]:
    """A pair for each value of the columns `alike`, on the tasks that both its sides have.

    A hard task done in just one condition would otherwise pass for an effect of that condition.
    """

    def key(own: Candidate) -> tuple[str, ...]:
        return tuple(own.identity[name] for name in alike)

    pairs = []
    for shared in sorted(set(map(key, sides.first)) & set(map(key, sides.second))):
        pair = Pair(*([own for own in side if key(own) == shared] for side in sides))
        if factor != "task":
            tasks = set.intersection(*({own.identity["task"] for own in side} for side in pair))
            pair = Pair(*([own for own in side if own.identity["task"] in tasks] for side in pair))
        if pair.first:
            pairs.append(pair)
    return pairs
