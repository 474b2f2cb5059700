"""Holds what a command wrote against the manual's dictionary of columns."""

import re
from dataclasses import fields
from importlib import import_module

import polars as pl
from open_tables import PARTICIPANTS, PLACEHOLDERS
from tables import WRITTEN

CARRIED = [column.name for column in PARTICIPANTS.columns]
"""A summary ends with the study's own columns, which are these in a simulated one."""


def undefined_columns(words, folder, files="*"):
    """The columns of the tables in `folder` that the dictionary lacks for the command with these words."""
    listed = [table for names, own in WRITTEN.items() if {words[0], " ".join(words[:2])} & set(names) for table in own]
    placeholders = PLACEHOLDERS | {"<setting>": "|".join(_settings(words[0])) if "tune" in words else ""}

    def fits(name, pattern):
        return re.fullmatch(re.sub(r"<\w+>", lambda found: f"({placeholders[found[0]]})", re.escape(pattern)), name)

    missing = []
    for path in sorted(folder.rglob(files)):
        defined = [column.name for table in listed if fits(path.name, table.file) for column in table.columns]
        defined += CARRIED if path.name == "summary.csv" else []
        missing += [f"{path.name}: {name}" for name in _header(path) if not any(fits(name, own) for own in defined)]
    return missing


def _header(path):
    if path.suffix == ".parquet":
        return list(pl.read_parquet_schema(path))
    if path.name.endswith((".csv", ".episodes.txt")):
        return pl.read_csv(path, n_rows=0, separator="," if path.suffix == ".csv" else "\t", glob=False).columns
    return []


def _settings(job):
    methods = import_module(f"ambulo.{job}.methods").METHODS
    return [field.name for name in methods.listed for field in fields(methods.module(name).Settings)]
