"""GENEActiv's CSV export. Written from descriptions: no real file has been seen.

About 100 lines of header stand above a date, x, y and z in g, light, button and temperature. The header can name the
wearer, so nothing but the rate is read from it.
"""

import re
from collections.abc import Iterator

from ambulo.core.errors import InputError
from ambulo.core.study import ReadOptions
from ambulo.io.formats.table import from_text
from ambulo.io.raw import Raw
from ambulo.io.tabular.columns import placed, recognise
from ambulo.io.tabular.text import Layout, TextFile, split

NAME = "GENEActiv CSV"
NAMES = ["time", "acc_x", "acc_y", "acc_z", "light", "button", "temperature"]
EPOCH_COLUMNS = 12
ROW = re.compile(r'"?\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[ T]\d\d?:\d\d[\d:.]*"?([,;\t])')


def recognises(file: TextFile) -> bool:
    """By the header's device type."""
    return any(re.match(r"\W*device type\W+geneactiv", line, re.IGNORECASE) for line in file.lines[:8])


def parse(file: TextFile, options: ReadOptions) -> Iterator[Raw]:
    """The acceleration, from the first line that starts with a date. Epoch means are refused."""
    first = next(((number, row[1]) for number, line in enumerate(file.lines) if (row := ROW.match(line))), None)
    if first is None:
        raise InputError("it has no rows of samples below its header. Export it again.")
    number, separator = first
    width = len(split(file.lines[number].rstrip(separator), separator))
    if width >= EPOCH_COLUMNS:
        raise InputError("it holds GENEActiv epoch means, not samples. Export the raw data as CSV.")
    rate = re.search(r"measurement frequency\W+(\d+(?:[.,]\d+)?)", "\n".join(file.lines[:number]), re.IGNORECASE)
    layout, columns = Layout(separator, NAMES[: max(width, 4)], number), placed(recognise(NAMES), "", {"acc": "g"})
    if width > len(NAMES):
        raise InputError("its rows have more than seven cells. Export it with points as decimal marks.")
    return from_text(file, layout, columns, float(rate[1].replace(",", ".")) if rate else None)
