"""How each part of a simulated body moves, and what a sensor on it measures. Axes are forward, left and up."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ambulo.core.recording import GRAVITY_M_S2

RATE_HZ = 100
STANCE_SHARE = 0.62
USUAL_STRIDE_M, LEG_M = 1.3, 0.9
"""The curves below are those of such a stride, and shrink with it."""
_CYCLE = np.arange(1000) / 1000


def _periodic(knots: Mapping[float, float], width: float = 0.12) -> np.ndarray:
    """A curve over the gait cycle, from one foot's contact, with its corners rounded over `width` of the cycle."""
    window = np.hanning(round(width * len(_CYCLE)) | 1)
    corners = np.interp(_CYCLE, list(knots), list(knots.values()), period=1)
    return np.convolve(np.tile(corners, 3), window / window.sum(), "same")[len(_CYCLE) : -len(_CYCLE)]


# Pitch is positive where the top leans forward or the toes go down, in rad.
_PITCH = {
    "foot": _periodic({0.06: 0, 0.42: 0, 0.52: 0.25, 0.64: 1.25, 0.74: 0.8, 0.86: 0.1, 0.99: -0.45}, 0.1),
    "shank": _periodic({0.02: -0.3, 0.12: -0.02, 0.42: 0.28, 0.54: 0.55, 0.67: 1.05, 0.8: 0.45, 0.96: -0.44}, 0.14),
    "thigh": _periodic({0.1: -0.38, 0.54: 0.3, 0.84: -0.48}, 0.25),
    "wrist": 0.3 * np.cos(2 * np.pi * _CYCLE),
}
_PITCH["ankle"] = _PITCH["shank"]
_FOOT_SPEED = _periodic({0.01: 0, 0.46: 0, 0.56: 0.2, 0.68: 0.8, 0.84: 1.1, 0.92: 0.95})
_FOOT_SPEED /= _FOOT_SPEED.mean()
_FOOT_LIFT_M = _periodic({0.03: 0, 0.4: 0, 0.55: 0.04, 0.7: 0.2, 0.88: 0.03}, 0.2)
# A left leg swings out and twists. A right one is its mirror.
_FOOT_OUT_M = _periodic({0.0: 0, 0.58: 0, 0.7: -0.015, 0.85: 0.015}, 0.2)
_TWIST = _periodic({0.0: 0, 0.1: -0.08, 0.48: 0, 0.66: 0.2, 0.9: -0.02})
_JOLT_M = 0.01 * np.sin(2 * np.pi * 8 * _CYCLE) ** 3 * np.exp(-_CYCLE / 0.05)
"""The ringing after the heel strikes."""
# The trunk speeds up as it falls towards each contact, and is braked by it.
_SURGE_M_S2 = _periodic({0.0: 2.2, 0.07: -2.2, 0.25: 0, 0.5: 2.2, 0.57: -2.2, 0.75: 0}, 0.05)
_PELVIS_ROLL = _periodic({0.12: 0.05, 0.3: 0, 0.47: 0, 0.62: -0.05, 0.8: 0, 0.97: 0})


class Segment(NamedTuple):
    """Where a sensor sits, and what reaches it."""

    above_m: float
    """Above the point that carries it: the ankle for the lower leg, and else the hip or the shoulder."""
    shaken: float
    """Its share of a freeze's trembling."""
    sitting_rad: float
    """Its pitch in a chair. In bed, all lies on its back."""


SEGMENTS = {
    "forehead": Segment(0.0, 0.1, 0.0),
    "sternum": Segment(0.0, 0.2, -0.15),
    "lower_back": Segment(0.0, 0.4, -0.2),
    "wrist": Segment(-0.5, 0.1, -1.2),
    "thigh": Segment(-0.25, 0.8, -1.5),
    "shank": Segment(0.12, 1.0, 0.0),
    "ankle": Segment(0.04, 1.2, 0.0),
    "foot": Segment(0.0, 1.2, 0.0),
}
_LOWER_LEG = ("shank", "ankle", "foot")


@dataclass(frozen=True)
class Movement:
    """What the whole body does. Each array has shape (samples,), but the last two, which have (3, samples)."""

    phase: np.ndarray
    """In strides. The left foot lands at each whole one."""
    stride_m: np.ndarray
    """The length of the stride in progress, and 0 at rest."""
    turning_rad_s: np.ndarray
    sitting: np.ndarray
    lying: np.ndarray
    """How far into the chair or the bed, from 0 to 1."""
    sway_rad: np.ndarray
    tremor_rad: np.ndarray
    trembling_m_s2: np.ndarray
    rocking_rad: np.ndarray
    """Shape (3, samples): the roll, pitch and yaw of a freeze's attempts to step."""

    def travel_m(self, side: str) -> np.ndarray:
        """How far one foot has gone, with shape (samples,)."""
        return np.cumsum(self.stride_m * _at(_FOOT_SPEED, self.cycle(side)) * np.gradient(self.phase))

    def cycle(self, side: str) -> np.ndarray:
        """Where in `_CYCLE` this side is, with shape (samples,)."""
        return (self.phase + 0.5 * (side == "r")) % 1


