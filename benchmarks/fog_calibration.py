"""The figures of docs/calibrate.md: a cohort is left out of the model's training, and then a few people are rated.

python benchmarks/fog_calibration.py DATA [--only ribeiro] [--draws 30] [--rated 5]

Four people always stay unrated in a random draw, so three of stanford's seven are rated.
"""

import argparse
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from fog_measuring import LEFT_OUT, TRAINING, Training

from ambulo import stats
from ambulo.core.intervals import covered
from ambulo.fog.episodes import episodes_of
from ambulo.fog.measuring import worth_rating
from ambulo.fog.measuring.calibration import calibrate
from ambulo.fog.measuring.features import TICK_S
from ambulo.fog.observation import Observation

TESTED = ("ribeiro", "tdcsfog", "stanford")


class Cohort:
    """One cohort as a model that never saw it measures it."""

    def __init__(self, examples, model):
        self.examples, self.subjects = examples, np.array([own.person.subject for own in examples])
        self.people = np.unique(self.subjects)
        self.chances, self.threshold = [model.chance(own.features) for own in examples], model.threshold

    def suggested(self):
        profiles = [
            worth_rating.profile_of(own.features, chance, self.threshold)
            for own, chance in zip(self.examples, self.chances)
        ]
        numbers = worth_rating.choose(self.subjects, profiles, [False] * len(profiles))
        return np.isin(np.arange(len(profiles)), numbers)

    def figures(self, rated):
        """With the labels of the recordings that are `rated`: ICC, error and F1 of the other people, and of all."""
        seen = [
            Observation(own.features, chance, own.frozen if is_rated else own.frozen * np.nan, self.threshold, 0, 0)
            for own, chance, is_rated in zip(self.examples, self.chances, rated)
        ]
        result = calibrate(SimpleNamespace(entries=[own.person for own in self.examples]), seen)
        counts = np.zeros((len(self.people), 4))
        for own, first, chance, threshold in zip(self.examples, self.chances, result.chances, result.thresholds):
            time_s = (own.features.time_s[:, None] + [-TICK_S / 4, TICK_S / 4]).ravel()
            found = covered(time_s, episodes_of(own.features.time_s, first if chance is None else chance, threshold))
            truth = np.repeat(own.frozen, 2)
            found, truth = found[np.isfinite(truth)], truth[np.isfinite(truth)] > 0
            counts[self.people == own.person.subject] += len(truth), truth.sum(), found.sum(), (truth & found).sum()
        return [*scores(counts[~np.isin(self.people, self.subjects[rated])]), *scores(counts)]


def scores(counts):
    if not len(counts):
        return [np.nan] * 3
    judged, labelled, found, both = counts.T
    estimate, reference = 100 * found / judged, 100 * labelled / judged
    icc = stats.agreement(estimate, reference)["icc"]
    return icc, abs(estimate - reference).mean(), 2 * both.sum() / (labelled.sum() + found.sum())


def show(name, draws):
    cells = [
        f"{np.median(own):{style}}" + (f" ({min(own):{style}} to {max(own):{style}})" if len(own) > 1 else "")
        for own, style in zip(np.transpose(draws), [".2f", ".1f", ".2f"] * 2)
    ]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def report(name, cohort, draws, sizes):
    print(f"\n| {name} | Unrated: ICC | Error, points | F1 | All: ICC | Error, points | F1 |")
    show("nobody rated", [cohort.figures(np.zeros(len(cohort.subjects), bool))])
    for size in sorted({min(size, len(cohort.people) - 4) for size in sizes}):
        people = [np.random.default_rng(seed).choice(cohort.people, size, replace=False) for seed in range(draws)]
        show(f"{size} people at random", [cohort.figures(np.isin(cohort.subjects, own)) for own in people])
    suggested = cohort.suggested()
    show("the suggested recordings", [cohort.figures(suggested)])
    show("all recordings of their people", [cohort.figures(np.isin(cohort.subjects, cohort.subjects[suggested]))])
    show("everyone", [cohort.figures(np.ones(len(cohort.subjects), bool))])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=TESTED, default=TESTED)
    parser.add_argument("--draws", type=int, default=30)
    parser.add_argument("--rated", nargs="+", type=int, default=[5])
    given = parser.parse_args()
    training = Training(given.data)
    for name, split in zip(TRAINING, training.splits(LEFT_OUT)):
        if name in given.only:
            rows = training.rows[name, TRAINING[name][0]]
            assert set(rows) <= set(split.test)
            examples = [training.examples[row].measuring for row in rows if training.examples[row].measuring]
            report(name, Cohort(examples, training.fitted(split)), given.draws, given.rated)


if __name__ == "__main__":
    main()
