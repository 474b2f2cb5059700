"""The default: ridge regression on the spectra of all tasks and sensors, calibrated on people left out one by one.

It is linear, so a person's log odds are a sum over tasks. Features are centred midway between the two groups, so a
missing task adds no evidence either way.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from ambulo import stats
from ambulo.models.arrays import arrays_file, arrays_of
from ambulo.models.methods import Context, setting
from ambulo.models.model import Model
from ambulo.screen.features import by_extreme
from ambulo.screen.inputs import InputTable
from ambulo.screen.methods import Fitted, Scores
from ambulo.screen.parameters import stored
from ambulo.screen.scaling import Scale
from ambulo.screen.sources import Source, feature_source
from ambulo.workflow.loading import Survey

READOUT = "log odds added"
MARGIN_GAIN = 10
"""Ridge margins are small. Enlarged, they need a slope that the calibration's own penalty hardly shrinks."""


@dataclass(frozen=True)
class Settings:
    """How strongly the regression is restrained."""

    penalty: float = setting(0.3, 1e-6, search=(0.01, 10.0))
    """Relative to the number of features."""
    clip_sd: float = setting(3.0, 0.1, search=(1.0, 6.0))
    """Standard scores are cut off here, so that no odd feature decides alone."""


def source(found: Survey, sites: Sequence[str] | None, settings: Settings, context: Context) -> Source:
    """The spectral features of the sensors that most recordings have."""
    return feature_source(found, sites)


def _flat(table: InputTable) -> np.ndarray:
    return by_extreme(table.tokens, table.channels).reshape(len(table.tokens), -1)


def fit(table: InputTable, settings: Settings, context: Context) -> Fitted:
    """Fit and calibrate the ridge regression.

    Notes
    -----
    1. Join the features of all tasks and sensors, with left and right as the larger and the smaller of the two.
    2. Standardise them about the point midway between the groups, and clip them.
    3. Regress +1 for PD and -1 for controls, in the dual form, with both groups weighing alike.
    4. Work out each person's margin had they been left out, and fit Platt's sigmoid to these.
    5. Fold the sigmoid into the coefficients, which then give log odds.

    References
    ----------
    ambulo's own design: a study has far more features than people, which suits a linear model with one penalty.
    """
    values, weights = _flat(table), table.balanced_weights
    scale = Scale.of(values)
    midway = scale.mean + weights @ scale.standardised(values) / weights.sum() * scale.sd
    scale = Scale(midway.astype(np.float32), scale.sd)
    inputs = scale.standardised(values).clip(-settings.clip_sd, settings.clip_sd)
    target = np.where(table.has_pd, 1.0, -1.0)
    kernel = (inputs @ inputs.T).astype(float) / inputs.shape[1] + 1
    inverse = np.linalg.inv(kernel + np.diag(settings.penalty / weights))
    dual = inverse @ target
    # The closed form for leaving out all of one person's rows at once.
    left_out = target - np.linalg.solve(inverse * (table.person_numbers[:, None] == table.person_numbers), dual)
    slope, intercept = stats.platt(MARGIN_GAIN * left_out, table.has_pd, table.person_weights)
    coefficients = (MARGIN_GAIN * slope / inputs.shape[1] * dual @ inputs).astype(np.float32)
    arrays = {
        **scale._asdict(),
        "coefficients": coefficients,
        "intercept": MARGIN_GAIN * slope * dual.sum() + intercept,
    }
    # Calibration is to the training cohort's share of PD, so that share is the threshold that treats both groups alike.
    share = float(np.average(table.has_pd, weights=table.person_weights))
    return Fitted(arrays_file(arrays), share)


def predict(model: Model, table: InputTable) -> Scores:
    """The calibrated probability, and the log odds that each task added."""
    arrays, limit = arrays_of(model), stored(Settings, model.settings).clip_sd
    terms = stored(Scale, arrays).standardised(_flat(table)).clip(-limit, limit) * arrays["coefficients"]
    by_task = terms.reshape(len(terms), len(table.tasks), -1).sum(axis=2, dtype=float)
    return Scores(expit(by_task.sum(axis=1) + arrays["intercept"]), np.where(table.done, by_task, np.nan))
