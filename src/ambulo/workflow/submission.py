"""Another tool's predictions, tied to a study's recordings and checked for what would make a score wrong."""

from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from pathlib import Path

import polars as pl

from ambulo.core.errors import InputError
from ambulo.core.progress import track
from ambulo.core.study import Entry, Study
from ambulo.io.metadata.label_finder import ABOUT, RecordingFinder
from ambulo.io.read import read_blocks
from ambulo.workflow.clocks import LATE_S, Clock

THRESHOLD = 0.5
"""For a tool that gives just probabilities. It is fixed, since one chosen on the scored labels would flatter."""


def by_method(table: pl.DataFrame, default: str, key: Sequence[str]) -> dict[str, pl.DataFrame]:
    """Each method's rows, in the order in which they first come. A table without rows is one method's.

    Raises InputError if two of one method's rows agree in all of `key` that they have.
    """
    if "method" not in table.columns or table["method"].is_null().all():
        table = table.with_columns(method=pl.lit(default))
    require_filled(table, "method")
    methods = {str(name): rows for (name,), rows in table.partition_by("method", as_dict=True).items()}
    for rows in methods.values():
        _refuse_duplicates(rows, key)
    return methods or {default: table}


def with_empty(table: pl.DataFrame, kind: type[pl.DataType], *columns: str) -> pl.DataFrame:
    """With nulls for those of the columns that it lacks."""
    return table.with_columns(**{name: pl.lit(None, kind) for name in columns if name not in table.columns})


