"""The methods paragraph. It tells only what this run did, and cites only what it used."""

import platform
from collections.abc import Iterator
from importlib.metadata import version
from typing import NamedTuple

import polars as pl

import ambulo
from ambulo.stats.arms import NOT_CONVERGED, ONLY_COMPLETE
from ambulo.trials.methods_references import REFERENCES
from ambulo.trials.page_words import counted, listed
from ambulo.trials.record import Results

MOST_NAMED = 6
"""Of more endpoints than this, the paragraph gives just the number."""
MEASURED_WITH = {
    "freezing": {
        "fog_model": "the model {}",
        "fog_site": "the sensor site {}",
        "min_episode_s": "a shortest episode of {} s",
        "merge_gap_s": "episodes merged across gaps of {} s",
    },
    "gait": {"gait_sites": "the sensor site {}"},
    "force": {"force_model": "the model {}"},
}
"""For each job, a column of the summary -> what its values say."""


class Methods(NamedTuple):
    """The paragraph, and its numbered references."""

    paragraph: str
    references: list[str]


class _Citations(list[str]):
    """The keys of `REFERENCES`, numbered in the order in which they are first cited."""

    def __call__(self, *keys: str) -> str:
        self.extend(key for key in keys if key not in self)
        return f"[{', '.join(str(self.index(key) + 1) for key in keys)}]"


