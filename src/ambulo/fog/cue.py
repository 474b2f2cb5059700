"""Turns probabilities into a cue, by a policy that is fitted on training people."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ambulo import stats
from ambulo.core.errors import InputError
from ambulo.core.intervals import count_in, runs
from ambulo.fog.data import STEP_S
from ambulo.fog.measures import Ticks, cue_scores

NORMAL_TIME_CUED = 0.05
MAX_HELD_OUT_TIME_CUED = 0.0625
"""A model does better on its training people than on others. This bounds how much the policy may lean on that."""
MAX_FALSE_CUES_PER_H = 45.0
"""For single members of an ensemble, which flicker more than the whole does."""
HYSTERESES = (0.5, 0.75, 1.0, 1.25, 1.5, 2.0)
"""In log odds, between the threshold that starts a cue and the one that ends it."""
NEVER = 1.01
MAX_CUE_S = 30.0
"""Of 1301 labelled freezes in four cohorts, 94% end within this."""
LONGEST_MAX_CUE_S = 3600.0
REST_DECISIONS = round(2.0 / STEP_S)
REST_DECISIONS_AFTER_GAP = round(10.0 / STEP_S)
"""A gap resets the model, which can take this long to see again that a freeze goes on."""


@dataclass(frozen=True)
class Policy:
    """Asks for a cue from when `p_fog` reaches `on` until it falls below `off`. A `Cap` has the last word."""

    on: float
    off: float

    def cues(self, p_fog: np.ndarray, was_on: bool = False) -> np.ndarray:
        starts = p_fog >= np.float32(self.on)
        deciding = np.where(starts | (p_fog < np.float32(self.off)), np.arange(1, len(p_fog) + 1), 0)
        return np.concatenate([[was_on], starts])[np.maximum.accumulate(deciding)]


class Cap:
    """Grants `max_cue_s` of cueing, and no more until the policy has rested: asked for none for 2 s on end.

    So neither a flicker nor a dropout starts the count again. The exported graph keeps the same two counts.
    """

    def __init__(self, max_cue_s: float | None = None) -> None:
        max_cue_s = MAX_CUE_S if max_cue_s is None else max_cue_s
        if not STEP_S <= max_cue_s <= LONGEST_MAX_CUE_S:
            raise InputError(f"--max-cue-s must be from {STEP_S:g} to {LONGEST_MAX_CUE_S:g}.")
        self.decisions = int(max_cue_s / STEP_S)
        self._spent = self._rest_due = 0

    def interrupt(self) -> None:
        """At a gap that cut in while a cue was asked for. No rest is over until the model has had time to settle."""
        self._rest_due = REST_DECISIONS_AFTER_GAP

    def grant(self, asked: np.ndarray) -> np.ndarray:
        """Which of the next decisions cue."""
        cue, rested_at = asked.copy(), self._rest_due
        for start, end in runs(asked).tolist():
            spent = 0 if start >= rested_at else self._spent
            cue[start + max(self.decisions - spent, 0) : end] = False
            self._spent, rested_at = spent + end - start, max(rested_at, end + REST_DECISIONS)
        self._rest_due = max(rested_at - len(asked), 0)
        return cue


def policy_scores(ticks: Ticks, policy: Policy) -> dict[str, float]:
    """Those of the capped cue, and `normal_time_asked`, by which the cap cannot hide a threshold that is too low."""
    asked, spans = policy.cues(ticks.p_fog), runs(ticks.judged)
    cue = asked.copy()
    for start, end in spans[count_in(asked, spans) > Cap().decisions]:
        cue[start:end] = Cap().grant(asked[start:end])
    return cue_scores(ticks, cue) | {"normal_time_asked": stats.mean(asked[ticks.normal])}


def lowered(on: float, hysteresis: float) -> Policy:
    return Policy(on, on / (on + (1 - on) * np.exp(hysteresis)) if on < 1 else on)


def trade_off(ticks: Ticks, hysteresis: float, points: int = 60) -> list[dict[str, float]]:
    """The scores of a range of thresholds, from the strictest to one that cues a third of normal time."""
    normal = ticks.p_fog[ticks.normal] if ticks.normal.any() else np.array([0.5])
    thresholds = np.unique(np.quantile(normal, 1 - np.r_[0, np.geomspace(2e-4, 0.3, points)]).clip(0.02, 1))[::-1]
    # In a few minutes of data one false cue is over any limit, so there must be a threshold that gives none.
    thresholds = np.r_[[thresholds[0] + 1e-4] if thresholds[0] < 0.999 else [], thresholds]
    policies = [Policy(NEVER, NEVER), *(lowered(float(on), hysteresis) for on in thresholds)]
    return [asdict(policy) | policy_scores(ticks, policy) for policy in policies]


def fit_policy(ticks: Ticks, by_final_model: Ticks | None = None) -> dict[str, Any]:
    """The policy that cues most freezes, and soonest, within the limits on normal time cued and on false cues.

    Where `ticks` come from fits that each left some training people out, `by_final_model` has the same moments.
    """
    best, seen = None, by_final_model or ticks
    for hysteresis in HYSTERESES:
        curve = trade_off(ticks, hysteresis, points=120)
        shares = [stats.mean(Policy(point["on"], point["off"]).cues(seen.p_fog)[seen.normal]) for point in curve]
        point = _last_within(
            [point | {"seen_time_cued": share} for point, share in zip(curve, shares)],
            seen_time_cued=NORMAL_TIME_CUED,
            normal_time_asked=MAX_HELD_OUT_TIME_CUED,
            false_cues_per_h=MAX_FALSE_CUES_PER_H,
        )
        merit = np.nan_to_num(point["episodes_cued"] + point["episodes_cued_in_1s"])
        if best is None or merit >= best[0]:
            best = merit, point, curve
    assert best is not None
    return {"policy": {edge: best[1][edge] for edge in ("on", "off")}, "operating_points": best[2]}


def _last_within(curve: Sequence[Mapping[str, float]], **limits: float) -> Mapping[str, float]:
    """Stops at the first breach: further on, false cues get fewer only because they merge into long ones."""
    for point, following in zip(curve, curve[1:]):  # noqa: RUF007
        if any((following[name] or 0) > limit for name, limit in limits.items()):
            return point
    return curve[-1]


def policy_of(parameters: Mapping[str, Any], false_cues_per_h: float | None = None) -> Policy:
    """The model's own policy, or the one that gave at most this many false cues on its training people."""
    point = parameters["policy"] if false_cues_per_h is None else _point_within(parameters, false_cues_per_h)
    return Policy(point["on"], point["off"])


def _point_within(parameters: Mapping[str, Any], false_cues_per_h: float) -> Mapping[str, float]:
    if not false_cues_per_h >= 0:
        raise InputError("--false-cues-per-h must not be negative.")
    # A model that was scored without the cap cued all that it asked for.
    curve = [{"normal_time_asked": point["normal_time_cued"]} | point for point in parameters["operating_points"]]
    # Beyond this share, a low count of false cues would mean a cue that hardly stops.
    return _last_within(curve, false_cues_per_h=false_cues_per_h, normal_time_asked=0.2)
