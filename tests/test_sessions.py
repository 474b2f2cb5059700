"""Recording a stream, and feeding one from a serial port."""

import errno
import json
import os
import select
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from columns_check import undefined_columns

import ambulo
from ambulo import InputError, ReadOptions
from ambulo.fog import session_recorder
from ambulo.fog.session_cues import cues_of
from ambulo.io.convert import to_frame

BACK = ReadOptions(site="lower_back")
EXAMPLE = Path(__file__).parents[1] / "examples/serial_metronome.py"


@pytest.fixture(scope="module")
def source(walk, tmp_path_factory):
    """A file with two sensors and no labels, on a clock that does not start at 0."""
    path = tmp_path_factory.mktemp("source") / "walk.csv"
    frame = to_frame(walk).select(pl.col("time_s") + 500, "^(lower_back|wrist_l)_(acc|gyr)_.$")
    frame.write_csv(path, float_precision=4)
    return path


@pytest.fixture(scope="module")
def cue_on(source):
    """The first cue that has a cadence."""
    return next(event for event in replay(source) if event.get("cadence_steps_per_min"))


def replay(source, folder=None, **more):
    return list(ambulo.fog.stream(source, speed=0, record=folder, options=BACK, **more))


def lines_until(source, time_s):
    return source.read_bytes().splitlines(keepends=True)[: round((time_s - 500) * 100) + 2]


def test_a_listing_that_is_open_in_excel_for_a_while_costs_no_sample(source, tmp_path, monkeypatch):
    add, tries = session_recorder.SessionFolder.add_to_listing, []

    def held_at_first(folder, session):
        tries.append(session)
        if len(tries) == 1:
            raise PermissionError(13, "Access is denied")
        add(folder, session)

    monkeypatch.setattr(session_recorder.SessionFolder, "add_to_listing", held_at_first)
    for _ in ambulo.fog.stream(source, speed=0, record=tmp_path, options=BACK):
        if not tries:
            time.sleep(0.01)  # The writer needs its turn before the replay ends.
    assert len(tries) == 2 and len(ambulo.read_recording(tmp_path)) == len(ambulo.read_recording(source))


def test_sessions_add_up_to_a_study_whose_cues_are_reported_and_are_no_labels(source, tmp_path):
    folder = tmp_path / "study"
    events = replay(source, folder, subject="P07")
    first = (folder / "session-001.csv").read_bytes()
    (folder / "recordings.csv").write_text("file;subject;visit;condition\nsession-001.csv;P07;1;off\n")
    replay(source, folder, subject="P07")
    assert (folder / "session-001.csv").read_bytes() == first
    assert list(map(json.loads, (folder / "session-002.events.jsonl").read_text().splitlines())) == events
    entries = ambulo.read_study(folder).entries
    assert [tuple(entry.occasion) for entry in entries] == [("P07", "1", "off"), ("P07", "2", "")]
    given, kept = ambulo.read_recording(source), ambulo.read_recording(entries[1])
    assert kept.channels.keys() == given.channels.keys() and len(kept.channels) == 4 and entries[1].freezes_s is None
    np.testing.assert_array_equal(kept.stack(list(given.channels)), given.stack(list(given.channels)))
    np.testing.assert_allclose(kept.time_s, given.time_s)

    found = ambulo.analyze(folder, tmp_path / "out", compute=ambulo.Compute(1))
    cues, episodes = (found.tables[name].filter(visit="2") for name in ("cues", "episodes"))
    assert cues["start_s"].to_list() == [event["time_s"] for event in events if event["event"] == "cue_on"]
    assert cues["end_s"].to_list() == [event["time_s"] for event in events if event["event"] == "cue_off"]
    cued = sum(
        ((cues["start_s"] < end) & (cues["end_s"] > start)).any() for start, end in episodes["start_s", "end_s"].rows()
    )
    page = (tmp_path / "out/report.html").read_text()
    assert cued and f"{2 * cued} of {2 * episodes.height}" in page and "Cue on" in page
    assert "Agreement with the labels" not in page
    assert not undefined_columns(["fog", "stream"], folder, "session-*")
    assert not undefined_columns(["analyze"], tmp_path / "out")
    assert (folder / "session-001.csv").stat().st_mode == (tmp_path / "out/cues.csv").stat().st_mode


def test_other_data_and_unsafe_names_are_refused(source, tmp_path):
    with pytest.raises(InputError, match="no folder of recorded sessions"):
        replay(source, source.parent)
    assert [path.name for path in source.parent.iterdir()] == ["walk.csv"]
    with pytest.raises(InputError, match="--subject takes"):
        replay(source, tmp_path, subject="../P1")


