"""Runs a researcher's own classifier as a freezing method. It sees trailing windows alone, so it is causal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
from scipy.special import expit, logit

from ambulo.core.errors import InputError
from ambulo.fog.data import HOP, RATE_HZ, STEP_S, Probabilities, Stretch, split_like
from ambulo.fog.labels import FREEZE, PRE_FOG_S, PRE_FREEZE, UNJUDGED
from ambulo.fog.methods import Fitted, own_features
from ambulo.fog.methods.crops import inner_parts, time_parts
from ambulo.models.methods import Context
from ambulo.models.own.recipe import Recipe
from ambulo.stats import platt
from ambulo.workflow.learner import Learner, groups_of

PARTS, MAX_ROWS, BATCH = 5, 50_000, 4096
LONGEST_WINDOW_S = 30
ALONE, TOLERANCE, MAX_SHARE_CHANGED = 3, 1e-3, 0.01
"""How many rows of a batch are also asked for alone; and what rounding may do to a score, or to a few rows of trees."""

Line = tuple[float, float]


@dataclass(frozen=True)
class Windows:
    """Cuts what a learner takes: for each decision, the `width` samples that end at it, or their features."""

    width: int
    as_features: bool

    @classmethod
    def of(cls, learner: Learner) -> "Windows":
        """A class may have its own `window_s`."""
        usual_s = own_features.WINDOW_S
        window_s = usual_s if learner.takes_features else getattr(learner.theirs, "window_s", usual_s)
        if not (isinstance(window_s, Real) and STEP_S <= float(window_s) <= LONGEST_WINDOW_S):
            raise InputError(f"{learner.recipe.name}.window_s must be from {STEP_S:g} to {LONGEST_WINDOW_S} seconds.")
        return cls(round(float(window_s) * RATE_HZ), learner.takes_features)

    def after(self, past: np.ndarray, samples: np.ndarray) -> np.ndarray:
        """The samples after their history, of shape (width - HOP + samples, columns).

        Parameters
        ----------
        past : ndarray, shape (earlier samples, columns)
            Where there are none, the signal is taken to have rested at its first value.
        samples : ndarray, shape (decisions * HOP, columns)
        """
        history = self.width - HOP
        return np.concatenate([past[len(past) - history :] if len(past) else samples[:1].repeat(history, 0), samples])

    def batches(self, signal: np.ndarray, decisions: np.ndarray) -> Iterator[np.ndarray]:
        """Of shape (rows, width, columns), or (rows, features).

        Parameters
        ----------
        signal : ndarray, shape (samples, columns)
            From `after`.
        decisions : ndarray of int, shape (rows,)
        """
        for start in range(0, len(decisions), BATCH):
            windows = signal[HOP * decisions[start : start + BATCH, None] + np.arange(self.width)]
            yield own_features.features(windows) if self.as_features else windows


@dataclass(frozen=True)
class Deciding:
    """A fitted learner, with the `start` and `step` of a `detector.Graph`. The state is the latest samples."""

    learner: Learner
    windows: Windows
    detection: Line
    """From a margin to log odds."""
    forecast: Line
    start = np.empty((0, 0), np.float32)

    def step(self, state: np.ndarray, samples: np.ndarray) -> tuple[np.ndarray, Probabilities]:
        """Decide on the next samples, and give the next state, of shape (samples, columns).

        Parameters
        ----------
        state : ndarray, shape (earlier samples, columns)
        samples : ndarray, shape (decisions * HOP, columns)
        """
        signal = self.windows.after(state, samples)
        batches = self.windows.batches(signal, np.arange(len(samples) // HOP))
        return signal, self.probabilities(np.concatenate([_row_by_row(self.learner, batch) for batch in batches]))

    def probabilities(self, outputs: np.ndarray) -> Probabilities:
        """From the learner's own outputs.

        Parameters
        ----------
        outputs : ndarray, shape (decisions, 1 or 2)
            Its score, and its forecast if it has one.
        """
        margin = _margin(self.learner, outputs[:, 0])
        p_fog = expit(np.polyval(self.detection, margin)) if self.learner.gives_margins else outputs[:, 0]
        p_prefog = outputs[:, 1] if outputs.shape[1] > 1 else expit(np.polyval(self.forecast, margin))
        p_prefog = np.minimum(p_prefog, 1 - p_fog)
        return Probabilities(*np.array([p_fog, p_prefog, p_fog], np.float32))


def _margin(learner: Learner, scores: np.ndarray) -> np.ndarray:
    return scores if learner.gives_margins else logit(scores.clip(1e-4, 1 - 1e-4))


def _outputs(learner: Learner, inputs: np.ndarray) -> np.ndarray:
    forecasts = not learner.takes_features and hasattr(learner.theirs, "forecast")
    return np.column_stack([learner.scores(inputs, way) for way in (None, "forecast")[: 1 + forecasts]])


def _shuffled(learner: Learner, inputs: np.ndarray, batches: int) -> np.ndarray:
    """The outputs of rows that were asked for in random order, so that the next row is not the future."""
    order = np.random.default_rng([learner.seed, batches]).permutation(len(inputs))
    parts = [_outputs(learner, inputs[rows]) for rows in np.array_split(order, batches) if len(rows)]
    return np.concatenate(parts)[np.argsort(order)]


def _row_by_row(learner: Learner, inputs: np.ndarray) -> np.ndarray:
    """The outputs, once it is plain that no row's depends on the others, which include its future."""

    def changed(one: np.ndarray, other: np.ndarray) -> float:
        return float((~np.isclose(one, other, TOLERANCE, TOLERANCE)).any(axis=1).mean())

    rows = np.linspace(0, len(inputs) - 1, ALONE).astype(int)
    alone = np.concatenate([_outputs(learner, inputs[[row]]) for row in rows])
    outputs = _shuffled(learner, inputs, 2)
    if changed(alone, outputs[rows]) > 0.5 or changed(_outputs(learner, inputs), outputs) > MAX_SHARE_CHANGED:
        raise learner.fault(
            None,
            "gives a window another answer beside other windows, so it could see the future. Let each row depend on "
            "that row alone: no smoothing or scaling across rows, no memory between calls and no chance",
        )
    return outputs


