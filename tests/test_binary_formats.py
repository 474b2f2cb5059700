import shutil
import struct
import zipfile
from datetime import date, time

import devices
import edfio
import h5py
import numpy as np
import polars as pl
import pytest
from devices import START_S, G
from scipy.io import loadmat, savemat
from scipy.spatial.transform import Rotation

import ambulo
from ambulo import InputError, ReadOptions, read_recording
from ambulo.io.formats.c3d_layout import C3d
from ambulo.io.formats.mobilised_references import references
from ambulo.io.raw import CUT_SHORT, DAMAGED

SHANK, ACC, GYR = ReadOptions(site="shank_l"), "shank_l_acc", "shank_l_gyr"


@pytest.fixture(scope="module")
def signal(walk):
    return walk.time_s[200:1100] - 2, *(walk.channels[name][200:1100].astype(float) for name in (ACC, GYR))


def edit(path, change):
    path.write_bytes(change(path.read_bytes()))
    return path


def with_log(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, change(content) if name == "log.bin" else content)
    return path


@pytest.mark.parametrize(
    ("write", "step"), [(devices.gt3x_old, G / 341), (devices.geneactiv_bin, G / 256), (devices.edf, 2e-3)]
)
def test_a_walk_comes_back_within_the_formats_resolution(tmp_path, monkeypatch, signal, write, step):
    monkeypatch.setattr("ambulo.io.formats.loggers.PIECE_BYTES", 1500)
    monkeypatch.setattr("ambulo.io.formats.edf.PIECE_BYTES", 7000)
    recording = read_recording(path := write(tmp_path, *signal), SHANK)
    np.testing.assert_allclose(recording.time_s, signal[0], atol=1e-5)
    np.testing.assert_allclose(recording.channels[ACC], signal[1], atol=0.51 * step)
    assert recording.origin_s == (0 if write is devices.edf else START_S)
    assert not recording.notes and "Hidden" not in str(ambulo.info(path))


def test_a_corrupt_gt3x_record_is_a_gap_and_zeros_between_records_are_none(tmp_path, signal):
    clean = read_recording(path := devices.gt3x(tmp_path, *signal), SHANK)
    with_log(path, lambda log: log[:609] + bytes(3) + log[609:] + b"\xff" * 20_000)
    assert len(padded := read_recording(path, SHANK)) == 900 and not padded.notes
    recording = read_recording(with_log(path, lambda log: log[:2000] + bytes([log[2000] ^ 1]) + log[2001:]), SHANK)
    np.testing.assert_array_equal(recording.channels[ACC], np.delete(clean.channels[ACC], np.s_[300:400], axis=0))
    assert recording.notes == (DAMAGED,) and len(recording.gaps_s) == 1


def test_a_real_gt3x_reads_the_same_without_the_record_that_older_firmware_lacks(data, tmp_path):
    def without_parameters(log):
        at = 0
        while log[at + 1] != 0x15:
            at += 9 + struct.unpack_from("<H", log, at + 6)[0]
        return log[:at] + log[at + 9 + struct.unpack_from("<H", log, at + 6)[0] :]

    whole = read_recording(
        path := shutil.copyfile(data / "formats/actigraph/actigraph.gt3x", tmp_path / "a.gt3x"), SHANK
    )
    older = read_recording(with_log(path, without_parameters), SHANK)
    np.testing.assert_array_equal(older.channels[ACC], whole.channels[ACC])
    assert older.rate_hz == whole.rate_hz and DAMAGED not in whole.notes


def test_a_real_geneactiv_file_loses_just_its_damaged_page(data, tmp_path):
    import actfast

    path = shutil.copyfile(data / "formats/geneactiv/GENEActiv_testfile.bin", tmp_path / "a.bin")
    expected = G * actfast.read(path)["timeseries"]["high_frequency"]["acceleration"][:4800]
    recording = read_recording(edit(path, lambda old: old.replace(b"85.7", b"85,7")), SHANK)
    np.testing.assert_allclose(recording.channels[ACC], expected, rtol=1e-6)
    assert recording.rate_hz == pytest.approx(85.7, abs=0.02) and CUT_SHORT in recording.notes
    recording = read_recording(edit(path, lambda old: old.replace(b"Unassigned:\r\n", b"", 1)), SHANK)
    np.testing.assert_allclose(recording.channels[ACC], expected[300:], rtol=1e-6)
    edit(path, lambda old: old.replace(b"x gain:25875", b"x gain:2587?"))
    pytest.raises(InputError, read_recording, path).match("calibration")


