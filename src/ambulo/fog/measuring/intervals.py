"""The interval around a percent time frozen."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ambulo.fog.measuring.familiarity import Assessment, Ranges, unfamiliar
from ambulo.fog.measuring.features import TICK_S
from ambulo.models.graph import checking_model
from ambulo.models.model import Model

FILE = "doubt.json"
LEVEL = 0.9
ABOUT = (
    "The interval is meant to hold a rater's figure for 9 people in 10. Its width comes from the model's errors on "
    "people it had not trained on, and grows where the model is unsure, the signal is short, or the task or device is "
    "unfamiliar."
)
ADVICE = "Rate freezing in the recordings of about five people, add those labels, and run again with --calibrate."
NOISE = 0.035
"""What a minute of signal adds to the spread. It shrinks with the root of the time."""
HIDDEN_UNSURENESS = 0.05
"""Added to each open tick's own, because raters differ even where the model is sure."""
LEAST_WIDENING, UNTESTED_WIDENING = 1.25, 2.0
"""How much wider the unfamiliar makes an interval: at least, and where training had no other cohort to try."""
LEAST_RATED, TRAINING_AS_RATED = 4, 4
"""So many rated people make a task familiar. Beside them, the errors in training count as so many more."""


class Widths(NamedTuple):
    """What training found out about a model's errors. Each is a half-width, in points."""

    familiar: float | None
    """For each unit of `spread`. None where too few people could be held out."""
    unfamiliar: float | None
    """For each unit of `reach`. None where too few people were unfamiliar to a model without their cohort."""
    ranges: Ranges

    def files(self) -> dict[str, bytes]:
        """For a model's folder."""
        return {FILE: json.dumps(self._asdict()).encode()}


class Doubt(NamedTuple):
    """Of one percent time frozen. `low` and `high` are None where no interval can be given."""

    low: float | None
    high: float | None
    unfamiliar: list[str]
    advice: str


def _noise(assessments: Sequence[Assessment]) -> float:
    return NOISE / np.sqrt(sum(own.ticks for own in assessments) * TICK_S / 60)


def _open_share(assessments: Sequence[Assessment]) -> float:
    return sum(own.open_ticks for own in assessments) / sum(own.ticks for own in assessments)


def spread(assessments: Sequence[Assessment]) -> float:
    """How far off the figure may be by the model's own chances and the amount of signal. It has no unit."""
    unsureness = sum(own.unsureness for own in assessments) / sum(own.ticks for own in assessments)
    share = _open_share(assessments)
    return float(np.sqrt(share * (unsureness + HIDDEN_UNSURENESS * share)) + _noise(assessments))


def reach(assessments: Sequence[Assessment]) -> float:
    """The same without the chances, for on an unfamiliar task a model can be sure and wrong."""
    return float(_open_share(assessments) + _noise(assessments))


def widths_of(model: Model) -> Widths | None:
    """Those in its folder, if it has any. Raises InputError if they are damaged."""
    if FILE not in model.files:
        return None
    with checking_model(model.name):
        return Widths(**json.loads(model.files[FILE]))


def doubt_of(
    model: Model | Widths,
    assessments: Sequence[Assessment],
    percent: float,
    calibrated_errors: np.ndarray | None = None,
) -> Doubt:
    """The doubt about the percent time frozen of these recordings together.

    Parameters
    ----------
    calibrated_errors : ndarray, shape (rated people,), optional
        Of a calibrated analysis: each rated person's error, in points, by a fit without them. Enough of these set the
        width, and then nothing counts as unfamiliar.
    """
    widths = model if isinstance(model, Widths) else widths_of(model)
    if not (assessments := [own for own in assessments if own.ticks]):
        return Doubt(None, None, [], "")
    half = None if widths is None or widths.familiar is None else widths.familiar * spread(assessments)
    if calibrated_errors is not None and len(calibrated_errors) >= LEAST_RATED:
        return _around(percent, _calibrated_half(calibrated_errors, half, assessments), [])
    if widths is None:
        return Doubt(None, None, [], "")
    new = unfamiliar(widths.ranges, assessments)
    if new and half is not None:
        tested = widths.unfamiliar
        half = UNTESTED_WIDENING * half if tested is None else max(LEAST_WIDENING * half, tested * reach(assessments))
    return _around(percent, half, new)


def _calibrated_half(errors: np.ndarray, familiar_half: float | None, assessments: Sequence[Assessment]) -> float:
    """Student's prediction interval around no error. A few errors may all be small by luck, so training has a say."""
    from scipy.special import ndtri, stdtrit

    if familiar_half is not None:
        errors = np.r_[errors, np.full(TRAINING_AS_RATED, familiar_half / ndtri((1 + LEVEL) / 2))]
    typical = np.hypot(np.sqrt(np.mean(errors**2)), 100 * _noise(assessments))
    return float(stdtrit(len(errors), (1 + LEVEL) / 2) * typical)


def _around(percent: float, half: float | None, new: list[str]) -> Doubt:
    advice = ADVICE if new else ""
    if half is None:
        return Doubt(None, None, new, advice)
    return Doubt(max(percent - half, 0.0), min(percent + half, 100.0), new, advice)
