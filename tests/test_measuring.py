"""The measuring model's features mean the same however a recording arrives, and its fit keeps tremor apart."""

import json
from dataclasses import replace

import numpy as np
import pytest
from helpers import wearing
from scipy.spatial.transform import Rotation
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

import ambulo
from ambulo.activity.finder import find_activity
from ambulo.core.errors import InputError, UnusableError
from ambulo.core.intervals import runs
from ambulo.core.person import Person
from ambulo.core.recording import Recording
from ambulo.fog.measuring import features_context, graphs
from ambulo.fog.measuring.examples import Example, load_examples
from ambulo.fog.measuring.features import FeatureCollector, features_of
from ambulo.fog.measuring.features_context import inputs_of
from ambulo.fog.measuring.features_window import ACC_NAMES, FURTHER_NAMES, GYR_NAMES
from ambulo.fog.measuring.judges import log_odds
from ambulo.fog.measuring.measurer import FACTS_FILE, Measurer, fit, well_founded
from ambulo.fog.measuring.training_rows import ticks_of


def changed(recording, **channels):
    return replace(recording, channels={**recording.channels, **channels})


def shaking(frequency_hz, size_m_s2, direction, duration_s=30, rate_hz=100):
    time_s = np.arange(0, duration_s, 1 / rate_hz)
    noise = np.random.default_rng(0).normal([0, 0, 9.81], 0.03, (len(time_s), 3))
    acc = noise + np.outer(size_m_s2 * np.sin(2 * np.pi * frequency_hz * time_s), direction)
    return Recording(time_s, {"lower_back_acc": acc}, rate_hz)


@pytest.fixture(scope="module")
def cohort(cohort):
    return wearing(cohort, "lower_back", "shank_r")


@pytest.fixture(scope="module")
def examples(cohort):
    return load_examples(cohort, "lower_back")


@pytest.fixture(scope="module")
def files(examples):
    return fit(examples[2:])


def test_a_sine_has_its_size_in_its_own_band_and_direction():
    features = features_of(shaking(4, 2, [0, 0, 1]), "lower_back").take(slice(5, -5))
    assert np.exp(features.column("vertical_tremble")) == pytest.approx(2 / np.sqrt(2), rel=0.06)
    assert np.exp(features.column("level_tremble")).max() < 0.05
    assert (features.column("peak_hz") == 4).all()


@pytest.mark.parametrize("block", [7, 333, 2500])
def test_blocks_make_no_difference(walk, block):
    broken = walk.take((walk.time_s < 20) | (walk.time_s > 23))
    activity, collector = find_activity(broken), FeatureCollector(["shank_r", *broken.sites])
    for start in range(0, len(broken), block):
        collector.add(broken.take(slice(start, start + block)))
    pieces, whole = collector.result(activity), features_of(broken, "shank_r", activity)
    assert len(whole.stretches) == 2
    assert pieces.time_s == pytest.approx(whole.time_s)
    np.testing.assert_allclose(pieces.values, whole.values, atol=0.01)


def test_turning_a_sensor_makes_no_difference(walk):
    turn, activity = Rotation.from_rotvec([1.0, -2.0, 0.5]).as_matrix(), find_activity(walk)
    turned = changed(walk, **{name: own @ turn for name, own in walk.channels.items() if own.ndim == 2})
    np.testing.assert_allclose(*(inputs_of(features_of(own, "shank_r", activity)) for own in (walk, turned)), atol=0.02)


def test_a_gyroscope_that_drops_out_costs_only_its_own_features(walk):
    activity, lost = find_activity(walk), (walk.time_s > 20) & (walk.time_s < 30)
    faulty = changed(walk, shank_r_gyr=np.where(lost[:, None], np.nan, walk.channels["shank_r_gyr"]))
    whole, partial = (features_of(own, "shank_r", activity) for own in (walk, faulty))
    np.testing.assert_array_equal(partial.values[:, : len(ACC_NAMES)], whole.values[:, : len(ACC_NAMES)])
    for name in GYR_NAMES:
        assert np.isnan(partial.column(name)[abs(partial.time_s - 25) < 5]).all()
        assert np.isfinite(partial.column(name)[abs(partial.time_s - 25) > 8]).all()


def test_context_reaches_no_farther_than_it_says(walk, monkeypatch):
    one = features_of(walk, "lower_back")
    long = replace(one.take(np.arange(1000) % len(one.time_s)), time_s=np.arange(1000) / 2)
    whole, reach = inputs_of(long), features_context.REACH
    np.testing.assert_allclose(
        inputs_of(long.take(slice(300, 700)))[reach:-reach], whole[300 + reach : 700 - reach], atol=2e-3
    )
    monkeypatch.setattr(features_context, "BLOCK", 90)
    np.testing.assert_allclose(inputs_of(long), whole, atol=2e-3)


@pytest.mark.parametrize(("recording", "reason"), [({"duration_s": 1.5}, "unbroken"), ({"rate_hz": 20}, "samples a")])
def test_too_little_signal_is_refused(recording, reason):
    with pytest.raises(UnusableError, match=reason):
        features_of(shaking(4, 1, [1, 0, 0], **recording), "lower_back")


def test_cohorts_and_their_people_weigh_alike(examples):
    people = [Person("a"), Person("b"), Person("b"), Person("b"), Person("c", 1)]
    own = [replace(example, person=person, made=()) for example, person in zip(examples, people)]
    own = [replace(example, frozen=np.r_[1, example.frozen[1:]]) for example in own]
    ticks = ticks_of([*own, replace(own[0], disputed=True)], np.random.default_rng(0))
    ends = np.cumsum([example.judged.sum() for example in own])
    weights = [part.sum() for part in np.split(ticks.weight[~ticks.made], ends[:-1])]
    assert [weights[0], sum(weights[1:4]), weights[4]] == pytest.approx([0.5, 0.5, 1])


