"""A result's figures, by name, for `plot()`. They are those of its page."""

from base64 import b64decode
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ambulo.core.errors import InputError
from ambulo.display import panels
from ambulo.display.figure import Figure, colour
from ambulo.display.overview import some
from ambulo.report.page import Block, Caution, Drawing, Folded, Gallery, Section, Timelines
from ambulo.report.timeline import TILED_LANE, Curve, Timeline, band_bounds_s

SIMULATED = "The data is simulated, so this says nothing about accuracy in real people."
Plots = Mapping[str, Callable[[], Figure]]
"""Each figure is made once it is asked for. The first is the main one."""


def plots_in(sections: Sequence[Section], simulated: bool = False, one_job: bool = True) -> Plots:
    """A page's figures, as "Section: title".

    Seen alone, each needs its section's cautions in its caption. On the page of `one_job`, those of the first section
    hold for all.
    """
    plots: dict[str, Callable[[], Figure]] = {}
    for section in sections:
        blocks = [*(sections[0].blocks if one_job else ()), *section.blocks]
        cautions = [SIMULATED] * simulated + list(dict.fromkeys(own.text for own in blocks if isinstance(own, Caution)))
        for title, draw in (found for block in section.blocks for found in _figures_in(block)):
            name = f"{section.title}: {title}"
            plots[f"{name} ({len(plots) + 1})" if name in plots else name] = partial(_with_cautions, draw, cautions)
    return plots


def drawn_from(sections: Sequence[Section], simulated: bool = False, one_job: bool = True) -> Callable[[], Plots]:
    """An outcome's `draw`. It keeps the figures of these sections, and nothing else of them."""
    return partial(dict, plots_in(sections, simulated, one_job))


def chosen(plots: Plots, name: str | None) -> Figure:
    """The first, the one of this name, or the one whose name holds this text. Raises InputError for any other."""
    if not plots:
        raise InputError("This result has nothing to plot. Its values are in its tables.")
    if name is None:
        return next(iter(plots.values()))()
    found = [own for own in plots if own == name] or [own for own in plots if str(name).casefold() in own.casefold()]
    if len(found) != 1:
        fault = f"fits {len(found)} plots" if found else "fits no plot"
        raise InputError(f"name '{name}' {fault}. Give one of: {'; '.join(some(found or list(plots)))}.")
    return plots[found[0]]()


def _with_cautions(draw: Callable[[], Figure], cautions: Sequence[str]) -> Figure:
    figure = draw()
    return replace(figure, caption=" ".join([figure.caption, *cautions]).strip())


def _figures_in(block: Block | None) -> Iterator[tuple[str, Callable[[], Figure]]]:
    match block:
        case Figure():
            yield block.title, partial(replace, block)
        case Drawing() if block.as_figure:
            yield block.title, block.as_figure
        case Gallery():
            yield from ((f"{block.title}: {own.title}", partial(replace, own)) for own in block.figures)
        case Folded():
            yield from (found for own in block.drawings for found in _figures_in(own))
        case Timelines():
            for own in [*block.recordings[block.first :], *block.recordings[: block.first]]:
                yield own["title"], partial(_timeline, own)


def _unpacked(curve: Curve) -> tuple[np.ndarray, np.ndarray]:
    """Its times, in s, and its values, with NaN after each unbroken run."""
    values = np.frombuffer(b64decode(curve["values"]), np.uint8) * curve["high"] / 255
    starts_s, bins = np.array(curve["runs"]).T
    per_bin = round(len(values) / bins.sum())
    counts = bins.astype(int) * per_bin
    ends = counts.cumsum()
    into_run = np.arange(1, len(values) + 1) - np.repeat(ends - counts, counts)
    time_s = np.repeat(starts_s, counts) + into_run * curve["bin_s"] / per_bin
    return np.insert(time_s, ends, np.nan), np.insert(values, ends, np.nan)


def _timeline(timeline: Timeline) -> Figure:
    """From the same packed values that the page's script draws."""
    signal, by_lane = timeline["signal"], dict[str, list[panels.Spans]]()
    for band in sorted(timeline["bands"], key=lambda band: band["lane"]):
        by_lane.setdefault(band["lane"], []).append(panels.Spans(band["name"], band["colour"], band_bounds_s(band)))
    traces = [panels.boxes(spans, 0, signal["high"]) for spans in by_lane.pop("", [])]
    drawn = [panels.Panel(signal["name"], [*traces, panels.line("", *_unpacked(signal), "#22384a")], 220)]
    if by_lane:
        drawn.append(panels.lanes(by_lane, TILED_LANE))
    if chance := timeline["chance"]:
        time_s, values = _unpacked(chance["curve"])
        level = panels.line("Threshold", time_s[[0, -2]], np.full(2, chance["threshold"]), "#55616d")
        lines = [panels.line("", time_s, values, colour(1)), level]
        drawn.append(panels.Panel(chance["curve"]["name"], lines, 90, {"range": [-0.03, 1.03]}))
    return panels.over_time(timeline["title"], drawn, "The size of one sensor's signal, with what was found.")
