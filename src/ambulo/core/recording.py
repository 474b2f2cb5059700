"""One recording, in SI units."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from ambulo.core.arguments import as_names
from ambulo.core.errors import InputError, UnusableError
from ambulo.core.interface import checked
from ambulo.core.intervals import gaps
from ambulo.display.figure import colour
from ambulo.display.overview import duration, overview, some
from ambulo.display.panels import Envelope, Panel, over_time

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go

GRAVITY_M_S2 = 9.80665
GAP_S = 0.125  # A longer step is a gap: it could hide a whole cycle of the fastest trembling, at 8 Hz.
LIMBS = ("wrist", "thigh", "shank", "ankle", "foot")
SITES = ("forehead", "sternum", "lower_back", *(f"{limb}_{side}" for limb in LIMBS for side in "lr"))
KINDS = {"acc": "acceleration", "gyr": "gyroscope", "freeacc": "acceleration without gravity", "mag": "magnetometer"}
UNITS = {"acc": "m/s²", "gyr": "rad/s", "freeacc": "m/s²", "mag": "as recorded", "n": "N"}
"""By the last word of a channel's name."""
MOTION = ("acc", "gyr", "freeacc")
FORCES = ("vgrf_l_n", "vgrf_r_n")
SCALARS = ("fog", *FORCES)


def sensor_of(channel: str) -> str:
    """The sensor's part of a channel's name: `lower_back` for `lower_back_acc`."""
    return channel.rpartition("_")[0]


def kind_of(channel: str) -> str:
    """The last word of a channel's name: `acc` for `lower_back_acc`. For a sensor, it is one of `KINDS`."""
    return channel.rpartition("_")[2]


def other_side(site: str) -> str:
    """`foot_r` for `foot_l`, and the reverse. A site on the midline is its own other side."""
    return site[:-1] + {"_l": "r", "_r": "l"}.get(site[-2:], site[-1:])


def check_sites(sites: Iterable[str]) -> tuple[str, ...]:
    """The sites in their standard order, each once. Raises InputError for a name that is no site."""
    named = {site.strip().lower() for site in sites}
    if unknown := named - set(SITES):
        raise InputError(f"'{min(unknown)}' is not a site. The sites are {', '.join(SITES)}.")
    return tuple(site for site in SITES if site in named)


def measured_rows(values: np.ndarray) -> np.ndarray:
    """Where every column has a value.

    Parameters
    ----------
    values : ndarray, shape (samples,) or (samples, columns)

    Returns
    -------
    ndarray of bool, shape (samples,)
    """
    return np.isfinite(values if values.ndim == 1 else values @ np.ones(values.shape[1], values.dtype))


def _read_only(values: np.ndarray, dtype: type) -> np.ndarray:
    view: np.ndarray = np.asarray(values, dtype).view()
    view.flags.writeable = False
    return view


class Facts(TypedDict, total=False):
    """What a file tells beside its samples. Any of them may be absent."""

    mass_kg: float
    calibration_cv: float
    """The coefficient of variation of a walkway's calibration, from the person's standing trial."""
    clock_period_s: float
    """The time after which the file's clock, a counter, starts again from zero."""


