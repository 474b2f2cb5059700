"""Live cueing: samples are pushed in, and decisions and changes of the cue come out."""

from collections.abc import Iterable
from time import monotonic
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ambulo.core.errors import InputError
from ambulo.core.recording import GAP_S, GRAVITY_M_S2, kind_of, measured_rows
from ambulo.fog.data import MIN_RATE_HZ, STEP_S
from ambulo.fog.detector import Detector
from ambulo.io.standard.clock import Steady
from ambulo.io.standard.standardise import Silence
from ambulo.models.model import ModelLike
from ambulo.signal.mending import Mender
from ambulo.signal.resample import check_rate

Event = dict[str, Any]
PROBE_SAMPLES = 128
GRAVITY_RANGE = (0.4, 4.0)
NOTE_EVERY_S = 2.0
WITHOUT_DIGITS = str.maketrans("", "", "0123456789")


class Notes:
    """Makes an event of each sentence that is new in a list of repairs and faults.

    One that differs just by a count is told every `NOTE_EVERY_S` at most.
    """

    def __init__(self) -> None:
        self._told: dict[str, tuple[str, float]] = {}

    def new(self, sentences: Iterable[str], time_s: float) -> list[Event]:
        events = []
        for text in sentences:
            kind = text.translate(WITHOUT_DIGITS)
            told, told_s = self._told.get(kind, ("", -np.inf))
            if text != told and time_s >= told_s + NOTE_EVERY_S:
                self._told[kind] = text, time_s
                events.append({"event": "note", "time_s": _time(time_s), "text": text})
        return events


def _time(time_s: float) -> float | None:
    return float(time_s) if np.isfinite(time_s) else None


