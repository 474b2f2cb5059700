import json
import shutil
import tomllib
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from helpers import read_text_table, wearing
from scipy import stats as scipy_stats
from sklearn import metrics

import ambulo
from ambulo import InputError, ReadOptions, read_recording, read_study, screen
from ambulo.core.study import Occasion
from ambulo.io.formats.weargait import open_study
from ambulo.screen import audit, measures
from ambulo.screen.demographics import Demographics
from ambulo.screen.inputs import InputTable
from ambulo.screen.methods import classical
from ambulo.screen.methods.aggregator import Aggregator
from ambulo.workflow.splits import person_folds


@pytest.fixture(scope="module")
def cohort(cohort):
    return wearing(cohort, "lower_back", "wrist_l", "wrist_r")


def test_the_four_metrics_against_scikit_learn():
    rng = np.random.default_rng(0)
    truth, weights = rng.random(80) < 0.7, rng.choice([0.5, 1], 80)
    p_pd = truth * 0.3 + rng.random(80) * 0.7
    found, said = measures.performance(truth, p_pd, p_pd > 0.5, weights)._asdict(), p_pd > 0.5
    assert [found[name] for name in measures.METRICS] == pytest.approx(
        [
            metrics.balanced_accuracy_score(truth, said, sample_weight=weights),
            metrics.accuracy_score(truth, said, sample_weight=weights),
            metrics.f1_score(truth, said, average="macro", sample_weight=weights),
            metrics.roc_auc_score(truth, p_pd, sample_weight=weights),
        ]
    )


