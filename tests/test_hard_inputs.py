"""Inputs that break other tools. A long recording is in test_scale.py, and hostile names in test_analyze.py."""

import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from helpers import at_rest, write_table
from scipy.spatial.transform import Rotation

import ambulo
from ambulo import InputError, ReadOptions
from ambulo.core.intervals import intersect, total_duration

BACK = ReadOptions(site="lower_back")


@pytest.fixture
def analyzed(tmp_path):
    def run(clock, acc, **more):
        pl.DataFrame({"time": clock, "ax": acc[:, 0], "ay": acc[:, 1], "az": acc[:, 2], **more}).write_csv(
            tmp_path / "a.csv"
        )
        return ambulo.analyze(tmp_path / "a.csv", options=BACK)

    return run


@pytest.fixture
def acc(walk):
    return walk.channels["lower_back_acc"].astype(float)


def spans(analysis):
    found = analysis.tables["episodes"].select("start_s", "end_s").to_numpy()
    assert len(found)
    return found


@pytest.mark.parametrize("factor", [1 / 9.80665, 1000 / 9.80665, -1, Rotation.from_rotvec([2, 1, 0.5]).as_matrix()])
def test_units_and_turns_give_the_same_episodes(analyzed, walk, acc, factor):
    assert spans(analyzed(walk.time_s, np.dot(acc, factor))) == pytest.approx(spans(analyzed(walk.time_s, acc)))


@pytest.mark.parametrize("ticks", [1e3, 1e6, 1e9])
@pytest.mark.parametrize("start_s", [0, 1.7e9])
def test_time_in_any_unit_gives_the_same_episodes(analyzed, walk, acc, ticks, start_s):
    clock = np.rint((start_s + walk.time_s) * ticks).astype(np.int64)
    assert spans(analyzed(clock, acc)) == pytest.approx(spans(analyzed(walk.time_s, acc)), abs=0.011)


@pytest.mark.parametrize("start", ["2024-03-31T00:59:30Z", "2024-10-27T00:59:30Z"])
@pytest.mark.parametrize("zone", ["UTC", "America/New_York"])
def test_local_time_across_a_change_of_clocks_loses_nothing(analyzed, walk, acc, monkeypatch, request, start, zone):
    monkeypatch.setenv("TZ", zone)
    time.tzset()
    request.addfinalizer(lambda: (monkeypatch.undo(), time.tzset()))
    moments = [datetime.fromisoformat(start) + timedelta(seconds=seconds) for seconds in walk.time_s]
    local = [f"{moment.astimezone(ZoneInfo('Europe/Berlin')):%d.%m.%Y %H:%M:%S.%f}" for moment in moments]
    assert spans(analyzed(local, acc)) == pytest.approx(spans(analyzed(walk.time_s, acc)), abs=0.011)


def test_a_gyroscope_without_a_unit_is_not_guessed(tmp_path, walk, acc):
    gyr = walk.channels["shank_l_gyr"]
    path = write_table(tmp_path / "a.csv", walk.time_s, acc, **dict(zip(("gx", "gy", "gz"), np.degrees(gyr).T)))
    assert "--gyr-unit" in ambulo.read_recording(path).withheld["sensor_gyr"]
    np.testing.assert_allclose(
        ambulo.read_recording(path, ReadOptions(gyr_unit="deg/s")).channels["sensor_gyr"], gyr, atol=1e-5
    )


def test_acceleration_without_gravity_is_refused(analyzed, walk):
    pytest.raises(InputError, analyzed, walk.time_s, walk.channels["lower_back_freeacc"]).match("no gravity")


@pytest.mark.parametrize(("rate_hz", "jitter"), [(98.4, 0), (100, 0.3), (50, 0)])
def test_other_rates_are_resampled_by_their_timestamps(analyzed, walk, acc, rate_hz, jitter):
    time_s = (
        np.arange(59 * rate_hz) + np.random.default_rng(0).uniform(0, jitter, int(np.ceil(59 * rate_hz)))
    ) / rate_hz
    resampled = np.column_stack([np.interp(time_s, walk.time_s, axis) for axis in acc.T])
    analysis, expected = analyzed(time_s, resampled), spans(analyzed(walk.time_s, acc))
    assert analysis.summary["measured_s"][0] == pytest.approx(59, abs=0.3)
    # Interpolating softens the jolts, which can move an end at which the model is unsure.
    shared_s = total_duration(intersect(spans(analysis), expected))
    assert shared_s > 0.75 * max(total_duration(spans(analysis)), total_duration(expected))


def test_too_low_a_rate_gives_no_freezing_value(analyzed, walk, acc):
    analysis = analyzed(walk.time_s[::5], acc[::5])
    assert "percent_time_frozen" not in analysis.summary and "at least 25" in " ".join(analysis.headline)
    pytest.raises(InputError, analyzed, walk.time_s[::10], acc[::10])


@pytest.mark.parametrize("gap_s", [5, 7 * 86400])
def test_a_gap_is_neither_bridged_nor_counted(analyzed, walk, acc, gap_s):
    middle_s = spans(analyzed(walk.time_s, acc))[0].mean()
    analysis = analyzed(walk.time_s + gap_s * (walk.time_s > middle_s), acc)
    assert not ((spans(analysis)[:, 0] < middle_s + 1) & (spans(analysis)[:, 1] > middle_s + 1)).any()
    assert analysis.summary["measured_s"][0] == pytest.approx(60, abs=0.6)
    assert "1 gap(s)" in analysis.tables["summary_by_recording"]["data_problems"][0]


@pytest.mark.parametrize("lost", [np.nan, 0.0])
def test_a_sensor_that_drops_half_its_packets_is_reported(analyzed, walk, acc, lost):
    whole = spans(analyzed(walk.time_s, acc))
    acc[np.arange(len(acc)) % 2 == 1] = lost
    analysis = analyzed(walk.time_s, acc)
    assert "silent for 50%" in analysis.tables["summary_by_recording"]["data_problems"][0]
    assert spans(analysis) == pytest.approx(whole, abs=1.5)  # Half the samples soften the jolts, and so move an end.


def test_an_hour_on_a_table_is_not_measured(analyzed):
    pytest.raises(InputError, analyzed, *at_rest(3600, 50, noise=0.005)).match("not worn")


@pytest.mark.parametrize(("rows", "message"), [(600, None), (100, "2 s"), (1, "few seconds"), (0, "few seconds")])
def test_little_data_gives_a_result_or_says_how_much_is_needed(tmp_path, walk, acc, rows, message):
    path = write_table(tmp_path / "a.csv", walk.time_s[:rows], acc[:rows])
    path.write_text(path.read_text() + "6.0,0.1")
    if message:
        pytest.raises(InputError, ambulo.analyze, path).match(message)
    else:
        assert ambulo.analyze(path).summary["measured_s"][0] == 5.75


def test_the_printed_lines_say_what_was_not_measured_or_left_out(walk):
    acc, gyr = (walk.between(0, 15).stack(f"lower_back_{kind}") for kind in ("acc", "gyr"))
    values = np.column_stack([acc - acc.mean(0), gyr])
    lines = ambulo.analyze(ambulo.as_recording(values, rate_hz=100, site="lower_back", acc_unit="m/s2")).headline
    assert lines[0].startswith("gait: walking not measured")
    assert any(line.startswith("data: 1 of 1 recordings") and "--gyr-unit" in line for line in lines)
