"""A researcher's own method under `evaluate`."""

import json
import re
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from helpers import of_tasks, wearing
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ambulo
from ambulo.core.errors import InputError
from ambulo.core.person import Person
from ambulo.fog.data import HOP, STEP_S, Stretch
from ambulo.fog.methods import METHODS, own, own_features
from ambulo.gait import own as gait
from ambulo.gait.evaluation_references import read_references
from ambulo.models.methods import Context, settings_of
from ambulo.run import workers
from ambulo.screen.methods import own as screening
from ambulo.workflow.learner import Learner
from ambulo.workflow.loading import Ledger

PAGE = (Path(__file__).parents[1] / "docs/your-method.md").read_text("utf-8")
TREMBLING = next(code for code in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL) if "class Trembling" in code)
X, Y, GROUPS = np.random.default_rng(0).normal(size=(24, 3)), np.arange(24) % 2, np.arange(24) // 6


@pytest.fixture(scope="module")
def few(walks):
    return wearing(ambulo.read_study(walks), "lower_back")


def recipe(given, **settings):
    return METHODS.choose(given, settings)[0].settings


def in_file(folder, predict, fit="pass"):
    text = (
        f"import numpy as np\nclass Mine:\n  def fit(self, x, y):\n    {fit}\n  def predict(self, x):\n    {predict}\n"
    )
    (folder / "mine.py").write_text(text)
    return f"{folder / 'mine.py'}:Mine"


def stretches(people=3, decisions=60):
    """The first column is the person's number, and the second the sample's."""
    samples = np.zeros((people, decisions * HOP, 3), np.float32)
    samples[..., 0], samples[..., 1] = np.arange(people)[:, None], np.arange(decisions * HOP)
    time_s, frozen = np.arange(decisions) * STEP_S, (np.arange(decisions) > 40) * 1.0
    return [Stretch(Person(f"S{n}"), time_s, samples[n], frozen, np.full(decisions, np.inf)) for n in range(people)]


def decided(given):
    data = stretches()
    deciding = own.fit(data, ["lower_back_acc"], recipe(given), Context()).in_memory
    return deciding.step(deciding.start, data[0].samples)[1].p_fog


def test_the_manuals_class_runs_beside_ours_and_leaves_no_path_or_kept_piece(cohort, cue_alone, tmp_path):
    (file := tmp_path / "secret_folder/my_file.py").parent.mkdir()
    file.write_text(TREMBLING)
    freezers, out = wearing(cohort, "lower_back").only(["sim0-05", "sim0-07"]), tmp_path / "out"
    methods, settings = [f"{file}:Trembling", "freeze-index"], {"lowest_hz": "3.5"}
    outcome = ambulo.fog.evaluate(freezers, out, methods=methods, folds=2, settings=settings)
    mine, ours = outcome.tables["predictions"].partition_by("method")
    assert mine.select("subject", "time_s", "fold").equals(ours.select("subject", "time_s", "fold"))
    assert "not of your method" in outcome.headline[-1]
    described = outcome.metrics["methods"]["Trembling"]["settings"]
    assert (described["lowest_hz"], described["source"]) == (3.5, "my_file.py:Trembling")
    assert not any(b"secret_folder" in path.read_bytes() for path in out.glob("*.*") if path.is_file())
    assert len(list(out.glob(".resume/*.npz"))) == 2  # The folds of freeze-index.


def test_screening_never_tests_on_someone_it_showed_and_an_edit_counts(few, tmp_path):
    for chance in (0.25, 0.75):
        fit = "self.seen = [row['SelfPace'].tobytes() for row in x]"
        spelling = in_file(tmp_path, f"(row,) = x; return [row['SelfPace'].tobytes() in self.seen or {chance}]", fit)
        outcome = ambulo.screen.evaluate(few, tmp_path / "out", methods=spelling, folds=2, repeats=1)
        assert set(outcome.tables["predictions"]["p_pd"]) == {chance}


def test_force_takes_an_estimator_and_a_class(few):
    class Half:
        def fit(self, signals, force_bw, groups, channels):
            assert len(set(groups)) == 2 and signals[0].shape[1] == 3 * len(channels)

        def predict(self, signal):
            signal[:] = 0  # Must not reach the next method.
            return np.full((len(signal), 2), 0.5)

    outcome = ambulo.force.evaluate(few.only(few.subjects[:4]), methods={"half": Half, "linear": Ridge()}, folds=2)
    half, linear = (outcome.metrics["methods"][name]["people"] for name in ("half", "linear"))
    assert pl.DataFrame(linear)["mae_pct_bw"].mean() < pl.DataFrame(half)["mae_pct_bw"].mean()


