"""From the options as they were typed to a design that the summary can bear, and to each person's facts."""

import math
import re
from collections.abc import Mapping, Sequence

import polars as pl

from ambulo.core.arguments import as_list
from ambulo.core.errors import InputError
from ambulo.core.study import natural_order
from ambulo.io.tabular.columns import plain
from ambulo.trials.endpoints import is_ours
from ambulo.trials.record import Design, Endpoint
from ambulo.trials.summary import Sheet, in_order
from ambulo.workflow.pairing import FACTORS
from ambulo.workflow.visit_order import visits_in_order

Detect = float | str | Sequence[float | str] | Mapping[str, float]
_REFERENCES = (
    r"placebo|pbo|plc|sham|vehicle",
    r"controls?|ctrl|ctl|comparator|reference|hc|healthy",
    r"usual|standard|soc|tau|wait(ing)?(list)?|none|no|untreated|false",
)
"""Words in the name of an arm that make it the reference, the strongest first."""


def checked(sheet: Sheet, typed: Design, sizing: bool) -> Design:
    """The design in the summary's own spelling. Raises InputError for an option that does not fit it or the others."""
    if typed.covariates and not typed.arm:
        raise InputError("--covariate adjusts a comparison of parallel arms. Give --arm too.")
    if typed.baseline and not (typed.arm or sizing):
        raise InputError("--baseline needs --arm. For the change within people, give --compare visit.")
    retest = tuple(sheet.visit(visit, "--retest") for visit in typed.retest)
    if retest and not len(retest) == len(set(retest)) == 2:
        raise InputError("--retest takes two different visits.")
    design = Design(
        retest,
        typed.arm and sheet.column(typed.arm, "--arm"),
        typed.baseline and sheet.visit(typed.baseline, "--baseline"),
        tuple(dict.fromkeys(sheet.column(name, "--covariate") for name in typed.covariates)),
        tuple(dict.fromkeys(_factor(sheet, name) for name in typed.compare)),
        tuple(dict.fromkeys(sheet.column(name, "--against") for name in typed.against)),
    )
    if design.arm in ("subject", "visit") or {design.arm, "subject", "visit"} & set(design.covariates):
        raise InputError("An arm or a covariate needs a column of its own, which is neither subject nor visit.")
    if design.arm and design.baseline and not later_visits(sheet, design.baseline):
        visits = ", ".join(visits_in_order(sheet.texts("visit")))
        raise InputError(f"{sheet.path}: no visit comes after --baseline {design.baseline}. Its visits are: {visits}.")
    return design


def _factor(sheet: Sheet, typed: str) -> str:
    if plain(typed) == "task" and "task" not in sheet.names:
        return "task"  # The recordings' table has them.
    name = sheet.column(typed, "--compare")
    if name == "subject":
        raise InputError(f"--compare takes {', '.join(FACTORS)}, not {typed}.")
    return "visit" if name == "visit" else "condition"


def later_visits(sheet: Sheet, baseline: str) -> list[str]:
    """All but the baseline and those that are plainly before it: screening, or week 0 before week 2."""

    def words(visit: str) -> list[str]:
        return [word for word, _ in natural_order(visit)]

    def is_before(visit: str) -> bool:
        numbered_alike = words(visit) == words(baseline) and natural_order(visit) < natural_order(baseline)
        return numbered_alike or bool(re.fullmatch(r"screen.*|run[-_ ]?in|\D*(?<![a-z])-\d+", visit.casefold()))

    visits = visits_in_order(sheet.texts("visit"))
    return [visit for visit in visits if not baseline or not (visit == baseline or is_before(visit))]


