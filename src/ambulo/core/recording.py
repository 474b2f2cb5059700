"""One recording, in SI units."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any

import numpy as np

from ambulo.core.arguments import as_list
from ambulo.core.errors import InputError, UnusableError

GRAVITY_M_S2 = 9.80665
GAP_S = 0.125  # A longer step is a gap: it could hide a whole cycle of the fastest trembling, at 8 Hz.
LIMBS = ("wrist", "thigh", "shank", "ankle", "foot")
SITES = ("forehead", "sternum", "lower_back", *(f"{limb}_{side}" for limb in LIMBS for side in "lr"))
KINDS = {"acc": "acceleration", "gyr": "gyroscope", "freeacc": "acceleration without gravity", "mag": "magnetometer"}
MOTION = ("acc", "gyr", "freeacc")
FORCES = ("vgrf_l_n", "vgrf_r_n")
SCALARS = ("fog", *FORCES)


def sensor_of(channel: str) -> str:
    return channel.rpartition("_")[0]


def kind_of(channel: str) -> str:
    return channel.rpartition("_")[2]


def other_side(site: str) -> str:
    return site[:-1] + {"_l": "r", "_r": "l"}.get(site[-2:], site[-1])


def check_sites(sites: Iterable[str]) -> tuple[str, ...]:
    """The sites in their standard order, each once."""
    named = {site.strip().lower() for site in sites}
    if unknown := named - set(SITES):
        raise InputError(f"'{min(unknown)}' is not a site. The sites are {', '.join(SITES)}.")
    return tuple(site for site in SITES if site in named)


def measured_rows(values: np.ndarray) -> np.ndarray:
    """Where every column has a value."""
    return np.isfinite(values if values.ndim == 1 else values @ np.ones(values.shape[1], values.dtype))


def _read_only(values: np.ndarray, dtype: type) -> np.ndarray:
    view: np.ndarray = np.asarray(values, dtype).view()
    view.flags.writeable = False
    return view


@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """Samples on one rising clock. NaN means not measured.

    `channels` holds `<site>_acc` and `<site>_freeacc` (m/s²), `<site>_gyr` (rad/s) and `<site>_mag` with three
    columns each, and `fog` (0 or 1), `vgrf_l_n` and `vgrf_r_n` (N) with one value a sample. A sensor whose site is
    not known goes by the file's name for it. Make one with `read_recording` or `as_recording`.
    """

    time_s: np.ndarray
    channels: Mapping[str, np.ndarray]
    rate_hz: float
    notes: tuple[str, ...] = ()
    """What was mended or assumed while reading."""
    withheld: Mapping[str, str] = field(default_factory=dict)
    """Channels that the file holds but that could not be trusted, each with the reason."""
    source_units: Mapping[str, str] = field(default_factory=dict)
    origin_s: float = 0.0
    """What was taken off the file's dates or sample numbers, so that `time_s` starts at 0."""
    facts: Mapping[str, float] = field(default_factory=dict)
    """What the file tells beside its samples: `mass_kg`, a walkway's `calibration_cv`, or `clock_period_s`."""
    faults: Mapping[str, str] = field(default_factory=dict)
    """Channels that are not measured for part or all of the time so far, each with the reason, such as a stuck axis."""
    repairs: tuple[str, ...] = ()
    """What was mended in the signal so far, such as spikes and short dropouts."""
    filled_s: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Per channel, the measured times on both sides of each dropout that was filled. See `as_measured`."""
    synchronised: bool | None = None
    """Whether the sensor's clock was set to that of the others, where its file says."""

    def __post_init__(self) -> None:
        time_s = _read_only(self.time_s, np.float64)
        if time_s.ndim != 1 or not np.isfinite(time_s).all() or not (time_s[1:] > time_s[:-1]).all():
            raise InputError("A recording's time_s must rise from each sample to the next.")
        channels = {name: _read_only(values, np.float32) for name, values in self.channels.items()}
        for name, values in channels.items():
            if name not in SCALARS and kind_of(name) not in KINDS:
                raise InputError(f"'{name}' is not a channel. Use a name such as lower_back_acc or fog.")
            shape = time_s.shape if name in SCALARS else (len(time_s), 3)
            if values.shape != shape:
                raise InputError(f"Channel {name} has shape {values.shape}, but its clock needs {shape}.")
        object.__setattr__(self, "time_s", time_s)
        object.__setattr__(self, "channels", MappingProxyType(channels))

    def __reduce__(self) -> tuple[Any, ...]:
        return Recording, tuple({**vars(self), "channels": dict(self.channels)}.values())

    def __len__(self) -> int:
        return len(self.time_s)

    def __repr__(self) -> str:
        return f"<Recording: {len(self)} samples at {self.rate_hz:.4g} Hz of {', '.join(self.channels)}>"

    @property
    def sensors(self) -> set[str]:
        return {sensor_of(name) for name in (*self.channels, *self.withheld) if name not in SCALARS}

    @property
    def sites(self) -> tuple[str, ...]:
        return tuple(site for site in SITES if site in self.sensors)

    @property
    def unplaced(self) -> list[str]:
        """Sensors whose place on the body is not known."""
        return sorted(self.sensors - set(SITES))

    @property
    def gaps_s(self) -> np.ndarray:
        """The last time before, and the first time after, each gap in the clock."""
        before = np.flatnonzero(np.diff(self.time_s) > max(GAP_S, 2.5 / self.rate_hz))
        return np.column_stack([self.time_s[before], self.time_s[before + 1]])

    def take(self, rows: slice | np.ndarray) -> "Recording":
        return replace(self, time_s=self.time_s[rows], channels={k: v[rows] for k, v in self.channels.items()})

    def between(self, start_s: float = -np.inf, end_s: float = np.inf) -> "Recording":
        """The samples from `start_s` up to, but without, `end_s`."""
        return self.take(slice(*np.searchsorted(self.time_s, [start_s, end_s])))

    def as_measured(self) -> "Recording":
        """The recording with its dropouts open again, for work that must not rest on filled samples."""
        if not self.filled_s:
            return self
        channels, filled = dict(self.channels), np.zeros(len(self), bool)
        for name in self.filled_s.keys() & channels.keys():
            starts_s, ends_s = self.filled_s[name].T
            own = np.searchsorted(starts_s, self.time_s) > np.searchsorted(ends_s, self.time_s, "right")
            channels[name], filled = np.where(own[:, None], np.nan, channels[name]), filled | own
        for name in channels.keys() - {"fog"}:
            filled &= ~measured_rows(channels[name])
        return replace(self, channels=channels, filled_s={}).take(~filled)

    def stack(self, channels: str | Sequence[str]) -> np.ndarray:
        """The channels side by side. Raises UnusableError, with the reason, if one is absent."""
        channels = as_list(channels)
        for name in channels:
            if name not in self.channels:
                raise UnusableError(self.why_absent(name))
        return np.column_stack([self.channels[name] for name in channels])

    def why_absent(self, channel: str) -> str:
        site = sensor_of(channel)
        if channel in self.withheld:
            return self.withheld[channel]
        if channel in self.faults:
            return self.faults[channel]
        if kind_of(channel) not in KINDS:
            return f"it has no {channel} column"
        if kind_of(channel) == "acc" and f"{site}_freeacc" in self.channels:
            return f"its {site} acceleration has no gravity, which this method needs: export the raw acceleration"
        if site not in self.sensors and self.unplaced:
            return unplaced_reason(self.unplaced)
        return f"it has no {site} {KINDS[kind_of(channel)]}"


