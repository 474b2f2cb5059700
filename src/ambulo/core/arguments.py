"""List arguments as people give them: one item needs no brackets."""

from collections.abc import Iterable, Mapping
from typing import Any


def as_list(given: Any) -> list[Any]:
    """A string, a path, a study or a model is one item, never its letters. None is no item."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping) else [given]


def as_names(given: str | Iterable[str] | None) -> list[str] | None:
    """Sites, methods or tasks. A lone string is read as on the command line, so "a,b" is two. None stays None."""
    if isinstance(given, str):
        return [name.strip() for name in given.split(",") if name.strip()] or None
    return None if given is None else [str(name) for name in as_list(given)]
