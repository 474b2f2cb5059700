import subprocess
import sys
import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest
from helpers import QUICK_GRU

from ambulo.run import pieces, runner
from ambulo.run.runner import Compute, Runner

CALLS = []


def square(shared, task):
    CALLS.append(task)
    if task == 3 and CALLS.count(3) == 1:
        raise KeyboardInterrupt
    return {"array": np.array([task**2 + shared]), "bytes": b"\0\1", "plain": {"pair": (task, np.float32(0.5))}}


def test_a_stopped_run_carries_on_and_changes_are_never_reused(tmp_path, monkeypatch):
    CALLS.clear()
    work = Runner(tmp_path, Compute(jobs=1))
    with pytest.raises(KeyboardInterrupt):
        work.map(square, 0, [1, 2, 3], "")
    results = work.map(square, 0, [1, 2, 3], "")
    assert CALLS == [1, 2, 3, 3]
    assert [(r["array"][0], r["bytes"], r["plain"]) for r in results] == [
        (n**2, b"\0\1", {"pair": (n, 0.5)}) for n in (1, 2, 3)
    ]
    CALLS.clear()
    assert work.map(square, 10, [1], "")[0]["array"] == 11
    work.map(square, 0, [1], "", inputs=lambda task: "another file")
    monkeypatch.setattr(runner, "code_digest", lambda: "another version")
    work.map(square, 0, [1], "")
    assert CALLS == [1, 1, 1]


class Part(NamedTuple):
    values: np.ndarray
    table: pl.DataFrame


@dataclass(frozen=True)
class Whole:
    parts: dict[tuple[str, int], list[Part | None]]
    raw: bytes


def nested(shared, task) -> Whole | str:
    CALLS.append(task)
    part = Part(np.float32([1, np.nan]), pl.DataFrame({"n": [1, None]}, schema={"n": pl.Int8}))
    return Whole({("left", 2): [part, None]}, b"\0") if task else "failed"


def test_records_come_back_from_the_disk_with_their_types(tmp_path):
    CALLS.clear()
    for _ in range(2):
        failed, whole = Runner(tmp_path, Compute(jobs=1)).map(nested, 0, [0, 1], "")
        part, nothing = whole.parts["left", 2]
        assert (failed, whole.raw, nothing, part.values.dtype) == ("failed", b"\0", None, np.float32)
        assert part.table.schema == {"n": pl.Int8} and part.table["n"].to_list() == [1, None]
    assert CALLS == [0, 1]


def test_a_record_must_be_declared():
    work = Runner(None, Compute(jobs=1))
    with pytest.raises(TypeError, match="declare it"):
        work.map(lambda shared, task: Whole({}, b""), 0, [1], "")
    assert work.map(lambda shared, task: Whole({}, b""), 0, [1], "", returns=[Whole]) == [Whole({}, b"")]


def test_a_damaged_result_is_computed_again(tmp_path):
    Runner(tmp_path).map(square, 0, [2], "")
    (kept,) = tmp_path.rglob("*.npz")
    kept.write_bytes(kept.read_bytes()[:50])
    assert Runner(tmp_path).map(square, 0, [2], "")[0]["array"] == 4


def test_a_killed_evaluation_resumes_to_the_result_of_an_unbroken_one(tmp_path, walks, cli):
    def command(out, jobs):
        quick = [f"--set={name}={value}" for name, value in QUICK_GRU.items()]
        settings = [*quick, "--folds", "3", "--jobs", str(jobs)]
        return ["fog", "evaluate", walks, "--out", tmp_path / out, *settings]

    with subprocess.Popen([sys.executable, "-m", "ambulo", *command("killed", 1)]) as process:
        while process.poll() is None and not list(tmp_path.glob("killed/.resume/*.npz")):
            time.sleep(0.02)
        process.kill()
    kept = {path: path.stat().st_mtime_ns for path in tmp_path.glob("killed/.resume/*.npz")}
    assert kept and not (tmp_path / "killed/predictions.csv").exists()
    assert cli(*command("killed", 1))[0] == cli(*command("whole", 2))[0] == 0
    assert kept == {path: path.stat().st_mtime_ns for path in kept}
    assert (tmp_path / "killed/predictions.csv").read_bytes() == (tmp_path / "whole/predictions.csv").read_bytes()


def test_a_long_table_comes_back_as_it_was_kept(tmp_path):
    rows = np.arange(pieces.MANY_ROWS + 1)
    table = pl.DataFrame({"time_s": rows / 4, "step": rows}).with_columns(
        side=pl.when(pl.col("step") % 2 == 0).then(pl.lit("l"))
    )
    path = tmp_path / ".resume/piece.npz"
    for back in (pieces.keep(table, {}, path), pieces.load(path, {})):
        assert back.equals(table) and back.schema == table.schema
