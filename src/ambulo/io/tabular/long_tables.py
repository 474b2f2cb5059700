"""Long tables, whose rows belong to several sensors, kinds of signal, people or trials.

Sensors and kinds are taken apart. People and trials are refused, since each is a recording of its own.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise

import numpy as np
import polars as pl

from ambulo.core.errors import InputError
from ambulo.core.recording import SCALARS, kind_of, sensor_of
from ambulo.core.study import ReadOptions
from ambulo.core.tables import Cell
from ambulo.io.raw import UNNAMED, Raw
from ambulo.io.standard.sites import sites_of
from ambulo.io.tabular.columns import ANY_KIND, KIND_WORDS, Columns, bare_axis, plain, site_named
from ambulo.io.tabular.dates import DateReader
from ambulo.io.tabular.frames import from_frames, to_raw

_ID = r"_?(id|name|no|nr|num|number|idx|index|code)?"
SENSOR = re.compile(
    rf"(sensor|device|dev|imu|node|module|monitor|tracker|serial){_ID}|(tag|unit|board)_?id|mac(_?address)?|site"
    r"|placement|body_?(part|site|location|segment)|(sensor|device|imu)_?(label|serial|location|position|type|kind)"
)
PERSON = re.compile(rf"(subject|subj|sub|participant|patient|person|user|volunteer){_ID}|pid")
TRIAL = re.compile(rf"(trial|session|visit|run|recording|record|file|take|rep|repetition){_ID}")
KIND = re.compile(rf"(?P<before>.*?)(?<![a-z])(?=[a-z]{{3}})(?:{ANY_KIND})(?![a-z])(?P<after>.*)")
LETTERS = {"a": "acc", "g": "gyr", "m": "mag"}
MAX_IDS, MAX_WATCHED, HEAD_ROWS, PROBE_ROWS = 32, 16, 100, 1 << 13


@dataclass(frozen=True)
class Table:
    """A table that can be read more than once. The columns of its frames are named by their position."""

    names: Sequence[str]
    columns: Columns
    head: Callable[[int], Sequence[Cell]]
    """The first cells of a column."""
    frames: Callable[[Sequence[int]], Iterator[pl.DataFrame]]
    """These columns, a block of rows at a time."""


def first_cells(column: pl.Series) -> list[Cell]:
    """A column's first `HEAD_ROWS` cells, or none if they are of a type that cannot be an id."""
    plain_type = column.dtype.is_numeric() or column.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Boolean)
    return column.head(HEAD_ROWS).to_list() if plain_type else []


def sensors_in(table: Table, options: ReadOptions) -> list[Iterator[Raw]]:
    """The blocks of each series that has its own rows. Most tables hold one.

    Raises InputError, at once or while blocks are read, if the rows are those of several recordings.

    Notes
    -----
    1. A repeated time column splits the table into tables side by side.
    2. Otherwise, watch the unused columns that have few values.
    3. Those that name sensors or kinds, or under which the rows take turns, are keys. Each set of keys is a series.
    4. While a series is read, refuse it if another watched column changes where a new recording starts.

    References
    ----------
    ambulo's own design: read as one sensor, such rows would give a plausible and wrong signal.
    """
    if len(clocks := _on_own_clocks(table, options)) > 1:
        return [from_frames(table.frames(own.positions), own) for own in clocks]
    watched = _may_be_ids(table)
    frames = table.frames([*table.columns.positions, *watched])
    if not watched or (first := next(frames, None)) is None:
        return [_one_series(table, frames, table.columns, [])]
    probe = first.head(PROBE_ROWS)
    keys = _keys(table, probe, watched, options)
    ids = _ids(table, keys) if keys else []
    if len(ids) < 2 and not _kinds([cell for row in ids for cell in row]):
        return [_one_series(table, chain([first], frames), table.columns, watched)]
    columns = table.columns
    if columns.time_unit == "count" and probe[str(columns.time)].is_unique().all() and len(ids) > 1:
        columns = replace(columns, time=None, time_unit=None)  # It counts the table's rows, not a sensor's samples.
    others = [at for at in watched if at not in keys]
    return [
        _one_series(table, _rows_of(table, dict(zip(keys, row)), others), own, others)
        for row, own in _columns_of_each(table, columns, ids, options).items()
    ]


