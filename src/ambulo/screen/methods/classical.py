"""The paper's six classical baselines (its Table 5), on the flattened task tokens.

What the libraries fit is kept as plain arrays, because their own formats are pickles.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import expit

from ambulo.core.person import Person
from ambulo.models.arrays import arrays_file, arrays_of
from ambulo.models.methods import Context, setting
from ambulo.models.model import Model
from ambulo.screen.inputs import InputTable
from ambulo.screen.methods import Fitted, Scores
from ambulo.screen.parameters import stored
from ambulo.screen.tokens import TokenSettings, source, task_tokens
from ambulo.stats.classification import logistic_regression, platt
from ambulo.stats.scaling import Scale
from ambulo.workflow.splits import person_folds

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

__all__ = ["Settings", "fit", "predict", "source"]


class Linear(NamedTuple):
    """A linear classifier: `coefficients` of shape (features,), and an `intercept` of shape (1,)."""

    coefficients: np.ndarray
    intercept: np.ndarray

    def decision(self, inputs: np.ndarray) -> np.ndarray:
        """The margin of each row, of shape (rows,).

        Parameters
        ----------
        inputs : ndarray, shape (rows, features)
        """
        return inputs @ self.coefficients + self.intercept


class RadialBasis(NamedTuple):
    """Support `vectors` of shape (vectors, features), their `dual` weights, and two arrays of shape (1,)."""

    vectors: np.ndarray
    dual: np.ndarray
    gamma: np.ndarray
    intercept: np.ndarray

    def decision(self, inputs: np.ndarray) -> np.ndarray:
        """The margin of each row, of shape (rows,).

        Parameters
        ----------
        inputs : ndarray, shape (rows, features)
        """
        from scipy.spatial.distance import cdist

        return np.exp(-self.gamma * cdist(inputs, self.vectors, "sqeuclidean")) @ self.dual + self.intercept


class Forest(NamedTuple):
    """Trees whose leaves add up. Their nodes follow each other in arrays of shape (nodes,)."""

    roots: np.ndarray
    """Where each tree begins, of shape (trees,)."""
    left: np.ndarray
    """The child for a `feature` at or below `threshold`, counted from the root. It is negative at a leaf."""
    right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    value: np.ndarray

    def decision(self, inputs: np.ndarray) -> np.ndarray:
        """The margin of each row, of shape (rows,).

        Parameters
        ----------
        inputs : ndarray, shape (rows, features)
        """
        nodes = np.tile(self.roots, (len(inputs), 1))
        for _ in self.left:  # No path is longer than this, even in a damaged file.
            if not (inner := self.left[nodes] >= 0).any():
                break
            values = np.take_along_axis(inputs, np.maximum(self.feature[nodes], 0), axis=1)
            child = np.where(values <= self.threshold[nodes], self.left[nodes], self.right[nodes])
            nodes = np.where(inner, self.roots + child, nodes)
        return self.value[nodes].sum(axis=1)


LEARNERS: dict[str, type[Linear | RadialBasis | Forest]] = {"logistic": Linear, "svm-linear": Linear}
LEARNERS |= {"svm-rbf": RadialBasis, "random-forest": Forest, "gradient-boosting": Forest, "xgboost": Forest}


@dataclass(frozen=True)
class Settings(TokenSettings):
    """The tokens, the learner, and its size."""

    learner: str = setting("logistic", choices=tuple(LEARNERS))
    capacity: float = setting(1.0, 1e-3, search=(0.1, 4.0))
    """Multiplies the paper's C, or its number of trees."""


def estimator(settings: Settings, seed: int, gamma: float) -> "BaseEstimator":
    """The unfitted learner with the paper's hyperparameters. `gamma` is the width of the RBF kernel."""
    from sklearn import ensemble, svm

    def trees(count: int) -> int:
        return max(1, round(count * settings.capacity))

    match settings.learner:
        case "logistic":
            return logistic_regression(10 / settings.capacity, max_iter=2000)
        case "svm-linear":
            return svm.SVC(kernel="linear", C=0.1 * settings.capacity)
        case "svm-rbf":
            return svm.SVC(C=settings.capacity, gamma=gamma)
        case "random-forest":
            return ensemble.RandomForestClassifier(trees(500), min_samples_split=4, random_state=seed)
        case "gradient-boosting":
            return ensemble.GradientBoostingClassifier(
                n_estimators=trees(200), max_depth=4, learning_rate=0.05, init="zero", random_state=seed
            )
    from xgboost import XGBClassifier

    shares = {"subsample": 0.8, "colsample_bytree": 0.8, "base_score": 0.5}
    return XGBClassifier(
        n_estimators=trees(300), max_depth=5, learning_rate=0.05, n_jobs=1, random_state=seed, **shares
    )


