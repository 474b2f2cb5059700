"""The kinds of trace that the reports use, and `chart`, which makes a figure of them. The legend has named traces."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ambulo.display.figure import COLOURS, Figure, PlotlyJson
from ambulo.display.figure import colour as colour
from ambulo.stats import ReliabilityCurve

Values = Sequence[float | str | None] | np.ndarray
"""Numbers or names along one axis, of shape (points,). NaN and None leave a gap."""
GREY = "#8a949e"


def line(
    x: Values, y: Values, name: str = "", shade: str | None = None, dash: str = "solid", dots: bool = False
) -> PlotlyJson:
    """A line through the points. `shade` is a colour, and `dash` one of Plotly's: solid, dash or dot."""
    style = {"dash": dash, "width": 2} | ({"color": shade} if shade else {})
    mode = "lines+markers" if dots else "lines"
    return {"type": "scatter", "mode": mode, "x": x, "y": y, "name": name, "showlegend": bool(name), "line": style}


def guide(x: Values, y: Values, name: str = "") -> PlotlyJson:
    """A grey, dashed line to read the data against."""
    return line(x, y, name, GREY, "dash")


def band(x: Values, low: Values, high: Values, shade: str) -> PlotlyJson:
    """The area between `low` and `high`, faintly filled with the colour `shade`."""
    outline = line(np.r_[x, x[::-1]], np.r_[low, high[::-1]])
    return outline | {"fill": "toself", "fillcolor": shade, "opacity": 0.15, "line": {"width": 0}, "hoverinfo": "skip"}


def points(x: Values, y: Values, labels: Sequence[str] = (), name: str = "", shade: str | None = None) -> PlotlyJson:
    """Dots, whose `labels` show under the pointer."""
    marker = {"size": 8, "opacity": 0.75} | ({"color": shade} if shade else {})
    return line(x, y, name) | {"mode": "markers", "text": list(labels), "marker": marker}


def bars(x: Values, y: Values, name: str = "") -> PlotlyJson:
    """One bar of height `y` at each `x`."""
    return {"type": "bar", "x": x, "y": y, "name": name, "showlegend": bool(name)}


def boxes(groups: Mapping[str, Values], name: str = "", kind: str = "box") -> PlotlyJson:
    """One box for each group of values, or one violin where `kind` is "violin"."""
    x = [str(label) for label, values in groups.items() for _ in values]
    y = [value for values in groups.values() for value in values]
    style: PlotlyJson = {"boxmean": True} if kind == "box" else {"box": {"visible": True}, "spanmode": "hard"}
    return {"type": kind, "x": x, "y": y, "name": name, "showlegend": bool(name), **style}


def heatmap(x: Values, y: Values, z: Sequence[Values] | np.ndarray, digits: int = 2) -> PlotlyJson:
    """A grid of colours. Up to 100 cells also show their value, to so many `digits`.

    Parameters
    ----------
    z : array, shape (len(y), len(x))
    """
    labels = f"%{{z:.{digits}f}}" if len(x) * len(y) <= 100 else ""
    style = {"colorscale": "YlGnBu", "reversescale": True, "texttemplate": labels, "hoverongaps": False}
    return {"type": "heatmap", "x": x, "y": y, "z": z, **style}


def chart(
    title: str,
    traces: Sequence[PlotlyJson],
    x_title: str,
    y_title: str,
    caption: str = "",
    *,
    x: PlotlyJson | None = None,
    y: PlotlyJson | None = None,
    wide: bool = False,
    **layout: Any,
) -> Figure:
    """A figure of these traces. Text on an axis stays text, even where it looks like a number.

    Parameters
    ----------
    x, y : PlotlyJson, optional
        Plotly's settings for each axis.
    wide : bool
        Take the whole width of the page.
    **layout
        Further settings of Plotly's layout.
    """
    axes = {}
    for name, label, given in (("x", x_title, x), ("y", y_title, y)):
        textual = any(isinstance(value, str) for trace in traces for value in list(trace[name])[:1])
        kind = {"type": "category"} if textual else {}
        axes[f"{name}axis"] = {"title": {"text": label}, "automargin": True, **kind, **(given or {})}
    return Figure(title, traces, {"colorway": COLOURS, **axes, **layout}, caption, wide)


def calibration_chart(curves: Mapping[str, ReliabilityCurve], what: str) -> Figure:
    """Each method's reliability curve against the diagonal. `what` is the event, such as "frozen"."""
    traces = [line(curve["predicted"], curve["observed"], name, dots=True) for name, curve in curves.items()]
    caption = "A calibrated model lies on the dashed line."
    return chart("Calibration", [*traces, guide([0, 1], [0, 1])], "Predicted probability", f"Share {what}", caption)
