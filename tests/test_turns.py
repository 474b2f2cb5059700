"""Turns and arm swing: on a rigid body whose motion is known, and on real people."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.spatial.transform import Rotation

import ambulo
from ambulo.activity.arm_swing import arm_swing
from ambulo.activity.attitude import attitudes
from ambulo.activity.motion import LOWER_LEG, Motion, motions_at
from ambulo.activity.turns import TURNS, find_turns
from ambulo.core.intervals import overlap

SWING_DEG = {"lower_back": 2, "sternum": 2, "thigh_l": 20, "shank_r": 30, "foot_l": 40, "wrist_r": 15}


def body(site, seconds, turns=(), *, striding=1.0, tilts=(), trembling_deg=0.0, bias_rad_s=0.0, seed=0):
    """A sensor at a random angle on a swinging segment. Turns and tilts are (start_s, end_s, degrees)."""
    rate_hz, rng = 100 if site.startswith(LOWER_LEG) else 50, np.random.default_rng(seed)
    time_s = np.arange(seconds * rate_hz + 1) / rate_hz

    def ramps(moves):
        shares = [(np.clip((time_s - start) / (end - start), 0, 1), angle) for start, end, angle in moves]
        return sum((angle * (1 - np.cos(np.pi * share)) / 2 for share, angle in shares), 0 * time_s)

    phase, striding = 2 * np.pi * time_s / 1.1, striding(time_s) if callable(striding) else striding
    pitch = ramps(tilts) + striding * SWING_DEG[site] * np.sin(phase) + trembling_deg * np.sin(2 * np.pi * 4.5 * time_s)
    angles = np.column_stack([ramps(turns) + 4 * striding * np.cos(phase), pitch])
    attitude = Rotation.from_euler("ZY", angles, degrees=True) * Rotation.random(random_state=seed)
    gyr = (attitude[:-1].inv() * attitude[1:]).as_rotvec() * rate_hz + bias_rad_s
    acc = attitude.inv().apply(np.outer(9.81 + 2 * striding * np.sin(2 * phase), [0, 0, 1]))
    acc, gyr = (acc[1:] + acc[:-1]) / 2 + rng.normal(0, 0.02, gyr.shape), gyr + rng.normal(0, 0.003, gyr.shape)
    return Motion(site, 0.0, rate_hz, rate_hz, acc.astype(np.float32), gyr.astype(np.float32))


def angles(*motions):
    return find_turns(motions)["angle_deg"].to_list()


def rotated(motion, seed):
    matrix = Rotation.random(random_state=seed).as_matrix().astype(np.float32)
    return replace(motion, acc_m_s2=motion.acc_m_s2 @ matrix, gyr_rad_s=motion.gyr_rad_s @ matrix)


def motions_in(path, *sites):
    recording = ambulo.read_recording(path)
    return [motion for site in sites for motion in motions_at(recording, site)]


@pytest.mark.parametrize("samples", [1, 2, 7, 64, 101])
def test_chained_rotations_equal_a_loop_over_samples(samples):
    steps = np.random.default_rng(samples).normal(0, 0.3, (samples, 3))
    expected = Rotation.identity()
    for middle in (steps + np.r_[np.zeros((1, 3)), steps[:-1]]) / 2:
        expected *= Rotation.from_rotvec(middle)
    scalar, vector = attitudes(steps.T)
    assert (Rotation.from_quat([*vector[:, -1], scalar[-1]]).inv() * expected).magnitude() < 1e-6


@pytest.mark.parametrize("site", SWING_DEG)
def test_every_site_gives_the_angle_side_and_time(site):
    turns = find_turns([body(site, 40, [(8, 10.5, 180), (14, 16, 90), (25, 28, -180), (33, 34, 25)])])
    assert turns.schema == TURNS.types
    assert turns["angle_deg"].to_list() == pytest.approx([180, 90, -180], abs=5)
    assert turns["start_s"].to_list() == pytest.approx([8, 14, 25], abs=0.6)
    assert turns["end_s"].to_list() == pytest.approx([10.5, 16, 28], abs=0.6)
    assert turns["peak_speed_deg_s"][2] == pytest.approx(np.pi / 2 * 60, rel=0.2)


@pytest.mark.parametrize("site", ["lower_back", "shank_r"])
@pytest.mark.parametrize(
    ("pause_s", "trembling_deg", "expected"), [(3, 0, [180]), (10, 1, [180]), (10, 0, [90, 90]), (25, 1, [90, 90])]
)
def test_a_hesitation_or_a_freeze_stays_within_one_turn(site, pause_s, trembling_deg, expected):
    def striding(time_s):
        return 0.5 * ((time_s < 8.8) | (time_s > 8.8 + pause_s))

    turns = [(5, 9, 90), (9 + pause_s, 13 + pause_s, 90)]
    found = angles(body(site, 45, turns, striding=striding, trembling_deg=trembling_deg))
    assert found == pytest.approx(expected, abs=8)


def test_alternating_circles_are_whole():
    circles = [(2 + 5 * n, 7 + 5 * n, 360 * (-1) ** n) for n in range(4)]
    assert angles(body("shank_r", 25, circles, striding=0.2)) == pytest.approx([360, -360, 360, -360], abs=10)


@pytest.mark.parametrize("striding", [0, 1])
@pytest.mark.parametrize("seed", range(4))
def test_bias_makes_no_turn(striding, seed):
    assert angles(body("lower_back", 120, striding=striding, bias_rad_s=0.1, seed=seed)) == []


def test_bias_is_taken_from_rest_nearby():
    motion = body("lower_back", 30, [(15, 23, 180)], striding=lambda time_s: time_s > 10, bias_rad_s=0.08)
    assert angles(motion) == pytest.approx([180], abs=5)


def test_swinging_round_onto_a_bed_is_no_turn():
    assert angles(body("lower_back", 20, [(8, 10, 90)], striding=0, tilts=[(9, 11.5, -90)])) == []


def test_a_wrist_that_sweeps_over_a_table_does_not_turn_the_body():
    assert angles(body("wrist_r", 20, [(8, 10, 90)], striding=0)) == []


def test_a_fragment_at_the_edge_is_left_out():
    assert angles(body("lower_back", 20, [(5, 7, 90), (19, 21.5, 180)])) == pytest.approx([90], abs=5)


def test_the_best_sensor_serves_while_it_measures():
    back, foot = body("lower_back", 20, [(8, 10, 90)]), body("foot_l", 40, [(8, 10, 120), (28, 30, -180)])
    assert angles(foot, back) == pytest.approx([90, -180], abs=5)
    assert angles(foot, replace(back, gyr_rad_s=None)) == pytest.approx([120, -180], abs=5)
    on_a_table = body("lower_back", 500, striding=0)
    assert angles(foot, on_a_table) == pytest.approx([120, -180], abs=5)
    assert angles() == angles(body("lower_back", 2)) == angles(replace(foot, acc_m_s2=None)) == []


def test_a_part_gives_the_turns_that_the_whole_does():
    whole = body("lower_back", 120, [(20, 22, 90), (70, 73, -180)])
    part = replace(whole, start_s=2003 / 50, acc_m_s2=whole.acc_m_s2[2003:], gyr_rad_s=whole.gyr_rad_s[2003:])
    assert find_turns([part]).row(0) == pytest.approx(find_turns([whole]).row(1), abs=0.01)


def test_arm_swing_is_blind_to_turning_and_tremor():
    strides = pl.DataFrame({"start_s": np.arange(2, 25, 1.1), "end_s": np.arange(2, 25, 1.1) + 1.1})
    wrist = body("wrist_r", 20, [(8, 10, 180)], trembling_deg=4, bias_rad_s=0.01)
    swings = arm_swing(wrist, strides)
    assert swings["swing_deg"].to_list() == pytest.approx([30] * 16, abs=1.5)
    assert arm_swing(rotated(wrist, 1), strides)["swing_deg"].to_list() == pytest.approx(swings["swing_deg"], abs=0.01)
    assert arm_swing(replace(wrist, gyr_rad_s=None), strides).is_empty()


@pytest.mark.parametrize("sites", [("lower_back",), ("foot_l", "foot_r")])
def test_real_u_turns_are_found_however_the_sensor_is_turned(data, sites):
    references = pl.read_csv(data / "voisard2023" / "reference_turns.csv")
    errors_deg = []
    for seed, (name, *span_s, angle_deg) in enumerate(references.filter(pl.col("recording").str.contains("k1")).rows()):
        motions = motions_in(data / "voisard2023" / name, *sites)
        turns = find_turns(motions)
        assert find_turns([rotated(own, seed) for own in motions]).to_numpy() == pytest.approx(
            turns.to_numpy(), abs=0.1
        )
        [found_deg] = turns.filter(overlap(turns, np.array([span_s])) > 0)["angle_deg"]
        errors_deg.append(abs(abs(found_deg) - angle_deg))
    assert len(errors_deg) == 12 and np.mean(errors_deg) < 11


def test_circles_that_are_full_of_freezes_stay_whole(data):
    found = np.array(angles(*motions_in(data / "ribeiro" / "SUB24" / "turning_1.parquet", "shank_l")))
    assert len(found) == 6 and (found[1:] * found[:-1] < 0).all() and (abs(found) > 270).all()


@pytest.mark.parametrize("task", ["chair_fast", "lie_slow", "roll_over", "bend"])
def test_real_changes_of_posture_are_no_turns(data, task):
    paths = sorted((data / "sisfall").glob(f"SA0[13]/{task}_*.parquet"))
    assert paths and not any(angles(*motions_in(path, "lower_back")) for path in paths)