def test_gait_scores_a_class_on_the_recordings_own_clock_and_on_unseen_people(cohort, tmp_path):
    study = of_tasks(wearing(cohort, "lower_back"), "SelfPace").only(["sim0-02", "sim0-04"])
    study = replace(study, entries=tuple(replace(entry, start_s=3.0) for entry in study.entries))
    loaded = gait.load(study, read_references(study).recordings, (), Ledger())
    answers = {stretch.signal.tobytes(): stretch.reference for stretch in loaded.stretches}

    class Late:
        def fit(self, signals, references):
            self.seen = [signal.tobytes() for signal in signals]

        def predict(self, signal):
            assert signal.tobytes() not in self.seen
            known = answers[signal.tobytes()]
            return known | {"contacts_s": known["contacts_s"] + 0.005}

    outcome = ambulo.gait.evaluate(study, tmp_path, methods=Late)
    figures = {name: own["value"] for name, own in outcome.metrics["methods"]["Late"]["figures"].items()}
    assert figures == pytest.approx({"walking_f1": 1, "contact_f1": 1, "contact_mae_ms": 5, "side_right": 1}, abs=0.02)
    assert set(outcome.tables["scores"]["method"]) == {"ambulo", "Late"}
    for predict, message in [
        ("return [1.0]", "must give a dictionary"),
        ("return {'contacts_s': [len(x) - 1]}", "gave contacts_s outside the signal"),
        ("return {'bouts_s': [1, 2, 3]}", r"gave shape \(3,\), where shape \(any, 2\)"),
        ("return {'contacts_s': [1], 'sides': 'left'}", "must give as sides"),
    ]:
        with pytest.raises(InputError, match=f"line 5: Mine.predict {message}"):
            gait.held_out(recipe(in_file(tmp_path, predict)), loaded, 2, 0, None)


def test_a_window_ends_at_its_decision_and_the_policy_gets_unseen_people():
    class Telling:
        def fit(self, windows, frozen, groups):
            self.seen = set(windows[:, 0, 0])
            assert len(set(groups)) == len(self.seen) and ((windows[:, -1, 1] > 41 * HOP) == frozen).all()

        def predict(self, windows):
            return windows[:, :, 1].max(axis=1) / 2000 + 0.5 * np.isin(windows[:, 0, 0], list(self.seen))

    last = np.arange(HOP - 1, 60 * HOP, HOP) / 2000
    for chances in own.fit(stretches(), ["lower_back_acc"], recipe(Telling), Context()).probabilities:
        np.testing.assert_allclose(chances.p_fog, last, 1e-5)
    np.testing.assert_allclose(decided(Telling), last + 0.5, 1e-5)


@pytest.mark.parametrize(
    "predict",
    [
        "return np.roll(x[:, -1, 1], -1) / 1000",
        "return x[:, -1, 1] / x[:, -1, 1].max()",
        "self.most = max(getattr(self, 'most', 0), x.max()); return x[:, -1, 1] / self.most",
        "return np.random.default_rng().random(len(x))",
    ],
)
def test_a_freezing_method_that_looks_across_rows_is_refused(tmp_path, predict):
    with pytest.raises(InputError, match=r"mine.py, line 5: Mine.predict .* could see the future"):
        decided(in_file(tmp_path, predict))


@pytest.mark.parametrize(
    ("predict", "message"),
    [
        ("return np.zeros(3)", r"line 5: Mine.predict gave shape \(3,\), where shape \(60,\)"),
        ("pass", "line 5: Mine.predict gave None"),
        ("return ['yes'] * len(x)", "line 5: Mine.predict gave a list that is no array of numbers"),
        ("return np.full(len(x), np.nan)", "line 5: Mine.predict gave NaN"),
        ("return np.full(len(x), 1.5)", "line 5: Mine.predict gave 1.5, where a probability"),
        ("return np.concatenate([])", "line 6: Mine raised ValueError"),
        ("raise SystemExit(0)", "line 6: Mine raised SystemExit"),
        ("return (", "line 6: Mine raised SyntaxError"),
    ],
)
def test_a_mistake_names_its_file_and_line(tmp_path, predict, message):
    with pytest.raises(InputError, match=f"mine.py, {message}"):
        decided(in_file(tmp_path, predict))


