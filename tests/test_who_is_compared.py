"""Which sensor measures whom, and which pairs are compared."""

from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from helpers import write_listing
from polars.testing import assert_frame_equal
from statsmodels.stats.multitest import multipletests

import ambulo
from ambulo import InputError, ReadOptions

VALUE = "percent_time_frozen"
BACK = ReadOptions(site="lower_back")


@pytest.fixture
def wear(tmp_path, walk):
    """Writes the walk as seen from some sites. Each site's number is the share of the time for which it lives."""

    def write(name, rows=slice(None), start_s=0.0, **sites):
        columns = {"time_s": walk.time_s + start_s}
        for site, share in sites.items():
            acc = walk.channels[f"{site if site == 'lower_back' else 'ankle_l'}_acc"].copy()
            acc[int(share * len(acc)) :] = np.nan
            columns |= {f"{site}_acc_{axis}": acc[:, i] for i, axis in enumerate("xyz")}
        pl.DataFrame(columns)[rows].write_parquet(tmp_path / f"{name}.parquet")
        return f"{name}.parquet"

    return write


@pytest.mark.parametrize("site", [None, "shank_l"])
def test_either_leg_gets_a_value(tmp_path, wear, site):
    write_listing(tmp_path, f"{wear('a', shank_l=1)},1", f"{wear('b', shank_r=1)},2")
    summary = ambulo.analyze(tmp_path, options=ReadOptions(site=site)).summary
    assert summary["fog_site"].to_list() == ["shank_l", "shank_r"] and summary[VALUE][0] == summary[VALUE][1] > 0
    decided = ambulo.fog.predict(tmp_path, options=ReadOptions(site=site)).predictions
    assert set(decided.select("subject", "site").rows()) == {("1", "shank_l"), ("2", "shank_r")}


def test_the_site_that_is_asked_for_is_used_and_no_other_stands_in(tmp_path, wear):
    write_listing(tmp_path, f"{wear('a', shank_l=1, shank_r=1)},1", f"{wear('b', lower_back=1)},2")
    summary = ambulo.analyze(tmp_path, options=ReadOptions(site="shank_r")).summary
    assert summary["fog_site"][0] == "shank_r" and summary[VALUE][1] is None and "no shank_r" in summary["fog_note"][1]


def test_all_of_ribeiro_get_a_value(data):
    summary = ambulo.analyze(data / "ribeiro").summary
    assert summary["subject"].n_unique() == 23 and summary[VALUE].null_count() == 0


def test_a_value_depends_on_nobody_else_and_on_no_order(tmp_path, wear):
    own = [f"{wear('a', ankle_l=1, lower_back=1)},1", f"{wear('a2', ankle_r=1)},1"]
    alone = ambulo.analyze(write_listing(tmp_path, *own)).summary
    others = [f"{wear(f'b{number}', lower_back=1)},{number}" for number in (2, 3, 4)]
    together = ambulo.analyze(write_listing(tmp_path, *others, *reversed(own))).summary
    assert together[VALUE].null_count() == 0
    assert together.row(0) == alone.row(0)


@pytest.mark.parametrize(("share", "site"), [(0, "lower_back"), (0.5, "lower_back"), (0.95, "ankle_l")])
def test_a_sensor_that_dies_gives_way(tmp_path, wear, share, site, monkeypatch):
    monkeypatch.setattr("ambulo.io.formats.parquet.BLOCK_ROWS", 1000)
    path = tmp_path / wear("a", ankle_l=share, lower_back=1)
    row = ambulo.analyze(path).summary.row(0, named=True)
    assert row["fog_site"] == site and ("ankle_l" if share < 0.9 else "3 s not measured") in row["fog_note"]
    assert ambulo.fog.predict(path).predictions["site"].unique().to_list() == [site]


def test_one_site_serves_an_occasion(tmp_path, wear):
    back = wear("back", lower_back=1)
    summary = ambulo.analyze(write_listing(tmp_path, f"{wear('a', ankle_l=1, lower_back=1)},1", f"{back},1")).summary
    assert summary["fog_site"][0] == "lower_back" and summary["measured_s"][0] > 119
    analysis = ambulo.analyze(write_listing(tmp_path, f"{wear('a', ankle_l=1)},1", f"{back},1"))
    row = analysis.summary.row(0, named=True)
    assert row["fog_site"] == "ankle_l" and row["measured_s"] < 60 and "measured at the lower_back" in row["fog_note"]
    assert analysis.tables["summary_by_recording"][VALUE].null_count() == 0


