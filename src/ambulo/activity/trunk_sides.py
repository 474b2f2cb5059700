"""Which foot made each contact, from the sway of the trunk, however its sensor is turned."""

import numpy as np

from ambulo.activity.trunk_signal import LONGEST_STEP_S, Trunk, dot

# Parts of the gait cycle, in steps from a contact.
PUSH, BRAKING, SINGLE_SUPPORT, SWING_END = (-0.35, 0.0), (0.1, 0.45), (0.4, 0.9), (-0.4, 0.2)
POOL_S = 20.0
"""Left is found from the steps this long before and after a contact."""
TWIST_WEIGHT = 0.5
"""Under 1, since some people's pelvis twists the other way: it decides only where the braking is unclear."""
NEIGHBOUR_WEIGHTS = (0.7, 0.5, 0.35)
LEAST_VOTE = 0.1


def sides(trunk: Trunk, rows: np.ndarray, time_s: np.ndarray) -> np.ndarray:
    """The side of each contact, of shape (contacts,): `l`, `r`, or an empty string where the evidence cancels.

    Parameters
    ----------
    rows, time_s : ndarray, shape (contacts,)
        Where the contacts lie in `trunk`, and when.

    Notes
    -----
    1. A foot that stands alone pushes the trunk towards the other side. A contact's sway is the level acceleration in
       the single support before it, less that in the one after it. It points to the side of the foot that landed.
    2. The trunk speeds up before a contact and brakes after it, which gives forward, and with up, left.
    3. With a gyroscope: the pelvis mostly twists to the right as the left foot lands, which also tells left.
    4. Pool both over `POOL_S`, and turn the result towards the line along which the trunk sways.
    5. Each contact votes by its leftward sway, and gives its neighbours the opposite vote where steps are regular.

    References
    ----------
    ambulo's own design, after Zijlstra and Hof 2003, doi:10.1016/S0966-6362(02)00190-X, and for the twist McCamley et
    al. 2012, doi:10.1016/j.gaitpost.2012.02.019.
    """
    steps = _Steps(rows, time_s, trunk.rate_hz)
    if not steps.linked.any():
        return np.full(len(rows), "")
    level = np.cumsum(trunk.level_m_s2, axis=1, dtype=float)
    sway = steps.mean(level, SINGLE_SUPPORT, later=-1) - steps.mean(level, SINGLE_SUPPORT)
    forward = _unit(steps.mean(level, PUSH) - steps.mean(level, BRAKING))
    towards = _unit(sway)
    left = np.cross(trunk.up[:, rows.astype(int)], forward, axis=0)
    if trunk.yaw_rad_s is not None:
        yaw = np.cumsum(trunk.yaw_rad_s, dtype=float)
        before, own, after = (steps.mean(yaw, SWING_END, later) for later in (-1, 0, 1))
        left += TWIST_WEIGHT * np.sign(before + after - 2 * own) * towards
    left = np.einsum("ijn,jn->in", steps.pooled(towards[:, None] * towards), steps.pooled(left))

    leftward = dot(sway, _unit(left))
    vote = steps.with_neighbours(np.tanh(leftward / (steps.pooled(abs(leftward)) + 1e-9)))
    return np.where((abs(vote) > LEAST_VOTE) & steps.linked, np.where(vote > 0, "l", "r"), "")


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.sqrt(dot(vectors, vectors)) + 1e-9)


class _Steps:
    """The steps before and after each contact. At the end of a walk, the one step serves for both."""

    def __init__(self, rows: np.ndarray, time_s: np.ndarray, rate_hz: int) -> None:
        self.rows = rows
        self.pool = np.searchsorted(time_s, [time_s - POOL_S, time_s + POOL_S])
        self.is_step = np.diff(time_s) <= LONGEST_STEP_S
        samples = np.diff(time_s) * rate_hz * self.is_step
        before, after = np.append(0, samples), np.append(samples, 0)
        self.before, self.after = before + (before == 0) * after, after + (after == 0) * before
        self.linked = self.after > 0

    def mean(self, running_sum: np.ndarray, part: tuple[float, float], later: int = 0) -> np.ndarray:
        """A signal's mean over a part of the cycle, `later` steps on from each contact."""
        ends = [self.rows + (at + later) * (self.before if at + later < 0 else self.after) for at in part]
        start, end = np.array(ends).astype(int).clip(0, running_sum.shape[-1] - 1)
        return (running_sum[..., end] - running_sum[..., start]) / np.maximum(end - start, 1)

    def pooled(self, values: np.ndarray) -> np.ndarray:
        """The mean over the contacts within `POOL_S` of each."""
        start, end = self.pool
        total = np.cumsum(values, axis=-1)
        return (total[..., end - 1] - total[..., start] + values[..., start]) / (end - start)

    def with_neighbours(self, own: np.ndarray) -> np.ndarray:
        """Feet alternate, but a step far from the usual time may hide a missed contact or end in a false one."""
        ratio = np.maximum(self.after, 1) / np.maximum(self.pooled(self.after), 1)
        link = -np.exp(-((2 * np.log(ratio[:-1])) ** 2)) * self.is_step
        vote = earlier = later = own
        for weight in NEIGHBOUR_WEIGHTS:
            earlier, later = np.r_[0, link * earlier[:-1]], np.r_[link * later[1:], 0]
            vote = vote + weight * (earlier + later)
        return vote
