"""What `analyze` counts as time frozen, and over what."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import at_rest, write_listing, write_table

import ambulo
from ambulo import InputError
from ambulo.fog import daily

BACK, VALUE = "lower_back_acc", "percent_time_frozen"


def resting(acc, seconds, fidgets=True):
    """Rest in the posture of this walk. A person who sits still fidgets, and a sensor on a table does not."""
    time_s, rest = at_rest(seconds, noise=0.02 if fidgets else 0.005)
    rest[:, 0] += fidgets * 0.3 * np.sin(time_s) * (time_s % 60 < 5)
    return rest + acc.mean(axis=0) - rest.mean(axis=0)


def analysed(path, *parts, **given):
    acc = np.concatenate(parts)
    return ambulo.analyze(write_table(path, np.arange(len(acc)) / 100, acc), **given)


def test_the_same_walking_is_as_frozen_in_a_long_recording_and_rest_dilutes_one_endpoint_alone(tmp_path, walk):
    acc = walk.channels[BACK]
    rest = resting(acc, daily.LONG_S)
    short, long = (analysed(tmp_path / "a.parquet", rest[:6000], acc, after) for after in (rest[:60_000], rest))
    assert "summary_by_hour" in long.tables and "summary_by_hour" not in short.tables
    assert long.tables["episodes"].equals(short.tables["episodes"]) and long.tables["episodes"].height
    brief, whole = short.summary.row(0, named=True), long.summary.row(0, named=True)
    assert whole[VALUE] < brief[VALUE] / 5 and 45 < whole["walking_or_attempt_s"] < 70
    assert whole["percent_walking_frozen"] == brief["percent_walking_frozen"]
    assert whole["percent_walking_frozen"] == pytest.approx(100 * whole["frozen_s"] / whole["walking_or_attempt_s"])


def test_no_walking_gives_no_share_of_walking(tmp_path, walk):
    row = analysed(tmp_path / "a.parquet", resting(walk.channels[BACK], 60)).summary.row(0, named=True)
    assert (row[VALUE], row["walking_or_attempt_s"], row["percent_walking_frozen"]) == (0, 0, None)


def test_time_off_the_body_is_not_measured(tmp_path, walk):
    acc = walk.channels[BACK]
    on_a_table = resting(np.array([[9.8, 0, 0]]), 3600, fidgets=False)
    found = analysed(tmp_path / "a.parquet", acc, on_a_table, acc)
    row, episodes = found.summary.row(0, named=True), found.tables["episodes"]
    assert 110 < row["measured_s"] < 180 and "not worn" in row["fog_note"]
    assert episodes.height and not episodes["start_s"].is_between(70, 3650).any()


def test_a_sensor_from_another_part_of_the_body_gets_no_freezing_value(data, tmp_path):
    recording = ambulo.read_recording(ambulo.read_study(data / "voisard2023").entries[0])
    for name, site in {"right": "lower_back", "wrong": "foot_l"}.items():
        write_table(tmp_path / f"{name}.parquet", recording.time_s, recording.channels[f"{site}_acc"])
    write_table(tmp_path / "standing.parquet", *at_rest(30))  # On its own, this shows no place.
    write_listing(tmp_path, "right.parquet,1", "wrong.parquet,2", "standing.parquet,2")
    right, wrong = ambulo.analyze(tmp_path).summary.to_dicts()
    assert right[VALUE] is not None and wrong[VALUE] is None and "moves like one on" in wrong["fog_note"]


@pytest.fixture(scope="module")
def real_freezing(data):
    """The first real walk of 40 s or more that is frozen for between a fifth and a half of its time."""
    recordings = map(ambulo.read_recording, ambulo.read_study(data / "tdcsfog").entries)
    return next(own for own in recordings if len(own) > 5120 and 0.2 < np.nanmean(own.channels["fog"]) < 0.5)


@pytest.mark.parametrize("fault", ["spike", "dropouts", "five files"])
def test_real_freezing_with_a_mendable_fault_is_as_clean(real_freezing, tmp_path, fault):
    time_s, acc = real_freezing.time_s, real_freezing.channels[BACK].copy()
    clean, parts = ambulo.analyze(write_table(tmp_path / "clean.parquet", time_s, acc)), [np.arange(len(acc))]
    if fault == "spike":
        acc[len(acc) // 2, 0] = 1500
    elif fault == "dropouts":
        parts = [np.flatnonzero(time_s % 10 < 9.85)]
    else:
        parts = np.array_split(parts[0], 5)
    paths = [write_table(tmp_path / f"{n}.parquet", time_s[rows], acc[rows]) for n, rows in enumerate(parts)]
    found = ambulo.analyze(write_listing(tmp_path, *(f"{path.name},1" for path in paths)))
    assert clean.summary[VALUE][0] > 5 and found.summary[VALUE][0] == pytest.approx(clean.summary[VALUE][0], abs=1)


@pytest.mark.parametrize("cohort", ["tdcsfog", "stanford", "ribeiro", "daphnet"])
def test_nearly_every_patient_recording_gets_a_value_within_its_interval(data, cohort):
    study = ambulo.read_study(data / cohort)
    rows = ambulo.analyze(replace(study, entries=study.entries[:: len(study.entries) // 20 + 1])).tables[
        "summary_by_recording"
    ]
    assert rows[VALUE].count() >= 0.9 * rows.height
    within = rows[VALUE].is_between(rows[f"{VALUE}_low"], rows[f"{VALUE}_high"])
    assert within.all() and within.count() == rows[VALUE].count()


def test_calibrating_judges_consecutive_files_as_one(tmp_path, walk):
    acc, label = walk.channels[BACK], walk.channels["fog"]
    write_table(tmp_path / "rated.parquet", np.arange(3 * len(acc)) / 100, np.tile(acc, (3, 1)), fog=np.tile(label, 3))
    write_table(tmp_path / "whole.parquet", walk.time_s, acc)
    in_a_freeze = int(np.flatnonzero(label == 1)[150])
    for name, rows in {"first": slice(in_a_freeze), "second": slice(in_a_freeze, None)}.items():
        write_table(tmp_path / f"{name}.parquet", 1.7e9 + walk.time_s[rows], acc[rows])
    write_listing(tmp_path, "rated.parquet,1", "whole.parquet,2", "second.parquet,3", "first.parquet,3")
    summary = ambulo.analyze(tmp_path, calibrate=True).summary
    assert summary["fog_model"].to_list() == ["fog-lower-back", *["fog-lower-back (calibrated)"] * 2]
    whole, parts = summary.select("frozen_s", "episodes", "longest_episode_s").rows()[1:]
    assert whole == pytest.approx(parts, abs=0.75) and whole[0] == pytest.approx(label.sum() / 100, rel=0.3)
    assert summary["fog_calibration"].str.starts_with("not calibrated").to_list() == [True, False, False]


def test_a_model_without_a_measuring_part_measures_with_its_cueing_network(tmp_path, walk):
    shipped = ambulo.load_model("fog-lower-back")
    older = replace(shipped, files={name: own for name, own in shipped.files.items() if name == "model.onnx"})
    row = analysed(tmp_path / "a.parquet", walk.channels[BACK], models=older).summary.row(0, named=True)
    assert row["episodes"] > 0 and row["percent_walking_frozen"] >= row[VALUE] and row[f"{VALUE}_low"] is None
    with pytest.raises(InputError, match="no measuring part"):
        ambulo.analyze(tmp_path / "a.parquet", models=older, calibrate=True)


def test_a_gyroscope_at_one_visit_alone_does_not_pass_for_an_effect(tmp_path, walk):
    gyr = {f"lower_back_gyr_{axis}": own for axis, own in zip("xyz", walk.channels["lower_back_gyr"].T)}
    write_table(tmp_path / "with.parquet", walk.time_s, walk.channels[BACK], **gyr)
    write_table(tmp_path / "without.parquet", walk.time_s, walk.channels[BACK])
    write_listing(tmp_path, "with.parquet,1,1", "without.parquet,1,2", header="file,subject,visit")
    row = ambulo.analyze(tmp_path, compare="visit").tables["comparison"].filter(endpoint=VALUE).row(0, named=True)
    assert row["difference"] is None and "with a gyroscope" in row["left_out"]


def test_the_page_gives_the_interval_and_says_what_is_unfamiliar(tmp_path, walk, browse):
    path = write_table(tmp_path / "a.parquet", walk.time_s[::3], walk.channels[BACK][::3])
    row = ambulo.analyze(path, tmp_path / "out").summary.row(0, named=True)
    text = browse(tmp_path / "out/report.html").inner_text("main")
    assert f"{row[f'{VALUE}_low']:.1f} to {row[f'{VALUE}_high']:.1f}" in text
    assert "samples a second" in row["fog_unfamiliar"] and row["fog_unfamiliar"] in text and "--calibrate" in text
