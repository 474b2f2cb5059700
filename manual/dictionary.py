"""Writes the dictionary of columns as Markdown."""

import html

from tables import WRITTEN, Table

from ambulo.core.measure import Measure
from ambulo.core.tables import IDENTITY, Column


def column_dictionary() -> str:
    """A section for each command, and in it a table for each file. What has been defined is not defined again."""
    parts, first_in = ["## Whose row it is", _definitions(IDENTITY)], dict[Table, str]()
    for commands, tables in WRITTEN.items():
        parts.append(f"## {', '.join(f'`{command}`' for command in commands)}")
        again = [f"`{table.file}` as under `{first_in[table]}`" for table in tables if table in first_in]
        if again:
            parts.append(f"Also written: {'; '.join(again)}.")
        for table in tables:
            if table not in first_in:
                first_in[table] = commands[0]
                parts += _section(table)
    return "\n\n".join(parts)


def _section(table: Table) -> list[str]:
    borrowed = table.like.columns if table.like else ()
    whose = [f"`{column.name}`" for column in table.columns if column in IDENTITY]
    own = [column for column in table.columns if column not in (*IDENTITY, *borrowed)]
    about = [f"A row is {table.row}."]
    if whose:
        about.append(f"Whose it is: {', '.join(whose)}.")
    if table.like:
        about.append(f"Columns that are not below are as in `{table.like.file}`.")
    return [f"### `{table.file}`", " ".join([*about, table.note]), _definitions(own)]


def _definitions(columns: list[Column] | tuple[Column, ...]) -> str:
    rows = [f"| `{column.name}` | {column.unit} | {_cell(column)} |" for column in columns]
    return "\n".join(["| Column | Unit | Definition |", "|---|---|---|", *rows]) if rows else ""


def _cell(column: Column) -> str:
    pooling = f" Pooled: {column.pooling.words}." if isinstance(column, Measure) else ""
    return html.escape(column.definition + pooling, quote=False).replace("|", "&#124;").replace("*", r"\*")
