"""Live cueing: samples are pushed in, and decisions and changes of the cue come out."""

from collections.abc import Iterable
from time import monotonic

import numpy as np
from numpy.typing import ArrayLike

from ambulo.core.errors import InputError
from ambulo.core.interface import checked
from ambulo.core.recording import GAP_S, GRAVITY_M_S2, kind_of, measured_rows
from ambulo.fog.cadence import Cadence
from ambulo.fog.data import HOP, MIN_RATE_HZ, STEP_S
from ambulo.fog.detector import Decisions, Detector, check_shapes
from ambulo.fog.events import Begun, CueOn, Decision, Ended, Event, LossReason, Note, loss_events
from ambulo.fog.operating_point import chosen_point
from ambulo.io.standard.clock_faults import Steady
from ambulo.io.standard.standardise import Silence
from ambulo.models.model import ModelLike
from ambulo.signal.mending import Mender
from ambulo.signal.resample import check_rate

PROBE_SAMPLES = 128
"""How many of the first samples show whether the units are right."""
GRAVITY_RANGE_G = (0.4, 4.0)
NOTE_EVERY_S = 2.0
WITHOUT_DIGITS = str.maketrans("", "", "0123456789")


class Notes:
    """Makes an event of each sentence that is new in a list of repairs and faults.

    One that differs just by a count is told every `NOTE_EVERY_S` at most.
    """

    def __init__(self) -> None:
        self._told: dict[str, tuple[str, float]] = {}

    def new(self, sentences: Iterable[str], time_s: float) -> list[Event]:
        """The events that are due at `time_s`, given all that has been noted so far."""
        events: list[Event] = []
        for text in sentences:
            kind = text.translate(WITHOUT_DIGITS)
            told, told_s = self._told.get(kind, ("", -np.inf))
            if text != told and time_s >= told_s + NOTE_EVERY_S:
                self._told[kind] = text, time_s
                events.append(Note(event="note", time_s=_time(time_s), text=text))
        return events


def _time(time_s: float) -> float | None:
    return float(time_s) if np.isfinite(time_s) else None


