"""Progress bars, on stderr."""

import sys
from collections.abc import Iterable, Iterator
from time import monotonic
from typing import TypeVar

T = TypeVar("T")
LOG_EVERY_S = 15
_showing = False


def track(items: Iterable[T], what: str, total: int) -> Iterator[T]:
    """Yield the items under a bar or, where stderr is a log, with a line now and then. Inner loops stay quiet."""
    global _showing
    if _showing or total < 2:
        yield from items
        return
    _showing = True
    try:
        yield from (_bar if sys.stderr.isatty() else _lines)(items, what, total)
    finally:
        _showing = False


def silence() -> None:
    """Leave the terminal to the process that hands out the work."""
    global _showing
    _showing = True


def _bar(items: Iterable[T], what: str, total: int) -> Iterator[T]:
    from rich import console, progress

    yield from progress.track(items, what, total=total, console=console.Console(stderr=True), transient=True)


def _lines(items: Iterable[T], what: str, total: int) -> Iterator[T]:
    logged = monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if monotonic() - logged > LOG_EVERY_S:
            logged = monotonic()
            print(f"{what}: {done} of {total}", file=sys.stderr, flush=True)
