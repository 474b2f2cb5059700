"""One patient's model is tested on their other recordings, as a personal result and beside its start."""

import json
import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from helpers import without_measuring

import ambulo
from ambulo import InputError
from ambulo.fog import adaptation, training
from ambulo.fog.small import small_model
from ambulo.io.quality import passage_fingerprints


def train(study):
    with without_measuring():
        return ambulo.fog.train(study, method="freeze-index", sites="lower_back")


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    study = ambulo.simulate(tmp_path_factory.mktemp("personal") / "study", subjects=4, minutes=2.5)
    names = ("01/TUG_off", "01/TUG_on", "01/SelfPace_off", "03/TUG_off")
    return replace(study, entries=tuple(e for e in study.entries if any(name in e.name for name in names)))


@pytest.fixture(scope="module")
def both(cohort):
    study = cohort.only(cohort.subjects[:1])
    return replace(study, entries=tuple(entry for entry in study.entries if entry.task == "TUG"))


@pytest.fixture(scope="module")
def visits(both):
    return [replace(both, entries=(entry,)) for entry in both.entries]


def adapt(study, start, out=None):
    """All of `train --from` but the fit, which gives the start's cue with a threshold of 0."""
    start = ambulo.load_model(start)
    fitted = replace(
        start,
        files={"model.onnx": start.files["model.onnx"]},
        parameters={**start.parameters, "policy": {"on": 0.0, "off": 0.0}},
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "fit", lambda *_, **__: fitted)
        patch.setattr(adaptation, "hold_out", lambda examples: adaptation.Split(0, (), ()))
        patch.setattr(adaptation, "trial_scores", lambda *_: {})
        return ambulo.fog.train(study, out, start=start)


def test_a_later_visit_is_scored_beside_a_start_that_is_gone(visits, both, tmp_path):
    ambulo.load_model("fog-lower-back").save(tmp_path / "Jane Doe")
    adapt(visits[0], tmp_path / "Jane Doe", tmp_path / "theirs")
    shutil.rmtree(tmp_path / "Jane Doe")
    assert not any(b"Jane" in file.read_bytes() for file in (tmp_path / "theirs").iterdir())

    outcome = ambulo.fog.evaluate(both, tmp_path / "out", model=tmp_path / "theirs")
    metrics, (seen, later) = json.loads((tmp_path / "out/metrics.json").read_text()), both.entries
    assert metrics["protocol"] == "personal" and metrics["personal"] == {
        "patient_recognised": True,
        "start": "its start (not adapted)",
        "start_trained_on_patient": False,
        "recordings_seen": [seen.name],
        "recordings_seen_by_start": [],
    }
    assert set(outcome.predictions["recording"]) == {later.name}
    for text in (outcome.headline[-1], (tmp_path / "out/report.html").read_text()):
        assert "Personal result" in text and seen.name in text
    (general,) = ambulo.fog.evaluate(visits[1], model="fog-lower-back").metrics["methods"].values()
    own, start = metrics["methods"]["theirs (personal)"], metrics["methods"]["its start (not adapted)"]
    assert start["people"] == general["people"] != own["people"]
    small = ambulo.fog.evaluate(visits[1], model=small_model(tmp_path / "theirs")).metrics
    assert small["methods"]["its start (not adapted)"]["people"] == general["people"]


def test_without_the_id_key_it_is_still_personal(visits, cohort, tmp_path, monkeypatch):
    model = train(visits[0])
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "another machine"))
    outcome = ambulo.fog.evaluate(visits[1], model=model)
    assert outcome.metrics["protocol"] == "personal" and not outcome.metrics["personal"]["patient_recognised"]
    assert len(outcome.metrics["methods"]) == 1 and "--different-people" in outcome.headline[-1]
    # A shared recording still tells the patient from the others.
    assert set(ambulo.fog.evaluate(cohort, model=model).predictions["subject"]) == set(visits[0].subjects)
    others = cohort.only(cohort.subjects[1:])
    assert ambulo.fog.evaluate(others, model=model, different_people=True).metrics["protocol"] == "new cohort"


@pytest.mark.parametrize("different_people", [False, True])
def test_a_part_of_a_seen_recording_is_refused_under_any_name_and_unit(visits, tmp_path, different_people):
    model, part = train(visits[0]), ambulo.read_recording(visits[0].entries[0]).between(13.3, 30)
    axes = dict(zip((f"lower_back_acc_{axis}" for axis in "xyz"), part.channels["lower_back_acc"].T / 9.80665))
    table = pl.DataFrame({"time_s": part.time_s - 13, **axes, "fog": part.channels["fog"]})
    table.write_csv(tmp_path / "another.csv", float_precision=4)
    with pytest.raises(InputError, match=r"seen all of these|would flatter"):
        options = ambulo.ReadOptions(acc_unit="g")
        ambulo.fog.evaluate(tmp_path / "another.csv", model=model, options=options, different_people=different_people)


def test_a_start_that_knew_the_patient_is_named_and_its_other_people_are_refused(cohort, both, visits):
    walks = [entry for entry in cohort.only(both.subjects).entries if entry not in both.entries]
    rest = replace(cohort, entries=tuple(entry for entry in cohort.entries if entry not in both.entries))
    start = replace(ambulo.load_model("fog-lower-back"), training=train(rest).training)
    with pytest.raises(InputError, match="the ids"):
        ambulo.fog.evaluate(visits[1], model=start)
    model = adapt(visits[0], start)
    outcome = ambulo.fog.evaluate(cohort.only(both.subjects), model=model)
    assert outcome.metrics["personal"]["recordings_seen_by_start"] == [entry.name for entry in walks] != []
    assert "had itself trained on this patient" in outcome.headline[-1]
    with pytest.raises(InputError, match="would flatter"):
        ambulo.fog.evaluate(cohort.only(cohort.subjects[1:]), model=model)
    assert "patient" not in adapt(cohort, "fog-lower-back").training


def test_single_files_are_one_patients_though_each_goes_by_its_own_name(cohort):
    *earlier, later = (entry.parts[0].path for entry in cohort.only(cohort.subjects[:1]).entries)
    outcome = ambulo.fog.evaluate([*earlier, later], model=adapt(earlier, "fog-lower-back"))
    assert outcome.metrics["protocol"] == "personal" and set(outcome.predictions["recording"]) == {later.name}


def test_passages_of_different_real_recordings_never_match(data):
    entries = ambulo.read_study(data / "stanford").only(["pt6"]).entries
    digests = [set(passage_fingerprints(ambulo.read_recording(entry))) for entry in entries]
    assert np.min([len(own) for own in digests]) > 10 and sum(map(len, digests)) == len(set().union(*digests))
