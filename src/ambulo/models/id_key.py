"""The user's secret, which makes the ids in their models unreadable to anyone else.

Ids are short, so a digest that anyone can compute gives them back to a few guesses, salted or not.
"""

import hmac
import os
import secrets
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

KEY_BYTES = 32


def _path() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "ambulo" / "id-key"


def _create() -> None:
    """Readable by its owner alone. It appears whole, and of two runs that make one at once the first wins."""
    _path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(dir=_path().parent) as scratch:
        (draft := Path(scratch) / "key").touch(0o600)
        draft.write_bytes(secrets.token_bytes(KEY_BYTES))
        os.link(draft, _path())


def keyed(texts: Iterable[str], create: bool = False) -> list[str]:
    """A digest of each text under the user's key. Where there is no key, digests that match nothing."""
    key = b""
    with suppress(OSError, RuntimeError):  # RuntimeError: the user has no home folder.
        if create and not _path().exists():
            with suppress(FileExistsError):
                _create()
        key = _path().read_bytes()
    key = key if len(key) >= KEY_BYTES else secrets.token_bytes(KEY_BYTES)
    return [hmac.new(key, text.encode(), "sha256").hexdigest()[:12] for text in texts]
