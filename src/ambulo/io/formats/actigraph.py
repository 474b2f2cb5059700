"""ActiLife's CSV exports. Raw ones are read, and epoch counts refused."""

import re
from collections.abc import Iterator

from ambulo.core.errors import InputError
from ambulo.core.study import ReadOptions
from ambulo.io.formats.table import find_signal_header, from_text
from ambulo.io.raw import Raw
from ambulo.io.tabular.columns import placed, recognise
from ambulo.io.tabular.text import Layout, TextFile

NAME = "ActiGraph CSV"
HEADER_LINES = 10


def recognises(file: TextFile) -> bool:
    return any("created by actigraph" in line.lower() for line in file.lines[:5])


def parse(file: TextFile, options: ReadOptions) -> Iterator[Raw]:
    head = "\n".join(file.lines[:20]).lower()
    rate = re.search(r"at (\d+) hz", head)
    if not rate or "axis1" in head:
        raise InputError(
            "it holds ActiGraph epoch counts, not acceleration. Give the .gt3x file, or export raw CSV from ActiLife."
        )
    if "accelerometer x" in head:
        layout = find_signal_header(file, options)
    else:
        layout = Layout(",", ["acc_x", "acc_y", "acc_z"], HEADER_LINES)
    return from_text(file, layout, placed(recognise(layout.names), "", {"acc": "g", "gyr": "deg/s"}), float(rate[1]))
