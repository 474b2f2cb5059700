"""When a person walks or attempts to, as far as their activity shows."""

import numpy as np

from ambulo.activity.record import Activity
from ambulo.core.intervals import bounds, merged

ATTEMPT_S = 3.0
"""So near to walking or turning, a person counts as attempting to walk."""


def attempts_s(activity: Activity) -> np.ndarray:
    """The time within `ATTEMPT_S` of walking or turning, as sorted and disjoint bounds of shape (spans, 2)."""
    moving_s = np.concatenate([bounds(activity.walking), bounds(activity.turns)])
    return merged(moving_s[np.argsort(moving_s[:, 0])] + np.array([-ATTEMPT_S, ATTEMPT_S]))
