import warnings
import zipfile

import devices
import h5py
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from helpers import read_text_table, write_table

import ambulo
from ambulo import InputError, ReadOptions, read_recording

SHANK = ReadOptions(site="shank_l")
EACH_DEVICE = pytest.mark.parametrize("write", devices.WRITERS, ids=lambda write: write.__name__)


@pytest.fixture(scope="module")
def signal(walk):
    return walk.time_s[200:700] - 2, *(
        walk.channels[f"shank_l_{kind}"][200:700].astype(float) for kind in ("acc", "gyr")
    )


@EACH_DEVICE
def test_each_device_gives_the_signal_back(tmp_path, signal, write):
    recording = read_recording(write(tmp_path, *signal), SHANK)
    np.testing.assert_allclose(recording.time_s, signal[0], atol=1e-5)
    np.testing.assert_allclose(
        recording.channels["shank_l_acc"], signal[1], atol=0.02 if write is devices.gt3x else 1e-4
    )
    if write not in (devices.actigraph_csv, devices.actigraph_old_csv, devices.gt3x):
        np.testing.assert_allclose(recording.channels["shank_l_gyr"], signal[2], atol=1e-4)


def test_an_idle_gap_stays_a_gap_and_the_name_stays_in_the_file(tmp_path, signal, monkeypatch):
    monkeypatch.setattr("ambulo.io.formats.loggers.PIECE_BYTES", 1000)
    path = devices.gt3x(tmp_path, signal[0] + 600 * (signal[0] >= 3), *signal[1:])
    ambulo.analyze(path, tmp_path / "out", options=SHANK)
    assert ambulo.info(path)["recordings"][0]["gaps_s"] == [pytest.approx([2.99, 603], abs=1e-3)]
    assert not any(b"Hidden_Name" in file.read_bytes() for file in (tmp_path / "out").rglob("*.*"))


def test_index_joins_the_files_of_two_sensors_across_a_wrapped_counter(cli, tmp_path, signal):
    devices.xsens(tmp_path, *signal, "007_off_B42.txt", 65_500)
    devices.xsens(tmp_path, *(values[50:] for values in signal), "007_off_Left Shank.txt", 65_500)
    command = "index", tmp_path, "--pattern", "{subject}_{condition}_{site}.txt"
    assert "--site-map B42=" in cli(*command)[2]
    assert cli(*command, "--site-map", "B42=lower_back")[0] == 0 and "not overwritten" in cli(*command)[2]
    (entry,) = ambulo.read_study(tmp_path).entries
    back, shank = (read_recording(entry).channels[f"{site}_acc"] for site in ("lower_back", "shank_l"))
    assert entry.occasion == ("007", "", "off") and np.isnan(shank[:50]).all() and np.array_equal(shank[50:], back[50:])


def test_exports_beside_a_spreadsheet_need_no_listing(tmp_path, signal):
    for name in ("walk_007.txt", "walk_17.txt"):
        devices.xsens(tmp_path, *signal, name)
    people = {"Patient ID": ["007", "17"], "Diagnosis": ["Parkinson's", "HC"], "Gender": ["female", "M"]}
    pl.DataFrame(people).write_excel(tmp_path / "Participants.xlsx")
    study = ambulo.read_study(tmp_path)
    assert [(s, study.fact(s, "group"), study.fact(s, "sex")) for s in study.subjects] == [
        ("007", "pd", "F"),
        ("17", "control", "M"),
    ]
    devices.xsens(tmp_path, *signal, "again_007.txt")
    with pytest.raises(InputError, match="ambulo index"):
        ambulo.read_study(tmp_path)


def test_episodes_for_elan_come_back_as_labels_once_checked(tmp_path, walk):
    path = write_table(tmp_path / "walk.csv", walk.time_s, walk.channels["lower_back_acc"])
    first = ambulo.analyze(path, tmp_path / "out").summary
    copy = tmp_path / "walk.episodes.txt"
    copy.write_text((tmp_path / "out/elan/walk/walk.episodes.txt").read_text())
    unchecked = ambulo.analyze(path, options=ReadOptions(labels=copy))
    assert unchecked.summary["labelled_time_s"][0] is None and "the model's own episodes" in unchecked.headline[-1]
    copy.write_text(copy.read_text() + "ambulo\t0\t1\tnone\n")
    again = ambulo.analyze(path, options=ReadOptions(labels=copy)).summary
    assert again["labelled_percent_time_frozen"][0] == pytest.approx(first["percent_time_frozen"][0], abs=0.5) != 0


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("a;1,5;2;FoG\na.csv;0:01.75;00:00:03;Freeze\nb;;;\n", [1.5, 0, None]),
        ("a;1;2;turn\n", "--fog-word"),
        ("d;1;2;fog\n", "fits 0 recordings"),
        ("a;1500;2000;fog\n", "own clock"),
        ("a;2;1;fog\n", "does not end after"),
    ],
)
def test_a_table_of_labels(tmp_path, signal, rows, expected):
    for name in "abc":
        write_table(tmp_path / f"{name}.csv", *signal[:2])
    ambulo.index(tmp_path, "{subject}.csv")
    (tmp_path / "labels.csv").write_text("File;Start;End;Event\n" + rows)

    def frozen_s():
        labels = [read_recording(entry).channels.get("fog") for entry in ambulo.read_study(tmp_path).entries]
        return [None if label is None else label.sum() / 100 for label in labels]

    if isinstance(expected, str):
        pytest.raises(InputError, frozen_s).match(expected)
    else:
        assert frozen_s() == expected