def test_a_pair_from_different_sites_is_refused_and_named(tmp_path, wear, browse):
    later = {"same": {"shank_l": 1}, "mirror": {"shank_r": 1}, "moved": {"ankle_l": 1}, "died": {"lower_back": 1}}
    rows = [f"{wear(f'{name}1', shank_l=1, lower_back=1)},{name},1" for name in later]
    rows += [f"{wear(f'{name}2', **sites)},{name},2" for name, sites in later.items()]
    write_listing(tmp_path, *rows, header="file,subject,visit")
    analysis = ambulo.analyze(tmp_path, tmp_path / "out", compare="visit")
    row = analysis.tables["comparison"].row(0, named=True)
    assert analysis.summary[VALUE].null_count() == 0 and row["n"] == 2
    same, mirror = (analysis.summary.filter(subject=name)[VALUE].diff()[1] for name in ("same", "mirror"))
    assert same == mirror == pytest.approx(row["difference"])  # The lower back helped at the first visit alone.
    assert "died (the site differs" in row["left_out"] and "moved (the site differs" in row["left_out"]
    assert "lower_back (fog-lower-back) at 2" in browse(tmp_path / "out/report.html").inner_text("main")
    row = (
        ambulo.analyze(ambulo.read_study(tmp_path).only(["died"]), compare="visit")
        .tables["comparison"]
        .row(0, named=True)
    )
    assert (row["n"], row["difference"]) == (0, None) and "site differs" in row["left_out"]


def test_sensors_that_disagree_show_in_the_row(tmp_path, walk, browse):
    still = np.array([0, 0, 9.8]) + np.random.default_rng(0).normal(0, 0.02, (len(walk), 3))
    sensors = {"ankle_l": walk.channels["ankle_l_acc"], "lower_back": still}
    columns = {f"{site}_acc_{axis}": acc[:, i] for site, acc in sensors.items() for i, axis in enumerate("xyz")}
    pl.DataFrame({"time_s": walk.time_s, **columns}).write_parquet(tmp_path / "a.parquet")
    row = ambulo.analyze(tmp_path / "a.parquet", tmp_path / "out").summary.row(0, named=True)
    assert row[VALUE] > 10 and (row["fog_other_site"], row["fog_other_percent_time_frozen"]) == ("lower_back", 0)
    assert "disagree" in row["fog_note"]
    assert "0.0 at lower_back" in browse(tmp_path / "out/report.html").inner_text("main")


@pytest.mark.parametrize(("start_s", "shared_rows"), [(0, 0), (1.7e9, 0), (0, 1), (0, 30)])
def test_a_recording_in_several_files_gives_the_result_of_the_whole(tmp_path, wear, walk, start_s, shared_rows):
    path = tmp_path / wear("whole", start_s=start_s, lower_back=1)
    edges = [0, 700, 1333, 1400, 2900, 4100, 5000, len(walk)]
    names = [
        wear(f"part{first}", slice(first, last + shared_rows), start_s, lower_back=1) for first, last in pairwise(edges)
    ]
    write_listing(tmp_path, *(f"{name},1" for name in sorted(names, reverse=True)))
    whole, parts = ambulo.analyze(path), ambulo.analyze(tmp_path)
    columns = ["measured_s", VALUE, "episodes", "longest_episode_s"]
    assert_frame_equal(parts.summary[columns], whole.summary[columns])
    assert parts.tables["summary_by_recording"][VALUE].max() <= 100
    first_s = {name: walk.time_s[first] if start_s else 0 for name, first in zip(names, edges)}
    on_one_clock = pl.col("recording").replace_strict(first_s, return_dtype=pl.Float64)
    starts_s = parts.tables["episodes"].select(pl.col("start_s") + on_one_clock)["start_s"].sort()
    np.testing.assert_allclose(starts_s, whole.tables["episodes"]["start_s"], atol=0.02)
    decided = ambulo.fog.predict(tmp_path).predictions.with_columns(pl.col("time_s") + on_one_clock).sort("time_s")
    columns = ["time_s", "p_fog", "cue"]
    np.testing.assert_allclose(decided[columns], ambulo.fog.predict(path).predictions[columns], atol=0.011)


def test_files_of_other_people_or_on_other_clocks_are_not_joined(tmp_path, wear):
    first, second = wear("a", slice(0, 3000), lower_back=1), wear("b", slice(3000, None), lower_back=1)
    restarted = wear("c", slice(3000, None), -30.0, lower_back=1)
    alone = ambulo.fog.predict(tmp_path / second).predictions["p_fog"]
    for name, subject in ((second, 2), (restarted, 1)):
        decided = ambulo.fog.predict(write_listing(tmp_path, f"{first},1", f"{name},{subject}")).predictions
        np.testing.assert_allclose(decided.filter(recording=name)["p_fog"], alone, atol=1e-3)


