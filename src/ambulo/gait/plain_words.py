"""Gait on the page of one person. The limits of noise are those that `benchmarks/noise.py` prints."""

import polars as pl

from ambulo.activity.record import LEAST_TREMOR_JUDGED
from ambulo.core.measure import Measure
from ambulo.core.tables import Row
from ambulo.gait import endpoints
from ambulo.gait.hours import HOURS
from ambulo.workflow.person.declared import ForPerson, Hourly, Plain
from ambulo.workflow.person.noise import BACK, LEG, LOGARITHM, Noise

_MEASURES = {column.name: column for column in endpoints.COLUMNS if isinstance(column, Measure)}
_STEPS = pl.when(pl.count("steps") > 0).then(pl.sum("steps"))
_TREMOR = pl.when(pl.sum("tremor_judged_s") > LEAST_TREMOR_JUDGED * pl.sum("worn_s")).then(
    100 * pl.sum("tremor_s") / pl.sum("tremor_judged_s")
)


def _mean(name: str) -> pl.Expr:
    return pl.sum(f"{name}_sum") / pl.sum(f"{name}_count")


def _noise(back_several: float, back_one: float, leg: float) -> tuple[Noise, ...]:
    return Noise(LOGARITHM, back_several, BACK, 2), Noise(LOGARITHM, back_one, BACK), Noise(LOGARITHM, leg, LEG)


def _why_no_steps(row: Row) -> str:
    if row["walking_s"] is None:
        return "these sensors cannot show walking"
    return "these sensors could not time the steps" if row["walking_bouts"] else "no walking was found"


def _why_no_speed(row: Row) -> str:
    return "these sensors cannot tell the length of a step" if row[endpoints.CADENCE.name] else _why_no_steps(row)


def _why_no_day(row: Row) -> str:
    return _why_no_steps(row) if row["valid_days"] else "the sensor was not worn for a full day"


def _why_no_turn(row: Row) -> str:
    if row["turns"] is None:
        return "it needs a sensor with both a gyroscope and an accelerometer"
    return "no turn of a quarter circle or more was found"


def _remarks(row: Row) -> list[str]:
    mixed = "different sensors are pooled" in str(row["gait_note"])
    return ["The walking values mix recordings from different sensors"] if mixed else []


FOR_PERSON = ForPerson(
    (
        Plain(
            endpoints.SPEED,
            "Walking speed",
            "m/s",
            "The average speed while walking, in metres a second.",
            _why_no_speed,
            _noise(0.275, 0.423, 0.597),
            _mean("speed_m_s"),
            Hourly("Walking speed, m/s", _mean("speed_m_s")),
        ),
        Plain(
            endpoints.CADENCE,
            "Step rate",
            "a minute",
            "Steps a minute while walking. Short, hurried steps raise it too.",
            _why_no_steps,
            _noise(0.179, 0.246, 0.365),
            _mean("cadence_steps_min"),
        ),
        Plain(
            _MEASURES["steps_per_day"],
            "Step count",
            "a day",
            "Steps taken on an average full day of wear.",
            _why_no_day,
            daily=_STEPS,
            hourly=Hourly("Steps in an hour of wear", 3600 * _STEPS / pl.sum("worn_s")),
            long_only=True,
        ),
        Plain(
            endpoints.TURN_DURATION,
            "Time to turn",
            "s",
            "The seconds that a turn of a quarter circle or more takes, on average.",
            _why_no_turn,
            _noise(0.760, 0.841, 0.533),
            _mean("turn_s"),
        ),
        Plain(
            endpoints.TREMOR_TIME,
            "Time with tremor",
            "%",
            "The share of time with shaking at a sensor. Shaking elsewhere in the body is missed.",
            lambda row: "it needs a sensor on the wrist, or more time at rest",
            daily=_TREMOR,
            hourly=Hourly("Time with tremor, %", _TREMOR),
        ),
    ),
    _MEASURES["worn_s"],
    "Worn",
    HOURS,
    _remarks,
)
