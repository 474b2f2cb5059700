import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from helpers import QUICK_DILATED, QUICK_RIDGE, QUICK_WINDOWED, first_seconds, write_listing
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats as reference

import ambulo
from ambulo import InputError
from ambulo.core.person import Person
from ambulo.force import estimator, measures, steps, timing
from ambulo.force.data import load_walks
from ambulo.force.protocols import trial_splits
from ambulo.force.selection import affected_sides
from ambulo.force.significance import compare_groups, dunn
from ambulo.io.convert import to_frame
from ambulo.simulation.walker import Walker
from ambulo.workflow.loading import Ledger
from ambulo.workflow.splits import Further

SHANKS = ["shank_l", "shank_r"]
CHANNELS = [f"{site}_{kind}" for site in SHANKS for kind in ("acc", "gyr")]
RIDGE = {"method": "ridge", "settings": QUICK_RIDGE}


@pytest.fixture(scope="module")
def walking(cohort):
    return first_seconds(cohort, "SelfPace", 15)


@pytest.fixture(scope="module")
def model(walking):
    return ambulo.force.train(walking, sites=SHANKS, settings=QUICK_DILATED | {"steps": 300})


def recorded(folder, task="SelfPace", seconds=30, change=lambda frame: frame, axes="FLU"):
    recording = Walker(70, 0.92, 1, 0, 0).perform(task, seconds, np.random.default_rng(5))
    write_listing(folder, f"a.parquet,new,{axes},70", header="file,subject,axes,mass_kg")
    change(to_frame(recording).select(pl.col("^(time_s|shank.*|vgrf.*)$"))).write_parquet(folder / "a.parquet")
    return folder


def forces(study, model):
    return ambulo.force.predict(study, model=model).predictions.select("vgrf_l_bw", "vgrf_r_bw").to_numpy()


def test_step_measures_match_a_curve_whose_answers_are_known():
    stance = np.interp(np.arange(61), [0, 10, 30, 50, 60], [0, 1.2, 0.8, 1.0, 0])
    left = np.tile(np.r_[stance, np.zeros(39)], 5)
    found = steps.find_steps(np.column_stack([np.roll(left, 20), np.roll(left, 70)]))
    first = found.row(0, named=True)
    assert first["foot"] == 0 and first["contact_row"] == pytest.approx(20 + 0.05 / 0.12)
    assert [first[name] for name in steps.MEASURES] == pytest.approx([0.591, 1, 0.18, 1.2, 1, 12, 0.49], abs=0.002)


@pytest.mark.parametrize("windowed", [False, True])
def test_chunks_give_the_result_of_the_whole(model, walking, tmp_path, monkeypatch, windowed):
    model = ambulo.force.train(walking, method="cnn", sites=SHANKS, settings=QUICK_WINDOWED) if windowed else model
    study = recorded(tmp_path, seconds=60)
    whole = ambulo.analyze(study, models=[model]).tables["steps"], forces(study, model)
    monkeypatch.setattr(estimator, "CHUNK", 25 * 48)
    monkeypatch.setattr("ambulo.io.formats.parquet.BLOCK_ROWS", 777)
    np.testing.assert_allclose(forces(study, model), whole[1], atol=1e-5)
    chunked = ambulo.analyze(study, models=[model]).tables["steps"]
    np.testing.assert_allclose(*(t.select("contact_s", "stride_s").to_numpy() for t in (chunked, whole[0])), atol=2e-3)


def test_a_stated_mounting_and_a_mirror_change_nothing_but_the_side(model, tmp_path):
    def turned(frame):
        moves = {"x": ("z", -1), "y": ("y", 1), "z": ("x", 1)}
        return frame.with_columns(
            (s * pl.col(f"{c}_{b}")).alias(f"{c}_{a}") for c in CHANNELS for a, (b, s) in moves.items()
        )

    def mirrored(frame):
        flipped = frame.with_columns(-pl.col("^.*(acc_y|gyr_x|gyr_z)$"))
        return flipped.rename(lambda name: name.replace("_l_", "_L_").replace("_r_", "_l_").replace("_L_", "_r_"))

    plain = forces(recorded(tmp_path / "plain"), model)
    np.testing.assert_allclose(
        forces(recorded(tmp_path / "turned", change=turned, axes="DLF"), model), plain, atol=1e-5
    )
    np.testing.assert_allclose(forces(recorded(tmp_path / "mirror", change=mirrored), model)[:, ::-1], plain, atol=1e-5)
    with pytest.raises(InputError, match="right-handed"):
        forces(recorded(tmp_path / "wrong", axes="FRU"), model)


def test_five_missing_frames_are_filled_and_more_are_not(model, tmp_path):
    def holes(frame):
        return frame.filter(~pl.int_range(pl.len()).is_between(500, 504) & ~pl.int_range(pl.len()).is_between(900, 905))

    time_s = ambulo.force.predict(recorded(tmp_path, change=holes), model=model).predictions["time_s"].to_numpy()
    assert len(time_s) == 3000 - 6 and time_s[np.diff(time_s).argmax()] == pytest.approx(8.99)


