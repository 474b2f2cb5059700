from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.spatial.transform import Rotation

import ambulo
from ambulo.activity.bouts import BOUTS, find_bouts
from ambulo.activity.contact_table import CONTACTS, contact_table
from ambulo.activity.motion import Motion, motions_at
from ambulo.activity.strides import find_strides
from ambulo.activity.walking import find_walking
from ambulo.core.intervals import bounds, intersect, total_duration
from ambulo.simulation.walker import Walker

SITES = ("lower_back", "sternum", "thigh_l", "shank_r", "ankle_l", "foot_r", "wrist_r")


@pytest.fixture(scope="module")
def stroll():
    return Walker(70, 0.9, 1.0, 0.0, 0.0).perform("SelfPace", 90, np.random.default_rng(0))


def motion_of(recording, site):
    return next(motions_at(recording, site))


def shaken(site, frequency_hz, size_m_s2, rad_s, seconds=30):
    """A sensor that goes up and down, and pitches, in a pure rhythm."""
    rate_hz = 100 if site.startswith("shank") else 50
    wave = np.sin(2 * np.pi * frequency_hz * np.arange(seconds * rate_hz) / rate_hz)[:, None]
    return Motion(site, 0.0, rate_hz, rate_hz, wave * [0, 0, size_m_s2] + [0, 0, 9.8], wave * [0, rad_s, 0])


@pytest.mark.parametrize("gyroscope", [True, False])
@pytest.mark.parametrize("site", SITES)
def test_any_sensor_finds_the_walk_however_it_is_turned(stroll, site, gyroscope):
    motion, turn = motion_of(stroll, site), Rotation.random(rng=1).apply
    turned = replace(motion, acc_m_s2=turn(motion.acc_m_s2), gyr_rad_s=turn(motion.gyr_rad_s) if gyroscope else None)
    found = find_walking([motion if gyroscope else replace(motion, gyr_rad_s=None)])
    assert total_duration(found) > 70
    np.testing.assert_allclose(find_walking([turned]), found, atol=0.05)


@pytest.mark.parametrize("site", SITES)
def test_a_part_of_a_recording_gives_what_the_whole_does(stroll, site):
    core = np.array([[47.0, 90.0]])
    whole, part = (find_walking([motion_of(own, site)]) for own in (stroll, stroll.between(17.01)))
    np.testing.assert_allclose(intersect(part, core), intersect(whole, core), atol=1e-6)


@pytest.mark.parametrize("site", SITES)
def test_the_shortest_signal_gives_bounds_within_it(stroll, site):
    found = find_walking([motion_of(stroll.between(20, 22.05), site)])
    assert found.shape[1] == 2 and (found >= 20).all() and (found <= 22.1).all()


@pytest.mark.parametrize("frequency_hz", [3.3, 4, 5, 6.5, 8])
@pytest.mark.parametrize("site", ["lower_back", "thigh_l", "shank_l", "wrist_l"])
def test_trembling_is_not_walking(site, frequency_hz):
    assert not len(find_walking([shaken(site, frequency_hz, 4, 2)]))


def test_a_bounce_needs_sway_and_a_swing_needs_landings():
    assert total_duration(find_walking([shaken("lower_back", 1.7, 1, 0.3)])) > 28
    assert not len(find_walking([shaken("lower_back", 1.7, 1, 0)]))
    assert not len(find_walking([replace(shaken("lower_back", 1.7, 1, 0), gyr_rad_s=None)]))
    assert not len(find_walking([shaken("shank_l", 1.2, 6, 2)]))


def test_the_best_sensor_that_moves_decides(stroll):
    back, wrist = motion_of(stroll, "lower_back"), motion_of(stroll, "wrist_r")
    on_table, pedalling = shaken("shank_l", 1, 0, 0, 91), shaken("shank_l", 1.2, 6, 2, 91)
    np.testing.assert_array_equal(find_walking([on_table, back]), find_walking([back]))
    assert total_duration(find_walking([pedalling, back])) == 0
    assert total_duration(find_walking([on_table, wrist])) == 0
    assert find_walking([]).shape == (0, 2)


def test_a_gyroscope_alone_serves_on_a_foot_but_not_on_a_wrist(stroll):
    foot, wrist = (replace(motion_of(stroll, site), acc_m_s2=None) for site in ("foot_l", "wrist_l"))
    assert total_duration(find_walking([foot])) > 70 and not len(find_walking([wrist]))


