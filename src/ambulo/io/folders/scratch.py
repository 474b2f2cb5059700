"""Private folders in which outputs are put together, on the disk that they are meant for."""

import errno
import os
import re
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import polars as pl

NAME = re.compile(r"\.partial-(?P<files>files-)?[a-z0-9_]{8}")
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def scratch_in(parent: Path, out: Path) -> Iterator[Path]:
    """An empty folder that goes again afterwards or, after a kill, when the next one is made there."""
    parent.mkdir(parents=True, exist_ok=True)
    clear_abandoned(parent)
    with naming_full_disk(out), ExitStack() as stack:
        scratch = parent / f".partial-{secrets.token_hex(4)}"
        # On Windows, what was made in a private folder stays private when it moves out, even on a team's disk.
        scratch.mkdir(0o777 if sys.platform == "win32" else 0o700)
        stack.callback(shutil.rmtree, scratch, ignore_errors=True)
        with suppress(OSError):  # Some network disks have no locks, and there nothing counts as abandoned.
            stack.enter_context(locked(scratch))
        (scratch / "new").mkdir()
        yield scratch / "new"


def clear_abandoned(parent: Path) -> None:
    """Removes the scratch folders in `parent` that no running process holds."""
    for path in parent.glob(".partial-*"):
        if match := NAME.fullmatch(path.name):
            with suppress(OSError):  # Its run is still at work, or is somebody else's.
                if match["files"] or [inner.name for inner in path.iterdir()] == ["new"]:
                    with locked(path):
                        shutil.rmtree(path)


@contextmanager
def locked(folder: Path, wait: bool = False) -> Iterator[None]:
    """Raises OSError if another holds the lock, unless told to `wait`. The system lifts it however a process ends."""
    if sys.platform == "win32":
        raise OSError("Windows does not lock folders")
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)


@contextmanager
def naming_full_disk(out: Path) -> Iterator[None]:
    """Turns a full disk, however it is reported, into an OSError that names `out`.

    Polars gives the cause as text alone, and no writer names the folder that the user knows.
    """
    try:
        yield
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        if code := next((code for code in NO_ROOM if os.strerror(code) in str(error)), None):
            raise OSError(code, f"the disk is full, or at its limit ({os.strerror(code)})", str(out)) from error
        raise
