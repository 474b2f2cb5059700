"""The Python reference: every name that a package's `__init__.pyi` exports, for mkdocstrings to describe."""

import ast
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "src"


def exported() -> Iterator[tuple[str, dict[str, str]]]:
    """Each package, with its public names and where each is defined. Functions come first."""
    for stub in sorted(SOURCE.rglob("__init__.pyi"), key=lambda stub: stub.parent.parts):
        package = ".".join(stub.parent.relative_to(SOURCE).parts)
        names = {
            alias.asname or alias.name: f"{package.rsplit('.', line.level - 1)[0]}.{line.module}.{alias.name}"
            for line in ast.parse(stub.read_text(encoding="utf-8")).body
            if isinstance(line, ast.ImportFrom) and line.module
            for alias in line.names
        }
        yield package, {name: names[name] for name in sorted(names, key=str.swapcase)}


def python_reference() -> str:
    """Markdown, with each object under the name by which users call it."""
    parts = []
    for package, names in exported():
        parts.append(f"## `{package}`")
        parts += [
            f"::: {path}\n    options: {{heading: {package}.{name}, toc_label: {name}}}" for name, path in names.items()
        ]
    return "\n\n".join(parts)
