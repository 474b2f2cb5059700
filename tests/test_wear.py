"""Time not worn, and postures."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.spatial.transform import Rotation

import ambulo
from ambulo.activity.epochs import summarise_epochs
from ambulo.activity.motion import Motion, motions_at
from ambulo.activity.posture import find_postures
from ambulo.activity.wear import find_not_worn, none_worn
from ambulo.core.intervals import bounds, overlap, total_duration

RATE_HZ = 50
UPRIGHT, SUPINE, ON_A_SIDE = np.eye(3) * 9.81


def rest(minutes, gravity=SUPINE, noise=0.02, breath_m_s2=0.0):
    time_s = np.arange(round(minutes * 60 * RATE_HZ)) / RATE_HZ
    breath = np.outer(breath_m_s2 * np.sin(2 * np.pi * 0.23 * time_s), [0.6, 0, 0.8])
    return gravity + breath + np.random.default_rng(len(time_s)).normal(0, noise, breath.shape)


def walk(minutes, gravity=UPRIGHT):
    return rest(minutes, 0 * gravity) + np.outer(1 + 0.2 * np.sin(np.arange(round(minutes * 3000)) * 0.22), gravity)


def epochs_of(*parts, site="lower_back"):
    acc = np.concatenate(parts) @ Rotation.random(random_state=len(parts)).as_matrix()
    return summarise_epochs(Motion(site, 0.0, RATE_HZ, RATE_HZ, acc.astype(np.float32)))


def minutes_off(*parts):
    return (find_not_worn(epochs_of(*parts))["lower_back"] / 60).ravel().tolist()


def lying_minutes(epochs, *walking_minutes):
    postures = find_postures(epochs, 60.0 * np.reshape(walking_minutes, (-1, 2)))
    assert total_duration(postures) == pytest.approx(epochs["end_s"].max())
    return (bounds(postures.filter(activity="lying")) / 60).ravel().tolist()


def test_a_part_gives_the_epochs_that_the_whole_does():
    whole = Motion("wrist_l", 0.0, RATE_HZ, RATE_HZ, walk(0.5).astype(np.float32))
    part = summarise_epochs(replace(whole, start_s=3.5, acc_m_s2=whole.acc_m_s2[175:-30]))
    assert bounds(part)[[0, -1]].tolist() == [[3.5, 4], [28, 29.4]]
    inner = [own.drop("site").to_numpy() for own in (part[1:-1], summarise_epochs(whole)[2:-1])]
    np.testing.assert_allclose(*inner, atol=1e-5)


@pytest.mark.parametrize(("minutes", "noise"), [(10, 0.005), (10, 0.05), (20, 0.02), (20, 0), (180, 0.05)])
def test_a_table_is_not_worn(minutes, noise):
    assert minutes_off(walk(1), rest(minutes, noise=noise)) == pytest.approx([1, 1 + minutes], abs=0.05)


@pytest.mark.parametrize("noise", [0.003, 0.03])
def test_coarse_steps_drift_and_a_knock_do_not_bring_a_table_to_life(noise):
    table = rest(20, noise=noise) + np.linspace(0, 0.1, 60_000)[:, None]
    table[30_000:30_050] += walk(1 / 60) - UPRIGHT
    assert minutes_off(walk(1), np.round(table / 0.038) * 0.038, walk(1)) == pytest.approx([1, 21], abs=0.05)


def test_a_resting_body_next_to_the_table_does_not_shorten_it():
    standing = rest(1, UPRIGHT, breath_m_s2=0.1)
    assert minutes_off(walk(1), standing, rest(10), standing, walk(1)) == pytest.approx([2, 12], abs=0.04)


def test_breathing_and_short_stillness_are_worn():
    assert minutes_off(walk(1), rest(120, breath_m_s2=0.02), walk(1)) == []
    assert minutes_off(walk(1), rest(5), walk(1)) == []


@pytest.mark.parametrize(("walking_s", "standing_s"), [(13, 4), (30, 30), (10, 50)])
def test_standing_in_the_same_place_between_short_walks_is_worn(walking_s, standing_s):
    assert minutes_off(*[walk(walking_s / 60), rest(standing_s / 60, UPRIGHT)] * 40) == []


def test_a_limb_that_only_stirs_is_asleep():
    night = [part for gravity in (SUPINE, ON_A_SIDE) * 2 for part in (rest(40, gravity), walk(0.2, gravity))]
    assert minutes_off(walk(2), *night[:-1], walk(2)) == []


def test_a_gyroscope_alone_needs_a_long_stillness():
    for minutes, stretches in ((20, 0), (100, 1)):
        gyr = np.r_[walk(1) - UPRIGHT, rest(minutes, 0.05, noise=0.005)].astype(np.float32)
        epochs = summarise_epochs(Motion("wrist_l", 0.0, RATE_HZ, RATE_HZ, gyr_rad_s=gyr))
        assert len(find_not_worn(epochs)["wrist_l"]) == stretches


def test_the_person_wears_nothing_only_while_all_sensors_are_off():
    epochs = pl.concat([epochs_of(walk(1), rest(20)), epochs_of(walk(10), rest(11), site="wrist_l")])
    not_worn_s = find_not_worn(epochs)
    assert not_worn_s["lower_back"].tolist() == [[60, 1260]]
    assert none_worn(epochs, not_worn_s).tolist() == [[600, 1260]]


def test_lying_needs_walking_and_a_trunk_sensor():
    day = walk(1), rest(1, UPRIGHT), rest(0.1), rest(0.9, UPRIGHT), rest(1, ON_A_SIDE)
    assert lying_minutes(epochs_of(*day), 0, 1) == [3, 4]
    assert lying_minutes(epochs_of(*day)) == lying_minutes(epochs_of(*day, site="thigh_l"), 0, 1) == []


def test_a_sensor_that_is_put_on_anew_has_a_new_upright():
    sitting, lying = (rest(30, gravity, breath_m_s2=0.05) for gravity in (ON_A_SIDE, UPRIGHT))
    epochs = epochs_of(walk(1), rest(10), walk(1, ON_A_SIDE), sitting, walk(1, ON_A_SIDE), lying)
    assert lying_minutes(epochs, 0, 1, 42, 43) == [43, 73]


def test_real_noise_on_a_table_is_not_worn_and_real_standing_is(data):
    def tiled(path, site, start_s, end_s):
        motion = next(motions_at(ambulo.read_recording(path), site))
        part = motion.acc_m_s2[start_s * motion.rate_hz : end_s * motion.rate_hz]
        acc = np.resize(np.r_[part, part[::-1]], (1200 * motion.rate_hz, 3))
        return total_duration(find_not_worn(summarise_epochs(replace(motion, acc_m_s2=acc, gyr_rad_s=None)))[site])

    assert tiled(data / "daphnet" / "dataset" / "S02R01.txt", "lower_back", 80, 340) > 1150
    assert tiled(data / "ribeiro" / "SUB01" / "standing.parquet", "shank_r", 1, 18) == 0


def test_real_lying_is_told_from_standing_and_sitting(data):
    references = pl.read_csv(data / "hapt" / "reference_activities.csv").filter(recording="U01/run01.parquet")
    motions = motions_at(ambulo.read_recording(data / "hapt" / "U01" / "run01.parquet"), "lower_back")
    postures = find_postures(pl.concat(map(summarise_epochs, motions)), bounds(references.filter(activity="walking")))
    rests = bounds(references.filter(activity="still"))  # Standing, sitting, standing, lying, sitting, lying.
    lying, still = (
        overlap(rests, postures.filter(activity=name)) / np.diff(rests)[:, 0] for name in ("lying", "still")
    )
    assert lying == pytest.approx([0, 0, 0, 1, 0, 1], abs=0.1) and (lying + still > 0.7).all()
