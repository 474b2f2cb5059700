"""The manual says what the package does: its columns, its names, its messages and its worked study."""

import re
import shlex
from pathlib import Path

import polars as pl
import tables
import typer
from columns_check import undefined_columns
from dictionary import column_dictionary
from reference import exported

import ambulo
from ambulo.cli.commands import app

ROOT = Path(__file__).parents[1]


def review(page):
    """As the page's steps say, with one episode rejected."""
    page.get_by_label("Rater").fill("me")
    page.locator(".review-signals").click()
    page.keyboard.press("R")
    with page.expect_download() as download:
        page.get_by_role("button", name="Save file").click()
    download.value.save_as(Path.cwd() / download.value.suggested_filename)


def test_the_worked_study_runs_as_its_page_says(cli, browse, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "docs/study.md").read_text("utf-8")
    for line in re.findall(r"^ambulo (.*)", text, re.MULTILINE):
        if "--corrections" in line:
            page = browse(tmp_path / "automatic/report.html")
            assert "The data is simulated" in page.inner_text("main")
            review(page)
        code, printed, message = cli(*(words := shlex.split(line)))
        assert code == 0 and printed, (line, message)
        assert "--out" not in words or not undefined_columns(words, Path(words[-1]))
    assert not undefined_columns(["index"], Path("exports"), "recordings.csv")
    summary, effects = pl.read_csv("reviewed/summary.csv"), pl.read_csv("results/effects.csv")
    assert summary.height == 12 and summary["rater_judged_s"].sum() > 0
    assert effects["contrast", "n"].rows() == [("on - off", 6)] * 2 and pl.read_csv("results/left_out.csv").is_empty()
    frozen, speed = effects.iter_rows(named=True)
    assert frozen["low"] < 0 < frozen["high"] and speed["low"] > 0 and f"about {speed['estimate']:.2f} m/s" in text
    assert "simulated" in Path("results/methods.txt").read_text("utf-8")
    for name in re.findall(r"`([\w/-]+\.(?:csv|html|json|txt))`", text):
        assert any(tmp_path.rglob(name)), name


def test_every_command_is_in_the_dictionary():
    def commands(group, before=""):
        for name, command in group.commands.items():
            yield from commands(command, f"{name} ") if hasattr(command, "commands") else [before + name]

    listed = [*tables.WRITE_NO_TABLE, *(command for commands in tables.WRITTEN for command in commands)]
    assert sorted(commands(typer.main.get_command(app))) == sorted(listed), "Add it to manual/tables.py."


def test_the_dictionary_defines_each_column():
    text = column_dictionary()
    for table in (table for own in tables.WRITTEN.values() for table in own):
        assert table.row and all(column.definition and f"`{column.name}`" in text for column in table.columns)


def test_an_undefined_column_or_table_is_found(tmp_path):
    (tmp_path / "test_samples.csv").write_text("shank_l_acc_x,shank_l_acc_w\n")
    (tmp_path / "new.csv").write_text("cue\n")
    assert undefined_columns(["export"], tmp_path) == ["new.csv: cue", "test_samples.csv: shank_l_acc_w"]


def test_the_reference_has_every_public_name():
    found = dict(exported())
    assert found["ambulo"]["analyze"] == "ambulo.analysis.analyze"
    for name in ambulo.__all__:
        if own := found.get(f"ambulo.{name}"):
            assert sorted(own) == sorted(getattr(ambulo, name).__all__)
        else:
            assert name in found["ambulo"]


def test_troubleshooting_quotes_real_messages():
    source = "".join(path.read_text("utf-8") for path in (ROOT / "src").rglob("*.py"))
    wording = re.sub(r'"\n +f?"', "", source)  # A long message runs on in the next line.
    quoted = re.findall(r"^\| “(.+?)” \|", (ROOT / "docs/troubleshooting.md").read_text("utf-8"), re.MULTILINE)
    assert len(quoted) > 20
    assert not [part for message in quoted for part in message.split("…") if part.strip() not in wording]


def test_the_citation_has_todays_version():
    assert f"\nversion: {ambulo.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
