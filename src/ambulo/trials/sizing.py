"""How many people a new study needs, from the variance that this one shows."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl

from ambulo import stats
from ambulo.trials.cohort import Cohort
from ambulo.trials.record import Endpoint
from ambulo.trials.tables import SAMPLE_SIZE
from ambulo.workflow.visit_order import visits_in_order

FEW_PEOPLE = 20
"""An SD from fewer is off by a sixth or more one time in three, and the number of people by twice that."""


class Spread(NamedTuple):
    """A standard deviation over `n` people, which sizes a paired or a parallel `design`.

    `freedom` is its degrees of freedom: fewer than n - 1 where arms, periods or covariates were fitted too.
    """

    endpoint: Endpoint
    design: str
    sd_of: str
    sd: float
    n: int
    freedom: float
    condition: str | None


def sample_sizes(cohort: Cohort, spreads: Sequence[Spread]) -> pl.DataFrame:
    """A row for each of the `spreads` that the other analyses found or, with none, for the spread between people."""
    rows = []
    for own in sorted(spreads or _between_people(cohort), key=lambda own: cohort.endpoints.index(own.endpoint)):
        if difference := cohort.design.detect.get(own.endpoint.name):
            people, arms = (stats.people_for_paired, 1) if own.design == "paired" else (stats.people_per_arm, 2)
            sizes = {power: people(difference, own.sd, power / 100) for power in (80, 90)}
            low, high = (people(difference, sd, 0.8) for sd in stats.sd_interval(own.sd, own.freedom))
            doubt = "the SD rests on few people" if own.n < FEW_PEOPLE else ""
            rows.append(
                {"difference": difference, "sd": own.sd, "design": own.design, "sd_of": own.sd_of}
                | {f"n_{power}": size for power, size in sizes.items()}
                | {f"total_{power}": size and arms * size for power, size in sizes.items()}
                | {"n_80_low": low, "n_80_high": high}
                | {"total_80_low": low and arms * low, "total_80_high": high and arms * high}
                | cohort.row(own.endpoint, own.n, own.condition, doubt if sizes[80] else "the SD is 0 or not known")
            )
    return SAMPLE_SIZE.from_rows(rows)


def _between_people(cohort: Cohort) -> Iterator[Spread]:
    """At the baseline, or else at each person's first visit that has a value."""
    baseline = cohort.design.baseline
    visits = [baseline] if baseline else [*visits_in_order(cohort.values["visit"]), ""]
    words = f"people at visit {baseline}" if baseline else "people at their first visit"
    for endpoint, condition in product(cohort.endpoints, cohort.conditions):
        values = np.column_stack([cohort.at(endpoint, visit, condition) for visit in visits])
        first = values[np.arange(len(values)), np.isfinite(values).argmax(axis=1)]
        cohort.leave_out("sample_size", endpoint, np.where(np.isnan(first), "no value", "").tolist(), condition)
        n = len(stats.finite(first))
        yield Spread(endpoint, "parallel", words, stats.sd(first), n, n - 1, condition)
