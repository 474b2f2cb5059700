"""Says in what way a task or device is unlike those of the people whom a model trained on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ambulo.fog.measuring.features import TICK_S, Features
from ambulo.fog.measuring.placement import Device
from ambulo.fog.sites import LEG, either_side

MOVING_M_S2, TURNING_RAD_S = 0.5, 0.5
LEAST_MOVING_S = 10.0
"""Less movement than this shows no task."""
OPEN_CHANCE = 0.1
USUAL_PERCENTILES, MARGIN = (1, 99), 0.05
"""The familiar range of a trait: that of the training recordings, and this share of it more at each end."""
USUAL_GYROSCOPE = 0.75
"""Where a larger share of the training recordings had one, a model leans on it."""
LEAST_RATE_HZ, MOST_CLIPPED = 40.0, 0.01

TRAITS = {
    "size": ("the movements are smaller", "the movements are larger"),
    "jolts": ("the steps are softer", "the steps are harder"),
    "speed": ("the movements are slower", "the movements are quicker"),
    "bounce": (
        "the sensor rises and falls less, as in stepping or turning on the spot,",
        "the sensor rises and falls more, as in running or on stairs,",
    ),
    "turning": ("", "more of the task is turning, as in turning in place,"),
}
"""Each with the words for too little of it, and too much. The last needs a gyroscope."""

Ranges = dict[str, dict[str, list[float]]]
"""For each part of the body, each trait's lowest and highest familiar value. `gyroscope` is 0 without one, else 1."""


class Assessment(NamedTuple):
    """The little that doubt needs of one sensor in one recording. Those of several recordings add up."""

    part: str
    """Of the body."""
    ticks: int
    open_ticks: int
    """In which a mistake is likely at all: the person moves, or may be frozen."""
    unsureness: float
    """The sum of chance * (1 - chance)."""
    trait_sums: tuple[float, ...]
    trait_ticks: tuple[int, ...]
    """For each of TRAITS, the ticks of movement at which it was measured."""
    gyroscope: bool
    device: Device | None


def assess(features: Features, chance: np.ndarray, device: Device | None = None) -> Assessment:
    """Sum up one recording.

    Parameters
    ----------
    chance : ndarray, shape (ticks,)
    """
    slow = features.column("acc_slow")
    moving = slow > np.log(MOVING_M_S2)
    yaw = features.column("yaw_rate")
    traits = (
        slow[moving],
        features.column("acc_fast")[moving],
        features.column("centroid_hz")[moving],
        np.maximum(features.column("vertical_sway")[moving], features.column("vertical_step")[moving]) - slow[moving],
        yaw[moving & np.isfinite(yaw)] > np.log(TURNING_RAD_S),
    )
    return Assessment(
        part="leg" if features.site in LEG else either_side(features.site),
        ticks=len(chance),
        open_ticks=int((moving | (chance > OPEN_CHANCE)).sum()),
        unsureness=float((chance * (1 - chance)).sum(dtype=float)),
        trait_sums=tuple(float(values.sum(dtype=float)) for values in traits),
        trait_ticks=tuple(map(len, traits)),
        gyroscope=bool(2 * np.isfinite(yaw).sum() >= len(yaw)),
        device=device,
    )


def _traits(assessments: Sequence[Assessment]) -> dict[str, float]:
    """The mean of each trait that was measured for long enough."""
    sums = np.sum([own.trait_sums for own in assessments], axis=0)
    ticks = np.sum([own.trait_ticks for own in assessments], axis=0)
    return {name: total / count for name, total, count in zip(TRAITS, sums, ticks) if count * TICK_S >= LEAST_MOVING_S}


def _by_part(assessments: Sequence[Assessment]) -> dict[str, list[Assessment]]:
    parts = dict.fromkeys(own.part for own in assessments)
    return {part: [own for own in assessments if own.part == part] for part in parts}


def ranges_of(training: Sequence[Assessment]) -> Ranges:
    """What is familiar to a model that trained on these recordings."""
    ranges: Ranges = {}
    for part, recordings in _by_part(training).items():
        each, gyroscope = [_traits([own]) for own in recordings], [float(own.gyroscope) for own in recordings]
        ranges[part] = {"gyroscope": [float(np.mean(gyroscope) > USUAL_GYROSCOPE), max(gyroscope)]}
        for name in TRAITS:
            if values := [own[name] for own in each if name in own]:
                low, high = np.percentile(values, USUAL_PERCENTILES)
                ranges[part][name] = np.round([low - MARGIN * (high - low), high + MARGIN * (high - low)], 3).tolist()
    return ranges


def unfamiliar(ranges: Ranges, assessments: Sequence[Assessment]) -> list[str]:
    """A clause for each thing that is unfamiliar in these recordings, taken together."""
    found = []
    for part, recordings in _by_part(assessments).items():
        if (known := ranges.get(part)) is None:
            found.append(f"nobody in training wore a sensor on the {part.replace('_', ' ')}")
            continue
        if known["gyroscope"][0] and not all(own.gyroscope for own in recordings):
            found.append("there is no gyroscope, which most recordings in training had")
        for name, value in _traits(recordings).items():
            low, high = known.get(name, (-np.inf, np.inf))
            if words := TRAITS[name][0] if value < low else TRAITS[name][1] if value > high else "":
                found.append(f"{words} than in training")
    devices = [own.device for own in assessments if own.device]
    if any(device.rate_hz < LEAST_RATE_HZ for device in devices):
        found.append(f"the sensor takes fewer than {LEAST_RATE_HZ:g} samples a second, which blurs the jolts of steps")
    if any(device.clipped > MOST_CLIPPED for device in devices):
        found.append("the accelerometer's range is too small, and cuts off the jolts of steps")
    return list(dict.fromkeys(found))
