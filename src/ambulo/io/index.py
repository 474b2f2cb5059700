"""Drafts `recordings.csv` from a pattern of file names."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import polars as pl

from ambulo.core.errors import InputError
from ambulo.core.study import ReadOptions
from ambulo.io.folders.names import in_order
from ambulo.io.formats.folder import PEOPLE_TABLES, find_table
from ambulo.io.formats.listed import phone_files
from ambulo.io.output import as_table, staged_files, write_csv
from ambulo.io.standard.sites import typed_site
from ambulo.io.tabular.columns import plain, site_named
from ambulo.io.zip_paths import ZipPath, is_zip

MAX_PLACEHOLDERS = 8


def _compiled(pattern: str) -> re.Pattern[str]:
    parts, seen = re.split(r"(\{\w+\}|\*+)", pattern.replace("\\", "/").replace("{sensor}", "{site}")), set[str]()
    fields = [part.lower() for part in parts[1::2]]
    if "{subject}" not in fields or {"{file}", "{recording}"} & set(fields) or len(fields) > MAX_PLACEHOLDERS:
        raise InputError("--pattern needs {subject}, and at most eight placeholders, as in '{subject}_{task}.h5'.")
    text = re.escape(parts[0])
    for field, literal in zip(fields, parts[2::2]):
        name = field[1:-1]
        if field[0] == "{" and not name.isidentifier():
            raise InputError(f"--pattern: {field} must be a name, such as {{task}}.")
        placeholder = f"(?P={name})" if name in seen else f"(?P<{name}>[^/]+?)"
        text += ("[^/]*?" if field[0] == "*" else placeholder) + re.escape(literal)
        seen.add(name)
    return re.compile(text, re.IGNORECASE)


def _fitting(folder: Path, paths: Iterable[Path], pattern: str) -> list[re.Match[str]]:
    """For each file or phone's export folder that fits, the match of its path within the folder."""
    matcher, found = _compiled(pattern), dict[Path, re.Match[str]]()
    for path in in_order(paths):
        name = path.relative_to(folder).as_posix()
        match = matcher.fullmatch(name, 0 if {"/", "\\"} & set(pattern) else len(name) - len(path.name))
        if not match or path.name[0] in ".~" or path.stem.lower() in (*PEOPLE_TABLES, "labels"):
            continue
        if found.keys().isdisjoint(path.parents) and (path.is_file() or phone_files(path, ReadOptions())):
            found[path] = match
    return list(found.values())


def _in_zips(folder: Path) -> Iterator[Path]:
    return (inside for path in folder.rglob("*") if is_zip(path) for inside in ZipPath(path).rglob("*"))


def index(folder: Path | str, pattern: str, *, site_map: Mapping[str, str] | None = None) -> pl.DataFrame:
    """Writes `recordings.csv` in a folder, with a row for each file whose name fits a pattern.

    Parameters
    ----------
    folder : path
    pattern : str
        Such as ``{subject}_{task}_{site}.csv``. Each name in braces becomes a column, and ``*`` matches any text. Files
        that differ in ``{site}`` alone become one recording. A pattern without ``/`` is tried in all subfolders.
        A phone's export folder counts as a file. Only where no file fits are those inside ZIP files tried.
    site_map : mapping, optional
        A word that stands for ``{site}`` in the names -> the site.

    Returns
    -------
    polars.DataFrame
        The table that was written.

    Raises
    ------
    InputError
        If the folder has such a table already, if no file fits, or if a site is not known.
    """
    folder, rows = Path(folder), []
    if not folder.is_dir():
        raise InputError(f"{folder}: there is no such folder. Check the path. For a .zip, give its folder.")
    if earlier := find_table(folder, "recordings"):
        raise InputError(f"{earlier} is already there, and is not overwritten. Move it away first.")
    sites = {plain(theirs): typed_site(ours) for theirs, ours in (site_map or {}).items()}
    for match in _fitting(folder, folder.rglob("*"), pattern) or _fitting(folder, _in_zips(folder), pattern):
        name, path = match.string, folder / match.string
        rows.append({"file": name, "subject": "", "task": "", **match.groupdict()})
        if sensor := match.groupdict().get("site"):
            if not (site := sites.get(plain(sensor)) or site_named(sensor)):
                raise InputError(f"{path}: '{sensor}' is no known site. Name it, as in --site-map {sensor}=lower_back.")
            rows[-1] |= {"site": site, "recording": f"{name[: match.start('site')]}*{name[match.end('site') :]}"}
    if not rows:
        example = next((path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()), "none")
        raise InputError(f"{folder}: no file fits {pattern}. One of its files is {example}.")
    with staged_files(folder, recorded=False) as staged:
        write_csv(as_table(rows), staged / "recordings.csv")
    return as_table(rows)