def test_turns_and_odd_input_are_marked_and_standing_has_no_steps(model, tmp_path, browse):
    analysis = ambulo.analyze(recorded(tmp_path / "tug", "TUG"), tmp_path / "out", models=[model])
    found = analysis.tables["steps"]
    turning = found.filter(pl.col("marked") == "turning")["contact_s"].to_numpy()
    assert len(turning) > 4 and (abs((turning + 0.5 - 5) % 12 - 6) < 2.5).all()
    assert analysis.summary["steps"][0] == found["marked"].null_count() > 20
    assert analysis.summary["stride_s"][0] == pytest.approx(1 / 0.92, rel=0.05)
    assert "trained on simulated data" in browse(tmp_path / "out" / "report.html").inner_text("main")
    violent = recorded(tmp_path / "odd", change=lambda frame: frame.with_columns(pl.col("^shank.*_gyr_.$") * 3))
    for study in (violent, recorded(tmp_path / "still", "Balance")):
        summary = ambulo.analyze(study, models=[model]).summary
        assert summary["steps"][0] == 0 and summary["first_peak_bw"][0] is None


def test_a_late_clock_is_found_and_a_true_one_is_left_alone():
    rng, force_bw = np.random.default_rng(0), np.tile(np.r_[np.zeros(40), np.ones(60)], 30)[:, None].repeat(2, 1)
    profiles = {}
    for person, offset in zip("abcd", (0, 0, 1, -4)):
        acc = rng.normal(size=(3000, 3))
        acc[42 + offset :: 100] += 20
        profiles[person] = [timing.jolts(acc, force_bw)]
    assert timing.offsets(profiles) == {"d": pytest.approx(-4, abs=0.3)}


def test_force_in_another_unit_or_without_a_mass_is_refused(tmp_path):
    study = recorded(tmp_path, change=lambda frame: frame.with_columns(pl.col("^vgrf.*$") / 700))
    with pytest.raises(InputError, match="body weights"):
        ambulo.force.train(study, **RIDGE)
    with pytest.raises(InputError, match="--mass-kg"):
        ambulo.force.train(study / "a.parquet", **RIDGE)


@given(st.integers(2, 6), st.integers(0, 99))
def test_a_trial_is_never_on_both_sides(walking, folds, seed):
    walk = load_walks(walking.only(walking.subjects[:1]), CHANNELS, Ledger())[0]
    walks = [replace(walk, person=Person(f"s{n % 3}"), recording=f"r{n % 12}") for n in range(20)]
    splits = trial_splits(walks, folds, seed, Further())
    assert sorted(n for split in splits for n in split.test) == list(range(20))
    assert all(not {walks[n].recording for n in s.train} & {walks[n].recording for n in s.test} for s in splits)


def test_the_spread_of_scores_chooses_the_test():
    from statsmodels.stats.multicomp import pairwise_tukeyhsd

    normal = reference.norm.ppf(np.linspace(0.02, 0.98, 30))
    alike = {"a": normal, "b": normal + 0.5, "c": normal + 1}
    found = compare_groups(alike)
    expected = pairwise_tukeyhsd(np.concatenate(list(alike.values())), np.repeat(list(alike), 30)).pvalues
    assert found["test"] == "ANOVA, Tukey" and [pair["p"] for pair in found["pairs"]] == pytest.approx(
        expected, abs=1e-4
    )
    unlike = compare_groups({"a": normal, "b": 5 * normal + 2})
    assert unlike["test"] == "Welch, Games-Howell"
    assert unlike["pairs"][0]["p"] == pytest.approx(reference.ttest_ind(normal, 5 * normal + 2, equal_var=False).pvalue)
    skewed = [np.exp(2 * normal).round(), np.exp(2 * normal + 1).round()]
    assert compare_groups(dict(zip("ab", skewed)))["test"].startswith("Kruskal")
    assert dunn(skewed)[0] == pytest.approx(reference.kruskal(*skewed).pvalue)  # For two groups they are one test.


def test_the_walkway_gives_back_the_simulated_force(weargait):
    outcome = ambulo.force.evaluate(
        weargait, methods=["ridge"], settings=QUICK_RIDGE, sites=SHANKS, folds=2, per_group=True
    )
    checks = outcome.metrics["reference"]
    assert len(checks) == 8 and all(c["calibration_cv"] < 0.03 and abs(c["total_force_error_pct"]) < 4 for c in checks)
    assert not outcome.predictions["recording"].str.contains("Balance").any()
    assert set(outcome.metrics["methods"]["ridge"]["groups"]) == {"pd", "control"}


