"""Joins the per-sensor files of one recording on a common clock."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ambulo.core.errors import InputError
from ambulo.core.recording import SCALARS, Recording, concatenate, unmeasured
from ambulo.io.standard.clock import EPOCH_S

HOLD_STEPS = 1.5  # A sample stands for the time until the next one is this late.
MAX_STAGGER_S = 2.0  # Sensors that are told to start together do so within this.
UNRELATED = (
    "its sensors were not synchronised, so their clocks cannot be matched. "
    "List each file as a recording of its own in recordings.csv."
)


class _Follower:
    """One file, read just far enough to keep up with the common clock."""

    def __init__(self, blocks: Iterator[Recording]) -> None:
        self._blocks = blocks
        self.ahead = self.first = next(blocks)
        self.offset_s = 0.0

    @property
    def time_s(self) -> np.ndarray:
        return self.ahead.time_s + self.offset_s

    def read_past(self, time_s: float) -> None:
        while self.time_s[-1] <= time_s and (block := next(self._blocks, None)) is not None:
            self.ahead = concatenate([self.ahead, block])

    def latest(self, time_s: np.ndarray) -> np.ndarray:
        """The row of its latest fresh sample at each time, or -1. Interpolating would look ahead."""
        own_s = self.time_s
        rows = np.searchsorted(own_s, time_s + 1e-5) - 1
        return np.where(time_s - own_s[rows] < HOLD_STEPS / self.first.rate_hz, rows, -1)

    def forget_before(self, time_s: float) -> None:
        self.ahead = self.ahead.take(slice(max(int(np.searchsorted(self.time_s, time_s)) - 1, 0), None))


def joined(parts: Sequence[Iterator[Recording]]) -> Iterator[Recording]:
    """The blocks of several sensors, each on its own clock, as blocks on one clock.

    Raises InputError if the clocks have nothing to do with each other, or if two parts hold the same channel.

    Notes
    -----
    1. Shift each clock by its origin, so that all count from the earliest.
    2. Take the times of the fastest motion sensor. Where it has none, take those of the next, so that nothing is lost.
    3. At each time, give every sensor its latest sample, or NaN if that is `HOLD_STEPS` steps old.

    References
    ----------
    ambulo's own design: interpolation would look ahead, which a live stream cannot.
    """
    if len(parts) == 1:
        yield from parts[0]
        return
    files = sorted(map(_Follower, parts), key=_rank)
    origins_s = np.array([file.first.origin_s for file in files])
    if period_s := files[0].first.facts.get("clock_period_s"):  # A counter may wrap between the starts of two files.
        origins_s = np.unwrap(origins_s, period=period_s)
    origin_s = float(origins_s.min())
    for file, own_s in zip(files, origins_s):
        file.offset_s = own_s - origin_s
    if _out_of_step(files):
        raise InputError(UNRELATED)
    done_s, together = -np.inf, False
    while True:
        for file in files:
            file.read_past(done_s)
        if not (reached_s := [file.time_s[-1] for file in files if file.time_s[-1] > done_s]):
            break
        until_s = min(reached_s)
        time_s = np.empty(0)
        for rank, file in enumerate(files):
            own_s = file.time_s[(file.time_s > done_s) & (file.time_s <= until_s)]
            for faster in files[:rank]:
                own_s = own_s[faster.latest(own_s) < 0]
            time_s = np.union1d(time_s, own_s)
        channels: dict[str, np.ndarray] = {}
        present = np.zeros(len(time_s))
        for file in files:
            rows = file.latest(time_s)
            present += rows >= 0
            for name, values in file.ahead.channels.items():
                if name in channels:
                    raise InputError(f"two of its files hold {name}. Give each file its site in recordings.csv.")
                channels[name] = np.concatenate([values, unmeasured(name, 1)])[rows]
            file.forget_before(until_s)
        together |= bool((present > 1).any())
        done_s = until_s
        if len(time_s):
            block = replace(files[0].ahead, time_s=time_s, channels=channels, origin_s=origin_s)
            yield with_findings(block, [file.ahead for file in files])
    if not together:
        raise InputError(
            "the clocks of its files never overlap. Check that they belong to one recording, and were synchronised."
        )
    if _shifted(files, origin_s):
        raise InputError(UNRELATED)


def _rank(file: _Follower) -> tuple[bool, int]:
    """Force plates come last: at their rate, a motion sensor's signal would be a flight of steps."""
    return file.first.channels.keys() <= set(SCALARS), -round(file.first.rate_hz)


def with_findings(block: Recording, sources: Sequence[Recording]) -> Recording:
    """The block with all that was found while the `sources` were read. Of one channel, the last has the say."""
    return replace(
        block,
        notes=tuple(dict.fromkeys(note for source in sources for note in source.notes)),
        repairs=tuple(dict.fromkeys(repair for source in sources for repair in source.repairs)),
        withheld={name: why for source in sources for name, why in source.withheld.items()},
        faults={name: why for source in sources for name, why in source.faults.items()},
        source_units={name: unit for source in sources for name, unit in source.source_units.items()},
    )


def _out_of_step(files: Sequence[_Follower]) -> bool:
    """Whether a file says that it was not synchronised, or counters of one rate do not tick together."""
    if any(file.first.synchronised is not None for file in files):
        return any(file.first.synchronised is False for file in files)
    lead = files[0].first
    for file in files[1:]:
        if "clock_period_s" in file.first.facts and abs(file.first.rate_hz / lead.rate_hz - 1) < 0.01:
            steps = (file.time_s[0] - files[0].time_s[0]) * lead.rate_hz
            if abs(steps - round(steps)) > 0.05:
                return True
    return False


def _shifted(files: Sequence[_Follower], origin_s: float) -> bool:
    """Whether files on clocks that count from power-on start apart, and end as far apart: one time on two clocks."""
    spans_s = np.array([[file.first.time_s[0] + file.offset_s, file.time_s[-1]] for file in files])
    counters = "clock_period_s" in files[0].first.facts
    from_power_on = counters or MAX_STAGGER_S < origin_s + spans_s.min() < EPOCH_S
    if not from_power_on or all(file.first.synchronised for file in files):
        return False
    starts_s, ends_s = (spans_s - spans_s[0]).T
    return bool(np.any((abs(starts_s) > MAX_STAGGER_S) & (abs(ends_s - starts_s) < abs(starts_s) / 4)))