def test_the_four_paired_tests_against_scipy_and_the_published_formula():
    one, other = np.random.default_rng(0).normal([[0.83], [0.80]], 0.05, (2, 25))
    found = measures.paired_tests(
        *(
            [measures.FoldScore(n // 5, n % 5, 0.25, measures.Performance(0, 0, 0, v, 0, 0)) for n, v in enumerate(x)]
            for x in (one, other)
        ),
        "auroc",
    )
    plain = scipy_stats.ttest_rel(one, other)
    assert found["p_paired_t"] == pytest.approx(plain.pvalue)
    assert found["p_corrected"] == pytest.approx(2 * scipy_stats.t.sf(abs(plain.statistic) / np.sqrt(1 + 25 / 4), 24))
    assert found["p_across_seed"] == pytest.approx(
        scipy_stats.ttest_1samp((one - other).reshape(5, 5).mean(1), 0).pvalue
    )
    assert found["p_wilcoxon"] == pytest.approx(scipy_stats.wilcoxon(one, other).pvalue)


@pytest.mark.parametrize("learner", classical.LEARNERS)
def test_saved_arrays_decide_as_the_library_does(learner):
    inputs = np.random.default_rng(0).normal(size=(120, 6)).round(1).astype(np.float32)
    truth = (inputs[:, 0] * inputs[:, 1] + inputs[:, 2] > 0).astype(int)
    fitted = classical.estimator(classical.Settings(learner=learner, capacity=0.1), 0, 0.2).fit(inputs[:80], truth[:80])
    if learner == "xgboost":
        expected = fitted.predict(inputs, output_margin=True)
    else:
        expected = (
            fitted.predict_proba(inputs)[:, 1] if learner == "random-forest" else fitted.decision_function(inputs)
        )
    np.testing.assert_allclose(classical.as_arrays(fitted, learner).decision(inputs), expected, atol=1e-5)


def test_the_aggregator_has_the_papers_size_and_ignores_a_missing_task():
    import torch

    network = Aggregator(5, 512, 0.3).eval()
    assert sum(weight.numel() for weight in network.parameters()) == pytest.approx(0.68e6, rel=0.02)
    tokens, valid = torch.randn(1, 5, 512).repeat(2, 1, 1), torch.tensor([[1.0, 1, 0, 1, 1]] * 2)
    tokens[1, 2] = torch.randn(512)
    logits, attention = (values.detach().numpy() for values in network(tokens, valid))
    np.testing.assert_allclose(logits[0], logits[1], atol=1e-6)
    assert attention[0, 2] == 0 and attention[0].sum() == pytest.approx(1)


def test_matching_takes_the_nearest_within_the_caliper_once():
    people = audit.People(
        np.array([1, 1, 1, 0, 0], bool), np.array([60, 62, 80, 61.5, 70]), *np.array([list("MFMMM")] * 2)
    )
    assert np.flatnonzero(audit.matched(people, 3, ["age"])).tolist() == [1, 3]
    assert np.flatnonzero(audit.matched(people, 3, ["age", "sex"])).tolist() == [0, 3]


def test_the_audit_sees_through_a_score_that_only_knows_the_centre():
    rng = np.random.default_rng(1)
    centre = rng.choice(["A", "B"], 300)
    has_pd = rng.random(300) < np.where(centre == "A", 0.85, 0.15)
    people = audit.People(has_pd, rng.normal(68, 6, 300), rng.choice(["F", "M"], 300), centre)
    for signal, adds in ((centre == "A", False), (has_pd, True)):
        p_pd = signal + rng.normal(0, 0.3, 300)
        assert metrics.roc_auc_score(has_pd, p_pd) > 0.8
        found, sentence = audit.verdict(people.known, audit.auroc_among_alike(people, p_pd), None)
        assert found == adds and ("add nothing" in sentence) != adds


def test_the_centre_alone_gives_away_weargait(data):
    study = open_study(data / "formats/weargait", ReadOptions())
    subjects = sorted(study.participants)
    has_pd = np.array([study.fact(subject, "group") == "pd" for subject in subjects])
    table = InputTable("", (), (), [Occasion(subject, "", "") for subject in subjects], has_pd, np.empty(0), [])
    results = audit.confounds_alone(study, table, person_folds(table.groups, 5, 0, 5))["centre"]
    assert np.mean([measures.fold_performance(table, r).balanced_accuracy for r in results]) == pytest.approx(
        0.84, abs=0.02
    )
    ill = Demographics.of(study, subjects, "pd").as_json()
    assert (ill["people"], ill["men"], round(ill["age"]["mean"], 1), len(subjects)) == (100, 65, 67.0, 185)


def test_weargait_files_give_the_simulated_values(weargait, tmp_path):
    source = read_recording(ambulo.simulate(tmp_path / "s", subjects=2, minutes=0.5).only(["sim0-02"]).entries[0])
    entry = next(e for e in weargait.entries if (e.subject, e.task) == ("HC901", "SelfPace"))
    names = [name for name in source.channels if name[-3:] in ("acc", "gyr")]
    np.testing.assert_allclose(read_recording(entry).stack(names), source.stack(names), atol=2e-5)
    assert (weargait.fact("WHC903", "centre"), weargait.fact("NLS900", "group")) == ("WPD+WHC", "pd")
    assert "fog" not in read_recording(entry).channels
    assert "fog" in read_recording(entry.parts[0].path, ReadOptions(fog_word="freeze")).channels


def test_weargait_file_names(weargait, tmp_path):
    folder = tmp_path / "PD PARTICIPANTS/CSV files"
    folder.mkdir(parents=True)
    for name in (
        "nls005s1_selfpace_matturn.csv",
        "NLS145 (control)_TUG.csv",
        "._NLS1_TUG.csv",
        "manifest.csv",
        "WHC026_TUG.csv",
    ):
        shutil.copy(weargait.entries[0].parts[0].path, folder / name)
    entries = sorted(read_study(tmp_path).entries, key=lambda entry: entry.subject)
    assert [(e.subject, e.visit, e.task) for e in entries[:2]] == [
        ("NLS005", "s1", "SelfPace_matTURN"),
        ("NLS145", "", "TUG"),
    ]
    plain, swapped = map(read_recording, entries[1:])
    np.testing.assert_array_equal(
        swapped.stack(["shank_l_acc", "foot_l_acc"]), plain.stack(["shank_r_acc", "foot_l_acc"])
    )


def test_native_pads_joins_two_jittering_wrists(data, tmp_path):
    shutil.copytree(data / "formats/pads", tmp_path / "pads", copy_function=shutil.copyfile)
    (tmp_path / "pads/movement").chmod(0o755)
    (tmp_path / "pads/movement/timeseries").mkdir()
    for number, wrist in enumerate(("LeftWrist", "RightWrist"), 1):
        time_s = np.r_[0, np.cumsum(np.random.default_rng(number).uniform(0.007, 0.013, 1023))]
        wave = np.sin(2 * np.pi * number * time_s)
        rows = np.column_stack([time_s + 40 * number, *[0.1 * wave] * 3, *[wave] * 3])
        np.savetxt(tmp_path / f"pads/movement/timeseries/001_Relaxed_{wrist}.txt", rows, delimiter=",")
    study = read_study(tmp_path / "pads")
    assert len(study.entries) == 11 and (study.fact("001", "group"), study.fact("001", "sex")) == ("control", "M")
    recording = read_recording(study.entries[0]).between(0.01, 10)
    wave = np.sin(4 * np.pi * recording.time_s)
    np.testing.assert_allclose(recording.channels["wrist_r_gyr"][:, 0], wave, atol=0.005)
    np.testing.assert_allclose(recording.channels["wrist_r_freeacc"][:, 0], 0.980665 * wave, atol=0.005)


def test_one_command_gives_the_papers_tables(weargait, checkpoint, tmp_path, cli, browse):
    arguments = [
        "screen",
        "evaluate",
        weargait.path,
        "--out",
        tmp_path,
        "--preset",
        "paper",
        "--folds",
        2,
        "--repeats",
        1,
    ]
    code, _, error = cli(*arguments)
    assert code == 2 and "UniMTS weights" in error
    small = ["--tasks", "TUG", "--set", "epochs=1", "--set", "capacity=0.05"]
    assert cli(*arguments, *small, "--encoder", checkpoint)[0] == 0
    methods = json.loads((tmp_path / "metrics.json").read_text())["methods"]
    assert len(methods) == 12 and methods["logistic"]["source"] == "encoder"
    assert methods["task-transformer"]["settings"]["legs"] == "paper"
    text = browse(tmp_path / "report.html").inner_text("main")
    assert all(f"(Table {number})" in text for number in (2, 3, 6, 7, 8, 9))


def test_the_centre_protocol_and_dropping(cohort):
    outcome = screen.evaluate(
        cohort, protocol="centre", drop=True, sites=["wrist_l", "wrist_r"], tasks=["tug", "balance"]
    )
    assert {(cohort.fact(s, "centre"), f) for s, f in outcome.predictions["subject", "fold"].rows()} == {
        ("A", 0),
        ("B", 1),
    }
    assert len(outcome.metrics["reductions"]) == 8
    roc = outcome.plot().data[0]
    assert np.trapezoid(roc.y, roc.x) == pytest.approx(outcome.metrics["methods"]["spectral"]["auroc"])
    by_group = {s: {**facts, "centre": facts["group"]} for s, facts in cohort.participants.items()}
    with pytest.raises(InputError, match="cannot be told apart"):
        screen.evaluate(replace(cohort, participants=by_group), protocol="centre")


def test_a_missing_task_is_tolerated_and_too_few_give_no_score(cohort, tmp_path, browse):
    model = screen.train(cohort.only(cohort.subjects[:6]))
    ill, well = cohort.subjects[6:]
    kept = [
        e for e in cohort.entries if (e.subject == ill and e.task != "TUG") or (e.subject == well and e.task == "TUG")
    ]
    study = replace(cohort, entries=tuple(kept))
    ambulo.analyze(study, tmp_path, models=[model])
    summary = read_text_table(tmp_path / "summary.csv")
    assert summary["screen_tasks_used"].to_list() == ["4", "4", None] and "Balance" in summary["screen_note"][2]
    outcome = screen.predict(study, model=model)
    predicted = outcome.predictions
    assert list(outcome.plot().data[0].y) == sorted(predicted["p_pd"][:2])
    np.testing.assert_allclose(summary["screen_score"].cast(pl.Float64), predicted["p_pd"], atol=1e-6)
    assert predicted["predicted"].to_list() == ["pd", "pd", None]
    assert "not a diagnosis" in browse(tmp_path / "report.html").inner_text("main")


def test_tuning_never_sees_the_held_out_people(cohort, tmp_path, monkeypatch, browse):
    from ambulo.screen import tuning

    folds, run_fold = [], tuning.run_fold
    monkeypatch.setattr(tuning, "run_fold", lambda trial, fold: folds.append(fold) or run_fold(trial, fold))
    outcome = screen.tune(cohort, tmp_path, trials=3, folds=3, sites=["wrist_r"], settings={"clip_sd": 2})
    assert not {s for fold in folds[:9] for s in fold.train + fold.test} & set(folds[-1].test)
    assert tomllib.loads((tmp_path / "best.toml").read_text()) == {"clip_sd": 2, **outcome.metrics["best"]}
    browse(tmp_path / "report.html")
