"""A recording from MNE-Python's `Raw`."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ambulo.core.errors import InputError
from ambulo.core.intervals import covered, merged
from ambulo.core.recording import SCALARS, Recording, concatenate
from ambulo.core.study import ReadOptions
from ambulo.io.metadata.label_words import judge
from ambulo.io.raw import BY_CONVENTION, Raw
from ambulo.io.standard.sites import channel_names
from ambulo.io.standard.standardise import on_one_clock
from ambulo.io.tabular.columns import recognise, renamed

if TYPE_CHECKING:
    from mne.io import BaseRaw

SCALED_UNITS = ("µV", "μV", "uV", "mV")
"""MNE multiplies what a file gives in one of these, to make it volts."""


def from_mne(raw: "BaseRaw", options: ReadOptions) -> Recording:
    """Its motion channels, found by name: MNE has no type for them, and calls every channel of an EDF file EEG.

    Raises InputError if MNE has rescaled one, if it joins several recordings, or if its freezes are in doubt.
    """
    columns = recognise(renamed(raw.ch_names, options.columns))
    if "EDGE boundary" in raw.annotations.description:
        raise InputError("it joins several recordings, and the time between them is lost. Give each Raw on its own.")
    channels, faults = {}, {}
    for name, picks in columns.channels.items():
        theirs = [raw.ch_names[pick] for pick in picks]
        _check_unscaled(raw, theirs)
        values = raw.get_data(list(picks), reject_by_annotation="NaN", verbose="error").T
        if bad := [own for own in theirs if own in raw.info["bads"]]:
            values, faults[name] = np.full_like(values, np.nan), f"{bad[0]} is marked as bad in MNE"
        channels[name] = values[:, 0] if name in SCALARS else values
    if (fog := _freezes(raw, options.fog_word)) is not None:
        if "fog" in channels:
            raise InputError("it has both a channel and annotations of freezes. Drop one of them.")
        channels["fog"] = fog
    # MNE keeps no unit for these channels, so a name such as foot_l_gyr_x does not show that it is in rad/s.
    units = {name: unit for name, unit in columns.units.items() if unit != BY_CONVENTION}
    has_bad = any(text.upper().startswith("BAD") for text in raw.annotations.description)
    notes = ["Stretches that are annotated BAD count as not measured."] * has_bad
    ours = channel_names(channels, options)
    faults = {ours[name]: why for name, why in faults.items() if name in ours}
    block = Raw(channels, units, raw.times, "s", raw.info["sfreq"], notes, faults=faults)
    started_s = raw.info["meas_date"].timestamp() if raw.info["meas_date"] else 0.0
    return replace(concatenate(list(on_one_clock([[block]], options))), origin_s=started_s + raw.first_time)


def _check_unscaled(raw: "BaseRaw", names: list[str]) -> None:
    for name in names:
        if (unit := getattr(raw, "_orig_units", {}).get(name)) in SCALED_UNITS:
            raise InputError(
                f"its file gives {name} in {unit}, which MNE has scaled to volts, so its true unit is not known. "
                "Give the values as a dictionary of arrays, with their units."
            )


def _freezes(raw: "BaseRaw", fog_word: str | None) -> np.ndarray | None:
    """The channel `fog`, of shape (samples,). None where nothing is annotated as a freeze: it may not be rated."""
    found: dict[str, list[tuple[float, float]]] = {}
    for own in raw.annotations:
        text = own["description"]
        # A trigger's number, or a word such as "yes", is a freeze only if the user says so.
        says = judge(text, fog_word) if fog_word or re.search("fog|freez|frozen", text.lower()) else "none"
        if says == "freeze" and not own["duration"] > 0:
            raise InputError(f"its annotation '{text}' has no duration. Give each freeze one, or drop them.")
        start_s = own["onset"] - raw.first_time  # Onsets count from before any cropping.
        found.setdefault(says, []).append((start_s, start_s + own["duration"]))
    if "freeze" not in found:
        if fog_word:
            raise InputError(f"none of its annotations is {fog_word}. If the person never froze, leave out fog_word.")
        return None
    middles_s = raw.times + 0.5 / raw.info["sfreq"]  # So that an onset on a sample does not hang on rounding.
    frozen, unsure = (
        covered(middles_s, merged(np.reshape(found.get(says, []), (-1, 2)))) for says in ("freeze", "unsure")
    )
    return np.where(unsure, np.nan, frozen)