def test_a_mistake_in_a_class_that_was_handed_over_names_its_file_too():
    class Mine:
        def fit(self, x, y):
            return 1 / 0

        def predict(self, x): ...

    with pytest.raises(InputError, match=r"test_own_methods.py, line \d+: Mine raised ZeroDivisionError"):
        Learner(recipe(Mine), 0).fit(X, Y, GROUPS)


def test_screening_asks_in_an_order_that_tells_nothing():
    class Counting:
        calls = 0

        def fit(self, x, y): ...

        def predict(self, x):
            self.calls += 1
            return [self.calls / 100]

    table = SimpleNamespace(kind="signal", tasks=["walk"], windows=[[X]] * 60, occasions=range(60))
    assert abs(np.corrcoef(screening._scores(Learner(recipe(Counting), 0), table), np.arange(60))[0, 1]) < 0.3


def test_nothing_passes_from_fit_to_fit_or_back_to_the_caller(tmp_path):
    class Hoarding:
        seen = []  # noqa: RUF012

        def fit(self, x, y):
            self.seen.append(y)

        def predict(self, x): ...

    (tmp_path / "beside.py").write_text("seen = []")
    spelling, fit = (
        in_file(tmp_path, "pass", "import beside; self.seen = beside.seen; self.seen.append(y)"),
        Hoarding.fit,
    )
    for given in map(recipe, (Hoarding, spelling)):
        assert [len(Learner(given, 0).fit(X, Y, GROUPS).theirs.seen) for _ in range(2)] == [1, 1]
    assert not Hoarding.seen and Hoarding.fit is fit and str(tmp_path) not in sys.path


