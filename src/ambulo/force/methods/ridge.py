"""Ridge regression on lagged samples and on random features of them. It needs no PyTorch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ambulo.force.data import Walk, on_one_clock, with_mirrors
from ambulo.force.methods import Fitted
from ambulo.force.methods.crops import Crops, channel_scales
from ambulo.models.graph import GRAPH_FILE, from_text
from ambulo.models.methods import Context, setting

LAGS, LAG_STEP = 17, 3
CONTEXT = LAGS // 2 * LAG_STEP
BATCH = 2000
GRAPH = """
ridge (float[batch, n, {columns}] signals) => (float[batch, m, 2] force) {{
    centred = Sub(signals, mean)
    scaled = Div(centred, spread)
    series = Transpose<perm = [0, 2, 1]>(scaled)
    direct = Conv<dilations = [{step}]>(series, direct_weights, intercept)
    mixed = Conv<dilations = [{step}]>(series, random_weights, random_bias)
    features = Relu(mixed)
    bent = Conv(features, feature_weights)
    both = Add(direct, bent)
    force = Transpose<perm = [0, 2, 1]>(both)
}}
"""


@dataclass(frozen=True)
class Settings:
    """The number of random `features`, the ridge `penalty` for each sample, and the `samples` drawn to fit on."""

    features: int = setting(600, 1, 5000, search=(100, 1500))
    penalty: float = setting(1e-3, 1e-9, search=(1e-5, 0.1))
    samples: int = setting(20_000, 100, 1_000_000)


def fit(walks: Sequence[Walk], channels: Sequence[str], settings: Settings, context: Context) -> Fitted:
    """Solves one ridge regression for each foot.

    Notes
    -----
    1. Put offset clocks right, and add the mirror image of each walk where the axes are known.
    2. Draw samples with measured force, with the same share for each person. Each has `LAGS` standardised frames,
       `LAG_STEP` apart, around it.
    3. Add rectified random projections of those, and an intercept, which is not penalised.
    4. Sum the normal equations over batches, solve them, and write the weights as convolutions.

    References
    ----------
    ambulo's own design: a baseline that trains without PyTorch.
    """
    walks, rng = with_mirrors(on_one_clock(walks)), np.random.default_rng(context.seed)
    (mean, spread), crops, inputs = channel_scales(walks), Crops(walks, 1, CONTEXT), 3 * len(channels) * LAGS
    mixing = (rng.normal(size=(inputs, settings.features)) * 1.5 / np.sqrt(inputs)).astype(np.float32)
    bias = rng.normal(size=settings.features).astype(np.float32)
    size = inputs + settings.features + 1
    grams, moments = np.zeros((2, size, size)), np.zeros((2, size))
    for _ in range(-(-settings.samples // BATCH)):
        signals, force_bw = crops.draw(BATCH, rng)
        lagged = ((signals[:, ::LAG_STEP] - mean) / spread).transpose(0, 2, 1).reshape(BATCH, -1)
        design = np.column_stack([lagged, np.maximum(lagged @ mixing + bias, 0), np.ones(BATCH, np.float32)])
        known = np.isfinite(force_bw[:, 0])
        whole = design.T @ design
        for foot in (0, 1):
            grams[foot] += whole - design[~known[:, foot]].T @ design[~known[:, foot]]
            moments[foot] += np.nan_to_num(force_bw[:, 0, foot]) @ design
    penalty = np.diag(np.r_[np.full(size - 1, settings.penalty * settings.samples), 1e-6])
    weights = np.linalg.solve(grams + penalty, moments[..., None])[..., 0]
    constants = {
        "mean": mean,
        "spread": spread,
        "direct_weights": weights[:, :inputs].reshape(2, -1, LAGS),
        "feature_weights": weights[:, inputs:-1, None],
        "intercept": weights[:, -1],
        "random_weights": mixing.T.reshape(settings.features, -1, LAGS),
        "random_bias": bias,
    }
    graph = from_text(GRAPH.format(columns=3 * len(channels), step=LAG_STEP), constants)
    return Fitted({GRAPH_FILE: graph.SerializeToString()}, CONTEXT)
