"""Turns sensors whose mounting is stated into one frame, forward-left-up, and mirrors them."""

from collections.abc import Mapping, Sequence

import numpy as np

from ambulo.core.errors import UnusableError
from ambulo.core.recording import kind_of, other_side, sensor_of
from ambulo.core.study import FRAME_ADVICE, FRAMES, Entry

DIRECTIONS = dict(zip("FLUBRD", np.r_[np.eye(3), -np.eye(3)]))


def stated_axes(entry: Entry, site: str) -> str | None:
    """Where a sensor's x, y and z point, such as "FLU", or None if the study does not say.

    Raises
    ------
    UnusableError
        If the letters are no right-handed frame.
    """
    axes = entry.extra.get(f"axes_{site}", entry.extra.get("axes", "")).strip().upper()
    if axes and axes not in FRAMES:
        raise UnusableError(f"its axes '{axes}' are no right-handed frame. {FRAME_ADVICE}")
    return axes or None


def _directions(axes: str) -> np.ndarray:
    return np.array([DIRECTIONS[letter] for letter in axes], np.float32)


def in_body_frame(values: np.ndarray, channels: Sequence[str], axes: Mapping[str, str | None]) -> np.ndarray:
    """Turn each sensor's axes to forward, left and up. Sites with no stated axes stay as worn.

    Parameters
    ----------
    values : ndarray, shape (samples, 3 * channels)
    axes : mapping of str to str or None
        Each site's `stated_axes`.

    Returns
    -------
    ndarray, shape (samples, 3 * channels)
    """
    frames = [axes.get(sensor_of(channel)) or "FLU" for channel in channels]
    if set(frames) == {"FLU"}:
        return values
    return np.column_stack([values[:, 3 * n : 3 * n + 3] @ _directions(frame) for n, frame in enumerate(frames)])


def twins(channels: Sequence[str]) -> list[str]:
    """The same channels on the other side of the body."""
    return [f"{other_side(sensor_of(channel))}_{kind_of(channel)}" for channel in channels]


def mirror_signs(channels: Sequence[str]) -> np.ndarray:
    """What to multiply each column by to mirror signals in the body frame: shape (3 * channels,).

    A mirror turns left into right, and reverses the turns about the two other axes.
    """
    return np.array([(-1, 1, -1) if kind_of(channel) == "gyr" else (1, -1, 1) for channel in channels], "f4").ravel()


def columns_of(chosen: Sequence[str], channels: Sequence[str]) -> list[int]:
    """Where the `chosen` channels lie in an array that has three columns for each of `channels`."""
    return [3 * channels.index(channel) + axis for channel in chosen for axis in range(3)]
