"""No command destroys a file that it did not write, or that has changed since."""

import json
from hashlib import sha256
from pathlib import Path

import pytest
from helpers import write_listing, write_table

import ambulo
from ambulo.core.errors import InputError
from ambulo.io.folders.ownership import RECORD, OutputFolder
from ambulo.io.output import check_model_folder, check_new_folder, staged_files, staged_folder
from ambulo.run.runner import Runner

ELAN = "elan/a/a.episodes.txt"
CORRECTED = "tier\tstart_s\tend_s\tannotation\nambulo\t3.000\t9.000\tfreeze\n"


@pytest.fixture
def study(tmp_path, walk):
    for name, scale in (("a", 1), ("b", 1.01)):
        write_table(tmp_path / f"study/{name}.parquet", walk.time_s, scale * walk.channels["lower_back_acc"])
    return write_listing(tmp_path / "study", "a.parquet,a", "b.parquet,b")


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != RECORD)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def write(folder, texts, stale=()):
    with staged_files(folder, stale) as staged:
        for name, text in texts.items():
            (staged / name).write_text(text)


def test_a_users_tables_survive_an_analysis(tmp_path, study, cli):
    out, names = tmp_path / "out", ("steps.csv", "comparison.csv", "summary.csv", "summary_by_hour.csv")
    out.mkdir()
    for name in names:
        (out / name).write_text(f"my {name}")
    code, _, error = cli("analyze", study, "--out", out)
    found = contents(out)
    assert code == 0 and "summary.kept.csv" in error and found["summary.csv"].startswith("subject,")
    assert [found[name.replace("summary.", "summary.kept.")] for name in names] == [f"my {name}" for name in names]
    assert cli("analyze", study, "--out", out)[0] == 0 and contents(out).keys() == found.keys()


@pytest.mark.parametrize("recorded", [True, False])
def test_a_withdrawn_persons_file_goes_and_a_corrected_one_stays(tmp_path, study, recorded):
    out = tmp_path / "out"
    ambulo.analyze(study, out)
    ours = (out / ELAN).read_text()
    assert "freeze" in ours
    (out / ELAN).write_text(CORRECTED)
    if not recorded:
        (out / RECORD).unlink()
    write_listing(study, "a.parquet,a")
    for _ in range(2):
        ambulo.analyze(study, out)
        assert contents(out / "elan") == {"a/a.episodes.txt": CORRECTED, "a/a.episodes.new.txt": ours}
        assert not (out / "elan/b").exists()
    write_listing(study, "b.parquet,b")
    ambulo.analyze(study, out)
    assert contents(out / "elan/a") == {"a.episodes.txt": CORRECTED}


@pytest.mark.parametrize("option", ["--labels", "--corrections"])
def test_an_elan_file_comes_back_into_the_same_folder(tmp_path, study, cli, option):
    out = tmp_path / "out"
    ambulo.analyze(study / "a.parquet", out)
    (out / ELAN).write_text(labels := CORRECTED.replace("3.000", "3"))
    for _ in range(2):
        assert cli("analyze", study / "a.parquet", "--out", out, option, out / ELAN, "--min-episode-s", 9)[0] == 0
        assert (out / ELAN).read_text() == labels != (out / "elan/a/a.episodes.new.txt").read_text()


def test_files_that_appear_or_change_during_the_run_are_kept(tmp_path):
    write(tmp_path, dict.fromkeys(("a.csv", "stale.csv", "edited.csv", "other.csv"), "old"))
    with staged_files(tmp_path, ["stale.csv", "edited.csv"]) as staged:
        for name in ("a.csv", "b.csv", "b.kept.csv", "edited.csv"):
            (tmp_path / name).write_text(f"my {name}")
        for name in ("a.csv", "b.csv"):
            (staged / name).write_text("new")
    assert contents(tmp_path) == {
        **{"a.csv": "new", "b.csv": "new", "other.csv": "old", "a.kept.csv": "my a.csv"},
        **{"b.kept.csv": "my b.kept.csv", "b.kept-2.csv": "my b.csv", "edited.kept.csv": "my edited.csv"},
    }


def test_links_and_folders_in_the_way_are_kept(tmp_path):
    out = tmp_path / "out"
    write(out, {"a.csv": "old"})
    (out / "a.csv").rename(tmp_path / "moved.csv")
    (out / "a.csv").symlink_to(tmp_path / "moved.csv")
    (out / "b.csv").symlink_to(tmp_path / "nowhere")
    (out / "c.csv").mkdir()
    write(out, dict.fromkeys(("a.csv", "b.csv", "c.csv"), "new"))
    assert (out / "a.kept.csv").is_symlink() and (out / "b.kept.csv").is_symlink() and (out / "c.kept.csv").is_dir()
    assert (tmp_path / "moved.csv").read_text() == "old" and not (tmp_path / "nowhere").exists()


