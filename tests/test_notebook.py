"""Objects show themselves, plot themselves and give pandas."""

import pickle
import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import ambulo
from ambulo.core.intervals import gaps
from ambulo.core.study import Failure
from ambulo.display.panels import MAX_BINS
from ambulo.workflow.outcome import Outcome

ONE = ambulo.Compute(jobs=1)
TAG = "<img src=x onerror=alert(1)>"


def traces(figure):
    return {trace.name: trace for trace in figure.data}


@pytest.fixture(scope="module")
def study(walks):
    whole = ambulo.read_study(walks)
    return whole.only(whole.subjects[:2])


@pytest.fixture(scope="module")
def recording(study):
    return ambulo.read_recording(study.entries[0])


@pytest.fixture(scope="module")
def analysis(study):
    return ambulo.analyze(study, compute=ONE)


@pytest.mark.parametrize("samples", [3000, 300_000])
def test_a_recordings_plot_keeps_its_peaks_and_bridges_no_gap(samples):
    time_s, values = np.arange(samples) / 100, np.zeros((samples, 3))
    time_s[1000:] += 0.2  # In the long one, less than a bin.
    values[1501, 0], values[1702, 0], values[2000:2500] = 7, -5, np.nan
    figure = ambulo.Recording(time_s, {"wrist_l_acc": values}, 100).plot()
    unit_s = {"Time, s": 1, "Time, min": 60}[figure.layout.xaxis.title.text]
    x_s, y = figure.data[0].x * unit_s, figure.data[0].y
    assert figure.layout.yaxis.title.text == "wrist_l_acc, m/s²"
    assert (np.nanmin(y), np.nanmax(y)) == (-5, 7)
    assert x_s[np.nanargmax(y)] == pytest.approx(time_s[1501], abs=0.3)
    assert len(y) <= 2 * MAX_BINS + 3
    drawn = np.isfinite(y[:-1] + y[1:])
    for blank_s in (10.1, 22.5):
        assert not (drawn & (x_s[:-1] < blank_s) & (x_s[1:] > blank_s)).any()


def test_a_gap_is_found_wherever_it_lies_in_a_long_clock():
    steps, before = np.ones(600_000), [0, 2**18 - 1, 2**18, 599_999]
    steps[before] = 5
    time_s = np.r_[0, steps.cumsum()]
    assert gaps(time_s, 2).tolist() == [[time_s[row], time_s[row] + 5] for row in before]


def test_a_recording_plots_the_channels_asked_for(recording):
    assert len(recording.plot("lower_back_acc,fog").data) == len(recording.plot(["lower_back_acc", "fog"]).data) == 4
    assert len(recording.between(-2, -1).plot("fog").data[0].x) == 0
    with pytest.raises(ambulo.InputError, match="no wrist_l acceleration"):
        recording.plot("wrist_l_acc")


def test_a_study_lists_and_counts_its_recordings(study):
    frame = study.to_pandas()
    assert list(frame["recording"]) == [entry.name for entry in study.entries]
    assert list(frame["group"]) == [study.fact(entry.subject, "group") for entry in study.entries]
    assert sum(sum(bars.y) for bars in study.plot().data) == len(study.entries)


def test_every_figure_of_an_analysis_can_be_had_with_no_folder(analysis):
    again = pickle.loads(pickle.dumps(analysis))
    assert again.plots == analysis.plots
    for name in analysis.plots:
        assert "simulated" in again.plot(name).layout.title.subtitle.text
    for name, message in (("nothing such", "fits no plot"), ("e", r"fits \d+ plots")):
        with pytest.raises(ambulo.InputError, match=message):
            analysis.plot(name)


def test_a_timeline_has_the_walking_of_the_table(analysis, study, recording):
    figure = analysis.plot(name := study.entries[0].name)
    walking_s = analysis.tables["activity"].filter(recording=name, activity="walking")["start_s", "end_s"].to_numpy()
    assert len(walking_s) and np.allclose(traces(figure)["Walking"].x.reshape(-1, 5)[:, [0, 2]], walking_s, atol=0.011)
    size = np.linalg.norm(recording.channels["lower_back_acc"], axis=1)
    signal = next(trace for trace in figure.data if not trace.name)
    assert np.nanmax(signal.y) == pytest.approx(size.max(), abs=0.1)
    assert signal.x[np.nanargmin(abs(signal.x - recording.time_s[-1]))] == pytest.approx(recording.time_s[-1], abs=0.1)


