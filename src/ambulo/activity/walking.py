"""When the person walks, by the best of the sensors at hand, however they are turned."""

from collections.abc import Sequence

import numpy as np

from ambulo.activity.bounces import bouncing
from ambulo.activity.motion import LOWER_LEG, Motion
from ambulo.activity.rhythm import COARSE_HZ, averaged, coarse, power
from ambulo.activity.swings import swinging
from ambulo.core.intervals import durations, merged, runs, subtract

BEST_FIRST = (LOWER_LEG, ("lower_back",), ("sternum",), ("thigh",), ("wrist",))
STILL_SIZE, STILL_S = 0.3, 3.0
"""In m/s², or in rad/s for a gyroscope alone: far less than any step gives."""
LEAST_S = 1.0


def find_walking(motions: Sequence[Motion]) -> np.ndarray:
    """When the person walks, with the first and last steps inside.

    Parameters
    ----------
    motions : sequence of Motion
        All sensors over the same time.

    Returns
    -------
    ndarray, shape (stretches, 2)
        In seconds, sorted and disjoint.

    Notes
    -----
    1. The lower legs decide wherever one of them moves, since they tell steps from pedalling and trembling best.
    2. Elsewhere the lower back decides, then the chest, then a thigh. So a sensor on a table hides no walking.
    3. A wrist decides only where no other sensor recorded, since arms also move in rhythm on a person who sits.

    References
    ----------
    ambulo's own design: it needs no training and no known mounting.
    """
    motions = [motion for motion in motions if shows_walking(motion)]
    found, decided = [], np.empty((0, 2))
    for segments in BEST_FIRST:
        own = [motion for motion in motions if motion.segment in segments]
        found += [subtract(_walking(motion), decided) for motion in own]
        if own and (motions := [motion for motion in motions if motion.segment not in segments]):
            only_wrists_left = all(motion.segment == "wrist" for motion in motions)
            decided = _union([decided, *map(_span if only_wrists_left else _moving, own)])
    walking = merged(_union(found), 1e-6)
    return walking[durations(walking) >= LEAST_S]


def shows_walking(motion: Motion) -> bool:
    """Whether a sensor can tell walking: any kind on a leg, and acceleration with gravity on the trunk or a wrist."""
    return motion.segment in (*LOWER_LEG, "thigh") or (motion.acc_m_s2 is not None and motion.segment != "forehead")


def _walking(motion: Motion) -> np.ndarray:
    found_s = swinging(motion) if motion.segment in LOWER_LEG or motion.acc_m_s2 is None else bouncing(motion)
    return found_s.clip(motion.start_s, motion.end_s)


def _span(motion: Motion) -> np.ndarray:
    return np.array([[motion.start_s, motion.end_s]])


def _moving(motion: Motion) -> np.ndarray:
    """When a sensor moves at all, and `STILL_S` on each side."""
    values = next(own for own in (motion.acc_m_s2, motion.freeacc_m_s2, motion.gyr_rad_s) if own is not None)
    means, first_s = coarse(values, motion.start_s, motion.rate_hz)
    moving_s = first_s + runs(power(means - averaged(means, 1.0)) > STILL_SIZE**2) / COARSE_HZ
    return merged(moving_s + np.array([-STILL_S, STILL_S])).clip(motion.start_s, motion.end_s)


def _union(several: Sequence[np.ndarray]) -> np.ndarray:
    spans = np.concatenate([np.empty((0, 2)), *several])
    return merged(spans[spans[:, 0].argsort()])
