"""What `fog evaluate` says of the measuring model, on one cohort and on several."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from columns_check import undefined_columns
from helpers import wearing

import ambulo
from ambulo import InputError, fog
from ambulo.core.intervals import as_table
from ambulo.core.person import Person
from ambulo.fog import folds, protocols
from ambulo.fog.data import Example, load_examples
from ambulo.fog.held_out_episodes import time_frozen
from ambulo.fog.labels import Labels
from ambulo.fog.measuring import measurer
from ambulo.fog.measuring.examples import example_of
from ambulo.fog.training import measuring_files
from ambulo.workflow.loading import Ledger

QUICK = {"methods": "freeze-index", "compute": ambulo.Compute(jobs=1)}


@pytest.fixture(scope="module")
def cohort(cohort):
    return wearing(cohort, "lower_back", "shank_l")


@pytest.fixture
def cohorts(cohort, tmp_path):
    """North and south, of three people each."""
    parts = {"north": cohort.subjects[:3], "south": cohort.subjects[3:6]}
    return [replace(cohort.only(people), path=tmp_path / name) for name, people in parts.items()]


@pytest.fixture
def fitted(monkeypatch):
    """The people whom each fit of the cue saw, and then those of each fit of the measuring model."""
    seen, cue, measuring = [], folds.fit, measurer.fit
    monkeypatch.setattr(folds, "fit", lambda m, own, *rest: seen.append({s.person for s in own}) or cue(m, own, *rest))
    monkeypatch.setattr(measurer, "fit", lambda own, seed: seen.append({e.person for e in own}) or measuring(own, seed))
    return seen


def with_ids_of(study, other):
    ids = dict(zip(study.subjects, other))
    return replace(study, entries=tuple(replace(e, subject=ids.get(e.subject, e.subject)) for e in study.entries))


def test_time_frozen_on_a_worked_example():
    def person(name, freezes_s, found_s):
        labels = Labels(as_table(np.array([[0.0, 100]])), as_table(np.array(freezes_s, float)))
        return Example(Person(name), name, 0, labels, ()), as_table(np.array(found_s, float))

    scores = time_frozen([person("a", [[10, 30]], [[20, 30], [50, 55], [120, 130]]), person("b", [[0, 10]], [[0, 11]])])
    assert (scores["reported"], scores["labelled"], scores["mae_points"]) == ([15, 11], [20, 10], pytest.approx(3))
    assert (scores["f1"], scores["false_episodes_per_h"]) == pytest.approx((40 / 56, 3600 / 170))


def test_each_cohort_is_left_out_of_both_fits_and_scored_by_itself(cohorts, fitted, tmp_path, browse):
    north, south = cohorts
    south = with_ids_of(south, north.subjects[:1])
    outcome = fog.evaluate([north, south], tmp_path / "out", protocol="cohort", **QUICK)
    others = [{Person(s, n) for s in own.subjects if s != north.subjects[0]} for n, own in ((1, south), (0, north))]
    assert fitted == others * 2 and len(outcome.skipped) == 2
    assert list(outcome.metrics["methods"]) == ["freeze-index on north", "freeze-index on south"]
    assert outcome.metrics["percent_time_frozen"]["south"]["people"] == list(
        dict.fromkeys(entry.subject for entry in south.entries)
    )
    episodes = pl.read_csv(tmp_path / "out/episodes.csv")
    assert set(episodes.select("cohort", "fold").rows()) == {("north", 0), ("south", 1)}
    assert not undefined_columns(["fog", "evaluate"], tmp_path / "out")
    assert outcome.headline[0].startswith("north: percent time frozen ICC")
    assert "Mean error" in browse(tmp_path / "out/report.html").locator("table").first.inner_text()


def test_folds_by_person_span_cohorts_and_keep_an_id_together(cohorts, fitted):
    north, south = cohorts
    tested = fog.evaluate([north, with_ids_of(south, north.subjects)], folds=2, **QUICK).predictions
    for fold, people in zip([0, 1, 0, 1], fitted, strict=True):
        assert {person.cohort for person in people} == {0, 1}
        assert not {person.subject for person in people} & set(tested.filter(fold=fold)["subject"])


def test_cohorts_that_cannot_be_left_out_are_refused(cli, cohort, cohorts, tmp_path):
    code, _, error = cli("fog", "evaluate", cohort.path, "--protocol", "cohort", "--out", tmp_path / "out")
    assert code == 2 and "two or more paths" in error
    north, south = (study.only(study.subjects[:1]) for study in cohorts)
    for studies, protocol, message in [
        ([north, north], "cohort", "same recording"),
        ([north, with_ids_of(south, north.subjects)], "cohort", "--different-people"),
        ([north, south], "personal", "one path"),
    ]:
        with pytest.raises(InputError, match=message):
            fog.evaluate(studies, protocol=protocol, **QUICK)


def test_a_patients_tested_block_is_hidden_from_the_measuring_model(cohort):
    entries = tuple(replace(entry, freezes_s=((3.0, 6.0),)) for entry in cohort.only(cohort.subjects[0]).entries)
    examples = load_examples(replace(cohort, entries=entries), ["lower_back_acc"], Ledger(), describe=example_of)
    for split in protocols.within_patients(examples, "personal", 2, 0, 1, Ledger()):
        for number, seen in zip(split.train, protocols.measuring_examples(examples, split), strict=True):
            tested_s = examples[number].time_s[split.tested(number)]
            for own in (seen, *seen.made):
                assert np.all(abs(own.features.time_s[own.judged][:, None] - tested_s) >= 9.5)


@pytest.fixture(scope="module")
def model_of_north(cohort):
    return fog.train(cohort.only(cohort.subjects[:3]), method="freeze-index", sites="lower_back")


@pytest.mark.parametrize("measures", [True, False])
def test_a_models_held_out_episodes_are_those_of_analyze(cohorts, model_of_north, tmp_path, measures):
    model, (_, south) = model_of_north, cohorts
    assert measurer.measures(model)
    if not measures:
        model = replace(model, files={name: model.files[name] for name in model.files.keys() - measuring_files(model)})
    ambulo.analyze(south, tmp_path / "out", models=[model])
    ours, theirs = fog.evaluate(south, model=model).tables["episodes"], pl.read_csv(tmp_path / "out/episodes.csv")
    assert ours.height and ours["recording"].to_list() == theirs["recording"].to_list()
    np.testing.assert_allclose(ours.select("start_s", "end_s"), theirs.select("start_s", "end_s"), atol=0.3)


def test_time_frozen_agrees_with_the_independent_scorer(data, tmp_path):
    if not (scorer := data.parent / "tools/score_analysis.py").exists():
        pytest.skip("there is no tools/score_analysis.py beside AMBULO_DATA")
    ours = fog.evaluate(data / "ribeiro", tmp_path, folds=3, **QUICK).metrics["percent_time_frozen"]["ribeiro"]
    theirs = json.loads(subprocess.check_output([sys.executable, scorer, "episodes", tmp_path, data / "ribeiro"]))
    names = ("icc", "mae_points", "f1", "false_episodes_per_h")
    assert [ours[name] for name in names] == pytest.approx([theirs[name] for name in names], rel=5e-3)
    assert ours["f1"] > 0.5
