"""The encoder's skeleton, and how sensors become its input."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ambulo.core.recording import other_side

JOINTS, FRAMES, PERIOD, WIDTH = 22, 200, 40, 512
"""A 2 s window at 20 Hz has PERIOD frames, and is repeated to fill FRAMES."""
CHAINS = ((0, 1, 2, 3, 4), (0, 5, 6, 7, 8), (0, 9, 10, 11, 12, 13), (11, 14, 15, 16, 17), (11, 18, 19, 20, 21))
LEGS = ("thigh", "shank", "ankle", "foot")
JOINT_OF = {"lower_back": 9, "sternum": 11, "forehead": 13, "wrist_l": 17, "wrist_r": 21} | {
    f"{segment}_{side}": first + step for side, first in (("l", 1), ("r", 5)) for step, segment in enumerate(LEGS)
}


def joint_of(site: str, legs: str) -> int:
    """The screening paper's Table 4 has the legs the other way round from UniMTS."""
    return JOINT_OF[other_side(site) if legs == "paper" and site.startswith(LEGS) else site]


def adjacency() -> np.ndarray:
    """Self-loops, links from a joint no nearer to the root, and links from a nearer one; each column sums to 1."""
    links = np.eye(JOINTS)
    for chain in CHAINS:
        for one, other in pairwise(chain):
            links[one, other] = links[other, one] = 1
    distance = np.where(np.arange(JOINTS) == 0, 0, np.where(links[0], 1, 2))
    itself, nearer = np.eye(JOINTS, dtype=bool), distance[:, None] < distance[None]
    return (np.stack([itself, ~itself & ~nearer, nearer]) * links / links.sum(axis=0)).astype(np.float32)


def on_skeleton(windows: np.ndarray, sites: Sequence[str], legs: str) -> np.ndarray:
    """From (windows, samples, sites, 3) to (windows, PERIOD, JOINTS, 3). Joints without a sensor stay zero."""
    from scipy.signal import resample

    frames = np.zeros((len(windows), PERIOD, JOINTS, 3), np.float32)
    frames[:, :, [joint_of(site, legs) for site in sites]] = resample(np.nan_to_num(windows), PERIOD, axis=1)
    return frames
