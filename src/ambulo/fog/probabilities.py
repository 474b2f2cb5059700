"""What every freezing method gives for a decision."""

from typing import NamedTuple

import numpy as np


class Probabilities(NamedTuple):
    """The outputs of a method's graph, in its order. From the graph's (decisions, 3) array: `Probabilities(*array.T)`.

    Attributes
    ----------
    p_fog : ndarray, shape (decisions,)
        The chance that the person is frozen.
    p_prefog : ndarray, shape (decisions,)
        The chance that the person is not frozen, and that a freeze starts within 5 s.
    p_hindsight : ndarray, shape (decisions,)
        The chance that the person was frozen the model's `hindsight_s` earlier.
    """

    p_fog: np.ndarray
    p_prefog: np.ndarray
    p_hindsight: np.ndarray
