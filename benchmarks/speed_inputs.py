"""The simulated inputs of speed.py, written to the current folder. Each has its size in its name."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl

import ambulo
from ambulo.demonstration import WORN
from ambulo.simulation.walker import Walker

TASKS = ("SelfPace", "TUG")
TRIAL_PEOPLE, TRIAL_VISITS, TRIAL_ENDPOINTS, FILES = 100, 4, 10, 500


def write_inputs(sizes, people):
    """Size 0 is one recording of ten seconds, and size 10 is ten times size 1.

    That is an hour from one sensor, five minutes to stream, a cohort of `people` with another tool's predictions for
    it, a trial's summary, and a folder of files.
    """
    for n in {1, *sizes}:
        write_walk(f"hour{n}.csv", 60 * n or 1 / 6)
        write_walk(f"hour{n}.parquet", 60 * n or 1 / 6)
        write_walk(f"minutes{n}.parquet", 5 * n or 1 / 6)
        write_cohort(Path(f"cohort{n}"), people * n)
        write_predictions(Path(f"cohort{n}"), n)
        write_summary(f"summary{n}.csv", TRIAL_PEOPLE * n)
        shutil.make_archive(f"cohort{n}", "zip", f"cohort{n}")
        Path(f"files{n}").mkdir()
        for number in range(FILES * n or 1):
            Path(f"files{n}/{number}_walk.csv").touch()
    ambulo.screen.train("cohort1", "screener", folds=0)
    ambulo.force.train("cohort1", "forces", method="ridge", sites=["shank_l", "shank_r"])


def write_walk(name, minutes, kinds=("acc",)):
    """From the lower back at 100 Hz. Beyond ten minutes, the signal repeats."""
    walk = Walker(80, 0.85, 0.9, 0.01, 1).perform("TUG", min(60 * minutes, 600), np.random.default_rng(77))
    values = walk.stack([f"lower_back_{kind}" for kind in kinds]).round(3)
    signal = pl.DataFrame(values, [f"lower_back_{kind}_{axis}" for kind in kinds for axis in "xyz"], orient="row")
    rows = pl.concat([signal.lazy()] * max(int(minutes // 10), 1)).with_row_index()
    rows = rows.select(pl.exclude("index"), time_s=pl.col("index") / 100)
    rows.sink_csv(name) if name.endswith("csv") else rows.sink_parquet(name)


def write_cohort(folder, people):
    """Two walks each, with sensors on the lower back, wrists and shanks. For no people: ten seconds of one walk."""
    whole = Path(f"whole {folder}")
    ambulo.simulate(whole, subjects=people or 1, minutes=1, sites=WORN, seed=77)
    listing = pl.read_csv(whole / "recordings.csv")
    listing = listing.filter(pl.col("task").is_in(TASKS), pl.col("condition").ne_missing("on")).head(2 * people or 1)
    end_s = np.inf if people else 10
    for file in listing["file"]:
        pl.read_parquet(whole / file).filter(pl.col("time_s") < end_s).write_parquet(folder / file, mkdir=True)
    listing.write_csv(folder / "recordings.csv")
    shutil.copy(whole / "participants.csv", folder)
    for name in ("reference_activities.csv", "reference_contacts.csv"):
        rows = pl.read_csv(whole / name).filter(pl.col("recording").is_in(listing["file"].to_list()), pl.nth(1) < end_s)
        rows.write_csv(folder / name)
    shutil.rmtree(whole)


def write_predictions(cohort, n):
    """A table for each job's `score`: the references with some noise."""
    rng, fog, force = np.random.default_rng(77), [], []
    for file in pl.read_csv(cohort / "recordings.csv")["file"]:
        signal = pl.read_parquet(cohort / file).with_columns(recording=pl.lit(file))
        noise = pl.Series(rng.random(len(signal)))
        fog.append(signal.select("recording", "time_s", p_fog=0.4 * (pl.col("fog") > 0) + 0.6 * noise)[::10])
        force.append(signal.select("recording", "time_s", pl.col("^vgrf_.*$") * (0.9 + 0.2 * noise)))
    pl.concat(fog).write_csv(f"fog{n}.csv", float_precision=3)
    pl.concat(force).write_csv(f"force{n}.csv", float_precision=3)
    shutil.copy(cohort / "reference_contacts.csv", f"gait{n}.csv")
    people = pl.read_csv(cohort / "participants.csv")
    people.select("subject", p_pd=pl.Series(rng.random(len(people)))).write_csv(f"screen{n}.csv")


def write_summary(name, people):
    """Two arms, at several visits."""
    rng, person = np.random.default_rng(77), np.repeat(np.arange(people), TRIAL_VISITS)
    measured = {
        column: rng.normal(10, 2, people)[person] + rng.normal(size=len(person))
        for column in ("updrs", *(f"endpoint_{number}" for number in range(TRIAL_ENDPOINTS)))
    }
    visit, arm = np.tile(np.arange(TRIAL_VISITS) + 1, people), np.where(person % 2, "drug", "placebo")
    pl.DataFrame({"subject": person, "visit": visit, "arm": arm} | measured).write_csv(name, float_precision=3)
