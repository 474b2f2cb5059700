"""`ambulo trial` from end to end, against statsmodels and SciPy."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from helpers import write_listing, write_table
from polars.testing import assert_frame_equal
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.power import TTestIndPower, TTestPower

import ambulo
from ambulo import InputError
from ambulo.stats import sd_interval


def made_by_hand(people=24, visits=("0", "1"), conditions=("",)):
    rng, rows = np.random.default_rng(0), []
    for person in range(people):
        arm, level, age = ("placebo", "active")[person % 2], rng.normal(), int(rng.integers(50, 80))
        about = {"subject": f"{person:03d}", "arm": arm, "age": age, "scale": round(20 + 5 * level + rng.normal())}
        for place, visit in enumerate(visits):
            for shift, condition in enumerate(conditions):
                speed = level + shift + place * (arm == "active") + age / 50 + rng.normal(0, 0.5)
                rows.append(about | {"visit": visit, "condition": condition, "speed": speed, "sway": rng.normal()})
    return pd.DataFrame(rows).round(4)


@pytest.fixture
def run(tmp_path):
    def tables(frame, **options):
        frame.to_csv(tmp_path / "summary.csv", index=False)
        return ambulo.trial(tmp_path, **options).tables

    return tables


def wide(frame, by="visit"):
    return frame.pivot(index=["subject", "arm", "age"], columns=by, values="speed").add_prefix("at_").reset_index()


def ancova(frame, later="at_1"):
    fit = smf.ols(f"{later} ~ active + at_0 + age", frame.assign(active=1.0 * (frame.arm == "active"))).fit()
    return fit, [fit.params["active"], *fit.conf_int().loc["active"], fit.pvalues["active"]]


def numbers(table, row=0):
    return table["estimate", "low", "high", "p"].row(row)


def test_options_combine_and_each_table_leads_with_its_columns(tmp_path, cli):
    made_by_hand(conditions=("off", "on")).to_csv(tmp_path / "summary.csv", index=False)
    options = "--retest 0 1 --arm ARM --baseline 0 --covariate age --compare condition --against scale --detect 0.5"
    code, printed, _ = cli("trial", tmp_path, "--out", tmp_path / "out", *options.split())
    written = {path.stem: pl.read_csv(path, infer_schema=False) for path in (tmp_path / "out").glob("*.csv")}
    assert code == 0 and "the reference arm is placebo" in printed and (tmp_path / "out/report.html").is_file()
    assert written["reliability"].columns[:7] == ["endpoint", "n", "icc", "icc_low", "icc_high", "sem", "mdc95"]
    assert written["effects"].columns[:8] == ["endpoint", "contrast", "n", "estimate", "low", "high", "p", "p_holm"]
    contrasts = ["active - placebo at visit 1 (off)", "active - placebo at visit 1 (on)", "on - off"]
    assert written["effects"].filter(endpoint="speed")["contrast"].to_list() == contrasts
    assert set(written["effects"]["endpoint"]) == {"speed", "sway"} and written["pairs"]["subject"][7] == "007"
    assert {n for name in ("effects", "reliability", "validity") for n in written[name]["n"]} == {"24"}
    assert 0 < float(written["effects"].filter(endpoint="speed")["p"][2]) < 1e-7
    for (name,), defined in written["columns"].group_by("table"):
        assert defined["column"].to_list() == written[name].columns
    assert cli("trial", tmp_path / "summary.csv", "--out", tmp_path / "out")[1].count("Nothing was tested") == 1
    assert not (tmp_path / "out/effects.csv").exists() and not list((tmp_path / "out").glob("figures/forest*"))


def test_arms_are_an_ancova_and_the_missing_are_named(run):
    frame = made_by_hand().drop(index=3)
    frame.loc[frame.subject == "002", "age"] = np.nan
    tables = run(frame, arm="arm", baseline=0, covariate="age", detect={"speed": 0.4})
    fit, expected = ancova(wide(frame).dropna())
    assert numbers(tables["effects"]) == pytest.approx(expected)
    assert tables["effects"]["n", "n_left_out"].row(0) == (22, 2)
    assert tables["effects"]["p_holm"].to_list() == pytest.approx(
        multipletests(tables["effects"]["p"], method="holm")[1]
    )
    assert tables["left_out"]["subject", "why"].rows() == [("001", "no recording at visit 1"), ("002", "no age")]
    sizes = [np.ceil(TTestIndPower().solve_power(0.4 / fit.scale**0.5, alpha=0.05, power=p)) for p in (0.8, 0.9)]
    assert tables["sample_size"]["n_80", "n_90", "total_80"].rows() == [(*sizes, 2 * sizes[0])]


def test_several_visits_get_a_mixed_model_that_keeps_who_missed_one(run):
    frame = made_by_hand(visits=("Screening", "Baseline", "week 2", "week 10"))
    options = {"arm": "arm", "baseline": "baseline", "covariate": "age", "endpoint": "speed"}
    effects = run(frame, **options)["effects"]
    assert effects["visit"].to_list() == ["week 2", "week 10", None] and "mixed" in effects["method"][0]
    complete = wide(frame.replace({"visit": {"Baseline": "0", "week 10": "1"}}))
    assert numbers(effects, 1) == pytest.approx(ancova(complete)[1])
    tables = run(frame.drop(index=3), **options)
    assert tables["effects"]["n"][2] == 24 and tables["left_out"]["why"][0].startswith("in part")


def test_arms_with_no_baseline_and_controls_with_no_condition(run):
    frame = made_by_hand(visits=("",), conditions=("off", "on")).replace({"arm": {"placebo": "HC", "active": "a"}})
    frame = frame[(frame.arm == "a") | (frame.condition == "off")].copy()
    frame.loc[frame.arm == "HC", "condition"] = ""
    tables = run(frame, arm="arm", endpoint="speed")
    expected = stats.ttest_ind(frame.speed[frame.condition == "on"], frame.speed[frame.arm == "HC"])
    assert tables["effects"]["contrast"].to_list() == ["a - HC (off)", "a - HC (on)"] and not tables["left_out"].height
    assert numbers(tables["effects"], 1)[1:] == pytest.approx([*expected.confidence_interval(), expected.pvalue])


def test_a_condition_that_is_each_arms_treatment_splits_nothing(run):
    frame = made_by_hand()
    treated = frame.assign(condition=frame.arm.where(frame.visit == "1", "untreated"))
    assert_frame_equal(*(run(own, arm="arm", baseline=0)["effects"] for own in (frame, treated)))


def test_pairs_are_a_paired_t_test_under_any_column_name(run):
    frame = made_by_hand(visits=("1",), conditions=("off", "on"))
    tables = run(frame.rename(columns={"condition": "Medication"}), compare="medication", detect="speed=0.3")
    both = wide(frame, "condition")
    expected, differences = stats.ttest_rel(both.at_on, both.at_off), both.at_on - both.at_off
    assert numbers(tables["effects"]) == pytest.approx(
        [differences.mean(), *expected.confidence_interval(), expected.pvalue]
    )
    assert tables["pairs"].filter(endpoint="speed")["difference"].to_list() == pytest.approx(list(differences))
    size = TTestPower().solve_power(0.3 / differences.std(), alpha=0.05, power=0.8)
    assert tables["sample_size"]["n_80"].to_list() == [np.ceil(size)]


@pytest.mark.parametrize("column", ["visit", "period"])
def test_a_period_effect_does_not_pass_for_treatment(run, column):
    frame = made_by_hand(visits=("1",), conditions=("off", "on"))
    frame[column] = 1 + ((frame.condition == "on") == (frame.subject < "018"))
    frame["speed"] += 3 * frame[column]
    effects = run(frame, compare="condition", endpoint="speed")["effects"]
    fit, name = smf.ols(f"speed ~ condition + {column} + subject", frame).fit(), "condition[T.on]"
    assert numbers(effects) == pytest.approx([fit.params[name], *fit.conf_int().loc[name], fit.pvalues[name]])
    assert effects["design"][0] == "crossover"
    assert (effects["mean_level"] - effects["mean_reference"])[0] == pytest.approx(fit.params[name])


def test_reliability_and_validity_take_each_condition_and_each_person_once(run):
    frame = made_by_hand(conditions=("off", "on"))
    tables, on = run(frame, retest=(0, 1), against="scale", endpoint="speed"), frame[frame.condition == "on"]
    squares = smf.ols("speed ~ subject + visit", on).fit().mse_resid
    people, visits = (len(on) / on[by].nunique() * on.groupby(by).speed.mean().var() for by in ("subject", "visit"))
    row = tables["reliability"].row(1, named=True)
    assert row["icc"] == pytest.approx((people - squares) / (people + squares + 2 * (visits - squares) / 24))
    assert row["bias"] == pytest.approx((wide(on).at_1 - wide(on).at_0).mean()) and row["condition"] == "on"
    means = on.groupby("subject")[["speed", "scale"]].mean()
    assert tables["validity"]["n", "rho"].row(1) == pytest.approx((24, stats.spearmanr(means.speed, means.scale)[0]))


def test_a_difference_alone_is_sized_by_the_spread_at_the_first_visit(run):
    frame = made_by_hand()
    sizes = run(frame, detect=0.5, endpoint="speed")["sample_size"]
    assert sizes["sd", "n"].row(0) == pytest.approx((frame.speed[frame.visit == "0"].std(), 24)) and sizes.height == 1


def test_corrections_to_some_rows_alone_are_pointed_out(tmp_path):
    frame = made_by_hand()
    frame.assign(rater_judged_s=60 * (frame.arm == "active")).to_csv(tmp_path / "summary.csv", index=False)
    found = ambulo.trial(tmp_path)
    assert "in 24 of 48 rows" in found.headline[-1] and set(found.tables["descriptives"]["endpoint"]) == {
        "speed",
        "sway",
    }


def test_a_table_that_a_spreadsheet_saved_gives_the_same(run, tmp_path):
    frame, options = made_by_hand(), {"arm": "arm", "baseline": "0", "covariate": "age"}
    frame.loc[5, "speed"] = np.nan
    clean = run(frame, **options)
    frame.loc[0, "arm"], frame["subject"] = "Placebo ", "'" + frame.subject
    frame.loc[1, "arm"] = None
    text = (
        pd.concat([frame, frame[:1]]).rename(columns=str.title).to_csv(index=False, sep=";", decimal=",", na_rep="NA")
    )
    (tmp_path / "saved.csv").write_text(f"Our trial;;\n\n{text};;;\n", "utf-8-sig")
    saved = ambulo.trial(tmp_path / "saved.csv", **options).tables
    assert saved["effects"]["estimate"].equals(clean["effects"]["estimate"])
    assert_frame_equal(saved["left_out"], clean["left_out"])


@pytest.mark.parametrize(
    ("cell", "options", "message"),
    [
        (None, {"endpoint": "sped"}, "Is it speed.*sway"),
        (None, {"retest": (0, 2)}, "Its visits are: 0, 1"),
        (None, {"retest": (0, "0.0")}, "two different"),
        (None, {"arm": "arm", "baseline": 1}, "no visit comes after"),
        (None, {"covariate": "age"}, "Give --arm"),
        (None, {"arm": "arm", "covariate": "sway"}, "several values for 000"),
        (None, {"compare": "condition"}, "needs two values"),
        (None, {"against": "arm"}, "column of numbers"),
        (None, {"detect": "5%"}, "own unit"),
        (("arm", "active"), {"arm": "arm"}, "000 has both placebo and active"),
        (("visit", "0"), {}, "lines 2 and 3 .* differ in speed"),
        (("subject", "0"), {}, "leading zeros"),
        (("subject", "Mean"), {}, "line 3 sums up"),
        (("speed", "1.2 m/s"), {}, "line 3, column 'speed'"),
        (("age", "old"), {"arm": "arm", "covariate": "age"}, "line 3, column 'age'"),
    ],
)
def test_what_cannot_be_used_is_named(run, cell, options, message):
    frame = made_by_hand(8).astype(str)
    if cell:
        frame.loc[1, cell[0]] = cell[1]
    with pytest.raises(InputError, match=message):
        run(frame, **options)


@pytest.fixture(scope="module")
def analysed(tmp_path_factory, walk):
    """007 did a further task off medication, and 8 moved the sensor."""
    folder, rng, rows = tmp_path_factory.mktemp("trial"), np.random.default_rng(0), []
    sessions = [(subject, condition, "walk") for subject in ("007", "5", "6", "8") for condition in ("off", "on")]
    for number, (subject, condition, task) in enumerate([*sessions, ("007", "off", "walk"), ("007", "off", "hard")]):
        site, length = "ankle_l" if (subject, condition) == ("8", "on") else "lower_back", rng.integers(2500, 4000)
        write_table(folder / f"{number}.parquet", walk.time_s[:length], walk.channels[f"{site}_acc"][:length], site)
        rows.append(f"{number}.parquet,{subject},{condition},{task},{len(condition)},{number}")
    write_listing(folder, *rows, header="file,subject,condition,task,score,take")
    (folder / "participants.csv").write_text("subject,age,centre,episodes,score\n007,61,01,3,=1\n5,70,02,4,\n")
    ambulo.analyze(folder, folder / "out", compare="condition", compute=ambulo.Compute(jobs=1))
    return folder / "out"


def test_the_summary_carries_the_studys_own_columns(analysed):
    summary = pl.read_csv(analysed / "summary.csv", infer_schema=False).filter(subject="007")
    carried = ["age", "centre", "participant_episodes", "score", "recording_score", "take"]
    assert summary.columns[-6:] == carried
    assert summary[carried].rows() == [("61", "01", "3", "'=1", "3", None), ("61", "01", "3", "'=1", "2", "1")]


def test_trial_gives_the_comparison_of_analyze(analysed):
    compared = pl.read_csv(analysed / "comparison.csv")
    tables = ambulo.trial(analysed, compare="condition", endpoint=compared["endpoint"].to_list()).tables
    ours = tables["effects"]["n", "estimate", "low", "high", "p", "p_holm"].to_numpy()
    np.testing.assert_allclose(ours, compared["n", "difference", "ci_low", "ci_high", "p", "p_holm"], atol=1e-4)
    assert "site differs" in tables["left_out"].filter(subject="8")["why"][0]
    endpoints = set(ambulo.trial(analysed).tables["descriptives"]["endpoint"])
    assert {"percent_time_frozen", "episodes"} <= endpoints
    assert not endpoints & {"age", "recordings", "measured_s", "merge_gap_s", "percent_time_frozen_low", "take"}
    with pytest.raises(InputError, match="would be lost"):
        ambulo.trial(analysed, analysed)


def test_the_summary_rules_and_alone_says_what_it_cannot_see(analysed, tmp_path):
    def first_value():
        found = ambulo.trial(tmp_path, compare="condition", endpoint="percent_time_frozen")
        assert found.tables["effects"]["n"][0] == 3
        return found.tables["pairs"].filter(subject="7")["first"][0], " ".join(found.headline)

    summary = pl.read_csv(analysed / "summary.csv")  # It drops the zeros, as a spreadsheet does.
    pooled = summary.filter(subject=7, condition="off")["percent_time_frozen"][0]
    summary.write_csv(tmp_path / "summary.csv")
    value, said = first_value()
    assert value == pooled and "change of task" in said
    for name in ("summary_by_recording.csv", "summary_on_shared_tasks.csv"):
        (tmp_path / name).write_bytes((analysed / name).read_bytes())
    value, said = first_value()
    assert value != pooled and "pass for an effect" not in said
    summary.with_columns(pl.col("percent_time_frozen") + 1).write_csv(tmp_path / "summary.csv")
    value, said = first_value()
    assert value == pytest.approx(pooled + 1) and "Values of 7 were changed" in said


def test_a_sample_size_has_the_interval_of_its_sd(run):
    frame = made_by_hand(10)
    sizes = run(frame, arm="arm", baseline=0, covariate="age", detect={"speed": 0.4})["sample_size"]
    fit, _ = ancova(wide(frame))
    sds = np.sqrt(fit.ssr / stats.chi2.ppf([0.975, 0.025], fit.df_resid))
    ends = [np.ceil(TTestIndPower().solve_power(0.4 / sd, alpha=0.05, power=0.8)) for sd in sds]
    assert sizes["n_80_low", "n_80_high", "total_80_high"].rows() == [(*ends, 2 * ends[1])]


def test_the_interval_of_an_sd_from_six_people_holds_the_truth_19_times_in_20():
    sds = np.random.default_rng(0).normal(size=(4000, 6)).std(axis=1, ddof=1)
    low, high = np.transpose([sd_interval(sd, 5) for sd in sds])
    assert [np.mean(low > 1), np.mean(high < 1)] == pytest.approx([0.025, 0.025], abs=0.008)
