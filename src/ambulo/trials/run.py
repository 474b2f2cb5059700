"""`ambulo trial`: a summary in; its statistics and their page out."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import polars as pl

from ambulo import stats
from ambulo.core import interface
from ambulo.core.arguments import as_list, as_names
from ambulo.core.errors import InputError
from ambulo.core.tables import Schema
from ambulo.io.formats.folder import find_table
from ambulo.io.metadata.sheets import TextRow
from ambulo.io.output import check_outputs
from ambulo.trials import between_arms, between_people, page, within_people
from ambulo.trials.cautions import cautions, headline
from ambulo.trials.cohort import Cohort
from ambulo.trials.design import Detect, arms_of, checked, differences, people_of
from ambulo.trials.endpoints import choose, passed_over, read_dictionary
from ambulo.trials.matching import Beside, Matcher
from ambulo.trials.record import Design, Results
from ambulo.trials.sizing import Spread, sample_sizes
from ambulo.trials.summary import Sheet, in_order, read_summary
from ambulo.trials.tables import DESCRIPTIVES, EFFECTS, LEFT_OUT, PAIRS, SAMPLE_SIZE, SCHEMAS
from ambulo.workflow.outcome import Outcome
from ambulo.workflow.summaries import SHARED_TASKS, with_dictionary
from ambulo.workflow.visit_order import visits_in_order

Names = str | Sequence[str] | None
FILES = (
    "report.html",
    "methods.txt",
    "baseline.csv",
    "figures/",
    "columns.csv",
    *(f"{own.name}.csv" for own in SCHEMAS),
)

_SETTINGS = (
    "fog_model",
    "fog_site",
    "min_episode_s",
    "merge_gap_s",
    "fog_calibration",
    "gait_sites",
    "force_model",
    "raters",
)


@interface.checked
@dataclass(frozen=True, repr=False)
class Trial(Outcome):
    """What `trial` found. Its table `columns` defines every column of its `tables`."""


def trial(
    summary: Path | str,
    out: Path | str | None = None,
    *,
    endpoint: Names = None,
    retest: Sequence[str | int] | None = None,
    arm: str | None = None,
    baseline: str | int | None = None,
    covariate: Names = None,
    compare: Names = None,
    against: Names = None,
    detect: Detect | None = None,
) -> Trial:
    """A trial's statistics, from a table with a row for each person, visit and condition. Options combine.

    Parameters
    ----------
    summary : path
        The summary.csv of `analyze` or its folder, or such a table made by hand.
    out : path, optional
        The folder to write to. Without it, nothing is written.
    endpoint : str or several, optional
        The columns to analyse. By default, every measure.
    retest : two visits, optional
        Gives the table `reliability`.
    arm : str, optional
        The column of each person's arm. Gives `effects`.
    baseline : visit, optional
        The later visits are adjusted for this one.
    covariate : str or several, optional
        Further columns to adjust the arms for.
    compare : {"condition", "visit", "task"}, or several, optional
        A paired or crossover design. Gives `effects` and `pairs`.
    against : str or several, optional
        The columns of clinical scales. Gives `validity`.
    detect : float or mapping of str to float, optional
        A difference in the endpoint's unit, or one for each endpoint. Gives `sample_size`.

    Returns
    -------
    Trial
        Its table `left_out` names everyone who is missing from a result.

    Raises
    ------
    InputError
        For a table or an option that cannot be used, or an output that would overwrite an input.
    """
    path, folder = _summary_in(Path(summary)), Path(out) if out else None
    dictionary = read_dictionary(columns := path.with_name("columns.csv"))
    if folder:
        if folder.is_dir() and (folder / "summary_by_recording.csv").exists():
            raise InputError(f"{folder} holds the report of `analyze`, which would be lost. Choose another --out.")
        check_outputs(folder, FILES, [path, *([columns] if dictionary else [])])
    typed = Design(
        retest=_names(retest),
        arm=arm or "",
        baseline="" if baseline is None else str(baseline),
        covariates=_names(covariate),
        compare=_names(compare),
        against=_names(against),
    )
    cohort = _cohort(path, dictionary, typed, _names(endpoint), detect)
    tables = with_dictionary(_analyse(cohort))
    results = _results(cohort, {name: table for name, table in tables.items() if name != "columns"})
    found = Trial(tables, headline=list(headline(results)), draw=partial(page.plots, results))
    if folder:
        found.write(folder, page.files(results), FILES)
    return found


def _names(given: str | Sequence[str | int] | None) -> tuple[str, ...]:
    return tuple(name for item in as_list(given) for name in as_names(str(item)) or ())


def _summary_in(path: Path) -> Path:
    if not path.is_dir():
        return path
    if found := find_table(path, "summary"):
        return found
    raise InputError(f"{path}: it holds no summary.csv. Give the --out folder of `ambulo analyze`, or a table.")


def _cohort(
    path: Path, dictionary: Mapping[str, TextRow], typed: Design, named: Sequence[str], detect: Detect | None
) -> Cohort:
    sheet, remarks = read_summary(path, typed.compare)
    design = checked(sheet, typed, sizing=detect is not None)
    used = [design.arm, *design.covariates, *([] if named else design.against)]
    endpoints = choose(sheet, dictionary, named, used)
    remarks += [] if named else passed_over(sheet, [*used, *(own.name for own in endpoints)])
    design = replace(design, detect=differences(sheet, detect, endpoints))
    arm, arms = arms_of(sheet, design.arm) if design.arm else ({}, [])
    beside = Beside()
    if design.retest or design.compare or design.baseline:
        others = (path.with_name(f"{name}.csv") for name in ("summary_by_recording", SHARED_TASKS))
        beside = Beside(*(Sheet.read(other) if other.is_file() else None for other in others))
    jobs = dict.fromkeys(own.job for own in endpoints)
    matchers = [Matcher(sheet, beside, [own for own in endpoints if own.job == job]) for job in jobs]
    return Cohort(sheet, design, endpoints, matchers, people_of(sheet, design, arm, endpoints), arms, remarks)


def _analyse(cohort: Cohort) -> dict[Schema, pl.DataFrame]:
    design, spreads, effects = cohort.design, list[Spread](), []
    tables = {DESCRIPTIVES: between_people.descriptives(cohort)}
    if design.arm:
        effects.append(between_arms.effects(cohort, spreads))
    if design.compare:
        compared, tables[PAIRS] = within_people.comparisons(cohort, spreads)
        effects.append(compared)
    if effects:
        tables[EFFECTS] = pl.concat(effects)
    if design.retest:
        tables |= within_people.reliability(cohort, spreads)
    if design.against:
        tables |= between_people.validity(cohort)
    if design.detect:
        tables[SAMPLE_SIZE] = sample_sizes(cohort, spreads)
    tables[LEFT_OUT] = cohort.left_out()
    return {schema: _with_holm(tables[schema]) for schema in SCHEMAS if schema in tables}


def _with_holm(table: pl.DataFrame) -> pl.DataFrame:
    """Each row of a table is one more chance of a false finding, whichever endpoint, visit or option it is of."""
    if "p_holm" not in table.columns:
        return table
    return table.with_columns(p_holm=pl.Series(stats.holm(table["p"].to_numpy()), nan_to_null=True))


def _results(cohort: Cohort, tables: dict[str, pl.DataFrame]) -> Results:
    visits = visits_in_order(cohort.values["visit"])
    return Results(
        source=cohort.sheet.path.name,
        design=cohort.design,
        endpoints=cohort.endpoints,
        values=cohort.values,
        people=cohort.people,
        arms=cohort.arms,
        visits=sorted(visits, key=lambda visit: visit != cohort.design.baseline),
        conditions=in_order(cohort.values["condition"]),
        tables=tables,
        cautions=[*cohort.cautions, *cautions(cohort)],
        simulated="simulated" in cohort.sheet.texts("source"),
        measured_with={
            name: Counter(filter(None, cohort.sheet.texts(name))) for name in _SETTINGS if name in cohort.sheet.names
        },
    )
