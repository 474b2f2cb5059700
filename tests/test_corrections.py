"""`analyze --corrections`: what raters judged counts in every measure, beside the model's own values."""

import json

import numpy as np
import polars as pl
import pytest
from columns_check import undefined_columns
from helpers import write_listing, write_table
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from sklearn.metrics import cohen_kappa_score, f1_score

import ambulo
from ambulo import InputError, ReadOptions, stats
from ambulo.core.intervals import covered, runs, subtract
from ambulo.fog import daily
from ambulo.fog.rater_votes import verdict_of
from ambulo.io.metadata.ratings import NO_TIME, Rating

START_S = 1000
MEASURES = ["frozen_s", "percent_time_frozen", "episodes", "mean_episode_s", "longest_episode_s", "episodes_per_min"]
MEASURES += ["median_episode_s", "walking_or_attempt_s", "percent_walking_frozen"]


@pytest.fixture(scope="module")
def study(tmp_path_factory, walk):
    """Three people, whose clocks do not start at 0."""
    folder = tmp_path_factory.mktemp("study")
    for name, scale in zip("abc", (1, 1.01, 0.99)):
        write_table(folder / f"{name}.parquet", START_S + walk.time_s, scale * walk.channels["lower_back_acc"])
    return write_listing(folder, "a.parquet,a", "b.parquet,b", "c.parquet,c")


@pytest.fixture(scope="module")
def first(study, tmp_path_factory):
    out = tmp_path_factory.mktemp("first")
    return ambulo.analyze(study, out), out


def spans_of(analysis, recording="a.parquet"):
    return analysis.tables["episodes"].filter(recording=recording).select("start_s", "end_s").to_numpy()


def saved(path, *recordings, rater="R1"):
    about = {"format": "ambulo-corrections", "format_version": 1, "rater": rater, "recordings": recordings}
    path.write_text(json.dumps(about, default=np.ndarray.tolist))
    return path


def whole(recording, freezes_s):
    return {"recording": recording, "whole": True, "freezes_s": freezes_s}


def unchanged(summary):
    assert_frame_equal(summary.select(MEASURES), summary.select(pl.col(f"{m}_automatic").alias(m) for m in MEASURES))


def test_corrections_count_in_every_table(study, first, tmp_path, monkeypatch):
    monkeypatch.setattr(daily, "LONG_S", 10)
    before, _ = first
    (start_s, end_s), *others = automatic = spans_of(before)
    kept = [[start_s, start_s + 1.2], [start_s + 1.2, end_s - 0.6], [START_S + 0.3, START_S + 0.7]]
    labels = tmp_path / "labels.csv"
    labels.write_text(f"file,start_s,end_s\na,{start_s},{end_s}\n")
    path = saved(
        tmp_path / "r.json",
        {"recording": "a.parquet", "judged_s": automatic, "freezes_s": [*kept, [2000, 2003]]},
        {"recording": "b.parquet", "judged_s": (own := spans_of(before, "b.parquet")[:1]), "freezes_s": own},
        {**whole("c.parquet", []), "fingerprint": "another-signal"},
        whole("gone.parquet", []),
    )
    after = ambulo.analyze(study, tmp_path, corrections=path, options=ReadOptions(labels=labels))
    a, b, c = after.summary.to_dicts()
    frozen_s = end_s - 0.6 - start_s + 0.4
    assert spans_of(after) == pytest.approx(np.array(sorted(kept)))
    assert (a["frozen_s"], a["episodes"], a["rejected_episodes"]) == (pytest.approx(frozen_s), 3, len(others))
    assert a["percent_time_frozen"] == pytest.approx(100 * frozen_s / a["measured_s"])
    assert a["percent_walking_frozen"] == pytest.approx(100 * frozen_s / a["walking_or_attempt_s"])
    assert a["rater_judged_s"] == pytest.approx(a["frozen_s_automatic"] + 0.4)
    assert a["detected_percent_in_labelled_time"] == a["percent_time_frozen_automatic"]
    assert [own["percent_time_frozen_low"] is None for own in (a, b, c)] == [True, True, False]
    for name in (*MEASURES, "percent_time_frozen_high"):
        twin = "percent_time_frozen_automatic_high" if name.endswith("high") else f"{name}_automatic"
        assert after.summary[twin].to_list() == before.summary[name].to_list()
    unchanged(after.summary[1:])
    origins = after.tables["episodes"]["origin"].to_list()
    assert origins[:4] == ["added", "edited", "edited", "accepted"] and set(origins[4:]) == {"automatic"}
    hours = after.tables["summary_by_hour"].row(0, named=True)
    assert (hours["frozen_s"], hours["episodes"]) == (pytest.approx(frozen_s), 3)
    assert f"{START_S + 0.3:.3f}\t{START_S + 0.7:.3f}" in (tmp_path / "elan/a/a.episodes.txt").read_text()
    for text in ("\n".join(after.headline), (tmp_path / "report.html").read_text()):
        for words in ("1 episode under 1 s", "3.0 s of freezing", "has changed since", "not in the study"):
            assert words in text