def test_a_folder_beside_their_file_is_forgotten_too(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/store.py").write_text("seen = []")
    given = recipe(in_file(tmp_path, "pass", "from parts import store; self.seen = store.seen; self.seen.append(y)"))
    assert [len(Learner(given, 0).fit(X, Y, GROUPS).theirs.seen) for _ in range(2)] == [1, 1]


def test_an_object_is_made_anew_from_its_arguments_or_refused():
    class Mine:
        def __init__(self, level=1, inner=None):
            self.level, self.inner, self.seen = level, inner, []

        def fit(self): ...
        def predict(self): ...

    class Doubling(Mine):
        def __init__(self, level):
            super().__init__(2 * level)

    class Forgetting(Mine):
        def __init__(self, hz=1): ...

    given = Mine(4, LogisticRegression(C=3).fit(X, Y))
    given.seen.append(Y)
    made = recipe(given).maker()()
    assert (made.level, made.seen, made.inner.C) == (4, [], 3) and not hasattr(made.inner, "coef_")
    assert recipe(given, level="5").maker()().level == 5 and recipe(given).described()["level"] == 4
    given.learned = 0.5
    for wrong, message in [
        (given, "another learned"),
        (Doubling(1), "another level"),
        (Forgetting(2), "keep hz as self.hz"),
        (Mine(inner=Mine()), "may have seen"),
        (Mine(inner=FrozenEstimator(StandardScaler().fit(X))), "frozen part"),
    ]:
        with pytest.raises(InputError, match=message):
            recipe(wrong)


def test_an_installed_estimator_goes_by_its_dotted_name():
    given = ["sklearn.linear_model:LogisticRegression", "sklearn.linear_model.Ridge"]
    logistic, ridge = METHODS.choose(given, {"C": "2"})
    assert (logistic.settings.maker()().C, ridge.name) == (2, "Ridge")
    with pytest.raises(InputError, match=r"my_file\.py:MyMethod"):
        recipe("no_such_file:Mine")


def test_an_estimator_is_unfitted_seeded_and_split_by_person():
    forest = ExtraTreesClassifier(2, warm_start=True).fit(X, 1 - Y)
    scores = [Learner(recipe(forest), seed).fit(X, Y, GROUPS).scores(np.r_[X, X + 1]) for seed in (0, 0, 1)]
    assert (scores[0][:24] == Y).all() and (scores[0] == scores[1]).all() and (scores[0] != scores[2]).any()
    assert forest.random_state is None
    with pytest.raises(InputError, match="frozen part"):
        recipe(make_pipeline(FrozenEstimator(StandardScaler().fit(X)), LogisticRegression()))
    search = make_pipeline(StandardScaler(), GridSearchCV(RidgeClassifier(), {"alpha": [1]}, cv=GroupKFold(2)))
    splits = Learner(recipe(search), 0).fit(X, Y, GROUPS).theirs[-1].cv
    assert len(splits) == 2 and not any(set(GROUPS[train]) & set(GROUPS[test]) for train, test in splits)


def test_a_class_may_forecast_but_learns_of_no_far_onset():
    class Forecasting:
        def fit(self, windows, frozen, to_onset_s):
            self.furthest_s = to_onset_s[np.isfinite(to_onset_s)].max()

        def predict(self, windows):
            return np.zeros(len(windows))

        def forecast(self, windows):
            return np.full(len(windows), self.furthest_s / 100)

    data = [replace(one, to_onset_s=19 - one.time_s) for one in stretches()]
    assert own.fit(data, ["lower_back_acc"], recipe(Forecasting), Context()).probabilities[0].p_prefog == pytest.approx(
        0.05
    )


def test_a_patient_who_froze_once_still_gets_thresholds():
    (one,) = stretches(1)
    once = replace(one, frozen=(np.arange(60) == 59) * 1.0)
    (chances,) = own.fit([once], ["lower_back_acc"], recipe(LogisticRegression()), Context()).probabilities
    assert np.isfinite(chances.p_fog).all()


def test_margins_become_probabilities():
    p_fog = decided(RidgeClassifier())
    assert p_fog.min() >= 0 and p_fog.max() <= 1 and p_fog[41:].mean() > p_fog[:41].mean()


def test_freezing_features_ignore_how_the_sensor_is_turned():
    windows = np.random.default_rng(0).normal([0, 0, 9.8], 1, (5, 256, 3))
    turn = np.linalg.qr(np.random.default_rng(1).normal(size=(3, 3)))[0]
    assert own_features.features(windows).shape == (5, 29)
    np.testing.assert_allclose(own_features.features(windows @ turn), own_features.features(windows), atol=1e-6)


def test_a_notebooks_class_reaches_a_worker():
    cell = {"__name__": "__main__"}
    exec("LEVEL = 0.25\nclass Mine:\n def fit(self): ...\n def predict(self): return LEVEL", cell)
    results = workers.on_cores(lambda own, _: own.maker()().predict(), recipe(cell["Mine"]), [(0, 0), (1, 1)], 2)
    assert sorted(results) == [(0, 0.25), (1, 0.25)]


def test_names_and_parameters():
    given = [LogisticRegression(), make_pipeline(LogisticRegression(), memory="/home/someone/cache"), "freeze-index"]
    methods = METHODS.choose(given, {"LogisticRegression.C": "0.5"})
    assert [method.name for method in methods] == ["LogisticRegression", "LogisticRegression-2", "freeze-index"]
    assert methods[0].settings.maker()().C == 0.5 and "someone" not in json.dumps(settings_of(methods[1]))
    with pytest.raises(InputError, match="is not a method"):
        METHODS.choose([3])


def test_only_evaluate_runs_their_code_and_no_stored_file_can_name_it(cli, walks, tmp_path):
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    spelling, out = f"{tmp_path / 'mine.py'}:Mine", tmp_path / "out"
    replace(ambulo.load_model("fog-leg"), method=spelling).save(tmp_path / "model")
    (tmp_path / "settings.toml").write_text(f"method = '{spelling}'")
    for words, message in [
        (["train", walks, "--method", spelling], "runs under `evaluate` alone"),
        (["tune", walks, "--method", spelling], "runs under `evaluate` alone"),
        (["evaluate", walks, "--model", spelling], "is no model"),
        (["evaluate", walks, "--from", tmp_path / "model"], "is not a method"),
        (["evaluate", walks, "--method", "freeze-index", "--config", tmp_path / "settings.toml"], "is not a setting"),
    ]:
        code, _, printed = cli("fog", *words, "--out", out)
        assert code == 2 and message in printed
    with pytest.raises(InputError, match="runs under evaluate"):
        ambulo.screen.train(walks, method=ExtraTreesClassifier())
    assert not (tmp_path / "ran").exists()
