"""One simulated person doing one task: limbs swing as sinusoids of the gait phase, and the ground pushes back."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ambulo.core.recording import GRAVITY_M_S2, SITES, Recording

RATE_HZ = 100
STANCE_SHARE = 0.62
PACES = {"SelfPace": 1.0, "HurriedPace": 1.2, "TUG": 1.0, "TandemGait": 0.6, "Balance": 0.0}
# Swing in rad, its delay in cycles, the sensor's distance from the joint in m, and its share of a freeze's trembling.
SEGMENTS = {
    "forehead": (0.01, 0.0, 0.0, 0.1),
    "sternum": (0.02, 0.0, 0.0, 0.2),
    "lower_back": (0.02, 0.0, 0.0, 0.4),
    "wrist": (0.3, 0.5, 0.5, 0.1),
    "thigh": (0.3, 0.9, 0.25, 0.8),
    "shank": (0.45, 0.05, 0.3, 1.0),
    "ankle": (0.45, 0.05, 0.4, 1.2),
    "foot": (0.55, 0.08, 0.45, 1.2),
}


class Participant(NamedTuple):
    """One simulated person's row in the table of participants."""

    group: str
    age: int
    sex: str
    mass_kg: float
    height_cm: int
    centre: str
    source: str


@dataclass(frozen=True)
class Walker:
    """How one simulated person moves.

    Attributes
    ----------
    mass_kg : float
    stride_hz : float
        Strides a second, at their own pace.
    vigour : float
        Scales every swing. It is about 1, and Parkinson's disease lowers it.
    tremor_rad : float
        The amplitude of a 4.8 Hz tremor of the right wrist.
    freezes_per_min : float
        How soon, on average, the next freeze comes while they walk.
    """

    mass_kg: float
    stride_hz: float
    vigour: float
    tremor_rad: float
    freezes_per_min: float

    def perform(self, task: str, duration_s: float, rng: np.random.Generator) -> Recording:
        """Record one of the tasks in `PACES`, at `RATE_HZ`.

        Returns
        -------
        Recording
            Every site's acceleration and gyroscope, with axes forward, left and up; each foot's force; and `fog`.

        Notes
        -----
        1. Draw the freezes. Strides shorten and quicken before each, and give way to trembling at about 5 Hz.
        2. Advance the gait phase at a wandering rate. Each foot's force is two humps of that phase.
        3. The forces bounce and surge the whole body, and each segment swings about its joint.
        4. Turn each sensor's acceleration, with gravity and noise, into its own pitching frame.

        References
        ----------
        ambulo's own design: just enough of walking to take every job through its paces. It is fitted to no real person.
        """
        time_s = np.arange(round(duration_s * RATE_HZ)) / RATE_HZ
        walking = (time_s > 2) & (time_s < duration_s - 1.5) & (PACES[task] > 0)
        frozen = _freezes(time_s, self.freezes_per_min, rng) & walking
        # Steps shorten and quicken before a freeze.
        failing = _smooth(frozen | np.roll(frozen, -2 * RATE_HZ), 2.0)
        stride = _smooth(walking & ~frozen, 0.6) * (1 - 0.5 * failing)
        wander = _smooth(rng.normal(size=len(time_s)), 1.5)
        phase = np.cumsum(self.stride_hz * PACES[task] ** 0.5 * (1 + 0.3 * failing + 0.3 * wander)) / RATE_HZ
        trembling = _smooth(frozen, 0.4) * _irregular(time_s, 5.0, rng)
        forces = {side: _foot_force(phase + shift) for side, shift in (("l", 0), ("r", 0.5))}
        forces = {side: stride * force + (1 - stride) / 2 for side, force in forces.items()}
        bounce = (forces["l"] + forces["r"] - 1) * GRAVITY_M_S2
        surge = -0.8 * np.gradient(_smooth(bounce, 0.15)) * RATE_HZ / (4 * np.pi * self.stride_hz)
        sway = 0.9 * stride * np.sin(2 * np.pi * phase)
        turning = _smooth((time_s % 12 > 10) & walking & (task == "TUG"), 0.8) * np.pi / 2
        channels = {"fog": frozen, **{f"vgrf_{s}_n": f * self.mass_kg * GRAVITY_M_S2 for s, f in forces.items()}}
        for site in SITES:
            swing, delay, length_m, shaken = SEGMENTS[site.removesuffix("_l").removesuffix("_r")]
            cycle = 2 * np.pi * (phase - delay + 0.5 * site.endswith("_r"))
            pitch = -swing * self.vigour * PACES[task] * stride * (np.cos(cycle) + 0.25 * np.sin(2 * cycle))
            tremor = self.tremor_rad * (site == "wrist_r") * np.sin(2 * np.pi * 4.8 * time_s)
            pitch += tremor + 0.004 * shaken * trembling[0]
            rate = np.gradient(pitch) * RATE_HZ
            world = np.array([surge - length_m * np.gradient(rate) * RATE_HZ, sway, bounce + length_m * rate**2])
            world += 1.6 * shaken * trembling + rng.normal(0, 0.03, world.shape)
            forward, left, up = world[0], world[1], world[2] + GRAVITY_M_S2
            cos, sin = np.cos(pitch), np.sin(pitch)
            channels[f"{site}_acc"] = np.column_stack([cos * forward - sin * up, left, sin * forward + cos * up])
            channels[f"{site}_freeacc"] = world.T
            turns = np.column_stack([0.08 * sway - sin * turning, rate, cos * turning])
            channels[f"{site}_gyr"] = turns + rng.normal(0, 0.01, turns.shape)
        return Recording(time_s, channels, RATE_HZ)


def _smooth(values: np.ndarray, width_s: float) -> np.ndarray:
    window = np.hanning(round(width_s * RATE_HZ) | 1)
    return np.convolve(values, window / window.sum(), "same")


def _irregular(time_s: np.ndarray, hz: float, rng: np.random.Generator) -> np.ndarray:
    """Three axes of oscillation whose rate and size drift, with a slower shift of weight beneath."""
    drift = np.array([_smooth(rng.normal(size=len(time_s)), 0.5) for _ in range(6)])
    angle = 2 * np.pi * np.cumsum(hz * (1 + drift[:3]), axis=1) / RATE_HZ
    return (1 + 2 * drift[3:]) * (np.sin(angle) + 0.6 * np.sin(angle / 2)) * np.array([[0.7], [1.0], [0.6]])


def _freezes(time_s: np.ndarray, per_min: float, rng: np.random.Generator) -> np.ndarray:
    frozen, start_s = np.zeros(len(time_s), bool), 5.0
    while per_min and (start_s := start_s + rng.exponential(60 / per_min)) < time_s[-1] - 4:
        end_s = start_s + rng.uniform(2.5, 8)
        frozen |= (time_s >= start_s) & (time_s < end_s)
        start_s = end_s + 5
    return frozen


def _foot_force(phase: np.ndarray) -> np.ndarray:
    """Two humps in stance, in body weights, and half a body weight on average."""
    stance = np.pi * np.minimum(phase % 1 / STANCE_SHARE, 1)
    return np.maximum(np.sin(stance) + 0.3 * np.sin(3 * stance), 0) * np.pi / (4 * STANCE_SHARE * 1.1)
