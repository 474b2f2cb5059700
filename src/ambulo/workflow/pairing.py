"""Which of a person's recordings are compared with which, so that nothing else can pass for an effect."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from ambulo.core.errors import InputError
from ambulo.core.study import Entry, Study
from ambulo.workflow.job import Measured, NoValue
from ambulo.workflow.visit_order import visit_order

FACTORS = ("condition", "visit", "task")


class Candidate(NamedTuple):
    """A recording, as far as pairing needs to know it."""

    number: int
    """Its place among the study's entries."""
    identity: Mapping[str, str]
    """Its visit, condition and task, and its period where the study gives one."""
    measured_by: str
    reason: str
    """Why it cannot be compared, if it cannot."""

    @classmethod
    def of(cls, number: int, entry: Entry, result: Measured | NoValue) -> "Candidate":
        """From what a job found in it."""
        identity = entry.identity | {"period": entry.extra.get("period", "")}
        if isinstance(result, NoValue):
            return cls(number, identity, "", result.reason)
        return cls(number, identity, result.measured_by, result.apart)


class Pair(NamedTuple):
    """Recordings at two levels of a factor that are otherwise alike."""

    first: list[Candidate]
    second: list[Candidate]


class Pairing(NamedTuple):
    """One person at two levels."""

    pairs: list[Pair]
    refusal: str = ""
    """Why some or all of their recordings are not compared."""


def side_name(side: Sequence[Candidate]) -> str:
    """What tells one side of a pair from any other of that person: each visit/condition/task in it."""
    parts = {"/".join(own.identity[name] for name in ("visit", "condition", "task")) for own in side}
    return "; ".join(sorted(parts))


def occasion_of(own: Candidate) -> tuple[str, str]:
    """Its visit and condition."""
    return own.identity["visit"], own.identity["condition"]


def unlike_occasions(recordings: Sequence[Candidate], factors: Sequence[str]) -> Iterator[list[Candidate]]:
    """Both sides of each of one person's pairs in which a side is not just what a row of the summary pools.

    The whole of their occasions come too: they show later whether a value in the summary was changed by hand.
    """
    usable = [own for own in recordings if not own.reason]
    occasions: dict[tuple[str, str], list[Candidate]] = {}
    for own in usable:
        occasions.setdefault(occasion_of(own), []).append(own)
    same_tasks = len({frozenset(own.identity["task"] for own in group) for group in occasions.values()}) < 2
    for factor in factors:
        if factor == "visit" and same_tasks:
            continue  # Nothing to find, among very many pairs where each day is a visit.
        for levels in combinations(sorted({own.identity[factor] for own in usable} - {""}), 2):
            for pair in pair_up(usable, factor, levels).pairs:
                if any(side != occasions[occasion_of(side[0])] for side in pair):
                    yield from pair
                    yield from (occasions[occasion_of(own)] for side in pair for own in side)


def second_came_first(pairs: Sequence[Pair], factor: str) -> float:
    """1 if a person had the second level before the first, 0 if after, and NaN if that is not known or both hold.

    The order is that of `period`. Conditions without one are in the order of their visits.
    """
    sides = [[own.identity for pair in pairs for own in pair[place]] for place in (0, 1)]
    for column in {"condition": ("period", "visit"), "task": ("period",)}.get(factor, ()):
        if all(own[column] for side in sides for own in side):
            first, second = ([visit_order(own[column]) for own in side] for side in sides)
            if max(second) < min(first) or max(first) < min(second):
                return float(second[0] < first[0])
    return float("nan")


def check_factor(study: Study, factor: str) -> None:
    """Raise InputError unless the study has two levels of this factor."""
    if factor not in FACTORS:
        raise InputError(f"--compare takes {', '.join(FACTORS)}, not {factor}.")
    if len({entry.identity[factor] for entry in study.entries} - {""}) < 2:
        raise InputError(f"{study.path}: --compare {factor} needs two values in the {factor} column of recordings.csv.")


def pair_up(
    recordings: Sequence[Candidate], factor: str, levels: tuple[str, str], like_conditions: bool = True
) -> Pairing:
    """Pair one person's recordings. Pairs that differ in their site or model are refused."""
    usable = []
    for level in levels:
        if not (at_level := [own for own in recordings if own.identity[factor] == level]):
            return Pairing([], f"no recording at {factor} {level}")
        usable.append([own for own in at_level if not own.reason])
        if not usable[-1]:
            return Pairing([], f"no value at {factor} {level}: {min(own.reason for own in at_level)}")
    within_occasion = [name for name in ("visit", "condition")[: 1 + like_conditions] if name != factor]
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
