"""A graph convolution as few products over channels: 30 for each frame, where the plain one takes 66."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ambulo.screen.encoder.skeleton import CHAINS, JOINTS

MAX_SPREAD = 8
"""How unequally the modes may scale the joints. Rounding errors grow by as much."""


class Terms(NamedTuple):
    """Each term sums some joints, multiplies them by a blend of the three groups' weights, and adds that to joints."""

    sources: np.ndarray
    """Shape (terms, JOINTS)."""
    blends: np.ndarray
    """Shape (terms, 3)."""
    targets: np.ndarray
    """Shape (terms, JOINTS)."""


def graph_terms(links: np.ndarray) -> Terms:
    """Terms that add up to the convolution over these links.

    Parameters
    ----------
    links : ndarray, shape (3, JOINTS, JOINTS)
        By group, source and target.

    Notes
    -----
    1. Where joints are linked both ways, take the modes of those links. A mode serves the first two groups at once.
    2. Each link that is left goes into a term for its source or for its target, whichever needs fewer.

    References
    ----------
    The graph Fourier transform: Shuman et al. (2013), The emerging field of signal processing on graphs.
    """
    left, joint = links.astype(np.float64), np.eye(JOINTS)
    terms = [modes] if (modes := _modes(left)) else []
    if modes:
        covered = modes.sources.any(axis=0)
        left[:2, np.outer(covered, covered)] = 0
    for group, blend in zip(left, np.eye(3)):
        sends, receives = group.any(axis=1), group.any(axis=0)
        by_source = sends.sum() < receives.sum()
        sources, targets = (joint[sends], group[sends]) if by_source else (group.T[receives], joint[receives])
        terms.append(Terms(sources, np.tile(blend, (len(sources), 1)), targets))
    return Terms(*map(np.vstack, zip(*terms)))


def _modes(links: np.ndarray) -> Terms | None:
    """None where training has left links of opposite signs or very unequal sizes, whose modes would round badly."""
    own = links[0].diagonal()
    if not own.all():
        return None
    relative = links[1] / own
    # On a tree, scaling each joint makes the links symmetric, and so the modes real and orthogonal.
    scale, mutual = np.ones(JOINTS), relative * relative.T > 0
    for parent, child in (pair for chain in CHAINS for pair in pairwise(chain) if mutual[pair]):
        scale[child] = scale[parent] * np.sqrt(relative[child, parent] / relative[parent, child])
    inside = mutual.any(axis=0)
    symmetric = (relative * scale / scale[:, None])[np.ix_(inside, inside)]
    if not np.allclose(symmetric, symmetric.T, rtol=1e-9, atol=0) or scale.max() > MAX_SPREAD * scale.min():
        return None
    strengths, shapes = np.linalg.eigh(symmetric)
    if abs(strengths).max(initial=0) > MAX_SPREAD:
        return None
    shapes = shapes.T @ np.eye(JOINTS)[inside]
    blends = np.column_stack([np.ones_like(strengths), strengths, np.zeros_like(strengths)])
    return Terms(shapes * scale, blends, shapes * own / scale)
