"""Who a model trains on, and what it keeps of them."""

import json
import shutil
from dataclasses import replace
from hashlib import sha256

import numpy as np
import pytest
from helpers import of_tasks, wearing

import ambulo
from ambulo import InputError, ReadOptions, load_model
from ambulo.core.person import Person
from ambulo.fog import folds, protocols
from ambulo.models.model import SHIPPED
from ambulo.workflow.loading import Ledger
from ambulo.workflow.splits import folds_by_id

QUICK = {"method": "freeze-index"}


@pytest.fixture(autouse=True)
def own_key(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


def renamed(study, names):
    new = dict(zip(study.subjects, names))
    entries = tuple(replace(entry, subject=new[entry.subject]) for entry in study.entries)
    return replace(study, entries=entries, participants={new[s]: study.participants[s] for s in new})


@pytest.fixture(scope="module")
def cohort(cohort):
    return wearing(cohort, "lower_back", "shank_l")


@pytest.fixture
def halves(cohort):
    """Two cohorts of different people, both numbered P1 to P4."""
    return [renamed(cohort.only(part), ["P1", "P2", "P3", "P4"]) for part in np.split(np.array(cohort.subjects), 2)]


def open_digest(subject):
    return sha256(subject.casefold().encode()).hexdigest()[:12]


@pytest.mark.usefixtures("cue_alone")
def test_cohorts_that_share_ids_are_different_people(cohort, halves):
    first, second = halves
    halves = first, renamed(second, ["P4", "P3", "p2", "P1"])
    apart, together = (
        ambulo.screen.train(halves, sites="lower_back", folds=0),
        ambulo.screen.train(cohort, sites="lower_back", folds=0),
    )
    assert apart.training["people"] == 8 and apart.parameters == together.parameters
    ours, theirs = (ambulo.screen.predict(cohort, model=model).predictions["p_pd"] for model in (apart, together))
    np.testing.assert_allclose(ours, theirs, atol=1e-4)
    assert ambulo.fog.train(halves, **QUICK).training["people"] == 8


def test_those_who_share_an_id_share_a_fold(halves):
    people = [Person(subject, number) for number, study in enumerate(halves) for subject in study.subjects]
    folds = folds_by_id(dict.fromkeys(people, 0), 3, seed=0)
    assert sorted(person for fold in folds for person in fold.test) == sorted(people) and len(set(people)) == 8
    assert not any({p.subject for p in fold.train} & {p.subject for p in fold.test} for fold in folds)


@pytest.mark.parametrize("different_people", [False, True])
@pytest.mark.usefixtures("cue_alone")
def test_further_data_is_kept_from_just_the_folds_that_test_its_id(halves, monkeypatch, different_people):
    trained, fit = [], folds.fit
    monkeypatch.setattr(
        folds, "fit", lambda m, seen, *rest: trained.append({s.person for s in seen}) or fit(m, seen, *rest)
    )
    outcome = ambulo.fog.evaluate(
        halves[0], methods="freeze-index", folds=2, also_train=halves[1], different_people=different_people
    )
    assert [len(people) for people in trained] == [6 if different_people else 4] * 2
    for fold, people in enumerate(trained):
        tested = outcome.predictions.filter(fold=fold)["subject"]
        assert not {person.subject for person in people if not (different_people and person.cohort)} & set(tested)


@pytest.mark.parametrize(("job", "arguments"), [("fog", QUICK), ("screen", {"folds": 0, "sites": "lower_back"})])
@pytest.mark.parametrize("form", ["two cohorts", "two ids", "one id"])
@pytest.mark.usefixtures("cue_alone")
def test_a_recording_that_comes_twice_is_refused(cohort, tmp_path, job, arguments, form):
    cohort = of_tasks(cohort, "SelfPace")
    own = cohort.only(cohort.subjects[:1])
    copies = {"two ids": renamed(own, ["other"]).entries, "one id": own.entries}.get(form, ())
    people = {**cohort.participants, "other": cohort.participants[own.subjects[0]]}
    study = replace(cohort, entries=cohort.entries + copies, participants=people)
    with pytest.raises(InputError, match="same recording"):
        getattr(ambulo, job).train([study] if copies else [study, own], tmp_path / "model", **arguments)
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("protocol", ["subject", "personal"])
def test_copies_whose_labels_disagree_are_scored_but_never_trained_on(cohort, monkeypatch, protocol):
    first = cohort.entries[0]
    study = replace(cohort, entries=(*cohort.entries, replace(first, name="copy", freezes_s=((1.0, 9.0),))))
    assert {first.name, "copy"} <= {left.recording for left in ambulo.fog.train(study, **QUICK).skipped}
    trained, stretches_of = set(), protocols.stretches_of
    monkeypatch.setattr(protocols, "stretches_of", lambda own, lag: trained.add(own[0].name) or stretches_of(own, lag))
    outcome = ambulo.fog.evaluate(
        study, methods="freeze-index", protocol=protocol, folds=2, compute=ambulo.Compute(jobs=1)
    )
    assert trained and not trained & {first.name, "copy"}
    assert protocol == "personal" or {first.name, "copy"} <= set(outcome.predictions["recording"])


@pytest.mark.usefixtures("cue_alone")
def test_site_chooses_the_sensor(cohort):
    cohort = of_tasks(cohort, "SelfPace")
    assert ambulo.fog.train(cohort, **QUICK).sites != ("lower_back",)
    for job, arguments in ((ambulo.fog, QUICK), (ambulo.screen, {"folds": 0})):
        assert job.train(cohort, options=ReadOptions(site="lower_back"), **arguments).sites == ("lower_back",)
        assert job.train(cohort, sites="lower_back", **arguments).sites == ("lower_back",)


def test_everyone_is_used_whichever_leg_wore_the_sensor(data):
    study = ambulo.read_study(data / "ribeiro")
    study = study.only(study.subjects[:8])
    assert {site for entry in study.entries for site in ambulo.read_recording(entry).sites} == {"shank_l", "shank_r"}
    assert ambulo.fog.train(study, **QUICK).training["people"] == 8
    assert ambulo.fog.evaluate(study, methods="freeze-index", folds=2).metrics["people"] == 8


@pytest.mark.usefixtures("cue_alone")
def test_only_the_user_who_trained_a_model_can_check_an_id(halves, tmp_path, monkeypatch):
    ambulo.fog.train(replace(halves[0], path=tmp_path / "Jane Doe"), tmp_path / "model", **QUICK)
    text = (tmp_path / "model" / "model.json").read_text()
    assert "Jane" not in text and "P1" not in text and open_digest("P1") not in text
    assert (tmp_path / "config" / "ambulo" / "id-key").stat().st_mode & 0o077 == 0
    with pytest.raises(InputError, match="--different-people"):
        ambulo.fog.evaluate(halves[1], model=tmp_path / "model")
    assert ambulo.fog.evaluate(halves[1], model=tmp_path / "model", different_people=True).metrics["people"] == 4

    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "another user"))
    again = ambulo.fog.train(halves[0], **QUICK)
    assert not set(again.training["keyed_ids"]) & set(json.loads(text)["training"]["keyed_ids"])
    assert ambulo.fog.evaluate(halves[1], model=tmp_path / "model").metrics["people"] == 4
    with pytest.raises(InputError, match="would flatter"):
        ambulo.fog.evaluate(halves[0], model=tmp_path / "model")


