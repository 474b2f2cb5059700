import gc
import json
import shutil
import signal
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
import onnxruntime
import polars as pl
import pytest
from helpers import write_table
from hypothesis import given
from hypothesis import strategies as st

import ambulo
from ambulo import InputError
from ambulo.fog import Stream
from ambulo.fog.live_view import View

COMMAND = [sys.executable, "-m", "ambulo", "fog", "stream", "--site", "lower_back"]


def decisions(events):
    return np.array(
        [[e[key] for key in ("time_s", "p_fog", "p_prefog", "cue")] for e in events if e["event"] == "decision"]
    )


@pytest.fixture(scope="module")
def recorded(walk, tmp_path_factory):
    """A file with a gap and a stuck sensor, and what `predict` makes of it."""
    acc, kept = walk.channels["lower_back_acc"].round(4), np.r_[:3000, 3100:6000]
    acc[4000:4300] = acc[4000]
    path = write_table(tmp_path_factory.mktemp("live") / "walk.csv", walk.time_s[kept], acc[kept])
    expected = ambulo.fog.predict(path).predictions.select("time_s", "p_fog", "p_prefog", "cue").to_numpy()
    assert 0 < expected[:, 3].mean() < 1
    return path, walk.time_s[kept], acc[kept], expected


@pytest.fixture
def cueing(recorded):
    """A stream whose cue has just come on, and the time."""
    _, time_s, acc, expected = recorded
    stream, rows = Stream(stall_s=0.2), time_s <= expected[expected[:, 3].argmax(), 0]
    assert stream.push(time_s[rows], acc[rows])[-1]["event"] == "cue_on" and stream.cue
    return stream, time_s[rows][-1]


@given(st.lists(st.integers(0, 5900), max_size=60))
def test_any_chunking_gives_the_decisions_of_predict(recorded, cuts):
    (_, time_s, acc, expected), stream = recorded, Stream(stall_s=60)
    events = [
        e for part in zip(np.split(time_s, sorted(cuts)), np.split(acc, sorted(cuts))) for e in stream.push(*part)
    ]
    np.testing.assert_allclose(decisions(events), expected, atol=1e-4)
    switches = [event["event"] for event in events if event["event"].startswith("cue")]
    assert set(switches[::2]) == {"cue_on"} and set(switches[1::2]) == {"cue_off"}


def test_a_stream_differs_from_predict_just_until_it_notices_a_stuck_axis(walk, tmp_path):
    acc = walk.channels["lower_back_acc"].round(4)
    acc[4000:4600, 1] = acc[4000, 1]
    filed = ambulo.fog.predict(write_table(tmp_path / "a.csv", walk.time_s, acc)).predictions
    live = decisions(Stream(stall_s=60).push(walk.time_s, acc))
    shared = np.isin(live[:, 0].round(3), filed["time_s"].to_numpy().round(3))
    np.testing.assert_allclose(live[shared, :3], filed.select("time_s", "p_fog", "p_prefog"), atol=1e-4)
    after_sticking_s = live[~shared, 0] - walk.time_s[4000]
    assert 0 <= after_sticking_s.min() <= after_sticking_s.max() <= 2


def test_a_stall_turns_the_cue_off(cueing):
    stream, _ = cueing
    time.sleep(0.25)
    assert not stream.cue
    assert [(e["event"], e["reason"]) for e in stream.poll()] == [("cue_off", "stall"), ("signal_lost", "stall")]
    assert not stream.poll()


@pytest.mark.parametrize(("later_s", "value"), [(0.01, 0.0), (0.01, np.nan), (3, 5.7)])
def test_a_silent_sensor_or_a_gap_turns_the_cue_off(cueing, later_s, value):
    stream, now_s = cueing
    events = stream.push(now_s + later_s + np.arange(20) / 100, np.full((20, 3), value))
    assert [event["event"] for event in events] == ["cue_off", "signal_lost"] and not stream.cue


@pytest.mark.parametrize(("time_factor", "acc_factor", "message"), [(1000, 1, "samples a second"), (1, 0.102, "m/s²")])
def test_wrong_units_are_refused(recorded, time_factor, acc_factor, message):
    with pytest.raises(InputError, match=message):
        Stream().push(recorded[1] * time_factor, recorded[2] * acc_factor)


