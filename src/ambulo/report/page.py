"""The parts of a page, and the page. All text is escaped; the page loads nothing and sends nothing."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup, escape

import ambulo
from ambulo.core.study import Failure
from ambulo.io.output import jsonable

ASSETS = Path(__file__).parent / "assets"
MAX_ROWS = 3000
SIMULATED = "The data is simulated. This page shows what ambulo reports; it says nothing about accuracy in real people."


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Caution:
    text: str


@dataclass(frozen=True)
class Cards:
    """Headline figures: value, and what it is."""

    items: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    folded: bool = False


@dataclass(frozen=True)
class Figure:
    """A Plotly figure."""

    title: str
    traces: Sequence[Mapping[str, Any]]
    layout: Mapping[str, Any]
    caption: str = ""
    wide: bool = False


@dataclass(frozen=True)
class Timelines:
    """One signal with its episodes at a time, picked from a list."""

    recordings: Sequence[Mapping[str, Any]]
    first: int = 0


@dataclass(frozen=True)
class Gallery:
    """One figure at a time, picked from a list by its title."""

    title: str
    figures: Sequence[Figure]


Columns = Mapping[str, Any]
"""A key -> its heading, or its heading and format."""
Block = Text | Caution | Cards | Table | Figure | Timelines | Gallery


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block | None] = field(default_factory=list)


def shown(value: Any, style: str = "") -> str:
    """A cell's text. `style` is a format, or `p` for a p-value. What was not measured is a dash, never 0."""
    if value is None or value == "" or (isinstance(value, float) and not math.isfinite(value)):
        return "–"
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple):
        return " to ".join(shown(item, style) for item in value) if shown(value[0]) != "–" else "–"
    if style == "p":
        return "<0.001" if value < 0.001 else f"{value:.3f}"
    return format(value, style or ("d" if isinstance(value, int) else ".3f"))


def with_interval(value: float, interval: Sequence[float], style: str = ".3f") -> str:
    return shown(value, style) + (f" ({shown(interval, style)})" if shown(interval) != "–" else "")


def with_sd(value: float, sd: float | None, style: str = ".3f") -> str:
    return shown(value, style) + (f" ± {shown(sd, style)}" if shown(sd) != "–" else "")


def table(
    title: str,
    rows: Iterable[Mapping[str, Any]],
    columns: Columns,
    caption: str = "",
    folded: bool = False,
) -> Table | None:
    """Columns with no value at all are left out."""
    rows = list(rows)
    if len(rows) > MAX_ROWS:
        rows, caption = rows[:MAX_ROWS], f"{caption} The first {MAX_ROWS} of {len(rows)} rows are shown."
    specs = {key: (spec, "") if isinstance(spec, str) else spec for key, spec in columns.items()}
    cells = {key: [shown(row.get(key), style) for row in rows] for key, (_, style) in specs.items()}
    kept = [key for key in specs if any(cell != "–" for cell in cells[key])]
    if not kept:
        return None
    return Table(title, [specs[key][0] for key in kept], list(zip(*(cells[key] for key in kept))), caption, folded)


def left_out(failures: Sequence[Failure], skipped: Sequence[Failure]) -> Section:
    columns = {"recording": "What", "reason": "Why"}
    return Section(
        "Left out",
        [
            table("Could not be read", (failure._asdict() for failure in failures), columns),
            table("Given no value", (failure._asdict() for failure in skipped), columns),
        ],
    )


def _script_data(value: Any) -> Markup:
    return Markup(json.dumps(value, separators=(",", ":")).replace("<", "\\u003c"))


def _plain_labels(value: Any) -> Any:
    """Plotly reads tags in its labels, so ours carry none."""
    if isinstance(value, str):
        return value.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    if isinstance(value, float):
        return float(f"{value:.5g}")
    if isinstance(value, dict):
        return {key: _plain_labels(item) for key, item in value.items()}
    return [_plain_labels(item) for item in value] if isinstance(value, list) else value


def render(title: str, subtitle: str, sections: Sequence[Section], simulated: bool = False) -> str:
    plotly = find_spec("plotly")  # Its script is all we need of it, and finding that is faster than importing it.
    assert plotly and plotly.origin
    scripts = (Path(plotly.origin).parent / "package_data" / "plotly.min.js", ASSETS / "page.js")
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(ASSETS), autoescape=True, trim_blocks=True)
    environment.filters |= {
        "kind": lambda block: type(block).__name__,
        "figure": lambda f: _script_data(_plain_labels(jsonable({"data": f.traces, "layout": f.layout}))),
        "figures": lambda figures: _script_data(
            _plain_labels(jsonable([{"data": f.traces, "layout": f.layout} for f in figures]))
        ),
        "prose": lambda text: Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text)))),
        "data": lambda value: _script_data(jsonable(value)),
    }
    return environment.get_template("page.html").render(
        title=title,
        subtitle=subtitle,
        banner=SIMULATED if simulated else "",
        sections=[section for section in sections if any(section.blocks)],
        scripts=[Markup(path.read_text(encoding="utf-8")) for path in scripts],
        version=ambulo.__version__,
    )
