"""Trains the measuring model, with scikit-learn alone."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from onnx import TensorProto, helper
from sklearn.ensemble import HistGradientBoostingClassifier

from ambulo.core.errors import InputError
from ambulo.core.person import Person
from ambulo.fog.measuring.examples import Example
from ambulo.fog.measuring.features_context import INPUT_NAMES, inputs_of
from ambulo.fog.measuring.features_window import FURTHER_NAMES, GYR_NAMES
from ambulo.models.graph import IR_VERSION, OPSET

ROWS = 30_000
MADE_WEIGHT = 0.5
DROPPED = {GYR_NAMES: 0.25, FURTHER_NAMES: 0.5}
"""The share of training rows from which each optional channel is hidden."""
THRESHOLD = 0.45


def training_rows(
    examples: Sequence[Example], rng: np.random.Generator, rows: int = ROWS
) -> tuple[np.ndarray, np.ndarray]:
    """Draw ticks so that cohorts count alike, and so do the people of each, and hide optional channels from some.

    Returns
    -------
    inputs : ndarray, shape (rows, len(INPUT_NAMES))
    frozen : ndarray of bool, shape (rows,)
    """
    real = [(example, 1.0) for example in examples if not example.disputed and example.judged.any()]
    weighted = real + [(made, MADE_WEIGHT) for example, _ in real for made in example.made]
    ticks = Counter[Person]()
    for example, _ in real:
        ticks[example.person] += int(example.judged.sum())
    people = Counter(person.cohort for person in ticks)
    shares = np.array([w * e.judged.sum() / ticks[e.person] / people[e.person.cohort] for e, w in weighted])
    inputs, frozen = [np.empty((0, len(INPUT_NAMES)), np.float32)], [np.empty(0, bool)]
    for (example, _), share in zip(weighted, shares / shares.sum()):
        if count := int(share * rows + rng.random()):
            drawn = np.resize(rng.permutation(np.flatnonzero(example.judged)), count)
            inputs.append(inputs_of(example.features)[drawn])
            frozen.append(example.frozen[drawn] > 0)
    table = np.concatenate(inputs)
    for names, share in DROPPED.items():
        table[np.ix_(rng.random(len(table)) < share, [name.startswith(names) for name in INPUT_NAMES])] = np.nan
    return table, np.concatenate(frozen)


def learn(examples: Sequence[Example], seed: int) -> tuple[bytes, float]:
    """The model as an ONNX graph, and its threshold."""
    inputs, frozen = training_rows(examples, np.random.default_rng(seed))
    if frozen.all() or not frozen.any():
        raise InputError("A model needs labelled time both with and without freezing to learn from.")
    inputs[:, np.isnan(inputs).all(0)] = 0
    trees = HistGradientBoostingClassifier(
        max_iter=100,
        max_leaf_nodes=16,
        min_samples_leaf=60,
        max_features=0.2,
        max_bins=32,
        early_stopping=False,
        random_state=seed,
    )
    return _graph(trees.fit(inputs, frozen)), THRESHOLD


def _graph(trees: HistGradientBoostingClassifier) -> bytes:
    # scikit-learn has no public view of these trees. A test holds the graph to its predictions.
    each = [tree.nodes for (tree,) in trees._predictors]
    nodes, tree = np.concatenate(each), np.repeat(np.arange(len(each)), [len(own) for own in each])
    number, leaf = np.concatenate([np.arange(len(own)) for own in each]), nodes["is_leaf"] > 0
    ensemble = helper.make_node(
        "TreeEnsembleRegressor",
        ["inputs"],
        ["log_odds"],
        domain="ai.onnx.ml",
        n_targets=1,
        base_values=[float(trees._baseline_prediction.item())],
        nodes_treeids=tree.tolist(),
        nodes_nodeids=number.tolist(),
        nodes_modes=np.where(leaf, "LEAF", "BRANCH_LEQ").tolist(),
        nodes_featureids=nodes["feature_idx"].tolist(),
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
        [ensemble, helper.make_node("Sigmoid", ["log_odds"], ["chance"])],
        "measuring",
        [helper.make_tensor_value_info("inputs", TensorProto.FLOAT, [None, len(INPUT_NAMES)])],
        [helper.make_tensor_value_info("chance", TensorProto.FLOAT, [None, 1])],
    )
    opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid("ai.onnx.ml", 3)]
    return helper.make_model(graph, ir_version=IR_VERSION, opset_imports=opsets).SerializeToString()
