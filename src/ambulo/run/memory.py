"""Hands freed memory back to the system."""

import ctypes
import sys


def release_freed_memory() -> None:
    """On Linux, what NumPy has freed stays with the C library, where Polars cannot use it."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
