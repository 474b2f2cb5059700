"""An object's short account of itself, as HTML for a notebook."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

MAX_LINES, MAX_ROWS, MAX_COLUMNS, MAX_NAMES, MAX_LETTERS = 10, 8, 10, 12, 60
NOT_MEASURED = "–"
# No colour is set, so the notebook's theme decides. The classes keep MathJax from reading a `$` as the start of maths.
_OPENING = '<div class="ambulo tex2jax_ignore mathjax_ignore">'
_CELL = "text-align:left;vertical-align:top;padding:2px 12px 2px 0"


def duration(minutes: float) -> str:
    """A length of time, in seconds, minutes or hours."""
    if minutes < 1:
        return f"{60 * minutes:.0f} s"
    return f"{minutes:.1f} min" if minutes < 120 else f"{minutes / 60:.1f} h"


def some(names: Sequence[str], most: int = MAX_NAMES) -> list[str]:
    """The first few, and then how many more there are."""
    return [*names[:most], f"and {len(names) - most} more"] if len(names) > most + 1 else list(names)


def abridged(lines: Sequence[str]) -> list[str]:
    """Of many lines, the first and the last few: a warning tends to come at the end."""
    half = MAX_LINES // 2
    if len(lines) <= MAX_LINES + 1:
        return list(lines)
    return [*lines[:half], f"({len(lines) - 2 * half} more lines)", *lines[-half:]]


def sizes(tables: Mapping[str, "pl.DataFrame"]) -> list[str]:
    """Each table's name, with its number of rows."""
    return [f"{name} ({table.height})" for name, table in tables.items()]


def overview(
    title: str, facts: Mapping[str, str | Sequence[str]], lines: Sequence[str] = (), table: "pl.DataFrame | None" = None
) -> str:
    """HTML with no script and nothing to load. All text is escaped.

    Parameters
    ----------
    facts : mapping of str to text, or to a list of names
        An empty one is left out.
    lines : sequence of str
        Sentences below the facts.
    table : polars.DataFrame, optional
        Its first rows and columns come last.
    """
    texts = {name: fact if isinstance(fact, str) else ", ".join(some(fact)) for name, fact in facts.items() if fact}
    listed = "".join(f"<tr>{_cell('th', name)}{_cell('td', text, True)}</tr>" for name, text in texts.items())
    said = "".join(f"<li>{escape(line)}</li>" for line in abridged(lines))
    parts = [f"<b>{escape(title)}</b>", listed and f"<table>{listed}</table>", said and f"<ul>{said}</ul>"]
    return "".join([_OPENING, *parts, _head(table) if table is not None and table.height else "", "</div>"])


def _cell(tag: str, text: str, wraps: bool = False) -> str:
    return f'<{tag} style="{_CELL}{"" if wraps else ";white-space:nowrap"}">{escape(text)}</{tag}>'


def _text(value: object) -> str:
    if value is None or value == "" or value != value:
        return NOT_MEASURED
    text = (f"{value:.3g}" if abs(value) < 1 else f"{value:.2f}") if isinstance(value, float) else str(value)
    return text if len(text) <= MAX_LETTERS else text[: MAX_LETTERS - 1] + "…"


def _head(table: "pl.DataFrame") -> str:
    """An empty column gives its place to another."""
    filled = [own.name for own in table if own.count() and not (own.dtype.to_python() is str and (own == "").all())]
    names = filled[:MAX_COLUMNS]
    rows = [[_cell("th", name) for name in names]]
    rows += [[_cell("td", _text(value)) for value in row] for row in table.head(MAX_ROWS)[names].rows()]
    grid = "".join(f"<tr>{''.join(row)}</tr>" for row in rows)
    counts = f"{len(rows) - 1} of {table.height} rows and {len(names)} of {table.width} columns"
    rest = f"<small>{counts}</small>" if (len(rows) - 1, len(names)) != table.shape else ""
    return f'<div style="overflow-x:auto"><table>{grid}</table></div>{rest}'
