"""Recognises the names that people and devices give to columns and sensors."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from ambulo.core.errors import InputError
from ambulo.core.recording import SCALARS, SITES, kind_of
from ambulo.io.raw import BY_CONVENTION, UNNAMED
from ambulo.io.standard.units import GYR_TO_SI, spelled_unit

KIND_WORDS = {
    "freeacc": r"(?:free|linear|lin|user)_?acc(?:el(?:eration|erometer)?)?",
    "acc": r"(?:total_?)?acc(?:el(?:eration|erometer)?)?|(?<![^_])a",
    "gyr": r"gyr(?:o(?:scope)?)?|angular_?(?:velocity|rate)|rotation_?rate|(?<![^_])g",
    "mag": r"mag(?:n|netometer|netic_?field)?|(?<![^_])m",
}
ANY_KIND = "|".join(f"(?P<{kind}>{words})" for kind, words in KIND_WORDS.items())
SIGNAL_PATTERNS = [
    re.compile(rf"(?P<sensor>.*?)_?(?:{ANY_KIND})_?(?P<axis>[xyz])(?:_(?P<suffix>.+))?"),
    re.compile(rf"(?:(?P<sensor>.*?)_)?(?P<axis>[xyz])_?(?:{ANY_KIND})(?:_(?P<suffix>.+))?"),
]
SITE_INSIDE = re.compile(rf"(?P<kind>{'|'.join(KIND_WORDS.values())})_(?P<sensor>.+)_(?P<axis>[xyz])")
"""As in `acc_lumbar_x`. Only a site may stand there: `acc_bias_x` is no sensor."""
FILE_KINDS = {
    "gyr": r"gyro|(?<![a-z])gyr(?![a-z])|rotation_?rate|angular_?(velocity|rate)",
    "mag": r"magnet(o|ic)|compass|(?<![a-z])magn?(?![a-z])",
}
TIME_UNITS = {
    "s": r"s|secs?|seconds?",
    "ms": r"ms|msec|millis(econds?)?",
    "us": r"[uµμ]s|[uµμ]sec|micros(econds?)?",
    "ns": r"ns|nanos(econds?)?",
}
LONG_TICKS_S = {"min|mins|minutes?": 60.0, "h|hrs?|hours?": 3600.0}
MAGNETIC_UNITS = r"[uµμnm]?t|(micro)?tesla|m?gauss"
TIME_PATTERN = re.compile(
    r"(?:t|time|date_?num|time_?stamps?|date_?time|elapsed(?:_time)?|unix_?time)(?:_(?P<suffix>.+))?"
)
MAX_CHANNELS = 128
COUNTERS = ("sample", "samples", "sample_number", "frame", "counter", "packetcounter", "packet_counter")
LABELS = ("fog", "freeze", "freezing", "fog_label")
PLACES = {
    "lower_back": "lowerback|lowback|lumbar|l5|sacrum|pelvis|waist",
    "sternum": "sternum|xiphoid|chest",
    "forehead": "forehead|head",
    "wrist": "wrist",
    "thigh": "thigh|midlatthigh|upperleg",
    "shank": "shank|latshank|lowerleg|shin",
    "ankle": "ankle",
    "foot": "foot|dorsalfoot",
}
NO_SIGNAL = (
    "no motion-sensor columns were recognised in it. Name them acc_x, acc_y and acc_z, "
    "or say which they are, as in --column 'My X=acc_x' or, with no header, --column 2=acc_x."
)


def plain(name: str) -> str:
    """Lower case, with one underscore between words."""
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


@lru_cache(maxsize=1024)
def site_named(sensor: str) -> str | None:
    """The site that a sensor's name stands for, such as `ankle_l` for `Left Ankle`, or None."""
    word = plain(sensor).replace("_", "")
    for place, words in PLACES.items():
        if place in SITES and re.fullmatch(words, word):
            return place
        for side in ("l|left", "r|right"):
            if place not in SITES and re.fullmatch(f"({side})({words})|({words})({side})", word):
                return f"{place}_{side[0]}"
    return None


@dataclass(frozen=True)
class Columns:
    """Which columns of a table hold what, by position."""

    channels: Mapping[str, Sequence[int]]
    """Each channel's x, y and z, or its one column."""
    units: Mapping[str, str]
    """Per channel, where its name states one."""
    time: int | None = None
    time_unit: str | None = None
    """As `Raw.time_unit`."""
    tick_s: float | None = None
    """For times in minutes or hours."""

    @property
    def positions(self) -> list[int]:
        """All the columns that are needed."""
        return [at for at in (self.time, *(p for axes in self.channels.values() for p in axes)) if at is not None]


def placed(columns: Columns, sensor: str, units: Mapping[str, str]) -> Columns:
    """The columns of one nameless sensor under its name, with the units that its format fixes for each kind."""
    channels = {name.replace(UNNAMED, sensor or UNNAMED, 1): at for name, at in columns.channels.items()}
    stated = {name: units[kind_of(name)] for name in channels if kind_of(name) in units}
    return replace(columns, channels=channels, units=stated)


def _split_unit(name: str) -> tuple[str, str | None]:
    match = re.fullmatch(r"(.*?)[(\[](.*)[)\]]\s*", name)
    return (plain(match[1]), match[2].strip() or None) if match else (plain(name), None)


