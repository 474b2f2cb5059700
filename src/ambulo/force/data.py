"""Recordings with measured force, on the grid that every force method takes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ambulo.core.arguments import as_names
from ambulo.core.errors import InputError, UnusableError
from ambulo.core.intervals import count_in, runs
from ambulo.core.person import Person
from ambulo.core.recording import FORCES, GRAVITY_M_S2, SITES, Recording, check_sites, measured_rows, sensor_of
from ambulo.core.study import Entry, Study
from ambulo.force import timing
from ambulo.force.steps import CONTACT_BW, RATE_HZ
from ambulo.io.tabular.columns import site_named
from ambulo.signal import mounting
from ambulo.signal.resample import Hops, Regridder, check_rate, interpolated
from ambulo.workflow.loading import Ledger, Survey

MIN_RATE_HZ = 40
LONGEST_GAP_S = 6.5 / RATE_HZ  # Five missing frames are filled.
WINDOW, WINDOW_STEP = 64, 48
"""In samples, as in the paper."""
TOO_SHORT = f"it has no unbroken {WINDOW / RATE_HZ:g} s in which all of the sensors work, which is the least needed"
NO_FORCE = "it has no measured force in walking"
JOLTED = tuple(f"{limb}_{side}_acc" for limb in ("shank", "ankle", "foot") for side in "lr")
PLAUSIBLE_PEAK_BW = (0.3, 6.0)


@dataclass(frozen=True)
class Walk:
    """An unbroken stretch of one recording at 100 Hz, with some measured force.

    Attributes
    ----------
    time_s : ndarray, shape (samples,)
    signals : ndarray, shape (samples, 3 * channels)
        In m/s² and rad/s.
    force_bw : ndarray, shape (samples, 2)
        Left and right, in body weights; NaN where not measured.
    mirror : ndarray, shape (samples, 3 * channels), or None
        What the same sensors would give on this person's mirror image, where that is known.
    axes : tuple
        As stated for each channel. Those that have them were turned to forward, left and up.
    jolts : ndarray
        From `timing.jolts`.
    start_s : float
        When the recording began.
    calibration_cv : float
        Of a walkway's force in standing.
    source : int
        The recording's number in its study, since two rows may cut one file.
    mass_kg : float
        By which its force became body weights.
    """

    person: Person
    recording: str
    time_s: np.ndarray
    signals: np.ndarray
    force_bw: np.ndarray
    mirror: np.ndarray | None
    axes: tuple[str | None, ...]
    jolts: np.ndarray
    start_s: float = 0.0
    calibration_cv: float = np.nan
    source: int = 0
    mass_kg: float = np.nan

    @property
    def subject(self) -> str:
        """For what is reported. Anything that may see several cohorts must go by `person`."""
        return self.person.subject

    @property
    def measured(self) -> np.ndarray:
        """Of shape (samples,): whether either foot's force was measured."""
        return np.isfinite(self.force_bw).any(axis=1)

    def take(self, rows: slice) -> "Walk":
        """Just these rows, without the jolts, which belong to the whole."""
        mirror = None if self.mirror is None else self.mirror[rows]
        time_s, signals, force_bw = self.time_s[rows], self.signals[rows], self.force_bw[rows]
        return replace(self, time_s=time_s, signals=signals, force_bw=force_bw, mirror=mirror, jolts=self.jolts[:0])

    def with_channels(self, chosen: Sequence[str], channels: Sequence[str]) -> "Walk":
        """With just the `chosen` of its `channels`."""
        columns = mounting.columns_of(chosen, channels)
        mirror = None if self.mirror is None else self.mirror[:, columns]
        axes = tuple(self.axes[channels.index(channel)] for channel in chosen)
        return replace(self, signals=self.signals[:, columns], mirror=mirror, axes=axes)


def with_mirrors(walks: Sequence[Walk]) -> list[Walk]:
    """The walks, and then the mirror image of each that has one, with the feet exchanged."""
    images = [replace(w, signals=w.mirror, force_bw=w.force_bw[:, ::-1]) for w in walks if w.mirror is not None]
    return [*walks, *images]


