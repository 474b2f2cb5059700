"""Read options for a recording that is in memory already."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

from ambulo.core.errors import InputError
from ambulo.core.recording import MOTION, Recording, kind_of
from ambulo.core.study import ReadOptions
from ambulo.io.standard.sites import channel_names
from ambulo.io.standard.units import spelled_unit

T = TypeVar("T")


def held_with(recording: Recording, options: ReadOptions) -> Recording:
    """Sites and body mass apply as they do to a file. What is settled while reading must agree, or is refused."""
    if late := _too_late(recording, options):
        raise InputError(
            f"{late} cannot be changed in a Recording, which is read already. "
            "Give it to read_recording or as_recording, or give the file's path."
        )
    names = channel_names({**recording.channels, **recording.withheld}, options)

    def renamed(by_channel: Mapping[str, T]) -> dict[str, T]:
        return {names[name]: value for name, value in by_channel.items() if name in names}

    return replace(
        recording,
        channels=renamed(recording.channels),
        withheld=renamed(recording.withheld),
        source_units=renamed(recording.source_units),
        faults={names.get(name, name): why for name, why in recording.faults.items()},
        facts={**recording.facts, **({"mass_kg": options.mass_kg} if options.mass_kg else {})},
    )


def _too_late(recording: Recording, options: ReadOptions) -> str | None:
    """The first option that contradicts how the recording was read."""
    if options.rate_hz and abs(options.rate_hz / recording.rate_hz - 1) > 0.01:
        return "rate_hz"
    for name in (*recording.channels, *recording.withheld):
        is_gyr = kind_of(name) == "gyr"
        unit, in_si = (options.gyr_unit, "rad/s") if is_gyr else (options.acc_unit, "m/s2")
        if unit and kind_of(name) in MOTION:
            read_as = None if name in recording.withheld else recording.source_units.get(name, in_si)
            if not read_as or spelled_unit(unit) != spelled_unit(read_as):
                return "gyr_unit" if is_gyr else "acc_unit"
    return "columns" if options.columns else None