def differences(sheet: Sheet, detect: Detect | None, endpoints: Sequence[Endpoint]) -> dict[str, float]:
    """The difference to detect in each endpoint. One with no name holds for all that have none of their own."""
    items = [f"{name}={size}" for name, size in detect.items()] if isinstance(detect, Mapping) else as_list(detect)
    names, given = [endpoint.name for endpoint in endpoints], dict[str, float]()
    for item in map(str, items):
        name, _, text = item.rpartition("=")
        name = name and sheet.column(name, "--detect")
        try:
            size = math.nan if re.fullmatch(r"[1-9]\d*,\d{3}", text) else float(text.replace(",", "."))
        except ValueError:
            size = math.nan
        if not 0 < abs(size) < math.inf:
            raise InputError(f"--detect takes a number other than 0, in the endpoint's own unit, and not '{item}'.")
        if name and name not in names:
            raise InputError(f"--detect {item}: that is not one of the endpoints. Add --endpoint {name}.")
        if given.setdefault(name, size) != size:
            raise InputError("--detect is given two differences. Name each one's endpoint, as in ENDPOINT=5.")
    return {name: given.get(name) or given[""] for name in names if name in given or "" in given}


def arms_of(sheet: Sheet, column: str) -> tuple[dict[str, str], list[str]]:
    """The arm of each person who has one, and the arms with the reference first."""
    arm: dict[str, str] = {}
    for subject, label in zip(sheet.texts("subject"), sheet.labels(column)):
        if label and arm.setdefault(subject, label) != label:
            raise InputError(
                f"{sheet.path}: {subject} has both {arm[subject]} and {label} under {column}, but a person stays in "
                f"one arm. Correct it or, for a crossover, give --compare {column} in place of --arm."
            )
    if len(arms := in_order(arm.values())) < 2:
        raise InputError(f"{sheet.path}: --arm {column} needs two arms, and it has {', '.join(arms) or 'none'}.")
    if len(arms) > max(2, len(arm) / 2):
        raise InputError(f"{sheet.path}: --arm {column} has {len(arms)} values in {len(arm)} people, so it is no arm.")
    controls = (own for words in _REFERENCES for own in arms if re.search(rf"(^|_)({words})(_|$)", plain(own)))
    reference = next(controls, arms[0])
    return arm, [reference, *(own for own in arms if own != reference)]


def people_of(sheet: Sheet, design: Design, arm: Mapping[str, str], endpoints: Sequence[Endpoint]) -> pl.DataFrame:
    """A row for each person, with their arm, their covariates and what else the summary says of them.

    What varies within a person is taken at baseline, since treatment may have changed it later. With no baseline it is
    left out, and is an error as a covariate.
    """
    subjects, visits = sheet.texts("subject"), sheet.texts("visit")
    people = {"subject": pl.Series(sheet.subjects)}
    if design.arm:
        people[design.arm] = pl.Series([arm.get(subject) for subject in sheet.subjects], dtype=pl.String)
    analysed = {design.arm, *(endpoint.name for endpoint in endpoints)}
    for name in [own for own in sheet.names if own in design.covariates or not (own in analysed or is_ours(own))]:
        cells = _fact(sheet, name, strict=name in design.covariates)
        given = pl.DataFrame({"subject": subjects, "visit": visits, "value": cells}).drop_nulls("value")
        if _varying(given) and design.baseline:
            given = given.filter(visit=design.baseline)
        if (whose := _varying(given)) and name in design.covariates:
            remedy = "Give it one value at baseline" if design.baseline else "Give --baseline, where it is then taken"
            raise InputError(f"{sheet.path}: --covariate {name} has several values for {whose}. {remedy}.")
        if not whose:
            values = dict(given.select("subject", "value").rows())
            people[name] = pl.Series([values.get(subject) for subject in sheet.subjects], dtype=cells.dtype)
    return pl.DataFrame(people)


def _fact(sheet: Sheet, name: str, strict: bool) -> pl.Series:
    """Numbers or categories. A centre is a category even where it is numbered."""
    if sheet.is_numeric(name) and not re.fullmatch(r"(.*_)?(centre|center|site|stratum|id)", name):
        try:
            return pl.Series(sheet.numbers(name), nan_to_null=True)
        except InputError:
            if strict:
                raise
    return pl.Series([label or None for label in sheet.labels(name)], dtype=pl.String)


def _varying(given: pl.DataFrame) -> str:
    """The first person who has several values, if anyone has."""
    distinct = given.unique(["subject", "value"], maintain_order=True)["subject"]
    return next(iter(distinct.filter(distinct.is_duplicated())), "")
