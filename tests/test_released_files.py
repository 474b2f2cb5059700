"""What the released version wrote still opens, and gives what it gave then.

released.zip was made by commit 670241e from simulated people, and must never be made again by newer code. It holds
three models, a converted study, their predictions for it, and a `fog predict` that was stopped after one recording.
released_walk.parquet is one of the walks that those models trained on, as that commit simulated it.
"""

import json
import shutil
from pathlib import Path

import pytest
from helpers import write_listing

import ambulo

JOBS = {"freeze-index": "fog", "ridge": "force", "spectral": "screen"}


@pytest.fixture
def released(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("released.zip"), tmp_path)
    return tmp_path


def assert_as_then(table, released, method):
    pinned = json.loads((released / "predicted.json").read_bytes())[method]
    assert table.height == pinned["rows"] and pinned["columns"]
    for name, values in pinned["columns"].items():
        assert table[name].gather_every(pinned["every"]).to_list() == pytest.approx(values, abs=1e-3), name


def test_the_study_opens(released):
    study = ambulo.read_study(released / "study")
    assert [(entry.subject, entry.task, entry.condition) for entry in study.entries] == [
        ("sim1-01", "SelfPace", "off"),
        ("sim1-02", "SelfPace", ""),
    ]
    assert [study.fact(subject, "group") for subject in study.subjects] == ["pd", "control"]
    recording = ambulo.read_recording(study.entries[0])
    assert (len(recording), recording.sites) == (1500, ("shank_l", "shank_r"))


@pytest.mark.parametrize(("method", "job"), JOBS.items())
def test_a_model_predicts_as_it_did_even_once_saved_again(released, method, job):
    model = ambulo.load_model(released / method)
    assert (model.job, model.method) == (job, method)
    model.save(released / "saved")
    for folder in (method, "saved"):
        outcome = getattr(ambulo, job).predict(released / "study", model=released / folder)
        assert_as_then(outcome.predictions, released, method)


def test_a_model_still_knows_whom_it_trained_on(released):
    write_listing(released / "walk", "released_walk.parquet,sim0-01", header="file,subject")
    shutil.copy(Path(__file__).with_name("released_walk.parquet"), released / "walk")
    with pytest.raises(ambulo.InputError, match="trained on sim0-01"):
        ambulo.fog.evaluate(released / "walk", model=released / "freeze-index")


def test_a_stopped_run_is_finished_and_its_pieces_cleared(released):
    out = released / "stopped"
    assert len(list(out.glob(".resume/*.npz"))) == 1
    outcome = ambulo.fog.predict(released / "study", out, model=released / "freeze-index")
    assert_as_then(outcome.predictions, released, "freeze-index")
    assert (out / "predictions.csv").exists() and not (out / ".resume").exists()
