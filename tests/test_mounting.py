"""A sensor that was worn another way round gives the right force, or none."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from helpers import QUICK_RIDGE, first_seconds, write_listing

import ambulo
from ambulo import InputError
from ambulo.force import references
from ambulo.force.data import load_walks
from ambulo.force.remounting import TURNS, Remounter
from ambulo.io.convert import to_frame
from ambulo.simulation.walker import Walker
from ambulo.workflow.loading import Ledger

SHANKS = ["shank_l", "shank_r"]
CHANNELS = [f"{site}_{kind}" for site in SHANKS for kind in ("acc", "gyr")]
RIDGE = {"method": "ridge", "settings": QUICK_RIDGE}
ABOUT_LONG_AXIS, UPSIDE_DOWN = np.diag([-1, -1, 1]), np.diag([1, -1, -1])
QUARTER = np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]])


@pytest.fixture(scope="module")
def model(cohort):
    return ambulo.force.train(first_seconds(cohort, "SelfPace", 15), sites="shank_l,shank_r", **RIDGE)


def without_signatures(model, **changes):
    return replace(model, parameters={k: v for k, v in model.parameters.items() if k != "signatures"} | changes)


def walk(seconds=20, seed=5):
    recording = Walker(70, 0.92, 1, 0, 0).perform("SelfPace", seconds, np.random.default_rng(seed))
    return to_frame(recording).select(pl.col("^(time_s|(shank|lower_back).*(acc|gyr)_.|vgrf.*)$"))


def turned(frame, turn, *sites):
    for channel in (f"{site}_{kind}" for site in sites for kind in ("acc", "gyr")):
        names = [f"{channel}_{axis}" for axis in "xyz"]
        frame = frame.with_columns(**dict(zip(names, (frame[names].to_numpy() @ turn).astype("f4").T)))
    return frame


def swapped(frame):
    return frame.rename(lambda name: name.replace("k_l_", "k_L_").replace("k_r_", "k_l_").replace("k_L_", "k_r_"))


def saved(folder, *frames, axes="FLU"):
    write_listing(
        folder, *(f"{n}.parquet,p{n},{axes},70" for n in range(len(frames))), header="file,subject,axes,mass_kg"
    )
    for number, frame in enumerate(frames):
        frame.write_parquet(folder / f"{number}.parquet")
    return folder


def forces(study, model):
    return ambulo.force.predict(study, model=model).predictions.select("vgrf_l_bw", "vgrf_r_bw").to_numpy()


@pytest.mark.parametrize(
    ("change", "axes"),
    [
        (lambda frame: turned(frame, ABOUT_LONG_AXIS, *SHANKS), "FLU"),
        (lambda frame: turned(frame, UPSIDE_DOWN, "shank_l"), ""),
        (lambda frame: turned(swapped(frame), QUARTER, "shank_r"), "FLU"),
        (lambda frame: frame, "BRU"),
    ],
)
def test_a_wrong_mounting_gives_the_force_of_the_right_one(model, tmp_path, change, axes):
    right, wrong = saved(tmp_path / "right", walk()), saved(tmp_path / "wrong", change(walk()), axes=axes)
    np.testing.assert_allclose(forces(wrong, model), forces(right, model), atol=1e-4)
    rows = [ambulo.analyze(study, models=[model]).summary.row(0, named=True) for study in (right, wrong)]
    assert rows[0]["force_note"] is None and "turned back" in rows[1]["force_note"]
    assert rows[1]["first_peak_bw"] == pytest.approx(rows[0]["first_peak_bw"], abs=1e-3)
    scores = [ambulo.force.evaluate(study, model=model).metrics for study in (right, wrong)]
    assert [list(own["remounted"]) for own in scores] == [[], ["0.parquet"]]
    assert np.ptp([own["methods"][model.name]["mae_pct_bw"] for own in scores]) < 0.01


def test_a_sensor_put_on_anew_is_followed(model, tmp_path):
    frame = walk(90)
    changed = pl.concat([frame[:4000], turned(frame[4000:], ABOUT_LONG_AXIS, "shank_l")], how="vertical_relaxed")
    right, found = forces(saved(tmp_path / "a", frame), model), forces(saved(tmp_path / "b", changed), model)
    known = np.isfinite(found[:, 0])
    assert 0.85 < known.mean() < 1 and not known[4000] and abs(found - right)[known].mean() < 0.002


def test_a_mounting_that_is_not_certain_gives_no_force_and_leaves_freezing_alone(model, tmp_path):
    between = np.array([[-1, 1, 0], [-1, -1, 0], [0, 0, 2**0.5]]) / 2**0.5
    study = saved(tmp_path, walk(), turned(walk(seed=6), between, "shank_r"))
    rows = ambulo.analyze(study, models=[model]).summary
    assert rows["steps"][1] is None and "shank_r does not move" in rows["force_note"][1]
    assert rows["percent_time_frozen"].null_count() == 0
    for outcome in (ambulo.force.predict(study, model=model), ambulo.force.evaluate(study, model=model)):
        assert set(outcome.predictions["subject"]) == {"p0"} and "shank_r" in outcome.skipped[0].reason


def test_a_model_that_knows_just_gravity_refuses_a_sensor_that_is_upside_down(model, tmp_path):
    plain = without_signatures(model, axes={})
    np.testing.assert_array_equal(*(forces(saved(tmp_path / "a", walk()), own) for own in (plain, model)))
    with pytest.raises(InputError, match="shank_l does not move"):
        forces(saved(tmp_path / "b", turned(walk(), UPSIDE_DOWN, "shank_l")), plain)


def test_bad_axes_leave_freezing_alone(model, tmp_path):
    row = ambulo.analyze(saved(tmp_path, walk(), axes="FRU"), models=[model]).summary.row(0, named=True)
    assert row["percent_time_frozen"] is not None


def test_training_turns_a_recording_to_the_commonest_mounting(tmp_path):
    frames = [walk(10, seed) for seed in range(4)]
    odd = [turned(frames[0], ABOUT_LONG_AXIS, *SHANKS), *frames[1:]]
    studies = saved(tmp_path / "a", *frames, axes=""), saved(tmp_path / "b", *odd, axes="")
    models = [ambulo.force.train(study, sites=SHANKS, **RIDGE) for study in studies]
    np.testing.assert_allclose(*(forces(studies[0], own) for own in models), atol=1e-3)


def test_sensors_come_from_the_chosen_task_or_site(tmp_path):
    rows = [f"{n}.parquet,p{n},{'walk' if n < 2 else 'other'},70" for n in range(5)]
    study = write_listing(tmp_path, *rows, header="file,subject,task,mass_kg")
    for n in range(5):
        walk(5, n).drop("^lower_back.*$" if n < 2 else "^shank.*$").write_parquet(tmp_path / f"{n}.parquet")
    common = {"methods": "ridge", "settings": QUICK_RIDGE, "tasks": "walk", "folds": 2}
    assert ambulo.force.evaluate(study, **common).metrics["channels"] == CHANNELS
    one = ambulo.ReadOptions(site="shank_r")
    assert ambulo.force.train(study, tasks="walk", options=one, **RIDGE).sites == ("shank_r",)


def test_real_walks_of_new_people_are_turned_back_or_left_alone(data):
    li, rng = ambulo.read_study(data / "li-shanks"), np.random.default_rng(0)
    signatures = references.of_walks(load_walks(li.only(li.subjects[:3]), CHANNELS, Ledger()), CHANNELS)
    for study in (li.only(li.subjects[-2:]), ambulo.read_study(data / "mocap/schreiber")):
        exact = []
        for own in load_walks(study, CHANNELS, Ledger()):
            same, sure = Remounter(CHANNELS, signatures).apply(own.signals)
            assert sure.all() and np.array_equal(same, own.signals)
            worn = np.hstack([own.signals[:, n : n + 6] @ np.kron(np.eye(2), rng.choice(TURNS)) for n in (0, 6)])
            back, sure = Remounter(CHANNELS, signatures).apply(worn)
            exact.append(np.allclose(back, own.signals))
            assert exact[-1] or not sure.any()
        assert np.mean(exact) > 0.9


def test_a_model_that_stores_no_signature_turns_real_shanks_back(data, tmp_path):
    study = ambulo.read_study(data / "li-shanks")
    model = without_signatures(ambulo.force.train(replace(study, entries=study.entries[:40]), **RIDGE))
    frame = pl.read_parquet(study.entries[-1].parts[0].path)
    right, wrong = saved(tmp_path / "a", frame), saved(tmp_path / "b", turned(frame, ABOUT_LONG_AXIS, *SHANKS))
    np.testing.assert_allclose(forces(wrong, model), forces(right, model), atol=1e-4)