@checked
class Stream:
    """Turns samples into events, and the cue off when the signal fails. Its memory does not grow.

    However the samples are cut into pushes, the decisions are those of `predict`. The exception is an axis that
    sticks while another moves: a stream decides until it notices, but a file is left out from when it stuck.

    Parameters
    ----------
    model : Model, Path or str
        A freezing model, its folder, or the name of a shipped one.
    false_cues_per_h : float, optional
        Take the threshold that gave at most this many false cues on the training people, in place of the model's own.
    max_cue_s : float, optional
        The longest cue. By default 30 s, or that of an exported model.
    stall_s : float
        How long after the last sample the cue goes off. Where no samples come, call `poll` now and then.

    Attributes
    ----------
    channels : tuple of str
        What is to be pushed, three columns each.
    operating_point : dict
        The thresholds in use, and what they gave on held-out people.

    Raises
    ------
    InputError
        If the model is damaged or of another job, or an option is out of range.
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
        self._detector = Detector(model, false_cues_per_h=false_cues_per_h, max_cue_s=max_cue_s)
        self.operating_point = chosen_point(self._detector.model, false_cues_per_h, max_cue_s)
        self.channels, self._stall_s = self._detector.channels, stall_s
        self._silence = [Silence(100.0) for _ in self.channels]  # Until the probe shows the rate.
        self._steady, self._mender, self._notes = Steady(), Mender(self.channels), Notes()
        self._cadence = Cadence(self.channels)
        self._probe: list[np.ndarray] | None = []
        self._on, self._lost, self._heard_at = False, False, monotonic()
        # The times of the latest sample pushed, measured as pushed and measured once mended, and of the last decision.
        self._last_s = self._measured_s = self._sound_s = self._decided_s = -np.inf
        self._doubted_from_s = np.nan

    @property
    def cue(self) -> bool:
        """Whether to cue now. It is off during a stall, whether or not anyone polls."""
        return self._on and monotonic() - self._heard_at <= self._stall_s

    @property
    def cadence_steps_per_min(self) -> float | None:
        """That of the person's latest ordinary walking, as cue_on gives it. None until there has been enough."""
        return self._cadence.steps_per_min

    def push(self, time_s: ArrayLike, values: ArrayLike) -> list[Event]:
        """Take one sample or many.

        Parameters
        ----------
        time_s : array-like, shape (samples,), or one number
        values : array-like, shape (samples, 3 * channels), or one row
            In m/s² with gravity, and rad/s.

        Returns
        -------
        list of dict
            In order. Each one's `event` is decision, cue_on, cue_off, signal_lost, signal_back or note.

        Raises
        ------
        InputError
            If the shapes disagree, or the first samples show too low a rate or another unit.
        """
        times, rows = np.atleast_1d(np.asarray(time_s, float)), np.atleast_2d(np.asarray(values, np.float32))
        if not times.size:
            return self.poll()
        check_shapes(times, rows, self.channels)
        stamps_s, (times, rows) = times, self._steady.push(times, rows)
        if not len(times):
            return self._new_notes() + self._while_clock_in_doubt(stamps_s)
        self._doubted_from_s = np.nan
        if self._probe is not None:
            self._check_units(times, rows)
        self._last_s, self._heard_at = times[-1], monotonic()
        parts = [
            silence.blank(rows[:, 3 * n : 3 * n + 3], self.channels[n].endswith("_acc"))[0]
            for n, silence in enumerate(self._silence)
        ]
        rows = parts[0] if len(parts) == 1 else np.column_stack(parts)
        mended = self._mender.push(times, rows)
        events = self._new_notes() + self._decide(*mended)
        if (measured := measured_rows(rows)).any():
            self._measured_s = times[measured][-1]
        if self._last_s - self._measured_s > GAP_S:
            events += self._lose("silent sensor", self._last_s)
        return events

    def _while_clock_in_doubt(self, stamps_s: np.ndarray) -> list[Event]:
        """The cue does not wait to learn whether a jump of the clock is real. A clock that stands still is a stall."""
        if np.isnan(self._doubted_from_s):
            self._doubted_from_s = stamps_s[0]
        if self._on and abs(float(stamps_s[-1]) - float(self._doubted_from_s)) > GAP_S:
            return self._lose("gap", self._decided_s)
        return self.poll()

    def _new_notes(self) -> list[Event]:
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
            events += self._announce(self._detector.decide(hops), hops.samples)
        if (measured := measured_rows(rows)).any():
            self._sound_s = times[measured][-1]
        if times[-1] - self._sound_s > GAP_S:
            events += self._lose("silent sensor", times[-1])
        elif times[-1] - self._decided_s > STEP_S + GAP_S and self._decided_s > -np.inf:
            events += self._lose("gap", self._decided_s)
        return events

    def _announce(self, made: Decisions, samples: np.ndarray) -> list[Event]:
        """Each decision, with the changes that it brings."""
        events: list[Event] = []
        columns = made.time_s, made.p_fog, made.p_prefog, made.cue, made.fresh
        hops = samples.reshape(len(made.time_s), HOP, -1)
        for hop, time_s, p_fog, p_prefog, cue, fresh in zip(hops, *(column.tolist() for column in columns)):
            self._cadence.add(hop, fresh, cue or p_fog >= self._detector.policy.on)  # A capped freeze is still one.
            if self._lost:
                events.append(Begun(event="signal_back", time_s=time_s))
            events.append(Decision(event="decision", time_s=time_s, p_fog=p_fog, p_prefog=p_prefog, cue=cue))
            if cue and not self._on:
                events.append(CueOn(event="cue_on", time_s=time_s, cadence_steps_per_min=self.cadence_steps_per_min))
            elif self._on and not cue:
                over = p_fog < np.float32(self._detector.policy.off)
                events.append(Ended(event="cue_off", time_s=time_s, reason="freeze over" if over else "longest cue"))
            self._on, self._lost, self._decided_s = cue, False, time_s
        return events

    def poll(self) -> list[Event]:
        """Check for a stall.

        Returns
        -------
        list of dict
            Once no sample has come for `stall_s`: cue_off if the cue was on, and signal_lost. Each is told once.
        """
        return self._lose("stall", self._last_s) if monotonic() - self._heard_at > self._stall_s else []

    def close(self, reason: LossReason = "end of stream") -> list[Event]:
        """End the stream, with the cue off.

        Parameters
        ----------
        reason : str
            One of those that signal_lost can have.

        Returns
        -------
        list of dict
            cue_off if the cue was on, and signal_lost.
        """
        self._lost = False
        return self._lose(reason, self._last_s)

    def _lose(self, reason: LossReason, time_s: float) -> list[Event]:
        events = loss_events(reason, _time(time_s), self._on, self._lost)
        self._on, self._lost = False, True
        return events

    def _check_units(self, time_s: np.ndarray, rows: np.ndarray) -> None:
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
                if kind_of(channel) == "acc" and not GRAVITY_RANGE_G[0] < size_g < GRAVITY_RANGE_G[1]:
                    raise InputError(
                        f"{channel} has a size of {size_g * GRAVITY_M_S2:.3g}. Push it in m/s², with gravity."
                    )
                self._silence[number].set_rate(1 / float(np.mean(np.diff(seen[:, 0]).clip(max=GAP_S))))
            self._probe = None