def test_arrays_and_frames_become_recordings(signal):
    time_s, acc, _ = signal
    columns = dict(zip(("ax", "ay", "az"), acc.T / 9.80665))
    dates = pd.Timestamp("2024-03-31 01:59:58", tz="Europe/Berlin") + pd.to_timedelta(time_s, "s")
    for data, more in (
        (acc, {"rate_hz": 100}),
        (acc, {"time_s": time_s}),
        (pl.DataFrame({"t": time_s, **columns}), {}),
        (pd.DataFrame(columns, dates).assign(note="x"), {}),
    ):
        recording = ambulo.as_recording(data, site="shank_l", **more)
        np.testing.assert_allclose(
            np.c_[recording.time_s, recording.channels["shank_l_acc"]], np.c_[time_s, acc], atol=1e-4
        )
    assert ambulo.analyze(recording).summary["measured_s"][0] == 4.75
    pytest.raises(InputError, ambulo.as_recording, acc.T, rate_hz=100).match("a row of numbers for each sample")


def test_files_that_would_swell_are_refused(tmp_path):
    with h5py.File(tmp_path / "huge.h5", "w") as root:
        root.create_dataset("Sensors/1/Time", (10**9,), "u8", chunks=True)
        root.create_dataset("Sensors/1/Accelerometer", (10**9, 3), "f8", chunks=True)
    with zipfile.ZipFile(tmp_path / "huge.xlsx", "w") as archive:
        archive.writestr("xl/worksheets/sheet1.xml", "")
        archive.infolist()[0].file_size = 3 << 30
    with xlsxwriter.Workbook(tmp_path / "sparse.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write("A1", "acc_x")
        sheet.write("XFD1048576", 1)
    (tmp_path / "wide.csv").write_text("acc_x,acc_y,acc_z" + ",a" * 6000 + "\n")
    devices.text(tmp_path / "fast.csv", "time_s,ax,ay,az\n", np.arange(9) / 1e6, np.ones((9, 3)))
    for name, message in (
        ("huge.h5", "than it stores"),
        ("huge.xlsx", "limit"),
        ("sparse.xlsx", "limit"),
        ("wide.csv", "limit"),
        ("fast.csv", "limit"),
    ):
        pytest.raises(InputError, read_recording, tmp_path / name).match(message)


def test_no_name_leads_outside_the_output_folder(tmp_path, signal):
    write_table(tmp_path / "elsewhere.csv", *signal[:2])
    (tmp_path / "study").mkdir()
    (tmp_path / "study/recordings.csv").write_text("file,subject,recording\n../elsewhere.csv,../../x,../../../y\n")
    before = set(tmp_path.rglob("*"))
    ambulo.convert(tmp_path / "study", tmp_path / "deep/er/out")
    ambulo.analyze(tmp_path / "study", tmp_path / "deep/er/out")
    assert all(p.is_relative_to(tmp_path / "deep/er/out") for p in set(tmp_path.rglob("*")) - before if p.is_file())
    assert read_text_table(tmp_path / "deep/er/out/summary.csv")["subject"][0] == "../../x"


# The file, its first row of data, its separator, the first sensor's columns and their unit in m/s².
REAL_TEXT = [
    ("xsens/MT2022_ACC_00B42D4B.txt", 13, "\t", 6, 1),
    ("xsens/MT2022_ACC_GYRO_ROT_ALL_TAB_NAN_00B42D4B.txt", 13, "\t", 6, 1),
    ("xsens/MT2022_ACC_GYRO_ROT_MAT_COMMA_00B42D4B.txt", 13, ",", 6, 1),
    ("xsens/MT2022_ACC_GYRO_ROT_MAT_SPACE_00B42D4B.txt", 13, " ", 6, 1),
    ("xsens/MT46_01-000_00B42D4D.txt", 5, "\t", 6, 1),
    ("xsens/MT_01200454_000-000_00B40DE4.txt", 13, "\t", 1, 1),
    ("xsens/walking_xsens_lowerLeg.txt", 5, "\t", 1, 1),
    ("apdm/apdm_format7.csv", 3, ",", 1, 1),
    ("apdm/imuData01.csv", 4, ",", 1, 1),
    ("axivity/ax3_testfile_unix_timestamps.csv", 0, ",", 1, 9.80665),
    ("shimmer/read_test_data.csv", 3, ";", 4, 1),
    ("bxhc/task_3.txt", 0, ",", 32, 9.80665 / 8192),
]


@pytest.mark.parametrize(("name", "first", "separator", "column", "unit"), REAL_TEXT)
def test_real_text_files_give_their_values(data, name, first, separator, column, unit):
    lines = (data / "formats" / name).read_text().splitlines()[first:]
    expected = unit * np.array([line.split(separator)[column : column + 3] for line in lines], float)
    expected[np.isnan(expected).any(axis=1)] = np.nan
    recording = read_recording(data / "formats" / name, ReadOptions(rate_hz=100 if "/MT" in name else None))
    acc = next(values for channel, values in recording.channels.items() if channel.endswith("_acc"))
    np.testing.assert_allclose(acc, expected, atol=1e-4)
    assert np.nanmedian(np.linalg.norm(acc, axis=1)) == pytest.approx(9.8, rel=0.1)


@pytest.mark.parametrize(
    ("name", "rate_hz"),
    [("axivity/ax3_sample.cwa", 197.24), ("axivity/ax6_sample.cwa", 98.41), ("actigraph/actigraph.gt3x", 60)],
)
def test_real_logger_files_read_the_same_in_pieces(data, monkeypatch, name, rate_hz):
    import actfast

    monkeypatch.setattr("ambulo.io.formats.loggers.PIECE_BYTES", 8192)
    recording = read_recording(data / "formats" / name, SHANK)
    (whole,) = [
        own["acceleration"]
        for own in actfast.read(data / "formats" / name)["timeseries"].values()
        if "acceleration" in own
    ]
    acc = recording.channels["shank_l_acc"]
    known = np.isfinite(acc).all(axis=1)
    np.testing.assert_allclose(acc[known], 9.80665 * whole[known], rtol=1e-6)
    assert known.mean() > 0.99 and np.median(np.linalg.norm(acc[known], axis=1)) == pytest.approx(9.8, rel=0.1)
    assert 1 / np.median(np.diff(recording.time_s)) == pytest.approx(rate_hz, rel=0.002) and not len(recording.gaps_s)


def test_epoch_counts_are_refused(data):
    pytest.raises(InputError, read_recording, data / "formats/actigraph/ActiGraph13_timestamps_headers.csv").match(
        "counts"
    )


def test_what_fuzzing_found(tmp_path, signal):
    time_s, acc, gyr = (values.copy() for values in signal)
    time_s[100], acc[200] = np.inf, 1e300
    path = devices.apdm_csv(tmp_path, time_s, acc, gyr)
    with warnings.catch_warnings(action="error"):
        recording = read_recording(path)
    assert len(recording) == 499 and np.isnan(recording.channels["shank_l_acc"]).any(axis=1).sum() == 1


def test_a_title_above_bare_numbers_is_skipped_and_unknown_names_are_not(tmp_path, signal):
    titled = devices.text(tmp_path / "titled.csv", "Morning walk\n\n", *signal[:2])
    np.testing.assert_allclose(read_recording(titled, SHANK).channels["shank_l_acc"], signal[1], atol=1e-4)
    named = devices.text(tmp_path / "named.csv", "t,vert,fwd,side\n", *signal[:2])
    pytest.raises(InputError, read_recording, named).match("--column")
    columns = {"vert": "acc_z", "fwd": "acc_x", "side": "acc_y"}
    found = read_recording(named, ReadOptions(site="shank_l", columns=columns)).channels["shank_l_acc"]
    np.testing.assert_allclose(found, signal[1][:, [1, 2, 0]], atol=1e-4)


def test_a_mistyped_word_for_a_freeze_is_not_taken_for_no_freezes(tmp_path, signal):
    path, labels = write_table(tmp_path / "a.csv", *signal[:2]), tmp_path / "events.csv"
    labels.write_text("start,end,label\n1,2,trembling\n3,4,turn\n")
    assert read_recording(path, ReadOptions(labels=labels, fog_word="Trembling")).channels["fog"].sum() == 100
    with pytest.raises(InputError, match="one of trembling, turn"):
        read_recording(path, ReadOptions(labels=labels, fog_word="trembing"))
