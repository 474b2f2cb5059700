"""Every public callable takes what a user would give it, and names a wrong argument."""

import inspect
import pickle
import re
from dataclasses import is_dataclass, replace
from functools import partial
from typing import get_args

import numpy as np
import polars as pl
import pytest
from helpers import first_seconds

import ambulo
from ambulo import analysis
from ambulo.activity.record import SITE_SPANS
from ambulo.core.signatures import Signature
from ambulo.workflow.outcome import Outcome

LIST = r"(Sequence|Iterable|Collection|list)\["
WRONG = "xyzzy"


class Odd:
    """No argument takes one."""


def methods_of(cls):
    for name, found in inspect.getmembers(cls, inspect.isroutine):
        if name[0] != "_" and (getattr(found, "__module__", None) or "").startswith("ambulo"):
            yield f"{cls.__name__}.{name}", found


def public(module, prefix=""):
    for name in module.__all__:
        found = getattr(module, name)
        if inspect.ismodule(found):
            yield from public(found, f"{prefix}{name}.")
        elif inspect.isfunction(found):
            yield prefix + name, found
        elif inspect.isclass(found) and not issubclass(found, Exception) and not getattr(found, "_is_protocol", False):
            yield from [(prefix + name, found), *methods_of(found)]


PUBLIC = dict([*public(ambulo), *methods_of(Outcome)])


def parameters_of(function):
    """By name, with the keywords behind `**`."""
    found = {}
    for name, own in inspect.signature(function).parameters.items():
        if own.kind == own.VAR_KEYWORD:
            declared = get_args(own.annotation)[-1].__annotations__
            found |= {
                name: inspect.Parameter(name, own.KEYWORD_ONLY, default=None, annotation=kind)
                for name, kind in declared.items()
            }
        elif name != "self":
            found[name] = own
    return found


def bound(function):
    """A method gets a stand-in for its object, which no call here should come to use."""
    return partial(function, None) if "self" in inspect.signature(function).parameters else function


def refusal(function, *args, **kwargs):
    error = pytest.raises(ambulo.InputError, function, *args, **kwargs).value
    assert isinstance(error, TypeError)
    return str(error)