def by_recording(rows: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """The rows of each recording that has any."""
    return {str(name): own for (name,), own in rows.partition_by("recording", as_dict=True).items()}


def require_filled(table: pl.DataFrame, *columns: str) -> None:
    """Raises InputError if one of these columns is absent or has an empty cell."""
    for name in columns:
        if name not in table.columns:
            raise InputError(f"it has no column {name}. Add it.")
        if empty := table[name].null_count():
            raise InputError(f"{name} is empty in {empty} of its {table.height} rows. Fill it in, or delete them.")


def _refuse_duplicates(rows: pl.DataFrame, key: Sequence[str]) -> None:
    key = [name for name in key if name in rows.columns]
    is_new = pl.col(key[-1]).is_first_distinct()  # Within groups: a struct would copy each row's recording.
    if (twice := rows.filter(~(is_new.over(key[:-1]) if key[:-1] else is_new))).height:
        first = ", ".join(f"{name} {value}" for name, value in twice.select(key).row(0, named=True).items() if value)
        raise InputError(
            f"it has duplicated rows: {twice.height} repeat an earlier one, the first with {first}. Keep one of each, "
            "or tell tools and runs apart in a column called method."
        )


def check_probabilities(table: pl.DataFrame, *columns: str) -> None:
    """Raises InputError unless those of the columns that the table has run from 0 to 1."""
    for name in (name for name in columns if name in table.columns):
        values = table[name].drop_nulls().to_numpy()
        low, high = values.min(initial=1), values.max(initial=0)
        if low < 0 or high > 1 + 1e-6:
            remedy = "If these are percentages, divide by 100" if low >= 0 and high <= 100 else "Rescale it"
            raise InputError(f"{name} runs from {low:g} to {high:g}, but a probability lies from 0 to 1. {remedy}.")


def with_recordings(table: pl.DataFrame, study: Study, path: Path) -> pl.DataFrame:
    """With each row's `recording` and `subject` as the study names them.

    A row names its recording, or has the subject, task, visit and condition of just one. Rows about recordings that
    `Study.only` took out are dropped.
    """
    known = study.known or study.entries
    finder, about = RecordingFinder(known, known), [name for name in ("recording", *ABOUT) if name in table.columns]
    if not about and len({entry.name for entry in known}) > 1:
        raise InputError("it has no column recording. Add one that names each row's file, as the study does.")
    table = table.with_columns(key=pl.struct(about) if about else pl.lit(0))
    keys = table.unique("key", maintain_order=True)
    rows = [{name: row[name] for name in about if row[name]} for row in keys.to_dicts()]
    in_study = {entry.name.casefold() for entry in known}
    found = [_entry_of(_from_the_study(row, in_study), finder, path) for row in rows]
    if unknown := [" ".join(row.values()) for row, entry in zip(rows, found) if entry is None]:
        raise InputError(
            f"it names {len(unknown)} unknown recording{'s' * (len(unknown) > 1)}, such as '{unknown[0]}'. The study "
            f"calls its own like '{known[0].name}'. Correct the names, or delete those rows."
        )
    names = {"recording": [own.name for own in found if own], "subject": [own.subject for own in found if own]}
    keys = keys.select("key").hstack(pl.DataFrame(names, dict.fromkeys(names, pl.String)))
    table = table.drop(about).join(keys, "key", maintain_order="left").drop("key")
    return table.filter(pl.col("recording").is_in([entry.name for entry in study.entries]))


def _from_the_study(row: Mapping[str, str], in_study: Set[str]) -> Mapping[str, str]:
    """Without the folders above the study's own, which a tool that lists files leaves in their names."""
    parts = row.get("recording", "").replace("\\", "/").casefold().split("/")
    tails = ("/".join(parts[start:]) for start in range(len(parts)))
    return next(({**row, "recording": tail} for tail in tails if tail in in_study), row)


def _entry_of(row: Mapping[str, str], finder: RecordingFinder, path: Path) -> Entry | None:
    """By its name where that is enough, since a frame may have made the subject 007 into 7."""
    name = {"file": row["recording"]} if "recording" in row else {}
    for cells in ([name] if name else []) + [name | {key: row[key] for key in ABOUT if key in row}]:
        with suppress(InputError):
            return next((finder.entries[number] for number in finder.share_out([cells], path, True, False)), None)
    what = f"'{' '.join(row.values())}'" if row else "a row without a recording"
    raise InputError(f"{what} fits several recordings. Give each row's file, with its folder, in the column recording.")


def clocks_of(entries: Sequence[Entry]) -> dict[str, Clock]:
    """Of each file that can be read. A `Ledger` has those of the files that it has read anyway."""
    clocks = {}
    for entry in track(entries, "Checking clocks", len(entries)):
        with suppress(InputError):
            clocks[entry.name] = Clock.of(entry, read_blocks(entry, mend=False))
    return clocks


def check_times(rows: pl.DataFrame, clocks: Mapping[str, Clock]) -> None:
    """Raises InputError, with the likely cause, if a time lies outside its recording or an interval is reversed."""
    spans = "time_s" not in rows.columns
    if spans and (rows["start_s"].is_null() != rows["end_s"].is_null()).any():
        raise InputError("a row has just one of start_s and end_s. Fill in both.")
    if spans and (reversed_ := rows.filter(pl.col("end_s") < pl.col("start_s"))).height:
        raise InputError(f"a row of {reversed_['recording'][0]} ends before it starts. Give its end, not its length.")
    start, end = (pl.col(name) for name in (("start_s", "end_s") if spans else ("time_s", "time_s")))
    reach = rows.group_by("recording", maintain_order=True).agg(first=start.min(), last=start.max(), end=end.max())
    for name, first_s, last_s, end_s in reach.drop_nulls().rows():
        if (clock := clocks.get(name)) is None:
            continue
        # An episode that `analyze` found may end in the next of consecutive files.
        if not clock.holds(first_s, last_s) or end_s > 2 * clock.end_s - clock.start_s + LATE_S:
            raise InputError(
                f"the times of {name} run from {first_s:.10g} to {end_s:.10g}, but the recording runs from "
                f"{clock.start_s:.10g} to {clock.end_s:.10g} s. {_cause(clock, first_s, end_s)}."
            )


def _cause(clock: Clock, first: float, last: float) -> str:
    length_s = clock.end_s - clock.start_s
    if last - first > 2 * length_s and first >= 0 and last <= clock.samples and float(last).is_integer():
        return "They may be sample numbers or milliseconds: give seconds"
    if last - first > 2 * length_s and last - first <= 1000 * (length_s + LATE_S):
        return "They look like milliseconds: give seconds, or end the column's name in _ms"
    if clock.start_s > 0 and clock.holds(clock.start_s + first, clock.start_s + last):
        return f"They seem to count from its first sample, which is another clock: add {clock.start_s:.10g}"
    return "They are on another clock or in another unit, such as milliseconds: give seconds on the recording's own"
