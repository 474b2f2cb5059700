"""The kinds of chart that the reports use."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ambulo.report.page import Figure

Trace = dict[str, Any]
COLOURS = ("#0b6fa4", "#d55e00", "#009e73", "#8a5fb0", "#b8860b", "#56b4e9", "#cc79a7", "#444444")
GREY = "#8a949e"


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def line(x: Any, y: Any, name: str = "", shade: str | None = None, dash: str = "solid", dots: bool = False) -> Trace:
    style = {"dash": dash, "width": 2} | ({"color": shade} if shade else {})
    mode = "lines+markers" if dots else "lines"
    return {"type": "scatter", "mode": mode, "x": x, "y": y, "name": name, "showlegend": bool(name), "line": style}


def guide(x: Any, y: Any, name: str = "") -> Trace:
    return line(x, y, name, GREY, "dash")


def band(x: Any, low: Any, high: Any, shade: str) -> Trace:
    outline = line(np.r_[x, x[::-1]], np.r_[low, high[::-1]])
    return outline | {"fill": "toself", "fillcolor": shade, "opacity": 0.15, "line": {"width": 0}, "hoverinfo": "skip"}


def points(x: Any, y: Any, labels: Sequence[str] = (), name: str = "", shade: str | None = None) -> Trace:
    marker = {"size": 8, "opacity": 0.75} | ({"color": shade} if shade else {})
    return line(x, y, name) | {"mode": "markers", "text": list(labels), "marker": marker}


def bars(x: Any, y: Any, name: str = "") -> Trace:
    return {"type": "bar", "x": x, "y": y, "name": name, "showlegend": bool(name)}


def boxes(groups: Mapping[Any, Any], name: str = "", kind: str = "box") -> Trace:
    """One box, or violin, for each group."""
    x = [str(label) for label, values in groups.items() for _ in values]
    y = [value for values in groups.values() for value in values]
    style: Trace = {"boxmean": True} if kind == "box" else {"box": {"visible": True}, "spanmode": "hard"}
    return {"type": kind, "x": x, "y": y, "name": name, "showlegend": bool(name), **style}


def heatmap(x: Any, y: Any, z: Any, digits: int = 2) -> Trace:
    return {"type": "heatmap", "x": x, "y": y, "z": z, "colorscale": "YlGnBu", "reversescale": True} | {
        "texttemplate": f"%{{z:.{digits}f}}" if np.size(z) <= 100 else "",
        "hoverongaps": False,
    }


def chart(
    title: str,
    traces: Sequence[Trace],
    x_title: str,
    y_title: str,
    caption: str = "",
    *,
    x: Mapping[str, Any] | None = None,
    y: Mapping[str, Any] | None = None,
    wide: bool = False,
    **layout: Any,
) -> Figure:
    """`x` and `y` are Plotly's axis settings. Text on an axis stays text, even where it looks like a number."""
    axes = {}
    for name, label, given in (("x", x_title, x), ("y", y_title, y)):
        textual = any(isinstance(value, str) for trace in traces for value in list(trace[name])[:1])
        kind = {"type": "category"} if textual else {}
        axes[f"{name}axis"] = {"title": {"text": label}, "automargin": True, **kind, **(given or {})}
    return Figure(title, traces, {"colorway": COLOURS, **axes, **layout}, caption, wide)


def calibration_chart(curves: Mapping[str, Mapping[str, Any]], what: str) -> Figure:
    traces = [line(curve["predicted"], curve["observed"], name, dots=True) for name, curve in curves.items()]
    return chart(
        "Calibration",
        [*traces, guide([0, 1], [0, 1])],
        "Predicted probability",
        f"Share {what}",
        "A calibrated model lies on the dashed line.",
    )
