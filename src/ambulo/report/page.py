"""The parts of a page, and the page. All text is escaped; the page loads nothing and sends nothing."""

import json
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import Field, dataclass, field
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import ClassVar, NamedTuple, Protocol, TypeAlias

import jinja2
import polars as pl
from markupsafe import Markup, escape

import ambulo
from ambulo.core.study import Failure
from ambulo.core.tables import Column, headings
from ambulo.display.figure import Figure, plain_labels
from ambulo.display.overview import NOT_MEASURED
from ambulo.io.output import Json, jsonable
from ambulo.report.review import Review
from ambulo.report.timeline import Timeline

ASSETS = Path(__file__).parent / "assets"
MAX_ROWS = 3000
SIMULATED = "The data is simulated. This page shows what ambulo reports; it says nothing about accuracy in real people."

Columns = Mapping[str, str | tuple[str, str]]
"""The columns of a page's table, in order: a key of the rows -> its heading, or its heading and format."""


class _Dataclass(Protocol):
    __dataclass_fields__: ClassVar[dict[str, Field]]


Record: TypeAlias = "Mapping[str, object] | NamedTuple | _Dataclass"
"""One row of a page's table: a dictionary, TypedDict, NamedTuple or dataclass. Fields not shown may hold anything."""


@dataclass(frozen=True)
class Text:
    """A paragraph. Words between backticks are set as code."""

    text: str


@dataclass(frozen=True)
class Caution:
    """A paragraph that stands out, for what a reader must know before trusting the numbers."""

    text: str


@dataclass(frozen=True)
class Cards:
    """Headline figures: value, and what it is."""

    items: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Table:
    """Cells that are already text. Make one with `table`."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    folded: bool = False


@dataclass(frozen=True)
class Drawing:
    """A still figure, which needs no script. Make one with `svg.plot`. `svg` is also the whole text of its file."""

    title: str
    svg: str
    caption: str = ""
    wide: bool = False
    as_figure: Callable[[], Figure] | None = field(default=None, compare=False)
    """The same marks for a notebook."""


@dataclass(frozen=True)
class Timelines:
    """One recording's timeline at a time, picked from a list."""

    recordings: Sequence[Timeline]
    first: int = 0


@dataclass(frozen=True)
class Gallery:
    """One figure at a time, picked from a list by its title."""

    title: str
    figures: Sequence[Figure]


@dataclass(frozen=True)
class Folded:
    """Still figures that show once the reader opens their title."""

    title: str
    drawings: Sequence[Drawing]


@dataclass(frozen=True)
class Links:
    """Links to other pages: text, and relative URL."""

    items: Sequence[tuple[str, str]]


Block = Text | Caution | Cards | Links | Table | Figure | Drawing | Folded | Timelines | Gallery | Review


@dataclass(frozen=True)
class Section:
    """A heading and its blocks. A block of None is left out, and so is a section with no other."""

    title: str
    blocks: Sequence[Block | None] = field(default_factory=list)


def shown(value: object, style: str = "") -> str:
    """A cell's text. `style` is a format, or `p` for a p-value. What was not measured is a dash, never 0."""
    if value is None or value == "" or (isinstance(value, float) and not math.isfinite(value)):
        return NOT_MEASURED
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple):
        return " to ".join(shown(item, style) for item in value) if shown(value[0]) != NOT_MEASURED else NOT_MEASURED
    if style == "p" and isinstance(value, int | float):
        return "<0.001" if value < 0.001 else f"{value:.3f}"
    return format(value, style or ("d" if isinstance(value, int) else ".3f"))


def with_interval(value: float, interval: Sequence[float], style: str = ".3f") -> str:
    """A value as "0.800 (0.700 to 0.900)", or alone where it has no interval."""
    return shown(value, style) + (f" ({shown(interval, style)})" if shown(interval) != NOT_MEASURED else "")


def with_sd(value: float, sd: float | None, style: str = ".3f") -> str:
    """A value as "0.800 ± 0.050", or alone where it has no standard deviation."""
    return shown(value, style) + (f" ± {shown(sd, style)}" if shown(sd) != NOT_MEASURED else "")


