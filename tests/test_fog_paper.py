from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import QUICK_GRU, QUICK_TRANSFORMER, QUICK_TREES, wearing
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats as reference
from sklearn import metrics as sklearn_metrics

import ambulo
from ambulo import stats
from ambulo.fog import horizon, protocols, window_scores
from ambulo.fog.data import load_examples
from ambulo.fog.methods.augmentation import augmented
from ambulo.fog.methods.transformer_network import Transformer, self_paced_loss
from ambulo.fog.window_report import horizon_section
from ambulo.fog.window_scores import Windows
from ambulo.io.output import jsonable
from ambulo.report.page import render
from ambulo.workflow.loading import Ledger


@pytest.fixture(scope="module")
def patients(tmp_path_factory):
    study = ambulo.simulate(tmp_path_factory.mktemp("patients") / "study", subjects=5, minutes=4, seed=3)
    study = wearing(study, "lower_back", "ankle_l", "ankle_r")
    kept = [e for e in study.entries if e.condition == "off" and e.task in ("SelfPace", "HurriedPace", "TUG")]
    return replace(study, entries=tuple(kept))


@pytest.fixture(scope="module")
def examples(patients):
    return load_examples(patients, ["ankle_l_acc"], Ledger())


@given(st.sampled_from(["personal", "paper"]), st.integers(3, 6), st.integers(0, 99))
def test_folds_within_a_patient_test_everything_once_and_train_on_none_of_it(examples, protocol, folds, seed):
    tested = {}
    for holdout in protocols.within_patients(examples, protocol, folds, seed, 2, Ledger()):
        assert len({examples[number].subject for number in (*holdout.train, *holdout.test)}) == 1
        for number in holdout.test:
            test_s = examples[number].time_s[holdout.tested(number)]
            tested.setdefault(number, []).extend(test_s)
            for stretch in protocols.training_stretches(examples, holdout._replace(train=(number,)), 0.0):
                seen_s = stretch.time_s[stretch.judged] if protocol == "paper" else stretch.time_s
                assert abs(seen_s[:, None] - test_s).min() > (0.4 if protocol == "paper" else 10)
    for number, time_s in tested.items():
        expected = examples[number].time_s[examples[number].window_ends(2) | (protocol == "personal")]
        assert sorted(time_s) == expected.tolist()


def test_window_scores_agree_with_other_implementations():
    from statsmodels.stats.multitest import multipletests

    truth, noise = np.random.default_rng(0).integers(0, 3, (2, 500))
    predicted = np.where(np.arange(500) % 3, truth, noise)
    found = window_scores.with_overall(window_scores.confusion(truth, predicted))
    expected = sklearn_metrics.precision_recall_fscore_support(truth, predicted)
    assert [found[name][:3] for name in ("precision", "sensitivity", "f1")] == pytest.approx(np.array(expected[:3]))
    assert found["specificity"][1] == pytest.approx(sklearn_metrics.recall_score(truth != 1, predicted != 1))
    assert found["accuracy"][3] == pytest.approx(sklearn_metrics.accuracy_score(truth, predicted))
    u = reference.mannwhitneyu(truth[:40], noise[:30]).statistic
    assert window_scores.cliffs_delta(truth[:40], noise[:30]) == pytest.approx(2 * u / 1200 - 1)
    p = [0.01, 0.04, 0.03, 0.005, 0.6]
    assert stats.holm([*p, np.nan])[:5] == pytest.approx(multipletests(p, method="holm")[1])


@pytest.mark.parametrize(("warns_from_s", "reliable_s"), [(2.5, 0.0), (5, 4.5), (None, None)])
def test_the_horizon_follows_how_early_the_warnings_come(cohort, warns_from_s, reliable_s):
    rng, to_onset_s = np.random.default_rng(0), np.tile(np.arange(0.25, 20, 0.5), 30)
    people = {}
    for subject in cohort.subjects:
        warned = (
            rng.random(1200) < 0.25
            if warns_from_s is None
            else (to_onset_s < warns_from_s) | (rng.random(1200) < 0.002) & (to_onset_s < 5)
        )
        people[subject] = Windows(np.zeros(1200), to_onset_s, warned * 1.0)
    curve = horizon.horizon_curve(cohort, people)
    first, *_, last = curve["horizons"]
    assert curve["reliable_horizon_s"] == reliable_s
    assert (first["pre_freeze_windows"], first["true_lead_s"]) == (8 * 300, -0.5) and first["chance"] <= 0.5
    assert last["people"] == 0 and np.isnan(last["macro_f1"])


