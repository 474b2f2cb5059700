"""What needs no pairs and no arms: the descriptive table, and correlation with a clinical scale."""

from itertools import product

import numpy as np
import polars as pl

from ambulo import stats
from ambulo.core.errors import InputError
from ambulo.core.tables import Schema
from ambulo.trials.cohort import Cohort
from ambulo.trials.tables import DESCRIPTIVES, VALIDITY, VALIDITY_PAIRS
from ambulo.workflow.visit_order import visits_in_order


def descriptives(cohort: Cohort) -> pl.DataFrame:
    """Each endpoint at each visit, in each condition and arm."""
    arm = cohort.people[cohort.design.arm].gather(cohort.whose) if cohort.design.arm else pl.lit(None, pl.String)
    keys = cohort.values.select("visit", "condition", arm=arm)
    visits, value = [*visits_in_order(keys["visit"]), ""], pl.col("value")
    summaries = {"n": value.count(), "mean": value.mean(), "sd": value.std(), "median": value.median()}
    summaries |= {"q1": value.quantile(0.25, "linear"), "q3": value.quantile(0.75, "linear")}
    return pl.concat(
        DESCRIPTIVES.conform(
            keys.with_columns(value=cohort.values[own.name])
            .group_by(keys.columns)
            .agg(**summaries, n_zero=(value == 0).sum())
            .sort(pl.col("visit").cast(pl.Enum(visits)), "condition", pl.col("arm").cast(pl.Enum(cohort.arms)))
            .with_columns(endpoint=pl.lit(own.name), unit=pl.lit(own.unit or None))
        )
        for own in cohort.endpoints
    )


def validity(cohort: Cohort) -> dict[Schema, pl.DataFrame]:
    """Each endpoint against each scale, in each condition. A person counts once, with the mean of their visits."""
    scales, rows, pairs = {name: _scale(cohort, name) for name in cohort.design.against}, [], []
    for endpoint, name, condition in product(cohort.endpoints, scales, cohort.conditions):
        chosen = cohort.rows_at(None, condition)
        both = np.array([cohort.values[endpoint.name].to_numpy(), scales[name]])
        complete = chosen & np.isfinite(both).all(axis=0)
        values, scores = (_mean_by_person(cohort, own, complete) for own in both)
        found = stats.correlation(values, scores)
        rho, low, high, p = found.spearman
        cells = {"against": name, "rho": rho, "low": low, "high": high, "p": p, "pearson_r": found.pearson.value}
        rows.append(cohort.row(endpoint, found.n, condition, found.note) | cells)
        unscored = np.isfinite(_mean_by_person(cohort, both[0], chosen & np.isfinite(both[0])))
        reasons = np.select([np.isfinite(values), unscored], ["", f"no {name}"], "no value").tolist()
        cohort.leave_out(f"validity: {name}", endpoint, reasons, condition)
        about = {"endpoint": endpoint.name, "against": name, "condition": condition or None}
        own = VALIDITY_PAIRS.frame(**about, subject=cohort.people["subject"], value=values, score=scores)
        pairs.append(own.drop_nulls("value"))
    return {VALIDITY: VALIDITY.from_rows(rows), VALIDITY_PAIRS: pl.concat(pairs)}


def _scale(cohort: Cohort, name: str) -> np.ndarray:
    if not cohort.sheet.is_numeric(name):
        raise InputError(f"{cohort.sheet.path}: --against {name} needs a column of numbers, which that is not.")
    return cohort.sheet.numbers(name)


def _mean_by_person(cohort: Cohort, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    whose, people = cohort.whose[rows], cohort.people.height
    counts = np.bincount(whose, minlength=people)
    # Rounded, so that the mean of one score given three times ties with that score given twice.
    return (np.bincount(whose, values[rows], people) / np.where(counts, counts, np.nan)).round(10)
