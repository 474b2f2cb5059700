"""A recording that was saved in several files on one clock. Each file keeps its own row and its own times."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ambulo.core.provenance import files_digest
from ambulo.core.recording import Recording, concatenate
from ambulo.core.study import Entry, Study, natural_order
from ambulo.io.read import read_blocks
from ambulo.run.runner import Kept, Runner, Shared
from ambulo.signal.backlog import Rows
from ambulo.signal.dropouts import AFTER_S, HISTORY_S, Dropouts

MAX_SEAM_S = 1.0
"""How far from the end of one file the next may start."""


class Span(NamedTuple):
    """What a file holds: its first and last time, with the origin of its clock added, and its sensors."""

    start_s: float
    end_s: float
    sensors: str

    @classmethod
    def extended(cls, span: "Span | None", block: Recording) -> "Span":
        """The span so far, or None at the start of a file, with the file's next block added."""
        start_s = span.start_s if span else block.origin_s + float(block.time_s[0])
        return cls(start_s, block.origin_s + float(block.time_s[-1]), " ".join(sorted(block.sensors)))

    def continues(self, earlier: "Span") -> bool:
        """Whether this file has the same sensors as the earlier one, and starts where that ends."""
        later = self.start_s > earlier.start_s and self.end_s > earlier.end_s
        return later and self.sensors == earlier.sensors and abs(self.start_s - earlier.end_s) <= MAX_SEAM_S


def _find_series(entries: Sequence[Entry], spans: Sequence[Span | None]) -> list[list[int]]:
    """The places of the files, in the order of time, of each recording that lies in several.

    They are of one person, visit, condition and task, and each starts where the one before ends.
    """
    known = {number: span for number, span in enumerate(spans) if span}
    groups: dict[tuple[str, ...], list[list[int]]] = {}
    for number in sorted(known, key=lambda number: (known[number].start_s, natural_order(entries[number].name))):
        group, span = groups.setdefault((*entries[number].occasion, entries[number].task), []), known[number]
        if earlier := [series for series in group if span.continues(known[series[-1]])]:
            min(earlier, key=lambda series: abs(span.start_s - known[series[-1]].end_s)).append(number)
        else:
            group.append([number])
    return [series for group in groups.values() for series in group if len(series) > 1]


class SeriesBlock(NamedTuple):
    """A block of a recording that lies in consecutive files."""

    file: int
    """Its file's place in the series."""
    shift_s: float
    """What was added to that file's own times to bring them to the first file's clock."""
    block: Recording
    filled: bool = False
    """Whether it stands for samples that were lost between this file and the next."""


def series_blocks(entries: Sequence[Entry]) -> Iterator[SeriesBlock]:
    """The blocks of consecutive files on the clock of the first. Samples that two files share come once."""
    origin_s, recent = None, None
    for file, entry in enumerate(entries):
        for block in read_blocks(entry):
            origin_s = block.origin_s if origin_s is None else origin_s
            if shift_s := block.origin_s - origin_s:
                block = replace(block, time_s=block.time_s + shift_s, origin_s=origin_s)
            if recent and recent.file != file:
                block = block.between(recent.block.time_s[-1] + 0.1 / block.rate_hz)
                if len(block) and len(lost := _lost_between(recent.block, block)):
                    yield recent._replace(block=lost, filled=True)
            if len(block):
                yield SeriesBlock(file, shift_s, block)
                if file + 1 < len(entries):
                    recent = SeriesBlock(file, shift_s, _latest(recent.block if recent else None, block))
                else:
                    recent = None


def _latest(before: Recording | None, block: Recording) -> Recording:
    """As much of the past as filling a dropout needs."""
    since_s = block.time_s[-1] - HISTORY_S
    return concatenate([part.between(since_s) for part in (before, block) if part is not None])


def _lost_between(before: Recording, after: Recording) -> Recording:
    """Loggers lose samples as they start a file. These are filled like any other short dropout."""
    both = concatenate([before, after.between(after.time_s[0], after.time_s[0] + AFTER_S)])
    rows = Dropouts().push(Rows(both.time_s, dict(both.channels)), last=True)
    rows = rows.take((rows.time_s > before.time_s[-1]) & (rows.time_s < after.time_s[0]))
    return replace(before, time_s=rows.time_s, channels=rows.channels)


def as_wholes(
    runner: Runner,
    function: Callable[[Shared, Sequence[Entry]], Sequence[Kept]],
    shared: Shared,
    study: Study,
    spans: Sequence[Span | None],
    returns: Sequence[object] = (),
) -> dict[int, Kept]:
    """New results for the files that, going by their `spans`, are parts of one recording, by their place in the study.

    `function` takes the files of one recording, and gives a result for each. `returns` is as for `Runner.map`.
    """
    if not (found := _find_series(study.entries, spans)):
        return {}
    tasks = [tuple(_absolute(study.entries[number]) for number in series) for series in found]
    wholes = runner.map(function, shared, tasks, "Joining files", inputs=_contents, quick=True, returns=returns)
    return {number: result for series, whole in zip(found, wholes) for number, result in zip(series, whole)}


def _absolute(entry: Entry) -> Entry:
    return replace(entry, parts=tuple(part._replace(path=part.path.absolute()) for part in entry.parts))


def _contents(entries: Sequence[Entry]) -> str:
    return files_digest(part.path for entry in entries for part in entry.parts)
