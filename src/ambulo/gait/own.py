"""Cross-validates a researcher's own class that finds contacts or walking bouts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from ambulo.core.errors import InputError, UnusableError
from ambulo.core.intervals import bounds
from ambulo.core.person import Person
from ambulo.core.recording import SITES, Recording
from ambulo.core.study import Entry, Study
from ambulo.gait.evaluation_scores import Tables
from ambulo.models.methods import Listed, MethodModule, Registry
from ambulo.models.own.recipe import Recipe
from ambulo.run.runner import Compute, Runner
from ambulo.signal.resample import on_grid
from ambulo.workflow.learner import Learner, groups_of
from ambulo.workflow.loading import Ledger, survey
from ambulo.workflow.splits import Split, person_folds, rows_of

OURS = "ambulo"
METHODS = Registry[MethodModule]("gait", "ambulo.gait", {OURS: Listed("own")})
RATE_HZ = 100
REFERENCES = {"contacts_s": "contacts", "sides": "swings", "bouts_s": "activities"}
"""What a class may give, and the kind of reference that each lets it be scored on."""
Events = dict[str, np.ndarray]
"""By the keys of `REFERENCES`, with times in seconds from a stretch's first sample."""


@dataclass(frozen=True)
class Settings:
    """Those of ambulo's own method. It has none, as it is scored just as `analyze` runs it."""


class Stretch(NamedTuple):
    """An unbroken part of a recording, with `signal` of shape (samples, 3 * channels) at `RATE_HZ`."""

    person: Person
    recording: str
    start_s: float
    signal: np.ndarray
    reference: Events


class Loaded(NamedTuple):
    """The stretches of all recordings that have a reference."""

    stretches: Sequence[Stretch]
    channels: tuple[str, ...]


def load(study: Study, references: Sequence[Tables], sites: Sequence[str], ledger: Ledger) -> Loaded:
    """Acceleration and angular velocity at these sites, by default those that most recordings have."""
    by_entry = {id(entry): own for entry, own in zip(study.entries, references) if own.keys() & REFERENCES.values()}
    if not by_entry:
        raise InputError(f"{study.path}: your method needs a reference of contacts, swings or activities.")
    study = replace(study, entries=tuple(entry for entry in study.entries if id(entry) in by_entry))
    found = survey(study)
    names = (f"{site}_{kind}" for site in sites or SITES for kind in ("acc", "gyr"))
    channels = tuple(name for name in names if found.usual(name) or (sites and name.endswith("acc")))
    if not channels:
        raise InputError("No sensor is present in most recordings. Choose one with --sites.")

    def prepare(entry: Entry, recording: Recording) -> list[Stretch]:
        parts = [
            part for part in on_grid(recording.time_s, recording.stack(channels), RATE_HZ) if len(part[0]) >= RATE_HZ
        ]
        if not parts:
            raise UnusableError("it has no unbroken second in which all of your method's sensors work")
        return [
            Stretch(ledger.person(entry), entry.name, t[0], signal, _reference(by_entry[id(entry)], t[0], t[-1]))
            for t, signal in parts
        ]

    stretches = [stretch for own in ledger.each(study, prepare) for stretch in own]
    ledger.roster.refuse_duplicates()
    return Loaded(stretches, channels)


def _reference(tables: Tables, start_s: float, end_s: float) -> Events:
    events = {}
    if "contacts" in tables:
        contacts = tables["contacts"].filter(pl.col("time_s").is_between(start_s, end_s))
        events["contacts_s"] = contacts["time_s"].to_numpy() - start_s
        events["sides"] = np.array(contacts["side"].fill_null("").to_list(), str)
    if "activities" in tables:
        spans_s = bounds(tables["activities"].filter(activity="walking")).clip(start_s, end_s) - start_s
        events["bouts_s"] = spans_s[spans_s[:, 1] > spans_s[:, 0]]
    return events


def _predicted(learner: Learner, stretch: Stretch) -> Events:
    given, events = learner.call("predict", stretch.signal), {}
    if not isinstance(given, Mapping) or given.keys() - REFERENCES.keys() or not given.keys() - {"sides"}:
        raise learner.fault("predict", "must give a dictionary with contacts_s and perhaps sides, or bouts_s, or both")
    for key, shape in {"contacts_s": (-1,), "bouts_s": (-1, 2)}.items():
        if key in given:
            events[key] = times_s = learner.checked("predict", given[key], shape, (0,)).reshape(shape)
            if ((times_s < 0) | (times_s > len(stretch.signal) / RATE_HZ)).any():
                raise learner.fault("predict", f"gave {key} outside the signal. Give seconds from its first sample")
    if (np.diff(events.get("bouts_s", [0, 0])) < 0).any():
        raise learner.fault("predict", "gave a bout that ends before it starts")
    if "sides" in given:
        events["sides"] = sides = np.array(given["sides"], str)
        if sides.shape != events.get("contacts_s", np.empty(0)).shape or not np.isin(sides, ["l", "r"]).all():
            raise learner.fault("predict", "must give as sides one 'l' or 'r' for each of contacts_s")
    return events


def _run_fold(shared: tuple[Recipe, Loaded, int], split: Split[int]) -> dict[int, Events]:
    recipe, (stretches, channels), seed = shared
    learner, seen = Learner(recipe, seed), [stretches[number] for number in split.train]
    if learner.takes_features:
        raise InputError(f"{recipe.name} is an estimator, but gait has no features for one. Write a class.")
    signals, references, groups = [s.signal for s in seen], [s.reference for s in seen], [s.person for s in seen]
    learner.fit(signals, references, groups_of(groups), channels=channels, rate_hz=RATE_HZ)
    return {number: _predicted(learner, stretches[number]) for number in split.test}


def held_out(
    recipe: Recipe, loaded: Loaded, folds: int, seed: int, compute: Compute | None
) -> tuple[dict[str, pl.DataFrame], set[str]]:
    """The tables `contacts` and `bouts`, by fits that left each person out, and the references that judge them."""
    people = [stretch.person for stretch in loaded.stretches]
    splits = rows_of(people, person_folds(dict.fromkeys(people, 0), folds, seed))
    by_fold = Runner(None, compute).map(
        _run_fold, (recipe, loaded, seed), splits, f"Folds of {recipe.name}", quick=True
    )
    contacts, bouts, kinds = [], [], set[str]()
    for number, events in (item for fold in by_fold for item in fold.items()):
        _, recording, start_s, *_ = loaded.stretches[number]
        times_s = events.get("contacts_s", np.empty(0)) + start_s
        sides = events["sides"].tolist() if "sides" in events else [None] * len(times_s)
        contacts += [(recording, *contact) for contact in zip(times_s.tolist(), sides)]
        bouts += [(recording, *span) for span in (events.get("bouts_s", np.empty(0)) + start_s).tolist()]
        kinds |= {REFERENCES[key] for key in events}
    return {
        "contacts": pl.DataFrame(contacts, {"recording": str, "time_s": float, "side": str}, orient="row").sort(
            "time_s"
        ),
        "bouts": pl.DataFrame(bouts, {"recording": str, "start_s": float, "end_s": float}, orient="row"),
    }, kinds