def test_a_person_who_freezes_little_counts_nearly_as_much_in_what_a_freeze_is(examples):
    features, ticks = examples[0].features, len(examples[0].frozen)
    shares = {"seldom": 0.2, "mostly": 0.9}
    own = [Example(Person(name), name, features, 1.0 * (np.arange(ticks) < shares[name] * ticks)) for name in shares]
    rows = ticks_of(own, np.random.default_rng(0))
    weights = rows.with_freezers_alike()
    seldom, mostly = (part.sum() for part in np.split((weights * rows.frozen)[: 2 * ticks], 2))
    assert 0.8 < seldom / mostly < 1
    assert weights.sum() == pytest.approx(rows.weight.sum())


def test_a_freeze_needs_evidence_somewhere_and_then_counts_whole():
    flicker, doubtful, plain, dip = [(0.5, 0.5)] * 2, [(0.6, 0.1)] * 4, [(0.9, 0.9)] * 2, [(0, 0)]
    chance, strict = np.array(flicker + 4 * dip + doubtful + 4 * dip + plain + doubtful + dip + doubtful).T
    assert runs(well_founded(chance, strict, 0.4) >= 0.4).tolist() == [[14, 20], [21, 25]]
    chance[20] = 0.38
    assert runs(well_founded(chance, strict, 0.4) >= 0.4).tolist() == [[14, 25]]


def test_a_leg_reads_much_the_same_without_its_gyroscope(data):
    """The shipped model trained on these people, so this shows that its judges agree, not that they are right."""
    study, model = ambulo.read_study(data / "stanford"), Measurer(ambulo.load_model("fog-leg"))
    features = [features_of(ambulo.read_recording(entry), "ankle_r") for entry in study.entries[::4]]
    whole, alone = (
        sum((model.chance(own.without(hidden)) >= model.threshold).sum() for own in features)
        for hidden in ((), (*GYR_NAMES, *FURTHER_NAMES))
    )
    assert 0.7 < alone / whole < 1.3


def test_only_a_model_of_legs_alone_gets_a_judge_of_its_own_for_the_trunk(cohort, examples, files):
    of_legs = fit(load_examples(cohort, "shank_r")[2:])
    model, frozen = Measurer(of_legs), np.concatenate([own.frozen for own in examples[:2]]) == 1
    chance = np.concatenate([model.chance(own.features) for own in examples[:2]])
    assert "measuring-trunk.onnx" in of_legs.keys() - files.keys()
    assert chance[frozen].mean() > 2 * chance[~frozen].mean()


def test_graphs_say_what_scikit_learn_does():
    rng = np.random.default_rng(0)
    inputs = rng.uniform(size=(600, 5)).astype(np.float32)
    truth, view = inputs[:, 1] + rng.normal(0, 0.2, 600) > inputs[:, 3], np.arange(5) % 2 == 1
    standard = ((inputs - inputs.mean(0)) / inputs.std(0))[:, view]
    expected = LogisticRegression(C=1 / 6).fit(standard, truth).decision_function(standard)
    assert log_odds(graphs.linear(inputs, truth, [view], 0.01), inputs) == pytest.approx(expected, abs=0.05)
    assert np.mean((log_odds(graphs.network(inputs, truth, view, 0), inputs) > 0) == (expected > 0)) > 0.9
    inputs[rng.random(inputs.shape) < 0.2] = np.nan
    trees = HistGradientBoostingClassifier(max_iter=10, max_bins=24).fit(inputs[:, view], truth)
    unseen = np.where(np.isnan(inputs), np.nan, rng.uniform(size=inputs.shape)).astype(np.float32)
    graph = graphs.trees_graph(trees, np.flatnonzero(view), 5)
    assert log_odds(graph, unseen) == pytest.approx(trees.decision_function(unseen[:, view]), abs=1e-4)


def test_a_fit_is_repeatable_and_finds_the_freezes_of_others(examples, files):
    assert fit(examples[2:]) == files
    model, frozen = Measurer(files), np.concatenate([own.frozen for own in examples[:2]]) == 1
    found = np.concatenate([model.chance(own.features) for own in examples[:2]]) >= model.threshold
    assert 2 * (found & frozen).sum() / (found.sum() + frozen.sum()) > 0.6
    assert model.chance(examples[0].features.take(slice(0))).shape == (0,)


@pytest.mark.parametrize("frequency_hz", [3, 4.3, 6, 8])
@pytest.mark.parametrize("size_m_s2", [0.5, 5])
def test_tremor_at_rest_is_no_freeze(files, frequency_hz, size_m_s2):
    features = features_of(shaking(frequency_hz, size_m_s2, [0.6, 0, 0.8]), "lower_back")
    for model in (Measurer(files), Measurer(ambulo.load_model("fog-lower-back"))):
        assert model.chance(features).max() < model.threshold


@pytest.mark.parametrize("label", [0.0, 1.0, np.nan])
def test_one_kind_of_time_teaches_nothing(examples, label):
    features = examples[0].features
    with pytest.raises(InputError, match="with and without freezing"):
        fit([Example(Person("a"), "walk", features, np.full(len(features.time_s), label))])


def test_other_features_are_refused(files):
    with pytest.raises(InputError, match="other features"):
        Measurer({**files, FACTS_FILE: json.dumps({"threshold": 0.3, "inputs": ["size"]}).encode()})
