"""Files as users hand them over: listed as folders or single trials, and under the names that their tools give."""

import shutil

import devices
import edfio
import numpy as np
import pandas as pd
import pytest
from devices import G, text, xdf_stream
from scipy.io import savemat

import ambulo
from ambulo import InputError, ReadOptions, read_recording, read_study
from ambulo.io.standard.units import judge_unit

TIME_S = np.arange(600) / 100
SWAY = np.cos(TIME_S[:, None] * [5, 7, 11])
ACC = SWAY + np.array([0, 0, 9.8])
BACK = ReadOptions(site="lower_back")


def assert_read(source, options=None, acc=ACC):
    recording = read_recording(source, options)
    np.testing.assert_allclose(recording.channels["lower_back_acc"], acc, atol=1e-3)
    return recording


def xdf(folder, *streams):
    chunks = (xdf_stream(number, *stream) for number, stream in enumerate(streams, 1))
    (folder / "a.xdf").write_bytes(b"XDF:" + b"".join(chunks))
    return folder / "a.xdf"


def test_index_lists_a_phones_folder_as_one_recording(tmp_path):
    study = tmp_path
    (study / "P1").mkdir(), (study / "empty").mkdir()
    devices.sensor_logger_ios(study / "P1", TIME_S, ACC, SWAY)
    assert ambulo.index(study, "{subject}")["file"].to_list() == ["P1"]
    assert "lower_back_gyr" in assert_read(study, BACK).channels
    assert study / "P1" / "Gyroscope.csv" in [part.path for part in read_study(study).entries[0].parts]
    (study / "recordings.csv").write_text("file,subject\nempty,P1\n")
    pytest.raises(InputError, read_recording, study).match("it is a folder")


@pytest.mark.parametrize(("unpacked", "listed"), [(True, "raw/P1.csv"), (False, "all.zip/P1.csv")])
def test_index_looks_into_a_zip_unless_it_may_be_a_copy(tmp_path, unpacked, listed):
    (tmp_path / "raw").mkdir()
    path = text(tmp_path / "raw" / "P1.csv", "time_s,ax,ay,az\n", TIME_S, ACC)
    shutil.make_archive(tmp_path / "all", "zip", path.parent)
    if not unpacked:
        path.unlink()
    assert ambulo.index(tmp_path, "{subject}.csv").select("file", "subject").rows() == [(listed, "P1")]
    assert_read(tmp_path, BACK)


def test_one_trial_goes_by_the_name_of_its_recording(tmp_path):
    trials = {f"Trial{n}": {"SU": {"LowerBack": {"Acc": (ACC + n) / G, "Fs": {"Acc": 100}}}} for n in (0, 1)}
    savemat(tmp_path / "data.mat", {"data": {"Visit": {"Test": trials}}})
    first, second = (entry.name for entry in read_study(tmp_path / "data.mat").entries)
    assert_read(tmp_path / second, acc=ACC + 1)
    pytest.raises(InputError, read_study, tmp_path / "data.mat/Trial9").match(first)
    (tmp_path / "recordings.csv").write_text(f"file,subject\n{second},a\n{first},b\ndata.mat,c\n")
    entries = read_study(tmp_path).entries
    assert_read(entries[0], acc=ACC + 1), assert_read(entries[1])
    pytest.raises(InputError, read_recording, entries[2]).match(f"2 trials.*{first}")


@pytest.mark.parametrize("names", [("Muse ACC", "Muse GYRO"), ("Accelerometer Pixel 7", "Gyroscope Pixel 7")])
def test_xdf_streams_of_one_device_are_one_sensor(tmp_path, names):
    acc = names[0], "other", [""] * 3, "meters_per_second_squared", TIME_S, ACC
    gyr = names[1], "other", [""] * 3, "radians_per_second", TIME_S, SWAY
    recording = assert_read(xdf(tmp_path, acc, gyr), BACK)
    np.testing.assert_allclose(recording.channels["lower_back_gyr"], SWAY, atol=1e-5)
    assert "not read" not in str(recording.notes)


@pytest.mark.parametrize("values", [ACC, np.c_[ACC, SWAY]])
def test_xdf_channels_without_labels_can_be_named_as_the_message_says(tmp_path, values):
    path = xdf(tmp_path, ("Band", "IMU", [""] * values.shape[1], "", TIME_S, values))
    pytest.raises(InputError, read_recording, path).match("--column 'Band 1=acc_x'")
    assert_read(path, ReadOptions(site="lower_back", columns={f"Band {n}": f"acc_{a}" for n, a in enumerate("xyz", 1)}))


def test_markers_are_said_not_to_be_read(tmp_path):
    assert "marker streams were not read" in str(ambulo.info(devices.xdf(tmp_path, TIME_S, ACC, SWAY)))


@pytest.mark.parametrize("annotations", [(), (edfio.EdfAnnotation(3, 1, "Hidden_Name"),)])
def test_annotations_are_said_not_to_be_read(tmp_path, annotations):
    edfio.Edf(devices.edf_channels("Acc Lumbar", ACC, "m/s^2"), annotations=annotations).write(tmp_path / "a.edf")
    notes = str(assert_read(tmp_path / "a.edf").notes)
    assert ("annotations were not read" in notes) == bool(annotations) and "Hidden" not in notes


def test_a_header_of_two_rows_may_name_the_time_above_or_below(tmp_path):
    assert_read(text(tmp_path / "a.csv", "Time (s),Lumbar,,,Chest,,\n,X,Y,Z,X,Y,Z\n", TIME_S, ACC, ACC))
    columns = pd.MultiIndex.from_product([["Lumbar", "Chest"], ["acc_x", "acc_y", "acc_z"]])
    pd.DataFrame(np.c_[ACC, ACC], pd.Index(TIME_S, name="time"), columns).to_csv(tmp_path / "b.csv")
    assert assert_read(tmp_path / "b.csv").rate_hz == 100


def test_the_gyroscope_of_the_dot_pc_sdk_is_asked_about_where_it_could_be_in_either_unit(tmp_path):
    path = devices.dot_pc_sdk(tmp_path, TIME_S, ACC, np.radians(SWAY))
    assert "--gyr-unit" in read_recording(path, BACK).withheld["lower_back_gyr"]


NOISE = np.random.default_rng(0).normal(size=ACC.shape)
SITS_DOWN = np.where(TIME_S[:, None] < 2, [0, 0, G], [0, G, 0]) + 0.02 * NOISE
LEFTOVERS = {
    "noise in mg": 4 * NOISE + [0, 0, 10],
    "less its first posture": SITS_DOWN - [0, 0, G],
    "less its mean": 1.5 * (SITS_DOWN - SITS_DOWN.mean(axis=0)),
}


@pytest.mark.parametrize("name", LEFTOVERS)
def test_what_is_left_of_gravity_shows_no_unit(name):
    assert "--acc-unit" in judge_unit("lower_back_acc", LEFTOVERS[name], 100, None).withheld
    assert judge_unit("lower_back_acc", SITS_DOWN, 100, None).unit == "m/s2"


def test_a_stated_unit_is_not_overruled_by_what_is_left_of_gravity():
    assert judge_unit("lower_back_acc", LEFTOVERS["noise in mg"], 100, "mg")[:2] == ("lower_back_freeacc", "mg")
