"""Names for the files that are written for each recording."""

import re
from pathlib import Path


def unique_name(subject: str, recording: str, taken: set[str]) -> str:
    """`person/recording` in letters of our own choosing, so that no text from a table can lead outside a folder."""
    person, stem = (re.sub(r"[^\w-]+", "_", text)[:60].strip("-") or "_" for text in (subject, Path(recording).stem))
    name, copy = f"{person}/{stem}", 1
    while name.lower() in taken:
        copy += 1
        name = f"{person}/{stem}_{copy}"
    taken.add(name.lower())
    return name
