"""What `analyze` reports on gait: its tables, and its columns of the summaries.

Bouts are pooled as Mobilise-D pools them: each bout's own mean counts once, in the same classes of length.
"""

import polars as pl

from ambulo.activity.bouts import BOUTS
from ambulo.activity.contact_table import CONTACTS
from ambulo.activity.record import LEAST_TREMOR_JUDGED, TIMELINE
from ambulo.activity.strides import STRIDES
from ambulo.activity.tremor import TREMOR
from ambulo.activity.turns import TURNS
from ambulo.core.measure import Measure, Pooling
from ambulo.core.tables import IDENTITY, Column, Schema
from ambulo.gait.days import DAYS

TIMES, STEADY, ARMS = "times", "steady strides", "arm swings"
"""Tables that measures are pooled from, and that are not written. `gait.tables` makes them."""
LEAST_STRIDES, LEAST_STEPS_PER_FOOT = 6, 3
"""For a variability and for an asymmetry."""
LEAST_TURN_DEG = 90.0
"""Smaller turns are listed and counted, but are too unlike each other for a mean duration or speed."""

_TURN_STEPS = Column("steps", int, "", "The steps taken in the turn. Empty where no contact could be timed.")
SCHEMAS = (
    *(Schema(own.name, own.row, (*IDENTITY, *own.columns)) for own in (TIMELINE, BOUTS, CONTACTS, STRIDES, TREMOR)),
    Schema(TURNS.name, TURNS.row, (*IDENTITY, *TURNS.columns, _TURN_STEPS)),
    DAYS,
)


def _measure(name: str, unit: str, definition: str, pooling: Pooling, heading: str = "", form: str = "") -> Measure:
    """One with no unit is a count."""
    return Measure.of(Column(name, float if unit else int, unit, definition, heading, form), pooling)


def _total(column: str) -> Pooling:
    """Empty, and not 0, where no recording's sensors could show it."""
    return Pooling(TIMES, pl.when(pl.count(column) > 0).then(pl.sum(column)), "total")


def _over_bouts(column: str, over_s: float = 0, up_to_s: float = float("inf")) -> Pooling:
    chosen = pl.col("duration_s").is_between(over_s, up_to_s, closed="right")
    return Pooling(BOUTS.name, pl.col(column).filter(chosen).mean(), "mean over those bouts, each counting once")


def _over_steady_strides(value: pl.Expr) -> Pooling:
    return Pooling(STEADY, value.mean(), "mean over all steady strides")


def _over_turns(column: str) -> Pooling:
    value = pl.col(column).filter(pl.col("angle_deg").abs() >= LEAST_TURN_DEG).mean()
    return Pooling(TURNS.name, value, f"mean over all turns of {LEAST_TURN_DEG:g}° or more")


def _tremor_share(column: str) -> Pooling:
    judged_s = pl.sum("tremor_judged_s")
    value = pl.when(judged_s > LEAST_TREMOR_JUDGED * pl.sum("worn_s")).then(100 * pl.sum(column) / judged_s)
    return Pooling(TIMES, value, "ratio of totals")


def _per_valid_day(column: str, scale: float = 1) -> Pooling:
    own = pl.col(column).filter("valid")
    return Pooling(DAYS.name, pl.when(own.count() > 0).then(scale * own.sum() / _VALID_DAYS), "mean over valid days")


def _asymmetry_pct(left: pl.Expr, right: pl.Expr, least: int) -> pl.Expr:
    enough = (left.count() >= least) & (right.count() >= least)
    return pl.when(enough).then(200 * (left.mean() - right.mean()).abs() / (left.mean() + right.mean()))


def _each_side(column: str) -> tuple[pl.Expr, pl.Expr]:
    return pl.col(column).filter(side="l"), pl.col(column).filter(side="r")


_VALID_DAYS = pl.col("which_day").filter("valid").n_unique()
_VARIANCE = pl.col("deviation").pow(2).sum() / pl.sum("freedom")
_FAST = pl.col("speed_m_s").filter(pl.col("duration_s") > 10).quantile(0.9, "linear")
_TREMOR_S = pl.col("end_s") - pl.col("start_s")

