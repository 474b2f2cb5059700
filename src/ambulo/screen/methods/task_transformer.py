"""The paper's method: a three-layer Transformer over one token for each task. Its settings also give ablations."""

from dataclasses import asdict, dataclass

import numpy as np
from scipy.special import softmax

from ambulo.models.arrays import arrays_file, arrays_of
from ambulo.models.graph import GRAPH_FILE, WEIGHTS_FILE, session
from ambulo.models.methods import Context, setting
from ambulo.models.model import Model
from ambulo.screen.data import Cohort
from ambulo.screen.methods import Fitted, Scores
from ambulo.screen.tokens import TokenSettings, scaling, source, standardised, task_tokens

__all__ = ["Settings", "fit", "predict", "source"]
READOUT = "share of attention"
CONTINUES = True


@dataclass(frozen=True)
class Schedule:
    epochs: int = setting(200, 1)
    patience: int = setting(40, 1)
    batch_size: int = setting(16, 1)
    learning_rate: float = setting(3e-4, search=(3e-5, 3e-3))
    weight_decay: float = setting(1e-3, search=(1e-5, 0.1))
    dropout: float = setting(0.3, 0, 0.9, search=(0.0, 0.5))


@dataclass(frozen=True)
class Settings(TokenSettings, Schedule):
    positions: bool = True
    attention: bool = True


def validity(tokens: np.ndarray) -> np.ndarray:
    return np.isfinite(tokens).any(axis=2).astype(np.float32)


def fit(cohort: Cohort, settings: Settings, context: Context) -> Fitted:
    from ambulo.models.loop import seeded
    from ambulo.models.weights import restore, to_safetensors, weights_of
    from ambulo.screen.methods.aggregator import Aggregator, head_graph, train_classifier

    tokens = task_tokens(cohort, asdict(settings))
    scale, shape = scaling(tokens), tokens.shape[1:]
    inputs, valid = standardised(tokens, scale), validity(tokens)
    with seeded(context.seed) as rng:
        network = Aggregator(shape[0], shape[1], settings.dropout, settings.positions, settings.attention)
        if context.start:
            restore(network, weights_of(context.start))
        train_classifier(network, lambda rows: (inputs[rows], valid[rows]), cohort, settings, context, rng)
    return Fitted(
        {GRAPH_FILE: head_graph(network, *shape), WEIGHTS_FILE: to_safetensors(network), **arrays_file(scale)}
    )


def run_head(model: Model, tokens: np.ndarray, valid: np.ndarray, tasks: int) -> Scores:
    logits, attention = session(model.files[GRAPH_FILE]).run(None, {"tokens": tokens, "valid": valid})
    return Scores(softmax(logits.astype(float), axis=1)[:, 1], attention.reshape(len(tokens), tasks, -1).sum(axis=2))


def predict(model: Model, cohort: Cohort) -> Scores:
    tokens = task_tokens(cohort, model.settings)
    scores = run_head(model, standardised(tokens, arrays_of(model)), validity(tokens), len(cohort.tasks))
    return scores if model.settings["attention"] else Scores(scores.p_pd)
