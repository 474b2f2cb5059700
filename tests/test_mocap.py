import numpy as np
import pytest

import ambulo
from ambulo.core.intervals import runs
from ambulo.signal.markers import Landmarks
from ambulo.signal.plates import Plate, feet_forces
from ambulo.signal.virtual import virtual_sensors

RATE_HZ = 100
BODY = {"ASI": (0.1, 0.12, 1), "PSI": (-0.1, 0.05, 1), "HEE": (-0.05, 0.1, 0.03), "TOE": (0.13, 0.1, 0.03)}
BODY |= {"KNE": (0, 0.1, 0.5), "ANK": (0, 0.1, 0.08)}


def body_at(move):
    sides = {"L": (1, 1, 1), "R": (1, -1, 1)}
    markers = {
        side + name: move(side + name, np.multiply(xyz, s)) for name, xyz in BODY.items() for side, s in sides.items()
    }
    return Landmarks(markers, RATE_HZ)


@pytest.mark.parametrize("order", [[0, 1, 2], [1, 2, 0]])
def test_a_spinning_body_gives_its_rate_and_centripetal_acceleration_whichever_axis_is_up(order):
    angle = 2.0 * np.arange(300) / RATE_HZ
    cos, sin = np.cos(angle), np.sin(angle)
    body = body_at(
        lambda _, p: np.column_stack([cos * p[0] - sin * p[1], sin * p[0] + cos * p[1], p[2] + 0 * cos])[:, order]
    )
    sensors = virtual_sensors(body)
    assert sensors["shank_l_gyr"][150] == pytest.approx([0, 0, 2], abs=0.01)
    assert sensors["shank_l_acc"][150] == pytest.approx([0, -0.4, 9.807], abs=0.01)


def test_only_a_whole_and_unshared_contact_is_measured():
    time_s = np.arange(500) / RATE_HZ

    def move(name, place):
        shift = 0.5 * (name[0] == "R")
        strides = np.floor(time_s + shift) + (((time_s + shift) % 1 - 0.6) / 0.4).clip(0) - shift + 0.3
        return place + np.outer(time_s if name[1:] in ("ASI", "PSI") else strides, [1, 0, 0])

    def plate(from_m, to_m, *onsets_s):
        force_n = sum(700 * np.sin(np.pi * ((time_s - onset_s) / 0.6).clip(0, 1)) for onset_s in onsets_s)
        return Plate(12 - force_n, np.array([[from_m, -0.3, 0], [to_m, -0.3, 0], [to_m, 0.3, 0], [from_m, 0.3, 0]]))

    whole, shared, partial = plate(1.1, 1.6, 1), plate(2.1, 3.1, 2, 2.5), plate(3.35, 3.7, 3)
    force_n, unused = feet_forces(body_at(move), [whole, shared, partial])
    assert unused == {"with both feet on one plate": 1, "with the foot partly off the plate": 1}
    assert np.isnan(force_n[:, 1]).all() and np.nanmax(force_n) == pytest.approx(700, abs=2)
    assert runs(np.isfinite(force_n[:, 0])).ravel() == pytest.approx([80, 180], abs=3)


def test_virtual_gyroscopes_follow_the_real_ones(data):
    for entry in ambulo.read_study(data / "mocap/li").entries:
        virtual = ambulo.read_recording(entry)
        real = ambulo.read_recording((data / "li-shanks" / entry.name.replace("_", "/", 1)).with_suffix(".parquet"))
        for name in ("shank_l_gyr", "shank_r_gyr"):
            known = np.isfinite(virtual.channels[name][:, 1])
            measured = np.interp(virtual.time_s[known], real.time_s, real.channels[name][:, 1])
            assert known.mean() > 0.8 and np.corrcoef(virtual.channels[name][known, 1], measured)[0, 1] > 0.95


@pytest.mark.parametrize(("name", "sites"), [("shida", 12), ("opensim", 10), ("fukuchi", 9)])
def test_laboratory_files_convert(data, tmp_path, name, sites):
    assert not ambulo.convert(data / "mocap" / name, tmp_path / name)
    study = ambulo.read_study(tmp_path / name)
    recordings = [ambulo.read_recording(entry) for entry in study.entries]
    assert {len(recording.sites) for recording in recordings} == {sites} and study.entries[0].extra["axes"] == "FLU"
    assert 500 < np.nanmax(np.concatenate([recording.channels["vgrf_l_n"] for recording in recordings])) < 900
    if name == "shida":  # Both feet share every plate of the first walk.
        assert np.isnan(recordings[0].stack(["vgrf_l_n", "vgrf_r_n"])).all()
    if name == "fukuchi":
        assert [study.number(subject, "mass_kg") for subject in study.subjects] == pytest.approx(
            [74.3, 66.25], rel=0.05
        )
