"""Turns whatever goes wrong inside a file into one message that names the file."""

import csv
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import fastexcel
import polars as pl

from ambulo.core.errors import InputError
from ambulo.core.study import Entry

# The folders of an absolute path, or of one whose start a library has cut to "...".
FOLDERS = re.compile(r"""(?:(?<![\w.])(?:[A-Za-z]:)?|\.\.\.[^/\\'":]*)[/\\]+(?! )(?:[^/\\'":]+[/\\]+)*""")


def _cause(error: BaseException) -> str:
    """A library's own words, which may reach a report, without the folders of any path in them."""
    words = getattr(error, "strerror", None) or str(error)
    return FOLDERS.sub("", words.strip().partition("\n")[0])[:200]


def _without_folders(message: str, entry: Entry) -> str:
    """Names files as the study does. The folders above it may name a user or a patient, and reports are shared."""
    for path in (path for part in entry.parts for path in (part.path, part.options.standing_trial) if path):
        inside = Path(entry.name).parent if path.as_posix().endswith(f"/{entry.name}") else Path()
        above = path.parents[len(inside.parts)]
        for folder in (above.absolute(), above):
            for start in (folder, *folder.parents):  # A companion file may lie higher up.
                if start.name:
                    message = re.sub(rf"(?<![\w./\\-]){re.escape(str(start))}[/\\]", "", message)
    return message


@contextmanager
def reading(entry: Entry) -> Iterator[None]:
    """Around all reading of a recording, since its failure is written into reports, tables and models."""
    try:
        with naming_file(entry.parts[0].path if len(entry.parts) == 1 else entry.name):
            yield
    except InputError as error:
        raise type(error)(_without_folders(str(error), entry)) from error


@contextmanager
def naming_file(path: Path | str) -> Iterator[None]:
    """Turns a failure to read into an InputError that starts with `path`, once however they are nested."""
    try:
        yield
    except InputError as error:
        if str(error).startswith((f"{path}: ", f"{path}{os.sep}")):  # The second is a file in this ZIP file.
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
        UnicodeDecodeError,
        NotImplementedError,
        fastexcel.FastExcelError,
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
    ) as error:
        raise InputError(f"{path}: it cannot be read ({_cause(error)}). Copy or export it again.") from error


@contextmanager
def unexpected_content() -> Iterator[None]:
    """Around code that picks values out of a stranger's JSON, HDF5 or binary structure, and around nothing more."""
    try:
        yield
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RuntimeError, ArithmeticError) as error:
        raise InputError(f"it is damaged or not laid out as expected ({_cause(error)}). Export it again.") from error
