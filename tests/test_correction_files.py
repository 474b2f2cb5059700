"""Reading what raters judged: the review's file, ELAN's files, and tables."""

import json
import os

import pytest
from helpers import at_rest, eaf, write_listing, write_table

from ambulo import InputError, ReadOptions, read_study
from ambulo.io.metadata.corrections import read_corrections

OURS = "tier\tstart_s\tend_s\tannotation\nambulo\t1.000\t2.000\tfreeze\n"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    for name in "ab":
        write_table(folder / f"{name}.csv", *at_rest(5))
    return write_listing(folder, "a.csv,P1", "b.csv,P2")


@pytest.fixture
def read(study, tmp_path):
    def read(files, given=None, fog_word=None):
        for age, (name, text) in enumerate(files.items()):
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
            os.utime(tmp_path / name, (1e9 + age, 1e9 + age))
        paths = [tmp_path / name for name in given or files]
        found = read_corrections(read_study(study, ReadOptions(fog_word=fog_word)), paths)
        return [(own.rater, own.recording, own.freezes_s.tolist()) for own in found.ratings]

    return read


def review(rater="R", version=1, saved_at="", **rating):
    recordings = [{"recording": "a.csv", "judged_s": [[0, 4]], "freezes_s": [[1, 2]], **rating}]
    about = {"format": "ambulo-corrections", "format_version": version, "rater": rater, "saved_at": saved_at}
    return json.dumps({**about, "recordings": recordings})


MODEL, THEIRS, TURN = [(1000, 2000, "freeze")], [(2500, 4000, "FoG")], [(0, 900, "turn")]


@pytest.mark.parametrize(
    ("tiers", "expected"),
    [
        ({"default": [], "ambulo": MODEL, "notes": TURN}, {"a": [[1, 2]]}),
        ({"ambulo": MODEL, "R1": THEIRS, "task": TURN}, {"R1": [[2.5, 4]]}),
        ({"default": [], "ambulo": MODEL, "R1": []}, {"R1": []}),
        ({"ambulo": MODEL, "FoG": [], "task": TURN}, {"a": []}),
        ({"ambulo": MODEL, "R1": THEIRS, "R2": []}, {"R1": [[2.5, 4]], "R2": []}),
        ({"ambulo": []}, {"a": []}),
    ],
)
def test_whose_tier_counts(read, tiers, expected):
    assert read({"a.episodes.eaf": eaf(**tiers)}) == [(rater, "a.csv", spans) for rater, spans in expected.items()]


@pytest.mark.parametrize(
    ("text", "freezes_s"),
    [
        ("ambulo\t\t1.0\t2.0\tfreeze\nFoG\t\t2.5\t4.0\t\n", [[2.5, 4]]),
        ('"FoG",,2500,4000,"freeze"\n', [[2.5, 4]]),
        ("Begin Time - msec\tEnd Time - msec\tambulo\tFoG\n1000\t2000\tfreeze\t\n", []),
        ("start;end\n1;2\n2;3,5\n2,5;4\n", [[1, 2], [2, 4]]),
        ("", []),
    ],
)
def test_exports_and_tables(read, text, freezes_s):
    assert read({"a.txt": text}) == [("a", "a.csv", freezes_s)]


def test_the_users_word_for_a_freeze_does_not_undo_ours(read):
    text = OURS + "ambulo\t3\t4\ttrembling\n"
    assert read({"a.txt": text}, fog_word="trembling") == [("a", "a.csv", [[1, 2], [3, 4]])]


def test_a_folder_is_one_rater_and_elans_file_replaces_ours(read):
    files = {"R/a.eaf": eaf(ambulo=THEIRS), "R/a.episodes.txt": OURS, "R/b.txt": "", "R/c.txt": OURS}
    assert read(files, ["R"]) == [("R", "a.csv", [[2.5, 4]]), ("R", "b.csv", [])]


def test_files_that_name_nobody_go_by_their_folder(read):
    found = read(dict.fromkeys(["A/a.txt", "A/b.txt", "B/a.txt", "B/b.txt", "C/a.txt", "C/a.csv"], OURS))
    assert [rater for rater, *_ in found] == ["A 1", "A 1", "B 2", "B 2", "a 3", "a 4"]


def test_one_raters_files_go_by_when_they_were_saved(read):
    files = {"1.json": review("Ab", saved_at="2026-02", freezes_s=[]), "2.json": review(" ab", saved_at="2026-01")}
    assert read(files) == [("Ab", "a.csv", [[1, 2]]), ("Ab", "a.csv", [])]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"r.json": review()[:-9]}, "damaged"),
        ({"r.json": "[]"}, "no file of corrections"),
        ({"r.json": review(version=2)}, "Upgrade ambulo"),
        ({"r.json": review(freezes_s=[[2, 1]])}, "freezes_s of a.csv"),
        ({"r.json": review(judged_s=[["0", 1]])}, "judged_s of a.csv"),
        ({"r.json": review(whole="false")}, "true or false"),
        ({"r.json": review(recording="z.csv")}, "no recording of this study, but z.csv"),
        ({"e.csv": "recording,start_s,end_s,fog_model\na.csv,1,2,fog-leg (calibrated)\n"}, "come from --calibrate"),
        ({"a.eaf": eaf(ambulo=MODEL)[:-9]}, "damaged"),
        ({"a.eaf": eaf(ambulo=MODEL, task=TURN, other=[])}, "empty tier other"),
        ({"R/a.txt": "R1\t\t1.0\t2.0\tfog\n", "R/b.txt": "ambulo\t\t1.0\t2.0\tfreeze\n"}, "nothing on the tier R1"),
    ],
)
def test_what_cannot_be_used_is_named(read, files, cause):
    pytest.raises(InputError, read, files, {name.split("/")[0] for name in files}).match(cause)
