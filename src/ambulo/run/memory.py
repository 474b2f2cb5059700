"""Hands freed memory back to the system."""

import ctypes
import sys

LONG_S = 12 * 3600
"""From here on, a recording's tables take enough memory to be worth making room for."""


def release_freed_memory() -> None:
    """On Linux, what NumPy has freed stays with the C library, where Polars cannot use it."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
