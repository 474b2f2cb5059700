"""What is particular to Delsys, the DOT PC SDK, watches, ActiLife, BIDS, tables of forces, fast feet and `axes`."""

import json

import devices
import numpy as np
import pytest
from devices import G, text

import ambulo
from ambulo import InputError, ReadOptions, read_recording, read_study
from ambulo.core.study import FRAMES
from ambulo.io.standard.units import judge_unit
from ambulo.signal.mounting import DIRECTIONS, stated_axes

TIME_S = np.arange(400) / 100
SWAY = np.sin(TIME_S[:, None] * [5, 7, 11])
ACC = SWAY + np.array([0, 0, 9.8])
SIGNAL = TIME_S, ACC, SWAY


def two_trignos(path):
    """The second runs at half the rate."""
    names = ", ".join(f"ACC {a} Time Series (s), ACC {a} (G)" for a in "XYZ")
    header = f"Application:, Trigno Discover (2.1)\nLeft Shank (1){', ' * 6}Right Shank (2)\nsensor mode: 609\n"
    header += f"{names}, {names}\n{', 100 Hz, ' * 3}{', 50 Hz, ' * 3}\n{', 0.01 s, ' * 3}{', 0.02 s, ' * 3}\n"
    columns = [own for step in (1, 2) for axis in range(3) for own in (TIME_S[::step], ACC[::step, axis] / G)]
    return devices.ragged(path, header, columns, ", ")


@pytest.mark.parametrize("swapped", [False, True])
def test_delsys_sensors_keep_their_own_rates(swapped, tmp_path):
    sites = {"left_shank": "shank_r", "right_shank": "shank_l"} if swapped else {}
    channels = read_recording(two_trignos(tmp_path / "a.csv"), ReadOptions(site_map=sites)).channels
    fast, slow = ("shank_r_acc", "shank_l_acc") if swapped else ("shank_l_acc", "shank_r_acc")
    np.testing.assert_allclose(channels[fast], ACC, atol=1e-4)
    np.testing.assert_allclose(channels[slow][::2], ACC[::2], atol=1e-4)
    np.testing.assert_allclose(channels[slow][1::2], ACC[::2], atol=1e-4)


def test_delsys_emg_alone_says_so(tmp_path):
    path = text(tmp_path / "a.csv", 'X[s],"Avanti sensor 1: EMG 1"\n', TIME_S, TIME_S)
    pytest.raises(InputError, read_recording, path).match("no ACC or GYRO")


def test_dot_pc_sdk_files_that_tick_together_are_joined(tmp_path):
    path = devices.dot_pc_sdk(tmp_path, *SIGNAL)
    (tmp_path / "b.csv").write_bytes(path.read_bytes())
    rows = "logfile.csv,a,r,shank_l\nb.csv,a,r,shank_r\n"
    (tmp_path / "recordings.csv").write_text("file,subject,recording,site\n" + rows)
    recording = read_recording(tmp_path)
    assert recording.rate_hz == 100 and len(recording.sites) == 2 and "stated" not in str(recording.notes)


@pytest.mark.parametrize(
    ("options", "signs"),
    [
        (ReadOptions(site="thigh_l"), {"thigh_l": 1}),
        (ReadOptions(site="wrist_l"), {"wrist_l": -1}),
        (ReadOptions(site="thigh_l", site_map={"watch": "wrist_l"}), {"thigh_l": 1, "wrist_l": -1}),
    ],
)
def test_a_phone_is_not_taken_for_its_watch(options, signs, tmp_path):
    devices.sensor_logger_ios(tmp_path, *SIGNAL)
    devices.wrist_motion(tmp_path, TIME_S, -ACC, SWAY, to_file=1)
    recording = read_recording(tmp_path, options)
    assert {site: np.sign(recording.channels[f"{site}_acc"][0, 2]) for site in recording.sites} == signs


def test_actilife_counts_are_refused_even_beside_a_rate(tmp_path):
    path = devices.actigraph_old_csv(tmp_path, *SIGNAL)
    path.write_text(path.read_text().replace("00:00:00", "00:00:10"))
    pytest.raises(InputError, read_recording, path).match("epoch counts")


def bids_run(folder, systems):
    scans = "filename\tacq_time\n"
    for system, (kind, point, start) in systems.items():
        stem = f"motion/sub-01_task-walk_tracksys-{system}"
        text(folder / f"sub-01/{stem}_motion.tsv", "", ACC, separator="\t")
        rows = "".join(f"{a}\t{a}\t{kind}\t{point}\tm/s^2\n" for a in "xyz")
        (folder / f"sub-01/{stem}_channels.tsv").write_text("name\tcomponent\ttype\ttracked_point\tunits\n" + rows)
        scans += f"{stem}_motion.tsv\t{start}\n"
    (folder / "sub-01/sub-01_scans.tsv").write_text(scans)
    (folder / "task-walk_motion.json").write_text(json.dumps({"SamplingFrequency": 100}))
    return read_study(folder)


BACK, OPTICAL = ("ACCEL", "pelvis", "2022-12-05T19:23:27.500Z"), ("POS", "heel", "2022-12-05T19:23:20Z")


