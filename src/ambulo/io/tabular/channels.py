"""Picks the motion sensors out of a recorder's channels, which may also hold EEG, EMG, gaze or positions."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ambulo.core.errors import InputError
from ambulo.core.recording import kind_of
from ambulo.io.standard.units import spelled_unit
from ambulo.io.tabular.columns import KIND_WORDS, Columns, bare_axis, plain, recognise, renamed, signal_named

MOST_LISTED = 8
LIKELY = re.compile(r"acc|gyr|imu|\b[xyz]\b", re.IGNORECASE)
MARKS_NOT_READ = "Its {} were not read. To use them as labels, give a table of their times with --labels."


class Channel(NamedTuple):
    """As a file's header describes it."""

    label: str
    unit: str
    kind: str = ""
    """The file's words for what it measures, such as `Accelerometer`."""


def motion_columns(channels: Sequence[Channel], renames: Mapping[str, str]) -> Columns | None:
    """Which of the channels hold what. None if none is an accelerometer or a gyroscope."""
    labels = renamed([channel.label for channel in channels], renames)
    names = [_as_column(channel._replace(label=label)) for channel, label in zip(channels, labels)]
    kinds = {kind_of(signal[0]) for signal in map(signal_named, names) if signal}
    return recognise(names) if kinds - {"mag"} else None


def _as_column(channel: Channel) -> str:
    """Empty if it is no motion. Unlike in a table, a bare X needs a kind or a unit: here it is as often a position."""
    label, unit, kind = channel
    name = f"{label} ({unit})" if unit and not label.endswith((")", "]")) else label
    if not bare_axis(name):
        return name if signal_named(name) else ""
    if ours := split_kind(kind)[0]:
        return f"{ours}_{bare_axis(name)} ({unit})"
    return name if spelled_unit(unit) else ""


def split_kind(name: str) -> tuple[str | None, str]:
    """The kind of signal that a name such as `Muse GYRO` states, if any, and the rest of the name."""
    for kind, words in KIND_WORDS.items():
        if found := re.search(rf"(?<![^_])(?=[^_]{{2}})(?:{words})s?(?![^_])", plain(name)):
            return kind, plain(found.string[: found.start()] + found.string[found.end() :])
    return None, plain(name)


def no_motion(what: str, names: Sequence[str], labels: Sequence[str]) -> InputError:
    """The error for a file whose `what`, such as streams, have these names, and whose channels hold no motion."""
    names, labels = (sorted(own, key=lambda name: not LIKELY.search(name)) for own in (names, labels))
    listed = ", ".join(names[:MOST_LISTED]) + ", ..." * (len(names) > MOST_LISTED)
    return InputError(
        f"none of its {what} ({listed or 'it has none'}) is known as an accelerometer or a gyroscope. "
        f"If one is, name each axis, as in --column '{next(iter(labels), 'LABEL')}=acc_x'."
    )
