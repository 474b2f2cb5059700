"""The force figures of docs/force.md.

python benchmarks/force.py DATA {accuracy,limits,paper,transfer,choice,subsets,mounting,legs}... [--jobs N]
"""

import argparse
import json
import tempfile
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from time import perf_counter

import numpy as np
import polars as pl

import ambulo
from ambulo.force import references
from ambulo.force.data import choose_channels, load_walks, with_mirrors
from ambulo.force.estimator import estimate
from ambulo.force.methods import METHODS
from ambulo.force.remounting import LEGS, TURNS, Remounter
from ambulo.force.scores import by_person
from ambulo.force.training import fit
from ambulo.models.methods import Context
from ambulo.signal.resample import interpolated
from ambulo.workflow.loading import Ledger, survey
from ambulo.workflow.splits import person_folds, rows_of

SHANKS = ["shank_l", "shank_r"]


def loaded(study, sites=None):
    channels = choose_channels(survey(study), sites)
    return load_walks(study, channels, Ledger()), channels


def mae(walks, model):
    return by_person(walks, [estimate(model, walk.signals) for walk in walks]).values("mae_pct_bw").tolist()


def cross_validate(walks, channels, method, folds):
    """Each person's MAE, the same on their mirror image, and the seconds to train and to predict."""
    people, plain, mirrored, seconds = [walk.person for walk in walks], [], [], np.zeros(2)
    for split in rows_of(people, person_folds(dict.fromkeys(people, 0), folds, 0)):
        tested, began = [walks[n] for n in split.test], perf_counter()
        model = fit(METHODS.choose(method)[0], [walks[n] for n in split.train], channels, Context())
        trained = perf_counter()
        plain += mae(tested, model)
        seconds += trained - began, perf_counter() - trained
        mirrored += mae([replace(w, signals=w.mirror, force_bw=w.force_bw[:, ::-1]) for w in tested], model)
    print(
        f"{method}, {folds} folds: MAE {np.mean(plain):.2f} (people: {np.sort(plain).round(1)}), mirrored "
        f"{np.mean(mirrored):.2f}; training {seconds[0]:.0f} s, predicting {seconds[1]:.2f} s",
        flush=True,
    )


def accuracy(data, compute):
    walks, channels = loaded(ambulo.read_study(data / "li-shanks"))
    for method in ("ridge", "dilated"):
        cross_validate(walks, channels, method, 9)


def limits(data, compute):
    """How much of the error lies in the data. Only the first figure of the first row is an accuracy."""
    walks, channels = loaded(ambulo.read_study(data / "li-shanks"))
    people, shifts = [walk.person for walk in walks], np.arange(-6, 6.5, 0.5)
    ways = {
        "unseen people": [split.test for split in rows_of(people, person_folds(dict.fromkeys(people, 0), 3, 0))],
        "unseen walks of seen people": [range(fold, len(walks), 3) for fold in range(3)],
    }

    def moved(force_bw, samples):
        rows = np.arange(len(force_bw))
        return interpolated(rows, force_bw, (rows + samples).clip(0, rows[-1]))

    for way, folds in ways.items():
        estimates = {}
        for tested in folds:
            training = [walk for number, walk in enumerate(walks) if number not in tested]
            model = fit(METHODS.choose("dilated")[0], training, channels, Context())
            estimates |= {number: estimate(model, walks[number].signals) for number in tested}
        by_shift = [by_person(walks, [moved(estimates[n], shift) for n in range(len(walks))]) for shift in shifts]
        errors = np.array([scores.values("mae_pct_bw") for scores in by_shift])
        print(
            f"{way}: MAE {errors[shifts == 0].mean():.2f}; at each person's best shift {errors.min(axis=0).mean():.2f} "
            f"(people: {errors.min(axis=0).round(1)}; shifts, ms: {10 * shifts[errors.argmin(axis=0)]})",
            flush=True,
        )


def paper(data, compute):
    walks, channels = loaded(ambulo.read_study(data / "li-shanks"))
    for method in ("dilated", "cnn-bilstm"):
        cross_validate(walks, channels, method, 3)


def transfer(data, compute):
    model = ambulo.force.train(data / "li-shanks")
    masses = {"WBDS01": {"mass_kg": "74.3"}, "WBDS19": {"mass_kg": "66.25"}}
    fukuchi = replace(ambulo.read_study(data / "mocap/fukuchi"), participants=masses)
    for study in (ambulo.read_study(data / "mocap/schreiber"), fukuchi):
        common = {"sites": SHANKS, "folds": 3, "compute": compute}
        for how, given in (("as trained", {"model": model}), ("fine-tuned", {"start": model}), ("from scratch", {})):
            (scores,) = ambulo.force.evaluate(study, **common, **given).metrics["methods"].values()
            print(study.name, how, {key: round(scores[key], 3) for key in scores if key in REPORTED}, flush=True)
            if how == "fine-tuned":
                print(pl.DataFrame(scores["steps"]))


REPORTED = ("mae_pct_bw", "mae_l_pct_bw", "mae_r_pct_bw", "r2")