@pytest.mark.parametrize(("method", "settings"), [("dilated", QUICK_DILATED), ("cnn-bilstm", QUICK_WINDOWED)])
def test_a_model_is_fine_tuned_on_shared_sensors_and_the_sets_compared(walking, tmp_path, browse, method, settings):
    first, second = walking.only(walking.subjects[:4]), walking.only(walking.subjects[4:])
    ambulo.force.train(first, tmp_path / "model", method=method, sites=["forehead", *SHANKS], settings=settings)
    common = {"methods": [method], "sites": SHANKS, "folds": 2}
    ambulo.force.evaluate(first, tmp_path / "first", settings=settings, **common)
    outcome = ambulo.force.evaluate(
        second, tmp_path / "second", start=tmp_path / "model", against=tmp_path / "first", **common
    )
    assert 0 < outcome.metrics["against_earlier"]["segment_r2"]["p"] <= 1
    assert "fine-tuned" in browse(tmp_path / "second" / "report.html").inner_text("main")
    with pytest.raises(InputError, match="trained on"):
        ambulo.force.evaluate(first, start=tmp_path / "model", **common)
    with pytest.raises(InputError, match="same sensors"):
        ambulo.force.evaluate(second, against=tmp_path / "first", sites=["foot_l"])


@pytest.mark.parametrize("search", ["fast", "exhaustive"])
def test_the_search_finds_the_one_sensor_that_is_not_noise(walking, tmp_path, browse, search):
    rng, rows = np.random.default_rng(0), []
    for entry in walking.entries:
        frame = to_frame(ambulo.read_recording(entry)).select(pl.col("^(time_s|(shank_l|wrist_.)_(acc|gyr).*|vgrf.*)$"))
        noise = {name: rng.normal(5 * ("acc" in name), 1, frame.height) for name in frame.columns if "wrist" in name}
        frame.with_columns(**noise).write_parquet(tmp_path / f"{len(rows)}.parquet")
        rows.append(f"{len(rows)}.parquet,{entry.subject},{walking.fact(entry.subject, 'mass_kg')}")
    study = write_listing(tmp_path, *rows, header="file,subject,mass_kg")
    settings = QUICK_DILATED | {"steps": 300 if search == "exhaustive" else 150}
    found = ambulo.force.sensors(
        study, tmp_path / "out", search=search, settings=settings, folds=2, margin_pct_bw=3
    ).metrics
    assert found["smallest"] == "shank_l" and not set(found["choosing_people"]) & set(found["reporting_people"])
    assert found["screened_out"] == (["wrist_l", "wrist_r"] if search == "exhaustive" else [])
    assert "The best set of each size" in browse(tmp_path / "out" / "report.html").inner_text("main")
    if search == "fast":
        forced = ambulo.force.sensors(study, must=["wrist_l"], exclude=["wrist_r"], settings=QUICK_DILATED, folds=2)
        assert forced.tables["sets"]["sites"].to_list() == ["wrist_l", "wrist_l+shank_l"]
        assert list(forced.plot().data[1].text) == ["wrist_l", "wrist_l", "shank_l"]


def test_tuning_and_the_intra_protocol_run(cli, walking, walks, tmp_path):
    quick = "--method", "ridge", "--sites", "shank_l", "--set", "samples=2000", "--set", "features=50", "--folds", 2
    assert cli("force", "tune", walks, "--out", tmp_path, "--trials", 2, *quick)[0] == 0
    assert "penalty" in (tmp_path / "best.toml").read_text()
    assert cli("force", "evaluate", walking.path, "--out", tmp_path, "--protocol", "intra", *quick)[0] == 0
    assert "nothing about someone new" in (tmp_path / "report.html").read_text()


def test_scores_agree_with_the_independent_scorer(data, tmp_path):
    outcome = ambulo.force.evaluate(data / "li-shanks", tmp_path, methods=["ridge"], folds=3)
    command = [
        sys.executable,
        data.parent / "tools/score.py",
        "force",
        tmp_path / "predictions.csv",
        data / "li-shanks",
    ]
    expected = json.loads(subprocess.check_output(command))
    assert {name: outcome.metrics["methods"]["ridge"][name] for name in expected} == pytest.approx(expected, abs=2e-3)
    assert expected["mae_pct_bw"] < 8


def test_the_more_affected_leg_comes_from_the_motor_items(weargait):
    assert affected_sides(weargait, weargait.subjects) == {"left": 0, "right": 4, "equal": 0}


def test_each_measured_contact_is_compared_with_the_same_foots_estimate(walking):
    stance = np.interp(np.arange(61), [0, 10, 30, 50, 60], [0, 1.2, 0.8, 1.0, 0])
    left = np.tile(np.r_[stance, np.zeros(39)], 3)
    force_bw = np.column_stack([np.roll(left, 20), np.roll(left, 25)])
    walk = replace(load_walks(walking.only(walking.subjects[:1]), CHANNELS, Ledger())[0], force_bw=force_bw)
    left_alone, too_late = force_bw * [1.1, 0], np.roll(force_bw, 30, axis=0)
    errors = measures.step_errors([walk, walk], measures.steps_by_walk([left_alone, too_late]))
    peak = errors[steps.MEASURES.index("first_peak_bw")]
    assert peak["contacts_found"] == "3 of 12" and peak["bias"] == pytest.approx(0.12)
    assert measures.step_errors([walk], measures.steps_by_walk([0 * force_bw])) == []