def _endpoints(names: pl.Series | list[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return listed(distinct) if len(distinct) <= MOST_NAMED else counted(len(distinct), "endpoint")


def _measuring(results: Results) -> Iterator[str]:
    if results.simulated:
        yield "The data were simulated."
    people = counted(results.people.height, "person", "people")
    yield f"We analysed {_endpoints([own.name for own in results.endpoints])} in {people}."
    how, design, jobs = results.measured_with, results.design, {endpoint.job for endpoint in results.endpoints}
    for job, columns in MEASURED_WITH.items():
        said = [words.format(" or ".join(how[column])) for column, words in columns.items() if how.get(column)]
        if job in jobs and said:
            yield f"{job.capitalize()} was measured from wearable sensors by ambulo, with {listed(said)}."
    if "freezing" in jobs and how.get("fog_calibration"):
        yield "The freezing model was calibrated on rated recordings, in the assessments where that was possible."
    if "freezing" in jobs and (corrected := sum(how.get("raters", {}).values())):
        yield f"Raters' corrections to the episodes counted in {corrected} of {results.values.height} assessments."
    if any(jobs) and how and (design.retest or design.compare or design.baseline):
        yield "A person's values were paired on the same tasks and sensors, as far as these were known."


def _arms(results: Results, rows: pl.DataFrame, cite: _Citations) -> Iterator[str]:
    design, (reference, *others) = results.design, results.arms
    given = [f"the value at visit {design.baseline} (baseline)"] if design.baseline else []
    adjusted = f"adjusted for {listed([*given, *design.covariates])}" if given or design.covariates else "unadjusted"
    compared = f"The {'arms' if others[1:] else 'arm'} {listed(others)} {'were' if others[1:] else 'was'} compared"
    mixed = rows["method"].str.starts_with("mixed")
    if mixed.any():
        yield (
            f"{compared} with {reference} at each visit, and on the equally weighted mean of the visits, in a mixed "
            f"model for repeated measures, {adjusted}. Every term had its own coefficient at each visit. The "
            "covariance was unstructured and fitted by restricted maximum likelihood, with Kenward-Roger standard "
            f"errors and degrees of freedom {cite('kenward')}. Missed visits were taken as missing at random."
        )
    if not mixed.all():
        model = f"analysis of covariance {cite('vickers')}" if adjusted != "unadjusted" else "the difference of means"
        where = " where there was only one visit to compare" if mixed.any() else ""
        yield f"{compared} with {reference} by {model}, {adjusted}{where}."
    if names := rows.filter(pl.col("note").str.contains(NOT_CONVERGED, literal=True))["endpoint"].to_list():
        yield (
            f"For {_endpoints(names)} the mixed model did not converge, and each contrast is from a linear model of "
            "those who came to the visits concerned."
        )
    if names := rows.filter(pl.col("note").str.contains(ONLY_COMPLETE, literal=True))["endpoint"].to_list():
        yield f"For {_endpoints(names)} a visit could not be modelled, so the mean is of those who came to all."


def _effects(results: Results, cite: _Citations) -> Iterator[str]:
    if "effects" not in results.tables:
        return
    effects = results.tables["effects"].fill_nan(None).drop_nulls("estimate")
    if (parallel := effects.filter(design="parallel")).height:
        yield from _arms(results, parallel, cite)
    if (paired := effects.filter(design="paired")).height:
        contrasts = "; ".join(paired["contrast"].unique(maintain_order=True))
        yield f"Paired effects ({contrasts}) are the mean of each person's difference."
    if (crossover := effects.filter(design="crossover")).height:
        contrasts = "; ".join(crossover["contrast"].unique(maintain_order=True))
        yield (
            f"Crossover effects ({contrasts}) are the average of the two sequences' mean differences, which allows "
            f"for a period effect and assumes no carry-over {cite('hills')}."
        )
    if effects["skewed"].any():
        yield (
            "The 95% intervals and two-sided p values are from Student's t, except where an endpoint was never "
            f"negative and its SD exceeded half its mean {cite('altman')} "
            f"({_endpoints(effects.filter('skewed')['endpoint'])}). There, the degrees of freedom were matched to the "
            f"permutation distribution {cite('box_andersen', 'box_watson')}, and the interval was rescaled to a "
            "sandwich standard error and lengthened away from zero by a rule of ambulo's that was set by simulation."
        )
    elif effects["p"].count():
        yield "The 95% intervals and two-sided p values are from Student's t."


def _other_analyses(results: Results, cite: _Citations) -> Iterator[str]:
    if "reliability" in results.tables:
        yield (
            f"Test-retest reliability between visits {listed(results.design.retest)} is given as the two-way, "
            f"absolute-agreement, single-measure intraclass correlation, ICC(2,1), with its 95% interval "
            f"{cite('shrout', 'mcgraw')}, the standard error of measurement (SEM) for agreement {cite('de_vet')}, the "
            f"minimal detectable change (1.96 × √2 × SEM), and the bias with 95% limits of agreement {cite('bland')}."
        )
    if "validity" in results.tables:
        yield (
            f"Association with {listed(results.design.against)} is Spearman's correlation between people, each with "
            f"the mean of their visits, with its interval and p on Fisher's z scale {cite('bonett')}."
        )
    if "sample_size" in results.tables:
        yield (
            "Sample sizes are the fewest people with which a two-sided t test at 5% has 80% or 90% power, by the "
            "noncentral t distribution and the SD observed here, with no allowance for dropout. Their intervals are "
            "the sizes at the ends of that SD's 95% chi-squared interval."
        )


def _multiplicity(results: Results, cite: _Citations) -> Iterator[str]:
    kinds = {"effects": "of effects (every endpoint and contrast)", "validity": "of correlation"}
    sizes = {kind: results.tables[name]["p_holm"].count() for name, kind in kinds.items() if name in results.tables}
    if families := [f"the {size} tests {kind}" for kind, size in sizes.items() if size > 1]:
        over = f"{listed(families)}, as two families" if families[1:] else f"{families[0]}, as one family"
        yield f"P values were adjusted by Holm's method {cite('holm')} over {over}. Intervals were not adjusted."


def _missing(results: Results) -> Iterator[str]:
    if people := results.tables["left_out"]["subject"].n_unique():
        yield (
            "No value was imputed: each result rests on the people who had the values that it needs, and "
            f"{people} of {results.people.height} were left out of at least one, wholly or in part."
        )
    elif results.tables.keys() - {"descriptives", "left_out"}:
        yield "No value was imputed, and nobody was left out."


def methods(results: Results) -> Methods:
    """The paragraph for a paper, with the versions of the software that is running."""
    cite = _Citations()
    sentences = [
        *_measuring(results),
        *_effects(results, cite),
        *_other_analyses(results, cite),
        *_multiplicity(results, cite),
        *_missing(results),
        f"Statistics were computed with ambulo {ambulo.__version__} in Python {platform.python_version()}, with NumPy "
        f"{version('numpy')} {cite('harris')}, SciPy {version('scipy')} {cite('virtanen')} "
        f"and Polars {pl.__version__}.",
    ]
    return Methods(" ".join(sentences), [f"[{number}] {REFERENCES[key]}" for number, key in enumerate(cite, 1)])
