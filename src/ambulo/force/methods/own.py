"""Runs a researcher's own regressor as a force method."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ambulo.force.data import Walk, on_one_clock, with_mirrors
from ambulo.force.methods import Fitted
from ambulo.force.methods.ridge import CONTEXT, LAG_STEP
from ambulo.force.steps import RATE_HZ
from ambulo.models.methods import Context
from ambulo.models.own.recipe import Recipe
from ambulo.workflow.learner import Learner, groups_of

MAX_ROWS, BATCH = 20_000, 5000


def _lagged(signals: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each row, each column's samples around it, as `ridge` reads them."""
    around = (rows[:, None] + np.arange(-CONTEXT, CONTEXT + 1, LAG_STEP)).clip(0, len(signals) - 1)
    return signals[around].transpose(0, 2, 1).reshape(len(rows), around.shape[1] * signals.shape[1])


def _by_features(feet: Sequence[Learner], signals: np.ndarray) -> np.ndarray:
    batches = (_lagged(signals, rows) for rows in np.array_split(np.arange(len(signals)), -(-len(signals) // BATCH)))
    return np.concatenate([np.column_stack([f.numbers("predict", own, (len(own),)) for f in feet]) for own in batches])


def _by_signal(learner: Learner, signals: np.ndarray) -> np.ndarray:
    return learner.numbers("predict", signals, (len(signals), 2))


def fit(walks: Sequence[Walk], channels: Sequence[str], settings: Recipe, context: Context) -> Fitted:
    """Fit their class on whole walks, or a copy of their estimator for each foot.

    Notes
    -----
    1. As for ambulo's own methods, put offset clocks right, and add the mirror image of each walk that has one.
    2. Hand a class those walks.
    3. For an estimator, draw at most `MAX_ROWS` samples at which the foot's force was measured.

    References
    ----------
    ambulo's own design, so that another's method meets the same test as ours.
    """
    walks, rng = with_mirrors(on_one_clock(walks)), np.random.default_rng(context.seed)
    learner, groups = Learner(settings, context.seed), groups_of([walk.person for walk in walks])
    offered = {"channels": tuple(channels), "rate_hz": RATE_HZ}
    if not learner.takes_features:
        learner.fit([walk.signals for walk in walks], [walk.force_bw for walk in walks], groups, **offered)
        return Fitted({}, None, partial(_by_signal, learner))
    feet, ends = [learner, Learner(settings, context.seed)], np.cumsum([len(walk.time_s) for walk in walks])
    for own, force_bw in zip(feet, np.concatenate([walk.force_bw for walk in walks]).T):
        drawn = np.zeros(len(force_bw), bool)
        drawn[rng.permutation(np.flatnonzero(np.isfinite(force_bw)))[:MAX_ROWS]] = True
        inputs = [_lagged(walk.signals, np.flatnonzero(rows)) for walk, rows in zip(walks, np.split(drawn, ends))]
        own.fit(np.concatenate(inputs), force_bw[drawn], groups.repeat(list(map(len, inputs))), **offered)
    return Fitted({}, None, partial(_by_features, feet))
