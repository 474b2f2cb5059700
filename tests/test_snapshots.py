"""Pins what every command writes for a small simulated cohort, so that no change to a result goes unnoticed.

After a change that is meant, rewrite them with `AMBULO_UPDATE_SNAPSHOTS=1 pytest tests/test_snapshots.py`, and read the
diff.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from columns_check import undefined_columns

import ambulo

SNAPSHOTS = Path(__file__).parent / "snapshots"
ROWS_KEPT, ITEMS_KEPT = 4, 3
RIDGE = "--method ridge --set features=60 --set samples=2000"
SHANKS = "--sites shank_l,shank_r"
COMMANDS = {
    "simulate": "simulate --subjects 2 --minutes 0.5",
    "convert": "convert study/sim0-01/TUG_off.parquet",
    "analyze": "analyze study --compare condition --model force-model --model screen-model",
    "export": "export fog-leg",
    "fog_predict": "fog predict study",
    "fog_train": "fog train study --method freeze-index",
    "fog_evaluate": "fog evaluate study --method freeze-index --folds 2",
    "fog_evaluate_personal": "fog evaluate study --method freeze-index --folds 2 --protocol paper",
    "fog_evaluate_model": "fog evaluate study --model fog-leg",
    "fog_tune": "fog tune study --method trees --set trees=5 --set max_decisions=500 --folds 2 --trials 2",
    "force_predict": "force predict study --model force-model",
    "force_train": f"force train study {RIDGE} {SHANKS} --tasks SelfPace --folds 2",
    "force_evaluate": f"force evaluate study {RIDGE} {SHANKS} --tasks SelfPace --folds 2",
    "force_evaluate_intra": f"force evaluate study {RIDGE} {SHANKS} --tasks SelfPace,TUG --folds 2 --protocol intra",
    "force_sensors": f"force sensors study {RIDGE} {SHANKS} --tasks SelfPace --search exhaustive --must shank_r",
    "force_tune": f"force tune study --method ridge --set features=60 --set samples=2000 {SHANKS} --folds 2 --trials 2",
    "screen_predict": "screen predict study --model screen-model",
    "screen_train": "screen train study --sites wrist_l,wrist_r --folds 2",
    "screen_evaluate": "screen evaluate study --sites wrist_l,wrist_r --tasks TUG,Balance --folds 2 --repeats 2 --drop",
    "screen_tune": "screen tune study --sites wrist_l,wrist_r --folds 2 --trials 2",
    "screen_embed": "screen embed study/sim0-01/TUG_off.parquet --encoder UniMTS.pth",
}
VARYING = ("versions", "files", "training", "working_bytes", "operators", "weight_bytes")
"""Keys that depend on the libraries' versions or on the machine."""


@pytest.fixture(scope="module")
def folder(tmp_path_factory, checkpoint):
    folder = tmp_path_factory.mktemp("snapshots")
    study = ambulo.simulate(folder / "study", subjects=12, minutes=1.25)
    settings = {"features": 60, "samples": 2000}
    walkers = study.only(study.subjects[:4])
    ambulo.force.train(walkers, folder / "force-model", method="ridge", sites=["shank_l", "shank_r"], settings=settings)
    ambulo.screen.train(study, folder / "screen-model", sites=["wrist_l", "wrist_r"], folds=0)
    shutil.copy(checkpoint, folder / "UniMTS.pth")
    return folder


def spread(items, count):
    return [items[n] for n in sorted({round(at) for at in np.linspace(0, len(items) - 1, count)})] if items else []


def digest_of_table(table):
    """Its size, and for each column the mean, the empty cells and a few values."""
    columns = {
        column.name: [
            column.mean() if column.dtype.is_numeric() else column.n_unique(),
            column.null_count(),
            *spread(column.to_list(), ROWS_KEPT),
        ]
        for column in table.get_columns()[:60]
    }
    return {"shape": list(table.shape), "order": table.columns[:60], **columns}


