"""Paths that lead into a ZIP file, such as `study.zip/S01/walk.csv`. Nothing is ever unpacked under its name."""

import errno
import io
import os
import re
import stat
import struct
import unicodedata
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path, PosixPath, WindowsPath
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from ambulo.core.errors import InputError
from ambulo.io.file_errors import naming_file, unexpected_content
from ambulo.io.tabular.archives import check_swelling

MAX_DEPTH = 2  # A zipped study may hold the ZIP files of phones.
LITTER = re.compile(r"__MACOSX|\..*|~\$.*|thumbs\.db|desktop\.ini", re.IGNORECASE)
LOCKED, UTF_8 = 0x1, 0x800
LOCAL_HEADER = struct.Struct("<26xHH")  # It ends with the lengths of the two fields between it and the data.
Inner = tuple[str, ...]

if TYPE_CHECKING:
    _SystemPath = Path
else:
    _SystemPath = WindowsPath if os.name == "nt" else PosixPath


class _Contents(NamedTuple):
    files: dict[Inner, zipfile.ZipInfo]
    folders: dict[Inner, set[str]]


class ZipPath(_SystemPath):
    """A path on which a ZIP file counts as a read-only folder, as well as a file. Elsewhere it is an ordinary path.

    `zipfile.Path` is no `Path`, and cannot be sent to a worker. What is derived from a `ZipPath` is one too, but
    `Path(path)`, `open(path)` and libraries see only the disk.
    """

    def _place(self) -> "tuple[ZipPath, Inner] | None":
        """The innermost ZIP file above it, and its path in there."""
        for above in self.parents:
            if is_zip(above):
                return above, _tidy(self.relative_to(above).parts)
        return None

    def _member(self) -> zipfile.ZipInfo | None:
        place = self._place()
        return _contents(place[0]).files.get(place[1]) if place else None

    def _children(self) -> set[str] | None:
        place = (self, ()) if is_zip(self) else self._place()
        return _contents(place[0]).folders.get(place[1]) if place else None

    @property
    def in_zip(self) -> bool:
        """Whether it lies inside a ZIP file."""
        return self._place() is not None

    def is_file(self, **options: Any) -> bool:
        """As for any path."""
        return self._member() is not None if self.in_zip else Path(self).is_file()

    def is_dir(self, **options: Any) -> bool:
        """As for any path, and true of a ZIP file."""
        return self._children() is not None or Path(self).is_dir()

    def exists(self, **options: Any) -> bool:
        """As for any path, and false inside a ZIP file that cannot be read."""
        with suppress(InputError):
            return self.is_file() or self.is_dir()
        return False

    def stat(self, **options: Any) -> os.stat_result:
        """That of the ZIP file, with the member's unpacked size."""
        if not (place := self._place()):
            return super().stat(**options)
        if not self.exists():
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(self))
        outer, member = place[0].stat(), self._member()
        fields = (*outer[: stat.ST_SIZE], member.file_size if member else 0, *outer[stat.ST_SIZE + 1 :])
        return os.stat_result(fields, {"st_mtime_ns": outer.st_mtime_ns})

    def iterdir(self) -> Any:
        """As for any path, without what file managers add."""
        names = self._children()
        return super().iterdir() if names is None else (self / name for name in sorted(names))

    def glob(self, pattern: Any, **options: Any) -> Any:
        """As for any path. It does not go on into a further ZIP file."""
        return super().glob(pattern) if self._children() is None else self._matching(str(pattern).split("/"))

    def rglob(self, pattern: Any, **options: Any) -> Any:
        """As for any path."""
        return self.glob(f"**/{pattern}")

    def _matching(self, patterns: Sequence[str]) -> Iterator["ZipPath"]:
        first, *rest = patterns
        if first == "**":
            yield from self._matching(rest)
        for child in (self / name for name in sorted(self._children() or ()) if fnmatchcase(name, first)):
            if not rest:
                yield child
            elif not child.is_file():
                yield from child._matching(patterns if first == "**" else rest)

    def open(self, mode: str = "r", *arguments: Any, **options: Any) -> Any:
        """As for any path. A member is opened as bytes alone, and ends at the size that it declares."""
        if not (place := self._place()):
            return super().open(mode, *arguments, **options)
        if mode != "rb" or (member := self._member()) is None:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(self))
        return _open_member(place[0], member)


