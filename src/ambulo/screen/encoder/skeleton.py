"""The encoder's skeleton, and how sensors become its input."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ambulo.core.recording import other_side

JOINTS, WIDTH = 22, 512
"""An embedding has WIDTH values."""
FRAMES, PERIOD = 200, 40
"""A 2 s window at 20 Hz has PERIOD frames, and is repeated to fill FRAMES."""
CHAINS = ((0, 1, 2, 3, 4), (0, 5, 6, 7, 8), (0, 9, 10, 11, 12, 13), (11, 14, 15, 16, 17), (11, 18, 19, 20, 21))
"""Joints that are linked in a row: the legs, the spine and the arms."""
LEGS = ("thigh", "shank", "ankle", "foot")
JOINT_OF = {"lower_back": 9, "sternum": 11, "forehead": 13, "wrist_l": 17, "wrist_r": 21} | {
    f"{segment}_{side}": first + step for side, first in (("l", 1), ("r", 5)) for step, segment in enumerate(LEGS)
}


def joint_of(site: str, legs: str) -> int:
    """The joint that a site feeds. With `legs="paper"` the legs change sides, as in the screening paper's Table 4."""
    return JOINT_OF[other_side(site) if legs == "paper" and site.startswith(LEGS) else site]


def adjacency() -> np.ndarray:
    """The skeleton's links in three groups: self-loops, from a joint no nearer to the root, and from a nearer one.

    Returns
    -------
    ndarray, shape (3, JOINTS, JOINTS)
        By group, source and target. The links into a joint sum to 1.
    """
    links = np.eye(JOINTS)
    for chain in CHAINS:
        for one, other in pairwise(chain):
            links[one, other] = links[other, one] = 1
    distance = np.where(np.arange(JOINTS) == 0, 0, np.where(links[0], 1, 2))
    itself, nearer = np.eye(JOINTS, dtype=bool), distance[:, None] < distance[None]
    return (np.stack([itself, ~itself & ~nearer, nearer]) * links / links.sum(axis=0)).astype(np.float32)


def on_skeleton(windows: np.ndarray, sites: Sequence[str], legs: str) -> np.ndarray:
    """Resample windows to the encoder's 20 Hz, and put each sensor on its joint.

    Parameters
    ----------
    windows : ndarray, shape (windows, samples, sites, 3)
        2 s each, in m/s², or rad/s for angular velocity. NaN counts as zero.

    Returns
    -------
    ndarray, shape (windows, PERIOD, JOINTS, 3)
        Joints without a sensor are zero.
    """
    from scipy.signal import resample

    frames = np.zeros((len(windows), PERIOD, JOINTS, 3), np.float32)
    frames[:, :, [joint_of(site, legs) for site in sites]] = resample(np.nan_to_num(windows), PERIOD, axis=1)
    return frames
