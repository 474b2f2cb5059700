"""A study folder of recorded sessions. Whenever its writer dies, what it lists can be read."""

import os
import re
import shutil
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from ambulo.core.errors import InputError
from ambulo.io.folders.ownership import check_closed
from ambulo.io.folders.scratch import locked
from ambulo.io.formats.folder import find_table
from ambulo.io.metadata.sheets import TextRow, read_sheet
from ambulo.io.metadata.spelling import meaning, unpadded
from ambulo.io.output import as_table, spreadsheet_safe

MARK, LISTING = ".ambulo-sessions", "recordings.csv"
EVENTS_SUFFIX = ".events.jsonl"


class Session(NamedTuple):
    """One session's place in the folder."""

    number: int
    signals: Path

    @property
    def events(self) -> Path:
        """The file of its events."""
        return events_beside(self.signals)


def events_beside(signals: Path) -> Path:
    """Where the events of a recorded session lie. No table names them, so they are never taken for labels."""
    return signals.with_name(signals.stem + EVENTS_SUFFIX)


class SessionFolder:
    """Makes the folder, or opens one that holds earlier sessions.

    Raises
    ------
    InputError
        If it holds other data, or if `subject` is no plain id.
    """

    def __init__(self, path: Path, subject: str | None) -> None:
        if subject is not None and not re.fullmatch(r"\w[\w .-]{0,59}", subject := subject.strip()):
            raise InputError("--subject takes an id of up to 60 letters, digits, spaces and . _ -, such as P07.")
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file, but --record needs a folder. Choose another.")
        self.path, self._subject = path, subject
        other = next((own.name for own in sorted(path.glob("[!.]*"))), None)
        if other and not (path / MARK).exists():
            raise InputError(f"{path} holds {other}, and is no folder of recorded sessions. Give --record a new one.")
        path.mkdir(parents=True, exist_ok=True)
        (path / MARK).touch()
        check_closed([path / LISTING])
        for known in (row["subject"] for row in self._rows() if subject):
            ours, theirs = meaning("subject", subject or ""), meaning("subject", known)
            if ours != theirs and unpadded(ours) == unpadded(theirs):
                raise InputError(f"{path} has a subject {known}, and {subject} differs only in zeros. Give that one.")

    def new_session(self) -> Session:
        """Claim a number that no session has had, by making its empty file of signals."""
        names = [*(own.name for own in self.path.iterdir()), *(row["file"] for row in self._rows())]
        numbers = [re.search(r"session-(\d+)", name) for name in names]
        for number in count(1 + max((int(found[1]) for found in numbers if found), default=0)):
            with suppress(FileExistsError):  # Another stream was quicker.
                (signals := self.path / f"session-{number:03d}.csv").touch(exist_ok=False)
                break
        return Session(number, signals)

    def add_to_listing(self, session: Session) -> None:
        """Once it has samples on the disk. Each session is a visit, and without a subject a person of its own."""
        subject = self._subject or f"unnamed-{session.number}"
        listing, draft = self.path / LISTING, self.path / f".{session.signals.name}.listing"
        with ExitStack() as stack:
            with suppress(OSError):  # Some systems have no locks.
                stack.enter_context(locked(self.path, wait=True))
            rows = self._rows()
            own = [row for row in rows if meaning("subject", row["subject"]) == meaning("subject", subject)]
            visits = {meaning("visit", row.get("visit", "")) for row in own}
            visit = next(str(number) for number in count(len(own) + 1) if str(number) not in visits)
            rows.append({"file": session.signals.name, "subject": subject, "visit": visit})
            with draft.open("wb") as file:
                file.write(spreadsheet_safe(as_table(rows)).write_csv().encode())
                file.flush()
                os.fsync(file.fileno())
            if listing.exists():
                shutil.copymode(listing, draft)
            draft.replace(listing)
        for folder in (self.path, self.path.absolute().parent):
            _sync_names(folder)

    def _rows(self) -> list[TextRow]:
        """With whatever the user has added to them."""
        if (listing := find_table(self.path, "recordings")) is None:
            return []
        if listing.name != LISTING:
            raise InputError(f"{listing}: sessions can be added to {LISTING} alone. Save it under that name.")
        return read_sheet(listing, ["file", "subject"], verbatim=True)


def _sync_names(folder: Path) -> None:
    """A new file outlives a power cut only once its folder is on the disk too."""
    with suppress(OSError):  # Windows and some network disks cannot open or sync a folder.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