def on_one_clock(walks: Sequence[Walk]) -> list[Walk]:
    """With each person's force moved by the offset of its clock. For training data alone."""
    profiles: dict[Person, list[np.ndarray]] = {}
    for walk in walks:
        profiles.setdefault(walk.person, []).append(walk.jolts)
    offsets, moved = timing.offsets(profiles), []
    for walk in walks:
        rows = np.arange(len(walk.force_bw))
        force_bw = interpolated(rows, walk.force_bw, rows - offsets.get(walk.person, 0))
        moved.append(replace(walk, force_bw=force_bw, jolts=walk.jolts[:0]))  # So that it is never moved twice.
    return moved


def choose_channels(found: Survey, sites: Sequence[str] | None, earlier: Sequence[str] = ()) -> tuple[str, ...]:
    """Acceleration and angular velocity at the sites that most recordings have, and that an `earlier` model read."""
    named = check_sites(site_named(site) or site for site in sites) if sites and list(sites) != ["all"] else ()
    channels = tuple(
        channel
        for site in named or SITES
        for channel in (f"{site}_acc", f"{site}_gyr")
        if (found.usual(channel) or found.withheld[channel] or (named and channel.endswith("acc")))
        and (channel in earlier or not earlier)
    )
    if missing := [site for site in named if site not in map(sensor_of, channels)]:
        raise InputError(f"The model to carry on from never read {missing[0]}. Leave it out of --sites.")
    if not channels:
        shared = "that the model reads " if earlier else ""
        raise InputError(
            f"No sensor {shared}is present in most recordings. Choose recordings that share their sensors."
        )
    return channels


def why_unmeasured(recording: Recording, channels: Sequence[str]) -> str:
    """The faults of these channels, if they have any."""
    return "; ".join(dict.fromkeys(recording.faults[name] for name in channels if name in recording.faults))


def with_tasks(study: Study, tasks: str | Sequence[str] | None, group: str | None = None) -> Study:
    """The study with just these tasks and this group, in any case. Raises InputError for one that it lacks."""
    tasks, known = as_names(tasks), {entry.task.casefold() for entry in study.entries}
    if unknown := [task for task in tasks or () if task.casefold() not in known]:
        raise InputError(f"{study.path}: it has no task {unknown[0]}. Its tasks are {', '.join(sorted(known))}.")
    wanted = {task.casefold() for task in tasks} if tasks else known
    study = replace(study, entries=tuple(entry for entry in study.entries if entry.task.casefold() in wanted))
    if not group:
        return study
    groups = {subject: study.fact(subject, "group").casefold() for subject in study.subjects}
    if group.casefold() not in groups.values():
        others = ", ".join(sorted(set(groups.values()) - {""}))
        advice = f"Its groups are {others}." if others else "Fill in the column group of participants.csv."
        raise InputError(f"{study.path}: nobody is in group {group}. {advice}")
    return study.only(subject for subject, own in groups.items() if own == group.casefold())


def known_mass_kg(study: Study, entry: Entry, in_file_kg: float | None) -> float | None:
    """The recording's own row comes first, then the table of participants, the option, and the file itself."""
    given = entry.mass_kg
    masses = given if "mass_kg" in entry.extra else None, study.number(entry.subject, "mass_kg"), given
    return next((mass_kg for mass_kg in (*masses, in_file_kg) if mass_kg and mass_kg > 0), None)


def _mass_kg(study: Study, entry: Entry, recording: Recording) -> float:
    if mass_kg := known_mass_kg(study, entry, recording.facts.get("mass_kg")):
        return mass_kg
    raise UnusableError("the body mass is not known: give mass_kg in participants.csv, or --mass-kg")


