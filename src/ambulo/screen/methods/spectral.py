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
from ambulo.screen.data import Cohort
from ambulo.screen.features import by_extreme
from ambulo.screen.methods import Fitted, Scores
from ambulo.screen.sources import Source, feature_source
from ambulo.screen.tokens import scaling, standardised
from ambulo.workflow.loading import Survey

READOUT = "log odds added"


@dataclass(frozen=True)
class Settings:
    penalty: float = setting(0.3, 1e-6, search=(0.01, 10.0))
    """Relative to the number of features."""
    clip_sd: float = setting(3.0, 0.1, search=(1.0, 6.0))


def source(found: Survey, sites: Sequence[str] | None, settings: Settings, context: Context) -> Source:
    return feature_source(found, sites)


def _flat(cohort: Cohort) -> np.ndarray:
    return by_extreme(cohort.tokens, cohort.channels).reshape(len(cohort.tokens), -1)


def fit(cohort: Cohort, settings: Settings, context: Context) -> Fitted:
    values, weights = _flat(cohort), cohort.balanced_weights
    scale = scaling(values)
    scale["mean"] += weights @ standardised(values, scale) / weights.sum() * scale["sd"]
    inputs = standardised(values, scale).clip(-settings.clip_sd, settings.clip_sd)
    target = np.where(cohort.has_pd, 1.0, -1.0)
    inverse = np.linalg.inv(
        (inputs @ inputs.T).astype(float) / inputs.shape[1] + 1 + np.diag(settings.penalty / weights)
    )
    dual = inverse @ target
    # The closed form for leaving out all of one person's rows at once.
    left_out = target - np.linalg.solve(inverse * (cohort.subjects[:, None] == cohort.subjects), dual)
    slope, intercept = stats.platt(10 * left_out, cohort.has_pd, cohort.person_weights)
    coefficients = (10 * slope / inputs.shape[1] * dual @ inputs).astype(np.float32)
    arrays = {**scale, "coefficients": coefficients, "intercept": 10 * slope * dual.sum() + intercept}
    # Calibration is to the training cohort's share of PD, so that share is the threshold that treats both groups alike.
    share = float(np.average(cohort.has_pd, weights=cohort.person_weights))
    return Fitted(arrays_file(arrays), share)


def predict(model: Model, cohort: Cohort) -> Scores:
    arrays, limit = arrays_of(model), model.settings["clip_sd"]
    terms = standardised(_flat(cohort), arrays).clip(-limit, limit) * arrays["coefficients"]
    by_task = terms.reshape(len(terms), len(cohort.tasks), -1).sum(axis=2, dtype=float)
    return Scores(expit(by_task.sum(axis=1) + arrays["intercept"]), np.where(cohort.done, by_task, np.nan))