def is_zip(path: Path) -> bool:
    """Whether it is a file whose name ends in `.zip`."""
    return path.suffix.lower() == ".zip" and path.is_file()


def through_zips(path: Path) -> Path:
    """A `ZipPath` if one of its folders is named as a ZIP file is, and otherwise the path itself."""
    return ZipPath(path) if any(part.lower().endswith(".zip") for part in path.parts[:-1]) else path


def top_folder(archive: Path) -> Path:
    """Where a ZIP file's contents begin: below any folders that just wrap them."""
    folder = ZipPath(archive)
    while len(inside := list(folder.iterdir())) == 1 and not inside[0].is_file():
        if inside[0].name.startswith("sub-"):  # A BIDS data set of one person.
            break
        folder = inside[0]
    return folder


def _tidy(parts: Sequence[str]) -> Inner:
    return tuple(unicodedata.normalize("NFC", part) for part in parts if part not in ("", "."))


def _name_of(member: zipfile.ZipInfo) -> Inner:
    name = member.filename
    if not member.flag_bits & UTF_8:  # macOS writes UTF-8 without saying so.
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return _tidy(re.split(r"[/\\]", name))


def _contents(archive: ZipPath) -> _Contents:
    about = archive.stat()
    return _listed(archive, (about.st_dev, about.st_ino, about.st_size, about.st_mtime_ns))


@lru_cache(maxsize=16)
def _listed(archive: ZipPath, version: tuple[int, ...]) -> _Contents:
    """The `version` is there so that a changed file is listed anew."""
    with naming_file(archive):
        if sum(map(is_zip, archive.parents)) >= MAX_DEPTH:
            raise InputError("it lies too deep in other archives. Unpack them first.")
        with archive.open("rb") as file, unexpected_content(), zipfile.ZipFile(file) as listing:
            members = [member for member in listing.infolist() if not member.filename.endswith(("/", "\\"))]
        check_swelling(sum(member.file_size for member in members), archive.stat().st_size)
        files, folders = dict[Inner, zipfile.ZipInfo](), defaultdict[Inner, set[str]](set, {(): set()})
        for member in members:
            name = _name_of(member)
            if ".." in name or not name or re.fullmatch("[A-Za-z]:", name[0]):
                raise InputError("it holds a path that leads outside it. Pack the folder again.")
            if any(map(LITTER.fullmatch, name)):
                continue
            if member.flag_bits & LOCKED:
                raise InputError("it is locked with a password. Unpack it first.")
            if files.setdefault(name, member) is not member:
                raise InputError(f"it holds {name[-1]} twice. Pack the folder again.")
            for depth, part in enumerate(name):
                folders[name[:depth]].add(part)
    return _Contents(files, dict(folders))


def _open_member(archive: ZipPath, member: zipfile.ZipInfo) -> IO[bytes]:
    """`ZipFile.open` would read the list of members anew, for each of a study's thousands of files."""
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # The others unpack without bound.
        raise InputError("it is packed by an unusual method. Unpack it first.")
    with ExitStack() as stack:
        file = stack.enter_context(archive.open("rb"))
        file.seek(member.header_offset)
        if len(header := file.read(LOCAL_HEADER.size)) < LOCAL_HEADER.size:
            raise zipfile.BadZipFile("it is cut short")
        file.seek(sum(LOCAL_HEADER.unpack(header)), io.SEEK_CUR)
        stack.pop_all()
    return zipfile.ZipExtFile(file, "r", member, close_fileobj=True)  # type: ignore[return-value]
