"""The CSV exports of ActiGraph's ActiLife. Raw ones are read, and epoch counts refused.

Ten lines of header, the first with the rate, stand above x, y and z in g. Before ActiLife 6.12 they are named as epoch
counts are, Axis1 to Axis3. That layout is from other people's loaders: the one real file at hand holds counts.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from ambulo.core.errors import InputError
from ambulo.core.study import ReadOptions
from ambulo.io.formats.table import find_signal_header, from_text
from ambulo.io.raw import Raw
from ambulo.io.tabular.columns import placed, recognise
from ambulo.io.tabular.text import Layout, TextFile

NAME = "ActiGraph CSV"
HEADER_LINES = 10
# Padaco's loader sets these columns against activity.bin's values, which NHANES-GT3X-File-Format gives as y, x, z.
AXES = {"Axis1": "acc_y", "Axis2": "acc_x", "Axis3": "acc_z"}


def recognises(file: TextFile) -> bool:
    """By "created by ActiGraph" in the first lines."""
    return any("created by actigraph" in line.lower() for line in file.lines[:5])


def parse(file: TextFile, options: ReadOptions) -> Iterator[Raw]:
    """The samples, at the header's rate. A row of column names may be missing."""
    head = "\n".join(file.lines[:20]).lower()
    rate, epoch = re.search(r"at (\d+) hz", head), re.search(r"epoch period \(hh:mm:ss\)\W*([\d:]+)", head)
    if not rate or (epoch[1].strip("0:") if epoch else "axis1" in head):
        raise InputError(
            "it holds ActiGraph epoch counts, not acceleration. Give the .gt3x file, or export raw CSV from ActiLife."
        )
    if "accelerometer x" in head or "axis1" in head:
        layout = find_signal_header(file, replace(options, columns={**AXES, **options.columns}))
    else:
        dated = ":" in "".join(file.lines[HEADER_LINES : HEADER_LINES + 1])
        layout = Layout(",", ["time"] * dated + ["acc_x", "acc_y", "acc_z"], HEADER_LINES)
    return from_text(file, layout, placed(recognise(layout.names), "", {"acc": "g", "gyr": "deg/s"}), float(rate[1]))