def _on_own_clocks(table: Table, options: ReadOptions) -> list[Columns]:
    """Tables pasted side by side repeat the time column, each before its own signals."""
    columns = table.columns
    time_name = None if columns.time is None else table.names[columns.time]
    clocks = [at for at, name in enumerate(table.names) if name == time_name]
    if len(clocks) < 2 or min(columns.positions) < clocks[0]:
        return [columns]
    kept = _placed({sensor_of(name) for name in columns.channels if name not in SCALARS}, options)
    names = {name: f"{kept[sensor_of(name)]}_{kind_of(name)}" for name in columns.channels if sensor_of(name) in kept}
    names |= {name: name for name in columns.channels if name in SCALARS}
    return [
        with_channels(replace(columns, time=start), own)
        for start, end in pairwise([*clocks, len(table.names)])
        if (own := {ours: theirs for theirs, ours in names.items() if start < columns.channels[theirs][0] < end})
    ]


def with_channels(columns: Columns, ours: dict[str, str]) -> Columns:
    """Some of the channels under new names: ours -> the table's."""
    units = {name: columns.units[theirs] for name, theirs in ours.items() if theirs in columns.units}
    return replace(columns, channels={name: columns.channels[theirs] for name, theirs in ours.items()}, units=units)


def _is(role: re.Pattern[str], table: Table, position: int) -> bool:
    return bool(role.fullmatch(plain(table.names[position])))


def _text(frame: pl.DataFrame, position: int) -> pl.Series:
    cells = frame[str(position)]
    cells = cells.fill_nan(None) if cells.dtype.is_float() else cells
    return cells.cast(pl.String).str.strip_chars().str.strip_suffix(".0").fill_null("")


def _may_be_ids(table: Table) -> list[int]:
    """The unused columns with few values: first those whose name says so, then those that vary."""
    ranks, used = {}, table.columns.positions
    for position, name in enumerate(table.names):
        if position not in used and plain(name) != "none":
            cells = table.head(position)
            values = set(cells) - {"", None}
            if 0 < len(values) <= min(MAX_IDS, len(cells) / 2):
                named = any(_is(role, table, position) for role in (SENSOR, PERSON, TRIAL))
                ranks[position] = (not named, len(values) == 1, len(values))
    return sorted(ranks, key=ranks.__getitem__)[:MAX_WATCHED]


def _kinds(cells: Collection[str]) -> dict[str, str]:
    """The channel that each cell such as `gyro` or `left_acc` names. A lone `A` could as well be a sensor's name."""
    if {"a", "g"} <= {cell.lower() for cell in cells} <= set(LETTERS):
        return {cell: f"{UNNAMED}_{LETTERS[cell.lower()]}" for cell in cells}
    channels = {}
    for cell in cells:
        if match := KIND.fullmatch(re.sub(r"^(android_sensor|type)_", "", plain(cell))):
            sensor = plain(f"{match['before']} {match['after']}") or UNNAMED
            channels[cell] = f"{sensor}_{next(kind for kind in KIND_WORDS if match[kind])}"
    return channels


def _is_bare(table: Table) -> bool:
    """Whether the signals are called just x, y and z, so that their kind may be in another column."""
    return all(bare_axis(table.names[at[0]]) for name, at in table.columns.channels.items() if name not in SCALARS)


def _keys(table: Table, probe: pl.DataFrame, watched: list[int], options: ReadOptions) -> list[int]:
    """The columns that tell sensors or kinds apart: by their name, by their values, or by how the rows take turns."""
    keys, free = [], [at for at in watched if not _is(PERSON, table, at) and not _is(TRIAL, table, at)]
    # A small number in --site-map says nothing of the column: a label or a button has such values too.
    mapped = {plain(name) for name in options.site_map if not name.isdigit()}
    for position in free:
        values = set(_text(probe, position).unique().head(MAX_IDS)) - {""}
        of_kinds = bool(_kinds(values)) if _is_bare(table) else len(_kinds(values)) == len(values) > 1
        of_sites = values and all(site_named(value) or plain(value) in mapped for value in values)
        if _is(SENSOR, table, position) or of_kinds or of_sites:
            keys.append(position)
    for position in free:
        rows = probe.filter(*(_text(probe, at) == _text(probe, at)[0] for at in keys)) if keys else probe
        # Trials sorted by time take turns as well, and a column that follows them is no sensor.
        if position in keys or any(_text(rows, at).n_unique() > 1 for at in watched if at not in free):
            continue
        if _take_turns_in(rows, position, table.columns):
            keys.append(position)
    return keys


