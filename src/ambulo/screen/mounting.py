"""Turns sensors that are stated to be mounted another way to the way that a model knows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ambulo.core.recording import Recording, sensor_of
from ambulo.core.study import Entry, Study
from ambulo.signal.mounting import in_body_frame, stated_axes

Mounting = tuple[tuple[str, str], ...]
"""Sites, each with the directions of its axes, such as FLU."""


def usual_mounting(study: Study, channels: Sequence[str]) -> Mounting:
    """The commonest axes of each site that states any."""
    stated = {
        site: Counter(filter(None, (stated_axes(entry, site) for entry in study.entries)))
        for site in map(sensor_of, channels)
    }
    return tuple((site, counts.most_common(1)[0][0]) for site, counts in stated.items() if counts)


def turned(recording: Recording, entry: Entry, mounting: Mounting) -> Recording:
    """A sensor that states no axes is taken to be mounted as usual. Free acceleration is not in a sensor's frame."""
    channels = dict(recording.channels)
    for site, usual in mounting:
        if (own := stated_axes(entry, site)) in (None, usual):
            continue
        to_body, usual_to_body = (
            in_body_frame(np.eye(3, dtype="f4"), [f"{site}_acc"], {site: a}) for a in (own, usual)
        )
        for name in {f"{site}_acc", f"{site}_gyr"} & set(channels):
            channels[name] = channels[name] @ (to_body @ usual_to_body.T)
    return replace(recording, channels=channels) if mounting else recording
