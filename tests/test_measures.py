import numpy as np
import polars as pl
import pytest

from ambulo.core.measure import Measure, largest, mean, median, pool, ratio, stack, total
from ambulo.core.tables import Column

POOLINGS = {
    "total": (total("turns", "angle"), np.sum),
    "mean": (mean("turns", "angle"), np.mean),
    "median": (median("turns", "angle"), np.median),
    "largest": (largest("turns", "angle"), np.max),
    "ratio": (ratio("turns", "angle", "steps", 10), lambda angles: 10 * angles.sum() / (2 * len(angles))),
}
MEASURES = [Measure.of(Column(name, float, "", ""), pooling) for name, (pooling, _) in POOLINGS.items()]


def stacked(angles):
    return stack({n: {"turns": pl.DataFrame({"angle": own, "steps": 2})} for n, own in enumerate(angles)})


@pytest.mark.parametrize("seed", range(3))
def test_any_grouping_is_pooled_from_its_rows(seed):
    rng = np.random.default_rng(seed)
    angles = [rng.normal(90, 30, rng.integers(1, 9)) for _ in range(6)]
    groups = [rng.choice(6, rng.integers(1, 6), replace=False).tolist() for _ in range(5)]
    pooled = pool(MEASURES, stacked(angles), groups)
    for name, (_, by_hand) in POOLINGS.items():
        np.testing.assert_allclose(pooled[name], [by_hand(np.concatenate([angles[n] for n in own])) for own in groups])


def test_nothing_found_is_0_and_nothing_measured_is_empty():
    none_found, not_measured, in_part = pool(
        MEASURES, stacked([np.empty(0), np.array([np.nan, 4])]), [[0], [], [1]]
    ).rows()
    assert none_found == (0, None, None, None, None) and not_measured == (None,) * 5 and in_part[:4] == (4, 4, 4, 4)
