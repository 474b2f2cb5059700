"""Contacts, sides and stride lengths from a sensor on the trunk."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.spatial.transform import Rotation

import ambulo
from ambulo.activity.contact_table import CONTACTS
from ambulo.activity.leg_steps import leg_contacts
from ambulo.activity.motion import motions_at
from ambulo.activity.trunk_steps import trunk_contacts
from ambulo.core.intervals import covered
from ambulo.simulation.walker import Walker

ALWAYS = np.array([[0.0, 1e4]])


@pytest.fixture(scope="module", params=["lower_back", "sternum"])
def motion(request):
    walk = Walker(70, 0.9, 0.9, 0.0, 0).perform("SelfPace", 100, np.random.default_rng(1))
    return next(motions_at(walk, request.param))


def changed(motion, change):
    return replace(motion, acc_m_s2=change(motion.acc_m_s2), gyr_rad_s=change(motion.gyr_rad_s))


def assert_same(found, expected):
    assert found["side"].to_list() == expected["side"].to_list()
    for name in ("time_s", "stride_length_m"):
        np.testing.assert_allclose(found[name], expected[name], atol=1e-3)


def pairs(found, reference):
    """Each reference contact that has a found one within 0.25 s, beside it."""
    found = found.with_columns(time_s_right="time_s")
    return (
        reference.sort("time_s")
        .join_asof(found, on="time_s", strategy="nearest", tolerance=0.25)
        .drop_nulls("time_s_right")
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_turned_sensor_gives_the_same_table(motion, seed):
    turn = Rotation.random(random_state=seed).as_matrix().astype(np.float32)
    expected = trunk_contacts(motion, ALWAYS, 1.7)
    assert len(expected) == pytest.approx(2 * 0.9 * 100, rel=0.1)
    assert_same(trunk_contacts(changed(motion, lambda values: values @ turn), ALWAYS, 1.7), expected)


def test_a_mirrored_walk_swaps_the_sides(motion):
    mirrored = replace(motion, acc_m_s2=motion.acc_m_s2 * [1, -1, 1], gyr_rad_s=motion.gyr_rad_s * [-1, 1, -1])
    expected = trunk_contacts(motion, ALWAYS, 1.7).with_columns(pl.col("side").replace({"l": "r", "r": "l"}))
    assert set(expected["side"]) >= {"l", "r"}
    assert_same(trunk_contacts(mirrored, ALWAYS, 1.7), expected)


def test_signal_over_30_s_away_changes_nothing(motion):
    part = replace(changed(motion, lambda values: values[513:-500]), start_s=motion.start_s + 513 / motion.rate_hz)
    core = pl.col("time_s").is_between(41, 60)
    assert_same(trunk_contacts(part, ALWAYS, 1.7).filter(core), trunk_contacts(motion, ALWAYS, 1.7).filter(core))


def test_contacts_lie_in_walking_and_no_stride_spans_a_pause(motion):
    walking = np.array([[10.0, 20.0], [50.0, 60.0]])
    found = trunk_contacts(motion, walking, None)
    assert covered(found["time_s"].to_numpy(), walking).all()
    assert found.filter(pl.col("time_s") > 50)["stride_length_m"].is_null().to_list()[:3] == [True, True, False]


def test_what_cannot_be_told_is_empty(motion):
    still = replace(motion, acc_m_s2=0 * motion.acc_m_s2 + np.float32([0, 0, 9.8]))
    no_gravity = replace(motion, acc_m_s2=None, freeacc_m_s2=motion.acc_m_s2)
    for own, walking in [(still, ALWAYS), (no_gravity, ALWAYS), (motion, ALWAYS[:0]), (motion, ALWAYS + 500)]:
        assert trunk_contacts(own, walking, None).equals(CONTACTS.frame())
    contact_s = trunk_contacts(motion, ALWAYS, None)["time_s"][20]
    alone = trunk_contacts(motion, np.array([[contact_s - 0.1, contact_s + 0.1]]), None)
    assert alone.select("side", "stride_length_m").rows() == [(None, None)]


def test_two_seconds_are_enough(motion):
    assert len(trunk_contacts(changed(motion, lambda values: values[1000:1101]), ALWAYS, None)) in (3, 4)


@pytest.mark.parametrize("gyroscope", [True, False])
def test_real_contacts_their_sides_and_speed(data, gyroscope):
    name = "HA001/walk_2.parquet"
    motion = next(motions_at(ambulo.read_recording(data / "mobilised" / name), "lower_back"))
    reference = pl.read_csv(data / "mobilised/reference_contacts.csv").filter(recording=name)
    found = trunk_contacts(motion if gyroscope else replace(motion, gyr_rad_s=None), np.array([[3.7, 8.9]]), 1.59)
    both = pairs(found, reference)
    assert len(both) == len(found) == len(reference)
    assert (both["time_s"] - both["time_s_right"]).abs().mean() < 0.035
    assert both["side"].equals(both["side_right"])
    assert (found["stride_length_m"] / found["time_s"].diff(2)).mean() == pytest.approx(1.047, abs=0.1)


@pytest.mark.parametrize("site", ["lower_back", "sternum"])
def test_a_patients_short_steps_are_found_and_stay_short(data, site):
    recording = ambulo.read_recording(data / "stanford/pt1/visit_24_tbc_walklr_0_trial_2.parquet")
    foot = leg_contacts(next(motions_at(recording, "foot_r")), ALWAYS)
    both = pairs(trunk_contacts(next(motions_at(recording, site)), ALWAYS, None), foot)
    assert (both["side_right"] == "r").sum() > 0.85 * len(foot)
    assert both["stride_length_m"].mean() < 0.6
    assert both["stride_length_m_right"].mean() == pytest.approx(both["stride_length_m"].mean(), abs=0.15)