def test_an_older_models_open_digests_still_guard_but_are_not_passed_on(halves, tmp_path):
    older = shutil.copytree(SHIPPED / "fog-lower-back", tmp_path / "older")
    facts = json.loads((older / "model.json").read_text())
    facts["training"] |= {"subjects": [open_digest("P1")], "studies": ["Jane Doe"], "continued_from": "Jane's"}
    (older / "model.json").write_text(json.dumps(facts))
    load_model(older).save(tmp_path / "saved")
    text = (tmp_path / "saved" / "model.json").read_text()
    assert open_digest("P1") not in text and "Jane" not in text
    for model in (older, tmp_path / "saved"):
        with pytest.raises(InputError, match="the ids P1"):
            ambulo.fog.evaluate(halves[0], model=model)


@pytest.mark.parametrize("name", ["fog-leg", "fog-lower-back"])
def test_shipped_models_keep_no_ids(name):
    assert not {"subjects", "keyed_ids"} & set(load_model(name).training)


@pytest.mark.parametrize("name", ["tdcsfog", "stanford", "daphnet", "ribeiro", "hapt"])
def test_shipped_models_recognise_every_recording_that_they_trained_on(data, name):
    study, ledger = ambulo.read_study(data / name), Ledger()
    ledger.each(replace(study, entries=tuple(replace(e, subject=e.name) for e in study.entries)), lambda *_: None)
    for model in ("fog-leg", "fog-lower-back"):
        assert len(ledger.roster.seen_in(load_model(model).training)[0]) == len(study.entries)
