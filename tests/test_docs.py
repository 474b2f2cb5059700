import inspect
import re
import shlex
from importlib import import_module
from pathlib import Path

import pytest
from columns_check import undefined_columns

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
EXAMPLES = {page.name: re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL) for page in PAGES}
PAPER_COMMANDS = [
    command
    for page in sorted(ROOT.glob("docs/papers/*.md"))
    for command in re.findall(r"(?:^|`)ambulo ([^`\n]+)", page.read_text("utf-8"), re.MULTILINE)
]


@pytest.mark.parametrize("job", ["gait", "fog", "screen", "force", "trial"])
def test_the_tutorial_runs(cli, tmp_path, monkeypatch, job):
    monkeypatch.chdir(tmp_path)
    commands = re.search(r"## Tutorial\s+```sh\n(.*?)```", (ROOT / f"docs/{job}.md").read_text(), re.DOTALL)[1]
    for command in commands.splitlines():
        code, printed, message = cli(*(words := shlex.split(command)[1:]))
        assert code == 0 and printed, (command, message)
        assert "--out" not in words or not undefined_columns(words, Path(words[words.index("--out") + 1]))


@pytest.mark.parametrize("command", [command for command in PAPER_COMMANDS if not command.startswith("info")])
def test_a_papers_command_has_todays_options_methods_and_settings(cli, tmp_path, monkeypatch, command):
    class Accepted(Exception):
        pass

    job, name, *_ = words = shlex.split(command)
    package = import_module(f"ambulo.{job}")
    signature = inspect.signature(getattr(package, name))

    def check(**given):
        signature.bind(**given)
        if methods := given.get("methods") or (given.get("method") and [given["method"]]):
            import_module(f"ambulo.{job}.methods").METHODS.choose(methods, given["settings"])
        raise Accepted

    monkeypatch.setattr(package, name, check)
    monkeypatch.chdir(tmp_path)
    Path("search").mkdir()
    Path("search/best.toml").touch()
    with pytest.raises(Accepted):
        pytest.fail(str(cli(*words)))


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_links_lead_somewhere():
    for page in PAGES:
        for link, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", page.read_text()):
            assert (page.parent / link).is_file(), (page, link)
            assert not anchor or anchor in anchors_of(page.parent / link), (page, link, anchor)


@pytest.mark.parametrize("page", sorted(page for page, examples in EXAMPLES.items() if examples))
def test_the_python_examples_run(tmp_path, monkeypatch, capsys, page):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(EXAMPLES[page]), {})
    assert capsys.readouterr().out.strip()
