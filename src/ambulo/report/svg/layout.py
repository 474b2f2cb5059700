"""Lays out marks, axes and a legend as one figure. The margins grow with the text, so that none is cut off."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

from ambulo.report.page import Drawing, template
from ambulo.report.svg.axes import Axis, Scale, fitted
from ambulo.report.svg.interactive import as_figure
from ambulo.report.svg.marks import Mark
from ambulo.report.svg.shapes import FONT_PX, INK, LINE_PX, NOT_IN_XML, Label, Outline, through, width_px, wrapped

GAP_PX = 8
KEY_PX = 32
TICK_PX = 4
GRID = "#e6eaee"


@dataclass
class _Sheet:
    """All that has been drawn so far."""

    width: float
    outlines: list[Outline] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)

    def write(self, lines: Sequence[str], x: float, top: float, anchor: str = "middle") -> float:
        """Sets lines of text from `top` down, and gives the height at which they end."""
        self.labels += [Label(line, x, top + (row + 0.5) * LINE_PX, anchor) for row, line in enumerate(lines)]
        return top + len(lines) * LINE_PX


def _legend(sheet: _Sheet, marks: Sequence[Mark], left: float) -> float:
    """Draws the named marks' keys in rows at the top, and gives the height at which they end."""
    x, top, bottom = left, 2.0, 2.0
    for name in dict.fromkeys(mark.name for mark in marks if mark.name.strip()):
        lines = wrapped(name, sheet.width - left - KEY_PX)
        needed = KEY_PX + max(map(width_px, lines))
        if x > left and x + needed > sheet.width:
            x, top = left, bottom + 2
        sheet.outlines += [key for mark in marks if mark.name == name for key in mark.key(x + 14, top + LINE_PX / 2)]
        bottom = max(bottom, sheet.write(lines, x + KEY_PX, top, "start"))
        x += needed + GAP_PX
    return bottom


def _x_axis(sheet: _Sheet, title: str, x: Scale, top: float) -> float:
    """Draws the ticks and the title below the frame, and gives the height at which they end."""
    places = sorted(map(x.px, x.ticks))
    apart = min((after - before for before, after in pairwise(places)), default=x.high_px - x.low_px)
    room = min(apart - 2, 2 * min(places[0], sheet.width - places[-1]))
    longest_word = max((width_px(word) for text in x.ticks.values() for word in text.split()), default=0)
    upright = longest_word > room and room < 6 * FONT_PX
    every = math.ceil(FONT_PX / apart)  # Of very many names, some go without a label.
    bottom = start = top + TICK_PX + 2
    for value, text in list(x.ticks.items())[::every]:
        sheet.outlines.append(Outline(f"M{x.px(value):.1f} {top:.1f}v{TICK_PX}", INK))
        if upright:
            sheet.labels.append(Label(text.replace("\n", " "), x.px(value), start, "end", upright=True))
            bottom = max(bottom, start + width_px(text))
        else:
            bottom = max(bottom, sheet.write(wrapped(text, room), x.px(value), start))
    middle = (x.low_px + x.high_px) / 2
    return sheet.write(wrapped(title, 2 * min(middle, sheet.width - middle)), middle, bottom + 4)


def _y_axis(sheet: _Sheet, names: Sequence[Sequence[str]], x: Scale, y: Scale) -> None:
    for value, lines in zip(y.ticks, names):
        height = y.px(value)
        sheet.outlines.append(Outline(through([(x.low_px, height), (x.high_px, height)]), GRID))
        sheet.outlines.append(Outline(f"M{x.low_px:.1f} {height:.1f}h{-TICK_PX}", INK))
        sheet.write(lines, x.low_px - GAP_PX, height - len(lines) * LINE_PX / 2, "end")


def _column_px(heading: str, notes: Sequence[str]) -> float:
    return max(map(width_px, [heading, *notes])) + GAP_PX


def _notes(sheet: _Sheet, columns: Mapping[str, Sequence[str]], left: float, y: Scale) -> None:
    for heading, notes in columns.items():
        sheet.labels.append(Label(heading, left, y.low_px - LINE_PX / 2, "start"))
        sheet.labels += [Label(note, left, y.px(value), "start") for value, note in zip(y.ticks, notes, strict=True)]
        left += _column_px(heading, notes)


def plot(
    title: str,
    marks: Sequence[Mark],
    x: Axis,
    y: Axis,
    caption: str = "",
    *,
    width: int = 420,
    height: int = 220,
    wide: bool = False,
) -> Drawing:
    """A figure of these marks, of which the last is drawn on top.

    Parameters
    ----------
    title, caption : str
        A page shows them around the figure. The file holds them as its title and description, and does not draw them.
    width : int
        Of the whole figure, in pixels. The default, printed 85 mm wide, has text of 7 points.
    height : int
        Of the frame that holds the marks. A y axis of names takes the height that they need instead.
    wide : bool
        Take the whole width of the page.
    """
    extents = [mark.extent() for mark in marks]
    up = fitted(y, [value for _, values in extents for value in values], max(5, height // 30))
    names = [wrapped(text, 0.36 * width) for text in up.ticks.values()]
    if up.names:
        height = len(names) * (max(1, *map(len, names)) * LINE_PX + 5)
    y_title = wrapped(y.title, height)
    left = len(y_title) * LINE_PX + max((width_px(line) for lines in names for line in lines), default=0) + 2 * GAP_PX
    right = width - 3 * GAP_PX - sum(_column_px(*column) for column in y.notes.items())
    across = fitted(x, [value for values, _ in extents for value in values], max(4, int(right - left) // 50))
    across = across._replace(low_px=left, high_px=right)

    sheet = _Sheet(width)
    top = _legend(sheet, marks, left) + GAP_PX + (LINE_PX if y.notes else 0)
    bottom = top + height
    up = up._replace(low_px=top, high_px=bottom) if up.names else up._replace(low_px=bottom, high_px=top)
    for row, line in enumerate(y_title):
        sheet.labels.append(Label(line, 2 + (row + 0.5) * LINE_PX, (top + bottom) / 2, upright=True))
    _y_axis(sheet, names, across, up)
    _notes(sheet, y.notes, right + 2 * GAP_PX, up)
    end = _x_axis(sheet, x.title, across, bottom)
    sheet.outlines.append(Outline(through([(left, top), (left, bottom), (right, bottom)]), INK))
    sheet.outlines += [outline for mark in marks for outline in mark.outlines(across, up) if outline.path]
    svg = template("figure.svg").render(
        title=title, caption=caption, sheet=sheet, height=math.ceil(end + 4), font_px=FONT_PX, ink=INK
    )
    interactive = partial(as_figure, title, marks, x, y, caption)
    return Drawing(title, NOT_IN_XML.sub("\ufffd", svg) + "\n", caption, wide, interactive)
