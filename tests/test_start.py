"""A short walk is mostly start-up, so what it does not need stays unloaded. benchmarks/short_walk.py times it."""

import subprocess
import sys

import pytest
from helpers import write_table

from ambulo import read_study
from ambulo.cli.program import SELDOM_USED
from ambulo.run.runner import Runner
from ambulo.workflow.loading import Ledger
from ambulo.workflow.per_recording import map_recordings

HEAVY = {"joblib", "onnx", "pandas", "plotly", "pyarrow", "rich", "sklearn", "statsmodels", "torch"}
HEAVY |= {f"scipy.{name}" for name in ("interpolate", "linalg", "optimize", "signal", "sparse", "spatial", "stats")}


def run(*arguments):
    """What a command prints, and the modules that it has loaded by its end."""
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr)); import ambulo.__main__"
    done = subprocess.run([sys.executable, "-c", script, *arguments], check=True, capture_output=True, text=True)
    return done.stdout, set(done.stderr.split())


def test_help_loads_nothing_that_computes():
    printed, loaded = run("fog", "evaluate", "--help")
    assert "--method" in printed and "typer" in loaded and not loaded & {"numpy", "polars", "jinja2", *HEAVY}


def test_one_short_walk_loads_no_heavy_library(tmp_path, walk):
    gyr = {f"lower_back_gyr_{axis}": values for axis, values in zip("xyz", walk.channels["lower_back_gyr"].T)}
    path = write_table(tmp_path / "walk.csv", walk.time_s, walk.channels["lower_back_acc"], **gyr)
    printed, loaded = run("analyze", path, "--out", tmp_path / "out")
    assert all(f"{job}: " in printed for job in ("fog", "gait", "force"))
    assert "onnxruntime" in loaded and not loaded & {*HEAVY, *SELDOM_USED}


def test_a_module_that_was_put_off_works_once_it_is_used():
    script = """
import sys
from ambulo.cli import program
program._put_off_importing("scipy.special")
from scipy import special
assert "scipy.special" not in sys.modules and special.expit(0) == 0.5
import scipy
assert scipy.special is sys.modules["scipy.special"]
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)


@pytest.mark.parametrize("words", [["--help"], ["fog", "trian"], ["gait", "evaluate", "--help"]])
def test_the_program_answers_as_if_it_had_built_every_command(cli, words):
    done = subprocess.run([sys.executable, "-m", "ambulo", *words], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == cli(*words)


def test_a_longer_command_collects_garbage_again():
    script = """
import gc, time
from ambulo.cli import program
def work():
    assert not gc.isenabled()
    while not gc.isenabled():
        time.process_time = lambda: program.STARTING_CPU_S
program.main, program.STARTING_CPU_S, time.process_time = work, 0.1, lambda: 0
program.run()
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)


@pytest.mark.parametrize(("small_bytes", "kept"), [(2**20, 0), (1000, 1)])
def test_a_lone_recording_is_kept_for_resuming_unless_it_is_small(tmp_path, walk, monkeypatch, small_bytes, kept):
    monkeypatch.setattr("ambulo.workflow.per_recording.SMALL_BYTES", small_bytes)
    study = read_study(write_table(tmp_path / "walk.csv", walk.time_s, walk.channels["lower_back_acc"]))
    assert map_recordings(Runner(tmp_path), name_of, None, study, Ledger(), "Testing") == ["walk.csv"]
    assert len(list(tmp_path.glob(".resume/*.npz"))) == kept


def name_of(shared, entry) -> str:
    return entry.name
