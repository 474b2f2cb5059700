import json
import pickle

import numpy as np
import polars as pl
import pytest
from helpers import at_rest, read_text_table, write_listing, write_table
from hypothesis import given
from hypothesis import strategies as st

import ambulo
from ambulo import InputError, ReadOptions, Recording, read_recording, read_study
from ambulo.io.formats import parquet

G = 9.80665


@given(
    separator=st.sampled_from(",;\t"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.sampled_from([[], ["Messung für Zoë, März", ""], ["# exported; v2"]]),
    decimal_comma=st.booleans(),
    upper=st.booleans(),
    empty_row=st.integers(0, 40),
    unit=st.sampled_from([1, 1 / G, 1000 / G]),
    ticks=st.sampled_from([1, 1e3, 1e6, 1e9]),
)
def test_a_table_reads_the_same_however_it_was_saved(
    tmp_path, separator, line_end, encoding, title, decimal_comma, upper, empty_row, unit, ticks
):
    time_s, acc = at_rest(0.5)
    rows = [separator.join(f"{v:.6f}" for v in (t * ticks, *a * unit)) for t, a in zip(time_s, acc)]
    rows = [row.replace(".", ",") for row in rows] if decimal_comma and separator != "," else rows
    rows.insert(empty_row, separator * (empty_row % 4))
    header = separator.join(["time", "acc_x", "acc_y", "acc_z"])
    path = tmp_path / "walk.csv"
    path.write_bytes(line_end.join([*title, header.upper() if upper else header, *rows, ""]).encode(encoding))
    recording = read_recording(path, ReadOptions(site="lower_back"))
    np.testing.assert_allclose(recording.time_s, time_s, atol=1e-6)
    np.testing.assert_allclose(recording.channels["lower_back_acc"], acc, atol=1e-4)
    assert recording.rate_hz == pytest.approx(100)


@given(rows=st.integers(30, 400), seed=st.integers(0, 99))
def test_blocks_add_up_to_the_whole(tmp_path, monkeypatch, rows, seed):
    time_s, acc = at_rest(8, seed=seed)
    acc[200 + seed : 600] = acc[200 + seed]
    path = write_table(tmp_path / "a.parquet", time_s + (time_s > 7) * 9, acc)
    monkeypatch.setattr(parquet, "BLOCK_ROWS", 10_000)
    whole, facts = read_recording(path), ambulo.info(path)["recordings"][0]
    monkeypatch.setattr(parquet, "BLOCK_ROWS", rows)
    assert len(list(ambulo.read_blocks(read_study(path).entries[0]))) > 1
    np.testing.assert_array_equal(read_recording(path).channels["lower_back_acc"], whole.channels["lower_back_acc"])
    assert ambulo.info(path)["recordings"][0]["problems"] == facts["problems"]
    assert np.isnan(whole.channels["lower_back_acc"][400 + seed : 600]).all()


def test_a_recording_cannot_be_put_out_of_step(walk):
    with pytest.raises(ValueError, match="read-only"):
        walk.time_s[0] = 1
    with pytest.raises(InputError, match="shape"):
        Recording(walk.time_s[1:], walk.channels, 100)
    with pytest.raises(InputError, match="rise"):
        Recording(walk.time_s[::-1], {}, 100)
    assert pickle.loads(pickle.dumps(walk)).sites == ambulo.SITES


def test_walking_without_gravity_is_not_taken_for_g(tmp_path, walk):
    free = walk.channels["lower_back_freeacc"]
    path = write_table(tmp_path / "a.csv", walk.time_s, free / np.median(np.linalg.norm(free, axis=1)))
    assert list(read_recording(path).channels) == ["lower_back_freeacc"]


def test_a_stated_unit_that_gravity_contradicts_is_refused(tmp_path):
    with pytest.raises(InputError, match="gravity shows m/s2"):
        read_recording(write_table(tmp_path / "a.csv", *at_rest(2)), ReadOptions(acc_unit="g"))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("", "no rows"),
        ("0,0,0,9.8\n", "one row"),
        ("0,0,0,9.8\n0.01,0,oops,9.8\n", "line 3, column 'lower_back_acc_y': 'oops'"),
        pytest.param("".join(f"{5 - n / 100},0,{n % 2},9.8\n" for n in range(20)), "goes back", id="unsorted"),
        ("0,0,0,0,1,9,8\n0,01,0,0,1,9,8\n", "decimal commas"),
    ],
)
def test_bad_tables_name_the_file_and_the_cause(tmp_path, cli, rows, message):
    path = tmp_path / "bad.csv"
    path.write_text("time_s,lower_back_acc_x,lower_back_acc_y,lower_back_acc_z\n" + rows)
    code, _, error = cli("info", path)
    assert code == 2
    assert "bad.csv" in error and message in error


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["a.csv,1", "./a.csv,2"], "twice"),
        (["a.csv,007", "b.csv,7"], "leading zeros"),
        (["a.csv,"], "line 2 has no subject"),
        ([], "no recordings"),
    ],
)
def test_ambiguous_listings_are_refused(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read_study(write_listing(tmp_path, *rows))


def test_letter_case_does_not_split_a_person(tmp_path):
    study = read_study(write_listing(tmp_path, "a.csv;P1;ON", "b.csv;p1;on", header="File;Subject;Condition"))
    assert {entry.occasion for entry in study.entries} == {("P1", "", "ON")}


def test_start_and_end_cut_a_recording(tmp_path):
    write_table(tmp_path / "a.csv", *at_rest(5))
    study = read_study(write_listing(tmp_path, "a.csv,1,1,2", "a.csv,1,2,", header="file,subject,start_s,end_s"))
    assert [read_recording(entry).time_s[[0, -1]].tolist() for entry in study.entries] == [[1, 1.99], [2, 4.99]]


def test_convert_keeps_values_and_stays_inside_out(tmp_path, walk, cli):
    write_table(tmp_path / "a.csv", walk.time_s, walk.channels["lower_back_acc"] / G, fog=walk.channels["fog"])
    source = write_listing(tmp_path / "in", "../a.csv,../../=x,TUG", "missing.csv,2,", header="file,subject,task")
    code, _, error = cli("convert", source, "--out", tmp_path / "out")
    assert code == 1 and "missing.csv" in error
    assert {path.name for path in tmp_path.iterdir()} == {"a.csv", "in", "out"}
    (entry,) = read_study(tmp_path / "out").entries
    assert (entry.subject, entry.task) == ("../../=x", "TUG")
    for name, values in read_recording(entry).channels.items():
        np.testing.assert_allclose(values, walk.channels[name], atol=1e-5)
    assert cli("convert", source, "--out", source)[0] == 2
    assert read_text_table(source / "recordings.csv").height == 2


def test_fewer_simulated_sensors_have_the_same_signal(tmp_path):
    every, few = (
        ambulo.read_recording(ambulo.simulate(tmp_path / name, subjects=1, minutes=0.5, sites=sites).entries[-1])
        for name, sites in (("every", None), ("few", "shank_r,lower_back"))
    )
    assert few.sites == ("lower_back", "shank_r")
    assert all(np.array_equal(values, every.channels[name]) for name, values in few.channels.items())
    with pytest.raises(InputError, match="its own sensors"):
        ambulo.simulate(tmp_path / "exports", sites="lower_back", layout="xsens")


def test_simulation_is_seeded_and_physical(tmp_path, cohort):
    again = ambulo.simulate(tmp_path / "again", subjects=1, minutes=1.25)
    assert again.entries[0].parts[0].path.read_bytes() == cohort.entries[0].parts[0].path.read_bytes()
    recording = read_recording(cohort.entries[0])
    assert recording.sites == ambulo.SITES
    weight_n = cohort.number(cohort.entries[0].subject, "mass_kg") * G
    assert recording.stack(["vgrf_l_n", "vgrf_r_n"]).sum(axis=1).mean() == pytest.approx(weight_n, rel=0.02)


def test_daphnet_against_its_own_numbers(data, cli):
    path = data / "daphnet/dataset/S03R03.txt"
    numbers, recording = np.loadtxt(path), read_recording(path)
    live = numbers[:, 7:10].any(axis=1)
    np.testing.assert_allclose(recording.channels["lower_back_acc"][live], numbers[live, 7:10] * G / 1000, rtol=1e-5)
    np.testing.assert_array_equal(np.nan_to_num(recording.channels["fog"] + 1), numbers[:, 10])
    (facts,) = json.loads(cli("info", path, "--json")[1])["recordings"]
    assert facts["rate_hz"] == 64 and "thigh_l_acc is missing or silent" in facts["problems"][0]


def test_kaggle_against_the_study_folder_and_its_flags(data):
    entries = {entry.name: entry for entry in read_study(data / "formats/kaggle").entries}
    native = entries["train/tdcsfog/011322847a.csv"]
    assert native.occasion == ("231c3b", "2", "on")
    copy, recording = read_recording(data / "tdcsfog/231c3b/011322847a.parquet"), read_recording(native)
    np.testing.assert_array_equal(recording.time_s, copy.time_s)
    np.testing.assert_allclose(
        recording.stack(["lower_back_acc", "fog"]), copy.stack(["lower_back_acc", "fog"]), atol=1e-3
    )
    table = pl.read_csv(data / "formats/kaggle/train/defog/509a9830a6.csv")
    defog = read_recording(entries["train/defog/509a9830a6.csv"])
    assert defog.rate_hz == 100
    np.testing.assert_array_equal(np.isfinite(defog.channels["fog"]), table["Valid"] & table["Task"])
    np.testing.assert_allclose(defog.channels["lower_back_acc"][:, 0], table["AccV"] * G, rtol=1e-5)
