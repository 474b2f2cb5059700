"""Sets each tick among its neighbours on both sides, and against the person's own gait at about that time."""

from collections.abc import Iterator

import numpy as np

from ambulo.fog.measuring.features import NAMES, TICK_S, Features
from ambulo.fog.measuring.row_file import let_go

KEY = (
    *("vertical_step", "level_sway", "acc_slow", "acc_fast", "acc_now", "freeze_index", "purity", "regularity", "pace"),
    *("pitch_slow", "yaw_rate", "gyr_swing", "gyr_index", "further_slow", "further_index", "walking"),
)
"""The features that are followed more closely through time."""
SPANS_S = {"before": (-2, -0.5), "after": (0.5, 2), "earlier": (-8, -1), "later": (1, 8)}
NEAR_S, OWN_GAIT_S = 2.5, 60.0
REACH = round((OWN_GAIT_S + NEAR_S) / TICK_S)
"""No tick farther away than this has a say, so a recording's length has none."""
INPUT_NAMES = (
    *NAMES,
    *(f"{name}_near" for name in NAMES),
    *(f"{name}_to_own" for name in NAMES),
    *(f"{name}_{kind}" for kind in ("near_to_own", "spread", "own", *SPANS_S) for name in KEY),
    *("lean", "on_trunk"),
)
BLOCK = 1024
_KEY = [NAMES.index(name) for name in KEY]


class _Means:
    """Weighted means of each column over spans of time, which leave out what is missing and stop at the ends."""

    def __init__(self, values: np.ndarray, weights: np.ndarray | float = 1.0) -> None:
        known = np.isfinite(values)
        self._shape, self._present = values.shape, known.any(1)
        values, known = values[self._present], known[self._present]
        self._sums = self._running(np.where(known, values, 0) * weights)
        self._weights = self._running((known[:1] if known.all() else known) * weights)

    @staticmethod
    def _running(values: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(values), values.shape[1] + 2 * REACH + 1))
        np.cumsum(values, 1, float, out=sums[:, REACH + 1 : -REACH])
        sums[:, -REACH:] = sums[:, -REACH - 1, None]
        return sums

    def over(self, start_s: float, end_s: float) -> np.ndarray:
        first, last, ticks = REACH + round(start_s / TICK_S), REACH + round(end_s / TICK_S) + 1, self._shape[1]
        sums, weights = (
            own[:, last : last + ticks] - own[:, first : first + ticks] for own in (self._sums, self._weights)
        )
        means = np.full(self._shape, np.nan, np.float32)
        means[self._present] = sums / np.where(weights > 0, weights, np.nan)
        return means


def _in_context(features: Features) -> np.ndarray:
    """The inputs of one unbroken stretch. Arrays here have shape (features, ticks)."""
    values = np.ascontiguousarray(features.values.T, np.float32)
    key, up = values[_KEY], features.up.T.astype(np.float32)
    near, means = _Means(values).over(-NEAR_S, NEAR_S), _Means(key)
    spread = np.sqrt(np.maximum(_Means(key**2).over(-NEAR_S, NEAR_S) - near[_KEY] ** 2, 0))
    # The person's own gait is whatever has the most sustained movement at the pace of steps.
    vigour = np.exp(3 * np.minimum(near[NAMES.index("acc_slow")], 1.5))
    own = _Means(np.concatenate([values, up]), vigour).over(-OWN_GAIT_S, OWN_GAIT_S)
    own, own_up = own[:-3], own[-3:]
    lean = np.linalg.norm(up - own_up / np.maximum(np.linalg.norm(own_up, axis=0), 1e-3), axis=0)
    around = [np.where(np.isnan(mean := means.over(*span_s)), key, mean) for span_s in SPANS_S.values()]
    on_trunk = np.full_like(lean, features.site == "lower_back")
    return np.vstack([values, near, values - own, (near - own)[_KEY], spread, own[_KEY], *around, lean, on_trunk]).T


def input_blocks(features: Features, wanted: np.ndarray | None = None) -> Iterator[tuple[slice, np.ndarray]]:
    """The model's inputs, a thousand ticks at a time.

    Parameters
    ----------
    wanted : ndarray of bool, shape (ticks,), optional
        A block without any such tick is left out.

    Yields
    ------
    rows : slice
    inputs : ndarray of float32, shape (rows, len(INPUT_NAMES))
    """
    for start, end in features.stretches:
        for first in range(start, end, BLOCK):
            last, wide = min(first + BLOCK, end), max(first - REACH, start)
            if wanted is not None and not wanted[first:last].any():
                continue
            inputs = _in_context(features.take(slice(wide, min(last + REACH, end))))
            let_go(features.values)
            yield slice(first, last), inputs[first - wide : last - wide]


def inputs_of(features: Features) -> np.ndarray:
    """All of `input_blocks` at once, shape (ticks, len(INPUT_NAMES)). An hour takes about 8 MB."""
    return np.concatenate([np.empty((0, len(INPUT_NAMES)), np.float32), *(own for _, own in input_blocks(features))])