class Sensed(NamedTuple):
    """What a perfect sensor measures, each of shape (3, samples)."""

    free_m_s2: np.ndarray
    """Without gravity, along the level axes of the walk."""
    pitch_rad: np.ndarray
    roll_rad: np.ndarray
    yaw_rad_s: np.ndarray
    """These three have shape (samples,)."""

    def in_own_axes(self) -> tuple[np.ndarray, np.ndarray]:
        """The acceleration with gravity and the angular velocity, each of shape (3, samples)."""
        forward, left, up = self.free_m_s2
        angles = (self.pitch_rad.astype(np.float32), self.roll_rad.astype(np.float32))
        (cos, cos_roll), (sin, sin_roll) = np.cos(angles), np.sin(angles)

        def turned(x: np.ndarray | float, y: np.ndarray, z: np.ndarray) -> np.ndarray:
            x, z = cos * x - sin * z, sin * x + cos * z
            return np.array([x, cos_roll * y + sin_roll * z, cos_roll * z - sin_roll * y])

        gyr = turned(0, _rate(self.pitch_rad), self.yaw_rad_s)
        gyr[0] += _rate(self.roll_rad)
        return turned(forward, left, up + GRAVITY_M_S2), gyr


def foot_force(phase: np.ndarray) -> np.ndarray:
    """Two humps in stance, in body weights, and half a body weight on average. It has the shape of `phase`.

    Parameters
    ----------
    phase : ndarray, shape (samples,)
    """
    stance = np.pi * np.minimum(phase % 1 / STANCE_SHARE, 1)
    return np.maximum(np.sin(stance) + 0.3 * np.sin(3 * stance), 0) * np.pi / (4 * STANCE_SHARE * 1.1)


def sense(movement: Movement, sites: Collection[str]) -> dict[str, Sensed]:
    """What the sensor at each of these sites measures."""
    size, zero = movement.stride_m / USUAL_STRIDE_M, np.zeros(len(movement.phase))
    trunk_m_s2, sensed = _trunk_acceleration(movement), {}
    for side, names in {"": list(SEGMENTS)[:3], "l": list(SEGMENTS)[3:], "r": list(SEGMENTS)[3:]}.items():
        cycle, outward = movement.cycle(side), size * (-1 if side == "r" else 1)
        lift_m = size * _at(_FOOT_LIFT_M + _JOLT_M, cycle)
        forward_m = movement.travel_m(side) + size * _at(_JOLT_M, cycle)
        foot_m_s2 = _rate(_rate(np.array([forward_m, outward * _at(_FOOT_OUT_M, cycle), lift_m])))
        for name in names:
            if (site := f"{name}_{side}" if side else name) not in sites:
                continue
            segment, roll, yaw_rad_s = SEGMENTS[name], zero, movement.turning_rad_s
            pitch = size * _at(_PITCH[name], cycle) if side else 0.015 * size * np.sin(4 * np.pi * cycle)
            pitch += segment.sitting_rad * movement.sitting - np.pi / 2 * movement.lying
            pitch += (name != "foot") * movement.sway_rad + 0.004 * segment.shaken * movement.trembling_m_s2[0]
            if not side:
                roll = size * _at(_PELVIS_ROLL, cycle)
                yaw_rad_s = yaw_rad_s + _rate(-0.06 * size * np.cos(2 * np.pi * cycle))
            elif name == "foot":
                yaw_rad_s = yaw_rad_s * _at(_FOOT_SPEED, cycle)  # It turns only in the air.
            elif name != "wrist":
                yaw_rad_s = yaw_rad_s + _rate(outward * _at(_TWIST, cycle))
            elif side == "r":
                pitch += movement.tremor_rad
            rocking_rad = segment.shaken * movement.rocking_rad
            roll, pitch, yaw_rad_s = roll + rocking_rad[0], pitch + rocking_rad[1], yaw_rad_s + _rate(rocking_rad[2])
            about_joint_m = segment.above_m * np.array([np.sin(pitch), zero, np.cos(pitch)])
            free = (foot_m_s2 if name in _LOWER_LEG else trunk_m_s2) + _rate(_rate(about_joint_m))
            free += 1.6 * segment.shaken * movement.trembling_m_s2
            sensed[site] = Sensed(free, pitch, roll, yaw_rad_s)
    return sensed


def _trunk_acceleration(movement: Movement) -> np.ndarray:
    """The trunk vaults over the leg, and is lowest while both feet are down."""
    size, cycle = movement.stride_m / USUAL_STRIDE_M, movement.cycle("l")
    # About a fifth of a step comes from the feet's rolling and the pelvis's turning, and does not lower the trunk.
    drop_m = LEG_M - np.sqrt(LEG_M**2 - (0.8 * movement.stride_m / 4) ** 2)
    step = 4 * np.pi * (cycle - 0.07)
    height_m = -drop_m / 2 * (np.cos(step) + 0.05 * np.cos(2 * step)) + 0.03 * size * _at(_JOLT_M, cycle % 0.5)
    speed_m_s = movement.stride_m * _rate(movement.phase)
    left = -0.7 * size * np.sin(2 * np.pi * (cycle - 0.05)) + 0.3 * speed_m_s * movement.turning_rad_s
    return np.array([size * _at(_SURGE_M_S2, cycle), left, _rate(_rate(height_m))])


def _at(curve: np.ndarray, cycle: np.ndarray) -> np.ndarray:
    return np.interp(cycle, np.r_[_CYCLE, 1], np.r_[curve, curve[0]])


def _rate(values: np.ndarray) -> np.ndarray:
    return np.gradient(values, 1 / RATE_HZ, axis=-1)