def test_a_freeze_that_touches_two_automatic_episodes_joins_them(study, first, tmp_path):
    one, other, *rest = spans_of(first[0])
    path = saved(tmp_path / "r.json", {"recording": "a.parquet", "freezes_s": [[one[1], other[0]]]})
    after = ambulo.analyze(ambulo.read_study(study).only("a"), corrections=path)
    assert spans_of(after) == pytest.approx(np.array([[one[0], other[1]], *rest]))


def test_what_nobody_checked_is_not_judged(study, first, tmp_path):
    before, out = first
    pytest.raises(InputError, ambulo.analyze, study, corrections=out / "elan").match("no rater has checked")
    pytest.raises(InputError, ambulo.analyze, study, out, corrections=out / "episodes.csv").match("is an input")
    (tmp_path / "a.episodes.txt").write_text((out / "elan/a/a.episodes.txt").read_text())
    rows = before.tables["episodes"]
    pl.concat([rows.filter(subject="b"), rows.filter(subject="c")[1:]]).write_csv(tmp_path / "episodes.csv")
    after = ambulo.analyze(study, corrections=tmp_path)
    assert after.summary["rater_judged_percent"].to_list() == pytest.approx([0, 0, 100])
    assert after.summary["rejected_episodes"].to_list() == [0, 0, 1]


def test_two_raters(study, tmp_path):
    rng, time_s = np.random.default_rng(0), START_S + 5 + np.arange(0.05, 50, 0.1)
    frozen = np.array([[np.repeat(rng.random(25) < share, 20) for share in (0.1, 0.3, 0.6)]] * 2)
    frozen[1] ^= np.repeat(rng.random((3, 100)) < 0.1, 5, axis=1)
    paths = []
    for rater, judged_s, theirs in zip(("R1", "<b>R2"), ([5, 55], [5, 45]), frozen):
        for name, own in zip("abc", theirs):  # Several files of one rater are one rater.
            own[10 * (judged_s[1] - 5) :] = False
            rating = {"judged_s": START_S + np.array([judged_s]), "freezes_s": START_S + 5 + runs(own) / 10}
            paths.append(
                saved(tmp_path / f"{len(paths)}.json", {"recording": f"{name}.parquet", **rating}, rater=rater)
            )
    after = ambulo.analyze(study, tmp_path / "out", corrections=paths)
    (row,), (one, other) = after.tables["rater_agreement"].to_dicts(), frozen[:, :, :400].reshape(2, -1)
    assert row["both_judged_s"] == pytest.approx(120)
    assert not undefined_columns(["analyze"], tmp_path / "out")
    assert row["kappa"] == pytest.approx(cohen_kappa_score(one, other))
    assert row["positive_agreement"] == pytest.approx(f1_score(one, other))
    assert row["negative_agreement"] == pytest.approx(f1_score(~one, ~other))
    assert row["icc"] == pytest.approx(stats.icc(100 * frozen[:, :, :400].mean(axis=2).T)[0])
    assert after.summary["raters_differ_s"].sum() == pytest.approx((one != other).sum() / 10)
    agreed = (frozen[0, 0] == frozen[1, 0]) | (time_s > START_S + 45)
    assert (covered(time_s, spans_of(after)) == frozen[0, 0])[agreed].all()
    page = (tmp_path / "out/report.html").read_text()
    assert "Agreement between raters" in page and "&lt;b&gt;R2" in page and "<b>R2" not in page


