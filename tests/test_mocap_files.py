"""C3D and MOT files in the forms that laboratories save."""

import shutil
import struct

import numpy as np
import pytest

import ambulo
from ambulo import InputError
from ambulo.io.formats.c3d_layout import C3d

FORCES = ["vgrf_l_n", "vgrf_r_n"]


def write_c3d(path, frames, parameters, last=0xFFFF, processor=84, scale=-1.0):
    """One marker, whose x counts the frames in hundreds, and one analog channel at twice its rate."""
    order = ">" if processor == 86 else "<"

    def packed(values):
        values = np.asarray(values)
        if values.dtype.kind != "f":
            return values.astype(order + "u2").tobytes()
        if processor == 85:
            return (values * 4).astype("<f4").view("u2").reshape(-1, 2)[:, ::-1].tobytes()
        return values.astype(order + "f4").tobytes()

    records = b""
    for number, (name, values) in enumerate(parameters.items(), 1):
        group, name = name.encode().split(b":")
        body = bytes([len(packed(values)) // len(values), 1, len(values)]) + packed(values) + b"\0"
        records += struct.pack("bb", len(group), -number) + group + packed([3]) + b"\0"
        records += struct.pack("bb", len(name), number) + name + packed([len(body) + 2]) + body
    header = b"\2P" + packed([1, 2, 1, last, 0]) + packed([scale]) + packed([3, 2]) + packed([100.0])
    rows = np.tile([0, 2, 3, 0, 5, 6], (frames, 1)) + np.outer(np.arange(frames) // 100, [1, 0, 0, 0, 0, 0])
    data = packed(rows.ravel() * (1.0 if scale < 0 else 1))
    start = header.ljust(512, b"\0") + (bytes([1, 80, 1, processor]) + records).ljust(512, b"\0")
    path.write_bytes(start + data + bytes(-len(data) % 512))
    return path


FIELDS = {"TRIAL:ACTUAL_START_FIELD": [1, 0], "TRIAL:ACTUAL_END_FIELD": [70_000 - 65_536, 1]}


@pytest.mark.parametrize(
    ("parameters", "last"),
    [
        ({"POINT:FRAMES": [0xFFFF], **FIELDS}, 0xFFFF),
        ({"POINT:FRAMES": [70_000 - 65_536], **FIELDS}, 70_000 - 65_536),
        ({"POINT:FRAMES": [0xFFFF], "POINT:LONG_FRAMES": [70_000.0]}, 0xFFFF),
        ({"POINT:FRAMES": [70_000.0]}, 0xFFFF),
        ({"POINT:FRAMES": [0xFFFF]}, 0xFFFF),
        ({"POINT:FRAMES": [70_000 - 65_536]}, 70_000 - 65_536),
    ],
)
def test_a_long_trial_is_read_whole_however_its_frames_are_counted(tmp_path, parameters, last):
    path = write_c3d(tmp_path / "a.c3d", 70_000, parameters, last)
    markers = C3d(path).markers()
    assert markers.shape == (1, 70_000, 3) and markers[0, -1].tolist() == [699, 2, 3]
    if len(parameters) > 1 or parameters["POINT:FRAMES"] == [70_000]:
        path.write_bytes(path.read_bytes()[:-24_000])
        with pytest.raises(InputError, match=r"cut short: it holds 690\d\d of its 70000 frames"):
            ambulo.read_recording(path)


@pytest.mark.parametrize("processor", [84, 85, 86])
@pytest.mark.parametrize("scale", [-1.0, 0.5])
def test_every_kind_of_number_is_read_and_a_stale_long_count_is_not_believed(tmp_path, processor, scale):
    parameters = {"POINT:FRAMES": [250], "ANALOG:OFFSET": [1], "ANALOG:SCALE": [3.0], **FIELDS}
    content = C3d(write_c3d(tmp_path / "a.c3d", 250, parameters, 250, processor, scale))
    assert len(content) == 250 and content.markers()[0, -1] == pytest.approx(np.array([2, 2, 3]) * abs(scale))
    assert content.analog(np.array([0]))[0, :3].tolist() == [12, 15, 12] and content.rate_hz == 100


def test_real_files_agree_with_ezc3d(data):
    ezc3d = pytest.importorskip("ezc3d")
    for pattern in ("fukuchi/*walk*", "shida/*", "schreiber/*/dynamic/*"):
        path = min((data / "mocap").glob(pattern))
        ours, theirs = C3d(path), ezc3d.c3d(str(path))
        markers = theirs["data"]["points"][:3].transpose(1, 2, 0)
        markers[~markers.any(axis=2)] = np.nan  # A marker at the very origin was not seen.
        np.testing.assert_allclose(ours.markers(), markers, rtol=1e-6)
        np.testing.assert_allclose(
            ours.analog(np.arange(ours.analog_channels)), theirs["data"]["analogs"][0], rtol=1e-6
        )
        assert ours.listed("POINT:LABELS").tolist() == theirs["parameters"]["POINT"]["LABELS"]["value"]


def with_columns(data, folder, first, second):
    source = data / "mocap/opensim"
    lines = (source / "subject01_walk1_grf.mot").read_text().splitlines()
    names = [plate.format(kind + axis) for plate in (first, second) for kind in "vp" for axis in "xyz"]
    lines[6] = "\t".join(["time", *names, *lines[6].split("\t")[13:]])
    (folder / "subject01_walk1_grf.mot").write_text("\n".join(lines))
    return shutil.copy(source / "subject01_walk1.trc", folder)


@pytest.mark.parametrize(
    "names",
    [
        ("ground_force_1_{}", "ground_force_2_{}"),
        ("ground_force_{}", "ground_force_1_{}"),
        ("r_ground_force_{}", "L_ground_force_{}"),
        ("ground_force1_{}", "ground_force2_{}"),
        ("ground_force_r_{}", "ground_force_calcn_l_{}"),
        ("GROUND_FORCE_{}", "ground_force_{}_2"),
        ("ground_force_{}", "ground_force_{}"),
    ],
)
def test_a_mot_is_read_however_its_plates_are_named(data, tmp_path, names):
    expected = ambulo.read_recording(data / "mocap/opensim/subject01_walk1.trc").stack(FORCES)
    np.testing.assert_array_equal(ambulo.read_recording(with_columns(data, tmp_path, *names)).stack(FORCES), expected)
    assert (np.nanmax(expected, axis=0) > 500).all()


def test_a_mot_is_read_whatever_the_order_of_its_columns(data, tmp_path):
    trial = with_columns(data, tmp_path, "ground_force_{}", "1_ground_force_{}")
    expected, mot = ambulo.read_recording(trial).stack(FORCES), tmp_path / "subject01_walk1_grf.mot"
    lines = mot.read_text().splitlines()
    mot.write_text("\n".join([*lines[:6], *("\t".join(line.split()[::-1]) for line in lines[6:])]))
    np.testing.assert_array_equal(ambulo.read_recording(trial).stack(FORCES), expected)


def test_a_mot_that_cannot_be_used_says_why_and_leaves_the_markers(data, tmp_path):
    recording = ambulo.read_recording(with_columns(data, tmp_path, "a{}", "b{}"))
    assert recording.sites and "no columns such as ground_force_vx" in recording.faults["vgrf_l_n"]


def test_contacts_that_cannot_be_used_are_explained(data, cli):
    path, why = data / "mocap/shida/SUB01_off_walk_12b.c3d", "with both feet on one plate"
    assert why in " ".join(cli("info", path)[1].split())
    assert why in ambulo.analyze(path).tables["summary_by_recording"]["data_problems"][0]
    with pytest.raises(InputError, match=why):
        ambulo.force.train(path, method="ridge")