@pytest.mark.parametrize("name", PUBLIC)
def test_every_wrong_argument_is_named(name):
    function, parameters = bound(PUBLIC[name]), parameters_of(PUBLIC[name])
    needed = {own: Odd() for own, parameter in parameters.items() if parameter.default is parameter.empty}
    assert f"has no argument {WRONG}." in refusal(function, **needed, **{WRONG: 1})
    assert "by position, but also got" in refusal(function, *range(len(parameters) + 1))
    for own in parameters:
        # The first wrong one is told.
        assert re.search(f": {own} takes .+, not the Odd", refusal(function, **{own: Odd()} | needed))
        if len(own) > 3 and f"{own}x" not in parameters:
            assert f"Did you mean {own}?" in refusal(function, **{f"{own}x": 1})
    if needed:
        assert f"needs {next(iter(needed))}: " in refusal(function)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: ambulo.fog.evaluate("s", folds="five"),
            "evaluate: folds takes a whole number, not the text 'five'",
        ),
        (lambda: ambulo.fog.evaluate("s", folds=2.5), "folds takes a whole number, not the float 2.5."),
        (lambda: ambulo.fog.evaluate("s", seed=True), "seed takes a whole number, not True."),
        (lambda: ambulo.analyze(3), "path takes a Study, an Entry, a Recording or a path, not the int 3."),
        (lambda: ambulo.analyze("s", options={"site": "foot_l"}), "options takes a ReadOptions or None, not the dict"),
        (lambda: ambulo.analyze("s", rules=(1, 0.5)), "rules takes an EpisodeRules or None, not the tuple (1, 0.5)."),
        (lambda: ambulo.analyze("s", models=["m", 3]), "a path or a list of those, not one with the int 3 in it."),
        (lambda: ambulo.analyze("s", calibrate="no"), "calibrate takes True or False"),
        (lambda: ambulo.analyze("s", path="t"), "got path twice"),
        (lambda: ambulo.screen.predict("s", model=None), "model takes a Model or a path, not None."),
        (lambda: ambulo.fog.EpisodeRules(float("nan")), "min_episode_s takes a number, not nan."),
        (lambda: replace(ambulo.ReadOptions(), rate_hz="100"), "ReadOptions: rate_hz takes a number or None"),
        (lambda: ambulo.as_recording(np.ones((9, 3)), rate=100), "Did you mean rate_hz?"),
        (lambda: ambulo.analyze(np.ones((9, 3))), "as_recording makes a Recording of it."),
        (lambda: ambulo.fog.EpisodeRules().episodes(3), "frozen takes an array of numbers, not the int 3."),
        (lambda: ambulo.fog.Stream().push(0.0, "x,y,z"), "Stream.push: values takes an array of numbers"),
    ],
)
def test_a_refusal_says_what_is_taken_and_what_was_given(call, message):
    assert message in refusal(call)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda walk: walk.stack([]), "channels needs at least one of"),
        (lambda walk: walk.plot("lower_back"), "no channel lower_back: give one such as lower_back_acc"),
        (lambda walk: walk.take([0.5]), "rows takes whole numbers"),
        (lambda walk: walk.take([len(walk)]), "rows takes whole numbers"),
        (lambda walk: walk.take([True, False]), "a flag for each sample"),
        (lambda walk: walk.take(slice(0.5, 3)), "For seconds, use between"),
        (lambda walk: replace(walk, rate_hz=0), "rate_hz must be a positive number"),
        (lambda walk: ambulo.analyze(ambulo.read_study(walk).only("nobody")), "no recording is left"),
        (lambda walk: ambulo.as_recording({"lower_back": np.ones((9, 3)), "time_s": 3}), "time_s takes one time"),
        (lambda walk: ambulo.fog.Detector().push(walk.time_s[::-1], walk.stack("lower_back_acc")), "time_s must rise"),
        (lambda walk: ambulo.fog.Detector().push([np.nan], [[0, 0, 9.81]]), "time_s must rise"),
        (lambda walk: ambulo.fog.EpisodeRules().episodes(np.ones((9, 3))), "frozen takes one flag"),
        (lambda walk: Outcome({"summary": pl.DataFrame()}).predictions, "one of summary, not 'predictions'"),
        (lambda walk: Outcome({}).write(__file__), "is a file, but a folder is needed"),
    ],
)
def test_a_wrong_value_of_the_right_type_is_named(call, message, walk):
    assert message in str(pytest.raises(ambulo.InputError, call, walk).value)


def test_masked_samples_are_not_measured(walk):
    acc, fog = np.ma.array(walk.stack("lower_back_acc")), np.ma.zeros(len(walk), int)
    acc[100:300] = fog[:50] = np.ma.masked
    made = ambulo.as_recording({"lower_back": acc, "fog": fog}, rate_hz=100)
    assert np.array_equal(np.isnan(made.channels["lower_back_acc"]), acc.mask)
    assert np.array_equal(np.isnan(made.channels["fog"]), fog.mask)


def test_labels_given_with_an_array_are_kept(walk, tmp_path):
    (labels := tmp_path / "labels.csv").write_text("start_s,end_s,label\n1,3,stuck\n", encoding="utf-8")
    made = ambulo.as_recording(walk.stack("lower_back_acc"), rate_hz=100, labels=labels, fog_word="stuck")
    assert np.flatnonzero(made.channels["fog"]).tolist() == list(range(100, 300))


def test_what_a_python_user_would_give_is_taken(walk, tmp_path):
    class Place:
        def __fspath__(self):
            return str(tmp_path / "study")

    study = ambulo.simulate(Place(), subjects=np.int64(1), minutes=np.float32(0.5), visits=1.0, daily_minutes=0)
    assert ambulo.read_study(Place()).only(iter(study.subjects)).entries == study.entries
    assert not study.only([1, np.int64(2)]).entries
    assert ambulo.ReadOptions(fog_word=("a", "b"), site_map=None) == ambulo.ReadOptions(fog_word="a,b")
    assert walk.stack(np.array(["lower_back_acc", "fog"])).shape == (len(walk), 4)
    assert len(walk.between(np.array(1), np.inf)) == len(walk) - 100
    assert ambulo.fog.Stream(max_cue_s=np.int32(5)).push(0, [0, 0, 9.81]) == []


