"""A simulated cohort, written as files."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

from ambulo.core.arguments import as_names
from ambulo.core.errors import InputError
from ambulo.core.progress import track
from ambulo.core.recording import SITES, Recording, check_sites
from ambulo.core.study import Occasion, Study
from ambulo.core.tables import Row
from ambulo.io.convert import write_recording, write_tables
from ambulo.io.output import check_new_folder, staged_folder, write_csv
from ambulo.io.studies import read_study
from ambulo.simulation import daily, exports, weargait
from ambulo.simulation.references import References
from ambulo.simulation.walker import PACES, WORST_TREMOR_RAD, Participant, Walker

MAX_SUBJECTS, MIN_MINUTES, MAX_MINUTES = 10_000, 0.5, 1440
SEVERITY_SHARES = {"off": 1.0, "on": 0.55}  # What medication leaves of a person's symptoms.
MAX_VISITS, WORSENING = 20, 0.15  # Of symptoms, from the first visit to the last.


def simulate(
    out: Path | str,
    *,
    subjects: int = 12,
    minutes: float = 2.0,
    visits: int = 1,
    daily_minutes: float = 0.0,
    sites: str | Sequence[str] | None = None,
    layout: str = "study",
    seed: int = 0,
) -> Study:
    """Write a study in which every other person has PD, and does five tasks both off and on medication.

    It shows what ambulo does, and tests plumbing and speed. It is never evidence of accuracy. A study folder also gets
    `reference_*.csv`, with what each person truly did, for `gait.evaluate`.

    Parameters
    ----------
    out : path
        A new or empty folder.
    subjects : int
        How many people, from 1 to 10,000.
    minutes : float
        The signal for each person and condition, from 0.5 to 1440.
    visits : int
        From 1 to 20. Symptoms grow from one to the next.
    daily_minutes : float
        0, or from 0.5 to 1440: the length of a sixth recording, of walking, sitting and lying. From 30 minutes on,
        the sensors lie on a table for part of it.
    sites : str or list of str, optional
        The sensors of a study folder; by default all 13. Fewer are quicker, and each has the same signal.
    layout : {"study", "weargait", "xsens"}
        A study folder; WearGait-PD's files, which have one visit, the five tasks, and everyone off medication; or text
        exports of one walk with turns, from the lower back and the left shank, with no listing, to practise `index` on.
        In those, everyone has PD.
    seed : int
        The same seed gives the same cohort.

    Returns
    -------
    Study
        As `read_study` opens the folder. Exports have no listing yet, so that study has no entries.

    Raises
    ------
    InputError
        If a value is out of range, or `out` already holds something.
    """
    if not (1 <= subjects <= MAX_SUBJECTS and MIN_MINUTES <= minutes <= MAX_MINUTES and seed >= 0):
        sizes = f"1 to {MAX_SUBJECTS} subjects, {MIN_MINUTES} to {MAX_MINUTES} minutes"
        raise InputError(f"Give {sizes}, and a seed of 0 or more.")
    if layout not in ("study", "weargait", "xsens"):
        raise InputError(f"--format must be study, weargait or xsens, not {layout}.")
    if not (1 <= visits <= MAX_VISITS and (daily_minutes == 0 or MIN_MINUTES <= daily_minutes <= MAX_MINUTES)):
        raise InputError(f"Give 1 to {MAX_VISITS} visits, and 0 or {MIN_MINUTES} to {MAX_MINUTES} daily minutes.")
    if layout == "weargait" and (visits > 1 or daily_minutes):
        raise InputError("WearGait-PD's layout has one visit and no daily life. Use --format study.")
    if layout == "xsens" and daily_minutes:
        raise InputError("The exports have no daily life. Use --format study.")
    worn = check_sites(as_names(sites) or SITES)
    if layout != "study" and worn != SITES:
        raise InputError(f"The layout {layout} has its own sensors. For --sites, use --format study.")
    out, conditions = Path(out), {"": 1.0} if layout == "weargait" else SEVERITY_SHARES
    tasks = [exports.TASK] if layout == "xsens" else list(PACES)
    check_new_folder(out)
    people = dict[str, Participant]()
    with staged_folder(out) as folder:
        study = _StudyFolder(folder)
        for number in track(range(subjects), "Simulating", subjects):
            rng, has_pd = np.random.default_rng([seed, number]), number % 2 == 0 or layout == "xsens"
            person = _participant(number, has_pd, rng)
            subject = weargait.subject_id(number, person) if layout == "weargait" else f"sim{seed}-{number + 1:02}"
            people[subject] = person
            stride_hz, vigour, severity = rng.normal(0.92, 0.05), rng.normal(1, 0.08), rng.uniform(0.5, 1)
            for visit, (condition, share) in product(range(visits), conditions.items() if has_pd else [("", 0.0)]):
                ill = severity * share * (1 + WORSENING * visit / max(visits - 1, 1))
                walker = Walker(
                    person.mass_kg, stride_hz, vigour - 0.3 * ill, WORST_TREMOR_RAD * ill, 10 * ill**2, worn
                )
                occasion = Occasion(subject, str(visit + 1) if visits > 1 else "", condition)
                for task in tasks:
                    recording, references = walker.perform_observed(task, minutes * 60 / len(tasks), rng)
                    if layout == "weargait":
                        weargait.write_task(folder, subject, person.group, task, recording)
                    elif layout == "xsens":
                        exports.write_walk(folder, occasion, recording)
                    else:
                        study.add(occasion, task, [(recording, references)])
                if daily_minutes:
                    study.add(occasion, daily.TASK, daily.daily_life(walker, 60 * daily_minutes, rng))
        if layout == "weargait":
            weargait.write_tables(folder, people)
        elif layout == "xsens":
            exports.write_participants(folder, people)
        else:
            study.finish(people)
    return Study(out, ()) if layout == "xsens" else read_study(out)


class _StudyFolder:
    """Writes each recording as it is made, and the tables at the end."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._rows: list[Row] = []
        self._references: dict[str, list[pl.DataFrame]] = {}

    def add(self, occasion: Occasion, task: str, pieces: Iterable[tuple[Recording, References]]) -> None:
        subject, visit, condition = occasion
        file = f"{subject}/{'_'.join(filter(None, (visit and f'visit{visit}', task, condition)))}.parquet"

        def blocks() -> Iterator[Recording]:
            for block, references in pieces:
                for kind, table in references.items():
                    self._references.setdefault(kind, []).append(table.insert_column(0, _named(file, table.height)))
                yield block

        write_recording(blocks(), self._folder / file)
        about = {"task": task, **({"visit": visit} if visit else {}), "condition": condition}
        self._rows.append({"file": file, "subject": subject, **about, "axes": "FLU"})

    def finish(self, people: dict[str, Participant]) -> None:
        write_tables(self._folder, self._rows, {subject: person._asdict() for subject, person in people.items()})
        for kind, tables in self._references.items():
            write_csv(pl.concat(tables), self._folder / f"reference_{kind}.csv")


def _named(file: str, rows: int) -> pl.Series:
    return pl.Series("recording", [file] * rows, pl.String)


def _participant(number: int, has_pd: bool, rng: np.random.Generator) -> Participant:
    return Participant(
        group="pd" if has_pd else "control",
        age=round(rng.normal(68, 8)),
        sex=str(rng.choice(["F", "M"])),
        mass_kg=round(rng.uniform(55, 95), 1),
        height_cm=round(rng.normal(170, 8)),
        centre="AB"[number // 2 % 2],
        source="simulated",
    )
