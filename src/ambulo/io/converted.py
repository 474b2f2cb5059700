"""The Parquet files of `convert`, whose metadata hold what the columns cannot, such as the time of day."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import polars as pl

from ambulo.core.recording import SCALARS, Recording
from ambulo.core.study import Entry, Part, holds_markers
from ambulo.io.file_errors import naming_file, unexpected_content
from ambulo.io.formats.parquet import scanned
from ambulo.io.packed import seekable, unpacked
from ambulo.io.raw import BLOCK_ROWS
from ambulo.io.standard.standardise import MAX_MAGNITUDE

KEY, VIRTUAL_KEY = "ambulo", "ambulo_virtual_sensors"
ABOUT = [field.name for field in fields(Recording) if field.name not in ("time_s", "channels", "filled_s")]


def metadata(last_block: Recording, source: Entry) -> dict[str, str]:
    """The Parquet metadata for a recording, from its last block, which has the notes of all."""
    about = {name: getattr(last_block, name) for name in ABOUT}
    text = json.dumps(about, default=lambda value: value.item() if isinstance(value, np.generic) else dict(value))
    return {KEY: text} | ({VIRTUAL_KEY: "yes"} if source.parts and are_virtual(source.parts) else {})


def blocks(part: Part, afresh: Iterator[Recording]) -> Iterator[Recording]:
    """A converted file's samples as they were written, so that their clock and units are not judged twice.

    `afresh` reads the part like any other file. It serves all other files, and options that change the samples.
    """
    options = part.options
    with naming_file(part.path):
        if (about := _about(part.path)) is None:
            yield from afresh
        elif options.site_map or options.columns or options.acc_unit or options.gyr_unit or options.rate_hz:
            yield from (_with_history(block, about) for block in afresh)
        else:
            yield from _as_written(part.path, about)


def are_virtual(parts: Sequence[Part]) -> bool:
    """Whether the sensors of all these files are made from markers, or were before they were converted."""
    return all(holds_markers(part.path) or VIRTUAL_KEY in _stored(part.path) for part in parts)


def _stored(path: Path) -> dict[str, str]:
    if unpacked(path).suffix != ".parquet" or not path.is_file():
        return {}
    with seekable(path) as file:
        return pl.read_parquet_metadata(file)


def _about(path: Path) -> Recording | None:
    """All that was known of the recording, with no samples. None for a file that `convert` did not write."""
    if (text := _stored(path).get(KEY)) is None:
        return None
    with unexpected_content():
        about = Recording(np.empty(0), {}, **{name: value for name, value in json.loads(text).items() if name in ABOUT})
        return replace(about, notes=tuple(about.notes), repairs=tuple(about.repairs))


def _with_history(block: Recording, about: Recording) -> Recording:
    with unexpected_content():
        faults, repairs = {**about.faults, **block.faults}, (*about.repairs, *block.repairs)
        return replace(block, origin_s=block.origin_s + about.origin_s, faults=faults, repairs=repairs)


def _as_written(path: Path, about: Recording) -> Iterator[Recording]:
    with scanned(path) as table:
        for start in range(0, table.select(pl.len()).collect().item(), BLOCK_ROWS):
            frame = table.slice(start, BLOCK_ROWS).collect(engine="in-memory")
            with unexpected_content():
                block = replace(about, time_s=frame["time_s"].to_numpy(), channels=_channels(frame.drop("time_s")))
            yield block


def _channels(frame: pl.DataFrame) -> dict[str, np.ndarray]:
    frame = frame.cast(pl.Float32).select(pl.when(pl.all().abs() < MAX_MAGNITUDE).then(pl.all()))
    names = dict.fromkeys(column if column in SCALARS else column[:-2] for column in frame.columns)
    return {
        name: frame[name].to_numpy() if name in SCALARS else frame.select(f"{name}_{a}" for a in "xyz").to_numpy()
        for name in names
    }
