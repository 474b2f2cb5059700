"""The signatures that a recording's mounting is judged by: those of a cohort's walks, or those of a model."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path

import numpy as np

from ambulo.core.intervals import runs
from ambulo.core.recording import sensor_of
from ambulo.force.data import WINDOW, Walk
from ambulo.force.parameters import Parameters
from ambulo.force.remounting import Remounter, Sensor
from ambulo.force.signature import Signature, Windows, gravity_alone, mirrored, signature_of, windows_of
from ambulo.models.model import Model
from ambulo.signal import mounting
from ambulo.workflow.loading import Ledger

LEFT_LEG = Path(__file__).with_name("left_leg.json")
SAME_TILT = np.cos(np.radians(25))


def _by_site(channels: Sequence[str]) -> dict[str, list[str]]:
    return {site: [name for name in channels if sensor_of(name) == site] for site in map(sensor_of, channels)}


def _measured_windows(walk: Walk, own: Sequence[str], channels: Sequence[str]) -> Windows:
    return windows_of(walk.signals[:, mounting.columns_of(own, channels)], own).touching(walk.measured)


def of_walks(walks: Sequence[Walk], channels: Sequence[str]) -> dict[str, Signature]:
    """Each site's signature, from the walking in which force was measured."""
    return {
        site: signature_of([_measured_windows(walk, own, channels) for walk in walks])
        for site, own in _by_site(channels).items()
    }


def of_most(walks: Sequence[Walk], channels: Sequence[str]) -> dict[str, Signature]:
    """Each site's signature, from the walks that share the commonest mounting. Two together would look like neither.

    Notes
    -----
    1. Of up to 200 walks, take the one that is nearest to the nearest 40% of all walks.
    2. Keep the walks that fit its signature best when they are not turned.

    References
    ----------
    ambulo's own design: it needs no stated axes.
    """
    found = {}
    for site, own in _by_site(channels).items():
        seen = [_measured_windows(walk, own, channels) for walk in walks]
        traits = np.array([windows.traits.mean(axis=0) for windows in seen])
        tried = range(0, len(seen), len(seen) // 200 + 1)
        typical = min(tried, key=lambda n: np.percentile(((traits - traits[n]) ** 2).sum(axis=1), 40))
        first = signature_of([seen[typical]])
        turns = Sensor(site, own, first).costs(traits).argmin(axis=1)
        found[site] = signature_of([windows for windows, turn in zip(seen, turns) if not turn])
    return found


def _unstored(stored: Mapping[str, list[list[float]]]) -> dict[str, Signature]:
    return {name: Signature(*map(np.array, fields)) for name, fields in stored.items()}


def of_model(model: Model) -> dict[str, Signature]:
    """Each site's signature. A model that stores none knows where gravity pointed; with `axes`, real legs serve."""
    parameters = Parameters.of(model)
    if parameters.signatures is not None:
        return _unstored(parameters.signatures)
    found, middle = {}, np.mean(parameters.training_range, axis=0)
    for site, own in _by_site(model.channels).items():
        sizes = np.exp([middle[3 * len(model.channels) + model.channels.index(name)] for name in own])
        found[site] = gravity_alone(middle[mounting.columns_of(own, model.channels)], sizes, own)
        leg = None if model.training.get("simulated") else _legs().get(site)
        if leg and site in parameters.axes and len(own) == 2:
            found[site] = leg if leg.traits[:3] @ found[site].traits[:3] > SAME_TILT else found[site]
    return found


@cache
def _legs() -> dict[str, Signature]:
    """The general signature of each site on the legs, for axes that point forward, left and up."""
    left = _unstored(json.loads(LEFT_LEG.read_bytes())["real"])
    right = {f"{limb}_r": mirrored(own, ["acc", "gyr"]) for limb, own in left.items()}
    return {f"{limb}_l": own for limb, own in left.items()} | right


def remounted(
    walks: Sequence[Walk], channels: Sequence[str], signatures: Mapping[str, Signature], ledger: Ledger
) -> tuple[list[Walk], dict[str, str]]:
    """The walks as if all were mounted alike, and what was put right in each recording. The ledger lists the rest."""
    kept, corrections = list[Walk](), dict[str, str]()
    for (name, _), own in groupby(walks, lambda walk: (walk.recording, walk.source)):
        remounter = Remounter(channels, signatures)
        for walk in own:
            signals, sure = remounter.apply(walk.signals)
            if not np.array_equal(signals, walk.signals):
                walk = replace(walk, signals=signals, mirror=_mirror(walk, signals, channels))
            parts = [walk] if sure.all() else [walk.take(slice(*span)) for span in runs(sure)]
            kept += [part for part in parts if len(part.time_s) >= WINDOW and part.measured.any()]
        if remounter.doubt:
            ledger.note(name, remounter.doubt, True)
        if remounter.corrections:
            corrections[name] = "; ".join(remounter.corrections)
    return kept, corrections


def _mirror(walk: Walk, signals: np.ndarray, channels: Sequence[str]) -> np.ndarray | None:
    twins = mounting.twins(channels)
    if walk.mirror is None or set(twins) != set(channels):
        return None
    return signals[:, mounting.columns_of(twins, channels)] * mounting.mirror_signs(channels)


def mounted_alike(walks: Sequence[Walk], channels: Sequence[str], ledger: Ledger) -> list[Walk]:
    """The walks `remounted` to how most of the walks were. The values of the force are not looked at."""
    return remounted(walks, channels, of_most(walks, channels), ledger)[0]
