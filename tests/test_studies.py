"""Opening a study: who is who, which options apply, and what a failure gives away."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import at_rest, write_listing, write_table

import ambulo
from ambulo import InputError, ReadOptions, read_recording, read_study


def listing(folder, column, cells):
    rows = [f'{n}.csv,{"" if column == "subject" else "P1,"}"{cell}"' for n, cell in enumerate(cells)]
    return write_listing(folder, *rows, header="file,subject" + ("" if column == "subject" else f",{column}"))


@pytest.mark.parametrize(
    ("column", "cells", "expected"),
    [
        ("visit", ["1.0", "01", "1", "1,0", "10", "10.00"], ["1", "1", "1", "1", "10", "10"]),
        ("visit", ["V01", "v1", "V10", "1.5", "1.50", "1.1", "1.10"], ["v1", "v1", "V10", "1.5", "1.5", "1.1", "1.10"]),
        ("visit", ["0", "0.0", "00", "-1", "-1.0"], ["0", "0", "0", "-1", "-1"]),
        (
            "condition",
            ["0.5", "0.50", "0.05", "None", "cue  on", "Cue on"],
            ["0.5", "0.5", "0.05", "None", "Cue on", "Cue on"],
        ),
        ("task", ["3.1", "3.10", "2", "2.0"], ["3.1", "3.10", "2", "2"]),
        ("subject", ["7", "7.0", "008", "70"], ["7", "7", "008", "70"]),
    ],
)
def test_one_thing_has_one_spelling(tmp_path, column, cells, expected):
    assert [getattr(entry, column) for entry in read_study(listing(tmp_path, column, cells)).entries] == expected


@pytest.mark.parametrize("cells", [["7", "007"], ["P1", "P01"]])
def test_ids_that_differ_in_zeros_alone_are_asked_about(tmp_path, cells):
    pytest.raises(InputError, read_study, listing(tmp_path, "subject", cells)).match("leading zeros")


def test_tables_agree_on_numbers(tmp_path):
    write_listing(tmp_path, "a.csv,7,1", "b.csv,7,2", header="file,subject,visit")
    (tmp_path / "participants.csv").write_text("subject,group,centre\n7.0,pd,1\n8.0,hc,1.0\n")
    (tmp_path / "labels.csv").write_text("subject,visit,start,end\n7.0,02,1,2\n7,1.0,3,4\n")
    study = read_study(tmp_path)
    assert [entry.freezes_s for entry in study.entries] == [((3, 4),), ((1, 2),)]
    assert (study.fact("7", "group"), study.fact("8", "centre")) == ("pd", "1")


@pytest.fixture
def folder(tmp_path):
    for name in ("a", "b"):
        write_table(tmp_path / f"study/{name}.csv", *at_rest(10), site="imu")
    (tmp_path / "rated.csv").write_text("file,start,end,label\na,1,2,shuffle\na,3,4,tremble\nb,5,6,tremble\n")
    (tmp_path / "people.csv").write_text("subject,group\np1,pd\nP12,hc\n")
    return write_listing(tmp_path / "study", "a.csv,P1,", "b.csv,P12,shank_l", header="file,subject,site")


def test_options_apply_to_an_open_study_as_to_its_path(folder, tmp_path):
    options = ReadOptions(
        site="lower_back",
        mass_kg=70,
        labels=tmp_path / "rated.csv",
        fog_word="tremble",
        participants=tmp_path / "people.csv",
    )
    expected = read_study(folder, options)
    assert [read_recording(entry).sites for entry in expected.entries] == [("lower_back",), ("shank_l",)]
    for first in (None, ReadOptions(site="shank_l"), replace(options, fog_word="shuffle"), options):
        opened = read_study(folder, first)
        again = read_study(opened, options)
        assert (again.entries, again.participants) == (expected.entries, expected.participants)
        assert read_study(opened.only("P12"), options).entries == expected.entries[1:]
        assert read_study(opened.entries[1], options).entries == expected.entries[1:]


def test_options_apply_to_an_entry(folder, tmp_path):
    (tmp_path / "rated.csv").rename(folder / "labels.csv")
    entry = read_study(folder, ReadOptions(fog_word="shuffle")).entries[0]
    recording = read_recording(entry, ReadOptions(site="sternum", fog_word=["shuffle", "tremble"]))
    assert (recording.sites, recording.channels["fog"].sum()) == (("sternum",), 200)


def test_options_apply_to_a_recording_or_are_refused(folder):
    recording = read_recording(folder / "a.csv")
    for options in (ReadOptions(site="lower_back", acc_unit="m/s2"), ReadOptions(site_map={"imu": "lower_back"})):
        assert ambulo.analyze(recording, options=options).summary["percent_time_frozen"].to_list() == [0]
    assert read_study(recording, ReadOptions(mass_kg=70)).entries[0].held.facts["mass_kg"] == 70
    for name, value in {"rate_hz": 50, "acc_unit": "g", "columns": {"x": "acc_x"}}.items():
        pytest.raises(InputError, read_study, recording, ReadOptions(**{name: value})).match(name)


def test_files_of_one_recording_may_follow_one_another(tmp_path, walk):
    acc, cuts = walk.channels["lower_back_acc"], np.array_split(np.arange(len(walk)), 3)
    for number, rows in enumerate(cuts):
        write_table(tmp_path / f"{number}.parquet", walk.time_s[rows], acc[rows])
    write_listing(tmp_path, *(f"{n}.parquet,P1,walk" for n in (2, 0, 1)), header="file,subject,recording")
    whole = read_recording(tmp_path)
    np.testing.assert_allclose(whole.time_s, walk.time_s, atol=1e-6)
    np.testing.assert_array_equal(whole.channels["lower_back_acc"], acc)
    write_table(tmp_path / "1.parquet", walk.time_s, acc)
    pytest.raises(InputError, read_recording, tmp_path).match("at the same time")


def test_no_folder_reaches_what_is_written(tmp_path, cli):
    home = tmp_path / "Jane Roe"
    study, away = home / "study", home / "raw data"
    for path in (study / "good.csv", away / "x/walk.csv", away / "y/walk.csv"):
        write_table(path, *at_rest(10, seed=len(str(path)) + ord(path.parent.name[0])))
    broken = [
        "bad.csv",
        "bad.parquet",
        "bad.xlsx",
        "bad.h5",
        "bad.cwa",
        "bad.gt3x",
        "bad.c3d",
        "bad.trc",
        "b_motion.tsv",
    ]
    for name in broken:
        (study / name).write_text("nothing of use\n" * 50)
    (study / "folder.csv").mkdir()
    files = [
        "good.csv",
        away / "x/walk.csv",
        away / "y/walk.csv",
        away / "gone.csv",
        r"C:\Jane Roe\lost.csv",
        "sub/gone.csv",
        "folder.csv",
        *broken,
    ]
    write_listing(study, *(f"{file},P{number}" for number, file in enumerate(files)))
    assert [entry.name for entry in read_study(study).entries[1:3]] == ["x/walk.csv", "y/walk.csv"]
    for number, command in enumerate((["analyze"], ["fog", "predict"])):
        code, _, errors = cli(*command, study, "--out", tmp_path / f"out{number}", "--jobs", 1)
        assert code == 1
        assert all(name in errors for name in (*broken, "lost.csv", "sub/gone.csv"))
        for path in (tmp_path / f"out{number}").rglob("*"):
            assert path.is_dir() or not any(word.encode() in path.read_bytes() for word in ("Jane", tmp_path.name)), (
                path
            )


@pytest.mark.parametrize(
    "twice",
    [
        ("--site", "shank_l", "--site=shank_r"),
        ("--labels", "a", "--labels", "b"),
        ("--site-map", "a=shank_l,a=shank_r"),
    ],
)
def test_two_values_for_one_option_are_refused(cli, folder, twice):
    code, _, errors = cli("info", folder, *twice)
    assert code == 2
    assert "as both" in errors


def test_lists_given_twice_add_up(cli, folder, tmp_path, monkeypatch):
    seen = []
    monkeypatch.setattr(ambulo, "info", lambda path, options: seen.append(options) or {"failures": []})
    assert cli("info", folder, "--json", "--fog-word", "a,b", "--fog-word", "c", *["--site", "sternum"] * 2)[0] == 0
    assert (seen[0].fog_word, seen[0].site) == ("a,b,c", "sternum")


@pytest.mark.parametrize("word", ["NC", "unknown", "n.d."])
def test_an_age_that_was_not_given_is_empty(tmp_path, word):
    (tmp_path / "recordings.csv").write_text("file,subject\na.csv,P1\n")
    (tmp_path / "participants.csv").write_text(f"subject,age,centre\nP1,{word},NC\n")
    assert ambulo.read_study(tmp_path).participants == {"P1": {"centre": "NC"}}
