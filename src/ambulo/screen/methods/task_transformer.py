"""The paper's method: a three-layer Transformer over one token for each task. Its settings also give ablations."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from ambulo.models.arrays import arrays_file, arrays_of
from ambulo.models.graph import GRAPH_FILE, WEIGHTS_FILE, session
from ambulo.models.methods import Context, setting
from ambulo.models.model import Model
from ambulo.screen.inputs import InputTable
from ambulo.screen.methods import Fitted, Scores
from ambulo.screen.parameters import stored
from ambulo.screen.tokens import TokenSettings, source, task_tokens
from ambulo.stats.scaling import Scale

__all__ = ["Settings", "fit", "predict", "source"]
READOUT = "share of attention"
CONTINUES = True


@dataclass(frozen=True)
class Schedule:
    """How a network trains. The defaults are the paper's; `patience` is in epochs."""

    epochs: int = setting(200, 1)
    patience: int = setting(40, 1)
    batch_size: int = setting(16, 1)
    learning_rate: float = setting(3e-4, search=(3e-5, 3e-3))
    weight_decay: float = setting(1e-3, search=(1e-5, 0.1))
    dropout: float = setting(0.3, 0, 0.9, search=(0.0, 0.5))


@dataclass(frozen=True)
class Settings(TokenSettings, Schedule):
    """The tokens, the schedule, and the two parts that ablations take out."""

    positions: bool = True
    """Whether a token is told its task. Ablation B is without."""
    attention: bool = True
    """Whether tokens attend to each other. Ablation C takes their mean instead."""


def validity(tokens: np.ndarray) -> np.ndarray:
    """1 for each token that was measured and else 0, of shape (occasions, tokens).

    Parameters
    ----------
    tokens : ndarray, shape (occasions, tokens, width)
        NaN for what is missing.
    """
    return np.isfinite(tokens).any(axis=2).astype(np.float32)


def fit(table: InputTable, settings: Settings, context: Context) -> Fitted:
    """Train the aggregator on frozen tokens, from scratch or from `context.start`.

    Notes
    -----
    1. Take one token for each task, and standardise each feature over the tokens that are present.
    2. Train `Aggregator` by `train_classifier`, with missing tokens masked.
    3. Keep its graph for prediction, and its weights for carrying on.

    Unlike in the paper, tokens may be band powers, so that a study without acceleration can use the method.

    References
    ----------
    The screening paper (docs/papers/screening.md), sections 3.3 to 3.8.
    """
    from ambulo.models.loop import seeded
    from ambulo.models.weights import restore, to_safetensors, weights_of
    from ambulo.screen.methods.aggregator import Aggregator, head_graph, train_classifier

    tokens = task_tokens(table, settings)
    scale, shape = Scale.of(tokens), tokens.shape[1:]
    inputs, valid = scale.standardised(tokens), validity(tokens)
    with seeded(context.seed) as rng:
        network = Aggregator(shape[0], shape[1], settings.dropout, settings.positions, settings.attention)
        if context.start:
            restore(network, weights_of(context.start))
        train_classifier(network, lambda rows: (inputs[rows], valid[rows]), table, settings, context, rng)
    files = {GRAPH_FILE: head_graph(network, *shape), WEIGHTS_FILE: to_safetensors(network)}
    return Fitted(files | arrays_file(scale._asdict()))


def run_head(model: Model, tokens: np.ndarray, valid: np.ndarray, tasks: int) -> Scores:
    """Run a model's graph from tokens to scores, adding up the attention that each task's tokens got.

    Parameters
    ----------
    tokens : ndarray, shape (occasions, tokens, width)
        Standardised, with 0 for what is missing.
    valid : ndarray, shape (occasions, tokens)
        As `validity` gives it.
    """
    logits, attention = session(model.files[GRAPH_FILE]).run(None, {"tokens": tokens, "valid": valid})
    return Scores(softmax(logits.astype(float), axis=1)[:, 1], attention.reshape(len(tokens), tasks, -1).sum(axis=2))


def predict(model: Model, table: InputTable) -> Scores:
    """The network's uncalibrated probability and, if it attends, each task's share of the attention."""
    settings, scale = stored(Settings, model.settings), stored(Scale, arrays_of(model))
    tokens = task_tokens(table, settings)
    scores = run_head(model, scale.standardised(tokens), validity(tokens), len(table.tasks))
    return scores if settings.attention else Scores(scores.p_pd)
