"""Describes the people of each group, as the screening paper's Table 2 does."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ambulo import stats
from ambulo.core.study import Study
from ambulo.io.output import JsonObject, jsonable

FACTS = {"age": "Age", "mass_kg": "Mass, kg", "years_since_diagnosis": "Years of PD", "hoehn_yahr": "Hoehn and Yahr"}
"""Columns of `participants.csv`, with their headings."""


class Spread(NamedTuple):
    """Of one of the FACTS, over the people who have it."""

    mean: float
    sd: float
    range: tuple[float, float]


class Demographics(NamedTuple):
    """One group's people. `sexes` and `centres` count them, and are empty where the study does not say."""

    group: str
    people: int
    sexes: dict[str, int]
    centres: dict[str, int]
    facts: dict[str, Spread]

    @classmethod
    def of(cls, study: Study, subjects: Sequence[str], group: str) -> "Demographics":
        """For those of the `subjects` who are in this group."""
        members = [subject for subject in subjects if study.fact(subject, "group") == group]
        sex, centres = (Counter(filter(None, (study.fact(s, name) for s in members))) for name in ("sex", "centre"))
        known = {name: stats.finite([study.number(subject, name) for subject in members]) for name in FACTS}
        facts = {name: Spread(x.mean(), stats.sd(x), (x.min(), x.max())) for name, x in known.items() if len(x)}
        sexes = {"men": sex["M"], "women": sex["F"]} if sex else {}
        return cls(group, len(members), sexes, dict(sorted(centres.items())), facts)

    def as_json(self) -> JsonObject:
        """As `metrics.json` has it."""
        facts = {name: spread._asdict() for name, spread in self.facts.items()}
        return jsonable({"group": self.group, "people": self.people, **self.sexes, "centres": self.centres, **facts})
