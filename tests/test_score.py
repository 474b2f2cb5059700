"""`score` gives another tool's predictions what `evaluate` gives ours, and nothing for what they leave out."""

import json
import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from columns_check import undefined_columns
from helpers import write_listing, write_table

import ambulo
from ambulo.run.runner import Compute

TIME_S = np.arange(30 * 50) / 50
FILES = ["a.csv", "b.csv", "c.csv"]
FROZEN = (TIME_S >= 10) & (TIME_S < 20)
FORCE_BW = np.sin(2 * np.pi * TIME_S[:, None] + [0, np.pi]).clip(0) * 1.2
CONTACTS = pl.DataFrame({"recording": np.repeat(FILES, 4), "time_s": [2.0, 2.5, 3.0, 3.5] * 3, "side": ["l", "r"] * 6})
PEOPLE = pl.DataFrame({"subject": [f"{n:03}" for n in range(10)], "p_pd": [0.9, 0.2] * 5})


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Three people of 50 kg, who freeze from 10 to 20 s, with a sensor that no shipped model reads."""
    folder, rng = tmp_path_factory.mktemp("study"), np.random.default_rng(0)
    for name in FILES:
        acc, (left, right) = rng.normal([0, 0, 9.8], 1, (len(TIME_S), 3)), FORCE_BW.T * 50 * 9.80665
        write_table(folder / name, TIME_S, acc, "wrist_l", fog=FROZEN * 1, vgrf_l_n=left, vgrf_r_n=right)
    write_listing(folder, *(f"{name},{name[0]},50" for name in FILES), header="file,subject,mass_kg")
    CONTACTS.write_csv(folder / "reference_contacts.csv")
    return ambulo.read_study(folder)


@pytest.fixture(scope="module")
def groups(tmp_path_factory):
    """Screening reads no signal."""
    folder = tmp_path_factory.mktemp("groups")
    for subject in PEOPLE["subject"]:
        write_table(folder / f"{subject}.csv", TIME_S[:9], np.ones((9, 3)))
    write_listing(folder, *(f"{subject}.csv,{subject}" for subject in PEOPLE["subject"]))
    PEOPLE.select("subject", group=pl.Series(["pd", "control"] * 5)).write_csv(folder / "participants.csv")
    return ambulo.read_study(folder)


def by_time(every=1, **columns):
    return pl.concat(pl.DataFrame({"recording": name, "time_s": TIME_S, **columns})[::every] for name in FILES)


DECISIONS = by_time(5, p_fog=np.where(FROZEN, 0.9, 0.1))
FORCES = by_time(vgrf_l_bw=FORCE_BW[:, 0], vgrf_r_bw=FORCE_BW[:, 1])


def only(outcome):
    (scores,) = outcome.metrics["methods"].values()
    return scores


def assert_same(scored, evaluated, but=(), where=""):
    """Up to the digits that a file keeps."""
    if isinstance(evaluated, dict):
        for key in evaluated.keys() - set(but):
            assert_same(scored[key], evaluated[key], but, f"{where}.{key}")
    elif isinstance(evaluated, list):
        for one, other in zip(scored, evaluated, strict=True):
            assert_same(one, other, but, where)
    else:
        assert scored == (pytest.approx(evaluated, abs=2e-3) if isinstance(evaluated, float) else evaluated), where


def some(data, name, people, each):
    study = ambulo.read_study(data / name)
    kept = [entry for subject in people(study) for entry in study.only(subject).entries[:each]]
    return type(study)(study.path, tuple(kept), study.participants, known=study.entries)


def test_our_real_decisions_and_episodes_score_as_evaluated(data, tmp_path, cue_alone):
    study = some(data, "stanford", lambda study: study.subjects[:3], 1)
    ours = ambulo.fog.evaluate(study, tmp_path, methods="freeze-index", folds=2, compute=Compute(1)).metrics
    scored = ambulo.fog.score(tmp_path / "predictions.csv", study).metrics
    not_in_the_file = ("settings", "channels", "operating_points", "percent_time_frozen", "trade_off")
    assert_same(scored["methods"], ours["methods"], not_in_the_file)
    assert_same(scored["time since start"], ours["time since start"])
    episodes = ambulo.fog.score(tmp_path / "episodes.csv", study).metrics
    assert_same(episodes["percent_time_frozen"]["episodes"], ours["percent_time_frozen"]["stanford"])


def test_our_real_force_scores_as_evaluated(data, tmp_path):
    study = some(data, "li-shanks", lambda study: study.subjects[:2], 2)
    ours = ambulo.force.evaluate(study, tmp_path, methods="ridge", folds=2, compute=Compute(1)).metrics
    scored = ambulo.force.score(tmp_path / "predictions.csv", study).metrics
    for key in ("methods", "position in the file", "reference"):
        assert_same(scored[key], ours[key], ["settings"])


def test_our_real_screening_scores_as_evaluated(data, tmp_path):
    def of_each_group(study):
        return [s for g in ("pd", "control") for s in [s for s in study.subjects if study.fact(s, "group") == g][:6]]

    study = some(data, "pads", of_each_group, 1)
    ours = ambulo.screen.evaluate(study, tmp_path, folds=2, repeats=2, compute=Compute(1)).metrics
    scored = ambulo.screen.score(tmp_path / "predictions.csv", study).metrics
    for key in ("methods", "confounds", "cohort", "task_coverage"):
        assert_same(scored[key], ours[key], ["settings", "readout", "source", "channels", "by_task"])


def test_our_real_gait_tables_score_as_evaluated(data, tmp_path):
    study = some(data, "mobilised", lambda study: study.subjects[:1], 2)
    ours = ambulo.gait.evaluate(study, tmp_path, compute=Compute(1))
    assert_same(only(ambulo.gait.score(tmp_path, study))["figures"], ours.metrics["figures"])
    bouts = ambulo.gait.score(ours.tables["bouts"], study)
    assert only(bouts)["figures"] == {"walking_f1": ours.metrics["figures"]["walking_f1"]}


def test_what_freezing_decisions_leave_out_is_wrong_and_said_first(study, tmp_path, cli):
    skips = DECISIONS.filter(pl.col("recording") != "c.csv", (pl.col("recording") == "a.csv") | (pl.col("time_s") < 5))
    both = pl.concat([DECISIONS.with_columns(method=pl.lit("whole")), skips.with_columns(method=pl.lit("skips"))])
    both.write_csv(tmp_path / "tools.csv")
    code, printed, _ = cli("fog", "score", tmp_path / "tools.csv", study.path, "--out", tmp_path / "out")
    assert code == 0
    assert printed.splitlines()[:2] == [
        "whole: nothing is left out.",
        "skips: no prediction for 1 of 3 people, 1 of 3 recordings, 60.2% of the scored time.",
    ]
    whole, skipped = json.loads((tmp_path / "out/metrics.json").read_bytes())["methods"].values()
    assert (whole["detection_auroc"], whole["episodes_cued"], whole["false_cues_per_h"]) == (1, 1, 0)
    assert skipped["episodes_cued"] == pytest.approx(1 / 3) and skipped["percent_time_frozen"]["f1"] < 0.5
    assert whole["forecast_auroc_within"] is None
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert not undefined_columns(["fog", "score"], tmp_path / "out")
    assert page.index("no prediction for 1 of 3") < page.index("cannot know whether") < page.index("Agreement with")


def test_skipping_its_false_alarms_gains_a_freezing_tool_nothing(study):
    alarm = pl.col("time_s").is_between(23, 27)
    noisy = DECISIONS.with_columns(p_fog=pl.when(alarm).then(0.95).otherwise("p_fog"))
    whole, skips = (only(ambulo.fog.score(t, study)) for t in (noisy, noisy.filter(pl.col("time_s") < 21)))
    assert whole["false_cues_per_h"] > 0 and skips["false_cues_per_h"] is skips["percent_time_frozen"]["icc"] is None
    assert skips["normal_time_cued"] > whole["normal_time_cued"]
    assert skips["detection_auroc_within"] < whole["detection_auroc_within"]
    assert skips["windows"]["macro_f1"] < whole["windows"]["macro_f1"]
    assert skips["percent_time_frozen"]["f1"] < whole["percent_time_frozen"]["f1"]


def test_a_gap_gains_no_second_and_a_slow_tool_may_jitter(study):
    alarm = pl.col("time_s").is_between(23, 25)
    noisy = DECISIONS.with_columns(cue=alarm)
    whole, skips = (only(ambulo.fog.score(table, study)) for table in (noisy, noisy.filter(~alarm)))
    assert skips["normal_time_cued"] >= whole["normal_time_cued"] > 0
    slow = by_time(100, predicted=FROZEN)
    late = slow.with_columns(pl.col("time_s") + np.random.default_rng(0).uniform(0, 0.4, slow.height))
    assert ambulo.fog.score(late, study).headline[0] == "predictions: nothing is left out."


def test_a_tool_may_fill_its_first_window_and_name_files_by_their_whole_path(study):
    late = DECISIONS.filter(pl.col("time_s") >= 4).with_columns(recording="D:\\data\\" + pl.col("recording"))
    scores = only(ambulo.fog.score(late, study))
    assert (scores["detection_auroc"], scores["false_cues_per_h"]) == (1, 0)


def test_a_kaggle_submission_scores_as_its_decisions(study):
    ids = [f"{name[0]}_{sample}" for name in FILES for sample in range(len(TIME_S))]
    table = pl.DataFrame({"Id": ids, "StartHesitation": 0.0, "Turn": np.tile(FROZEN / 2, 3), "Walking": 0.25})
    assert_same(only(ambulo.fog.score(table, study)), only(ambulo.fog.score(by_time(p_fog=FROZEN / 2 + 0.25), study)))


def test_slow_decisions_hold_and_no_threshold_is_tuned(study):
    slow = ambulo.fog.score(by_time(100, predicted=FROZEN), study)
    assert slow.headline[0] == "predictions: nothing is left out." and only(slow)["percent_time_frozen"]["f1"] == 1
    shy = only(ambulo.fog.score(DECISIONS.with_columns(pl.col("p_fog") / 2, fog=pl.col("p_fog").round()), study))
    assert (shy["detection_auroc"], shy["episodes_cued"]) == (1, 0)


def test_an_empty_row_says_that_a_recording_was_looked_at(study):
    episodes = pl.DataFrame({"file": ["a", "a", "b"], "onset": [10, 14, None], "offset": [15, 20, None]})
    metrics = ambulo.fog.score(episodes, study).metrics
    assert metrics["coverage"]["predictions"]["recordings_left_out"] == 1
    assert metrics["percent_time_frozen"]["predictions"]["f1"] == 0.5


def test_force_in_newtons_scores_alike_and_a_gap_counts_as_wrong(study):
    newtons = FORCES.select("recording", time_ms=pl.col("time_s") * 1000).with_columns(
        vgrf_l_n=FORCES["vgrf_l_bw"] * 490.3325, vgrf_r_n=FORCES["vgrf_r_bw"] * 490.3325
    )
    assert only(ambulo.force.score(newtons, study))["mae_pct_bw"] < 0.01
    gap = ambulo.force.score(FORCES.filter(~pl.col("time_s").is_between(10, 25)), study)
    assert gap.metrics["coverage"]["predictions"]["time_left_out_share"] == pytest.approx(0.5, abs=0.01)
    assert only(gap)["mae_pct_bw"] == pytest.approx(50, rel=0.02)


def test_a_person_who_is_skipped_counts_as_wrong(groups):
    pandas = pytest.importorskip("pandas")
    outcome = ambulo.screen.score(pandas.DataFrame({"ID": range(8), "p_pd": [0.9, 0.2] * 4}), groups)
    assert outcome.headline[0] == "predictions: no prediction for 2 of 10 people."
    assert (only(outcome)["balanced_accuracy"], only(outcome)["auroc"]) == pytest.approx((0.8, 0.64))


def test_a_tools_own_answer_counts_and_not_our_threshold(groups):
    scores = only(ambulo.screen.score(PEOPLE.with_columns(predicted=pl.Series(["Control", "HC"] * 5)), groups))
    assert (scores["sensitivity"], scores["specificity"], scores["auroc"]) == (0, 1, 1)


def test_folds_that_tools_do_not_share_are_pooled(groups):
    one, other = (PEOPLE.with_columns(fold=pl.Series(folds * 2)) for folds in ([0, 0, 1, 1, 1], [1, 1, 1, 0, 0]))
    assert len(only(ambulo.screen.score(one, groups))["folds"]) == 2
    both = ambulo.screen.score(pl.concat(t.with_columns(method=m) for m, t in enumerate([one, other])), groups)
    assert [len(own["folds"]) for own in both.metrics["methods"].values()] == [1, 1]
    assert any("pooled" in line for line in both.headline)


def test_a_tool_that_lacks_a_person_or_a_repeat_is_pooled(groups):
    one = PEOPLE.with_columns(fold=pl.Series([0, 0, 1, 1, 1] * 2), repeat=0, method=pl.lit("one"))
    two = pl.concat([one, one.with_columns(repeat=1)]).with_columns(method=pl.lit("two"))
    for table in (one[1:], pl.concat([one, two])):
        assert all(len(own["folds"]) == 1 for own in ambulo.screen.score(table, groups).metrics["methods"].values())


def test_each_visit_is_scored_and_a_skipped_one_is_wrong(groups):
    visits = replace(groups, entries=tuple(replace(e, visit=v) for e in groups.entries for v in "12"), known=())
    table = pl.concat(PEOPLE.with_columns(visit=pl.lit(visit)) for visit in "12")
    assert only(ambulo.screen.score(table, visits))["balanced_accuracy"] == 1
    skips = ambulo.screen.score(table[:-2], visits)
    assert only(skips)["balanced_accuracy"] == pytest.approx(0.9) and "some visits" in skips.headline[0]


def test_tremor_is_judged_by_recording(study, tmp_path):
    folder = shutil.copytree(study.path, tmp_path / "study")
    pl.DataFrame({"recording": FILES, "grade": [2, 1, 0]}).write_csv(folder / "reference_tremor.csv")
    table = pl.DataFrame({"recording": ["a", "c"], "start_s": 1, "end_s": 9, "rms_m_s2": [0.8, 0.1]})
    figures = {name: own["value"] for name, own in only(ambulo.gait.score(table, folder))["figures"].items()}
    assert figures == {"tremor_sensitivity": 0.5, "tremor_specificity": 0, "tremor_auroc": 0.5}
    with pytest.raises(ambulo.InputError, match="counts as no tremor"):
        ambulo.gait.score(table.with_columns(rms_m_s2=None), folder)


def test_gait_tools_are_compared_on_every_recording(study, tmp_path):
    late = CONTACTS[:8].with_columns(pl.col("time_s") + 0.1, method=pl.lit("late")).reverse()
    outcome = ambulo.gait.score(pl.concat([CONTACTS.with_columns(method=pl.lit("true")), late]), study, tmp_path)
    true, late = (own["figures"] for own in outcome.metrics["methods"].values())
    assert (true["contact_f1"]["value"], late["contact_f1"]["value"]) == (1, 0.8)
    assert late["contact_mae_ms"]["value"] == pytest.approx(100)
    assert outcome.headline[1] == "late: no prediction for 1 of 3 people, 1 of 3 recordings."


def test_a_table_reads_alike_as_a_spreadsheet_saves_it(study, tmp_path):
    table = CONTACTS.rename({"recording": "File", "time_s": "Time (s)"}).with_columns(Method=pl.lit("mine"))
    text = table.write_csv(separator=";", decimal_comma=True).upper().replace("MINE", "Mine", 1)
    (tmp_path / "found.csv").write_text(f"Contacts, by time\n\n{text};;;\n", "utf-16")
    assert only(ambulo.gait.score(tmp_path / "found.csv", study)) == only(ambulo.gait.score(CONTACTS, study))


def test_the_predictions_are_never_overwritten(study, tmp_path):
    CONTACTS.write_csv(tmp_path / "scores.csv")
    with pytest.raises(ambulo.InputError, match="would be overwritten"):
        ambulo.gait.score(tmp_path / "scores.csv", study, tmp_path)


FAULTS = [
    ("fog", pl.concat([DECISIONS, DECISIONS[:2]]), "duplicated rows: 2"),
    (
        "fog",
        DECISIONS.with_columns(pl.col("recording").replace("c.csv", "d.csv")),
        "unknown recording, such as 'd.csv'",
    ),
    ("fog", DECISIONS.with_columns(pl.col("time_s") * 1000), "look like milliseconds"),
    ("fog", DECISIONS.with_columns((pl.col("time_s") * 50).round()), "sample numbers"),
    ("fog", DECISIONS.with_columns(pl.col("time_s") + 1.7e9), "another clock"),
    ("fog", DECISIONS.with_columns(pl.col("p_fog") * 100), "percentages"),
    ("fog", DECISIONS.rename({"p_fog": "predicted"}), "must be 0 or 1"),
    ("fog", DECISIONS.rename({"p_fog": "fog"}), "needs p_fog"),
    ("fog", DECISIONS.rename({"time_s": "start_s"}).with_columns(end_s=1), "windows or episodes"),
    ("fog", DECISIONS.drop("recording"), "no column recording"),
    ("fog", DECISIONS.clear(), "none of its rows"),
    ("force", FORCES.with_columns(pl.col("vgrf_l_bw") * 100), "too much for body weights"),
    ("force", FORCES.rename({"vgrf_l_bw": "vgrf_l_n"}), "too little for newtons"),
    ("force", FORCES.with_columns(-pl.col("vgrf_l_bw")), "sign"),
    ("screen", pl.concat([PEOPLE, PEOPLE[:1]]), "duplicated rows: 1 .* subject 000"),
    ("screen", PEOPLE.with_columns(pl.col("subject").replace("001", "x")), "unknown people"),
    ("screen", PEOPLE.with_columns(pl.col("p_pd") * 100), "percentages"),
    ("screen", PEOPLE.rename({"p_pd": "predicted"}), "Write pd or control"),
    ("gait", pl.concat([CONTACTS, CONTACTS]), "duplicated rows: 12"),
    ("gait", CONTACTS.with_columns(pl.col("time_s") * 1000), "milliseconds"),
    ("gait", CONTACTS.rename({"time_s": "start_s"}).with_columns(end_s=1), "ends before it starts"),
    ("gait", CONTACTS.rename({"time_s": "start_s"}).with_columns(end_s=9, angle_deg=3.1), "radians"),
    ("gait", CONTACTS.rename({"time_s": "start_s"}).with_columns(end_s=9), "no reference_activities.csv"),
]


@pytest.mark.parametrize(("job", "table", "cause"), FAULTS, ids=[f"{job}: {cause}" for job, _, cause in FAULTS])
def test_a_faulty_table_is_refused_with_its_cause(job, table, cause, study, groups):
    with pytest.raises(ambulo.InputError, match=cause):
        getattr(ambulo, job).score(table, groups if job == "screen" else study)
