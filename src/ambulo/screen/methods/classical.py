"""The paper's six classical baselines (its Table 5), on the flattened task tokens.

What the libraries fit is kept as plain arrays, because their own formats are pickles.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from ambulo.models.arrays import arrays_file, arrays_of
from ambulo.models.methods import Context, setting
from ambulo.models.model import Model
from ambulo.screen.data import Cohort
from ambulo.screen.methods import Fitted, Scores
from ambulo.screen.tokens import TokenSettings, scaling, source, standardised, task_tokens
from ambulo.stats import platt
from ambulo.workflow.splits import person_folds

__all__ = ["Settings", "fit", "predict", "source"]
LEARNERS = ("logistic", "svm-linear", "svm-rbf", "random-forest", "gradient-boosting", "xgboost")
TREE_COLUMNS = ("left", "right", "feature", "threshold", "value")
Arrays = dict[str, Any]


@dataclass(frozen=True)
class Settings(TokenSettings):
    learner: str = setting("logistic", choices=LEARNERS)
    capacity: float = setting(1.0, 1e-3, search=(0.1, 4.0))
    """Multiplies the paper's C, or its number of trees."""


def estimator(settings: Settings, seed: int, gamma: float) -> Any:
    from sklearn import ensemble, linear_model, svm

    def trees(count: int) -> int:
        return max(1, round(count * settings.capacity))

    match settings.learner:
        case "logistic":
            return linear_model.LogisticRegression(C=0.1 * settings.capacity, max_iter=2000)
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


def as_arrays(fitted: Any, learner: str) -> Arrays:
    if learner == "svm-rbf":
        return {"vectors": fitted.support_vectors_, "dual": fitted.dual_coef_[0], "gamma": fitted.gamma} | {
            "intercept": fitted.intercept_
        }
    if learner in ("logistic", "svm-linear"):
        return {"coefficients": fitted.coef_[0], "intercept": fitted.intercept_}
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


def _forest(trees: Any) -> Arrays:
    columns = list(zip(*trees))
    arrays = {name: np.concatenate(parts) for name, parts in zip(TREE_COLUMNS, columns)}
    return arrays | {"roots": np.cumsum([0, *map(len, columns[0][:-1])])}


def decision(arrays: Arrays, inputs: np.ndarray) -> np.ndarray:
    if "coefficients" in arrays:
        return inputs @ arrays["coefficients"] + arrays["intercept"]
    if "vectors" in arrays:
        from scipy.spatial.distance import cdist

        return (
            np.exp(-arrays["gamma"] * cdist(inputs, arrays["vectors"], "sqeuclidean")) @ arrays["dual"]
            + arrays["intercept"]
        )
    nodes = np.tile(arrays["roots"], (len(inputs), 1))
    for _ in arrays["left"]:  # No path is longer than this, even in a damaged file.
        if not (inner := arrays["left"][nodes] >= 0).any():
            break
        values = np.take_along_axis(inputs, np.maximum(arrays["feature"][nodes], 0), axis=1)
        child = np.where(values <= arrays["threshold"][nodes], arrays["left"][nodes], arrays["right"][nodes])
        nodes = np.where(inner, arrays["roots"] + child, nodes)
    return arrays["value"][nodes].sum(axis=1)


def _inputs(tokens: np.ndarray, scale: Arrays) -> np.ndarray:
    return standardised(tokens, scale).reshape(len(tokens), -1)


def fit(cohort: Cohort, settings: Settings, context: Context) -> Fitted:
    tokens = task_tokens(cohort, asdict(settings))
    scale = scaling(tokens)
    inputs, truth, weights = _inputs(tokens, scale), cohort.has_pd, cohort.balanced_weights

    def fitted(people: Sequence[str]) -> Arrays:
        rows = np.isin(cohort.subjects, people)
        learner = estimator(settings, context.seed, 1 / (inputs.shape[1] * float(inputs.var()) + 1e-12))
        return as_arrays(
            learner.fit(inputs[rows], truth[rows].astype(int), sample_weight=weights[rows]), settings.learner
        )

    link = (1.0, 0.0)
    if settings.learner.startswith("svm"):
        margins = np.zeros(len(truth))
        for fold in person_folds(cohort.groups, 5, context.seed):
            rows = np.isin(cohort.subjects, fold.test)
            margins[rows] = decision(fitted(fold.train), inputs[rows])
        link = platt(margins, truth, weights)
    return Fitted(arrays_file({**fitted(list(cohort.groups)), **scale, "link": np.array(link)}))


def predict(model: Model, cohort: Cohort) -> Scores:
    arrays = arrays_of(model)
    margin = decision(arrays, _inputs(task_tokens(cohort, model.settings), arrays))
    slope, intercept = arrays["link"]
    return Scores(
        margin.clip(0, 1) if model.settings["learner"] == "random-forest" else expit(slope * margin + intercept)
    )