def _take_turns_in(frame: pl.DataFrame, position: int, columns: Columns) -> bool:
    """Whether a row carries on from the last row with its id, and not from the row above as under a label."""
    ids = _text(frame, position)
    if not 1 < ids.n_unique() <= MAX_IDS:
        return False
    codes = ids.rank("dense").to_numpy()
    order = np.argsort(codes, kind="stable")
    same = codes[order[1:]] == codes[order[:-1]]
    rows, earlier = order[1:][same], order[:-1][same]
    resumed = rows - earlier > 1
    if resumed.sum() < 8:
        return False
    raw, turns = to_raw(frame, columns, DateReader()), rows[resumed]
    if raw.time is not None:
        stalls = np.mean(raw.time[turns] <= raw.time[turns - 1])
        if stalls > 0.25 and np.mean(raw.time[rows] <= raw.time[earlier]) < 0.01:
            return True
    values = _signal(raw)
    from_above, from_own = (abs(values[turns] - values[at]).sum(axis=1) for at in (turns - 1, earlier[resumed]))
    both = np.isfinite(from_above + from_own)
    from_above, from_own = from_above[both], from_own[both]
    if both.sum() < 8:
        return False
    return bool(np.mean(from_own < from_above) > 0.8 or np.median(from_own) < np.median(from_above) / 2)


def _signal(raw: Raw) -> np.ndarray:
    """The first rows of the first channel, with NaN throughout a row that is lost, zero or wild.

    In a table of forces alone, it is the forces.
    """
    signals = [own[:PROBE_ROWS] for name, own in raw.channels.items() if name not in SCALARS]
    values = signals[0] if signals else np.column_stack([own[:PROBE_ROWS] for own in raw.channels.values()])
    size = abs(values).max(axis=1, keepdims=True)
    return np.where((size > 0) & (size < 1e6), values, np.nan)


def _ids(table: Table, keys: list[int]) -> list[tuple[str, ...]]:
    """Each combination of the key columns' values, in the order of the table."""
    found: dict[tuple[str, ...], None] = {}
    for frame in table.frames(keys):
        distinct = frame.unique(maintain_order=True).head(4 * MAX_IDS)
        found |= dict.fromkeys(row for row in zip(*(_text(distinct, at) for at in keys)) if all(row))
        if len(found) > MAX_IDS:
            raise InputError(f"column '{table.names[keys[0]]}' names more than the limit of {MAX_IDS} sensors.")
    return list(found)


def _columns_of_each(
    table: Table, columns: Columns, ids: list[tuple[str, ...]], options: ReadOptions
) -> dict[tuple[str, ...], Columns]:
    """Each series' channels, under its sensor's name. The labels go with the first."""
    by_key = list(zip(*ids))
    kind_at = next((n for n, cells in enumerate(by_key) if _kinds(cells)), None)
    kinds = {} if kind_at is None else _kinds(by_key[kind_at])
    naming = [n for n, cells in enumerate(by_key) if n != kind_at and len(set(cells)) > 1]
    naming = [n for n in naming if all(map(site_named, by_key[n]))][:1] or naming
    series: dict[tuple[str, ...], list[tuple[str, str, str]]] = {}  # Sensor, kind, and the table's own channel.
    for row in ids:
        stated = None if kind_at is None else kinds.get(row[kind_at])
        for theirs in columns.channels if kind_at is None or stated else ():  # Light or GPS rows are left out.
            if theirs not in SCALARS and (not stated or _is_bare(table) or kind_of(stated) == kind_of(theirs)):
                words = [*(plain(row[n]) for n in naming), sensor_of(stated or theirs)]
                sensor = "_".join(word for word in words if word != UNNAMED) or UNNAMED
                series.setdefault(row, []).append((sensor, kind_of(stated or theirs), theirs))
    names = _placed({sensor for own in series.values() for sensor, _, _ in own}, options)
    each: dict[tuple[str, ...], Columns] = {}
    for row, own in series.items():
        if ours := {f"{names[sensor]}_{kind}": theirs for sensor, kind, theirs in own if sensor in names}:
            ours |= {name: name for name in columns.channels if name in SCALARS and not each}
            each[row] = with_channels(columns, ours)
    if not each:
        raise InputError("none of its rows hold a sensor that is asked for. Check --site-map.")
    return each


def _placed(sensors: set[str], options: ReadOptions) -> dict[str, str]:
    """The sensors that are kept. `--site` is applied now, while all are in sight, and `--site-map` later to each."""
    mapped, sites = sites_of(sensors, replace(options, site=None)), sites_of(sensors, options)
    return {sensor: sensor if site == mapped[sensor] else site for sensor, site in sites.items()}


