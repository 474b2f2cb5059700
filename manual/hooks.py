"""What MkDocs needs beyond docs/: the repository's other pages, links that lead to them, and the generated parts."""

import posixpath
import re
from pathlib import Path

from dictionary import column_dictionary
from mkdocs.structure.files import File, InclusionLevel
from reference import python_reference

ROOT = Path(__file__).parents[1]
OUTSIDE_DOCS = ("*.md", "CITATION.cff", "examples/*.py", "src/ambulo/models/*/CARD.md")
GENERATED = {"<!-- column dictionary -->": column_dictionary, "<!-- python reference -->": python_reference}
SEARCH_WEIGHTS = {"troubleshooting.md": 3, "reference.md": 0.3, "CHANGELOG.md": 0.3}
LINK_TO_A_FILE = re.compile(r"(?<=\]\()[\w./-]+(?=[#)])")


def place_on_site(path: str) -> str:
    """Of a file, given by its path in the repository."""
    return "index.md" if path == "README.md" else path.removeprefix("docs/")


def on_files(files, config):
    """Add the files outside docs/, which are read where they lie."""
    for path in (path for pattern in OUTSIDE_DOCS for path in sorted(ROOT.glob(pattern))):
        place = place_on_site(path.relative_to(ROOT).as_posix())
        files.append(File.generated(config, place, abs_src_path=str(path), inclusion=InclusionLevel.INCLUDED))
    return files


def on_page_markdown(markdown, page, config, files):
    """Links are written for the repository, so lead each to its file's place on the site. Then generate."""
    page.meta["search"] = {"boost": SEARCH_WEIGHTS.get(page.file.src_uri, 1)}
    folder = Path(page.file.abs_src_path).resolve().parent.relative_to(ROOT.resolve()).as_posix()

    def on_site(link: re.Match[str]) -> str:
        target = place_on_site(posixpath.normpath(f"{folder}/{link[0]}"))
        return posixpath.relpath(f"/{target}", posixpath.dirname(f"/{page.file.src_uri}"))

    markdown = LINK_TO_A_FILE.sub(on_site, markdown)
    for mark, generate in GENERATED.items():
        if mark in markdown:
            markdown = markdown.replace(mark, generate())
    return markdown