def test_memory_stays_flat(walk):
    stream, used = Stream(), []
    tracemalloc.start()
    for minute in range(6):
        for rows in np.split(np.arange(6000), 60):
            stream.push(walk.time_s[rows] + 60 * minute, walk.channels["lower_back_acc"][rows])
        sys._clear_type_cache()  # It keeps attribute names from native calls, and takes many minutes to fill.
        gc.collect()
        used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert used[-1] - used[1] < 20_000


def test_a_pipe_and_a_replay_give_the_same(recorded):
    path, time_s, acc, expected = recorded
    in_g = "".join(f"{t * 1000:.0f};{x};{y};{z}\n".replace(".", ",") for t, (x, y, z) in zip(time_s, acc / 9.80665))
    for more, text in (([path, "--speed", "0"], ""), ([], path.read_text() + "garbled\n"), ([], in_g)):
        done = subprocess.run([*COMMAND, *more], input=text, capture_output=True, text=True, check=True)
        events = list(map(json.loads, done.stdout.splitlines()))
        np.testing.assert_allclose(decisions(events), expected, atol=1e-3)
        assert events[-1]["reason"] == "end of stream"
    view = View()
    for event in events:
        view.add(event)
    assert "NO SIGNAL" in str(view.__rich__().renderable.renderables[0])


@pytest.mark.parametrize("reason", ["stall", "stopped"])
def test_the_command_turns_the_cue_off_when_its_input_stalls_or_it_is_stopped(recorded, reason):
    path, _, _, expected = recorded
    command = [*COMMAND, "--stall-s", "0.3" if reason == "stall" else "60"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        lines = path.read_text().splitlines(keepends=True)
        process.stdin.writelines(lines[: round(expected[expected[:, 3].argmax(), 0] * 100) + 2])
        process.stdin.flush()
        events = map(json.loads, process.stdout)
        next(event for event in events if event["event"] == "cue_on")
        if reason == "stopped":
            time.sleep(0.2)
            process.send_signal(signal.SIGTERM)
        assert {"event": "cue_off", "reason": reason}.items() <= next(events).items()


def test_lsl_in_and_markers_out(recorded):
    isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if not shutil.which("unshare") or subprocess.run([*isolated, "true"], capture_output=True).returncode:
        pytest.skip("LSL is run only inside a network namespace with nothing but loopback, and none can be made here")
    script = Path(__file__).with_name("lsl_session.py")
    done = subprocess.run([*isolated, sys.executable, script, recorded[0]], capture_output=True, text=True, timeout=90)
    assert done.returncode == 0, done.stderr
    events = json.loads(done.stdout)
    np.testing.assert_allclose(decisions(events)[:100, 1:], recorded[3][:100, 1:], atol=0.02)
    assert events[-1]["reason"] == "stall"


@pytest.mark.parametrize("rate_hz", [100, 50, 64])
def test_an_export_runs_with_onnx_runtime_alone(cli, tmp_path, rate_hz):
    assert cli("export", "fog-lower-back", "--out", tmp_path / "out", "--rate-hz", rate_hz)[0] == 0
    about = json.loads((tmp_path / "out/export.json").read_text())
    samples, expected = (pl.read_csv(tmp_path / f"out/test_{name}.csv").to_numpy() for name in ("samples", "decisions"))
    graph, state, rows = (
        onnxruntime.InferenceSession(tmp_path / "out/cue.onnx"),
        np.zeros(about["state_floats"], "f4"),
        [],
    )
    for block in samples.astype("f4").reshape(-1, about["samples_per_call"], 3):
        probabilities, cue, state = graph.run(
            ["probabilities", "cue", "next_state"], {"samples": block, "state": state}
        )
        rows.append(np.column_stack([probabilities, cue]))
    np.testing.assert_allclose(np.concatenate(rows), expected, atol=1e-3)
    assert 0 < expected[:, 2].mean() < 1 and about["multiply_adds_per_call"] > about["weight_bytes"] / 8


def test_fewer_false_cues_raise_the_threshold(tmp_path):
    strict, lax = (ambulo.export("fog-leg", tmp_path / str(n), false_cues_per_h=n) for n in (2, 40))
    assert strict["cue_on"] > lax["cue_on"]
