"""Which files of an output folder ambulo wrote, so that it replaces or removes no other."""

import json
import os
import shutil
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from hashlib import file_digest
from itertools import count
from pathlib import Path, PurePosixPath

from ambulo.core.errors import InputError
from ambulo.io.folders.ownership_by_content import recognised

RECORD = ".ambulo-files.json"
FOR_CORRECTING = "elan/"
"""A rater's file here keeps its name, or a later `--labels` would take ambulo's episodes for the rater's."""


class OutputFolder:
    """A folder, and the digests that each file of ours in it may have."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            listed = {name: list(digests) for name, digests in json.loads((path / RECORD).read_bytes()).items()}
        except (OSError, ValueError, TypeError, AttributeError):
            listed = recognised(path)
        self.digests = {name: digests for name, digests in listed.items() if _leads_inside(name)}

    def is_ours(self, name: str) -> bool:
        """Whether the file is just as ambulo wrote it."""
        return name in self.digests and _digest(self.path / name) in self.digests[name]

    def give_up(self, names: Iterable[str]) -> None:
        """From now on these files are the user's."""
        if given := set(names) & self.digests.keys():
            self.digests = {name: digests for name, digests in self.digests.items() if name not in given}
            self._save(self.path / f"{RECORD}.partial")

    def take_in(self, staged: Path, stale: Collection[str] = (), recorded: bool = True) -> None:
        """Move the staged files in, and remove those of ours among `stale` that they do not replace."""
        new = {}
        for name, digest in _digests_in(staged).items():
            if (place := self._place(name, digest)) is not None:
                new[place] = name, digest
        retired = set(stale) & (self.digests.keys() - new.keys())
        moved = [*new, *(name for name in retired if self.is_ours(name) or not name.startswith(FOR_CORRECTING))]
        check_closed(self.path / name for name in moved)
        if recorded:  # First, and with both digests: a kill then leaves no file of ours unknown.
            for place, (_, digest) in new.items():
                self.digests.setdefault(place, []).append(digest)
            self._save(staged / RECORD)
        for name in retired:
            self._retire(name)
        for place, (name, digest) in new.items():
            self._make_room(place, digest)
            try:
                (staged / name).replace(self.path / place)
            except OSError:  # A linked subfolder may lie on another disk.
                shutil.move(staged / name, self.path / place)
            self.digests[place] = [digest]
        if recorded:
            self._save(staged / RECORD)

    def _place(self, name: str, digest: str) -> str | None:
        """The name that a new file gets, or None where the user's file says the same."""
        if not name.startswith(FOR_CORRECTING) or self._is_free(name):
            return name
        if _digest(self.path / name) == digest:
            return None
        place = next(filter(self._is_free, _variants(name, "new")))
        print(f"{self.path / name} is yours, and stays. The new one is {Path(place).name}.", file=sys.stderr)
        return place

    def _is_free(self, name: str) -> bool:
        return not os.path.lexists(self.path / name) or self.is_ours(name)

    def _make_room(self, name: str, digest: str) -> None:
        for parent in reversed(PurePosixPath(name).parents[:-1]):
            if os.path.lexists(self.path / parent) and not (self.path / parent).is_dir():
                self._keep(str(parent))
            (self.path / parent).mkdir(exist_ok=True)
        if not self._is_free(name) and _digest(self.path / name) != digest:
            self._keep(name)

    def _retire(self, name: str) -> None:
        if self.is_ours(name):
            (self.path / name).unlink()
        elif os.path.lexists(self.path / name) and not name.startswith(FOR_CORRECTING):
            self._keep(name)  # Under its own name it would pass for a result of this run.
        for parent in PurePosixPath(name).parents[:-1]:
            with suppress(OSError):  # Just an empty folder goes.
                (self.path / parent).rmdir()
        del self.digests[name]

    def _keep(self, name: str) -> None:
        kept = next(self.path / other for other in _variants(name, "kept") if not os.path.lexists(self.path / other))
        (self.path / name).rename(kept)
        print(f"{self.path / name} may hold your own work, and is kept as {kept.name}.", file=sys.stderr)

    def _save(self, draft: Path) -> None:
        draft.write_text(json.dumps(self.digests, indent=1, sort_keys=True), encoding="utf-8", newline="\n")
        draft.replace(self.path / RECORD)


def check_closed(paths: Iterable[Path]) -> None:
    """Raises InputError if Windows will not let one of these files be replaced, because a program has it open."""
    for path in filter(Path.is_file, paths) if sys.platform == "win32" else ():
        try:
            path.rename(path)
        except PermissionError as error:
            raise InputError(
                f"{path} is open in another program, such as Excel, or may not be changed. Close it, and run the same "
                "command again."
            ) from error


def _digests_in(folder: Path) -> dict[str, str]:
    files = sorted(folder.rglob("*"))
    return {path.relative_to(folder).as_posix(): digest for path in files if (digest := _digest(path))}


def write_record(folder: Path) -> None:
    """Records every file as ours, in a folder that ambulo has just written as a whole."""
    digests = {name: [digest] for name, digest in _digests_in(folder).items()}
    (folder / RECORD).write_text(json.dumps(digests, indent=1, sort_keys=True), encoding="utf-8", newline="\n")


def _digest(path: Path) -> str | None:
    """None for a link, a folder or an unreadable file: ambulo writes none of these."""
    if path.is_file() and not path.is_symlink():
        with suppress(PermissionError), path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()
    return None


def _leads_inside(name: str) -> bool:
    return not Path(name).anchor and ".." not in Path(name).parts


def _variants(name: str, word: str) -> Iterator[str]:
    """summary.kept.csv, summary.kept-2.csv and so on."""
    path = PurePosixPath(name)
    for copy in count(1):
        yield str(path.with_name(f"{path.stem}.{word}{f'-{copy}' * (copy > 1)}{path.suffix}"))
