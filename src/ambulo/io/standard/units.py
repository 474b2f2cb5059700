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
    "m/s2": r"m(eters?|etres?)?(/|_?per_?|_)?s(ec(ond)?)?(-?2|s|/s|_?squared)|mps2",
    "g": r"gs?",
    "mg": r"mg|millig",
    "rad/s": r"rad(ians?)?(/|_?per_?|_)?s(ec(ond)?)?(-1)?",
    "deg/s": r"(deg(rees?)?|°|º)(/|_?per_?|_)?s(ec(ond)?)?(-1)?|dps",
}
# One sample in a hundred faster than this is no human movement in rad/s, but an everyday one in deg/s.
MAX_LIMB_RAD_S, MAX_TRUNK_RAD_S = 25.0, 8.0
PROBE_SAMPLES = 1 << 16
STANCE_S, MIN_STANCES = 0.1, 3
FAST_FOOT_G = 1.5, 3.5  # The mean size of its acceleration.


class Verdict(NamedTuple):
    """How to read a channel, or why it cannot be read.

    Attributes
    ----------
    channel : str
        Its name, which changes where acceleration turns out to have no gravity.
    unit : str
        In the file.
    to_si : float
        What to multiply the file's values by.
    note, withheld : str
        What the user is told of the reading, or why the channel is left out.
    """

    channel: str
    unit: str = ""
    to_si: float = 1.0
    note: str = ""
    withheld: str = ""


@lru_cache(maxsize=256)
def spelled_unit(text: str) -> str | None:
    """Our spelling of a unit such as `m/s^2` or `dps`, or None if it is no unit of acceleration or of turning."""
    plain = re.sub(r"[][()\s^*·.]", "", text.lower().replace("²", "2"))
    return next((unit for unit, spelling in SPELLINGS.items() if re.fullmatch(spelling, plain)), None)


def as_stated(channel: str, unit: str) -> Verdict:
    """Takes `unit`, in our spelling, on trust."""
    return Verdict(channel, unit, (ACC_TO_SI | GYR_TO_SI).get(unit, 1.0))


def judge_unit(channel: str, values: np.ndarray, rate_hz: float, stated: str | None) -> Verdict:
    """Judges a channel's unit by what is stated and by what its values show.

    Parameters
    ----------
    channel : str
        Such as `lower_back_acc`.
    values : ndarray, shape (samples, 3)
        Its first measured samples, in the file's unit.
    rate_hz : float
    stated : str or None
        The unit as the user or the file spells it, or `BY_CONVENTION`.

    Raises
    ------
    InputError
        If gravity shows another unit than the stated one.

    Notes
    -----
    1. A stated unit that is not known withholds the channel.
    2. Acceleration whose steady part is 0.6 to 1.7 g in one of the units is in that unit. So is that of a foot in fast
       walking, whose swings outweigh gravity, if it reads 0.9 to 1.1 g each time that it is flat on the ground.
       An offset that is left over after gravity was subtracted shows no unit.
    3. Any other channel needs a stated unit. Acceleration without gravity is then renamed to `freeacc`, and one that
       is steady at another size is withheld, unless it swings as a fast foot does.
    4. A gyroscope that is in rad/s by convention alone is withheld if it is too fast for a human.

    References
    ----------
    ambulo's own design: gravity is the one value of known size in a recording, so nothing else is guessed.
    """
    kind, by_convention = kind_of(channel), stated == BY_CONVENTION
    if kind == "mag":
        return Verdict(channel, stated if stated and not by_convention else "as recorded")
    factors, option = (GYR_TO_SI, "--gyr-unit") if kind == "gyr" else (ACC_TO_SI, "--acc-unit")
    unit, values = spelled_unit(stated) if stated else None, values[:PROBE_SAMPLES]
    remedy = f"give {option} {' or '.join(factors)}"
    if stated is not None and not by_convention and unit not in factors:
        return Verdict(channel, withheld=f"'{stated}' is not a known unit for {channel}: {remedy}")
    if kind == "acc":
        level, steady = _gravity(values, rate_hz)
        near = _unit_of_gravity(level, 0.6, 1.7) if steady else None
        agreed = stated and near == (unit or "m/s2")
        doubted = near and not agreed and _is_leftover(values * (ACC_TO_SI[near] / GRAVITY_M_S2), rate_hz)
        if doubted and not stated:
            return Verdict(channel, withheld=f"{channel} seems to have no gravity, so its unit is not known: {remedy}")
        shown = None if doubted else near or _unit_of_gravity(_stance(values, rate_hz), 0.9, 1.1)
        if shown and unit not in (None, shown):
            raise InputError(f"{channel} is said to be in {unit}, but gravity shows {shown}. Give --acc-unit {shown}.")
        if shown:
            return as_stated(channel, shown)
        level_g = level * ACC_TO_SI[unit or "m/s2"] / GRAVITY_M_S2
        fast = stated and level_g > 1 and _swings_fast(values, GRAVITY_M_S2 / ACC_TO_SI[unit or "m/s2"])
        if steady and level_g > 0.3 and not fast:
            return Verdict(channel, withheld=f"{channel} rests at {level:.4g}, which is gravity in no known unit")
        if not stated:
            return Verdict(channel, withheld=f"{channel} has no gravity, so its unit is not known either: {remedy}")
        if level_g < 0.6:
            free = as_stated(f"{sensor_of(channel)}_freeacc", unit or "m/s2")
            return free._replace(note=f"{channel} has no gravity, so it was read as {free.channel}.")
    if not stated:
        return Verdict(channel, withheld=f"the unit of {channel} is not stated: {remedy}")
    limit_rad_s = MAX_LIMB_RAD_S if channel.startswith(LIMBS) else MAX_TRUNK_RAD_S
    if kind == "gyr" and by_convention and np.count_nonzero(abs(values) > limit_rad_s) > 0.01 * len(values):
        return Verdict(channel, withheld=f"{channel} is too fast to be in rad/s: {remedy}")
    return as_stated(channel, unit or ("rad/s" if kind == "gyr" else "m/s2"))


