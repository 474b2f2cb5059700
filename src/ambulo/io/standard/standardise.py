"""From a parser's raw blocks to recordings: sites, units, clock and silent sensors, once for every format."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from ambulo.core.errors import InputError
from ambulo.core.recording import (
    MOTION,
    SCALARS,
    SITES,
    Recording,
    concatenate,
    kind_of,
    measured_rows,
    sensor_of,
    unmeasured,
)
from ambulo.core.study import ReadOptions
from ambulo.io.raw import Raw
from ambulo.io.standard import units
from ambulo.io.standard.clock import Clock
from ambulo.io.standard.join import joined
from ambulo.io.standard.sites import channel_names, sites_of
from ambulo.signal.stuck import dead_axes, stuck_reason

STUCK_S = 2.0  # A live sensor's noise changes some digit long before this, even on a table.
MAX_MAGNITUDE = 1e6  # In any unit, only a corrupt value or a logger's code for "missing" is larger.


def on_one_clock(sensors: Sequence[Iterable[Raw]], options: ReadOptions) -> Iterator[Recording]:
    """The raw blocks of each of a file's clocks, standardised and joined. A sensor without samples is a fault."""
    if len(sensors) == 1:
        yield from standardised(sensors[0], options)
        return
    clocks, names, empty = list[Iterable[Raw]](), list[str](), list[str]()
    for raws in map(iter, sensors):
        first = next(raws, None)
        names += first.channels if first is not None else ()
        if first is None or len(first):
            clocks.append(chain([first] if first else [], raws))
        else:
            empty += first.channels
    del first
    # Seen alone, each would pass for the one sensor that `site` is meant for.
    sites = sites_of({sensor_of(name) for name in names if name not in SCALARS}, options) if options.site else {}
    placed = {sensor: site for sensor, site in sites.items() if site in SITES}
    options = replace(options, site=None, site_map={**options.site_map, **placed})
    faults = {name: f"{name} has no samples" for name in channel_names(empty, options).values()}
    for block in joined([standardised(raws, options) for raws in clocks or [[]]]):
        yield replace(block, faults={**block.faults, **faults})


def standardised(raws: Iterable[Raw], options: ReadOptions) -> Iterator[Recording]:
    """The raw blocks of one clock as consecutive recordings in SI units, none of them empty.

    Raises InputError where there are too few rows, or where their times or units cannot be read.
    """
    blocks = iter(raws)
    first = next(blocks, None)
    if first is None or len(first) < 2:
        raise InputError(f"it has {'one row' if first else 'no rows'} of data, but a few seconds are needed.")
    standardiser, notes = Standardiser(first, options), first.notes
    held = standardiser.convert(first)
    del first
    # One block is held back, since a parser learns of a broken last line only after its last block.
    for block in map(standardiser.convert, blocks):
        if len(block):
            if len(held):
                yield held
            held = block
    rest = standardiser.finish()
    if not len(held) + len(rest):
        raise InputError("none of its rows has a time that can be believed.")
    held = concatenate([held, rest]) if len(rest) else replace(rest, time_s=held.time_s, channels=held.channels)
    yield replace(held, notes=tuple(dict.fromkeys([*held.notes, *notes])))


