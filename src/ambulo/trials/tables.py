"""The tables that `trial` writes."""

from dataclasses import replace

from ambulo.core.tables import SUBJECT, VISIT, Column, Schema

_ENDPOINT = Column("endpoint", str, "", "The column of the summary. Values have its unit.", "Endpoint")
_N = Column("n", int, "", "How many people count. Each counts once.", "People")
_CONDITION = Column("condition", str, "", "The condition, where several are analysed each on its own.", "Condition")
_UNIT = Column("unit", str, "", "The endpoint's unit, where it is known.", "Unit")
_LEFT_OUT = Column("n_left_out", int, "", "How many people do not count: left_out.csv names them.", "Left out")
_NOTE = Column("note", str, "", "Why a value is empty, or what else to know of this row.", "Note")
_CONTRAST = Column("contrast", str, "", "What is subtracted from what, and when.", "Contrast")
_P = Column("p", float, "", "The two-sided p, for this row alone.", "Uncorrected p", "p")
_HOLM = Column("p_holm", float, "", "p after Holm's correction over all rows of this table.", "Holm's p", "p")


def _number(name: str, definition: str, heading: str = "") -> Column:
    return Column(name, float, "", definition, heading, ".3g")


def _ends(prefix: str, of: str) -> tuple[Column, Column]:
    low = _number(f"{prefix}low", f"The lower end of the 95% interval of {of}, for this row alone.")
    return low, _number(f"{prefix}high", "Its upper end.")


DESCRIPTIVES = Schema(
    "descriptives",
    "an endpoint at a visit, in a condition and an arm",
    (
        _ENDPOINT,
        VISIT,
        replace(_CONDITION, definition="The condition."),
        Column("arm", str, "", "The arm, with --arm.", "Arm"),
        replace(_N, definition="How many people have a value."),
        _number("mean", "Their mean.", "Mean"),
        _number("sd", "Their standard deviation.", "SD"),
        _number("median", "Their median.", "Median"),
        _number("q1", "The first quartile."),
        _number("q3", "The third quartile."),
        Column("n_zero", int, "", "How many of the values are 0.", "At 0"),
        _UNIT,
    ),
)
RELIABILITY = Schema(
    "reliability",
    "an endpoint, in a condition",
    (
        _ENDPOINT,
        _N,
        _number("icc", "ICC(2,1): two-way, absolute agreement, of a single visit.", "ICC"),
        *_ends("icc_", "icc"),
        _number("sem", "The standard error of measurement.", "SEM"),
        _number("mdc95", "The minimal detectable change in one person: 1.96 times root 2 times sem.", "MDC95"),
        _number("bias", "The mean of the second visit minus the first.", "Bias"),
        *_ends("bias_", "bias"),
        _number("limit_low", "Bland and Altman's lower 95% limit of agreement."),
        _number("limit_high", "The upper limit."),
        *(_CONDITION, _UNIT, _LEFT_OUT, _NOTE),
    ),
)
EFFECTS = Schema(
    "effects",
    "an endpoint and a contrast",
    (
        _ENDPOINT,
        _CONTRAST,
        _N,
        _number("estimate", "The mean at level minus the mean at reference, adjusted as method says.", "Estimate"),
        *_ends("", "estimate"),
        _P,
        _HOLM,
        Column("design", str, "", "parallel, paired or crossover.", "Design"),
        Column("factor", str, "", "The column whose levels are compared.", "By"),
        Column("level", str, "", "The arm, condition or visit that is tested."),
        Column("reference", str, "", "The one that it is compared with."),
        replace(VISIT, definition="For parallel arms, the visit. Empty in the row for the mean over visits."),
        _CONDITION,
        _number("mean_level", "The mean at level, over the people who count. Not adjusted for covariates."),
        _number("mean_reference", "The same at reference."),
        Column("method", str, "", "The model.", "Method"),
        Column("skewed", bool, "", "Whether the interval and p allow for a skewed endpoint."),
        *(_UNIT, _LEFT_OUT, _NOTE),
    ),
)
PAIRS = Schema(
    "pairs",
    "a person, an endpoint and a paired contrast",
    (
        _ENDPOINT,
        _CONTRAST,
        SUBJECT,
        _number("first", "The person's value at the reference level, on the tasks done at both."),
        _number("second", "The same at the other level."),
        _number("difference", "second minus first."),
        Column("came_first", str, "", "In a crossover, the level that the person had first."),
    ),
)
RETEST_PAIRS = Schema(
    "retest_pairs",
    "a person and an endpoint, in a condition",
    (
        _ENDPOINT,
        _CONDITION,
        SUBJECT,
        _number("first", "The person's value at the first visit, on the tasks done at both."),
        _number("second", "The same at the second visit."),
    ),
)
VALIDITY = Schema(
    "validity",
    "an endpoint and a scale, in a condition",
    (
        _ENDPOINT,
        Column("against", str, "", "The column of the scale.", "Scale"),
        _N,
        _number("rho", "Spearman's rank correlation over people, each with the mean of their visits.", "Spearman's ρ"),
        *_ends("", "rho"),
        _P,
        _HOLM,
        Column("pearson_r", float, "", "Pearson's correlation of the same values.", "Pearson's r", ".3f"),
        *(_CONDITION, _LEFT_OUT, _NOTE),
    ),
)
VALIDITY_PAIRS = Schema(
    "validity_pairs",
    "a person, an endpoint and a scale, in a condition",
    (
        _ENDPOINT,
        Column("against", str, "", "The column of the scale."),
        _CONDITION,
        SUBJECT,
        _number("value", "The person's mean of the endpoint, over their visits that have both."),
        _number("score", "The same of the scale."),
    ),
)
SAMPLE_SIZE = Schema(
    "sample_size",
    "an endpoint and a design",
    (
        _ENDPOINT,
        _number("difference", "The true difference that is to be detected.", "Difference"),
        _number("sd", "The standard deviation that was seen, as sd_of says.", "SD"),
        Column("n_80", int, "", "People for 80% power at a two-sided 5%: in each arm, or in all if paired.", "80%"),
        Column("n_90", int, "", "The same for 90% power.", "90%"),
        Column("total_80", int, "", "People in all for 80% power, with none added for dropout.", "In all, 80%"),
        Column("total_90", int, "", "The same for 90% power.", "In all, 90%"),
        Column("design", str, "", "parallel, with two equal arms, or paired.", "Design"),
        Column("sd_of", str, "", "What sd is the standard deviation of.", "SD of"),
        replace(_N, definition="How many people sd rests on.", heading="People seen"),
        *(_CONDITION, _UNIT, _NOTE),
        Column("n_80_low", int, "", "n_80 if the true SD is at the low end of its 95% interval."),
        Column("n_80_high", int, "", "The same at the high end."),
        Column("total_80_low", int, "", "total_80 if the true SD is at the low end of its 95% interval."),
        Column("total_80_high", int, "", "The same at the high end."),
    ),
)
LEFT_OUT = Schema(
    "left_out",
    "a person who is missing from a result, and a reason",
    (
        SUBJECT,
        Column("analysis", str, "", "The table, and the contrast or condition in it.", "Left out of"),
        Column("endpoints", str, "", "The endpoints that this holds for, or all.", "Endpoints"),
        Column("why", str, "", "The reason. One that starts with 'in part' leaves the person in.", "Why"),
    ),
)
SCHEMAS = (DESCRIPTIVES, RELIABILITY, RETEST_PAIRS, EFFECTS, PAIRS, VALIDITY, VALIDITY_PAIRS, SAMPLE_SIZE, LEFT_OUT)
