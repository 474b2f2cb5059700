"""Faults of a sensor or its radio: what can be mended is, and the rest is not measured."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import at_rest, write_table
from hypothesis import given
from hypothesis import strategies as st

import ambulo
from ambulo import InputError, ReadOptions, Recording, read_recording
from ambulo.signal.mending import Mender

BACK = "lower_back_acc"


@pytest.fixture
def acc(walk):
    return walk.channels[BACK].copy()


def problems(path):
    return "; ".join(ambulo.info(path)["recordings"][0]["problems"])


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize(("value", "start", "end"), [(0, 0, None), (1.3, 0, 4000), (-78.4, 500, 1500), (4, 2000, None)])
def test_a_stuck_axis_is_named_and_not_measured_from_its_start(tmp_path, walk, acc, axis, value, start, end):
    acc[start:end, axis] = value
    path, stuck = write_table(tmp_path / "a.parquet", walk.time_s, acc), acc[:, axis] == value
    read = read_recording(path).channels[BACK]
    assert np.isnan(read[stuck]).all()
    np.testing.assert_array_equal(read[~stuck], acc[~stuck])
    assert f"the {'xyz'[axis]} axis of {BACK} is stuck" in problems(path)


def test_a_sensor_that_hangs_in_mid_stride_is_not_taken_for_stillness(tmp_path, walk, acc):
    start = 50 + int(abs(acc[:3000, 2] - 9.8).argmax())
    acc[start : start + 500] = acc[start]
    read = read_recording(write_table(tmp_path / "a.parquet", walk.time_s, acc))
    assert np.isnan(read.channels[BACK][start + 75 : start + 500]).all() and "stuck" in read.faults[BACK]


def test_a_recording_made_by_hand_is_mended_too(walk, acc):
    gyr = walk.channels["shank_l_gyr"].copy()
    gyr[1000:2000, 1], acc[300:303, 2] = 0, 60
    read = read_recording(replace(walk, channels={BACK: acc, "shank_l_gyr": gyr}))
    assert list(read.faults) == ["shank_l_gyr"] and np.isnan(read.channels["shank_l_gyr"][1000:2000]).all()
    assert abs(read.channels[BACK] - walk.channels[BACK]).max() < 2 and "3 sample(s)" in read.repairs[0]


def test_a_coarse_sensor_at_rest_is_not_stuck(tmp_path):
    time_s, acc = at_rest(60, noise=0.03)
    acc = np.round((acc + np.array([0, 0.07, 0])) / 0.153) * 0.153
    assert not read_recording(write_table(tmp_path / "a.parquet", time_s, acc)).faults


@given(width=st.integers(1, 4), size=st.sampled_from([-1500, -80, 40, 157]), every=st.integers(20, 900))
def test_spikes_are_mended_and_nothing_else_changes(walk, width, size, every):
    clean = walk.channels[BACK]
    spiked = np.zeros(clean.shape, bool)
    spiked[(np.arange(len(clean)) - 3) % every < width, every % 3] = True
    read = read_recording(Recording(walk.time_s, {BACK: np.where(spiked, size, clean)}, walk.rate_hz)).channels[BACK]
    np.testing.assert_array_equal(read[~spiked], clean[~spiked])
    assert abs(read - clean).max() < 5


@pytest.mark.parametrize("lost", [None, np.nan, 0])
@pytest.mark.parametrize("samples", [15, 50])
def test_dropouts_are_filled_better_than_by_a_line_and_can_be_opened_again(tmp_path, walk, acc, lost, samples):
    gone, clean = np.arange(len(acc)) % 700 >= 700 - samples, acc.copy()
    acc[gone] = np.nan if lost is None else lost
    kept = ~gone if lost is None else slice(None)
    path = write_table(tmp_path / "a.parquet", walk.time_s[kept], acc[kept], vgrf_l_n=np.ones(len(acc))[kept])
    read = read_recording(path)
    np.testing.assert_allclose(read.time_s, walk.time_s, atol=1e-6)
    line = np.column_stack([np.interp(walk.time_s, walk.time_s[~gone], axis[~gone]) for axis in clean.T])
    assert np.std(read.channels[BACK] - clean) < 0.7 * np.std(line - clean)
    assert np.isnan(read.channels["vgrf_l_n"][gone]).all() == (lost is None)
    again = read.as_measured()
    np.testing.assert_array_equal(again.time_s[np.isfinite(again.channels[BACK][:, 0])], walk.time_s[~gone])
    assert "8 dropout(s)" in problems(path)


def test_a_signal_that_is_half_missing_is_not_filled_in(tmp_path, walk, acc):
    kept = np.arange(len(acc)) % 60 < 30
    path = write_table(tmp_path / "a.parquet", walk.time_s[kept], acc[kept])
    assert len(read_recording(path)) == kept.sum()
    with pytest.raises(InputError):
        ambulo.analyze(path)


@given(seed=st.integers(0, 999), hindsight_s=st.sampled_from([0, 3, 120]))
def test_mending_does_not_depend_on_the_cuts(walk, seed, hindsight_s):
    rng, names = np.random.default_rng(seed), [BACK, "shank_l_gyr"]
    values, kept = walk.stack(names)[:2000], np.ones(2000, bool)
    for at, column, length in zip(rng.integers(0, 2000, 4), rng.integers(0, 6, 4), rng.integers(1, 70, 4)):
        values[at : at + length % 4, column] = 300
        values[(at + 200) % 2000 :][: 4 * length, column] = 0.5
        values[(at + 700) % 2000 :][:length, column] = np.nan
        kept[(at + 740) % 2000 :][:length] = False
    time_s, values = walk.time_s[:2000][kept], values[kept]

    def mend(cuts):
        mender = Mender(names, hindsight_s)
        parts = [*map(mender.push, np.split(time_s, cuts), np.split(values, cuts)), mender.finish()]
        return np.vstack([np.column_stack(part) for part in parts]), (mender.faults, mender.repairs)

    whole, pieces = mend([]), mend(np.sort(rng.integers(0, 2000, 150)))
    np.testing.assert_allclose(pieces[0], whole[0], atol=1e-4)
    assert pieces[1] == whole[1]


def test_a_live_stream_mends_as_predict_does(tmp_path, walk, acc):
    acc[700, 1], acc[1500:1530] = 900, np.nan
    kept = np.arange(len(acc)) % 1000 < 985
    kept[-15:] = True
    path, stream = write_table(tmp_path / "a.parquet", walk.time_s[kept], acc[kept]), ambulo.fog.Stream(stall_s=60)
    pushes = zip(np.array_split(walk.time_s[kept], 400), np.array_split(acc[kept], 400))
    live = [event["p_fog"] for push in pushes for event in stream.push(*push) if event["event"] == "decision"]
    assert len(live) == 239
    np.testing.assert_allclose(live, ambulo.fog.predict(path).tables["predictions"]["p_fog"], atol=1e-3)


@pytest.mark.parametrize("name", ["spike", "dropouts", "one_bad_time", "bursts", "two_row_header"])
def test_a_real_walk_with_a_mendable_fault_is_as_clean(data, name):
    clean, faulty = (
        ambulo.analyze(data / f"faults/{file}.csv", options=ReadOptions(site="lower_back")).summary
        for file in ("clean", name)
    )
    assert faulty["percent_time_frozen"][0] == pytest.approx(clean["percent_time_frozen"][0], abs=1)


@pytest.mark.parametrize("folder", ["hugadb", "li-shanks", "gaitmap", "voisard2023"])
def test_real_heel_strikes_and_brief_clipping_are_left_alone(data, folder):
    for entry in ambulo.read_study(data / folder).entries[:12]:
        read = read_recording(entry)
        assert not read.faults and not read.repairs