def test_a_killed_session_keeps_its_samples_and_its_cue_wherever_its_files_end(source, cue_on, tmp_path):
    command = [sys.executable, "-m", "ambulo", "fog", "stream", "--site", "lower_back", "--stall-s", "60"]
    lines = lines_until(source, cue_on["time_s"] + 0.3)
    with subprocess.Popen([*command, "--record", tmp_path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.writelines(lines)
        process.stdin.flush()
        next(event for event in map(json.loads, process.stdout) if event.get("cadence_steps_per_min"))
        time.sleep(1)
        process.kill()
    (entry,) = ambulo.read_study(tmp_path).entries
    whole = ambulo.read_recording(entry)
    assert len(whole) == len(lines) - 1 and len(whole.channels) == 4
    signals, events = tmp_path / "session-001.csv", tmp_path / "session-001.events.jsonl"
    saved = {path: path.read_bytes() for path in (signals, events)}
    for lost, zeros in [(0, 0), (1, 0), (2, 0), (3, 0), (5, 4096), (9, 0), (40, 0), (70, 4096)]:
        for path, content in saved.items():
            path.write_bytes(content[: len(content) - lost] + bytes(zeros))
        cut = ambulo.read_recording(entry)
        assert len(cut) >= len(whole) - 1
        np.testing.assert_array_equal(cut.stack(list(cut.channels)), whole.stack(list(cut.channels))[: len(cut)])
        last = cues_of(entry).row(-1, named=True)
        assert last["start_s"] == pytest.approx(cue_on["time_s"]) and last["reason"] == "recording broke off"
    events.write_bytes(saved[events].replace(b"\n", b"\r"))
    assert cues_of(entry)["start_s"][-1] == last["start_s"]
    replay(source, tmp_path)
    assert ambulo.read_study(tmp_path).subjects == ["unnamed-1", "unnamed-2"]


@pytest.mark.parametrize("disk", ["full", "slow"])
def test_a_bad_disk_is_told_of_and_changes_no_cue(source, tmp_path, monkeypatch, disk):
    reached, freed = threading.Event(), threading.Event()

    def fsync(_):
        reached.set()
        if disk == "full":
            raise OSError(errno.ENOSPC, "No space left on device")
        freed.wait(20)

    monkeypatch.setattr(os, "fsync", fsync)
    monkeypatch.setattr(session_recorder, "SLOW_S", 0.05)
    stream, events = ambulo.fog.stream(source, speed=200, stall_s=60, record=tmp_path, options=BACK), []
    while not events or events[-1].get("reason") != "end of stream" or events[-1]["event"] != "signal_lost":
        events.append(next(stream))
        if len(events) == 2:
            assert reached.wait(20)
            time.sleep(0.1)
    (fault,) = (event for event in events if event["event"] == "record_fault")
    assert ("No space left" if disk == "full" else "behind") in fault["text"]
    assert [e for e in events if e["event"] == "cue_on"] == [e for e in replay(source) if e["event"] == "cue_on"]
    freed.set()
    if disk == "full":
        with pytest.raises(OSError, match="incomplete"):
            next(stream)
    else:
        assert not list(stream) and len(ambulo.read_recording(tmp_path)) == 6000


@pytest.mark.parametrize("ending", ["quiet", "unplugged"])
def test_the_serial_example_beats_at_the_cadence_and_stops(source, cue_on, ending):
    termios = pytest.importorskip("termios")
    device, port = os.openpty()
    stall = ["--stall-s", "1" if ending == "quiet" else "60"]
    command = [sys.executable, EXAMPLE, os.ttyname(port), "--site", "lower_back", *stall]
    heard = b""

    def hear(wanted):
        nonlocal heard
        while wanted not in heard:
            assert select.select([device], [], [], 60)[0]
            heard += os.read(device, 4096)
        heard = heard.partition(wanted)[2]

    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as example:
        try:
            while termios.tcgetattr(port)[4] != termios.B115200 and example.poll() is None:
                time.sleep(0.02)
            lines = [
                b",".join(line.strip().split(b",")[:4]) + b"\r\n" for line in lines_until(source, cue_on["time_s"])
            ]
            with open(device, "wb", closefd=False) as sensor:
                sensor.writelines([b"1,0.2,9.8\r\n", *lines[1:]])  # The port was opened in the middle of a line.
            hear(b"BEAT %d\n" % round(cue_on["cadence_steps_per_min"]))
            if ending == "quiet":
                hear(b"BEAT 0\n")
        finally:
            os.close(device)
            os.close(port)
        printed, message = example.communicate(timeout=60)
    last = [event for event in map(json.loads, printed.splitlines()) if event["event"].startswith("cue")][-1]
    assert last["event"] == "cue_off" and b"Traceback" not in message
    assert last["reason"] in (["stall"] if ending == "quiet" else ["error", "end of stream"])
