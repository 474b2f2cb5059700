import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest
from helpers import write_table
from hypothesis import given
from hypothesis import strategies as st

import ambulo
from ambulo import InputError
from ambulo.core.intervals import runs
from ambulo.fog import Stream, markers
from ambulo.fog.cue import Cap, Policy, policy_scores
from ambulo.fog.ticks import Ticks

COMMAND = [sys.executable, "-m", "ambulo", "fog", "stream", "--site", "lower_back"]


def named(events, name):
    return [event for event in events if event["event"] == name]


def cues(events):
    return np.array([event["cue"] for event in named(events, "decision")])


@pytest.fixture(scope="module")
def frozen():
    """Two minutes of one freeze, which the shipped model asks to cue throughout."""
    time_s = np.arange(12_000) / 100
    trembling = np.sin(2 * np.pi * time_s[:, None] * [4.1, 5.3, 6.2] + [0, 1, 2]) * [2.8, 4.2, 2.8]
    trembling += 0.9 * np.sin(2 * np.pi * time_s[:, None] * [2.3, 1.1, 1.7])  # Shifts of weight, which tremor lacks.
    acc = (np.array([9.8, 0, 0]) + trembling + np.random.default_rng(0).normal(0, 0.05, (12_000, 3))).round(4)
    assert cues(Stream(max_cue_s=600).push(time_s, acc))[40:].all()
    return time_s, acc


@pytest.fixture(scope="module")
def cueing_file(frozen, tmp_path_factory):
    return write_table(tmp_path_factory.mktemp("cue") / "frozen.csv", frozen[0][:1200], frozen[1][:1200])


def test_a_cue_ends_after_30_s_and_stays_off_live_and_in_predict(frozen, tmp_path):
    events = Stream().push(*frozen)
    (on,), (off,) = named(events, "cue_on"), named(events, "cue_off")
    assert off["time_s"] - on["time_s"] == pytest.approx(30) and off["reason"] == "longest cue"
    predicted = ambulo.fog.predict(write_table(tmp_path / "frozen.csv", *frozen)).predictions["cue"]
    assert predicted.to_list() == cues(events).tolist()


@pytest.mark.parametrize("lost_s", [0.15, 1.0, 3.0])
def test_dropouts_do_not_start_the_count_again(frozen, lost_s):
    kept = frozen[0] % 15 >= lost_s
    assert cues(Stream().push(frozen[0][kept], frozen[1][kept])).sum() == 120


@given(st.lists(st.integers(1, 20), max_size=30), st.lists(st.integers(0, 300), max_size=10))
def test_the_cap_is_a_count_that_only_rest_clears(lengths, cuts):
    asked, expected, spent, quiet = np.repeat(np.arange(len(lengths)) % 2 == 0, lengths), [], 0, 0
    for asks in asked:
        spent, quiet = (spent if quiet < 8 else 0) + asks, 0 if asks else quiet + 1
        expected.append(asks and spent <= 12)
    cap = Cap(3)
    assert np.concatenate([cap.grant(part) for part in np.split(asked, sorted(cuts))]).tolist() == expected


def test_a_string_is_one_channel():
    assert ambulo.fog.Detector(channels="lower_back_acc").channels == ("lower_back_acc",)


def test_scores_are_those_of_the_capped_cue():
    span = Ticks.of_span(np.zeros(480, bool), np.full(480, np.inf), *np.full((3, 480), 0.9))
    scores = policy_scores(Ticks.joining([span, span]), Policy(0.5, 0.4))
    assert (scores["normal_time_cued"], scores["normal_time_asked"]) == (0.25, 1)


@pytest.mark.parametrize("max_cue_s", [0, -1, np.nan, np.inf])
def test_a_cap_that_is_none_is_refused(max_cue_s):
    with pytest.raises(InputError, match=r"--max-cue-s|max_cue_s"):
        Stream(max_cue_s=max_cue_s)


@pytest.mark.parametrize(("rate_hz", "max_cue_s", "gaps"), [(100, None, False), (50, 5, False), (100, 20, True)])
def test_the_export_keeps_the_cap(frozen, tmp_path, rate_hz, max_cue_s, gaps):
    about = ambulo.export("fog-lower-back", tmp_path / "out", rate_hz=rate_hz, max_cue_s=max_cue_s)
    graph, state = onnxruntime.InferenceSession(tmp_path / "out/cue.onnx"), np.zeros(about["state_floats"], "f4")
    acc, cue = frozen[1][:: 100 // rate_hz].astype("f4"), []
    for call, block in enumerate(acc.reshape(-1, about["samples_per_call"], 3)):
        if gaps and call % 60 == 0:
            state[0] = 0
        made, state = graph.run(["cue", "next_state"], {"samples": block, "state": state})
        cue += made.tolist()
    assert sum(cue) / 4 == about["max_cue_s"] == (max_cue_s or 30)
    assert gaps or len(runs(np.array(cue) > 0)) == 1


def test_the_export_does_not_cue_on_a_stuck_axis(frozen, tmp_path):
    about = ambulo.export("fog-lower-back", tmp_path / "out", false_cues_per_h=100)
    graph, state = onnxruntime.InferenceSession(tmp_path / "out/cue.onnx"), np.zeros(about["state_floats"], "f4")
    acc, rows = frozen[1][:2000].astype("f4"), []
    acc[500:1500, 2] = 0.3
    for block in acc.reshape(-1, 25, 3):
        p, cue, state = graph.run(["probabilities", "cue", "next_state"], {"samples": block, "state": state})
        rows.append([p[0, 0], cue[0]])
    p_fog, cue = np.array(rows).T
    assert p_fog[28:60].max() > about["cue_on"] and not cue[28:60].any() and cue[-1]


def test_an_export_says_what_its_threshold_gave(cli, tmp_path):
    code, out, *_ = cli("export", "fog-leg", "--false-cues-per-h", 20, "--out", tmp_path / "out")
    (row,) = json.loads((tmp_path / "out/export.json").read_text())["measured"]
    assert code == 0 and 15 < row["false_cues_per_h"] <= 20 and row["episodes_cued"] < 0.4
    assert "training people" in row["on"] and "for --false-cues-per-h 20" in out


@pytest.mark.parametrize("name", ["SIGHUP", "SIGQUIT", "SIGINT", "SIGTSTP"])
def test_a_signal_turns_the_cue_off(cueing_file, name):
    heeding = ["env", "--default-signal"] if sys.platform == "linux" else []  # The tests may run under nohup.
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*heeding, *COMMAND, "--stall-s", "60"], **pipes) as process:
        process.stdin.write(cueing_file.read_text())
        process.stdin.flush()
        events = map(json.loads, process.stdout)
        next(event for event in events if event["event"] == "cue_on")
        process.send_signal(getattr(signal, name))
        last = [(event["event"], event.get("reason")) for event in events][-2:]
    assert last == [("cue_off", "stopped"), ("signal_lost", "stopped")]


