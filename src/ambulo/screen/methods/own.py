"""Runs a researcher's own classifier as a screening method."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from ambulo import stats
from ambulo.models.methods import Context
from ambulo.models.model import Model
from ambulo.models.own.recipe import Recipe
from ambulo.models.own.unstored import held_by
from ambulo.screen.features import RATE_HZ, by_extreme
from ambulo.screen.inputs import InputTable
from ambulo.screen.methods import Fitted, Scores
from ambulo.screen.protocols import smaller_group
from ambulo.screen.sources import Source, feature_source
from ambulo.workflow.learner import Learner, groups_of
from ambulo.workflow.loading import Survey
from ambulo.workflow.splits import folds_by_id

INNER_FOLDS = 5


class Screening(NamedTuple):
    """A fitted learner, with the line from its margins to log odds if it gives no probabilities."""

    learner: Learner
    line: tuple[float, float] | None

    def chances(self, scores: np.ndarray) -> np.ndarray:
        """The probability of PD, of the same shape.

        Parameters
        ----------
        scores : ndarray, shape (occasions,)
        """
        return expit(np.polyval(self.line, scores)) if self.line else scores


def source(found: Survey, sites: Sequence[str] | None, settings: Recipe, context: Context) -> Source:
    """The default method's channels: their spectral features for an estimator, and their samples for a class."""
    usual = feature_source(found, sites)
    return usual if Learner(settings, context.seed).takes_features else replace(usual, kind="signal")


def _inputs(table: InputTable) -> Any:
    if table.kind == "features":
        return by_extreme(table.tokens, table.channels).reshape(len(table.tokens), -1)
    return [{task: cell for task, cell in zip(table.tasks, row) if cell is not None} for row in table.windows]


def _scores(learner: Learner, table: InputTable) -> np.ndarray:
    """One occasion at a time, so that the other tested people tell nothing; shuffled, as ids often go by group."""
    inputs, order = _inputs(table), np.random.default_rng(learner.seed).permutation(len(table.occasions))
    return np.concatenate([learner.scores(inputs[row : row + 1]) for row in order])[np.argsort(order)]


def fit(table: InputTable, settings: Recipe, context: Context) -> Fitted:
    """Fit their classifier, and set its threshold on people whom it has not seen.

    Notes
    -----
    1. In each of five inner folds by person, let a fresh copy predict those that it left out.
    2. If it gives margins, fit Platt's sigmoid to these.
    3. Put the threshold midway between the two groups' mean probabilities. For a calibrated classifier that is near
       the best for balanced accuracy, and it is steadier in a small study than the best cut itself.
    4. Fit one more fresh copy on everyone.

    References
    ----------
    ambulo's own design, so that another's method meets the same test as ours.
    """

    def fitted(part: InputTable) -> Learner:
        offered = {"channels": part.channels, "rate_hz": RATE_HZ}
        learner = Learner(settings, context.seed)
        return learner.fit(_inputs(part), part.has_pd.astype(int), groups_of(part.people), **offered)

    held_out, weights = np.zeros(len(table.occasions)), table.person_weights
    for fold in folds_by_id(table.groups, min(INNER_FOLDS, smaller_group(table.groups)), context.seed):
        held_out[table.among(fold.test)] = _scores(fitted(table.of(fold.train)), table.of(fold.test))
    learner = fitted(table)
    screening = Screening(learner, stats.platt(held_out, table.has_pd, weights) if learner.gives_margins else None)
    threshold = np.average(screening.chances(held_out), weights=table.balanced_weights)
    return Fitted({}, float(threshold), in_memory=screening)


def predict(model: Model, table: InputTable) -> Scores:
    """The probability that their classifier gives each occasion."""
    screening: Screening = held_by(model)
    return Scores(screening.chances(_scores(screening.learner, table)))