def _by_key(row: Record) -> Mapping[str, object]:
    if isinstance(row, Mapping):
        return row
    return row._asdict() if isinstance(row, tuple) else vars(row)


def table(
    title: str,
    rows: pl.DataFrame | Iterable[Record],
    columns: Columns | Iterable[Column],
    caption: str = "",
    folded: bool = False,
) -> Table | None:
    """Lay out rows for a page. Columns with no value at all are left out; with none left, there is no table.

    Parameters
    ----------
    rows : polars.DataFrame, or dictionaries, NamedTuples or dataclasses
        The first `MAX_ROWS` are shown. A key that a row lacks is not measured.
    columns : Columns, or Column objects
        Formats are those of `shown`. A `Column` with no heading stays off the page.
    folded : bool
        Show just the title until the reader opens it.
    """
    rows = rows if isinstance(rows, pl.DataFrame) else list(rows)
    if len(rows) > MAX_ROWS:
        rows, caption = rows[:MAX_ROWS], f"{caption} The first {MAX_ROWS} of {len(rows)} rows are shown."
    records = rows.to_dicts() if isinstance(rows, pl.DataFrame) else [_by_key(row) for row in rows]
    columns = columns if isinstance(columns, Mapping) else headings(columns)
    specs = {key: (spec, "") if isinstance(spec, str) else spec for key, spec in columns.items()}
    cells = {key: [shown(row.get(key), style) for row in records] for key, (_, style) in specs.items()}
    kept = [key for key in specs if any(cell != NOT_MEASURED for cell in cells[key])]
    if not kept:
        return None
    return Table(title, [specs[key][0] for key in kept], list(zip(*(cells[key] for key in kept))), caption, folded)


def left_out(failures: Sequence[Failure], skipped: Sequence[Failure]) -> Section:
    """The section that lists what could not be read (`failures`) and what was read but got no value (`skipped`)."""
    columns = {"recording": "What", "reason": "Why"}
    tables = [table("Could not be read", failures, columns), table("Given no value", skipped, columns)]
    return Section("Left out", tables)


def _script_data(value: object) -> Markup:
    return Markup(json.dumps(value, separators=(",", ":")).replace("<", "\\u003c"))


def _for_plotly(figure: Figure) -> Json:
    """Numbers keep five digits, for a smaller page."""
    return plain_labels(jsonable({"data": figure.traces, "layout": figure.layout}), digits=5)


@cache
def template(name: str) -> jinja2.Template:
    """A template among the assets. It escapes all that it is given."""
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(ASSETS), autoescape=True, trim_blocks=True)
    environment.filters |= {
        "kind": lambda block: type(block).__name__,
        "figure": lambda figure: _script_data(_for_plotly(figure)),
        "figures": lambda figures: _script_data([_for_plotly(figure) for figure in figures]),
        "prose": lambda text: Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text)))),
        "data": _script_data,
    }
    return environment.get_template(name)


def _scripts(sections: Sequence[Section]) -> list[Path]:
    """Plotly's script is some megabytes long, so only a page that draws with it carries it."""
    if not any(isinstance(block, Figure | Timelines | Gallery) for section in sections for block in section.blocks):
        return [ASSETS / "page.js"]
    plotly = find_spec("plotly")  # Its script is all we need of it, and finding that is faster than importing it.
    assert plotly and plotly.origin
    return [Path(plotly.origin).parent / "package_data" / "plotly.min.js", ASSETS / "page.js"]


def render(title: str, subtitle: str, sections: Sequence[Section], simulated: bool = False) -> str:
    """The whole page as HTML, with its scripts inside. `simulated` adds the banner that says so."""
    return template("page.html").render(
        title=title,
        subtitle=subtitle,
        banner=SIMULATED if simulated else "",
        sections=[section for section in sections if any(section.blocks)],
        scripts=[path.read_bytes().decode() for path in _scripts(sections)],
        version=ambulo.__version__,
    )