@pytest.mark.parametrize("ending", ["SIGQUIT", "closed", "restart"])
def test_lsl_listens_on_loopback_alone_and_ends_with_the_cue_off(cueing_file, ending):
    isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if not shutil.which("unshare") or subprocess.run([*isolated, "true"], capture_output=True).returncode:
        pytest.skip("LSL is run only inside a network namespace with nothing but loopback, and none can be made here")
    script = [sys.executable, Path(__file__).with_name("lsl_ports.py"), cueing_file, ending]
    done = subprocess.run([*isolated, *script], capture_output=True, text=True, timeout=90)
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert seen["addresses"] == ["0100007F"]
    assert [(e["event"], e["reason"]) for e in seen["events"][-2:]] == [
        ("cue_off", "stopped"),
        ("signal_lost", "stopped"),
    ]


def test_markers_turn_the_cue_off_when_nobody_takes_the_events(cueing_file, monkeypatch):
    sent = []
    outlet = SimpleNamespace(push_sample=lambda sample: sent.append(json.loads(sample[0])))
    monkeypatch.setattr(markers.lsl, "marker_outlet", lambda *_: outlet)
    events = ambulo.fog.stream(cueing_file, speed=0, lsl_markers="cues", stall_s=0.1)
    next(event for event in events if event["event"] == "cue_on")
    for _ in range(200):
        time.sleep(0.05)
        if named(sent, "cue_off"):
            break
    assert named(sent, "cue_off")[0]["reason"] == "stall"
    events.close()


def pushed(time_s, acc, size):
    stream = Stream(stall_s=60)
    return [e for at in range(0, len(time_s), size) for e in stream.push(time_s[at : at + size], acc[at : at + size])]


def piped(time_s, acc, _size):
    text = "time_s,acc_x,acc_y,acc_z\n" + "".join(f"{t:.2f},{x},{y},{z}\n" for t, (x, y, z) in zip(time_s, acc))
    done = subprocess.run([*COMMAND, "--stall-s", "60"], input=text, capture_output=True, text=True, check=True)
    return list(map(json.loads, done.stdout.splitlines()))[:-1]


WAYS = [(pushed, 1), (pushed, 700), (piped, 0)]


@pytest.mark.parametrize(("way", "size"), WAYS)
@pytest.mark.parametrize(("row", "stamp_s"), [(1000, 0), (1000, 1e12), (1000, 115), (1000, np.nan), (0, 1e9), (0, 0)])
def test_one_bad_time_costs_no_decision(walk, way, size, row, stamp_s):
    time_s, acc = walk.time_s[:2010] + 100, walk.channels["lower_back_acc"][:2010]
    time_s[row] = stamp_s
    events = way(time_s, acc, size)
    assert len(named(events, "decision")) == 80 and not named(events, "signal_lost")
    assert named(events, "note") or row == 0 or np.isnan(stamp_s)


@pytest.mark.parametrize(("way", "size"), WAYS)
def test_a_clock_that_is_set_back_starts_a_new_stretch(walk, way, size):
    time_s = np.r_[walk.time_s[:1010] + 100, walk.time_s[:1010]]
    events = way(time_s, walk.channels["lower_back_acc"][:2020], size)
    assert len(named(events, "decision")) == 80 and len(named(events, "signal_back")) == 1
    assert any("back" in event["text"] for event in named(events, "note"))


@pytest.mark.parametrize("size", [1, 700])
def test_a_stuck_axis_does_not_cue(frozen, size):
    time_s, acc = frozen[0][:3000], frozen[1][:3000].copy()
    acc[:, 2] = acc[0, 2]
    events = pushed(time_s, acc, size)
    assert not named(events, "cue_on") and " z " in named(events, "note")[0]["text"]


def test_a_spike_and_short_dropouts_are_mended_as_in_predict(walk, tmp_path):
    kept = walk.time_s[:4000] % 10 < 9.85
    time_s, acc = walk.time_s[:4000][kept], walk.channels["lower_back_acc"][:4000][kept].round(4)
    acc[1500, 0] = 1500
    expected, events = (
        ambulo.fog.predict(write_table(tmp_path / "walk.csv", time_s, acc)).predictions,
        pushed(time_s, acc, 7),
    )
    np.testing.assert_allclose([e["p_fog"] for e in named(events, "decision")], expected["p_fog"], atol=1e-4)
    assert named(events, "note") and not named(events, "signal_lost")