def _rows_of(table: Table, key: dict[int, str], others: list[int]) -> Iterator[pl.DataFrame]:
    """One series' rows. The table is read once for each, so that memory stays bounded however they are ordered."""
    held: list[pl.DataFrame] = []
    for frame in table.frames([*table.columns.positions, *key, *others]):
        cells = {at: _text(frame, at) for at in key}
        if blank := [at for at in key if (cells[at] == "").sum() > frame.height / 2]:
            raise InputError(f"column '{table.names[blank[0]]}' is empty in most rows. Fill it in for every row.")
        if (own := frame.filter(*(cells[at] == value for at, value in key.items()))).height:
            held.append(own)
        if sum(part.height for part in held) >= PROBE_ROWS:
            yield pl.concat(held)
            held = []
    if held:
        yield pl.concat(held)


def _one_series(table: Table, frames: Iterable[pl.DataFrame], columns: Columns, watched: list[int]) -> Iterator[Raw]:
    """Reads on for as long as the rows are those of one recording."""
    dates, last_time = DateReader(), np.nan
    last_ids: dict[int, Cell] = {}
    for number, frame in enumerate(frames):
        raw = to_raw(frame, columns, dates)
        suspects = {}
        for position in watched:
            changes, last_ids[position] = _changes(frame[str(position)], last_ids.get(position))
            if len(changes) and (
                _starts_again(table, position, changes, raw, last_time)
                or _take_turns_in(frame.slice(max(int(changes[0]) - HEAD_ROWS, 0), PROBE_ROWS), position, columns)
            ):
                suspects[table.names[position]] = len(changes)
        if suspects:
            name = min(suspects, key=suspects.__getitem__)  # A label may change there too, but also elsewhere.
            raise InputError(
                f"it holds the rows of several sensors, people or trials, told apart by column '{name}'. "
                f"For sensors, give --column '{name}=sensor' and say where each was worn with --site-map. "
                f"Save each person or trial as its own file. If it is one recording, give --column '{name}=none'."
            )
        if number == 0 and (count := _sensors_in_turn(raw)):
            raise InputError(
                f"its rows take turns between {count} sensors, and no column tells them apart. "
                "Add a column named sensor, or save each sensor as its own file."
            )
        last_time = np.nan if raw.time is None else raw.time[-1]
        yield raw


def _sensors_in_turn(raw: Raw) -> int | None:
    """How many sensors share the rows, if each row is far more like one a few rows up than like the one above."""
    values = _signal(raw)
    values = values[np.isfinite(values[:, 0])]
    if len(values) < HEAD_ROWS:
        return None
    stamps = 0 if raw.time is None else np.count_nonzero(np.diff(raw.time[: len(values)])) + 1
    per_stamp = round(len(values) / stamps) if stamps else 2
    lags = (1, 2, 3, min(per_stamp, MAX_IDS))
    steps = {lag: np.median(abs(values[lag:] - values[:-lag]).sum(axis=1)) for lag in lags}
    large = steps[1] > 0.01 * np.median(abs(values).sum(axis=1))
    return next((lag for lag, step in steps.items() if large and 0 < step < 0.3 * steps[1]), None)


def _changes(cells: pl.Series, last: Cell) -> tuple[np.ndarray, Cell]:
    """The rows at which a column takes another value, and its last one. An empty cell is like the one above."""
    if cells.dtype.is_float():
        cells = cells.fill_nan(None)
    elif cells.dtype == pl.String and (blank := cells == "").any():
        cells = cells.set(blank.fill_null(False), None)
    cells = cells.fill_null(strategy="forward")
    filled = cells.is_not_null().arg_max() or 0
    first = [filled] if None not in (last, cells[filled]) and cells[filled] != last else []
    changes = np.r_[first, (cells != cells.shift()).arg_true().to_numpy()].astype(int)
    return changes, last if cells[-1] is None else cells[-1]


def _starts_again(table: Table, position: int, changes: np.ndarray, raw: Raw, last_time: float) -> bool:
    """Whether another recording starts in the rows at which this column changes. Trials on one clock are one."""
    if _is(PERSON, table, position) or plain(table.names[position]) == "id":
        return True
    if raw.time is None or (raw.time_unit == "count" and _is(TRIAL, table, position)):
        return _is(TRIAL, table, position)
    if len(changes) > len(raw) / 10:  # It may change by chance where a clock is set back.
        return False
    # Stamps that stay behind for many rows are a new start, not a late packet or one bad stamp.
    later = raw.time[np.minimum(changes + HEAD_ROWS // 2, len(raw) - 1)]
    before = np.r_[last_time, last_time, raw.time]
    return bool((np.fmax(later, raw.time[changes]) < np.fmin(before[changes], before[changes + 1])).any())
