"""A ZIP file that holds one recording: a single file, a phone's export, or a file for each sensor."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ambulo.core.errors import InputError
from ambulo.core.recording import SITES
from ambulo.core.study import Part
from ambulo.io.formats import SUFFIXES, phone
from ambulo.io.packed import unpacked
from ambulo.io.standard.sites import sites_of
from ambulo.io.zip_paths import is_zip, top_folder

NO_SIGNALS = ("readme", "license", "licence", "metadata", "notes")


def _all_signal_files(folder: Path) -> list[Path]:
    plain = ((path, unpacked(path)) for path in folder.rglob("*") if path.is_file())
    return [path for path, name in plain if name.suffix.lower() in SUFFIXES and name.stem.lower() not in NO_SIGNALS]


def lone_file(path: Path) -> Path:
    """The only signal file of a ZIP file, whose suffix says what it is. Any other path stays as it is."""
    with suppress(InputError):  # It is met again on reading, where it costs just this recording.
        if is_zip(path) and len(files := _all_signal_files(top_folder(path))) == 1:
            return files[0]
    return path


def members(part: Part) -> list[Part]:
    """The signal files in a part that is a ZIP file, each at the site that its name states. Else the part itself."""
    if not is_zip(part.path):
        return [part]
    folder = top_folder(part.path)
    if not (files := phone.signal_files(folder, part.options) or _all_signal_files(folder)):
        raise InputError("it holds no file of a known format. `ambulo info` on the file itself says more.")
    parts = []
    for path in files:
        stem = unpacked(path).stem
        if site := sites_of([stem], replace(part.options, site=None)).get(stem):
            parts.append(Part(path, replace(part.options, site=site) if site in SITES else part.options))
    return parts