def _walking_force_bw(recording: Recording, mass_kg: float) -> np.ndarray:
    """Measured sequences in which no foot ever lifts are standing, which would flatter any score."""
    absent = np.full(len(recording), np.nan, np.float32)
    force_bw = np.column_stack([recording.channels.get(name, absent) for name in FORCES]) / (mass_kg * GRAVITY_M_S2)
    sequences = runs(np.isfinite(force_bw).any(axis=1))
    for start, end in sequences[count_in((force_bw <= CONTACT_BW).any(axis=1), sequences) == 0]:
        force_bw[start:end] = np.nan
    if np.isnan(force_bw).all():
        raise UnusableError(why_unmeasured(recording, FORCES) or NO_FORCE)
    peak_bw = np.nanpercentile(force_bw, 99)
    if not PLAUSIBLE_PEAK_BW[0] < peak_bw < PLAUSIBLE_PEAK_BW[1]:
        raise UnusableError(f"its force peaks at {peak_bw:.2g} body weights: give it in N, upward, and the mass in kg")
    return force_bw.astype(np.float32)


def load_walks(
    study: Study, channels: Sequence[str], ledger: Ledger, assumed_axes: dict[str, str] | None = None
) -> list[Walk]:
    """Reads each recording into walks. The ledger lists those that cannot be used, and why.

    With `assumed_axes`, a model's, just its sites are turned, and as it says where the recording does not. With no
    channels, the walks have just their force.
    """
    numbers = {id(entry): number for number, entry in enumerate(study.entries)}

    def prepare(entry: Entry, recording: Recording) -> list[Walk]:
        def grid(values: np.ndarray) -> Iterator[Hops]:
            return Regridder(RATE_HZ, LONGEST_GAP_S).push(recording.time_s, values, recording.rate_hz)

        recording, forces = recording.as_measured(), set(FORCES) & set(recording.channels)
        if not any(np.isfinite(recording.channels[name]).any() for name in forces):
            absent = NO_FORCE if forces else recording.why_absent(FORCES[0])
            raise UnusableError(why_unmeasured(recording, FORCES) or absent)
        mass_kg = _mass_kg(study, entry, recording)
        force_bw = _walking_force_bw(recording, mass_kg)
        values = recording.stack(channels) if channels else np.zeros((len(recording), 3), np.float32)
        check_rate(recording.time_s[measured_rows(values)], MIN_RATE_HZ)
        twins = mounting.twins(channels)
        axes = {site: mounting.stated_axes(entry, site) for site in map(sensor_of, (*channels, *twins))}
        if assumed_axes is not None:
            axes = {site: axes[site] or assumed for site, assumed in assumed_axes.items()}
        values, image = mounting.in_body_frame(values, channels, axes) if channels else values, None
        if channels and all(axes.get(sensor_of(name)) and name in recording.channels for name in (*channels, *twins)):
            image = mounting.in_body_frame(recording.stack(twins), twins, axes) * mounting.mirror_signs(channels)
        legs = np.column_stack([values[:, :0], *(recording.channels[n] for n in JOLTED if n in recording.channels)])
        images = {} if image is None else {(part.time_s[0], len(part.time_s)): part.samples for part in grid(image)}
        walks = [
            Walk(
                ledger.person(entry),
                entry.name,
                time_s,
                signals,
                own_bw,
                images.get((time_s[0], len(time_s))),
                tuple(axes.get(sensor_of(channel)) for channel in channels),
                timing.jolts(interpolated(recording.time_s, legs, time_s), own_bw),
                recording.time_s[0],
                recording.facts.get("calibration_cv", study.number(entry.subject, "calibration_cv")),
                numbers[id(entry)],
                mass_kg,
            )
            for _, time_s, signals in grid(values)
            if len(time_s) >= WINDOW and np.isfinite(own_bw := interpolated(recording.time_s, force_bw, time_s)).any()
        ]
        if not walks:
            raise UnusableError(why_unmeasured(recording, channels) or TOO_SHORT)
        return walks

    return [walk for walks in ledger.each(study, prepare) for walk in walks]
