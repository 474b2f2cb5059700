"""Finds a recording's activity block by block: runs every stage on each chunk, and puts their findings together."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
import polars as pl

from ambulo.activity import seams
from ambulo.activity.arm_swing import ARM_SWING, arm_swing
from ambulo.activity.bouts import BOUTS, find_bouts
from ambulo.activity.chunks import Chunk, Chunker
from ambulo.activity.contact_table import CONTACTS
from ambulo.activity.contacts import find_contacts, widened
from ambulo.activity.epochs import by_site, summarise_epochs
from ambulo.activity.motion import LOWER_LEG, Motion
from ambulo.activity.posture import find_postures
from ambulo.activity.record import FINDINGS, LYING, SITE_SPANS, TIMELINE, Activity
from ambulo.activity.sensors import Sensors
from ambulo.activity.strides import LONGEST_STRIDE_S, STRIDES, find_strides
from ambulo.activity.timeline import lay_timeline
from ambulo.activity.tremor import TREMOR, find_tremor
from ambulo.activity.turns import TURNS, find_turns
from ambulo.activity.walking import find_walking
from ambulo.activity.wear import find_not_worn, none_worn
from ambulo.core.intervals import Interval, as_table, bounds, covered, durations, intersect, merged, overlap, subtract
from ambulo.core.recording import Recording
from ambulo.core.tables import Column, Schema

BATCH_CONTACTS = 20_000
GIVEN_MARGIN_S = 1.0
"""A user's bout often starts at its first contact, which shows only with the swing before it."""
GIVEN_SLACK_S = 0.2
"""That contact is kept even if it is timed this much earlier here. Under half a step, so no other comes in."""
TURNS_WITH_STEPS = Schema(
    TURNS.name,
    TURNS.row,
    (*TURNS.columns, Column("steps", int, "", "Its initial contacts. Where one leg is seen, twice that leg's.")),
)


def find_activity(recording: Recording) -> Activity:
    """What the person did in a recording that is whole, and mended already."""
    finder = ActivityFinder()
    if len(recording):
        finder.add(recording)
    return finder.result()


@dataclass
class _Found:
    """What the cores so far hold, in the order of time."""

    epochs: list[pl.DataFrame] = field(default_factory=list)
    walking_s: list[np.ndarray] = field(default_factory=list)
    contacts: list[pl.DataFrame] = field(default_factory=list)
    turns: list[pl.DataFrame] = field(default_factory=list)
    tremor: list[pl.DataFrame] = field(default_factory=list)
    arm_swing: list[pl.DataFrame] = field(default_factory=list)


