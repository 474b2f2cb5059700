"""A short walk is mostly start-up, so what it does not need stays unloaded. benchmarks/short_walk.py times it."""

import subprocess
import sys

from helpers import write_table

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
    assert "onnxruntime" in loaded and not loaded & HEAVY
