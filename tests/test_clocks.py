"""Timestamps that are wrong, shared, set back or on unrelated clocks."""

from datetime import datetime, timedelta

import numpy as np
import pytest
from helpers import at_rest, write_listing, write_table
from hypothesis import given
from hypothesis import strategies as st

import ambulo
from ambulo import InputError, ReadOptions, read_recording
from ambulo.core.recording import concatenate
from ambulo.io.raw import Raw
from ambulo.io.standard.standardise import standardised

TIME_S, ACC = at_rest(30)


def read(stamps, acc=ACC, rows=10**6, rate_hz=None, unit="s", **more):
    """As from a parser or a live source: three seconds, and then `rows` at a time."""
    cuts = np.arange(300 if rows < len(acc) else rows, len(acc), rows)
    blocks = zip(np.split(stamps, cuts), np.split(acc, cuts))
    raws = (Raw({"lower_back_acc": values}, time=time, time_unit=unit, **more) for time, values in blocks)
    return concatenate(list(standardised(raws, ReadOptions(rate_hz=rate_hz))))


@pytest.mark.parametrize("start_s", [500, 1.7e9])
@pytest.mark.parametrize("bad", [0, 4e9])
@pytest.mark.parametrize("row", [0, 1, 299, 300, 1234, 2998, 2999])
def test_one_bad_timestamp_costs_one_sample(start_s, bad, row):
    stamps = start_s + TIME_S
    stamps[row] = bad
    for recording in (read(stamps), read(stamps, rows=50)):
        np.testing.assert_allclose(recording.time_s + recording.origin_s, np.delete(stamps, row), rtol=0, atol=1e-5)
        assert recording.repairs == ("1 sample(s) with a bad timestamp were left out",) and recording.time_s[0] < 501


def test_a_bad_value_adds_no_lap_to_a_counter():
    ticks = (np.arange(3000.0) + 65_000) % 65_536
    ticks[2000] = 0
    assert read(ticks, unit="count", rate_hz=100, wraps_at=65_536).time_s[-1] == pytest.approx(29.99)


@pytest.mark.parametrize("rows", [7, 10**6])
@pytest.mark.parametrize("back_s", [3, 15, 3600, 1.7e9])
def test_a_clock_that_is_set_back_starts_a_new_stretch(rows, back_s):
    recording = read(1.7e9 + TIME_S - back_s * (TIME_S >= 15), rows=rows)
    assert len(recording) == len(ACC) and "set back 1 time" in recording.repairs[0]
    np.testing.assert_allclose(recording.gaps_s, [[14.99, 15.99]], atol=1e-4)


def test_an_unsorted_file_is_refused():
    for order in (np.random.default_rng(0).permutation(3000), np.arange(3000).reshape(-1, 50)[::-1].ravel()):
        with pytest.raises(InputError, match="Sort it"):
            read(TIME_S[order], ACC[order])


@pytest.mark.parametrize(
    ("start", "jump_s", "end_s"),
    [("03-31 01:59:45", 3600, 29.99), ("10-27 02:59:45", -3600, 29.99), ("03-31 14:12:00", 3600, 3629.99)],
)
def test_an_hour_is_daylight_saving_only_on_the_hour_at_night(start, jump_s, end_s):
    start_s = (datetime.fromisoformat(f"2024-{start}") - datetime(1970, 1, 1)) / timedelta(seconds=1)
    assert read(start_s + TIME_S + jump_s * (TIME_S >= 15), unit="date").time_s[-1] == pytest.approx(end_s, abs=1e-3)


@given(
    size=st.sampled_from([2, 3, 5, 10, 20, 50]),
    jitter=st.sampled_from([0, 0.2, 0.5]),
    apart_s=st.sampled_from([0, 1e-4]),
    rate_hz=st.sampled_from([None, 100]),
    lost=st.booleans(),
    rows=st.sampled_from([13, 10**6]),
)
def test_bursts_are_paced_evenly(size, jitter, apart_s, rate_hz, lost, rows):
    packet, place = np.divmod(np.arange(3000), size)
    late_s = np.random.default_rng(size).uniform(0, jitter * size / 100, 3000)
    stamps = packet * size / 100 + late_s[packet] + place * apart_s
    kept = ~(lost & (packet % (700 // size) == 700 // size - 1) & (size >= 10))
    recording = read(stamps[kept], ACC[kept], rows, rate_hz)
    assert recording.rate_hz == (rate_hz or pytest.approx(100, rel=0.01 if rows > 3000 else 0.1))
    assert len(recording) == kept.sum()
    if rate_hz or rows > 3000:
        assert len(recording.gaps_s) == (4 if lost and size >= 20 else 0)
        np.testing.assert_allclose(np.diff(recording.time_s), np.diff(TIME_S[kept]), rtol=0.05)


@pytest.mark.parametrize(("on", "period"), [(20, 100), (100, 6000), (600, 60_000)])
@pytest.mark.parametrize("unit", ["s", None])
def test_pieces_of_a_mostly_missing_signal_are_no_bursts(on, period, unit):
    stamps = (np.arange(3000) // on * period + np.arange(3000) % on) / 100
    np.testing.assert_allclose(read(stamps, unit=unit).time_s, stamps)


def test_rows_that_take_turns_between_sensors_are_no_bursts():
    with pytest.raises(InputError, match="several sensors"):
        read(np.repeat(TIME_S[:1500], 2), ACC * np.tile([[1], [-1]], (1500, 1)))


@pytest.mark.parametrize(
    ("status", "apart_us", "joins"),
    [("Synced", 50_000, True), ("", 50_000, True), ("Un-synced", 0, False), ("", 53_211, False), ("", 8e6, False)],
)
def test_dot_sensors_are_joined_only_on_one_clock(tmp_path, status, apart_us, joins):
    for tag, start_us in (("LeftShank", 9e7), ("RightShank", 9e7 + apart_us)):
        header = f"DeviceTag:,{tag}\n{status and 'SyncStatus:,'}{status}\nOutputRate:,100Hz\n"
        header += "SampleTimeFine,Acc_X,Acc_Y,Acc_Z"
        table = np.column_stack([start_us + np.arange(3000) * 1e4, ACC])
        np.savetxt(tmp_path / f"{tag}.csv", table, "%d,%.4f,%.4f,%.4f", header=header, comments="")
    write_listing(tmp_path, "LeftShank.csv,1,a", "RightShank.csv,1,a", header="file,subject,recording")
    if joins:
        assert len(read_recording(tmp_path)) == pytest.approx(3005, abs=1)
    else:
        with pytest.raises(InputError, match="not synchronised"):
            read_recording(tmp_path)


def test_files_that_count_from_power_on_are_not_joined(tmp_path):
    write_table(tmp_path / "a.csv", TIME_S + 100, ACC, "shank_l")
    write_table(tmp_path / "b.csv", TIME_S + 112, ACC, "shank_r")
    with pytest.raises(InputError, match="not synchronised"):
        ambulo.info(write_listing(tmp_path, "a.csv,1,a", "b.csv,1,a", header="file,subject,recording"))