def test_an_edf_has_a_rate_and_a_unit_for_each_channel_and_may_pause(tmp_path, signal):
    time_s, acc, gyr = signal
    signals = devices.edf_channels("Acc", acc / G, "g") + devices.edf_channels("Gyr", gyr[::2], "rad/s", 50)
    start = edfio.Recording(startdate=date(2023, 11, 14))
    edfio.Edf(signals, recording=start, starttime=time(22, 13, 20), annotations=()).write(path := tmp_path / "a.edf")
    edit(path, lambda old: old.replace(b"EDF+C", b"EDF+D").replace(b"+8\x14\x14", b"+9\x14\x14"))
    recording = read_recording(path, SHANK)
    np.testing.assert_allclose(recording.time_s, time_s + (np.arange(900) >= 800), atol=1e-5)
    np.testing.assert_allclose(recording.channels[GYR][::2], gyr[::2], atol=1e-3)
    assert recording.origin_s == START_S and set(recording.channels) == {ACC, GYR}
    pytest.raises(InputError, read_recording, edit(path, lambda old: old[:-10])).match("holds 8 records, and states 9")


def test_an_edf_whose_channels_are_not_known_says_how_to_name_them(tmp_path, signal):
    edfio.Edf(devices.edf_channels("Aux", signal[1], "")).write(path := tmp_path / "a.edf")
    pytest.raises(InputError, read_recording, path).match(r"\(Aux X, Aux Y, Aux Z\).*'Aux X=acc_x'")
    options = ReadOptions(site="shank_l", columns={f"Aux {axis}": f"acc_{axis}" for axis in "xyz"})
    np.testing.assert_allclose(read_recording(path, options).channels[ACC], signal[1], atol=2e-3)


def test_an_xdf_keeps_its_dropout_and_loses_just_a_bad_timestamp(tmp_path, signal):
    time_s, acc, _ = signal
    kept, stamps_s = np.r_[:400, 600:900], np.where(np.arange(900) == 100, 1e6, time_s)
    streams = devices.xdf_stream(1, "Left Shank", "IMU", ["AccX", "AccY", "AccZ"], "", stamps_s[kept], acc[kept], 9)
    streams += devices.xdf_stream(2, "Lumbar", "Accelerometer", ["", "", ""], "", [], [])
    (path := tmp_path / "a.xdf").write_bytes(b"XDF:" + streams)
    recording = read_recording(path).as_measured()
    measured = np.isfinite(recording.channels[ACC]).all(axis=1)
    np.testing.assert_allclose(recording.time_s[measured], time_s[kept[kept != 100]], atol=1e-6)
    assert recording.faults == {"lower_back_acc": "lower_back_acc has no samples"}


def test_an_xdf_is_read_up_to_a_crash_and_refused_with_a_broken_chunk(tmp_path, signal):
    whole = b"XDF:" + devices.xdf_stream(1, "Band", "ACC", "XYZ", "m/s2", *signal[:2])
    (path := tmp_path / "a.xdf").write_bytes(whole[:-5])
    assert len(recording := read_recording(path)) == 850 and recording.notes == (CUT_SHORT,)
    path.write_bytes(whole.replace(b"\x01\x32\x08", b"\x01\x33\x08", 1))
    pytest.raises(InputError, read_recording, path).match("damaged")


@pytest.mark.parametrize(
    ("name", "listed"), [("clock_resets", "BioSemi"), ("empty_streams", "ctrl"), ("minimal", "SendDataC")]
)
def test_real_xdf_files_without_motion_list_their_streams(data, name, listed):
    pytest.raises(InputError, read_recording, data / f"formats/xdf/{name}.xdf").match(f"its streams .*{listed}")


def test_each_trial_of_a_real_mobilised_file_is_a_recording_with_its_references(data):
    study = ambulo.read_study(data / "formats/mobilised/data.mat")
    assert [entry.task for entry in study.entries] == ["Test5", "Test5", "Test11"]
    assert study.participants == {"data": {"height_cm": "159", "mass_kg": "73"}}
    for entry, name in zip(study.entries, ["walk_1", "walk_2", "daily_tasks_1"]):
        ours, theirs = read_recording(entry), read_recording(data / f"mobilised/HA001/{name}.parquet")
        for channel in ("lower_back_acc", "lower_back_gyr"):
            np.testing.assert_allclose(ours.channels[channel], theirs.channels[channel], atol=4e-3)  # Kept to 1/128.
        contacts = pl.read_csv(data / "mobilised/reference_contacts.csv").filter(recording=f"HA001/{name}.parquet")
        found = references(entry)["contacts"]
        np.testing.assert_allclose(found["time_s"], contacts["time_s"])
        assert found["side"].to_list() == contacts["side"].to_list()
    scores = ambulo.gait.evaluate(study.entries[0]).tables["scores"]
    assert scores["contact_f1"][0] > 0.8 and scores["walking_f1"][0] > 0.8