def test_a_stop_between_two_moves_leaves_every_file_known(tmp_path, monkeypatch):
    write(tmp_path, {"a.csv": "1", "b.csv": "1"})
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(OutputFolder, "_make_room", lambda self, name, digest: 1 / (name == "a.csv"))
        write(tmp_path, {"a.csv": "2", "b.csv": "2"})
    assert contents(tmp_path) == {"a.csv": "2", "b.csv": "1"}
    write(tmp_path, {"a.csv": "3", "b.csv": "3"})
    assert contents(tmp_path) == {"a.csv": "3", "b.csv": "3"}


def test_a_stale_table_of_an_unrecorded_folder_does_not_pass_for_a_new_one(tmp_path):
    (tmp_path / "comparison.csv").write_text(old := "endpoint,factor,first,second,mean_first,mean_second,n\n")
    write(tmp_path, {"a.csv": "1"}, ["comparison.csv"])
    assert contents(tmp_path) == {"a.csv": "1", "comparison.kept.csv": old}


def test_a_new_folder_keeps_what_appears_in_it_and_its_permissions(tmp_path):
    with staged_folder(tmp_path / "out") as staged:
        (staged / "recordings.csv").write_text("new")
        write_listing(tmp_path / "out", header="mine")
    assert contents(tmp_path / "out") == {"recordings.csv": "new", "recordings.kept.csv": "mine\n"}
    with pytest.raises(InputError, match=r"recordings\.csv"):
        check_new_folder(tmp_path / "out")
    (tmp_path / "private").mkdir(0o700)
    with staged_folder(tmp_path / "private") as staged:
        (staged / "a.csv").write_text("new")
    assert (tmp_path / "private").stat().st_mode & 0o777 == 0o700


def save_model(folder, weights, recorded=True):
    check_model_folder(folder)
    with staged_folder(folder, recorded=recorded) as staged:
        (staged / weights).write_text(weights)
        (staged / "model.json").write_text(json.dumps({"files": {weights: sha256(weights.encode()).hexdigest()}}))


@pytest.mark.parametrize("recorded", [True, False])
def test_a_model_replaces_a_model_but_not_a_users_edit(tmp_path, recorded):
    folder = tmp_path / "model"
    save_model(folder, "a.onnx", recorded)
    (folder / "model.json").write_text(edited := (folder / "model.json").read_text() + " ")
    save_model(folder, "b.onnx")
    save_model(folder, "c.onnx")
    assert set(contents(folder)) == {"c.onnx", "model.json", "model.kept.json"}
    assert (folder / "model.kept.json").read_text() == edited
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"notes\.txt"):
        save_model(folder, "d.onnx")


def as_result(shared, task):
    return {"task": task}


def test_kept_results_are_private_and_only_they_are_forgotten(tmp_path):
    runner = Runner(tmp_path)
    runner.map(as_result, None, [1], "Testing")
    (piece,) = Path(tmp_path, ".resume").iterdir()
    assert not (piece.stat().st_mode | piece.parent.stat().st_mode) & 0o077
    (tmp_path / ".resume/mine.npz").write_text("mine")
    runner.forget()
    assert contents(tmp_path) == {".resume/mine.npz": "mine"}


@pytest.mark.parametrize("still_listed", [True, False])
def test_a_withdrawn_persons_pieces_go_even_if_the_next_run_is_stopped(tmp_path, study, monkeypatch, still_listed):
    def full_disk(*given):
        raise OSError("No space left on device")

    def pieces_of_a_stopped_run():
        with pytest.raises(OSError, match="No space"):
            ambulo.analyze(study, tmp_path / "out")
        return {path.name: path.stat().st_mtime_ns for path in tmp_path.glob("out/.resume/*.npz")}

    monkeypatch.setattr("ambulo.analysis.Analysis.write", full_disk)
    before = pieces_of_a_stopped_run()
    assert len(before) == 2 and pieces_of_a_stopped_run() == before
    (tmp_path / "out/.resume/mine.npz").write_text("mine")
    (tmp_path / "study/b.parquet").unlink()
    if not still_listed:
        write_listing(study, "a.parquet,a")
    after = pieces_of_a_stopped_run()
    assert "mine.npz" in after and not before.items() & after.items()


def test_kept_results_outlast_a_study_that_grows_but_not_one_that_shrinks(tmp_path, study):
    def pieces_after(task, *rows):
        Runner(tmp_path, None, [ambulo.read_study(write_listing(study, *rows))]).map(as_result, None, [task], "Testing")
        return len(list(tmp_path.glob(".resume/*.npz")))

    a, b = "a.parquet,a", "b.parquet,b"
    assert [pieces_after(1, a), pieces_after(2, a, b), pieces_after(3, a)] == [1, 2, 1]
