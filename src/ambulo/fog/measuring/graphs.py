"""Fits scikit-learn's classifiers, and writes each as an ONNX graph from the inputs to log odds."""

import warnings
from collections.abc import Sequence

import numpy as np
from onnx import TensorProto, helper
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from ambulo.models.graph import IR_VERSION, OPSET, from_text
from ambulo.stats.classification import logistic_regression

MOST_DEVIATIONS = 4.0
_DENSE = """
dense (float[N, C] inputs) => (float[N, 1] log_odds) {{
    centred = Sub(inputs, mean)
    scaled = Div(centred, deviation)
    missing = IsNaN(scaled)
    filled = Where(missing, zero, scaled)
    standard = Clip(filled, low, high)
    {layers}
}}"""


class _Standardiser:
    """A missing input counts as an average one."""

    def __init__(self, inputs: np.ndarray) -> None:
        counts = np.maximum(np.isfinite(inputs).sum(0), 1).astype(np.float32)
        self.mean = np.nansum(inputs, 0) / counts
        self.deviation = np.sqrt(np.nansum((inputs - self.mean) ** 2, 0) / counts) + np.float32(1e-3)
        self.standard = np.nan_to_num((inputs - self.mean) / self.deviation).clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)

    def graph(self, layers: str, **weights: np.ndarray) -> bytes:
        fixed = {"zero": 0.0, "low": -MOST_DEVIATIONS, "high": MOST_DEVIATIONS}
        constants = {"mean": self.mean, "deviation": self.deviation, **fixed, **weights}
        return from_text(_DENSE.format(layers=layers), constants).SerializeToString()


def linear(
    inputs: np.ndarray, truth: np.ndarray, views: Sequence[np.ndarray], penalty: float, cut: float | None = None
) -> bytes:
    """The mean of ridge logistic regressions, one for each view.

    Parameters
    ----------
    inputs : ndarray, shape (rows, columns)
    truth : ndarray of bool, shape (rows,)
    views : sequence of ndarray of bool, shape (columns,)
        The columns that each reads.
    penalty : float
        On half the sum of squared weights, beside the mean loss.
    cut : float, optional
        Move the log odds so that as many rows lie above this as are true.
    """
    scale, weights, bias = _Standardiser(inputs), np.zeros((inputs.shape[1], 1)), np.zeros(1)
    for view in views:
        fitted = logistic_regression(penalty * len(truth), tol=1e-3, max_iter=300)
        fitted.fit(scale.standard[:, view], truth)
        weights[view] += fitted.coef_.T / len(views)
        bias += fitted.intercept_ / len(views)
    if cut is not None:
        bias = cut - np.quantile(scale.standard @ weights, [1 - truth.mean()])
    return scale.graph("log_odds = Gemm(standard, weights, bias)", weights=weights, bias=bias)


def network(inputs: np.ndarray, truth: np.ndarray, view: np.ndarray, seed: int, members: int = 3) -> bytes:
    """The mean of small networks with one hidden layer.

    Parameters
    ----------
    inputs : ndarray, shape (rows, columns)
    truth : ndarray of bool, shape (rows,)
    view : ndarray of bool, shape (columns,)
        The columns that they read.
    """
    scale, batch = _Standardiser(inputs), int(np.clip(len(truth) // 20, 1, 256))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # Stopping early is meant.
        fitted = [
            MLPClassifier(
                (32,), alpha=0.1, batch_size=batch, learning_rate_init=0.004, max_iter=8, random_state=own
            ).fit(scale.standard[:, view], truth)
            for own in np.random.default_rng(seed).integers(2**31, size=members)
        ]
    inner = np.zeros((len(view), 32 * members))
    inner[view] = np.hstack([own.coefs_[0] for own in fitted])
    return scale.graph(
        "sums = Gemm(standard, inner, inner_bias)\nhidden = Relu(sums)\nlog_odds = Gemm(hidden, outer, outer_bias)",
        inner=inner,
        inner_bias=np.hstack([own.intercepts_[0] for own in fitted]),
        outer=np.vstack([own.coefs_[1] for own in fitted]) / members,
        outer_bias=np.mean([own.intercepts_[1] for own in fitted], axis=0),
    )


def trees(inputs: np.ndarray, truth: np.ndarray, view: np.ndarray, seed: int) -> bytes:
    """Boosted trees: fewer of them for few rows.

    Parameters
    ----------
    inputs : ndarray, shape (rows, columns)
    truth : ndarray of bool, shape (rows,)
    view : ndarray of bool, shape (columns,)
        The columns that they read.
    """
    columns = np.flatnonzero(view & np.isfinite(inputs).any(0))
    fitted = HistGradientBoostingClassifier(
        learning_rate=0.15,
        max_iter=int(np.clip(len(truth) // 150, 15, 80)),
        max_leaf_nodes=8,
        min_samples_leaf=int(np.clip(len(truth) // 200, 5, 60)),
        max_features=0.1,
        max_bins=24,
        early_stopping=False,
        random_state=seed % 2**32,
    )
    return trees_graph(fitted.fit(inputs[:, columns], truth), columns, len(view))


def trees_graph(fitted: HistGradientBoostingClassifier, columns: np.ndarray, width: int) -> bytes:
    """The graph of trees that were fitted on some of `width` inputs.

    Parameters
    ----------
    columns : ndarray of int, shape (columns,)
    """
    # scikit-learn has no public view of these trees. A test holds the graph to its predictions.
    each = [tree.nodes for (tree,) in fitted._predictors]
    nodes, tree = np.concatenate(each), np.repeat(np.arange(len(each)), [len(own) for own in each])
    number, leaf = np.concatenate([np.arange(len(own)) for own in each]), nodes["is_leaf"] > 0
    ensemble = helper.make_node(
        "TreeEnsembleRegressor",
        ["inputs"],
        ["log_odds"],
        domain="ai.onnx.ml",
        n_targets=1,
        base_values=[float(fitted._baseline_prediction.item())],
        nodes_treeids=tree.tolist(),
        nodes_nodeids=number.tolist(),
        nodes_modes=np.where(leaf, "LEAF", "BRANCH_LEQ").tolist(),
        nodes_featureids=columns[nodes["feature_idx"]].tolist(),
        nodes_values=nodes["num_threshold"].clip(-1e30, 1e30).tolist(),
        nodes_truenodeids=nodes["left"].tolist(),
        nodes_falsenodeids=nodes["right"].tolist(),
        nodes_missing_value_tracks_true=nodes["missing_go_to_left"].tolist(),
        target_treeids=tree[leaf].tolist(),
        target_nodeids=number[leaf].tolist(),
        target_ids=[0] * leaf.sum(),
        target_weights=nodes["value"][leaf].tolist(),
    )
    graph = helper.make_graph(
        [ensemble],
        "trees",
        [helper.make_tensor_value_info("inputs", TensorProto.FLOAT, [None, width])],
        [helper.make_tensor_value_info("log_odds", TensorProto.FLOAT, [None, 1])],
    )
    opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid("ai.onnx.ml", 3)]
    return helper.make_model(graph, ir_version=IR_VERSION, opset_imports=opsets).SerializeToString()