def test_a_folder_of_mobilised_files_says_who_is_who(tmp_path, signal):
    for folder in ("HA/001", "PD/001/Laboratory", "PD/001/Free-living"):
        path = devices.mobilised(tmp_path / folder, *signal)
    edit(path, lambda old: old[:-9])
    study = ambulo.read_study(tmp_path)
    assert [entry.occasion for entry in study.entries[::2]] == [
        ("HA001", "TimeMeasure1", ""),
        ("PD001", "TimeMeasure1", "Laboratory"),
    ]
    assert study.participants == {"HA001": {"group": "control"}, "PD001": {"group": "PD"}}
    assert read_recording(study.entries[0]).origin_s == START_S + 3600
    assert ["cut short" in failure["reason"] for failure in ambulo.info(study)["failures"]] == [True]
    devices.mobilised(tmp_path / "002/T2", *signal)
    pytest.raises(InputError, ambulo.read_study, tmp_path).match("whose it is")


@pytest.mark.parametrize("emptied", [{}, {"Time": (0,), "Accelerometer": (0, 3), "Gyroscope": (0,)}])
def test_an_empty_apdm_sensor_is_reported_and_the_others_are_read(tmp_path, signal, emptied):
    with h5py.File(path := devices.apdm_h5(tmp_path, *signal), "r+") as root:
        for name in ("Time", "Accelerometer", "Gyroscope"):
            del root["Sensors/1"][name]
        root["Sensors/1"].update({name: np.empty(shape) for name, shape in emptied.items()})
    (found,) = ambulo.info(path)["recordings"]
    assert set(found["channels"]) == {ACC, GYR} and found["problems"] == ["lower_back_acc has no samples"]


def test_an_empty_sensor_in_an_apdm_csv_is_reported(data, tmp_path):
    lines = (data / "formats/apdm/apdm_format7.csv").read_text().splitlines()
    rows = [",".join([cells[0], *[""] * 14, *cells[15:]]) for cells in (line.split(",") for line in lines[3:])]
    (tmp_path / "a.csv").write_text("\n".join([*lines[:3], *rows, ""]))
    (found,) = ambulo.info(tmp_path / "a.csv")["recordings"]
    measured = {name: own["measured_pct"] for name, own in found["channels"].items()}
    assert measured["lower_back_acc"] == 0 and measured["ankle_r_acc"] == 100


@pytest.mark.parametrize("heel", ["CAL", "CALC"])
def test_markers_are_found_past_the_255th_and_under_other_names(data, tmp_path, heel):
    ezc3d = pytest.importorskip("ezc3d")
    source = C3d(path := data / "mocap/schreiber/2014001/dynamic/2014001_C5_01.c3d")
    words = {"FCC": heel, "FM5": "5TH", "FLE": "LEP", "FAL": "LML", "FM1": "A", "FM2": "B"}
    labels = [name[0] + words[name[2:]] if name[2:] in words else name for name in source.listed("POINT:LABELS")]
    points = np.ones((4, 255 + len(labels), len(source)))
    points[:3, 255:] = source.markers().transpose(2, 0, 1)
    copy = ezc3d.c3d()
    copy["parameters"]["POINT"]["RATE"]["value"] = [source.rate_hz]
    copy["parameters"]["POINT"]["LABELS"]["value"] = [*(f"N{number}" for number in range(255)), *map(str, labels)]
    copy["data"]["points"] = points
    copy.write(str(tmp_path / "a.c3d"))
    ours, theirs = read_recording(tmp_path / "a.c3d").channels, read_recording(path).channels
    np.testing.assert_allclose(ours["lower_back_acc"], theirs["lower_back_acc"], atol=1e-3)
    for name in ("thigh_l_gyr", "shank_r_gyr", "foot_l_gyr"):
        turn, _ = Rotation.align_vectors(np.nan_to_num(ours[name]), np.nan_to_num(theirs[name]))
        assert abs(turn.as_rotvec(degrees=True)[2]) < 8


def test_a_mat_file_that_is_not_packed_is_read_and_refused_where_scipy_would_crash(data, tmp_path):
    savemat(
        path := tmp_path / "a.mat",
        {"data": loadmat(data / "formats/mobilised/data.mat")["data"]},
        long_field_names=True,
    )
    assert len(ambulo.read_study(path).entries) == 3
    doubles = struct.pack("<II", 9, 1246 * 3 * 8)
    pytest.raises(
        InputError, ambulo.read_study, edit(path, lambda old: old.replace(doubles, b"c" + doubles[1:]))
    ).match("damaged")