def test_a_detector_takes_lists_and_refuses_shapes_that_disagree(walk):
    time_s, values = walk.time_s[:200], walk.stack("lower_back_acc")[:200]
    assert len(ambulo.fog.Detector().push(time_s.tolist(), values.tolist()).cue)
    for wrong in (values[:, :2], values[:5]):
        with pytest.raises(ambulo.InputError, match="one row of 3 values"):
            ambulo.fog.Detector().push(time_s, wrong)


def test_dates_given_as_times_are_not_taken_for_seconds(walk):
    dates = np.datetime64("2020-01-01", "ms") + 10 * np.arange(200)
    assert ambulo.as_recording(walk.stack("lower_back_acc")[:200], time_s=dates).rate_hz == pytest.approx(100)


def test_a_public_function_is_still_itself():
    assert ambulo.analyze.__doc__ == analysis.analyze.__doc__
    assert inspect.signature(ambulo.analyze) == inspect.signature(analysis.analyze)
    for name, function in PUBLIC.items():
        assert pickle.loads(pickle.dumps(function)) == function, name


def test_samples_and_our_own_calls_are_not_looked_at(walk, monkeypatch):
    stream, values = ambulo.fog.Stream(), walk.stack("lower_back_acc")
    monkeypatch.setattr(Signature, "accepted", None)
    assert stream.push(walk.time_s[:300], values[:300])
    assert len(pickle.loads(pickle.dumps(walk))) == len(walk)


CASES = {
    f"{name}({argument})": (function, argument)
    for name, function in PUBLIC.items()
    if not is_dataclass(function) and not name.startswith(("Decisions.", "Outcome.", "Analysis.", "Trial."))
    for argument, own in parameters_of(function).items()
    if re.search(LIST, str(own.annotation)) and "numpy" not in str(own.annotation) and argument != "fog_word"
}
TESTED_BELOW = {
    "Study.only(subjects)",
    "fog.Detector(channels)",
    "Recording.stack(channels)",
    "Recording.plot(channels)",
    "Activity.off_body_s(channels)",
}


@pytest.mark.parametrize("case", sorted(set(CASES) - TESTED_BELOW))
def test_a_string_is_refused_as_the_list_of_it_is(case, cohort, checkpoint, tmp_path):
    function, argument = CASES[case]
    study = first_seconds(cohort, cohort.entries[0].task, 10)
    needed = {"path": study, "paths": study, "predictions": "predictions.csv", "out": tmp_path / "out"}
    if case.startswith("trial"):
        needed |= {"summary": tmp_path / "summary.csv", "arm": "arm"}
        rows = [f"{number},{visit},{number % 2},{number * visit}" for number in range(6) for visit in (1, 2)]
        needed["summary"].write_text("\n".join(["subject,visit,arm,speed", *rows]), encoding="utf-8")
    given = {name: value for name, value in needed.items() if name in inspect.signature(function).parameters}
    if case.startswith("screen.embed"):
        given["settings"] = {"encoder": str(checkpoint)}
    messages = [
        str(pytest.raises(ambulo.InputError, function, **given | {argument: value}).value) for value in (WRONG, [WRONG])
    ]
    assert messages[0] == messages[1]
    assert WRONG in messages[0]


@pytest.mark.parametrize("keyword", ["sead", "model", "training"])
def test_a_keyword_that_a_function_lacks_is_refused(keyword):
    with pytest.raises(TypeError, match=keyword):
        ambulo.force.tune("study", **{keyword: 1})


def test_one_subject_is_not_its_letters(cohort):
    subject = cohort.subjects[0]
    assert cohort.only(subject).subjects == [subject]


def test_one_channel_is_not_its_letters(walk):
    assert walk.stack("lower_back_acc").shape == (len(walk), 3)
    assert len(walk.plot("lower_back_acc").data) == 3
    assert ambulo.fog.Detector(channels="lower_back_acc").channels == ("lower_back_acc",)
    off = SITE_SPANS.from_rows([{"start_s": 1, "end_s": 2, "site": "lower_back"}])
    activity = replace(ambulo.activity.find_activity(walk), not_worn=off)
    assert activity.off_body_s("lower_back_acc").tolist() == [[1, 2]]
