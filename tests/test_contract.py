"""What every method of every job must do. A method that is listed is tested."""

import json
from dataclasses import replace
from importlib import import_module

import polars as pl
import pytest
from helpers import (
    QUICK_DILATED,
    QUICK_GRU,
    QUICK_RIDGE,
    QUICK_TRANSFORMER,
    QUICK_TREES,
    QUICK_WINDOWED,
    first_seconds,
    of_tasks,
    wearing,
)
from polars.testing import assert_frame_equal

import ambulo
from ambulo import InputError, load_model
from ambulo.force.methods import ARCHITECTURES

JOBS = ("fog", "screen", "force")
DEEP = {"epochs": 2}
QUICK = {
    "gru": QUICK_GRU,
    "trees": QUICK_TREES,
    "fog-transformer": QUICK_TRANSFORMER,
    "force-dilated": QUICK_DILATED,
    "force-ridge": QUICK_RIDGE,
    **{f"force-{name}": QUICK_WINDOWED for name in ARCHITECTURES},
    **dict.fromkeys(["task-transformer", "ablation-b", "ablation-c"], DEEP | {"tokens": "bands"}),
    **dict.fromkeys(["ablation-a", "spectrogram-cnn"], DEEP),
    "ablation-a-trainable": {"epochs": 1},
    **dict.fromkeys(["logistic", "svm-linear", "svm-rbf", "random-forest"], {"tokens": "bands", "capacity": 0.2}),  # noqa: RUF024
    **dict.fromkeys(["gradient-boosting", "xgboost"], {"tokens": "bands", "capacity": 0.1}),  # noqa: RUF024
}
CASES = [
    pytest.param((job, name), id=f"{job}-{name}")
    for job in JOBS
    for name in import_module(f"ambulo.{job}.methods").METHODS.listed
]


def for_screening(study):
    return of_tasks(wearing(study, "wrist_l", "wrist_r"), "SelfPace", "Balance")


class Case:
    def __init__(self, job, name, cohort, folder):
        self.job, self.name, self.folder = getattr(ambulo, job), name, folder
        cohort = for_screening(cohort) if job == "screen" else wearing(cohort, "lower_back", "shank_l", "shank_r")
        self.seen, self.unseen = cohort.only(cohort.subjects[:6]), cohort.only(cohort.subjects[6:])
        self.more = {"screen": {"folds": 0}, "force": {"sites": ["shank_l", "shank_r"]}}.get(job, {})
        self.settings = QUICK.get(f"{job}-{name}", QUICK.get(name))
        if job == "fog":
            self.seen, self.unseen = (first_seconds(study, "SelfPace", 60) for study in (self.seen, self.unseen))
        if job == "force":
            self.seen, self.unseen = (first_seconds(study, "SelfPace", 8) for study in (self.seen, self.unseen))
        if name.startswith("ablation-a"):  # The encoder is slow, so it gets 4 s of one task.
            self.seen, self.unseen = (first_seconds(study, "SelfPace", 4) for study in (self.seen, self.unseen))
        if name == "xgboost":  # Its leaves need more weight than six people have.
            self.seen = for_screening(ambulo.simulate(folder.parent / "more", subjects=16, minutes=0.5, seed=1))
        self.model = self.train(folder)
        self.predictions = self.predict(self.model)

    def train(self, out=None, seed=0):
        return self.job.train(self.seen, out, method=self.name, settings=self.settings, seed=seed, **self.more)

    def predict(self, model):
        return self.job.predict(self.unseen, model=model).predictions.drop("model", "force_model", strict=False)


@pytest.fixture(scope="module", params=CASES)
def case(request, cohort, tmp_path_factory):
    return Case(*request.param, cohort, tmp_path_factory.mktemp("model") / "model")


def test_it_predicts_finite_values_that_vary(case):
    assert set(case.predictions["subject"]) == set(case.unseen.subjects)
    for column in case.predictions.select(pl.col(pl.Float32, pl.Float64)):
        assert column.is_finite().all() and column.n_unique() > 1


def test_a_saved_model_predicts_the_same_and_holds_no_pickle(case):
    assert_frame_equal(case.predict(load_model(case.folder)), case.predictions)
    assert {path.suffix for path in case.folder.iterdir()} <= {".json", ".onnx", ".safetensors", ".html"}
    facts = json.loads((case.folder / "model.json").read_text())
    assert facts["format_version"] == 1 and facts["method"] == case.name and facts["training"]["seed"] == 0


def test_the_same_seed_gives_the_same_model(case):
    assert_frame_equal(case.predict(case.train()), case.predictions)


def test_it_is_scored_on_new_people_and_refuses_those_it_trained_on(case):
    assert case.job.evaluate(case.unseen, model=case.folder).metrics["protocol"] == "new cohort"
    with pytest.raises(InputError, match="trained on"):
        case.job.evaluate(case.seen, model=case.folder, different_people=True)


@pytest.mark.parametrize("part", ["parameters", "files"])
def test_a_damaged_model_gives_a_message(case, part):
    with pytest.raises(InputError, match=r"again|damaged"):
        case.predict(replace(case.model, **{part: dict.fromkeys(getattr(case.model, part), b"x")}))
