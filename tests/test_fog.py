import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnxruntime
import polars as pl
import pytest
from helpers import QUICK_GRU, QUICK_TRANSFORMER, QUICK_TREES, at_rest, wearing, without_measuring, write_table
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import ambulo
from ambulo import InputError, fog
from ambulo.fog import folds, measures
from ambulo.fog.cue import Policy, fit_policy
from ambulo.fog.methods import METHODS
from ambulo.fog.small import has_small_cue, small_model
from ambulo.fog.ticks import Ticks

QUICK = {"gru": QUICK_GRU, "trees": QUICK_TREES, "transformer": QUICK_TRANSFORMER}
SHIPPED = {"fog-lower-back": "lower_back", "fog-leg": "shank_l"}


@pytest.fixture(scope="module", params=list(METHODS.listed))
def model(request, cohort):
    people = wearing(cohort, "lower_back").only(cohort.subjects[:4])
    with without_measuring():
        return fog.train(people, method=request.param, sites=["lower_back"], settings=QUICK.get(request.param))


def test_gru_alone_gets_a_small_cue_and_every_model_gives_one_that_runs(model, walk):
    assert has_small_cue(model) == (model.method == "gru")
    made = decisions(small_model(model), walk.time_s, walk.channels["lower_back_acc"])
    assert np.isfinite(made.p_fog).all() and np.ptp(made.p_fog) > 0


def decisions(model, time_s, values):
    return fog.Detector(model).push(time_s, values)


@pytest.mark.parametrize("keep", [317, 1500, 4321])
def test_cutting_a_file_short_changes_no_earlier_decision(tmp_path, model, walk, keep):
    from ambulo.io.convert import to_frame

    jitter_s = np.random.default_rng(0).uniform(0, 0.004, len(walk))
    table = to_frame(walk).with_columns(time_s=walk.time_s * 1.016 + jitter_s)
    table.write_parquet(tmp_path / "whole.parquet")
    table.head(keep).write_parquet(tmp_path / "cut.parquet")
    whole, cut = (
        fog.predict(tmp_path / f"{name}.parquet", model=model).predictions.select("time_s", "p_fog", "p_prefog", "cue")
        for name in ("whole", "cut")
    )
    np.testing.assert_allclose(cut, whole.filter(pl.col("time_s") <= table["time_s"][keep - 1]), atol=1e-4)
    assert whole.height >= 4 * 60


@given(cuts=st.lists(st.integers(0, 1500), max_size=12))
def test_any_chunking_gives_the_same_decisions(model, walk, cuts):
    time_s, values = walk.time_s[:1500], walk.stack(model.channels)[:1500]
    detector, cuts = fog.Detector(model), sorted(cuts)
    pieces = fog.Decisions.joining(map(detector.push, np.split(time_s, cuts), np.split(values, cuts)))
    np.testing.assert_allclose(np.array(pieces), np.array(decisions(model, time_s, values)), atol=1e-4)


@pytest.mark.parametrize(("name", "site"), SHIPPED.items())
def test_shipped_models_are_indifferent_to_how_the_sensor_is_turned(walk, name, site):
    acc = walk.channels[f"{site}_acc"]
    upright = decisions(name, walk.time_s, acc)
    assert np.ptp(upright.p_fog) > 0.3
    for turn in (-np.eye(3), np.diag([1, -1, -1]), *Rotation.random(3, rng=0).as_matrix()):
        np.testing.assert_allclose(decisions(name, walk.time_s, acc @ turn).p_fog, upright.p_fog, atol=0.005)


@pytest.mark.parametrize("site", SHIPPED.values())
@pytest.mark.parametrize(("noise", "sway", "tremor"), [(0.003, 0, 0), (0.05, 0, 0), (0.02, 0.1, 0), (0.02, 0.03, 0.3)])
def test_rest_gives_no_episode_and_no_cue(tmp_path, site, noise, sway, tremor):
    time_s, acc = at_rest(420, noise=noise)  # Any longer, and bare noise would be a sensor that is not worn.
    acc += sway * np.sin(2 * np.pi * time_s[:, None] * [0.23, 0.37, 0.3]) + tremor * np.sin(31 * time_s)[:, None]
    path = write_table(tmp_path / "rest.parquet", time_s, acc, site)
    assert ambulo.analyze(path).summary.select("episodes", "percent_time_frozen").row(0) == (0, 0)
    assert fog.predict(path).predictions["cue"].sum() == 0


def test_shipped_models_are_small_and_have_cards():
    from ambulo.models.model import SHIPPED as folder

    for job, most_bytes in {"fog": 5e6, "force": 1e6}.items():
        assert 0 < sum(path.stat().st_size for path in folder.glob(f"{job}-*/*")) < most_bytes
    assert all(b"Held-out figures" in ambulo.load_model(name).files["CARD.md"] for name in SHIPPED)


def test_hysteresis():
    p_fog = np.array([0.5, 0.8, 0.5, 0.2, 0.5, 0.9])
    assert Policy(0.7, 0.3).cues(p_fog).tolist() == [0, 1, 1, 0, 0, 1]
    assert Policy(0.7, 0.3).cues(p_fog, was_on=True)[0]


