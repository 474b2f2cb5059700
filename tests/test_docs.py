import re
import shlex
from pathlib import Path

import pytest

import ambulo

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("job", ["fog", "screen", "force"])
def test_the_tutorial_runs(cli, tmp_path, monkeypatch, job):
    monkeypatch.chdir(tmp_path)
    commands = re.search(r"## Tutorial\s+```sh\n(.*?)```", (ROOT / f"docs/{job}.md").read_text(), re.DOTALL)[1]
    for command in commands.splitlines():
        code, printed, message = cli(*shlex.split(command)[1:])
        assert code == 0 and printed, (command, message)


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        for link, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", page.read_text()):
            assert (page.parent / link).is_file(), (page, link)
            assert not anchor or f"# {anchor.replace('-', ' ')}\n" in (page.parent / link).read_text().lower()


def test_the_reference_names_everything_public():
    text = (ROOT / "docs/python.md").read_text()
    names = [
        *ambulo.__all__,
        *(f"{job}.{name}" for job in ("fog", "screen", "force") for name in getattr(ambulo, job).__all__),
    ]
    assert not [name for name in names if name not in text]