class ActivityFinder:
    """Takes the blocks of one recording. It never raises: a fault becomes the reason why there is no activity.

    Parameters
    ----------
    height_m : float, optional
        The person's height, which stride length from the trunk rests on.
    walking_s : ndarray, shape (bouts, 2), optional
        The user's own bouts, sorted and disjoint. Steps are looked for and kept there, in place of those found.
    """

    def __init__(self, height_m: float | None = None, walking_s: np.ndarray | None = None) -> None:
        self._given_s = walking_s
        self._height_m, self._origin_s, self._fault = height_m, 0.0, ""
        self._chunker, self._sensors, self._found = Chunker(), Sensors(), _Found()
        self._steps_from_s = -np.inf

    def add(self, block: Recording) -> None:
        """Take the next block."""
        self._origin_s = block.origin_s
        for chunk in self._chunker.push(block):
            self._take(chunk)

    def result(self) -> Activity:
        """Once, after the last block. Where only a later stage failed, it still tells when each sensor was worn."""
        for chunk in self._chunker.finish():
            self._take(chunk)
        wear: dict[str, pl.DataFrame] = {}
        with self._noting_fault():
            if self._found.epochs:
                epochs = pl.concat(self._found.epochs, rechunk=True)
                self._found.epochs.clear()
                off_s = find_not_worn(epochs)
                spans = by_site(epochs.select(SITE_SPANS.types.names()))
                worn_s = {site: subtract(merged(bounds(spans.pop(site))), off_s[site]) for site in off_s}
                wear = {"worn": _by_site_table(worn_s), "not_worn": _by_site_table(off_s)}
                if not self._fault:
                    return self._whole(epochs, worn_s, off_s, wear["worn"], wear["not_worn"])
        return replace(_nothing(self._fault or self._sensors.why_none(), self._origin_s), **wear)  # type: ignore[arg-type]

    @contextmanager
    def _noting_fault(self) -> Iterator[None]:
        """Freezing and force must not depend on every stage coping with every signal."""
        try:
            yield
        except Exception as error:
            self._fault = self._fault or f"its activity could not be found ({type(error).__name__}: {error})"

    def _take(self, chunk: Chunk) -> None:
        with self._noting_fault():
            motions = list(self._sensors.motions(chunk.signal))
            self._found.epochs += [_starting_in(summarise_epochs(motion), chunk.core) for motion in motions]
            if motions and not self._fault:
                self._run_stages(motions, chunk.core)

    def _run_stages(self, motions: Sequence[Motion], core: Interval) -> None:
        found, core_s = self._found, np.array([core])
        walking_s = find_walking(motions) if self._given_s is None else _around(self._given_s, motions)
        found.walking_s.append(intersect(walking_s, core_s))

        contacts = find_contacts(motions, walking_s, self._height_m)
        steps_from_s = self._steps_from_s if self._steps_from_s > core.start_s - seams.REACH_S else core.start_s
        steps = Interval(steps_from_s, seams.pause_near(core.end_s, contacts["time_s"].to_numpy()))
        found.contacts.append(_starting_in(contacts, steps, "time_s"))
        self._steps_from_s = steps.end_s
        if wrists := [motion for motion in motions if motion.segment == "wrist"]:
            strides = _starting_in(find_strides(contacts), steps)
            found.arm_swing += [arm_swing(motion, strides) for motion in wrists]

        turns = find_turns(motions)
        found.turns.append(_rows(turns, overlap(turns, core_s) > 0))
        found.tremor += [intersect(own, core_s) for own in map(find_tremor, motions) if own.height]

    def _whole(
        self,
        epochs: pl.DataFrame,
        worn_s: Mapping[str, np.ndarray],
        off_s: Mapping[str, np.ndarray],
        worn: pl.DataFrame,
        not_worn: pl.DataFrame,
    ) -> Activity:
        found, any_worn_s = self._found, merged(bounds(worn))
        walking_s = intersect(merged(np.concatenate(found.walking_s)), any_worn_s)
        contacts = pl.concat(found.contacts, rechunk=True)
        found.contacts.clear()
        strides = _within(_strides_of(contacts), any_worn_s)  # A gap may hide any number of steps.
        bouts = find_bouts(walking_s, contacts, strides, any_worn_s)
        bouts_s = bounds(bouts) if self._given_s is None else widened(self._given_s, GIVEN_SLACK_S)

        postures = find_postures(epochs, bouts_s)
        turns = seams.joined_turns(found.turns)
        upright_s = subtract(any_worn_s, subtract(bounds(postures.filter(activity=LYING)), bouts_s))
        turns = _rows(turns, covered(bounds(turns).mean(axis=1), upright_s))
        turns = turns.with_columns(_steps_in(bounds(turns), contacts, walking_s))

        contacts, strides = _rows(contacts, covered(contacts["time_s"].to_numpy(), bouts_s)), _within(strides, bouts_s)
        swings = pl.concat(found.arm_swing).sort("start_s", "site") if found.arm_swing else ARM_SWING.frame()
        tremor = _while_worn(seams.joined_tremor(found.tremor), worn_s) if found.tremor else TREMOR.frame()
        judged_s = {site: _tremor_judged(site, own, walking_s) for site, own in worn_s.items()}
        return Activity(
            timeline=lay_timeline(postures, bouts_s, bounds(turns), none_worn(epochs, off_s)),
            walking=as_table(walking_s),
            bouts=bouts,
            contacts=contacts,
            strides=strides,
            turns=turns,
            tremor=tremor,
            arm_swing=_within(swings, bouts_s),
            worn=worn,
            not_worn=not_worn,
            tremor_judged=_by_site_table(judged_s),
            sites=self._sensors.sites,
            origin_s=self._origin_s,
            lacking=self._sensors.lacking(bouts, contacts, strides),
        )