def test_episodes_merge_before_short_ones_are_dropped():
    frozen = np.array([1, 1, 0, 0, 1, 0, 0, 0, 1, 1, 1, 0, 0, 0, 1, 1, 1, 1], bool)
    assert fog.EpisodeRules(1.0, 0.5).episodes(frozen).tolist() == [[0, 5], [14, 18]]


def test_cue_scores_on_a_worked_example():
    time_s = np.arange(240) / 4
    frozen = ((time_s >= 20) & (time_s < 25)) | ((time_s >= 40) & (time_s < 42))
    to_onset_s = np.select([time_s < 20, time_s < 40], [20 - time_s, 40 - time_s], np.inf)
    cue = ((time_s >= 5) & (time_s < 6)) | ((time_s >= 22) & (time_s < 25)) | ((time_s >= 36) & (time_s < 37))
    ticks = Ticks.of_span(frozen, to_onset_s, cue, cue, cue)
    assert measures.cue_scores(ticks, ticks.cue) == pytest.approx(
        {"episodes_cued": 0.5, "episodes_cued_in_1s": 0, "false_cues_per_h": 3600 / 43, "normal_time_cued": 1 / 43}
    )
    assert measures.lead_times_s(ticks).tolist() == [-2]


@pytest.mark.usefixtures("cue_alone")
def test_no_fit_sees_a_tested_person_even_in_further_data(cohort, monkeypatch):
    trained, fit = [], folds.fit
    monkeypatch.setattr(
        folds, "fit", lambda m, seen, *rest: trained.append({s.person.subject for s in seen}) or fit(m, seen, *rest)
    )
    cohort = wearing(cohort, "shank_l")
    tested = cohort.only(cohort.subjects[:4])
    renamed = replace(cohort, entries=tuple(replace(e, subject=f"other {e.subject}") for e in cohort.entries))
    outcome = fog.evaluate(tested, methods=["freeze-index"], folds=2, also_train=[renamed])
    for fold, people in enumerate(trained):
        held_out = set(outcome.predictions.filter(fold=fold)["subject"])
        assert people == set(tested.subjects) - held_out | {f"other {s}" for s in cohort.subjects[4:]}
    assert len(trained) == 2 and len(outcome.skipped) == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--method", "magic"], "The methods are"),
        (["--set", "stepz=1"], "The settings are"),
        (["--set", "steps=-4"], "whole number from 1"),
        (["--folds", "1"], "at least 2"),
        (["--sites", "knee"], "not a site"),
        (["--model", "nowhere"], "no model.json"),
    ],
)
def test_usage_errors(cli, walks, tmp_path, arguments, message):
    code, _, error = cli("fog", "evaluate", walks, "--out", tmp_path, *arguments)
    assert code == 2 and message in error


def test_a_model_never_replaces_other_files(tmp_path, model):
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(InputError, match="not empty"):
        model.save(tmp_path)
    model.save(tmp_path / "model")
    model.save(tmp_path / "model")
    (tmp_path / "model/model.onnx").write_bytes(b"x")
    with pytest.raises(InputError, match="checksum"):
        ambulo.load_model(tmp_path / "model")


@pytest.mark.usefixtures("cue_alone")
def test_scores_agree_with_the_independent_scorer(data, tmp_path, browse):
    if not (scorer := data.parent / "tools/score.py").exists():
        pytest.skip("there is no tools/score.py beside AMBULO_DATA")
    ours = fog.evaluate(data / "stanford", tmp_path, methods="freeze-index", sites="ankle_r", folds=2).metrics[
        "methods"
    ]
    theirs = json.loads(
        subprocess.check_output([sys.executable, scorer, "fog", tmp_path / "predictions.csv", data / "stanford"])
    )
    assert {name: ours["freeze-index"][name] for name in theirs} == pytest.approx(theirs, abs=5e-4)
    assert "time since start" in browse(tmp_path / "report.html").locator("table").nth(1).inner_text()


def test_a_minute_of_data_still_gives_a_policy_that_cues():
    frozen = np.arange(240) >= 200
    p_fog = np.where(frozen, 0.9, np.linspace(0.3, 0.1, 240))
    ticks = Ticks.of_span(frozen, np.full(240, np.inf), p_fog, np.zeros(240), np.zeros(240))
    assert 0.25 < fit_policy(ticks)["policy"]["on"] < 0.9


def test_every_method_exports(tmp_path, model):
    about = ambulo.export(model, tmp_path / "out", rate_hz=128)
    samples, expected = (pl.read_csv(tmp_path / f"out/test_{name}.csv").to_numpy() for name in ("samples", "decisions"))
    graph, state = onnxruntime.InferenceSession(tmp_path / "out/cue.onnx"), np.zeros(about["state_floats"], "f4")
    for block, row in zip(samples.astype("f4").reshape(-1, 32, 3), expected):
        probabilities, _, state = graph.run(None, {"samples": block, "state": state})
        assert probabilities[0] == pytest.approx(row[:2], abs=0.02)