@given(st.lists(st.lists(st.sampled_from([-1, 0, 1]), min_size=12, max_size=12), min_size=1, max_size=3))
def test_the_majority_counts_and_a_tie_is_not_judged(votes):
    votes = np.array(votes)
    verdict = verdict_of([Rating.of("", "", 1.0 * runs(own != 0), 1.0 * runs(own == 1), NO_TIME) for own in votes])
    assert (covered(np.arange(0.5, 12), verdict.freezes_s) == (votes.sum(axis=0) > 0)).all()
    assert (covered(np.arange(0.5, 12), verdict.judged_s) == (votes.sum(axis=0) != 0)).all()


def test_an_episode_that_crosses_files(first, walk, tmp_path):
    start_s, end_s = spans_of(first[0])[0]
    time_s, study = START_S + walk.time_s, tmp_path / "study"
    early = time_s < (start_s + end_s) / 2 + 0.07
    for name, rows in (("1", early), ("2", ~early)):
        write_table(study / f"{name}.parquet", time_s[rows], walk.channels["lower_back_acc"][rows])
    before = ambulo.analyze(write_listing(study, "1.parquet,a", "2.parquet,a"), tmp_path / "out")
    for file in (tmp_path / "out/elan/a").iterdir():
        file.write_text(file.read_text().replace("ambulo", "R1"))
    accepted = ambulo.analyze(study, corrections=tmp_path / "out/elan")
    unchanged(accepted.tables["summary_by_recording"])
    assert set(accepted.tables["episodes"]["origin"]) == {"accepted"}
    table = tmp_path / "episodes.csv"
    before.tables["episodes"].with_columns(
        pl.when(pl.col("start_s") > end_s).then(pl.col("start_s", "end_s"))
    ).write_csv(table)
    in_review = saved(tmp_path / "r.json", {"recording": "1.parquet", "judged_s": [[start_s, end_s]]})
    for path in (table, in_review):
        row = ambulo.analyze(study, corrections=path).summary.row(0, named=True)
        assert (row["frozen_s"], row["rejected_episodes"]) == (row["frozen_s_automatic"] - (end_s - start_s), 1)


def test_judged_time_calibrates_the_others(study, first, tmp_path):
    ratings = [whole(f"{name}.parquet", START_S + np.array([[10, 35]])) for name in "ab"]
    after = ambulo.analyze(study, corrections=saved(tmp_path / "r.json", *ratings), calibrate=True).summary
    assert after["fog_calibration"].to_list() == [
        "calibrated on b, with this person left out",
        "calibrated on a, with this person left out",
        "calibrated on a, b",
    ]
    assert after["frozen_s"][:2].to_list() == [25, 25] and after["labelled_time_s"].count() == 0
    assert after["frozen_s"][2] == after["frozen_s_automatic"][2] != first[0].summary["frozen_s"][2]


def test_added_episodes_alone_teach_no_calibration(study, first, tmp_path):
    automatic = spans_of(first[0])
    added = subtract(START_S + np.array([[1.0, 59]]), automatic + np.array([-4, 4]))
    ratings = [{"recording": f"{name}.parquet", "judged_s": automatic, "freezes_s": added} for name in "ab"]
    after = ambulo.analyze(study, corrections=saved(tmp_path / "r.json", *ratings), calibrate=True).summary
    assert after["frozen_s"][0] > 10 and "under 10 s with freezing" in after["fog_calibration"][2]
