"""Recognises people whom a model has trained on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

from ambulo.errors import InputError


def _digest(subject: str) -> str:
    return sha256(subject.casefold().encode()).hexdigest()[:12]


@dataclass
class Roster:
    """People, each with the fingerprints of their recordings."""

    fingerprints: dict[str, set[str]] = field(default_factory=dict)

    def add(self, subject: str, fingerprints: Iterable[str]) -> None:
        self.fingerprints.setdefault(subject, set()).update(fingerprints)

    def record(self, subjects: Iterable[str] | None = None) -> dict[str, list[str]]:
        """What a model keeps of them: digests of ids and of signals."""
        people = list(self.fingerprints if subjects is None else subjects)
        return {
            "subjects": sorted({_digest(subject) for subject in people}),
            "recordings": sorted({digest for subject in people for digest in self.fingerprints[subject]}),
        }

    def seen_in(self, record: Mapping[str, Any]) -> tuple[list[str], list[str]]:
        """Those with a recording in the record, and those who share just an id with it."""
        recordings, subjects = set(record.get("recordings", ())), set(record.get("subjects", ()))
        certain = sorted(subject for subject, digests in self.fingerprints.items() if digests & recordings)
        return certain, sorted(s for s in self.fingerprints if s not in certain and _digest(s) in subjects)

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
        """One recording under two ids would put a person on both sides of a split."""
        owner: dict[str, str] = {}
        for subject, digests in self.fingerprints.items():
            for digest in sorted(digests):
                if owner.setdefault(digest, subject) != subject:
                    raise InputError(f"{owner[digest]} and {subject} have the same recording. Give each person one id.")


def merge_records(*records: Mapping[str, Any]) -> dict[str, list[str]]:
    return {
        key: sorted({item for record in records for item in record.get(key, ())}) for key in ("subjects", "recordings")
    }


def _some(subjects: list[str]) -> str:
    return ", ".join(subjects[:5]) + (f" and {len(subjects) - 5} more" if len(subjects) > 5 else "")
