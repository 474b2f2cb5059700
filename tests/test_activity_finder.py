"""A recording's activity is found once, whatever its blocks, chunks and files, and no job measures time not worn."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from helpers import at_rest, first_seconds, write_listing, write_table
from polars.testing import assert_frame_equal

import ambulo
from ambulo.activity import chunks, seams
from ambulo.activity.finder import ActivityFinder, find_activity
from ambulo.activity.motion import motions_at
from ambulo.activity.timeline import lay_timeline
from ambulo.core.intervals import as_table, bounds, overlap, total_duration
from ambulo.core.recording import concatenate
from ambulo.io.convert import to_frame
from ambulo.signal.resample import cell_means
from ambulo.simulation.walker import Walker

TABLES = ("timeline", "bouts", "contacts", "strides", "turns", "tremor", "arm_swing", "worn")


def only(recording, *names):
    return replace(
        recording, channels={name: own for name, own in recording.channels.items() if name.startswith(names)}
    )


def later(recording, by_s):
    return replace(recording, time_s=recording.time_s + by_s)


def on_a_table(recording, seconds):
    """The recording, and then all its sensors at rest."""
    time_s, acc = at_rest(seconds)
    channels = {name: acc if name.endswith("_acc") else (acc - acc.mean(axis=0)) / 10 for name in recording.channels}
    channels = {name: own for name, own in channels.items() if name.endswith(("_acc", "_gyr"))}
    return concatenate([recording, replace(recording, time_s=recording.time_s[-1] + 0.01 + time_s, channels=channels)])


@pytest.fixture(scope="module")
def day():
    """Walking and turning, and then a trembling wrist."""
    moving = Walker(70, 0.9, 1.0, 0.0, 0.001).perform("TUG", 100, np.random.default_rng(1))
    both = on_a_table(only(moving, "lower_back", "wrist_l"), 40)
    shaking = np.outer(np.sin(2 * np.pi * 5 * both.time_s) * (both.time_s > 105), [1.5, 0, 0])
    return replace(both, channels={**both.channels, "wrist_l_acc": both.channels["wrist_l_acc"] + shaking})


def assert_same(found, expected, shift_s=0.0, abs_tol=1e-9):
    for name in TABLES:
        table = getattr(found, name).with_columns(pl.col("^(start|end|time|toe_off)_s$") - shift_s)
        assert_frame_equal(table, getattr(expected, name), abs_tol=abs_tol, rel_tol=abs_tol)


@pytest.mark.parametrize("rows", [777, 5000])
def test_blocks_change_nothing(day, rows, monkeypatch):
    monkeypatch.setattr(chunks, "CORE_S", 40.0)
    finder, whole = ActivityFinder(), find_activity(day)
    for start in range(0, len(day), rows):
        finder.add(day.take(slice(start, start + rows)))
    assert all(getattr(whole, name).height for name in TABLES)
    assert_same(finder.result(), whole)


@pytest.mark.parametrize("name", ["bouts", "turns", "tremor"])
def test_what_crosses_the_edge_of_a_chunk_is_one_row(day, name):
    whole = find_activity(day)
    start_s, end_s = bounds(getattr(whole, name))[-1]
    shift_s = chunks.CORE_S - 2 * round((start_s + end_s) / 4)
    assert start_s + shift_s < chunks.CORE_S < end_s + shift_s
    cut = find_activity(later(day, shift_s))
    np.testing.assert_allclose(bounds(getattr(cut, name)) - shift_s, bounds(getattr(whole, name)), atol=0.1)
    np.testing.assert_allclose(cut.contacts["time_s"] - shift_s, whole.contacts["time_s"], atol=0.05)
    np.testing.assert_allclose(cut.turns["angle_deg"], whole.turns["angle_deg"], atol=2)
    np.testing.assert_allclose(cut.tremor["rms_m_s2"], whole.tremor["rms_m_s2"], rtol=0.02)


def test_a_turn_that_outlasts_the_margin_keeps_its_whole_angle():
    def turns(spans_s, angles_deg):
        return as_table(
            np.array(spans_s), angle_deg=np.array(angles_deg, float), peak_speed_deg_s=np.ones(len(spans_s))
        )

    joined = seams.joined_turns([turns([[0, 130]], [1300]), turns([[70, 200], [200, 204]], [1300, -90])])
    assert joined.select("start_s", "end_s", "angle_deg").rows() == [(0, 200, 2000), (200, 204, -90)]


def test_the_timeline_has_one_activity_at_a_time_and_none_in_a_gap():
    postures = as_table(np.array([[0, 10], [10, 20], [22, 30]]), activity=pl.Series(["still", "other", "other"]))
    timeline = lay_timeline(postures, np.array([[5, 25.0]]), np.array([[8, 12.0]]), np.array([[28, 30.0]]))
    assert timeline.rows() == [
        *((0, 5, "still"), (5, 8, "walking"), (8, 12, "turning"), (12, 20, "walking")),
        *((22, 25, "walking"), (25, 28, "other"), (28, 30, "not worn")),
    ]


def test_a_gap_holds_no_activity_and_no_stride_and_costs_no_chunk(day):
    middle_s = bounds(find_activity(day).bouts)[0].mean()
    holed = concatenate([day.between(0, middle_s), day.between(middle_s + 0.3), later(day, 1e7)])
    found, gaps_s = find_activity(holed), holed.gaps_s + np.array([0.03, -0.03])
    assert not overlap(found.timeline, gaps_s).any() and not overlap(found.strides, gaps_s).any()
    assert total_duration(found.timeline) == pytest.approx(len(holed) / 100, abs=0.1)
    chunker = chunks.Chunker()
    assert len([*chunker.push(holed), *chunker.finish()]) == 2


def test_what_the_sensors_cannot_give_has_its_reason(day):
    assert not {"turns", "arm_swing", "posture", "activity"} & find_activity(day).lacking.keys()
    found = find_activity(only(day, "lower_back_acc"))
    assert found.bouts.height and found.turns.is_empty() and "gyroscope" in found.lacking["turns"]
    slow = find_activity(replace(day.take(slice(None, None, 10)), rate_hz=10))
    assert "10 samples a second" in slow.lacking["activity"] and slow.timeline.is_empty()
    unplaced = replace(day, channels={"sensor_acc": day.channels["lower_back_acc"]})
    assert "--site" in find_activity(unplaced).lacking["activity"]
    for name in TABLES:
        assert getattr(slow, name).schema == getattr(found, name).schema == getattr(find_activity(day), name).schema


def test_time_on_a_table_is_not_measured_time_even_if_a_stage_fails(walk, tmp_path, monkeypatch):
    worn = only(walk, "lower_back_acc")
    (alone,) = ambulo.analyze(worn).summary.to_dicts()
    analysis = ambulo.analyze(on_a_table(worn, 3600))
    (row,) = analysis.summary.to_dicts()
    assert alone["episodes"] > 0 and analysis.tables["episodes"]["end_s"].max() < 62
    assert row["percent_time_frozen"] == pytest.approx(alone["percent_time_frozen"], rel=0.03)
    assert row["fog_note"] == f"{3660 - row['measured_s']:.0f} s not measured: the sensor was not worn"

    monkeypatch.setattr("ambulo.activity.finder.find_turns", lambda motions: 1 / 0)
    assert "ZeroDivisionError" in find_activity(worn).lacking["activity"]
    with pytest.raises(ambulo.InputError, match="ZeroDivisionError"):  # Without walking, 0% would be found.
        ambulo.analyze(worn)
    found = find_activity(on_a_table(worn, 3600))
    assert found.off_body_s(["lower_back_acc"]).ravel() == pytest.approx([row["measured_s"], 3660], abs=1)


def test_force_has_no_steps_while_one_of_its_sensors_is_not_worn(cohort, tmp_path):
    sites = ["shank_l", "shank_r"]
    study = first_seconds(cohort, "SelfPace", 15)
    model = ambulo.force.train(study, method="ridge", sites=sites)
    worn = only(ambulo.read_recording(study.entries[0]), "shank")
    goes_on = concatenate([worn, *(later(worn.between(5), 10 * number) for number in range(1, 61))])
    resting = only(on_a_table(worn, 600), "shank_l")
    one_off = replace(goes_on, channels={**goes_on.channels, **resting.channels})
    to_frame(one_off).write_parquet(tmp_path / "a.parquet")
    analysis = ambulo.analyze(write_listing(tmp_path, "a.parquet,P,FLU", header="file,subject,axes"), models=[model])
    assert 10 < analysis.tables["steps"]["contact_s"].max() < 17
    assert "was not worn" in analysis.summary["force_note"][0]


def test_consecutive_files_are_judged_as_one_recording(day, tmp_path):
    whole = find_activity(day)
    cut_s = round(bounds(whole.bouts)[0].mean())
    for name, part in {"a": day.between(0, cut_s), "b": day.between(cut_s)}.items():
        to_frame(later(part, 1_700_000_000)).write_parquet(tmp_path / f"{name}.parquet")
    tables = ambulo.analyze(write_listing(tmp_path, "a.parquet,P", "b.parquet,P")).tables
    shift_s = (pl.col("recording") == "b.parquet") * cut_s
    np.testing.assert_allclose(tables["bouts"]["steps"], whole.bouts["steps"])
    contacts_s = tables["contacts"].select(pl.col("time_s") + shift_s).to_series()
    np.testing.assert_allclose(contacts_s, whole.contacts["time_s"], atol=0.01)
    assert tables["activity"].filter(recording="a.parquet")["end_s"].max() == pytest.approx(cut_s)


def test_a_large_parquet_file_is_streamed_to_the_same_samples(walk, tmp_path, monkeypatch):
    acc = walk.channels["lower_back_acc"]
    path = write_table(tmp_path / "walk.parquet", walk.time_s, acc, note=["x"] * len(walk))
    whole = ambulo.read_recording(path)
    monkeypatch.setattr("ambulo.io.formats.parquet.MAX_WHOLE_BYTES", 0)
    monkeypatch.setattr("ambulo.io.formats.parquet.BLOCK_ROWS", 1001)
    streamed = ambulo.read_recording(path)
    np.testing.assert_array_equal(streamed.time_s, whole.time_s)
    np.testing.assert_array_equal(streamed.channels["lower_back_acc"], whole.channels["lower_back_acc"])
    content = path.read_bytes()
    path.write_bytes(content[:4] + bytes(2000) + content[2004:])
    with pytest.raises(ambulo.InputError, match="cannot be read"):
        ambulo.read_recording(path)


def test_a_gyroscope_that_starts_late_or_fails_costs_only_that_time(day):
    gyr = day.channels["lower_back_gyr"].copy()
    gyr[:5], gyr[6000:6500] = np.nan, np.nan
    motions = list(motions_at(replace(day, channels={**day.channels, "lower_back_gyr": gyr}), "lower_back"))
    assert [own.gyr_rad_s is not None for own in motions] == [True, False, True]
    assert [own.start_s for own in motions] == [0, *(pytest.approx(own.end_s) for own in motions[:-1])]
    assert motions[1].end_s - motions[1].start_s == pytest.approx(5, abs=0.2)
    assert np.isfinite(motions[0].gyr_rad_s).all()


@pytest.mark.parametrize("source_hz, rate_hz", [(100, 64), (128, 50), (100, 50), (50, 64), (204.8, 100), (98.41, 50)])
def test_an_even_clock_is_resampled_as_any_other(source_hz, rate_hz, monkeypatch):
    time_s, values = 5e5 + np.arange(20_000) / source_hz, np.random.default_rng(0).normal(size=(20_000, 3))
    edges_s = time_s[0] - 0.003 + np.arange(4500) / rate_hz
    edges_s = edges_s.clip(time_s[0])
    quick = cell_means(time_s, values, edges_s)
    monkeypatch.setattr("ambulo.signal.resample.MANY_CELLS", np.inf)
    np.testing.assert_allclose(quick, cell_means(time_s, values, edges_s), atol=1e-6)
