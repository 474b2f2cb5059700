"""The two CSV layouts of APDM's Opal sensors, as real files of each have them.

One opens with "Test Name:" and has a row of units. The other opens with "Format=" and has three rows of header.
"""

from collections.abc import Iterator

from ambulo.core.errors import InputError
from ambulo.core.study import ReadOptions
from ambulo.io.formats import table
from ambulo.io.raw import Raw
from ambulo.io.tabular.columns import recognise
from ambulo.io.tabular.text import TextFile, split

NAME = "APDM CSV"
KINDS = {"accelerometer": "acc_{} (m/s2)", "gyroscope": "gyr_{} (rad/s)", "magnetometer": "mag_{} (uT)"}


def _first(file: TextFile) -> str:
    return next((line for line in file.lines[:8] if line.strip('"').lower().startswith(("format=", "test name:"))), "")


def recognises(file: TextFile) -> bool:
    """By either opening."""
    return bool(_first(file))


def parse(file: TextFile, options: ReadOptions) -> Iterator[Raw]:
    """All sensors, on one clock, each under its label."""
    if "test name:" in _first(file).lower():
        named = table.with_units_row(file, table.find_signal_header(file, options))
        return table.from_text(file, named, recognise(named.names))
    # Three rows of header: each sensor's number and label, the kinds, and the axes.
    top = file.lines.index(_first(file))
    rows = [number for number, line in enumerate(file.lines) if number >= top and any(map(str.isalnum, line))][:3]
    layout = file.find_header(lambda cells: sum(cell.lower() in KINDS for cell in cells))
    if layout is None or len(rows) < 3:
        raise InputError("its three rows of header are not complete. Export it again.")
    labels, kinds = split(file.lines[top], layout.separator), [name.lower() for name in layout.names]
    starts = [at for at, kind in enumerate(kinds) if kind == "accelerometer"]
    layout.names, layout.first_line = ["time_us", *[""] * (len(kinds) + 1)], rows[-1] + 1
    for start, end in zip(starts, [*starts[1:], len(kinds)]):
        label = next((cell for cell in reversed(labels[start:end]) if cell), str(start))
        for at in range(start, end):
            if kinds[at] in KINDS:
                layout.names[at : at + 3] = [f"{label} {KINDS[kinds[at]].format(axis)}" for axis in "xyz"]
    del layout.names[len(kinds) :]
    return table.from_text(file, layout, recognise(layout.names))
