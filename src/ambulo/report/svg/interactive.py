"""The marks of a still figure as a Plotly figure, for a notebook."""

from collections.abc import Sequence

import numpy as np

from ambulo.display.figure import Figure, PlotlyJson
from ambulo.report import charts
from ambulo.report.svg.axes import Axis, Scale, fitted
from ambulo.report.svg.marks import Band, Bars, Intervals, Line, Mark, Points, Reference, Values

ROW_PX = 24


def as_figure(title: str, marks: Sequence[Mark], x: Axis, y: Axis, caption: str) -> Figure:
    """With the same ranges as `plot` gives them."""
    extents = [mark.extent() for mark in marks]
    across = fitted(x, [value for values, _ in extents for value in values], 5)
    up = fitted(y, [value for _, values in extents for value in values], 5)
    traces, named = [], {""}
    for mark in marks:
        legend = {"name": mark.name, "legendgroup": mark.name, "showlegend": mark.name not in named}
        traces.append(_trace(mark, across, up) | legend)
        named.add(mark.name)
    rows, layout = _axis(y, up), PlotlyJson()
    if up.names:
        rows["range"], layout["height"] = [up.high, up.low], max(200, 60 + ROW_PX * len(up.names))
    if y.notes:  # They are the ticks of a second axis, which Plotly draws only if a trace uses it.
        notes = {"ticktext": [" · ".join(row) for row in zip(*y.notes.values())], "side": "right", "showgrid": False}
        layout |= {
            "yaxis2": rows | notes | {"overlaying": "y"},
            "legend": {"orientation": "h", "yref": "container", "y": 0},
        }
        traces.append(charts.line([None], [None]) | {"yaxis": "y2"})
        caption += f" On the right: {' · '.join(y.notes)}."
    return charts.chart(title, traces, x.title, y.title, caption, x=_axis(x, across), y=rows, **layout)


def _axis(axis: Axis, scale: Scale) -> PlotlyJson:
    labels = [text.replace("\n", " ") for text in scale.ticks.values()]
    ticks = {"tickvals": list(scale.ticks), "ticktext": labels} if scale.names or axis.ticks else {}
    return {"range": [scale.low, scale.high], "zeroline": False, **ticks}


def _numbers(values: Values, scale: Scale) -> np.ndarray:
    return np.array([scale.names[value] if isinstance(value, str) else value for value in values], float)


def _trace(mark: Mark, x: Scale, y: Scale) -> PlotlyJson:
    match mark:
        case Reference():
            across = [x.low, x.high] if mark.x is None else _numbers([mark.x] * 2, x)
            up = [y.low, y.high] if mark.y is None else _numbers([mark.y] * 2, y)
            return charts.line(across, up, shade=charts.GREY, dash="dash" if mark.dash else "solid")
        case Intervals():
            at = np.repeat(_numbers(mark.at, y if mark.level else x), 3)
            uncut = np.array([mark.low, mark.high, [None] * len(mark.at)], float).T.ravel()
            ends, arrows = uncut.clip(-mark.reach, mark.reach), ("left", "right") if mark.level else ("down", "up")
            across, up = (ends, at) if mark.level else (at + mark.shift, ends)
            symbols = [f"triangle-{arrows[int(end > 0)]}" for end in ends]
            marker = {"symbol": symbols, "size": 10 * (abs(uncut) > mark.reach), "opacity": 1}
            return charts.line(across, up, shade=mark.colour, dots=True) | {"marker": marker}
        case Band():
            return charts.band(_numbers(mark.x, x), _numbers(mark.low, y), _numbers(mark.high, y), mark.colour)
        case Bars():
            bars = charts.bars(_numbers(mark.x, x) + mark.shift, _numbers(mark.y, y))
            return bars | {"width": mark.width, "marker": {"color": mark.colour}}
    assert isinstance(mark, Points)
    across, up = _numbers(mark.x, x) + mark.shift, _numbers(mark.y, y)
    if not len(across):  # Its key stays in the legend.
        across = up = np.array([np.nan])
    trace = charts.line(across, up, shade=mark.colour, dots=True) | {"opacity": 0.35 if mark.faint else 1}
    marker = {
        "size": 4 if mark.faint else 8,
        "color": mark.colour,
        "symbol": "circle-open" if mark.hollow else "circle",
    }
    if not isinstance(mark, Line):
        return trace | {"mode": "markers", "marker": marker}
    # A faint line keeps its small dots, or a person with one value would not show.
    return trace | {"mode": "lines+markers" if mark.dots or mark.faint else "lines", "marker": marker}
