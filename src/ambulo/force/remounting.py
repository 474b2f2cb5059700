"""Finds from the walking itself how each sensor was worn, and turns it back to how the training ones were.

Each of the 24 quarter turns gets a cost: how far the sensor, so turned, lies from the training signature. The lead of
one turn over another is their difference in cost, scaled to be 1 for a walk just like the signature and 0 for a tie.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import permutations, product
from typing import NamedTuple

import numpy as np

from ambulo.core.recording import other_side, sensor_of
from ambulo.force.signature import LEAST_SPREAD, Signature, Windows, turn_of_traits, window_edges, windows_of
from ambulo.signal import mounting

_SIGNED = [
    np.eye(3, dtype="f4")[list(order)] * s for order in permutations(range(3)) for s in product((1, -1), repeat=3)
]
TURNS = np.array([turn for turn in _SIGNED if np.linalg.det(turn) > 0], np.float32)
"""The first leaves a sensor as it is."""
LEGS = ("thigh", "shank", "ankle", "foot")
CLEAR_LEAD_LEG, CLEAR_LEAD_OTHER, CLEAR_LEAD_SIDES = 0.15, 0.35, 0.35
"""Legs swing alike in everyone. The trunk and arms do not, and left differs little from right."""
CLEAR_LEAD_UNLIKE = 0.3
"""Movement that is unlike walking never turns a sensor back, but at this lead it shows a wrong mounting."""
LEAST_DIFFERENCE = 10.0
"""Turns whose signatures differ by less than this cost cannot be told apart."""
LEAST_SIZE = 0.15
"""Of the training movement. A sensor that moves less shows nothing but gravity."""
WORST_FIT = 1.5
"""The cost at which a window is no walking, in units of the difference between the two most alike turns."""
WINDOWS_TO_CHANGE = 3


@cache
def _turns_of_traits(channels: tuple[str, ...]) -> np.ndarray:
    return np.array([turn_of_traits(turn, channels) for turn in TURNS], np.float32)


@cache
def _turns_between() -> np.ndarray:
    """At [a, b], the turn that leads on from turn a to turn b."""
    return np.einsum("aji,bjk,cik->abc", TURNS, TURNS, TURNS).argmax(axis=2)


class Part(NamedTuple):
    """The windows from `first` to before `end`, in which a sensor was worn in one way."""

    first: int
    end: int
    turn: int | None
    """The place in `TURNS` of the turn that puts it right. None if it was worn wrongly, but how is not certain."""


class Sensor:
    """Judges one site through a recording, against its `signature`. `channels` are all those of the signals."""

    def __init__(self, site: str, channels: Sequence[str], signature: Signature) -> None:
        self.channels = tuple(name for name in channels if sensor_of(name) == site)
        self.columns, self.signature = mounting.columns_of(self.channels, channels), signature
        self._clear_lead = CLEAR_LEAD_LEG if site.startswith(LEGS) else CLEAR_LEAD_OTHER
        self._weights = 1 / (signature.spread**2 + LEAST_SPREAD**2)
        apart = self.costs(signature.traits[None])[0]
        self._apart = np.maximum(apart, LEAST_DIFFERENCE)[_turns_between()]
        self._symmetric = apart[1:].min() < LEAST_DIFFERENCE
        self._nearest_cost = max(apart[1:].min(), LEAST_DIFFERENCE)
        self._last_turn: int | None = None

    def costs(self, traits: np.ndarray) -> np.ndarray:
        """The weighted squared distance from the signature, after each of `TURNS`.

        Parameters
        ----------
        traits : ndarray, shape (windows, traits)

        Returns
        -------
        ndarray, shape (windows, 24)
        """
        return ((traits @ _turns_of_traits(self.channels) - self.signature.traits) ** 2 @ self._weights).T

    def _moving(self, windows: Windows) -> np.ndarray:
        return (windows.sizes > LEAST_SIZE * self.signature.sizes).all(axis=1)

    def walking(self, windows: Windows, costs: np.ndarray) -> np.ndarray:
        """The windows that, turned in some way, look like the training walks.

        Parameters
        ----------
        costs : ndarray, shape (windows, 24)

        Returns
        -------
        ndarray of bool, shape (windows,)
        """
        clear = np.sort(self._leads(costs), axis=1)[:, 1] >= self._clear_lead
        fitting = costs.min(axis=1) < WORST_FIT * self._nearest_cost
        return self._moving(windows) & ~windows.turning & clear & fitting & (not self._symmetric)

    def _leads(self, costs: np.ndarray) -> np.ndarray:
        """Of the best turn over each turn."""
        return (costs - costs.min(axis=-1, keepdims=True)) / self._apart[costs.argmin(axis=-1)]

    def parts(self, windows: Windows) -> list[Part]:
        """How the sensor was worn through one unbroken run. Windows that are in no part lie where that changed.

        Notes
        -----
        1. Keep the windows that look like walking under some turn.
        2. If they are too few, keep the turn found last. Without one, leave the sensor as it is, unless its other
           movement speaks clearly against that.
        3. Otherwise find the cheapest path of turns through them, where each change costs `WINDOWS_TO_CHANGE`.
        4. Decide each stretch of the path from its mean costs: unturned unless a turn leads clearly, and unknown unless
           that turn also leads all others clearly.

        References
        ----------
        ambulo's own design: the paper takes the mounting as given.
        """
        costs = self.costs(windows.traits)
        walking, moving = np.flatnonzero(self.walking(windows, costs)), self._moving(windows)
        too_few = len(walking) < max(min(moving.sum() / 4, 2 * WINDOWS_TO_CHANGE), 1)
        if self._last_turn is not None and (too_few or len(walking) < WINDOWS_TO_CHANGE):
            return [Part(0, len(costs), self._last_turn)]
        if too_few:
            doubted = moving.any() and self._lead_over_unturned(costs[moving].mean(axis=0)) >= CLEAR_LEAD_UNLIKE
            return [Part(0, len(costs), None if doubted else 0)]
        path = _steady_path(costs[walking] / self._nearest_cost)
        groups = np.split(walking, np.flatnonzero(np.diff(path)) + 1)
        parts = [Part(own[0] + 1, own[-1], self._decide(costs[own].mean(axis=0))) for own in groups]
        if len({part.turn for part in parts}) == 1:
            parts = parts[:1]
        parts[0] = parts[0]._replace(first=0)
        parts[-1] = parts[-1]._replace(end=len(costs))
        self._last_turn = parts[-1].turn
        return parts

    def _decide(self, costs: np.ndarray) -> int | None:
        if self._lead_over_unturned(costs) < self._clear_lead:
            return 0
        return int(costs.argmin()) if np.sort(self._leads(costs))[1] >= self._clear_lead else None

    def _lead_over_unturned(self, costs: np.ndarray) -> float:
        """The largest lead of any turn over leaving the sensor as it is."""
        return float(((costs[0] - costs) / self._apart[:, 0]).max())


def _steady_path(costs: np.ndarray) -> np.ndarray:
    """The cheapest turn for each window, where a change of turn costs as much as some windows of wrong turn."""
    totals = costs.copy()
    for row in range(1, len(costs)):
        totals[row] += np.minimum(totals[row - 1], totals[row - 1].min() + WINDOWS_TO_CHANGE)
    path = totals.argmin(axis=1)
    for row in reversed(range(len(costs) - 1)):
        if totals[row, path[row + 1]] <= totals[row].min() + WINDOWS_TO_CHANGE:
            path[row] = path[row + 1]
    return path


class Remounter:
    """Takes the unbroken runs of one recording in order. What one showed serves those that show too little."""

    def __init__(self, channels: Sequence[str], signatures: Mapping[str, Signature]) -> None:
        self._sensors = {site: Sensor(site, channels, signature) for site, signature in signatures.items()}
        self._swapped: dict[str, bool] = {}
        self.corrections: dict[str, None] = {}
        """What was put right so far, in words."""
        self.by_gravity_alone = any(np.isinf(own.spread).any() for own in signatures.values())
        """A turn about a sensor's long axis then goes unseen."""
        self.doubt = ""
        """Why some samples could not be put right."""

    def apply(self, signals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Exchanges and turns the sensors back to how they were worn in training.

        Parameters
        ----------
        signals : ndarray, shape (samples, 3 * len(channels))
            Unbroken, at 100 Hz, in m/s² and rad/s.

        Returns
        -------
        turned : ndarray, shape (samples, 3 * len(channels))
        sure : ndarray of bool, shape (samples,)
            Where the mounting of every sensor is certain.
        """
        turned, sure, bounds = signals.copy(), np.ones(len(signals), bool), window_edges(len(signals))
        seen = {site: windows_of(signals[:, own.columns], own.channels) for site, own in self._sensors.items()}
        sources = {site: site for site in seen} | dict(self._exchanges(seen))
        for site, sensor in self._sensors.items():
            values, known = signals[:, self._sensors[sources[site]].columns], np.zeros(len(signals), bool)
            for first, end, turn in sensor.parts(seen[sources[site]]):
                if turn is None:
                    continue
                rows = slice(bounds[first], bounds[end])
                known[rows] = True
                if turn or sources[site] != site:
                    whole_turn = np.kron(np.eye(len(sensor.channels), dtype=np.float32), TURNS[turn])
                    turned[rows, sensor.columns] = values[rows] @ whole_turn
                if turn:
                    degrees = np.degrees(np.arccos((np.trace(TURNS[turn]) - 1) / 2))
                    self.corrections[f"{site} was worn turned by {degrees:.0f}°, and is turned back"] = None
            if not known.all():
                self.doubt = (
                    f"{site} does not move as it did in training, and its walking does not show for certain how it "
                    "was worn: check its site, and state its axes in recordings.csv"
                )
            sure &= known
        return turned, sure

    def _exchanges(self, seen: Mapping[str, Windows]) -> Iterator[tuple[str, str]]:
        """The sites whose sensor was on the other leg, each with that other site."""
        for left in [site for site in seen if site.startswith(LEGS) and site.endswith("_l")]:
            if (right := other_side(left)) not in seen or seen[left].traits.shape != seen[right].traits.shape:
                continue
            lead, windows = _lead_of_exchange([self._sensors[left], self._sensors[right]], [seen[left], seen[right]])
            if windows >= (WINDOWS_TO_CHANGE if left in self._swapped else 1):
                self._swapped[left] = lead >= CLEAR_LEAD_SIDES
            if self._swapped.get(left):
                self.corrections[f"{left} and {right} were worn on each other's leg, and are exchanged"] = None
                yield from ((left, right), (right, left))


def _lead_of_exchange(pair: Sequence[Sensor], seen: Sequence[Windows]) -> tuple[float, int]:
    """The lead of a pair's being on each other's leg, however each is turned, and the windows that show it."""
    gain, apart, walking = np.zeros(len(seen[0].traits)), 0.0, np.ones(len(seen[0].traits), bool)
    for own, other, windows in zip(pair, pair[::-1], seen):
        as_named, exchanged = own.costs(windows.traits), other.costs(windows.traits)
        gain += as_named.min(axis=1) - exchanged.min(axis=1)
        apart += max(own.costs(other.signature.traits[None]).min(), LEAST_DIFFERENCE)
        walking &= own.walking(windows, as_named) | other.walking(windows, exchanged)
    return float(gain[walking].sum() / max(walking.sum(), 1) / apart), int(walking.sum())
