"""Signals, kills, full disks and tight limits leave no draft, no worker and no traceback."""

import os
import signal
import struct
import subprocess
import sys
import time
import zipfile
from functools import reduce
from operator import xor
from pathlib import Path

import pytest
from helpers import write_table

from ambulo.io.output import staged_folder

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals, limits and /proc")

STUCK_COMMAND = """
import os, sys, time
from pathlib import Path
import ambulo.cli.commands
from ambulo.run.runner import Compute, Runner
from ambulo.io.output import staged_folder

def work(folder, task):
    (folder / f"{os.getpid()}.worker").touch()
    time.sleep(300)

def command(prog_name):
    with staged_folder(Path(sys.argv[1], "out")):
        Runner(None, Compute(jobs=2)).map(work, Path(sys.argv[1]), [1, 2], "Waiting")

ambulo.cli.commands.app = command
ambulo.cli.main()
"""


def wait_until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never came about")


def has_ended(process_id):
    try:
        return Path(f"/proc/{process_id}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except OSError:
        return True


def limited(limit, size, *arguments, **environment):
    code = f"import resource; resource.setrlimit(resource.{limit}, ({size}, {size})); import ambulo.__main__"
    command = [sys.executable, "-B", "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, check=False)


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_signal_ends_the_workers_and_leaves_no_draft(tmp_path, name):
    with subprocess.Popen([sys.executable, "-c", STUCK_COMMAND, tmp_path], stderr=subprocess.PIPE) as process:
        try:
            wait_until(lambda: len(list(tmp_path.glob("*.worker"))) == 2)
            with staged_folder(tmp_path / "beside"):
                assert len(list(tmp_path.glob(".partial-*"))) == 2  # A run at work keeps its draft.
            process.send_signal(getattr(signal, name))
            error = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    wait_until(lambda: all(has_ended(path.stem) for path in tmp_path.glob("*.worker")))
    if name == "SIGKILL":
        with staged_folder(tmp_path / "out"):
            pass
    else:
        assert process.returncode == 128 + getattr(signal, name) and b"Traceback" not in error
    assert not list(tmp_path.glob(".partial-*"))


@pytest.mark.parametrize("command", ["convert", "analyze", "fog predict", "simulate"])
def test_a_full_disk_is_named_and_nothing_half_written_stays(tmp_path, walk, command):
    source = write_table(tmp_path / "walk.csv", walk.time_s, walk.channels["lower_back_acc"])
    inputs = [] if command == "simulate" else [source]
    done = limited("RLIMIT_FSIZE", 10_000, *command.split(), *inputs, "--out", tmp_path / "out")
    assert done.returncode == 2 and done.stderr.startswith(f"ambulo: {tmp_path / 'out'}: the disk is full")
    assert [path for path in tmp_path.rglob("*") if path.is_file() and path.suffix != ".npz"] == [source]


def test_a_12_bit_gt3x_is_read_in_4_gb_and_outside_the_temporary_folder(tmp_path):
    pytest.importorskip("actfast")

    def record(kind, second, payload):
        body = struct.pack("<BBIH", 0x1E, kind, 1_700_000_000 + second, len(payload)) + payload
        return body + bytes([~reduce(xor, body) & 0xFF])

    samples = bytes.fromhex("".join(f"{n % 7:03x}{n % 5:03x}{255 + n % 3:03x}" for n in range(100)))
    log = record(0x15, 0, struct.pack("<HHI", 1, 10, 100)) + b"".join(record(0, n, samples) for n in range(20))
    with zipfile.ZipFile(tmp_path / "wear.gt3x", "w") as archive:
        archive.writestr("log.bin", log)
        archive.writestr("info.txt", "Sample Rate: 100\n")
    (tmp_path / "tmp").mkdir()
    arguments = ("info", tmp_path / "wear.gt3x", "--site", "lower_back")
    done = limited("RLIMIT_AS", 4 * 10**9, *arguments, TMPDIR=str(tmp_path / "tmp"), POLARS_MAX_THREADS="2")
    assert done.returncode == 0 and "100 Hz" in done.stdout, done.stderr
    assert not list((tmp_path / "tmp").rglob("piece*"))