def _around(bouts_s: np.ndarray, motions: Sequence[Motion]) -> np.ndarray:
    """Where to look for the steps of bouts that a user gave."""
    seen_s = np.array([[min(own.start_s for own in motions), max(own.end_s for own in motions)]])
    return intersect(widened(bouts_s, GIVEN_MARGIN_S), seen_s)


def _nothing(reason: str, origin_s: float) -> Activity:
    return Activity(
        timeline=TIMELINE.frame(),
        walking=as_table([]),
        bouts=BOUTS.frame(),
        contacts=CONTACTS.frame(),
        strides=STRIDES.frame(),
        turns=TURNS_WITH_STEPS.frame(),
        tremor=TREMOR.frame(),
        arm_swing=ARM_SWING.frame(),
        worn=SITE_SPANS.frame(),
        not_worn=SITE_SPANS.frame(),
        tremor_judged=SITE_SPANS.frame(),
        origin_s=origin_s,
        lacking=dict.fromkeys(FINDINGS, reason),
    )


def _rows(table: pl.DataFrame, kept: np.ndarray) -> pl.DataFrame:
    return table if kept.all() else table.filter(kept)


def _starting_in(table: pl.DataFrame, span: Interval, column: str = "start_s") -> pl.DataFrame:
    first, end = np.searchsorted(table[column].to_numpy(), span)
    return table.slice(first, end - first)


def _within(table: pl.DataFrame, spans_s: np.ndarray) -> pl.DataFrame:
    """The rows that lie wholly in the spans."""
    batches_s = map(bounds, table.iter_slices(BATCH_CONTACTS))
    kept = [overlap(own_s, spans_s) > durations(own_s) - 1e-6 for own_s in batches_s]
    return _rows(table, np.concatenate(kept)) if kept else table


def _strides_of(contacts: pl.DataFrame) -> pl.DataFrame:
    """In batches that end where no stride can be, since a week's contacts at once would take much memory."""
    pauses = np.flatnonzero(np.diff(contacts["time_s"].to_numpy()) > LONGEST_STRIDE_S) + 1
    cuts = [0, *pauses[np.diff(pauses // BATCH_CONTACTS, prepend=0) > 0].tolist(), contacts.height]
    return pl.concat([find_strides(contacts[first:end]) for first, end in pairwise(cuts)])


def _by_site_table(spans_s: Mapping[str, np.ndarray]) -> pl.DataFrame:
    all_s, sites = np.concatenate(list(spans_s.values())), np.repeat(list(spans_s), list(map(len, spans_s.values())))
    order = np.argsort(all_s[:, 0], kind="stable")
    return as_table(all_s[order], site=pl.Series(sites[order], dtype=pl.String))


def _while_worn(tremor: pl.DataFrame, worn_s: Mapping[str, np.ndarray]) -> pl.DataFrame:
    return pl.concat(intersect(tremor.filter(site=site), own) for site, own in worn_s.items()).sort("start_s", "site")


def _tremor_judged(site: str, worn_s: np.ndarray, walking_s: np.ndarray) -> np.ndarray:
    """Away from the wrist, steps hide all but a strong tremor. Counting just that would inflate its share."""
    return worn_s if site.startswith("wrist") else subtract(worn_s, walking_s)


def _steps_in(turns_s: np.ndarray, contacts: pl.DataFrame, walking_s: np.ndarray) -> pl.Series:
    """Empty for a turn in which steps were not looked for, or could not be timed."""
    counts = np.diff(np.searchsorted(contacts["time_s"].to_numpy(), turns_s))[:, 0]
    sites = contacts["site"].unique().to_list() if len(turns_s) else []
    one_leg = all(site.startswith(LOWER_LEG) for site in sites) and len({site[-1] for site in sites}) == 1
    known = (counts > 0) & (overlap(turns_s, walking_s) > 0.75 * durations(turns_s))
    return pl.Series("steps", np.where(known, counts * (1 + one_leg), np.nan), nan_to_null=True).cast(pl.Int64)
