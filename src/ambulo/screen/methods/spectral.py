"""The default: ridge regression on the spectra and named measures of all tasks and sensors.

It is linear, so a person's log odds are a sum over tasks, and over measures. Features are centred midway between the
two groups, so what is missing adds no evidence either way.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from ambulo import stats
from ambulo.models.arrays import arrays_file, arrays_of
from ambulo.models.methods import Context, setting
from ambulo.models.model import Model
from ambulo.screen.drivers import Controls, Drivers
from ambulo.screen.features import SIZE, by_extreme
from ambulo.screen.inputs import InputTable
from ambulo.screen.methods import Fitted, Scores
from ambulo.screen.parameters import Parameters, stored
from ambulo.screen.sources import Source, feature_source
from ambulo.stats.scaling import Scale
from ambulo.workflow.loading import Survey

READOUT = "log odds added"
MARGIN_GAIN = 10
"""Ridge margins are small. Enlarged, they need a slope that the calibration's own penalty hardly shrinks."""
NAMED_WEIGHTS = (0.0, 0.03, 0.1, 0.3, 1.0)
"""What the named measures together may weigh, where the spectra together weigh 1."""


@dataclass(frozen=True)
class Settings:
    """How strongly the regression is restrained, and what it may use."""

    penalty: float = setting(0.3, 1e-6, search=(0.01, 10.0))
    """Relative to the number of features."""
    clip_sd: float = setting(3.0, 0.1, search=(1.0, 6.0))
    """Standard scores are cut off here, so that no odd feature decides alone."""
    named: bool = True
    """Whether the named measures are offered beside the spectra."""


def source(found: Survey, sites: Sequence[str] | None, settings: Settings, context: Context) -> Source:
    """The spectral features and named measures of the sensors that most recordings have."""
    return replace(feature_source(found, sites), named=settings.named)


class _Ridge(NamedTuple):
    """The log odds are a row of the kernel times `dual`, plus `intercept`. `loss` is that of people left out."""

    dual: np.ndarray
    intercept: float
    loss: float


def fit(table: InputTable, settings: Settings, context: Context) -> Fitted:
    """Fit and calibrate the ridge regression.

    Notes
    -----
    1. Join the features of all tasks and sensors, with left and right as the larger and the smaller of the two.
    2. Standardise them about the point midway between the groups, and clip them.
    3. Regress +1 for PD and -1 for controls, in the dual form, with both groups weighing alike.
    4. Work out each person's margin had they been left out, and fit Platt's sigmoid to these.
    5. Do so for each of `NAMED_WEIGHTS`, and keep the one with the least log loss on the people left out.
    6. Fold the sigmoid into the coefficients, which then give log odds.

    References
    ----------
    ambulo's own design: a study has far more features than people, which suits a linear model with one penalty.
    """
    values = by_extreme(table.tokens, table.channels)
    is_named = np.broadcast_to(np.arange(values.shape[-1]) >= SIZE, values.shape[1:]).ravel()
    flat, weights = values.reshape(len(values), -1), table.balanced_weights
    scale = Scale.of(flat)
    midway = scale.mean + weights @ scale.standardised(flat) / weights.sum() * scale.sd
    scale = Scale(midway.astype(np.float32), scale.sd)
    inputs = scale.standardised(flat).clip(-settings.clip_sd, settings.clip_sd)

    # Each block's features share its weight evenly.
    offered = is_named & inputs.any(axis=0)
    offered[offered] = _in_half_of_each_group(flat[:, offered], table)
    spectra, named = (np.float32(1 / max(block.sum(), 1)) * block for block in (~is_named, offered))
    of_spectra, of_named = _kernel(inputs[:, ~is_named]), _kernel(inputs[:, offered])
    ridges = {
        weight: _ridge(of_spectra + weight * of_named, table, settings.penalty)
        for weight in (NAMED_WEIGHTS if offered.any() else (0.0,))
    }
    weight, ridge = min(ridges.items(), key=lambda item: item[1].loss)

    coefficients = (ridge.dual @ inputs * (spectra + weight * named)).astype(np.float32)
    kept = ~is_named | (weight > 0)
    arrays = {name: array[kept] for name, array in {**scale._asdict(), "coefficients": coefficients}.items()}
    if weight:
        arrays |= Controls.of(values[~table.has_pd, ..., SIZE:], table.person_weights[~table.has_pd])._asdict()
    # Calibration is to the training cohort's share of PD, so that share is the threshold that treats both groups alike.
    share = float(np.average(table.has_pd, weights=table.person_weights))
    return Fitted(arrays_file({**arrays, "intercept": ridge.intercept}), share, named=weight > 0)


def _in_half_of_each_group(flat: np.ndarray, table: InputTable) -> np.ndarray:
    """Whether each feature was measured that often. Otherwise there is no telling where midway lies."""
    measured, weights = np.isfinite(flat), table.person_weights
    groups = (weights * table.has_pd, weights * ~table.has_pd)
    return np.all([2 * group @ measured >= group.sum() for group in groups], axis=0)


def _kernel(inputs: np.ndarray) -> np.ndarray:
    return (inputs @ inputs.T).astype(float) / max(inputs.shape[1], 1)


def _ridge(kernel: np.ndarray, table: InputTable, penalty: float) -> _Ridge:
    target, weights, person = np.where(table.has_pd, 1.0, -1.0), table.balanced_weights, table.person_numbers
    inverse = np.linalg.inv(kernel + 1 + np.diag(penalty / weights))
    dual = inverse @ target
    # The closed form for leaving out all of one person's rows at once.
    left_out = MARGIN_GAIN * (target - np.linalg.solve(inverse * (person[:, None] == person), dual))
    slope, intercept = stats.platt(left_out, table.has_pd, table.person_weights)
    # The loss weighs both groups alike, so the cohort's share of PD is taken out of the log odds.
    even_odds = slope * left_out + intercept - logit(np.average(table.has_pd, weights=table.person_weights))
    loss = np.average(np.logaddexp(0, -target * even_odds), weights=weights)
    dual *= MARGIN_GAIN * slope
    return _Ridge(dual, dual.sum() + intercept, float(loss))


def predict(model: Model, table: InputTable) -> Scores:
    """The calibrated probability, and the log odds that each task, each named measure and the spectra added."""
    arrays, named = arrays_of(model), Parameters.of(model).named
    limit = stored(Settings, {"named": False, **model.settings}).clip_sd
    values = by_extreme(table.tokens if named else table.tokens[..., :SIZE], table.channels)
    inputs = stored(Scale, arrays).standardised(values.reshape(len(values), -1)).clip(-limit, limit)
    terms = (inputs * arrays["coefficients"]).reshape(values.shape)
    by_task, intercept = terms.sum(axis=(2, 3), dtype=float), arrays["intercept"].item()
    parts = terms.sum(axis=(1, 2), dtype=float)
    weighed = arrays["coefficients"].reshape(values.shape[1:]).any(axis=1, keepdims=True)
    used = np.where(weighed, values, np.nan)[..., SIZE:]
    standing = stored(Controls, arrays).standing(used) if named else used[:, 0]
    drivers = Drivers(intercept, parts[:, :SIZE].sum(axis=1), parts[:, SIZE:], standing)
    return Scores(expit(by_task.sum(axis=1) + intercept), np.where(table.done, by_task, np.nan), drivers)
