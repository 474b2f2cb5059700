"""From samples to force, in chunks whose results are those of the whole."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ambulo.core.errors import UnusableError
from ambulo.core.recording import Recording, measured_rows
from ambulo.core.study import Entry
from ambulo.force import references, training_range
from ambulo.force.data import LONGEST_GAP_S, MIN_RATE_HZ, TOO_SHORT, WINDOW, WINDOW_STEP, why_unmeasured
from ambulo.force.marks import Mark
from ambulo.force.parameters import Parameters
from ambulo.force.remounting import Remounter
from ambulo.force.signature import WINDOW_SAMPLES
from ambulo.force.steps import RATE_HZ
from ambulo.models.graph import GRAPH_FILE, checking_model, session
from ambulo.models.model import Model, ModelLike, load_model
from ambulo.models.own.unstored import held_by
from ambulo.signal import mounting
from ambulo.signal.resample import Regridder, check_rate

CHUNK, OVERLAP = 400 * WINDOW_STEP, 20 * WINDOW_STEP
"""The overlap holds a network's context and the longest stride. Both are whole steps, so windows stay in place."""
BALANCE_BW = 0.12
"""Over a few strides, both feet together carry one body weight. An estimate must come this near."""


def estimate(model: Model, signals: np.ndarray) -> np.ndarray:
    """Runs the model's graph, and gives no force below zero.

    Parameters
    ----------
    signals : ndarray, shape (samples, 3 * len(model.channels))
        An unbroken run of at least `WINDOW` samples at 100 Hz, mounted as in training, in m/s² and rad/s.

    Returns
    -------
    ndarray, shape (samples, 2)
        The left and right foot's force in body weights.
    """
    if theirs := held_by(model):
        return theirs(signals).clip(0).astype("f4")
    graph, context = session(model.files[GRAPH_FILE]), Parameters.of(model).context
    if context is not None:
        padded = np.pad(signals, ((context, context + len(signals) % 2), (0, 0)), "edge")
        return graph.run(None, {"signals": padded[None]})[0][0, : len(signals)].clip(0)
    # Where windows overlap, each counts by how far it is from its own edge.
    starts = np.unique(np.r_[np.arange(0, len(signals) - WINDOW, WINDOW_STEP), len(signals) - WINDOW])
    rows, weight = starts[:, None] + np.arange(WINDOW), np.bartlett(WINDOW + 2)[1:-1]
    batches = np.array_split(rows, -(-len(rows) // 64))
    outputs = np.concatenate([graph.run(None, {"signals": signals[batch]})[0] for batch in batches])
    sums = [np.bincount(rows.ravel(), (outputs[..., foot] * weight).ravel()) for foot in (0, 1)]
    return (np.column_stack(sums) / np.bincount(rows.ravel(), np.tile(weight, len(rows)))[:, None]).clip(0).astype("f4")


def usable(model: ModelLike) -> Model:
    """Opens a force model and tries each of its parts, so that a damaged one raises InputError before any work."""
    model = load_model(model, "force")
    with checking_model(model.name):
        parameters, still = Parameters.of(model), np.ones((WINDOW, 3 * len(model.channels)), "f4")
        signals = mounting.in_body_frame(still, model.channels, parameters.axes)
        if not 0 <= (parameters.context or 0) <= OVERLAP or estimate(model, signals).shape != (WINDOW, 2):
            raise ValueError
        training_range.marks(signals, model.channels, parameters.training_range)
        Remounter(model.channels, references.of_model(model)).apply(signals)
    return model


class Piece(NamedTuple):
    """A chunk of a recording at 100 Hz, with its overlap.

    Attributes
    ----------
    time_s : ndarray, shape (samples,)
    force_bw : ndarray, shape (samples, 2)
        Left and right; NaN where the mounting is not known.
    marks : ndarray of int8, shape (samples,)
        Each a `Mark`.
    core : slice
        The rows that are new, and free of the chunk's edges.
    """

    time_s: np.ndarray
    force_bw: np.ndarray
    marks: np.ndarray
    core: slice


class Estimator:
    """Takes one recording block by block. Raises UnusableError if the model cannot be used on it."""

    def __init__(self, model: Model, entry: Entry) -> None:
        self.model, self._grid = model, Regridder(RATE_HZ, LONGEST_GAP_S)
        self.channels = model.channels
        """Those of the recording that it reads."""
        self.mass_kg: float | None = None
        """The person's mass, if the file itself gives it."""
        self._entry = entry
        self._time_s, self._signals = np.empty(0), np.empty((0, 3 * len(model.channels)), np.float32)
        self._core_start, self._gave_force, self._why_absent = 0, False, ""
        self._faults, self._doubt = "", ""

    @cached_property
    def _remounter(self) -> Remounter:
        """Made on first use, since a shipped model needs none."""
        return Remounter(self.model.channels, references.of_model(self.model))

    @property
    def notes(self) -> str:
        """What was put right so far, and why any time has no force."""
        return "; ".join(filter(None, [*self._remounter.corrections, self._doubt, self._faults]))

    def push(self, block: Recording) -> Iterator[Piece]:
        """Takes the next block, and gives the pieces that it completes."""
        if not len(block := block.as_measured()):
            return
        self.mass_kg = block.facts.get("mass_kg", self.mass_kg)
        self._faults = why_unmeasured(block, self.channels) or self._faults
        try:
            values = self._values(block)
        except UnusableError as error:
            self._why_absent = str(error)
            return
        if not self._gave_force:
            check_rate(block.time_s[measured_rows(values)], MIN_RATE_HZ)
        for fresh, time_s, signals in self._grid.push(block.time_s, values, block.rate_hz):
            if fresh:
                yield from self._end_stretch()
            self._time_s, self._signals = np.r_[self._time_s, time_s], np.concatenate([self._signals, signals])
            while len(self._time_s) >= self._core_start + CHUNK + OVERLAP:
                end = self._core_start + CHUNK
                yield self._piece(slice(self._core_start, end))
                self._time_s, self._signals = self._time_s[end - OVERLAP :], self._signals[end - OVERLAP :]
                self._core_start = OVERLAP

    def finish(self) -> Iterator[Piece]:
        """Gives the last piece. Raises UnusableError, with the reason, if no sample got a force."""
        yield from self._end_stretch()
        if not self._gave_force:
            raise UnusableError(self._doubt or self._faults or self._why_absent or TOO_SHORT)

    def _values(self, block: Recording) -> np.ndarray:
        assumed = Parameters.of(self.model).axes
        axes = {site: mounting.stated_axes(self._entry, site) or usual for site, usual in assumed.items()}
        return mounting.in_body_frame(block.stack(self.channels), self.channels, axes)

    @staticmethod
    def _rows(core: slice) -> slice:
        return slice(core.stop + OVERLAP)

    def _end_stretch(self) -> Iterator[Piece]:
        if len(self._time_s) >= WINDOW:
            yield self._piece(slice(self._core_start, len(self._time_s)))
        self._time_s, self._signals, self._core_start = self._time_s[:0], self._signals[:0], 0

    def _piece(self, core: slice) -> Piece:
        model, rows = self.model, self._rows(core)
        signals, sure = self._remounter.apply(self._signals[rows])
        force_bw = estimate(model, signals)
        marks = training_range.marks(signals, model.channels, Parameters.of(model).training_range)
        self._doubt = self._remounter.doubt or self._doubt
        total_bw = force_bw[sure & (marks == Mark.NONE)].sum(axis=1)
        unbalanced = len(total_bw) >= WINDOW_SAMPLES and abs(total_bw.mean() - 1) > BALANCE_BW
        if unbalanced and self._remounter.by_gravity_alone:
            sure[:] = False
            self._doubt = (
                f"its feet would carry {total_bw.mean():.2f} body weights, as when a sensor is turned about its long "
                "axis: train the model again, so that it can turn sensors back"
            )
        force_bw[~sure], marks[~sure] = np.nan, Mark.UNKNOWN_MOUNTING
        self._gave_force |= bool(sure[core].any())
        return Piece(self._time_s[rows], force_bw, marks, core)
