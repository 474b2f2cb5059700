"""A simulated cohort, written as files."""

from pathlib import Path

import numpy as np

from ambulo.core.errors import InputError
from ambulo.core.progress import track
from ambulo.core.study import Study
from ambulo.io.convert import write_recording, write_tables
from ambulo.io.output import check_new_folder, staged_folder
from ambulo.io.studies import read_study
from ambulo.simulation import weargait
from ambulo.simulation.walker import PACES, Participant, Walker

MAX_SUBJECTS, MIN_MINUTES, MAX_MINUTES = 10_000, 0.5, 1440
SEVERITY_SHARES = {"off": 1.0, "on": 0.55}  # What medication leaves of a person's symptoms.


def simulate(
    out: Path | str, *, subjects: int = 12, minutes: float = 2.0, layout: str = "study", seed: int = 0
) -> Study:
    """Write a study in which every other person has PD, and does five tasks both off and on medication.

    It shows what ambulo does, and tests plumbing and speed. It is never evidence of accuracy.

    Parameters
    ----------
    out : path
        A new or empty folder.
    subjects : int
        How many people, from 1 to 10,000.
    minutes : float
        The signal for each person and condition, from 0.5 to 1440.
    layout : {"study", "weargait"}
        A study folder, or WearGait-PD's files. Those have no conditions, so there everyone is off medication.
    seed : int
        The same seed gives the same cohort.

    Returns
    -------
    Study
        As `read_study` opens the folder.

    Raises
    ------
    InputError
        If a value is out of range, or `out` already holds something.
    """
    if not (1 <= subjects <= MAX_SUBJECTS and MIN_MINUTES <= minutes <= MAX_MINUTES and seed >= 0):
        sizes = f"1 to {MAX_SUBJECTS} subjects, {MIN_MINUTES} to {MAX_MINUTES} minutes"
        raise InputError(f"Give {sizes}, and a seed of 0 or more.")
    if layout not in ("study", "weargait"):
        raise InputError(f"--format must be study or weargait, not {layout}.")
    out, conditions = Path(out), SEVERITY_SHARES if layout == "study" else {"": 1.0}
    check_new_folder(out)
    rows, people = [], dict[str, Participant]()
    with staged_folder(out) as folder:
        for number in track(range(subjects), "Simulating", subjects):
            rng, has_pd = np.random.default_rng([seed, number]), number % 2 == 0
            person = _participant(number, has_pd, rng)
            subject = f"sim{seed}-{number + 1:02}" if layout == "study" else weargait.subject_id(number, person)
            people[subject] = person
            stride_hz, vigour, severity = rng.normal(0.92, 0.05), rng.normal(1, 0.08), rng.uniform(0.5, 1)
            for condition, share in conditions.items() if has_pd else [("", 0.0)]:
                ill = severity * share
                walker = Walker(person.mass_kg, stride_hz, vigour - 0.3 * ill, 0.01 * ill, 10 * ill**2)
                for task in PACES:
                    recording = walker.perform(task, minutes * 60 / len(PACES), rng)
                    if layout == "weargait":
                        weargait.write_task(folder, subject, person.group, task, recording)
                        continue
                    file = f"{subject}/{'_'.join(filter(None, (task, condition)))}.parquet"
                    write_recording([recording], folder / file)
                    rows.append({"file": file, "subject": subject, "task": task, "condition": condition, "axes": "FLU"})
        if layout == "weargait":
            weargait.write_tables(folder, people)
        else:
            write_tables(folder, rows, {subject: person._asdict() for subject, person in people.items()})
    return read_study(out)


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
