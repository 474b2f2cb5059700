"""The choice and merging of sensors, and the contacts of thighs, wrists and legs with no gyroscope."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.spatial.transform import Rotation

import ambulo
from ambulo.activity import contacts as merging
from ambulo.activity.contact_table import CONTACTS
from ambulo.activity.contacts import find_contacts
from ambulo.activity.leg_steps import leg_contacts
from ambulo.activity.motion import motions_at
from ambulo.activity.other_steps import other_contacts
from ambulo.activity.strides import find_strides
from ambulo.core.intervals import covered
from ambulo.core.recording import SITES
from ambulo.simulation.walker import Walker

WALKING = np.array([[4.0, 56.0]])
STEPS = 2 * 0.9 * 52


@pytest.fixture(scope="module")
def body():
    walk = Walker(70, 0.9, 0.9, 0.0, 0).perform("SelfPace", 60, np.random.default_rng(1))
    return {site: next(motions_at(walk, site)) for site in SITES}


def no_gyroscope(motion):
    return replace(motion, gyr_rad_s=None)


def until(motion, end_s):
    end = round(end_s * motion.rate_hz)
    return replace(motion, acc_m_s2=motion.acc_m_s2[:end], gyr_rad_s=motion.gyr_rad_s[:end])


def late(motion):
    return replace(motion, start_s=motion.start_s + 0.06)


def on_a_table(motion):
    return replace(motion, acc_m_s2=0 * motion.acc_m_s2 + np.float32([0, 0, 9.8]), gyr_rad_s=0 * motion.gyr_rad_s)


MIXES = {
    "one leg and a late back": lambda at: [at["foot_l"], late(at["lower_back"])],
    "a mislabelled leg and the back": lambda at: [replace(at["foot_l"], site="foot_r"), at["lower_back"]],
    "a foot dies": lambda at: [until(at["foot_l"], 30), at["foot_r"], late(at["lower_back"])],
    "both feet die": lambda at: [until(at["foot_l"], 20), until(at["foot_r"], 40), at["lower_back"]],
    "a foot is not worn": lambda at: [on_a_table(at["foot_l"]), at["foot_r"], at["lower_back"]],
    "one gyroscope on the legs": lambda at: [at["shank_l"], no_gyroscope(at["shank_r"])],
    "a gyroscope only on the back": lambda at: [no_gyroscope(at["ankle_l"]), at["lower_back"]],
    "swapped shanks": lambda at: [
        at["foot_l"],
        replace(at["shank_l"], site="shank_r"),
        replace(at["shank_r"], site="shank_l"),
        at["lower_back"],
    ],
}


@pytest.mark.parametrize("mix", MIXES)
def test_mixed_sensors_list_each_contact_once_and_add_no_asymmetry(body, mix):
    contacts = find_contacts(MIXES[mix](body), WALKING, 1.7)
    assert contacts.schema == CONTACTS.types
    assert contacts.height == pytest.approx(STEPS, abs=3)
    assert (contacts["side"] != contacts["side"].shift()).all()
    strides = find_strides(contacts)
    left_s, right_s = (strides.filter(side=side)["step_s"].mean() for side in "lr")
    assert left_s == pytest.approx(right_s, abs=0.015)
    assert strides["duration_s"].std() < 0.04


def test_a_leg_with_no_gyroscope_costs_the_trunk_no_speed(body):
    motions = [no_gyroscope(body["ankle_l"]), no_gyroscope(body["ankle_r"]), body["lower_back"]]
    mixed, alone = (find_strides(find_contacts(own, WALKING, 1.7))["speed_m_s"] for own in (motions, motions[2:]))
    assert mixed.count() > 0.9 * STEPS
    assert mixed.mean() == pytest.approx(alone.mean(), abs=0.02)


def test_only_the_feet_are_read_among_all_sensors(body, monkeypatch):
    read, contacts_of = [], merging._contacts_of
    monkeypatch.setattr(merging, "_contacts_of", lambda own, *more: read.append(own.site) or contacts_of(own, *more))
    find_contacts(list(body.values()), WALKING, 1.7)
    assert read == ["foot_l", "foot_r"]


def test_nothing_to_find(body):
    for motions, walking in (([], WALKING), ([body["forehead"]], WALKING), (list(body.values()), np.empty((0, 2)))):
        assert find_contacts(motions, walking, None).equals(CONTACTS.frame())


@pytest.mark.parametrize(("site", "share"), [("thigh_r", 1), ("wrist_l", 1), ("ankle_l", 0.5), ("foot_r", 0.5)])
def test_other_sites_however_turned_and_cut(body, site, share):
    motion, turn = body[site], Rotation.random(random_state=3).as_matrix().astype(np.float32)
    found = other_contacts(motion, WALKING)
    assert found.height == pytest.approx(share * STEPS, abs=3)
    turned = other_contacts(
        replace(motion, acc_m_s2=motion.acc_m_s2 @ turn, gyr_rad_s=motion.gyr_rad_s @ turn), WALKING
    )
    np.testing.assert_allclose(turned["time_s"], found["time_s"], atol=1e-3)
    assert turned["side"].equals(found["side"])
    early = pl.col("time_s") < 25
    cut = other_contacts(until(motion, 40), WALKING)
    np.testing.assert_allclose(cut.filter(early)["time_s"], found.filter(early)["time_s"], atol=1e-3)
    assert other_contacts(until(motion, 2), np.array([[0, 2.0]])).schema == CONTACTS.types
    assert other_contacts(on_a_table(motion), WALKING).is_empty()


def test_a_tremor_of_the_wrist_is_not_counted_as_steps(body):
    wrist = body["wrist_l"]
    tremor = 4 * np.sin(2 * np.pi * 4.8 * np.arange(len(wrist)) / wrist.rate_hz)[:, None]
    assert other_contacts(replace(wrist, acc_m_s2=wrist.acc_m_s2 + tremor), WALKING).height == pytest.approx(
        STEPS, abs=3
    )


def f1(found_s, true_s):
    near = np.abs(found_s[:, None] - true_s) <= 0.15
    return 2 * min(near.any(axis=0).sum(), near.any(axis=1).sum()) / sum(near.shape)


def test_a_patients_ankle_finds_without_its_gyroscope_what_it_finds_with_it(data):
    recording = ambulo.read_recording(data / "stanford/pt1/visit_24_tbc_walklr_0_trial_2.parquet")
    ankle, walking = next(motions_at(recording, "ankle_r")), np.array([[5.0, 80.0]])
    found_s, true_s = (stage(ankle, walking)["time_s"].to_numpy() for stage in (other_contacts, leg_contacts))
    assert len(true_s) > 40
    assert f1(found_s, true_s) > 0.85


def test_a_slow_walkers_thigh_against_force_plates(data):
    recording, walking = ambulo.read_recording(data / "mocap/fukuchi/WBDS01walkT01.c3d"), np.array([[1.0, 29.0]])
    found = other_contacts(next(motions_at(recording, "thigh_l")), walking)
    for side in "lr":
        true_s = recording.time_s[1:][np.diff((recording.channels[f"vgrf_{side}_n"] > 100).astype(int)) > 0]
        assert f1(found.filter(side=side)["time_s"].to_numpy(), true_s[covered(true_s, walking)]) > 0.9