def as_arrays(fitted: "BaseEstimator", learner: str) -> Linear | RadialBasis | Forest:
    """What a fitted estimator of this `learner` decides by."""
    if learner == "svm-rbf":
        return RadialBasis(fitted.support_vectors_, fitted.dual_coef_[0], np.array([fitted.gamma]), fitted.intercept_)
    if learner in ("logistic", "svm-linear"):
        return Linear(fitted.coef_[0], fitted.intercept_)
    if learner == "xgboost":
        dump = json.loads(fitted.get_booster().save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
        # XGBoost goes left below a split's value, and keeps a leaf's value in the same list.
        return _forest(
            (t["left_children"], t["right_children"], t["split_indices"], np.nextafter(splits, -np.inf), splits)
            for t in dump
            for splits in [np.array(t["split_conditions"], np.float32)]
        )
    trees = [member.tree_ for member in np.ravel(fitted.estimators_)]
    weight = 1 / len(trees) if learner == "random-forest" else fitted.learning_rate
    return _forest(
        (t.children_left, t.children_right, t.feature, t.threshold, weight * t.value[:, 0, -1]) for t in trees
    )


def _forest(trees: Iterable[tuple[np.ndarray, ...]]) -> Forest:
    """Each tree gives the fields of `Forest` that follow `roots`."""
    columns = list(zip(*trees))
    return Forest(np.cumsum([0, *map(len, columns[0][:-1])]), *map(np.concatenate, columns))


def fit(table: InputTable, settings: Settings, context: Context) -> Fitted:
    """Fit one of the six learners, with both groups weighing alike.

    Notes
    -----
    1. Standardise the tokens, put 0 for missing ones, and join each occasion's into one row.
    2. For a support vector machine, fit Platt's sigmoid to its margins on five inner folds by person.
    3. Fit the learner on everyone, and keep it as arrays.

    References
    ----------
    The screening paper (docs/papers/screening.md), section 3.7 and Table 5.
    """
    tokens = task_tokens(table, settings)
    scale = Scale.of(tokens)
    inputs, truth, weights = scale.standardised(tokens).reshape(len(tokens), -1), table.has_pd, table.balanced_weights

    def fitted(people: Sequence[Person]) -> Linear | RadialBasis | Forest:
        rows = table.among(people)
        learner = estimator(settings, context.seed, 1 / (inputs.shape[1] * float(inputs.var()) + 1e-12))
        learner.fit(inputs[rows], truth[rows].astype(int), sample_weight=weights[rows])
        return as_arrays(learner, settings.learner)

    link = (1.0, 0.0)
    if settings.learner.startswith("svm"):
        margins = np.zeros(len(truth))
        for fold in person_folds(table.groups, 5, context.seed):
            rows = table.among(fold.test)
            margins[rows] = fitted(fold.train).decision(inputs[rows])
        link = platt(margins, truth, weights)
    return Fitted(arrays_file({**fitted(list(table.groups))._asdict(), **scale._asdict(), "link": np.array(link)}))


def predict(model: Model, table: InputTable) -> Scores:
    """The forest's share of votes, or the sigmoid of any other learner's margin."""
    arrays, settings = arrays_of(model), stored(Settings, model.settings)
    tokens = stored(Scale, arrays).standardised(task_tokens(table, settings))
    margin = stored(LEARNERS[settings.learner], arrays).decision(tokens.reshape(len(tokens), -1))
    slope, intercept = arrays["link"]
    return Scores(margin.clip(0, 1) if settings.learner == "random-forest" else expit(slope * margin + intercept))
