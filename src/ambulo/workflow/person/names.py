"""The file of each person's page."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from hashlib import sha256

from ambulo.io.folders.names import WINDOWS_DEVICE

_MAX_LETTERS = 50
_PORTABLE = re.compile(r"\w([\w .-]*[\w-])?")


def file_names(subjects: Iterable[str]) -> dict[str, str]:
    """`people/<subject>.html` for each subject, safe and distinct on any file system.

    An id that is no portable name, or that differs from another in case alone, is cut down to one and gains a digest
    of itself. So no name is ever handed from one person to another.
    """
    folded = {subject: unicodedata.normalize("NFKC", subject).casefold() for subject in subjects}
    sharing, names = Counter(folded.values()), {}
    for subject, key in folded.items():
        stem, portable = subject, _PORTABLE.fullmatch(subject) and not WINDOWS_DEVICE.fullmatch(key)
        if not portable or sharing[key] > 1 or len(subject) > _MAX_LETTERS:
            letters = re.sub(r"\W+", "_", subject)[:_MAX_LETTERS]
            stem = f"{letters}~{sha256(subject.encode()).hexdigest()[:12]}"
        names[subject] = f"people/{stem}.html"
    return names