def test_figures_4_to_6_draw_each_persons_windows_score_and_age(cohort, tmp_path, browse):
    to_onset_s, good = np.tile(np.arange(0.25, 20, 0.5), 30), cohort.subjects[:5]
    people = {
        subject: Windows(np.zeros(1200), to_onset_s, 1.0 * (to_onset_s < (5 if subject in good else 2.5)))
        for subject in cohort.subjects
    }
    section = horizon_section({"method": jsonable(horizon.horizon_curve(cohort, people))})
    drawn = {
        block.title.partition("(")[2]: block for block in section.blocks if "Figure" in getattr(block, "title", "")
    }
    pre_freeze, normal = drawn["Figure 4, bottom)"].traces
    assert pre_freeze["y"][[0, 4]] == pytest.approx([100 * 5 / 20, 100 * 3 / 18])
    assert pre_freeze["y"] + normal["y"] == pytest.approx(100)
    low, high = drawn["Figure 5)"].traces
    assert set(high["x"]) == set(good) and high["y"] == [1] * 5 and len(low["x"]) == 3
    (ages,) = drawn["Figure 6)"].figures  # Mass and height are numbers too, but no clinical scores.
    assert ages.traces[0]["y"] == sorted(cohort.number(subject, "age") for subject in good)
    (tmp_path / "report.html").write_text(render("Horizon", "", [section]), "utf-8")
    assert "Figure 6" in browse(tmp_path / "report.html").inner_text("main")


def test_the_mixed_model_equals_the_paired_difference_in_a_balanced_design():
    before, change = np.random.default_rng(0).normal([[0.7], [-0.02]], [[0.1], [0.03]], (2, 40))
    ((found, p),) = horizon.mixed_model([dict(enumerate(row)) for row in (before, before + change)])
    t = reference.ttest_1samp(change, 0).statistic
    assert found == pytest.approx(change.mean()) and p == pytest.approx(2 * reference.norm.sf(abs(t)), rel=0.05)


def test_the_loss_steps_up_with_confidence():
    for top, weight in ((0.5, 0.5), (0.7, 0.7), (0.9, 1.0)):
        logits = torch.tensor([[top, (1 - top) / 2, (1 - top) / 2]]).log()
        expected = -weight * np.log(top) + 2 * (top - 0.8) ** 2
        assert self_paced_loss(logits, torch.eye(3)[:1], 2.0).item() == pytest.approx(expected, rel=1e-5)


def test_skipping_tokens_in_the_last_block_changes_nothing():
    network, windows = Transformer(9, 64, 32, 2, 2, 7, 0.25).eval(), torch.randn(5, 9, 64)
    torch.testing.assert_close(network(windows), network(windows, plain=True))


def test_augmentation_changes_just_its_share():
    windows, classes = np.random.default_rng(0).normal(size=(200, 3, 64)).astype("f4"), np.arange(200) % 3
    assert np.array_equal(augmented(windows, classes, 0, np.random.default_rng(0))[0], windows)
    changed, targets = augmented(windows, classes, 0.2, np.random.default_rng(0))
    assert (changed != windows).any(axis=(1, 2)).mean() == pytest.approx(1 - 0.8**5, abs=0.1)
    assert targets.sum(axis=1) == pytest.approx(1)


@pytest.mark.usefixtures("cue_alone")
def test_the_paper_protocol_shows_the_personal_one_beside_it(patients, tmp_path, browse):
    outcome = ambulo.fog.evaluate(
        patients, tmp_path, methods=["trees"], protocol="paper", folds=3, settings=QUICK_TREES
    )
    assert list(outcome.metrics["methods"]) == ["trees", "trees (personal)"]
    text = browse(tmp_path / "report.html").inner_text("main")
    assert "too good" in text and "Prediction horizon" in text


@pytest.mark.parametrize(
    ("method", "settings"), [("gru", QUICK_GRU), ("transformer", QUICK_TRANSFORMER | {"per_sensor": True})]
)
def test_an_adapted_model_is_scored_beside_its_start(patients, method, settings):
    model = ambulo.fog.train(patients.only(patients.subjects[1:]), method=method, settings=settings)
    outcome = ambulo.fog.evaluate(patients.only(patients.subjects[:1]), protocol="personal", folds=3, start=model)
    adapted, start = (part["p_fog"] for part in outcome.predictions.partition_by("method"))
    assert len(adapted) == len(start) and not adapted.equals(start)


@pytest.mark.parametrize("protocol", ["subject", "personal"])
def test_tuning_scores_each_trial_on_its_own_labels_and_on_the_fixed_ones(patients, tmp_path, browse, protocol):
    common = {
        "method": "transformer",
        "sites": ["ankle_l"],
        "settings": QUICK_TRANSFORMER | {"epochs": 1, "window_s": 0.5},
    }
    trials = ambulo.fog.tune(patients, tmp_path, protocol=protocol, trials=3, folds=2, **common).tables["trials"]
    assert trials["pre_fog_s"].n_unique() > 1
    assert ((trials["macro_f1"] == trials["own_macro_f1"]) == (trials["pre_fog_s"] == 5)).all()
    assert "by pre-freeze length" in browse(tmp_path / "report.html").inner_text("main")
