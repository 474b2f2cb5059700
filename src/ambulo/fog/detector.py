"""From samples to decisions. Files and live streams go through this one object, so they give the same result."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ambulo.core.arguments import as_names
from ambulo.core.errors import InputError
from ambulo.core.interface import checked
from ambulo.core.recording import Recording, kind_of
from ambulo.display.overview import overview
from ambulo.fog.cue import Cap, policy_of
from ambulo.fog.data import HOP, RATE_HZ, Probabilities
from ambulo.fog.decisions_figure import decisions_figure
from ambulo.fog.intake import Intake
from ambulo.fog.parameters import parameters_of
from ambulo.models.graph import GRAPH_FILE, checking_model, session
from ambulo.models.model import ModelLike, load_model
from ambulo.models.own.unstored import held_by
from ambulo.signal.resample import CausalResampler, Hops

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go
    import polars as pl

MAX_HOPS = 1024  # Bounds the graph's working memory, and keeps it in the processor's cache.
LARGE_GRAPH_BYTES = 3 << 20


@checked
class Decisions(NamedTuple):
    """What a `Detector` decided, four times a second. Each field is an array of shape (decisions,)."""

    time_s: np.ndarray
    """The time of the last sample that each decision used."""
    p_fog: np.ndarray
    """The chance that the person is frozen."""
    p_prefog: np.ndarray
    """The chance that the person is not frozen, and that a freeze starts within 5 s."""
    cue: np.ndarray
    """Whether to cue, after the policy and the cap."""
    p_hindsight: np.ndarray
    """The chance that the person was frozen a model's `hindsight_s` earlier. Reports use it; cues do not."""
    fresh: np.ndarray
    """Whether the decision is the first of an unbroken stretch."""

    def __repr__(self) -> str:
        return f"<Decisions: {len(self.time_s)}, of which {np.count_nonzero(self.cue)} cue>"

    def _repr_html_(self) -> str:
        facts = {"In all": str(len(self.time_s)), "With the cue on": str(np.count_nonzero(self.cue))}
        return overview("Decisions", facts, table=self._table())

    def _table(self) -> "pl.DataFrame":
        import polars as pl

        return pl.DataFrame(self._asdict())

    def plot(self) -> "go.Figure":
        """The chances of being frozen and of being about to freeze, and the cue.

        Returns
        -------
        plotly.graph_objects.Figure
        """
        return decisions_figure("Decisions", self.time_s, self.p_fog, self.p_prefog, self.cue).to_plotly()

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each decision, and a column for each field.

        Returns
        -------
        pandas.DataFrame
        """
        return self._table().to_pandas()

    @classmethod
    def joining(cls, parts: Iterable["Decisions"]) -> "Decisions":
        """Consecutive decisions as one.

        Parameters
        ----------
        parts : iterable of Decisions
            In the order of time. There may be none.
        """
        return cls(*map(np.concatenate, zip(NO_DECISIONS, *parts)))


NO_DECISIONS = Decisions(*(np.empty(0, kind) for kind in (float, np.float32, np.float32, bool, np.float32, bool)))


def check_shapes(time_s: np.ndarray, values: np.ndarray, channels: Sequence[str]) -> None:
    """Raises InputError unless what was pushed has these shapes.

    Parameters
    ----------
    time_s : ndarray, shape (samples,)
    values : ndarray, shape (samples, 3 * channels)
    """
    if time_s.ndim != 1 or values.shape != (len(time_s), 3 * len(channels)):
        raise InputError(
            f"Push one row of {3 * len(channels)} values ({', '.join(channels)}) for each time. "
            f"time_s has shape {time_s.shape}, and values {values.shape}."
        )


class Graph:
    """A method's graph: `samples` and `state` to `probabilities` and `next_state`. A stretch starts from zeros."""

    def __init__(self, graph: bytes) -> None:
        self._session = session(graph)
        shapes = {given.name: given.shape for given in self._session.get_inputs()}
        if set(shapes) != {"samples", "state"}:
            raise InputError("The model's graph is not that of a freezing method. Train the model again.")
        self.start = np.zeros(shapes["state"], np.float32)
        self._most = HOP * (MAX_HOPS if len(graph) < LARGE_GRAPH_BYTES else MAX_HOPS // 64)

    def step(self, state: np.ndarray, samples: np.ndarray) -> tuple[np.ndarray, Probabilities]:
        """Run the graph on from a state.

        Parameters
        ----------
        state : ndarray of float32, shape (state floats,)
            `start`, or what the last step returned.
        samples : ndarray of float32, shape (decisions * HOP, 3 * channels)
            At `RATE_HZ`, in m/s² and rad/s.

        Returns
        -------
        next_state : ndarray, shape (state floats,)
        probabilities : Probabilities
        """
        parts = []
        for start in range(0, len(samples), self._most):
            part, state = self._session.run(None, {"samples": samples[start : start + self._most], "state": state})
            parts.append(part)
        return state, Probabilities(*np.concatenate(parts).T)

    def whole(self, samples: np.ndarray) -> Probabilities:
        """Run the graph over an unbroken stretch.

        Parameters
        ----------
        samples : ndarray of float32, shape (decisions * HOP, 3 * channels)
            At `RATE_HZ`, in m/s² and rad/s.

        Returns
        -------
        Probabilities
        """
        return self.step(self.start, samples)[1]


@checked
class Detector:
    """Push samples in blocks of any size, and get the decisions that they complete: four a second.

    It mends no faults and watches for no stall. To cue a person, use `Stream`.

    Parameters
    ----------
    model : Model, Path or str
        A freezing model, its folder, or the name of a shipped one.
    channels : str or sequence of str, optional
        Names the columns of what is pushed, three each. By default the model's own.
    false_cues_per_h : float, optional
        Take the threshold that gave at most this many false cues on the training people, in place of the model's own.
    max_cue_s : float, optional
        The longest cue. By default 30 s, or that of an exported model.

    Raises
    ------
    InputError
        If the model is damaged, of another job or for other kinds of channel, or an option is out of range.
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
        with checking_model(self.model.name):
            parameters = parameters_of(self.model)
            self.cap = Cap(parameters.get("max_cue_s") if max_cue_s is None else max_cue_s)
            self.policy = policy_of(parameters, false_cues_per_h)
            self._graph = held_by(self.model) or Graph(self.model.files[GRAPH_FILE])
            if not held_by(self.model):  # A trial run, in which whatever is missing or no number raises.
                self.policy.cues(self._graph.whole(np.ones((HOP, 3 * len(self.channels)), np.float32)).p_fog)
            float(parameters["episode_threshold"] + parameters.get("hindsight_s", 0))
        self._resampler = CausalResampler(RATE_HZ, HOP)
        self._state, self._asking = self._graph.start, False
        self._intake = Intake(self.channels, self._resampler)

    def push(self, time_s: np.ndarray, values: np.ndarray) -> Decisions:
        """Decide on the next samples: `resample`, then `decide`.

        Parameters
        ----------
        time_s : ndarray, shape (samples,)
            Rising, at any rate. A gap starts a new stretch.
        values : ndarray, shape (samples, 3 * channels)
            In m/s² with gravity, and rad/s. NaN where not measured.

        Returns
        -------
        Decisions
            Those that these samples complete, which may be none.
        """
        if not np.isfinite(time_s).all() or (np.diff(np.ravel(time_s)) < 0).any():
            raise InputError("time_s must rise, with a time for each sample. For a faulty clock, use Stream.")
        return Decisions.joining(map(self.decide, self.resample(time_s, values)))

    def resample(self, time_s: np.ndarray, values: np.ndarray) -> list[Hops]:
        """Bring the next samples to the model's rate.

        Parameters
        ----------
        time_s : ndarray, shape (samples,)
            Rising, at any rate. A gap starts a new stretch.
        values : ndarray, shape (samples, 3 * channels)
            In m/s² with gravity, and rad/s. NaN where not measured.

        Returns
        -------
        list of Hops
            The quarter seconds that they complete, in one item for each unbroken stretch.
        """
        time_s, values = np.asarray(time_s), np.asarray(values)
        if time_s.size:
            check_shapes(time_s, values, self.channels)
        return list(self._resampler.push(time_s, values))

    def decide(self, hops: Hops) -> Decisions:
        """Run the model, the policy and the cap. Just the cap remembers anything across a gap.

        Parameters
        ----------
        hops : Hops
            The next item from `resample` or `hops_in`.

        Returns
        -------
        Decisions
            One for each quarter second.
        """
        if hops.fresh:
            if self._asking:
                self.cap.interrupt()
            self._state, self._asking = self._graph.start, False
        self._state, made = self._graph.step(self._state, hops.samples)
        asked = self.policy.cues(made.p_fog, self._asking)
        cue, self._asking = self.cap.grant(asked), bool(asked[-1])
        fresh = np.zeros(len(cue), bool)
        fresh[0] = hops.fresh
        return Decisions(hops.time_s, made.p_fog, made.p_prefog, cue, made.p_hindsight, fresh)

    def hops_in(self, block: Recording) -> list[Hops]:
        """`resample` for the next block of a recording, which also notes what `check_enough` needs.

        Parameters
        ----------
        block : Recording

        Returns
        -------
        list of Hops
            Empty if the block lacks the channels.

        Raises
        ------
        UnusableError
            If its rate is too low for the model.
        """
        return self._intake.hops_in(block)

    def check_enough(self) -> None:
        """After a whole recording: raises UnusableError, with the reason, if it held too little."""
        self._intake.check_enough()
