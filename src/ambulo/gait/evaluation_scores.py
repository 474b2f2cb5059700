"""Scores what was found in one recording against its references, and pools the scores over people."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import NamedTuple, TypedDict

import numpy as np
import polars as pl

from ambulo import stats
from ambulo.core.intervals import bounds, covered, merged
from ambulo.core.study import Entry
from ambulo.core.tables import Column

TICK_S = 0.25
CONTACT_TOLERANCE_S = 0.25
"""As in Mobilise-D's validation."""
AFTER_SWING_S = 0.1
LEAST_TURN_DEG = 90
FIGURES = (
    Column("walking_f1", float, "", "Bouts against the reference, each quarter second, but for stairs.", "Walking F1"),
    Column("contact_f1", float, "", "Contacts within 0.25 s of the reference's, in its walking.", "Contact F1"),
    Column("contact_mae_ms", float, "ms", "The mean distance of the paired contacts.", "Contact error, ms", ".0f"),
    Column("side_right", float, "", "Paired contacts with the true side; none counts as wrong.", "Side right"),
    Column("swing_f1", float, "", "Each reference swing should hold one contact of that foot.", "Swing F1"),
    Column("turn_f1", float, "", "Turns of 90° or more that overlap one of the reference's.", "Turn F1"),
    Column("turn_mae_deg", float, "deg", "The mean error of the paired turns' angles.", "Turn error, °", ".1f"),
    Column("speed_mae_m_s", float, "m/s", "The strides' mean error over each reference stretch.", "Speed error, m/s"),
    Column("speed_covered", float, "", "The share of those stretches that got a speed.", "Speed covered"),
    Column("tremor_sensitivity", float, "", "Of recordings graded over 0, those with tremor.", "Tremor sensitivity"),
    Column("tremor_specificity", float, "", "Of recordings graded 0, those with none.", "Tremor specificity"),
    Column("tremor_auroc", float, "", "How well the largest amplitude tells the two apart.", "Tremor AUROC"),
)
SCORED_TABLES = ("bouts", "contacts", "strides", "turns", "tremor")
Tables = Mapping[str, pl.DataFrame]


class Ratio(NamedTuple):
    """A figure's two sums. Those of several recordings add up."""

    part: float
    whole: float


class Pair(NamedTuple):
    """One thing as the reference and as ambulo measured it."""

    measure: str
    reference: float
    found: float


class Estimate(TypedDict):
    """A figure over all people, with its 95% interval, and how many people it rests on."""

    value: float
    low: float
    high: float
    people: int


class Judged(NamedTuple):
    """One method's figures over all people, its tables `scores` and `pairs`, and how many recordings they rest on."""

    figures: dict[str, Estimate]
    scores: pl.DataFrame
    pairs: pl.DataFrame
    recordings: int


@dataclass
class Score:
    """Of one recording."""

    ratios: dict[str, Ratio] = field(default_factory=dict)
    pairs: list[Pair] = field(default_factory=list)

    def add_errors(self, figure: str, measure: str, pairs: Sequence[tuple[float, float]], scale: float = 1) -> None:
        """Keep these pairs of a reference and a found value, with their mean absolute error as `figure`."""
        self.ratios[figure] = Ratio(scale * sum(abs(found - true) for true, found in pairs), len(pairs))
        self.pairs += [Pair(measure, float(true), float(found)) for true, found in pairs]


def score_entries(
    entries: Sequence[Entry], found: Tables, references: Sequence[Tables], kinds: Set[str] | None = None
) -> list[tuple[Entry, Score]]:
    """Each of the entries that has a reference of these `kinds`, from the tables that `analyze` writes."""
    parts = {name: found[name].partition_by("recording", as_dict=True) for name in SCORED_TABLES}
    nothing = {name: found[name].clear() for name in parts}
    return [
        (entry, score_recording({name: parts[name].get((entry.name,), nothing[name]) for name in parts}, own, kinds))
        for entry, own in zip(entries, references)
        if (own if kinds is None else kinds & own.keys())
    ]


