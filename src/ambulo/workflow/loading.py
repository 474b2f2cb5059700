"""Goes through a study's recordings so that one bad file does not stop the others."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import TypeVar

from ambulo.core.errors import InputError, UnusableError
from ambulo.core.person import Person
from ambulo.core.progress import track
from ambulo.core.recording import Recording, measured_rows, unplaced_reason
from ambulo.core.study import Entry, Failure, Study
from ambulo.io.quality import fingerprints
from ambulo.io.read import read_blocks, read_recording
from ambulo.models.roster import Read, Roster, copies
from ambulo.workflow.clocks import Clock

T = TypeVar("T")
SURVEY_RECORDINGS = 24


@dataclass
class Ledger:
    """Who was read, and what was left out."""

    roster: Roster = field(default_factory=Roster)
    failures: list[Failure] = field(default_factory=list)
    skipped: list[Failure] = field(default_factory=list)
    cohort: int = 0
    """Whose recordings are being read, as in `Person`."""
    clocks: dict[str, Clock] = field(default_factory=dict)
    """Of each recording that `each` could read, by name."""

    def person(self, entry: Entry) -> Person:
        """Whose recording this is."""
        return Person(entry.subject, self.cohort)

    def each(
        self,
        study: Study,
        prepare: Callable[[Entry, Recording], T],
        agree: Callable[[T, T], bool] = lambda *_: True,
        dispute: Callable[[T], T] = lambda example: example,
    ) -> list[T]:
        """`prepare` for every recording that allows it. Raises InputError if none does.

        Where a person has one signal twice, with labels that do not `agree`, neither can be trusted. Both are noted,
        and marked by `dispute` so that no fit sees them.
        """
        read, prepared = list[Read](), []
        for entry in track(study.entries, "Reading", len(study.entries)):
            try:
                recording = read_recording(entry)
                self.clocks[entry.name] = Clock.of(entry, [recording])
                prepared.append(prepare(entry, recording))
                read.append(Read(self.person(entry), entry.name, fingerprints(recording)))
            except InputError as error:
                self.note(entry.name, str(error), isinstance(error, UnusableError))
        if not prepared:
            raise self.nothing_usable(study)
        disputed = set[int]()
        for first, *others in copies(read):
            if not all(agree(prepared[first], prepared[other]) for other in others):
                disputed.update([first, *others])
        self.roster.add_recordings([own for number, own in enumerate(read) if number not in disputed])
        for number in sorted(disputed):
            self.note(read[number].name, "not trained on, as another file has the same signal with other labels", True)
            self.roster.add(read[number].person, read[number].fingerprints)
            prepared[number] = dispute(prepared[number])
        return prepared

    def note(self, name: str, reason: str, was_read: bool) -> None:
        """List something as left out, once: as skipped if it `was_read`, and else as a failure."""
        listed = self.skipped if was_read else self.failures
        if Failure(name, reason) not in listed:
            listed.append(Failure(name, reason))

    def nothing_usable(self, study: Study) -> InputError:
        """The error to raise when all was left out, with the first reason."""
        if not self.skipped:
            return InputError(self.failures[0].reason)
        name, reason = self.skipped[0]
        others = f"{study.path}: no recording can be used. " if len(study.entries) > 1 else ""
        return InputError(f"{others}{name}: {reason.rstrip('.')}.")


@dataclass(frozen=True)
class Survey:
    """Which channels a study has, judged from the start of a spread of its recordings."""

    recordings: int
    live: Counter[str]
    """In how many of them each channel has samples."""
    sites: frozenset[str]
    withheld: Counter[str]
    """In how many each channel is there, but could not be trusted."""

    @classmethod
    def of(cls, blocks: Iterable[Recording]) -> "Survey":
        """From the first block of each recording."""
        live, withheld, sites, count = Counter[str](), Counter[str](), set[str](), 0
        for count, block in enumerate(blocks, 1):  # noqa: B007
            live.update(name for name, values in block.channels.items() if measured_rows(values).any())
            withheld.update(list(block.withheld))
            sites.update(block.sites)
        return cls(count, live, frozenset(sites), withheld)

    def usual(self, channel: str) -> bool:
        """Whether more than half of the recordings have samples of this channel."""
        return self.live[channel] > self.recordings / 2


def survey(study: Study) -> Survey:
    """Look at up to `SURVEY_RECORDINGS`. Raises InputError if none can be read, or no sensor has a known site."""
    errors, unplaced = list[InputError](), dict[str, None]()

    def first_blocks() -> Iterator[Recording]:
        for entry in _spread(study):
            try:
                block = next(read_blocks(entry))
                unplaced.update(dict.fromkeys(block.unplaced))
                yield block
            except InputError as error:
                errors.append(error)

    found = Survey.of(islice(first_blocks(), SURVEY_RECORDINGS))
    if not found.recordings:
        raise errors[0]
    if not found.sites:
        raise InputError(f"{study.path}: {unplaced_reason(list(unplaced) or [''])}.")
    return found


def _spread(study: Study) -> Iterator[Entry]:
    """All entries, in an order whose every beginning is spread over people and tasks."""
    golden = (5**0.5 - 1) / 2
    return (study.entries[i] for i in sorted(range(len(study.entries)), key=lambda i: i * golden % 1))