def _unit_of_gravity(level: float, low_g: float, high_g: float) -> str | None:
    return next((unit for unit, to_si in ACC_TO_SI.items() if low_g < level * to_si / GRAVITY_M_S2 < high_g), None)


def _is_leftover(values_g: np.ndarray, rate_hz: float) -> bool:
    """Whether a steady part of about 1 g is unlike gravity, as is what remains where a constant was subtracted."""
    sizes_g = np.linalg.norm(_by_second(values_g, rate_hz), axis=2).mean(axis=1)
    steps_g = np.linalg.norm(np.diff(values_g, axis=0, prepend=values_g[:1]), axis=1)
    falls = np.quantile(sizes_g, 0.02, method="lower") < 0.8  # Nobody falls for a whole second.
    never_calm = np.quantile(steps_g, 0.1) > 0.25 * max(1, 50 / rate_hz)  # It is a sensor's noise, in a smaller unit.
    cancels = np.linalg.norm(values_g.mean(axis=0)) < 0.05
    return bool(falls or never_calm or cancels)


def _by_second(values: np.ndarray, rate_hz: float) -> np.ndarray:
    """Shape (whole seconds, samples, 3). Less than a second counts as one."""
    width = min(len(values), max(1, round(rate_hz)))
    return values[: len(values) // width * width].reshape(-1, width, 3)


def _stance(values: np.ndarray, rate_hz: float) -> float:
    """The length of the vector in each second's quietest moment, or 0 unless those moments agree as gravity would."""
    width, second = max(3, round(STANCE_S * rate_hz)), round(rate_hz)
    if second < 2 * width or len(values) < MIN_STANCES * second:
        return 0.0
    seconds = _by_second(values, rate_hz)
    moments = np.lib.stride_tricks.sliding_window_view(seconds, width, axis=1)[:, :: max(1, width // 4)]
    quietest = moments[np.arange(len(seconds)), moments.var(axis=3).sum(axis=2).argmin(axis=1)]
    typical = np.median(quietest.mean(axis=2), axis=0)
    level = float(np.linalg.norm(typical))
    apart = np.linalg.norm(quietest - typical[:, None], axis=1).mean(axis=1)
    # Without gravity, a mere offset agrees too. But a swinging leg pulls its foot the way that gravity does.
    pulled = values.mean(axis=0) @ typical > 1.1 * level**2
    return level if pulled and np.median(apart) < 0.2 * level and _swings_fast(values, level) else 0.0


def _swings_fast(values: np.ndarray, gravity: float) -> bool:
    size = np.linalg.norm(values, axis=1)
    return bool(FAST_FOOT_G[0] < size.mean() / gravity < FAST_FOOT_G[1] and size.std() > 0.4 * size.mean())


def _gravity(values: np.ndarray, rate_hz: float) -> tuple[float, bool]:
    """The typical length of the mean vector over a second, and whether it outweighs the movement around it.

    The second matters because walking without gravity, in m/s², has about the size of gravity in g.
    """
    seconds = _by_second(values, rate_hz)
    width = seconds.shape[1]
    level = np.linalg.norm(np.full(width, 1 / width, np.float32) @ seconds, axis=1)
    share = level / np.maximum(np.sqrt(seconds**2 @ np.ones(3, np.float32)).mean(axis=1), 1e-12)
    return float(np.sort(level)[len(level) // 2]), bool(np.count_nonzero(share > 0.6) > len(share) / 2)