@checked
@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """Samples on one rising clock. Immutable; NaN means not measured.

    Make one with `read_recording` or `as_recording`. A block of a long recording is a `Recording` too.

    Attributes
    ----------
    time_s : ndarray of float64, shape (samples,)
        Rising, but not always evenly: see `gaps_s`.
    channels : mapping of str to ndarray of float32
        With shape (samples, 3): `<site>_acc` and `<site>_freeacc` (m/s², with and without gravity), `<site>_gyr`
        (rad/s) and `<site>_mag`. With shape (samples,): `fog` (0 or 1), `vgrf_l_n` and `vgrf_r_n` (N). A sensor whose
        site is not known goes by the file's name for it.
    rate_hz : float
        The usual number of samples a second.
    notes : tuple of str
        What was mended or assumed while reading.
    withheld : mapping of str to str
        Channels that the file holds but that could not be trusted, each with the reason.
    source_units : mapping of str to str
        The unit in which the file gave each channel.
    origin_s : float
        What was taken off the file's dates or sample numbers, so that `time_s` starts at 0.
    facts : Facts
        What the file tells beside its samples, such as `mass_kg`.
    faults : mapping of str to str
        Channels that are not measured for part or all of the time so far, each with the reason, such as a stuck axis.
    repairs : tuple of str
        What was mended in the signal so far, such as spikes and short dropouts.
    filled_s : mapping of str to ndarray, shape (dropouts, 2)
        Per channel, the measured times on both sides of each dropout that was filled. See `as_measured`.
    synchronised : bool or None
        Whether the sensor's clock was set to that of the others, where its file says.

    Raises
    ------
    InputError
        If the clock does not rise, the rate is not positive, or a channel's name or shape is wrong.
    """

    time_s: np.ndarray
    channels: Mapping[str, np.ndarray]
    rate_hz: float
    notes: tuple[str, ...] = ()
    withheld: Mapping[str, str] = field(default_factory=dict)
    source_units: Mapping[str, str] = field(default_factory=dict)
    origin_s: float = 0.0
    facts: Facts = field(default_factory=Facts)
    faults: Mapping[str, str] = field(default_factory=dict)
    repairs: tuple[str, ...] = ()
    filled_s: Mapping[str, np.ndarray] = field(default_factory=dict)
    synchronised: bool | None = None

    def __post_init__(self) -> None:
        time_s = _read_only(self.time_s, np.float64)
        if time_s.ndim != 1 or not np.isfinite(time_s).all() or not (time_s[1:] > time_s[:-1]).all():
            raise InputError("A recording's time_s must rise from each sample to the next.")
        if self.rate_hz <= 0 or self.rate_hz == np.inf:
            raise InputError(f"rate_hz must be a positive number, not {self.rate_hz}.")
        channels = {name: _read_only(values, np.float32) for name, values in self.channels.items()}
        for name, values in channels.items():
            if name not in SCALARS and kind_of(name) not in KINDS:
                raise InputError(f"'{name}' is not a channel. Use a name such as lower_back_acc or fog.")
            shape = time_s.shape if name in SCALARS else (len(time_s), 3)
            if values.shape != shape:
                raise InputError(f"Channel {name} has shape {values.shape}, but its clock needs {shape}.")
        object.__setattr__(self, "time_s", time_s)
        object.__setattr__(self, "channels", MappingProxyType(channels))

    def __reduce__(self) -> tuple[Callable[..., "Recording"], tuple[object, ...]]:
        # The read-only mapping cannot be sent to another process as it is.
        return _rebuilt, tuple({**vars(self), "channels": dict(self.channels)}.values())

    def __len__(self) -> int:
        return len(self.time_s)

    def __repr__(self) -> str:
        return f"<Recording: {len(self)} samples at {self.rate_hz:.4g} Hz of {', '.join(self.channels)}>"

    def _repr_html_(self) -> str:
        length = duration((self.time_s[-1] - self.time_s[0]) / 60) if len(self) else "0 s"
        facts: dict[str, str | list[str]] = {
            "Length": f"{length}: {len(self)} samples at {self.rate_hz:.4g} Hz",
            "Channels": list(self.channels),
            "Site not known": self.unplaced,
            "Gaps": [f"{start_s:.1f} to {end_s:.1f} s" for start_s, end_s in self.gaps_s],
        }
        told = [*self.withheld.values(), *self.faults.values(), *self.repairs, *self.notes]
        return overview("Recording", facts, list(dict.fromkeys(told)))

    def plot(self, channels: str | Sequence[str] | None = None) -> "go.Figure":
        """Each channel in a panel, on one time axis. Gaps, and what was not measured, are left blank.

        A long recording is drawn by its least and greatest values. For every sample, plot a stretch of it: `between`.

        Parameters
        ----------
        channels : str or sequence of str, optional
            By default, all.

        Returns
        -------
        plotly.graph_objects.Figure

        Raises
        ------
        UnusableError
            With the reason, if a channel is absent.
        """
        names = as_names(channels) or list(self.channels or self.withheld)
        if absent := [name for name in names if name not in self.channels]:
            raise UnusableError(f"{absent[0]} cannot be plotted: {self.why_absent(absent[0])}.")
        drawn, panels = Envelope(self.time_s, self.gaps_s, 3 * len(names)), []
        for name in names:
            if name == "fog":
                panels.append(drawn.switch("Frozen", self.channels[name], colour(1)))
                continue
            axes = {"": self.channels[name]} if name in SCALARS else dict(zip("xyz", self.channels[name].T))
            lines = [drawn.line(axis, values, colour(number)) for number, (axis, values) in enumerate(axes.items())]
            panels.append(Panel(f"{name}, {UNITS[kind_of(name)]}", lines))
        return over_time("Recording", panels, drawn.caption).to_plotly()

    def to_pandas(self) -> "pd.DataFrame":
        """A copy of the samples, which `as_recording` takes back.

        Returns
        -------
        pandas.DataFrame
            Indexed by `time_s`, with columns such as `lower_back_acc_x`, in SI units. NaN means not measured.
        """
        import pandas as pd

        columns: dict[str, np.ndarray] = {}
        for name, values in self.channels.items():
            columns |= {name: values} if name in SCALARS else dict(zip((f"{name}_{axis}" for axis in "xyz"), values.T))
        return pd.DataFrame(columns, pd.Index(self.time_s, name="time_s"))

    @property
    def sensors(self) -> set[str]:
        """The names of all its sensors, whether placed or not, and withheld or not."""
        return {sensor_of(name) for name in (*self.channels, *self.withheld) if name not in SCALARS}

    @property
    def sites(self) -> tuple[str, ...]:
        """Where its sensors were worn, in the order of `SITES`."""
        return tuple(filter(self.sensors.__contains__, SITES))

    @property
    def unplaced(self) -> list[str]:
        """Sensors whose place on the body is not known."""
        return sorted(self.sensors - set(SITES))

    @property
    def gaps_s(self) -> np.ndarray:
        """The last time before, and the first time after, each gap in the clock: shape (gaps, 2)."""
        return gaps(self.time_s, max(GAP_S, 2.5 / self.rate_hz))

    def take(self, rows: slice | np.ndarray) -> "Recording":
        """Some of the samples, with all that is known of the whole.

        Parameters
        ----------
        rows : slice, or ndarray of shape (samples,) or (kept,)
            A slice, flags, or rising row numbers.

        Returns
        -------
        Recording
        """
        try:
            time_s = self.time_s[rows]
        except (IndexError, TypeError):
            raise InputError(
                f"rows takes whole numbers below {len(self)}, a slice of them, or a flag for each sample. "
                "For seconds, use between."
            ) from None
        return replace(self, time_s=time_s, channels={k: v[rows] for k, v in self.channels.items()})

    def between(self, start_s: float = -np.inf, end_s: float = np.inf) -> "Recording":
        """The samples in a stretch of time. They are not copied.

        Parameters
        ----------
        start_s, end_s : float, optional
            On `time_s`. The start is included and the end is not.

        Returns
        -------
        Recording
            On the same clock.
        """
        return self.take(slice(*np.searchsorted(self.time_s, [start_s, end_s])))

    def as_measured(self) -> "Recording":
        """The recording with its dropouts open again, for work that must not rest on filled samples.

        Returns
        -------
        Recording
            Filled values are NaN, and rows that held nothing else are gone.
        """
        if not self.filled_s:
            return self
        channels, filled = dict(self.channels), np.zeros(len(self), bool)
        for name in self.filled_s.keys() & channels.keys():
            starts_s, ends_s = self.filled_s[name].T
            # Unlike `covered`, this leaves out the start too: both ends are measured samples.
            own = np.searchsorted(starts_s, self.time_s) > np.searchsorted(ends_s, self.time_s, "right")
            channels[name], filled = np.where(own[:, None], np.nan, channels[name]), filled | own
        for name in channels.keys() - {"fog"}:
            filled &= ~measured_rows(channels[name])
        return replace(self, channels=channels, filled_s={}).take(~filled)

    def stack(self, channels: str | Sequence[str]) -> np.ndarray:
        """Channels side by side.

        Parameters
        ----------
        channels : str or sequence of str

        Returns
        -------
        ndarray, shape (samples, columns)
            Three columns for each sensor's channel and one for any other, in the order asked for.

        Raises
        ------
        UnusableError
            With the reason, if a channel is absent.
        """
        if not (channels := as_names(channels) or []):
            raise InputError(f"channels needs at least one of {', '.join(self.channels)}.")
        for name in channels:
            if name not in self.channels:
                raise UnusableError(self.why_absent(name))
        return np.column_stack([self.channels[name] for name in channels])

    def why_absent(self, channel: str) -> str:
        """Why a channel cannot be had and, where there is one, the remedy.

        Parameters
        ----------
        channel : str
            A name that is not in `channels`.

        Returns
        -------
        str
            A clause to follow the recording's name.
        """
        site = sensor_of(channel)
        if reason := self.withheld.get(channel) or self.faults.get(channel):
            return reason
        if channel in SCALARS:
            return f"it has no {channel} column"
        if kind_of(channel) not in KINDS:
            own = [name for name in self.channels if sensor_of(name) == channel] or self.channels
            return f"it has no channel {channel}: give one such as {', '.join(some(list(own)))}"
        if kind_of(channel) == "acc" and f"{site}_freeacc" in self.channels:
            return f"its {site} acceleration has no gravity, which this method needs: export the raw acceleration"
        if site not in self.sensors and self.unplaced:
            return unplaced_reason(self.unplaced)
        return f"it has no {site} {KINDS[kind_of(channel)]}"