def _parts(stretches: Sequence[Stretch], seed: int) -> list[np.ndarray]:
    if len({stretch.person for stretch in stretches if (stretch.frozen == 1).any()}) < 2:
        return time_parts(stretches, PARTS)
    return inner_parts(stretches, min(len({stretch.person for stretch in stretches}), PARTS), seed)[0]


def fit(stretches: Sequence[Stretch], channels: Sequence[str], settings: Recipe, context: Context) -> Fitted:
    """Fit their classifier to tell frozen windows from others.

    Notes
    -----
    1. Draw at most `MAX_ROWS` of the labelled decisions, and cut the window that ends at each.
    2. Fit a fresh copy on everyone.
    3. Deal the people into five parts, or their time if just one freezes. Predict each by a fit without it, or by
       that of step 2 if no freeze can be left out.
    4. On those predictions, fit the logistic curves that give a forecast and, from margins, a probability.

    References
    ----------
    ambulo's own design, so that another's method meets the same policy and the same test as ours.
    """
    final = Learner(settings, context.seed)
    windows, classes = Windows.of(final), np.concatenate([stretch.classes() for stretch in stretches])
    signals = [windows.after(Deciding.start, stretch.samples) for stretch in stretches]

    def batches(chosen: np.ndarray) -> Iterator[np.ndarray]:
        for signal, own in zip(signals, split_like(chosen, stretches)):
            yield from windows.batches(signal, np.flatnonzero(own))

    judged, drawn = classes != UNJUDGED, np.zeros(len(classes), bool)
    drawn[np.random.default_rng(context.seed).permutation(np.flatnonzero(judged))[:MAX_ROWS]] = True
    inputs, frozen = np.concatenate(list(batches(drawn))), (classes[drawn] == FREEZE).astype(int)
    groups = groups_of([stretch.person for stretch in stretches]).repeat([len(s.time_s) for s in stretches])[drawn]
    to_onset_s = np.concatenate([stretch.to_onset_s for stretch in stretches])[drawn]
    to_onset_s[to_onset_s > PRE_FOG_S] = np.inf  # A later onset may lie in a tested block of the same recording.

    def fitted(learner: Learner, rows: np.ndarray | slice) -> Learner:
        offered = {"to_onset_s": to_onset_s[rows], "channels": tuple(channels), "rate_hz": RATE_HZ}
        return learner.fit(inputs[rows], frozen[rows], groups[rows], **offered)

    fitted(final, slice(None))
    part_of = np.concatenate(_parts(stretches, context.seed))
    predicted, outputs = [], []
    for part in np.unique(part_of[judged]):
        if len(set(frozen[rows := part_of[drawn] != part])) == 2:
            inner, left_out = fitted(Learner(settings, context.seed), rows), judged & (part_of == part)
            outputs += [_shuffled(inner, batch, 1) for batch in batches(left_out)]
            predicted += np.flatnonzero(left_out).tolist()
    if not (classes[predicted] == FREEZE).any():
        # All freezes lie in one part, as in a patient who froze once. The thresholds may be poor, but no test is seen.
        outputs, predicted = [_shuffled(final, batch, 1) for batch in batches(judged)], np.flatnonzero(judged).tolist()
    held_out = np.full((len(classes), outputs[0].shape[1]), np.nan)
    held_out[predicted] = np.concatenate(outputs)
    margin = _margin(final, held_out[predicted, 0])
    lines = (platt(margin, classes[predicted] == kind) for kind in (FREEZE, PRE_FREEZE))
    deciding = Deciding(final, windows, *lines)
    # Not `held_out`: the policy would then also ask the final fit about its own training people.
    return Fitted({}, [deciding.probabilities(own) for own in split_like(held_out, stretches)], in_memory=deciding)
