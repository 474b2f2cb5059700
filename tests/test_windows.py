"""Files are named, read and written the same on Windows. Its rules are imitated here: no Windows runs these."""

import ast
import re
import shutil
import sys
from pathlib import Path, PureWindowsPath

import pytest
from helpers import at_rest, write_listing, write_table
from hypothesis import example, given
from hypothesis import strategies as st

import ambulo
from ambulo import InputError
from ambulo.io.folders.names import unique_name
from ambulo.io.output import check_outputs, staged_files, staged_folder
from ambulo.models.model import SHIPPED, load_model
from ambulo.workflow.person.names import file_names

ROOT = Path(__file__).parents[1]
AWKWARD = ["CON", "aux.csv", "Nul.", "com1", "LPT²", "a:b", "a?", "a.", "a ", "P1", "p1", "a\\b", "é" * 300, "..", "|"]


def unstated(source):
    """The lines that leave a text file's encoding, or the line ends that are written, to the system."""
    for call in (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)):
        name, stated = ast.unparse(call.func).rpartition(".")[2], {keyword.arg for keyword in call.keywords}
        words = [own.value for own in [*call.args, *(k.value for k in call.keywords)] if isinstance(own, ast.Constant)]
        mode = next((word for word in words if re.fullmatch("[rwaxbt+]+", str(word))), "b" if call.args else "r")
        if name in ("read_text", "write_text") or (name == "open" and "b" not in mode):
            writes = name == "write_text" or (name == "open" and "r" not in mode)
            if "encoding" not in stated or (writes and "newline" not in stated):
                yield call.lineno


def test_every_text_file_states_its_encoding_and_line_ends():
    faulty = "p.read_text()\np.write_text(t, encoding='utf-8')\np.open()\nopen(p, 'w', encoding='ascii')\np.open('rb')"
    assert list(unstated(faulty)) == [1, 2, 3, 4]
    sources = {path: path.read_bytes() for folder in ("src", "benchmarks") for path in (ROOT / folder).rglob("*.py")}
    opening = {path: source for path, source in sources.items() if re.search(rb"\b(open|(read|write)_text)\(", source)}
    assert not [f"{path}:{line}" for path, source in opening.items() for line in unstated(source)]


@given(st.lists(st.text() | st.sampled_from(AWKWARD), unique=True, max_size=5))
@example(AWKWARD)
def test_windows_allows_every_name_and_tells_them_apart(texts):
    taken = set()
    names = [f"elan/{unique_name(subject, own, taken)}.episodes.txt" for subject in texts for own in texts]
    names += file_names(texts).values()
    assert len(set(map(PureWindowsPath, names))) == len(names) and all(len(name) < 150 for name in names)
    for part in {part for name in names for part in name.split("/")}:
        assert not re.search(r'[<>:"\\|?*\x00-\x1f]|[. ]$', part)
        assert not re.fullmatch(r"CON|PRN|AUX|NUL|(COM|LPT)[0-9¹²³]", part.partition(".")[0].strip().upper())


def test_tables_may_name_files_with_backslashes(tmp_path):
    write_table(tmp_path / "day 1/a.csv", *at_rest(3))
    write_listing(tmp_path, r".\day 1\a.csv,P1")
    (tmp_path / "rated.csv").write_text("file,start_s,end_s\nday 1\\a.csv,1,2\n")
    (entry,) = ambulo.read_study(tmp_path, ambulo.ReadOptions(labels=tmp_path / "rated.csv")).entries
    assert entry.name == "day 1/a.csv" and entry.freezes_s == ((1, 2),) and len(ambulo.read_recording(entry)) == 300


def write(out, text, names=("a.csv", "z.csv")):
    with staged_files(out, ["a.csv", "z.csv"]) as staged:
        for name in names:
            (staged / name).write_text(text)


@pytest.mark.parametrize("names", [("a.csv", "z.csv"), ("a.csv",)])
def test_a_result_that_is_open_in_excel_stops_a_run_with_nothing_changed(tmp_path, monkeypatch, names):
    def rename(path, target):
        if path.name == "z.csv":
            raise PermissionError(13, "The process cannot access the file because it is being used by another process")

    write(tmp_path, "old")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.setattr(Path, "rename", rename)
        pytest.raises(InputError, check_outputs, tmp_path, ["z.csv"], ()).match("z.csv is open in another program")
        pytest.raises(InputError, write, tmp_path, "new", names).match("z.csv is open in another program")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_folder_that_the_user_made_stays_the_same_folder(tmp_path, monkeypatch):
    (out := tmp_path / "out").mkdir()
    number = out.stat().st_ino
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        with staged_folder(out) as staged:
            (staged / "a.csv").touch()
    assert out.stat().st_ino == number and [path.name for path in out.iterdir()] == ["a.csv"]


def test_a_model_opens_after_git_has_changed_its_line_ends(tmp_path):
    folder = shutil.copytree(SHIPPED / "fog-leg", tmp_path / "model")
    for path in folder.glob("*.json"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert load_model(folder).files == load_model("fog-leg").files
