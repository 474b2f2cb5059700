"""The order of visits, as far as their names tell it."""

import re
from collections.abc import Iterable

from ambulo.core.study import natural_order
from ambulo.io.tabular.columns import plain

_EARLY = (r"screen.*|run_?in", r"base.*|bl|pre.*|before.*|test")


def visit_order(visit: str) -> tuple[int, list[tuple[str, float]]]:
    """A sort key: screening, then the baseline, then the others with V2 before V10."""
    rank = next((place for place, words in enumerate(_EARLY) if re.fullmatch(words, plain(visit))), len(_EARLY))
    return rank, natural_order(visit)


def visits_in_order(visits: Iterable[str]) -> list[str]:
    """The distinct names but the empty one."""
    return sorted(sorted(set(visits) - {""}), key=visit_order)
