"""Sends a file over LSL to `ambulo fog stream`, and prints the markers that come back. Needs its own network."""

import json
import socket
import subprocess
import sys

import numpy as np

from ambulo.io.lsl import library

assert [
    name for _, name in socket.if_nameindex() if not name.startswith(("tunl", "sit", "ip6", "gre", "ers", "ip_"))
] == ["lo"]
pylsl, rows = library(network=False), np.loadtxt(sys.argv[1], delimiter=",", skiprows=1)
options = ["--lsl", "imu", "--lsl-markers", "cues", "--site", "lower_back"]
with subprocess.Popen(
    [sys.executable, "-m", "ambulo", "fog", "stream", *options], stdout=subprocess.DEVNULL
) as process:
    try:
        markers = pylsl.StreamInlet(pylsl.resolve_byprop("name", "cues", timeout=30)[0])
        markers.open_stream(10)
        outlet = pylsl.StreamOutlet(pylsl.StreamInfo("imu", "IMU", 3, 100, pylsl.cf_float32, "imu"))
        assert outlet.wait_for_consumers(20)
        for row in rows[:2800]:
            outlet.push_sample(row[1:], 1000 + row[0])
        events = []
        while not events or events[-1]["event"] != "signal_lost":
            events.append(json.loads(markers.pull_sample(20)[0][0]))
        print(json.dumps(events))
    finally:
        process.terminate()
