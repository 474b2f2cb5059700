"""Each stage called alone, on one signal in memory. All run the finder that `analyze` runs, and give its tables."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from ambulo.activity.finder import ActivityFinder
from ambulo.activity.record import TOO_LITTLE_JUDGED, Activity, Finding, too_little_judged
from ambulo.core.errors import InputError, UnusableError
from ambulo.core.intervals import bounds, merged, overlap
from ambulo.core.recording import Recording
from ambulo.core.study import ReadKeywords, ReadOptions
from ambulo.core.tables import rounded
from ambulo.io.alone import study_of
from ambulo.io.memory import Data
from ambulo.io.memory_options import held_with
from ambulo.io.read import read_blocks
from ambulo.io.standard.sites import typed_site

if TYPE_CHECKING:
    import pandas as pd

Bouts: TypeAlias = "pl.DataFrame | pd.DataFrame | ArrayLike"
HEIGHTS_M = (0.5, 2.5)


def find_activity(
    recording: "Recording | Data",
    height_m: float | None = None,
    *,
    time_s: "ArrayLike | None" = None,
    **options: ReadKeywords,
) -> Activity:
    """All that the person did in one signal, as `analyze` finds it.

    Parameters
    ----------
    recording : array of shape (samples, 3 or 6), frame or Recording
        Acceleration as x, y and z, then perhaps angular velocity; or anything else that `as_recording` takes.
    height_m : float, optional
        The person's height, which stride length from the trunk rests on.
    time_s : array, shape (samples,), optional
        Without any times, give `rate_hz`.
    **options
        Those of `ReadOptions`, such as `rate_hz` and `acc_unit`. `site` places a lone sensor, or picks one of several.

    Returns
    -------
    Activity
        Every stage's table, unrounded. Its `lacking` says which of them these sensors cannot give, and why.
    """
    return _found(recording, time_s, options, height_m)


def find_timeline(
    data: "Recording | Data", *, time_s: "ArrayLike | None" = None, **options: ReadKeywords
) -> pl.DataFrame:
    """What the person was doing at each moment: the table `activity` of `analyze`.

    Parameters
    ----------
    data : array of shape (samples, 3 or 6), frame or Recording
        Acceleration as x, y and z, then perhaps angular velocity; or anything else that `as_recording` takes.
    time_s : array, shape (samples,), optional
        Without any times, give `rate_hz`.
    **options
        Those of `ReadOptions`, such as `rate_hz` and `acc_unit`. `site` places a lone sensor, or picks one of several.

    Returns
    -------
    DataFrame
        `start_s`, `end_s` and `activity`: not worn, lying, still, walking, turning or other.

    Raises
    ------
    UnusableError
        If these sensors cannot show walking.
    """
    return rounded(_giving(_found(data, time_s, options), "walking").timeline)


def find_bouts(
    data: "Recording | Data",
    *,
    height_m: float | None = None,
    time_s: "ArrayLike | None" = None,
    **options: ReadKeywords,
) -> pl.DataFrame:
    """The walking bouts, as `analyze` finds them.

    Parameters
    ----------
    data : array of shape (samples, 3 or 6), frame or Recording
        Acceleration as x, y and z, then perhaps angular velocity; or anything else that `as_recording` takes.
    height_m : float, optional
        The person's height, which stride length from the trunk rests on.
    time_s : array, shape (samples,), optional
        Without any times, give `rate_hz`.
    **options
        Those of `ReadOptions`, such as `rate_hz` and `acc_unit`. `site` places a lone sensor, or picks one of several.

    Returns
    -------
    DataFrame
        `start_s`, `end_s`, `duration_s`, the numbers of `steps` and `strides`, and the means `cadence_steps_min`,
        `speed_m_s`, `stride_length_m` and `stride_duration_s`. A value that these sensors cannot give is null.

    Raises
    ------
    UnusableError
        If these sensors cannot show walking.
    """
    return rounded(_giving(_found(data, time_s, options, height_m), "walking").bouts)


def find_contacts(
    data: "Recording | Data",
    *,
    walking: "Bouts | None" = None,
    height_m: float | None = None,
    time_s: "ArrayLike | None" = None,
    **options: ReadKeywords,
) -> pl.DataFrame:
    """Each initial contact of a foot with the ground within a walking bout, as `analyze` finds them.

    Parameters
    ----------
    data : array of shape (samples, 3 or 6), frame or Recording
        Acceleration as x, y and z, then perhaps angular velocity; or anything else that `as_recording` takes.
    walking : array of shape (bouts, 2), or a frame with `start_s` and `end_s`, optional
        Your own walking bouts, in seconds on the signal's clock. They are trusted, however short or still.
        A contact up to 0.2 s beyond an end still counts, since no two methods time it alike.
    height_m : float, optional
        The person's height, which stride length from the trunk rests on.
    time_s : array, shape (samples,), optional
        Without any times, give `rate_hz`.
    **options
        Those of `ReadOptions`, such as `rate_hz` and `acc_unit`. `site` places a lone sensor, or picks one of several.

    Returns
    -------
    DataFrame
        `time_s`, `side` (l or r), the `site` that timed it, that foot's last `toe_off_s`, and `stride_length_m`.
        A value that these sensors cannot give is null.

    Raises
    ------
    UnusableError
        If these sensors cannot show walking, or the person walked but no step could be timed.
    """
    return rounded(_steps(data, time_s, options, height_m, walking).contacts)


def find_strides(
    data: "Recording | Data",
    *,
    walking: "Bouts | None" = None,
    height_m: float | None = None,
    time_s: "ArrayLike | None" = None,
    **options: ReadKeywords,
) -> pl.DataFrame:
    """Each stride within a walking bout, as `analyze` finds them.

    Parameters
    ----------
    data : array of shape (samples, 3 or 6), frame or Recording
        Acceleration as x, y and z, then perhaps angular velocity; or anything else that `as_recording` takes.
    walking : array of shape (bouts, 2), or a frame with `start_s` and `end_s`, optional
        Your own walking bouts, in seconds on the signal's clock. They are trusted, however short or still.
        A contact up to 0.2 s beyond an end still counts, since no two methods time it alike.
    height_m : float, optional
        The person's height, which stride length from the trunk rests on.
    time_s : array, shape (samples,), optional
        Without any times, give `rate_hz`.
    **options
        Those of `ReadOptions`, such as `rate_hz` and `acc_unit`. `site` places a lone sensor, or picks one of several.

    Returns
    -------
    DataFrame
        `start_s`, `end_s`, `side`, `site`, `length_m`, `speed_m_s`, and the times of the stride and its phases, in s.
        A value that these sensors cannot give is null.

    Raises
    ------
    UnusableError
        If these sensors cannot show walking, or the person walked but no step could be timed.
    """
    return rounded(_steps(data, time_s, options, height_m, walking).strides)


def find_turns(data: "Recording | Data", *, time_s: "ArrayLike | None" = None, **options: ReadKeywords) -> pl.DataFrame:
    """The turns, as `analyze` finds them.

    Parameters
    ----------
    data : array of shape (samples, 3 or 6), frame or Recording
        Acceleration as x, y and z, then perhaps angular velocity; or anything else that `as_recording` takes.
    time_s : array, shape (samples,), optional
        Without any times, give `rate_hz`.
    **options
        Those of `ReadOptions`, such as `rate_hz` and `acc_unit`. `site` places a lone sensor, or picks one of several.

    Returns
    -------
    DataFrame
        `start_s`, `end_s`, `angle_deg` (positive to the left), `peak_speed_deg_s` and `steps`.

    Raises
    ------
    UnusableError
        If no sensor has both a gyroscope and acceleration with gravity.
    """
    return rounded(_giving(_found(data, time_s, options), "turns").turns)


def find_tremor(
    data: "Recording | Data", *, time_s: "ArrayLike | None" = None, **options: ReadKeywords
) -> pl.DataFrame:
    """The stretches of tremor at each sensor, as `analyze` finds them.

    Parameters
    ----------
    data : array of shape (samples, 3 or 6), frame or Recording
        Acceleration as x, y and z, then perhaps angular velocity; or anything else that `as_recording` takes.
    time_s : array, shape (samples,), optional
        Without any times, give `rate_hz`.
    **options
        Those of `ReadOptions`, such as `rate_hz` and `acc_unit`. `site` places a lone sensor, or picks one of several.

    Returns
    -------
    DataFrame
        `start_s`, `end_s`, `site`, `rms_m_s2`, `frequency_hz` and `at_rest`.

    Raises
    ------
    UnusableError
        If none was found, but steps could have hidden it nearly all the time.
    """
    found = _giving(_found(data, time_s, options), "tremor")
    if found.tremor.is_empty() and too_little_judged([found]):
        raise UnusableError(f"the data: {TOO_LITTLE_JUDGED}")
    return rounded(found.tremor)


def _found(
    data: "Recording | Data",
    time_s: ArrayLike | None,
    options: Mapping[str, Any],
    height_m: float | None = None,
    walking_s: np.ndarray | None = None,
) -> Activity:
    if height_m is not None and not HEIGHTS_M[0] <= height_m <= HEIGHTS_M[1]:
        raise InputError(f"height_m takes metres, from {HEIGHTS_M[0]} to {HEIGHTS_M[1]}, not {height_m}.")
    finder, entry = ActivityFinder(height_m, walking_s), study_of(data, time_s, options).entries[0]
    if entry.held and options.get("site"):
        entry = replace(entry, held=_only(entry.held, typed_site(options["site"])))
    for block in read_blocks(entry) if entry.held else ():
        finder.add(block)
    return finder.result()


def _only(recording: Recording, site: str) -> Recording:
    if site not in recording.sites:
        raise UnusableError(f"the data: {recording.why_absent(f'{site}_acc')}")
    return held_with(recording, ReadOptions(site_map=dict.fromkeys(recording.sensors - {site}, "none")))


def _giving(found: Activity, *findings: Finding) -> Activity:
    """An empty table must mean that there was nothing to find."""
    for finding in ("activity", *findings):
        if finding in found.lacking:
            raise UnusableError(f"the data: {found.lacking[finding]}")
    if found.worn.is_empty():
        raise UnusableError("the data: no sensor was worn")
    return found


def _steps(
    data: "Recording | Data",
    time_s: ArrayLike | None,
    options: Mapping[str, Any],
    height_m: float | None,
    walking: "Bouts | None",
) -> Activity:
    if walking is None:
        return _giving(_found(data, time_s, options, height_m), "walking", "contacts")
    walking_s = _bounds_of(walking)
    found = _giving(_found(data, time_s, options, height_m, walking_s))
    if len(outside := walking_s[overlap(walking_s, merged(bounds(found.worn))) == 0]):
        raise InputError(
            f"walking has a bout from {outside[0, 0]:g} to {outside[0, 1]:g} s, when no worn sensor gave a signal. "
            f"Give seconds on its clock, which runs from {found.worn['start_s'][0]:g} to {bounds(found.worn).max():g}."
        )
    if len(walking_s) and found.contacts.is_empty():
        raise UnusableError(f"the data: no step could be timed in these bouts at {', '.join(found.sites)}")
    return found


def _bounds_of(walking: Any) -> np.ndarray:
    """Sorted and disjoint."""
    try:
        named = np.column_stack([walking["start_s"], walking["end_s"]]) if hasattr(walking, "columns") else walking
        walking_s = np.array(named, float, ndmin=2) if np.size(named) else np.empty((0, 2))
    except (KeyError, ValueError, pl.exceptions.ColumnNotFoundError):
        raise InputError("walking, as a frame, needs the columns start_s and end_s, in seconds.") from None
    if walking_s.shape[1:] != (2,) or not (walking_s[:, 0] < walking_s[:, 1]).all():
        raise InputError("walking takes a start and a later end for each bout, in seconds: shape (bouts, 2).")
    return merged(walking_s[walking_s[:, 0].argsort()])