def test_bids_tracking_systems_are_joined_by_their_starts(tmp_path):
    study = bids_run(tmp_path, {"a": ("ACCEL", "leftFoot", "2022-12-05T19:23:28.750Z"), "b": BACK, "omc": OPTICAL})
    assert [entry.name for entry in study.entries] == ["sub-01/motion/sub-01_task-walk_motion.tsv"]
    recording = read_recording(study)
    np.testing.assert_allclose(recording.channels["lower_back_acc"][:400], ACC, atol=1e-4)
    np.testing.assert_allclose(recording.channels["foot_l_acc"][125:], ACC, atol=1e-4)


@pytest.mark.parametrize("other", [("ACCEL", "leftFoot", "n/a"), BACK])
def test_bids_systems_with_no_start_or_the_same_sensor_stay_apart(other, tmp_path):
    study = bids_run(tmp_path, {"a": other, "b": BACK, "omc": OPTICAL})
    assert [len(read_recording(entry)) for entry in study.entries] == [400, 400]


def test_a_table_of_forces_alone(tmp_path):
    time_s = np.arange(4000) / 1000
    forces = text(tmp_path / "plates.csv", "time_s,vGRF L (N),vgrf_r_n\n", time_s, 100 * time_s, 700 - time_s)
    assert list(ambulo.info(forces)["recordings"][0]["channels"]) == ["vgrf_l_n", "vgrf_r_n"]
    assert not ambulo.convert(forces, tmp_path / "out")
    assert len(read_recording(tmp_path / "out")) == 4000
    text(tmp_path / "imu.csv", "time_s,acc_x,acc_y,acc_z\n", TIME_S, ACC)
    (tmp_path / "recordings.csv").write_text("file,subject,recording,site\nimu.csv,a,r,shank_l\nplates.csv,a,r,\n")
    recording = read_recording(tmp_path)
    np.testing.assert_allclose(recording.time_s, TIME_S, atol=1e-9)
    np.testing.assert_allclose(recording.channels["shank_l_acc"], ACC, atol=1e-4)
    np.testing.assert_allclose(recording.channels["vgrf_l_n"], 100 * TIME_S, atol=0.11)


def fast_foot():
    """Flat for 0.3 s of each second, and then pulled hard along the leg."""
    swing = np.sin(np.pi * (TIME_S % 1 - 0.3) / 0.7).clip(0)[:, None]
    return (np.array([0, 0, G]) + swing * (20 * SWAY + np.array([0, 0, 25]))).astype(np.float32)


@pytest.mark.parametrize(("unit", "scale"), [("m/s2", 1), ("g", 1 / G), ("mg", 1000 / G)])
def test_a_foot_that_never_rests_shows_its_unit_when_flat(unit, scale):
    assert judge_unit("foot_l_acc", fast_foot() * scale, 100, None)[:2] == ("foot_l_acc", unit)


@pytest.mark.parametrize("values", [fast_foot() - fast_foot().mean(axis=0), fast_foot() * 2048 / G])
def test_a_foot_without_gravity_or_in_counts_is_not_guessed(values):
    assert judge_unit("foot_l_acc", values, 100, None).withheld


def test_a_foot_that_is_never_flat_needs_its_unit():
    running = fast_foot() + 8 * np.sin(TIME_S[:, None] * [31, 37, 41])
    assert judge_unit("foot_l_acc", running, 100, None).withheld
    assert judge_unit("foot_l_acc", running, 100, "m/s2")[:2] == ("foot_l_acc", "m/s2")
    assert judge_unit("foot_l_acc", 2 * ACC, 100, "m/s2").withheld


def test_real_feet_show_their_unit_in_any_four_seconds(data):
    for entry in read_study(data / "voisard2023").entries:
        recording = read_recording(entry)
        for values in (recording.channels["foot_l_acc"], recording.channels["foot_r_acc"]):
            for piece in values[: len(values) // 400 * 400].reshape(-1, 400, 3):
                assert np.isnan(piece).any() or judge_unit("foot_l_acc", piece / G, 100, None).unit == "g"


def test_frames_are_the_right_handed_ones():
    triples = (a + b + c for a in DIRECTIONS for b in DIRECTIONS for c in DIRECTIONS)
    assert {axes for axes in triples if np.linalg.det([DIRECTIONS[a] for a in axes]) > 0.5} == FRAMES
    pytest.raises(InputError, ReadOptions, axes="FRU").match("right-handed")


def test_axes_are_for_recordings_that_state_none(tmp_path):
    path = devices.xsens(tmp_path, *SIGNAL)
    assert stated_axes(read_study(path, ReadOptions(axes="ufl")).entries[0], "shank_l") == "UFL"
    (tmp_path / "recordings.csv").write_text("file,subject,axes\nMT_01.txt,a,\nother.txt,b,FLU\n")
    opened = read_study(tmp_path, ReadOptions(axes="UFL"))
    assert [stated_axes(entry, "shank_l") for entry in opened.entries] == ["UFL", "FLU"]
    again = read_study(opened, ReadOptions(axes="LUF"))
    assert [stated_axes(entry, "shank_l") for entry in again.entries] == ["LUF", "FLU"]