class Standardiser:
    """Carries what was decided on the first block over to the later ones."""

    def __init__(self, first: Raw, options: ReadOptions) -> None:
        self._options = options
        self._clock = Clock(first, options.rate_hz)
        self._names = channel_names(first.channels, options)
        self._verdicts: dict[str, units.Verdict] = {}
        self._silence = {name: Silence(self._clock.rate_hz) for name in self._names}
        self._notes: dict[str, None] = {}
        self._faults: dict[str, str] = {}
        self._unjudged: dict[str, tuple[int, float]] = {}  # A channel's dead axis, and the value that it holds.

    def finish(self) -> Recording:
        """The samples that were still waiting for later timestamps."""
        return self.convert(self._no_rows, last=True)

    def convert(self, raw: Raw, last: bool = False) -> Recording:
        """The block may be empty, where its samples wait for later timestamps."""
        time_s, read = self._clock.read(raw, last)
        empty = {name: values[:0].copy() for name, values in raw.channels.items()}
        self._no_rows = replace(raw, channels=empty, time=None if raw.time is None else np.empty(0))
        channels = {}
        for theirs, name in self._names.items():
            values = np.asarray(read[theirs], np.float32)
            if name in SCALARS:
                channels[name] = _check_label(values) if name == "fog" else values
                continue
            values, silent = self._silence[theirs].blank(values, zero_is_silent=kind_of(name) == "acc")
            if silent:
                self._notes[f"{name} was silent (zero or stuck) for a time, which counts as not measured."] = None
            if name not in self._verdicts and (measured := measured_rows(values)).any():
                self._judge_unit(name, values if measured.all() else values[measured], raw, theirs)
            if name in self._unjudged:
                values = unmeasured(name, len(values))
            verdict = self._verdicts.get(name, units.Verdict(name))
            if not verdict.withheld:
                channels[verdict.channel] = values if verdict.to_si == 1 else values * np.float32(verdict.to_si)
        verdicts = self._verdicts.values()
        return Recording(
            time_s,
            channels,
            self._clock.rate_hz,
            notes=(*raw.notes, *self._clock.notes, *self._notes, *(v.note for v in verdicts if v.note)),
            withheld={v.channel: v.withheld for v in verdicts if v.withheld},
            source_units={v.channel: v.unit for v in verdicts if v.unit},
            origin_s=self._clock.origin_s,
            facts=raw.facts | self._clock.facts,
            faults=raw.faults | self._faults,
            repairs=self._clock.repairs,
            synchronised=raw.synchronised,
        )

    def _judge_unit(self, name: str, probe: np.ndarray, raw: Raw, theirs: str) -> None:
        if raw.exact_units:
            self._verdicts[name] = units.as_stated(name, raw.units[theirs])
            return
        if name in self._unjudged:
            axis, value = self._unjudged[name]
            if not len(probe := probe[probe[:, axis] != value]):
                return
        # The values show their unit only while every axis works.
        if kind_of(name) in MOTION and (dead := dead_axes(probe, self._clock.rate_hz)).any():
            if (sound := ~dead.any(axis=1)).sum() < self._clock.rate_hz / 4:
                axis = int(dead.sum(axis=0).argmax())
                self._faults[name], self._unjudged[name] = stuck_reason(name, axis), (axis, probe[-1, axis])
                return
            probe = probe[sound]
        given = {"gyr": self._options.gyr_unit, "mag": None}.get(kind_of(name), self._options.acc_unit)
        self._verdicts[name] = units.judge_unit(name, probe, self._clock.rate_hz, given or raw.units.get(theirs))
        self._unjudged.pop(name, None)


class Silence:
    """Finds the samples in which a sensor says nothing, without looking ahead.

    A sensor is silent once all three axes have held their value for `STUCK_S`, and an accelerometer whenever all
    three are zero. Consecutive blocks of one channel go through one instance.
    """

    def __init__(self, rate_hz: float) -> None:
        self.set_rate(rate_hz)
        self._last, self._repeats = np.full(3, np.nan, np.float32), np.inf

    def set_rate(self, rate_hz: float) -> None:
        """Sets the rate by which `STUCK_S` is counted, for a stream whose rate is learnt as it runs."""
        self._limit = max(2, round(STUCK_S * rate_hz))

    def blank(self, values: np.ndarray, zero_is_silent: bool) -> tuple[np.ndarray, bool]:
        """Puts NaN where the sensor is silent, or its values are wild.

        Parameters
        ----------
        values : ndarray, shape (samples, 3)
            In any unit.
        zero_is_silent : bool
            True for acceleration with gravity, which is never zero.

        Returns
        -------
        values : ndarray, shape (samples, 3)
            Not copied where nothing is lost.
        silent : bool
            Whether any of these samples was silent.
        """
        if not len(values):
            return values, False
        axes = np.ascontiguousarray(values.T)
        size = abs(axes).max(axis=0)
        silent = size == 0 if zero_is_silent else np.zeros(len(values), bool)
        same = np.empty(len(values), bool)
        same[0], same[1:] = (axes[:, 0] == self._last).all(), (axes[:, 1:] == axes[:, :-1]).all(axis=0)
        # Zeros from the very first sample are a sensor that never started.
        same[0] |= np.isinf(self._repeats) and size[0] == 0
        repeats = np.zeros(1)
        if same.any():
            index = np.arange(len(values), dtype=float)
            repeats = index - np.maximum.accumulate(np.where(same, -1 - self._repeats, index))
            silent |= repeats >= self._limit
        self._last, self._repeats = values[-1], repeats[-1]
        lost = silent | ~(size < MAX_MAGNITUDE)
        return np.where(lost[:, None], np.float32(np.nan), values) if lost.any() else values, bool(silent.any())


def _check_label(values: np.ndarray) -> np.ndarray:
    if (odd := (values != 0) & (values != 1) & ~np.isnan(values)).any():
        raise InputError(
            f"its fog column holds {values[odd][0]:g}. Use 1 for frozen, 0 for not, and empty for unknown."
        )
    return values