def test_predictions_are_plotted_by_recording(study):
    last = study.entries[-1].name
    for job, name, column in ((ambulo.fog, "Frozen", "p_fog"), (ambulo.force, "Right", "vgrf_r_bw")):
        outcome = job.predict(replace(study, entries=study.entries[-2:]), compute=ONE)
        expected = outcome.predictions.filter(recording=last)[column].to_numpy()
        assert np.allclose(traces(outcome.plot(last))[name].y, expected, equal_nan=True)


def test_activity_decisions_and_models_plot_their_own_values(recording):
    activity, model = ambulo.activity.find_activity(recording), ambulo.load_model("fog-lower-back")
    starts_s = activity.to_pandas().query("activity == 'walking'")["start_s"]
    assert len(starts_s) and np.allclose(traces(activity.plot())["Walking"].x[::5], starts_s)
    detector = ambulo.fog.Detector(model)
    decisions = detector.push(recording.time_s, recording.stack(detector.channels))
    assert np.allclose(traces(decisions.plot())["Frozen"].y, decisions.to_pandas()["p_fog"])
    assert list(model.plot().data[0].x) == list(model.to_pandas()["mae_points"].dropna())
    adapted = replace(model, scores={"held out": {"detection_auroc": 0.9, "not_adapted": {"detection_auroc": 0.8}}})
    assert list(adapted.plot().data[0].x) == list(adapted.to_pandas()["detection_auroc"]) == [0.9, 0.8]
    assert "no held-out scores" in replace(model, scores={}).plot().layout.title.subtitle.text
    for shown in (recording, activity, decisions, model):
        assert len(repr(shown)) < 300 and len(shown._repr_html_()) < 15_000


def test_a_trial_plots_its_estimate_and_interval(tmp_path):
    speeds = np.random.default_rng(0).normal(1, 0.1, 12)
    people = {"subject": [f"P{n // 2}" for n in range(12)], "condition": ["off", "on"] * 6, "speed": speeds}
    pl.DataFrame(people).write_csv(tmp_path / "summary.csv")
    trial = ambulo.trial(tmp_path, compare="condition", detect=0.1)
    effect, (_, interval, *dots, _) = trial.tables["effects"].row(0, named=True), trial.plot().data
    assert np.allclose(interval.x[:2], [effect["low"], effect["high"]])
    assert [x for own in dots for x in own.x if np.isfinite(x)] == pytest.approx([effect["estimate"]])
    assert all(trial.plot(name).data for name in trial.plots)


def test_what_was_not_measured_stays_missing_in_pandas():
    table = pl.DataFrame({"count": [1, None], "share": [0.5, None], "word": ["a", None], "flag": [True, None]})
    outcome = Outcome({"first": table.head(1), "second": table})
    assert len(outcome.to_pandas()) == 1
    assert outcome.to_pandas("second").isna().to_numpy().tolist() == [[False] * 4, [True] * 4]
    with pytest.raises(ambulo.InputError, match="one of first, second"):
        outcome.to_pandas("third")


def test_users_text_stays_text_and_a_long_result_stays_short(study, recording):
    tagged = replace(study, entries=(replace(study.entries[0], subject=TAG, task=TAG),))
    outcome = Outcome(
        {TAG: pl.DataFrame({TAG: [TAG] * 999})}, {}, [Failure(TAG, TAG)] * 999, headline=[*map(str, range(99)), TAG]
    )
    model = replace(ambulo.load_model("force-feet"), name=TAG)
    for shown in (tagged, outcome, model, replace(recording, notes=(TAG,))):
        html = shown._repr_html_()
        assert "&lt;img" in html and len(html) < 15_000
        assert set(re.findall(r"<(\w+)", html)) <= {"div", "b", "table", "tr", "th", "td", "ul", "li", "small"}
    assert "999 in failures" in repr(outcome) and repr(outcome).endswith(TAG) and len(repr(outcome)) < 300
    assert tagged.plot().data[0].x[0].startswith("&lt;img")
