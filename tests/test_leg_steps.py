"""Contacts, toe-offs and stride lengths from a gyroscope on the lower leg."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.spatial.transform import Rotation

from ambulo.activity.contact_table import CONTACTS
from ambulo.activity.leg_steps import leg_contacts
from ambulo.activity.motion import Motion, motions_at
from ambulo.io.read import read_recording

RATE_HZ, STRIDE_S, FIRST_S = 100, 1.2, 3.0
ALWAYS = np.array([[0.0, 1e6]])


def foot(strides=12, length_m=1.2, tilt_deg=50.0, turn_deg=0.0):
    """A foot whose path is known. It moves for the first 0.7 s of each stride, and stands before and after them."""
    time_s = np.arange(round((2 * FIRST_S + strides * STRIDE_S) * RATE_HZ)) / RATE_HZ
    done, since_s = np.divmod((time_s - FIRST_S).clip(0, strides * STRIDE_S - 1e-6), STRIDE_S)
    phase = (since_s / 0.7).clip(0, 1)
    progress = done + phase - np.sin(2 * np.pi * phase) / (2 * np.pi)
    pitch = np.radians(tilt_deg) * np.sin(np.pi * phase) ** 2 * (np.cos(np.pi * phase) + 0.4)
    attitude = Rotation.from_euler("ZY", np.c_[np.radians(turn_deg) * progress, pitch])
    forward_m_s2 = np.gradient(np.gradient(length_m * progress)) * RATE_HZ**2
    acc = attitude.inv().apply(np.c_[forward_m_s2, 0 * time_s, 9.81 + 0 * time_s])
    gyr = np.pad((attitude[:-2].inv() * attitude[2:]).as_rotvec() * RATE_HZ / 2, ((1, 1), (0, 0)))
    return Motion("foot_l", 0.0, RATE_HZ, RATE_HZ, acc.astype("f4"), gyr.astype("f4"))


def part(motion, start, end):
    acc, gyr = motion.acc_m_s2[start:end], motion.gyr_rad_s[start:end]
    return replace(motion, start_s=motion.start_s + start / RATE_HZ, acc_m_s2=acc, gyr_rad_s=gyr)


def numbers(contacts):
    return contacts.select("time_s", "toe_off_s", "stride_length_m").to_numpy()


def real(path, site):
    return next(motions_at(read_recording(path), site))


@pytest.mark.parametrize(("length_m", "tilt_deg"), [(1.4, 50), (0.15, 12)])
def test_each_stride_is_found_with_its_length_however_short(length_m, tilt_deg):
    contacts = leg_contacts(foot(length_m=length_m, tilt_deg=tilt_deg), ALWAYS)
    time_s, toe_off_s, found_m = numbers(contacts).T
    starts_s = FIRST_S + STRIDE_S * np.arange(12)
    assert contacts["side"].to_list() == ["l"] * 12
    assert (np.diff([starts_s, toe_off_s, time_s, starts_s + 0.75], axis=0) > 0).all()
    assert np.isnan(found_m[0])
    assert found_m[1:] == pytest.approx(length_m, abs=0.02)


def test_a_gyroscope_alone_gives_contacts_and_no_length():
    contacts = leg_contacts(replace(foot(), acc_m_s2=None), ALWAYS)
    assert (len(contacts), contacts["toe_off_s"].count(), contacts["stride_length_m"].count()) == (12, 12, 0)


def test_a_gyroscope_with_a_bias_gives_the_same_length():
    motion = foot()
    biased = replace(motion, gyr_rad_s=motion.gyr_rad_s + np.float32([0, 0.05, 0]))
    assert numbers(leg_contacts(biased, ALWAYS))[1:, 2] == pytest.approx(1.2, abs=0.03)


def test_steps_that_turn_on_the_spot_count():
    assert len(leg_contacts(foot(length_m=0, tilt_deg=0, turn_deg=45), ALWAYS)) == 12


@pytest.mark.parametrize("trembling_hz", [3.5, 5, 8])
def test_trembling_is_no_step(trembling_hz):
    still = foot(length_m=0, tilt_deg=0)
    rate_rad_s = 1.5 * np.sin(2 * np.pi * trembling_hz * np.arange(len(still)) / RATE_HZ)
    assert leg_contacts(replace(still, gyr_rad_s=np.outer(rate_rad_s, [0, 1, 0]).astype("f4")), ALWAYS).is_empty()


def test_a_stride_that_cannot_be_trusted_gets_no_length():
    motion = foot(length_m=2.0, tilt_deg=70)
    for spoiled in (
        replace(motion, acc_m_s2=motion.acc_m_s2.clip(-19.6, 19.6)),
        replace(motion, gyr_rad_s=motion.gyr_rad_s.clip(-4.1, 4.1)),
        replace(motion, acc_m_s2=motion.acc_m_s2 * 1.2),
        replace(motion, source_hz=25),
    ):
        contacts = leg_contacts(spoiled, ALWAYS)
        assert (len(contacts), contacts["stride_length_m"].count()) == (12, 0)


def test_nothing_is_found_without_walking_or_a_gyroscope():
    for contacts in (leg_contacts(foot(), np.empty((0, 2))), leg_contacts(replace(foot(), gyr_rad_s=None), ALWAYS)):
        assert contacts.equals(CONTACTS.frame())


def test_bouts_far_apart_keep_their_times():
    motion, walking = foot(strides=100), np.array([[-9.0, -5.0], [27.0, 39.0], [87.0, 99.0], [500.0, 510.0]])
    whole = numbers(leg_contacts(motion, ALWAYS))
    wanted = whole[np.r_[20:30, 70:80]]
    np.testing.assert_allclose(numbers(leg_contacts(motion, walking))[1:], wanted[1:], atol=0.011)


def test_any_scrap_of_signal_gives_ordered_events():
    rng, motion = np.random.default_rng(0), foot()
    for start in rng.integers(0, len(motion) - 200, 60):
        scrap = part(motion, start, start + rng.integers(200, 400))
        noise = rng.normal(0, rng.choice([0, 0.3, 5]), scrap.gyr_rad_s.shape).astype("f4")
        events_s = numbers(leg_contacts(replace(scrap, gyr_rad_s=scrap.gyr_rad_s + noise), ALWAYS))[:, [1, 0]].ravel()
        assert (np.diff(np.r_[scrap.start_s, events_s[~np.isnan(events_s)], scrap.end_s]) > 0).all()


@pytest.mark.parametrize("site", ["foot_r", "ankle_r"])
def test_a_patients_steps_depend_neither_on_the_mounting_nor_on_the_chunk(data, site):
    motion = real(data / "stanford/pt1/visit_24_tbc_walklr_0_trial_2.parquet", site)
    wanted = numbers(leg_contacts(motion, ALWAYS))
    assert len(wanted) > 50
    for turn in Rotation.random(4, random_state=0).as_matrix().astype("f4"):
        turned = replace(motion, acc_m_s2=motion.acc_m_s2 @ turn, gyr_rad_s=motion.gyr_rad_s @ turn)
        np.testing.assert_allclose(numbers(leg_contacts(turned, ALWAYS)), wanted, atol=1e-3)
    later = numbers(leg_contacts(part(motion, 1234, len(motion)), ALWAYS))
    np.testing.assert_allclose(later[later[:, 0] > 43], wanted[wanted[:, 0] > 43], atol=1e-3)


def test_each_marked_swing_holds_one_contact(data):
    swings, hits, total = pl.read_csv(data / "truong/reference_swings.csv"), 0, 0
    for name in swings["recording"].unique().sort()[1::10]:
        for side in "lr":
            time_s = leg_contacts(real(data / "truong" / name, f"foot_{side}"), ALWAYS)["time_s"].to_numpy()
            spans = swings.filter(recording=name, side=side).select("start_s", "end_s").to_numpy()
            hits += ((time_s >= spans[:, :1]) & (time_s <= spans[:, 1:] + 0.1)).any(axis=1).sum()
            total += len(spans) + len(time_s)
    assert 2 * hits / total > 0.97


def test_a_foots_stride_length_agrees_with_motion_capture(data):
    feet = [numbers(leg_contacts(real(data / "gaitmap/G1/walk.parquet", f"foot_{side}"), ALWAYS)) for side in "lr"]
    _, toe_off_s, length_m = np.vstack(feet).T
    reference = pl.read_csv(data / "gaitmap/reference_speeds.csv")
    start_s, end_s, speed_m_s = reference.select("start_s", "end_s", "speed_m_s").to_numpy().T
    same = np.nanargmin(np.abs(start_s[:, None] + 0.4 - toe_off_s), axis=1)
    assert np.median(np.abs(length_m[same] - speed_m_s * (end_s - start_s))) < 0.02


def test_a_shank_agrees_with_force_plates_and_markers(data):
    errors = []
    for name, start_s, end_s, speed_m_s in pl.read_csv(data / "li-shanks/reference_speeds.csv")[::16].rows():
        recording = read_recording(data / "li-shanks" / name)
        left, right = (numbers(leg_contacts(next(motions_at(recording, f"shank_{side}")), ALWAYS)) for side in "lr")
        landed_s = recording.time_s[recording.channels["vgrf_r_n"] > 20][0]
        lifted_s = recording.time_s[recording.channels["vgrf_l_n"] > 20][-1]
        stride = np.searchsorted(left[:, 0], (start_s + end_s) / 2)
        found_m_s = left[stride, 2] / (left[stride, 0] - left[stride - 1, 0])
        errors.append([min(abs(right[:, 0] - landed_s)), np.nanmin(abs(left[:, 1] - lifted_s)), found_m_s - speed_m_s])
    assert (np.nanmedian(np.abs(errors), axis=0) < [0.025, 0.03, 0.06]).all()