def choice(data, compute):
    """The search's choice against the best of all 28 sets, each retrained and scored on the same reporting people."""
    study = ambulo.read_study(data / "li-7-sites")
    found = ambulo.force.sensors(study, max_sensors=2, compute=compute).metrics
    walks, channels = loaded(study)
    sites = list(dict.fromkeys(name.rpartition("_")[0] for name in channels))
    print("position in the file alone:", round(found["position in the file"]["mae_pct_bw"], 2))
    for winner in found["winners"]:
        errors = {}
        for chosen in combinations(sites, winner["sensors"]):
            own = [name for name in channels if name.rpartition("_")[0] in chosen]
            narrowed = [walk.with_channels(own, channels) for walk in walks]
            training = [walk for walk in narrowed if walk.subject in found["choosing_people"]]
            model = fit(METHODS.choose(None)[0], training, own, Context())
            errors["+".join(chosen)] = np.mean(
                mae([w for w in narrowed if w.subject in found["reporting_people"]], model)
            )
        print(f"chosen {winner['sites']} {errors[winner['sites']]:.2f}; retrained:", flush=True)
        print({name: round(float(errors[name]), 2) for name in sorted(errors, key=errors.get)}, flush=True)


def subsets(data, compute):
    """Simulated people, so this measures speed alone. Both sides run on one core."""
    with tempfile.TemporaryDirectory() as scratch:
        study = ambulo.simulate(Path(scratch) / "cohort", subjects=6, minutes=1)
        study = replace(study, entries=tuple(e for e in study.entries if e.task in ("SelfPace", "HurriedPace")))
        began = perf_counter()
        found = ambulo.force.sensors(study, compute=ambulo.Compute(1)).metrics
        search_s, retraining_s = perf_counter() - began, []
        print(f"{found['sets_scored']} sets in {search_s:.0f} s", flush=True)
        for sites in (ambulo.SITES[:2], ambulo.SITES[2:9], ambulo.SITES[2:]):
            walks, channels = loaded(study.only(found["choosing_people"]), sites)
            began = perf_counter()
            fit(METHODS.choose("cnn-bilstm")[0], walks, channels, Context())
            retraining_s.append(perf_counter() - began)
    print(f"cnn-bilstm: {np.round(retraining_s)} s; {found['sets_scored'] * np.mean(retraining_s) / search_s:.0f}x")


def mounting(data, compute):
    """A model of six Li people on others, with one or both sensors turned at random, or on each other's leg."""
    li, rng = ambulo.read_study(data / "li-shanks"), np.random.default_rng(0)
    model = ambulo.force.train(li.only(li.subjects[:6]))
    without = replace(model, parameters={key: own for key, own in model.parameters.items() if key != "signatures"})

    def turned(signals, sensors):
        triples = signals.reshape(len(signals), 2, 2, 3).copy()
        for sensor in sensors:
            triples[:, sensor] = triples[:, sensor] @ TURNS[rng.integers(1, len(TURNS))]
        return triples.reshape(signals.shape)

    ways = {
        "as in training": lambda signals: signals,
        "one turned": lambda signals: turned(signals, [rng.integers(2)]),
        "both turned": lambda signals: turned(signals, [0, 1]),
        "legs swapped": lambda signals: np.roll(signals, 6, axis=1),
    }
    for study in (li.only(li.subjects[6:]), ambulo.read_study(data / "mocap/schreiber")):
        walks, channels = loaded(study, SHANKS)
        for way, change in ways.items():
            worn = [replace(walk, signals=change(walk.signals)) for walk in walks]
            for name, own in (("stored", model), ("general", without)):
                signatures = references.of_model(own)
                found = [Remounter(channels, signatures).apply(walk.signals) for walk in worn]
                right = sum(sure.all() and np.array_equal(s, walk.signals) for (s, sure), walk in zip(found, walks))
                kept = references.remounted(worn, channels, signatures, Ledger())[0]
                print(
                    f"{study.name}, {way}, {name} signatures: of {len(walks)}, {right} right and "
                    f"{len(walks) - len(kept)} without force; MAE {np.mean(mae(worn, model)):.2f} as worn, "
                    f"{np.mean(mae(kept, model)):.2f} after"
                )


def legs(data, compute):
    """Writes the signatures for models that store none."""
    stored = {"source": "real: virtual sensors of 18 adults, from Schreiber and Moissenet 2019, CC BY 4.0"}
    walks, channels = loaded(ambulo.read_study(data / "mocap/schreiber"), [f"{limb}_l" for limb in LEGS])
    signatures = references.of_walks(with_mirrors(walks), channels)
    stored["real"] = {limb: signatures[f"{limb}_l"].stored() for limb in LEGS}
    references.LEFT_LEG.write_text(json.dumps(stored, separators=(",", ":")) + "\n", encoding="utf-8", newline="\n")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, limits, paper, transfer, choice, subsets, mounting, legs)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments.data, ambulo.Compute(arguments.jobs))
