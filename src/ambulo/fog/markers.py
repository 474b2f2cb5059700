"""Sends a stream's events as LSL markers, which never end on a cue that is on."""

import json
import threading
from time import monotonic, sleep

from ambulo.fog.events import Event, LossReason, loss_events
from ambulo.io import lsl, lsl_local

GRACE_S = 0.75
"""Beyond the stream's own limit for a stall, which comes first while anyone takes its events."""
LINGER_S = 0.2
"""A reader can lose what it has not yet taken once the outlet closes."""


class Markers:
    """Turns the cue off by itself if whoever takes the events leaves or hangs, as on a full pipe."""

    def __init__(self, name: str, network: bool, stall_s: float) -> None:
        self._outlet, self._lock, self._closed = lsl.marker_outlet(name, network), threading.RLock(), threading.Event()
        self._on = self._ended = False
        self._time_s: float | None = None
        self._sent_at = monotonic()
        threading.Thread(target=self._watch, args=(stall_s + GRACE_S,), daemon=True).start()

    def send(self, event: Event) -> None:
        """Send the event as JSON, and note whether it leaves a reader cueing."""
        with self._lock:
            self._outlet.push_sample([json.dumps(event)])
            if event["event"] in ("cue_on", "cue_off") or (event["event"] == "decision" and event["cue"]):
                self._on = event["event"] != "cue_off"
            self._ended = event["event"] == "signal_lost"
            self._time_s, self._sent_at = None if event["event"] == "started" else event["time_s"], monotonic()

    def close(self) -> None:
        """End on cue_off and signal_lost, where those have not been sent."""
        self._closed.set()
        self._lose("stopped")
        sleep(LINGER_S)
        if isinstance(self._outlet, lsl_local.Outlet):  # liblsl's own closes when it is let go.
            self._outlet.close()

    def _lose(self, reason: LossReason) -> None:
        with self._lock:
            for event in loss_events(reason, self._time_s, self._on, self._ended):
                self.send(event)

    def _watch(self, limit_s: float) -> None:
        while not self._closed.wait(0.1):
            with self._lock:
                if self._on and monotonic() - self._sent_at > limit_s:
                    self._lose("stall")
