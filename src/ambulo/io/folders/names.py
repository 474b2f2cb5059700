"""Names of files that are the same on every system: those written for each recording, and the order of any."""

import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|(com|lpt)[\d¹²³]) *(\..*)?", re.IGNORECASE)
"""Windows lets no file or folder have such a name."""


def unique_name(subject: str, recording: str, taken: set[str]) -> str:
    """`person/recording` in letters of our own choosing, so that no text from a table can lead outside a folder."""
    person, stem = _portable(subject), _portable(PurePosixPath(recording).stem)
    name, copy = f"{person}/{stem}", 1
    while name.casefold() in taken:
        copy += 1
        name = f"{person}/{stem}_{copy}"
    taken.add(name.casefold())
    return name


def _portable(text: str) -> str:
    name = re.sub(r"[^\w-]+", "_", text)[:60].strip("-") or "_"
    return f"{name}_" if WINDOWS_DEVICE.fullmatch(name) else name


def in_order(paths: Iterable[Path]) -> list[Path]:
    """Sorted alike on every system. Windows' own order ignores case, which would reorder a study's recordings."""
    return sorted(paths, key=lambda path: path.parts)