class Stream:
    """Gives the decisions of `predict`, however the samples are cut into pushes. Its memory does not grow.

    Events are dictionaries whose `event` is decision, cue_on, cue_off, signal_lost, signal_back or note. Where no
    samples come, call `poll` now and then: after `stall_s` it turns the cue off.
    """

    def __init__(
        self,
        model: ModelLike = "fog-lower-back",
        *,
        false_cues_per_h: float | None = None,
        max_cue_s: float | None = None,
        stall_s: float = 0.5,
    ) -> None:
        if not stall_s > 0:
            raise InputError("--stall-s must be above 0.")
        self._detector, self._stall_s = Detector(model, false_cues_per_h=false_cues_per_h, max_cue_s=max_cue_s), stall_s
        self.channels = self._detector.channels
        self._silence = [Silence(100.0) for _ in self.channels]
        self._steady, self._mender, self._notes = Steady(), Mender(self.channels), Notes()
        self._probe: list[np.ndarray] | None = []
        self._on, self._lost, self._heard_at = False, False, monotonic()
        self._last_s = self._measured_s = self._sound_s = self._decided_s = -np.inf
        self._doubted_from_s = np.nan

    @property
    def cue(self) -> bool:
        """Whether to cue now. It is off during a stall, whether or not anyone polls."""
        return self._on and monotonic() - self._heard_at <= self._stall_s

    def push(self, time_s: ArrayLike, values: ArrayLike) -> list[Event]:
        """Takes one sample or many: times in s, and three columns for each of `channels`, in m/s² and rad/s."""
        times, rows = np.atleast_1d(np.asarray(time_s, float)), np.atleast_2d(np.asarray(values, np.float32))
        if not times.size:
            return self.poll()
        if times.ndim != 1 or rows.shape != (len(times), 3 * len(self.channels)):
            raise InputError(
                f"Push one row of {3 * len(self.channels)} values ({', '.join(self.channels)}) for each time."
            )
        stamps_s, (times, rows) = times, self._steady.push(times, rows)
        if not len(times):
            return self._news() + self._doubt(stamps_s)
        self._doubted_from_s = np.nan
        if self._probe is not None:
            self._check_start(times, rows)
        self._last_s, self._heard_at = times[-1], monotonic()
        parts = [
            s.blank(rows[:, 3 * n : 3 * n + 3], self.channels[n].endswith("_acc"))[0]
            for n, s in enumerate(self._silence)
        ]
        rows = parts[0] if len(parts) == 1 else np.column_stack(parts)
        mended = self._mender.push(times, rows)
        events = self._news() + self._decide(*mended)
        if (measured := measured_rows(rows)).any():
            self._measured_s = times[measured][-1]
        if self._last_s - self._measured_s > GAP_S:
            events += self._lose("silent sensor", self._last_s)
        return events

    def _doubt(self, stamps_s: np.ndarray) -> list[Event]:
        """The cue does not wait to learn whether a jump of the clock is real. A clock that stands still is a stall."""
        if np.isnan(self._doubted_from_s):
            self._doubted_from_s = stamps_s[0]
        if self._on and abs(float(stamps_s[-1]) - float(self._doubted_from_s)) > GAP_S:
            return self._lose("gap", self._decided_s)
        return self.poll()

    def _news(self) -> list[Event]:
        return self._notes.new(
            [*self._steady.notes, *self._mender.repairs, *self._mender.faults.values()], self._last_s
        )

    def _decide(self, times: np.ndarray, rows: np.ndarray) -> list[Event]:
        """From mended samples, which can lag those pushed by a few."""
        events: list[Event] = []
        if not len(times):
            return events
        for hops in self._detector.resample(times, rows):
            if hops.fresh and self._decided_s > -np.inf:
                events += self._lose("gap", self._decided_s)
            made = self._detector.decide(hops)
            for at_s, p_fog, p_prefog, cue in zip(*(column.tolist() for column in made[:4])):
                events += [{"event": "signal_back", "time_s": at_s}] * self._lost
                events.append({"event": "decision", "time_s": at_s, "p_fog": p_fog, "p_prefog": p_prefog, "cue": cue})
                if cue and not self._on:
                    events.append({"event": "cue_on", "time_s": at_s})
                elif self._on and not cue:
                    over = p_fog < np.float32(self._detector.policy.off)
                    events.append(
                        {"event": "cue_off", "time_s": at_s, "reason": "freeze over" if over else "longest cue"}
                    )
                self._on, self._lost, self._decided_s = cue, False, at_s
        if (measured := measured_rows(rows)).any():
            self._sound_s = times[measured][-1]
        if times[-1] - self._sound_s > GAP_S:
            events += self._lose("silent sensor", times[-1])
        elif times[-1] - self._decided_s > STEP_S + GAP_S and self._decided_s > -np.inf:
            events += self._lose("gap", self._decided_s)
        return events

    def poll(self) -> list[Event]:
        return self._lose("stall", self._last_s) if monotonic() - self._heard_at > self._stall_s else []

    def close(self, reason: str = "end of stream") -> list[Event]:
        self._lost = False
        return self._lose(reason, self._last_s)

    def _lose(self, reason: str, time_s: float) -> list[Event]:
        about = {"time_s": _time(time_s), "reason": reason}
        events = [
            {"event": name, **about} for name, due in (("cue_off", self._on), ("signal_lost", not self._lost)) if due
        ]
        self._on, self._lost = False, True
        return events

    def _check_start(self, time_s: np.ndarray, rows: np.ndarray) -> None:
        """Times in ms or acceleration in g would give decisions that look fine and mean nothing."""
        assert self._probe is not None
        self._probe += list(
            np.column_stack([time_s, rows])[measured_rows(rows) & rows[:, :3].any(axis=1)][:PROBE_SAMPLES]
        )
        if len(self._probe) >= PROBE_SAMPLES:
            seen, self._probe = np.array(self._probe), self._probe[:PROBE_SAMPLES]
            check_rate(seen[:, 0], MIN_RATE_HZ)
            for number, channel in enumerate(self.channels):
                size_g = np.median(np.linalg.norm(seen[:, 1 + 3 * number : 4 + 3 * number], axis=1)) / GRAVITY_M_S2
                if kind_of(channel) == "acc" and not GRAVITY_RANGE[0] < size_g < GRAVITY_RANGE[1]:
                    raise InputError(
                        f"{channel} has a size of {size_g * GRAVITY_M_S2:.3g}. Push it in m/s², with gravity."
                    )
                self._silence[number].set_rate(1 / float(np.mean(np.diff(seen[:, 0]).clip(max=GAP_S))))
            self._probe = None