def test_levels_are_in_natural_order_and_every_comparison_counts(tmp_path, wear, cli, browse):
    rng, rows = np.random.default_rng(0), []
    for subject in "abc":
        for visit in ("V10", "V2"):
            for condition in ("off", "on"):
                name = wear(f"{subject}{visit}{condition}", slice(0, rng.integers(2500, 6000)), lower_back=1)
                rows.append(f"{name},{subject},{visit},{condition}")
    write_listing(tmp_path, *rows, header="file,subject,visit,condition")
    assert cli("analyze", tmp_path, "--out", tmp_path / "out", "--compare", "visit", "--compare", "condition")[0] == 0
    summary, compared = (pl.read_csv(tmp_path / f"out/{name}.csv") for name in ("summary", "comparison"))
    assert summary["visit"].to_list()[:4] == ["V2", "V2", "V10", "V10"]
    assert set(compared.select("first", "second").rows()) == {("V2", "V10"), ("off", "on")}
    tested = compared.drop_nulls("p")
    np.testing.assert_allclose(tested["p_holm"], multipletests(tested["p"], method="holm")[1], atol=1e-5)
    assert compared["mean_first"][0] == pytest.approx(summary.filter(visit="V2")[VALUE].mean(), abs=1e-4)
    printed = browse(tmp_path / "out/report.html").locator("table", has_text="Holm's p")
    header, cells = (printed.locator(part).all_inner_texts() for part in ("th", "tbody tr:first-child td"))
    assert dict(zip(header, cells))["Mean, first"] == f"{compared['mean_first'][0]:.2f}"
    assert header.index("Holm's p") < header.index("Uncorrected p")


def test_one_model_needs_no_list(tmp_path, wear):
    path = tmp_path / wear("a", ankle_l=1, lower_back=1)
    assert ambulo.analyze(path, models="fog-lower-back").summary["fog_site"][0] == "lower_back"


@pytest.mark.parametrize("stage", ["collector", "add", "result", "conclude"])
def test_another_jobs_fault_leaves_the_freezing_values(tmp_path, wear, monkeypatch, stage):
    def fail(*_):
        raise InputError("its mass is wrong")

    class Faulty:
        collects = dict

        def collector(self, entry):
            return self

        def add(self, block):
            pass

        def result(self, activity):
            return {}

    path = tmp_path / wear("a", lower_back=1)
    clean = ambulo.analyze(path).summary
    monkeypatch.setattr(Faulty, stage, fail, raising=False)
    monkeypatch.setattr("ambulo.force.analysis.prepare", lambda request: Faulty())
    analysis = ambulo.analyze(path)
    assert_frame_equal(analysis.summary, clean)
    assert "its mass is wrong" in analysis.headline[-1]


@pytest.mark.parametrize(("command", "site"), [("analyze", "forehead"), ("fog predict", "wrist_l")])
@pytest.mark.parametrize("named", [False, True])
def test_nothing_measured_is_an_error(tmp_path, wear, cli, command, site, named):
    option = ["--site", site] if named else []
    code, _, error = cli(*command.split(), tmp_path / wear("a", **{site: 1}), "--out", tmp_path / "out", *option)
    assert code == 2 and site in error and not list(tmp_path.glob("out/*.csv"))


@pytest.mark.parametrize(("name", "problem"), [("spike.csv", "spike"), ("in_five_files", "")])
def test_a_repaired_recording_gives_the_clean_value_and_lists_the_repair(data, name, problem):
    clean, found = (ambulo.analyze(data / "faults" / each, options=BACK).summary for each in ("clean.csv", name))
    assert found[VALUE][0] == pytest.approx(clean[VALUE][0], abs=1) and problem in found["data_problems"][0]


def test_samples_lost_between_files_are_filled_and_listed(data, tmp_path):
    walk = pl.read_csv(data / "faults/clean.csv")
    parts = [walk[first : first + 1280 - 19] for first in range(0, walk.height, 1280)]
    for number, part in enumerate(parts):
        part.write_csv(tmp_path / f"{number}.csv")
    write_listing(tmp_path, *(f"{path.name},1" for path in tmp_path.iterdir()))
    pl.concat(parts).write_csv(tmp_path / "whole.csv")
    whole, found = (ambulo.analyze(path, options=BACK).summary for path in (tmp_path / "whole.csv", tmp_path))
    assert found["measured_s", VALUE].row(0) == whole["measured_s", VALUE].row(0)
    assert found["data_problems"][0].count("0.15 s lost before the next file") == 5


def test_rows_say_why_time_was_not_measured(data, tmp_path, browse):
    names = ("saturated_axis.csv", "stuck_axis.csv")
    write_listing(tmp_path, *(f"{data / 'faults' / name},{name}" for name in names))
    saturated, stuck = ambulo.analyze(tmp_path, tmp_path / "out", options=BACK).summary.rows(named=True)
    assert (
        40 < saturated["measured_s"] < 45.5
        and "limit" in saturated["fog_note"]
        and "limit" in saturated["data_problems"]
    )
    assert stuck[VALUE] is None and "axis of lower_back_acc is stuck" in stuck["fog_note"]
    text = browse(tmp_path / "out/report.html").inner_text("main")
    assert saturated["fog_note"] in text and stuck["fog_note"] in text
