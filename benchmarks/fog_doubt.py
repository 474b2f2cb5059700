"""The figures of docs/fog.md on doubt: refusals of misplaced sensors, and the coverage of the intervals.

python benchmarks/fog_doubt.py DATA {placement,coverage,calibrated}...
"""

import argparse
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from fog_measuring import TRAINING
from scipy.spatial.transform import Rotation

import ambulo
from ambulo.core.recording import Recording
from ambulo.fog.measuring import measurer
from ambulo.fog.measuring.calibration import calibrate
from ambulo.fog.measuring.examples import load_examples
from ambulo.fog.measuring.intervals import doubt_of
from ambulo.fog.measuring.intervals_fitting import familiar_ranges, measured_by, outcomes, widths_from
from ambulo.fog.measuring.placement import PlacementCheck
from ambulo.fog.observation import Observation
from ambulo.fog.sites import either_side
from ambulo.workflow.loading import Ledger
from ambulo.workflow.splits import folds_by_id

PATIENTS = range(4)
"""The places in TRAINING of the cohorts with freezes. The last is too small to calibrate."""
PLACED = (
    "tdcsfog",
    "stanford",
    "ribeiro",
    "daphnet",
    "hapt",
    "geotec",
    "voisard2023",
    "hugadb",
    "sisfall",
    "mobilised",
)


def refused(recording, site, name, kinds, turn):
    channels = {
        f"{name}_{kind}": recording.channels[f"{site}_{kind}"] @ turn
        for kind in kinds
        if f"{site}_{kind}" in recording.channels
    }
    check = PlacementCheck(name)
    check.add(Recording(recording.time_s, channels, recording.rate_hz))
    return bool(check.wrong_place())


def placement(data):
    """Each real sensor, turned at random, under each name. Recordings of standing count too."""
    print("cohort, true site: recordings; refused as lower_back, and as shank (each: as recorded, without gyroscope)")
    rng = np.random.default_rng(0)
    for cohort in PLACED:
        counts = {}
        for entry in ambulo.read_study(data / cohort).entries:
            recording = ambulo.read_recording(entry)
            for site in (site for site in recording.sites if f"{site}_acc" in recording.channels):
                turn = Rotation.random(rng=rng).as_matrix()
                cases = [(name, kinds) for name in ("lower_back", "shank_l") for kinds in (("acc", "gyr"), ("acc",))]
                row = [1, *(refused(recording, site, *case, turn) for case in cases)]
                counts[either_side(site)] = counts.get(either_side(site), 0) + np.array(row)
        for site, row in counts.items():
            print("{}, {}: {}; {}, {}; {}, {}".format(cohort, site, *row), flush=True)


@cache
def examples_of(data):
    return [
        example
        for cohort, (name, sites) in enumerate(TRAINING.items())
        for site in sites
        for example in load_examples(ambulo.read_study(data / name), site, Ledger(cohort=cohort))
    ]


@cache
def files_without(data, people):
    return measurer.fit([example for example in examples_of(data) if example.person not in people])


def show(protocol, judged):
    """`judged` holds each outcome with the widths, and any rated people's errors, that it had no part in."""
    groups = {}
    for outcome, widths, *errors in judged:
        low, high, unfamiliar, _ = doubt_of(widths, outcome.assessments, outcome.percent, *errors)
        row = (low <= outcome.labelled_percent <= high, high - low, bool(unfamiliar), outcome.error)
        for name in (f"{list(TRAINING)[outcome.person.cohort]}, {outcome.assessments[0].part}", "~all"):
            groups.setdefault(name, []).append(row)
    for name, rows in sorted(groups.items()):
        (held, _, unfamiliar, _), (_, width, _, error) = np.sum(rows, axis=0), np.mean(rows, axis=0)
        print(
            f"{protocol}; {name.lstrip('~')}: {held:.0f} of {len(rows)} covered, mean width {width:.1f} points, "
            f"mean error {error:.1f}, {unfamiliar:.0f} unfamiliar"
        )


@cache
def with_widths(data):
    """A row is one person at one site. Nobody's own error has a part in the width of their interval.

    A fold's or a cohort's widths come from the other people's errors, and what is familiar from their recordings. The
    models that made those errors did train on it.
    """
    examples = examples_of(data)
    people = {example.person: float(example.person.cohort) for example in examples}
    cohorts = [frozenset(person for person in people if person.cohort == number) for number in PATIENTS]
    folds = [frozenset(split.test) for split in folds_by_id(people, 5, 0)]
    ranges = {out: familiar_ranges([own for own in examples if own.person not in out]) for out in (*cohorts, *folds)}

    def held_out(tested):
        patients = [own for own in examples if own.person in tested and own.person.cohort in PATIENTS]
        return measured_by(files_without(data, tested), patients)

    by_cohort, by_person = ([outcome for out in groups for outcome in held_out(out)] for groups in (cohorts, folds))
    found = {}
    for protocol, groups, tested in (("folds by person", folds, by_person), ("cohort left out", cohorts, by_cohort)):
        judged = found[protocol] = []
        for out in groups:
            widths = widths_from(
                [own for own in by_person if own.person not in out],
                [(own, ranges[cohorts[own.person.cohort]]) for own in by_cohort if own.person not in out],
                ranges[out],
            )
            judged += [(own, widths) for own in tested if own.person in out]
    return found


def coverage(data):
    for protocol, judged in with_widths(data).items():
        show(protocol, judged)


def calibrated(data, rated=5, draws=10):
    """A cohort is left out of training, and some of its people are rated. The rows are all the others, in each draw."""
    judged, widths = [], {own.person.cohort: width for own, width in with_widths(data)["cohort left out"]}
    for cohort in PATIENTS[:3]:
        examples = [own for own in examples_of(data) if own.person.cohort == cohort]
        examples = [own for own in examples if either_side(own.features.site) == either_side(examples[0].features.site)]
        people = sorted({own.person for own in examples})
        model = measurer.Measurer(files_without(data, frozenset(people)))
        seen = [
            Observation(own.features, model.chance(own.features), own.frozen, model.threshold, 0, 0) for own in examples
        ]
        study = SimpleNamespace(entries=[own.person for own in examples])
        for seed in range(draws):
            chosen = {people[number] for number in np.random.default_rng(seed).permutation(len(people))[:rated]}
            given = [
                one if own.person in chosen else one._replace(label=one.label * np.nan)
                for own, one in zip(examples, seen)
            ]
            result = calibrate(study, given)
            rows = [row for row, own in enumerate(examples) if own.person not in chosen]
            chances = [seen[row].chance if result.chances[row] is None else result.chances[row] for row in rows]
            for outcome in outcomes([examples[row] for row in rows], chances, result.thresholds[rows[0]]):
                judged.append((outcome, widths[cohort], result.errors_points))
    show(f"{rated} people rated", judged)


if __name__ == "__main__":
    runs = {"placement": placement, "coverage": coverage, "calibrated": calibrated}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("runs", nargs="+", choices=runs)
    arguments = parser.parse_args()
    for run in arguments.runs:
        runs[run](arguments.data)
