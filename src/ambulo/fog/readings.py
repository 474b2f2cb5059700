"""Which sensor's reading stands for a recording and for an occasion, and what the other sensors say."""

from collections.abc import Sequence
from typing import NamedTuple

from ambulo.fog.sites import NEARLY_ALL, either_side, most_complete
from ambulo.run.runner import Result
from ambulo.workflow.consecutive_files import under
from ambulo.workflow.job import Row, measured

DISAGREEMENT_POINTS = 10.0
LEAST_NOTED_S = 1.0


class Choice(NamedTuple):
    """For one recording."""

    reading: Result
    others: Sequence[Result] = ()
    """The readings of its other sensors, with or without a value."""
    apart: str = ""
    """Why its value is not in the sums of its occasion."""

    @property
    def pooled(self) -> Result:
        """The reading as it counts for the occasion, and in comparisons."""
        return {"reason": self.apart} if self.apart else self.reading


def choose(results: Sequence[Result], order: Sequence[str], asked: str | None) -> list[Choice]:
    """For the recordings of one person, visit and condition. `order` has the sites, best first.

    One site serves them all, since another site means another model or another error. A recording in which that site
    has no value keeps the value of its own best sensor, and stays out of the sums.
    """
    readings = [{site: under(result, site) for site in result.get("sites", ())} for result in results]
    best = [_best_of_each_site(own, asked) for own in readings]
    seconds = {site: sum(own[site]["measured_s"] for own in best if site in own) for site in map(either_side, order)}
    shared = most_complete(seconds)
    choices = []
    for result, all_own, own in zip(results, readings, best):
        if not all_own:
            choices.append(Choice(result))
        elif not own:
            choices.append(Choice(next(iter(all_own.values())) | {"reason": result["reason"]}))
        else:
            site = shared if shared in own else most_complete({site: r["measured_s"] for site, r in own.items()})
            others = [reading for reading in all_own.values() if reading is not own[site]]
            apart = "" if site == shared else f"it was measured at the {site}, and the rest at the {shared}"
            choices.append(Choice(own[site] | {"measured_by": f"{site} ({own[site]['model']})"}, others, apart))
    return choices


def _best_of_each_site(readings: dict[str, Result], asked: str | None) -> dict[str, Result]:
    """Of a left and a right sensor, one."""
    sides: dict[str, dict[str, float]] = {}
    for reading in measured(list(readings.values())):
        sides.setdefault(either_side(reading["site"]), {})[reading["site"]] = reading["measured_s"]
    return {site: readings[most_complete(seconds, asked)] for site, seconds in sides.items()}


class Second(NamedTuple):
    """What another sensor says about the same recordings."""

    site: str
    percent: float
    measured_s: float
    points_apart: float

    @property
    def columns(self) -> Row:
        return {"fog_other_site": self.site, "fog_other_percent_time_frozen": self.percent}


NO_SECOND: Row = {"fog_other_site": None, "fog_other_percent_time_frozen": None}


def _seconds(readings: Sequence[Result], key: str = "measured_s") -> float:
    return sum(reading[key] for reading in readings)


def _percent(readings: Sequence[Result]) -> float:
    return 100 * _seconds(readings, "frozen_s") / _seconds(readings)


def second_opinion(choices: Sequence[Choice]) -> Second | None:
    """Of the other sensors that measured at least half as long, the one that differs most."""
    used, by_site = [choice.reading for choice in choices], dict[str, list[Result]]()
    for choice in choices:
        for reading in measured(choice.others):
            by_site.setdefault(reading["site"], []).append(reading)
    seconds = [
        Second(site, _percent(own), _seconds(own), abs(_percent(own) - _percent(used)))
        for site, own in sorted(by_site.items())
        if _seconds(own) >= _seconds(used) / 2
    ]
    return max(seconds, key=lambda second: second.points_apart, default=None)


def remarks(choices: Sequence[Choice]) -> list[str]:
    """On readings that have a value: the time that they lack and why, and sensors that failed or disagree."""
    used, notes = [choice.reading for choice in choices], []
    faults = "; ".join(dict.fromkeys(fault for reading in used for fault in reading["faults"]))
    lacking = [reading for reading in used if reading["faults"] or reading["unmeasured_s"] >= LEAST_NOTED_S]
    if lacking:
        why = faults or "the signal has gaps or is silent"
        notes.append(f"{_seconds(lacking, 'unmeasured_s'):.0f} s not measured: {why}")
    for choice in choices:
        for other in choice.others:
            if "reason" in other:
                notes.append(f"no value at {other['site']}: {other['reason']}")
            elif other["measured_s"] < NEARLY_ALL * choice.reading["measured_s"]:
                notes.append(f"{other['site']} measured only part of the time")
    if (second := second_opinion(choices)) and second.points_apart >= DISAGREEMENT_POINTS:
        part = f" of its {second.measured_s:.0f} s" if second.measured_s < NEARLY_ALL * _seconds(used) else ""
        notes.append(
            f"the sensors disagree: {_percent(used):.1f}% frozen, but {second.percent:.1f}%{part} at {second.site}"
        )
    return list(dict.fromkeys(notes))