def score_recording(found: Tables, references: Tables, kinds: Set[str] | None = None) -> Score:
    """From one recording's `SCORED_TABLES`, against each reference given, or just those of some `kinds`."""
    score, scored = Score(), references.keys() if kinds is None else kinds & references.keys()
    if "activities" in scored:
        _walking(score, found["bouts"], references["activities"])
    if "contacts" in scored:
        _contacts(score, found["contacts"], references["contacts"], references.get("activities"))
    if "swings" in scored:
        _swings(score, found["contacts"], references["swings"])
    if "turns" in scored:
        _turns(score, found["turns"], references["turns"])
    if "speeds" in scored:
        _speeds(score, found["strides"], references["speeds"])
    if "tremor" in scored:
        grade, size_m_s2 = references["tremor"]["grade"][0], max(found["tremor"]["rms_m_s2"].drop_nulls(), default=0)
        figure = "tremor_sensitivity" if grade > 0 else "tremor_specificity"
        score.ratios[figure] = Ratio((size_m_s2 > 0) == (grade > 0), 1)
        score.pairs.append(Pair("tremor", grade, size_m_s2))
    return score


def _walking(score: Score, bouts: pl.DataFrame, activities: pl.DataFrame) -> None:
    spans, names = bounds(activities), activities["activity"].to_numpy()
    ticks_s = (np.arange(spans.min() // TICK_S, spans.max() / TICK_S) + 0.5) * TICK_S
    ticks_s = ticks_s[covered(ticks_s, merged(spans[names != "stairs"]))]
    true, found = covered(ticks_s, merged(spans[names == "walking"])), covered(ticks_s, merged(bounds(bouts)))
    score.ratios["walking_f1"] = Ratio(2 * (true & found).sum(), true.sum() + found.sum())
    score.pairs.append(Pair("walking_s", TICK_S * true.sum(), TICK_S * found.sum()))


def _contacts(score: Score, found: pl.DataFrame, true: pl.DataFrame, activities: pl.DataFrame | None) -> None:
    """A reference marks contacts only where it has walking, or else from its first contact to its last."""
    true_s = true["time_s"].to_numpy()
    walking = true_s[None, [0, -1]] if activities is None else bounds(activities.filter(activity="walking"))
    judged = merged(walking + CONTACT_TOLERANCE_S * np.array([-1, 1]))
    found = found.filter(covered(found["time_s"].to_numpy(), judged))
    found_s = found["time_s"].to_numpy()
    pairs = _nearest_pairs(true_s, found_s)
    score.ratios["contact_f1"] = Ratio(2 * len(pairs), len(true_s) + len(found_s))
    score.add_errors("contact_mae_ms", "contact_s", [(true_s[i], found_s[j]) for i, j in pairs], 1000)
    true_sides, found_sides = true["side"].to_list(), found["side"].to_list()
    right = [true_sides[i] == found_sides[j] for i, j in pairs if true_sides[i]]
    score.ratios["side_right"] = Ratio(sum(right), len(right))


def _nearest_pairs(true_s: np.ndarray, found_s: np.ndarray) -> list[tuple[int, int]]:
    """The closest pair first, and each time at most once."""
    near = np.searchsorted(found_s, true_s[:, None] + 2 * CONTACT_TOLERANCE_S * np.array([-1, 1]))
    candidates = sorted((abs(true_s[i] - found_s[j]), i, j) for i, reach in enumerate(near) for j in range(*reach))
    found_for, taken = dict[int, int](), set[int]()
    for apart_s, i, j in candidates:
        if apart_s <= CONTACT_TOLERANCE_S and i not in found_for and j not in taken:
            found_for[i] = j
            taken.add(j)
    return sorted(found_for.items())


def _swings(score: Score, contacts: pl.DataFrame, swings: pl.DataFrame) -> None:
    hits = count = 0
    for (side,), own in swings.group_by("side"):
        time_s, (start_s, end_s) = contacts.filter(side=side)["time_s"].to_numpy(), bounds(own).T
        hits += int((np.searchsorted(time_s, end_s + AFTER_SWING_S, "right") > np.searchsorted(time_s, start_s)).sum())
        count += own.height + len(time_s)
    score.ratios["swing_f1"] = Ratio(2 * hits, count)


def _shared_s(spans: np.ndarray, start_s: float, end_s: float) -> np.ndarray:
    return (np.minimum(spans[:, 1], end_s) - np.maximum(spans[:, 0], start_s)).clip(0)


def _turns(score: Score, found: pl.DataFrame, true: pl.DataFrame) -> None:
    found, true = (own.filter(pl.col("angle_deg").abs() >= LEAST_TURN_DEG) for own in (found, true))
    spans, free, pairs = bounds(found), np.ones(found.height, bool), []
    for start_s, end_s, angle_deg in true.rows():
        if (shared_s := _shared_s(spans, start_s, end_s) * free).any():
            free[best := int(shared_s.argmax())] = False
            pairs.append((abs(angle_deg), abs(found["angle_deg"][best])))
    score.ratios["turn_f1"] = Ratio(2 * len(pairs), true.height + found.height)
    score.add_errors("turn_mae_deg", "turn_deg", pairs)


def _speeds(score: Score, strides: pl.DataFrame, true: pl.DataFrame) -> None:
    strides = strides.filter(pl.col("speed_m_s").is_finite())
    spans, found_m_s, pairs = bounds(strides), strides["speed_m_s"].to_numpy(), []
    for start_s, end_s, speed_m_s in true.rows():
        if (shared_s := _shared_s(spans, start_s, end_s)).any():
            pairs.append((speed_m_s, float(np.average(found_m_s, weights=shared_s))))
    score.add_errors("speed_mae_m_s", "speed_m_s", pairs)
    score.ratios["speed_covered"] = Ratio(len(pairs), true.height)


def values(scores: Sequence[Score]) -> dict[str, float]:
    """The figures that are ratios, over these recordings. One with nothing to count is left out."""
    return {name: own.part / own.whole for name, own in _totals(scores).items() if own.whole}


def _totals(scores: Sequence[Score]) -> dict[str, Ratio]:
    totals: dict[str, Ratio] = {}
    for name, (part, whole) in (item for score in scores for item in score.ratios.items()):
        so_far = totals.get(name, Ratio(0.0, 0.0))
        totals[name] = Ratio(so_far.part + float(part), so_far.whole + float(whole))
    return totals


def pooled(people: Sequence[Sequence[Score]]) -> dict[str, Estimate]:
    """Each figure that has a reference, over the recordings of all these people. Its interval resamples people."""
    estimates, totals = {}, [_totals(scores) for scores in people]
    for figure in FIGURES:
        if sums := [own[figure.name] for own in totals if figure.name in own]:
            estimates[figure.name] = _ratio_estimate(*np.transpose(sums))
    if {"tremor_sensitivity", "tremor_specificity"} <= estimates.keys():
        graded = [[pair for own in scores for pair in own.pairs if pair.measure == "tremor"] for scores in people]
        estimates["tremor_auroc"] = _auroc_estimate([pairs for pairs in graded if pairs])
    return estimates


def _ratio_estimate(parts: np.ndarray, wholes: np.ndarray) -> Estimate:
    parts, wholes = parts[wholes > 0], wholes[wholes > 0]

    def of_draws(draws: np.ndarray, axis: int) -> np.ndarray:
        return parts[draws.astype(int)].sum(axis) / wholes[draws.astype(int)].sum(axis)

    low, high = stats.bootstrap_interval(np.arange(len(parts)), of_draws)
    return Estimate(value=parts.sum() / wholes.sum() if len(parts) else np.nan, low=low, high=high, people=len(parts))


def _auroc_estimate(people: Sequence[Sequence[Pair]]) -> Estimate:
    whose, grade, size = np.array([(n, p.reference, p.found) for n, pairs in enumerate(people) for p in pairs]).T

    def of_draws(draws: np.ndarray, axis: int) -> np.ndarray:
        weights = (np.bincount(draw, minlength=len(people))[whose.astype(int)] for draw in draws.astype(int))
        both = [own for own in weights if own[grade > 0].any() and own[grade <= 0].any()]
        return np.array([stats.auroc(grade > 0, size, own) for own in both])

    low, high = stats.bootstrap_interval(np.arange(len(people)), of_draws)
    return Estimate(value=stats.auroc(grade > 0, size), low=low, high=high, people=len(people))
