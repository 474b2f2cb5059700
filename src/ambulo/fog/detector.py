"""From samples to decisions. Files and live streams go through this one object, so they give the same result."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ambulo.core.arguments import as_names
from ambulo.core.errors import InputError, UnusableError
from ambulo.core.recording import Recording, kind_of, measured_rows
from ambulo.fog.cue import Cap, policy_of
from ambulo.fog.data import HOP, MIN_RATE_HZ, MIN_STRETCH_S, RATE_HZ, STEP_S, TOO_SHORT
from ambulo.models.graph import GRAPH_FILE, checking_model, session
from ambulo.models.model import ModelLike, load_model
from ambulo.signal.resample import CausalResampler, Hops, check_rate

MAX_HOPS = 1024  # Bounds the graph's working memory, and keeps it in the processor's cache.
LARGE_GRAPH_BYTES = 3 << 20


class Decisions(NamedTuple):
    time_s: np.ndarray
    """The time of the last sample that each decision used."""
    p_fog: np.ndarray
    p_prefog: np.ndarray
    """The chance that the person is not frozen, and that a freeze starts within 5 s."""
    cue: np.ndarray
    p_hindsight: np.ndarray
    """The chance that the person was frozen a model's `hindsight_s` earlier. Reports use it; cues do not."""
    fresh: np.ndarray
    """Whether the decision is the first of an unbroken stretch."""

    @classmethod
    def joining(cls, parts: Iterable["Decisions"]) -> "Decisions":
        return cls(*map(np.concatenate, zip(NO_DECISIONS, *parts)))


NO_DECISIONS = Decisions(*(np.empty(0, kind) for kind in (float, np.float32, np.float32, bool, np.float32, bool)))


class Graph:
    """A method's graph: `samples` and `state` to `probabilities` and `next_state`. A stretch starts from zeros."""

    def __init__(self, graph: bytes) -> None:
        self._session = session(graph)
        shapes = {given.name: given.shape for given in self._session.get_inputs()}
        if set(shapes) != {"samples", "state"}:
            raise InputError("The model's graph is not that of a freezing method. Train the model again.")
        self.start = np.zeros(shapes["state"], np.float32)
        self._most = HOP * (MAX_HOPS if len(graph) < LARGE_GRAPH_BYTES else MAX_HOPS // 64)

    def step(self, state: np.ndarray, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The next state, and for each hop p_fog, p_prefog and p_hindsight."""
        parts = []
        for start in range(0, len(samples), self._most):
            part, state = self._session.run(None, {"samples": samples[start : start + self._most], "state": state})
            parts.append(part)
        return state, np.concatenate(parts)

    def whole(self, samples: np.ndarray) -> np.ndarray:
        return self.step(self.start, samples)[1]


class Detector:
    """Push samples in blocks of any size, and get the decisions that they complete: four a second.

    `channels` names the columns of what is pushed, three each, in SI units; by default they are the model's own.
    """

    def __init__(
        self,
        model: ModelLike = "fog-lower-back",
        *,
        channels: str | Sequence[str] | None = None,
        false_cues_per_h: float | None = None,
        max_cue_s: float | None = None,
    ) -> None:
        self.model = load_model(model, "fog")
        self.channels = tuple(as_names(channels) or self.model.channels)
        if list(map(kind_of, self.channels)) != list(map(kind_of, self.model.channels)):
            given, own = (", ".join(names) for names in (self.channels, self.model.channels))
            raise InputError(f"The model cannot read {given}. Give channels like its own: {own}.")
        self.cap = Cap(max_cue_s)
        with checking_model(self.model.name):
            self.policy = policy_of(self.model.parameters, false_cues_per_h)
            self._graph = Graph(self.model.files[GRAPH_FILE])
            self.policy.cues(self._graph.whole(np.ones((HOP, 3 * len(self.channels)), np.float32))[:, 2])
            float(self.model.parameters["episode_threshold"] + self.model.parameters.get("hindsight_s", 0))
        self._resampler = CausalResampler(RATE_HZ, HOP)
        self._state, self._asking = self._graph.start, False
        self._stretch_hops = self._longest_hops = 0
        self._rate_checked, self._ever_measured, self._absent = False, False, ""
        self._faults: list[str] = []

    def push(self, time_s: np.ndarray, values: np.ndarray) -> Decisions:
        return Decisions.joining(map(self.decide, self.resample(time_s, values)))

    def resample(self, time_s: np.ndarray, values: np.ndarray) -> list[Hops]:
        return list(self._resampler.push(time_s, values))

    def decide(self, hops: Hops) -> Decisions:
        if hops.fresh:
            if self._asking:
                self.cap.interrupt()
            self._state, self._asking, self._stretch_hops = self._graph.start, False, 0
        self._state, p = self._graph.step(self._state, hops.samples)
        asked = self.policy.cues(p[:, 0], self._asking)
        cue, self._asking = self.cap.grant(asked), bool(asked[-1])
        self._stretch_hops += len(cue)
        self._longest_hops = max(self._longest_hops, self._stretch_hops)
        fresh = np.zeros(len(cue), bool)
        fresh[0] = hops.fresh
        return Decisions(hops.time_s, p[:, 0], p[:, 1], cue, p[:, 2], fresh)

    def hops_in(self, block: Recording) -> list[Hops]:
        """Resamples a block of a recording. Raises UnusableError if its rate is too low."""
        self._faults = [block.faults[name] for name in self.channels if name in block.faults] or self._faults
        try:
            values = block.stack(self.channels)
        except UnusableError as error:
            self._absent = str(error)
            return []
        if not self._rate_checked:
            time_s = block.time_s[measured_rows(values)]
            self._rate_checked = len(time_s) > 2
            self._ever_measured |= len(time_s) > 0
            check_rate(time_s, MIN_RATE_HZ)
        return self.resample(block.time_s, values)

    def check_enough(self) -> None:
        """After a whole recording: raises UnusableError, with the reason, if it held too little."""
        if self._longest_hops * STEP_S < MIN_STRETCH_S:
            silent = f"its {' or '.join(self.channels)} is silent throughout"
            fault = "; ".join(self._faults)
            raise UnusableError(fault or self._absent or (TOO_SHORT if self._ever_measured else silent))
