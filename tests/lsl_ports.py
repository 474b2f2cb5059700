"""Cues over LSL, stops the command, and prints its open ports and its markers. Needs its own network.

The sender and the reader are liblsl's own, with its default settings.
"""

import json
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pylsl

assert [
    name for _, name in socket.if_nameindex() if not name.startswith(("tunl", "sit", "ip6", "gre", "ers", "ip_"))
] == ["lo"]


def addresses(pid):
    """Those that the process's sockets are bound to, as the kernel lists them."""
    own = set()
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(OSError):
            own.add(str(link.readlink()))
    tables = [table for kind in ("tcp", "tcp6", "udp", "udp6") if (table := Path("/proc/net", kind)).exists()]
    rows = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
    return {row[1].partition(":")[0] for row in rows if f"socket:[{row[9]}]" in own}


def sender():
    return pylsl.StreamOutlet(pylsl.StreamInfo("imu", "IMU", 3, 100, pylsl.cf_float32, "imu"))


def send(outlet, start_s):
    for _ in range(600):
        seen.update(addresses(process.pid))
        if outlet.wait_for_consumers(0.05):
            break
    for row in rows:
        outlet.push_sample(row[1:], start_s + row[0])


def read_until(name):
    while True:
        events.append(json.loads(markers.pull_sample(20)[0][0]))
        if events[-1]["event"] == name:
            return


rows, ending, events, seen = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1), sys.argv[2], [], set()
options = ["--lsl", "imu", "--lsl-markers", "cues", "--site", "lower_back", "--stall-s", "60"]
outlet = sender()
with subprocess.Popen([sys.executable, "-m", "ambulo", "fog", "stream", *options], stdout=subprocess.PIPE) as process:
    try:
        markers = pylsl.StreamInlet(pylsl.resolve_bypred("name='cues' and type='Markers'", timeout=30)[0])
        markers.open_stream(10)
        assert markers.info(10).channel_count() == 1 and abs(markers.time_correction(10)) < 0.1
        assert not pylsl.resolve_byprop("name", "other", timeout=0.3)
        send(outlet, 1000)
        read_until("cue_on")
        seen |= addresses(process.pid)
        if ending == "restart":  # The sender comes back, with a clock that starts earlier.
            del outlet
            send(outlet := sender(), 500)
            read_until("cue_on")
            process.terminate()
        elif ending == "closed":
            process.stdout.close()
            outlet.push_chunk(rows[-50:, 1:].copy(), (1000.5 + rows[-50:, 0]).tolist())
        else:
            process.send_signal(getattr(signal, ending))
        read_until("signal_lost")
        process.wait(20)
        print(json.dumps({"addresses": sorted(seen), "events": events}))
    finally:
        process.kill()