def _rebuilt(*fields: Any) -> Recording:
    """Called by pickle, whose arguments need no checking."""
    return Recording(*fields)


def unplaced_reason(sensors: Sequence[str]) -> str:
    """The clause that tells a user how to say where these sensors were worn."""
    if len(sensors) == 1:
        return "it does not say where its sensor was worn: give --site, such as --site lower_back"
    return f"the sites of {', '.join(sensors)} are not known: give each, as in --site-map '{sensors[0]}=lower_back'"


def concatenate(blocks: Sequence[Recording]) -> Recording:
    """Consecutive blocks of one recording as a whole. A channel is NaN through a block that lacks it."""
    if len(blocks) == 1:
        return blocks[0]
    channels = joined_channels([block.channels for block in blocks], [len(block) for block in blocks])
    time_s, filled_s = np.concatenate([b.time_s for b in blocks]), joined_spans([b.filled_s for b in blocks])
    return replace(blocks[-1], time_s=time_s, channels=channels, filled_s=filled_s)


def joined_channels(parts: Sequence[Mapping[str, np.ndarray]], lengths: Sequence[int]) -> dict[str, np.ndarray]:
    """Each channel through all the parts, and NaN through a part that lacks it.

    Parameters
    ----------
    parts : sequence of mappings of str to ndarray, shape (length, 3) or (length,)
    lengths : sequence of int
        The samples in each part.

    Returns
    -------
    dict of str to ndarray, shape (sum of lengths, 3) or (sum of lengths,)
    """
    return {
        name: np.concatenate([part[name] if name in part else unmeasured(name, n) for part, n in zip(parts, lengths)])
        for name in dict.fromkeys(name for part in parts for name in part)
    }


def joined_spans(parts: Sequence[Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """Each channel's spans of time from all the parts, in order and each once.

    Parameters
    ----------
    parts : sequence of mappings of str to ndarray, shape (spans, 2)

    Returns
    -------
    dict of str to ndarray, shape (spans, 2)
    """
    names = dict.fromkeys(name for part in parts for name in part)
    return {name: np.unique(np.concatenate([part[name] for part in parts if name in part]), axis=0) for name in names}


def unmeasured(channel: str, samples: int) -> np.ndarray:
    """A read-only channel of NaN that takes no memory: shape (samples,) or (samples, 3), as its name needs."""
    return np.broadcast_to(np.float32(np.nan), (samples,) if channel in SCALARS else (samples, 3))