def flattened(value, path=""):
    """JSON as one line for each value, with just a few items of each long list."""
    if isinstance(value, dict):
        return {k: v for key in value if key not in VARYING for k, v in flattened(value[key], f"{path}/{key}").items()}
    if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        kept = spread(list(enumerate(value)), 2)
        return {path: len(value)} | {k: v for n, item in kept for k, v in flattened(item, f"{path}/{n}").items()}
    return {path: [len(value), *spread(value, ITEMS_KEPT)] if isinstance(value, list) else value}


def digest_of_folder(folder):
    found = {}
    for path in sorted(folder.glob("[!.]*")):
        if path.suffix == ".csv":
            table = digest_of_table(pl.read_csv(path, infer_schema_length=None))
            found |= {f"{path.name}/{name}": value for name, value in table.items()}
        elif path.suffix == ".json":
            found |= flattened(json.loads(path.read_bytes()), path.name)
    return found


def rounded(value):
    if isinstance(value, list):
        return list(map(rounded, value))
    return float(f"{value:.6g}") if isinstance(value, float) else value


def alike(found, pinned):
    """Processors differ in their last digits, and fits magnify that."""
    if isinstance(pinned, list):
        return isinstance(found, list) and len(found) == len(pinned) and all(map(alike, found, pinned))
    return found == (pytest.approx(pinned, rel=2e-3, abs=2e-3) if isinstance(pinned, float) else pinned)


def check(name, found):
    path = SNAPSHOTS / f"{name}.json"
    if os.environ.get("AMBULO_UPDATE_SNAPSHOTS"):
        lines = [f"{json.dumps(key)}: {json.dumps(rounded(value))}" for key, value in found.items()]
        path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
    pinned = json.loads(path.read_bytes())
    assert pinned and not pinned.keys() - found.keys()
    assert not {key: (was, found[key]) for key, was in pinned.items() if not alike(found[key], was)}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_writes_what_it_did(cli, folder, monkeypatch, name):
    monkeypatch.chdir(folder)
    code, _, message = cli(*shlex.split(COMMANDS[name]), "--out", name)
    assert code == 0, message
    check(name, digest_of_folder(folder / name))
    assert not undefined_columns(shlex.split(COMMANDS[name]), folder / name)


def test_the_demo_writes_what_it_did_without_pytorch_and_says_that_it_is_simulated(tmp_path, browse):
    command = [sys.executable, "-X", "importtime", "-m", "ambulo", "demo", "--out", tmp_path]
    imports = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    # A package that `import_module` loads is listed by its submodules alone.
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in imports.splitlines()}
    assert "numpy" in imported and not {"torch", "xgboost", "optuna"} & imported
    check("demo", digest_of_folder(tmp_path))
    assert not undefined_columns(["demo"], tmp_path)
    page = browse(tmp_path / "report.html")
    assert "The data is simulated" in page.inner_text("main")
    before = page.locator(".timeline").inner_html()
    page.get_by_label("Next recording").click()
    assert page.locator(".timeline").inner_html() != before


def test_info_prints_what_it_did(cli, folder):
    check("info", flattened(json.loads(cli("info", folder / "study/sim0-01/TUG_off.parquet", "--json")[1])))


def test_index_drafts_what_it_did(cli, folder, tmp_path):
    for subject in ("sim0-01", "sim0-03"):
        shutil.copytree(folder / "study" / subject, tmp_path / subject)
    cli("index", tmp_path, "--pattern", "{subject}/{task}_{condition}.parquet")
    check("index", digest_of_folder(tmp_path))


def test_stream_prints_what_it_did(cli, folder):
    printed = cli("fog", "stream", folder / "study/sim0-01/SelfPace_off.parquet", "--speed", 0)[1]
    events = [event for event in map(json.loads, printed.splitlines()) if event["event"] != "started"]
    check("fog_stream", digest_of_table(pl.DataFrame(events, infer_schema_length=None)))
