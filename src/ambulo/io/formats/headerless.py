"""Numbers without a header, as in Axivity's CSV: a time and three axes of acceleration, and perhaps of a gyroscope."""

import re
from collections.abc import Iterator

import numpy as np

from ambulo.io.clock import EPOCH_S
from ambulo.io.columns import recognise, renamed, signal_named
from ambulo.io.formats.table import from_text
from ambulo.io.raw import UNNAMED, Raw
from ambulo.io.text import TextFile
from ambulo.study import ReadOptions

NAME = "Axivity CSV, or a table without a header"
AXES = [f"{kind}_{axis}" for kind in ("acc", "gyr") for axis in "xyz"]
NAMES = {3: AXES[:3], 4: ["time", *AXES[:3]], 7: ["time", *AXES]}


def recognises(file: TextFile) -> bool:
    layout = file.without_header(range(3, 65))
    # A header that is narrower than its rows, as with decimal commas, is still a header.
    above = re.split(r"[,;\t| ]", " ".join(file.lines[: layout.first_line])) if layout else []
    return layout is not None and not any(map(signal_named, above))


def parse(file: TextFile, options: ReadOptions) -> Iterator[Raw]:
    layout = file.without_header(range(3, 65))
    assert layout is not None
    numbers = [str(position + 1) for position in range(len(layout.names))]
    if options.columns or len(numbers) not in NAMES:
        layout.names = renamed(numbers, options.columns)
    else:
        layout.names = NAMES[len(numbers)]
        layout.notes.append(f"It has no header, so its columns were read as {', '.join(layout.names)}.")
    axivity = None
    for raw in from_text(file, layout, recognise(layout.names)):
        if axivity is None:  # Dates beside acceleration in g, in these places, are Axivity's layout.
            dated = raw.time is not None and (raw.time_unit == "date" or EPOCH_S < raw.time[0] < 100 * EPOCH_S)
            size = np.median(np.linalg.norm(np.nan_to_num(raw.channels.get(f"{UNNAMED}_acc", [[0]])), axis=1))
            axivity = dated and not options.columns and 0.6 < size < 2
        if axivity:
            raw.units |= {f"{UNNAMED}_acc": "g", f"{UNNAMED}_gyr": "deg/s"}
        yield raw
