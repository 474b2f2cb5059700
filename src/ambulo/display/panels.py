"""Signals and stretches of time in panels, one below another, on one clock."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ambulo.display.figure import Figure, PlotlyJson, colour

FIGURE_BINS, MAX_BINS, MIN_BINS = 100_000, 10_000, 1500
"""The lines of a figure share `FIGURE_BINS`, within these limits for each."""
PANEL_PX, LANE_PX, BETWEEN_PX = 150, 26, 18


class Panel(NamedTuple):
    """Traces, with `x` in seconds, against one y axis. Its `title` has the unit."""

    title: str
    traces: Sequence[PlotlyJson]
    height_px: int = PANEL_PX
    axis: PlotlyJson | None = None
    """Further settings of Plotly's y axis."""


class Spans(NamedTuple):
    """Stretches of time in one colour. `bounds_s` has shape (stretches, 2)."""

    name: str
    colour: str
    bounds_s: np.ndarray


class Envelope:
    """Draws signals of one clock. A long one is drawn by its least and greatest value in each bin, so no peak is lost.

    Parameters
    ----------
    time_s : ndarray, shape (samples,)
        Rising.
    gaps_s : ndarray, shape (gaps, 2)
        The times on both sides of each gap. No line crosses one.
    lines : int
        How many the figure will have.
    """

    def __init__(self, time_s: np.ndarray, gaps_s: np.ndarray, lines: int) -> None:
        bins = int(np.clip(FIGURE_BINS // max(lines, 1), MIN_BINS, MAX_BINS))
        self._first: np.ndarray | None = None
        self.caption = ""
        if len(time_s) > 2 * bins:
            edges_s, bin_s = np.linspace(time_s[0], time_s[-1], bins, endpoint=False, retstep=True)
            # Of more gaps than there are bins, the short ones could not be seen.
            gaps_s = gaps_s[np.argsort(gaps_s[:, 0] - gaps_s[:, 1])[:bins]]
            self._first = np.unique(np.searchsorted(time_s, np.r_[edges_s, gaps_s[:, 1]]))
            self._last = np.r_[self._first[1:], len(time_s)] - 1
            time_s = np.column_stack([time_s[self._first], time_s[self._last]]).ravel()
            self.caption = f"The least and the greatest value in every {bin_s:.2g} s are drawn."
        self._breaks = np.searchsorted(time_s, gaps_s[:, 1])
        self._time_s = np.insert(time_s, self._breaks, np.nan)

    def line(self, name: str, values: np.ndarray, shade: str) -> PlotlyJson:
        """One signal's trace, in the colour `shade`.

        Parameters
        ----------
        values : ndarray, shape (samples,)
            NaN leaves a gap.
        """
        if self._first is not None:
            ranges = np.column_stack([np.fmin.reduceat(values, self._first), np.fmax.reduceat(values, self._first)])
            falls = values[self._first] > values[self._last]  # Then the greatest comes first, to keep the shape.
            values = np.where(falls[:, None], ranges[:, ::-1], ranges).ravel()
        trace = line(name, self._time_s, np.insert(values.astype(np.float32), self._breaks, np.nan), shade)
        return trace if self._first is None else trace | {"opacity": 0.6}  # Or one envelope would hide another.

    def switch(self, title: str, values: np.ndarray, shade: str) -> Panel:
        """A low panel for a signal that is on or off.

        Parameters
        ----------
        values : ndarray, shape (samples,)
            0, 1, or NaN where it is not known.
        """
        trace = self.line("", values, shade) | {"line": {"color": shade, "width": 2, "shape": "hv"}}
        return Panel(title, [trace], 50, {"range": [-0.1, 1.1], "tickvals": [0, 1], "ticktext": ["no", "yes"]})


def line(name: str, time_s: np.ndarray, values: np.ndarray, shade: str = colour(0)) -> PlotlyJson:
    """A thin line. With no name, it is not in the legend.

    Parameters
    ----------
    time_s, values : ndarray, shape (points,)
        NaN leaves a gap.
    """
    return {"mode": "lines", "x": time_s, "y": values, "name": name, "line": {"color": shade, "width": 1}}


def boxes(spans: Spans, low: float, high: float, outlined: bool = True) -> PlotlyJson:
    """A box from `low` to `high` for each stretch. An outline keeps a short one in sight, but makes it look longer."""
    x = np.column_stack([np.repeat(spans.bounds_s, 2, axis=1), np.full(len(spans.bounds_s), np.nan)]).ravel()
    y = np.tile(np.array([low, high, high, low, np.nan], np.float32), len(spans.bounds_s))
    style = {"fill": "toself", "fillcolor": spans.colour, "hoverinfo": "name", "hoveron": "fills"}
    return line(spans.name, x, y) | style | {"line": {"color": spans.colour, "width": 0.5 * outlined}}


def lanes(by_lane: Mapping[str, Sequence[Spans]], tiled: str = "") -> Panel:
    """A strip for each name. In the lane `tiled` the stretches fill the time between them, and so have no outline."""
    traces = [
        boxes(spans, place - 0.42, place + 0.42, lane != tiled) | ({"showlegend": False} if spans.name == lane else {})
        for place, (lane, own) in enumerate(by_lane.items())
        for spans in own
    ]
    axis = {"range": [len(by_lane) - 0.5, -0.5], "tickvals": list(range(len(by_lane))), "ticktext": list(by_lane)}
    return Panel("", traces, LANE_PX * len(by_lane), axis | {"showgrid": False, "fixedrange": True})


def over_time(title: str, panels: Sequence[Panel], caption: str = "") -> Figure:
    """The panels from top to bottom. They zoom together, and traces of one name share an entry in the legend."""
    times_s = np.concatenate([[np.nan], *(trace["x"] for panel in panels for trace in panel.traces)])
    span_s = np.fmax.reduce(times_s) - np.fmin.reduce(times_s)
    unit_s, unit = (3600, "h") if span_s > 7200 else (60, "min") if span_s > 900 else (1, "s")
    top_px = height_px = sum(panel.height_px + BETWEEN_PX for panel in panels) - BETWEEN_PX
    layout: PlotlyJson = {"height": height_px + 50}
    traces, named = [], {""}
    for number, panel in enumerate(panels, 1):
        own = str(number) if number > 1 else ""
        domain = [(top_px - panel.height_px) / height_px, top_px / height_px]
        label = {"text": panel.title, "font": {"size": 11}}
        layout[f"yaxis{own}"] = {"title": label, "domain": domain, "zeroline": False, **(panel.axis or {})}
        layout["xaxis"] = {"title": {"text": f"Time, {unit}"}, "anchor": f"y{own}", "zeroline": False}
        top_px -= panel.height_px + BETWEEN_PX
        for trace in panel.traces:
            legend = {"showlegend": trace["name"] not in named, "legendgroup": trace["name"]}
            traces.append({"type": "scatter", **legend, **trace, "x": trace["x"] / unit_s, "yaxis": f"y{own}"})
            named.add(trace["name"])
    return Figure(title, traces, layout, caption, wide=True)
