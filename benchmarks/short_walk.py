"""Times start-up: `--help`, one short real walk to its report, and other commands on such a walk.

python benchmarks/short_walk.py DATA [WORD ...]

Each figure is the median over fresh processes, after one that fills the caches of bytecode and of the disk. The floors
are 0.3 s for help and 1 s for a walk. With words, only the cases whose names hold one of them run.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from statistics import median
from time import perf_counter

import polars as pl

import ambulo
from ambulo.core.recording import SITES

RUNS = 7
COMMANDS = (
    "--help",
    "analyze --help",
    "fog evaluate --help",
    "analyze back.csv --out out",
    "analyze shanks.csv --out out --mass-kg 70",
    "analyze back_and_feet.csv --out out",
    "analyze clean.csv --out out --site lower_back",
    "analyze listed --out out --model screener",
    "info back.csv",
    "fog predict back.csv --out out",
    "force predict back.csv --out out",
    "screen predict listed --out out --model screener",
    "trial summary.csv --out out --compare condition --endpoint cadence_steps_min",
)
CASES = {command: ["-m", "ambulo", *command.split()] for command in COMMANDS}
CASES["ambulo.analyze('back.csv', 'out')"] = ["-c", "import ambulo; ambulo.analyze('back.csv', 'out')"]


def write_inputs(data):
    """Walks of 12, 13, 24 and 55 s. The screening model and the summary are of a simulated cohort."""
    walks = {
        "back": "mobilised/HA001/walk_1.parquet",
        "shanks": "li-shanks/S01/normal_102.parquet",
        "back_and_feet": "voisard2023/V11/walk1.parquet",
    }
    for name, file in walks.items():
        pl.read_parquet(data / file).select("time_s", "^.*_(acc|gyr)_.$").write_csv(f"{name}.csv")
    shutil.copy(data / "faults/clean.csv", "clean.csv")
    Path("listed").mkdir()  # Screening needs to know the task.
    shutil.copy("back.csv", "listed")
    pl.DataFrame({"file": "back.csv", "subject": "a", "task": "SelfPace"}).write_csv("listed/recordings.csv")
    ambulo.simulate("cohort", subjects=8, minutes=1)
    others = {site: "none" for site in SITES if site != "lower_back"}
    cohort = ambulo.read_study("cohort", ambulo.ReadOptions(site_map=others))
    ambulo.screen.train(cohort, "screener", tasks=["SelfPace"], folds=0)
    ambulo.analyze(cohort).summary.write_csv("summary.csv")


def timed(arguments):
    """Elapsed and CPU seconds of one process."""
    shutil.rmtree("out", ignore_errors=True)
    before, began = os.times(), perf_counter()
    done = subprocess.run([sys.executable, *arguments], capture_output=True)
    elapsed_s, after = perf_counter() - began, os.times()
    if done.returncode:
        sys.exit(f"{arguments}: {done.stderr.decode()}")
    return elapsed_s, after.children_user + after.children_system - before.children_user - before.children_system


def main(data, *words):
    data = Path(data).resolve()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed wheel has its bytecode.
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_inputs(data)
        names = [name for name in CASES if not words or any(word in name for word in words)]
        # In turns, so that a slow spell of the machine does not fall on one case alone.
        rounds = [[timed(CASES[name]) for name in names] for _ in range(1 + RUNS)][1:]
        print("| Command | Elapsed s | Least to most | CPU s |\n|---|---|---|---|")
        for name, times in zip(names, zip(*rounds)):
            elapsed_s, cpu_s = zip(*times)
            spread = f"{min(elapsed_s):.2f} to {max(elapsed_s):.2f}"
            print(f"| `{name}` | {median(elapsed_s):.2f} | {spread} | {median(cpu_s):.2f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
