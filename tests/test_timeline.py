"""The page's timeline: true to the signal, small, and there whichever jobs have a value."""

import json
from base64 import b64decode

import numpy as np
import pytest

import ambulo
from ambulo.report.timeline import TILED_LANE, Layer, Trace, band, timeline
from ambulo.simulation.daily import LONG_S, daily_life
from ambulo.simulation.walker import Walker


def packed(time_s, size, recordings=1, rows=100_000):
    trace = Trace(recordings)
    for first in range(0, len(time_s), rows):
        acc = size[first : first + rows, None] * [0, 0.6, 0.8]
        trace.add(ambulo.Recording(time_s[first : first + rows], {"wrist_l_acc": acc}, 20))
    return trace.packed()


def test_a_long_signal_keeps_its_one_peak_and_its_gap_in_a_small_curve():
    time_s = np.r_[np.arange(0, 20_000, 0.05), np.arange(30_000, 40_000, 0.05)]
    size = np.where(np.arange(len(time_s)) == 123_456, 30, 9.8)
    curve = packed(time_s, size, recordings=600)
    assert curve == packed(time_s, size, recordings=600, rows=7_777) and len(json.dumps(curve)) < 5000
    values = np.frombuffer(b64decode(curve["values"]), np.uint8) / 255 * curve["high"]
    assert values.max() == pytest.approx(30, abs=0.1) and (values > 10).sum() == 1
    assert (values.argmax() // 2) * curve["bin_s"] == pytest.approx(time_s[123_456], abs=curve["bin_s"])
    assert [start_s for start_s, _ in curve["runs"]] == pytest.approx([0, 30_000], abs=curve["bin_s"])


def test_crowded_bands_show_the_longest_activity_and_lose_no_event():
    starts_s = np.arange(20_000)[:, None] * 10.0
    switch_s = starts_s + np.where(starts_s < 100_000, 8, 2)
    bands = [
        band("Walking", TILED_LANE, "blue", np.hstack([starts_s, switch_s])),
        band("Still", TILED_LANE, "green", np.hstack([switch_s, starts_s + 10])),
        band("Freeze", "", "red", np.array([[500.0, 501.5]])),
    ]
    drawn = timeline("", packed(np.arange(100) / 20, np.ones(100)), [Layer("", bands)], 600)["bands"]
    walking, still, freeze = (own["start_s"] + np.cumsum(own["steps_cs"]) / 100 for own in drawn)
    assert [*walking, *still] == pytest.approx([0, 100_000, 100_000, 200_000], abs=400)
    assert list(freeze) == [500, 501.5]


def test_a_wrist_alone_gets_a_timeline_with_its_tremor_and_its_time_on_a_table(tmp_path, browse):
    blocks = [block for block, _ in daily_life(Walker(70, 0.9, 0.9, 0.008, 0), LONG_S, np.random.default_rng(0))]
    channels = {name: np.concatenate([own.channels[name] for own in blocks]) for name in ("wrist_r_acc", "wrist_r_gyr")}
    recording = ambulo.Recording(np.concatenate([own.time_s for own in blocks]), channels, 100)
    summary = ambulo.analyze(recording, tmp_path).summary
    assert summary["not_worn_s"][0] == pytest.approx(600, abs=90)
    page = browse(tmp_path / "report.html")
    legend = set(page.locator(".timeline .legendtext").all_text_contents())
    assert {"Walking", "Still", "Not worn", "Tremor"} <= legend and "Threshold" not in legend
    assert "What could not be measured" in page.inner_text("main")
