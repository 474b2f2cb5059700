"""The Daphnet Freezing of Gait data set (Bächlin et al. 2010), as its real files have it.

No header: the time in ms; ankle, thigh and trunk, each forward, vertical and lateral, in mg; and a label of 0 outside
the experiment, 1 for no freeze and 2 for a freeze.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ambulo.core.errors import InputError
from ambulo.core.study import Entry, Part, ReadOptions, Study
from ambulo.io.folders.names import in_order
from ambulo.io.formats.table import from_text
from ambulo.io.packed import unpacked
from ambulo.io.raw import Raw
from ambulo.io.tabular.columns import Columns
from ambulo.io.tabular.text import TextFile

NAME = "Daphnet"
FILE_NAME = re.compile(r"(S\d\d)(R\d\d)\.txt", re.IGNORECASE)
SENSORS = {"ankle_l_acc": [1, 2, 3], "thigh_l_acc": [4, 5, 6], "lower_back_acc": [7, 8, 9]}
COLUMNS = Columns({**SENSORS, "fog": [10]}, dict.fromkeys(SENSORS, "mg"), time=0, time_unit="ms")


def recognises(file: TextFile) -> bool:
    """By 11 columns and no header, with spaces between them or under a name such as S01R01.txt."""
    layout = file.without_header([11])
    return layout is not None and (layout.separator == " " or FILE_NAME.fullmatch(file.unpacked.name) is not None)


def parse(file: TextFile, options: ReadOptions) -> Iterator[Raw]:
    """The three sensors and the label, which is unknown outside the experiment."""
    layout = file.without_header([11])
    assert layout is not None
    layout.notes.append("Daphnet does not say which leg wore the sensors; they are named as left.")
    for raw in from_text(file, layout, COLUMNS):
        label = raw.channels["fog"]
        if not np.isin(label[np.isfinite(label)], (0, 1, 2)).all():
            raise InputError("it has no header, and its last column is not Daphnet's label. Add a header row.")
        # Label 0 marks time outside the experiment, when nobody judged the gait.
        raw.channels["fog"] = np.where(label == 0, np.nan, label - 1)
        yield raw


def open_study(folder: Path, options: ReadOptions) -> Study | None:
    """`S<person>R<run>.txt`, in the folder or where the archive unpacks them. The run is the task."""
    entries = tuple(
        Entry(path.relative_to(folder).as_posix(), (Part(path, options),), match[1].upper(), match[2].upper())
        for place in (".", "dataset", "dataset_fog_release/dataset")
        for path in in_order((folder / place).glob("*"))
        if (match := FILE_NAME.fullmatch(unpacked(path).name))
    )
    return Study(folder, entries, {entry.subject: {"group": "pd"} for entry in entries}) if entries else None
