"""How the page, its figures and the methods paragraph write numbers and lists."""

import math
from collections import Counter
from collections.abc import Iterable

from ambulo.report.page import NOT_MEASURED, shown
from ambulo.trials.record import Results


def labels_of(results: Results) -> dict[str, str]:
    """Each endpoint's label, by its name. One that two endpoints share is followed by the name."""
    uses = Counter(own.label for own in results.endpoints)
    return {own.name: own.label if uses[own.label] == 1 else f"{own.label} ({own.name})" for own in results.endpoints}


def decimals_for(size: float) -> int:
    """How many decimals give a number of this size three digits."""
    return min(8, max(0, 2 - math.floor(math.log10(abs(size))))) if size else 0


def numbers(*values: float | None) -> list[str]:
    """Values that belong together, with the decimals that give the largest three digits and no exponent.

    Up to two more decimals keep a small value, such as the end of an interval, from looking like 0.
    """
    sizes = [abs(value) for value in values if value and math.isfinite(value)] or [0]
    decimals = decimals_for(max(sizes))
    decimals = min(decimals + 2, max(decimals, decimals_for(min(sizes)) - 2))
    return [shown(value, "d" if isinstance(value, int) else f"z.{decimals}f") for value in values]


def estimated(value: float | None, low: float | None, high: float | None) -> str:
    """As "1.20 (0.40 to 2.00)", or the value alone where it has no interval."""
    middle, *ends = numbers(value, low, high)
    return middle if NOT_MEASURED in ends else f"{middle} ({ends[0]} to {ends[1]})"


def listed(names: Iterable[str]) -> str:
    """As "a, b and c"."""
    *first, last = list(names) or [""]
    return f"{', '.join(first)} and {last}" if first else last


def counted(count: int, one: str, many: str = "") -> str:
    """As "1 visit" or "3 visits". `many` is the plural, where an s does not make it."""
    return f"{count} {one if count == 1 else many or one + 's'}"


def qualified(text: str, condition: str | None) -> str:
    """The text, with the condition that it holds for if there is one."""
    return f"{text} (condition {condition})" if condition else text