def bare_axis(name: str) -> str | None:
    """The axis of a column such as `X` or `x-axis (g)`, whose name does not say what was measured."""
    match = re.fullmatch(r"([xyz])(?:_?axis)?", _split_unit(name)[0])
    return match[1] if match else None


def named_by_file(names: Sequence[str], file_stem: str) -> list[str]:
    """Bare axes are acceleration, unless their unit or the file's name says otherwise."""
    stem = plain(file_stem)
    if not any(map(bare_axis, names)) or re.search(r"accel|(?<![a-z])acc(?![a-z])", stem):
        return list(names)
    if re.search(r"(?<!with_)(?<!without_)(?<!no_)(gravity|orientation)$", stem):
        raise InputError("by its name, it holds gravity or orientation alone. Give the accelerometer's file.")
    for kind, words in FILE_KINDS.items():
        if re.search(words, stem):
            return [
                f"{kind}_{axis} ({unit or ''})" if (axis := bare_axis(name)) and _kind_of_unit(unit) is None else name
                for name, (_, unit) in zip(names, map(_split_unit, names))
            ]
    return list(names)


def _kind_of_unit(unit: str | None) -> str | None:
    if spelled := spelled_unit(unit or ""):
        return "gyr" if spelled in GYR_TO_SI else "acc"
    return "mag" if re.fullmatch(MAGNETIC_UNITS, (unit or "").lower()) else None


@lru_cache(maxsize=4096)
def signal_named(name: str) -> tuple[str, str, str | None] | None:
    """The channel, axis and unit that a column's name states."""
    stem, unit = _split_unit(name)
    if axis := bare_axis(name):
        return f"{UNNAMED}_{_kind_of_unit(unit) or 'acc'}", axis, unit
    if len(stem) <= 200 and (inside := SITE_INSIDE.fullmatch(stem)) and site_named(inside["sensor"]):
        stem = f"{inside['kind']}_{inside['axis']}_{inside['sensor']}"
    for pattern in SIGNAL_PATTERNS:
        if len(stem) <= 200 and (match := pattern.fullmatch(stem)):
            kind = next(kind for kind in KIND_WORDS if match[kind])
            sensor, suffix = match["sensor"] or "", match["suffix"] or ""
            if spelled_unit(suffix):
                unit, suffix = suffix, ""
            sensor = "_".join(filter(None, (sensor, suffix))) or UNNAMED
            conventional = sensor in SITES and stem == f"{sensor}_{kind}_{match['axis']}"
            return f"{sensor}_{kind}", match["axis"], unit or (BY_CONVENTION if conventional else None)
    return None


def time_named(name: str) -> tuple[int, str | None] | None:
    """How good a clock the column is (lower is better), and its unit."""
    stem, unit = _split_unit(name)
    if stem in COUNTERS:
        return 2, "count"
    if stem in ("epoch", "epoc") and unit == "ms":  # MetaMotion's, which its files share. Each has its own `elapsed`.
        return 0, "ms"
    if match := TIME_PATTERN.fullmatch(stem):
        stem = unit or match["suffix"] or ""
    units = (unit for unit, words in TIME_UNITS.items() if re.fullmatch(f"({words})(_elapsed)?", stem.lower()))
    found = next(units, None)
    if found and (match or len(stem) > 2):
        return 0, found
    return (1, None) if match else None


def renamed(names: Sequence[str], renames: Mapping[str, str]) -> list[str]:
    """The names after the user's `--column` options, which match in any case and punctuation."""
    lookup = {plain(theirs): ours for theirs, ours in renames.items()}
    return [lookup.get(plain(name), name) for name in names] if lookup else list(names)


def recognise(names: Sequence[str]) -> Columns:
    """Finds the signals, the labels and the best clock by the columns' names. Other columns are ignored.

    Raises InputError if there is no signal, an axis is missing, or two columns mean the same.
    """
    axes: dict[str, dict[str, int]] = {}
    units: dict[str, str] = {}
    clocks = []
    for position, name in enumerate(names):
        stem = plain(name)
        if signal := signal_named(name):
            channel, axis, unit = signal
            if unit and units.setdefault(channel, unit) != unit:
                raise InputError(f"the axes of {channel} state different units. Give them one unit.")
        elif stem in SCALARS or stem in LABELS:
            channel, axis = "fog" if stem in LABELS else stem, ""
        else:
            if clock := time_named(name):
                clocks.append((clock[0], position, clock[1]))
            continue
        if (first := axes.setdefault(channel, {}).setdefault(axis, position)) != position:
            raise InputError(f"columns '{names[first]}' and '{name}' mean the same. Remove or rename one.")
    for channel, found in axes.items():
        if channel not in SCALARS and len(found) < 3:
            missing = " and ".join(sorted(set("xyz") - set(found)))
            raise InputError(f"it has '{names[min(found.values())]}' but no {missing} axis. All three are needed.")
    if axes.keys() <= {"fog"}:
        raise InputError(NO_SIGNAL)
    if len(axes) > MAX_CHANNELS:
        raise InputError(f"it has more than the limit of {MAX_CHANNELS} sensor channels. Keep those that are needed.")
    _, time, time_unit = min(clocks, default=(0, None, None))
    channels = {name: [found[a] for a in sorted(found)] for name, found in axes.items()}
    word = "" if time is None else plain(names[time]).partition("_")[2]
    tick_s = next((tick_s for words, tick_s in LONG_TICKS_S.items() if re.fullmatch(words, word)), None)
    return Columns(channels, units, time, time_unit, tick_s)
