"""Recognises people whom a model has trained on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

from ambulo.core.errors import InputError
from ambulo.core.person import given_id
from ambulo.core.study import Entry
from ambulo.models.id_key import keyed

Read = Sequence[tuple[Entry, Sequence[str]]]
"""Recordings with their fingerprints."""
OPEN_IDS = "subjects"
"""Where older models keep digests of ids that anyone can guess back. They are read, and never written."""


def _digest(subject: str) -> str:
    return sha256(given_id(subject).encode()).hexdigest()[:12]


def copies(recordings: Read) -> list[list[int]]:
    """Groups of one person's recordings that hold the same signal, by their places in the list."""
    places: dict[tuple[str, str], list[int]] = {}
    for place, (entry, fingerprints) in enumerate(recordings):
        for digest in dict.fromkeys(fingerprints):
            places.setdefault((entry.subject, digest), []).append(place)
    return [group for group in places.values() if len(group) > 1]


@dataclass
class Roster:
    """People, each with the fingerprints of their recordings."""

    fingerprints: dict[str, set[str]] = field(default_factory=dict)
    repeated: list[tuple[str, str]] = field(default_factory=list)
    """Pairs of one person's recordings that hold the same signal."""

    def add(self, subject: str, fingerprints: Iterable[str]) -> None:
        self.fingerprints.setdefault(subject, set()).update(fingerprints)

    def add_recordings(self, recordings: Read) -> None:
        """Everything from one pass through a study, in which no signal should come twice."""
        self.repeated += [(recordings[a][0].name, recordings[b][0].name) for a, b, *_ in copies(recordings)]
        for entry, fingerprints in recordings:
            self.add(entry.subject, fingerprints)

    @property
    def signals(self) -> set[str]:
        return {digest for digests in self.fingerprints.values() for digest in digests}

    def record(self) -> dict[str, list[str]]:
        """What a model keeps of them: digests of signals, and of ids under the user's key."""
        ids = keyed(map(_digest, self.fingerprints), create=True)
        return {"keyed_ids": sorted(set(ids)), "recordings": sorted(self.signals)}

    def having(self, signals: Iterable[str]) -> list[str]:
        known = set(signals)
        return sorted(subject for subject, digests in self.fingerprints.items() if digests & known)

    def seen_in(self, record: Mapping[str, Any]) -> tuple[list[str], list[str]]:
        """Those with a recording in the record, and those who share just an id with it."""
        certain = self.having(record.get("recordings", ()))
        others = sorted(set(self.fingerprints) - set(certain))
        ids, digests = {*record.get("keyed_ids", ()), *record.get(OPEN_IDS, ())}, [_digest(s) for s in others]
        return certain, [s for s, *forms in zip(others, digests, keyed(digests)) if ids.intersection(forms)]

    def refuse_seen(self, record: Mapping[str, Any], model: str, different_people: bool) -> None:
        certain, same_id = self.seen_in(record)
        if certain:
            raise InputError(
                f"Model {model} trained on {_some(certain)}, so its scores on them would flatter it. "
                "Leave them out, or evaluate a --method in place of a --model."
            )
        if same_id and not different_people:
            raise InputError(
                f"Model {model} trained on people with the ids {_some(same_id)}. Leave them out or, "
                "if the ids merely coincide, give --different-people."
            )

    def refuse_duplicates(self) -> None:
        """A recording that comes twice would count twice, and lie on both sides of a split."""
        owner: dict[str, str] = {}
        for subject, digests in self.fingerprints.items():
            for digest in sorted(digests):
                if owner.setdefault(digest, subject) != subject:
                    raise InputError(
                        f"{owner[digest]} and {subject} have the same recording. Give each person one id, and each "
                        "recording once."
                    )
        if self.repeated:
            raise InputError(f"{' and '.join(self.repeated[0])} are the same recording. Leave one of them out.")


def without_names(training: Mapping[str, Any]) -> dict[str, Any]:
    """A model's facts of training, less what older models kept there that can name a person.

    That is the open digests of ids, which are put under the user's key, and the names of folders.
    """
    kept = {name: value for name, value in training.items() if name not in (OPEN_IDS, "studies", "continued_from")}
    if training.get(OPEN_IDS):
        kept["keyed_ids"] = sorted({*training.get("keyed_ids", ()), *keyed(training[OPEN_IDS], create=True)})
    return kept


def merge_records(*records: Mapping[str, Any]) -> dict[str, list[str]]:
    return {
        key: sorted({item for record in records for item in record.get(key, ())}) for key in ("keyed_ids", "recordings")
    }


def _some(subjects: list[str]) -> str:
    return ", ".join(subjects[:5]) + (f" and {len(subjects) - 5} more" if len(subjects) > 5 else "")
