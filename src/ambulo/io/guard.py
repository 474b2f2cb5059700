"""Turns whatever goes wrong inside a file into one message that names the file."""

import csv
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import fastexcel
import polars as pl

from ambulo.errors import InputError


@contextmanager
def blaming(path: Path | str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if str(error).startswith(f"{path}: "):
            raise
        raise type(error)(f"{path}: {error}") from error
    except FileNotFoundError as error:
        raise InputError(f"{error.filename or path}: there is no such file. Check the path.") from error
    except (
        OSError,
        csv.Error,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        NotImplementedError,
        fastexcel.FastExcelError,
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
    ) as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(f"{path}: it cannot be read ({cause}). Copy or export it again.") from error


@contextmanager
def unexpected_content() -> Iterator[None]:
    """Around code that picks values out of a stranger's JSON, HDF5 or binary structure, and around nothing more."""
    try:
        yield
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RuntimeError) as error:
        raise InputError(f"it is damaged or not laid out as expected ({str(error)[:200]}). Export it again.") from error
