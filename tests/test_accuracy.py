"""One bound for each job, on real recordings of people whom the model has not seen. A broken model fails it.

Each bound lies a little below what the benchmarks measure, and far above what a model that sees no signal gets.
"""

from dataclasses import replace

import numpy as np
import pytest

import ambulo
from ambulo.screen import data as screen_data


@pytest.fixture(scope="module")
def pads(data):
    """Each of its 3,905 recordings is described once for all tests. No label has a part in that."""
    extract, found = screen_data._extract, {}

    def once(source, entry) -> screen_data.Extracted:
        key = source, entry.parts[0].path
        return found[key] if key in found else found.setdefault(key, extract(source, entry))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(screen_data, "_extract", once)
        yield ambulo.read_study(data / "pads")


@pytest.mark.usefixtures("cue_alone")
def test_fog_finds_the_freezes_of_unseen_people(data):
    study = ambulo.read_study(data / "tdcsfog")
    settings = {"members": 2, "steps": 150, "width": 32}
    metrics = ambulo.fog.evaluate(study.only(study.subjects[::2]), folds=2, settings=settings).metrics
    assert metrics["methods"]["gru"]["detection_auroc_within"] > 0.75
    assert metrics["time since start"]["detection_auroc_within"] < 0.65


def test_the_shipped_leg_model_finds_little_in_healthy_people_whom_it_never_saw(data):
    metrics = ambulo.fog.evaluate(data / "hugadb", model="fog-leg").metrics
    assert metrics["percent_time_frozen"]["hugadb"]["mae_points"] < 1


def test_force_follows_the_plates_for_unseen_people(data):
    metrics = ambulo.force.evaluate(data / "li-shanks", folds=2, settings={"steps": 400}).metrics
    assert metrics["methods"]["dilated"]["mae_pct_bw"] < 5.5
    assert metrics["position in the file"]["mae_pct_bw"] > 15


def test_screen_tells_unseen_patients_from_controls(pads):
    metrics = ambulo.screen.evaluate(pads, tasks=["Relaxed", "DrinkGlas", "CrossArms"], repeats=1).metrics
    assert metrics["methods"]["spectral"]["auroc"] > 0.85
    assert max(alone["auroc"] for alone in metrics["confounds"].values()) < 0.75


def test_the_default_screen_beats_its_floor_on_pads_and_finds_nothing_in_shuffled_groups(pads):
    real = ambulo.screen.evaluate(pads, repeats=1).metrics["methods"]["spectral"]
    assert real["balanced_accuracy"] > 0.8 and real["auroc"] > 0.905
    facts = np.random.default_rng(0).permutation(list(pads.participants.values()))
    shuffled = replace(pads, participants=dict(zip(pads.participants, facts)))
    metrics = ambulo.screen.evaluate(shuffled, tasks="Relaxed", repeats=1).metrics
    assert 0.4 < metrics["methods"]["spectral"]["auroc"] < 0.6
