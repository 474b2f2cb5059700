"""Turns probabilities into a cue, by a policy that is fitted on training people."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ambulo.errors import InputError
from ambulo.evaluation import stats
from ambulo.fog.measures import Ticks, cue_scores

NORMAL_TIME_CUED = 0.05
MAX_HELD_OUT_TIME_CUED = 0.0625
"""A model does better on its training people than on others. This bounds how much the policy may lean on that."""
MAX_FALSE_CUES_PER_H = 45.0
"""For single members of an ensemble, which flicker more than the whole does."""
HYSTERESES = (0.5, 0.75, 1.0, 1.25, 1.5, 2.0)
"""In log odds, between the threshold that starts a cue and the one that ends it."""
NEVER = 1.01


@dataclass(frozen=True)
class Policy:
    """The cue starts when `p_fog` reaches `on`, and ends when it falls below `off`."""

    on: float
    off: float

    def cues(self, p_fog: np.ndarray, was_on: bool = False) -> np.ndarray:
        starts = p_fog >= np.float32(self.on)
        deciding = np.where(starts | (p_fog < np.float32(self.off)), np.arange(1, len(p_fog) + 1), 0)
        return np.concatenate([[was_on], starts])[np.maximum.accumulate(deciding)]


def lowered(on: float, hysteresis: float) -> Policy:
    return Policy(on, on / (on + (1 - on) * np.exp(hysteresis)) if on < 1 else on)


def trade_off(ticks: Ticks, hysteresis: float, points: int = 60) -> list[dict[str, float]]:
    """The scores of a range of thresholds, from the strictest to one that cues a third of normal time."""
    normal = ticks.p_fog[ticks.normal] if ticks.normal.any() else np.array([0.5])
    thresholds = np.unique(np.quantile(normal, 1 - np.r_[0, np.geomspace(2e-4, 0.3, points)]).clip(0.02, 1))[::-1]
    # In a few minutes of data one false cue is over any limit, so there must be a threshold that gives none.
    thresholds = np.r_[[thresholds[0] + 1e-4] if thresholds[0] < 0.999 else [], thresholds]
    policies = [Policy(NEVER, NEVER), *(lowered(float(on), hysteresis) for on in thresholds)]
    return [asdict(policy) | cue_scores(ticks, policy.cues(ticks.p_fog)) for policy in policies]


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
            normal_time_cued=MAX_HELD_OUT_TIME_CUED,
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
    if false_cues_per_h is None:
        return Policy(**parameters["policy"])
    if not false_cues_per_h >= 0:
        raise InputError("--false-cues-per-h must not be negative.")
    # Beyond this share, a low count of false cues would mean a cue that hardly stops.
    point = _last_within(parameters["operating_points"], false_cues_per_h=false_cues_per_h, normal_time_cued=0.2)
    return Policy(point["on"], point["off"])
