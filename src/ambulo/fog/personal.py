"""One patient's model: what it knows them by, and which of their recordings may test it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypedDict

from ambulo.core.errors import InputError
from ambulo.core.person import Person
from ambulo.core.study import Entry, Study
from ambulo.fog.carried_start import start_of
from ambulo.fog.methods import FogMethod
from ambulo.io.quality import fingerprints, passage_fingerprints
from ambulo.io.read import read_recording
from ambulo.models.model import Model
from ambulo.models.roster import Roster
from ambulo.workflow.experiment import Experiment


class PersonalResult(TypedDict):
    """What `metrics.json` says of a test of one patient's model."""

    patient_recognised: bool
    """Whether an id or a shared recording shows that this is the model's patient."""
    start: str | None
    """The key, among the methods, of the model that it was adapted from."""
    start_trained_on_patient: bool
    """False also where no digest can tell."""
    recordings_seen: list[str]
    """Those that were left out because the model, or its start, trained on them."""
    recordings_seen_by_start: list[str]


class _Digested(NamedTuple):
    """A recording, with all that it can be recognised by. One that cannot be read has no digests."""

    person: Person
    entry: Entry
    digests: set[str]


def _digested(studies: Sequence[Study]) -> Iterator[_Digested]:
    for cohort, study in enumerate(studies):
        for entry in study.entries:
            try:
                recording = read_recording(entry)
                digests = {*fingerprints(recording), *passage_fingerprints(recording)}
            except InputError:  # Loading the examples reports it.
                digests = set()
            yield _Digested(Person(entry.subject, cohort), entry, digests)


def _roster(recordings: Sequence[_Digested]) -> Roster:
    roster = Roster()
    for recording in recordings:
        roster.add(recording.person, recording.digests)
    return roster


def _has_no_ids(study: Study) -> bool:
    """Single files go by their own names, which do not tell one person from another."""
    return study.path.is_file() and not study.path.is_dir() and not study.participants


def patient_of(run: Experiment[FogMethod]) -> Roster | None:
    """The one patient that a model is being fitted to, if there is one, with digests all along their recordings.

    In adapting, paths of one person each are the patient's sessions, as are single files. Beside a first path like
    that, a cohort is mere further data.
    """
    people, studies = list(run.ledger.roster.fingerprints), [run.study, *run.others]
    if len({person.caseless_id for person in people}) > 1:
        of_one = [len(study.subjects) == 1 or _has_no_ids(study) for study in studies]
        if not (run.start and of_one[0]):
            return None
        studies = studies if all(of_one) else studies[:1]
    return _roster([recording for recording in _digested(studies) if recording.person in people])


def refuse_seen(studies: Sequence[Study], model: Model) -> None:
    """Raise InputError if people who are said to be others have any passage that one patient's model trained on."""
    _roster(list(_digested(studies))).refuse_seen(model.training, model.name, different_people=True)


def keep_unseen(run: Experiment[FogMethod], model: Model) -> PersonalResult:
    """Narrow a test of one patient's model to their recordings that it has not seen, and note all that is left out.

    Where nobody is recognised, as under another id or without the id key, anyone may be the patient. So the result is
    still a personal one.

    Raises
    ------
    InputError
        If it has seen them all, or trained on somebody else who would be tested.
    """
    recordings, start = list(_digested(run.tested)), start_of(model)
    roster, trained_on = _roster(recordings), set(model.training["recordings"])
    by_start = set(start.training.get("recordings", ()) if start else ())
    patient = set[Person]().union(*roster.seen_in(model.training["patient"]))
    seen = [own for own in recordings if own.digests & trained_on]
    recognised = any(own.person in patient and not own.digests & trained_on for own in recordings)
    if not recognised:
        others = _roster([own for own in recordings if own.person not in patient])
        others.refuse_seen(model.training, model.name, different_people=False)
    if len(seen) == len(recordings):
        who = "the model that it started from" if all(own.digests & by_start for own in seen) else "it"
        raise InputError(
            f"Model {model.name} has seen all of these recordings: {who} trained on them, so its scores would flatter "
            "it. Give a later visit of the patient."
        )
    kept = []
    for own in recordings:
        if own.digests & trained_on:
            who = "the model's start" if own.digests & by_start else "the model"
            run.ledger.note(own.entry.name, f"not scored, as {who} trained on it", True)
        elif recognised and own.person not in patient and not _has_no_ids(run.tested[own.person.cohort]):
            run.ledger.note(own.entry.name, "not scored, as it is not of the model's patient", True)
        else:
            kept.append(own)
    run.test_personally(
        replace(study, entries=tuple(own.entry for own in kept if own.person.cohort == cohort))
        for cohort, study in enumerate(run.tested)
    )
    return {
        "patient_recognised": recognised,
        "start": f"{start.name} (not adapted)" if start else None,
        "start_trained_on_patient": bool(start and _trained_on_patient(start, model, roster, patient)),
        "recordings_seen": [own.entry.name for own in seen],
        "recordings_seen_by_start": [own.entry.name for own in seen if own.digests & by_start],
    }


def _trained_on_patient(start: Model, model: Model, tested: Roster, patient: set[Person]) -> bool:
    """By the recordings and ids that the model was adapted on, or by those at hand."""
    adapted_on, earlier = model.training["patient"], start.training
    return bool(
        set(adapted_on["recordings"]).intersection(earlier.get("recordings", ()))
        or set(adapted_on["keyed_ids"]).intersection(earlier.get("keyed_ids", ()))
        or any(map(patient.intersection, tested.seen_in(earlier)))
    )


def caution(result: PersonalResult) -> str:
    """What the page and the printed lines say of a personal result."""
    sentences = [
        "Personal result: the model was fitted to one patient, and is scored on recordings that it has not seen. "
        "The scores say nothing about someone new."
    ]
    if not result["patient_recognised"]:
        sentences.append(
            "No id or recording confirms that this is that patient: for other people, give --different-people."
        )
    if result["start_trained_on_patient"]:
        sentences.append("The model that it started from had itself trained on this patient, which flatters that one.")
    if seen := result["recordings_seen"]:
        by_start = len(result["recordings_seen_by_start"])
        whose = f" ({by_start} by the model that it started from)" if by_start else ""
        sentences.append(f"Left out as seen in training{whose}: {', '.join(seen)}.")
    return " ".join(sentences)
