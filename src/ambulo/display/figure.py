"""A figure as plain data, which a page embeds and a notebook gets as Plotly's own object."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from textwrap import wrap
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import plotly.graph_objects as go

PlotlyJson = dict[str, Any]
"""A trace, a layout or a part of either, in Plotly's own open-ended schema. Arrays may stand for lists."""
COLOURS = ("#0b6fa4", "#d55e00", "#009e73", "#8a5fb0", "#b8860b", "#56b4e9", "#cc79a7", "#444444")
LETTERS_IN_LINE, LINE_PX, HEIGHT_PX = 110, 16, 420


def colour(number: int) -> str:
    """The colour of the nth series. After the last, they start again."""
    return COLOURS[number % len(COLOURS)]


def plain_label(text: str) -> str:
    """Plotly reads tags in its labels, so ours carry none."""
    return escape(text, quote=False)


@dataclass(frozen=True)
class Figure:
    """A Plotly figure. Make one with `report.charts.chart`, or with `panels.over_time`."""

    title: str
    traces: Sequence[PlotlyJson]
    layout: PlotlyJson
    caption: str = ""
    wide: bool = False

    def to_plotly(self) -> "go.Figure":
        """With the title and the caption, which a page sets around it, inside."""
        import plotly.graph_objects as go

        caption = [plain_label(line) for line in wrap(self.caption, LETTERS_IN_LINE)]
        title = {"text": plain_label(self.title), "font": {"size": 15}, "x": 0.01, "y": 1, "pad": {"t": 24}}
        title |= {"yanchor": "top", "subtitle": {"text": "<br>".join(caption), "font": {"size": 11}}}
        top_px = 60 + LINE_PX * len(caption)
        layout = {"template": "plotly_white", "colorway": COLOURS, **plain_labels(self.layout), "title": title}
        layout |= {"height": layout.get("height", HEIGHT_PX) + top_px, "margin": {"t": top_px, "b": 50, "r": 20}}
        return go.Figure(plain_labels(self.traces), layout)


def plain_labels(value: Any, digits: int | None = None) -> Any:
    """With all its text plain, and floats cut to any `digits`. Arrays of numbers stay, as Plotly packs them."""
    if isinstance(value, str):
        return plain_label(value)
    if digits and isinstance(value, float):
        return float(f"{value:.{digits}g}")
    if isinstance(value, Mapping):
        return {key: plain_labels(item, digits) for key, item in value.items()}
    if isinstance(value, list | tuple | range) or (isinstance(value, np.ndarray) and value.dtype.kind in "OU"):
        return [plain_labels(item, digits) for item in value]
    return value
