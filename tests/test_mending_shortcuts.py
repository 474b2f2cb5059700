"""The cheap tests that spare sound signal a search for faults change no result."""

import numpy as np
import pytest

from ambulo.signal import spikes, stuck
from ambulo.signal.backlog import Rows
from ambulo.signal.mending import Mender

TIME_S = np.arange(1200) / 100


def noise(seed):
    return np.random.default_rng(seed).normal(0, 0.5, (len(TIME_S), 3)).astype(np.float32)


@pytest.mark.parametrize("missing", [0, 30, 100])
@pytest.mark.parametrize("held", [1, 2, stuck.RECENT_ROWS - 1, stuck.RECENT_ROWS, stuck.RECENT_ROWS + 1, 700])
def test_rows_wait_from_where_an_axis_last_changed(held, missing):
    values, end = noise(0), len(TIME_S) - missing
    values[end - held :, 1], values[end:] = 0.25, np.nan
    assert stuck._decided_rows("lower_back_acc", values) == end - held


@pytest.mark.parametrize(("below", "above"), [(0, 11), (0, 13), (-6.5, 6.5), (-30, 0), (np.nan, 30)])
def test_calm_signal_has_no_suspect(below, above):
    values, limits = noise(1) / 100, spikes.limits_for("lower_back_acc")
    values[500:502, 0] = below, above
    assert spikes._calm(values, limits) == (not spikes._suspects(values, limits).any())


def test_a_channel_is_mended_alike_alone_and_beside_others_with_other_faults():
    channels = {f"{site}_acc": noise(seed) for seed, site in enumerate(("lower_back", "shank_l", "shank_r"))}
    channels["shank_l_acc"][300:320], channels["shank_l_acc"][600:1000, 0] = np.nan, 1
    channels["shank_r_acc"][400:900, 2] = 1
    mender = Mender(hindsight_s=120)
    together = mender.mend(Rows(TIME_S, channels), last=True)
    assert set(mender.faults) == {"shank_l_acc", "shank_r_acc"} and set(mender.filled_s) == {"shank_l_acc"}
    for name, values in channels.items():
        alone = Mender(hindsight_s=120).mend(Rows(TIME_S, {name: values}), last=True)
        np.testing.assert_array_equal(together.channels[name], alone.channels[name])
