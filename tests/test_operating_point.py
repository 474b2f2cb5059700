"""What a model stores of its thresholds on held-out people, how it is printed, and the evaluation's curve."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import ambulo
from ambulo.core.person import Person
from ambulo.fog.cue import capped, fit_policy, policy_of
from ambulo.fog.detector import Detector
from ambulo.fog.live_view import View
from ambulo.fog.operating_point import chosen_point, in_words
from ambulo.fog.operating_point_curve import LIMITS_PER_H, choices, policies_without, read_curve, stored_curve
from ambulo.fog.operating_point_scores import as_columns, cue_figures
from ambulo.fog.operating_point_tested import CuesByLimit
from ambulo.fog.parameters import parameters_of
from ambulo.fog.ticks import Ticks
from ambulo.simulation.walker import Walker


def person(freezes=(), cues=(), p_fog=None):
    """Six minutes, with freezes and cues given in ticks."""
    frozen, cue, to_onset_s = np.zeros(1440), np.zeros(1440), np.full(1440, np.inf)
    for start, end in reversed(freezes):
        frozen[start:end], to_onset_s[:start] = 1, np.arange(start, 0, -1) / 4
    for start, end in cues:
        cue[start:end] = 1
    return Ticks.of_span(frozen, to_onset_s, np.zeros(1440) if p_fog is None else p_fog(frozen), frozen * 0, cue)


def test_the_four_figures_by_hand():
    late = person([(100, 140), (300, 340), (500, 540)], [(108, 120), (290, 310), (900, 910)])
    figures = cue_figures([late, person(cues=[(10, 20), (50, 60)]), *[person([(100, 140)], [(104, 110)])] * 4])
    normal = 6 * 1440 - 7 * (40 + 20)
    pooled = {name: spread["pooled"] for name, spread in figures.items()}
    assert pooled == pytest.approx(
        {
            "episodes_cued": 6 / 7,
            "delay_s": (2 + 0 + 4 * 1) / 6,
            "false_cues_per_h": 3 / (normal / 4 / 3600),
            "normal_time_cued": 30 / normal,
        }
    )
    # The person who never froze is in the spread of false cues alone.
    assert figures["episodes_cued"]["p10"] == pytest.approx(2 / 3 + 0.4 / 3)
    assert figures["false_cues_per_h"]["p90"] == pytest.approx((20 + 3600 * 4 / 1260) / 2)


def test_few_people_have_no_spread_and_no_freeze_no_delay():
    figures = cue_figures([person(cues=[(10, 20)])] * 4)
    assert figures["false_cues_per_h"] == {"pooled": 10, "p10": None, "median": None, "p90": None}
    assert figures["episodes_cued"]["pooled"] is None and figures["delay_s"]["pooled"] is None


def test_a_person_has_no_part_in_their_own_threshold():
    rng = np.random.default_rng(0)
    quiet, loud = (
        person([(100, 140)], p_fog=lambda frozen, top=top: np.where(frozen, 0.99, rng.uniform(0, top, 1440)))
        for top in (0.2, 0.9)
    )
    people = {Person("anna"): quiet, Person("bert"): loud}
    fitted = fit_policy(Ticks.joining(people.values()))
    flattered, _ = read_curve(stored_curve("", fitted, people))
    curve = stored_curve("", fitted, people, policies_without(people))
    own, by_choice = read_curve(curve)
    assert flattered["normal_time_cued"]["pooled"] < 0.01 < 0.02 < own["normal_time_cued"]["pooled"]
    assert len(by_choice) == len(choices(fitted)) and "anna" not in json.dumps(curve)


@pytest.mark.parametrize("asked", [None, 0, 11, 35.5, 1e9])
def test_the_stored_point_is_that_of_the_thresholds_in_use(asked):
    rng, model = np.random.default_rng(1), ambulo.load_model("fog-leg")
    people = {
        Person(str(n)): person(
            [(100, 140), (700, 720)], p_fog=lambda frozen: rng.uniform(0, 1, 1440) ** (30 - 28 * frozen)
        )
        for n in range(5)
    }
    fitted = parameters_of(model)
    model = replace(model, parameters={**fitted, "held_out": [stored_curve("unseen", fitted, people)]})
    policy = Detector(model, false_cues_per_h=asked).policy
    direct = cue_figures([replace(own, cue=capped(own, policy.cues(own.p_fog))) for own in people.values()])
    (stored,) = chosen_point(model, asked)["held_out"]
    assert as_columns(stored) == pytest.approx(as_columns(direct), rel=5e-3)


@pytest.mark.parametrize("name", ["fog-leg", "fog-lower-back"])
def test_the_shipped_models_know_every_choice(name):
    model = ambulo.load_model(name)
    strict, lax = (chosen_point(model, asked)["held_out"] for asked in (5, 60))
    assert strict[0]["episodes_cued"]["pooled"] < lax[0]["episodes_cued"]["pooled"]
    assert [cohort["false_cues_per_h"]["p10"] is not None for cohort in strict] == [True] * 3


def test_another_cap_is_not_passed_off_as_measured():
    model = ambulo.load_model("fog-leg")
    assert not chosen_point(model, max_cue_s=30)["notes"]
    assert "A cap of 5 s was not measured" in in_words(chosen_point(model, max_cue_s=5))[-1]


@pytest.mark.parametrize(("stored", "why"), [({}, "earlier version"), ({"held_out": []}, "left nobody out")])
def test_a_model_without_held_out_people_says_so(stored, why):
    model = ambulo.load_model("fog-leg")
    kept = {key: value for key, value in model.parameters.items() if key != "held_out"}
    _, lacking, known = in_words(chosen_point(replace(model, parameters=kept | stored), 20))
    assert why in lacking and "fog evaluate" in lacking and "flatters" in known


def test_a_damaged_curve_is_named():
    model = ambulo.load_model("fog-leg")
    curve = model.parameters["held_out"][0]
    cut = replace(model, parameters={**model.parameters, "held_out": [{**curve, "table": curve["table"][:5]}]})
    pytest.raises(ambulo.InputError, chosen_point, cut, 20).match("damaged")


def test_export_and_stream_print_the_same_point(cli, tmp_path):
    options, walk = ["--false-cues-per-h", 20, "--max-cue-s", 10], tmp_path / "walk.csv"
    time_s = np.arange(500) / 100
    acc = np.random.default_rng(0).normal([0, 0, 9.8], 1, (500, 3))
    pl.DataFrame({"time_s": time_s, **{f"ankle_r_acc_{axis}": own for axis, own in zip("xyz", acc.T)}}).write_csv(walk)
    point = chosen_point(ambulo.load_model("fog-leg"), 20, 10)
    _, exported, _ = cli("export", "fog-leg", "--out", tmp_path / "out", *options)
    _, lines, told = cli("fog", "stream", walk, "--model", "fog-leg", "--speed", 0, *options)
    started, *_ = [json.loads(line) for line in lines.splitlines()]
    assert all(line in exported and line in told for line in in_words(point))
    assert (
        started["operating_point"] == point == json.loads((tmp_path / "out/export.json").read_text())["operating_point"]
    )
    assert (tmp_path / "out/operating_point.html").read_text().count("<svg") == 9
    (view := View()).add(started)
    assert "7 held-out people" in str(view.__rich__().renderable.renderables[-1])


@pytest.mark.usefixtures("cue_alone")
def test_train_prints_and_draws_the_point_and_names_nobody(cli, walks, cohort, tmp_path):
    options = ["--method", "freeze-index", "--sites", "lower_back", "--jobs", 1]
    code, printed, _ = cli("fog", "train", walks, "--out", tmp_path / "model", *options)
    model = ambulo.load_model(tmp_path / "model")
    assert code == 0 and "On 8 people of the first training study" in printed
    assert all(line in printed for line in in_words(chosen_point(model)))
    stored = json.dumps(model.parameters) + model.files["operating_point.html"].decode()
    assert stored.count("<svg") == 3 and not any(subject in stored for subject in cohort.subjects)


def test_replayed_cues_are_the_detectors_across_gaps():
    walk = Walker(70, 0.9, 0.9, 0.0, 6).perform("SelfPace", 90, np.random.default_rng(1))
    kept = walk.time_s % 11 < 10
    time_s, acc = walk.time_s[kept], walk.channels["shank_l_acc"][kept]
    model = ambulo.load_model("fog-leg")
    # Thresholds so low that the cap ends the cue, and the gaps cut in on it.
    lax = {**model.parameters["operating_points"][0], "on": 1e-9, "off": 0.0, "false_cues_per_h": 140}
    model = replace(
        model, parameters={**model.parameters, "operating_points": [*model.parameters["operating_points"][:60], lax]}
    )
    model = replace(model, parameters={**model.parameters, "max_cue_s": 20.0})  # As an exported model may have.
    replayed = CuesByLimit(parameters_of(model)).of(Detector(model).push(time_s, acc))
    for limit in (0, 40, 150):
        cue = Detector(model, false_cues_per_h=limit).push(time_s, acc).cue
        assert np.array_equal(replayed[:, LIMITS_PER_H.index(limit)], cue)
    assert policy_of(parameters_of(model), 150).on == 1e-9 and cue.sum() == 80


def test_the_curve_agrees_with_the_independent_scorer(data, tmp_path):
    if not (scorer := data.parent / "tools/score.py").exists():
        pytest.skip("there is no tools/score.py beside AMBULO_DATA")
    shipped, alone = ambulo.load_model("fog-leg"), ambulo.Compute(jobs=1)
    # Just the cue: of the two parts, only the one that measures has trained on this cohort.
    model = replace(shipped, files={"model.onnx": shipped.files["model.onnx"]}, training={})
    curve = ambulo.fog.evaluate(data / "ribeiro", model=model, compute=alone).tables["operating_points"]
    ambulo.fog.predict(data / "ribeiro", tmp_path, model=model, false_cues_per_h=10, compute=alone)
    theirs = json.loads(
        subprocess.check_output([sys.executable, scorer, "fog", tmp_path / "predictions.csv", data / "ribeiro"])
    )
    ours, stored = curve.row(by_predicate=pl.col("false_cues_per_h_asked") == 10, named=True), chosen_point(model, 10)
    for name in ("episodes_cued", "false_cues_per_h", "normal_time_cued"):
        assert ours[name] == pytest.approx(theirs[name], abs=5e-4)
        assert stored["held_out"][-1][name]["pooled"] == pytest.approx(theirs[name], rel=0.01)
