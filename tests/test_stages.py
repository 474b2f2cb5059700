"""Each stage, called alone, gives the table of `analyze` or the reason why it cannot."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import ambulo
from ambulo import activity, fog
from ambulo.core.tables import IDENTITY

STAGES = {
    "activity": activity.find_timeline,
    "bouts": activity.find_bouts,
    "contacts": activity.find_contacts,
    "strides": activity.find_strides,
    "turns": activity.find_turns,
    "tremor": activity.find_tremor,
    "episodes": fog.find_episodes,
}
BACK = {"rate_hz": 100, "site": "lower_back"}


def tables_of(source):
    tables = ambulo.analyze(source, compute=ambulo.Compute(jobs=1)).tables
    return {name: tables[name].drop(column.name for column in IDENTITY) for name in STAGES if name in tables}


@pytest.mark.parametrize(
    ("folder", "name", "stages"),
    [
        ("ribeiro", "SUB01/turning_1.parquet", ["activity", "bouts", "contacts", "strides", "turns", "episodes"]),
        ("tremor-pdassist", "R1000/rest.parquet", ["tremor"]),
    ],
)
def test_a_frame_gives_the_tables_that_its_real_file_gives(data, folder, name, stages):
    entry = next(entry for entry in ambulo.read_study(data / folder).entries if entry.name == name)
    expected, frame = tables_of(entry), pl.read_parquet(entry.parts[0].path)
    for stage in stages:
        assert expected[stage].height
        assert_frame_equal(STAGES[stage](frame, **entry.parts[0].options.given), expected[stage], check_exact=True)


def test_an_array_and_one_sensor_of_a_recording_give_the_tables_of_analyze(walk):
    values = walk.stack(["lower_back_acc", "lower_back_gyr"])
    clocked = {"time_s": walk.time_s, "site": "lower_back", "gyr_unit": "rad/s"}
    expected = tables_of(ambulo.as_recording(values, **clocked))
    for stage in ("contacts", "episodes"):
        assert expected[stage].height
        assert_frame_equal(STAGES[stage](values, **clocked), expected[stage])
    assert_frame_equal(activity.find_contacts(walk, site="lower_back"), expected["contacts"])
    assert set(fog.find_episodes(walk, site="shank_r")["fog_site"]) == {"shank_r"}


@pytest.mark.parametrize(
    ("stage", "seconds", "site", "reason"),
    [
        ("turns", 20, "lower_back", "need a sensor with both a gyroscope"),
        ("contacts", 20, None, "does not say where its sensor was worn"),
        ("activity", 20, "forehead", "forehead is not used"),
        ("bouts", 0.5, "lower_back", "s of unbroken acceleration"),
        ("episodes", 20, "wrist_l", "the shipped models need a sensor on the lower back"),
        ("episodes", 20, None, "does not say where its sensor was worn"),
        ("episodes", 0.5, "lower_back", "unbroken"),
    ],
)
def test_what_a_sensor_cannot_give_is_no_empty_table(walk, stage, seconds, site, reason):
    with pytest.raises(ambulo.UnusableError, match=reason):
        STAGES[stage](walk.between(0, seconds).stack("lower_back_acc"), rate_hz=100, site=site)


def test_no_tremor_is_not_claimed_where_steps_would_hide_it(walk):
    start_s, end_s = activity.find_bouts(walk).sort("duration_s").row(-1)[:2]
    with pytest.raises(ambulo.UnusableError, match="more time without walking"):
        activity.find_tremor(walk.between(start_s, end_s), site="lower_back")


def test_own_bouts_say_where_steps_are_kept(walk):
    values = walk.stack("lower_back_acc")
    found_s = activity.find_contacts(values, **BACK)["time_s"].to_numpy()
    wanted_s = found_s[4:7]  # Too few for a bout of ambulo's, and with a contact at each end.
    bouts = {"start_s": [wanted_s[0]], "end_s": [wanted_s[-1]]}
    for walking in ([wanted_s[[0, -1]]], pl.DataFrame(bouts), pd.DataFrame(bouts)):
        assert np.allclose(activity.find_contacts(values, walking=walking, **BACK)["time_s"], wanted_s, atol=0.03)
    assert activity.find_contacts(values, walking=[], **BACK).is_empty()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"walking": [(500, 900)]}, "Give seconds on its clock"),
        ({"walking": [(9, 5)]}, "a start and a later end"),
        ({"walking": pl.DataFrame({"start": [1], "end": [5]})}, "columns start_s and end_s"),
        ({"height_m": 172}, "height_m takes metres"),
        ({"time_s": [0, 1]}, "has its own clock"),
        ({"site": "foot_l"}, "it has no foot_l"),
    ],
)
def test_what_does_not_fit_the_signal_is_refused(walk, given, message):
    recording = ambulo.as_recording(walk.between(0, 10).stack("lower_back_acc"), **BACK)
    with pytest.raises(ambulo.InputError, match=message):
        activity.find_contacts(recording, **given)
