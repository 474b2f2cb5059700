"""Chooses the sensor, and with it the model, that measures a recording. Nobody else's recordings have a say."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ambulo.core.errors import InputError, UnusableError
from ambulo.core.recording import Recording, check_sites, kind_of, measured_rows, other_side, sensor_of
from ambulo.io.tabular.columns import site_named
from ambulo.models.model import Model, ModelLike, load_model

LEG = ("ankle_l", "ankle_r", "shank_l", "shank_r")
# The leg comes first: on both sets that have the two sites, it scores better than the back.
SHIPPED = {**dict.fromkeys(LEG, "fog-leg"), "lower_back": "fog-lower-back"}
NEARLY_ALL = 0.9
"""A preferred sensor gives way to another once it has measured less than this share of the other's time."""


class Sensor(NamedTuple):
    """A model, and a recording's channels for it."""

    model: Model
    channels: tuple[str, ...]

    @property
    def site(self) -> str:
        """Where the channels were worn."""
        return site_of(self.channels)


def site_of(channels: Sequence[str]) -> str:
    """The site of these channels. Several are joined by `+`."""
    return "+".join(dict.fromkeys(map(sensor_of, channels)))


def either_side(site: str) -> str:
    """A left and a right sensor are one site: `shank_l` and `shank_r` give `shank`."""
    return site if "+" in site else site.removesuffix("_l").removesuffix("_r")


def _alike(site: str) -> tuple[str, ...]:
    """The sites that a one-sensor model also serves."""
    return tuple(dict.fromkeys((site, other_side(site), *(LEG if site in LEG else ()))))


def _moved(channels: Sequence[str], site: str) -> tuple[str, ...]:
    return tuple(f"{site}_{kind_of(name)}" for name in channels)


def stand_ins(channels: Sequence[str], site: str | None = None) -> list[tuple[str, ...]]:
    """The sets of channels that can serve a model, best first. `site` narrows them to that site and its other side."""
    own = site_of(channels)
    if "+" in own:
        return [tuple(channels)]
    if site and site not in _alike(own):
        raise InputError(f"The model serves {' or '.join(_alike(own))}, not {site}. Change --site or --model.")
    return [_moved(channels, each) for each in (dict.fromkeys((site, other_side(site))) if site else _alike(own))]


def most_complete(measured: Mapping[str, float], asked: str | None = None) -> str:
    """Of the sites, best first and each with how much it measured, the first that has nearly as much as any.

    The site that was `asked` for is taken if it measured anything.
    """
    if asked and measured.get(asked):
        return asked
    return next(site for site, amount in measured.items() if amount >= NEARLY_ALL * max(measured.values()))


def measured_samples(recording: Recording, channels: Sequence[str]) -> int:
    """The number of samples in the least complete of these channels. 0 if the recording lacks one."""
    if not set(channels) <= set(recording.channels):
        return 0
    return min(int(measured_rows(recording.channels[name]).sum()) for name in channels)


def channels_for(recording: Recording, channels: Sequence[str], site: str | None = None) -> tuple[str, ...]:
    """This recording's names for a model's channels. One sensor may be stood in for by its like, such as the other leg.

    Where none serves, `recording.stack` of the answer says why.
    """
    choices = {site_of(own): own for own in stand_ins(channels, site)}
    worn = {name: own for name, own in choices.items() if name in recording.sensors} or choices
    return worn[most_complete({name: measured_samples(recording, own) for name, own in worn.items()}, site)]


@dataclass(frozen=True)
class Sensors:
    """Every sensor that may measure a recording, best first."""

    choices: tuple[Sensor, ...]
    asked: str | None
    """The site that the user named. Its other side stands in where it has no signal, and no other site does."""
    shipped: bool

    @classmethod
    def of(cls, model: ModelLike | None, site: str | None) -> "Sensors":
        """Those that the model can read, or else those of the shipped models."""
        site = check_sites([site_named(site) or site])[0] if site else None
        if model is not None:
            given = load_model(model, "fog")
            return cls(tuple(Sensor(given, channels) for channels in stand_ins(given.channels, site)), site, False)
        if site and site not in SHIPPED:
            raise UnusableError(not_shipped([site]))
        names = {each: SHIPPED[each] for each in ((site, other_side(site)) if site else SHIPPED)}
        models = {name: load_model(name, "fog") for name in dict.fromkeys(names.values())}
        choices = (Sensor(models[name], _moved(models[name].channels, each)) for each, name in names.items())
        return cls(tuple(choices), site, True)

    def worn_in(self, recording: Recording) -> list[Sensor]:
        """The choices that the recording has. Raises UnusableError, with the reason, if it has none."""
        if worn := [sensor for sensor in self.choices if set(map(sensor_of, sensor.channels)) <= recording.sensors]:
            return worn
        if self.shipped and not self.asked and recording.sites and not recording.unplaced:
            raise UnusableError(not_shipped(recording.sites))
        lacking = next(name for name in self.choices[0].channels if name not in recording.channels)
        raise UnusableError(recording.why_absent(lacking))


def not_shipped(sites: Sequence[str]) -> str:
    """Why no shipped model serves these sites, and what to do."""
    return (
        f"the shipped models need a sensor on the lower back, an ankle or a shank, not on {', '.join(sites)}. "
        "Train one for that site with `ambulo fog train`"
    )
