"""Sends a stream's events as LSL markers, which never end on a cue that is on."""

import json
import threading
from time import monotonic, sleep

from ambulo.fog.live import Event
from ambulo.io import lsl

GRACE_S = 0.75
"""Beyond the stream's own limit for a stall, which comes first while anyone takes its events."""
LINGER_S = 0.2
"""A reader can lose what it has not yet taken once the outlet closes."""


class Markers:
    """Turns the cue off by itself if whoever takes the events leaves or hangs, as on a full pipe."""

    def __init__(self, name: str, network: bool, stall_s: float) -> None:
        self._outlet, self._lock, self._closed = lsl.marker_outlet(name, network), threading.RLock(), threading.Event()
        self._on = self._ended = False
        self._time_s, self._sent_at = None, monotonic()
        threading.Thread(target=self._watch, args=(stall_s + GRACE_S,), daemon=True).start()

    def send(self, event: Event) -> None:
        with self._lock:
            self._outlet.push_sample([json.dumps(event)])
            if event["event"] in ("cue_on", "cue_off") or event.get("cue"):
                self._on = event["event"] != "cue_off"
            self._ended = event["event"] == "signal_lost"
            self._time_s, self._sent_at = event.get("time_s"), monotonic()

    def close(self) -> None:
        self._closed.set()
        self._lose("stopped")
        sleep(LINGER_S)
        if hasattr(self._outlet, "close"):  # liblsl's own closes when it is let go.
            self._outlet.close()

    def _lose(self, reason: str) -> None:
        with self._lock:
            for name in ["cue_off"] * self._on + ["signal_lost"] * (not self._ended):
                self.send({"event": name, "time_s": self._time_s, "reason": reason})

    def _watch(self, limit_s: float) -> None:
        while not self._closed.wait(0.1):
            with self._lock:
                if self._on and monotonic() - self._sent_at > limit_s:
                    self._lose("stall")