def bouts_of(time_s, sides="lr", site="lower_back", recorded=None):
    time_s = np.array(time_s, float)
    contacts = contact_table(time_s, np.resize(list(sides), len(time_s)), site, None, np.full(len(time_s), 1.2))
    return find_bouts(np.array([[time_s[0] - 1, time_s[-1] + 1]]), contacts, find_strides(contacts), recorded)


def test_a_bout_needs_two_strides_of_each_foot_that_is_seen():
    six_s = 10 + np.arange(6) / 2
    bout = bouts_of(six_s).row(0, named=True)
    assert (bout["start_s"], bout["steps"], bout["strides"], bout["cadence_steps_min"]) == (10, 6, 4, 120)
    assert bout["speed_m_s"] == pytest.approx(1.2) and 12.5 < bout["end_s"] < 12.6
    assert bouts_of(six_s[:5], recorded=np.array([[0, 60]])).is_empty()
    assert bouts_of(six_s[:5], recorded=np.array([[0, 12.3]])).height == 1
    assert bouts_of([10, 11], "l", "foot_l").is_empty()
    assert bouts_of([10, 11, 12], "l", "foot_l").select("steps", "cadence_steps_min").rows() == [(5, 120)]


@pytest.mark.parametrize(("break_s", "count"), [(2.9, 1), (3.1, 2)])
def test_a_break_of_over_three_seconds_ends_a_bout(break_s, count):
    steps_s = np.arange(10) / 2
    assert bouts_of(np.r_[steps_s, steps_s + 4.5 + break_s]).height == count


def test_a_thigh_s_bout_holds_the_steps_too_soft_to_time():
    assert bounds(bouts_of(10 + np.arange(7) / 2, site="thigh_l")).tolist() == [[9, 14]]


def test_walking_with_no_timed_steps_is_a_bout_with_no_means():
    contacts = CONTACTS.frame()
    found = find_bouts(np.array([[0.0, 2], [10, 20]]), contacts, find_strides(contacts))
    assert found.schema == BOUTS.types and found.select("start_s", "steps", "speed_m_s").rows() == [(10, None, None)]


def real_walking(folder, site, wanted=lambda entry: True):
    """The name, duration and walking of some recordings of every other person, starting with the second."""
    entries = ambulo.read_study(folder).entries
    people = sorted({entry.subject for entry in entries})[1::2]
    chosen = [entry for entry in entries if entry.subject in people and wanted(entry)]
    for entry in chosen[:: 1 + len(chosen) // 16]:
        recording = ambulo.read_recording(entry)
        motions = [motion for own in recording.sites if own.startswith(site) for motion in motions_at(recording, own)]
        yield entry.name, np.ptp(recording.time_s), find_walking(motions)


@pytest.mark.parametrize(
    ("name", "site", "least_f1"), [("hapt", "lower_back", 0.96), ("geotec", "thigh", 0.88), ("geotec", "wrist", 0.8)]
)
def test_real_walking_is_found(data, name, site, least_f1):
    reference = pl.read_csv(data / name / "reference_activities.csv").filter(pl.col("activity") != "stairs")
    shared_s = total_s = 0
    for recording, _, found in real_walking(data / name, site, lambda entry: name == "hapt" or site in entry.name):
        labelled = reference.filter(recording=recording).sort("start_s")
        truth = labelled.filter(activity="walking")
        shared_s += total_duration(intersect(found, truth))
        total_s += total_duration(truth) + total_duration(intersect(found, labelled))
    assert 2 * shared_s / total_s > least_f1


@pytest.mark.parametrize(
    ("name", "site", "tasks", "least", "most"),
    [
        ("stanford", "ankle", ("turning_course",), 0.8, 1),
        ("stanford", "lower_back", ("turning_course",), 0.7, 1),
        ("sisfall", "lower_back", ("bend", "car", "chair", "jump", "lie", "low_chair", "roll", "squat"), 0, 0.03),
    ],
)
def test_patients_steps_are_walking_and_other_tasks_are_not(data, name, site, tasks, least, most):
    _, lasted_s, found = zip(*real_walking(data / name, site, lambda entry: entry.task.startswith(tasks)))
    assert least <= sum(map(total_duration, found)) / sum(lasted_s) <= most