SPEED = _measure(
    "walking_speed_m_s", "m/s", "Walking speed, in all bouts.", _over_bouts("speed_m_s"), "Speed, m/s", ".2f"
)
CADENCE = _measure(
    "cadence_steps_min",
    "steps/min",
    "Cadence, in all bouts.",
    _over_bouts("cadence_steps_min"),
    "Cadence, steps/min",
    ".0f",
)
STRIDE_LENGTH = _measure(
    "stride_length_m", "m", "Stride length, in all bouts.", _over_bouts("stride_length_m"), "Stride length, m", ".2f"
)
VARIABILITY = _measure(
    "stride_time_cv_pct",
    "%",
    "The coefficient of variation of stride time, in steady walking.",
    Pooling(
        STEADY,
        pl.when(pl.count("deviation") >= LEAST_STRIDES).then(100 * _VARIANCE.sqrt()),
        "pooled variance of the steady strides, within each bout",
    ),
    "Stride time CV, %",
    ".1f",
)
ASYMMETRY = _measure(
    "step_time_asymmetry_pct",
    "%",
    "How far left and right step time differ, over their mean, in steady walking.",
    Pooling(STEADY, _asymmetry_pct(*_each_side("step_s"), LEAST_STEPS_PER_FOOT), "from each foot's mean"),
    "Step time asymmetry, %",
    ".1f",
)
TURN_DURATION = _measure(
    "turn_duration_s", "s", "How long a turn takes.", _over_turns("duration_s"), "Turn duration, s", ".1f"
)
TURN_SPEED = _measure(
    "turn_peak_speed_deg_s",
    "°/s",
    "The fastest change of heading in a turn.",
    _over_turns("peak_speed_deg_s"),
    "Turn peak speed, °/s",
    ".0f",
)
ARM_SWING = _measure(
    "arm_swing_deg",
    "°",
    "The range of the forearm's swing in a stride, outside turns.",
    Pooling(ARMS, pl.mean("swing_deg"), "mean over all strides and both arms"),
    "Arm swing, °",
    ".0f",
)
TREMOR_TIME = _measure(
    "percent_time_tremor",
    "%",
    "Time with tremor at any sensor, over worn time. Without a wrist sensor, walking is left out, and "
    f"there is no value if that leaves under {LEAST_TREMOR_JUDGED:.0%} of the time.",
    _tremor_share("tremor_s"),
    "Time with tremor, %",
    ".1f",
)
COMPARED = (SPEED, CADENCE, STRIDE_LENGTH, VARIABILITY, ASYMMETRY, TURN_DURATION, TURN_SPEED, ARM_SWING, TREMOR_TIME)

_BY_BOUT_LENGTH = (
    _measure(f"{name}_{over_s}{suffix}_s_bouts_{unit}", sign, f"{words}, in bouts of {span}.", pooling)
    for name, unit, sign, words, column in (
        ("speed", "m_s", "m/s", "Walking speed", "speed_m_s"),
        ("stride_length", "m", "m", "Stride length", "stride_length_m"),
    )
    for over_s, suffix, span, pooling in (
        (10, "_to_30", "10 to 30 s", _over_bouts(column, 10, 30)),
        (30, "_plus", "over 30 s", _over_bouts(column, 30)),
    )
)
COLUMNS = (
    Column("gait_sites", str, "", "The sensors that gait was measured from."),
    _measure("worn_s", "s", "Time with a signal from a sensor on the body.", _total("worn_s"), "Worn, s", ".0f"),
    _measure("not_worn_s", "s", "Time with a signal, but no sensor on the body.", _total("not_worn_s")),
    _measure("walking_s", "s", "Time in walking bouts, with their turns.", _total("walking_s"), "Walking, s", ".0f"),
    _measure("walking_bouts", "", "How many walking bouts there are.", _total("bouts")),
    _measure("walking_steps", "", "The steps in those bouts.", _total("steps"), "Steps"),
    _measure("turns", "", "How many turns there are.", _total("turns"), "Turns"),
    *COMPARED,
    *_BY_BOUT_LENGTH,
    _measure(
        "speed_p90_m_s",
        "m/s",
        "Fast walking speed, in bouts of over 10 s.",
        Pooling(BOUTS.name, _FAST, "90th percentile over those bouts"),
    ),
    _measure(
        "stance_pct",
        "%",
        "The share of a stride in which its foot is on the ground.",
        _over_steady_strides(100 * pl.col("stance_s") / pl.col("duration_s")),
    ),
    _measure(
        "double_support_pct",
        "%",
        "The share of a stride in which both feet are.",
        _over_steady_strides(100 * pl.col("double_support_s") / pl.col("duration_s")),
    ),
    _measure(
        "arm_swing_asymmetry_pct",
        "%",
        "How far the two arms' swing differs, over their mean.",
        Pooling(ARMS, _asymmetry_pct(*_each_side("swing_deg"), LEAST_STEPS_PER_FOOT), "from each arm's mean"),
    ),
    _measure(
        "percent_time_rest_tremor",
        "%",
        "The part of percent_time_tremor in which that part of the body was at rest.",
        _tremor_share("rest_tremor_s"),
    ),
    _measure(
        "tremor_rms_m_s2",
        "m/s²",
        "The size of the tremor, while there is one.",
        Pooling(
            TREMOR.name,
            (pl.col("rms_m_s2") * _TREMOR_S).sum() / _TREMOR_S.filter(pl.col("rms_m_s2").is_not_null()).sum(),
            "mean over all stretches of tremor, by their length",
        ),
    ),
    _measure(
        "valid_days",
        "",
        "Days with enough wear: see summary_by_day. Empty where no recording is long.",
        Pooling(DAYS.name, pl.when(pl.count("day") > 0).then(_VALID_DAYS), "total"),
        "Valid days",
    ),
    _measure(
        "walking_min_per_day",
        "min",
        "Walking time in a valid day.",
        _per_valid_day("walking_s", 1 / 60),
        "Walking, min a day",
        ".0f",
    ),
    _measure("steps_per_day", "1/day", "Steps in a valid day.", _per_valid_day("steps"), "Steps a day", ".0f"),
    Column("gait_note", str, "", "What these sensors or recordings could not give, and why.", "Note"),
)
