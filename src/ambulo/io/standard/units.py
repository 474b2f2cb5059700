"""Decides the unit of each channel. Units are converted here and nowhere else."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ambulo.core.errors import InputError
from ambulo.core.recording import GRAVITY_M_S2, LIMBS, kind_of, sensor_of
from ambulo.io.raw import BY_CONVENTION

ACC_TO_SI = {"m/s2": 1.0, "g": GRAVITY_M_S2, "mg": GRAVITY_M_S2 / 1000}
GYR_TO_SI = {"rad/s": 1.0, "deg/s": np.pi / 180}
SPELLINGS = {
    "m/s2": r"m(/|_|per)?s(ec)?(-?2|s|/s)|mps2",
    "g": r"gs?",
    "mg": r"mg|millig",
    "rad/s": r"rad(ians?)?(/|_|per)?s(ec(ond)?)?(-1)?",
    "deg/s": r"(deg(rees?)?|°|º)(/|_|per)?s(ec(ond)?)?(-1)?|dps",
}
# One sample in a hundred faster than this is no human movement in rad/s, but an everyday one in deg/s.
MAX_LIMB_RAD_S, MAX_TRUNK_RAD_S = 25.0, 8.0
PROBE_SAMPLES = 1 << 16


class Verdict(NamedTuple):
    """How to read a channel, or why it cannot be read."""

    channel: str
    unit: str = ""
    to_si: float = 1.0
    note: str = ""
    withheld: str = ""


@lru_cache(maxsize=256)
def spelled_unit(text: str) -> str | None:
    plain = re.sub(r"[][()\s^*·.]", "", text.lower().replace("²", "2"))
    return next((unit for unit, spelling in SPELLINGS.items() if re.fullmatch(spelling, plain)), None)


def as_stated(channel: str, unit: str) -> Verdict:
    return Verdict(channel, unit, (ACC_TO_SI | GYR_TO_SI).get(unit, 1.0))


def judge_unit(channel: str, values: np.ndarray, rate_hz: float, stated: str | None) -> Verdict:
    """Judge a channel from its first measured `values` and the unit that the user or the file states."""
    kind = kind_of(channel)
    if kind == "mag":
        return Verdict(channel, stated if stated and stated != BY_CONVENTION else "as recorded")
    factors, option = (GYR_TO_SI, "--gyr-unit") if kind == "gyr" else (ACC_TO_SI, "--acc-unit")
    unit = spelled_unit(stated) if stated and stated != BY_CONVENTION else None
    remedy = f"give {option} {' or '.join(factors)}"
    if stated not in (None, BY_CONVENTION) and unit not in factors:
        return Verdict(channel, withheld=f"'{stated}' is not a known unit for {channel}: {remedy}")
    values = values[:PROBE_SAMPLES]
    if kind == "gyr":
        return _gyroscope(channel, values, unit, stated == BY_CONVENTION, remedy)
    note = ""
    if kind == "acc":
        level, steady = _gravity(values, rate_hz)
        shown = next((u for u, to_si in ACC_TO_SI.items() if steady and 0.6 < level * to_si / GRAVITY_M_S2 < 1.7), None)
        if shown and unit not in (None, shown):
            raise InputError(f"{channel} is said to be in {unit}, but gravity shows {shown}. Give --acc-unit {shown}.")
        if shown:
            return Verdict(channel, shown, ACC_TO_SI[shown])
        level_g = level * ACC_TO_SI[unit or "m/s2"] / GRAVITY_M_S2
        if steady and level_g > 0.3:
            return Verdict(channel, withheld=f"{channel} rests at {level:.4g}, which is gravity in no known unit")
        if level_g < 0.6 or not (unit or stated):
            note = f"{channel} has no gravity, so it was read as {sensor_of(channel)}_freeacc."
        if not (unit or stated):
            return Verdict(channel, withheld=f"{channel} has no gravity, so its unit is not known either: {remedy}")
    if not (unit or stated):
        return Verdict(channel, withheld=f"the unit of {channel} is not stated: {remedy}")
    unit = unit or "m/s2"
    return Verdict(f"{sensor_of(channel)}_freeacc" if note else channel, unit, ACC_TO_SI[unit], note)


def _gravity(values: np.ndarray, rate_hz: float) -> tuple[float, bool]:
    """The typical length of the mean vector over a second, and whether it outweighs the movement around it.

    The second matters because walking without gravity, in m/s², has about the size of gravity in g.
    """
    width = min(len(values), max(1, round(rate_hz)))
    seconds = values[: len(values) // width * width].reshape(-1, width, 3)
    level = np.linalg.norm(np.full(width, 1 / width, np.float32) @ seconds, axis=1)
    share = level / np.maximum(np.sqrt(seconds**2 @ np.ones(3, np.float32)).mean(axis=1), 1e-12)
    return float(np.sort(level)[len(level) // 2]), bool(np.count_nonzero(share > 0.6) > len(share) / 2)


def _gyroscope(channel: str, values: np.ndarray, unit: str | None, by_convention: bool, remedy: str) -> Verdict:
    if unit:
        return Verdict(channel, unit, GYR_TO_SI[unit])
    if not by_convention:
        return Verdict(channel, withheld=f"the unit of {channel} is not stated: {remedy}")
    limit = MAX_LIMB_RAD_S if channel.startswith(LIMBS) else MAX_TRUNK_RAD_S
    if np.count_nonzero(abs(values) > limit) > 0.01 * len(values):
        return Verdict(channel, withheld=f"{channel} is too fast to be in rad/s: {remedy}")
    return Verdict(channel, "rad/s")
