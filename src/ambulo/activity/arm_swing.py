"""Measures how far an arm swings in each stride, from a gyroscope at the wrist."""

import numpy as np
import polars as pl
from scipy.ndimage import convolve1d

from ambulo.activity.heading import track_heading
from ambulo.activity.motion import Motion
from ambulo.core.intervals import bounds
from ambulo.core.tables import Column, Schema

ARM_SWING = Schema(
    "arm_swing",
    "one arm in one stride",
    (
        Column("start_s", float, "s", "When the stride began."),
        Column("end_s", float, "s", "When it ended."),
        Column("site", str, "", "The wrist."),
        Column("swing_deg", float, "°", "The angle between the forearm's foremost and hindmost positions."),
    ),
)
POINTS = 32
"""Each stride is sampled at this many."""
LOW_PASS_HZ = 3.0
"""Above the swing, and below tremor."""


def arm_swing(motion: Motion, strides: pl.DataFrame) -> pl.DataFrame:
    """The range of the forearm's swing in each stride that the motion covers, as an `ARM_SWING` table.

    It is empty unless the sensor is on a wrist, and has a gyroscope and acceleration with gravity.

    Notes
    -----
    1. Follow where up lies in the sensor's axes. Turning the body does not move it, and nor does twisting a hanging
       forearm.
    2. Filter tremor out of it. In each stride, find the direction in which it moves most.
    3. The swing is the range of its angle in that direction.

    References
    ----------
    After Warmerdam et al. 2020, doi:10.3390/s20205963, who take the main axis of the horizontal angular velocity.
    """
    spans_s = bounds(strides)
    spans_s = spans_s[(spans_s[:, 0] >= motion.start_s) & (spans_s[:, 1] <= motion.end_s)]
    if motion.segment != "wrist" or not len(spans_s) or not (heading := track_heading(motion)):
        return ARM_SWING.frame()
    times_s = np.linspace(spans_s[:, 0], spans_s[:, 1], POINTS, axis=1)
    lags_s = np.linspace(-0.5, 0.5, heading.rate_hz | 1)
    kernel = np.sinc(2 * LOW_PASS_HZ * lags_s) * np.hanning(len(lags_s))
    steady_up = convolve1d(heading.up, kernel / kernel.sum(), mode="nearest")
    up = np.stack([np.interp(times_s, heading.time_s, axis) for axis in steady_up], axis=2)
    middle = up.mean(axis=1, keepdims=True)
    middle /= np.linalg.norm(middle, axis=2, keepdims=True)
    along = (up * middle).sum(axis=2, keepdims=True)
    across = up - along * middle
    direction = np.linalg.eigh(across.transpose(0, 2, 1) @ across)[1][:, :, -1:]
    swing_deg = np.degrees(np.ptp(np.arctan2(across @ direction, along), axis=1)[:, 0])
    return ARM_SWING.frame(start_s=spans_s[:, 0], end_s=spans_s[:, 1], site=motion.site, swing_deg=swing_deg)
