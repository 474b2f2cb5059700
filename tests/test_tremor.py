"""Tremor: its size, frequency and edges on made signals, and what real people must and must not show."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy.signal import periodogram
from scipy.spatial.transform import Rotation
from sklearn.metrics import roc_auc_score

import ambulo
from ambulo.activity.motion import Motion, motions_at
from ambulo.activity.spectral_peaks import FREQUENCIES_HZ, Spectra
from ambulo.activity.tremor import TREMOR, find_tremor
from ambulo.core.intervals import covered, total_duration

RATE_HZ = 50


def wave(frequency_hz, rms, seconds=40, between_s=(0, np.inf), along=(0.6, 0, 0.8), rate_hz=RATE_HZ):
    time_s = np.arange(round(seconds * rate_hz)) / rate_hz
    on = (time_s >= between_s[0]) & (time_s < between_s[1])
    return np.outer(on * rms * np.sqrt(2) * np.sin(2 * np.pi * frequency_hz * time_s), along)


def sensor(site, movement, rate_hz=RATE_HZ, **others):
    noise = np.random.default_rng(0).normal(0, 0.03, movement.shape)
    return Motion(site, 0.0, rate_hz, rate_hz, np.float32(movement + noise + [0, 0, 9.81]), **others)


def steps(**when):
    return wave(1.8, 2, **when) + wave(3.6, 1.2, **when) + wave(5.4, 0.8, **when) + wave(0.9, 1, **when)


def real_motions(folder, keep=lambda entry: True):
    for entry in filter(keep, ambulo.read_study(folder).entries):
        recording = ambulo.read_recording(entry)
        for site in recording.sites:
            for motion in motions_at(recording, site):
                yield entry, recording, motion


def test_the_spectrum_is_that_of_scipy():
    signal = np.random.default_rng(0).normal(size=(100, 3))
    expected = periodogram(signal, RATE_HZ, "hann", axis=0)[1].sum(axis=1) * 0.5
    spectra = Spectra(signal, RATE_HZ)
    found = [spectra.between(centre_hz - 0.25, centre_hz + 0.25)[0] for centre_hz in FREQUENCIES_HZ[1:-1]]
    np.testing.assert_allclose(found, expected[1 : len(found) + 1], rtol=1e-3)


@given(st.sampled_from([("wrist_l", 50), ("lower_back", 50), ("shank_r", 100)]), st.floats(3, 8), st.floats(0.3, 5))
def test_a_tremor_has_its_size_frequency_and_edges(place, frequency_hz, rms):
    site, rate_hz = place
    tremor = wave(frequency_hz, rms, between_s=(10, 30), rate_hz=rate_hz)
    [row] = find_tremor(sensor(site, tremor, rate_hz)).to_dicts()
    assert (row["start_s"], row["end_s"]) == pytest.approx((10, 30), abs=1)
    assert row["rms_m_s2"] == pytest.approx(rms, rel=0.06)
    assert row["frequency_hz"] == pytest.approx(frequency_hz, abs=0.05)
    assert row["at_rest"] and row["site"] == site


@given(st.integers(0, 1000))
def test_no_rotation_changes_it(seed):
    motion = sensor("wrist_l", wave(5, 1, between_s=(10, 30)) + wave(0.5, 1, along=(0, 1, 0)))
    turned = replace(motion, acc_m_s2=np.float32(Rotation.random(random_state=seed).apply(motion.acc_m_s2)))
    assert find_tremor(motion)["at_rest"].to_list() == [False]
    assert_frame_equal(find_tremor(turned), find_tremor(motion), rel_tol=1e-4)


def test_a_part_of_a_recording_gives_what_the_whole_does():
    motion = sensor("lower_back", wave(5, 1, between_s=(15, 30)))
    part = replace(motion, start_s=137 / RATE_HZ, acc_m_s2=motion.acc_m_s2[137:])
    assert_frame_equal(find_tremor(part), find_tremor(motion), rel_tol=1e-4)


def test_a_file_of_three_seconds_is_enough():
    assert find_tremor(sensor("wrist_l", wave(5, 0.3, seconds=3))).select("start_s", "end_s").rows() == [(0, 3)]


def test_what_cannot_show_tremor_gives_an_empty_table():
    flat = Motion("wrist_l", 0.0, RATE_HZ, RATE_HZ, np.zeros((500, 3), np.float32))
    for motion in (
        flat,
        sensor("wrist_l", wave(5, 1, seconds=2)),
        replace(sensor("wrist_l", wave(5, 1)), source_hz=10),
    ):
        assert_frame_equal(find_tremor(motion), TREMOR.frame())


def test_a_gyroscope_alone_gives_no_size():
    motion = Motion("wrist_l", 0.0, RATE_HZ, RATE_HZ, gyr_rad_s=np.float32(wave(4.7, 0.3)))
    assert find_tremor(motion).select("rms_m_s2", pl.col("frequency_hz").round(1)).rows() == [(None, 4.7)]


def test_the_gyroscope_shows_a_forearm_that_rolls():
    motion = sensor("wrist_l", wave(5, 0.1), gyr_rad_s=np.float32(wave(5, 0.2)))
    assert find_tremor(replace(motion, gyr_rad_s=None)).is_empty()
    assert find_tremor(motion)["rms_m_s2"].to_list() == pytest.approx([0.1], rel=0.1)


@pytest.mark.parametrize("site", ["wrist_l", "lower_back"])
def test_walking_and_jogging_are_no_tremor(site):
    assert find_tremor(sensor(site, steps())).is_empty()
    assert find_tremor(sensor(site, wave(3.1, 7) + wave(6.2, 2) + wave(1.55, 1.5))).is_empty()


def test_a_wrist_may_tremble_while_walking():
    [row] = find_tremor(sensor("wrist_l", steps() + wave(4.8, 3, along=(0, 1, 0)))).to_dicts()
    assert row["frequency_hz"] == pytest.approx(4.8, abs=0.1) and not row["at_rest"]


def test_brief_trembling_between_steps_is_no_tremor():
    trembling = wave(6, 1, between_s=(15, 21))
    assert len(find_tremor(sensor("thigh_l", trembling))) == 1
    assert find_tremor(sensor("thigh_l", trembling + steps(between_s=(0, 15)))).is_empty()


def test_it_agrees_with_clinicians(data):
    folder = data / "tremor-pdassist"
    grades = dict(pl.read_csv(folder / "reference_tremor.csv").rows())
    found = {entry.name: find_tremor(motion)["rms_m_s2"].max() or 0 for entry, _, motion in real_motions(folder)}
    size, present = np.array(list(found.values())), np.array([grades[name] > 0 for name in found])
    assert roc_auc_score(present, size) > 0.85
    assert (size[~present] == 0).mean() > 0.85


def test_healthy_people_who_jog_and_climb_stairs_have_none(data):
    motions = [own for *_, own in real_motions(data / "sisfall", lambda entry: entry.subject in ("SA01", "SE09"))]
    assert sum(total_duration(find_tremor(own)) for own in motions) < 0.001 * sum(map(len, motions)) / RATE_HZ


def test_freezing_is_seldom_called_tremor(data):
    called = [
        covered(recording.time_s[recording.channels["fog"] == 1], find_tremor(motion))
        for _, recording, motion in real_motions(data / "ribeiro", lambda entry: "turning_1" in entry.name)
    ]
    assert np.concatenate(called).mean() < 0.01