def unplaced_reason(sensors: Sequence[str]) -> str:
    if len(sensors) == 1:
        return "it does not say where its sensor was worn: give --site, such as --site lower_back"
    return f"the sites of {', '.join(sensors)} are not known: give each, as in --site-map '{sensors[0]}=lower_back'"


def concatenate(blocks: Sequence[Recording]) -> Recording:
    """Consecutive blocks of one recording as a whole."""
    if len(blocks) == 1:
        return blocks[0]
    names = dict.fromkeys(name for block in blocks for name in block.channels)
    channels = {
        name: np.concatenate([block.channels.get(name, unmeasured(name, len(block))) for block in blocks])
        for name in names
    }
    time_s, filled_s = np.concatenate([b.time_s for b in blocks]), joined_spans([b.filled_s for b in blocks])
    return replace(blocks[-1], time_s=time_s, channels=channels, filled_s=filled_s)


def joined_spans(parts: Sequence[Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """Each channel's spans of time from all the parts, in order and each once."""
    names = dict.fromkeys(name for part in parts for name in part)
    return {name: np.unique(np.concatenate([part[name] for part in parts if name in part]), axis=0) for name in names}


def unmeasured(channel: str, samples: int) -> np.ndarray:
    return np.broadcast_to(np.float32(np.nan), (samples,) if channel in SCALARS else (samples, 3))
